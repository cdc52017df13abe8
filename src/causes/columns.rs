//! Counts for each index of the last axis. A zone that is the same in every row can be confirmed from them.

use super::column_sums::ColumnSums;
use super::counts::FitCounts;
use super::decoded::flag_equal;
use super::evidence::Evidence;
use super::lookup::MAX_ROW_LENGTH;
use super::zone::Zone;
use crate::compare::Block;

/// In shorter rows the loop over a row costs more than it does.
const MIN_ROW_LENGTH: u64 = 32;

pub(super) struct ColumnCounts {
    /// What was assumed in counting. See [`Evidence::commonest_wrong_bytes`] and [`Evidence::fails_at_zero_golden`].
    fill: Option<Vec<u8>>,
    fails_at_zero_golden: bool,
    /// The mismatches, the right elements that do not hold the fill, and the elements that do.
    counts: [Vec<u32>; 3],
}

impl ColumnCounts {
    /// `None` if no such zone is likely.
    pub(super) fn empty(evidence: &Evidence) -> Option<Self> {
        let length = evidence.row_length();
        let fits = (MIN_ROW_LENGTH..=MAX_ROW_LENGTH).contains(&length) && evidence.pair.actual.len() / length < 1 << 32;
        (fits && evidence.right_elements() * 50 >= evidence.mismatches).then(|| Self {
            fill: evidence.commonest_wrong_bytes(),
            fails_at_zero_golden: evidence.fails_at_zero_golden,
            counts: [(); 3].map(|()| vec![0; length as usize]),
        })
    }

    pub(super) fn merge(mut self, other: &Self) -> Self {
        for (own, other) in self.counts.iter_mut().zip(&other.counts) {
            own.iter_mut().zip(other).for_each(|(own, other)| *own += other);
        }
        self
    }

    /// `None` if the zone differs between rows, or if the counts rest on an assumption that proved wrong.
    pub(super) fn tally(&self, evidence: &Evidence, zone: &Zone, fill: Option<&[u8]>) -> Option<FitCounts> {
        let length = evidence.row_length();
        let was_right = self.fill.as_deref() == fill && self.fails_at_zero_golden == evidence.fails_at_zero_golden;
        (was_right && zone.repeats_every(length)).then(|| {
            let columns: Vec<u64> = (0..length).filter(|&column| zone.contains(column)).collect();
            let total = |counts: &Vec<u32>| columns.iter().map(|&column| u64::from(counts[column as usize])).sum();
            let [explained, contradicted, filled] = self.counts.each_ref().map(total);
            let size = columns.len() as u64 * (evidence.pair.actual.len() / length);
            FitCounts { explained, contradicted, size, filled, ..FitCounts::default() }
        })
    }
}

/// Makes the [`ColumnCounts`] of one tile.
pub(super) struct ColumnCounter<'a> {
    empty: &'a ColumnCounts,
    sums: [ColumnSums; 3],
    filled: Vec<bool>,
}

impl<'a> ColumnCounter<'a> {
    pub(super) fn new(empty: &'a ColumnCounts) -> Self {
        Self { empty, sums: empty.counts.each_ref().map(|counts| ColumnSums::new(counts.len())), filled: Vec::new() }
    }

    pub(super) fn add(&mut self, block: &Block, [mismatches, right_elements]: [&[bool]; 2]) {
        flag_equal(block.actual, self.empty.fill.as_deref(), &mut self.filled);
        let (length, any_match_is_right) = (self.empty.counts[0].len(), self.empty.fails_at_zero_golden);
        let (mut from, mut column) = (0, (block.start % length as u64) as usize);
        let [wrong, right, full] = &mut self.sums;
        while from < block.len {
            let part = from..block.len.min(from + length - column);
            let [mismatches, right_elements, filled] =
                [mismatches, right_elements, &self.filled].map(|flags| flags[part.clone()].iter().copied());
            let elements = mismatches.clone().zip(right_elements).zip(filled.clone());
            let shows_work = move |((mismatches, is_right), is_filled): ((bool, bool), bool)| {
                (is_right | (any_match_is_right & !mismatches)) & !is_filled
            };
            wrong.add(column, mismatches);
            right.add(column, elements.map(shows_work));
            full.add(column, filled);
            (from, column) = (part.end, 0);
        }
    }

    pub(super) fn finish(self) -> ColumnCounts {
        ColumnCounts { counts: self.sums.map(ColumnSums::finish), fill: self.empty.fill.clone(), ..*self.empty }
    }
}
