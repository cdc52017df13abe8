//! Decides which text files, `.pb` files and saved numbers are tensors. Most of them are logs, models and settings.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Entry, Listing};
use crate::formats::{self, Role};

/// The names that entries could pair by.
fn base_names<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> HashSet<String> {
    entries.into_iter().flat_map(Entry::names).map(|name| name.base().to_owned()).collect()
}

fn is_among(entry: &Entry, names: &HashSet<String>) -> bool {
    entry.names().any(|name| names.contains(name.base()))
}

/// Tells a result from a note or a model. Text that is mostly numbers counts even if it cannot be read.
fn holds_numbers(entry: &Entry) -> bool {
    let has_values = || entry.open().is_ok_and(|stored| stored.text_shape().is_some_and(|shape| !shape.contains(&0)));
    match entry.role {
        Role::Extra => true,
        Role::Text => formats::starts_with_numbers(&entry.path) || has_values(),
        Role::OtherProto => formats::summarize_proto(&entry.path).is_some(),
        Role::Tensor | Role::OnnxOutput | Role::OnnxInput => false,
    }
}

impl Listing {
    /// Makes tensors of these optional entries.
    pub(crate) fn admit(&mut self, is_wanted: impl Fn(&Entry) -> bool) {
        let admitted: Vec<Entry> = self.optional.extract_if(.., |entry| is_wanted(entry)).collect();
        if admitted.is_empty() {
            return;
        }
        let paths: HashSet<&PathBuf> = admitted.iter().map(|entry| &entry.path).collect();
        self.other_files.retain(|(_, path)| !paths.contains(path));
        self.entries.extend(admitted);
        // The members of a container stay in their stored order.
        self.entries.sort_by(|left, right| (&left.path, left.position).cmp(&(&right.path, right.position)));
    }

    /// The same, but for a copy of a tensor that is held in another format.
    pub(crate) fn admit_unless_held(&mut self, is_wanted: impl Fn(&Entry) -> bool) {
        if self.optional.iter().any(&is_wanted) {
            let held = base_names(&self.entries);
            self.admit(|entry| is_wanted(entry) && !is_among(entry, &held));
        }
    }

    /// Admits what the other side has a partner for. Doing so again changes nothing.
    pub(crate) fn admit_partners_of(&mut self, other: &Self) {
        if self.optional.is_empty() {
            return;
        }
        let held = base_names(&self.entries);
        let unpaired = || other.entries.iter().filter(|entry| !is_among(entry, &held));
        let waiting = other.optional.iter().filter(|entry| entry.role == Role::Extra);
        let (for_numbers, for_files) =
            (base_names(unpaired().chain(waiting)), base_names(unpaired().filter(|entry| !entry.is_marker())));
        self.admit_unless_held(|entry| match entry.role {
            Role::Extra => is_among(entry, &for_numbers),
            Role::Text | Role::OtherProto => is_among(entry, &for_files),
            Role::Tensor | Role::OnnxOutput | Role::OnnxInput => false,
        });
    }

    /// Admits every golden that holds numbers, since each is owed an output, and then the partners on both sides.
    pub(crate) fn admit_pairs(&mut self, golden: &mut Self) {
        golden.admit_unless_held(holds_numbers);
        self.admit_partners_of(golden);
        golden.admit_partners_of(self);
    }

    /// The files that are copies of its tensors in another format.
    pub(super) fn copies(&self) -> HashSet<&PathBuf> {
        let held = base_names(&self.entries);
        self.optional.iter().filter(|entry| is_among(entry, &held)).map(|entry| &entry.path).collect()
    }

    /// What its containers hold beside their tensors, and nothing has called for.
    pub(crate) fn unpaired_extras(&self) -> impl Iterator<Item = &Entry> {
        self.optional.iter().filter(|entry| entry.role == Role::Extra)
    }
}
