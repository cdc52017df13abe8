//! The element tests that vector lanes can decide. Any other takes the exact path.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use super::SLACK;
use super::kernel::Sums;
use super::loops::{distance, flag, for_each_set};
use super::scaled::Divisor;
use crate::compare::criterion::relative_error;
use crate::compare::{Block, LinearBound, Test};
use crate::cpu::Cpu;
use crate::dtype::{Dtype, FloatFormat, Lane, power_of_two};

/// Errors over their divisors may underflow in `f32` below this limit.
const MIN_LIMIT: f64 = 1e-15;

/// Each variant is the [`Test`] of that name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LaneTest {
    Never,
    Within(LinearBound),
    Relative { limit: f64 },
    Ulps { max: f64, format: FloatFormat },
    Steps(Dtype),
    PerElement,
    Identical,
}

impl LaneTest {
    /// The fast form of a test for this block, or `None` if there is none. All operands are real, or all complex.
    pub(super) fn of(test: Test, block: &Block) -> Option<Self> {
        let is_complex = block.actual.dtype.is_complex();
        if block.operands().any(|operand| operand.dtype.is_complex() != is_complex) {
            return None;
        }
        match test {
            Test::Never => Some(Self::Never),
            Test::Within(bound) => (!bound.at(1.0).is_nan()).then_some(Self::Within(bound)),
            Test::Relative { limit } => Some(Self::Relative { limit }),
            Test::Ulps { max, format } => (!is_complex).then_some(Self::Ulps { max, format }),
            Test::Steps(dtype) => (!is_complex).then_some(Self::Steps(dtype)),
            Test::Identical => Some(Self::Identical),
            Test::PerElement(_) => (!is_complex && block.allowance.is_some()).then_some(Self::PerElement),
        }
    }

    /// What each error is divided by, to give it in the test's own unit.
    pub(super) fn divisor(self) -> Divisor {
        match self {
            Self::Within(bound) => Divisor::Bound(bound),
            Self::Relative { .. } => Divisor::Golden,
            Self::Ulps { format, .. } => Divisor::Ulp(format),
            Self::Never | Self::Steps(_) | Self::PerElement | Self::Identical => Divisor::None,
        }
    }

    /// The error over its divisor at which elements start to fail. It is infinite if there is no divisor.
    pub(super) fn limit(self) -> f64 {
        match self {
            Self::Within(_) => 1.0,
            Self::Relative { limit } | Self::Ulps { max: limit, .. } => limit,
            Self::Never | Self::Steps(_) | Self::PerElement | Self::Identical => f64::INFINITY,
        }
    }

    /// The level for the hot loop to watch: that of a new largest error, or of one near the limit.
    pub(super) fn watched_level(self, largest_so_far: f64) -> f64 {
        // Without the margin, rounding would make every tie look like a new largest error.
        (largest_so_far * (1.0 + 4e-7)).min(self.limit() * (1.0 - SLACK))
    }

    /// Whether scaled divisors stay normal and finite in these lanes, for every value whose square does.
    pub(super) fn suits<L: Lane>(self) -> bool {
        let within =
            |value: f64, least, most| value == 0.0 || (power_of_two(least)..=power_of_two(most)).contains(&value);
        match self {
            Self::Within(LinearBound { atol, rtol }) if L::DTYPE == Dtype::Float32 => {
                within(atol, -100, 60) && within(rtol, -33, 4)
            }
            Self::Within(LinearBound { atol, rtol }) => within(atol, -900, 400) && within(rtol, -400, 400),
            Self::Never
            | Self::Relative { .. }
            | Self::Ulps { .. }
            | Self::Steps(_)
            | Self::PerElement
            | Self::Identical => true,
        }
    }

    /// Whether errors over their divisors can be compared with the limit.
    pub(super) fn has_moderate_limit(self) -> bool {
        (MIN_LIMIT..1.0 / MIN_LIMIT).contains(&self.limit())
    }

    /// False only if the block's maxima prove that no element mismatches.
    pub(super) fn may_fail(self, sums: &Sums, max_scaled_error: f64, block: &Block) -> bool {
        match self {
            Self::Never => false,
            Self::Within(_) | Self::Relative { .. } | Self::Ulps { .. } => {
                self.limit() < MIN_LIMIT || max_scaled_error >= self.limit() * (1.0 - SLACK)
            }
            Self::Steps(_) => sums.max_error > 0.0,
            Self::PerElement => true,
            Self::Identical => block.actual.bytes != block.golden.bytes || block.actual.dtype != block.golden.dtype,
        }
    }

    /// Flags the finite pairs that fail, in the definition's own `f64` arithmetic.
    /// A test that has no divisor returns what it measured.
    pub(super) fn flag_failures<L: Lane>(
        self,
        cpu: Cpu,
        (block, actual, golden): (&Block, &[L], &[L]),
        flags: &mut [bool],
    ) -> Option<Measured> {
        match self {
            Self::Never => flags.fill(false),
            Self::Within(bound) => {
                flag(cpu, actual, golden, flags, move |a, g| distance(a, g) > bound.at(g.into().abs()))
            }
            Self::Relative { limit } => {
                flag(cpu, actual, golden, flags, move |a, g| relative_error(distance(a, g), g.into()) >= limit)
            }
            Self::Ulps { max, format } => {
                flag(cpu, actual, golden, flags, move |a, g| distance(a, g) > max * format.ulp(g.into()))
            }
            Self::Identical => flag(cpu, actual, golden, flags, move |a, g| a.into().to_bits() != g.into().to_bits()),
            Self::Steps(dtype) => return Some(flag_steps(cpu, dtype, actual, golden, flags)),
            Self::PerElement => return Some(flag_beyond_allowances(cpu, (block, actual, golden), flags)),
        }
        None
    }
}

#[derive(Default)]
pub(super) struct Measured {
    /// The largest error, in the test's own unit.
    pub max_scaled_error: f64,
    /// How many pairs are one or more steps apart, if the test counts steps.
    pub differing: u64,
}

fn flag_beyond_allowances<L: Lane>(
    cpu: Cpu,
    (block, actual, golden): (&Block, &[L], &[L]),
    flags: &mut [bool],
) -> Measured {
    let (stored, mut copy) = (block.allowance.expect("`LaneTest::of` has looked for it"), Vec::<f64>::new());
    let allowances = stored.dtype.widen(cpu, stored.bytes, &mut copy);
    let largest = cpu.run(
        #[inline(always)]
        move || {
            let mut largest = 0;
            for (((&actual, &golden), &allowance), flag) in actual.iter().zip(golden).zip(allowances).zip(flags) {
                let (error, is_within) = (distance(actual, golden), distance(actual, golden) <= allowance);
                *flag = !is_within;
                largest = largest.max((error / allowance).or_zero().bits());
            }
            largest
        },
    );
    Measured { max_scaled_error: f64::from_bits(largest), differing: 0 }
}

fn flag_steps<L: Lane>(cpu: Cpu, dtype: Dtype, actual: &[L], golden: &[L], flags: &mut [bool]) -> Measured {
    // Most outputs are exactly their rounded golden, and only the rest need the table.
    let inexact = &mut vec![false; flags.len()][..];
    match dtype.format() {
        Some(format) => flag(cpu, actual, golden, inexact, move |a, g| {
            let shifter = format.ulp(g.into()) * (1.5 * power_of_two(52));
            a.into() != (g.into() + shifter) - shifter
        }),
        None => flag(cpu, actual, golden, inexact, |a, g| a != g),
    }
    let (steps_between, mut found) = (dtype.ladder().fast_steps(), Measured::default());
    flags.fill(false);
    for_each_set(inexact, |at| {
        let steps = steps_between(actual[at].narrow_keeping_sticky_bit(), golden[at].narrow_keeping_sticky_bit());
        flags[at] = steps > 1;
        found.max_scaled_error = found.max_scaled_error.max(steps.into());
        found.differing += u64::from(steps > 0);
    });
    found
}
