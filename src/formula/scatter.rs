//! Adds values into chosen places, where a place may be chosen many times.

use super::array::*;
use super::cast::wrapper;
use super::complex::{join_parts, part_of};
use super::env::Env;
use super::error::Result;
use super::sum::Statistics;
use super::value::promoted;
use crate::dtype::Scalar;

/// `np.add.at`.
pub(super) fn add_at(env: &Env, array: &Array, places: &Places, values: &Array) -> Result<()> {
    let values = promoted(env, values, array.dtype)?.broadcast_to(env, &places.layout.shape)?.copy(env)?;
    let current = array.gather(env, places)?;
    let _reservation = env.reserve(values.size().saturating_mul(3))?;
    let offsets = places.offsets(0, values.size(), &mut Scratch::default());
    let mut order: Vec<usize> = (0..offsets.len()).collect();
    order.sort_by_key(|&at| offsets[at]);
    let groups: Vec<&[usize]> = order.chunk_by(|&left, &right| offsets[left] == offsets[right]).collect();
    let totals = |part| group_totals(env, &groups, &part_of(env, &current, part)?, &part_of(env, &values, part)?);
    let totals = if array.dtype.is_complex() {
        join_parts(env, &totals(REAL)?, &totals(IMAG)?, array.dtype)?
    } else {
        totals(REAL)?
    };
    let distinct = Array::of_indices(env, groups.len(), |group| offsets[groups[group][0]])?;
    let layout = Layout { shape: vec![groups.len()], strides: vec![0], offset: 0 };
    array.scatter(env, &Places { layout, extra_offsets: Some(distinct.snapshot()) }, &totals)
}

/// For each group of positions, what its place holds now plus its values. Both arrays are row-major.
fn group_totals(env: &Env, groups: &[&[usize]], current: &Array, values: &Array) -> Result<Array> {
    let (dtype, model, count) = (current.dtype, env.rounding, values.size());
    let has_errors = model.is_some() && (!dtype.is_integer() || current.has_errors() || values.has_errors());
    let sources = [current.snapshot(), values.snapshot()];
    let planes = produce(
        env,
        (groups.len(), CHUNK),
        planes_for(dtype, false, has_errors),
        &|start, out, [first, second, _]| {
            let (current, values) = (sources[0].read(0, count, first), sources[1].read(0, count, second));
            for (at, group) in groups[start..][..out[REAL].len()].iter().enumerate() {
                let terms = [(&current, group[0])].into_iter().chain(group.iter().map(|&position| (&values, position)));
                if dtype.is_integer() {
                    let total = terms.clone().map(|(chunk, at)| integer_of(dtype, chunk.planes[REAL][at])).sum();
                    store(out, at, Scalar::Int(wrapper(dtype)(total)));
                    let shared = terms.map(|(chunk, at)| chunk.errors(at).total()).sum();
                    store_errors(out, at, super::rounding::Errors { own: 0.0, shared });
                    continue;
                }
                let (mut statistics, model) =
                    (Statistics::default(), model.unwrap_or(super::RoundingModel::for_output(dtype)));
                terms.for_each(|(chunk, at)| statistics.add(model, chunk.planes[REAL][at], chunk.errors(at)));
                store(out, at, Scalar::Float(statistics.value()));
                store_errors(out, at, statistics.errors(model));
            }
        },
    )?;
    Array::new(dtype, vec![groups.len()], planes, current.provenance().merge(values.provenance()).inexact())
}
