//! The element tests that vector lanes can decide. Any other takes the exact path.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use super::SLACK;
use super::kernel::{Divisor, Sums};
use super::loops::{distance, flag, for_each_set};
use crate::compare::criterion::relative_error;
use crate::compare::{Block, LinearBound, Test};
use crate::cpu::Cpu;
use crate::dtype::{Dtype, FloatFormat, Lane, power_of_two};
use crate::tensor::BLOCK;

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

    /// What the hot loop divides each error by, to find the largest in the test's own unit.
    pub(super) fn divisor(self) -> Divisor {
        match self {
            Self::Within(bound) => Divisor::Bound(bound),
            Self::Relative { .. } => Divisor::Golden,
            Self::Ulps { format, .. } => Divisor::Ulp(format),
            Self::Never | Self::Steps(_) | Self::PerElement | Self::Identical => Divisor::None,
        }
    }

    /// Whether, in `f32`, scaled allowances stay normal and finite for every value whose square does.
    pub(super) fn suits_f32(self) -> bool {
        let within =
            |value: f64, least, most| value == 0.0 || (power_of_two(least)..=power_of_two(most)).contains(&value);
        match self {
            Self::Within(LinearBound { atol, rtol }) => within(atol, -100, 60) && within(rtol, -33, 4),
            Self::Never
            | Self::Relative { .. }
            | Self::Ulps { .. }
            | Self::Steps(_)
            | Self::PerElement
            | Self::Identical => true,
        }
    }

    /// False only if the block's maxima prove that no element mismatches.
    pub(super) fn may_fail(self, sums: &Sums, block: &Block) -> bool {
        // The hot loop's scaled error may underflow below a very small limit.
        let is_near = |limit: f64| limit < 1e-15 || sums.max_scaled_error >= limit * (1.0 - SLACK);
        match self {
            Self::Never => false,
            Self::Within(_) => is_near(1.0),
            Self::Relative { limit } | Self::Ulps { max: limit, .. } => is_near(limit),
            Self::Steps(_) => sums.max_error > 0.0,
            Self::PerElement => true,
            Self::Identical => block.actual.bytes != block.golden.bytes || block.actual.dtype != block.golden.dtype,
        }
    }

    /// Flags the finite pairs that fail, in the definition's own `f64` arithmetic.
    /// A test whose unit the hot loop does not know returns what it measured.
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
                // Positive floats are ordered as their bits are, and a maximum of integers can be vectorised.
                largest = largest.max(if error / allowance > 0.0 { (error / allowance).to_bits() as i64 } else { 0 });
            }
            largest
        },
    );
    Measured { max_scaled_error: f64::from_bits(largest as u64), differing: 0 }
}

fn flag_steps<L: Lane>(cpu: Cpu, dtype: Dtype, actual: &[L], golden: &[L], flags: &mut [bool]) -> Measured {
    // Most outputs are exactly their rounded golden, and only the rest need the table.
    let mut inexact = [false; BLOCK];
    let inexact = &mut inexact[..flags.len()];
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
