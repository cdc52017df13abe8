//! One result of a formula, as tensors: its true values, and how far a kernel's may be from them.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::array::*;
use super::env::Env;
use super::error::Result;
use super::ties::Ranking;
use crate::diagnostic;
use crate::dtype::{Dtype, Scalar};
use crate::tensor::Tensor;

#[derive(Clone)]
pub(crate) struct Computed {
    /// The dtype that numpy would give it.
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// Its last step was a cast to `dtype`, a narrow float, which has not been applied.
    is_unrounded: bool,
    /// Row-major. `OWN` holds the whole spread, which is `sigmas` times both errors, and `SHARED` nothing.
    values: Snapshot,
    ranking: Option<Arc<Ranking>>,
}

/// What an output is judged against under the `derived` standard.
pub(crate) struct Bound {
    pub golden: Tensor<'static>,
    /// float64: the error that each element may have.
    pub allowance: Tensor<'static>,
    /// The first position, if any, at which the golden is finite and its error is not. The allowance there is the
    /// largest float.
    pub first_unbounded: Option<u64>,
}

impl Computed {
    pub(super) fn new(env: &Env, array: Array) -> Result<Self> {
        let (dtype, layout) = (array.dtype, array.layout.clone());
        let unrounded = array.buffer().unrounded.clone().filter(|unrounded| unrounded.layout == layout);
        let is_unrounded = unrounded.is_some();
        let whole = unrounded.unwrap_or(array).copy(env)?;
        let (mut values, ranking) = (whole.snapshot(), whole.buffer().ranking.clone());
        drop(whole);
        let errors = [values.planes[OWN].take(), values.planes[SHARED].take()];
        let mut errors = errors.into_iter().flatten();
        if let (Some(first), Some(model)) = (errors.next(), env.rounding) {
            // The first plane is used again if nothing else has it, since these are the largest arrays of a run.
            let mut spread = Arc::try_unwrap(first).or_else(|shared| {
                Plane::zeros(env, shared.len()).map(|mut own| (own.copy_from_slice(&shared), own).1)
            })?;
            let second = errors.next();
            let second: &[f64] = second.as_deref().map_or(&[], |plane| plane);
            // A little more, so that a step of exactly 1 survives the division and the multiplication by `sigmas`.
            let sigmas = model.sigmas * (1.0 + 1e-12);
            spread.par_chunks_mut(CHUNK).enumerate().for_each(|(number, chunk)| {
                (number * CHUNK..)
                    .zip(chunk)
                    .for_each(|(at, slot)| *slot = sigmas * (*slot + second.get(at).unwrap_or(&0.0)));
            });
            values.planes[OWN] = Some(Arc::new(spread));
        }
        let shape = values.layout.shape.iter().map(|&length| length as u64).collect();
        Ok(Self { dtype, shape, is_unrounded, values, ranking })
    }

    pub(crate) fn len(&self) -> usize {
        self.values.layout.size()
    }

    fn with_elements<T>(&self, read: impl FnOnce(Chunk) -> T) -> T {
        read(self.values.read(0, self.len(), &mut Scratch::default()))
    }

    /// The element at a row-major position.
    pub(crate) fn get(&self, at: usize) -> Scalar {
        self.with_elements(|all| all.get(at))
    }

    pub(crate) fn values(&self) -> Vec<Scalar> {
        self.with_elements(|all| (0..all.len()).map(|at| all.get(at)).collect())
    }

    /// Infinite if any value is not finite.
    pub(crate) fn largest_magnitude(&self) -> f64 {
        let size = |value: Scalar| if value.is_finite() { value.to_f64().abs() } else { f64::INFINITY };
        self.with_elements(|all| (0..all.len()).map(|at| size(all.get(at))).fold(0.0, f64::max))
    }

    /// The mean magnitude of its finite values, with the others counted as 0.
    pub(crate) fn typical_magnitude(&self) -> f64 {
        let size = |value: Scalar| if value.is_finite() { value.to_f64().abs() / self.len() as f64 } else { 0.0 };
        self.with_elements(|all| (0..all.len()).map(|at| size(all.get(at))).sum())
    }

    /// float64, complex128, or its own integer or bool type.
    pub(crate) fn wide_dtype(&self) -> Dtype {
        match self.dtype {
            dtype if dtype.is_integer() => dtype,
            dtype if dtype.is_complex() => Dtype::Complex128,
            _ => Dtype::Float64,
        }
    }

    /// The true values, in [`Self::wide_dtype`].
    pub(crate) fn to_tensor(&self, label: &str) -> Tensor<'static> {
        self.converted(label, self.wide_dtype(), &[])
            .unwrap_or_else(|_| unreachable!("the wide dtype holds every value"))
    }

    /// The values rounded to a dtype. On failure, gives one that the dtype cannot hold.
    pub(crate) fn to_tensor_of(&self, label: &str, dtype: Dtype) -> std::result::Result<Tensor<'static>, Scalar> {
        self.converted(label, dtype, &[])
    }

    /// `replaced` gives other values to some positions, in rising order.
    fn converted(
        &self,
        label: &str,
        dtype: Dtype,
        replaced: &[(usize, Scalar)],
    ) -> std::result::Result<Tensor<'static>, Scalar> {
        let is_as_stored = dtype == self.wide_dtype() && dtype.bits() == 64 && replaced.is_empty();
        if let Some(plane) = self.values.planes[REAL].clone().filter(|_| is_as_stored) {
            return Ok(plane_as_tensor(label, dtype, &self.shape, plane));
        }
        let mut bytes = vec![0; self.len() * dtype.width()];
        self.with_elements(|all| {
            bytes
                .par_chunks_mut(CHUNK * dtype.width())
                .enumerate()
                .map(|(number, out)| {
                    let mut encoded = Vec::with_capacity(out.len());
                    for at in (number * CHUNK..).take(out.len() / dtype.width()) {
                        let value = replaced
                            .binary_search_by_key(&at, |(at, _)| *at)
                            .map_or_else(|_| all.get(at), |found| replaced[found].1);
                        dtype.encode(dtype.cast_scalar(value), &mut encoded).ok_or(value)?;
                    }
                    out.copy_from_slice(&encoded);
                    Ok::<(), Scalar>(())
                })
                .find_first(std::result::Result::is_err)
                .unwrap_or(Ok(()))
        })?;
        Ok(Tensor::from_bytes(label, dtype, self.shape.clone(), bytes))
    }

    /// The bound for an output of this dtype. `read_output` gives its values, and is called only if the formula
    /// leaves the kernel a choice: between tied indices, or at the edge of the dtype's range.
    pub(crate) fn bound(
        &self,
        label: &str,
        dtype: Dtype,
        read_output: impl FnOnce() -> diagnostic::Result<Option<Vec<Scalar>>>,
    ) -> diagnostic::Result<Bound> {
        let mut allowance = Unmetered::zeros(self.len())?;
        let (first_unbounded, may_overflow) = (Mutex::new(None::<usize>), Mutex::new(Vec::new()));
        // The kernel rounds once more, to its output's dtype or to the narrower one of the formula's last cast.
        let last_cast =
            Some(self.dtype).filter(|cast| self.is_unrounded && cast.gap(1.0) > dtype.gap(1.0) && !dtype.is_integer());
        let stored = last_cast.unwrap_or(dtype).part();
        let (format, parts) = (stored.format(), if dtype.is_complex() { std::f64::consts::SQRT_2 } else { 1.0 });
        let largest = format.map_or(f64::INFINITY, |format| format.max);
        let (allowances, is_float): (&mut [f64], _) = (&mut allowance, self.wide_dtype() == Dtype::Float64);
        self.with_elements(|all| {
            allowances.par_chunks_mut(CHUNK).enumerate().for_each(|(number, chunk)| {
                for (at, slot) in (number * CHUNK..).zip(chunk) {
                    let size = if is_float { all.planes[REAL][at].abs() } else { all.get(at).to_f64().abs() };
                    let spread = all.planes[OWN].get(at).copied().unwrap_or(0.0);
                    let gap = format
                        .map_or_else(|| stored.gap(size + spread).unwrap_or(0.0), |format| format.ulp(size + spread));
                    *slot = spread + parts * gap / 2.0;
                    if size.is_finite() && !slot.is_finite() {
                        let mut first = first_unbounded.lock().unwrap_or_else(PoisonError::into_inner);
                        (*first, *slot) = (Some(first.map_or(at, |first| first.min(at))), f64::MAX);
                    } else if size.is_finite() && size + spread > largest && is_float {
                        may_overflow.lock().unwrap_or_else(PoisonError::into_inner).push(at);
                    }
                }
            });
        });
        let mut may_overflow = may_overflow.into_inner().unwrap_or_else(PoisonError::into_inner);
        may_overflow.sort_unstable();
        let ranking = self.ranking.as_ref().filter(|_| self.values.has(LANE));
        let output = if ranking.is_some() || !may_overflow.is_empty() { read_output()? } else { None };
        let accepted = output.as_ref().map_or(Vec::new(), |output| match ranking {
            Some(ranking) => {
                let index = |value: &Scalar| if value.to_f64().fract() == 0.0 { value.to_f64() as i128 } else { -1 };
                self.with_elements(|all| ranking.accepted(&all, &output.iter().map(index).collect::<Vec<_>>()))
            }
            None => may_overflow.into_iter().filter(|&at| self.overflows_to(at, stored, output[at])).collect(),
        });
        let replaced: Vec<_> = accepted.into_iter().filter_map(|at| Some((at, output.as_ref()?[at]))).collect();
        Ok(Bound {
            golden: self.converted(label, self.wide_dtype(), &replaced).unwrap_or_else(|_| self.to_tensor(label)),
            allowance: plane_as_tensor("the derived bound", Dtype::Float64, &self.shape, Arc::new(allowance)),
            first_unbounded: first_unbounded.into_inner().unwrap_or_else(PoisonError::into_inner).map(|at| at as u64),
        })
    }

    /// Whether a kernel may store `actual` for a value at the end of the dtype's range. A type with no infinity
    /// gives NaN there in numpy, and its largest value on most hardware.
    fn overflows_to(&self, at: usize, dtype: Dtype, actual: Scalar) -> bool {
        let (value, spread) = self.with_elements(|all| (all.planes[REAL][at], all.errors(at).own));
        let saturated = dtype.format().filter(|format| !format.has_infinity).map(|format| format.max.copysign(value));
        let farthest = dtype.round(value + spread.copysign(value));
        !farthest.is_finite() && actual.same_value(farthest.into()) || saturated == Some(actual.to_f64())
    }
}

/// Memory that is made after an evaluation, and so lies outside its budget.
struct Unmetered;

impl Unmetered {
    fn zeros(length: usize) -> diagnostic::Result<Plane> {
        let context = crate::context::Context::default();
        let env = Env::new(&context, super::Limits { memory: u64::MAX, ..super::Limits::default() });
        Plane::zeros(&env, length).map_err(|error| error.placed(|_, diagnostic| diagnostic))
    }
}
