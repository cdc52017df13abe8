//! The bytes behind a tensor: in memory, in part of a file, or in a deflated member of an archive.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::inflate::Inflater;
use super::mapping::Mapping;
use crate::diagnostic::{Error, Reason, Result};
use crate::files;

/// Content up to this size is read at once, and its file closed.
pub(super) const SMALL: u64 = 64 << 10;

/// Below this size a copy costs less than a mapping.
const WORTH_MAPPING: usize = 256 << 10;

pub(super) struct Storage<'a> {
    label: PathBuf,
    length: u64,
    place: Place<'a>,
    /// The CRC-32 that an archive states for an uncompressed member, and the result of checking it.
    checksum: Option<(u32, OnceLock<Result<()>>)>,
}

enum Place<'a> {
    Memory(Cow<'a, [u8]>),
    File { file: File, start: u64, void: AtomicBool },
    Deflated(Box<Inflater>),
}

pub(super) enum Window<'a> {
    Borrowed(&'a [u8]),
    Mapped(Mapping<'a>),
}

impl Deref for Window<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Mapped(mapping) => mapping.bytes(),
        }
    }
}

impl<'a> Storage<'a> {
    pub(super) fn memory(label: &Path, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self { label: label.to_owned(), length: bytes.len() as u64, place: Place::Memory(bytes), checksum: None }
    }

    pub(super) fn file(label: &Path, file: File, start: u64, length: u64) -> Result<Self> {
        Self::new(label, length, Place::File { file, start, void: AtomicBool::new(false) })
    }

    pub(super) fn deflated(label: &Path, inflater: Inflater, length: u64) -> Result<Self> {
        Self::new(label, length, Place::Deflated(Box::new(inflater)))
    }

    fn new(label: &Path, length: u64, place: Place<'a>) -> Result<Self> {
        let storage = Self { label: label.to_owned(), length, place, checksum: None };
        if length > SMALL {
            return Ok(storage);
        }
        Ok(Self::memory(label, storage.head(length as usize)?.into_owned()))
    }

    pub(super) fn with_checksum(self, crc32: u32) -> Self {
        Self { checksum: Some((crc32, OnceLock::new())), ..self }
    }

    pub(super) fn label(&self) -> &Path {
        &self.label
    }

    pub(super) fn len(&self) -> u64 {
        self.length
    }

    /// Whether going back means starting again.
    pub(super) fn is_stream(&self) -> bool {
        matches!(self.place, Place::Deflated(_))
    }

    /// Up to `most` bytes from the start.
    pub(super) fn head(&self, most: usize) -> Result<Cow<'_, [u8]>> {
        let length = self.length.min(most as u64) as usize;
        if let Place::Memory(bytes) = &self.place {
            return Ok(Cow::Borrowed(&bytes[..length]));
        }
        let mut bytes = vec![0; length];
        self.read_at(0, &mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    pub(super) fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        match &self.place {
            Place::Memory(bytes) => into.copy_from_slice(&bytes[offset as usize..][..into.len()]),
            Place::File { file, start, .. } => {
                read_exact_at(file, start + offset, into).map_err(|cause| files::read_error(&self.label, &cause))?;
            }
            Place::Deflated(inflater) => inflater.read_at(offset, into).map_err(|cause| self.damaged(cause))?,
        }
        Ok(())
    }

    /// The bytes without a copy, where that pays.
    pub(super) fn lend(&self, offset: u64, length: usize) -> Result<Option<Window<'_>>> {
        Ok(match &self.place {
            Place::Memory(bytes) => Some(Window::Borrowed(&bytes[offset as usize..][..length])),
            Place::File { void, .. } if void.load(Ordering::Relaxed) => return Err(files::shrank(&self.label)),
            Place::File { file, start, void } if length >= WORTH_MAPPING => {
                Mapping::new(file, start + offset, length, void).map(Window::Mapped)
            }
            _ => None,
        })
    }

    /// Confirms, after reading, that what was read was whole and undamaged.
    pub(super) fn verify(&self) -> Result<()> {
        match &self.place {
            Place::Memory(_) => {}
            // A cut inside the last mapped page reads as zeros without a fault, so look at the length too.
            Place::File { file, start, void } => {
                let is_whole = file.metadata().is_ok_and(|metadata| metadata.len() >= start + self.length);
                if void.load(Ordering::Relaxed) || !is_whole {
                    return Err(files::shrank(&self.label));
                }
            }
            Place::Deflated(inflater) => inflater.read_at(self.length, &mut []).map_err(|cause| self.damaged(cause))?,
        }
        let Some((stated, checked)) = &self.checksum else { return Ok(()) };
        if checked.get().is_none() {
            let matches = self.crc32().map(|found| found == *stated);
            let _ = checked.set(matches.and_then(|ok| ok.then_some(()).ok_or_else(|| self.damaged("wrong checksum"))));
        }
        checked.get().cloned().unwrap_or(Ok(()))
    }

    fn crc32(&self) -> Result<u32> {
        const PIECE: u64 = 256 << 10;
        let hash_piece = |buffer: &mut Vec<u8>, piece: u64| {
            buffer.resize((self.length - piece * PIECE).min(PIECE) as usize, 0);
            self.read_at(piece * PIECE, buffer)?;
            let mut hasher = crc32fast::Hasher::new();
            hasher.update(buffer);
            Ok(hasher)
        };
        let pieces = (0..self.length.div_ceil(PIECE)).into_par_iter().map_init(Vec::new, hash_piece);
        let whole = pieces.try_reduce(crc32fast::Hasher::new, |mut first, second| {
            first.combine(&second);
            Ok(first)
        });
        whole.map(crc32fast::Hasher::finalize)
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::unreadable(&self.label, format!("is damaged: {cause}")).with_fix("save or copy the archive again")
    }
}

/// A nameless temporary file, for content that must be rearranged before it can be read at random.
pub(super) struct Spill<'a> {
    label: &'a Path,
    file: File,
}

impl<'a> Spill<'a> {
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

fn spill_error(label: &Path, cause: &io::Error) -> Error {
    Error::in_file(Reason::Unwritable, label, format!("needs a temporary copy, which failed: {cause}"))
        .with_fix("set TMPDIR to a folder with room for it, or save it uncompressed and in C order")
}

#[cfg(unix)]
pub(super) fn read_exact_at(file: &File, offset: u64, into: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, into, offset)
}

#[cfg(unix)]
fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(not(unix))]
pub(super) fn read_exact_at(file: &File, offset: u64, into: &mut [u8]) -> io::Result<()> {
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
