//! Finds the tensors and markers in a file, a container or a folder.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::entry::is_marker_file;
use super::{Child, ChildKind, Entry, TensorName, walk};
use crate::diagnostic::{Error, Result};
use crate::files;
use crate::formats::{self, OpenFile, Role, looks_like_data};
use crate::words::DisplayEscaped;

#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub entries: Vec<Entry>,
    /// What counts as a tensor only if something calls for it. See `optional.rs`.
    pub optional: Vec<Entry>,
    /// Parts of a folder that could not be searched.
    pub errors: Vec<Error>,
    /// What a case keeps at the top of its folder, beside its tensors.
    pub case_files: Vec<PathBuf>,
    pub inputs_folder: Option<PathBuf>,
    pub third_party_folder: Option<PathBuf>,
    /// The files that are no tensors, by their path in the folder.
    pub other_files: Vec<(String, PathBuf)>,
    is_folder: bool,
    /// Files that are read as a part of another: shards, and the values of ONNX tensors.
    parts: HashSet<PathBuf>,
}

impl Listing {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(|cause| files::read_error(path, &cause))?;
        if metadata.is_dir() {
            return Ok(Self::of_folder(path));
        }
        let mut listing = Self::default();
        if formats::is_shard_index(path) {
            listing.add_shards(path, "");
            return listing.errors.first().cloned().map_or(Ok(listing), Err);
        }
        let mut entries = Entry::all_in(path, OpenFile::of(path), "");
        entries[0].listing_error().cloned().map_or(Ok(()), Err)?;
        if files::extension(path) == "pb" {
            listing.describe_proto(&mut entries[0], "");
        }
        listing.extend(entries);
        // A file that was named for nothing but its numbers is meant to have them compared.
        if listing.entries.is_empty() {
            listing.admit(|_| true);
        }
        Ok(listing)
    }

    /// Tensors that pair by name, however many they are.
    pub(crate) fn of_entries(entries: Vec<Entry>) -> Self {
        Self { entries, is_folder: true, ..Self::default() }
    }

    /// One tensor, whose name does not matter.
    pub(crate) fn of_one(entry: Entry) -> Self {
        Self { entries: vec![entry], ..Self::default() }
    }

    /// Searches recursively, but not in the folders that hold a case's other tensors.
    pub(crate) fn of_folder(root: &Path) -> Self {
        let tree = walk(root, &|folder| !matches!(folder.file_name(), "inputs" | "third_party"));
        let mut listing = Self { is_folder: true, errors: tree.errors, ..Self::default() };
        for link in tree.loops {
            listing
                .errors
                .push(Error::unreadable(&link, "is a link to a folder that contains it").with_fix("remove the link"));
        }
        let is_index = |child: &Child| child.kind == ChildKind::File && formats::is_shard_index(&child.path);
        let (indexes, others): (Vec<_>, Vec<_>) = tree.leaves.into_iter().partition(is_index);
        indexes.iter().for_each(|index| listing.add_shards(&index.path, index.folder()));
        let shards = std::mem::take(&mut listing.parts);
        others.into_iter().filter(|child| !shards.contains(&child.path)).for_each(|child| listing.add(child));
        listing.entries.retain(|entry| !listing.parts.contains(&entry.path));
        listing.other_files.retain(|(_, path)| !listing.parts.contains(path));
        listing.admit_unless_held(|entry| entry.role == Role::OnnxOutput);
        listing.case_files.sort();
        listing.other_files.sort();
        listing
    }

    fn add(&mut self, child: Child) {
        let prefix = child.folder();
        let is_named_as_tensor = || is_marker_file(&child.path) || formats::is_named_as_tensor(&child.path);
        match (child.kind, child.file_name()) {
            // A broken link with a tensor's name is that output's error. Any other may have hidden anything.
            (ChildKind::BrokenLink, _) if !is_named_as_tensor() => self.errors.push(child.link_error()),
            (ChildKind::Folder, _) if !prefix.is_empty() => {}
            (ChildKind::Folder, "inputs") => self.inputs_folder = Some(child.path),
            (ChildKind::Folder, _) => self.third_party_folder = Some(child.path),
            (_, "case.yaml" | "case.yml") if prefix.is_empty() => self.case_files.push(child.path),
            _ if files::is_yaml(&child.path) => self.other_files.push((child.name, child.path)),
            _ => self.add_file(child),
        }
    }

    fn add_file(&mut self, child: Child) {
        let opened = OpenFile::of(&child.path);
        let role = match role_of(&child.path, &opened) {
            Ok(role) => role,
            Err(error) => return self.errors.push(error),
        };
        let mut entries = if role.is_some() { Entry::all_in(&child.path, opened, child.folder()) } else { Vec::new() };
        if let Some(role) = role.filter(|&role| role != Role::Tensor) {
            entries[0].role = role;
            if role != Role::Text {
                self.describe_proto(&mut entries[0], child.folder());
            }
        }
        self.extend(entries);
        if matches!(role, None | Some(Role::Text | Role::OtherProto)) {
            self.other_files.push((child.name, child.path));
        }
    }

    fn extend(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            if entry.role == Role::Tensor { &mut self.entries } else { &mut self.optional }.push(entry);
        }
    }

    /// Lets an ONNX tensor pair by its name in its model too, and notes the file of its values.
    fn describe_proto(&mut self, entry: &mut Entry, prefix: &str) {
        let Some(summary) = formats::summarize_proto(&entry.path) else { return };
        if entry.role != Role::OtherProto && !summary.name.is_empty() {
            entry.name_by_file = Some(TensorName::new(format!("{prefix}{}", summary.name)));
        }
        self.parts.extend(summary.external_file.filter(|file| *file != entry.path));
    }

    fn add_shards(&mut self, index: &Path, prefix: &str) {
        let shards = formats::read_shard_index(index).map_err(|error| self.errors.push(error)).unwrap_or_default();
        for (shard, listed) in shards {
            // Two indexes may share a shard.
            let is_new = self.parts.insert(shard.clone());
            match Entry::all_in_shard(index, &shard, &listed, prefix) {
                Ok(entries) if is_new => self.extend(entries),
                Ok(_) => {}
                Err(error) => self.errors.push(error),
            }
        }
    }

    /// Whether a search would take this file for a tensor or a marker, or would have to say that it cannot tell.
    pub(crate) fn would_include(file: &Path) -> bool {
        let is_included = |role| matches!(role, Some(Role::Tensor | Role::OnnxOutput));
        !files::is_yaml(file) && role_of(file, &OpenFile::of(file)).map_or(true, is_included)
    }

    /// As [`Self::would_include`], but a JSON list without numbers is an index or a setting, and no result.
    pub(crate) fn is_result(file: &Path) -> bool {
        let has_numbers = || formats::open(file).is_ok_and(|stored| stored.shape() != Some(&[0]));
        Self::would_include(file) && (files::extension(file) != "json" || has_numbers())
    }

    /// Our files that neither search took for a tensor, that look like data on either side, and that differ.
    pub(crate) fn unread_data_differing_from(&self, other: &Self) -> Vec<&(String, PathBuf)> {
        let theirs: HashMap<&String, &PathBuf> = other.other_files.iter().map(|(name, path)| (name, path)).collect();
        let copies = LazyCell::new(|| self.copies());
        let differs = |(name, ours): &&(String, PathBuf)| {
            let is_data = |theirs: &&&PathBuf| looks_like_data(ours) || looks_like_data(theirs);
            let theirs = theirs.get(name).filter(|_| files::stem(ours) != "case" && !copies.contains(ours));
            theirs.filter(is_data).is_some_and(|theirs| !files::have_same_bytes(ours, theirs))
        };
        self.other_files.iter().filter(differs).collect()
    }

    pub(super) fn into_only(self, label: &Path) -> Result<Entry> {
        self.single().cloned().ok_or_else(|| {
            let (label, count) = (label.display_escaped(), self.entries.len());
            Error::usage(format!("{label} holds {count} tensors where one is needed"))
                .with_fix("name a file that holds just that tensor")
        })
    }

    /// The one tensor or marker of a file that holds just one.
    pub(crate) fn single(&self) -> Option<&Entry> {
        self.entries.first().filter(|_| !self.is_folder && self.entries.len() == 1)
    }
}

fn role_of(file: &Path, opened: &Result<OpenFile>) -> Result<Option<Role>> {
    if is_marker_file(file) { Ok(Some(Role::Tensor)) } else { formats::role_in_folder(file, opened) }
}
