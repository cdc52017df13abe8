//! A tensor whose header has been read. Its dtype and shape may still have to come from elsewhere.

use std::path::PathBuf;

use super::text::Table;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result, Warning, WarningCode};
use crate::dtype::{Dtype, Scalar};
use crate::files::FileId;
use crate::tensor::{
    Encoding, Negated, Notation, Ragged, Storage, Tensor, element_count, offset_of, row_major_strides, validate_shape,
};
use crate::words::{DisplayEscaped, bracketed, counted, with_commas};

pub(crate) struct StoredTensor {
    /// The file, or the member of a container, as messages name it.
    pub label: PathBuf,
    pub identity: Option<TensorId>,
    pub(super) content: Content,
}

/// Equal for two names of one tensor.
#[derive(Clone, PartialEq)]
pub(crate) enum TensorId {
    /// The file, and the byte at which the tensor starts.
    Stored(FileId, u64),
    /// Its address, and its strides.
    InMemory(usize, Vec<u64>),
}

pub(super) enum Content {
    Described(Header, Storage<'static>),
    Raw(Storage<'static>),
    Lists(Ragged),
    Text(Table),
    /// A tensor that needs no more reading.
    Ready(Tensor<'static>),
}

pub(super) struct Header {
    pub element: ElementType,
    pub shape: Vec<u64>,
    pub encoding: Encoding,
    /// The byte at which the elements start.
    pub offset: u64,
    /// `None` if the elements are stored in row-major order.
    pub view: Option<View>,
    pub negated: Negated,
    /// What follows the last element, and should not.
    pub trailing_bytes: u64,
}

/// Which stored elements a tensor shows. In row-major order they are the tensor's, whatever its shape.
pub(super) struct View {
    pub shape: Vec<u64>,
    /// In elements.
    pub strides: Vec<u64>,
}

impl Header {
    /// For elements in row-major order from the first byte on.
    pub(super) fn plain(dtype: Dtype, shape: Vec<u64>, encoding: Encoding) -> Self {
        let element = ElementType::Stated(dtype);
        Self { element, shape, encoding, offset: 0, view: None, negated: Negated::default(), trailing_bytes: 0 }
    }

    fn is_plain(&self) -> bool {
        self.view.is_none() && self.negated == Negated::default()
    }

    fn into_tensor(self, dtype: Dtype, storage: Storage<'static>) -> Result<Tensor<'static>> {
        let stored =
            |shape| Tensor::stored(dtype, shape, storage, self.offset, self.encoding).with_negated(self.negated);
        let Some(view) = self.view.filter(|view| !view.shape.contains(&0)) else { return Ok(stored(self.shape)) };
        let last: Vec<u64> = view.shape.iter().map(|size| size - 1).collect();
        let tensor = stored(vec![offset_of(&last, &view.strides) + 1]).with_strides(view.shape, view.strides);
        if tensor.shape == self.shape {
            return Ok(tensor);
        }
        let strides = row_major_strides(&self.shape);
        Ok(tensor.flattened(&Context::default())?.with_strides(self.shape, strides))
    }
}

#[derive(Clone, Copy)]
pub(super) enum ElementType {
    Stated(Dtype),
    /// What `np.save` leaves of a type that numpy lacks: a kind letter and a width, such as `V2`.
    Untyped(char, usize),
}

impl ElementType {
    pub(super) fn width(self) -> usize {
        match self {
            Self::Stated(dtype) => dtype.width(),
            Self::Untyped(_, width) => width,
        }
    }

    /// How `np.save` writes a dtype that numpy lacks.
    pub(super) fn untyped_form(dtype: Dtype) -> Option<(char, usize)> {
        match dtype {
            Dtype::Bfloat16 => Some(('V', 2)),
            Dtype::Float8E5m2 => Some(('f', 1)),
            Dtype::Complex32 => Some(('c', 4)),
            _ => (dtype.bits() < 8 || dtype.is_real_float() && dtype.bits() == 8).then_some(('V', 1)),
        }
    }
}

/// The bits that a value takes in a raw file, where 2- and 4-bit types are packed.
pub(super) fn raw_bits(dtype: Dtype) -> u64 {
    if dtype.bits() == 6 { 8 } else { dtype.bits().into() }
}

fn raw_size(dtype: Dtype, count: u64) -> u64 {
    count.saturating_mul(raw_bits(dtype)).div_ceil(8)
}

impl StoredTensor {
    pub(crate) fn in_memory(tensor: Tensor<'static>) -> Self {
        let identity = tensor.place_in_memory().map(|(address, strides)| TensorId::InMemory(address, strides));
        Self { label: tensor.label().to_owned(), identity, content: Content::Ready(tensor) }
    }

    pub(crate) fn of_lists(label: &std::path::Path, lists: Ragged) -> Self {
        Self { label: label.to_owned(), identity: None, content: Content::Lists(lists) }
    }

    /// Whether both are one tensor, on disk or in memory.
    pub(crate) fn is_same_as(&self, identity: &Option<TensorId>) -> bool {
        self.identity.is_some() && self.identity == *identity
    }

    /// The dtype that the file states, or that its numbers imply.
    pub(crate) fn dtype(&self) -> Option<Dtype> {
        match &self.content {
            Content::Described(Header { element: ElementType::Stated(dtype), .. }, _) => Some(*dtype),
            Content::Lists(lists) => Some(lists.dtype(0)),
            Content::Text(table) => Some(table.dtype),
            Content::Ready(tensor) => Some(tensor.dtype),
            _ => None,
        }
    }

    /// `None` for a raw file, and for text, whose rows need not be the tensor's.
    pub(crate) fn shape(&self) -> Option<&[u64]> {
        match &self.content {
            Content::Described(header, _) => Some(&header.shape),
            Content::Lists(lists) => Some(lists.shape()),
            Content::Ready(tensor) => Some(&tensor.shape),
            Content::Raw(_) | Content::Text(_) => None,
        }
    }

    /// The rows and columns of text. It is flat if it has only one of either.
    pub(crate) fn text_shape(&self) -> Option<Vec<u64>> {
        if let Content::Text(table) = &self.content { Some(table.shape()) } else { None }
    }

    pub(crate) fn is_text_of_whole_numbers(&self) -> bool {
        matches!(&self.content, Content::Text(table) if table.has_whole_numbers)
    }

    /// Whether the dtype only follows from how the numbers are written.
    pub(crate) fn has_implied_dtype(&self) -> bool {
        matches!(self.content, Content::Lists(_) | Content::Text(_))
    }

    /// `is_typed` says that something else has given the dtype.
    pub(crate) fn notation(&self, is_typed: bool) -> Result<Notation> {
        let integers = match &self.content {
            Content::Lists(lists) if !is_typed => lists.integers_among_floats()?,
            _ => None,
        };
        let is_lists = matches!(self.content, Content::Lists(_));
        Ok(Notation { is_lists, has_implied_dtype: self.has_implied_dtype() && !is_typed, integers })
    }

    /// How many values a raw file holds as this dtype, if a whole number.
    pub(crate) fn raw_count(&self, dtype: Dtype) -> Option<u64> {
        let Content::Raw(storage) = &self.content else { return None };
        let count = storage.len().saturating_mul(8) / raw_bits(dtype);
        (raw_size(dtype, count) == storage.len()).then_some(count)
    }

    /// Whether saving `dtype` gives an untyped file like this one. `count` is the number of values, if it is known.
    pub(crate) fn could_be(&self, dtype: Dtype, count: Option<u64>) -> bool {
        match (&self.content, count) {
            (Content::Described(Header { element: ElementType::Untyped(kind, width), .. }, _), _) => {
                ElementType::untyped_form(dtype) == Some((*kind, *width))
            }
            (Content::Raw(storage), Some(count)) => raw_size(dtype, count) == storage.len(),
            (Content::Raw(_), None) => self.raw_count(dtype).is_some(),
            _ => false,
        }
    }

    /// Whether the user may say that this file holds `dtype`.
    pub(crate) fn can_be_read_as(&self, dtype: Dtype) -> bool {
        match &self.content {
            Content::Described(header, _) => match header.element {
                ElementType::Stated(stated) if stated == dtype => true,
                ElementType::Stated(stated) => stated.is_integer() && stated.width() == dtype.width(),
                ElementType::Untyped(_, width) => width == dtype.width(),
            },
            Content::Raw(_) | Content::Lists(_) | Content::Text(_) => true,
            Content::Ready(tensor) => {
                tensor.dtype == dtype || tensor.dtype.is_integer() && tensor.dtype.width() == dtype.width()
            }
        }
    }

    /// What the file says of its elements, to follow "holds".
    pub(crate) fn describe(&self) -> String {
        match &self.content {
            Content::Described(header, _) => match header.element {
                ElementType::Stated(dtype) => format!("{dtype} values"),
                ElementType::Untyped(kind, width) => format!("{width}-byte values of no stated type (`{kind}{width}`)"),
            },
            Content::Raw(storage) => format!("{} with no header", counted(storage.len(), "byte")),
            Content::Lists(_) => "lists of numbers".to_owned(),
            Content::Text(_) => "rows of numbers".to_owned(),
            Content::Ready(tensor) => format!("{} values", tensor.dtype),
        }
    }

    /// Reads integers of the same width as `dtype`, and pairs of float16 as complex32. Anything else stays as it is.
    pub(crate) fn retype(&mut self, dtype: Dtype) {
        let (can_be_read, stated) = (self.can_be_read_as(dtype), self.dtype());
        let Content::Described(header, _) = &mut self.content else { return };
        if (stated, dtype) == (Some(Dtype::Float16), Dtype::Complex32) && header.is_plain() {
            match header.shape.as_mut_slice() {
                [_, .., 2] => drop(header.shape.pop()),
                [.., last] if last.is_multiple_of(2) => *last /= 2,
                _ => return,
            }
        } else if !can_be_read || stated.is_none() {
            return;
        }
        header.element = ElementType::Stated(dtype);
    }

    pub(crate) fn trailing_bytes_warning(&self) -> Option<Warning> {
        let Content::Described(Header { trailing_bytes: extra @ 1.., .. }, _) = self.content else { return None };
        let message = format!("{} has {} after its last element", self.label.display_escaped(), counted(extra, "byte"));
        Some(Warning::new(WarningCode::TrailingBytes, message))
    }

    /// `raw_shape` shapes a raw file or text. With it goes where it came from, for errors.
    pub(crate) fn into_tensor(self, dtype: Dtype, raw_shape: Option<(Vec<u64>, &str)>) -> Result<Tensor<'static>> {
        if !self.can_be_read_as(dtype) {
            let predicate = format!("holds {}, which cannot be read as {dtype}", self.describe());
            return Err(Error::in_file(Reason::BadUsage, &self.label, predicate).with_fix(
                "give no dtype for this file, or save it in that type; only untyped or integer data can be retyped",
            ));
        }
        let flat = self.raw_count(dtype);
        match self.content {
            Content::Lists(lists) => {
                // The filling is never compared, so any value of the type will do.
                let filling: Scalar = dtype.decode(&[0; 16], 0);
                lists.to_tensor(dtype, filling)
            }
            Content::Ready(mut tensor) => {
                tensor.dtype = dtype;
                Ok(tensor)
            }
            Content::Raw(storage) => raw_tensor(storage, dtype, flat, raw_shape),
            Content::Text(table) => table.into_tensor(dtype, raw_shape),
            Content::Described(header, storage) => header.into_tensor(dtype, storage),
        }
    }
}

fn raw_tensor(
    storage: Storage<'static>,
    dtype: Dtype,
    flat: Option<u64>,
    shape: Option<(Vec<u64>, &str)>,
) -> Result<Tensor<'static>> {
    let wrong_size = |expected: String| {
        Error::unreadable(storage.label(), format!("has {}, {expected}", counted(storage.len(), "byte")))
            .with_fix("check that the file is whole, and that it holds this dtype and shape")
    };
    let shape = match shape {
        None => vec![flat.ok_or_else(|| wrong_size(format!("which is no whole number of {dtype} values")))?],
        Some((shape, origin)) => {
            validate_shape(storage.label(), &shape)?;
            let needed = raw_size(dtype, element_count(&shape));
            if needed != storage.len() {
                let is_padded = needed.checked_next_multiple_of(32) == Some(storage.len());
                let (shape, needed) = (bracketed(&shape), with_commas(needed));
                let error = wrong_size(format!("but {dtype}{shape} (the shape from {origin}) takes {needed}"));
                let unpad = format!("it looks padded to a multiple of 32 bytes; write only its first {needed}");
                return Err(if is_padded { error.with_fix(unpad) } else { error });
            }
            shape
        }
    };
    let encoding = if raw_bits(dtype) < 8 { Encoding::Packed } else { Encoding::LittleEndian };
    Ok(Tensor::stored(dtype, shape, storage, 0, encoding))
}
