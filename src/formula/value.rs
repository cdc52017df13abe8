//! The values of the formula language, and the conversions that Python and numpy make between them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::array::*;
use super::cast::{cast, common_dtype, widen};
use super::env::Env;
use super::error::{FormulaError, Result, invalid, unsupported};
use super::iteration::Cursor;
use crate::dtype::{Dtype, Scalar};
use crate::words::{bracketed, counted, excerpt};

/// A Python float or complex number is an [`Array`], since a sample may round it.
#[derive(Clone)]
pub(super) enum Value {
    None,
    Ellipsis,
    Bool(bool),
    Int(i128),
    Text(Arc<str>),
    Dtype(Dtype),
    /// What `np.finfo` or `np.iinfo` gives.
    Limits(Dtype),
    Slice(Slice),
    Array(Array),
    Sequence(Rc<Sequence>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum SequenceKind {
    Tuple,
    List,
    Range,
    /// What `zip` or a generator expression gives. Reading it uses it up.
    Iterator,
    /// The values of a generator expression, which only its iterator reads.
    Generated,
}

pub(super) struct Sequence {
    pub kind: SequenceKind,
    pub items: RefCell<Vec<Value>>,
    /// Only an iterator uses it.
    pub cursor: Cell<Cursor>,
    /// More than the depth of any item. So no list can hold itself, and recursion over one has an end.
    pub depth: usize,
}

const MAX_DEPTH: usize = 32;
/// What may later be appended to a list that starts empty.
const DEPTH_OF_EMPTY_LIST: usize = 4;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Slice {
    pub start: Option<i128>,
    pub stop: Option<i128>,
    pub step: Option<i128>,
}

impl Slice {
    /// The first index, the number of indices and the step, on an axis of this length.
    pub(super) fn resolve(self, length: usize) -> Result<(usize, usize, isize)> {
        let (length, step) = (length as i128, self.step.unwrap_or(1).clamp(-(1 << 60), 1 << 60));
        let (low, high) = match step {
            0 => return Err(invalid("the step of a slice cannot be 0")),
            1.. => (0, length),
            _ => (-1, length - 1),
        };
        let clamp = |index: i128| if index < 0 { index + length } else { index }.clamp(low, high);
        let (first, last) = if step > 0 { (low, high) } else { (high, low) };
        let (start, stop) = (self.start.map_or(first, clamp), self.stop.map_or(last, clamp));
        Ok((start.max(0) as usize, range_length(start, stop, step), step as isize))
    }
}

pub(super) fn range_length(start: i128, stop: i128, step: i128) -> usize {
    let distance = if (stop > start) == (step > 0) { start.abs_diff(stop) } else { 0 };
    distance.div_ceil(step.unsigned_abs()).try_into().unwrap_or(usize::MAX)
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        match (array.form, array.item()) {
            (Form::Python, Ok(Scalar::Int(value))) if array.dtype == Dtype::Bool => Self::Bool(value != 0),
            (Form::Python, Ok(Scalar::Int(value))) => Self::Int(value),
            _ => Self::Array(array),
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(count as i128)
    }
}

impl Value {
    pub(super) fn sequence(kind: SequenceKind, items: impl IntoIterator<Item = impl Into<Self>>) -> Result<Self> {
        let items: Vec<Self> = items.into_iter().map(Into::into).collect();
        let of_empty = if kind == SequenceKind::List { DEPTH_OF_EMPTY_LIST } else { 0 };
        let depth = 1 + items.iter().map(Self::depth).max().unwrap_or(of_empty);
        if depth > MAX_DEPTH {
            return Err(unsupported(format!("nesting lists more than {MAX_DEPTH} deep")));
        }
        Ok(Self::Sequence(Rc::new(Sequence {
            kind,
            items: RefCell::new(items),
            cursor: Cell::new(Cursor::Zip),
            depth,
        })))
    }

    pub(super) fn tuple(items: impl IntoIterator<Item = impl Into<Self>>) -> Result<Self> {
        Self::sequence(SequenceKind::Tuple, items)
    }

    pub(super) fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Result<Self> {
        Self::sequence(SequenceKind::List, items)
    }

    pub(super) fn float(env: &Env, value: f64) -> Result<Self> {
        Array::float(env, value).map(Self::Array)
    }

    pub(super) fn depth(&self) -> usize {
        if let Self::Sequence(sequence) = self { sequence.depth } else { 0 }
    }

    pub(super) fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub(super) fn kind(&self) -> Option<SequenceKind> {
        if let Self::Sequence(sequence) = self { Some(sequence.kind) } else { None }
    }

    pub(super) fn tuple_items(&self) -> Option<Vec<Self>> {
        let Self::Sequence(sequence) = self else { return None };
        (sequence.kind == SequenceKind::Tuple).then(|| sequence.items.borrow().clone())
    }

    /// What this is, for a message.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::None => "None".to_owned(),
            Self::Ellipsis => "`...`".to_owned(),
            Self::Bool(value) => if *value { "True" } else { "False" }.to_owned(),
            Self::Int(value) => value.to_string(),
            Self::Text(text) => format!("'{}'", excerpt(text)),
            Self::Dtype(dtype) => format!("the dtype {dtype}"),
            Self::Limits(dtype) => format!("the limits of {dtype}"),
            Self::Slice(_) => "a slice".to_owned(),
            Self::Array(array) => match array.item() {
                Ok(value) if array.form == Form::Python => value.short(),
                _ => format!("{}{}", array.dtype, bracketed(array.shape())),
            },
            _ if self.kind() == Some(SequenceKind::Iterator) => "an iterator".to_owned(),
            Self::Sequence(sequence) => match &sequence.items.borrow()[..] {
                items if items.len() <= 8 && items.iter().all(|item| item.depth() == 0) => {
                    bracketed(items.iter().map(Self::describe))
                }
                items => format!("a sequence of {}", counted(items.len() as u64, "item")),
            },
        }
    }

    pub(super) fn is_not(&self, wanted: &str) -> FormulaError {
        let error = invalid(format!("{wanted} is needed, not {}", self.describe()));
        match self {
            Self::None => error.with_fix("give the input or the attribute that is absent, or test it with `is None`"),
            _ => error,
        }
    }

    /// A value that Python takes as an index.
    pub(super) fn integer(&self) -> Result<i128> {
        match self {
            Self::Int(value) => Ok(*value),
            Self::Bool(value) => Ok((*value).into()),
            Self::Array(array) if array.rank() == 0 && array.dtype != Dtype::Bool => match array.item()? {
                Scalar::Int(value) => Ok(value),
                _ => Err(self.is_not("an integer")),
            },
            _ => Err(self.is_not("an integer")),
        }
    }

    pub(super) fn length(&self) -> Result<usize> {
        let length = self.integer()?;
        usize::try_from(length.min(1 << 62)).map_err(|_| self.is_not("a size of 0 or more"))
    }

    /// The items of a sequence or an array, or else just this value.
    pub(super) fn one_or_many(&self, env: &Env) -> Result<Vec<Self>> {
        match self {
            Self::Array(array) if array.rank() > 0 => self.items(env),
            Self::Sequence(_) => self.items(env),
            _ => Ok(vec![self.clone()]),
        }
    }

    pub(super) fn integers(&self, env: &Env) -> Result<Vec<i128>> {
        self.one_or_many(env)?.iter().map(Self::integer).collect()
    }

    pub(super) fn shape(&self, env: &Env) -> Result<Vec<usize>> {
        let shape = self.one_or_many(env)?.iter().map(Self::length).collect::<Result<Vec<_>>>()?;
        check_shape(&shape).map(|()| shape)
    }

    pub(super) fn number(&self, env: &Env) -> Result<f64> {
        match self.to_array(env)?.item()? {
            Scalar::Complex(..) => Err(self.is_not("a real number")),
            value => Ok(value.to_f64()),
        }
    }

    pub(super) fn text(&self) -> Result<&str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.is_not("a string")) }
    }

    pub(super) fn dtype(&self) -> Result<Dtype> {
        let named = |name| Dtype::from_numpy_code(name).or_else(|| Dtype::from_name(name));
        match self {
            Self::Dtype(dtype) => Ok(*dtype),
            Self::Text(name) => named(name).ok_or_else(|| self.is_not("a dtype")),
            _ => Err(self.is_not("a dtype")),
        }
    }

    pub(super) fn is_true(&self) -> Result<bool> {
        Ok(match self {
            Self::None => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Text(text) => !text.is_empty(),
            Self::Array(array) => {
                let value = array.item().map_err(|error| error.with_fix("use `np.where`, `.any()` or `.all()`"))?;
                value.parts() != (0.0, 0.0)
            }
            Self::Sequence(sequence) => sequence.kind == SequenceKind::Iterator || !sequence.items.borrow().is_empty(),
            Self::Ellipsis | Self::Dtype(_) | Self::Limits(_) | Self::Slice(_) => true,
        })
    }

    /// As `np.asarray`, except that a Python number keeps its form.
    pub(super) fn to_array(&self, env: &Env) -> Result<Array> {
        self.to_array_of(env, None)
    }

    /// `dtype` applies to the items of a sequence, each of which must fit it.
    pub(super) fn to_array_of(&self, env: &Env, dtype: Option<Dtype>) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array.clone()),
            Self::Bool(value) => Array::constant(env, Dtype::Bool, Scalar::Int((*value).into())),
            Self::Int(value) if i64::try_from(*value).is_ok() => {
                Array::constant(env, Dtype::Int64, Scalar::Int(*value))
            }
            Self::Int(value) if u64::try_from(*value).is_ok() => {
                Array::constant(env, Dtype::Uint64, Scalar::Int(*value))
            }
            Self::Int(_) => {
                Err(unsupported("an integer of more than 64 bits in an array").with_fix("write it as a float"))
            }
            Self::Sequence(sequence) if sequence.kind != SequenceKind::Iterator => {
                let row = |item: &Self| {
                    let row = item.to_array_of(env, dtype)?;
                    let row = dtype.map_or(Ok(row.clone()), |dtype| cast(env, &row, dtype))?;
                    row.reshape(env, [&[1], row.shape()].concat())
                };
                let rows = self.items(env)?.iter().map(row).collect::<Result<Vec<_>>>()?;
                if rows.is_empty() { Array::zeros(env, Dtype::Float64, vec![0]) } else { concatenate(env, &rows, 0) }
            }
            _ => Err(self.is_not("an array or a number")),
        }
    }
}

/// Values that only move are not rounded, even if their tag is a narrow float.
pub(super) fn promoted(env: &Env, array: &Array, dtype: Dtype) -> Result<Array> {
    if dtype.is_integer() { cast(env, array, dtype) } else { widen(env, array, dtype) }
}

/// Makes an array of this dtype from the values that `write` assigns to it, and rounds none of them.
pub(super) fn assemble(
    env: &Env,
    dtype: Dtype,
    shape: Vec<usize>,
    write: impl FnOnce(&Array) -> Result<()>,
) -> Result<Array> {
    let widest = if dtype.is_complex() { Dtype::Complex128 } else { Dtype::Float64 };
    let mut whole = Array::zeros(env, if dtype.is_integer() { dtype } else { widest }, shape)?;
    write(&whole)?;
    whole.dtype = dtype;
    Ok(whole)
}

pub(super) fn concatenate(env: &Env, parts: &[Array], axis: usize) -> Result<Array> {
    let mut shape = parts.first().ok_or_else(|| invalid("there is no array to join"))?.shape().to_vec();
    for part in &parts[1..] {
        if part.rank() != shape.len()
            || (0..shape.len()).any(|other| other != axis && part.shape()[other] != shape[other])
        {
            let (first, other) = (bracketed(parts[0].shape()), bracketed(part.shape()));
            return Err(invalid(format!("{first} and {other} cannot be joined along axis {axis}")));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    let whole = assemble(env, common_dtype(&parts.iter().collect::<Vec<_>>()), shape, |whole| {
        let mut start = 0;
        for part in parts {
            whole.sliced(axis, start, part.shape()[axis]).assign(env, part)?;
            start += part.shape()[axis];
        }
        Ok(())
    })?;
    whole.buffer_mut().is_row_major_in_numpy = whole.rank() == 1 || parts.iter().all(Array::is_row_major_in_numpy);
    Ok(whole)
}
