//! Functions that make arrays, cast them, or say something of a dtype.

use super::call::as_array;
use super::shaping::diagonal;
use super::{Call, Function, function, method, ufunc};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::*;
use crate::formula::cast::{cast, common_dtype, widen};
use crate::formula::error::{Result, invalid};
use crate::formula::stored::with_cast_applied;
use crate::formula::value::{Value, assemble, range_length};

const LIKE: &str = "a, dtype=None, *, shape=None";

pub(super) const FUNCTIONS: &[Function] = &[
    function("np.array", "object, dtype=None", |call| convert(call, "object", true)),
    function("np.asarray", "a, dtype=None", |call| convert(call, "a", false)),
    function("np.ascontiguousarray", "a, dtype=None", |call| {
        let array = convert(call, "a", false)?.to_array(call.env)?;
        let ordered = if array.is_row_major_in_numpy() {
            array
        } else {
            array.copy(call.env)?.in_row_major_order(true).possibly_a_view_of(&array)
        };
        super::shaping::with_leading_axes(call, &ordered, 1).map(Value::from)
    }),
    method("np.astype", "x, dtype, *, copy=True", |call| {
        let form = call.operand("x")?.form;
        Ok(convert(call, "x", call.flag("copy")?)?
            .to_array(call.env)?
            .with_form(if form == Form::Array { form } else { Form::Scalar })
            .into())
    }),
    function("np.zeros", "shape, dtype=None", |call| filled(call, &Value::Bool(false), Dtype::Float64)),
    function("np.empty", "shape, dtype=None", |call| filled(call, &Value::Bool(false), Dtype::Float64)),
    function("np.ones", "shape, dtype=None", |call| filled(call, &Value::Bool(true), Dtype::Float64)),
    function("np.full", "shape, fill_value, dtype=None", |call| {
        filled(call, call.get("fill_value"), call.array("fill_value")?.dtype)
    }),
    function("np.zeros_like", LIKE, |call| filled(call, &Value::Bool(false), call.array("a")?.dtype)),
    function("np.empty_like", LIKE, |call| filled(call, &Value::Bool(false), call.array("a")?.dtype)),
    function("np.ones_like", LIKE, |call| filled(call, &Value::Bool(true), call.array("a")?.dtype)),
    function("np.full_like", "a, fill_value, dtype=None, *, shape=None", |call| {
        filled(call, call.get("fill_value"), call.array("a")?.dtype)
    }),
    function("np.arange", "start, stop=None, step=1, dtype=None", arange),
    function("np.linspace", "start, stop, num=50, endpoint=True, *, dtype=None", linspace),
    function("np.eye", "N, M=None, k=0, dtype=None", |call| by_diagonal(call, |diagonal, k| diagonal == k)),
    function("np.tri", "N, M=None, k=0, dtype=None", |call| by_diagonal(call, |diagonal, k| diagonal <= k)),
    function("np.diag", "v, k=0", diag),
    function("np.meshgrid", "*xi, sparse=False, indexing='xy'", meshgrid),
    function("np.dtype", "dtype", |call| call.get("dtype").dtype().map(Value::Dtype)),
    function("np.finfo", "dtype", |call| limits(call, |dtype| dtype.format().is_some(), "a float dtype")),
    function("np.iinfo", "dtype", |call| {
        limits(call, |dtype| dtype.is_integer() && dtype != Dtype::Bool, "an integer dtype")
    }),
    function("np.promote_types", "type1, type2", |call| {
        Ok(Value::Dtype(call.get("type1").dtype()?.promote(call.get("type2").dtype()?)))
    }),
    function("np.result_type", "*arrays_and_dtypes", |call| {
        let sample = |item: &Value| {
            item.dtype().map_or_else(|_| item.to_array(call.env), |dtype| Array::zeros(call.env, dtype, Vec::new()))
        };
        let samples = call.get("arrays_and_dtypes").items(call.env)?.iter().map(sample).collect::<Result<Vec<_>>>()?;
        Ok(Value::Dtype(common_dtype(&samples.iter().collect::<Vec<_>>())))
    }),
];

/// What a call of a dtype, such as `np.float16(x)`, runs.
pub(in crate::formula) const CONSTRUCTOR: Function = function("a dtype", "dtype, value", |call| {
    Ok(convert(call, "value", true)?.to_array(call.env)?.scalar_if_no_axes().into())
});

fn convert(call: &Call, name: &str, copies: bool) -> Result<Value> {
    let (env, dtype) = (call.env, call.dtype()?);
    let given = call.get(name).to_array_of(env, dtype)?;
    let given = with_cast_applied(env, &given, dtype.unwrap_or(given.dtype))?;
    let is_row_major = given.is_row_major_in_numpy();
    let result = match dtype {
        // A cast to a narrow float rounds, so it makes a new array even where numpy would not.
        Some(dtype) if dtype == given.dtype && !copies && !dtype.is_integer() && dtype.part().bits() <= 16 => {
            cast(env, &given, dtype)?.possibly_a_view_of(&given)
        }
        Some(dtype) if dtype != given.dtype || !dtype.is_integer() && dtype.part().bits() <= 16 => {
            cast(env, &given, dtype)?.with_form(Form::Array)
        }
        _ if copies => given.copy(env)?,
        _ => return Ok(as_array(given).into()),
    };
    Ok(result.with_form(Form::Array).in_row_major_order(is_row_major).into())
}

fn in_dtype(call: &Call, array: &Array, by_default: Dtype) -> Result<Value> {
    Ok(cast(call.env, array, call.dtype()?.unwrap_or(by_default))?.with_form(Form::Array).into())
}

fn filled(call: &Call, value: &Value, by_default: Dtype) -> Result<Value> {
    let (env, like) = (call.env, call.given("a").map(|_| call.array("a")).transpose()?);
    let shape = match (call.given("shape"), &like) {
        (None, Some(like)) => like.shape().to_vec(),
        _ => call.get("shape").shape(env)?,
    };
    let value = cast(env, &value.to_array(env)?, call.dtype()?.unwrap_or(by_default))?;
    // A constant is exact, but what is computed from an array of them is not.
    let value = value.with_buffer(|buffer| buffer.provenance.is_constant = false);
    let is_row_major = like.is_none_or(|like| like.is_row_major_in_numpy());
    Ok(value.broadcast_to(&shape)?.copy(env)?.in_row_major_order(is_row_major).into())
}

/// A matrix that is 1 where `is_one` holds for the column minus the row, and `k`.
fn by_diagonal(call: &Call, is_one: fn(i128, i128) -> bool) -> Result<Value> {
    let (rows, k) = (call.get("N").length()?, call.integer("k")?);
    let columns = call.given("M").map_or(Ok(rows), Value::length)?;
    let value = |at: usize| Scalar::Int(is_one((at % columns) as i128 - (at / columns) as i128, k).into());
    in_dtype(call, &Array::from_fn(call.env, Dtype::Bool, vec![rows, columns], value)?, Dtype::Float64)
}

fn diag(call: &Call) -> Result<Value> {
    let (env, array, k) = (call.env, call.array("v")?, call.integer("k")?);
    let mut result = match *array.shape() {
        [length] => {
            let side = length + k.unsigned_abs().min(1 << 60) as usize;
            let fill = |whole: &Array| diagonal(whole, k, [0, 1]).assign(env, &array);
            return Ok(assemble(env, array.dtype, vec![side, side], fill)?.into());
        }
        [_, _] => diagonal(&array, k, [0, 1]),
        _ => return Err(call.get("v").is_not("an array with one or two axes")),
    };
    result.is_read_only = true;
    Ok(result.into())
}

fn meshgrid(call: &Call) -> Result<Value> {
    let (env, vectors) = (call.env, call.arrays("xi")?);
    let swaps = call.word("indexing", &["xy", "ij"])? == "xy" && vectors.len() > 1;
    let axis_of = |number: usize| if swaps && number < 2 { 1 - number } else { number };
    let shape: Vec<usize> = (0..vectors.len()).map(|axis| vectors[axis_of(axis)].size()).collect();
    let grid = |(number, vector): (usize, &Array)| {
        let own = (0..shape.len()).map(|axis| if axis == axis_of(number) { shape[axis] } else { 1 });
        let sparse = vector.reshape(env, own.collect())?;
        let grid = if call.flag("sparse")? { sparse } else { sparse.broadcast_to(&shape)? };
        Ok(grid.copy(env)?.in_row_major_order(true))
    };
    Value::tuple(vectors.iter().enumerate().map(grid).collect::<Result<Vec<_>>>()?)
}

fn arange(call: &Call) -> Result<Value> {
    let (env, zero, step) = (call.env, Value::Int(0), call.get("step"));
    let (start, stop) = call.given("stop").map_or((&zero, call.get("start")), |stop| (call.get("start"), stop));
    if !step.is_true()? {
        return Err(invalid("the step cannot be 0"));
    }
    if let (Ok(start), Ok(stop), Ok(step)) = (start.integer(), stop.integer(), step.integer()) {
        let value = |at: usize| Scalar::Int(start.wrapping_add(step.wrapping_mul(at as i128)));
        return in_dtype(
            call,
            &Array::from_fn(env, Dtype::Int64, vec![range_length(start, stop, step)], value)?,
            Dtype::Int64,
        );
    }
    let (start, stop, step) = (start.number(env)?, stop.number(env)?, step.number(env)?);
    let count = Some(((stop - start) / step).ceil())
        .filter(|count| !count.is_nan())
        .ok_or_else(|| invalid("the length is not a number"))?;
    if call.dtype()?.is_some_and(|dtype| dtype.is_integer()) && (start.fract() != 0.0 || step.fract() != 0.0) {
        return Err(crate::formula::error::unsupported("a fractional start or step with an integer dtype"));
    }
    in_dtype(call, &evenly_spaced(call, count as usize, start, (start + step) - start)?, Dtype::Float64)
}

/// It is computed as a kernel would, so that it has a kernel's errors.
fn evenly_spaced(call: &Call, count: usize, start: f64, step: f64) -> Result<Array> {
    let (env, indices) = (call.env, widen(call.env, &Array::of_indices(call.env, count, |at| at)?, Dtype::Float64)?);
    ufunc(env, "add", &[&ufunc(env, "multiply", &[&indices, &Array::float(env, step)?])?, &Array::float(env, start)?])
}

fn linspace(call: &Call) -> Result<Value> {
    let (env, start, stop, count) = (call.env, call.number("start")?, call.number("stop")?, call.get("num").length()?);
    let has_end = call.flag("endpoint")? && count > 1;
    let mut values = evenly_spaced(call, count, start, (stop - start) / (count - usize::from(has_end)) as f64)?;
    if has_end {
        values.sliced(0, count - 1, 1).assign(env, &Array::float(env, stop)?)?;
    }
    if call.dtype()?.is_some_and(Dtype::is_integer) {
        values = ufunc(env, "floor", &[&values])?;
    }
    in_dtype(call, &values, Dtype::Float64)
}

fn limits(call: &Call, fits: fn(Dtype) -> bool, wanted: &str) -> Result<Value> {
    let dtype = call.get("dtype").dtype()?.part();
    if fits(dtype) { Ok(Value::Limits(dtype)) } else { Err(call.get("dtype").is_not(wanted)) }
}
