//! Functions that take a number's representation apart, or put one together.

use super::{Call, Function, function};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::*;
use crate::formula::cast::{widen, wrapper};
use crate::formula::elementwise::map;
use crate::formula::env::Env;
use crate::formula::error::{Result, invalid, unsupported};
use crate::formula::stored::on_stored_values;
use crate::formula::value::Value;
use crate::rounding::{Provenance, Step};

pub(super) const FUNCTIONS: &[Function] = &[
    function(".view", "a, dtype=None", view),
    function("np.frexp", "x", |call| {
        let (env, floats) = (call.env, real_floats(call, "x")?);
        let exponent = |value: Scalar, _| Scalar::Int(libm::frexp(value.to_f64()).1.into());
        let mantissas = |x: &[&Array]| map(env, x, floats.dtype, Step::Exact, |value: f64, _| libm::frexp(value).0);
        let exponents = |x: &[&Array]| map(env, x, Dtype::Int32, Step::Exact, exponent);
        Value::tuple([
            on_stored_values(env, &[&floats], floats.dtype, mantissas)?,
            on_stored_values(env, &[&floats], floats.dtype, exponents)?,
        ])
    }),
    function("np.ldexp", "x1, x2", |call| {
        let (floats, exponents) = (real_floats(call, "x1")?, call.array("x2")?);
        if !exponents.dtype.is_integer() {
            return Err(call.get("x2").is_not("an integer exponent"));
        }
        let scale = |value: Scalar, exponent: Scalar| libm::ldexp(value.to_f64(), exponent.to_f64() as i32).into();
        Ok(map(call.env, &[&floats, &exponents], floats.dtype, Step::Multiply, scale)?.into())
    }),
];

/// Integers become the narrowest float that holds them, as in a ufunc.
fn real_floats(call: &Call, name: &str) -> Result<Array> {
    match call.array(name)? {
        array if array.dtype.is_complex() => Err(call.get(name).is_not("a real value")),
        array if array.dtype.is_integer() => widen(call.env, &array, array.dtype.promote(Dtype::Float16)),
        array => Ok(array),
    }
}

fn view(call: &Call) -> Result<Value> {
    let (env, array) = (call.env, call.operand("a")?);
    let Some(dtype) = call.dtype()?.filter(|&dtype| dtype != array.dtype) else { return Ok(array.into()) };
    let (mut shape, from, to) = (array.shape().to_vec(), array.dtype.width(), dtype.width());
    match shape.last_mut() {
        Some(length) if (*length * from).is_multiple_of(to) => *length = *length * from / to,
        None if from == to => {}
        _ => return Err(invalid(format!("the bytes of the last axis do not make whole values of {dtype}"))),
    }
    let result = reinterpret(env, &array, (dtype, &shape))?;
    result.buffer_mut().provenance = Provenance::input(dtype);
    Ok(result.in_row_major_order(array.is_row_major_in_numpy()).possibly_a_view_of(&array).scalar_if_no_axes().into())
}

/// Reads the array's bytes as another dtype.
fn reinterpret(env: &Env, array: &Array, (dtype, shape): (Dtype, &[usize])) -> Result<Array> {
    let from = array.dtype;
    let _reservation = env.reserve(array.size().saturating_mul(from.width()).div_ceil(8))?;
    let (source, mut scratch) = (array.copy(env)?.snapshot(), Scratch::default());
    let (all, mut bytes) = (source.read(0, array.size(), &mut scratch), Vec::new());
    for at in 0..all.len() {
        let value = from.cast_scalar(all.get(at));
        if may_have_lost_bits(from, value) || from.encode(value, &mut bytes).is_none() {
            return Err(unsupported("`.view` of a NaN that has a payload").with_fix("give this input as integers"));
        }
    }
    Array::from_fn(env, dtype, shape.to_vec(), |at| match dtype.decode(&bytes, at) {
        Scalar::Int(value) => Scalar::Int(wrapper(dtype)(value)),
        value => value,
    })
}

/// Widening to float64 makes a signalling NaN quiet, and gives all the NaNs of an 8-bit float one payload.
fn may_have_lost_bits(dtype: Dtype, value: Scalar) -> bool {
    let has_several_nans = dtype.bits() == 8 && dtype.format().is_some_and(|format| format.has_infinity);
    let has_payload = |part: f64| part.is_nan() && (has_several_nans || part.to_bits() << 13 != 0);
    dtype.part() != Dtype::Float64 && (has_payload(value.parts().0) || has_payload(value.parts().1))
}
