//! Batched matrix products, and their errors. Every other product is lowered to this one.
//!
//! The errors are those of a sum. The sums of squares that they need are matrix products too.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder, s};

use super::array::*;
use super::cast::{cast, widen, wrapper};
use super::complex::{join_parts, part_of};
use super::elementwise::{Rounding, map};
use super::env::Env;
use super::error::Result;
use super::functions::ufunc;
use super::rounding::{Errors, Precision, RoundingModel};
use super::sum::sum;
use crate::cpu::Cpu;
use crate::dtype::{Dtype, Scalar};

/// The rows of one task. Packing the right operand again for each is then a small part of the work.
const TILE_ROWS: usize = 256;
/// How often a sum is looked at on its way, to find its largest partial sum.
const CHECKPOINTS: usize = 4;

/// `[B, M, K]` times `[B, K, N]`, with a result of this dtype.
pub(super) fn batched_product(env: &Env, a: &Array, b: &Array, dtype: Dtype) -> Result<Array> {
    let terms = env.reductions.terms(a.shape()[2]);
    let (a, b) = (&a.sliced(2, terms.start, terms.len()), &b.sliced(1, terms.start, terms.len()));
    if dtype.is_integer() {
        return integer_product(env, a, b, dtype);
    }
    if !dtype.is_complex() {
        return real_product(env, &widen(env, a, dtype)?, &widen(env, b, dtype)?, env.rounding);
    }
    let (a, b) = (widen(env, a, dtype)?, widen(env, b, dtype)?);
    let product = |left, right| real_product(env, &part_of(env, &a, left)?, &part_of(env, &b, right)?, env.rounding);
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
    if largest(a)? * largest(b)? * (a.shape()[2] as f64) < 2f64.powi(53) && !a.has_errors() && !b.has_errors() {
        let (a, b) = (widen(env, a, Dtype::Float64)?, widen(env, b, Dtype::Float64)?);
        let (exact, wrap) = (real_product(env, &a, &b, None)?, wrapper(dtype));
        return map(env, &[&exact], dtype, Rounding::None, move |sum: Scalar, _| {
            Scalar::Int(wrap(sum.to_f64() as i128))
        });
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

    /// What `function` makes of each value and its errors.
    fn derived(env: &Env, array: &Array, function: impl Fn(f64, Errors) -> f64 + Sync) -> Result<Self> {
        let source = array.snapshot();
        let wanted = planes_for(Dtype::Float64, false, false);
        let planes = produce(env, (array.size(), CHUNK), wanted, &|start, out, [scratch, ..]| {
            let chunk = source.read(start, out[REAL].len(), scratch);
            (0..chunk.len()).for_each(|at| out[REAL][at] = function(chunk.planes[REAL][at], chunk.errors(at)));
        })?;
        Ok(Self(Snapshot { dtype: Dtype::Float64, layout: Layout::row_major(array.shape().to_vec()), planes }))
    }

    fn get(&self, batch: usize) -> ArrayView2<'_, f64> {
        let (Layout { shape, strides, offset }, plane) = (&self.0.layout, self.0.planes[REAL].as_deref());
        let values = plane.map_or(&[][..], |plane| &plane[(offset + batch as isize * strides[0]) as usize..]);
        let shape = (shape[1], shape[2]).strides((strides[1] as usize, strides[2] as usize));
        ArrayView2::from_shape(shape, values).expect("a layout lies within its plane")
    }
}

/// Some rows of one matrix of the result.
struct Tile {
    batch: usize,
    rows: std::ops::Range<usize>,
}

impl Tile {
    /// Adds the product of these terms to `out`.
    fn add_product(&self, (a, b): (&Matrices, &Matrices), terms: std::ops::Range<usize>, out: &mut [f64]) {
        let (a, b) = (a.get(self.batch), b.get(self.batch));
        let (a, b) = (a.slice(s![self.rows.clone(), terms.clone()]), b.slice(s![terms, ..]));
        if let [only] = out {
            return *only += a.row(0).dot(&b.column(0));
        }
        let mut out = ArrayViewMut2::from_shape((a.nrows(), b.ncols()), out).expect("a tile is whole rows");
        general_mat_mul(1.0, &a, &b, 1.0, &mut out);
    }
}

fn real_product(env: &Env, a: &Array, b: &Array, model: Option<RoundingModel>) -> Result<Array> {
    let (&[batch, rows, depth], columns) = (a.shape(), b.shape()[2]) else { unreachable!("the operands have rank 3") };
    let (shape, provenance) = (vec![batch, rows, columns], a.provenance().merge(b.provenance()).inexact());
    let size = size_of_shape(&shape);
    drop(env.reserve(size)?);
    env.count_operations(size.saturating_mul(depth) / 64)?;
    if size == 0 || depth == 0 {
        return Array::zeros(env, a.dtype, shape);
    }
    let values = (Matrices::of(env, a)?, Matrices::of(env, b)?);
    let estimate = model.map(|model| Estimate::new(env, a, b, model)).transpose()?;
    let wanted = planes_for(a.dtype, model.is_some_and(|model| !model.is_worst_case), model.is_some());
    // Small matrices go several to a task.
    let task_rows = if rows >= TILE_ROWS { TILE_ROWS } else { (TILE_ROWS / rows).min(batch.div_ceil(16)) * rows };
    let planes = produce(env, (size, task_rows * columns), wanted, &|start, out, [[peaks, ..], ..]| {
        let (first_row, mut done) = (start / columns, 0);
        while done < out[REAL].len() / columns {
            let row = (first_row + done) % rows;
            let count = (rows - row).min(out[REAL].len() / columns - done);
            let tile = Tile { batch: (first_row + done) / rows, rows: row..row + count };
            let mut part =
                out.each_mut().map(|plane| plane.get_mut(done * columns..(done + count) * columns).unwrap_or_default());
            match &estimate {
                Some(estimate) => estimate.fill(&tile, (&values.0, &values.1), &mut part, peaks),
                None => tile.add_product((&values.0, &values.1), 0..depth, part[REAL]),
            }
            done += count;
        }
    })?;
    Array::new(a.dtype, shape, planes, provenance)
}

/// What the errors of a product are computed from.
struct Estimate {
    model: RoundingModel,
    depth: usize,
    /// The products of these pairs add up to the square of `own`, apart from the peak's part.
    squared: Vec<(Matrices, Matrices)>,
    /// The products of these add up to the errors that add in full.
    linear: Vec<(Matrices, Matrices)>,
    /// The unit roundoff with which each operand is rounded first, or 0.
    operand_roundoff: [f64; 2],
    /// Units that multiply narrow operands may truncate their sums.
    truncates: bool,
}

impl Estimate {
    fn new(env: &Env, a: &Array, b: &Array, model: RoundingModel) -> Result<Self> {
        let (depth, widest) = (a.shape()[2], a.provenance().merge(b.provenance()).widest_input);
        let by_inputs = widest.and_then(|dtype| Precision::of(if dtype.bits() < 16 { Dtype::Bfloat16 } else { dtype }));
        let precision =
            model.operands.or(by_inputs.filter(|own| own.is_coarser_than(model.compute))).unwrap_or(model.compute);
        let operand_roundoff = [a, b].map(|operand| {
            let own = operand.provenance().widest_input.and_then(Precision::of);
            let is_rounded = operand.has_errors() || own.is_some_and(|own| precision.is_coarser_than(own));
            if is_rounded { precision.unit_roundoff() } else { 0.0 }
        });
        let least = precision.format.min_normal();
        let errors_of = |side: usize| {
            move |value: f64, errors: Errors| {
                let rounding = if value == 0.0 { 0.0 } else { operand_roundoff[side] * value.abs().max(least) };
                model.add_rounding(errors, rounding)
            }
        };
        let magnitudes = |operand| Matrices::derived(env, operand, |value, _| value.abs());
        let squares = |operand| Matrices::derived(env, operand, |value, _| value * value);
        let (mut squared, mut linear) = (Vec::new(), Vec::new());
        let (of_a, of_b) = (errors_of(0), errors_of(1));
        if model.is_worst_case {
            let left =
                move |value: f64, errors| of_a(value, errors).total() + model.worst_sum_error(depth, value.abs());
            linear.push((Matrices::derived(env, a, left)?, magnitudes(b)?));
        } else {
            let per_square = model.sum_error(depth, 0.0, 1.0).powi(2);
            let left = move |value: f64, errors| of_a(value, errors).own.powi(2) + per_square * value * value;
            squared.push((Matrices::derived(env, a, left)?, squares(b)?));
            if operand_roundoff[1] > 0.0 {
                squared
                    .push((squares(a)?, Matrices::derived(env, b, |value, errors| of_b(value, errors).own.powi(2))?));
            }
            if a.has(SHARED) {
                linear.push((Matrices::derived(env, a, |_, errors| errors.shared)?, magnitudes(b)?));
            }
        }
        if b.has(SHARED) || model.is_worst_case && operand_roundoff[1] > 0.0 {
            linear.push((magnitudes(a)?, Matrices::derived(env, b, |value, errors| of_b(value, errors).shared)?));
        }
        let truncates = precision.is_coarser_than(Precision::float32()) && precision.is_coarser_than(model.accumulate);
        Ok(Self { model, depth, squared, linear, operand_roundoff, truncates })
    }

    fn fill(&self, tile: &Tile, values: (&Matrices, &Matrices), out: &mut ChunkMut, peaks: &mut Vec<f64>) {
        let ([sums, _, own, shared, _], model, depth) = (out, self.model, self.depth);
        peaks.clear();
        peaks.resize(sums.len(), 0.0);
        let segment = depth.div_ceil(CHECKPOINTS).max(64);
        for start in (0..depth).step_by(segment) {
            tile.add_product(values, start..depth.min(start + segment), sums);
            peaks
                .iter_mut()
                .zip(&**sums)
                .for_each(|(peak, sum)| *peak = if sum.abs() > *peak { sum.abs() } else { *peak });
        }
        self.linear.iter().for_each(|(a, b)| tile.add_product((a, b), 0..depth, shared));
        self.squared.iter().for_each(|(a, b)| tile.add_product((a, b), 0..depth, own));
        if !model.is_worst_case {
            let per_peak = model.sum_error(depth, 1.0, 0.0);
            let truncation = if self.truncates { depth as f64 * model.accumulate.unit_roundoff() / 48.0 } else { 0.0 };
            // Hardware may flush each subnormal term to zero.
            let least = model.compute.format.min_normal();
            for ((own, shared), &peak) in own.iter_mut().zip(shared.iter_mut()).zip(&*peaks) {
                let flushed = if peak < depth as f64 * least { peak / model.sigmas } else { 0.0 };
                (*own, *shared) = ((*own + (per_peak * peak).powi(2)).sqrt() + *shared + flushed, truncation * peak);
            }
            self.add_drift(tile, values, sums, peaks, shared);
        }
        for (at, _) in sums.iter().enumerate().filter(|(_, sum)| !sum.is_finite()) {
            [&mut **own, &mut **shared]
                .into_iter()
                .filter_map(|plane| plane.get_mut(at))
                .for_each(|error| *error = 0.0);
        }
    }

    /// Equal terms all round the same way, so their errors do not cancel. For a row of such terms, this really adds
    /// them in the accumulator's type. That would be too slow for every row.
    fn add_drift(&self, tile: &Tile, (a, b): (&Matrices, &Matrices), sums: &[f64], peaks: &[f64], shared: &mut [f64]) {
        let (a, b, model) = (a.get(tile.batch), b.get(tile.batch), self.model);
        let mut rows = tile.rows.clone().enumerate().filter(|&(_, row)| is_repetitive(a.row(row).iter())).peekable();
        if rows.peek().is_none() || !b.columns().into_iter().any(|column| is_repetitive(column.iter())) {
            return;
        }
        let (columns, b) = (b.ncols(), b.as_standard_layout());
        let b = b.as_slice().unwrap_or_default();
        for (number, row) in rows {
            let mut rounded = vec![0.0; columns];
            let slots = &mut rounded[..];
            Cpu::best().run(
                #[inline(always)]
                move || {
                    for (&factor, others) in a.row(row).iter().zip(b.chunks(columns)) {
                        slots
                            .iter_mut()
                            .zip(others)
                            .for_each(|(sum, other)| *sum = model.accumulate.round(*sum + factor * other));
                    }
                },
            );
            for (at, rounded) in (number * columns..).zip(rounded) {
                let operands = (self.operand_roundoff[0] + self.operand_roundoff[1]) * sums[at].abs() / model.sigmas;
                let sum_error = model.sum_error(self.depth, peaks[at], 0.0);
                shared[at] += model.drift_error((rounded - sums[at]).abs(), sum_error) + operands;
            }
        }
    }
}

/// Whether, among the first values that are not zero, many equal one of the few before them.
fn is_repetitive<'a>(values: impl Iterator<Item = &'a f64>) -> bool {
    let (mut recent, mut count, mut repeats) = ([0.0; 4], 0, 0);
    for &value in values.filter(|&&value| value != 0.0).take(64) {
        repeats += usize::from(recent.contains(&value));
        recent[count % 4] = value;
        count += 1;
    }
    count >= 8 && 3 * repeats >= count
}
