//! A tensor or a marker that has been found, and not yet opened.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Listing, TensorName};
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::files;
use crate::formats::{self, Member, OpenFile, Role, StoredTensor};
use crate::tensor::Tensor;
use crate::words::{DisplayEscaped, series};

#[derive(Clone)]
pub(crate) struct Entry {
    pub name: TensorName,
    /// Another name that it may pair by: its file's if it is alone in a container, or the one inside a `.pb` file.
    pub name_by_file: Option<TensorName>,
    pub path: PathBuf,
    pub role: Role,
    /// Its place among the members of its container.
    pub(super) position: usize,
    kind: EntryKind,
}

#[derive(Clone)]
enum EntryKind {
    File,
    Member(Member),
    /// A `.status` file, which holds one word in place of a tensor.
    MarkerFile,
    /// A file that a layout's convention makes stand for this word.
    Marker(&'static str),
    /// A tensor in memory.
    Memory(Tensor<'static>),
    /// Lists of numbers in memory. As in a JSON file, their dtype may come from the other side.
    Lists(std::sync::Arc<crate::tensor::Ragged>),
    /// A golden that a formula will make.
    Computed,
    /// A container that could not be listed.
    Unreadable(Error),
}

pub(super) fn is_marker_file(path: &Path) -> bool {
    files::extension(path) == "status"
}

impl Entry {
    fn new(name: TensorName, path: PathBuf, kind: EntryKind) -> Self {
        Self { name, name_by_file: None, path, role: Role::Tensor, position: 0, kind }
    }

    /// The entries of one file. `prefix` is the path of its folder, if it was found in a search.
    pub(super) fn all_in(path: &Path, opened: Result<OpenFile>, prefix: &str) -> Vec<Self> {
        let by_file = TensorName::new(format!("{prefix}{}", files::stem(path)));
        let kind = match formats::members(path, opened) {
            Ok(None) if is_marker_file(path) => EntryKind::MarkerFile,
            Ok(None) => EntryKind::File,
            Err(error) => EntryKind::Unreadable(error),
            Ok(Some(members)) if members.is_empty() => EntryKind::Unreadable(
                Error::in_file(Reason::NothingToCompare, path, "holds no tensor")
                    .with_fix("save it again, or remove it"),
            ),
            Ok(Some(members)) => return Self::of_members(path, members, prefix, &by_file),
        };
        vec![Self::new(by_file, path.to_owned(), kind)]
    }

    fn of_members(path: &Path, members: Vec<Member>, prefix: &str, by_file: &TensorName) -> Vec<Self> {
        let tensors = members.iter().filter(|member| member.role == Role::Tensor).count();
        let is_lone_value = members.len() == 1;
        let entries = members.into_iter().enumerate().map(|(position, member)| {
            let own_name = member.name.as_ref().map(|name| TensorName::new(format!("{prefix}{name}")));
            let is_alone = is_lone_value || tensors == 1 && member.role == Role::Tensor;
            Self {
                name_by_file: (is_alone && own_name.is_some()).then(|| by_file.clone()),
                name: own_name.unwrap_or_else(|| by_file.clone()),
                path: path.to_owned(),
                role: member.role,
                position,
                kind: EntryKind::Member(member),
            }
        });
        entries.collect()
    }

    /// The entries of a shard, which must hold the tensors that its index lists for it.
    pub(super) fn all_in_shard(index: &Path, shard: &Path, listed: &[String], prefix: &str) -> Result<Vec<Self>> {
        let incomplete = |predicate: String| {
            Error::unreadable(index, predicate).with_fix("save or copy the index and all its shards again")
        };
        if !shard.exists() {
            return Err(incomplete(format!("lists the shard {}, which does not exist", shard.display_escaped())));
        }
        let entries = Self::all_in(shard, OpenFile::of(shard), prefix);
        entries[0].listing_error().cloned().map_or(Ok(()), Err)?;
        let held: HashSet<&str> = entries.iter().filter_map(Self::member).collect();
        let missing: Vec<_> = listed.iter().filter(|name| !held.contains(name.as_str())).collect();
        if missing.is_empty() {
            return Ok(entries);
        }
        let missing = series(missing.iter().map(|name| format!("`{name}`")), "and");
        Err(incomplete(format!("lists {missing}, which {} does not hold", shard.display_escaped())))
    }

    pub(crate) fn in_memory(name: &str, tensor: Tensor<'static>) -> Self {
        Self::new(TensorName::new(name), tensor.label().to_owned(), EntryKind::Memory(tensor))
    }

    pub(crate) fn of_lists(name: &str, label: &str, lists: crate::tensor::Ragged) -> Self {
        Self::new(TensorName::new(name), label.into(), EntryKind::Lists(lists.into()))
    }

    pub(crate) fn computed(name: &str) -> Self {
        Self::new(TensorName::new(name), format!("the formula's `{name}`").into(), EntryKind::Computed)
    }

    pub(crate) fn tensor_in_memory(&self) -> Option<&Tensor<'static>> {
        if let EntryKind::Memory(tensor) = &self.kind { Some(tensor) } else { None }
    }

    pub(crate) fn is_computed(&self) -> bool {
        matches!(self.kind, EntryKind::Computed)
    }

    /// Its file, unless it has none.
    pub(crate) fn file(&self) -> Option<&Path> {
        match self.kind {
            EntryKind::Memory(_) | EntryKind::Computed => None,
            EntryKind::Lists(_) => None,
            _ => Some(&self.path),
        }
    }

    /// The only tensor of a file.
    pub(crate) fn only(path: &Path) -> Result<Self> {
        Listing::of(path)?.into_only(path)
    }

    /// The same tensor under another name, keeping the dtype and shape in its own.
    pub(crate) fn renamed(&self, name: &str) -> Self {
        Self { name: TensorName::new(name), name_by_file: Some(self.name.clone()), ..self.clone() }
    }

    /// Makes this entry stand for a marker, whatever its file holds.
    pub(crate) fn into_marker(self, word: &'static str) -> Self {
        Self { kind: EntryKind::Marker(word), ..self }
    }

    pub(crate) fn is_marker(&self) -> bool {
        matches!(self.kind, EntryKind::MarkerFile | EntryKind::Marker(_))
    }

    pub(super) fn listing_error(&self) -> Option<&Error> {
        if let EntryKind::Unreadable(error) = &self.kind { Some(error) } else { None }
    }

    /// Its own name, and then its other one.
    pub(crate) fn names(&self) -> impl Iterator<Item = &TensorName> + Clone {
        std::iter::once(&self.name).chain(&self.name_by_file)
    }

    /// Its name within a container.
    pub(crate) fn member(&self) -> Option<&str> {
        if let EntryKind::Member(member) = &self.kind { member.name.as_deref() } else { None }
    }

    /// The file, or the member of a container, as messages name it.
    pub(crate) fn label(&self) -> PathBuf {
        self.member()
            .map_or_else(|| self.path.clone(), |name| format!("{}[{name}]", self.path.display_escaped()).into())
    }

    /// Makes a diagnostic about this member name its container, which is a file that an editor can open.
    pub(crate) fn point_at_file(&self, diagnostic: &mut Diagnostic) {
        if diagnostic.file == Some(self.label().display_escaped()) {
            diagnostic.file = Some(self.path.display_escaped());
        }
    }

    /// The word in a marker file, or `None` for a tensor.
    pub(crate) fn marker(&self) -> Result<Option<String>> {
        Ok(match self.kind {
            EntryKind::MarkerFile => Some(files::read_text(&self.path, 1)?.trim().to_owned()),
            EntryKind::Marker(word) => Some(word.to_owned()),
            _ => None,
        })
    }

    pub(crate) fn open(&self) -> Result<StoredTensor> {
        match &self.kind {
            EntryKind::File => formats::open(&self.path),
            EntryKind::Member(member) => member.open(&self.path, self.label()),
            EntryKind::Unreadable(error) => Err(error.clone()),
            EntryKind::Memory(tensor) => Ok(StoredTensor::in_memory(tensor.clone())),
            EntryKind::Lists(lists) => Ok(StoredTensor::of_lists(&self.path, (**lists).clone())),
            EntryKind::Computed => {
                Err(Error::new(Reason::NoGolden, format!("{} has not been made", self.path.display_escaped())))
            }
            EntryKind::MarkerFile | EntryKind::Marker(_) => {
                Err(Error::unreadable(&self.path, "is a marker where a tensor is needed")
                    .with_fix("put the tensor in its place"))
            }
        }
    }
}
