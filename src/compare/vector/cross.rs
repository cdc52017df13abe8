//! The vector path of a three-way comparison.

use super::kernel::Sums;
use super::lanes::Lanes;
use super::passes::{count_set, distance, flag, for_each_set, keep, restrict};
use super::{Buffers, are_accurate};
use crate::compare::criterion::Bands;
use crate::compare::exact::{self, Column, Rows};
use crate::compare::record::Contender;
use crate::compare::{Criterion, Record, Test};
use crate::cpu::Cpu;

#[derive(Default)]
pub(super) struct CrossBuffers<L> {
    ours: Buffers<L>,
    third_party: Vec<L>,
    finite: Vec<bool>,
    large: Vec<bool>,
    scratch: Vec<bool>,
}

impl<L: Lanes> CrossBuffers<L> {
    /// Adds the three-way statistics, and every position with a non-finite value in full.
    /// Returns the other positions, whose two-way statistics are still to be added.
    pub(super) fn add(
        &mut self,
        cpu: Cpu,
        record: &mut Record,
        (criterion, bands): (&Criterion, Bands),
        (rows, third_party): (&Rows, Column),
        flags: &mut [bool],
    ) -> &[bool] {
        let Self { ours, finite, large, scratch, .. } = self;
        let actual = rows.actual.dtype.widen(cpu, rows.actual.bytes, &mut ours.actual);
        let golden = rows.golden.dtype.widen(cpu, rows.golden.bytes, &mut ours.golden);
        let theirs = third_party.dtype.widen(cpu, third_party.bytes, &mut self.third_party);
        [&mut *finite, &mut *large, &mut *scratch].into_iter().for_each(|flags| flags.resize(rows.len, false));

        let (below, above) = (L::from(f32::NEG_INFINITY), L::from(f32::INFINITY));
        let is_finite = |value: L| (below < value) & (value < above);
        flag(cpu, actual, golden, finite, |actual, golden| is_finite(actual) & is_finite(golden));
        flag(cpu, theirs, theirs, scratch, |theirs, _| is_finite(theirs));
        restrict(finite, Some(scratch));
        scratch.iter_mut().zip(&*finite).for_each(|(nonfinite, finite)| *nonfinite = !finite);
        restrict(scratch, rows.active);
        for_each_set(scratch, |at| flags[at] = exact::add_element(record, criterion, rows, at));
        restrict(finite, rows.active);

        flag(cpu, golden, golden, large, |golden, _| golden.into().abs() >= bands.small_value);
        restrict(large, Some(finite));
        let large_count = count_set(large);
        let has_small = large_count < count_set(finite);
        let large_golden = keep(cpu, golden, large, &mut ours.kept_golden);
        let contenders = [actual, theirs].map(|values| {
            let large_values = keep(cpu, values, large, &mut ours.kept_actual);
            let sums = Sums::of(cpu, Test::Never, large_values, large_golden);
            let mut small_misses = 0;
            if has_small {
                flag(cpu, values, golden, scratch, |value, golden| {
                    (golden.into().abs() < bands.small_value) & (distance(value, golden) > bands.small_value_atol)
                });
                restrict(scratch, Some(finite));
                small_misses = count_set(scratch);
            }
            are_accurate(cpu, &sums, large_values, large_golden)
                .then(|| Contender { errors: sums.errors(large_count), small_misses })
        });
        if let [Some(ours), Some(theirs)] = contenders {
            record.cross.ours.merge(ours);
            record.cross.theirs.merge(theirs);
        } else {
            for_each_set(finite, |at| {
                exact::add_cross(
                    &mut record.cross,
                    bands,
                    rows.actual.get(at),
                    rows.golden.get(at),
                    third_party.get(at),
                );
            });
        }
        finite
    }
}
