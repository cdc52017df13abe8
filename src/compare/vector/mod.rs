//! The scan's fast path. It gives the counts and elements of `exact` exactly, and its sums and ratios to within 1e-6.
//!
//! A block goes to `f32` lanes if its dtypes fit, and to `f64` lanes if they do not or its magnitudes prove extreme.
//! What is too extreme for those goes to the exact path. Lanes never decide on an element that is within rounding
//! of its limit: a block that has one is tested again in the definition's own arithmetic.

mod complex;
mod cross;
mod equal;
mod flagger;
mod kernel;
mod lane_test;
mod lanes;
mod lookahead;
mod loops;
mod nonfinite;
mod products;
mod scaled;

use super::exact::{self, Block};
use super::{Criterion, Record};
use crate::cpu::{Cpu, aligned};
use crate::dtype::{Dtype, power_of_two};
use crate::tensor::BLOCK;
use cross::CrossBuffers;
pub(crate) use flagger::MismatchFlagger;
use kernel::Sums;
use lane_test::LaneTest;
use lanes::Lanes;
use lookahead::Lookahead;
use loops::{all_zero, for_each_beyond, keep};
pub(crate) use loops::{count_set, for_each_set, restrict};
use products::dot_product;
use scaled::ScaledErrors;

/// Below this, integers and their differences are exact in `f64`.
const EXACT_INTEGERS: f64 = power_of_two(52);

/// Far more than the kernel's maxima can be off by, relatively.
const SLACK: f64 = 1e-5;

/// Fewer equal elements than this save less than it costs to stop for the group after them.
const LONG_STRETCH: usize = 256;

/// Failures are frequent once more than one element in this many has failed. It changes only the speed.
const FREQUENT_FAILURES: u64 = 256;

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
    failures: Vec<bool>,
    /// Non-finite values come in groups, so after a block with some, look for them before running the kernel.
    expects_nonfinite: bool,
}

impl Workspace {
    /// Adds the active elements, and sets the flags of those that mismatch.
    pub(super) fn add_block(
        &mut self,
        cpu: Cpu,
        record: &mut Record,
        criterion: &Criterion,
        block: &Block,
        flags: &mut [bool],
    ) {
        let Some(test) = LaneTest::of(criterion.test, block) else {
            return exact::add_block(record, criterion, block, flags);
        };
        if block.actual.dtype.is_complex() {
            return complex::add_block(cpu, record, (criterion, test), block, &mut self.complex, flags);
        }
        let (Some(bands), Some(third_party)) = (criterion.bands, block.third_party) else {
            return self.two_way.add(cpu, record, (criterion, test), block, flags);
        };
        let finite = if block.operands().all(|operand| operand.dtype.fits_f32()) {
            self.single_cross.add(cpu, record, bands, block, third_party)
        } else {
            self.double_cross.add(cpu, record, bands, block, third_party)
        };
        let active = (count_set(finite) < block.len as u64).then_some(finite);
        self.two_way.add(cpu, record, (criterion, test), &Block { third_party: None, active, ..*block }, flags);
        if active.is_some() {
            let mut others: Vec<bool> = finite.iter().map(|finite| !finite).collect();
            restrict(&mut others, block.active);
            for_each_set(&others, |at| flags[at] = exact::add_element(record, criterion, block, at));
        }
    }
}

impl TwoWay {
    fn add(
        &mut self,
        cpu: Cpu,
        record: &mut Record,
        (criterion, test): (&Criterion, LaneTest),
        block: &Block,
        flags: &mut [bool],
    ) {
        let (actual, golden) = (block.actual, block.golden);
        let is_bitwise = test == LaneTest::Identical && actual.dtype == golden.dtype;
        if is_bitwise && actual.dtype.is_integer() && actual.bytes == golden.bytes {
            return note_first_if_none(record, block);
        }
        // Lanes that are copies must stay in the fastest cache.
        let is_in_place = actual.dtype == golden.dtype
            && matches!(actual.dtype, Dtype::Float32 | Dtype::Float64)
            && [actual, golden].iter().all(|side| side.bytes.as_ptr().addr().is_multiple_of(side.dtype.width()));
        if is_in_place && block.active.is_none() {
            return self.add_in_lanes(cpu, record, (criterion, test), block, flags);
        }
        let mut done = 0;
        while done < block.len {
            let equal = equal::add_start(cpu, record, test, &block.part(done..block.len));
            // After a long equal stretch another is likely, so only the group that differs is taken.
            let length = if equal >= LONG_STRETCH { equal::GROUP } else { BLOCK };
            let part = done + equal..block.len.min(done + equal + length);
            done = part.end;
            if !part.is_empty() {
                self.add_in_lanes(cpu, record, (criterion, test), &block.part(part.clone()), &mut flags[part]);
            }
        }
    }

    fn add_in_lanes(
        &mut self,
        cpu: Cpu,
        record: &mut Record,
        (criterion, test): (&Criterion, LaneTest),
        block: &Block,
        flags: &mut [bool],
    ) {
        let mut rest = Some(*block);
        if block.actual.dtype.fits_f32() && block.golden.dtype.fits_f32() && test.suits::<f32>() {
            rest = self.single.add(cpu, record, (criterion, test), *block, flags);
        }
        if test.suits::<f64>() {
            rest = rest.and_then(|block| self.double.add(cpu, record, (criterion, test), block, flags));
        }
        if let Some(block) = rest {
            exact::add_block(record, criterion, &block, flags);
        }
    }
}

impl<L: Lanes> Buffers<L> {
    /// Returns the elements that need wider lanes or the exact path.
    fn add<'a>(
        &'a mut self,
        cpu: Cpu,
        record: &mut Record,
        (criterion, test): (&Criterion, LaneTest),
        block: Block<'a>,
        flags: &mut [bool],
    ) -> Option<Block<'a>> {
        let all_actual = block.actual.dtype.widen(cpu, block.actual.bytes, &mut self.actual);
        let all_golden = block.golden.dtype.widen(cpu, block.golden.bytes, &mut self.golden);
        let failures = aligned(&mut self.failures, block.len);
        let mut finish = |record: &mut Record, block: &Block, flags: &mut [bool]| {
            let (actual, golden) = match block.active {
                Some(active) if count_set(active) == 0 => return Outcome::Added,
                Some(active) => (
                    keep(cpu, all_actual, active, &mut self.kept_actual),
                    keep(cpu, all_golden, active, &mut self.kept_golden),
                ),
                None => (all_actual, all_golden),
            };
            add_finite(cpu, record, (criterion, test), (block, actual, golden), [&mut *failures, flags])
        };
        if !self.expects_nonfinite {
            match finish(record, &block, flags) {
                Outcome::Added => return None,
                Outcome::Extreme => return Some(block),
                Outcome::NotFinite => {}
            }
        }
        self.finite.resize(block.len, true);
        match block.active {
            Some(active) => self.finite.copy_from_slice(active),
            None => self.finite.fill(true),
        }
        let active_before = count_set(&self.finite);
        nonfinite::settle(cpu, record, criterion, (&block, all_actual, all_golden), &mut self.finite, flags);
        self.expects_nonfinite = count_set(&self.finite) < active_before;
        let block = Block { active: Some(&self.finite), ..block };
        (finish(record, &block, flags) != Outcome::Added).then_some(block)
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

/// Elements that are not active are zeros in both `actual` and `golden`. `failures` is scratch space for the block's
/// own mismatches. `ScaledErrors` fills it, and the test fills it again if that does not settle the block.
fn add_finite<L: Lanes>(
    cpu: Cpu,
    record: &mut Record,
    (criterion, test): (&Criterion, LaneTest),
    (block, actual, golden): (&Block, &[L], &[L]),
    [failures, flags]: [&mut [bool]; 2],
) -> Outcome {
    // If many elements of this tile have failed so far, the block is likely to be measured, so nothing is watched.
    let expects_failures = record.mismatches - record.nonfinite_mismatches > record.compared / FREQUENT_FAILURES;
    let watched = (!expects_failures).then(|| (test.divisor(), test.watched_level(record.max_scaled_error)));
    let sums = Sums::of(cpu, watched, [actual, golden], [block.actual, block.golden]);
    if !sums.are_finite() {
        return Outcome::NotFinite;
    }
    let are_integers = block.actual.dtype.is_integer() && block.golden.dtype.is_integer();
    let lost_integer_digits = are_integers && sums.actual_squares.max(sums.golden_squares) >= EXACT_INTEGERS.powi(2);
    // This pass prefetches too, so that memory stays busy while failing blocks are measured.
    let sides = ([actual, golden], Lookahead::of(block.golden).further());
    let measure = || ScaledErrors::of(cpu, (test.divisor(), test.limit()), sides, failures);
    let scaled = (expects_failures || sums.is_above_level).then(measure).flatten();
    let max_scaled_error = scaled.as_ref().map_or(0.0, |scaled| scaled.largest);
    // An infinite measure is right for a zero allowance, but in `f32` it may be an overflow.
    let measure_overflowed =
        L::DTYPE == Dtype::Float32 && max_scaled_error.is_infinite() && record.max_scaled_error.is_finite();
    // Close sides give their dot product for free, and more accurately than lanes would.
    let are_close = sums.error_squares <= sums.golden_squares / 16.0;
    let derived = sums.actual_squares.midpoint(sums.golden_squares) - sums.error_squares / 2.0;
    let product = if are_close { derived } else { dot_product(cpu, [actual, golden]) };
    if lost_integer_digits || measure_overflowed || !product.is_finite() || !are_accurate(cpu, &sums, actual, golden) {
        return Outcome::Extreme;
    }

    record.errors.merge(sums.errors(block.active.map_or(block.len as u64, count_set)));
    record.actual.squares += sums.actual_squares.into();
    record.golden.squares += sums.golden_squares.into();
    record.dot_product += product.into();
    record.max_scaled_error = record.max_scaled_error.max(max_scaled_error);
    note_largest(cpu, record, &sums, (block, actual, golden));

    if test.may_fail(&sums, max_scaled_error, block) {
        // Measuring has flagged the failures too. Those flags are not trusted in `f64` lanes, where the definition's
        // allowance may be subnormal and so rounded in another way.
        let is_settled = L::DTYPE == Dtype::Float32
            && test.has_moderate_limit()
            && scaled.is_some_and(|scaled| !scaled.is_borderline);
        if !is_settled && let Some(measured) = test.flag_failures(cpu, (block, actual, golden), failures) {
            record.max_scaled_error = record.max_scaled_error.max(measured.max_scaled_error);
            record.differing += if criterion.counts_differing { measured.differing } else { 0 };
        }
        restrict(failures, block.active);
        let (count, threshold) = (count_set(failures), record.worst.distance_to_beat());
        record.mismatches += count;
        loops::include(cpu, flags, failures);
        if count > 0 && sums.max_error * (1.0 + SLACK) > threshold {
            for_each_beyond(cpu, actual, golden, threshold, |at| {
                if failures[at] {
                    record.worst.offer(block.element(at));
                }
                record.worst.distance_to_beat()
            });
        }
    }
    if criterion.counts_differing && !matches!(test, LaneTest::Steps(_)) && sums.max_error >= 0.5 {
        let differing = failures;
        loops::flag(cpu, actual, golden, differing, |actual, golden| loops::distance(actual, golden) > 0.5);
        record.differing += count_set(differing);
    }
    Outcome::Added
}

fn note_first_if_none(record: &mut Record, block: &Block) {
    if record.largest.is_none() {
        record.largest = block.active_indices().next().map(|at| block.element(at));
    }
}

/// Finds the block's first largest error exactly, if it could beat the record's.
fn note_largest<L: Lanes>(cpu: Cpu, record: &mut Record, sums: &Sums, (block, actual, golden): (&Block, &[L], &[L])) {
    note_first_if_none(record, block);
    let best = |record: &Record| record.largest_distance().map_or(0.0, |distance| distance.value);
    // Two values within a factor of two subtract without rounding, and ties are then common and need no search.
    let is_exact =
        L::DTYPE == Dtype::Float64 || sums.max_error == 0.0 || (sums.max_relative <= 0.25 && sums.max_error >= 1e-7);
    if sums.max_error * if is_exact { 1.0 } else { 1.0 + SLACK } > best(record) {
        for_each_beyond(cpu, actual, golden, best(record).max(sums.max_error * (1.0 - SLACK)), |at| {
            record.offer_largest(block.element(at));
            best(record)
        });
    }
}
