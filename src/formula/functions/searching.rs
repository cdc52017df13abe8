//! Sorting and searching.

use super::moving::along_axis;
use super::{Call, Function, function, method, ufunc};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::*;
use crate::formula::cast::cast;
use crate::formula::error::{Result, invalid};
use crate::formula::index::{self, Index, nonzero, take};
use crate::formula::scatter::add_at;
use crate::formula::stored::{on_stored_values, stored};
use crate::formula::sum::{cumulative_sum, sum};
use crate::formula::ties::{argsort, refuse_complex, sort_order};
use crate::formula::value::{Value, concatenate};

const SORT: &str = "a, axis=-1, kind=None, *, stable=None";
const PARTITION: &str = "a, kth, axis=-1";

pub(super) const FUNCTIONS: &[Function] = &[
    function("np.sort", SORT, sort),
    method("np.argsort", SORT, |call| Ok(sorting_indices(call)?.0.into())),
    // numpy promises no order on either side of the kth element, so a sort is a right answer.
    function("np.partition", PARTITION, sort),
    method("np.argpartition", PARTITION, |call| Ok(sorting_indices(call)?.0.into())),
    method("np.nonzero", "a", |call| match call.array("a")? {
        array if array.rank() == 0 => Err(invalid("`nonzero` does not take an array with no axes")),
        array => Value::tuple(nonzero(call.env, &array)?),
    }),
    function("np.flatnonzero", "a", |call| Ok(nonzero(call.env, &call.array("a")?.flat(call.env)?)?.remove(0).into())),
    function("np.argwhere", "a", |call| {
        let (env, array) = (call.env, call.array("a")?);
        if array.rank() == 0 {
            return Ok(Array::zeros(env, Dtype::Int64, vec![Value::Array(array).is_true()?.into(), 0])?.into());
        }
        let columns = nonzero(env, &array)?.into_iter().map(|column| column.reshape(env, vec![column.size(), 1]));
        Ok(concatenate(env, &columns.collect::<Result<Vec<_>>>()?, 1)?.into())
    }),
    method("np.searchsorted", "a, v, side='left'", search_sorted),
    function("np.isin", "element, test_elements, *, invert=False", is_in),
    function("np.bincount", "x, weights=None, minlength=0", bin_count),
    function("np.unique", "ar, return_index=False, return_inverse=False, return_counts=False", unique),
];

/// The indices that sort `a`, with that array and the axis.
fn sorting_indices(call: &Call) -> Result<(Array, Array, usize)> {
    let (array, axis) = call.along_axis("a")?;
    if let Some(ranks) = call.given("kth").filter(|_| array.size() > 0) {
        ranks.integers(call.env)?.into_iter().try_for_each(|kth| index::within(kth, array.shape()[axis]).map(drop))?;
    }
    Ok((argsort(call.env, &array, axis, is_stable(call)?)?, array, axis))
}

fn sort(call: &Call) -> Result<Value> {
    let (order, array, axis) = sorting_indices(call)?;
    Ok(index::read(call.env, &array, &along_axis(call.env, &array, order, axis)?)?.into())
}

fn is_stable(call: &Call) -> Result<bool> {
    let kind =
        call.given("kind").map(|_| call.word("kind", &["stable", "mergesort", "quicksort", "heapsort"])).transpose()?;
    Ok(call.flag("stable")? || matches!(kind, Some("stable" | "mergesort")))
}

fn vector(call: &Call, name: &str) -> Result<Array> {
    Some(call.array(name)?)
        .filter(|array| array.rank() == 1)
        .ok_or_else(|| invalid(format!("`{name}` must have one axis")))
}

/// Passes all the elements, in row-major order, to `read`.
fn with_elements<T>(call: &Call, array: &Array, read: impl FnOnce(Chunk) -> Result<T>) -> Result<T> {
    refuse_complex(array)?;
    read(array.copy(call.env)?.snapshot().read(0, array.size(), &mut Scratch::default()))
}

fn search_sorted(call: &Call) -> Result<Value> {
    let (sorted, wanted, is_left) =
        (vector(call, "a")?, call.array("v")?, call.word("side", &["left", "right"])? == "left");
    let search = |sorted: Chunk, values: Chunk| {
        let place = |at: usize| {
            let (mut low, mut high) = (0usize, sorted.len());
            while low < high {
                let (middle, order) = (low.midpoint(high), sort_order(sorted.get(low.midpoint(high)), values.get(at)));
                if order.is_lt() || order.is_eq() && !is_left { low = middle + 1 } else { high = middle }
            }
            Scalar::Int(low as i128)
        };
        Array::from_fn(call.env, Dtype::Int64, wanted.shape().to_vec(), place)
    };
    let places = on_stored_values(call.env, &[&sorted, &wanted], sorted.dtype, |operands| {
        with_elements(call, operands[0], |sorted| with_elements(call, operands[1], |values| search(sorted, values)))
    })?;
    Ok(places.scalar_if_no_axes().into())
}

fn is_in(call: &Call) -> Result<Value> {
    let (env, elements) = (call.env, call.array("element")?);
    let column = elements.reshape(env, [elements.shape(), &[1]].concat())?;
    let matches = ufunc(env, "equal", &[&column, &call.array("test_elements")?.flat(env)?])?;
    let found = sum(env, &matches, &[elements.rank()])?;
    Ok(if call.flag("invert")? { ufunc(env, "logical_not", &[&found])? } else { found }.into())
}

fn bin_count(call: &Call) -> Result<Value> {
    let (env, bins, mut length) = (call.env, vector(call, "x")?, call.get("minlength").length()?);
    bins.for_each(env, |bin| match bin {
        Scalar::Int(bin @ 0..) => {
            length = length.max((bin as usize).saturating_add(1));
            Ok(())
        }
        _ => Err(invalid("`bincount` takes integers of 0 or more")),
    })?;
    let (dtype, weights) = match call.given("weights") {
        Some(_) if vector(call, "weights")?.size() != bins.size() => {
            return Err(invalid("each value needs one weight"));
        }
        Some(_) if bins.size() > 0 => (Dtype::Float64, call.array("weights")?),
        _ => (Dtype::Int64, Value::Int(1).to_array(env)?),
    };
    let counts = Array::zeros(env, dtype, vec![length])?;
    add_at(env, &counts, &index::places(env, &counts, &[Index::Indices(cast(env, &bins, Dtype::Int64)?)])?, &weights)?;
    Ok(counts.into())
}

fn unique(call: &Call) -> Result<Value> {
    let (env, original) = (call.env, call.array("ar")?);
    let flat = stored(env, &original)?.flat(env)?;
    let order = argsort(env, &flat, 0, true)?.with_buffer(|buffer| buffer.planes[LANE] = None);
    let sorted = take(env, &flat, order.clone(), 0)?;
    let is_first = with_elements(call, &sorted, |sorted| {
        let is_first =
            |at: usize| Scalar::Int((at == 0 || sort_order(sorted.get(at - 1), sorted.get(at)).is_ne()).into());
        Array::from_fn(env, Dtype::Int64, vec![sorted.len()], is_first)
    })?;
    let starts = nonzero(env, &is_first)?.remove(0);
    let mut results = vec![take(env, &sorted, starts.clone(), 0)?];
    if call.flag("return_index")? {
        results.push(take(env, &order, starts.clone(), 0)?);
    }
    if call.flag("return_inverse")? {
        let groups = cumulative_sum(env, &is_first, 0)?;
        let (groups, inverse) = (
            ufunc(env, "subtract", &[&groups, &Value::Int(1).to_array(env)?])?,
            Array::zeros(env, Dtype::Int64, vec![flat.size()])?,
        );
        inverse.scatter(env, &index::places(env, &inverse, &[Index::Indices(order)])?, &groups)?;
        results.push(inverse.reshape(env, original.shape().to_vec())?);
    }
    if call.flag("return_counts")? {
        let size = flat.size();
        let bounds = concatenate(env, &[starts.clone(), Array::of_indices(env, 1, |_| size)?], 0)?;
        results.push(ufunc(env, "subtract", &[&bounds.sliced(0, 1, starts.size()), &starts])?);
    }
    if results.len() == 1 { Ok(results.remove(0).into()) } else { Value::tuple(results) }
}
