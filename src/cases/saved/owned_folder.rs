//! A folder whose files specchk may write again. A record in it says which bytes specchk wrote there.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::diagnostic::{Error, Reason, Result};
use crate::files::{self, StagedFile};

/// It is hidden, so no search for tensors or cases sees it. Each line has a checksum, a space and a file's name.
const RECORD: &str = ".checksums";

/// The new files of a folder. They replace the old ones all together, or not at all.
pub(crate) struct OwnedFolder<'a> {
    folder: &'a Path,
    staged: Vec<StagedFile>,
    checksums: BTreeMap<String, String>,
}

/// The CRC-32 and the length of what is written through it.
struct Checksum<'w> {
    out: &'w mut dyn Write,
    crc: crc32fast::Hasher,
    length: u64,
    /// Git may change the line ends of a text file, which is no edit.
    is_text: bool,
}

impl<'w> Checksum<'w> {
    fn of(
        name: &str,
        out: &'w mut dyn Write,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<String> {
        let mut checksum =
            Self { out, crc: crc32fast::Hasher::new(), length: 0, is_text: files::is_yaml(name.as_ref()) };
        content(&mut checksum)?;
        Ok(format!("{:08x}-{}", checksum.crc.finalize(), checksum.length))
    }
}

impl Write for Checksum<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes)?;
        let add = |piece: &[u8]| {
            self.crc.update(piece);
            self.length += piece.len() as u64;
        };
        match self.is_text {
            true => bytes.split(|&byte| byte == b'\r').for_each(add),
            false => [bytes].into_iter().for_each(add),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<'a> OwnedFolder<'a> {
    pub(crate) fn new(folder: &'a Path) -> Self {
        Self { folder, staged: Vec::new(), checksums: BTreeMap::new() }
    }

    /// `name` is relative to the folder, with `/` between its parts.
    pub(crate) fn stage(&mut self, name: String, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut checksum = String::new();
        let write = |out: &mut dyn Write| Checksum::of(&name, out, content).map(|made| checksum = made);
        self.staged.push(StagedFile::write(&self.folder.join(&name), write)?);
        self.checksums.insert(name, checksum);
        Ok(())
    }

    /// Fails, and changes nothing, if that would lose bytes that specchk did not write. Other files stay.
    pub(crate) fn commit(self) -> Result<()> {
        let record = self.folder.join(RECORD);
        let text = if record.exists() { files::read_text(&record, 16)? } else { String::new() };
        let recorded: BTreeMap<&str, &str> =
            text.lines().filter_map(|line| line.split_once(' ')).map(|(checksum, name)| (name, checksum)).collect();
        let mut replaced = Vec::new();
        for name in self.checksums.keys().map(String::as_str).chain(recorded.keys().copied()) {
            let path = files::named_by(&record, name)?;
            if replaced.contains(&path) || path.symlink_metadata().is_err() {
                continue;
            }
            let mut file = files::open(&path)?.0;
            let found = Checksum::of(name, &mut io::sink(), |out| io::copy(&mut file, out).map(drop));
            let found = found.map_err(|cause| files::read_error(&path, &cause))?;
            let is_own = recorded.get(name) == Some(&found.as_str()) || self.checksums.get(name) == Some(&found);
            // Writing through a link would change a file that other cases may share.
            if !is_own || path.is_symlink() {
                let predicate = match recorded.contains_key(name) {
                    true => "has changed since specchk wrote it, so its case was kept",
                    false => "is not known to be specchk's own, so its case was kept",
                };
                return Err(Error::in_file(Reason::NotGenerated, &path, predicate)
                    .with_fix("give the case's folder another name, or remove it"));
            }
            replaced.push(path);
        }
        let lines: String = self.checksums.iter().map(|(name, checksum)| format!("{checksum} {name}\n")).collect();
        let record = StagedFile::write(&record, |out| out.write_all(lines.as_bytes()))?;
        // In this order, a run that is killed leaves no file that the record does not describe.
        replaced.iter().try_for_each(|path| fs::remove_file(path).map_err(|cause| files::write_error(path, cause)))?;
        [record].into_iter().chain(self.staged).try_for_each(StagedFile::commit)
    }
}
