//! The vector path of a three-way comparison.

use super::kernel::Sums;
use super::lanes::Lanes;
use super::loops::{count_set, distance, flag, for_each_set, keep, restrict};
use super::{Buffers, are_accurate};
use crate::compare::Record;
use crate::compare::criterion::Bands;
use crate::compare::exact::{self, Block, OperandBlock};
use crate::compare::record::SideErrors;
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
    /// Adds the three-way statistics of the active positions where all three values are finite, and returns those.
    pub(super) fn add(
        &mut self,
        cpu: Cpu,
        record: &mut Record,
        bands: Bands,
        block: &Block,
        third_party: OperandBlock,
    ) -> &[bool] {
        let Self { ours, finite, large, scratch, .. } = self;
        let actual = block.actual.dtype.widen(cpu, block.actual.bytes, &mut ours.actual);
        let golden = block.golden.dtype.widen(cpu, block.golden.bytes, &mut ours.golden);
        let theirs = third_party.dtype.widen(cpu, third_party.bytes, &mut self.third_party);
        [&mut *finite, &mut *large, &mut *scratch].into_iter().for_each(|flags| flags.resize(block.len, false));

        let is_finite = |value: L| value.magnitude() < L::from(f32::INFINITY);
        flag(cpu, actual, golden, finite, move |actual, golden| is_finite(actual) & is_finite(golden));
        flag(cpu, theirs, theirs, scratch, move |theirs, _| is_finite(theirs));
        restrict(finite, Some(scratch));
        restrict(finite, block.active);

        flag(cpu, golden, golden, large, move |golden, _| golden.into().abs() >= bands.small_value);
        restrict(large, Some(finite));
        let large_count = count_set(large);
        let has_small = large_count < count_set(finite);
        let large_golden = keep(cpu, golden, large, &mut ours.kept_golden);
        let sides = [(actual, block.actual), (theirs, third_party)].map(|(values, stored)| {
            let large_values = keep(cpu, values, large, &mut ours.kept_actual);
            let sums = Sums::of(cpu, None, [large_values, large_golden], [stored, block.golden]);
            let mut small_mismatches = 0;
            if has_small {
                flag(cpu, values, golden, scratch, move |value, golden| {
                    (golden.into().abs() < bands.small_value) & (distance(value, golden) > bands.small_value_atol)
                });
                restrict(scratch, Some(finite));
                small_mismatches = count_set(scratch);
            }
            are_accurate(cpu, &sums, large_values, large_golden)
                .then(|| SideErrors { errors: sums.errors(large_count), small_mismatches })
        });
        if let [Some(ours), Some(theirs)] = sides {
            record.cross.ours.merge(ours);
            record.cross.theirs.merge(theirs);
        } else {
            for_each_set(finite, |at| {
                exact::add_cross(
                    &mut record.cross,
                    bands,
                    block.actual.get(at),
                    block.golden.get(at),
                    third_party.get(at),
                );
            });
        }
        finite
    }
}
