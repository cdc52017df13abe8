//! Sums of errors and goldens, for the causes that are statistics of the whole and not facts about each element.

use super::decoded::DecodedBlock;
use super::least_squares::sum_of;
use super::survey::Sample;
use super::zone::Direction;
use crate::compare::count_set;

/// An axis is summed in this many parts.
pub(super) const PARTS: usize = 4;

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

/// The moments of each part of an axis.
pub(super) type MomentsByPart = [Moments; PARTS];

fn part_of(axis: Direction, position: u64) -> usize {
    (axis.coordinate(position) * PARTS as u64 / axis.size) as usize
}

/// The first index of a part, or the size for the part after the last.
pub(super) fn start_of_part(axis: Direction, part: usize) -> u64 {
    (part as u64 * axis.size).div_ceil(PARTS as u64)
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

    pub(super) fn of_samples_by_part(points: &[Sample], axis: Direction) -> MomentsByPart {
        std::array::from_fn(|part| {
            Self::of_samples(points.iter().filter(|point| part_of(axis, point.position) == part))
        })
    }

    pub(super) fn of_block_by_part(decoded: &DecodedBlock, axis: Direction) -> MomentsByPart {
        let (mut parts, mut from) = (MomentsByPart::default(), 0);
        while from < decoded.block.len {
            let position = decoded.block.start + from as u64;
            let part = part_of(axis, position);
            let left = start_of_part(axis, part + 1) * axis.stride - position % (axis.size * axis.stride);
            let to = decoded.block.len.min(from.saturating_add(left as usize));
            let mut moments = Self::of(&decoded.actual[from..to], &decoded.golden[from..to]);
            // Outside the region both sides read as zero.
            moments.count -=
                decoded.block.active.map_or(0, |active| (to - from) as u64 - count_set(&active[from..to])) as f64;
            (parts[part], from) = (parts[part].plus(moments), to);
        }
        parts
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

    pub(super) fn rmse(self) -> f64 {
        (self.error_squares / self.count).sqrt()
    }

    pub(super) fn golden_rms(self) -> f64 {
        (self.golden_squares / self.count).sqrt()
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
