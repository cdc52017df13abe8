//! Gathers, during the scan, the evidence that a pass may prove little.
//!
//! Sound data refutes each suspicion within its first blocks. A refutation is shared between threads and ends that
//! work. Any part that refutes a suspicion refutes it for the whole, so the outcome does not depend on who finds it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::exact::{Column, Rows};
use super::scan::Adder;
use super::vector::{count_set, for_each_set};
use super::{Criterion, Pair, Record, Test};
use crate::dtype::{FloatFormat, Scalar};
use crate::tensor::BLOCK;

/// About how many elements measure the rounding bias. Chance then moves their mean by a hundredth of an ulp.
const BIAS_SAMPLES: u64 = 512;

static ZEROS: [u128; BLOCK] = [0; BLOCK];

#[derive(Default)]
pub(crate) struct Sightings {
    /// The record of an output of all zeros, unless that is known to fail.
    pub zeros: Option<Box<Record>>,
    /// The golden's only value, if it has just one.
    pub only_golden: Option<Scalar>,
    golden_varies: bool,
    /// The least and the greatest constant that would pass for every element, if there is one.
    pub passing_constants: Option<(f64, f64)>,
    clusters: Option<Clusters>,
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

/// How far outputs fall short of their goldens in magnitude, in ulps.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Bias {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
}

fn combine<T>(first: Option<T>, second: Option<T>, both: impl FnOnce(T, T) -> T) -> Option<T> {
    match (first, second) {
        (Some(first), Some(second)) => Some(both(first, second)),
        (first, second) => first.or(second),
    }
}

fn overlap(one: (f64, f64), other: (f64, f64)) -> (f64, f64) {
    (one.0.max(other.0), one.1.min(other.1))
}

impl Sightings {
    pub(crate) fn largest_cluster(&self) -> Option<Cluster> {
        self.clusters.map(|clusters| clusters.largest)
    }

    pub(super) fn merge(self, other: Self) -> Self {
        let differ = self.only_golden.zip(other.only_golden).is_some_and(|(one, other)| !one.same_value(other));
        Self {
            zeros: combine(self.zeros, other.zeros, |first, second| Box::new(first.merge(*second))),
            only_golden: self.only_golden.or(other.only_golden),
            golden_varies: self.golden_varies || other.golden_varies || differ,
            passing_constants: combine(self.passing_constants, other.passing_constants, overlap),
            clusters: combine(self.clusters, other.clusters, Clusters::then),
            bias: Bias {
                count: self.bias.count + other.bias.count,
                sum: self.bias.sum + other.bias.sum,
                squares: self.bias.squares + other.bias.squares,
            },
        }
    }
}

pub(super) struct Watch {
    test: Test,
    /// No passing output has more mismatches than this.
    most_mismatches: u64,
    mismatches: AtomicU64,
    mismatches_of_zeros: AtomicU64,
    golden_varies: AtomicBool,
    no_constant_passes: AtomicBool,
    /// The output's format and the distance between samples, if the golden is a wider float.
    bias: Option<(FloatFormat, u64)>,
}

impl Watch {
    pub(super) fn new(pair: &Pair, criterion: &Criterion) -> Self {
        let (actual, golden, count) = (pair.actual.dtype, pair.golden.dtype, pair.actual.len());
        let most_mismatches = (criterion.allowed_share * count as f64).ceil() as u64;
        let is_plain_bound = matches!(criterion.test, Test::Within { .. }) && criterion.allowed_share == 0.0;
        let is_finer =
            |own: &FloatFormat| golden.format().is_some_and(|golden| golden.fraction_bits > own.fraction_bits);
        Self {
            test: criterion.test,
            most_mismatches,
            mismatches: AtomicU64::new(0),
            // Zeros have no direction for a cosine, and no place beside a third party.
            mismatches_of_zeros: AtomicU64::new(if criterion.test == Test::Never { most_mismatches + 1 } else { 0 }),
            golden_varies: AtomicBool::new(false),
            no_constant_passes: AtomicBool::new(!is_plain_bound || golden.is_complex()),
            // An odd distance does not lock on to one column of the usual shapes.
            bias: actual.format().filter(is_finer).map(|format| (format, (count / BIAS_SAMPLES) | 1)),
        }
    }

    pub(super) fn see_mismatches(&self, seen: &mut Sightings, start: u64, flags: &[bool]) {
        if self.most_mismatches == 0 || self.mismatches.load(Relaxed) > self.most_mismatches {
            return;
        }
        self.mismatches.fetch_add(count_set(flags), Relaxed);
        for_each_set(flags, |at| {
            let cluster = Cluster { start: start + at as u64, end: start + at as u64 + 1, count: 1 };
            let single = Clusters { first: cluster, last: cluster, largest: cluster };
            seen.clusters = combine(seen.clusters, Some(single), Clusters::then);
        });
    }

    pub(super) fn see_rows(&self, seen: &mut Sightings, rows: &Rows, active_count: usize, adder: &mut Adder) {
        if let Some((format, distance)) = self.bias {
            sample_bias(&mut seen.bias, rows, format, distance);
        }
        let zeros_may_pass = self.mismatches_of_zeros.load(Relaxed) <= self.most_mismatches;
        let (varies, no_constant) = (self.golden_varies.load(Relaxed), self.no_constant_passes.load(Relaxed));
        if varies && no_constant && !zeros_may_pass {
            return;
        }
        let (bytes, width) = (rows.golden.bytes, rows.golden.dtype.width());
        let is_uniform = bytes[width..] == bytes[..bytes.len() - width];
        let goldens = || rows.active_places().take(if is_uniform { 1 } else { rows.len }).map(|at| rows.golden.get(at));

        if !varies && goldens().any(|golden| !seen.only_golden.get_or_insert(golden).same_value(golden)) {
            self.golden_varies.store(true, Relaxed);
        }
        if !no_constant && !goldens().all(|golden| self.narrow_constants(seen, golden)) {
            self.no_constant_passes.store(true, Relaxed);
        }
        if zeros_may_pass {
            let record = seen.zeros.get_or_insert_default();
            if is_uniform && bytes[..width].iter().all(|&byte| byte == 0) {
                record.compared += active_count as u64;
                record.errors.count += active_count as u64;
                return;
            }
            let zeros = Column { bytes: &bytemuck::cast_slice(&ZEROS)[..rows.actual.bytes.len()], ..rows.actual };
            if let Some(flags) = adder.add(record, &Rows { actual: zeros, ..*rows }, active_count) {
                self.mismatches_of_zeros.fetch_add(count_set(flags), Relaxed);
                adder.clear();
            }
        }
    }

    /// Returns whether some constant still passes.
    fn narrow_constants(&self, seen: &mut Sightings, golden: Scalar) -> bool {
        let (value, allowance) = (golden.to_f64(), self.test.allowance(golden).unwrap_or(0.0));
        seen.passing_constants = combine(seen.passing_constants, Some((value - allowance, value + allowance)), overlap);
        value.is_finite() && seen.passing_constants.is_some_and(|(least, greatest)| least <= greatest)
    }

    /// Drops what was refuted, since it is incomplete.
    pub(super) fn conclude(self, seen: Sightings) -> Sightings {
        let no_constant_passes = self.no_constant_passes.into_inner();
        Sightings {
            zeros: seen.zeros.filter(|_| self.mismatches_of_zeros.into_inner() <= self.most_mismatches),
            only_golden: seen.only_golden.filter(|_| !seen.golden_varies && !self.golden_varies.into_inner()),
            passing_constants: seen
                .passing_constants
                .filter(|(least, greatest)| least <= greatest && !no_constant_passes),
            clusters: seen.clusters.filter(|_| self.mismatches.into_inner() <= self.most_mismatches),
            ..seen
        }
    }
}

fn sample_bias(bias: &mut Bias, rows: &Rows, format: FloatFormat, distance: u64) {
    let first = (rows.start.next_multiple_of(distance) - rows.start).min(rows.len as u64) as usize;
    for at in (first..rows.len).step_by(distance as usize).filter(|&at| rows.active.is_none_or(|active| active[at])) {
        let (actual, golden) = (rows.actual.get(at).to_f64(), rows.golden.get(at).to_f64());
        if actual.is_finite() && (format.min_normal()..=format.max).contains(&golden.abs()) {
            let shortfall = (golden - actual) * golden.signum() / format.ulp(golden);
            *bias = Bias {
                count: bias.count + 1.0,
                sum: bias.sum + shortfall,
                squares: bias.squares + shortfall * shortfall,
            };
        }
    }
}
