//! One pass over a failing pair: its histogram, its map, the bounds of its mismatches, and samples to guess from.

use std::ops::Range;

use super::histogram::Histogram;
use super::map::Grid;
use super::patch::{Decoder, KeptBlock, Patch};
use crate::compare::{Criterion, Pair, Test, count_set, for_each_set};
use crate::diagnostic::Result;
use crate::dtype::Lane;
use crate::tensor::{Blocks, sweep, unravel};

const SAMPLED_MISMATCHES: f64 = 2048.0;
const SAMPLED_ELEMENTS: f64 = 1024.0;
const KEPT_BLOCKS: usize = 6;

#[derive(Debug, Clone, Copy)]
pub(super) struct Point {
    pub position: u64,
    pub actual: f64,
    pub golden: f64,
    /// See [`Patch::flag_witnesses`].
    pub is_witness: bool,
    pub mismatches: bool,
}

impl Point {
    /// For a test of the values alone.
    #[inline(always)]
    pub(super) fn unplaced(actual: f64, golden: f64, mismatches: bool) -> Self {
        Self { position: 0, actual, golden, mismatches, is_witness: false }
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub histogram: Histogram,
    pub grid: Grid,
    pub witnesses: u64,
    /// The least range that holds every mismatch: on each axis, and last in flat order.
    pub bounds: Vec<Range<u64>>,
    /// All mismatches if they are few, and otherwise a fair sample.
    pub mismatches: Vec<Point>,
    /// The same of all elements.
    pub elements: Vec<Point>,
    /// A few blocks, likelier those with more mismatches, each with the lot that it drew.
    pub blocks: Vec<(f64, KeptBlock)>,
}

/// A number in 0..1 that depends on the seed alone, so that a diagnosis is the same on every run (SplitMix64).
pub(super) fn lot(seed: u64) -> f64 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

/// About `rate * count` different numbers below `count`, in order.
fn draw(seed: u64, count: usize, rate: f64) -> Vec<usize> {
    let taken = ((count as f64 * rate + lot(seed)) as usize).min(count);
    let one_of_stratum = |stratum: usize| {
        let (start, end) = (stratum * count / taken, (stratum + 1) * count / taken);
        start + (lot(!seed.wrapping_add(stratum as u64)) * (end - start) as f64) as usize
    };
    (0..taken).map(one_of_stratum).collect()
}

impl Survey {
    pub(super) fn of(pair: &Pair, criterion: &Criterion, compared: u64, mismatches: u64) -> Result<Self> {
        let is_moderate = |value: f64| value == 0.0 || (1e-30..1e30).contains(&value);
        let has_plain_bound =
            matches!(criterion.test, Test::Within { atol, rtol } if is_moderate(atol) && is_moderate(rtol));
        let is_narrow = has_plain_bound && pair.actual.dtype.fits_f32() && pair.golden.dtype.fits_f32();
        let survey = if is_narrow { Self::in_lanes::<f32> } else { Self::in_lanes::<f64> };
        survey(pair, criterion, compared, mismatches)
    }

    fn in_lanes<L: Lane>(pair: &Pair, criterion: &Criterion, compared: u64, mismatches: u64) -> Result<Self> {
        let rates = (SAMPLED_MISMATCHES / mismatches.max(1) as f64, SAMPLED_ELEMENTS / compared.max(1) as f64);
        let survey_tile = |blocks: &Blocks| {
            let mut survey = Self { grid: Grid::new(&pair.actual.shape), ..Self::default() };
            let (mut decoder, mut witnesses) = (Decoder::<L>::default(), Vec::new());
            blocks.for_each(|block| {
                let patch = decoder.decode(criterion, pair.rows(&block));
                patch.flag_witnesses(criterion.test, &mut witnesses);
                survey.histogram.add(criterion.test, &patch);
                survey.add(&patch, &witnesses, &pair.actual.shape, rates);
            });
            survey.grid.close();
            survey
        };
        sweep(&pair.tensors(), &pair.region, survey_tile, Self::merge)
    }

    fn add<L: Lane>(
        &mut self,
        patch: &Patch<L>,
        witnesses: &[bool],
        shape: &[u64],
        (mismatch_rate, element_rate): (f64, f64),
    ) {
        let (start, flags) = (patch.rows.start, patch.mismatches);
        let point = |at: usize| Point {
            position: start + at as u64,
            actual: patch.actual[at].into(),
            golden: patch.golden[at].into(),
            is_witness: witnesses[at],
            mismatches: flags[at],
        };
        self.witnesses += count_set(witnesses);
        self.elements
            .extend(draw(!start, flags.len(), element_rate).into_iter().filter(|&at| patch.is_valid(at)).map(point));

        let count = count_set(flags);
        if count == 0 {
            return;
        }
        self.grid.add(start, flags);
        self.widen_bounds(start, flags, shape);
        let (mut chosen, mut ordinal) = (draw(start, count as usize, mismatch_rate).into_iter().peekable(), 0);
        if chosen.peek().is_some() {
            for_each_set(flags, |at| {
                self.mismatches.extend(chosen.next_if_eq(&ordinal).map(|_| point(at)));
                ordinal += 1;
            });
        }
        let block_lot = lot(start ^ 0x5555) / count as f64;
        if self.blocks.get(KEPT_BLOCKS - 1).is_none_or(|(last, _)| block_lot < *last) {
            self.keep([(block_lot, KeptBlock::of(&patch.rows))]);
        }
    }

    fn keep(&mut self, blocks: impl IntoIterator<Item = (f64, KeptBlock)>) {
        self.blocks.extend(blocks);
        self.blocks.sort_by(|left, right| left.0.total_cmp(&right.0));
        self.blocks.truncate(KEPT_BLOCKS);
    }

    fn widen_bounds(&mut self, start: u64, flags: &[bool], shape: &[u64]) {
        let set_range = |flags: &[bool]| {
            let has_any = |group: &[bool]| count_set(group) > 0;
            let (from, to) =
                (flags.chunks(64).position(has_any)? * 64, (flags.chunks(64).rposition(has_any)? + 1) * 64);
            let first = from + flags[from..].iter().position(|&flag| flag)?;
            Some(first as u64..flags[..to.min(flags.len())].iter().rposition(|&flag| flag)? as u64 + 1)
        };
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
                // The block wraps round this axis, so look at what lies outside the bounds, lap by lap.
                for lap in low / size..=high / size {
                    for outside in [0..bounds.start, bounds.end..size] {
                        let place = |coordinate: u64| {
                            (((lap * size + coordinate) * stride).clamp(first, last + 1) - first) as usize
                        };
                        let (from, to) = (place(outside.start), place(outside.end));
                        if let Some(set) =
                            (count_set(&flags[from..to]) > 0).then(|| set_range(&flags[from..to])).flatten()
                        {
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

    fn merge(mut self, other: Self) -> Self {
        self.histogram.merge(&other.histogram);
        self.grid = self.grid.merge(other.grid);
        self.witnesses += other.witnesses;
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
