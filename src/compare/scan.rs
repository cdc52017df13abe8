//! One pass over a pair: blocks go down the vector or the exact path, and their records merge in order.

use std::sync::{Mutex, PoisonError};

use super::exact::{self, Block};
use super::pass_checks::PassChecker;
use super::vector::Workspace;
use super::worst::WorstElements;
use super::{Criterion, Pair, PassChecks, Record};
use crate::cpu::{Cpu, aligned};
use crate::diagnostic::Result;
use crate::tensor::{Blocks, LONG_BLOCK, SweepBlock};

#[derive(Debug, Clone, Copy)]
pub(super) enum ScanPath {
    Exact,
    Vector(Cpu),
}

#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub pair: &'a Pair<'a>,
    pub criterion: Criterion,
    pub top: usize,
    pub path: ScanPath,
}

/// Shares a scan's pass over the data. It sees each block that has an active element, and cannot change the record.
pub(crate) trait Observer: Sync {
    type Tile;
    type Output: Send + Default;

    /// Whether it takes blocks of up to [`LONG_BLOCK`] elements.
    const TAKES_LONG_BLOCKS: bool = false;

    fn start(&self) -> Self::Tile;
    fn add(&self, tile: &mut Self::Tile, block: &Block, mismatches: &[bool]);
    fn finish(&self, tile: Self::Tile) -> Self::Output;
    fn merge(&self, first: Self::Output, second: Self::Output) -> Self::Output;
}

impl Observer for () {
    type Tile = ();
    type Output = ();

    const TAKES_LONG_BLOCKS: bool = true;

    fn start(&self) {}
    fn add(&self, (): &mut (), _: &Block, _: &[bool]) {}
    fn finish(&self, (): ()) {}
    fn merge(&self, (): (), (): ()) {}
}

/// Adds blocks to records.
pub(super) struct BlockAccumulator<'a> {
    criterion: &'a Criterion,
    path: ScanPath,
    workspace: Workspace,
    flags: &'a mut [bool],
}

impl BlockAccumulator<'_> {
    /// Returns which elements of the block mismatch, if any does.
    pub(super) fn add(&mut self, record: &mut Record, block: &Block, active_count: usize) -> Option<&[bool]> {
        record.compared += active_count as u64;
        let (mismatches_before, flags) = (record.mismatches, &mut self.flags[..block.len]);
        match self.path {
            ScanPath::Exact => exact::add_block(record, self.criterion, block, flags),
            ScanPath::Vector(cpu) => self.workspace.add_block(cpu, record, self.criterion, block, flags),
        }
        (record.mismatches > mismatches_before).then_some(flags)
    }

    /// Clears the flags for the next block, after [`Self::add`] returned some.
    pub(super) fn clear(&mut self, len: usize) {
        self.flags[..len].fill(false);
    }
}

impl Scan<'_> {
    pub(super) fn run(&self) -> Result<(Record, PassChecks)> {
        self.run_observed(&()).map(|(record, pass_checks, ())| (record, pass_checks))
    }

    pub(super) fn run_observed<O: Observer>(&self, observer: &O) -> Result<(Record, PassChecks, O::Output)> {
        let checker = PassChecker::new(self.pair, &self.criterion);
        let merge = |first: (Record, PassChecks, O::Output), second: (Record, PassChecks, O::Output)| {
            (first.0.merge(second.0), first.1.merge(second.1), observer.merge(first.2, second.2))
        };
        // One list for all tiles, since a list for each partial result would grow with the tensor.
        let worst = Mutex::new(WorstElements::new(self.top));
        let is_long = O::TAKES_LONG_BLOCKS && self.criterion.bands.is_none() && self.pair.region.is_whole();
        let visit = |blocks: &Blocks| {
            let mut observed = observer.start();
            let own_worst = worst.lock().unwrap_or_else(PoisonError::into_inner).for_another_part();
            let (mut record, pass_checks) = self
                .tile((blocks, is_long), &checker, own_worst, |block, flags| observer.add(&mut observed, block, flags));
            worst.lock().unwrap_or_else(PoisonError::into_inner).merge(std::mem::take(&mut record.worst));
            (record, pass_checks, observer.finish(observed))
        };
        let (mut record, pass_checks, observed) = self.pair.sweep(&[], visit, merge)?;
        record.worst = worst.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok((record, checker.conclude(pass_checks), observed))
    }

    fn tile(
        &self,
        (blocks, is_long): (&Blocks, bool),
        checker: &PassChecker,
        worst: WorstElements,
        mut observe: impl FnMut(&Block, &[bool]),
    ) -> (Record, PassChecks) {
        let (mut record, mut pass_checks) = (Record { worst, ..Record::default() }, PassChecks::default());
        let mut flags = Vec::new();
        let mut accumulator = BlockAccumulator {
            criterion: &self.criterion,
            path: self.path,
            workspace: Workspace::default(),
            flags: aligned(&mut flags, LONG_BLOCK),
        };
        let mut padding_lanes = Vec::new();
        let add = |block: SweepBlock| {
            let active_count = block.valid_count();
            record.masked += (block.len - active_count) as u64;
            record.padding.merge(self.pair.padding.check(self.pair.actual.dtype, &block, &mut padding_lanes));
            if active_count == 0 {
                return;
            }
            let block = self.pair.block(&block);
            if let Some(flags) = accumulator.add(&mut record, &block, active_count) {
                checker.observe_mismatches(&mut pass_checks, block.start, flags);
                observe(&block, flags);
                accumulator.clear(block.len);
            } else {
                observe(&block, &[false; LONG_BLOCK][..block.len]);
            }
            checker.observe_block(&mut pass_checks, &block, active_count, &mut accumulator);
        };
        if is_long {
            blocks.for_each_long(add)
        } else {
            blocks.for_each(add)
        }
        (record, pass_checks)
    }
}
