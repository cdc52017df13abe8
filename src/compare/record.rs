//! The fixed-size statistics that one pass gathers. Records of neighbouring parts merge into the record of the whole.

use super::LinearBound;
use super::criterion::{Distance, RELATIVE_FLOOR, relative_error};
use super::padding::PaddingViolations;
use super::wide_float::WideFloat;
use super::worst::{ComparedElement, WorstElements};
use crate::dtype::Scalar;

#[derive(Debug, Clone, Default)]
pub(crate) struct Record {
    pub compared: u64,
    pub masked: u64,
    /// Non-finite ones included.
    pub mismatches: u64,
    pub nonfinite_mismatches: u64,
    /// The finite pairs that are a step or more apart, if the criterion counts them.
    pub differing: u64,
    pub actual: Side,
    pub golden: Side,
    /// Over the pairs that are finite on both sides, as are the next three.
    pub errors: Errors,
    pub dot_product: WideFloat,
    /// The first pair with the largest distance.
    pub largest: Option<ComparedElement>,
    /// The largest error in the element test's own unit.
    pub max_scaled_error: f64,
    pub worst: WorstElements,
    pub padding: PaddingViolations,
    pub cross: Cross,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Side {
    pub nan: u64,
    pub infinite: u64,
    pub squares: WideFloat,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Errors {
    pub count: u64,
    pub sum: f64,
    pub squares: WideFloat,
    pub relative_sum: f64,
    pub relative_max: f64,
}

/// The output's and a third party's errors, where all three values are finite.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Cross {
    pub ours: SideErrors,
    pub theirs: SideErrors,
    /// Mismatches where only the third party is not finite.
    pub only_third_party_nonfinite: u64,
    /// NaNs, and other values, that match only because the third party has them too.
    pub shared_nan: u64,
    pub shared_others: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SideErrors {
    /// Against large goldens.
    pub errors: Errors,
    /// How many small goldens its error is too large at.
    pub small_mismatches: u64,
}

impl Record {
    pub(super) fn merge(mut self, other: Self) -> Self {
        self.compared += other.compared;
        self.masked += other.masked;
        self.mismatches += other.mismatches;
        self.nonfinite_mismatches += other.nonfinite_mismatches;
        self.actual.merge(other.actual);
        self.golden.merge(other.golden);
        self.errors.merge(other.errors);
        self.dot_product += other.dot_product;
        if let Some(element) = other.largest {
            self.offer_largest(element);
        }
        self.max_scaled_error = self.max_scaled_error.max(other.max_scaled_error);
        self.differing += other.differing;
        self.padding.merge(other.padding);
        self.cross.ours.merge(other.cross.ours);
        self.cross.theirs.merge(other.cross.theirs);
        self.cross.only_third_party_nonfinite += other.cross.only_third_party_nonfinite;
        self.cross.shared_nan += other.cross.shared_nan;
        self.cross.shared_others += other.cross.shared_others;
        self
    }

    pub(super) fn offer_largest(&mut self, element: ComparedElement) {
        if self.largest.is_none_or(|largest| element.rank(&largest).is_lt()) {
            self.largest = Some(element);
        }
    }

    pub(super) fn largest_distance(&self) -> Option<Distance> {
        self.largest?.distance
    }

    pub(crate) fn max_abs_error(&self) -> Scalar {
        let Some(ComparedElement { actual, golden, distance: Some(distance), .. }) = self.largest else {
            return 0.0.into();
        };
        distance.to_scalar(matches!((actual, golden), (Scalar::Int(_), Scalar::Int(_))))
    }

    /// The golden's root mean square, which is the size of a typical value.
    pub(crate) fn golden_rms(&self) -> f64 {
        self.errors.root_mean(self.golden.squares)
    }

    /// Whether its largest errors prove that every finite pair is within this bound. If not, they may still all be.
    pub(crate) fn is_surely_within(&self, bound: LinearBound) -> bool {
        // The margin covers the rounding of the vector path's ratios.
        let relative = self.errors.relative_max * 1.0001;
        self.max_abs_error().to_f64() <= bound.atol || relative <= bound.rtol && relative * RELATIVE_FLOOR <= bound.atol
    }

    pub(crate) fn mismatch_share(&self) -> f64 {
        self.mismatches as f64 / self.compared.max(1) as f64
    }

    pub(crate) fn matched_ratio(&self) -> f64 {
        if self.compared == 0 { 1.0 } else { (self.compared - self.mismatches) as f64 / self.compared as f64 }
    }

    /// The record as it would be at worst if the output of a three-way comparison were all zeros.
    pub(crate) fn with_zero_output(&self) -> Self {
        let count = self.cross.ours.errors.count;
        let errors =
            Errors { count, sum: 0.0, squares: self.golden.squares, relative_sum: count as f64, relative_max: 1.0 };
        let ours = SideErrors { errors, small_mismatches: self.errors.count - count };
        Self { cross: Cross { ours, ..self.cross }, ..self.clone() }
    }

    /// `None` if a side is all zero.
    pub(crate) fn cosine(&self) -> Option<f64> {
        let norms = self.actual.squares.times(self.golden.squares).sqrt();
        (!norms.is_zero()).then(|| self.dot_product.over(norms).to_f64().clamp(-1.0, 1.0))
    }
}

impl Side {
    pub(super) fn count_nonfinite(&mut self, value: Scalar) {
        self.nan += u64::from(value.is_nan());
        self.infinite += u64::from(!value.is_finite() && !value.is_nan());
    }

    fn merge(&mut self, other: Self) {
        self.nan += other.nan;
        self.infinite += other.infinite;
        self.squares += other.squares;
    }
}

impl Errors {
    #[inline]
    pub(super) fn add(&mut self, distance: f64, golden: f64) {
        let (relative, squares) = (relative_error(distance, golden), WideFloat::product(distance, distance));
        self.merge(Self { count: 1, sum: distance, squares, relative_sum: relative, relative_max: relative });
    }

    #[inline]
    pub(super) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
        self.relative_sum += other.relative_sum;
        self.relative_max = self.relative_max.max(other.relative_max);
    }

    fn divisor(&self) -> f64 {
        self.count.max(1) as f64
    }

    pub(crate) fn mean(&self) -> f64 {
        self.sum / self.divisor()
    }

    pub(crate) fn relative_mean(&self) -> f64 {
        self.relative_sum / self.divisor()
    }

    pub(crate) fn rmse(&self) -> f64 {
        self.root_mean(self.squares)
    }

    fn root_mean(&self, squares: WideFloat) -> f64 {
        squares.over(self.divisor().into()).sqrt().to_f64()
    }
}

impl SideErrors {
    pub(super) fn merge(&mut self, other: Self) {
        self.errors.merge(other.errors);
        self.small_mismatches += other.small_mismatches;
    }
}
