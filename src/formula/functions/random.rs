//! The seeded `rng` of `test_values`. Its functions take what numpy's `Generator` takes, and draw another stream.

use super::{Call, Function, function, ufunc};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::*;
use crate::formula::cast::cast;
use crate::formula::error::{Result, invalid, unsupported};
use crate::formula::index::take;
use crate::formula::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    function("rng.random", "size=None", |call| Ok(draw(call, &[], fastrand::Rng::f64)?.into())),
    function("rng.uniform", "low=0.0, high=1.0, size=None", |call| {
        let (low, high) = (call.operand("low")?, call.operand("high")?);
        let width = ufunc(call.env, "subtract", &[&high, &low])?;
        Ok(scaled(call, &draw(call, &[&width], fastrand::Rng::f64)?, &width, &low)?.into())
    }),
    function("rng.normal", "loc=0.0, scale=1.0, size=None", |call| {
        let (mean, scale) = (call.operand("loc")?, call.operand("scale")?);
        Ok(scaled(call, &draw(call, &[&mean, &scale], crate::formula::standard_normal)?, &scale, &mean)?.into())
    }),
    function("rng.standard_normal", "size=None", |call| Ok(draw(call, &[], crate::formula::standard_normal)?.into())),
    function("rng.integers", "low, high=None, size=None, dtype=None, endpoint=False", |call| {
        let (low, high) = call.given("high").map_or((&Value::Int(0), call.get("low")), |high| (call.get("low"), high));
        let drawn = integers(call, &low.to_array(call.env)?, &high.to_array(call.env)?, call.flag("endpoint")?)?;
        Ok(cast(call.env, &drawn, call.dtype()?.unwrap_or(Dtype::Int64))?.into())
    }),
    function("rng.permutation", "x", |call| {
        let population = population(call, "x")?;
        Ok(take(call.env, &population, shuffled(call, population.shape()[0])?, 0)?.into())
    }),
    function("rng.choice", "a, size=None, replace=True", |call| {
        let (env, population) = (call.env, population(call, "a")?);
        let (length, shape) = (population.shape()[0], shape_of(call, &[])?);
        let indices = match size_of_shape(&shape) {
            _ if call.flag("replace")? => {
                integers(call, &Value::Int(0).to_array(env)?, &Value::from(length).to_array(env)?, false)?
            }
            count if count <= length => shuffled(call, length)?.sliced(0, 0, count).reshape(env, shape)?,
            count => return Err(invalid(format!("{count} distinct values cannot be chosen from {length}"))),
        };
        Ok(take(env, &population, indices.with_form(Form::Array), 0)?.scalar_if_no_axes().into())
    }),
];

fn shape_of(call: &Call, parameters: &[&Array]) -> Result<Vec<usize>> {
    call.given("size")
        .map_or_else(|| broadcast_shapes(parameters.iter().map(|array| array.shape())), |size| size.shape(call.env))
}

/// Fills a new array in order, so that the values do not depend on the threads.
fn fill(
    call: &Call,
    dtype: Dtype,
    shape: Vec<usize>,
    write: impl FnOnce(&mut [f64], &mut fastrand::Rng),
) -> Result<Array> {
    let mut plane = Plane::zeros(call.env, size_of_shape(&shape))?;
    call.env.count_operations(plane.len())?;
    write(&mut plane, &mut call.env.random.as_ref().ok_or_else(|| unsupported("`rng`"))?.borrow_mut());
    Array::new(dtype, shape, [Some(plane.into()), None, None], crate::rounding::Provenance::EXACT)
}

fn draw(call: &Call, parameters: &[&Array], value: fn(&mut fastrand::Rng) -> f64) -> Result<Array> {
    let drawn =
        fill(call, Dtype::Float64, shape_of(call, parameters)?, |slots, random| slots.fill_with(|| value(random)))?;
    Ok(drawn.scalar_if_no_axes())
}

fn scaled(call: &Call, values: &Array, scale: &Array, offset: &Array) -> Result<Array> {
    ufunc(call.env, "add", &[&ufunc(call.env, "multiply", &[values, scale])?, offset])
}

fn integers(call: &Call, low: &Array, high: &Array, has_end: bool) -> Result<Array> {
    let (env, shape) = (call.env, shape_of(call, &[low, high])?);
    let (low, high) = (cast(env, low, Dtype::Int64)?, cast(env, high, Dtype::Int64)?);
    let count = ufunc(env, "add", &[&ufunc(env, "subtract", &[&high, &low])?, &Value::Bool(has_end).to_array(env)?])?;
    let is_empty = |count: Scalar| count.to_f64() < 1.0 && size_of_shape(&shape) > 0;
    count.for_each(env, |count| if is_empty(count) { Err(invalid("`high` must be above `low`")) } else { Ok(()) })?;
    let drawn = fill(call, Dtype::Int64, shape, |slots, random| slots.fill_with(|| slot_of(random.i64(0..).into())))?;
    ufunc(env, "add", &[&ufunc(env, "remainder", &[&drawn, &count])?, &low])
}

/// An integer stands for the values below it.
fn population(call: &Call, name: &str) -> Result<Array> {
    match call.array(name)? {
        array if array.rank() == 0 => Array::of_indices(call.env, call.get(name).length()?, |at| at),
        array => Ok(array),
    }
}

fn shuffled(call: &Call, length: usize) -> Result<Array> {
    fill(call, Dtype::Int64, vec![length], |slots, random| {
        slots.iter_mut().zip(0..).for_each(|(slot, index)| *slot = slot_of(index));
        (1..length).rev().for_each(|at| slots.swap(at, random.u64(..=at as u64) as usize));
    })
}
