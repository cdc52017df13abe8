//! What an output must hold outside its valid region.

use std::fmt;
use std::str::FromStr;

use super::vector::count_set;
use crate::cpu::Cpu;
use crate::diagnostic::Error;
use crate::dtype::{Dtype, Scalar};
use crate::tensor::SweepBlock;

/// What an output must hold outside its valid region.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub enum Padding {
    /// Anything.
    #[default]
    Ignore,
    /// Anything but a NaN or an infinity.
    Finite,
    /// This number, rounded to the output's dtype.
    Exactly(Scalar),
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PaddingViolations {
    pub count: u64,
    /// Its position and value.
    pub first: Option<(u64, Scalar)>,
}

impl PaddingViolations {
    pub(super) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first = self.first.into_iter().chain(other.first).min_by_key(|(position, _)| *position);
    }
}

impl Padding {
    /// The first tensor of the block is the output, of this dtype.
    pub(super) fn check(self, dtype: Dtype, block: &SweepBlock, lanes: &mut Vec<f64>) -> PaddingViolations {
        let (Some(valid), bytes, cpu) = (block.valid, block.bytes(0), Cpu::best()) else {
            return PaddingViolations::default();
        };
        let wanted = match self {
            Self::Ignore => return PaddingViolations::default(),
            Self::Finite => None,
            Self::Exactly(number) => Some(dtype.round_scalar(number)),
        };
        let is_allowed = |value: Scalar| wanted.map_or(value.is_finite(), |wanted| wanted.same_value(value));
        let violated: Vec<bool> = if dtype.is_complex() || dtype.is_integer() && dtype.bits() == 64 {
            (0..block.len).map(|at| !valid[at] && !is_allowed(dtype.decode(bytes, at))).collect()
        } else {
            let elements = dtype.widen(cpu, bytes, lanes).iter().zip(valid);
            match wanted.map(Scalar::to_f64) {
                None => elements.map(|(value, valid)| !valid & !value.is_finite()).collect(),
                Some(wanted) if wanted.is_nan() => elements.map(|(value, valid)| !valid & !value.is_nan()).collect(),
                Some(wanted) => elements.map(|(&value, valid)| !valid & (value != wanted)).collect(),
            }
        };
        let count = count_set(&violated);
        let first = (count > 0).then(|| violated.iter().position(|&violated| violated)).flatten();
        PaddingViolations { count, first: first.map(|at| (block.start + at as u64, dtype.decode(bytes, at))) }
    }
}

impl FromStr for Padding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_ascii_lowercase().as_str() {
            "ignore" => Ok(Self::Ignore),
            "finite" => Ok(Self::Finite),
            number => number.parse().map(Self::Exactly).map_err(|_| {
                Error::usage(format!("`{text}` is not a padding")).with_fix("use `ignore`, `finite` or a number")
            }),
        }
    }
}

impl fmt::Display for Padding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ignore => f.write_str("ignore"),
            Self::Finite => f.write_str("finite"),
            Self::Exactly(number) => number.fmt(f),
        }
    }
}
