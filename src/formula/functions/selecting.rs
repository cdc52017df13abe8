//! Elementwise functions that are built from ufuncs and `where`.

use super::{Call, Function, function, method, ufunc};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::{Array, Form, IMAG, REAL};
use crate::formula::cast::{cast, common_dtype};
use crate::formula::complex::part_of;
use crate::formula::elementwise::select;
use crate::formula::env::Env;
use crate::formula::error::{Result, unsupported};
use crate::formula::index::nonzero;
use crate::formula::value::{Value, promoted};

pub(super) const FUNCTIONS: &[Function] = &[
    function("np.where", "condition, x=None, y=None", |call| match call.given("x").or(call.given("y")) {
        Some(_) => Ok(choose(call.env, &call.array("condition")?, &call.operand("x")?, &call.operand("y")?)?.into()),
        None => Value::tuple(nonzero(call.env, &call.array("condition")?)?),
    }),
    method("np.clip", "a, a_min=None, a_max=None, *, min=None, max=None", clip),
    method("np.round", "a, decimals=0", |call| {
        Ok(round(call.env, &call.array("a")?, call.integer("decimals")?)?.into())
    }),
    function("np.nan_to_num", "x, *, nan=0.0, posinf=None, neginf=None", nan_to_num),
    function("np.real", "val", |call| Ok(part_of(call.env, &call.operand("val")?, REAL)?.into())),
    function("np.imag", "val", |call| Ok(part_of(call.env, &call.operand("val")?, IMAG)?.into())),
    function("np.angle", "z", |call| {
        let part = |part| part_of(call.env, &call.array("z")?, part);
        Ok(ufunc(call.env, "arctan2", &[&part(IMAG)?, &part(REAL)?])?.into())
    }),
];

pub(super) fn choose(env: &Env, condition: &Array, a: &Array, b: &Array) -> Result<Array> {
    let dtype = common_dtype(&[a, b]);
    let (condition, a, b) = (cast(env, condition, Dtype::Bool)?, promoted(env, a, dtype)?, promoted(env, b, dtype)?);
    let chosen = select(env, &condition, &a, &b)?;
    if !env.is_leaky || !dtype.is_real_float() {
        return Ok(chosen);
    }
    // A value less itself is NaN unless it is finite. The number that fills a mask is no input, so it does not leak.
    [&a, &b].into_iter().enumerate().filter(|(_, own)| own.rank() > 0).try_fold(chosen, |chosen, (side, own)| {
        let leaked = ufunc(env, "add", &[&chosen, &ufunc(env, "subtract", &[own, own])?])?;
        if side == 0 { select(env, &condition, &chosen, &leaked) } else { select(env, &condition, &leaked, &chosen) }
    })
}

fn clip(call: &Call) -> Result<Value> {
    let mut clipped = call.array("a")?.copy(call.env)?;
    for (name, keyword, function) in [("a_min", "min", "maximum"), ("a_max", "max", "minimum")] {
        let Some(bound) = call.given(name).or(call.given(keyword)) else { continue };
        // numpy leaves out a Python integer that no value of the dtype can pass.
        let cannot_be_passed = match (bound, clipped.dtype.integer_range().filter(|_| clipped.dtype != Dtype::Bool)) {
            (&Value::Int(bound), Some((least, greatest))) => {
                if keyword == "min" {
                    bound <= least
                } else {
                    bound >= greatest
                }
            }
            _ => false,
        };
        if !cannot_be_passed {
            clipped = ufunc(call.env, function, &[&clipped, &bound.to_array(call.env)?])?;
        }
    }
    Ok(clipped.scalar_if_no_axes().into())
}

pub(super) fn round(env: &Env, array: &Array, decimals: i128) -> Result<Array> {
    if array.dtype.is_integer() && array.dtype != Dtype::Bool {
        return if decimals >= 0 { array.copy(env) } else { Err(unsupported("rounding integers to tens")) };
    } else if decimals == 0 {
        return ufunc(env, "rint", &[array]);
    }
    let factor = Array::float(env, 10f64.powi(decimals.unsigned_abs().min(400) as i32))?;
    let [there, back] = if decimals > 0 { ["multiply", "divide"] } else { ["divide", "multiply"] };
    ufunc(env, back, &[&ufunc(env, "rint", &[&ufunc(env, there, &[array, &factor])?])?, &factor])
}

fn nan_to_num(call: &Call) -> Result<Value> {
    let (env, original) = (call.env, call.array("x")?);
    if original.dtype.is_complex() {
        return Err(unsupported("`np.nan_to_num` of complex values"));
    }
    let mut result = original.copy(env)?;
    if let Some(format) = original.dtype.format() {
        for (test, name, default) in
            [("isnan", "nan", 0.0), ("isposinf", "posinf", format.max), ("isneginf", "neginf", -format.max)]
        {
            let value = call.given(name).map_or(Ok(default), |value| value.number(env))?;
            let value = Array::constant(env, original.dtype, Scalar::Float(value))?.with_form(Form::Scalar);
            result = choose(env, &ufunc(env, test, &[&original])?, &value, &result)?;
        }
    }
    Ok(result.scalar_if_no_axes().into())
}
