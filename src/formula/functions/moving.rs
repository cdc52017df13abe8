//! Functions that copy elements to other places.

use super::selecting::choose;
use super::shaping::with_leading_axes;
use super::{Call, Function, function, method, ufunc};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::*;
use crate::formula::env::Env;
use crate::formula::error::{Result, invalid, unsupported};
use crate::formula::index::{self, Index, take};
use crate::formula::value::{SequenceKind, Value, assemble, concatenate, promoted};

pub(super) const FUNCTIONS: &[Function] = &[
    function("np.copy", "a", copy_array),
    function(".copy", "a", |call| match call.get("a") {
        list if list.kind() == Some(SequenceKind::List) => Value::list(list.items(call.env)?),
        _ => copy_array(call),
    }),
    function("np.concatenate", "arrays, axis=0", |call| {
        let mut parts = call.arrays("arrays")?;
        if call.given("axis").is_none() {
            parts = parts.iter().map(|part| part.flat(call.env)).collect::<Result<_>>()?;
        }
        let axis = call.given("axis").map_or(Ok(0), Value::integer)?;
        Ok(concatenate(call.env, &parts, parts.first().map_or(Ok(0), |first| first.axis(axis))?)?.into())
    }),
    function("np.stack", "arrays, axis=0", |call| {
        let parts = call.arrays("arrays")?;
        let axis = axis_of_rank(call.integer("axis")?, parts.iter().map(Array::rank).min().unwrap_or(0) + 1)?;
        let lifted =
            |part: &Array| part.reshape(call.env, [&part.shape()[..axis], &[1], &part.shape()[axis..]].concat());
        Ok(concatenate(call.env, &parts.iter().map(lifted).collect::<Result<Vec<_>>>()?, axis)?.into())
    }),
    function("np.vstack", "tup", |call| stack_along(call, 2, |_| 0)),
    function("np.hstack", "tup", |call| stack_along(call, 1, |rank| usize::from(rank > 1))),
    method("np.repeat", "a, repeats, axis=None", repeat),
    function("np.tile", "A, reps", |call| {
        let (env, counts) = (call.env, call.get("reps").shape(call.env)?);
        let array = with_leading_axes(call, &call.array("A")?, counts.len())?;
        let counts = [vec![1; array.rank() - counts.len()], counts].concat();
        let pairs = || counts.iter().copied().zip(array.shape().iter().copied());
        let spaced = array.reshape(env, pairs().flat_map(|(_, length)| [1, length]).collect())?;
        let tiled = spaced.broadcast_to(&pairs().flat_map(<[usize; 2]>::from).collect::<Vec<_>>())?.copy(env)?;
        Ok(tiled.in_row_major_order(true).reshape(env, pairs().map(|(count, length)| count * length).collect())?.into())
    }),
    function("np.roll", "a, shift, axis=None", roll),
    function("np.pad", "array, pad_width, mode='constant', *, constant_values=0", pad),
    function("np.tril", "m, k=0", |call| triangle(call, |column_minus_row, k| column_minus_row <= k)),
    function("np.triu", "m, k=0", |call| triangle(call, |column_minus_row, k| column_minus_row >= k)),
    function("np.diff", "a, *, axis=-1", |call| {
        let (array, axis) = call.along_axis("a")?;
        let (length, name) =
            (array.shape()[axis].saturating_sub(1), if array.dtype == Dtype::Bool { "not_equal" } else { "subtract" });
        Ok(ufunc(call.env, name, &[&array.sliced(axis, 1, length), &array.sliced(axis, 0, length)])?.into())
    }),
    method("np.take", "a, indices, axis=None", |call| {
        let (array, axis) = call.along_axis("a")?;
        Ok(take(call.env, &array, integers(call.array("indices")?)?, axis)?.scalar_if_no_axes().into())
    }),
    function("np.take_along_axis", "arr, indices, axis=-1", |call| {
        let (array, axis) = call.along_axis("arr")?;
        Ok(index::read(call.env, &array, &along_axis(call.env, &array, call.array("indices")?, axis)?)?.into())
    }),
    function("np.put_along_axis", "arr, indices, values, axis", |call| {
        let (array, axis) = call.along_axis("arr")?;
        let places = index::places(call.env, &array, &along_axis(call.env, &array, call.array("indices")?, axis)?)?;
        array.scatter(call.env, &places, &call.operand("values")?).map(|()| Value::None)
    }),
    function("np.add.at", "a, indices, b", |call| {
        let array = call.array("a")?;
        let places = index::places(call.env, &array, &index::parse(call.env, &array, call.get("indices"))?)?;
        let values = call.array("b")?;
        // numpy would cast back after each single addition.
        if array.dtype.is_integer() && !values.dtype.is_integer()
            || array.dtype == Dtype::Bool && values.dtype != Dtype::Bool
        {
            return Err(unsupported(format!("`np.add.at` of {} values into {}", values.dtype, array.dtype)));
        }
        crate::formula::scatter::add_at(call.env, &array, &places, &values).map(|()| Value::None)
    }),
    function(".fill", "a, value", |call| {
        call.operand("a")?.assign(call.env, &call.operand("value")?).map(|()| Value::None)
    }),
];

fn integers(indices: Array) -> Result<Array> {
    match indices.dtype.is_integer() && indices.dtype != Dtype::Bool {
        true => Ok(indices),
        false => Err(invalid(format!("indices must be integers, not {}", indices.dtype))),
    }
}

pub(super) fn along_axis(env: &Env, array: &Array, indices: Array, axis: usize) -> Result<Vec<Index>> {
    if indices.rank() != array.rank() {
        return Err(invalid("the indices must have the rank of the array"));
    }
    let index = |other: usize| {
        let (length, trailing) = (array.shape()[other], vec![1; array.rank() - other - 1]);
        match other == axis {
            true => integers(indices.clone()),
            false => Array::of_indices(env, length, |at| at)?.reshape(env, [vec![length], trailing].concat()),
        }
    };
    (0..array.rank()).map(|other| index(other).map(Index::Indices)).collect()
}

fn stack_along(call: &Call, rank: usize, axis_for_rank: fn(usize) -> usize) -> Result<Value> {
    let parts =
        call.arrays("tup")?.iter().map(|part| with_leading_axes(call, part, rank)).collect::<Result<Vec<_>>>()?;
    Ok(concatenate(call.env, &parts, axis_for_rank(parts.first().map_or(0, Array::rank)))?.into())
}

fn repeat(call: &Call) -> Result<Value> {
    let (env, (array, axis)) = (call.env, call.along_axis("a")?);
    let counts = call.array("repeats")?.broadcast_to(&[array.shape()[axis]])?;
    let (_reservation, mut ends) = (env.reserve(counts.size())?, Vec::<usize>::new());
    counts.for_each(env, |count| match count {
        Scalar::Int(count @ 0..) => {
            ends.push(ends.last().unwrap_or(&0).saturating_add(count as usize));
            Ok(())
        }
        _ => Err(invalid("`repeats` must be integers of 0 or more")),
    })?;
    let indices =
        Array::of_indices(env, ends.last().copied().unwrap_or(0), |at| ends.partition_point(|&end| end <= at))?;
    Ok(take(env, &array, indices, axis)?.in_row_major_order(true).into())
}

fn roll(call: &Call) -> Result<Value> {
    let (env, original, shifts) = (call.env, call.array("a")?, call.get("shift").integers(call.env)?);
    let (mut array, axes) = match call.given("axis") {
        Some(axes) => (original.copy(env)?, axes.integers(env)?),
        None => (original.flat(env)?, vec![0]),
    };
    for at in 0..broadcast_shapes([&[shifts.len()][..], &[axes.len()]])?[0] {
        let axis = array.axis(axes[at % axes.len()])?;
        let length = array.shape()[axis];
        let shift = shifts[at % shifts.len()].rem_euclid(length.max(1) as i128) as usize;
        array = take(env, &array, Array::of_indices(env, length, |at| (at + length - shift) % length)?, axis)?;
    }
    Ok(array.reshape(env, original.shape().to_vec())?.into())
}

fn pad(call: &Call) -> Result<Value> {
    let (env, mut array) = (call.env, call.array("array")?.copy(call.env)?);
    let mode = call.word("mode", &["constant", "edge", "reflect", "symmetric", "wrap"])?;
    let per_side = |name: &str| call.array(name)?.broadcast_to(&[array.rank(), 2]);
    let (widths, constants) = (per_side("pad_width")?, per_side("constant_values")?);
    for axis in 0..array.rank() {
        let side = |table: &Array, side: usize| table.at_index(0, axis).at_index(0, side);
        let (before, after) = (Value::Array(side(&widths, 0)).length()?, Value::Array(side(&widths, 1)).length()?);
        let (length, mut shape) = (array.shape()[axis], array.shape().to_vec());
        shape[axis] = before + length + after;
        array = match mode {
            _ if before + after == 0 => continue,
            "constant" => assemble(env, array.dtype, shape, |whole| {
                whole.sliced(axis, before, length).assign(env, &array)?;
                whole
                    .sliced(axis, 0, before)
                    .assign(env, &crate::formula::cast::cast(env, &side(&constants, 0), array.dtype)?)?;
                whole
                    .sliced(axis, before + length, after)
                    .assign(env, &crate::formula::cast::cast(env, &side(&constants, 1), array.dtype)?)
            })?,
            _ if length == 0 => return Err(invalid("an empty axis can only be padded with constants")),
            _ => take(
                env,
                &array,
                Array::of_indices(env, shape[axis], |at| {
                    padded_index(mode, at as i128 - before as i128, length as i128)
                })?,
                axis,
            )?,
        };
    }
    Ok(array.into())
}

/// The index whose value stands at `at`, which may lie outside the axis.
fn padded_index(mode: &str, at: i128, length: i128) -> usize {
    let folded = |period: i128, mirror: i128| at.rem_euclid(period).min(mirror - at.rem_euclid(period));
    (match mode {
        "reflect" if length > 1 => folded(2 * length - 2, 2 * length - 2),
        "symmetric" => folded(2 * length, 2 * length - 1),
        "wrap" => at.rem_euclid(length),
        _ => at.clamp(0, length - 1),
    }) as usize
}

fn triangle(call: &Call, is_kept: fn(i128, i128) -> bool) -> Result<Value> {
    let (env, array, k) = (call.env, call.array("m")?, call.integer("k")?);
    let (rows, columns) =
        (array.shape()[array.rank().saturating_sub(2).max(array.axis(0)?)], array.shape()[array.rank() - 1]);
    let is_kept = |at: usize| Scalar::Int(is_kept((at % columns) as i128 - (at / columns) as i128, k).into());
    let zero = promoted(env, &Value::Bool(false).to_array(env)?, array.dtype)?.with_form(Form::Scalar);
    Ok(choose(env, &Array::from_fn(env, Dtype::Bool, vec![rows, columns], is_kept)?, &array, &zero)?.into())
}

fn copy_array(call: &Call) -> Result<Value> {
    let array = call.array("a")?;
    Ok(array.copy(call.env)?.in_row_major_order(array.is_row_major_in_numpy()).into())
}
