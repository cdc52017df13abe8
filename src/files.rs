//! Opening, reading and replacing files, with errors that name them.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Error, Reason, Result, nearest};
use crate::words::{Spelled, counted};

/// Opens a regular file. A pipe or a device is refused, since reading one could block for ever.
pub(crate) fn open(path: &Path) -> Result<(File, Metadata)> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(path).map_err(|cause| read_error(path, &cause))?;
    let metadata = file.metadata().map_err(|cause| read_error(path, &cause))?;
    if metadata.is_dir() {
        return Err(Error::unreadable(path, "is a folder, not a file").with_fix("name a file inside it"));
    }
    if !metadata.is_file() {
        return Err(Error::unreadable(path, "is a pipe or a device").with_fix("save its content to a file first"));
    }
    Ok((file, metadata))
}

pub(crate) fn read_error(path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        ErrorKind::NotFound if path.is_symlink() => {
            Error::unreadable(path, "is a link to nothing").with_fix("restore its target, or remove the link")
        }
        ErrorKind::NotFound => Error::unreadable(path, "does not exist").with_fix(match similar_path(path) {
            Some(similar) => format!("did you mean `{}`?", similar.spelled()),
            None => "check the path and the working folder".to_owned(),
        }),
        ErrorKind::PermissionDenied => {
            Error::unreadable(path, "cannot be read: permission denied").with_fix("give this user read access")
        }
        ErrorKind::UnexpectedEof => shrank(path),
        _ => Error::unreadable(path, format!("cannot be read: {cause}")).with_fix("check the path and its disk"),
    }
}

pub(crate) fn shrank(path: &Path) -> Error {
    Error::unreadable(path, "shrank, or its disk failed, while it was being read")
        .with_fix("wait until the program that writes it has finished, then run again")
}

fn similar_path(path: &Path) -> Option<PathBuf> {
    let siblings = fs::read_dir(folder_of(path)).ok()?.take(10_000).flatten();
    let names = siblings.filter_map(|entry| entry.file_name().into_string().ok());
    nearest(path.file_name()?.to_str()?, names).map(|name| path.with_file_name(name))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The extension in lower case, or an empty string.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().spelled()
}

/// Whether the name is that of a log, a report or a picture, and so of no tensor, spec or folder of them.
pub(crate) fn is_for_people(path: &Path) -> bool {
    matches!(extension(path).as_str(), "log" | "md" | "xml" | "html" | "svg" | "png" | "jpg" | "pdf")
}

/// Whether a search loses nothing by passing over this entry, which it could not follow or read.
pub(crate) fn hides_nothing(path: &Path) -> bool {
    is_hidden(path) || is_for_people(path) && !path.is_dir()
}

pub(crate) fn is_yaml(path: &Path) -> bool {
    matches!(extension(path).as_str(), "yaml" | "yml")
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Reads a whole text file as UTF-8 or UTF-16, without its byte-order mark.
pub(crate) fn read_text(path: &Path, limit_mib: u64) -> Result<String> {
    let (file, metadata) = open(path)?;
    if metadata.len() > limit_mib << 20 {
        let predicate = format!("has {}, past the limit of {limit_mib} MiB", counted(metadata.len(), "byte"));
        return Err(Error::in_file(Reason::LimitExceeded, path, predicate).with_fix("check that it is the right file"));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes).map_err(|cause| read_error(path, &cause))?;
    if (bytes.len() as u64) < metadata.len() {
        return Err(shrank(path));
    }
    decode_text(bytes).map_err(|line| {
        Error::unreadable(path, format!("is not UTF-8 or UTF-16 text (line {line})"))
            .with_fix("check that it is the right file, and save it as UTF-8")
    })
}

/// On failure, gives the line of the first byte that is not text.
fn decode_text(bytes: Vec<u8>) -> Result<String, usize> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let mut text = String::new();
        for letter in char::decode_utf16(bytes.as_chunks().0.iter().map(|&pair| unit(pair))) {
            text.push(letter.map_err(|_| text.matches('\n').count() + 1)?);
        }
        Ok::<_, usize>(text)
    };
    let mut text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            valid.iter().filter(|&&byte| byte == b'\n').count() + 1
        })?,
    };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

/// A file written in full beside its destination, which it replaces only on [`Staged::commit`].
pub(crate) struct Staged {
    draft: tempfile::TempPath,
    destination: PathBuf,
}

impl Staged {
    pub(crate) fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        let stage = || {
            // Through a link, replace the file that it points to and keep the link.
            let destination = end_of_links(path)?;
            let existing = fs::metadata(&destination).ok();
            if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
                return Err(io::Error::other("it is not a regular file"));
            }
            let folder = folder_of(&destination);
            fs::create_dir_all(folder)?;
            let draft = tempfile::Builder::new().prefix(".specchk").make_in(folder, |path| File::create_new(path))?;
            if let Some(existing) = existing {
                draft.as_file().set_permissions(existing.permissions())?;
            }
            let mut writer = BufWriter::new(draft.as_file());
            content(&mut writer)?;
            writer.flush()?;
            drop(writer);
            Ok(Self { draft: draft.into_temp_path(), destination })
        };
        stage().map_err(|cause| write_error(path, cause))
    }

    pub(crate) fn has_destination_of(&self, other: &Self) -> bool {
        let place = |staged: &Self| {
            (folder_of(&staged.destination).canonicalize().ok(), staged.destination.file_name().map(ToOwned::to_owned))
        };
        place(self) == place(other)
    }

    pub(crate) fn commit(self) -> Result<()> {
        self.draft.persist(&self.destination).map_err(|failure| write_error(&self.destination, failure.error))
    }
}

/// Empties a file if that can be done. It takes no room on a full disk.
pub(crate) fn empty(path: &Path) {
    if path.is_file() {
        let _ = OpenOptions::new().write(true).truncate(true).open(path);
    }
}

/// Where a path leads, whether or not a file is there yet.
fn end_of_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| fs::read_link(link).ok().map(|target| folder_of(link).join(target));
    let end = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).find(|path| !path.is_symlink());
    end.ok_or_else(|| io::Error::other("it is a link that leads into a loop"))
}

pub(crate) fn write_error(path: &Path, cause: io::Error) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| {
        Error::in_file(Reason::Unwritable, path, format!("cannot be written: {cause}"))
            .with_fix("choose a path in a writable folder with free space")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unicode_encoding_gives_the_same_text() {
        let units = || "\u{feff}a: 形".encode_utf16();
        for bytes in [
            "\u{feff}a: 形".as_bytes().to_vec(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
            units().skip(1).flat_map(u16::to_le_bytes).collect(),
        ] {
            assert_eq!(decode_text(bytes).as_deref(), Ok("a: 形"));
        }
        assert_eq!(decode_text(b"a\nb: \xd0\xce".to_vec()), Err(2));
    }

    #[test]
    fn a_write_that_fails_leaves_the_old_file_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.json");
        fs::write(&path, "old").unwrap();
        let full_disk = |out: &mut dyn Write| out.write_all(b"half").and(Err(ErrorKind::StorageFull.into()));
        assert_eq!(Staged::write(&path, full_disk).err().unwrap().reason(), Reason::Unwritable);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
