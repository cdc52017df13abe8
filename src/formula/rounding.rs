//! The precisions that a kernel is assumed to work in, from which the formula's errors are estimated.
//!
//! Each value carries two standard errors. `own` is independent between elements, so it grows with the square root
//! of a sum's length. `shared` may be the same in many elements, so it adds up in full.

use std::fmt;

use crate::dtype::{Dtype, FloatFormat};

/// A float format that a kernel may compute in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Precision {
    name: &'static str,
    pub(super) format: FloatFormat,
}

impl Precision {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "tf32" => Some(Self { name: "tf32", format: FloatFormat { fraction_bits: 10, ..Self::float32().format } }),
            _ => Self::of(Dtype::from_name(name)?),
        }
    }

    pub(crate) fn of(dtype: Dtype) -> Option<Self> {
        Some(Self { name: dtype.part().name(), format: dtype.part().format()? })
    }

    pub(crate) fn float32() -> Self {
        Self::of(Dtype::Float32).expect("float32 has a format")
    }

    /// The largest relative error of one rounding.
    pub(super) fn unit_roundoff(self) -> f64 {
        self.format.epsilon() / 2.0
    }

    pub(crate) fn is_coarser_than(self, other: Self) -> bool {
        self.format.fraction_bits < other.format.fraction_bits
    }

    /// Rounds to nearest, with no upper limit.
    #[inline(always)]
    pub(super) fn round(self, value: f64) -> f64 {
        // Adding a number with this exponent pushes the unwanted bits out of a float64.
        let shift = self.format.ulp(value) * (1.5 * (1u64 << 52) as f64);
        if self.format.fraction_bits == 52 { value } else { (value + shift) - shift }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Each field is the parameter of the `derived` standard with that name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct RoundingModel {
    pub compute: Precision,
    pub accumulate: Precision,
    /// `None` lets the inputs of each product decide.
    pub operands: Option<Precision>,
    pub function_ulps: f64,
    pub sigmas: f64,
    pub is_worst_case: bool,
}

/// The standard errors of one value.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Errors {
    pub own: f64,
    pub shared: f64,
}

impl Errors {
    #[inline(always)]
    pub(super) fn total(self) -> f64 {
        self.own + self.shared
    }
}

impl RoundingModel {
    /// The defaults for an output of this dtype.
    pub(crate) fn for_output(dtype: Dtype) -> Self {
        let compute = Precision::of(dtype).filter(|_| dtype.part() == Dtype::Float64).unwrap_or(Precision::float32());
        Self { compute, accumulate: compute, operands: None, function_ulps: 4.0, sigmas: 12.0, is_worst_case: false }
    }

    /// With the accumulator that a spec names, if it does. A float32 one does not narrow a float64 kernel.
    pub(crate) fn with_accumulator(self, accumulator: Option<Precision>) -> Self {
        let is_float64 = Precision::float32().is_coarser_than(self.compute);
        Self { accumulate: accumulator.filter(|_| !is_float64).unwrap_or(self.accumulate), ..self }
    }

    /// Adds one rounding whose error is at most `largest`.
    #[inline(always)]
    pub(super) fn add_rounding(self, errors: Errors, largest: f64) -> Errors {
        if self.is_worst_case {
            return Errors { shared: errors.shared + largest / self.sigmas, ..errors };
        }
        // An error that is spread evenly over plus or minus `largest` has this standard deviation.
        let deviation = largest * (1.0 / 3f64.sqrt());
        Errors { own: quadrature(errors.own, deviation), ..errors }
    }

    /// The standard error of adding `count` terms in some order. `peak` is the largest partial sum.
    #[inline(always)]
    pub(super) fn sum_error(self, count: usize, peak: f64, term_squares: f64) -> f64 {
        self.accumulate.unit_roundoff() / 3.0 * (count as f64).sqrt() * quadrature(peak, term_squares.sqrt())
    }

    /// The part of an observed `drift` of a sum in index order that its standard error does not cover.
    #[inline(always)]
    pub(super) fn drift_error(self, drift: f64, sum_error: f64) -> f64 {
        (2.0 * drift / self.sigmas - sum_error).max(0.0)
    }

    /// The worst case of adding `count` terms whose magnitudes add up to `magnitudes`, as a standard error.
    pub(super) fn worst_sum_error(self, count: usize, magnitudes: f64) -> f64 {
        count as f64 * self.accumulate.unit_roundoff() * magnitudes / self.sigmas
    }
}

/// `sqrt(a^2 + b^2)`. `hypot` is many times slower, and needed only where the squares leave the range.
#[inline(always)]
pub(super) fn quadrature(a: f64, b: f64) -> f64 {
    let squares = a * a + b * b;
    if squares > 1e-290 && squares < 1e290 || a + b == 0.0 { squares.sqrt() } else { a.hypot(b) }
}

/// Where the values of an array came from, as far as that bears on their errors.
#[derive(Debug, Clone, Copy)]
pub(super) struct Provenance {
    /// The common type of the float inputs that reach it.
    pub widest_input: Option<Dtype>,
    /// It comes from literals and attributes alone, so a kernel gets it ready-made.
    pub is_constant: bool,
    /// Only adding, multiplying and scaling by powers of two made it. Where its true value fits the compute type,
    /// a kernel gets exactly that, so `floor(x / 2)` is not in doubt.
    pub is_dyadic: bool,
}

impl Provenance {
    pub(super) const EXACT: Self = Self { widest_input: None, is_constant: false, is_dyadic: true };

    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            widest_input: self.widest_input.into_iter().chain(other.widest_input).reduce(Dtype::promote),
            is_constant: self.is_constant && other.is_constant,
            is_dyadic: self.is_dyadic && other.is_dyadic,
        }
    }

    /// After an operation that rounds in a way of its own.
    pub(super) fn inexact(self) -> Self {
        Self { is_dyadic: false, ..self }
    }
}
