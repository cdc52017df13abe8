//! Finds the tensors and markers in a file, a container or a folder.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Stored;
use super::format::{self, Format, Member, seems_data};
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::files;
use crate::words::Spelled;

/// A tensor or a marker that has been found, and not yet opened.
#[derive(Clone)]
pub(crate) struct Entry {
    pub name: String,
    /// The name that its file would give the only member of a container.
    pub name_by_file: Option<String>,
    pub path: PathBuf,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    File,
    Marker,
    Word(&'static str),
    Member(String, Member),
    /// A container that could not be listed.
    Broken(Error),
}

#[derive(Default)]
pub(crate) struct Listing {
    pub entries: Vec<Entry>,
    /// Parts of a folder that could not be searched.
    pub problems: Vec<Error>,
    /// The case file and the folders of other tensors that a folder has at its top.
    pub aside: Vec<String>,
    /// The files that are no tensors, by their path in the folder.
    pub others: Vec<(String, PathBuf)>,
    is_folder: bool,
}

impl Entry {
    /// The only tensor of a file.
    pub(crate) fn only(path: &Path) -> Result<Self> {
        let listing = Listing::of(path)?;
        listing.single().cloned().ok_or_else(|| {
            Error::usage(format!("{} holds {} tensors where one is needed", path.spelled(), listing.entries.len()))
                .with_fix("name a file that holds just that tensor")
        })
    }

    /// The same tensor under another name, keeping the hints in its own.
    pub(crate) fn renamed(&self, name: &str) -> Self {
        Self { name: name.to_owned(), name_by_file: Some(self.name.clone()), ..self.clone() }
    }

    /// Makes this entry stand for a marker, whatever its file holds.
    pub(crate) fn into_marker(self, word: &'static str) -> Self {
        Self { kind: Kind::Word(word), ..self }
    }

    pub(crate) fn is_marker(&self) -> bool {
        matches!(self.kind, Kind::Marker | Kind::Word(_))
    }

    /// Its name within a container.
    pub(crate) fn member(&self) -> Option<&str> {
        if let Kind::Member(name, _) = &self.kind { Some(name) } else { None }
    }

    /// The file, or the member of a container, as messages name it.
    pub(crate) fn label(&self) -> PathBuf {
        self.member().map_or_else(|| self.path.clone(), |name| format!("{}[{name}]", self.path.spelled()).into())
    }

    /// Makes a finding about this member name its container, which is a file that an editor can open.
    pub(crate) fn locate(&self, finding: &mut Diagnostic) {
        if finding.file == Some(self.label().spelled()) {
            finding.file = Some(self.path.spelled());
        }
    }

    /// The name without its folders, which may end in hints at the dtype and shape.
    pub(crate) fn stem(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or(&self.name)
    }

    /// The word in a marker file, or `None` for a tensor.
    pub(crate) fn marker(&self) -> Result<Option<String>> {
        Ok(match self.kind {
            Kind::Marker => Some(files::read_text(&self.path, 1)?.trim().to_owned()),
            Kind::Word(word) => Some(word.to_owned()),
            _ => None,
        })
    }

    pub(crate) fn open(&self) -> Result<Stored> {
        match &self.kind {
            Kind::File => format::open_file(&self.path),
            Kind::Member(_, member) => member.open(&self.path, self.label()),
            Kind::Broken(error) => Err(error.clone()),
            Kind::Marker | Kind::Word(_) => Err(Error::unreadable(&self.path, "is a marker where a tensor is needed")
                .with_fix("put the tensor in its place")),
        }
    }
}

impl Listing {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(|cause| files::read_error(path, &cause))?;
        if metadata.is_dir() {
            return Ok(Self::of_folder(path));
        }
        let mut listing = Self::default();
        listing.add(path, "", Format::of(path));
        match &listing.entries[..] {
            [Entry { kind: Kind::Broken(error), .. }] => Err(error.clone()),
            _ => Ok(listing),
        }
    }

    /// Searches recursively, past hidden files and the folders that hold a case's other tensors.
    pub(crate) fn of_folder(root: &Path) -> Self {
        let mut listing = Self { is_folder: true, ..Self::default() };
        let mut aside = Vec::new();
        let is_searched = |found: &walkdir::DirEntry| {
            let is_aside = match found.file_name().as_encoded_bytes() {
                b"inputs" | b"third_party" | b"__MACOSX" => found.file_type().is_dir(),
                name => matches!(name, b"case.yaml" | b"case.yml"),
            };
            aside.extend((is_aside && found.depth() == 1).then(|| found.file_name().spelled()));
            found.depth() == 0 || !(is_aside || files::is_hidden(found.path()))
        };
        for found in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_searched) {
            match found {
                Ok(found) if found.file_type().is_dir() => {}
                Ok(found) => listing.add_from_folder(root, found.path()),
                Err(error) => match (error.path().unwrap_or(root), error.io_error()) {
                    (path, _) if error.depth() > 0 && files::hides_nothing(path) => {}
                    // A broken link with a tensor's name is that output's fault. Any other may have hidden anything.
                    (path, Some(_)) if path.is_symlink() && !path.exists() && Format::of(path) != Format::Unknown => {
                        listing.add_from_folder(root, path);
                    }
                    (path, Some(cause)) => listing.problems.push(files::read_error(path, cause)),
                    (path, None) => listing.problems.push(
                        Error::unreadable(path, "is a link to a folder that contains it").with_fix("remove the link"),
                    ),
                },
            }
        }
        aside.sort();
        listing.others.sort();
        Self { aside, ..listing }
    }

    /// Whether searching its folder would take this file for a tensor or a marker, or would have to say that it cannot tell.
    pub(crate) fn would_include(file: &Path) -> bool {
        Format::of(file).counts_in_a_folder(file).unwrap_or(true)
    }

    /// Our files that both searches passed over, and that seem to hold data on either side.
    pub(crate) fn data_passed_over_with(&self, other: &Self) -> Vec<&(String, PathBuf)> {
        let theirs: HashMap<&String, &PathBuf> = other.others.iter().map(|(name, path)| (name, path)).collect();
        let is_shared_data = |(name, ours): &&(String, PathBuf)| {
            theirs.get(name).is_some_and(|theirs| seems_data(ours) || seems_data(theirs))
        };
        self.others.iter().filter(is_shared_data).collect()
    }

    /// The one tensor or marker of a file that holds just one.
    pub(crate) fn single(&self) -> Option<&Entry> {
        self.entries.first().filter(|_| !self.is_folder && self.entries.len() == 1)
    }

    fn add_from_folder(&mut self, root: &Path, path: &Path) {
        let folders = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
        let (prefix, format) = (folders.map(|folder| folder.spelled() + "/").collect::<String>(), Format::of(path));
        match format.counts_in_a_folder(path) {
            Ok(true) => self.add(path, &prefix, format),
            Ok(false) => self.others.push((prefix + &path.file_name().unwrap_or_default().spelled(), path.to_owned())),
            Err(error) => self.problems.push(error),
        }
    }

    fn add(&mut self, path: &Path, prefix: &str, format: Format) {
        let by_file = format!("{prefix}{}", files::stem(path));
        let entry = |name, name_by_file, kind| Entry { name, name_by_file, path: path.to_owned(), kind };
        match format.members(path) {
            Ok(None) if format == Format::Marker => self.entries.push(entry(by_file, None, Kind::Marker)),
            Ok(None) => self.entries.push(entry(by_file, None, Kind::File)),
            Err(error) => self.entries.push(entry(by_file, None, Kind::Broken(error))),
            Ok(Some(members)) if members.is_empty() => {
                let error = Error::in_file(Reason::NothingToCompare, path, "holds no tensor")
                    .with_fix("save it again, or remove it");
                self.entries.push(entry(by_file, None, Kind::Broken(error)));
            }
            Ok(Some(members)) => {
                let by_file = (members.len() == 1).then_some(by_file);
                self.entries.extend(members.into_iter().map(|(name, member)| {
                    entry(format!("{prefix}{name}"), by_file.clone(), Kind::Member(name, member))
                }));
            }
        }
    }
}
