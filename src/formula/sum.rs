//! Accurate sums.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::array::*;
use super::cast::wrapper;
use super::complex::{join_parts, part_of};
use super::env::Env;
use super::error::Result;
use super::lanes::{Lanes, last_axis_to};
use super::steps::Reported;
use crate::dtype::Scalar;
use crate::rounding::Step;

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

pub(super) fn accurate_sum(terms: &[f64]) -> f64 {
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

/// Sums over these axes, in the array's own dtype.
pub(super) fn sum(env: &Env, array: &Array, axes: &[usize]) -> Result<Array> {
    by_parts(env, array, &|array| {
        let lanes = Lanes::of(array, axes);
        let terms = env.reductions.terms(lanes.length);
        add_up(env, array, &lanes, Some(terms))
    })
}

pub(super) fn cumulative_sum(env: &Env, array: &Array, axis: usize) -> Result<Array> {
    by_parts(env, array, &|array| Ok(last_axis_to(&add_up(env, array, &Lanes::of(array, &[axis]), None)?, axis)))
}

fn by_parts(env: &Env, array: &Array, apply: &dyn Fn(&Array) -> Result<Array>) -> Result<Array> {
    if !array.dtype.is_complex() {
        return apply(array);
    }
    join_parts(env, &apply(&part_of(env, array, REAL)?)?, &apply(&part_of(env, array, IMAG)?)?, array.dtype)
}

/// Gives the total of `terms` for each lane, or without them every partial sum.
fn add_up(env: &Env, array: &Array, lanes: &Lanes, terms: Option<Range<usize>>) -> Result<Array> {
    let (dtype, is_running) = (array.dtype, terms.is_none());
    let (results, shape) = if is_running { (lanes.length, lanes.full_shape()) } else { (1, lanes.outer_shape.clone()) };
    let terms = terms.unwrap_or(0..lanes.length);
    let (Reported { provenance, loss }, _) = Reported::new(env, Step::Sum(terms.len()), &[array], dtype)?;
    let planes = lanes.map(env, results, planes_for(dtype), |_, lane, out| {
        let terms = &lane.planes[REAL][terms.clone()];
        if dtype.is_integer() {
            let (wrap, mut total) = (wrapper(dtype), 0);
            for (at, &term) in terms.iter().enumerate() {
                total = wrap(total + integer_of(dtype, term));
                store(out, at.min(results - 1), Scalar::Int(total));
            }
        } else if is_running {
            let mut total = AccurateSum::default();
            terms.iter().zip(&mut *out[REAL]).for_each(|(&term, slot)| *slot = (total.add(term), total.value()).1);
        } else {
            out[REAL][0] = accurate_sum(terms);
        }
        loss.iter().for_each(|loss| loss.add_up(1, terms, out[REAL]));
    })?;
    Array::new(dtype, shape, planes, provenance)
}
