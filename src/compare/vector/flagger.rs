//! Says which elements of a block mismatch, and nothing more.

use super::lanes::Lanes;
use super::passes::{flag, flag_failures, for_each_set, restrict};
use crate::compare::Criterion;
use crate::compare::exact::Rows;
use crate::cpu::Cpu;

#[derive(Default)]
pub(crate) struct Flagger {
    single: [Vec<f32>; 2],
    double: [Vec<f64>; 2],
    flags: Vec<bool>,
    unsettled: Vec<bool>,
}

impl Flagger {
    pub(crate) fn flag(&mut self, criterion: &Criterion, rows: &Rows) -> &[bool] {
        let Self { single, double, flags, unsettled } = self;
        flags.resize(rows.len, false);
        unsettled.clear();
        match (rows.actual.dtype, rows.golden.dtype) {
            (actual, golden) if actual.is_complex() || golden.is_complex() => unsettled.resize(rows.len, true),
            (actual, golden) if actual.fits_f32() && golden.fits_f32() => {
                flag_lanes(criterion, rows, single, flags, unsettled)
            }
            _ => flag_lanes(criterion, rows, double, flags, unsettled),
        }
        for_each_set(unsettled, |at| {
            flags[at] = criterion.mismatches(rows.actual.dtype, rows.actual.get(at), rows.golden.get(at))
        });
        restrict(flags, rows.active);
        flags
    }
}

/// Leaves unsettled what lanes cannot decide: an infinity that may be a rounded golden, and integers past 2^52.
fn flag_lanes<L: Lanes>(
    criterion: &Criterion,
    rows: &Rows,
    buffers: &mut [Vec<L>; 2],
    flags: &mut [bool],
    unsettled: &mut Vec<bool>,
) {
    let (cpu, [actual, golden]) = (Cpu::best(), buffers);
    let actual = rows.actual.dtype.widen(cpu, rows.actual.bytes, actual);
    let golden = rows.golden.dtype.widen(cpu, rows.golden.bytes, golden);
    flag_failures(cpu, criterion.test, actual, golden, flags);

    let limit = L::from_f64(if rows.actual.dtype.is_integer() { super::EXACT_INTEGERS } else { f64::INFINITY });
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
    unsettled.resize(rows.len, false);
    if rows.actual.dtype.is_integer() {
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
    let largest = L::from_f64(rows.actual.dtype.format().map_or(0.0, |format| format.max));
    flag(cpu, actual, golden, unsettled, move |actual, golden| {
        (actual.magnitude() == limit) & is_ordinary(golden) & (golden.magnitude() > largest)
    });
}
