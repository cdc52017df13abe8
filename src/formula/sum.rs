//! Accurate sums, with the errors that adding in any order in the accumulator's type can cause.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::array::*;
use super::cast::wrapper;
use super::complex::{join_parts, part_of};
use super::env::Env;
use super::error::Result;
use super::lanes::{Lanes, last_axis_to};
use super::rounding::{Errors, RoundingModel, quadrature};
use crate::dtype::{Dtype, Scalar};

/// Leaves out terms, as a kernel with a wrong loop bound would.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PartialSum {
    /// It applies to sums of this many terms.
    pub length: usize,
    /// Which of those sums, counted from 0 in the order of evaluation, or all of them.
    pub occurrence: Option<usize>,
    pub kept: Range<usize>,
}

/// Notes the sums and products of one evaluation, and can shorten some.
#[derive(Default)]
pub(super) struct Reductions {
    pub partial: Option<PartialSum>,
    /// The number of terms in each of the first few.
    pub lengths: RefCell<Vec<usize>>,
    occurrences: Cell<usize>,
}

impl Reductions {
    /// The terms to use, of a sum that has this many.
    pub(super) fn terms(&self, length: usize) -> Range<usize> {
        const MAX_NOTED: usize = 16;
        if self.lengths.borrow().len() < MAX_NOTED {
            self.lengths.borrow_mut().push(length);
        }
        let Some(partial) = self.partial.as_ref().filter(|partial| partial.length == length) else { return 0..length };
        let number = self.occurrences.replace(self.occurrences.get() + 1);
        if partial.occurrence.is_none_or(|chosen| chosen == number) { partial.kept.clone() } else { 0..length }
    }
}

/// A sum that keeps what each addition rounds away.
#[derive(Clone, Copy, Default)]
struct AccurateSum {
    sum: f64,
    lost: f64,
}

impl AccurateSum {
    #[inline(always)]
    fn add(&mut self, term: f64) {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        self.lost += (self.sum - (sum - taken)) + (term - taken);
        self.sum = sum;
    }

    #[inline(always)]
    fn value(self) -> f64 {
        if self.sum.is_finite() { self.sum + self.lost } else { self.sum }
    }
}

fn accurate_sum(terms: &[f64]) -> f64 {
    // Several sums side by side do not wait for each other.
    let (groups, rest) = terms.as_chunks::<4>();
    let mut sums = [AccurateSum::default(); 4];
    for group in groups {
        sums.iter_mut().zip(group).for_each(|(sum, &term)| sum.add(term));
    }
    let mut total = AccurateSum::default();
    sums.iter().for_each(|sum| (total.add(sum.sum), total.lost += sum.lost).0);
    rest.iter().for_each(|&term| total.add(term));
    total.value()
}

/// What decides the error of a running sum.
#[derive(Default)]
pub(super) struct Statistics {
    count: usize,
    total: AccurateSum,
    /// The sums of the even and the odd terms. Vector lanes add those apart, so alternating signs do not cancel.
    alternate: [f64; 2],
    peak: f64,
    squares: f64,
    magnitudes: f64,
    own_squares: f64,
    shared: f64,
    /// The sum in index order in the accumulator's type, and its largest error so far.
    rounded: f64,
    drift: f64,
}

impl Statistics {
    #[inline(always)]
    pub(super) fn add(&mut self, model: RoundingModel, term: f64, errors: Errors) {
        let raise = |most: &mut f64, value: f64| *most = if value.abs() > *most { value.abs() } else { *most };
        self.total.add(term);
        self.alternate = [self.alternate[1], self.alternate[0] + term];
        self.count += 1;
        raise(&mut self.peak, self.total.sum);
        raise(&mut self.peak, self.alternate[1]);
        self.squares += term * term;
        self.magnitudes += term.abs();
        self.own_squares += errors.own * errors.own;
        self.shared += errors.shared;
        self.rounded = model.accumulate.round(self.rounded + term);
        raise(&mut self.drift, (self.rounded - self.total.sum) - self.total.lost);
    }

    pub(super) fn value(&self) -> f64 {
        self.total.value()
    }

    pub(super) fn errors(&self, model: RoundingModel) -> Errors {
        if !self.total.sum.is_finite() {
            return Errors::default();
        }
        if model.is_worst_case {
            return Errors { own: 0.0, shared: self.shared + model.worst_sum_error(self.count, self.magnitudes) };
        }
        // Hardware may flush a subnormal sum to zero.
        let is_subnormal = self.magnitudes < self.count as f64 * model.compute.format.min_normal();
        let flushed = if is_subnormal { self.magnitudes / model.sigmas } else { 0.0 };
        let sum_error = model.sum_error(self.count, self.peak, self.squares);
        let own = quadrature(self.own_squares.sqrt(), sum_error) + self.shared + flushed;
        Errors { own, shared: model.drift_error(self.drift, sum_error) }
    }
}

/// Sums over these axes, in the array's own dtype.
pub(super) fn sum(env: &Env, array: &Array, axes: &[usize]) -> Result<Array> {
    by_parts(env, array, &|array| {
        let lanes = Lanes::of(array, axes);
        let terms = env.reductions.terms(lanes.length);
        let planes = add_up(env, array, &lanes, Some(terms))?;
        Array::new(array.dtype, lanes.outer_shape, planes, array.provenance().inexact())
    })
}

pub(super) fn cumulative_sum(env: &Env, array: &Array, axis: usize) -> Result<Array> {
    by_parts(env, array, &|array| {
        let lanes = Lanes::of(array, &[axis]);
        let planes = add_up(env, array, &lanes, None)?;
        Ok(last_axis_to(&Array::new(array.dtype, lanes.full_shape(), planes, array.provenance().inexact())?, axis))
    })
}

fn by_parts(env: &Env, array: &Array, apply: &dyn Fn(&Array) -> Result<Array>) -> Result<Array> {
    if !array.dtype.is_complex() {
        return apply(array);
    }
    join_parts(env, &apply(&part_of(env, array, REAL)?)?, &apply(&part_of(env, array, IMAG)?)?, array.dtype)
}

/// Gives the total of `terms` for each lane, or without them every partial sum.
fn add_up(env: &Env, array: &Array, lanes: &Lanes, terms: Option<Range<usize>>) -> Result<Planes> {
    let (dtype, is_running) = (array.dtype, terms.is_none());
    let results = if is_running { lanes.length } else { 1 };
    let terms = terms.unwrap_or(0..lanes.length);
    if dtype.is_integer() {
        let wrap = wrapper(dtype);
        return lanes.map(env, results, planes_for(dtype, false, array.has_errors()), |_, lane, out| {
            let (mut total, mut shared, mut is_surely_true) = (0, 0.0, false);
            for at in terms.clone() {
                let (term, error) = (integer_of(dtype, lane.planes[REAL][at]), lane.errors(at).total());
                total = wrap(total + term);
                // A sum of bools is their `any`, which one certain term settles.
                is_surely_true |= dtype == Dtype::Bool && term != 0 && error == 0.0;
                shared = if is_surely_true { 0.0 } else { shared + error };
                store(out, at.min(results - 1), Scalar::Int(total));
                store_errors(out, at.min(results - 1), Errors { own: 0.0, shared });
            }
        });
    }
    let Some(model) = env.rounding else {
        return lanes.map(env, results, planes_for(dtype, false, false), |_, lane, out| {
            let (terms, mut total) = (&lane.planes[REAL][terms.clone()], AccurateSum::default());
            match is_running {
                true => terms
                    .iter()
                    .zip(&mut *out[REAL])
                    .for_each(|(&term, slot)| *slot = (total.add(term), total.value()).1),
                false => out[REAL][0] = accurate_sum(terms),
            }
        });
    };
    lanes.map(env, results, planes_for(dtype, !model.is_worst_case, true), |_, lane, out| {
        let mut statistics = Statistics::default();
        for at in terms.clone() {
            statistics.add(model, lane.planes[REAL][at], lane.errors(at));
            if is_running || at + 1 == terms.end {
                out[REAL][at.min(results - 1)] = statistics.value();
                store_errors(out, at.min(results - 1), statistics.errors(model));
            }
        }
    })
}
