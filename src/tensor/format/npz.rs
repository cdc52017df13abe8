//! numpy's `.npz`: a zip archive of `.npy` files.

use std::io::{BufReader, Read};
use std::path::Path;

use zip::{CompressionMethod, ZipArchive};

use super::{Member, foreign};
use crate::diagnostic::{Error, Reason, Result};
use crate::files;
use crate::tensor::inflate;

pub(super) fn members(path: &Path, head: &[u8]) -> Result<Vec<(String, Member)>> {
    if !head.starts_with(b"PK") {
        return Err(foreign::mislabelled(path, ".npz", head));
    }
    let damaged = |cause: zip::result::ZipError| {
        Error::unreadable(path, format!("is cut off or damaged as a zip archive: {cause}"))
            .with_fix("save or copy it again")
    };
    let (file, metadata) = files::open(path)?;
    let mut archive = ZipArchive::new(BufReader::with_capacity(512, file)).map_err(damaged)?;
    if archive.has_duplicate_names() {
        return Err(Error::in_file(Reason::DuplicateTensor, path, "holds two members of one name")
            .with_fix("write a new archive instead of appending to it"));
    }
    if directory_records(path, archive.central_directory_start())? != archive.len() {
        return Err(Error::unreadable(path, "has more members than its zip directory counts").with_fix("save it again"));
    }
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        if name.ends_with("data.pkl") {
            return Err(foreign::torch(path));
        }
        if entry.is_dir() || name.starts_with("__MACOSX/") {
            continue;
        }
        let member = inflate::Member {
            start: entry.data_start().unwrap_or(u64::MAX),
            stored_length: entry.compressed_size(),
            length: entry.size(),
            crc32: entry.crc32(),
            deflated: entry.compression() != CompressionMethod::Stored,
        };
        let is_supported = matches!(entry.compression(), CompressionMethod::Stored | CompressionMethod::Deflated);
        let lies_within = member.start.saturating_add(member.stored_length) <= metadata.len();
        let problem = if entry.encrypted() || !is_supported {
            Some("is encrypted, or compressed by a method other than deflate")
        } else if !lies_within || (!member.deflated && member.length != member.stored_length) {
            Some("is not as long as the archive's directory says")
        } else {
            None
        };
        let member = problem.map_or(Ok(member), |problem| {
            Err(Error::unreadable(path, format!("has a member `{name}` that {problem}"))
                .with_fix("save it again with `np.savez` or `np.savez_compressed`"))
        });
        members.push((name.strip_suffix(".npy").unwrap_or(&name).to_owned(), Member::Npz(member)));
    }
    Ok(members)
}

/// The `zip` crate reads as many records as the archive claims. numpy reads them all, and so would see more tensors.
fn directory_records(path: &Path, start: u64) -> Result<usize> {
    let mut reader = BufReader::new(files::open(path)?.0);
    let (mut count, mut record) = (0, [0; 46]);
    let mut skip = start as i64;
    while reader.seek_relative(skip).and_then(|()| reader.read_exact(&mut record)).is_ok()
        && record.starts_with(b"PK\x01\x02")
    {
        // The lengths of the name, the extra field and the comment.
        skip = record[28..34].as_chunks().0.iter().map(|&length| i64::from(u16::from_le_bytes(length))).sum();
        count += 1;
    }
    Ok(count)
}
