//! ONNX's `TensorProto`, the `.pb` files of its test data.

mod wire;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::stored::Header;
use super::{Content, Format, Reader, Role};
use crate::diagnostic::{Error, Result};
use crate::dtype::{Dtype, Kind};
use crate::files;
use crate::tensor::{Encoding, MAX_AXES, Storage, StorageWriter, element_count, validate_shape};
use crate::words::{DisplayEscaped, bracketed, counted, with_commas};
use wire::{Fields, Payload};

pub(super) const FORMAT: Format = Format {
    extensions: &["pb"],
    has_magic: |_| false,
    role: |path, _| {
        let stem = files::stem(path);
        Some(match stem.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok()) {
            Some(("output", _)) => Role::OnnxOutput,
            Some(("input", _)) => Role::OnnxInput,
            _ => Role::OtherProto,
        })
    },
    reader: Reader::Single(|storage| read(storage.label())),
};

const DIMS: u32 = 1;
const DATA_TYPE: u32 = 2;
/// A sequence and an optional keep their tensors in this field too.
const SEGMENT: u32 = 3;
const FLOAT_DATA: u32 = 4;
const INT32_DATA: u32 = 5;
const INT64_DATA: u32 = 7;
const NAME: u32 = 8;
const RAW_DATA: u32 = 9;
const DOUBLE_DATA: u32 = 10;
const UINT64_DATA: u32 = 11;
const EXTERNAL_DATA: u32 = 13;
const DATA_LOCATION: u32 = 14;

/// By `data_type`, from 1 on.
const DATA_TYPES: &str = "float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 \
    complex64 complex128 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4 float4_e2m1 \
    float8_e8m0 uint2 int2 float6_e2m3 float6_e3m2";

const SAVE_A_TENSOR: &str = "save one tensor with `onnx.save_tensor(onnx.numpy_helper.from_array(array), path)`";

/// What the fields of a message say, but for its values.
#[derive(Default)]
struct Message {
    length: u64,
    dims: Vec<u64>,
    data_type: Option<u64>,
    name: String,
    data: Option<Data>,
    is_external: bool,
    external: HashMap<String, String>,
}

/// The field that holds the values.
struct Data {
    field: u32,
    /// `None` if the field is repeated, or is a single integer.
    bytes: Option<Range<u64>>,
}

/// What a search needs to know of a `.pb` file.
pub(crate) struct ProtoSummary {
    /// The tensor's name in its model. It may be empty.
    pub name: String,
    /// The file that holds its values, if that is another.
    pub external_file: Option<PathBuf>,
}

/// `None` if the file is no tensor.
pub(crate) fn summarize(path: &Path) -> Option<ProtoSummary> {
    let (file, metadata) = files::open(path).ok()?;
    let message = Message::scan(&file, metadata.len()).ok()?;
    let external_file = message.external_path(path).ok().filter(|_| message.is_external);
    (message.data.is_some() || message.is_external || message.dims.contains(&0))
        .then_some(ProtoSummary { name: message.name, external_file })
}

fn not_a_tensor(path: &Path, cause: io::Error) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| {
        Error::unreadable(path, format!("is no ONNX tensor, or is damaged: {cause}")).with_fix(SAVE_A_TENSOR)
    })
}

fn read(path: &Path) -> Result<Content> {
    let (file, metadata) = files::open(path)?;
    let message = Message::scan(&file, metadata.len()).map_err(|cause| not_a_tensor(path, cause))?;
    let dtype = message.dtype(path)?;
    validate_shape(path, &message.dims)?;
    let field = message.data.as_ref().map(|data| data.field);
    let storage = match &message.data {
        _ if message.is_external => message.open_external(path)?,
        None => StorageWriter::new(path).finish()?,
        Some(data) if data.field != RAW_DATA && data.field != typed_field(dtype) => {
            return Err(not_a_tensor(path, io::Error::other(format!("field {} cannot hold {dtype}", data.field))));
        }
        Some(Data { field: RAW_DATA | FLOAT_DATA | DOUBLE_DATA, bytes: Some(bytes) }) => {
            Storage::file(path, file, bytes.start, bytes.end - bytes.start)?
        }
        Some(_) => message.decode(path, &file, dtype).map_err(|cause| not_a_tensor(path, cause))?,
    };
    // `int32_data` has one 6-bit value in each entry, but a packed byte of narrower ones.
    let is_packed = dtype.bits() < 8 && !(dtype.bits() == 6 && field == Some(INT32_DATA));
    let bits = if is_packed { dtype.bits().into() } else { 8 * dtype.width() as u64 };
    let needed = (element_count(&message.dims) * bits).div_ceil(8);
    if storage.len() != needed {
        let (shape, needed, found) = (bracketed(&message.dims), counted(needed, "byte"), with_commas(storage.len()));
        let cause = format!("{dtype}{shape} takes {needed}, and it has {found}");
        return Err(not_a_tensor(path, io::Error::other(cause)));
    }
    let encoding = if is_packed { Encoding::Packed } else { Encoding::LittleEndian };
    Ok(Content::Described(Header::plain(dtype, message.dims, encoding), storage))
}

/// The field for values of this type that are not raw.
fn typed_field(dtype: Dtype) -> u32 {
    match dtype.part() {
        Dtype::Float32 => FLOAT_DATA,
        Dtype::Float64 => DOUBLE_DATA,
        Dtype::Int64 => INT64_DATA,
        Dtype::Uint32 | Dtype::Uint64 => UINT64_DATA,
        _ => INT32_DATA,
    }
}

impl Message {
    fn scan(file: &File, length: u64) -> io::Result<Self> {
        let (mut message, mut external) = (Self { length, ..Self::default() }, Vec::new());
        let mut fields = Fields::new(file, 0..length)?;
        while let Some((field, payload)) = fields.next()? {
            match (field, payload) {
                (DIMS, payload) => fields.for_each_varint(&payload, |size| {
                    // One axis more than the limit is enough to be refused.
                    message.dims.extend((message.dims.len() <= MAX_AXES).then_some(size));
                    Ok(())
                })?,
                (DATA_TYPE, Payload::Varint(number)) => message.data_type = Some(number),
                (DATA_TYPE, _) => return Err(io::Error::other("it looks like a model")),
                (SEGMENT, _) => return Err(io::Error::other("it is a sequence, an optional or a segment of a tensor")),
                (NAME, Payload::Bytes(_)) => message.name = fields.text()?,
                (FLOAT_DATA | INT32_DATA | INT64_DATA | RAW_DATA | DOUBLE_DATA | UINT64_DATA, payload) => {
                    message.add_data(field, payload)?
                }
                (EXTERNAL_DATA, Payload::Bytes(pair)) if external.len() < 64 => external.push(pair),
                (DATA_LOCATION, Payload::Varint(place)) => message.is_external = place == 1,
                _ => {}
            }
        }
        if message.data_type.is_none() {
            return Err(io::Error::other(if length == 0 { "it is empty" } else { "it states no data type" }));
        }
        if message.is_external && message.data.is_some() {
            return Err(io::Error::other("it has values both in itself and in another file"));
        }
        message.external = external.into_iter().map(|pair| key_and_value(file, pair)).collect::<io::Result<_>>()?;
        Ok(message)
    }

    fn add_data(&mut self, field: u32, payload: Payload) -> io::Result<()> {
        let bytes = match (&self.data, payload) {
            (Some(data), _) if data.field != field || field == RAW_DATA => {
                return Err(io::Error::other("it has two sets of values"));
            }
            (_, Payload::Varint(_)) if matches!(field, RAW_DATA | FLOAT_DATA | DOUBLE_DATA) => {
                return Err(io::Error::other("it has an integer where bytes belong"));
            }
            (None, Payload::Bytes(bytes)) => Some(bytes),
            _ => None,
        };
        self.data = Some(Data { field, bytes });
        Ok(())
    }

    fn dtype(&self, path: &Path) -> Result<Dtype> {
        let number = self.data_type.unwrap_or_default();
        let name = DATA_TYPES.split_whitespace().zip(1..).find(|&(_, own)| own == number).map(|(name, _)| name);
        name.and_then(Dtype::from_name).ok_or_else(|| {
            let name = name.map_or_else(|| number.to_string(), |name| format!("`{name}`"));
            Error::unreadable(path, format!("holds values of the unsupported ONNX type {name}"))
                .with_fix("save a tensor of numbers, in a type that `specchk explain dtypes` lists")
        })
    }

    /// The values of a typed field, as the bytes that `raw_data` would have.
    fn decode(&self, path: &Path, file: &File, dtype: Dtype) -> io::Result<Storage<'static>> {
        let (mut fields, mut writer) = (Fields::new(file, 0..self.length)?, StorageWriter::new(path));
        let (wanted, width) = (typed_field(dtype), dtype.width());
        // A narrow float is given as its bits.
        let is_signed = dtype.kind() == Kind::Signed && dtype.bits() >= 8;
        let least = if is_signed { -(1i128 << (8 * width - 1)) } else { 0 };
        let range = least..least + (1 << (8 * width));
        while let Some((field, payload)) = fields.next()? {
            if field == wanted && matches!(field, FLOAT_DATA | DOUBLE_DATA) {
                while fields.payload().take(1 << 20).read_to_end(writer.buffer().map_err(io::Error::other)?)? > 0 {}
            } else if field == wanted {
                fields.for_each_varint(&payload, |bits| {
                    let value = match field {
                        INT32_DATA => i128::from(bits as i32),
                        INT64_DATA => i128::from(bits as i64),
                        _ => i128::from(bits),
                    };
                    if !range.contains(&value) {
                        return Err(io::Error::other(format!("it has the entry {value}, which is no {dtype}")));
                    }
                    writer.buffer().map_err(io::Error::other)?.extend(&value.to_le_bytes()[..width]);
                    Ok(())
                })?;
            }
        }
        writer.finish().map_err(io::Error::other)
    }

    fn external_path(&self, path: &Path) -> Result<PathBuf> {
        files::named_by(path, self.external.get("location").map_or("", String::as_str))
    }

    fn open_external(&self, path: &Path) -> Result<Storage<'static>> {
        let external = self.external_path(path)?;
        let (file, metadata) = files::open(&external).map_err(|error| {
            Error::unreadable(path, format!("keeps its values in another file, and {}", error.diagnostic().message))
                .with_fix("copy both files together")
        })?;
        let number = |key: &str, default: u64| self.external.get(key).map_or(Some(default), |text| text.parse().ok());
        let range = number("offset", 0).and_then(|offset| {
            let available = metadata.len().checked_sub(offset)?;
            Some((offset, number("length", available).filter(|&length| length <= available)?))
        });
        let (offset, length) = range.ok_or_else(|| {
            let predicate = format!(
                "names values that do not lie within the {} of {}",
                counted(metadata.len(), "byte"),
                external.display_escaped()
            );
            Error::unreadable(path, predicate).with_fix("save or copy both files again")
        })?;
        Storage::file(path, file, offset, length)
    }
}

/// A `StringStringEntryProto`.
fn key_and_value(file: &File, message: Range<u64>) -> io::Result<(String, String)> {
    let (mut fields, mut pair) = (Fields::new(file, message)?, (String::new(), String::new()));
    while let Some((field, _)) = fields.next()? {
        match field {
            1 => pair.0 = fields.text()?,
            2 => pair.1 = fields.text()?,
            _ => {}
        }
    }
    Ok(pair)
}
