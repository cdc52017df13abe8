//! Casts between dtypes, and numpy 2's rules for the common dtype of several operands.

use super::array::*;
use super::elementwise::map;
use super::env::Env;
use super::error::{Result, invalid, unsupported};
use super::stored::replaced;
use crate::dtype::{Dtype, Kind, Scalar};
use crate::rounding::Step;

/// Bools, integers, floats and complex values, in that order.
pub(super) fn category(dtype: Dtype) -> u8 {
    u8::from(dtype != Dtype::Bool) + u8::from(!dtype.is_integer()) + u8::from(dtype.is_complex())
}

/// The common type of two operands. It follows ml_dtypes where the spec format's would lose a sign or the range.
fn promote(left: Dtype, right: Dtype) -> Dtype {
    let is_tiny_float = |dtype: Dtype| dtype.is_real_float() && dtype.bits() <= 8;
    let beside = |dtype: Dtype, other: Dtype| match dtype {
        Dtype::Int2 | Dtype::Int4 if other.kind() == Kind::Unsigned && other.bits() >= 8 => Dtype::Int8,
        Dtype::Bool | Dtype::Int8 | Dtype::Uint8 if is_tiny_float(other) => other,
        _ => dtype,
    };
    match beside(left, right).promote(beside(right, left)) {
        Dtype::Float16 if is_tiny_float(left) || is_tiny_float(right) => Dtype::Float32,
        common => common,
    }
}

/// A Python number changes the dtype only if it is of a higher category than every array.
pub(super) fn common_dtype(operands: &[&Array]) -> Dtype {
    let of_form = |is_python: bool| {
        let operands = operands.iter().filter(move |operand| (operand.form == Form::Python) == is_python);
        operands.map(|operand| operand.dtype)
    };
    let strong = of_form(false).reduce(promote);
    match (strong, of_form(true).max_by_key(|&dtype| category(dtype))) {
        (Some(strong), Some(weak)) if category(weak) > category(strong) => match strong.is_real_float() {
            true => strong.promote(Dtype::Complex64),
            false => weak,
        },
        (strong, weak) => strong.or(weak).unwrap_or(Dtype::Float64),
    }
}

/// The integer of this dtype with the same low bits. For a bool, whether it is not zero.
#[inline(always)]
pub(super) fn wrapper(dtype: Dtype) -> impl Fn(i128) -> i128 + Copy + Sync {
    let (unused_bits, is_signed) = (128 - dtype.bits(), dtype.integer_range().is_some_and(|(least, _)| least < 0));
    move |value| match is_signed {
        _ if dtype == Dtype::Bool => (value != 0).into(),
        true => value << unused_bits >> unused_bits,
        false => ((value as u128) << unused_bits >> unused_bits) as i128,
    }
}

/// numpy refuses a Python integer that the dtype cannot hold, where it would wrap an array.
pub(super) fn check_python_integer(operand: &Array, dtype: Dtype) -> Result<()> {
    let range = dtype.integer_range().filter(|_| operand.form == Form::Python && dtype != Dtype::Bool);
    let Some((least, greatest)) = range else { return Ok(()) };
    let fits = match operand.item()? {
        Scalar::Int(value) => (least..=greatest).contains(&value),
        other => (least as f64..=greatest as f64).contains(&other.to_f64().trunc()),
    };
    if fits { Ok(()) } else { Err(invalid(format!("{dtype} cannot hold {}", operand.item()?))) }
}

/// C leaves a value past the range undefined. This gives what numpy gives on x86-64.
fn truncate(value: f64, dtype: Dtype) -> i128 {
    let limit: i128 = if dtype.bits() < 32 || dtype == Dtype::Int32 { 1 << 31 } else { 1 << 63 };
    let greatest = if dtype == Dtype::Uint64 { 2 * limit } else { limit };
    if value.is_nan() || !(-limit..greatest).contains(&(value as i128)) { -limit } else { value as i128 }
}

/// The array itself if it has that dtype already and needs no rounding.
pub(super) fn cast(env: &Env, array: &Array, dtype: Dtype) -> Result<Array> {
    check_python_integer(array, dtype)?;
    let (from, form) = (array.dtype, if array.form == Form::Array { Form::Array } else { Form::Scalar });
    if from.is_complex() && !dtype.is_complex() && dtype != Dtype::Bool {
        return Err(unsupported("dropping the imaginary part in a cast").with_fix("take `.real` first"));
    }
    let is_narrow = !dtype.is_integer() && dtype.part().bits() <= 16;
    let result = if dtype.is_integer() {
        to_integers(env, array, dtype)?
    } else if is_narrow {
        return round(env, array, dtype).map(|rounded| rounded.with_form(form));
    } else {
        let tagged = widen(env, array, dtype)?;
        tagged.buffer_mut().has_pending_cast |= from.promote(dtype) != dtype;
        tagged
    };
    Ok(result.with_form(form))
}

/// Gives values a float or complex tag, and rounds none.
pub(super) fn widen(env: &Env, array: &Array, dtype: Dtype) -> Result<Array> {
    if array.dtype == dtype {
        return Ok(array.clone());
    }
    if category(array.dtype) == category(dtype) {
        let mut retagged = array.copy(env)?.in_row_major_order(array.is_row_major_in_numpy());
        retagged.dtype = dtype;
        return Ok(retagged);
    }
    map(env, &[array], dtype, Step::Exact, |value: Scalar, _| Scalar::Float(value.to_f64()))
}

fn to_integers(env: &Env, array: &Array, dtype: Dtype) -> Result<Array> {
    if array.dtype == dtype {
        return Ok(array.clone());
    }
    let wrap = wrapper(dtype);
    let result = map(env, &[array], dtype, Step::Exact, move |value: Scalar, _| {
        Scalar::Int(match value {
            Scalar::Int(value) => wrap(value),
            _ if dtype == Dtype::Bool => (value.parts() != (0.0, 0.0)).into(),
            _ => wrap(truncate(value.to_f64(), dtype)),
        })
    })?;
    // Indices stay the same indices in a type of 16 bits or more, so their ties stay too.
    if array.has(LANE) && dtype.bits() >= 16 {
        let indices = array.copy(env)?;
        let (mut buffer, indices) = (result.buffer_mut(), indices.buffer());
        (buffer.planes[LANE], buffer.ranking) = (indices.planes[LANE].clone(), indices.ranking.clone());
    }
    Ok(result)
}

fn round(env: &Env, array: &Array, dtype: Dtype) -> Result<Array> {
    let unrounded =
        widen(env, array, if dtype.is_complex() { Dtype::Complex128 } else { Dtype::Float64 })?.copy(env)?;
    // Values that are of this dtype already, and were not computed, cannot be rounded any further.
    let step = if array.dtype != dtype || array.provenance().is_rounded { Step::Cast } else { Step::Exact };
    // A kernel may leave out a cast to 16 bits, so a sample rounds there at random and not in the usual way.
    let is_random = env.sampler.is_some() && dtype.part().bits() == 16 && !array.provenance().is_constant;
    let rounded = match dtype.is_complex() {
        _ if is_random && !dtype.is_complex() => {
            let overflowing =
                move |value: f64, _| if dtype.round(value).is_finite() { value } else { dtype.cast(value) };
            map(env, &[&unrounded], dtype, step, overflowing)?
        }
        true => map(env, &[&unrounded], dtype, step, move |value: Scalar, _| dtype.round_scalar(value))?,
        false => map(env, &[&unrounded], dtype, step, move |value: f64, _| dtype.cast(value))?,
    };
    let rounded = rounded.in_row_major_order(array.is_row_major_in_numpy());
    // Saturating, and making a NaN, are more than a rounding error, so even a last cast does those.
    let in_range = |value: f64| match dtype.cast(value) {
        cast if Scalar::Float(cast).same_value(dtype.round(value).into()) => value,
        cast => cast,
    };
    let limited = if dtype.bits() <= 8 { replaced(env, &unrounded, in_range)? } else { None };
    rounded.buffer_mut().unrounded = Some(limited.unwrap_or(unrounded));
    Ok(rounded)
}
