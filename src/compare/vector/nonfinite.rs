//! Settles a block's NaNs and infinities without leaving vector code, so that a tensor full of them is no slower.

use super::loops::for_each_set;
use crate::compare::exact::Block;
use crate::compare::{Criterion, Record};
use crate::cpu::Cpu;
use crate::dtype::Lane;

/// Counts the pairs with a non-finite side, flags those that mismatch, and takes them all out of `active`.
pub(super) fn settle<L: Lane>(
    cpu: Cpu,
    record: &mut Record,
    criterion: &Criterion,
    (block, actual, golden): (&Block, &[L], &[L]),
    active: &mut [bool],
    flags: &mut [bool],
) {
    let (equal_nan, marks) = (criterion.equal_nan, &mut *flags);
    let counts = cpu.run(
        #[inline(always)]
        move || {
            let mut totals = [0u32; 6];
            for (((&actual, &golden), active), flag) in actual.iter().zip(golden).zip(active).zip(marks) {
                let is_nan = |value: L| *active & value.partial_cmp(&value).is_none();
                let is_infinite = |value: L| *active & (value.magnitude() == L::from(f32::INFINITY));
                let (actual_nan, golden_nan) = (is_nan(actual), is_nan(golden));
                let (actual_infinite, golden_infinite) = (is_infinite(actual), is_infinite(golden));
                let nonfinite = actual_nan | golden_nan | actual_infinite | golden_infinite;
                let unmatched = nonfinite & (actual != golden) & !(actual_nan & golden_nan & equal_nan);
                let may_be_overflow = actual_infinite & !golden_nan & !golden_infinite;
                let facts = [actual_nan, actual_infinite, golden_nan, golden_infinite, unmatched, may_be_overflow];
                totals.iter_mut().zip(facts).for_each(|(total, fact)| *total += u32::from(fact));
                (*active, *flag) = (*active & !nonfinite, *flag | unmatched);
            }
            totals
        },
    );
    let [actual_nan, actual_infinite, golden_nan, golden_infinite, mut unmatched, overflows] = counts.map(u64::from);
    record.actual.nan += actual_nan;
    record.actual.infinite += actual_infinite;
    record.golden.nan += golden_nan;
    record.golden.infinite += golden_infinite;

    // Only a golden of another type can lie beyond the output's range.
    if overflows > 0 && block.actual.dtype != block.golden.dtype {
        for (at, flag) in flags.iter_mut().enumerate().filter(|(_, flag)| **flag) {
            if criterion.nonfinite_matches(block.actual.dtype, actual[at].into().into(), golden[at].into().into()) {
                (*flag, unmatched) = (false, unmatched - 1);
            }
        }
    }
    record.mismatches += unmatched;
    record.nonfinite_mismatches += unmatched;
    if unmatched > 0 && record.worst.wants_nonfinite() {
        for_each_set(flags, |at| record.worst.offer(block.element(at)));
    }
}
