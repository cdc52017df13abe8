//! Takes complex arrays apart and joins them again, so that linear operations need only a real version.

use super::array::*;
use super::elementwise::map;
use super::env::Env;
use super::error::Result;
use crate::dtype::{Dtype, Scalar};
use crate::rounding::Step;

/// The `REAL` or the `IMAG` part.
pub(super) fn part_of(env: &Env, array: &Array, part: usize) -> Result<Array> {
    if !array.dtype.is_complex() {
        let zeros = || Ok(Array::zeros(env, array.dtype, array.shape().to_vec())?.with_form(array.form));
        return if part == REAL { Ok(array.clone()) } else { zeros() };
    }
    let mut taken = array.with_buffer(|buffer| {
        buffer.planes.swap(REAL, part);
        (buffer.planes[IMAG], buffer.is_row_major_in_numpy) = (None, false);
    });
    taken.dtype = array.dtype.part();
    Ok(taken.possibly_a_view_of(array))
}

pub(super) fn join_parts(env: &Env, real: &Array, imaginary: &Array, dtype: Dtype) -> Result<Array> {
    let join = |real: Scalar, imaginary: Scalar| Scalar::Complex(real.to_f64(), imaginary.to_f64());
    map(env, &[real, imaginary], dtype, Step::Exact, join)
}
