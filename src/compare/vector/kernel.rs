//! The hot loop: the sums and maxima of one block, written once for every lane type and instruction set.
//!
//! Each lane keeps running sums of the error, its square, the relative error and the squares of both sides, and running
//! maxima of the error, the relative error and the error's excess over a watched level. Every few vectors the sums move
//! into `f64`, which bounds their rounding. Nothing branches: a NaN, an infinity or an overflow ends up in a sum, where
//! the caller sees it. A pair of zeros changes nothing, which is how tails and masked elements are left out.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::lanes::Lanes;
use super::lookahead::Lookahead;
use super::scaled::{Divisor, UNIT_SCALE, Unit};
use crate::compare::criterion::RELATIVE_FLOOR;
use crate::compare::exact::OperandBlock;
use crate::compare::record::Errors;
use crate::cpu::Cpu;

/// Outside these levels, the factor that an error is multiplied by could leave the range of `f32`.
const MIN_LEVEL: f64 = 1e-20;
const MAX_LEVEL: f64 = 1e15;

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
    /// Whether an error over its divisor may be above the watched level.
    pub is_above_level: bool,
}

impl Sums {
    /// `watched` is a divisor and a level, for [`Self::is_above_level`].
    /// `stored` are the operands that the lanes came from. What follows them is fetched into cache meanwhile.
    pub(super) fn of<L: Lanes>(
        cpu: Cpu,
        watched: Option<(Divisor, f64)>,
        [actual, golden]: [&[L]; 2],
        stored: [OperandBlock; 2],
    ) -> Self {
        let (divisor, level) = watched.unwrap_or((Divisor::None, 1.0));
        let gain = L::from_f64(UNIT_SCALE / level.clamp(MIN_LEVEL, MAX_LEVEL));
        let input = |unit| KernelInput { actual, golden, lookahead: stored.map(Lookahead::of), unit, gain };
        let mut sums = match divisor {
            Divisor::Bound(bound) => cpu.dispatch(Kernel::<L, LINEAR>(input(Unit::linear(bound)))),
            Divisor::Ulp(format) => cpu.dispatch(Kernel::<L, ULP>(input(Unit::ulp(format)))),
            Divisor::None | Divisor::Golden => cpu.dispatch(Kernel::<L, NONE>(input(Unit::default()))),
        };
        sums.is_above_level |= match divisor {
            Divisor::None => false,
            Divisor::Golden => sums.max_relative > level,
            Divisor::Bound(_) | Divisor::Ulp(_) => level < MIN_LEVEL && sums.max_error > 0.0,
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

/// Which kind of [`Unit`] the loop watches errors in, if any.
const NONE: u8 = 0;
const LINEAR: u8 = 1;
const ULP: u8 = 2;

struct KernelInput<'a, L> {
    actual: &'a [L],
    golden: &'a [L],
    lookahead: [Lookahead; 2],
    unit: Unit<L>,
    /// An error times this is above its unit if it is above the level.
    gain: L,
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
        let KernelInput { actual, golden, lookahead, unit, gain } = self.0;
        let zero = L::Vector::<S>::zeroed();
        let width = size_of::<L::Vector<S>>() / size_of::<L>();
        let whole = actual.len() - actual.len() % width;
        let mut running = Running::<L, S, DIVISOR> {
            simd,
            base: L::splat(simd, unit.base),
            slope: L::splat(simd, unit.slope),
            gain: L::splat(simd, gain),
            maxima: [zero; 3],
            totals: [[0.0; MAX_LANES]; 5],
            lookahead,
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
        let total = |sum: usize| fold_halves(running.totals[sum], width, |left, right| left + right);
        let maximum = |which: usize| {
            let mut lanes = [L::default(); MAX_LANES];
            lanes[..width].copy_from_slice(cast_slice(&running.maxima[which..=which]));
            fold_halves(lanes, width, |left, right| if right > left { right } else { left }).into()
        };
        Sums {
            error: total(0),
            error_squares: total(1),
            relative: total(2),
            actual_squares: total(3),
            golden_squares: total(4),
            max_error: maximum(0),
            max_relative: maximum(1),
            is_above_level: DIVISOR != NONE && maximum(2) > 0.0,
        }
    }
}

/// Moves a vector of running sums into `f64`, lane by lane.
#[inline(always)]
pub(super) fn add_lanes<L: Lanes, S: Simd>(totals: &mut [f64; MAX_LANES], sum: L::Vector<S>) {
    for (total, &lane) in totals.iter_mut().zip(cast_slice::<_, L>(&[sum])) {
        *total += lane.into();
    }
}

/// Joins the first `width` lanes. Halving keeps the work in vectors, where a fold would wait for each lane in turn.
#[inline(always)]
pub(super) fn fold_halves<T: Copy>(mut lanes: [T; MAX_LANES], width: usize, join: impl Fn(T, T) -> T) -> T {
    for half in [8, 4, 2, 1] {
        if half < width {
            for lane in 0..half {
                lanes[lane] = join(lanes[lane], lanes[lane + half]);
            }
        }
    }
    lanes[0]
}

struct Running<L: Lanes, S: Simd, const DIVISOR: u8> {
    simd: S,
    base: L::Vector<S>,
    slope: L::Vector<S>,
    gain: L::Vector<S>,
    maxima: [L::Vector<S>; 3],
    totals: [[f64; MAX_LANES]; 5],
    lookahead: [Lookahead; 2],
}

impl<L: Lanes, S: Simd, const DIVISOR: u8> Running<L, S, DIVISOR> {
    #[inline(always)]
    fn add(&mut self, actual: &[L::Vector<S>], golden: &[L::Vector<S>]) {
        let (simd, zero) = (self.simd, L::Vector::<S>::zeroed());
        let floor = L::splat(simd, L::from_f64(RELATIVE_FLOOR));
        let [mut max_error, mut max_relative, mut max_excess] = self.maxima;
        let [mut errors, mut error_squares, mut relatives, mut actual_squares, mut golden_squares] = [zero; 5];
        for (&actual, &golden) in actual.iter().zip(golden) {
            self.lookahead.iter_mut().for_each(|side| side.advance(size_of_val(&actual) / size_of::<L>()));
            let error = L::abs(simd, L::minus(simd, actual, golden));
            let size = L::abs(simd, golden);
            let relative = L::over(simd, error, L::plus(simd, size, floor));
            errors = L::plus(simd, errors, error);
            error_squares = L::mul_add(simd, error, error, error_squares);
            relatives = L::plus(simd, relatives, relative);
            actual_squares = L::mul_add(simd, actual, actual, actual_squares);
            golden_squares = L::mul_add(simd, size, size, golden_squares);
            max_error = L::raise(simd, max_error, error);
            max_relative = L::raise(simd, max_relative, relative);
            if DIVISOR != NONE {
                let unit = match DIVISOR {
                    LINEAR => L::mul_add(simd, self.slope, size, self.base),
                    _ => L::mul_add(simd, self.slope, L::raise(simd, self.base, L::binade(simd, size)), zero),
                };
                max_excess = L::raise(simd, max_excess, L::mul_add(simd, error, self.gain, L::negate(simd, unit)));
            }
        }
        self.maxima = [max_error, max_relative, max_excess];
        let sums = [errors, error_squares, relatives, actual_squares, golden_squares];
        for (totals, sum) in self.totals.iter_mut().zip(sums) {
            add_lanes::<L, S>(totals, sum);
        }
    }
}
