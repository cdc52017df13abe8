//! The bytes behind a tensor: in memory, in part of a file, or in a deflated member of an archive.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crc32fast::Hasher;

use super::checksum::{Checksum, GrowingPiece};
use super::inflate::Inflater;
use super::mapping::Mapping;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::files;

/// Content up to this size is read at once, and its file closed.
pub(super) const SMALL: u64 = 64 << 10;

/// Below this size a copy costs less than a mapping.
const MIN_MAPPED_BYTES: usize = 256 << 10;

pub(crate) struct Storage<'a> {
    label: PathBuf,
    length: u64,
    place: Place<'a>,
    checksum: Option<Arc<Checksum>>,
}

enum Place<'a> {
    Memory(Box<dyn AsRef<[u8]> + Send + Sync + 'a>),
    File { file: File, start: u64, is_truncated: AtomicBool },
    Deflated(Box<Inflater>),
}

pub(super) enum Window<'a> {
    Borrowed(&'a [u8]),
    Mapped(Mapping<'a>, Option<GrowingPiece<'a>>),
}

impl Window<'_> {
    /// Says that the first `length` bytes have just been used, so that a checksum can take them from cache.
    #[inline]
    pub(super) fn mark_used(&self, length: usize) {
        if let Self::Mapped(mapping, Some(piece)) = self {
            piece.extend(&mapping.bytes()[..length]);
        }
    }
}

impl Deref for Window<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Mapped(mapping, _) => mapping.bytes(),
        }
    }
}

impl<'a> Storage<'a> {
    pub(super) fn memory(label: &Path, bytes: impl AsRef<[u8]> + Send + Sync + 'a) -> Self {
        Self {
            label: label.to_owned(),
            length: bytes.as_ref().len() as u64,
            place: Place::Memory(Box::new(bytes)),
            checksum: None,
        }
    }

    pub(crate) fn file(label: &Path, file: File, start: u64, length: u64) -> Result<Self> {
        Self::new(label, length, Place::File { file, start, is_truncated: AtomicBool::new(false) })
    }

    pub(crate) fn deflated(label: &Path, inflater: Inflater, length: u64) -> Result<Self> {
        Self::new(label, length, Place::Deflated(Box::new(inflater)))
    }

    fn new(label: &Path, length: u64, place: Place<'a>) -> Result<Self> {
        let storage = Self { label: label.to_owned(), length, place, checksum: None };
        if length > SMALL {
            return Ok(storage);
        }
        Ok(Self::memory(label, storage.head(length as usize)?.into_owned()))
    }

    pub(crate) fn with_checksum(self, checksum: Arc<Checksum>) -> Self {
        Self { checksum: Some(checksum), ..self }
    }

    pub(crate) fn label(&self) -> &Path {
        &self.label
    }

    pub(crate) fn len(&self) -> u64 {
        self.length
    }

    pub(super) fn address(&self) -> Option<usize> {
        if let Place::Memory(bytes) = &self.place { Some((**bytes).as_ref().as_ptr().addr()) } else { None }
    }

    /// Whether going back means starting again.
    pub(super) fn is_stream(&self) -> bool {
        matches!(self.place, Place::Deflated(_))
    }

    /// Up to `max_length` bytes from the start.
    pub(crate) fn head(&self, max_length: usize) -> Result<Cow<'_, [u8]>> {
        let length = self.length.min(max_length as u64) as usize;
        if let Place::Memory(bytes) = &self.place {
            return Ok(Cow::Borrowed(&(**bytes).as_ref()[..length]));
        }
        let mut bytes = vec![0; length];
        self.read_at(0, &mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    pub(super) fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        self.read_unchecked(offset, into)?;
        self.checksum.iter().for_each(|checksum| checksum.add(offset, into));
        Ok(())
    }

    fn read_unchecked(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        match &self.place {
            Place::Memory(bytes) => into.copy_from_slice(&(**bytes).as_ref()[offset as usize..][..into.len()]),
            Place::File { file, start, .. } => {
                read_exact_at(file, start + offset, into).map_err(|cause| files::read_error(&self.label, &cause))?;
            }
            Place::Deflated(inflater) => inflater.read_at(offset, into).map_err(|cause| self.damaged(cause))?,
        }
        Ok(())
    }

    /// The bytes without a copy, where that pays.
    pub(super) fn lend(&self, context: &Context, offset: u64, length: usize) -> Result<Option<Window<'_>>> {
        Ok(match &self.place {
            Place::Memory(bytes) => Some(Window::Borrowed(&(**bytes).as_ref()[offset as usize..][..length])),
            Place::File { is_truncated, .. } if is_truncated.load(Ordering::Relaxed) => {
                return Err(files::shrank(&self.label));
            }
            Place::File { file, start, is_truncated } if context.maps_files() && length >= MIN_MAPPED_BYTES => {
                let piece = || self.checksum.as_ref()?.piece(offset, length);
                Mapping::new(file, start + offset, length, is_truncated).map(|mapping| Window::Mapped(mapping, piece()))
            }
            _ => None,
        })
    }

    /// Confirms, after reading, that what was read was whole and undamaged.
    pub(crate) fn verify(&self) -> Result<()> {
        self.verify_in(&Context::default())
    }

    /// The same, and faster if the context maps files.
    pub(super) fn verify_in(&self, context: &Context) -> Result<()> {
        self.verify_length()?;
        let Some(checksum) = &self.checksum else { return Ok(()) };
        let matches = checksum.matches(self.length, &|range, hasher| self.hash(context, range, hasher))?;
        if matches { Ok(()) } else { self.verify_length().and(Err(self.damaged(checksum.mismatch))) }
    }

    fn hash(&self, context: &Context, range: Range<u64>, hasher: &mut Hasher) -> Result<()> {
        let length = (range.end - range.start) as usize;
        if let Some(window) = self.lend(context, range.start, length)? {
            hasher.update(&window);
            return Ok(());
        }
        let mut buffer = vec![0; length.min(MIN_MAPPED_BYTES)];
        for start in range.clone().step_by(MIN_MAPPED_BYTES) {
            let piece = &mut buffer[..MIN_MAPPED_BYTES.min((range.end - start) as usize)];
            self.read_unchecked(start, piece)?;
            hasher.update(piece);
        }
        Ok(())
    }

    fn verify_length(&self) -> Result<()> {
        match &self.place {
            Place::Memory(_) => {}
            // A cut inside the last mapped page reads as zeros without a SIGBUS, so look at the length too.
            Place::File { file, start, is_truncated } => {
                let is_whole = file.metadata().is_ok_and(|metadata| metadata.len() >= start + self.length);
                if is_truncated.load(Ordering::Relaxed) || !is_whole {
                    return Err(files::shrank(&self.label));
                }
            }
            Place::Deflated(inflater) => inflater.read_at(self.length, &mut []).map_err(|cause| self.damaged(cause))?,
        }
        Ok(())
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::unreadable(&self.label, format!("is damaged: {cause}")).with_fix("save or copy the archive again")
    }
}

/// A nameless temporary file, for content that must be rearranged before it can be read at random.
pub(super) struct TemporaryCopy<'a> {
    label: &'a Path,
    file: File,
}

impl<'a> TemporaryCopy<'a> {
    pub(super) fn new(label: &'a Path) -> Result<Self> {
        Ok(Self { label, file: tempfile::tempfile().map_err(|cause| spill_error(label, &cause))? })
    }

    pub(super) fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        write_all_at(&self.file, offset, bytes).map_err(|cause| spill_error(self.label, &cause))
    }

    pub(super) fn finish(self, length: u64) -> Result<Storage<'static>> {
        Storage::file(self.label, self.file, 0, length)
    }
}

/// Collects elements as they are decoded: in memory while they are few, and then in a temporary file.
pub(crate) struct StorageWriter<'a> {
    label: &'a Path,
    pending: Vec<u8>,
    spill: Option<TemporaryCopy<'a>>,
    spilled: u64,
}

impl<'a> StorageWriter<'a> {
    const MAX_PENDING_BYTES: usize = 4 << 20;

    pub(crate) fn new(label: &'a Path) -> Self {
        Self { label, pending: Vec::new(), spill: None, spilled: 0 }
    }

    /// Where to append the next elements.
    #[inline]
    pub(crate) fn buffer(&mut self) -> Result<&mut Vec<u8>> {
        if self.pending.len() >= Self::MAX_PENDING_BYTES {
            self.spill_pending()?;
        }
        Ok(&mut self.pending)
    }

    fn spill_pending(&mut self) -> Result<()> {
        let spill = self.spill.take().map_or_else(|| TemporaryCopy::new(self.label), Ok)?;
        self.spill.insert(spill).write_at(self.spilled, &self.pending)?;
        self.spilled += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Storage<'static>> {
        let Some(spill) = self.spill else { return Ok(Storage::memory(self.label, self.pending)) };
        spill.write_at(self.spilled, &self.pending)?;
        spill.finish(self.spilled + self.pending.len() as u64)
    }
}

fn spill_error(label: &Path, cause: &io::Error) -> Error {
    Error::in_file(Reason::Unwritable, label, format!("needs a temporary copy, which failed: {cause}"))
        .with_fix("set TMPDIR to a folder with room for it, or save it as a .npy in C order")
}

#[cfg(unix)]
pub(crate) fn read_exact_at(file: &File, offset: u64, into: &mut [u8]) -> io::Result<()> {
    // The C library's `pread` lets a thread be cancelled, which slows down many short reads.
    let done = rustix::io::pread(file, &mut *into, offset).unwrap_or(0);
    std::os::unix::fs::FileExt::read_exact_at(file, &mut into[done..], offset + done as u64)
}

#[cfg(unix)]
fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(not(unix))]
pub(crate) fn read_exact_at(file: &File, offset: u64, into: &mut [u8]) -> io::Result<()> {
    at_offset(file, offset, |mut file| io::Read::read_exact(&mut file, into))
}

#[cfg(not(unix))]
fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    at_offset(file, offset, |mut file| io::Write::write_all(&mut file, bytes))
}

/// Threads share a file's cursor, so they take turns to move it.
#[cfg(not(unix))]
fn at_offset(mut file: &File, offset: u64, access: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    access(file)
}
