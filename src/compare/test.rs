//! The element tests. These scalar functions are the definition that every other path must equal.
//!
//! Only this file and `vector/lane_test.rs` match on [`Test`], and neither has a wildcard arm. So a new test does not
//! compile until it says when it fails.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use super::Block;
use super::criterion::{Distance, RELATIVE_FLOOR, magnitude, relative_error};
use crate::cpu::Cpu;
use crate::dtype::{Dtype, FloatFormat, Lane, Scalar};

/// The allowance of `allclose`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct LinearBound {
    pub atol: f64,
    pub rtol: f64,
}

impl LinearBound {
    /// The allowed error at a golden of this magnitude.
    #[inline(always)]
    pub(crate) fn at(self, magnitude: f64) -> f64 {
        self.atol + self.rtol * magnitude
    }
}

/// When a pair of finite values mismatches.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Test {
    /// Never: the standard judges only the whole tensor.
    Never,
    /// The error is above the bound.
    Within(LinearBound),
    /// The relative error is `limit` or more.
    Relative { limit: f64 },
    /// The error is above this many gaps of the format at the golden.
    Ulps { max: f64, format: FloatFormat },
    /// Rounded to this 8-bit float, the two are more than one value apart.
    Steps(Dtype),
    /// The error is above the element's own allowance. Without one at hand, every pair fails.
    /// The bound is about as wide as a typical allowance, and only guides the search for a cause.
    PerElement(LinearBound),
    /// The values differ, if only in the sign of a zero.
    Identical,
}

impl Test {
    pub(crate) fn within(atol: f64, rtol: f64) -> Self {
        Self::Within(LinearBound { atol, rtol })
    }

    /// The test for one element of a block.
    #[inline]
    pub(crate) fn at(self, block: &Block, at: usize) -> Self {
        match self {
            Self::PerElement(_) => {
                block.allowance.map_or(self, |allowance| Self::within(allowance.get(at).to_f64(), 0.0))
            }
            Self::Never
            | Self::Within(_)
            | Self::Relative { .. }
            | Self::Ulps { .. }
            | Self::Steps(_)
            | Self::Identical => self,
        }
    }

    /// A test that needs no position, for the search for a cause.
    pub(crate) fn anywhere(self) -> Self {
        match self {
            Self::PerElement(typical) => Self::Within(typical),
            Self::Never
            | Self::Within(_)
            | Self::Relative { .. }
            | Self::Ulps { .. }
            | Self::Steps(_)
            | Self::Identical => self,
        }
    }

    #[inline]
    pub(crate) fn fails(self, actual: Scalar, golden: Scalar, distance: Distance) -> bool {
        match self {
            Self::Never => false,
            Self::PerElement(_) => true,
            Self::Within(_) | Self::Ulps { .. } => {
                self.allowance(golden).is_none_or(|allowed| distance.exceeds(allowed))
            }
            Self::Relative { limit } => relative_error(distance.value, magnitude(golden)) >= limit,
            Self::Steps(dtype) => dtype.ladder().steps(actual.to_f64(), golden.to_f64()) > 1,
            Self::Identical => {
                let signs = |value: Scalar| (value.parts().0.is_sign_negative(), value.parts().1.is_sign_negative());
                distance.value > 0.0 || signs(actual) != signs(golden)
            }
        }
    }

    /// Whether a quantised value is another one than its golden rounds to.
    pub(crate) fn differs(self, actual: Scalar, golden: Scalar, distance: Distance) -> bool {
        match self {
            Self::Steps(_) => self.scaled_error(actual, golden, distance) > 0.0,
            Self::Never
            | Self::Within(_)
            | Self::Relative { .. }
            | Self::Ulps { .. }
            | Self::PerElement(_)
            | Self::Identical => distance.value > 0.5,
        }
    }

    /// Whether it can judge a complex value. Steps are counted on one line of values.
    pub(crate) fn takes_complex(self) -> bool {
        match self {
            Self::Steps(_) => false,
            Self::Never
            | Self::Within(_)
            | Self::Relative { .. }
            | Self::Ulps { .. }
            | Self::PerElement(_)
            | Self::Identical => true,
        }
    }

    /// The largest error that passes at this golden, if the test has such a thing.
    #[inline]
    pub(crate) fn allowance(self, golden: Scalar) -> Option<f64> {
        self.allowance_at(magnitude(golden))
    }

    #[inline(always)]
    fn allowance_at(self, size: f64) -> Option<f64> {
        match self {
            Self::Within(bound) => Some(bound.at(size)),
            Self::Relative { limit } => Some(limit * (size + RELATIVE_FLOOR)),
            Self::Ulps { max, format } => Some(max * format.ulp(size)),
            Self::Never | Self::Steps(_) | Self::PerElement(_) | Self::Identical => None,
        }
    }

    pub(crate) fn has_allowance(self) -> bool {
        self.allowance_at(1.0).is_some()
    }

    /// The allowances of a whole block, rounded to the lane type. They are 0 for a test that has none.
    pub(crate) fn allowances<'a, L: Lane>(self, cpu: Cpu, golden: &[L], buffer: &'a mut Vec<L>) -> &'a [L] {
        buffer.resize(golden.len(), L::default());
        let slots = buffer.iter_mut().zip(golden);
        cpu.run(
            #[inline(always)]
            move || {
                slots.for_each(|(slot, &golden)| {
                    *slot = L::from_f64(self.allowance_at(golden.into().abs()).unwrap_or(0.0));
                })
            },
        );
        buffer
    }

    /// The error in the test's own unit: allowances, relative error, ulps or steps.
    #[inline]
    pub(crate) fn scaled_error(self, actual: Scalar, golden: Scalar, distance: Distance) -> f64 {
        if distance.value == 0.0 {
            return 0.0;
        }
        let size = magnitude(golden);
        match self {
            Self::Never | Self::Identical => 0.0,
            Self::PerElement(_) => f64::INFINITY,
            Self::Within(bound) => distance.value / bound.at(size),
            Self::Relative { .. } => relative_error(distance.value, size),
            Self::Ulps { format, .. } => distance.value / format.ulp(size),
            Self::Steps(dtype) => dtype.ladder().steps(actual.to_f64(), golden.to_f64()).into(),
        }
    }

    /// The [`Self::scaled_error`] at which elements start to fail.
    pub(crate) fn limit(self) -> Option<f64> {
        match self {
            Self::Never | Self::Identical => None,
            Self::Within(_) | Self::Steps(_) | Self::PerElement(_) => Some(1.0),
            Self::Relative { limit } => Some(limit),
            Self::Ulps { max, .. } => Some(max),
        }
    }

    /// The bound, if the test is exactly that.
    #[inline(always)]
    pub(crate) fn linear_bound(self) -> Option<LinearBound> {
        match self {
            Self::Within(bound) => Some(bound),
            Self::Never
            | Self::Relative { .. }
            | Self::Ulps { .. }
            | Self::Steps(_)
            | Self::PerElement(_)
            | Self::Identical => None,
        }
    }

    /// A bound of about the same width. It guides the search for a cause, and never decides a verdict.
    pub(crate) fn approximate_bound(self) -> LinearBound {
        match self {
            Self::Within(bound) | Self::PerElement(bound) => bound,
            Self::Relative { limit } => LinearBound { atol: limit * RELATIVE_FLOOR, rtol: limit },
            Self::Ulps { max, format } => LinearBound { atol: max * format.ulp(0.0), rtol: max * format.epsilon() },
            Self::Never | Self::Steps(_) | Self::Identical => LinearBound::default(),
        }
    }
}
