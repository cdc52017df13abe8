//! What makes one element a mismatch. These scalar functions are the definition that every other path must equal.

use crate::dtype::{Dtype, FloatFormat, Scalar};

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
        // Where `f64` overflows, nothing shows that the distance is allowed.
        self > Self { value: allowance, residue: 0 } || self.value.is_infinite()
    }

    pub(crate) fn to_scalar(self, between_integers: bool) -> Scalar {
        if between_integers { Scalar::Int(self.value as i128 + i128::from(self.residue)) } else { self.value.into() }
    }
}

/// When a pair of finite values mismatches.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Test {
    /// Never: the standard judges only the whole.
    Never,
    /// The error is above `atol + rtol * |golden|`.
    Within { atol: f64, rtol: f64 },
    /// The relative error is `limit` or more.
    Relative { limit: f64 },
    /// The error is above this many gaps of the format at the golden.
    Ulps { most: f64, format: FloatFormat },
    /// Rounded to this 8-bit float, the two are more than one value apart.
    Steps(Dtype),
    /// The values differ, if only in the sign of a zero.
    Identical,
}

impl Test {
    #[inline]
    pub(crate) fn fails(self, actual: Scalar, golden: Scalar, distance: Distance) -> bool {
        match self {
            Self::Never => false,
            Self::Within { .. } | Self::Ulps { .. } => {
                self.allowance(golden).is_some_and(|most| distance.exceeds(most))
            }
            Self::Relative { limit } => relative_error(distance.value, magnitude(golden)) >= limit,
            Self::Steps(dtype) => dtype.ladder().steps(actual.to_f64(), golden.to_f64()) > 1,
            Self::Identical => {
                let signs = |value: Scalar| (value.parts().0.is_sign_negative(), value.parts().1.is_sign_negative());
                distance.value > 0.0 || signs(actual) != signs(golden)
            }
        }
    }

    /// The largest error that passes at this golden, if the test has such a thing.
    #[inline]
    pub(crate) fn allowance(self, golden: Scalar) -> Option<f64> {
        let size = magnitude(golden);
        match self {
            Self::Within { atol, rtol } => Some(atol + rtol * size),
            Self::Relative { limit } => Some(limit * (size + RELATIVE_FLOOR)),
            Self::Ulps { most, format } => Some(most * format.ulp(size)),
            Self::Never | Self::Steps(_) | Self::Identical => None,
        }
    }

    /// The error in the test's own unit: allowances, relative error, ulps or steps.
    #[inline]
    pub(crate) fn measure(self, actual: Scalar, golden: Scalar, distance: Distance) -> f64 {
        let size = magnitude(golden);
        match self {
            _ if distance.value == 0.0 => 0.0,
            Self::Never | Self::Identical => 0.0,
            Self::Within { atol, rtol } => distance.value / (atol + rtol * size),
            Self::Relative { .. } => relative_error(distance.value, size),
            Self::Ulps { format, .. } => distance.value / format.ulp(size),
            Self::Steps(dtype) => dtype.ladder().steps(actual.to_f64(), golden.to_f64()).into(),
        }
    }

    /// The [`Self::measure`] at which elements start to fail.
    pub(crate) fn limit(self) -> Option<f64> {
        match self {
            Self::Never | Self::Identical => None,
            Self::Within { .. } | Self::Steps(_) => Some(1.0),
            Self::Relative { limit } => Some(limit),
            Self::Ulps { most, .. } => Some(most),
        }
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
}

impl Criterion {
    pub(crate) fn new(test: Test) -> Self {
        Self { test, equal_nan: true, allowed_share: 0.0, bands: None }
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
