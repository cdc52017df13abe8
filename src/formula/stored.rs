//! Values as numpy would store them.
//!
//! A float is held in 64 bits whatever its dtype, so arithmetic gives the true result. But a comparison, a search or a
//! look at the bits asks about the value that the dtype holds, and its answer can depend on the last bit.

use std::sync::Arc;

use rayon::prelude::*;

use super::array::*;
use super::env::Env;
use super::error::Result;
use crate::dtype::{Dtype, Scalar};

/// A copy with each float replaced. `None` if no value changes.
pub(super) fn replaced(env: &Env, array: &Array, replace: impl Fn(f64) -> f64 + Sync) -> Result<Option<Array>> {
    let (copy, mut has_changed) = (array.copy(env)?, false);
    let changes = |&value: &f64| !Scalar::Float(value).same_value(replace(value).into());
    for plane in copy.buffer_mut().planes[..=IMAG].iter_mut().flatten() {
        env.count_operations(plane.len())?;
        if plane.par_chunks(CHUNK).any(|chunk| chunk.iter().any(changes)) {
            let mut new = Plane::zeros(env, plane.len())?;
            new.par_iter_mut().zip(&plane[..]).with_min_len(CHUNK).for_each(|(slot, &value)| *slot = replace(value));
            (*plane, has_changed) = (Arc::new(new), true);
        }
    }
    Ok(has_changed.then(|| copy.in_row_major_order(array.is_row_major_in_numpy())))
}

fn holds_every_value(dtype: Dtype) -> bool {
    dtype.is_integer() || dtype.part() == Dtype::Float64
}

/// The array with its values rounded to `dtype`. `None` if that changes none.
fn rounded(env: &Env, array: &Array, dtype: Dtype) -> Result<Option<Array>> {
    match () {
        _ if holds_every_value(dtype) => Ok(None),
        _ if array.dtype.is_integer() => rounded(env, &Array::float(env, array.item()?.to_f64())?, dtype),
        _ => replaced(env, array, |value| dtype.cast(value)),
    }
}

/// The array with its values rounded to its own dtype.
pub(super) fn stored(env: &Env, array: &Array) -> Result<Array> {
    Ok(rounded(env, array, array.dtype)?.unwrap_or_else(|| array.clone()))
}

/// The array as an operand for a result of `dtype`.
///
/// A cast to float32 is not applied while the values stay in float32, where it is one rounding error among others. To
/// an integer or to float64 it matters, as in `x - x.astype(np.float32)`.
pub(super) fn with_cast_applied(env: &Env, array: &Array, dtype: Dtype) -> Result<Array> {
    if array.buffer().has_pending_cast && holds_every_value(dtype) { stored(env, array) } else { Ok(array.clone()) }
}

/// The array with an infinity, or what its dtype has instead, for each value past its range. `None` if it has none.
pub(super) fn overflowed(env: &Env, array: &Array) -> Result<Option<Array>> {
    let dtype = array.dtype;
    if holds_every_value(dtype) {
        return Ok(None);
    }
    replaced(env, array, |value| if dtype.round(value).is_finite() { value } else { dtype.cast(value) })
}

/// Runs `operation` on the operands as numpy stores them. A Python number is stored in the `common` dtype.
///
/// A kernel may keep a computed value or a Python number in a wider type, so some samples do.
pub(super) fn on_stored_values(
    env: &Env,
    operands: &[&Array],
    common: Dtype,
    operation: impl Fn(&[&Array]) -> Result<Array>,
) -> Result<Array> {
    let stored = |&operand: &&Array| match operand.form == Form::Python {
        is_number if env.takes_other_choice() && (is_number || operand.provenance().is_rounded) => Ok(None),
        is_number => rounded(env, operand, if is_number { common } else { operand.dtype }),
    };
    let stored = operands.iter().map(stored).collect::<Result<Vec<_>>>()?;
    operation(&operands.iter().zip(&stored).map(|(&own, stored)| stored.as_ref().unwrap_or(own)).collect::<Vec<_>>())
}
