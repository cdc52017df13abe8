//! One pass over a failing pair: its histogram, its map, the bounds of its mismatches, and samples to guess from.

use std::ops::Range;

use super::decoded::{DecodedBlock, Decoder, KeptBlock};
use super::histogram::Histogram;
use super::map::Grid;
use super::profile::Profiles;
use crate::compare::{Criterion, Pair, Test, count_set};
use crate::diagnostic::Result;
use crate::dtype::Lane;
use crate::tensor::{Blocks, unravel};

const SAMPLED_MISMATCHES: f64 = 2048.0;
const SAMPLED_ELEMENTS: f64 = 1024.0;
const KEPT_BLOCKS: usize = 6;

#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub position: u64,
    pub actual: f64,
    pub golden: f64,
    /// See [`DecodedBlock::flag_right_elements`].
    pub is_right: bool,
    pub mismatches: bool,
}

impl Sample {
    /// For a test of the values alone.
    #[inline(always)]
    pub(super) fn unplaced(actual: f64, golden: f64, mismatches: bool) -> Self {
        Self { position: 0, actual, golden, mismatches, is_right: false }
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub histogram: Histogram,
    pub grid: Grid,
    pub profiles: Profiles,
    pub right_elements: u64,
    /// The least range that holds every mismatch: on each axis, and last in flat order.
    pub bounds: Vec<Range<u64>>,
    /// All mismatches if they are few, and otherwise a fair sample.
    pub mismatches: Vec<Sample>,
    /// The same of all elements.
    pub elements: Vec<Sample>,
    /// A few blocks, likelier those with more mismatches, each with its random sort key.
    pub blocks: Vec<(f64, KeptBlock)>,
}

/// A number in 0..1 that depends on the seed alone, so that a diagnosis is the same on every run (SplitMix64).
pub(super) fn unit_hash(seed: u64) -> f64 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

/// About `rate * count` different numbers below `count`, in order.
fn draw(seed: u64, count: usize, rate: f64) -> Vec<usize> {
    let taken = ((count as f64 * rate + unit_hash(seed)) as usize).min(count);
    let one_of_stratum = |stratum: usize| {
        let (start, end) = (stratum * count / taken, (stratum + 1) * count / taken);
        start + (unit_hash(!seed.wrapping_add(stratum as u64)) * (end - start) as f64) as usize
    };
    (0..taken).map(one_of_stratum).collect()
}

/// Whether `f32` lanes hold the values and their allowances.
pub(super) fn suits_f32(pair: &Pair, criterion: &Criterion) -> bool {
    let is_moderate = |value: f64| value == 0.0 || (1e-30..1e30).contains(&value);
    let has_plain_bound =
        criterion.test.linear_bound().is_some_and(|bound| is_moderate(bound.atol) && is_moderate(bound.rtol));
    has_plain_bound && pair.actual.dtype.fits_f32() && pair.golden.dtype.fits_f32()
}

/// Surveys blocks, which must come in rising order.
pub(super) struct Surveyor<'a, L> {
    survey: Survey,
    shape: &'a [u64],
    test: Test,
    /// The shares of the mismatches and of the elements that are sampled.
    rates: (f64, f64),
    right_elements: Vec<bool>,
    allowances: Vec<L>,
}

impl<'a, L: Lane> Surveyor<'a, L> {
    /// The counts are those of the whole pair. They only set the size of the samples.
    pub(super) fn new(shape: &'a [u64], test: Test, [compared, mismatches]: [u64; 2]) -> Self {
        Self {
            survey: Survey { grid: Grid::new(shape), profiles: Profiles::new(shape), ..Survey::default() },
            shape,
            test,
            rates: (SAMPLED_MISMATCHES / mismatches.max(1) as f64, SAMPLED_ELEMENTS / compared.max(1) as f64),
            right_elements: Vec::new(),
            allowances: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, decoded: &DecodedBlock<L>) {
        self.survey.right_elements += decoded.flag_right_elements(self.test, &mut self.right_elements);
        self.survey.histogram.add(self.test, decoded, &mut self.allowances);
        self.survey.add(decoded, &self.right_elements, self.shape, self.rates);
    }

    /// Of the latest block.
    pub(super) fn right_elements(&self) -> &[bool] {
        &self.right_elements
    }

    pub(super) fn finish(mut self) -> Survey {
        self.survey.grid.close();
        self.survey
    }
}

/// From the first flag that is set to the last.
fn set_range(flags: &[bool]) -> Option<Range<u64>> {
    let (words, is_set) =
        (bytemuck::cast_slice::<bool, u8>(flags).as_chunks::<16>().0, |word: &[u8; 16]| *word != [0; 16]);
    let from = words.iter().position(is_set).unwrap_or(words.len()) * 16;
    let first = from + flags[from..].iter().position(|&flag| flag)?;
    let to = match flags[words.len() * 16..].contains(&true) {
        true => flags.len(),
        false => (words.iter().rposition(is_set)? + 1) * 16,
    };
    Some(first as u64..flags[..to].iter().rposition(|&flag| flag)? as u64 + 1)
}

/// The place of the flag that has this many set flags before it.
fn place_of_set(flags: &[bool], mut ordinal: usize) -> Option<usize> {
    const GROUP: usize = 128;
    let (number, group) = flags
        .chunks(GROUP)
        .enumerate()
        .find(|(_, group)| ordinal.checked_sub(count_set(group) as usize).map(|left| ordinal = left).is_none())?;
    (0..group.len()).filter(|&at| group[at]).nth(ordinal).map(|at| number * GROUP + at)
}

impl Survey {
    pub(super) fn of(pair: &Pair, criterion: &Criterion, compared: u64, mismatches: u64) -> Result<Self> {
        let survey = if suits_f32(pair, criterion) { Self::in_lanes::<f32> } else { Self::in_lanes::<f64> };
        survey(pair, criterion, [compared, mismatches])
    }

    fn in_lanes<L: Lane>(pair: &Pair, criterion: &Criterion, counts: [u64; 2]) -> Result<Self> {
        let survey_tile = |blocks: &Blocks| {
            let (mut surveyor, mut decoder) =
                (Surveyor::<L>::new(&pair.actual.shape, criterion.test, counts), Decoder::default());
            blocks.for_each(|block| surveyor.add(&decoder.decode(criterion, pair.block(&block))));
            surveyor.finish()
        };
        pair.sweep(&[], survey_tile, Self::merge)
    }

    fn add<L: Lane>(
        &mut self,
        decoded: &DecodedBlock<L>,
        right_elements: &[bool],
        shape: &[u64],
        (mismatch_rate, element_rate): (f64, f64),
    ) {
        let (start, flags) = (decoded.block.start, decoded.mismatches);
        let point = |at: usize| Sample {
            position: start + at as u64,
            actual: decoded.actual[at].into(),
            golden: decoded.golden[at].into(),
            is_right: right_elements[at],
            mismatches: flags[at],
        };
        self.elements
            .extend(draw(!start, flags.len(), element_rate).into_iter().filter(|&at| decoded.is_valid(at)).map(point));

        let count = decoded.mismatch_count;
        if count == 0 {
            return;
        }
        self.grid.add(start, flags);
        self.profiles.add(start, flags, count);
        self.widen_bounds(start, flags, shape);
        let chosen = draw(start, count as usize, mismatch_rate).into_iter();
        self.mismatches.extend(chosen.filter_map(|ordinal| place_of_set(flags, ordinal)).map(point));
        let block_key = unit_hash(start ^ 0x5555) / count as f64;
        // Where mismatches fill many blocks, about 64 of those have a key this low, so no other is worth a copy.
        let may_stay = mismatch_rate > 1.0 / 256.0 || block_key < mismatch_rate / 32.0;
        if may_stay && self.blocks.get(KEPT_BLOCKS - 1).is_none_or(|(last, _)| block_key < *last) {
            self.keep([(block_key, KeptBlock::of(&decoded.block))]);
        }
    }

    fn keep(&mut self, blocks: impl IntoIterator<Item = (f64, KeptBlock)>) {
        self.blocks.extend(blocks);
        self.blocks.sort_by(|left, right| left.0.total_cmp(&right.0));
        self.blocks.truncate(KEPT_BLOCKS);
    }

    fn widen_bounds(&mut self, start: u64, flags: &[bool], shape: &[u64]) {
        let Some(whole) = set_range(flags) else { return };
        let (first, last) = (start + whole.start, start + whole.end - 1);
        if self.bounds.is_empty() {
            self.bounds = unravel(first, shape).into_iter().chain([first]).map(|at| at..at + 1).collect();
        }
        let flags = &flags[whole.start as usize..whole.end as usize];
        let mut stride = 1;
        for (axis, &size) in shape.iter().enumerate().rev() {
            let bounds = &mut self.bounds[axis];
            let (low, high) = (first / stride, last / stride);
            if low / size == high / size {
                include(bounds, low % size..high % size + 1);
            } else if *bounds != (0..size) {
                // The block wraps round this axis, so look at what lies outside the bounds, once for each time round.
                for lap in low / size..=high / size {
                    for outside in [0..bounds.start, bounds.end..size] {
                        let place = |coordinate: u64| {
                            (((lap * size + coordinate) * stride).clamp(first, last + 1) - first) as usize
                        };
                        let (from, to) = (place(outside.start), place(outside.end));
                        if let Some(set) = set_range(&flags[from..to]) {
                            let coordinate = |at: u64| (first + from as u64 + at) / stride % size;
                            include(bounds, coordinate(set.start)..coordinate(set.end - 1) + 1);
                        }
                    }
                }
            }
            stride *= size;
        }
        include(&mut self.bounds[shape.len()], first..last + 1);
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.histogram.merge(&other.histogram);
        self.grid = self.grid.merge(other.grid);
        self.profiles.merge(&other.profiles);
        self.right_elements += other.right_elements;
        if self.bounds.is_empty() {
            self.bounds.clone_from(&other.bounds);
        }
        self.bounds.iter_mut().zip(other.bounds).for_each(|(own, other)| include(own, other));
        self.mismatches.extend(other.mismatches);
        self.elements.extend(other.elements);
        self.keep(other.blocks);
        self
    }
}

fn include(range: &mut Range<u64>, more: Range<u64>) {
    *range = range.start.min(more.start)..range.end.max(more.end);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_of_set_flags_is_found_wherever_it_lies() {
        for len in [1, 16, 37] {
            assert_eq!(set_range(&vec![false; len]), None);
            for (first, last) in (0..len).flat_map(|first| (first..len).map(move |last| (first, last))) {
                let flags: Vec<bool> = (0..len).map(|at| at == first || at == last).collect();
                assert_eq!(set_range(&flags), Some(first as u64..last as u64 + 1));
            }
        }
    }
}
