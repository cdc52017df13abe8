//! Matches the tensors of two sides by name.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::spec_names::{Declared, SpecNames};

use crate::discover::{Entry, TensorName};
use crate::spec::OutputId;
use crate::words::natural_order;

/// What each side holds under one name. More than one entry on a side is an error.
#[derive(Default)]
pub(crate) struct Slot {
    pub name: TensorName,
    pub declared: Option<Declared>,
    pub actual: Vec<Entry>,
    pub golden: Vec<Entry>,
    pub third_party: Vec<Entry>,
}

impl Slot {
    /// A slot that no side has filled yet.
    pub(crate) fn empty(name: TensorName, names: Option<SpecNames>) -> Self {
        Self { declared: names.and_then(|names| names.identify(&name)), name, ..Self::default() }
    }

    /// The output that this slot is, or which member of it. A tensor in a subfolder stands in for none.
    pub(crate) fn stands_for(&self) -> Option<OutputId> {
        self.declared.as_ref().filter(|own| own.name == self.name.as_str() || own.name == self.name.base())?.id
    }

    /// Whether a flag or a key of `case.yaml` that gives this name means this output.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        name == self.name.as_str()
            || name == self.name.base()
            || self.declared.as_ref().is_some_and(|own| own.name == name)
    }
}

/// Slots in the spec's order, and then in natural order.
pub(crate) fn pair_by_name(sides: [Vec<Entry>; 3], names: Option<SpecNames>) -> Vec<Slot> {
    let [mut actual, mut golden, third_party] = sides.map(with_pairing_names);
    adopt_other_names(&mut actual, &golden);
    adopt_other_names(&mut golden, &actual);

    let mut slots: BTreeMap<String, Slot> = BTreeMap::new();
    for (side, entries) in [actual, golden].into_iter().enumerate() {
        for (name, entry) in entries {
            let slot = slots.entry(name.as_str().to_owned()).or_insert_with(|| Slot::empty(name, names));
            [&mut slot.actual, &mut slot.golden][side].push(entry);
        }
    }
    // The dtype and the shape in a third party's name are its own, so it may pair without them.
    let mut by_base: HashMap<String, Option<String>> = HashMap::new();
    for slot in slots.values().filter(|_| !third_party.is_empty()) {
        by_base
            .entry(slot.name.base().to_owned())
            .and_modify(|only| *only = None)
            .or_insert_with(|| Some(slot.name.as_str().to_owned()));
    }
    let (exact, others): (Vec<_>, Vec<_>) =
        third_party.into_iter().partition(|(name, _)| slots.contains_key(name.as_str()));
    let taken: HashSet<String> = exact.iter().map(|(name, _)| name.as_str().to_owned()).collect();
    let adopt = |(_, entry): (TensorName, Entry)| {
        let name =
            entry.names().find_map(|name| by_base.get(name.base())?.clone()).filter(|name| !taken.contains(name))?;
        Some((TensorName::new(name), entry))
    };
    for (name, entry) in exact.into_iter().chain(others.into_iter().filter_map(adopt)) {
        slots.entry(name.as_str().to_owned()).and_modify(|slot| slot.third_party.push(entry));
    }
    let mut slots: Vec<Slot> = slots.into_values().collect();
    sort_slots(&mut slots);
    slots
}

pub(crate) fn sort_slots(slots: &mut [Slot]) {
    let position = |slot: &Slot| {
        let declared = slot.declared.as_ref().filter(|declared| declared.name == slot.name.as_str());
        declared.and_then(|declared| declared.id).map_or(usize::MAX, |id| id.index)
    };
    slots.sort_by(|left, right| {
        position(left).cmp(&position(right)).then_with(|| natural_order(left.name.as_str(), right.name.as_str()))
    });
}

/// The only member of a container goes by its file's name if its own says nothing or is taken.
fn with_pairing_names(entries: Vec<Entry>) -> Vec<(TensorName, Entry)> {
    let counts = count(entries.iter().map(|entry| entry.name.as_str().to_owned()));
    let name_of = |entry: &Entry| {
        let is_useless = entry.name.stem() == "arr_0" || counts[entry.name.as_str()] > 1;
        entry.name_by_file.as_ref().filter(|_| is_useless).unwrap_or(&entry.name).clone()
    };
    entries.into_iter().map(|entry| (name_of(&entry), entry)).collect()
}

fn count(names: impl Iterator<Item = String>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

/// Lets `y_float16.bin` pair with `y.npy`: an entry with no partner takes another of its names, if just one entry on
/// each side has that name.
fn adopt_other_names(side: &mut [(TensorName, Entry)], other: &[(TensorName, Entry)]) {
    let taken: HashSet<&str> = other.iter().map(|(name, _)| name.as_str()).collect();
    if side.iter().all(|(name, _)| taken.contains(name.as_str())) {
        return;
    }
    let names_of = |(name, entry): &(TensorName, Entry)| {
        let mut names = vec![name.as_str().to_owned(), name.base().to_owned()];
        let by_file = entry.name_by_file.as_ref().map(|name| name.as_str().to_owned());
        names.extend(by_file.filter(|by_file| !names.contains(by_file)));
        names.dedup();
        names
    };
    let (ours, theirs) = (count(side.iter().flat_map(names_of)), count(other.iter().flat_map(names_of)));
    for named in side.iter_mut().filter(|(name, _)| !taken.contains(name.as_str())) {
        if let Some(name) = names_of(named).into_iter().find(|name| ours[name] == 1 && theirs.get(name) == Some(&1)) {
            named.0 = TensorName::new(name);
        }
    }
}
