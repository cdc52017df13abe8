//! Batched matrix products. Every other product is lowered to this one.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder, s};

use super::array::*;
use super::cast::{cast, widen, wrapper};
use super::complex::{join_parts, part_of};
use super::elementwise::map;
use super::env::Env;
use super::error::Result;
use super::functions::ufunc;
use super::steps::Reported;
use super::sum::sum;
use crate::dtype::{Dtype, Scalar};
use crate::rounding::Step;

/// The rows of one task. Packing the right operand again for each is then a small part of the work.
const TILE_ROWS: usize = 256;

/// `[B, M, K]` times `[B, K, N]`, with a result of this dtype.
pub(super) fn batched_product(env: &Env, a: &Array, b: &Array, dtype: Dtype) -> Result<Array> {
    let terms = env.reductions.terms(a.shape()[2]);
    let (a, b) = (&a.sliced(2, terms.start, terms.len()), &b.sliced(1, terms.start, terms.len()));
    if dtype.is_integer() {
        return integer_product(env, a, b, dtype);
    }
    if !dtype.is_complex() {
        return real_product(env, &widen(env, a, dtype)?, &widen(env, b, dtype)?);
    }
    let (a, b) = (widen(env, a, dtype)?, widen(env, b, dtype)?);
    let product = |left, right| real_product(env, &part_of(env, &a, left)?, &part_of(env, &b, right)?);
    let real = ufunc(env, "subtract", &[&product(REAL, REAL)?, &product(IMAG, IMAG)?])?;
    let imaginary = ufunc(env, "add", &[&product(REAL, IMAG)?, &product(IMAG, REAL)?])?;
    join_parts(env, &real, &imaginary, dtype)
}

fn integer_product(env: &Env, a: &Array, b: &Array, dtype: Dtype) -> Result<Array> {
    let largest = |array: &Array| {
        let mut largest = 0f64;
        array
            .for_each(env, |value| {
                largest = largest.max(value.to_f64().abs());
                Ok(())
            })
            .map(|()| largest)
    };
    // Below this, float64 is exact and far faster.
    if largest(a)? * largest(b)? * (a.shape()[2] as f64) < 2f64.powi(53) {
        let (a, b) = (widen(env, a, Dtype::Float64)?, widen(env, b, Dtype::Float64)?);
        let (exact, wrap) = (
            Array::new(
                Dtype::Float64,
                shape_of(&a, &b),
                exact_product(env, &a, &b)?,
                a.provenance().merge(b.provenance()),
            )?,
            wrapper(dtype),
        );
        return map(env, &[&exact], dtype, Step::Exact, move |sum: Scalar, _| Scalar::Int(wrap(sum.to_f64() as i128)));
    }
    let (&[batch, rows, depth], columns) = (a.shape(), b.shape()[2]) else { unreachable!("the operands have rank 3") };
    let a = cast(env, a, dtype)?.reshape(env, vec![batch, rows, depth, 1])?;
    let b = cast(env, b, dtype)?.reshape(env, vec![batch, 1, depth, columns])?;
    sum(env, &ufunc(env, "multiply", &[&a, &b])?, &[2])
}

/// A batch of real matrices.
struct Matrices(Snapshot);

impl Matrices {
    fn of(env: &Env, array: &Array) -> Result<Self> {
        let goes_backward = array.layout.strides.iter().any(|&stride| stride < 0);
        Ok(Self(if goes_backward { array.copy(env)?.snapshot() } else { array.snapshot() }))
    }

    fn get(&self, batch: usize) -> ArrayView2<'_, f64> {
        let (Layout { shape, strides, offset }, plane) = (&self.0.layout, self.0.planes[REAL].as_deref());
        let values = plane.map_or(&[][..], |plane| &plane[(offset + batch as isize * strides[0]) as usize..]);
        let shape = (shape[1], shape[2]).strides((strides[1] as usize, strides[2] as usize));
        ArrayView2::from_shape(shape, values).expect("a layout lies within its plane")
    }
}

fn shape_of(a: &Array, b: &Array) -> Vec<usize> {
    vec![a.shape()[0], a.shape()[1], b.shape()[2]]
}

fn real_product(env: &Env, a: &Array, b: &Array) -> Result<Array> {
    let (step, operands) = Reported::new(env, Step::Product(a.shape()[2]), &[a, b], a.dtype)?;
    step.result(a.dtype, shape_of(a, b), exact_product(env, &operands[0], &operands[1])?)
}

fn exact_product(env: &Env, a: &Array, b: &Array) -> Result<Planes> {
    let (&[batch, rows, depth], columns) = (a.shape(), b.shape()[2]) else { unreachable!("the operands have rank 3") };
    let (size, wanted) = (size_of_shape(&shape_of(a, b)), planes_for(Dtype::Float64));
    drop(env.reserve(size)?);
    env.count_operations(size.saturating_mul(depth) / 64)?;
    if size == 0 || depth == 0 {
        return produce(env, (size, usize::MAX), wanted, &|_, _, _| ());
    }
    let (a, b) = (Matrices::of(env, a)?, Matrices::of(env, b)?);
    // Small matrices go several to a task.
    let task_rows = if rows >= TILE_ROWS { TILE_ROWS } else { (TILE_ROWS / rows).min(batch.div_ceil(16)) * rows };
    produce(env, (size, task_rows * columns), wanted, &|start, out, _| {
        let (mut row, mut rest) = (start / columns, &mut *out[REAL]);
        while !rest.is_empty() {
            let count = (rows - row % rows).min(rest.len() / columns);
            let (tile, (a, b)) = (rest.split_off_mut(..count * columns), (a.get(row / rows), b.get(row / rows)));
            let a = a.slice(s![row % rows..row % rows + count, ..]);
            match tile.unwrap_or_default() {
                [only] => *only = a.row(0).dot(&b.column(0)),
                tile => {
                    let mut tile = ArrayViewMut2::from_shape((count, columns), tile).expect("a tile is whole rows");
                    general_mat_mul(1.0, &a, &b, 0.0, &mut tile);
                }
            }
            row += count;
        }
    })
}
