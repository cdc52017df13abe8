//! What `torch.save` writes: a zip archive of one pickle, and of the raw storages that its tensors are views of.

mod contents;
mod pickle;
mod rebuild;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::archive::{self, ArchivedFile};
use super::{Format, Member, OpenFile, Reader, Role, contains, foreign};
use crate::diagnostic::{Error, Reason, Result};
use crate::files;
use crate::tensor::{Checksum, Encoding};
use crate::words::counted;
use pickle::Pickle;

pub(super) const FORMAT: Format = Format {
    extensions: &["pt", "pth"],
    has_magic: |head| head.starts_with(b"PK\x03\x04") && contains(head, b"/data.pkl") || is_legacy(head),
    role: |_, _| Some(Role::Tensor),
    reader: Reader::Container(members),
};

const MAX_PICKLE_BYTES: u64 = 64 << 20;

/// The storages of one file, by their keys.
struct Storages {
    files: HashMap<String, ArchivedFile>,
    encoding: Encoding,
}

/// The format of PyTorch before 1.6 starts with this number, after a pickle's protocol and perhaps its frame.
fn is_legacy(head: &[u8]) -> bool {
    head.starts_with(b"\x80")
        && contains(&head[..head.len().min(23)], b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19")
}

fn members(opened: &OpenFile) -> Result<Vec<Member>> {
    let path = opened.path;
    if is_legacy(&opened.head) {
        return Err(Error::unreadable(path, "is in the legacy format of PyTorch, from before version 1.6")
            .with_fix("load it and save it again with `torch.save`, without `_use_new_zipfile_serialization=False`"));
    }
    if !opened.head.starts_with(b"PK") {
        return Err(foreign::mislabelled(path, "PyTorch", &opened.head));
    }
    let mut archived = files_below_root(opened)?;
    if archived.contains_key("constants.pkl") {
        return Err(Error::unreadable(path, "is a TorchScript model")
            .with_fix("save its outputs or its `state_dict()` with `torch.save`"));
    }
    // `set_crc32_options(False)` leaves every checksum 0. `skip_data` leaves those of the storages 0, and no values.
    let has_checksums = archived["data.pkl"].entry.crc32 != 0;
    for file in archived.values_mut().filter(|file| file.entry.crc32 == 0) {
        let mismatch = "it has no checksum, as when `torch.serialization.skip_data` leaves out the values";
        file.checksum = has_checksums.then(|| Arc::new(Checksum::new(0, mismatch)));
    }
    let encoding = match archived.get("byteorder").map(|file| read_whole(path, file)).transpose()?.as_deref() {
        None | Some(b"little") => Encoding::LittleEndian,
        Some(b"big") => Encoding::BigEndian,
        Some(_) => return Err(Error::unreadable(path, "names an unknown byte order").with_fix("save it again")),
    };
    let bytes = read_whole(path, &archived["data.pkl"])?;
    let files = archived.into_iter().filter_map(|(name, file)| Some((name.strip_prefix("data/")?.to_owned(), file)));
    contents::members(path, &Pickle::parse(path, &bytes)?, &Storages { files: files.collect(), encoding })
}

/// The archive's files by their paths below its one folder. `data.pkl` is among them.
fn files_below_root(opened: &OpenFile) -> Result<HashMap<String, ArchivedFile>> {
    let listed = archive::list(opened, "`torch.save`")?;
    let mut roots = listed.iter().filter_map(|(name, _)| name.strip_suffix("/data.pkl"));
    let (Some(root), None) = (roots.next(), roots.next()) else {
        return Err(Error::unreadable(opened.path, "is a zip archive, but not one that `torch.save` wrote")
            .with_fix("if `np.savez` wrote it, name it .npz"));
    };
    let root = format!("{root}/");
    Ok(listed.into_iter().filter_map(|(name, file)| Some((name.strip_prefix(&root)?.to_owned(), file))).collect())
}

fn read_whole(path: &Path, file: &ArchivedFile) -> Result<Vec<u8>> {
    if file.entry.length > MAX_PICKLE_BYTES {
        let predicate = format!("has a pickle of {}, past the limit of 64 MiB", counted(file.entry.length, "byte"));
        return Err(Error::in_file(Reason::LimitExceeded, path, predicate)
            .with_fix("save numpy arrays and long lists as tensors"));
    }
    let storage = file.open(files::open(path)?.0, path)?;
    let bytes = storage.head(MAX_PICKLE_BYTES as usize)?.into_owned();
    storage.verify().map(|()| bytes)
}
