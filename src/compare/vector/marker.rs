//! Says which elements of a block mismatch, and nothing more.

use super::lanes::Lanes;
use super::passes::{flag, flag_failures, for_each_set, restrict};
use crate::compare::Criterion;
use crate::compare::exact::Rows;
use crate::cpu::Cpu;

#[derive(Default)]
pub(crate) struct Marker {
    single: [Vec<f32>; 2],
    double: [Vec<f64>; 2],
    flags: Vec<bool>,
    unsettled: Vec<bool>,
}

impl Marker {
    pub(crate) fn mark(&mut self, criterion: &Criterion, rows: &Rows) -> &[bool] {
        let Self { single, double, flags, unsettled } = self;
        flags.resize(rows.len, false);
        unsettled.resize(rows.len, false);
        match (rows.actual.dtype, rows.golden.dtype) {
            (actual, golden) if actual.is_complex() || golden.is_complex() => unsettled.fill(true),
            (actual, golden) if actual.fits_f32() && golden.fits_f32() => {
                mark_ordinary(criterion, rows, single, flags, unsettled)
            }
            _ => mark_ordinary(criterion, rows, double, flags, unsettled),
        }
        for_each_set(unsettled, |at| {
            flags[at] = criterion.mismatches(rows.actual.dtype, rows.actual.get(at), rows.golden.get(at))
        });
        restrict(flags, rows.active);
        flags
    }
}

/// Leaves unsettled what lanes cannot decide: non-finite values, and integers past 2^52.
fn mark_ordinary<L: Lanes>(
    criterion: &Criterion,
    rows: &Rows,
    buffers: &mut [Vec<L>; 2],
    flags: &mut [bool],
    unsettled: &mut [bool],
) {
    let (cpu, [actual, golden]) = (Cpu::best(), buffers);
    let actual = rows.actual.dtype.widen(cpu, rows.actual.bytes, actual);
    let golden = rows.golden.dtype.widen(cpu, rows.golden.bytes, golden);
    flag_failures(cpu, criterion.test, actual, golden, flags);
    let limit = if rows.actual.dtype.is_integer() { super::EXACT_INTEGERS } else { f64::INFINITY };
    let (below, above) = (L::from_f64(-limit), L::from_f64(limit));
    let is_ordinary = |value: L| (below < value) & (value < above);
    flag(cpu, actual, golden, unsettled, |actual, golden| !(is_ordinary(actual) & is_ordinary(golden)));
}
