//! Gathers, during the scan, the evidence that a pass may prove little.
//!
//! Ordinary data rules each warning out within its first blocks. The threads share that fact and then skip the check.
//! A part that rules a warning out does so for the whole tensor, so the outcome does not depend on the threads.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::bias::{Bias, BiasSampler};
use super::exact::{Block, OperandBlock};
use super::scan::BlockAccumulator;
use super::vector::{count_set, for_each_set};
use super::{Criterion, Pair, Record, Test};
use crate::dtype::Scalar;
use crate::tensor::LONG_BLOCK;

/// Mismatches are counted by column in rows up to this long.
const MAX_COLUMNS: u64 = 1 << 16;

static ZEROS: [u128; LONG_BLOCK] = [0; LONG_BLOCK];

#[derive(Default)]
pub(crate) struct PassChecks {
    /// The record of an output of all zeros, unless that is known to fail where the golden is finite.
    pub zeros: Option<Box<Record>>,
    /// The golden's only value, if it has just one.
    pub only_golden: Option<Scalar>,
    golden_varies: bool,
    /// The same for the output.
    pub only_actual: Option<Scalar>,
    actual_varies: bool,
    /// The least and the greatest constant that would pass for every element, if there is one.
    pub passing_constants: Option<(f64, f64)>,
    clusters: Option<Clusters>,
    /// The mismatches at each index of the last axis. Empty if there is none, or if they were not counted.
    pub column_mismatches: Vec<u32>,
    pub bias: Bias,
}

/// Mismatches with at most [`Cluster::GAP`] matching elements between one and the next.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Cluster {
    pub start: u64,
    pub end: u64,
    pub count: u64,
}

impl Cluster {
    /// A dead row still matches wherever its golden happens to be small.
    pub(crate) const GAP: u64 = 3;
}

#[derive(Clone, Copy)]
struct Clusters {
    first: Cluster,
    last: Cluster,
    largest: Cluster,
}

impl Clusters {
    fn then(self, next: Self) -> Self {
        let larger = |one: Cluster, other: Cluster| if other.count > one.count { other } else { one };
        let largest = larger(self.largest, next.largest);
        if !(self.last.end..=self.last.end + Cluster::GAP).contains(&next.first.start) {
            return Self { first: self.first, last: next.last, largest };
        }
        let joined = Cluster { start: self.last.start, end: next.first.end, count: self.last.count + next.first.count };
        Self {
            first: if self.first == self.last { joined } else { self.first },
            last: if next.first == next.last { joined } else { next.last },
            largest: larger(largest, joined),
        }
    }
}

fn combine<T>(first: Option<T>, second: Option<T>, both: impl FnOnce(T, T) -> T) -> Option<T> {
    match (first, second) {
        (Some(first), Some(second)) => Some(both(first, second)),
        (first, second) => first.or(second),
    }
}

fn add_counts(mut first: Vec<u32>, second: Vec<u32>) -> Vec<u32> {
    first.resize(first.len().max(second.len()), 0);
    first.iter_mut().zip(second).for_each(|(own, other)| *own = own.saturating_add(other));
    first
}

fn overlap(one: (f64, f64), other: (f64, f64)) -> (f64, f64) {
    (one.0.max(other.0), one.1.min(other.1))
}

impl PassChecks {
    pub(crate) fn largest_cluster(&self) -> Option<Cluster> {
        self.clusters.map(|clusters| clusters.largest)
    }

    pub(super) fn merge(self, other: Self) -> Self {
        let differ = |one: Option<Scalar>, other| one.zip(other).is_some_and(|(one, other)| !one.same_value(other));
        Self {
            zeros: combine(self.zeros, other.zeros, |first, second| Box::new(first.merge(*second))),
            only_golden: self.only_golden.or(other.only_golden),
            golden_varies: self.golden_varies || other.golden_varies || differ(self.only_golden, other.only_golden),
            passing_constants: combine(self.passing_constants, other.passing_constants, overlap),
            clusters: combine(self.clusters, other.clusters, Clusters::then),
            column_mismatches: add_counts(self.column_mismatches, other.column_mismatches),
            bias: self.bias.merge(other.bias),
            only_actual: self.only_actual.or(other.only_actual),
            actual_varies: self.actual_varies || other.actual_varies || differ(self.only_actual, other.only_actual),
        }
    }
}

pub(super) struct PassChecker {
    test: Test,
    /// No passing output has more mismatches than this.
    max_mismatches: u64,
    /// The length of a row, if mismatches are counted by column.
    columns: Option<usize>,
    mismatches: AtomicU64,
    mismatches_of_zeros: AtomicU64,
    golden_varies: AtomicBool,
    no_constant_passes: AtomicBool,
    actual_varies: AtomicBool,
    bias: Option<BiasSampler>,
}

impl PassChecker {
    pub(super) fn new(pair: &Pair, criterion: &Criterion) -> Self {
        let (golden, count) = (pair.golden.dtype, pair.actual.len());
        let max_mismatches = (criterion.allowed_share * count as f64).ceil() as u64;
        let is_plain_bound = criterion.test.linear_bound().is_some() && criterion.allowed_share == 0.0;
        Self {
            test: criterion.test,
            max_mismatches,
            columns: pair
                .actual
                .shape
                .last()
                .filter(|&&size| (2..=MAX_COLUMNS).contains(&size) && size < count)
                .map(|&size| size as usize),
            mismatches: AtomicU64::new(0),
            // Zeros have no direction for a cosine, and no place beside a third party.
            mismatches_of_zeros: AtomicU64::new(if criterion.test == Test::Never { max_mismatches + 1 } else { 0 }),
            golden_varies: AtomicBool::new(false),
            no_constant_passes: AtomicBool::new(!is_plain_bound || golden.is_complex()),
            actual_varies: AtomicBool::new(false),
            bias: BiasSampler::new(pair, criterion.test),
        }
    }

    pub(super) fn observe_mismatches(&self, seen: &mut PassChecks, start: u64, flags: &[bool]) {
        if self.max_mismatches == 0 || self.mismatches.load(Relaxed) > self.max_mismatches {
            return;
        }
        self.mismatches.fetch_add(count_set(flags), Relaxed);
        seen.column_mismatches.resize(self.columns.unwrap_or(0), 0);
        for_each_set(flags, |at| {
            if let Some(columns) = self.columns {
                seen.column_mismatches[((start + at as u64) % columns as u64) as usize] += 1;
            }
            let cluster = Cluster { start: start + at as u64, end: start + at as u64 + 1, count: 1 };
            let single = Clusters { first: cluster, last: cluster, largest: cluster };
            seen.clusters = combine(seen.clusters, Some(single), Clusters::then);
        });
    }

    pub(super) fn observe_block(
        &self,
        seen: &mut PassChecks,
        block: &Block,
        active_count: usize,
        accumulator: &mut BlockAccumulator,
    ) {
        if let Some(sampler) = self.bias {
            sampler.sample(&mut seen.bias, block);
        }
        if !self.actual_varies.load(Relaxed)
            && distinct_values(block, block.actual)
                .any(|actual| !seen.only_actual.get_or_insert(actual).same_value(actual))
        {
            self.actual_varies.store(true, Relaxed);
        }
        let zeros_may_pass = self.mismatches_of_zeros.load(Relaxed) <= self.max_mismatches;
        let (varies, no_constant) = (self.golden_varies.load(Relaxed), self.no_constant_passes.load(Relaxed));
        if varies && no_constant && !zeros_may_pass {
            return;
        }
        let (bytes, width) = (block.golden.bytes, block.golden.dtype.width());
        let goldens = || distinct_values(block, block.golden);

        if !varies && goldens().any(|golden| !seen.only_golden.get_or_insert(golden).same_value(golden)) {
            self.golden_varies.store(true, Relaxed);
        }
        if !no_constant && !goldens().all(|golden| self.narrow_constants(seen, golden)) {
            self.no_constant_passes.store(true, Relaxed);
        }
        if zeros_may_pass {
            let record = seen.zeros.get_or_insert_default();
            if is_uniform(block.golden) && bytes[..width].iter().all(|&byte| byte == 0) {
                record.compared += active_count as u64;
                record.errors.count += active_count as u64;
                return;
            }
            let zeros =
                OperandBlock { bytes: &bytemuck::cast_slice(&ZEROS)[..block.actual.bytes.len()], ..block.actual };
            let finite_mismatches = |record: &Record| record.mismatches - record.nonfinite_mismatches;
            let before = finite_mismatches(record);
            if accumulator.add(record, &Block { actual: zeros, ..*block }, active_count).is_some() {
                self.mismatches_of_zeros.fetch_add(finite_mismatches(record) - before, Relaxed);
                accumulator.clear(block.len);
            }
        }
    }

    /// Returns whether some constant still passes.
    fn narrow_constants(&self, seen: &mut PassChecks, golden: Scalar) -> bool {
        let (value, allowance) = (golden.to_f64(), self.test.allowance(golden).unwrap_or(0.0));
        seen.passing_constants = combine(seen.passing_constants, Some((value - allowance, value + allowance)), overlap);
        value.is_finite() && seen.passing_constants.is_some_and(|(least, greatest)| least <= greatest)
    }

    /// Drops what was ruled out, since it is incomplete.
    pub(super) fn conclude(self, seen: PassChecks) -> PassChecks {
        let no_constant_passes = self.no_constant_passes.into_inner();
        let has_seen_all = self.mismatches.into_inner() <= self.max_mismatches;
        PassChecks {
            zeros: seen.zeros.filter(|_| self.mismatches_of_zeros.into_inner() <= self.max_mismatches),
            only_golden: seen.only_golden.filter(|_| !seen.golden_varies && !self.golden_varies.into_inner()),
            only_actual: seen.only_actual.filter(|_| !seen.actual_varies && !self.actual_varies.into_inner()),
            passing_constants: seen
                .passing_constants
                .filter(|(least, greatest)| least <= greatest && !no_constant_passes),
            clusters: seen.clusters.filter(|_| has_seen_all),
            column_mismatches: if has_seen_all { seen.column_mismatches } else { Vec::new() },
            ..seen
        }
    }
}

fn is_uniform(operand: OperandBlock) -> bool {
    let (bytes, width) = (operand.bytes, operand.dtype.width());
    bytes[width..] == bytes[..bytes.len() - width]
}

/// The active values of one operand, or just the first if they are all the same.
fn distinct_values(block: &Block, operand: OperandBlock) -> impl Iterator<Item = Scalar> {
    block.active_indices().take(if is_uniform(operand) { 1 } else { block.len }).map(move |at| operand.get(at))
}
