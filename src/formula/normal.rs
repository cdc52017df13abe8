//! Draws from the standard normal distribution, with the same bits on every machine.
//!
//! The logarithm and the cosine here take the steps of `libm`'s without its branches, so that loops over them can be
//! vectorised. `libm` has them from FreeBSD, with this notice:
//!
//! Copyright (C) 1993 by Sun Microsystems, Inc. All rights reserved. Developed at SunPro, a Sun Microsystems, Inc.
//! business. Permission to use, copy, modify, and distribute this software is freely granted, provided that this notice
//! is preserved.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_4, TAU};

use fastrand::Rng;

use crate::cpu::Cpu;
use crate::dtype::power_of_two;

pub(crate) fn standard_normal(random: &mut Rng) -> f64 {
    box_muller(random.f64(), random.f64())
}

fn box_muller(radial: f64, turns: f64) -> f64 {
    (-2.0 * libm::log(1.0 - radial)).sqrt() * libm::cos(TAU * turns)
}

/// Gives the values that [`standard_normal`] would give one by one.
pub(crate) fn fill_standard_normal(cpu: Cpu, random: &mut Rng, values: &mut [f64]) {
    const GROUP: usize = 256;
    let (mut radials, mut turns) = ([0.0; GROUP], [0.0; GROUP]);
    for values in values.chunks_mut(GROUP) {
        for (radial, turns) in radials.iter_mut().zip(&mut turns).take(values.len()) {
            (*radial, *turns) = (random.f64(), random.f64());
        }
        transform(cpu, &radials, &turns, values);
    }
}

fn transform(cpu: Cpu, radials: &[f64], turns: &[f64], values: &mut [f64]) {
    cpu.run(
        #[inline(always)]
        move || {
            let mut has_gaps = false;
            for ((value, &radial), &turns) in values.iter_mut().zip(radials).zip(turns) {
                *value = (-2.0 * log(1.0 - radial)).sqrt() * cos_or_nan(TAU * turns);
                has_gaps |= value.is_nan();
            }
            if has_gaps {
                for (at, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
                    *value = box_muller(radials[at], turns[at]);
                }
            }
        },
    );
}

/// For a positive normal number.
#[inline(always)]
fn log(x: f64) -> f64 {
    const LN_2: [f64; 2] = [0.6931471803691238, 1.9082149292705877e-10];
    const L: [f64; 7] = [
        0.6666666666666735,
        0.3999999999940942,
        0.2857142874366239,
        0.22222198432149784,
        0.1818357216161805,
        0.15313837699209373,
        0.14798198605116586,
    ];
    const HALF_ROOT_2: u64 = 0x3fe6_a09e << 32;
    // x is 2^k (1 + f), where 1 + f lies within a factor of √2 of 1.
    let bits = x.to_bits() + (1f64.to_bits() - HALF_ROOT_2);
    let k = f64::from((bits >> 52) as i32 - 1023);
    let f = f64::from_bits((bits & ((1 << 52) - 1)) + HALF_ROOT_2) - 1.0;
    let (half_square, s) = (0.5 * f * f, f / (2.0 + f));
    let z = s * s;
    let w = z * z;
    let series = z * (L[0] + w * (L[2] + w * (L[4] + w * L[6]))) + w * (L[1] + w * (L[3] + w * L[5]));
    s * (half_square + series) + k * LN_2[1] - half_square + f + k * LN_2[0]
}

/// For an angle from 0 to 2π. It is NaN close to a multiple of π/4, where `libm` may take other steps.
#[inline(always)]
fn cos_or_nan(angle: f64) -> f64 {
    const HALF_PI: [f64; 2] = [1.5707963267341256, 6.077100506506192e-11];
    const C: [f64; 6] = [
        0.0416666666666666,
        -0.001388888888887411,
        2.480158728947673e-05,
        -2.7557314351390663e-07,
        2.087572321298175e-09,
        -1.1359647557788195e-11,
    ];
    const S: [f64; 6] = [
        -0.16666666666666632,
        0.00833333333332249,
        -0.0001984126982985795,
        2.7557313707070068e-06,
        -2.5050760253406863e-08,
        1.58969099521155e-10,
    ];
    const MARGIN: f64 = 1e-5;
    // Adding this rounds to a whole number, and leaves that in the low bits.
    const SHIFT: f64 = 1.5 * power_of_two(52);
    let shifted = angle * FRAC_2_PI + SHIFT;
    let (quadrant, quarters) = (shifted.to_bits(), shifted - SHIFT);
    // What is left of the angle is x + y.
    let (rest, correction) = (angle - quarters * HALF_PI[0], quarters * HALF_PI[1]);
    let x = rest - correction;
    let y = (rest - x) - correction;
    let z = x * x;
    let (w, cube) = (z * z, z * x);

    let series = z * (C[0] + z * (C[1] + z * C[2])) + w * w * (C[3] + z * (C[4] + z * C[5]));
    let leading = 1.0 - 0.5 * z;
    let cosine = leading + (((1.0 - leading) - 0.5 * z) + (z * series - x * y));
    let series = S[1] + z * (S[2] + z * S[3]) + z * w * (S[4] + z * S[5]);
    let sine = x - ((z * (0.5 * y - cube * series) - y) - cube * S[0]);

    let unsigned = if quadrant & 1 == 0 { cosine } else { sine };
    let signed = if (quadrant + 1) & 2 == 0 { unsigned } else { -unsigned };
    if (x.abs() > MARGIN) & (x.abs() < FRAC_PI_4 - MARGIN) { signed } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_values_have_the_bits_of_those_drawn_one_by_one() {
        for (cpu, count) in Cpu::available().flat_map(|cpu| [0, 1, 257, 200_003].map(|count| (cpu, count))) {
            let (mut random, mut other, mut values) = (Rng::with_seed(7), Rng::with_seed(7), vec![0.0; count]);
            fill_standard_normal(cpu, &mut random, &mut values);
            assert!(values.iter().all(|value| value.to_bits() == standard_normal(&mut other).to_bits()), "{cpu:?}");
            assert_eq!(random, other);
        }
    }

    #[test]
    fn the_bits_are_the_same_where_libm_changes_its_steps() {
        let mut random = Rng::with_seed(1);
        let mut near_an_eighth = |_| {
            let step = (random.f64() - 0.5) * power_of_two(-random.i32(8..70));
            (f64::from(random.u8(..=8)) / 8.0 + step).clamp(0.0, 1f64.next_down())
        };
        let [radials, turns] = [(); 2].map(|()| Vec::from_iter((0..50_000).map(&mut near_an_eighth)));
        for cpu in Cpu::available() {
            let mut values = vec![0.0; turns.len()];
            transform(cpu, &radials, &turns, &mut values);
            for ((value, &radial), &turns) in values.iter().zip(&radials).zip(&turns) {
                assert_eq!(value.to_bits(), box_muller(radial, turns).to_bits(), "{radial} {turns} on {cpu:?}");
            }
        }
    }
}
