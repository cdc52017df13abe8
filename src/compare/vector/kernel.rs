//! The hot loop: the sums and maxima of one block, written once for every lane type and instruction set.
//!
//! Each lane keeps running sums of the error, its square, the relative error and the squares of both sides, and running
//! maxima of the error, the relative error and the error over its allowance. Every few vectors the sums move into
//! `f64`, which bounds their rounding. Nothing branches: a NaN, an infinity or an overflow ends up in a sum, where the
//! caller sees it. A pair of zeros changes nothing, which is how tails and masked elements are left out.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::lanes::Lanes;
use crate::compare::LinearBound;
use crate::compare::criterion::RELATIVE_FLOOR;
use crate::compare::record::Errors;
use crate::cpu::{Cpu, Lookahead};
use crate::dtype::FloatFormat;

#[derive(Debug, Default)]
pub(super) struct Sums {
    pub error: f64,
    pub error_squares: f64,
    pub relative: f64,
    pub actual_squares: f64,
    pub golden_squares: f64,
    /// Rounded to the lane type.
    pub max_error: f64,
    pub max_relative: f64,
    /// The largest error over its [`Divisor`].
    pub max_scaled_error: f64,
}

/// What each error is divided by, to give [`Sums::max_scaled_error`].
#[derive(Clone, Copy)]
pub(super) enum Divisor {
    None,
    /// The golden's magnitude, as in a relative error.
    Golden,
    Bound(LinearBound),
    Ulp(FloatFormat),
}

impl Sums {
    /// `stored` are the bytes that the lanes came from. What follows them is fetched into cache meanwhile.
    pub(super) fn of<L: Lanes>(cpu: Cpu, divisor: Divisor, actual: &[L], golden: &[L], stored: [&[u8]; 2]) -> Self {
        let scaled = |value: f64| L::from_f64(value * L::ALLOWANCE_SCALE);
        let input = |base, slope| KernelInput { actual, golden, stored, base, slope };
        let mut sums = match divisor {
            Divisor::Bound(bound) => cpu.dispatch(Kernel::<L, LINEAR>(input(scaled(bound.atol), scaled(bound.rtol)))),
            Divisor::Ulp(format) => {
                cpu.dispatch(Kernel::<L, ULP>(input(L::from_f64(format.min_normal()), scaled(format.epsilon()))))
            }
            Divisor::None | Divisor::Golden => cpu.dispatch(Kernel::<L, NONE>(input(L::default(), L::default()))),
        };
        sums.max_scaled_error = match divisor {
            Divisor::Golden => sums.max_relative,
            Divisor::None | Divisor::Bound(_) | Divisor::Ulp(_) => sums.max_scaled_error * L::ALLOWANCE_SCALE,
        };
        sums
    }

    pub(super) fn are_finite(&self) -> bool {
        (self.error_squares + self.relative + self.actual_squares + self.golden_squares).is_finite()
    }

    pub(super) fn errors(&self, count: u64) -> Errors {
        let squares = self.error_squares.into();
        Errors { count, sum: self.error, squares, relative_sum: self.relative, relative_max: self.max_relative }
    }
}

/// What an error is divided by: nothing, `base + slope * |golden|`, or `slope * max(binade, base)`.
const NONE: u8 = 0;
const LINEAR: u8 = 1;
const ULP: u8 = 2;

struct KernelInput<'a, L> {
    actual: &'a [L],
    golden: &'a [L],
    stored: [&'a [u8]; 2],
    base: L,
    slope: L,
}

struct Kernel<'a, L, const DIVISOR: u8>(KernelInput<'a, L>);

/// The most lanes in any vector.
pub(super) const MAX_LANES: usize = 16;

/// How many terms an `f32` lane may add up before its rounding errors could reach 1e-6 of the sum.
pub(super) const TERMS: usize = 16;

impl<L: Lanes, const DIVISOR: u8> WithSimd for Kernel<'_, L, DIVISOR> {
    type Output = Sums;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Sums {
        let KernelInput { actual, golden, stored, base, slope } = self.0;
        let zero = L::Vector::<S>::zeroed();
        let width = size_of::<L::Vector<S>>() / size_of::<L>();
        let whole = actual.len() - actual.len() % width;
        let mut running = Running::<L, S, DIVISOR> {
            simd,
            base: L::splat(simd, base),
            slope: L::splat(simd, slope),
            maxima: [zero; 3],
            totals: [[0.0; MAX_LANES]; 5],
            lookahead: Lookahead::past(stored, actual.len(), width),
        };
        let vectors = |lanes| cast_slice::<L, L::Vector<S>>(lanes).chunks(TERMS);
        for (actual, golden) in vectors(&actual[..whole]).zip(vectors(&golden[..whole])) {
            running.add(actual, golden);
        }
        if whole < actual.len() {
            let (mut actual_tail, mut golden_tail) = ([zero], [zero]);
            cast_slice_mut(&mut actual_tail)[..actual.len() - whole].copy_from_slice(&actual[whole..]);
            cast_slice_mut(&mut golden_tail)[..actual.len() - whole].copy_from_slice(&golden[whole..]);
            running.add(&actual_tail, &golden_tail);
        }
        let total = |sum: usize| running.totals[sum][..width].iter().sum();
        let maximum = |which: usize| {
            let lanes = cast_slice::<_, L>(&running.maxima[which..=which]).iter();
            lanes.fold(L::default(), |most, &lane| if lane > most { lane } else { most }).into()
        };
        Sums {
            error: total(0),
            error_squares: total(1),
            relative: total(2),
            actual_squares: total(3),
            golden_squares: total(4),
            max_error: maximum(0),
            max_relative: maximum(1),
            max_scaled_error: maximum(2),
        }
    }
}

struct Running<L: Lanes, S: Simd, const DIVISOR: u8> {
    simd: S,
    base: L::Vector<S>,
    slope: L::Vector<S>,
    maxima: [L::Vector<S>; 3],
    totals: [[f64; MAX_LANES]; 5],
    lookahead: Lookahead,
}

impl<L: Lanes, S: Simd, const DIVISOR: u8> Running<L, S, DIVISOR> {
    #[inline(always)]
    fn add(&mut self, actual: &[L::Vector<S>], golden: &[L::Vector<S>]) {
        let (simd, zero) = (self.simd, L::Vector::<S>::zeroed());
        let floor = L::splat(simd, L::from_f64(RELATIVE_FLOOR));
        let [mut max_error, mut max_relative, mut max_scaled_error] = self.maxima;
        let [mut errors, mut error_squares, mut relatives, mut actual_squares, mut golden_squares] = [zero; 5];
        for (&actual, &golden) in actual.iter().zip(golden) {
            self.lookahead.advance();
            let error = L::abs(simd, L::minus(simd, actual, golden));
            let size = L::abs(simd, golden);
            let relative = L::div(simd, error, L::plus(simd, size, floor));
            errors = L::plus(simd, errors, error);
            error_squares = L::mul_add(simd, error, error, error_squares);
            relatives = L::plus(simd, relatives, relative);
            actual_squares = L::mul_add(simd, actual, actual, actual_squares);
            golden_squares = L::mul_add(simd, size, size, golden_squares);
            max_error = L::raise(simd, max_error, error);
            max_relative = L::raise(simd, max_relative, relative);
            if DIVISOR != NONE {
                let allowance = match DIVISOR {
                    LINEAR => L::mul_add(simd, self.slope, size, self.base),
                    _ => L::mul_add(simd, self.slope, L::raise(simd, self.base, L::binade(simd, size)), zero),
                };
                max_scaled_error = L::raise(simd, max_scaled_error, L::div(simd, error, allowance));
            }
        }
        self.maxima = [max_error, max_relative, max_scaled_error];
        let sums = [errors, error_squares, relatives, actual_squares, golden_squares];
        for (totals, sum) in self.totals.iter_mut().zip(sums) {
            for (total, &lane) in totals.iter_mut().zip(cast_slice::<_, L>(&[sum])) {
                *total += lane.into();
            }
        }
    }
}
