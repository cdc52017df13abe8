//! A tensor whose header has been read. Its dtype and shape may still have to come from elsewhere.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::storage::Storage;
use super::{Encoding, Ragged, Tensor, element_count, shape};
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::{Dtype, Scalar};
use crate::words::{bracketed, counted, grouped};

pub(crate) struct Stored {
    /// The file, or the member of a container, as messages name it.
    pub label: PathBuf,
    pub identity: Identity,
    pub(super) content: Content,
}

/// Equal for two names of one tensor on disk.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Identity {
    #[cfg(unix)]
    file: (u64, u64),
    #[cfg(not(unix))]
    file: Option<PathBuf>,
    start: u64,
}

impl Identity {
    #[cfg_attr(unix, allow(unused_variables))]
    pub(super) fn new(path: &Path, metadata: &Metadata, start: u64) -> Self {
        #[cfg(unix)]
        let file = (std::os::unix::fs::MetadataExt::dev(metadata), std::os::unix::fs::MetadataExt::ino(metadata));
        #[cfg(not(unix))]
        let file = path.canonicalize().ok();
        Self { file, start }
    }
}

pub(super) enum Content {
    Described(Header, Storage<'static>),
    Raw(Storage<'static>),
    Lists(Ragged),
}

pub(super) struct Header {
    pub element: ElementType,
    pub shape: Vec<u64>,
    pub encoding: Encoding,
    pub fortran_order: bool,
    /// The byte at which the elements start.
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub(super) enum ElementType {
    Stated(Dtype),
    /// What `np.save` leaves of a type that numpy lacks: a kind letter and a width, such as `V2`.
    Lost(char, usize),
}

impl ElementType {
    pub(super) fn width(self) -> usize {
        match self {
            Self::Stated(dtype) => dtype.width(),
            Self::Lost(_, width) => width,
        }
    }

    /// How `np.save` writes a dtype that numpy lacks.
    pub(super) fn lost_form(dtype: Dtype) -> Option<(char, usize)> {
        match dtype {
            Dtype::Bfloat16 => Some(('V', 2)),
            Dtype::Float8E5m2 => Some(('f', 1)),
            Dtype::Complex32 => Some(('c', 4)),
            _ => (dtype.bits() < 8 || dtype.is_real_float() && dtype.bits() == 8).then_some(('V', 1)),
        }
    }
}

/// The bytes of `count` values in a raw file, where 4-bit types are packed.
fn raw_size(dtype: Dtype, count: u64) -> u64 {
    if dtype.bits() == 4 { count.div_ceil(2) } else { count.saturating_mul(dtype.width() as u64) }
}

impl Stored {
    /// The dtype that the file states, or that its numbers imply.
    pub(crate) fn dtype(&self) -> Option<Dtype> {
        match &self.content {
            Content::Described(Header { element: ElementType::Stated(dtype), .. }, _) => Some(*dtype),
            Content::Lists(lists) => Some(lists.dtype(0)),
            _ => None,
        }
    }

    /// `None` for a raw file.
    pub(crate) fn shape(&self) -> Option<&[u64]> {
        match &self.content {
            Content::Described(header, _) => Some(&header.shape),
            Content::Lists(lists) => Some(lists.shape()),
            Content::Raw(_) => None,
        }
    }

    pub(crate) fn is_lists(&self) -> bool {
        matches!(self.content, Content::Lists(_))
    }

    /// How many values a raw file holds as this dtype, if a whole number.
    pub(crate) fn raw_count(&self, dtype: Dtype) -> Option<u64> {
        let Content::Raw(storage) = &self.content else { return None };
        let count = if dtype.bits() == 4 { storage.len() * 2 } else { storage.len() / dtype.width() as u64 };
        (raw_size(dtype, count) == storage.len()).then_some(count)
    }

    /// Whether saving `dtype` gives an untyped file like this one. `count` is the number of values, if it is known.
    pub(crate) fn could_be(&self, dtype: Dtype, count: Option<u64>) -> bool {
        match (&self.content, count) {
            (Content::Described(Header { element: ElementType::Lost(kind, width), .. }, _), _) => {
                ElementType::lost_form(dtype) == Some((*kind, *width))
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
                ElementType::Lost(_, width) => width == dtype.width(),
            },
            Content::Raw(_) | Content::Lists(_) => true,
        }
    }

    /// What the file says of its elements, to follow "holds".
    pub(crate) fn describe(&self) -> String {
        match &self.content {
            Content::Described(header, _) => match header.element {
                ElementType::Stated(dtype) => format!("{dtype} values"),
                ElementType::Lost(kind, width) => format!("{width}-byte values of no stated type (`{kind}{width}`)"),
            },
            Content::Raw(storage) => format!("{} with no header", counted(storage.len(), "byte")),
            Content::Lists(_) => "lists of numbers".to_owned(),
        }
    }

    /// Bytes after the last element that the header accounts for.
    pub(crate) fn trailing_bytes(&self) -> u64 {
        match &self.content {
            Content::Described(header, storage) if header.encoding != Encoding::Packed => {
                storage.len() - header.offset - element_count(&header.shape) * header.element.width() as u64
            }
            _ => 0,
        }
    }

    /// `raw_shape` shapes a raw file, which is otherwise flat. With it goes where it came from, for errors.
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
            Content::Raw(storage) => raw_tensor(storage, dtype, flat, raw_shape),
            Content::Described(header, storage) => {
                let Header { shape, encoding, offset, .. } = header;
                let tensor = Tensor { offset, encoding, ..Tensor::row_major(dtype, shape.clone(), storage) };
                if !header.fortran_order {
                    return Ok(tensor);
                }
                let strides = (0..shape.len()).map(|axis| element_count(&shape[..axis])).collect();
                Ok(tensor.with_strides(shape, strides))
            }
        }
    }
}

fn raw_tensor(
    storage: Storage<'static>,
    dtype: Dtype,
    flat: Option<u64>,
    shape: Option<(Vec<u64>, &str)>,
) -> Result<Tensor<'static>> {
    let misfit = |expected: String| {
        Error::unreadable(storage.label(), format!("has {}, {expected}", counted(storage.len(), "byte")))
            .with_fix("check that the file is whole; --dtype, --golden-dtype and --shape say what it holds")
    };
    let shape = match shape {
        None => vec![flat.ok_or_else(|| misfit(format!("which is no whole number of {dtype} values")))?],
        Some((shape, origin)) => {
            shape::validate(storage.label(), &shape)?;
            let needed = raw_size(dtype, element_count(&shape));
            if needed != storage.len() {
                let (shape, needed) = (bracketed(&shape), grouped(needed));
                return Err(misfit(format!("but {dtype}{shape} (the shape from {origin}) takes {needed}")));
            }
            shape
        }
    };
    let encoding = if dtype.bits() == 4 { Encoding::Packed } else { Encoding::LittleEndian };
    Ok(Tensor { encoding, ..Tensor::row_major(dtype, shape, storage) })
}
