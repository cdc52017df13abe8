//! One file for each file format, and the table of them. Each checks a header against its limits and its file before
//! any data is lent.

mod archive;
mod foreign;
mod json;
mod json_writer;
mod npy;
mod npz;
mod onnx;
mod raw;
mod safetensors;
mod shards;
mod stored;
mod text;
mod torch;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Error, Reason, Result};
use crate::files::{self, FileId};
use crate::tensor::{Storage, read_exact_at};
pub(crate) use foreign::{looks_like_data, starts_with_numbers};
pub(crate) use json_writer::write as write_json;
pub(crate) use npy::write as write_npy;
pub(crate) use onnx::summarize as summarize_proto;
pub(crate) use raw::write as write_raw;
pub(crate) use shards::{is_index as is_shard_index, read_index as read_shard_index};
use stored::Content;
pub(crate) use stored::{StoredTensor, TensorId};

const FORMATS: &[&Format] = &[
    &npy::FORMAT,
    &torch::FORMAT,
    &npz::FORMAT,
    &safetensors::FORMAT,
    &raw::FORMAT,
    &json::FORMAT,
    &onnx::FORMAT,
    &text::FORMAT,
];

/// How much of a file is read to tell what it is.
const HEAD_BYTES: usize = 1024;

/// For a container whose size does not bound its members closely.
const MAX_MEMBERS: usize = 500_000;

struct Format {
    extensions: &'static [&'static str],
    /// Whether a file that starts with these bytes is of this format, whatever its extension.
    has_magic: fn(&[u8]) -> bool,
    /// What a file with this path and these first bytes is to a search of its folder. `None` if it is no tensor.
    role: fn(&Path, &[u8]) -> Option<Role>,
    reader: Reader,
}

/// Reads the header of a file's one tensor.
type ReadSingle = fn(Storage<'static>) -> Result<Content>;

enum Reader {
    Single(ReadSingle),
    /// Lists the tensors of a container.
    Container(fn(&OpenFile) -> Result<Vec<Member>>),
    /// A file is a container if the first function finds members, and else a single tensor.
    Either(fn(&OpenFile) -> Result<Option<Vec<Member>>>, ReadSingle),
}

/// When something that a search finds counts as a tensor. Logs, settings and models lie beside the results.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Always.
    Tensor,
    /// `output_N.pb`, unless its folder has the same tensor in another format.
    OnnxOutput,
    /// `input_N.pb`, which is never a result.
    OnnxInput,
    /// Any other `.pb`. This and the next two count if they are goldens with numbers, or if they have a partner.
    OtherProto,
    /// Rows of numbers, or a JSON file of one number.
    Text,
    /// What a container holds beside its tensors, such as a loss.
    Extra,
}

/// An open file and its first bytes, from which to tell what it holds.
pub(crate) struct OpenFile<'a> {
    path: &'a Path,
    file: File,
    length: u64,
    head: Vec<u8>,
}

impl<'a> OpenFile<'a> {
    pub(crate) fn of(path: &'a Path) -> Result<Self> {
        let (file, metadata) = files::open(path)?;
        let mut head = vec![0; metadata.len().min(HEAD_BYTES as u64) as usize];
        read_exact_at(&file, 0, &mut head).map_err(|cause| files::read_error(path, &cause))?;
        Ok(Self { path, file, length: metadata.len(), head })
    }
}

/// Reads one member's header, given the container's file and the member's label.
type OpenMember = dyn Fn(File, &Path) -> Result<Content> + Send + Sync;

/// A tensor in a container.
#[derive(Clone)]
pub(crate) struct Member {
    /// `None` for a tensor that was saved by itself.
    pub name: Option<String>,
    pub role: Role,
    /// Tells it from the other members. It is the byte at which it starts, if it has one.
    start: u64,
    open: Arc<OpenMember>,
}

impl Member {
    fn new(name: String, start: u64, open: impl Fn(File, &Path) -> Result<Content> + Send + Sync + 'static) -> Self {
        Self { name: Some(name), role: Role::Tensor, start, open: Arc::new(open) }
    }

    pub(crate) fn open(&self, path: &Path, label: PathBuf) -> Result<StoredTensor> {
        let (file, metadata) = files::open(path)?;
        let content = (self.open)(file, &label)?;
        Ok(StoredTensor { label, identity: Some(TensorId::Stored(FileId::new(path, &metadata), self.start)), content })
    }
}

fn too_many_members(path: &Path) -> Error {
    Error::in_file(Reason::LimitExceeded, path, "holds more tensors than the limit of 500,000")
        .with_fix("stack them, or split them among several files")
}

fn by_extension(path: &Path) -> Option<&'static Format> {
    let extension = files::extension(path);
    FORMATS.iter().copied().find(|format| format.extensions.contains(&extension.as_str()))
}

fn by_magic(head: &[u8]) -> Option<&'static Format> {
    FORMATS.iter().copied().find(|format| (format.has_magic)(head))
}

fn contains(head: &[u8], part: &[u8]) -> bool {
    head.windows(part.len()).any(|window| window == part)
}

pub(crate) fn has_tensor_extension(path: &Path) -> bool {
    by_extension(path).is_some()
}

/// Whether the name alone makes a file a tensor, as it does not for a `.txt`.
pub(crate) fn is_named_as_tensor(path: &Path) -> bool {
    by_extension(path).is_some_and(|format| (format.role)(path, &[]) == Some(Role::Tensor))
}

/// What a file is to a search of its folder. `None` if it is no tensor.
pub(crate) fn role_in_folder(path: &Path, opened: &Result<OpenFile>) -> Result<Option<Role>> {
    let head = match opened {
        Ok(opened) => &opened.head[..],
        Err(error) if !is_named_as_tensor(path) && path.is_file() && !files::is_safe_to_skip(path) => {
            return Err(error.clone());
        }
        Err(_) => &[],
    };
    // A model or an archive under another extension is no result, but a `.npy` is one under any.
    if head.starts_with(npy::MAGIC) || is_shard_index(path) {
        return Ok(Some(Role::Tensor));
    }
    Ok(by_extension(path).and_then(|format| (format.role)(path, head)))
}

/// The tensors of a container, or `None` for any other file.
pub(crate) fn members(path: &Path, opened: Result<OpenFile>) -> Result<Option<Vec<Member>>> {
    let named = by_extension(path);
    // A container may be named like raw data, as a `pytorch_model.bin` is.
    let may_be_container = named.is_some_and(|format| {
        matches!(format.reader, Reader::Container(_)) || format.extensions == raw::FORMAT.extensions
    });
    let opened = match opened.and_then(|opened| foreign::refuse_lfs_pointer(path, &opened.head).map(|()| opened)) {
        Ok(opened) => opened,
        Err(error) if may_be_container => return Err(error),
        // Opening the tensor gives the same error.
        Err(_) => return Ok(None),
    };
    match by_magic(&opened.head).or(named).map(|format| &format.reader) {
        Some(Reader::Container(list)) if may_be_container || named.is_none() => list(&opened).map(Some),
        Some(Reader::Either(list, _)) => list(&opened),
        _ => Ok(None),
    }
}

/// Opens a file that holds one tensor.
pub(crate) fn open(path: &Path) -> Result<StoredTensor> {
    let (file, metadata) = files::open(path)?;
    let storage = Storage::file(path, file, 0, metadata.len())?;
    let head = storage.head(HEAD_BYTES)?;
    foreign::refuse_lfs_pointer(path, &head)?;
    let single = |format: &Format| match format.reader {
        Reader::Single(read) | Reader::Either(_, read) => Some(read),
        Reader::Container(_) => None,
    };
    let read = by_magic(&head).and_then(single).or_else(|| single(by_extension(path)?));
    Ok(StoredTensor {
        label: path.to_owned(),
        identity: Some(TensorId::Stored(FileId::new(path, &metadata), 0)),
        content: read.ok_or_else(|| foreign::unknown_extension(path))?(storage)?,
    })
}
