//! Opening, reading and replacing files, with errors that name them.

use std::borrow::Cow;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Error, Reason, Result, nearest};
use crate::words::{DisplayEscaped, counted};

/// Opens a regular file. A pipe or a device is refused, since reading one could block for ever.
pub(crate) fn open(path: &Path) -> Result<(File, Metadata)> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = match options.read(true).open(path) {
        // A file server has leased this file, and a plain open waits until the lease is given back.
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => File::open(path),
        opened => opened,
    };
    let file = file.map_err(|cause| read_error(path, &cause))?;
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
            Some(similar) => format!("did you mean `{}`?", similar.display_escaped()),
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
    path.file_stem().unwrap_or_default().display_escaped()
}

/// Whether the name is that of a log, a report or a picture, and so of no tensor, spec or folder of them.
pub(crate) fn is_log_or_image(path: &Path) -> bool {
    matches!(extension(path).as_str(), "log" | "md" | "xml" | "html" | "svg" | "png" | "jpg" | "pdf")
}

/// Whether a search may skip this entry, which it could not follow or read, without missing a tensor or a spec.
pub(crate) fn is_safe_to_skip(path: &Path) -> bool {
    is_hidden(path) || is_log_or_image(path) && !path.is_dir()
}

pub(crate) fn is_yaml(path: &Path) -> bool {
    matches!(extension(path).as_str(), "yaml" | "yml")
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn open_within(path: &Path, limit_mib: u64) -> Result<(File, Metadata)> {
    let (file, metadata) = open(path)?;
    if metadata.len() > limit_mib << 20 {
        let predicate = format!("has {}, past the limit of {limit_mib} MiB", counted(metadata.len(), "byte"));
        return Err(Error::in_file(Reason::LimitExceeded, path, predicate).with_fix("check that it is the right file"));
    }
    Ok((file, metadata))
}

/// False too if either cannot be read.
pub(crate) fn have_same_bytes(first: &Path, second: &Path) -> bool {
    let (Ok((first, ours)), Ok((second, theirs))) = (open(first), open(second)) else { return false };
    let next_piece = |file: &File| {
        let mut piece = Vec::new();
        file.take(1 << 16).read_to_end(&mut piece).ok().map(|_| piece)
    };
    let is_same_piece = |_| next_piece(&first).is_some_and(|piece| Some(piece) == next_piece(&second));
    ours.len() == theirs.len() && (0..ours.len().div_ceil(1 << 16)).all(is_same_piece)
}

/// A text file as a stream of UTF-8, without its byte-order mark. Bytes that are no UTF-8 pass through.
pub(crate) fn stream_text(path: &Path, limit_mib: u64) -> Result<impl Read + use<>> {
    Ok(encoding_rs_io::DecodeReaderBytes::new(open_within(path, limit_mib)?.0))
}

/// A file that another file names, as an index names its shards. It must lie in or below that one's folder.
pub(crate) fn named_by(path: &Path, name: &str) -> Result<PathBuf> {
    let parts = || Path::new(name).components().filter(|part| *part != Component::CurDir);
    if parts().next().is_some() && parts().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(path.with_file_name(parts().collect::<PathBuf>()));
    }
    let predicate = format!("names `{}`, which is no file inside its folder", crate::words::excerpt(name));
    Err(Error::unreadable(path, predicate).with_fix("keep the files together, and use relative paths without `..`"))
}

/// Reads a whole text file, without its byte-order mark.
pub(crate) fn read_text(path: &Path, limit_mib: u64) -> Result<String> {
    let (file, metadata) = open_within(path, limit_mib)?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes).map_err(|cause| read_error(path, &cause))?;
    if (bytes.len() as u64) < metadata.len() {
        return Err(shrank(path));
    }
    let (text, had_errors) = decode_text(&bytes);
    // None of our text formats allows a NUL.
    if !had_errors && !text.contains('\0') {
        return Ok(text.into_owned());
    }
    let line = text.split([char::REPLACEMENT_CHARACTER, '\0']).next().unwrap_or_default().matches('\n').count() + 1;
    Err(Error::unreadable(path, format!("is not UTF-8 text, or UTF-16 with a byte-order mark (line {line})"))
        .with_fix("check that it is the right file, and save it as UTF-8"))
}

/// Decodes UTF-8, or whatever a byte-order mark names. The flag says that some bytes had to be replaced.
pub(crate) fn decode_text(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    (text, had_errors)
}

/// Equal for two paths that lead to one file, through whatever links.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileId(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] Option<PathBuf>);

impl FileId {
    #[cfg(unix)]
    pub(crate) fn new(_: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self((metadata.dev(), metadata.ino()))
    }

    #[cfg(not(unix))]
    pub(crate) fn new(path: &Path, _: &Metadata) -> Self {
        Self(path.canonicalize().ok())
    }

    /// `None` if nothing is there.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Some(Self::new(path, &path.metadata().ok()?))
    }
}

/// A file written in full beside its destination, which it replaces only on [`StagedFile::commit`].
pub(crate) struct StagedFile {
    draft: tempfile::TempPath,
    destination: PathBuf,
}

impl StagedFile {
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
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| fs::read_link(link).ok().map(|target| folder_of(link).join(target));
    let end = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).find(|path| !path.is_symlink());
    end.ok_or_else(|| io::Error::other("it is a link that leads into a loop"))
}

pub(crate) fn write_error(path: &Path, cause: io::Error) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| {
        Error::in_file(Reason::Unwritable, path, format!("cannot be written: {cause}"))
            .with_fix("choose a path in a writable folder with free space")
    })
}

/// A name from a spec, if it can be one part of a path. `what` says what it names.
pub(crate) fn plain_name<'a>(name: &'a str, what: &str) -> Result<&'a str> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
    if name.chars().all(is_plain) && !name.starts_with(['.', '-']) && (1..=100).contains(&name.len()) {
        return Ok(name);
    }
    Err(Error::new(
        Reason::BadSpec,
        format!("{what} is called `{}`, which cannot be a file's name", crate::words::excerpt(name)),
    )
    .with_fix("use up to 100 letters, digits and `_`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_names_the_encoding() {
        let folder = tempfile::tempdir().unwrap();
        let read = |bytes: Vec<u8>| {
            fs::write(folder.path().join("a.yaml"), bytes).unwrap();
            read_text(&folder.path().join("a.yaml"), 1)
        };
        let units = || "\u{feff}a: 形".encode_utf16();
        for bytes in [
            "\u{feff}a: 形".as_bytes().to_vec(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
        ] {
            assert_eq!(read(bytes).unwrap(), "a: 形");
        }
        for (bytes, line) in [(b"a\nb: \xd0\xce".to_vec(), "line 2"), (b"a\0:\0".to_vec(), "line 1")] {
            let message = read(bytes).unwrap_err().to_string();
            assert!(message.contains(line) && message.contains("save it as UTF-8"), "{message}");
        }
    }

    #[test]
    fn a_write_that_fails_leaves_the_old_file_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.json");
        fs::write(&path, "old").unwrap();
        let full_disk = |out: &mut dyn Write| out.write_all(b"half").and(Err(ErrorKind::StorageFull.into()));
        assert_eq!(StagedFile::write(&path, full_disk).err().unwrap().reason(), Reason::Unwritable);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
