//! Sums of errors and goldens, for the causes that are statistics of the whole and not facts about each element.

use super::decoded::DecodedBlock;
use super::least_squares::sum_of;
use super::survey::Sample;
use crate::compare::count_set;

/// Over the pairs that are finite on both sides.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Moments {
    pub count: f64,
    golden: f64,
    error: f64,
    golden_squares: f64,
    error_squares: f64,
    products: f64,
}

impl Moments {
    fn of(actual: &[f64], golden: &[f64]) -> Self {
        // Adding a multiple of the error leaves a term out wherever either side is not finite.
        Self {
            count: sum_of(actual, golden, |actual, golden| 1.0 + 0.0 * (actual - golden)),
            golden: sum_of(actual, golden, |actual, golden| golden + 0.0 * actual),
            error: sum_of(actual, golden, |actual, golden| actual - golden),
            golden_squares: sum_of(actual, golden, |actual, golden| golden * golden + 0.0 * actual),
            error_squares: sum_of(actual, golden, |actual, golden| (actual - golden) * (actual - golden)),
            products: sum_of(actual, golden, |actual, golden| (actual - golden) * golden),
        }
    }

    pub(super) fn of_samples<'a>(points: impl IntoIterator<Item = &'a Sample>) -> Self {
        let (actual, golden): (Vec<f64>, Vec<f64>) =
            points.into_iter().map(|point| (point.actual, point.golden)).unzip();
        Self::of(&actual, &golden)
    }

    pub(super) fn of_block(decoded: &DecodedBlock) -> Self {
        // Outside the region both sides read as zero.
        let outside = decoded.block.active.map_or(0, |active| active.len() as u64 - count_set(active));
        let all = Self::of(decoded.actual, decoded.golden);
        Self { count: all.count - outside as f64, ..all }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            golden: self.golden + other.golden,
            error: self.error + other.error,
            golden_squares: self.golden_squares + other.golden_squares,
            error_squares: self.error_squares + other.error_squares,
            products: self.products + other.products,
        }
    }

    pub(super) fn golden_mean(self) -> f64 {
        self.golden / self.count
    }

    pub(super) fn error_mean(self) -> f64 {
        self.error / self.count
    }

    pub(super) fn golden_variance(self) -> f64 {
        self.golden_squares / self.count - self.golden_mean().powi(2)
    }

    pub(super) fn error_variance(self) -> f64 {
        self.error_squares / self.count - self.error_mean().powi(2)
    }

    /// Of the error and the golden.
    pub(super) fn covariance(self) -> f64 {
        self.products / self.count - self.error_mean() * self.golden_mean()
    }
}
