//! numpy's indexing, to read and to assign.

use super::array::*;
use super::env::Env;
use super::error::{Result, invalid, unsupported};
use super::value::{Slice, Value};
use crate::dtype::{Dtype, Scalar};
use crate::rounding::Provenance;
use crate::words::{bracketed, counted};

/// One part of a subscript. A mask has become an `Indices` for each of its axes.
#[derive(Clone)]
pub(super) enum Index {
    Integer(i128),
    Slice(Slice),
    NewAxis,
    /// `...`, which stands for this many axes.
    Ellipsis(usize),
    Indices(Array),
}

/// The parts of a subscript for this array.
pub(super) fn parse(env: &Env, array: &Array, subscript: &Value) -> Result<Vec<Index>> {
    let parts = subscript.tuple_items().unwrap_or_else(|| vec![subscript.clone()]);
    let (mut indices, mut masks) = (Vec::new(), Vec::new());
    for part in &parts {
        indices.push(match part {
            Value::None => Index::NewAxis,
            Value::Ellipsis => Index::Ellipsis(0),
            Value::Slice(slice) => Index::Slice(*slice),
            Value::Int(index) => Index::Integer(*index),
            _ => {
                let given = part.to_array(env)?;
                if given.dtype == Dtype::Bool && given.rank() == 0 {
                    return Err(unsupported("a single bool as an index"));
                } else if given.dtype == Dtype::Bool {
                    masks.extend((indices.len()..).zip(given.shape().to_vec()));
                    indices.extend(nonzero(env, &given)?.into_iter().map(Index::Indices));
                    continue;
                } else if !given.dtype.is_integer() && (given.size() > 0 || matches!(part, Value::Array(_))) {
                    return Err(invalid(format!("an index must be an integer, not {}", given.dtype)));
                }
                if given.form == Form::Array { Index::Indices(given) } else { Index::Integer(part.integer()?) }
            }
        });
    }
    let used: usize = indices.iter().map(Index::axes).sum();
    let rest = array.rank().checked_sub(used).ok_or_else(|| {
        invalid(format!("{} for an array of rank {}", counted(used as u64, "index value"), array.rank()))
    })?;
    let mut ellipses = indices.iter_mut().filter(|index| matches!(index, Index::Ellipsis(_)));
    ellipses.next().into_iter().for_each(|first| *first = Index::Ellipsis(rest));
    if ellipses.next().is_some() {
        return Err(invalid("a subscript can have only one `...`"));
    }
    for (position, length) in masks {
        let axis: usize = indices[..position].iter().map(Index::axes).sum();
        if array.shape()[axis] != length && length != 0 {
            return Err(invalid(format!(
                "a mask of length {length} does not fit axis {axis} of {}",
                bracketed(array.shape())
            )));
        }
    }
    Ok(indices)
}

impl Index {
    /// How many of the array's axes it stands for.
    fn axes(&self) -> usize {
        match self {
            Self::NewAxis => 0,
            Self::Ellipsis(axes) => *axes,
            Self::Integer(_) | Self::Slice(_) | Self::Indices(_) => 1,
        }
    }
}

pub(super) fn within(index: i128, length: usize) -> Result<usize> {
    axis_of_rank(index, length)
        .map_err(|_| invalid(format!("the index {index} is out of range for a length of {length}")))
}

pub(super) fn places(env: &Env, array: &Array, indices: &[Index]) -> Result<Places> {
    let (source, mut axis) = (&array.layout, 0);
    let mut layout = source.with_axes(&[]);
    let (mut arrays, mut first_array_axis) = (Vec::new(), None);
    let keep = |layout: &mut Layout, axis: usize| {
        (layout.shape.push(source.shape[axis]), layout.strides.push(source.strides[axis]))
    };
    for index in indices {
        match index {
            Index::NewAxis => (layout.shape.push(1), layout.strides.push(0)).0,
            Index::Ellipsis(axes) => (axis..axis + axes).for_each(|axis| keep(&mut layout, axis).0),
            Index::Slice(slice) => {
                keep(&mut layout, axis);
                let ((start, length, step), last) = (slice.resolve(source.shape[axis])?, layout.shape.len() - 1);
                layout = layout.sliced(last, start, length, step);
            }
            Index::Integer(index) => {
                layout.offset += within(*index, source.shape[axis])? as isize * source.strides[axis]
            }
            Index::Indices(given) => {
                arrays.push((given, axis));
                first_array_axis.get_or_insert(layout.shape.len());
            }
        }
        axis += index.axes();
    }
    (axis..array.rank()).for_each(|axis| keep(&mut layout, axis).0);
    let Some(first_array_axis) = first_array_axis else {
        return check_shape(&layout.shape).map(|()| Places { layout, extra_offsets: None });
    };
    // Integers count as index arrays here. If anything stands between two of those, their axes go to the front.
    let is_advanced = |index: &Index| matches!(index, Index::Integer(_) | Index::Indices(_));
    let groups = indices.chunk_by(|left, right| is_advanced(left) == is_advanced(right));
    let at = if groups.filter(|group| is_advanced(&group[0])).count() == 1 { first_array_axis } else { 0 };

    let offsets = offsets_of(env, source, &arrays)?;
    let mut strides = vec![0; layout.shape.len()];
    strides.splice(at..at, offsets.layout.strides.iter().copied());
    layout.strides.splice(at..at, vec![0; offsets.rank()]);
    layout.shape.splice(at..at, offsets.shape().iter().copied());
    check_shape(&layout.shape)?;
    let extra_offsets = Some(offsets.view(Layout { shape: layout.shape.clone(), strides, offset: 0 }).snapshot());
    Ok(Places { layout, extra_offsets })
}

/// The offsets that index arrays, each for one axis, give together.
fn offsets_of(env: &Env, source: &Layout, arrays: &[(&Array, usize)]) -> Result<Array> {
    let shape = broadcast_shapes(arrays.iter().map(|(given, _)| given.shape()))?;
    let mut offsets = Plane::zeros(env, size_of_shape(&shape))?;
    for &(given, axis) in arrays {
        let mut slots = bytemuck::cast_slice_mut::<f64, i64>(&mut offsets).iter_mut();
        given.broadcast_to(&shape)?.for_each(env, |index| {
            let Scalar::Int(index) = index else { return Err(invalid("an index must be an integer")) };
            let offset = within(index, source.shape[axis])? as i64 * source.strides[axis] as i64;
            slots.next().into_iter().for_each(|slot| *slot += offset);
            Ok(())
        })?;
    }
    Array::new(Dtype::Int64, shape, [Some(offsets.into()), None, None], Provenance::EXACT)
}

pub(super) fn read(env: &Env, array: &Array, indices: &[Index]) -> Result<Array> {
    let found = places(env, array, indices)?;
    let is_element = found.layout.shape.is_empty() && !indices.iter().any(|index| matches!(index, Index::Ellipsis(_)));
    let result = match found.extra_offsets {
        None if !is_element => return Ok(array.view(found.layout)),
        _ => array.gather(env, &found)?,
    };
    Ok(if is_element { result.with_form(Form::Scalar) } else { result })
}

/// `array[:, :, indices]`, with `axis` colons.
pub(super) fn take(env: &Env, array: &Array, indices: Array, axis: usize) -> Result<Array> {
    read(env, array, &[Index::Ellipsis(axis), Index::Indices(indices)])
}

/// The coordinates of the elements that are not zero, as one array for each axis.
pub(super) fn nonzero(env: &Env, array: &Array) -> Result<Vec<Array>> {
    let mut count = 0;
    array.for_each(env, |value| {
        count += usize::from(value.parts() != (0.0, 0.0));
        Ok(())
    })?;
    let _reservation = env.reserve(count)?;
    let (mut positions, mut position) = (Vec::with_capacity(count), 0);
    array.for_each(env, |value| {
        positions.extend((value.parts() != (0.0, 0.0)).then_some(position));
        position += 1;
        Ok(())
    })?;
    let Layout { shape, strides, .. } = Layout::row_major(array.shape().to_vec());
    let coordinates =
        |axis: usize| Array::of_indices(env, count, |at| positions[at] / strides[axis] as usize % shape[axis]);
    (0..array.rank()).map(coordinates).collect()
}
