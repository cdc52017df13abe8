//! Indices from a sort or a search. They remember their keys, since a kernel may choose any index whose key ties.

use std::cmp::Ordering;
use std::sync::Arc;

use super::array::*;
use super::env::Env;
use super::error::{Result, unsupported};
use super::lanes::{Lanes, last_axis_to};
use crate::dtype::{Dtype, Scalar};
use crate::rounding::{Provenance, Ranking};

/// The keys that some indices were chosen by.
pub(super) struct Keys {
    /// Its last axes are the lanes.
    values: Snapshot,
    lane_length: usize,
    /// Equal keys must keep their order.
    is_stable: bool,
}

/// numpy's order for sorting, in which NaN comes last.
#[inline]
pub(super) fn sort_order(left: Scalar, right: Scalar) -> Ordering {
    match (left, right) {
        (Scalar::Int(left), Scalar::Int(right)) => left.cmp(&right),
        _ => left.to_f64().partial_cmp(&right.to_f64()).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan())),
    }
}

/// The index of the first greatest or least element. A NaN wins either way.
pub(super) fn extreme_index(lane: &Chunk, wanted: Ordering) -> usize {
    if lane.dtype.is_integer() {
        return (1..lane.len())
            .fold(0, |best, at| if sort_order(lane.get(at), lane.get(best)) == wanted { at } else { best });
    }
    let (sign, mut best) = (f64::from(wanted as i8), (0, f64::NEG_INFINITY));
    for (at, &value) in lane.planes[REAL].iter().enumerate() {
        if value.is_nan() {
            return at;
        } else if value * sign > best.1 {
            best = (at, value * sign);
        }
    }
    best.0
}

pub(super) fn refuse_complex(keys: &Array) -> Result<()> {
    if keys.dtype.is_complex() { Err(unsupported("ordering complex values")) } else { Ok(()) }
}

/// `choose` writes the indices for one lane of keys.
fn rank(
    env: &Env,
    (keys, lanes): (&Array, &Lanes),
    shape: Vec<usize>,
    is_stable: bool,
    choose: impl Fn(&Chunk, &mut [f64]) + Sync,
) -> Result<Array> {
    refuse_complex(keys)?;
    let results = size_of_shape(&shape[lanes.outer_shape.len()..]);
    let planes = lanes.map(env, results, [true, false, true], |number, lane, out| {
        choose(lane, out[REAL]);
        out[LANE].fill((number + 1) as f64);
    })?;
    let indices = Array::new(Dtype::Int64, shape, planes, Provenance::EXACT)?;
    let keys = Keys { values: lanes.source.clone(), lane_length: lanes.length, is_stable };
    indices.buffer_mut().ranking = Some(Arc::new(keys));
    Ok(indices)
}

pub(super) fn arg_extreme(env: &Env, keys: &Array, axes: &[usize], wanted: Ordering) -> Result<Array> {
    let lanes = Lanes::of(keys, axes);
    let takes_last = env.takes_other_choice();
    rank(env, (keys, &lanes), lanes.outer_shape.clone(), false, |lane, out| {
        let first = extreme_index(lane, wanted);
        let last = || (first..lane.len()).rfind(|&at| lane.get(at).same_value(lane.get(first))).unwrap_or(first);
        out[0] = slot_of(if takes_last { last() } else { first } as i128);
    })
}

/// The true order is the stable one. `is_stable` says whether a kernel's must be too.
pub(super) fn argsort(env: &Env, keys: &Array, axis: usize, is_stable: bool) -> Result<Array> {
    let lanes = Lanes::of(keys, &[axis]);
    env.count_operations(keys.size().saturating_mul(lanes.length.max(1).ilog2() as usize))?;
    let _sort_buffer = env.reserve(lanes.length)?;
    let reverses_ties = env.takes_other_choice() && !is_stable;
    let indices = rank(env, (keys, &lanes), lanes.full_shape(), is_stable, |lane, out| {
        let indices: &mut [u64] = bytemuck::cast_slice_mut(out);
        indices.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
        if reverses_ties {
            indices.reverse();
        }
        indices.sort_by(|&left, &right| sort_order(lane.get(left as usize), lane.get(right as usize)));
    })?;
    Ok(last_axis_to(&indices, axis))
}

impl Keys {
    /// `indices` is row-major, and some of its elements were chosen by these keys.
    pub(super) fn ranking_of(&self, env: &Env, indices: &Array) -> Result<Ranking> {
        let Snapshot { dtype, layout, planes } = self.values.clone();
        let keys = Array::new(dtype, Vec::new(), planes, Provenance::EXACT)?.view(layout).copy(env)?;
        let keys =
            keys.with_planes(vec![keys.size() / self.lane_length.max(1), self.lane_length], keys.snapshot().planes);
        let lanes = [indices.buffer().planes[LANE].clone(), None, None];
        let lanes = Array::new(Dtype::Float64, indices.shape().to_vec(), lanes, Provenance::EXACT)?;
        Ok(Ranking {
            keys: keys.to_tensor(env, "keys")?,
            lanes: lanes.to_tensor(env, "lanes")?,
            is_stable: self.is_stable,
        })
    }
}
