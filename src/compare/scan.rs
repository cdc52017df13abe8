//! One pass over a pair: blocks go down the vector or the exact path, and their records merge in order.

use super::exact::{self, Column, Rows};
use super::vector::Workspace;
use super::watch::Watch;
use super::{Criterion, Pair, Record, Sightings};
use crate::cpu::Cpu;
use crate::diagnostic::Result;
use crate::tensor::{BLOCK, Block, Blocks, Tensor, sweep};

#[derive(Debug, Clone, Copy)]
pub(super) enum Path {
    Exact,
    Vector(Cpu),
}

#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub pair: &'a Pair<'a>,
    pub criterion: Criterion,
    pub top: usize,
    pub path: Path,
}

/// Adds blocks to records.
pub(super) struct Adder<'a> {
    criterion: &'a Criterion,
    path: Path,
    workspace: Workspace,
    flags: [bool; BLOCK],
}

impl Adder<'_> {
    /// Returns which of the rows mismatch, if any does.
    pub(super) fn add(&mut self, record: &mut Record, rows: &Rows, active_count: usize) -> Option<&[bool]> {
        record.compared += active_count as u64;
        let (mismatches_before, flags) = (record.mismatches, &mut self.flags[..rows.len]);
        match self.path {
            Path::Exact => exact::add_rows(record, self.criterion, rows, flags),
            Path::Vector(cpu) => self.workspace.add_rows(cpu, record, self.criterion, rows, flags),
        }
        (record.mismatches > mismatches_before).then_some(flags)
    }

    /// Readies the flags for the next block, after [`Self::add`] returned some.
    pub(super) fn clear(&mut self) {
        self.flags.fill(false);
    }
}

impl<'a> Pair<'a> {
    pub(crate) fn tensors(&self) -> Vec<&Tensor<'a>> {
        [&self.actual, &self.golden].into_iter().chain(&self.third_party).collect()
    }

    /// A block of a sweep that starts with [`Self::tensors`].
    pub(crate) fn rows<'b>(&self, block: &Block<'b>) -> Rows<'b> {
        let column = |number, tensor: &Tensor| Column { dtype: tensor.dtype, bytes: block.bytes(number) };
        Rows {
            start: block.start,
            len: block.len,
            actual: column(0, &self.actual),
            golden: column(1, &self.golden),
            third_party: self.third_party.as_ref().map(|tensor| column(2, tensor)),
            active: block.valid,
        }
    }
}

impl Scan<'_> {
    pub(super) fn run(&self) -> Result<(Record, Sightings)> {
        let watch = Watch::new(self.pair, &self.criterion);
        let merge = |(first, seen_first): (Record, Sightings), (second, seen_second)| {
            (first.merge(second), seen_first.merge(seen_second))
        };
        let (record, sightings) =
            sweep(&self.pair.tensors(), &self.pair.region, |blocks| self.tile(blocks, &watch), merge)?;
        Ok((record, watch.conclude(sightings)))
    }

    fn tile(&self, blocks: &Blocks, watch: &Watch) -> (Record, Sightings) {
        let (mut record, mut sightings) = (Record::new(self.top), Sightings::default());
        let mut adder = Adder {
            criterion: &self.criterion,
            path: self.path,
            workspace: Workspace::default(),
            flags: [false; BLOCK],
        };
        let mut padding_lanes = Vec::new();
        blocks.for_each(|block| {
            let active_count = block.valid_count();
            record.masked += (block.len - active_count) as u64;
            record.padding.merge(self.pair.padding.check(self.pair.actual.dtype, &block, &mut padding_lanes));
            if active_count == 0 {
                return;
            }
            let rows = self.pair.rows(&block);
            if let Some(flags) = adder.add(&mut record, &rows, active_count) {
                watch.see_mismatches(&mut sightings, rows.start, flags);
                adder.clear();
            }
            watch.see_rows(&mut sightings, &rows, active_count, &mut adder);
        });
        (record, sightings)
    }
}
