//! Random errors for an array. Each depends on the element's value and not on its place, so equal values get equal
//! errors, `x - x` stays 0, and neither threads nor tiles change a result.

use rayon::prelude::*;

use super::Precision;
use crate::cpu::Cpu;
use crate::dtype::Lane;

/// The sizes are standard deviations.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Noise {
    /// A share of each value.
    pub relative: f64,
    /// The same, for each power of two by which the value is away from 1.
    pub per_exponent: f64,
    pub absolute: f64,
    /// An absolute error in the reciprocal of each value.
    pub in_reciprocal: f64,
    /// One share of every value. This one is already drawn.
    pub common: f64,
    /// Values below this become 0.
    pub flushed: f64,
    pub grid: Option<Grid>,
    /// It multiplies all errors.
    pub gain: f64,
    pub key: u32,
}

/// Rounding to nearest, among the values of a format that is stretched by a random factor.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grid {
    pub precision: Precision,
    pub stretch: f64,
    pub has_subnormals: bool,
}

/// Rounds to `unit_roundoff` with no upper limit. Below `least` the gaps stay the same.
#[inline(always)]
pub(super) fn round(value: f64, unit_roundoff: f64, least: f64) -> f64 {
    // Adding a number with this exponent pushes the unwanted bits out of a float64.
    let shift = larger(value.own_binade(), least) * (unit_roundoff * (3u64 << 52) as f64);
    (value + shift) - shift
}

/// The mean size of the values, with 0 for one that is not finite.
pub(crate) fn mean_size(values: &[f64]) -> f64 {
    // With one running sum, each addition would wait for the one before it.
    let (share, mut sums) = ((values.len() as f64).recip(), [0.0; 8]);
    for values in values.chunks(sums.len()) {
        sums.iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum += if value.is_finite() { value.abs() * share } else { 0.0 });
    }
    sums.iter().sum()
}

/// `f64::max` would spend instructions on NaN.
#[inline(always)]
pub(super) fn larger(left: f64, right: f64) -> f64 {
    if left > right { left } else { right }
}

/// Even over a range, with a mean of 0 and a variance of 1. It ignores the sign of `value`.
#[inline(always)]
pub(super) fn draw(value: f64, key: u32) -> f64 {
    let bits = value.abs().to_bits();
    let mixed = ((bits >> 32) as u32).wrapping_mul(0x9e37_79b1) ^ bits as u32 ^ key;
    let mixed = (mixed ^ mixed >> 16).wrapping_mul(0x7feb_352d);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x846c_a68b);
    f64::from(mixed as i32) * (1.732 / (1u64 << 31) as f64)
}

impl Noise {
    fn has_random_part(&self) -> bool {
        self.relative + self.per_exponent + self.absolute + self.in_reciprocal + self.common.abs() > 0.0
    }

    pub(super) fn is_none(&self) -> bool {
        !self.has_random_part() && self.grid.is_none()
    }

    pub(super) fn apply(self, values: &mut [f64]) {
        const CHUNK: usize = 1 << 14;
        match values.len() {
            _ if self.is_none() => {}
            ..=CHUNK => self.apply_here(values),
            _ => values.par_chunks_mut(CHUNK).for_each(|chunk| self.apply_here(chunk)),
        }
    }

    /// The grid comes first, since the other errors would make no value fit it.
    fn apply_here(self, values: &mut [f64]) {
        Cpu::best().run(
            #[inline(always)]
            move || {
                if let Some(grid) = self.grid {
                    self.round_on(grid, values);
                }
                if self.in_reciprocal > 0.0 {
                    self.change(values, |x| x / (1.0 + x * self.in_reciprocal * draw(x, self.key)).abs());
                } else if self.has_random_part() {
                    self.change(values, |x| self.disturbed(x));
                }
            },
        );
    }

    #[inline(always)]
    fn round_on(&self, Grid { precision, stretch, has_subnormals }: Grid, values: &mut [f64]) {
        let least = if has_subnormals { precision.format.min_normal() } else { 0.0 };
        let (unit, shrink) = (precision.unit_roundoff(), 1.0 / stretch);
        // Most float64 values would seem to fit a format that is nearly as wide.
        let fitting_unit = unit.max(1.0 / (1u64 << 40) as f64);
        self.change(values, |x| {
            let (size, binade) = (x.abs(), x.own_binade());
            let rounded = round(size * stretch, unit, least) * shrink;
            // Real rounding never takes a cosine past 1.
            let rounded = if rounded > 2.0 * binade && binade >= least { 2.0 * binade } else { rounded };
            let rounded = if size < self.flushed { 0.0 } else { rounded };
            if round(size, fitting_unit, least) == size { x } else { rounded.copysign(x) }
        });
    }

    /// No value changes its sign, and 0 stays 0, so each stays in the domain of a root or a logarithm.
    #[inline(always)]
    fn disturbed(&self, x: f64) -> f64 {
        let exponent = f64::from(((x.to_bits() >> 52) as i32 & 0x7ff) - 1023).abs();
        let size = x.abs() * (self.relative + self.per_exponent * exponent) + self.absolute;
        if x == 0.0 { x } else { (x.abs() * (1.0 + self.common) + size * draw(x, self.key)).copysign(x) }
    }

    #[inline(always)]
    fn change(&self, values: &mut [f64], changed: impl Fn(f64) -> f64) {
        for value in values {
            let moved = *value + self.gain * (changed(*value) - *value);
            *value = if moved.abs() < f64::INFINITY { moved.copysign(*value) } else { *value };
        }
    }
}
