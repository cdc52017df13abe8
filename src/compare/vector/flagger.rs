//! Says which elements of a block mismatch, and nothing more.

use super::lane_test::LaneTest;
use super::lanes::Lanes;
use super::loops::{flag, for_each_set, restrict};
use crate::compare::Criterion;
use crate::compare::exact::Block;
use crate::cpu::Cpu;
use crate::tensor::BLOCK;

#[derive(Default)]
pub(crate) struct MismatchFlagger {
    single: [Vec<f32>; 2],
    double: [Vec<f64>; 2],
    flags: Vec<bool>,
    unsettled: Vec<bool>,
}

impl MismatchFlagger {
    pub(crate) fn flag(&mut self, criterion: &Criterion, block: &Block) -> &[bool] {
        let Self { single, double, flags, unsettled } = self;
        flags.resize(block.len, false);
        unsettled.clear();
        match LaneTest::of(criterion.test, block).filter(|_| !block.actual.dtype.is_complex()) {
            None => unsettled.resize(block.len, true),
            Some(test) if block.actual.dtype.fits_f32() && block.golden.dtype.fits_f32() => {
                flag_lanes((criterion, test), block, single, flags, unsettled)
            }
            Some(test) => flag_lanes((criterion, test), block, double, flags, unsettled),
        }
        for_each_set(unsettled, |at| {
            flags[at] = Criterion { test: criterion.test.at(block, at), ..*criterion }.mismatches(
                block.actual.dtype,
                block.actual.get(at),
                block.golden.get(at),
            )
        });
        restrict(flags, block.active);
        flags
    }
}

/// Leaves unsettled what lanes cannot decide: an infinity that may be a rounded golden, and integers past 2^52.
fn flag_lanes<L: Lanes>(
    (criterion, test): (&Criterion, LaneTest),
    block: &Block,
    buffers: &mut [Vec<L>; 2],
    flags: &mut [bool],
    unsettled: &mut Vec<bool>,
) {
    let (cpu, [actual, golden]) = (Cpu::best(), buffers);
    let actual = block.actual.dtype.widen(cpu, block.actual.bytes, actual);
    let golden = block.golden.dtype.widen(cpu, block.golden.bytes, golden);
    // A diagnosis passes whole rows, which may be longer than a block.
    for part in (0..block.len).step_by(BLOCK).map(|start| start..block.len.min(start + BLOCK)) {
        test.flag_failures(
            cpu,
            (&block.part(part.clone()), &actual[part.clone()], &golden[part.clone()]),
            &mut flags[part],
        );
    }

    let limit = L::from_f64(if block.actual.dtype.is_integer() { super::EXACT_INTEGERS } else { f64::INFINITY });
    let is_ordinary = move |value: L| value.magnitude() < limit;
    let are_ordinary = move |actual: L, golden: L| is_ordinary(actual) & is_ordinary(golden);
    let odd_pairs = cpu.run(
        #[inline(always)]
        move || {
            actual.iter().zip(golden).map(|(&actual, &golden)| u32::from(!are_ordinary(actual, golden))).sum::<u32>()
        },
    );
    if odd_pairs == 0 {
        return;
    }
    unsettled.resize(block.len, false);
    if block.actual.dtype.is_integer() {
        return flag(cpu, actual, golden, unsettled, move |actual, golden| !are_ordinary(actual, golden));
    }
    let (equal_nan, is_nan) = (criterion.equal_nan, |value: L| value.partial_cmp(&value).is_none());
    cpu.run(
        #[inline(always)]
        move || {
            for ((&actual, &golden), flag) in actual.iter().zip(golden).zip(flags) {
                let is_unmatched = (actual != golden) & !(equal_nan & is_nan(actual) & is_nan(golden));
                *flag = if are_ordinary(actual, golden) { *flag } else { is_unmatched };
            }
        },
    );
    let largest = L::from_f64(block.actual.dtype.format().map_or(0.0, |format| format.max));
    flag(cpu, actual, golden, unsettled, move |actual, golden| {
        (actual.magnitude() == limit) & is_ordinary(golden) & (golden.magnitude() > largest)
    });
}
