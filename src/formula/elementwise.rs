//! Applies a function to each element.

use super::array::*;
use super::env::Env;
use super::error::Result;
use super::steps::Reported;
use crate::dtype::{Dtype, Scalar};
use crate::rounding::{Provenance, Step};

/// `f64` is the fast case. `Scalar` serves integers and complex values too.
pub(super) trait Number: Copy {
    fn fill(out: &mut ChunkMut, operands: (&Chunk, &Chunk), function: impl Fn(Self, Self) -> Self);
}

impl Number for f64 {
    fn fill(out: &mut ChunkMut, (a, b): (&Chunk, &Chunk), function: impl Fn(Self, Self) -> Self) {
        let pairs = a.planes[REAL].iter().zip(b.planes[REAL]);
        out[REAL].iter_mut().zip(pairs).for_each(|(slot, (&a, &b))| *slot = function(a, b));
    }
}

impl Number for Scalar {
    fn fill(out: &mut ChunkMut, (a, b): (&Chunk, &Chunk), function: impl Fn(Self, Self) -> Self) {
        (0..a.len()).for_each(|at| store(out, at, function(a.get(at), b.get(at))));
    }
}

/// Applies a function of one or two operands, which broadcast. A function of one ignores its second argument.
pub(super) fn map<N: Number>(
    env: &Env,
    operands: &[&Array],
    dtype: Dtype,
    step: Step,
    function: impl Fn(N, N) -> N + Copy + Sync,
) -> Result<Array> {
    let shape = broadcast_shapes(operands.iter().map(|operand| operand.shape()))?;
    let (Reported { provenance, loss }, changed) = Reported::new(env, step, operands, dtype)?;
    let spread = |operand: &Array| Ok(operand.broadcast_to(&shape)?.snapshot());
    let sources = changed.iter().map(spread).collect::<Result<Vec<_>>>()?;
    let planes = produce(env, (size_of_shape(&shape), CHUNK), planes_for(dtype), &|start, out, [first, second, _]| {
        let count = out[REAL].len();
        let a = sources[0].read(start, count, first);
        let b = sources.get(1).map_or(a, |source| source.read(start, count, second));
        N::fill(out, (&a, &b), function);
        loss.iter().for_each(|loss| out.iter_mut().for_each(|plane| loss.change_result(plane)));
    })?;
    let is_row_major = operands.iter().all(|operand| operand.is_row_major_in_numpy());
    Ok(Array::new(dtype, shape, planes, provenance)?.in_row_major_order(is_row_major).scalar_if_no_axes())
}

/// Takes each element from `a` where the bool `condition` is true, and from `b` elsewhere. Both have one dtype.
pub(super) fn select(env: &Env, condition: &Array, a: &Array, b: &Array) -> Result<Array> {
    let shape = broadcast_shapes([condition.shape(), a.shape(), b.shape()])?;
    let spread = |operand: &Array| operand.broadcast_to(&shape).map(|spread| spread.snapshot());
    let sources = [spread(condition)?, spread(a)?, spread(b)?];
    let planes =
        produce(env, (size_of_shape(&shape), CHUNK), planes_for(a.dtype), &|start, out, [first, second, third]| {
            let count = out[REAL].len();
            let condition = sources[0].read(start, count, first);
            let (a, b) = (sources[1].read(start, count, second), sources[2].read(start, count, third));
            for at in 0..count {
                store(out, at, if condition.planes[REAL][at].to_bits() != 0 { a.get(at) } else { b.get(at) });
            }
        })?;
    Array::new(a.dtype, shape, planes, a.provenance().merge(b.provenance()).merge(Provenance::EXACT))
}
