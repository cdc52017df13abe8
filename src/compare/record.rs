//! The fixed-size statistics that one pass gathers. Records of neighbouring parts merge into the record of the whole.

use super::criterion::{Distance, relative_error};
use super::padding::Breaches;
use super::wide::Wide;
use super::worst::{Miss, Worst};
use crate::dtype::Scalar;

#[derive(Debug, Clone, Default)]
pub(crate) struct Record {
    pub compared: u64,
    pub masked: u64,
    /// Non-finite ones included.
    pub mismatches: u64,
    pub nonfinite_mismatches: u64,
    pub actual: Side,
    pub golden: Side,
    /// Over the pairs that are finite on both sides, as are the next three.
    pub errors: Errors,
    pub dot_product: Wide,
    /// The first pair with the largest distance.
    pub largest: Option<Miss>,
    /// The largest error in the element test's own unit.
    pub largest_measure: f64,
    pub worst: Worst,
    pub padding: Breaches,
    pub cross: Cross,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Side {
    pub nan: u64,
    pub infinite: u64,
    pub squares: Wide,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Errors {
    pub count: u64,
    pub sum: f64,
    pub squares: Wide,
    pub relative_sum: f64,
    pub relative_max: f64,
}

/// The output's and a third party's errors, where all three values are finite.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Cross {
    pub ours: Contender,
    pub theirs: Contender,
    /// Mismatches where only the third party is not finite.
    pub only_theirs_nonfinite: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Contender {
    /// Against large goldens.
    pub errors: Errors,
    /// How many small goldens it missed by too much.
    pub small_misses: u64,
}

impl Record {
    pub(super) fn new(top: usize) -> Self {
        Self { worst: Worst::new(top), ..Self::default() }
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.compared += other.compared;
        self.masked += other.masked;
        self.mismatches += other.mismatches;
        self.nonfinite_mismatches += other.nonfinite_mismatches;
        self.actual.merge(other.actual);
        self.golden.merge(other.golden);
        self.errors.merge(other.errors);
        self.dot_product += other.dot_product;
        other.largest.into_iter().for_each(|miss| self.offer_largest(miss));
        self.largest_measure = self.largest_measure.max(other.largest_measure);
        self.worst.merge(other.worst);
        self.padding.merge(other.padding);
        self.cross.ours.merge(other.cross.ours);
        self.cross.theirs.merge(other.cross.theirs);
        self.cross.only_theirs_nonfinite += other.cross.only_theirs_nonfinite;
        self
    }

    pub(super) fn offer_largest(&mut self, miss: Miss) {
        if self.largest.is_none_or(|largest| miss.rank(&largest).is_lt()) {
            self.largest = Some(miss);
        }
    }

    pub(super) fn largest_distance(&self) -> Option<Distance> {
        self.largest?.distance
    }

    pub(crate) fn max_abs_error(&self) -> Scalar {
        let Some(Miss { actual, golden, distance: Some(distance), .. }) = self.largest else { return 0.0.into() };
        distance.to_scalar(matches!((actual, golden), (Scalar::Int(_), Scalar::Int(_))))
    }

    /// The golden's root mean square, which is the size of a typical value.
    pub(crate) fn golden_rms(&self) -> f64 {
        self.errors.root_mean(self.golden.squares)
    }

    pub(crate) fn mismatch_share(&self) -> f64 {
        self.mismatches as f64 / self.compared.max(1) as f64
    }

    pub(crate) fn matched_ratio(&self) -> f64 {
        if self.compared == 0 { 1.0 } else { (self.compared - self.mismatches) as f64 / self.compared as f64 }
    }

    /// The record as it would be at worst if the output of a three-way comparison were all zeros.
    pub(crate) fn with_zeros_contending(&self) -> Self {
        let count = self.cross.ours.errors.count;
        let errors =
            Errors { count, sum: 0.0, squares: self.golden.squares, relative_sum: count as f64, relative_max: 1.0 };
        let ours = Contender { errors, small_misses: self.errors.count - count };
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
        let (relative, squares) = (relative_error(distance, golden), Wide::product(distance, distance));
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

    fn root_mean(&self, squares: Wide) -> f64 {
        squares.over(self.divisor().into()).sqrt().to_f64()
    }
}

impl Contender {
    pub(super) fn merge(&mut self, other: Self) {
        self.errors.merge(other.errors);
        self.small_misses += other.small_misses;
    }
}
