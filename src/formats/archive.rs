//! The zip archives that numpy and PyTorch keep their tensors in.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use zip::{CompressionMethod, ZipArchive};

use super::OpenFile;
use crate::diagnostic::{Error, Reason, Result};
use crate::tensor::{Checksum, Inflater, Storage, ZipEntry};

/// A file in an archive.
#[derive(Clone)]
pub(super) struct ArchivedFile {
    pub entry: ZipEntry,
    /// Of an uncompressed file. `None` if it is not to be checked.
    pub checksum: Option<Arc<Checksum>>,
    /// Why it cannot be read.
    error: Option<Error>,
}

impl ArchivedFile {
    pub(super) fn open(&self, archive: File, label: &Path) -> Result<Storage<'static>> {
        let Self { entry, checksum, error } = self.clone();
        error.map_or(Ok(()), Err)?;
        if entry.deflated {
            return Storage::deflated(label, Inflater::new(archive, entry), entry.length);
        }
        let storage = Storage::file(label, archive, entry.start, entry.length)?;
        Ok(match checksum {
            Some(checksum) => storage.with_checksum(checksum),
            None => storage,
        })
    }
}

/// Each file with its name, in the archive's order. `writer` says what makes a sound archive.
pub(super) fn list(opened: &OpenFile, writer: &str) -> Result<Vec<(String, ArchivedFile)>> {
    let path = opened.path;
    let damaged = |cause: zip::result::ZipError| {
        Error::unreadable(path, format!("is cut off or damaged as a zip archive: {cause}"))
            .with_fix("save or copy it again")
    };
    let mut archive = ZipArchive::new(BufReader::with_capacity(512, &opened.file)).map_err(damaged)?;
    if archive.has_duplicate_names() {
        return Err(Error::in_file(Reason::DuplicateTensor, path, "holds two members of one name")
            .with_fix("write a new archive instead of appending to it"));
    }
    let mut found = Vec::new();
    for index in 0..archive.len() {
        let listed = archive.by_index_raw(index).map_err(damaged)?;
        let name = listed.name().map_err(damaged)?.into_owned();
        if listed.is_dir() || name.starts_with("__MACOSX/") {
            continue;
        }
        let entry = ZipEntry {
            start: listed.data_start().unwrap_or(u64::MAX),
            stored_length: listed.compressed_size(),
            length: listed.size(),
            crc32: listed.crc32(),
            deflated: listed.compression() != CompressionMethod::Stored,
        };
        let is_supported = matches!(listed.compression(), CompressionMethod::Stored | CompressionMethod::Deflated);
        let lies_within = entry.start.saturating_add(entry.stored_length) <= opened.length;
        let is_size_possible = match entry.deflated {
            true => entry.length / MAX_DEFLATE_RATIO <= entry.stored_length,
            false => entry.length == entry.stored_length,
        };
        let problem = if listed.encrypted() || !is_supported {
            Some("is encrypted, or compressed by a method other than deflate")
        } else if !lies_within || !is_size_possible {
            Some("is not as long as the archive's directory says")
        } else {
            None
        };
        let error = problem.map(|problem| {
            Error::unreadable(path, format!("has a member `{name}` that {problem}"))
                .with_fix(format!("save it again with {writer}"))
        });
        let checksum = Some(Arc::new(Checksum::new(entry.crc32, "wrong checksum")));
        found.push((name, ArchivedFile { entry, checksum, error }));
    }
    if directory_records(&opened.file, archive.central_directory_start()) != archive.len() {
        return Err(Error::unreadable(path, "has more members than its zip directory counts").with_fix("save it again"));
    }
    Ok(found)
}

/// Deflate cannot shrink anything further.
const MAX_DEFLATE_RATIO: u64 = 1032;

/// The `zip` crate reads as many records as the archive claims. numpy reads them all, and so would see more tensors.
fn directory_records(file: &File, start: u64) -> usize {
    let mut reader = BufReader::new(file);
    let (mut count, mut record) = (0, [0; 46]);
    let mut moved = reader.seek(std::io::SeekFrom::Start(start)).map(drop);
    while moved.and_then(|()| reader.read_exact(&mut record)).is_ok() && record.starts_with(b"PK\x01\x02") {
        // The lengths of the name, the extra field and the comment.
        let lengths = record[28..34].as_chunks().0.iter().map(|&length| i64::from(u16::from_le_bytes(length)));
        moved = reader.seek_relative(lengths.sum());
        count += 1;
    }
    count
}
