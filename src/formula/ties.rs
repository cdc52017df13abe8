//! Indices from a sort or a search. Where keys tie within their errors, a kernel may choose any of them.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::array::*;
use super::elementwise::Number;
use super::env::Env;
use super::error::{Result, unsupported};
use super::lanes::{Lanes, last_axis_to};
use crate::dtype::{Dtype, Scalar};

/// The keys that some indices were chosen by.
pub(super) struct Ranking {
    keys: Snapshot,
    lane_length: usize,
    sigmas: f64,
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
    let planes =
        lanes.map(env, results, [true, false, false, false, env.rounding.is_some()], |number, lane, out| {
            choose(lane, out[REAL]);
            out[LANE].fill((number + 1) as f64);
        })?;
    let indices = Array::new(Dtype::Int64, shape, planes, super::rounding::Provenance::EXACT)?;
    indices.buffer_mut().ranking = env.rounding.map(|model| {
        Arc::new(Ranking { keys: lanes.source.clone(), lane_length: lanes.length, sigmas: model.sigmas, is_stable })
    });
    Ok(indices)
}

pub(super) fn arg_extreme(env: &Env, keys: &Array, axes: &[usize], wanted: Ordering) -> Result<Array> {
    let lanes = Lanes::of(keys, axes);
    rank(env, (keys, &lanes), lanes.outer_shape.clone(), false, |lane, out| {
        out[0] = slot_of(extreme_index(lane, wanted) as i128);
    })
}

/// The order is always the stable one. `is_stable` says whether a kernel's must be too.
pub(super) fn argsort(env: &Env, keys: &Array, axis: usize, is_stable: bool) -> Result<Array> {
    let lanes = Lanes::of(keys, &[axis]);
    env.count_operations(keys.size().saturating_mul(lanes.length.max(1).ilog2() as usize))?;
    let _sort_buffer = env.reserve(lanes.length)?;
    let indices = rank(env, (keys, &lanes), lanes.full_shape(), is_stable, |lane, out| {
        let indices: &mut [u64] = bytemuck::cast_slice_mut(out);
        indices.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
        indices.sort_by(|&left, &right| sort_order(lane.get(left as usize), lane.get(right as usize)));
    })?;
    Ok(last_axis_to(&indices, axis))
}

impl Ranking {
    fn ties(&self, lane: usize, ours: i128, theirs: i128) -> bool {
        let key = |index: i128| {
            let index = usize::try_from(index).ok().filter(|&index| index < self.lane_length)?;
            let mut scratch = Scratch::default();
            let chunk = self.keys.read(lane * self.lane_length + index, 1, &mut scratch);
            Some((chunk.get(0), self.sigmas * chunk.errors(0).total()))
        };
        let Some((ours, theirs)) = key(ours).zip(key(theirs)) else { return false };
        // Computed keys that agree in all 64 bits are one value, which a kernel rounds one way too.
        let spread = ours.1 + theirs.1;
        if ours.0.same_value(theirs.0) {
            !self.is_stable
        } else {
            spread.is_finite() && ours.0.distance(theirs.0) <= spread
        }
    }

    /// The positions at which the kernel's index is another than ours, and is just as right.
    ///
    /// `ours` holds the formula's indices and their lanes. If a lane gives one index for two ranks, none of its
    /// indices is accepted.
    pub(super) fn accepted(&self, ours: &Chunk, theirs: &[i128]) -> Vec<usize> {
        let our_index = |at: usize| integer_of(ours.dtype, ours.planes[REAL][at]);
        let lane_of = |at: usize| (ours.planes[LANE][at] as usize).checked_sub(1);
        let is_tie = |&at: &usize| {
            theirs[at] != our_index(at) && lane_of(at).is_some_and(|lane| self.ties(lane, our_index(at), theirs[at]))
        };
        let mut tied: Vec<usize> = (0..theirs.len()).filter(is_tie).collect();
        let lanes: HashSet<_> = tied.iter().map(|&at| lane_of(at)).collect();
        let (mut ranks, mut repeating) = (HashMap::new(), HashSet::new());
        for at in (0..theirs.len()).filter(|&at| lanes.contains(&lane_of(at))) {
            if *ranks.entry((lane_of(at), theirs[at])).or_insert(our_index(at)) != our_index(at) {
                repeating.insert(lane_of(at));
            }
        }
        tied.retain(|&at| !repeating.contains(&lane_of(at)));
        tied
    }
}
