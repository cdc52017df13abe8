//! The scan's fast path. It gives the counts and maxima of `exact` exactly, and its sums to within 1e-6.
//!
//! A block goes to `f32` lanes if its dtypes fit, and to `f64` lanes if they do not or its magnitudes prove extreme.
//! What is too extreme for those goes to the exact path. Lanes never decide that an element mismatches: when the
//! kernel sees one that is near its limit or past it, a second pass tests the whole block as the definition does.

mod complex;
mod cross;
mod flagger;
mod kernel;
mod lanes;
mod nonfinite;
mod passes;

use super::exact::{self, Rows};
use super::{Criterion, Record, Test};
use crate::cpu::Cpu;
use crate::dtype::{Dtype, power_of_two};
use crate::tensor::BLOCK;
use cross::CrossBuffers;
pub(crate) use flagger::Flagger;
use kernel::Sums;
use lanes::Lanes;
use passes::{all_zero, dot_product, flag_failures, for_each_beyond, keep};
pub(crate) use passes::{count_set, for_each_set, restrict};

/// Below this, integers and their differences are exact in `f64`.
const EXACT_INTEGERS: f64 = power_of_two(52);

/// Far more than the kernel's maxima can be off by, relatively.
const SLACK: f64 = 1e-5;

#[derive(Default)]
pub(super) struct Workspace {
    two_way: TwoWay,
    complex: [Vec<f64>; 2],
    single_cross: CrossBuffers<f32>,
    double_cross: CrossBuffers<f64>,
}

#[derive(Default)]
struct TwoWay {
    single: Buffers<f32>,
    double: Buffers<f64>,
}

#[derive(Default)]
struct Buffers<L> {
    actual: Vec<L>,
    golden: Vec<L>,
    kept_actual: Vec<L>,
    kept_golden: Vec<L>,
    finite: Vec<bool>,
    /// Non-finite values come in crowds, so after a block with some, look for them before running the kernel.
    expects_nonfinite: bool,
}

impl Workspace {
    /// Adds the active elements, and sets the flags of those that mismatch.
    pub(super) fn add_rows(
        &mut self,
        cpu: Cpu,
        record: &mut Record,
        criterion: &Criterion,
        rows: &Rows,
        flags: &mut [bool],
    ) {
        let dtypes = || [rows.actual, rows.golden].into_iter().chain(rows.third_party).map(|column| column.dtype);
        if dtypes().all(Dtype::is_complex) {
            return complex::add_rows(cpu, record, criterion, rows, &mut self.complex, flags);
        }
        if dtypes().any(Dtype::is_complex) {
            return exact::add_rows(record, criterion, rows, flags);
        }
        let (Some(bands), Some(third_party)) = (criterion.bands, rows.third_party) else {
            return self.two_way.add(cpu, record, criterion, rows, flags);
        };
        let finite = if dtypes().all(Dtype::fits_f32) {
            self.single_cross.add(cpu, record, bands, rows, third_party)
        } else {
            self.double_cross.add(cpu, record, bands, rows, third_party)
        };
        let active = (count_set(finite) < rows.len as u64).then_some(finite);
        self.two_way.add(cpu, record, criterion, &Rows { third_party: None, active, ..*rows }, flags);
        if active.is_some() {
            let mut others: Vec<bool> = finite.iter().map(|finite| !finite).collect();
            restrict(&mut others, rows.active);
            for_each_set(&others, |at| flags[at] = exact::add_element(record, criterion, rows, at));
        }
    }
}

impl TwoWay {
    fn add(&mut self, cpu: Cpu, record: &mut Record, criterion: &Criterion, rows: &Rows, flags: &mut [bool]) {
        let (actual, golden) = (rows.actual, rows.golden);
        let is_bitwise = criterion.test == Test::Identical && actual.dtype == golden.dtype;
        if is_bitwise && actual.dtype.is_integer() && actual.bytes == golden.bytes {
            return note_first_if_none(record, rows);
        }
        let mut rest = Some(*rows);
        if actual.dtype.fits_f32() && golden.dtype.fits_f32() && suits_f32(criterion.test) {
            rest = self.single.add(cpu, record, criterion, *rows, flags);
        }
        if let Some(rows) = rest.and_then(|rows| self.double.add(cpu, record, criterion, rows, flags)) {
            exact::add_rows(record, criterion, &rows, flags);
        }
    }
}

/// Whether scaled allowances stay normal and finite for every value whose square does.
fn suits_f32(test: Test) -> bool {
    let within = |value: f64, least, most| value == 0.0 || (power_of_two(least)..=power_of_two(most)).contains(&value);
    match test {
        Test::Within { atol, rtol } => within(atol, -100, 60) && within(rtol, -33, 4),
        _ => true,
    }
}

impl<L: Lanes> Buffers<L> {
    /// Returns the rows that these lanes could not do justice to.
    fn add<'a>(
        &'a mut self,
        cpu: Cpu,
        record: &mut Record,
        criterion: &Criterion,
        rows: Rows<'a>,
        flags: &mut [bool],
    ) -> Option<Rows<'a>> {
        let all_actual = rows.actual.dtype.widen(cpu, rows.actual.bytes, &mut self.actual);
        let all_golden = rows.golden.dtype.widen(cpu, rows.golden.bytes, &mut self.golden);
        let mut finish = |record: &mut Record, rows: &Rows, flags: &mut [bool]| {
            let (actual, golden) = match rows.active {
                Some(active) if count_set(active) == 0 => return Outcome::Added,
                Some(active) => (
                    keep(cpu, all_actual, active, &mut self.kept_actual),
                    keep(cpu, all_golden, active, &mut self.kept_golden),
                ),
                None => (all_actual, all_golden),
            };
            add_finite(cpu, record, criterion.test, (rows, actual, golden), flags)
        };
        if !self.expects_nonfinite {
            match finish(record, &rows, flags) {
                Outcome::Added => return None,
                Outcome::Extreme => return Some(rows),
                Outcome::NotFinite => {}
            }
        }
        self.finite.resize(rows.len, true);
        match rows.active {
            Some(active) => self.finite.copy_from_slice(active),
            None => self.finite.fill(true),
        }
        let active_before = count_set(&self.finite);
        nonfinite::settle(cpu, record, criterion, (&rows, all_actual, all_golden), &mut self.finite, flags);
        self.expects_nonfinite = count_set(&self.finite) < active_before;
        let rows = Rows { active: Some(&self.finite), ..rows };
        (finish(record, &rows, flags) != Outcome::Added).then_some(rows)
    }
}

#[derive(PartialEq)]
enum Outcome {
    Added,
    /// Nothing was added, because of a NaN, an infinity or an overflow.
    NotFinite,
    /// Nothing was added, because these lanes would lose digits.
    Extreme,
}

fn are_accurate<L: Lanes>(cpu: Cpu, sums: &Sums, actual: &[L], golden: &[L]) -> bool {
    sums.are_finite()
        && (sums.error_squares >= L::TINY || sums.max_error == 0.0)
        && (sums.actual_squares >= L::TINY || all_zero(cpu, actual))
        && (sums.golden_squares >= L::TINY || sums.actual_squares + sums.max_error == 0.0 || all_zero(cpu, golden))
}

/// Elements that are not active are zeros in both `actual` and `golden`.
fn add_finite<L: Lanes>(
    cpu: Cpu,
    record: &mut Record,
    test: Test,
    (rows, actual, golden): (&Rows, &[L], &[L]),
    flags: &mut [bool],
) -> Outcome {
    let sums = Sums::of(cpu, test, actual, golden, [rows.actual.bytes, rows.golden.bytes]);
    if !sums.are_finite() {
        return Outcome::NotFinite;
    }
    let are_integers = rows.actual.dtype.is_integer() && rows.golden.dtype.is_integer();
    let lost_integer_digits = are_integers && sums.actual_squares.max(sums.golden_squares) >= EXACT_INTEGERS.powi(2);
    // An infinite measure is right for a zero allowance, but in `f32` it may be an overflow.
    let measure_overflowed =
        L::DTYPE == Dtype::Float32 && sums.max_measure.is_infinite() && record.largest_measure.is_finite();
    if lost_integer_digits || measure_overflowed || !are_accurate(cpu, &sums, actual, golden) {
        return Outcome::Extreme;
    }

    record.errors.merge(sums.errors(rows.active.map_or(rows.len as u64, count_set)));
    record.actual.squares += sums.actual_squares.into();
    record.golden.squares += sums.golden_squares.into();
    // Close sides give their dot product for free, and more accurately than lanes would.
    let are_close = sums.error_squares <= sums.golden_squares / 16.0;
    let derived = sums.actual_squares.midpoint(sums.golden_squares) - sums.error_squares / 2.0;
    record.dot_product += if are_close { derived } else { dot_product(cpu, actual, golden) }.into();
    record.largest_measure = record.largest_measure.max(sums.max_measure);
    note_largest(cpu, record, &sums, (rows, actual, golden));

    if may_fail(test, &sums, rows) {
        let mut failures = [false; BLOCK];
        let failures = &mut failures[..rows.len];
        let most_steps = flag_failures(cpu, test, actual, golden, failures);
        record.largest_measure = record.largest_measure.max(most_steps.into());
        restrict(failures, rows.active);
        let (count, bar) = (count_set(failures), record.worst.distance_to_beat());
        record.mismatches += count;
        flags.iter_mut().zip(&*failures).for_each(|(flag, failure)| *flag |= failure);
        if count > 0 && sums.max_error * (1.0 + SLACK) > bar {
            for_each_set(failures, |at| {
                if passes::distance(actual[at], golden[at]) > record.worst.distance_to_beat() {
                    record.worst.offer(rows.miss(at));
                }
            });
        }
    }
    Outcome::Added
}

fn may_fail(test: Test, sums: &Sums, rows: &Rows) -> bool {
    match (test, test.limit()) {
        (Test::Identical, _) => rows.actual.bytes != rows.golden.bytes || rows.actual.dtype != rows.golden.dtype,
        (Test::Steps(_), _) => sums.max_error > 0.0,
        // The kernel's measure may underflow below a limit this small.
        (_, Some(limit)) if limit < 1e-15 => true,
        (_, Some(limit)) => sums.max_measure >= limit * (1.0 - SLACK),
        (_, None) => false,
    }
}

fn note_first_if_none(record: &mut Record, rows: &Rows) {
    if record.largest.is_none() {
        record.largest = rows.active_places().next().map(|at| rows.miss(at));
    }
}

/// Finds the block's first largest error exactly, if it could beat the record's.
fn note_largest<L: Lanes>(cpu: Cpu, record: &mut Record, sums: &Sums, (rows, actual, golden): (&Rows, &[L], &[L])) {
    note_first_if_none(record, rows);
    let best = |record: &Record| record.largest_distance().map_or(0.0, |distance| distance.value);
    // Two values within a factor of two subtract without rounding, and ties are then common and need no search.
    let is_exact =
        L::DTYPE == Dtype::Float64 || sums.max_error == 0.0 || (sums.max_relative <= 0.25 && sums.max_error >= 1e-7);
    if sums.max_error * if is_exact { 1.0 } else { 1.0 + SLACK } > best(record) {
        for_each_beyond(cpu, actual, golden, best(record).max(sums.max_error * (1.0 - SLACK)), |at| {
            record.offer_largest(rows.miss(at));
            best(record)
        });
    }
}
