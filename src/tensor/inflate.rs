//! Reads a deflated member of an archive as a stream.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;

/// What an archive's directory says about a member.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ZipEntry {
    pub start: u64,
    pub stored_length: u64,
    pub length: u64,
    pub crc32: u32,
    pub deflated: bool,
}

pub(crate) struct Inflater {
    file: File,
    member: ZipEntry,
    stream: Mutex<Option<Stream>>,
}

struct Stream {
    reader: CrcReader<DeflateDecoder<BufReader<io::Take<File>>>>,
    position: u64,
}

impl Inflater {
    pub(crate) fn new(file: File, member: ZipEntry) -> Self {
        Self { file, member, stream: Mutex::new(None) }
    }

    /// Reading backwards starts the stream again. Reading up to the end checks the length and the checksum.
    pub(super) fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let mut slot = self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        let mut stream = slot.take().filter(|stream| stream.position <= offset).map_or_else(|| self.start(), Ok)?;
        let wrong_length = || io::Error::other("its content is not as long as the archive's directory says");
        let gap = offset - stream.position;
        if io::copy(&mut stream.reader.by_ref().take(gap), &mut io::sink())? < gap {
            return Err(wrong_length());
        }
        stream.reader.read_exact(into).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => wrong_length(),
            _ => cause,
        })?;
        stream.position = offset + into.len() as u64;
        if stream.position == self.member.length {
            if stream.reader.read(&mut [0])? > 0 {
                return Err(wrong_length());
            }
            if stream.reader.crc().sum() != self.member.crc32 {
                return Err(io::Error::other("wrong checksum"));
            }
        }
        *slot = Some(stream);
        Ok(())
    }

    fn start(&self) -> io::Result<Stream> {
        let mut file = self.file.try_clone()?;
        file.seek(SeekFrom::Start(self.member.start))?;
        let compressed = BufReader::with_capacity(64 << 10, file.take(self.member.stored_length));
        Ok(Stream { reader: CrcReader::new(DeflateDecoder::new(compressed)), position: 0 })
    }
}
