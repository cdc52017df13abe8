//! A short cut for the stretches in which the output has the golden's bits.
//!
//! A kernel that rounds well matches a golden of its own narrow dtype nearly everywhere. Such a stretch has no error to
//! measure, and adds only its squares. Wider values come from memory no faster than the hot loop takes them.

use super::kernel::{Sums, TERMS, fold_halves};
use super::lane_test::LaneTest;
use super::lanes::Lanes;
use super::lookahead::Lookahead;
use super::note_first_if_none;
use crate::compare::Record;
use crate::compare::exact::Block;
use crate::cpu::{Cpu, LINE_BYTES, NARROW_LANES};
use crate::dtype::WithNarrow;

/// Elements are compared in groups of this many.
pub(super) const GROUP: usize = 4 * NARROW_LANES;

/// Adds the groups before the first that differs, and returns how many elements they hold. It adds none if one is not
/// finite or too extreme for `f32`, or if this short cut does not suit the block.
pub(super) fn add_start(cpu: Cpu, record: &mut Record, test: LaneTest, block: &Block) -> usize {
    let (dtype, equal_may_fail) =
        (block.golden.dtype, test != LaneTest::Identical && test.may_fail(&Sums::default(), 0.0, block));
    if block.actual.dtype != dtype || block.active.is_some() || equal_may_fail {
        return 0;
    }
    let Some((len @ 1.., squares)) = dtype.with_narrow(cpu, EqualStart(block)) else { return 0 };
    let is_all_zero = || block.golden.bytes[..len * dtype.width()].iter().fold(0, |bits, byte| bits | byte) == 0;
    if !(squares.is_finite() && (squares >= f32::TINY || is_all_zero())) {
        return 0;
    }
    record.errors.count += len as u64;
    record.actual.squares += squares.into();
    record.golden.squares += squares.into();
    record.dot_product += squares.into();
    note_first_if_none(record, block);
    len
}

struct EqualStart<'a>(&'a Block<'a>);

impl WithNarrow for EqualStart<'_> {
    /// The length of the stretch, and the sum of its squares.
    type Output = (usize, f64);

    #[inline(always)]
    fn with<const WIDTH: usize>(
        self,
        widen: impl Fn([[u8; WIDTH]; NARROW_LANES]) -> [f32; NARROW_LANES],
    ) -> (usize, f64) {
        let sides = [self.0.actual, self.0.golden];
        let [actual, golden] = sides.map(|side| side.bytes.as_chunks::<WIDTH>().0.as_chunks::<GROUP>().0);
        let (mut lookahead, mut groups, mut totals) = (sides.map(Lookahead::of), 0, [0.0; NARROW_LANES]);
        for (actual, golden) in actual.chunks(TERMS).zip(golden.chunks(TERMS)) {
            let (mut sums, end) = ([[0.0f32; NARROW_LANES]; GROUP / NARROW_LANES], groups + actual.len());
            for (actual, golden) in actual.iter().zip(golden) {
                let pairs = actual.as_flattened().iter().zip(golden.as_flattened());
                if pairs.fold(0, |bits, (actual, golden)| bits | (actual ^ golden)) != 0 {
                    break;
                }
                for _ in 0..GROUP * WIDTH / LINE_BYTES {
                    lookahead.iter_mut().for_each(|side| side.advance(LINE_BYTES / WIDTH));
                }
                for (sums, &stored) in sums.iter_mut().zip(golden.as_chunks().0) {
                    let values = widen(stored);
                    (0..NARROW_LANES).for_each(|lane| sums[lane] += values[lane] * values[lane]);
                }
                groups += 1;
            }
            for sums in sums {
                (0..NARROW_LANES).for_each(|lane| totals[lane] += f64::from(sums[lane]));
            }
            if groups < end {
                break;
            }
        }
        (groups * GROUP, fold_halves(totals, NARROW_LANES, |left, right| left + right))
    }
}
