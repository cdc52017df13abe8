//! Samples the direction of small errors, which shows a kernel that truncates where it should round.

use super::exact::Block;
use super::{Pair, Test};
use crate::dtype::Dtype;

/// About how many elements are sampled. Chance then moves their mean by a hundredth of a step.
const SAMPLES: u64 = 512;
/// An error of more steps than this does not come from rounding, in any direction.
const MAX_STEPS: f64 = 8.0;

/// The errors in one direction, in steps of the output's dtype.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lean {
    pub count: f64,
    sum: f64,
    squares: f64,
    /// How many lie from 0 to one step, as all do after one truncation.
    pub within_one_step: f64,
}

impl Lean {
    fn of(error: f64) -> Self {
        Self { count: 1.0, sum: error, squares: error * error, within_one_step: (-0.01..1.01).contains(&error).into() }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            within_one_step: self.within_one_step + other.within_one_step,
        }
    }

    pub(crate) fn mean(self) -> f64 {
        self.sum / self.count
    }

    /// Of the mean. It is never less than that of plain rounding.
    pub(crate) fn standard_error(self) -> f64 {
        ((self.squares / self.count - self.mean().powi(2)).max(1.0 / 12.0) / self.count).sqrt()
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Bias {
    pub toward_zero: Lean,
    pub downward: Lean,
}

impl Bias {
    pub(super) fn merge(self, other: Self) -> Self {
        Self { toward_zero: self.toward_zero.merge(other.toward_zero), downward: self.downward.merge(other.downward) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct BiasSampler {
    dtype: Dtype,
    distance: u64,
}

impl BiasSampler {
    /// `None` unless the output is quantised, or its golden is a wider float.
    pub(super) fn new(pair: &Pair, test: Test) -> Option<Self> {
        let (dtype, golden) = (pair.actual.dtype, pair.golden.dtype);
        let is_finer =
            dtype.format().zip(golden.format()).is_some_and(|(own, golden)| golden.fraction_bits > own.fraction_bits);
        let is_quantised = dtype.bits() <= 8 && dtype != Dtype::Bool && test != Test::Identical && !golden.is_complex();
        // An odd distance does not lock on to one column of the usual shapes.
        (is_finer || is_quantised).then(|| Self { dtype, distance: (pair.actual.len() / SAMPLES) | 1 })
    }

    pub(super) fn sample(self, bias: &mut Bias, block: &Block) {
        let first = (block.start.next_multiple_of(self.distance) - block.start).min(block.len as u64) as usize;
        let positions = (first..block.len).step_by(self.distance as usize);
        for at in positions.filter(|&at| block.active.is_none_or(|active| active[at])) {
            let (actual, golden) = (block.actual.get(at).to_f64(), block.golden.get(at).to_f64());
            // Zeros, saturated values and flushed ones say nothing about rounding.
            let is_rounded = match (self.dtype.format(), self.dtype.integer_range()) {
                (Some(format), _) => actual != 0.0 && (format.min_normal()..=format.max).contains(&golden.abs()),
                (_, Some((least, greatest))) => golden != 0.0 && (least as f64..=greatest as f64).contains(&golden),
                _ => actual != 0.0 && golden != 0.0,
            };
            let steps = (golden - actual) / self.dtype.gap(golden).unwrap_or(1.0);
            if is_rounded && steps.abs() <= MAX_STEPS {
                *bias = bias.merge(Bias { toward_zero: Lean::of(steps * golden.signum()), downward: Lean::of(steps) });
            }
        }
    }
}
