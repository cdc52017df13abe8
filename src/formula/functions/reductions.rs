//! Sums, extremes and what is built from them.

use std::cmp::Ordering;

use super::selecting::choose;
use super::{Call, Function, function, method, ufunc};
use crate::dtype::{Dtype, Kind, Scalar};
use crate::formula::array::*;
use crate::formula::cast::{cast, widen, wrapper};
use crate::formula::env::Env;
use crate::formula::error::{Result, invalid, unsupported};
use crate::formula::lanes::{Lanes, last_axis_to};
use crate::formula::steps::Reported;
use crate::formula::sum::{cumulative_sum, sum};
use crate::formula::ties::{arg_extreme, extreme_index, refuse_complex};
use crate::formula::value::{Value, promoted};
use crate::rounding::Step;

const TOTAL: &str = "a, axis=None, dtype=None, *, keepdims=False, initial=None, where=None";
const EXTREME: &str = "a, axis=None, *, keepdims=False, initial=None, where=None";
const PLAIN: &str = "a, axis=None, *, keepdims=False";
const SPREAD: &str = "a, axis=None, dtype=None, *, ddof=0, keepdims=False";

pub(super) const FUNCTIONS: &[Function] = &[
    method("np.sum", TOTAL, |call| {
        reduce(call, |array, axes| {
            combined(call, "add", &accumulator(call, array)?, Some(Value::Int(0)), |terms| sum(call.env, terms, axes))
        })
    }),
    method("np.prod", TOTAL, |call| {
        reduce(call, |array, axes| {
            combined(call, "multiply", &accumulator(call, array)?, Some(Value::Int(1)), |terms| {
                product(call.env, terms, axes, false)
            })
        })
    }),
    method("np.max", EXTREME, |call| {
        reduce(call, |array, axes| extreme_with_initial(call, array, axes, Ordering::Greater))
    }),
    method("np.min", EXTREME, |call| {
        reduce(call, |array, axes| extreme_with_initial(call, array, axes, Ordering::Less))
    }),
    method("np.mean", "a, axis=None, dtype=None, *, keepdims=False", |call| {
        reduce(call, |array, axes| mean(call.env, &as_floats(call, array)?, axes, 0.0))
    }),
    method("np.var", SPREAD, |call| reduce(call, |array, axes| variance(call, array, axes))),
    method("np.std", SPREAD, |call| {
        reduce(call, |array, axes| ufunc(call.env, "sqrt", &[&variance(call, array, axes)?]))
    }),
    method("np.any", PLAIN, |call| {
        reduce(call, |array, axes| sum(call.env, &cast(call.env, array, Dtype::Bool)?, axes))
    }),
    method("np.all", PLAIN, |call| {
        reduce(call, |array, axes| {
            let any_false = sum(call.env, &ufunc(call.env, "logical_not", &[array])?, axes)?;
            ufunc(call.env, "logical_not", &[&any_false])
        })
    }),
    function("np.count_nonzero", PLAIN, |call| {
        reduce(call, |array, axes| {
            sum(call.env, &cast(call.env, &cast(call.env, array, Dtype::Bool)?, Dtype::Int64)?, axes)
        })
    }),
    method("np.argmax", PLAIN, |call| position_of_extreme(call, Ordering::Greater)),
    method("np.argmin", PLAIN, |call| position_of_extreme(call, Ordering::Less)),
    method("np.cumsum", "a, axis=None, dtype=None", |call| {
        let (array, axis) = call.along_axis("a")?;
        Ok(cumulative_sum(call.env, &accumulator(call, &array)?, axis)?.into())
    }),
    method("np.cumprod", "a, axis=None, dtype=None", |call| {
        let (array, axis) = call.along_axis("a")?;
        Ok(last_axis_to(&product(call.env, &accumulator(call, &array)?, &[axis], true)?, axis).into())
    }),
    function("np.linalg.norm", "a, ord=None, axis=None, keepdims=False", |call| {
        reduce(call, |array, axes| norm(call, array, axes))
    }),
];

/// Applies `axis` and `keepdims` around a reduction.
fn reduce(call: &Call, reduction: impl FnOnce(&Array, &[usize]) -> Result<Array>) -> Result<Value> {
    let array = call.array("a")?;
    let is_scalar_axis = array.rank() == 0 && matches!(call.get("axis"), Value::Int(0 | -1));
    let mut axes = if is_scalar_axis { Vec::new() } else { call.axes("axis", array.rank())? };
    axes.sort_unstable();
    let reduced = reduction(&array, &axes)?.in_row_major_order(array.is_row_major_in_numpy());
    let reduced = if call.flag("keepdims")? { with_axes_kept(call.env, &reduced, &array, &axes)? } else { reduced };
    Ok(reduced.scalar_if_no_axes().into())
}

fn with_axes_kept(env: &Env, reduced: &Array, original: &Array, axes: &[usize]) -> Result<Array> {
    let length = |axis| if axes.contains(&axis) { 1 } else { original.shape()[axis] };
    reduced.reshape(env, (0..original.rank()).map(length).collect())
}

/// The array in the dtype that numpy adds it up in.
fn accumulator(call: &Call, array: &Array) -> Result<Array> {
    let by_default = match array.dtype.kind() {
        // numpy widens only its own integer types, and not those of ml_dtypes.
        _ if array.dtype.bits() < 8 => array.dtype,
        Kind::Bool | Kind::Signed => Dtype::Int64,
        Kind::Unsigned => Dtype::Uint64,
        Kind::Float(_) | Kind::Tapered | Kind::Complex(_) => array.dtype,
    };
    match call.dtype()?.unwrap_or(by_default) {
        dtype if array.dtype.is_complex() && !dtype.is_complex() => cast(call.env, array, dtype),
        dtype => promoted(call.env, array, dtype),
    }
}

fn as_floats(call: &Call, array: &Array) -> Result<Array> {
    match call.dtype()? {
        Some(dtype) if dtype.is_integer() => Err(unsupported("an integer `dtype` here")),
        None if array.dtype.is_integer() => widen(call.env, array, Dtype::Float64),
        _ => accumulator(call, array),
    }
}

/// Applies `where` and `initial`. An element that is left out becomes `neutral`, or else `initial`.
fn combined(
    call: &Call,
    function: &str,
    array: &Array,
    neutral: Option<Value>,
    reduction: impl FnOnce(&Array) -> Result<Array>,
) -> Result<Array> {
    let of_dtype = |value: &Value| {
        promoted(call.env, &value.to_array(call.env)?, array.dtype).map(|value| value.with_form(Form::Scalar))
    };
    let reduced = match call.given("where") {
        Some(_) => {
            let filling =
                neutral.as_ref().or(call.given("initial")).ok_or_else(|| invalid("`where` needs `initial` here"))?;
            reduction(&choose(
                call.env,
                &call.array("where")?.broadcast_to(array.shape())?,
                array,
                &of_dtype(filling)?,
            )?)?
        }
        None => reduction(array)?,
    };
    call.given("initial")
        .map_or(Ok(reduced.clone()), |initial| ufunc(call.env, function, &[&reduced, &of_dtype(initial)?]))
}

fn extreme_with_initial(call: &Call, array: &Array, axes: &[usize], wanted: Ordering) -> Result<Array> {
    combined(call, if wanted.is_gt() { "maximum" } else { "minimum" }, array, None, |array| {
        let lanes = Lanes::of(array, axes);
        match call.given("initial").filter(|_| lanes.length == 0) {
            Some(initial) => {
                promoted(call.env, &initial.to_array(call.env)?, array.dtype)?.broadcast_to(&lanes.outer_shape)
            }
            None => extreme(call.env, array, axes, wanted),
        }
    })
}

fn refuse_empty(array: &Array, axes: &[usize]) -> Result<()> {
    match axes.iter().any(|&axis| array.shape()[axis] == 0) {
        true => Err(invalid("an empty axis has no greatest or least element")
            .with_fix("give `initial`, or exclude empty inputs")),
        false => refuse_complex(array),
    }
}

fn extreme(env: &Env, array: &Array, axes: &[usize], wanted: Ordering) -> Result<Array> {
    refuse_empty(array, axes)?;
    let lanes = Lanes::of(array, axes);
    let planes = lanes
        .map(env, 1, planes_for(array.dtype), |_, lane, out| store(out, 0, lane.get(extreme_index(lane, wanted))))?;
    Array::new(array.dtype, lanes.outer_shape, planes, Step::Exact.provenance(&[array.provenance()], array.dtype))
}

fn position_of_extreme(call: &Call, wanted: Ordering) -> Result<Value> {
    call.given("axis").map(Value::integer).transpose()?;
    reduce(call, |array, axes| refuse_empty(array, axes).and_then(|()| arg_extreme(call.env, array, axes, wanted)))
}

fn mean(env: &Env, array: &Array, axes: &[usize], lost_degrees: f64) -> Result<Array> {
    let count: f64 = axes.iter().map(|&axis| array.shape()[axis] as f64).product();
    ufunc(env, "divide", &[&sum(env, array, axes)?, &Array::float(env, (count - lost_degrees).max(0.0))?])
}

fn variance(call: &Call, array: &Array, axes: &[usize]) -> Result<Array> {
    let (env, array) = (call.env, &as_floats(call, array)?);
    let centred = ufunc(env, "subtract", &[array, &with_axes_kept(env, &mean(env, array, axes, 0.0)?, array, axes)?])?;
    let sizes = if array.dtype.is_complex() { ufunc(env, "absolute", &[&centred])? } else { centred };
    mean(env, &ufunc(env, "square", &[&sizes])?, axes, call.number("ddof")?)
}

fn norm(call: &Call, array: &Array, axes: &[usize]) -> Result<Array> {
    let (env, sizes) = (call.env, &ufunc(call.env, "absolute", &[&as_floats(call, array)?])?);
    let order = match (call.get("ord"), axes.len()) {
        (Value::None, count) if count <= 2 && count > 0 || call.given("axis").is_none() => 2.0,
        (Value::Text(_), 2) => call.word("ord", &["fro"]).map(|_| 2.0)?,
        (order, 1) => order.number(env)?,
        _ => return Err(unsupported("this norm of a matrix")),
    };
    let power = |base: &Array, exponent| ufunc(env, "power", &[base, &Array::float(env, exponent)?]);
    match order {
        2.0 => ufunc(env, "sqrt", &[&sum(env, &ufunc(env, "square", &[sizes])?, axes)?]),
        1.0 => sum(env, sizes, axes),
        0.0 => sum(env, &widen(env, &cast(env, sizes, Dtype::Bool)?, sizes.dtype)?, axes),
        f64::INFINITY => extreme(env, sizes, axes, Ordering::Greater),
        f64::NEG_INFINITY => extreme(env, sizes, axes, Ordering::Less),
        _ => power(&sum(env, &power(sizes, order)?, axes)?, 1.0 / order),
    }
}

/// The product of each lane, or with `is_running` every partial product.
fn product(env: &Env, array: &Array, axes: &[usize], is_running: bool) -> Result<Array> {
    let (dtype, length) = (array.dtype, Lanes::of(array, axes).length);
    let (step, operands) = Reported::new(env, Step::Other(length), &[array], dtype)?;
    let lanes = Lanes::of(&operands[0], axes);
    let (results, wrap) = (if is_running { length } else { 1 }, dtype.is_integer().then(|| wrapper(dtype)));
    let planes = lanes.map(env, results, planes_for(dtype), |_, lane, out| {
        let mut total = if wrap.is_some() { Scalar::Int(1) } else { Scalar::Float(1.0) };
        store(out, 0, total);
        for at in 0..lane.len() {
            let factor = lane.get(at);
            total = match (total, factor, total.parts(), factor.parts(), wrap) {
                (Scalar::Int(a), Scalar::Int(b), .., Some(wrap)) => Scalar::Int(wrap(a.wrapping_mul(b))),
                (_, Scalar::Float(b), (a, _), ..) => Scalar::Float(a * b),
                (.., (a, b), (c, d), _) => Scalar::Complex(a * c - b * d, a * d + b * c),
            };
            store(out, at.min(results - 1), total);
        }
    })?;
    step.result(dtype, if is_running { lanes.full_shape() } else { lanes.outer_shape }, planes)
}
