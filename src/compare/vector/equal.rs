//! A short cut for the parts of a block in which the output has the golden's bits.
//!
//! A kernel that rounds well matches a golden of its own narrow dtype nearly everywhere. Such a part has no error to
//! measure, and adds only its squares.

use std::ops::Range;

use bytemuck::cast_slice;
use pulp::{Simd, WithSimd};

use super::kernel::{Sums, TERMS};
use super::lane_test::LaneTest;
use super::lanes::Lanes;
use super::loops::all_zero;
use super::note_first_if_none;
use crate::compare::Record;
use crate::compare::exact::Block;
use crate::cpu::{Cpu, Lookahead};

/// The elements that are left to the hot loop start and end at a multiple of this.
const GROUP: usize = 128;

/// From the first group that differs to the last. It is empty if none does, and the whole block if this short cut
/// does not suit it.
pub(super) fn differing_part(test: LaneTest, block: &Block) -> Range<usize> {
    let (actual, golden, width) = (block.actual, block.golden, block.actual.dtype.width());
    // Wider values come from memory no faster than the hot loop takes them.
    let suits = actual.dtype == golden.dtype && width <= 2 && block.active.is_none();
    if !suits || test.may_fail(&Sums::default(), block) {
        return 0..block.len;
    }
    if actual.bytes == golden.bytes {
        return block.len..block.len;
    }
    let groups = || actual.bytes.chunks(GROUP * width).zip(golden.bytes.chunks(GROUP * width));
    let [first, last] = [groups().position(|(a, g)| a != g), groups().rposition(|(a, g)| a != g)];
    first.unwrap_or(0) * GROUP..last.map_or(block.len, |last| block.len.min((last + 1) * GROUP))
}

/// The two sides must be equal. Adds nothing and returns false if a value is too extreme for `f32`, or not finite.
pub(super) fn add(cpu: Cpu, record: &mut Record, block: &Block, buffer: &mut Vec<f32>) -> bool {
    let values = block.golden.dtype.widen(cpu, block.golden.bytes, buffer);
    let squares = cpu.dispatch(SumOfSquares { values, stored: [block.actual.bytes, block.golden.bytes] });
    if !(squares.is_finite() && (squares >= f32::TINY || all_zero(cpu, values))) {
        return false;
    }
    record.errors.count += block.len as u64;
    record.actual.squares += squares.into();
    record.golden.squares += squares.into();
    record.dot_product += squares.into();
    note_first_if_none(record, block);
    true
}

struct SumOfSquares<'a> {
    values: &'a [f32],
    /// What follows these bytes is fetched into cache meanwhile.
    stored: [&'a [u8]; 2],
}

impl WithSimd for SumOfSquares<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let (vectors, rest) = S::as_simd_f32s(self.values);
        let mut lookahead = Lookahead::past(self.stored, self.values.len(), S::F32_LANES * TERMS);
        let mut totals = [0.0; super::kernel::MAX_LANES];
        for terms in vectors.chunks(TERMS) {
            lookahead.advance();
            let sum = terms.iter().fold(simd.splat_f32s(0.0), |sum, &value| simd.mul_add_e_f32s(value, value, sum));
            for (total, &lane) in totals.iter_mut().zip(cast_slice::<_, f32>(&[sum])) {
                *total += f64::from(lane);
            }
        }
        totals[..S::F32_LANES].iter().copied().chain(rest.iter().map(|&value| f64::from(value).powi(2))).sum()
    }
}
