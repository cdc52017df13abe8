//! Errors in a test's own unit: the error over its allowance, or over an ulp.
//!
//! A division for each element would slow the hot loop by a third. So that loop only watches for an error above a
//! level, which takes a multiplication, and the few blocks that have one are measured here.

use super::SLACK;
use super::lanes::Lanes;
use super::lookahead::Lookahead;
use crate::compare::LinearBound;
use crate::compare::criterion::RELATIVE_FLOOR;
use crate::cpu::{Cpu, LINE_BYTES};
use crate::dtype::{FloatFormat, power_of_two};

/// Divisors are multiplied by this, so that those of the least values stay normal numbers.
pub(super) const UNIT_SCALE: f64 = power_of_two(56);

/// How many elements lie between two bursts of prefetches. A longer burst would stall the CPU.
const PIECE: usize = 256;

/// What each error is divided by.
#[derive(Clone, Copy)]
pub(super) enum Divisor {
    None,
    /// The golden's magnitude, as in a relative error.
    Golden,
    Bound(LinearBound),
    Ulp(FloatFormat),
}

/// A [`Divisor`] in lanes, times [`UNIT_SCALE`].
#[derive(Clone, Copy, Default)]
pub(super) struct Unit<L> {
    pub base: L,
    pub slope: L,
}

impl<L: Lanes> Unit<L> {
    /// `base + slope * |golden|`.
    pub(super) fn linear(LinearBound { atol, rtol }: LinearBound) -> Self {
        Self { base: L::from_f64(atol * UNIT_SCALE), slope: L::from_f64(rtol * UNIT_SCALE) }
    }

    /// `slope * max(base, the golden's binade)`.
    pub(super) fn ulp(format: FloatFormat) -> Self {
        Self { base: L::from_f64(format.min_normal()), slope: L::from_f64(format.epsilon() * UNIT_SCALE) }
    }
}

pub(super) struct ScaledErrors {
    pub largest: f64,
    /// Whether one is so near the limit that rounding may have put it on the wrong side.
    pub is_borderline: bool,
}

impl ScaledErrors {
    /// Also flags the pairs that are clearly above the limit. All must be finite. `None` if there is no divisor.
    pub(super) fn of<L: Lanes>(
        cpu: Cpu,
        (divisor, limit): (Divisor, f64),
        sides: ([&[L]; 2], Lookahead),
        flags: &mut [bool],
    ) -> Option<Self> {
        let bound = match divisor {
            Divisor::None => return None,
            Divisor::Golden => LinearBound { atol: RELATIVE_FLOOR, rtol: 1.0 },
            Divisor::Bound(bound) => bound,
            Divisor::Ulp(format) => {
                let Unit::<L> { base, slope } = Unit::ulp(format);
                let ulp = move |size: L| slope * if size > base { size.own_binade() } else { base };
                return Some(Self::in_units(cpu, (ulp, limit), sides, flags));
            }
        };
        let Unit::<L> { base, slope } = Unit::linear(bound);
        Some(Self::in_units(cpu, (move |size| base + slope * size, limit), sides, flags))
    }

    #[inline(always)]
    fn in_units<L: Lanes>(
        cpu: Cpu,
        (unit_at, limit): (impl Fn(L) -> L, f64),
        ([actual, golden], mut lookahead): ([&[L]; 2], Lookahead),
        flags: &mut [bool],
    ) -> Self {
        let [low, high] = [1.0 - SLACK, 1.0 + SLACK].map(|edge| L::from_f64(edge * limit / UNIT_SCALE));
        let (largest, nearest) = cpu.run(
            #[inline(always)]
            move || {
                let (mut largest, mut nearest) = (L::Bits::default(), L::from(f32::INFINITY).bits());
                let line = LINE_BYTES / size_of::<L>();
                for ((actual, golden), flags) in
                    actual.chunks(PIECE).zip(golden.chunks(PIECE)).zip(flags.chunks_mut(PIECE))
                {
                    (0..PIECE / line).for_each(|_| lookahead.advance(line));
                    for ((&actual, &golden), flag) in actual.iter().zip(golden).zip(flags) {
                        let scaled = ((actual - golden).magnitude() / unit_at(golden.magnitude())).or_zero();
                        largest = largest.max(scaled.bits());
                        nearest = nearest.min(scaled.steps_above(low));
                        *flag = scaled > high;
                    }
                }
                (largest, nearest)
            },
        );
        Self { largest: L::with_bits(largest).into() * UNIT_SCALE, is_borderline: nearest <= high.steps_above(low) }
    }
}
