//! One block of a failing pair, decoded for a close look.

use std::ops::Range;

use crate::compare::{Block, Criterion, Distance, MismatchFlagger, OperandBlock, Test, count_set};
use crate::cpu::Cpu;
use crate::dtype::Lane;

#[derive(Clone, Copy)]
pub(super) struct DecodedBlock<'a, L = f64> {
    pub block: Block<'a>,
    pub mismatches: &'a [bool],
    pub mismatch_count: u64,
    /// Zero outside the region. A complex pair is its golden's modulus, and that plus its distance.
    pub actual: &'a [L],
    pub golden: &'a [L],
}

impl<L: Lane> DecodedBlock<'_, L> {
    pub(super) fn is_valid(&self, at: usize) -> bool {
        self.block.active.is_none_or(|active| active[at])
    }

    /// The block cut at the ends of rows, and after every `width` elements of a row.
    pub(super) fn stretches(&self, row_length: u64, width: u64) -> impl Iterator<Item = Range<usize>> + use<L> {
        let (len, mut from, mut column) = (self.block.len, 0usize, self.block.start % row_length);
        let mut into_stretch = column % width;
        std::iter::from_fn(move || {
            let length = (width - std::mem::take(&mut into_stretch)).min(row_length - column);
            let stretch = from..len.min(from.saturating_add(length as usize));
            (from, column) = (stretch.end, if column + length == row_length { 0 } else { column + length });
            Some(stretch).filter(|stretch| !stretch.is_empty())
        })
    }

    /// Those of [`Self::stretches`] that have a mismatch.
    pub(super) fn wrong_stretches(&self, row_length: u64, width: u64) -> impl Iterator<Item = Range<usize>> {
        self.stretches(row_length, width).filter(|stretch| self.mismatches[stretch.clone()].contains(&true))
    }

    /// Flags the elements that are right although a zero would have been wrong, so that they show the kernel at work.
    /// Returns how many there are.
    pub(super) fn flag_right_elements(&self, test: Test, flags: &mut Vec<bool>) -> u64 {
        let least = L::from_f64(largest_golden_matching_zero(test));
        flags.resize(self.block.len, false);
        if self.mismatch_count == self.block.len as u64 {
            flags.fill(false);
            return 0;
        }
        let (slots, golden, mismatches) = (&mut flags[..], self.golden, self.mismatches);
        Cpu::best().run(
            #[inline(always)]
            move || {
                // Two loops are faster than one, since the second takes four times as many elements at a time.
                slots.iter_mut().zip(golden).for_each(|(flag, golden)| *flag = golden.magnitude() > least);
                slots.iter_mut().zip(mismatches).for_each(|(flag, mismatches)| *flag &= !mismatches);
            },
        );
        count_set(flags)
    }
}

/// An output of zero matches any golden up to this size.
pub(super) fn largest_golden_matching_zero(test: Test) -> f64 {
    test.anywhere().linear_bound().filter(|bound| bound.rtol < 1.0).map_or(0.0, |bound| bound.atol / (1.0 - bound.rtol))
}

/// Flags the elements that have these bytes.
pub(super) fn flag_equal(operand: OperandBlock, wanted: Option<&[u8]>, flags: &mut Vec<bool>) {
    fn equal<const WIDTH: usize>(bytes: &[u8], wanted: &[u8], flags: &mut [bool]) {
        let wanted: [u8; WIDTH] = wanted.as_chunks().0[0];
        let elements = bytes.as_chunks().0.iter().zip(flags);
        Cpu::best().run(
            #[inline(always)]
            move || {
                for (value, flag) in elements {
                    *flag = *value == wanted;
                }
            },
        );
    }
    flags.resize(operand.bytes.len() / operand.dtype.width(), false);
    match wanted.map(|wanted| (wanted, wanted.len())) {
        None => flags.fill(false),
        Some((wanted, 1)) => equal::<1>(operand.bytes, wanted, flags),
        Some((wanted, 2)) => equal::<2>(operand.bytes, wanted, flags),
        Some((wanted, 4)) => equal::<4>(operand.bytes, wanted, flags),
        Some((wanted, 8)) => equal::<8>(operand.bytes, wanted, flags),
        Some((wanted, _)) => equal::<16>(operand.bytes, wanted, flags),
    }
}

#[derive(Default)]
pub(super) struct Decoder<L = f64> {
    flagger: MismatchFlagger,
    widener: Widener<L>,
}

impl<L: Lane> Decoder<L> {
    pub(super) fn decode<'a>(&'a mut self, criterion: &Criterion, block: Block<'a>) -> DecodedBlock<'a, L> {
        self.widener.decode(block, self.flagger.flag(criterion, &block))
    }
}

/// A decoder for blocks whose mismatches are known.
#[derive(Default)]
pub(super) struct Widener<L> {
    lanes: [Vec<L>; 2],
    kept: [Vec<L>; 2],
}

impl<L: Lane> Widener<L> {
    pub(super) fn decode<'a>(&'a mut self, block: Block<'a>, mismatches: &'a [bool]) -> DecodedBlock<'a, L> {
        let [actual_lanes, golden_lanes] = &mut self.lanes;
        let mut sides = if block.actual.dtype.is_complex() || block.golden.dtype.is_complex() {
            *golden_lanes = (0..block.len).map(|at| L::from_f64(block.golden.get(at).to_f64())).collect();
            let distance = |at| Distance::between(block.actual.get(at), block.golden.get(at)).value;
            *actual_lanes = (0..block.len).map(|at| golden_lanes[at] + L::from_f64(distance(at))).collect();
            [&actual_lanes[..], &golden_lanes[..]]
        } else {
            let widen = |operand: OperandBlock<'a>, lanes| operand.dtype.widen(Cpu::best(), operand.bytes, lanes);
            [widen(block.actual, actual_lanes), widen(block.golden, golden_lanes)]
        };
        if let Some(active) = block.active {
            for (side, kept) in sides.iter_mut().zip(&mut self.kept) {
                kept.clear();
                kept.extend(side.iter().zip(active).map(|(&value, &active)| if active { value } else { L::default() }));
                *side = kept;
            }
        }
        DecodedBlock { block, mismatches, mismatch_count: count_set(mismatches), actual: sides[0], golden: sides[1] }
    }
}

/// A block copied out of its tile.
pub(super) struct KeptBlock {
    pub start: u64,
    pub actual: Vec<u8>,
    pub golden: Vec<u8>,
    pub allowance: Option<Vec<u8>>,
    pub valid: Option<Vec<bool>>,
}

impl KeptBlock {
    pub(super) fn of(block: &Block) -> Self {
        Self {
            start: block.start,
            actual: block.actual.bytes.to_vec(),
            golden: block.golden.bytes.to_vec(),
            allowance: block.allowance.map(|allowance| allowance.bytes.to_vec()),
            valid: block.active.map(<[_]>::to_vec),
        }
    }
}
