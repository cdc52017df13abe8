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
use crate::tensor::BLOCK;

/// The elements that are left to the hot loop start and end at a multiple of this.
const GROUP_BYTES: usize = 128;
const _: () = assert!(2 * BLOCK / GROUP_BYTES < u64::BITS as usize, "each group of a block needs a bit");

/// From the first group that differs to the last. It is empty if none does, and `None` if this short cut does not suit
/// the block.
pub(super) fn differing_part(cpu: Cpu, test: LaneTest, block: &Block) -> Option<Range<usize>> {
    let (actual, golden, width) = (block.actual, block.golden, block.actual.dtype.width());
    // Wider values come from memory no faster than the hot loop takes them.
    let suits = actual.dtype == golden.dtype && width <= 2 && block.active.is_none();
    if !suits || test.may_fail(&Sums::default(), block) {
        return None;
    }
    let (actual_groups, actual_rest) = actual.bytes.as_chunks::<GROUP_BYTES>();
    let (golden_groups, golden_rest) = golden.bytes.as_chunks::<GROUP_BYTES>();
    let differing_groups = cpu.run(
        #[inline(always)]
        move || {
            let mut groups = u64::from(actual_rest != golden_rest) << actual_groups.len();
            for (number, (actual, golden)) in actual_groups.iter().zip(golden_groups).enumerate() {
                let bits = (0..GROUP_BYTES).fold(0, |bits, at| bits | (actual[at] ^ golden[at]));
                groups |= u64::from(bits != 0) << number;
            }
            groups
        },
    );
    let [start, end] = [differing_groups.trailing_zeros(), u64::BITS - differing_groups.leading_zeros()]
        .map(|group| block.len.min(group as usize * GROUP_BYTES / width));
    Some(start..end.max(start))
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
        let mut lookahead = Lookahead::past(self.stored, self.values.len(), S::F32_LANES);
        let mut totals = [0.0; super::kernel::MAX_LANES];
        for terms in vectors.chunks(TERMS) {
            let mut sum = simd.splat_f32s(0.0);
            for &value in terms {
                lookahead.advance();
                sum = simd.mul_add_e_f32s(value, value, sum);
            }
            for (total, &lane) in totals.iter_mut().zip(cast_slice::<_, f32>(&[sum])) {
                *total += f64::from(lane);
            }
        }
        totals[..S::F32_LANES].iter().copied().chain(rest.iter().map(|&value| f64::from(value).powi(2))).sum()
    }
}
