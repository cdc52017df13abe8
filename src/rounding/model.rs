//! The precisions that a kernel may work in.

use std::fmt;

use super::Provenance;
use crate::dtype::{Dtype, FloatFormat, power_of_two};

/// A float format that a kernel may compute in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Precision {
    name: &'static str,
    pub(super) format: FloatFormat,
}

impl Precision {
    pub(crate) fn named(name: &str) -> Option<Self> {
        if name == "tf32" { Some(Self::tf32()) } else { Self::of(Dtype::from_name(name)?) }
    }

    pub(crate) fn of(dtype: Dtype) -> Option<Self> {
        Some(Self { name: dtype.part().name(), format: dtype.part().format()? })
    }

    pub(crate) fn float32() -> Self {
        Self::of(Dtype::Float32).expect("float32 has a format")
    }

    pub(super) fn tf32() -> Self {
        Self { name: "tf32", format: FloatFormat { fraction_bits: 10, ..Self::float32().format } }
    }

    /// What arithmetic on values of this dtype is done in at the least. No hardware adds in 8 bits.
    pub(super) fn for_arithmetic_on(dtype: Dtype) -> Self {
        let own = Self::of(dtype).filter(|_| dtype.part().bits() >= 16);
        own.or(Self::of(Dtype::Bfloat16)).expect("bfloat16 has a format")
    }

    /// The largest relative error of one rounding.
    ///
    /// The true values are only float64 themselves, and their own error is as large as a float64 kernel's. So that
    /// format counts as two bits narrower.
    pub(super) fn unit_roundoff(self) -> f64 {
        power_of_two(-1 - self.format.fraction_bits.min(50))
    }

    pub(crate) fn is_coarser_than(self, other: Self) -> bool {
        self.format.fraction_bits < other.format.fraction_bits
    }

    pub(super) fn coarser(self, other: Self) -> Self {
        if other.is_coarser_than(self) { other } else { self }
    }

    pub(super) fn finer(self, other: Self) -> Self {
        if self.is_coarser_than(other) { other } else { self }
    }

    pub(super) fn is_narrow(self) -> bool {
        self.is_coarser_than(Self::float32())
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// What is assumed of a kernel. Each field from `compute` on is the parameter of the `derived` standard with that name, and
/// `None` leaves it to the dtypes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct RoundingModel {
    pub output: Dtype,
    /// It is only a guess at the kernel. The question is then how well it fits, and not whether the output passes.
    pub is_guess: bool,
    /// The call has special values or a long axis, which specchk chose.
    pub is_extreme: bool,
    pub compute: Option<Precision>,
    pub accumulate: Option<Precision>,
    pub operands: Option<Precision>,
    pub function_ulps: Option<f64>,
    pub sigmas: f64,
    pub is_worst_case: bool,
}

impl RoundingModel {
    pub(crate) const SIGMAS: f64 = 12.0;

    /// The defaults for an output of this dtype.
    pub(crate) fn for_output(output: Dtype) -> Self {
        let (sigmas, is_worst_case) = (Self::SIGMAS, false);
        Self {
            output,
            is_guess: false,
            is_extreme: false,
            compute: None,
            accumulate: None,
            operands: None,
            function_ulps: None,
            sigmas,
            is_worst_case,
        }
    }

    /// With the accumulator that a spec names, unless one was given. A float32 one does not narrow a float64 kernel.
    pub(crate) fn with_accumulator(self, accumulator: Option<Precision>) -> Self {
        let is_float64 = Precision::float32().is_coarser_than(self.registers());
        Self { accumulate: self.accumulate.or(accumulator.filter(|_| !is_float64)), ..self }
    }

    /// The precision of a kernel that rounds only its output.
    pub(super) fn registers(self) -> Precision {
        let own = Precision::of(self.output).filter(|_| self.output.part() == Dtype::Float64);
        self.compute.or(own).unwrap_or(Precision::float32())
    }

    pub(super) fn accumulator(self) -> Precision {
        self.accumulate.unwrap_or(self.registers())
    }

    /// The coarsest precision that a value may be kept in. It has 16 bits only between narrow inputs and a narrow output.
    pub(super) fn working(self, value: Provenance) -> Precision {
        let output = Precision::for_arithmetic_on(self.output);
        let narrow = value.narrowest.map(|input| Precision::for_arithmetic_on(input).finer(output));
        self.compute.or(narrow.filter(|narrow| narrow.is_narrow())).unwrap_or(self.registers())
    }
}
