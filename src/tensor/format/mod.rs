//! One file per format. Each checks a header against its limits and its file before any data is lent.

mod foreign;
pub(super) mod json;
pub(super) mod lists;
pub(super) mod npy;
mod npz;
mod safetensors;

use std::io::Read;
use std::path::{Path, PathBuf};

use super::inflate::{self, Inflater};
use super::storage::Storage;
use super::stored::{Content, Identity};
use super::{Ragged, Stored};
use crate::diagnostic::Result;
use crate::files;
pub(crate) use foreign::seems_data;

/// How much of a file is read to tell what it is.
const HEAD: usize = 1024;

/// What a file's extension says that it is. The `.npy` magic outranks that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Format {
    Npy,
    Npz,
    Safetensors,
    Raw,
    Json,
    Marker,
    Torch,
    Unknown,
}

/// Where a tensor lies in a container.
#[derive(Clone)]
pub(super) enum Member {
    Npz(Result<inflate::Member>),
    Safetensors(safetensors::Member),
}

impl Format {
    pub(super) fn of(path: &Path) -> Self {
        match files::extension(path).as_str() {
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "safetensors" => Self::Safetensors,
            "bin" | "raw" => Self::Raw,
            "json" => Self::Json,
            "status" => Self::Marker,
            "pt" | "pth" => Self::Torch,
            _ => Self::Unknown,
        }
    }

    /// Logs and settings lie beside tensors, and are left alone.
    pub(super) fn counts_in_a_folder(self, path: &Path) -> Result<bool> {
        // Only an object, a string or a lone value is surely not a tensor. An empty file may be one that was lost.
        let is_other_json = |head: &[u8]| {
            let first = head.iter().find(|byte| byte.is_ascii_graphic());
            first.is_some_and(|first| b"{\"-0123456789tfn".contains(first)) && !head.starts_with(npy::MAGIC)
        };
        Ok(match self {
            Self::Json => !head_of(path).is_ok_and(|head| is_other_json(&head)),
            Self::Unknown if files::is_yaml(path) => false,
            Self::Unknown => match head_of(path) {
                Ok(head) => head.starts_with(npy::MAGIC),
                Err(error) if path.is_file() && !files::hides_nothing(path) => return Err(error),
                Err(_) => false,
            },
            _ => true,
        })
    }

    /// The named tensors of a container, or `None` for any other file.
    pub(super) fn members(self, path: &Path) -> Result<Option<Vec<(String, Member)>>> {
        let list = match self {
            Self::Npz => npz::members,
            Self::Safetensors => safetensors::members,
            _ => return Ok(None),
        };
        let head = head_of(path)?;
        if head.starts_with(npy::MAGIC) {
            return Ok(None);
        }
        foreign::refuse_pointer(path, &head)?;
        list(path, &head).map(Some)
    }
}

fn head_of(path: &Path) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD);
    files::open(path)?.0.take(HEAD as u64).read_to_end(&mut head).map_err(|cause| files::read_error(path, &cause))?;
    Ok(head)
}

/// Opens a file that holds one tensor.
pub(super) fn open_file(path: &Path) -> Result<Stored> {
    let (file, metadata) = files::open(path)?;
    let storage = Storage::file(path, file, 0, metadata.len())?;
    let head = storage.head(HEAD)?;
    foreign::refuse_pointer(path, &head)?;
    let content = match Format::of(path) {
        _ if head.starts_with(npy::MAGIC) => Content::Described(npy::read_header(&storage)?, storage),
        Format::Raw => Content::Raw(storage),
        Format::Json => Content::Lists(Ragged::load(path)?),
        Format::Npy => return Err(foreign::mislabelled(path, ".npy", &head)),
        Format::Torch => return Err(foreign::torch(path)),
        _ => return Err(foreign::unknown_extension(path)),
    };
    Ok(Stored { label: path.to_owned(), identity: Identity::new(path, &metadata, 0), content })
}

impl Member {
    pub(super) fn open(&self, path: &Path, label: PathBuf) -> Result<Stored> {
        let (file, metadata) = files::open(path)?;
        let (start, content) = match self {
            Self::Safetensors(member) => {
                let storage = Storage::file(&label, file, member.start, member.length)?;
                (member.start, Content::Described(member.header(&label)?, storage))
            }
            Self::Npz(member) => {
                let member = member.clone()?;
                let storage = if member.deflated {
                    Storage::deflated(&label, Inflater::new(file, member), member.length)?
                } else {
                    Storage::file(&label, file, member.start, member.length)?.with_checksum(member.crc32)
                };
                (member.start, Content::Described(npy::read_header(&storage)?, storage))
            }
        };
        Ok(Stored { label, identity: Identity::new(path, &metadata, start), content })
    }
}
