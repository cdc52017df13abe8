//! Decides which text files, `.pb` files and saved numbers are tensors. Most of them are logs, models and settings.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Entry, Listing};
use crate::files;
use crate::formats::{self, Role};

/// The names that entries could pair by.
fn base_names<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> HashSet<String> {
    entries.into_iter().flat_map(Entry::names).map(|name| name.base().to_owned()).collect()
}

fn is_among(entry: &Entry, names: &HashSet<String>) -> bool {
    entry.names().any(|name| names.contains(name.base()))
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
        let waiting = |role: Role| other.optional.iter().filter(move |entry| entry.role == role);
        let is_tensor = |entry: &&Entry| !entry.is_marker();
        let is_binary = |entry: &&Entry| entry.role != Role::Text && files::extension(&entry.path) != "json";

        let for_numbers = base_names(unpaired().chain(waiting(Role::Extra)));
        // Two models of one name are no pair.
        let protos = waiting(Role::OtherProto).filter(|entry| formats::summarize_proto(&entry.path).is_some());
        let paired_there = base_names(&other.entries);
        let protos = protos.filter(|entry| !is_among(entry, &paired_there));
        let for_text = base_names(unpaired().filter(is_tensor).filter(is_binary).chain(protos.clone()));
        let for_protos = base_names(unpaired().filter(is_tensor).chain(protos));
        self.admit_unless_held(|entry| match entry.role {
            Role::Extra => is_among(entry, &for_numbers),
            Role::Text => is_among(entry, &for_text),
            Role::OtherProto => is_among(entry, &for_protos),
            Role::Tensor | Role::OnnxOutput | Role::OnnxInput => false,
        });
    }

    /// Admits the partners on both sides of a comparison.
    pub(crate) fn admit_pairs(&mut self, other: &mut Self) {
        self.admit_partners_of(other);
        other.admit_partners_of(self);
        // What the other side admitted may have its own partner here.
        self.admit_partners_of(other);
    }

    /// What its containers hold beside their tensors, and nothing has called for.
    pub(crate) fn unpaired_extras(&self) -> impl Iterator<Item = &Entry> {
        self.optional.iter().filter(|entry| entry.role == Role::Extra)
    }
}
