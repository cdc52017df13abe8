//! The arguments with which PyTorch would rebuild a dense tensor, checked against its storage.

use std::fs::File;
use std::path::Path;

use super::Storages;
use super::pickle::{Id, Pickle, Value};
use crate::diagnostic::{Error, Result};
use crate::dtype::Dtype;
use crate::formats::archive::ArchivedFile;
use crate::formats::stored::{Content, ElementType, Header, View};
use crate::tensor::{Encoding, MAX_AXES, Negated, element_count, row_major_strides, validate_shape};
use crate::words::{bracketed, counted, excerpt, with_commas};

/// A view of a storage. Its offset, shape and strides count torch's elements.
pub(super) struct DenseTensor {
    storage: ArchivedFile,
    encoding: Encoding,
    /// Such as `float8_e4m3fn`.
    dtype: String,
    offset: u64,
    pub shape: Vec<u64>,
    strides: Vec<u64>,
    /// What is yet to be done to the stored values: `conj` or `neg`.
    lazy_operations: Vec<String>,
}

const STORAGE_CLASSES: [(&str, &str); 12] = [
    ("Bool", "bool"),
    ("Byte", "uint8"),
    ("Char", "int8"),
    ("Short", "int16"),
    ("Int", "int32"),
    ("Long", "int64"),
    ("Half", "float16"),
    ("BFloat16", "bfloat16"),
    ("Float", "float32"),
    ("Double", "float64"),
    ("ComplexFloat", "complex64"),
    ("ComplexDouble", "complex128"),
];

/// Each element is a byte of two values.
const FLOAT4_PAIRS: &str = "float4_e2m1fn_x2";

/// Of at most one axis more than the limit, which is enough to be refused.
pub(super) fn sizes(pickle: &Pickle, id: Id) -> Option<Vec<u64>> {
    pickle.sequence(id)?.iter().take(MAX_AXES + 1).map(|&size| pickle.size(size)).collect()
}

impl DenseTensor {
    /// From the arguments of `_rebuild_tensor` or its second or third version. `None` if they are malformed.
    pub(super) fn new(pickle: &Pickle, storages: &Storages, is_v3: bool, arguments: &[Id]) -> Option<Self> {
        let &[storage, offset, shape, strides, ..] = arguments else { return None };
        let Value::Persistent(reference) = *pickle.get(storage) else { return None };
        let &[_, class, key, ..] = pickle.sequence(reference)? else { return None };
        let dtype = if is_v3 {
            pickle.global(*arguments.get(6)?)?.strip_prefix("torch.")?
        } else {
            let class = pickle.global(class)?.rsplit('.').next()?;
            let known = STORAGE_CLASSES.iter().find(|(known, _)| class.strip_suffix("Storage") == Some(known));
            known.map_or(class, |(_, dtype)| dtype)
        };
        let lazy_operations = match arguments.get(6 + usize::from(is_v3)).map(|&metadata| pickle.get(metadata)) {
            None | Some(Value::Other) => Vec::new(),
            Some(Value::Dict(items)) if items.len() <= 16 => {
                let set = items.chunks(2).filter(|pair| !matches!(pickle.get(pair[1]), Value::Bool(false)));
                set.map(|pair| Some(excerpt(pickle.text(pair[0])?).into_owned())).collect::<Option<_>>()?
            }
            Some(_) => return None,
        };
        let (shape, strides) = (sizes(pickle, shape)?, sizes(pickle, strides)?);
        (shape.len() == strides.len()).then_some(Self {
            storage: storages.files.get(pickle.text(key)?)?.clone(),
            encoding: storages.encoding,
            dtype: dtype.to_owned(),
            offset: pickle.size(offset)?,
            shape,
            strides,
            lazy_operations,
        })
    }

    /// The byte of the file at which it starts, about.
    pub(super) fn start(&self) -> u64 {
        self.storage.entry.start.saturating_add(self.offset)
    }

    /// How many more elements it shows than its storage has bytes, as a broadcast may.
    pub(super) fn repeated_elements(&self) -> u64 {
        element_count(&self.shape).saturating_sub(self.storage.entry.length)
    }

    /// Whether it is the bytes of its whole storage, in order.
    pub(super) fn is_plain_bytes(&self) -> bool {
        (self.dtype.as_str(), self.offset, element_count(&self.shape)) == ("uint8", 0, self.storage.entry.length)
            && self.strides == row_major_strides(&self.shape)
            && self.lazy_operations.is_empty()
    }

    /// Its bytes as values of no stated type, in this shape. Packed values can only be raw data.
    pub(super) fn open_as_bytes(&self, archive: File, label: &Path, shape: Vec<u64>) -> Result<Content> {
        validate_shape(label, &shape)?;
        let storage = self.storage.open(archive, label)?;
        let Some(width) = [1, 2, 4, 8].into_iter().find(|width| width * element_count(&shape) == storage.len()) else {
            return Ok(Content::Raw(storage));
        };
        let element = ElementType::Untyped('V', width as usize);
        Ok(Content::Described(Header { element, ..Header::plain(Dtype::Uint8, shape, self.encoding) }, storage))
    }

    pub(super) fn open(&self, archive: File, label: &Path) -> Result<Content> {
        validate_shape(label, &self.shape)?;
        let element = self.element_type(label)?;
        let mut header = Header {
            element,
            offset: self.first_byte(label, element.width() as u64)?,
            negated: self.negated(label, element)?,
            ..Header::plain(Dtype::Uint8, self.shape.clone(), self.encoding)
        };
        // The stride of an axis of one element may be anything.
        let strides = self.shape.iter().zip(&self.strides).map(|(&size, &stride)| if size > 1 { stride } else { 0 });
        let mut view = View { shape: self.shape.clone(), strides: strides.collect() };
        if self.dtype == FLOAT4_PAIRS {
            view = unpaired(view);
            let last = header.shape.pop().unwrap_or(1);
            header.shape.push(2 * last);
            header.encoding = Encoding::Packed;
        }
        header.view = Some(view);
        Ok(Content::Described(header, self.storage.open(archive, label)?))
    }

    fn element_type(&self, label: &Path) -> Result<ElementType> {
        Ok(match self.dtype.as_str() {
            FLOAT4_PAIRS => ElementType::Stated(Dtype::Float4E2m1),
            "bits8" => ElementType::Untyped('V', 1),
            "bits16" => ElementType::Untyped('V', 2),
            name => ElementType::Stated(Dtype::from_name(name).ok_or_else(|| {
                Error::unreadable(label, format!("holds values of the unsupported type `{}`", excerpt(name)))
                    .with_fix("convert it with `.to(dtype)` before saving")
            })?),
        })
    }

    /// Where the view starts in its storage, if it ends there too.
    fn first_byte(&self, label: &Path, width: u64) -> Result<u64> {
        if self.shape.contains(&0) {
            return Ok(0);
        }
        let steps = self.shape.iter().zip(&self.strides).map(|(size, stride)| (size - 1).saturating_mul(*stride));
        let needed = steps.fold(self.offset, u64::saturating_add).saturating_add(1).saturating_mul(width);
        if needed <= self.storage.entry.length {
            return Ok(self.offset * width);
        }
        let (shape, needed, found) =
            (bracketed(&self.shape), counted(needed, "byte"), with_commas(self.storage.entry.length));
        let predicate = format!("is cut off: its view of shape {shape} needs {needed}, and its storage has {found}");
        Err(Error::unreadable(label, predicate).with_fix("save or copy the file again"))
    }

    fn negated(&self, label: &Path, element: ElementType) -> Result<Negated> {
        let has_sign_bit = matches!(element, ElementType::Stated(dtype) if !dtype.is_integer() && dtype.bits() >= 16);
        let mut negated = Negated::default();
        for operation in &self.lazy_operations {
            match operation.as_str() {
                "conj" => negated.imaginary ^= true,
                "neg" if has_sign_bit => negated = Negated { real: !negated.real, imaginary: !negated.imaginary },
                _ => {
                    let predicate = format!("is marked `{operation}`, which cannot be applied to its {}", self.dtype);
                    return Err(Error::unreadable(label, predicate).with_fix("save `tensor.resolve_neg().clone()`"));
                }
            }
        }
        Ok(negated)
    }
}

/// A view of pairs as one of single values. Pairs that do not lie side by side get an axis of their own.
fn unpaired(View { mut shape, mut strides }: View) -> View {
    strides.iter_mut().for_each(|stride| *stride = stride.saturating_mul(2));
    if let (Some(size), Some(stride @ 2)) = (shape.last_mut(), strides.last_mut()) {
        (*size, *stride) = (2 * *size, 1);
    } else {
        shape.push(2);
        strides.push(1);
    }
    View { shape, strides }
}
