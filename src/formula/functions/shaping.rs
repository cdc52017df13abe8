//! Functions that change how an array is seen, and not what it holds.

use super::call::distinct_axes;
use super::{Call, Function, function, method};
use crate::formula::array::*;
use crate::formula::error::{Result, invalid};
use crate::formula::value::{Slice, Value};
use crate::words::bracketed;

pub(super) const FUNCTIONS: &[Function] = &[
    function("np.reshape", "a, shape", |call| reshape(call, call.get("shape"))),
    function(".reshape", "a, *shape", |call| reshape(call, &spread_or_only(call, "shape")?)),
    function("np.transpose", "a, axes=None", |call| transpose(call, call.get("axes"))),
    function(".transpose", "a, *axes", |call| match call.flag("axes")? {
        true => transpose(call, &spread_or_only(call, "axes")?),
        false => transpose(call, &Value::None),
    }),
    method("np.swapaxes", "a, axis1, axis2", |call| {
        let array = call.array("a")?;
        let mut order: Vec<usize> = (0..array.rank()).collect();
        order.swap(array.axis(call.integer("axis1")?)?, array.axis(call.integer("axis2")?)?);
        Ok(array.permuted(&order).into())
    }),
    function("np.moveaxis", "a, source, destination", move_axes),
    method("np.squeeze", "a, axis=None", |call| {
        let array = call.array("a")?;
        let axes = call.axes("axis", array.rank())?;
        if call.given("axis").is_some() && axes.iter().any(|&axis| array.shape()[axis] != 1) {
            return Err(invalid("only an axis of length 1 can be squeezed"));
        }
        let is_kept = |axis: &usize| array.shape()[*axis] != 1 || !axes.contains(axis);
        Ok(array.permuted(&(0..array.rank()).filter(is_kept).collect::<Vec<_>>()).into())
    }),
    function("np.expand_dims", "a, axis", |call| {
        let (array, given) = (call.array("a")?, call.get("axis").integers(call.env)?);
        let (mut axes, mut shape) = (distinct_axes(&given, array.rank() + given.len())?, array.shape().to_vec());
        axes.sort_unstable();
        axes.into_iter().for_each(|axis| shape.insert(axis, 1));
        Ok(array.reshape(call.env, shape)?.into())
    }),
    function("np.atleast_1d", "a", |call| with_leading_axes(call, &call.array("a")?, 1).map(Value::from)),
    function("np.atleast_2d", "a", |call| with_leading_axes(call, &call.array("a")?, 2).map(Value::from)),
    method("np.ravel", "a", |call| {
        let array = call.array("a")?;
        let source = if array.is_row_major_in_numpy() {
            array.clone()
        } else {
            array.copy(call.env)?.possibly_a_view_of(&array)
        };
        Ok(source.flat(call.env)?.into())
    }),
    function(".flatten", "a", |call| {
        Ok(call.array("a")?.copy(call.env)?.in_row_major_order(true).flat(call.env)?.into())
    }),
    function("np.flip", "m, axis=None", |call| {
        let array = call.array("m")?;
        let flip = |layout: Layout, axis: usize| {
            layout.sliced(axis, array.shape()[axis].saturating_sub(1), array.shape()[axis], -1)
        };
        Ok(array.view(call.axes("axis", array.rank())?.into_iter().fold(array.layout.clone(), flip)).into())
    }),
    method("np.diagonal", "a, offset=0, axis1=0, axis2=1", |call| {
        let array = call.array("a")?;
        let axes = distinct_axes(&[call.integer("axis1")?, call.integer("axis2")?], array.rank())?;
        let mut view = diagonal(&array, call.integer("offset")?, [axes[0], axes[1]]);
        view.is_read_only = true;
        Ok(view.into())
    }),
    function("np.broadcast_to", "array, shape", |call| {
        broadcast(&call.array("array")?, &call.get("shape").shape(call.env)?)
    }),
    function("np.broadcast_arrays", "*args", |call| {
        let arrays = call.arrays("args")?;
        let shape = broadcast_shapes(arrays.iter().map(Array::shape))?;
        let spread = |array: &Array| {
            if array.shape() == shape { Ok(array.clone().into()) } else { broadcast(array, &shape) }
        };
        Value::tuple(arrays.iter().map(spread).collect::<Result<Vec<_>>>()?)
    }),
    function("np.broadcast_shapes", "*args", |call| {
        let shapes =
            call.get("args").items(call.env)?.iter().map(|shape| shape.shape(call.env)).collect::<Result<Vec<_>>>()?;
        Value::tuple(broadcast_shapes(shapes.iter().map(Vec::as_slice))?)
    }),
    function("np.split", "ary, indices_or_sections, axis=0", split),
    function("np.array_split", "ary, indices_or_sections, axis=0", split),
    function("np.lib.stride_tricks.sliding_window_view", "x, window_shape, axis=None", sliding_windows),
    function("np.shape", "a", |call| Value::tuple(call.array("a")?.shape().iter().copied())),
    function("np.ndim", "a", rank),
    function("np.size", "a", |call| Ok(call.array("a")?.size().into())),
];

pub(super) const OF_CONSTRAINTS: &[Function] = &[
    function("rank", "a", rank),
    function("broadcast", "*args", |call| {
        let shape = broadcast_shapes(call.arrays("args")?.iter().map(Array::shape))?;
        broadcast(&Array::float(call.env, 0.0)?, &shape)
    }),
];

fn rank(call: &Call) -> Result<Value> {
    Ok(call.array("a")?.rank().into())
}

/// `x.reshape(2, 3)` means `x.reshape((2, 3))`.
fn spread_or_only(call: &Call, name: &str) -> Result<Value> {
    Ok(match &call.get(name).items(call.env)?[..] {
        [only] => only.clone(),
        _ => call.get(name).clone(),
    })
}

pub(super) fn with_leading_axes(call: &Call, array: &Array, rank: usize) -> Result<Array> {
    array.reshape(call.env, [&vec![1; rank.saturating_sub(array.rank())], array.shape()].concat())
}

fn reshape(call: &Call, shape: &Value) -> Result<Value> {
    let (array, given) = (call.array("a")?, shape.integers(call.env)?);
    let known: Vec<usize> =
        given.iter().filter(|&&length| length >= 0).map(|&length| length.min(1 << 62) as usize).collect();
    let rest =
        array.size().checked_div(size_of_shape(&known)).filter(|rest| rest * size_of_shape(&known) == array.size());
    let Some(rest) =
        (if given.len() == known.len() { Some(0) } else { rest.filter(|_| given.len() == known.len() + 1) })
    else {
        return Err(invalid(format!("{} cannot take the shape {}", bracketed(array.shape()), bracketed(given))));
    };
    let shape = given.iter().map(|&length| if length < 0 { rest } else { length.min(1 << 62) as usize });
    Ok(array.reshape(call.env, shape.collect())?.into())
}

fn transpose(call: &Call, axes: &Value) -> Result<Value> {
    let array = call.array("a")?;
    let order = if axes.is_none() {
        (0..array.rank()).rev().collect()
    } else {
        distinct_axes(&axes.integers(call.env)?, array.rank())?
    };
    if order.len() != array.rank() {
        return Err(invalid("`axes` must list every axis"));
    }
    Ok(array.permuted(&order).into())
}

fn move_axes(call: &Call) -> Result<Value> {
    let array = call.array("a")?;
    let (sources, destinations) = (call.axes("source", array.rank())?, call.axes("destination", array.rank())?);
    if sources.len() != destinations.len() {
        return Err(invalid("`source` and `destination` differ in length"));
    }
    let mut others = (0..array.rank()).filter(|axis| !sources.contains(axis));
    let source_of =
        |place| destinations.iter().position(|&own| own == place).map(|at| sources[at]).or_else(|| others.next());
    Ok(array.permuted(&(0..array.rank()).filter_map(source_of).collect::<Vec<_>>()).into())
}

fn broadcast(array: &Array, shape: &[usize]) -> Result<Value> {
    // With errors the result is a copy, so it is one always. Otherwise a later write would show only without them.
    let mut spread = array.with_buffer(|_| ()).broadcast_to(shape)?.possibly_a_view_of(array);
    spread.is_read_only = true;
    Ok(spread.into())
}

/// A view of one diagonal of two axes, as the last axis.
pub(super) fn diagonal(array: &Array, offset: i128, axes: [usize; 2]) -> Array {
    let offset = offset.clamp(-(1 << 60), 1 << 60);
    let starts = [(-offset).max(0) as usize, offset.max(0) as usize];
    let length = (0..2).map(|side| array.shape()[axes[side]].saturating_sub(starts[side])).min().unwrap_or(0);
    let square = array.sliced(axes[0], starts[0], length).sliced(axes[1], starts[1], length).layout;
    let mut layout = square.with_axes(&(0..array.rank()).filter(|axis| !axes.contains(axis)).collect::<Vec<_>>());
    layout.shape.push(length);
    layout.strides.push(square.strides[axes[0]] + square.strides[axes[1]]);
    array.view(layout)
}

fn split(call: &Call) -> Result<Value> {
    let (array, axis) = call.along_axis("ary")?;
    let (length, given) = (array.shape()[axis], call.get("indices_or_sections"));
    let mut cuts = match given.length() {
        Ok(parts) if parts == 0 || length % parts != 0 && call.name == "np.split" => {
            return Err(invalid(format!("a length of {length} does not split into {parts} equal parts")));
        }
        Ok(parts) => {
            call.env.count_steps(parts)?;
            (1..parts).map(|part| (part * (length / parts) + part.min(length % parts)) as i128).collect()
        }
        Err(_) => given.items(call.env)?.iter().map(Value::integer).collect::<Result<Vec<_>>>()?,
    };
    cuts.insert(0, 0);
    let part = |at: usize| {
        let (start, count, _) =
            Slice { start: Some(cuts[at]), stop: cuts.get(at + 1).copied(), step: None }.resolve(length)?;
        Ok(array.sliced(axis, start, count))
    };
    Value::list((0..cuts.len()).map(part).collect::<Result<Vec<_>>>()?)
}

fn sliding_windows(call: &Call) -> Result<Value> {
    let (array, window) = (call.array("x")?, call.get("window_shape").shape(call.env)?);
    let axes = call.given("axis").map_or(Ok((0..array.rank() as i128).collect()), |axes| axes.integers(call.env))?;
    if axes.len() != window.len() {
        return Err(invalid("the window needs one length for each axis"));
    }
    let mut layout = array.layout.clone();
    for (axis, length) in axes.into_iter().zip(window) {
        let axis = array.axis(axis)?;
        layout.shape[axis] =
            1 + layout.shape[axis].checked_sub(length).ok_or_else(|| invalid("the window is longer than its axis"))?;
        layout.shape.push(length);
        layout.strides.push(layout.strides[axis]);
    }
    check_shape(&layout.shape)?;
    let mut view = array.view(layout);
    view.is_read_only = true;
    Ok(view.into())
}
