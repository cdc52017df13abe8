//! What a scan needs to know of a standard, and the distance between two elements.

use super::Test;
use crate::dtype::{Dtype, Scalar};

/// Keeps a relative error finite where the golden is zero.
pub(crate) const RELATIVE_FLOOR: f64 = 1e-7;

/// `|actual - golden|`, exact even between integers that `f64` cannot tell apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Distance {
    pub value: f64,
    /// What rounding an integer distance to `value` lost.
    residue: i32,
}

impl Distance {
    #[inline]
    pub(crate) fn between(actual: Scalar, golden: Scalar) -> Self {
        match (actual, golden) {
            (Scalar::Float(actual), Scalar::Float(golden)) => Self { value: (actual - golden).abs(), residue: 0 },
            (Scalar::Int(actual), Scalar::Int(golden)) => {
                let exact = (actual - golden).abs();
                let value = Scalar::Int(exact).to_f64();
                Self { value, residue: if exact < 1 << 53 { 0 } else { (exact - value as i128) as i32 } }
            }
            _ => {
                let (actual, golden) = (actual.parts(), golden.parts());
                Self { value: Scalar::Complex(actual.0 - golden.0, actual.1 - golden.1).to_f64(), residue: 0 }
            }
        }
    }

    pub(crate) fn exceeds(self, allowance: f64) -> bool {
        // An allowance of NaN allows nothing. Where `f64` overflows, nothing shows that the distance is allowed.
        let is_allowed = self <= Self { value: allowance, residue: 0 };
        !is_allowed || self.value.is_infinite()
    }

    pub(crate) fn to_scalar(self, between_integers: bool) -> Scalar {
        if between_integers { Scalar::Int(self.value as i128 + i128::from(self.residue)) } else { self.value.into() }
    }
}

/// The modulus of a finite complex value may overflow, which must not make every error small beside it.
#[inline]
pub(super) fn magnitude(golden: Scalar) -> f64 {
    golden.to_f64().abs().clamp(0.0, f64::MAX)
}

#[inline(always)]
pub(super) fn relative_error(distance: f64, golden: f64) -> f64 {
    distance / (golden.abs() + RELATIVE_FLOOR)
}

/// Splits a three-way comparison into large goldens, judged by their errors, and small ones, judged by a count.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Bands {
    pub small_value: f64,
    pub small_value_atol: f64,
}

/// All that a scan needs to know of a standard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Criterion {
    pub test: Test,
    pub equal_nan: bool,
    /// The share of the elements that may mismatch in an output that passes.
    pub allowed_share: f64,
    /// Present if a third party's result is compared too.
    pub bands: Option<Bands>,
    /// Whether to count the quantised values that are not their rounded golden, even if they match.
    pub counts_differing: bool,
}

impl Criterion {
    pub(crate) fn new(test: Test) -> Self {
        Self { test, equal_nan: true, allowed_share: 0.0, bands: None, counts_differing: false }
    }

    /// Whether a pair with a NaN or an infinity in it matches. `dtype` is the output's.
    pub(crate) fn nonfinite_matches(&self, dtype: Dtype, actual: Scalar, golden: Scalar) -> bool {
        match (actual, golden) {
            _ if actual.is_nan() && !self.equal_nan => false,
            // The true result is too large for the output's type, and infinity is its correct rounding.
            (Scalar::Float(output), Scalar::Float(_) | Scalar::Int(_))
                if output.is_infinite() && golden.is_finite() =>
            {
                dtype.round(golden.to_f64()) == output
            }
            _ => actual.same_value(golden),
        }
    }

    /// Whether any pair mismatches, a third party aside.
    pub(crate) fn mismatches(&self, dtype: Dtype, actual: Scalar, golden: Scalar) -> bool {
        if actual.is_finite() && golden.is_finite() {
            self.test.fails(actual, golden, Distance::between(actual, golden))
        } else {
            !self.nonfinite_matches(dtype, actual, golden)
        }
    }
}
