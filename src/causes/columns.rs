//! Counts for each index of the last axis. A zone that is the same in every row can be confirmed from them.

use super::confirm::FitCounts;
use super::decoded::flag_equal;
use super::evidence::Evidence;
use super::probe::MAX_ROW_LENGTH;
use super::zone::Zone;
use crate::compare::Block;
use crate::cpu::Cpu;

/// In shorter rows the loop over a row costs more than it does.
const MIN_ROW_LENGTH: u64 = 32;

#[derive(Clone)]
pub(super) struct ColumnCounts {
    /// What was assumed in counting. See [`Evidence::commonest_wrong_bytes`] and [`Evidence::fails_at_zero_golden`].
    fill: Option<Vec<u8>>,
    fails_at_zero_golden: bool,
    /// The mismatches, the right elements that do not hold the fill, and the elements that do.
    counts: [Vec<u32>; 3],
    /// The same for the latest few rows, since a vector holds four times as many bytes.
    recent: [Vec<u8>; 3],
    recent_rows: u8,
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
            recent: [(); 3].map(|()| vec![0; length as usize]),
            recent_rows: 0,
        })
    }

    /// `filled` is scratch space.
    pub(super) fn add(&mut self, block: &Block, [mismatches, right_elements]: [&[bool]; 2], filled: &mut Vec<bool>) {
        flag_equal(block.actual, self.fill.as_deref(), filled);
        let (length, any_match_is_right) = (self.counts[0].len(), self.fails_at_zero_golden);
        let (mut from, mut column) = (0, (block.start % length as u64) as usize);
        while from < block.len {
            let part = from..block.len.min(from + length - column);
            let [wrong, right, full] = self.recent.each_mut().map(|counts| &mut counts[column..]);
            let flags = mismatches[part.clone()].iter().zip(&right_elements[part.clone()]).zip(&filled[part.clone()]);
            let elements = flags.zip(wrong.iter_mut().zip(right).zip(full));
            Cpu::best().run(
                #[inline(always)]
                move || {
                    for (((&mismatches, &is_right), &is_filled), ((wrong, right), full)) in elements {
                        *wrong += u8::from(mismatches);
                        *right += u8::from((is_right | (any_match_is_right & !mismatches)) & !is_filled);
                        *full += u8::from(is_filled);
                    }
                },
            );
            (from, column) = (part.end, 0);
            self.recent_rows += 1;
            if self.recent_rows == u8::MAX {
                self.close();
            }
        }
    }

    /// Must follow the last [`Self::add`].
    pub(super) fn close(&mut self) {
        for (counts, recent) in self.counts.iter_mut().zip(&mut self.recent) {
            counts.iter_mut().zip(recent).for_each(|(count, recent)| *count += u32::from(std::mem::take(recent)));
        }
        self.recent_rows = 0;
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
