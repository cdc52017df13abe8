//! A short cut for complex blocks. It adds up groups of ordinary elements, and leaves every other to the definition.

use super::lane_test::LaneTest;
use super::scaled::Divisor;
use crate::compare::criterion::relative_error;
use crate::compare::exact::{self, Block};
use crate::compare::record::Errors;
use crate::compare::{Criterion, LinearBound, Record};
use crate::cpu::Cpu;

/// How many elements one odd element sends down the exact path.
const GROUP: usize = 128;
const LANES: usize = 4;

type Complex = [f64; 2];

/// Both sides must be complex. An element is ordinary if it is active, moderate, right, and no new largest error.
pub(super) fn add_block(
    cpu: Cpu,
    record: &mut Record,
    (criterion, test): (&Criterion, LaneTest),
    block: &Block,
    buffers: &mut [Vec<f64>; 2],
    flags: &mut [bool],
) {
    if test == LaneTest::Identical && block.actual.bytes != block.golden.bytes {
        return exact::add_block(record, criterion, block, flags);
    }
    let [actual, golden] = buffers;
    let actual = block.actual.dtype.part().widen(cpu, block.actual.bytes, actual).as_chunks().0;
    let golden = block.golden.dtype.part().widen(cpu, block.golden.bytes, golden).as_chunks().0;
    for start in (0..block.len).step_by(GROUP) {
        let group = start..block.len.min(start + GROUP);
        let is_active = block.active.is_none_or(|active| !active[group.clone()].contains(&false));
        if !(is_active && add_ordinary(cpu, record, (criterion, test), &actual[group.clone()], &golden[group.clone()]))
        {
            exact::add_block(record, criterion, &block.part(group.clone()), &mut flags[group]);
        }
    }
}

/// Adds nothing and returns false, unless every element is ordinary.
fn add_ordinary(
    cpu: Cpu,
    record: &mut Record,
    (criterion, test): (&Criterion, LaneTest),
    actual: &[Complex],
    golden: &[Complex],
) -> bool {
    let ((actual, []), (golden, _)) = (actual.as_chunks::<LANES>(), golden.as_chunks::<LANES>()) else { return false };
    let bound = match test.divisor() {
        Divisor::Bound(bound) => bound,
        Divisor::None | Divisor::Golden => LinearBound { atol: f64::INFINITY, rtol: 0.0 },
        Divisor::Ulp(_) => return false,
    };
    let (sums, maxima) = cpu.run(
        #[inline(always)]
        move || {
            let (mut sums, mut maxima) = ([[0.0; LANES]; 6], [[0.0; LANES]; 4]);
            for (actual, golden) in actual.iter().zip(golden) {
                for lane in 0..LANES {
                    let (terms, sizes) = measure(actual[lane], golden[lane], bound);
                    (0..6).for_each(|sum| sums[sum][lane] += terms[sum]);
                    (0..4).for_each(|most| maxima[most][lane] = raised(maxima[most][lane], sizes[most]));
                }
            }
            (sums.map(|lanes| lanes.into_iter().sum::<f64>()), maxima.map(|lanes| lanes.into_iter().fold(0.0, raised)))
        },
    );
    let [sum, relative_sum, squares, actual_squares, golden_squares, dot_product] = sums;
    let [max_error, relative_max, max_scaled_error, underflow] = maxima;
    let max_scaled_error = if matches!(test.divisor(), Divisor::Golden) { relative_max } else { max_scaled_error };

    let is_moderate = squares + actual_squares + golden_squares < 1e280 && underflow == 0.0;
    let may_fail = criterion.test.limit().is_some_and(|limit| max_scaled_error >= limit * (1.0 - super::SLACK));
    if !is_moderate || may_fail || record.largest_distance().is_none_or(|largest| max_error > largest.value) {
        return false;
    }
    let count = (actual.len() * LANES) as u64;
    record.errors.merge(Errors { count, sum, squares: squares.into(), relative_sum, relative_max });
    record.actual.squares += actual_squares.into();
    record.golden.squares += golden_squares.into();
    record.dot_product += dot_product.into();
    record.max_scaled_error = record.max_scaled_error.max(max_scaled_error);
    true
}

/// One pair's terms of the sums, and its candidates for the maxima, in the order that `add_ordinary` names them.
#[inline(always)]
fn measure(actual: Complex, golden: Complex, bound: LinearBound) -> ([f64; 6], [f64; 4]) {
    let dot = |left: Complex, right: Complex| left[0] * right[0] + left[1] * right[1];
    let lost = |value: Complex| if dot(value, value) < 1e-280 { value[0].abs() + value[1].abs() } else { 0.0 };
    let difference = [actual[0] - golden[0], actual[1] - golden[1]];
    let (error, size) = (dot(difference, difference).sqrt(), dot(golden, golden).sqrt());
    let relative = relative_error(error, size);
    (
        [error, relative, dot(difference, difference), dot(actual, actual), dot(golden, golden), dot(actual, golden)],
        [error, relative, error / bound.at(size), lost(difference) + lost(actual) + lost(golden)],
    )
}

/// Keeps `most` if `candidate` is NaN, as no error over no allowance is.
#[inline(always)]
fn raised(most: f64, candidate: f64) -> f64 {
    if candidate > most { candidate } else { most }
}
