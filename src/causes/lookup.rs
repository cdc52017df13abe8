//! Reads a few more elements of a failing pair, at places that a guess chooses.

use super::evidence::{Evidence, Run};
use super::survey::{Sample, unit_hash};
use super::zone::Direction;
use crate::cpu::Cpu;
use crate::tensor::Tensor;

/// Longer rows are never held whole.
pub(super) const MAX_ROW_LENGTH: u64 = 1 << 14;

const SAMPLED_PAIRS: usize = 64;

/// `None` past the end of the tensor, which must be real and seekable.
pub(super) fn values_at(tensor: &Tensor, start: u64, count: usize) -> Option<Vec<f64>> {
    let bytes = (start + count as u64 <= tensor.len()).then(|| tensor.bytes_at(start, count).ok())??;
    Some(tensor.dtype.widen(Cpu::best(), &bytes, &mut Vec::<f64>::new()).to_vec())
}

impl<'a> Evidence<'a> {
    /// The output and the golden, if [`values_at`] can read them.
    pub(super) fn real_sides(&self) -> Option<[&Tensor<'a>; 2]> {
        self.seekable_sides().filter(|_| self.has_real_values())
    }

    pub(super) fn run_at(&self, start: u64, count: usize) -> Option<Run> {
        let [actual, golden] = self.real_sides()?;
        Some(Run { actual: values_at(actual, start, count)?, golden: values_at(golden, start, count)? })
    }

    fn sample_at(&self, position: u64) -> Option<Sample> {
        let run = self.run_at(position, 1)?;
        let (actual, golden) = (run.actual[0], run.golden[0]);
        Some(Sample { position, ..Sample::unplaced(actual, golden, !self.matches(actual.into(), golden.into())) })
    }

    /// The axes that have more than one index.
    pub(super) fn axes(&self) -> impl DoubleEndedIterator<Item = Direction> + Clone + '_ {
        self.directions.iter().copied().filter(|direction| direction.axis.is_some() && direction.size > 1)
    }

    /// The length of the last of [`Self::axes`].
    pub(super) fn row_length(&self) -> u64 {
        self.axes().next_back().map_or(1, |axis| axis.size)
    }

    pub(super) fn has_several_rows(&self) -> bool {
        self.row_length() < self.pair.actual.len()
    }

    /// A fair sample of the rows that have mismatches.
    pub(super) fn wrong_rows(&self) -> &[Run] {
        self.wrong_rows.get_or_init(|| {
            let length = self.row_length();
            let wanted = if length > MAX_ROW_LENGTH { 0 } else { (MAX_ROW_LENGTH / length).clamp(12, 48) as usize };
            let mut seen = std::collections::HashSet::new();
            let rows = self.survey.mismatches.iter().map(|point| point.position / length);
            let rows = rows.filter(|row| seen.insert(*row)).take(wanted);
            rows.filter_map(|row| self.run_at(row * length, length as usize)).collect()
        })
    }

    /// Sampled mismatches, each with the element at the position that `other` gives for it.
    pub(super) fn pairs(&self, other: impl Fn(u64) -> u64) -> Vec<[Sample; 2]> {
        let with_other = |point: Sample| Some([point, self.sample_at(other(point.position))?]);
        self.finite_mismatches().take(SAMPLED_PAIRS).filter_map(with_other).collect()
    }

    /// For each of [`Self::axes`], pairs that differ only in their index on that axis.
    pub(super) fn pairs_along_axes(&self) -> &[Vec<[Sample; 2]>] {
        let pairs_along = |axis: Direction| {
            self.pairs(|position| {
                let step = 1 + (unit_hash(!position) * (axis.size - 1) as f64) as u64;
                axis.moved_to(position, (axis.coordinate(position) + step) % axis.size)
            })
        };
        self.pairs_along_axes.get_or_init(|| self.axes().map(pairs_along).collect())
    }
}
