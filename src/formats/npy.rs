//! numpy's `.npy`, versions 1 to 3, and several of them in one file as IREE writes its outputs.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use ndarray_npy::npy::header as npy_header;

use super::stored::{ElementType, Header, View};
use super::{Content, Format, MAX_MEMBERS, Member, OpenFile, Reader, Role, too_many_members};
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::{Dtype, Kind};
use crate::files;
use crate::tensor::{Encoding, Negated, Storage, Tensor, element_count, read_exact_at, validate_shape};
use crate::words::{bracketed, counted, excerpt, with_commas};

pub(super) const FORMAT: Format = Format {
    extensions: &["npy"],
    has_magic: |head| head.starts_with(MAGIC),
    role: |_, _| Some(Role::Tensor),
    reader: Reader::Either(members, read),
};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Writers pad a file to a block of at most this size.
const MAX_TRAILING_BYTES: u64 = 512;
const SAVE_AGAIN: &str = "save or copy the file again";

/// The descriptor, whether the order is Fortran's, and the shape.
type Fields = (String, bool, Vec<u64>);

pub(super) fn read(storage: Storage<'static>) -> Result<Content> {
    let header = read_header(storage.label(), storage.len(), |count| storage.head(count))?;
    if header.trailing_bytes > MAX_TRAILING_BYTES {
        let (shape, extra) = (bracketed(&header.shape), counted(header.trailing_bytes, "byte"));
        let predicate = format!("has {extra} after its array of shape {shape}, which nothing would check");
        return Err(Error::unreadable(storage.label(), predicate)
            .with_fix("check the shape in its header, which takes no digit groups, and save the file again"));
    }
    Ok(Content::Described(header, storage))
}

/// `None` unless a second array follows the first. What is wrong with an array is reported when it is opened.
fn members(opened: &OpenFile) -> Result<Option<Vec<Member>>> {
    let bytes_at = |start: u64, count: usize| {
        let count = (opened.length - start).min(count as u64) as usize;
        if start + count as u64 <= opened.head.len() as u64 {
            return Ok(Cow::Borrowed(&opened.head[start as usize..][..count]));
        }
        let mut bytes = vec![0; count];
        read_exact_at(&opened.file, start, &mut bytes).map_err(|cause| files::read_error(opened.path, &cause))?;
        Ok(Cow::Owned(bytes))
    };
    let next_array = |&start: &u64| {
        let header = read_header(opened.path, opened.length - start, |count| bytes_at(start, count)).ok()?;
        let end = opened.length - header.trailing_bytes;
        // A file that is cut inside the magic has lost an array too.
        (end < opened.length && MAGIC.starts_with(&bytes_at(end, MAGIC.len()).ok()?)).then_some(end)
    };
    let starts: Vec<u64> = std::iter::successors(Some(0), next_array).take(MAX_MEMBERS + 1).collect();
    if starts.len() > MAX_MEMBERS {
        return Err(too_many_members(opened.path));
    }
    let ends = starts[1..].iter().copied().chain([opened.length]);
    let members = starts.iter().zip(ends).enumerate().map(|(number, (&start, end))| {
        Member::new(format!("arr_{number}"), start, move |file, label| {
            read(Storage::file(label, file, start, end - start)?)
        })
    });
    Ok((starts.len() > 1).then(|| members.collect()))
}

/// Of an array that has `length` bytes up to the end of its file. `first_bytes` gives at most so many of them.
fn read_header<'a>(label: &Path, length: u64, first_bytes: impl Fn(usize) -> Result<Cow<'a, [u8]>>) -> Result<Header> {
    let damaged = |predicate: String| Error::unreadable(label, predicate).with_fix(SAVE_AGAIN);
    let cut = || damaged(format!("is cut off inside its header, after {}", counted(length, "byte")));
    let start = first_bytes(12)?;
    let (text_start, text_length) = match start.strip_prefix(MAGIC) {
        Some(&[1, 0, a, b, ..]) => (10, usize::from(u16::from_le_bytes([a, b]))),
        Some(&[2 | 3, 0, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        Some(&[major, minor, _, _, _, _]) => {
            return Err(damaged(format!("has the unknown .npy version {major}.{minor}")));
        }
        Some(_) => return Err(cut()),
        None => return Err(super::foreign::mislabelled(label, ".npy", &first_bytes(super::HEAD_BYTES)?)),
    };
    if text_length > MAX_HEADER_BYTES {
        let predicate = format!("claims a header of {}, past the limit of 64 KiB", counted(text_length as u64, "byte"));
        return Err(Error::in_file(Reason::LimitExceeded, label, predicate).with_fix(SAVE_AGAIN));
    }
    let offset = text_start + text_length;
    let head = first_bytes(offset)?;
    let text = String::from_utf8_lossy(head.get(text_start..offset).ok_or_else(cut)?);
    if let Some(size) = size_with_leading_zero(&text) {
        return Err(Error::unreadable(
            label,
            format!("has the size `{}` in its header, which numpy refuses", excerpt(size)),
        )
        .with_fix("write each size without digit groups or leading zeros, and save the file again"));
    }
    let (descriptor, fortran_order, shape) =
        as_numpy_writes(&text).map_or_else(|| as_python_literal(label, &text), Ok)?;

    validate_shape(label, &shape)?;
    let (element, encoding) = element_type(label, &descriptor)?;
    let (needed, found) = (element_count(&shape) * element.width() as u64, length - offset as u64);
    if found < needed {
        let (shape, needed, found) = (bracketed(&shape), counted(needed, "byte"), with_commas(found));
        return Err(damaged(format!(
            "is cut off: the shape {shape} of `{descriptor}` needs {needed} of data, and it has {found}"
        )));
    }
    let view = fortran_order.then(|| View {
        strides: (0..shape.len()).map(|axis| element_count(&shape[..axis])).collect(),
        shape: shape.clone(),
    });
    let (offset, trailing_bytes) = (offset as u64, found - needed);
    Ok(Header { element, shape, encoding, offset, view, negated: Negated::default(), trailing_bytes })
}

/// Such as the `024` of `(1,024, 8)`, which a C++ stream writes under some locales.
fn size_with_leading_zero(header: &str) -> Option<&str> {
    let mut numbers = header.trim_ascii_end().split_once('(')?.1.split(|letter: char| !letter.is_ascii_digit());
    numbers.find(|digits| digits.len() > 1 && digits.starts_with('0'))
}

/// The one spelling that numpy itself writes. The general parser costs more than comparing a small tensor does.
fn as_numpy_writes(text: &str) -> Option<Fields> {
    let (descriptor, rest) = text.strip_prefix("{'descr': '")?.split_once('\'')?;
    let (order, rest) = rest.strip_prefix(", 'fortran_order': ")?.split_once(',')?;
    let sizes = rest.strip_prefix(" 'shape': (")?.trim_ascii_end().strip_suffix("), }")?.split_terminator(',');
    let fortran_order = (order == "True").then_some(true).or((order == "False").then_some(false))?;
    Some((descriptor.to_owned(), fortran_order, sizes.map(|size| size.trim().parse().ok()).collect::<Option<_>>()?))
}

fn as_python_literal(label: &Path, text: &str) -> Result<Fields> {
    let malformed = || {
        Error::unreadable(label, format!("has a malformed .npy header: {}", excerpt(text.trim()))).with_fix(SAVE_AGAIN)
    };
    if text.replace(' ', "").contains("'descr':[(") {
        return Err(not_numbers(label, "a structured array", "save each field as an array of its own"));
    }
    // The parser takes time exponential in the nesting, and a plain array's header is one tuple in one dict.
    if text.matches(['(', '[', '{']).count() > 2 || text.len() - text.matches(' ').count() > 2000 {
        return Err(malformed());
    }
    // Python 2 wrote long integers as `3L`.
    let mut literal: Vec<u8> = text.trim_end().bytes().collect();
    literal.dedup_by(|letter, before| *letter == b'L' && before.is_ascii_digit());
    literal.push(b'\n');
    let file = [MAGIC, &[2, 0], &(literal.len() as u32).to_le_bytes(), &literal].concat();
    let header = npy_header::Header::from_reader(&mut &file[..]).map_err(|_| malformed())?;
    let descriptor = header.type_descriptor.as_string().ok_or_else(malformed)?.clone();
    Ok((descriptor, header.layout.is_fortran(), header.shape.iter().map(|&size| size as u64).collect()))
}

fn not_numbers(label: &Path, found: &str, fix: &str) -> Error {
    Error::unreadable(label, format!("holds {found}, not plain numbers")).with_fix(fix)
}

/// The kind letter and width of a dtype in a `.npy` header.
fn form_of(dtype: Dtype) -> (char, usize) {
    let kind = match dtype.kind() {
        Kind::Bool => 'b',
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Float(_) | Kind::Tapered => 'f',
        Kind::Complex(_) => 'c',
    };
    ElementType::untyped_form(dtype).unwrap_or((kind, dtype.width()))
}

fn element_type(label: &Path, descriptor: &str) -> Result<(ElementType, Encoding)> {
    let encoding = if descriptor.starts_with('>') { Encoding::BigEndian } else { Encoding::LittleEndian };
    let mut letters = descriptor.trim_start_matches(['<', '>', '|', '=']).chars();
    let form = (letters.next().unwrap_or(' '), letters.as_str().parse().unwrap_or(0));
    let element = match (form, Dtype::all().find(|&dtype| form_of(dtype) == form)) {
        (_, Some(dtype)) if ElementType::untyped_form(dtype).is_none() => ElementType::Stated(dtype),
        ((kind, width), Some(_)) | ((kind @ 'V', width @ (4 | 8 | 16)), _) => ElementType::Untyped(kind, width),
        (('?', 0), _) => ElementType::Stated(Dtype::Bool),
        (('O', _), _) => {
            let fix = "save a numeric array; lists of unequal lengths go in a .json file";
            return Err(not_numbers(label, "pickled Python objects (an object array)", fix));
        }
        (('f', 12 | 16) | ('c', 24 | 32), _) => {
            let predicate = format!("holds numpy's longdouble (`{descriptor}`), whose bits differ between machines");
            let fix = "convert it with `astype(np.float64)`, or `astype(np.complex128)`, before saving";
            return Err(Error::unreadable(label, predicate).with_fix(fix));
        }
        (('U' | 'S' | 'a', _), _) => {
            return Err(not_numbers(label, "a string array", "convert it with `astype(float)`"));
        }
        _ => {
            let predicate = format!("holds values of the unsupported type `{}`", excerpt(descriptor));
            return Err(Error::unreadable(label, predicate).with_fix("convert it with `astype` before saving"));
        }
    };
    Ok((element, encoding))
}

/// Writes a tensor that is not strided, as `np.save` would.
pub(crate) fn write(tensor: &Tensor, out: &mut dyn Write) -> io::Result<()> {
    let (kind, width) = form_of(tensor.dtype);
    // numpy itself cannot load the `f1` and `c4` that it writes.
    let kind = if ElementType::untyped_form(tensor.dtype).is_some() { 'V' } else { kind };
    let header = npy_header::Header {
        type_descriptor: py_literal::Value::String(format!("{}{kind}{width}", if width == 1 { '|' } else { '<' })),
        layout: npy_header::Layout::Standard,
        shape: tensor.shape.iter().map(|&size| size as usize).collect(),
    };
    out.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
    tensor.for_each_piece(|bytes| out.write_all(bytes))
}
