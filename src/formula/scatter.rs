//! Adds values into chosen places, where a place may be chosen many times.

use super::array::*;
use super::cast::wrapper;
use super::complex::{join_parts, part_of};
use super::env::Env;
use super::error::Result;
use super::steps::Reported;
use super::sum::accurate_sum;
use super::value::promoted;
use crate::dtype::Scalar;
use crate::rounding::Step;

/// `np.add.at`.
pub(super) fn add_at(env: &Env, array: &Array, places: &Places, values: &Array) -> Result<()> {
    let values = promoted(env, values, array.dtype)?.broadcast_to(&places.layout.shape)?.copy(env)?;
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
    let (dtype, count, most) = (current.dtype, values.size(), groups.iter().map(|group| group.len()).max());
    let step = Step::Sum(most.unwrap_or(0) + 1);
    let (Reported { provenance, loss }, _) = Reported::new(env, step, &[current, values], dtype)?;
    let sources = [current.snapshot(), values.snapshot()];
    let planes =
        produce(env, (groups.len(), CHUNK), planes_for(dtype), &|start, out, [first, second, [terms, ..]]| {
            let (current, values) = (sources[0].read(0, count, first), sources[1].read(0, count, second));
            for (at, group) in groups[start..][..out[REAL].len()].iter().enumerate() {
                terms.clear();
                terms.push(current.planes[REAL][group[0]]);
                terms.extend(group.iter().map(|&position| values.planes[REAL][position]));
                if dtype.is_integer() {
                    store(
                        out,
                        at,
                        Scalar::Int(wrapper(dtype)(terms.iter().map(|&term| integer_of(dtype, term)).sum())),
                    );
                } else {
                    out[REAL][at] = accurate_sum(terms);
                    loss.iter().for_each(|loss| loss.add_up(1, terms, &mut out[REAL][at..=at]));
                }
            }
        })?;
    Array::new(dtype, vec![groups.len()], planes, provenance)
}
