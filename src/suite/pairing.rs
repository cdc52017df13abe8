//! Matches the tensors of two sides by name.

use std::collections::{BTreeMap, HashMap, HashSet};

use globset::{GlobBuilder, GlobMatcher};

use crate::diagnostic::{Diagnostic, Error, Reason, Result, did_you_mean};
use crate::spec::Spec;
use crate::tensor::{Entry, Listing, NameHints};
use crate::words::{Spelled, natural_order, series};

/// What each side holds under one name. More than one is a fault.
#[derive(Default)]
pub(super) struct Slot {
    pub name: String,
    pub actual: Vec<Entry>,
    pub golden: Vec<Entry>,
    pub third_party: Vec<Entry>,
}

/// Slots in the spec's order, and then in natural order.
pub(super) fn pair_by_name(
    actual: Vec<Entry>,
    golden: Vec<Entry>,
    third_party: Vec<Entry>,
    spec: Option<&Spec>,
) -> Vec<Slot> {
    let [mut actual, mut golden, mut third_party] = [actual, golden, third_party].map(named);
    adopt_other_names(&mut actual, &golden);
    adopt_other_names(&mut golden, &actual);
    adopt_other_names(&mut third_party, &golden);

    let mut slots: BTreeMap<String, Slot> = BTreeMap::new();
    actual.into_iter().for_each(|(name, entry)| slots.entry(name).or_default().actual.push(entry));
    golden.into_iter().for_each(|(name, entry)| slots.entry(name).or_default().golden.push(entry));
    for (name, entry) in third_party {
        slots.get_mut(&name).into_iter().zip([entry]).for_each(|(slot, entry)| slot.third_party.push(entry));
    }
    let mut slots: Vec<Slot> = slots.into_iter().map(|(name, slot)| Slot { name, ..slot }).collect();
    sort_slots(&mut slots, spec);
    slots
}

pub(super) fn sort_slots(slots: &mut [Slot], spec: Option<&Spec>) {
    slots.sort_by(|left, right| natural_order(&left.name, &right.name));
    if let Some(spec) = spec {
        slots.sort_by_cached_key(|slot| {
            let output = spec.output_named(&slot.name).map(|output| &output.name);
            spec.outputs().iter().position(|declared| Some(&declared.name) == output).unwrap_or(usize::MAX)
        });
    }
}

/// The only member of a container goes by its file's name if its own says nothing or is taken.
fn named(entries: Vec<Entry>) -> Vec<(String, Entry)> {
    let counts = count(entries.iter().map(|entry| entry.name.clone()));
    let name_of = |entry: &Entry| {
        let is_useless = entry.stem() == "arr_0" || counts[&entry.name] > 1;
        entry.name_by_file.clone().filter(|_| is_useless).unwrap_or_else(|| entry.name.clone())
    };
    entries.into_iter().map(|entry| (name_of(&entry), entry)).collect()
}

fn count(names: impl Iterator<Item = String>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

/// Lets `y_float16.bin` meet `y.npy`: an entry with no partner takes another of its names, if just one entry on each
/// side answers to that.
fn adopt_other_names(side: &mut [(String, Entry)], other: &[(String, Entry)]) {
    let taken: HashSet<&str> = other.iter().map(|(name, _)| name.as_str()).collect();
    if side.iter().all(|(name, _)| taken.contains(name.as_str())) {
        return;
    }
    let names_of = |(name, entry): &(String, Entry)| {
        let mut names = vec![name.clone(), NameHints::of(name).base.to_owned()];
        names.extend(entry.name_by_file.clone().filter(|by_file| !names.contains(by_file)));
        names.dedup();
        names
    };
    let (ours, theirs) = (count(side.iter().flat_map(names_of)), count(other.iter().flat_map(names_of)));
    for named in side.iter_mut().filter(|(name, _)| !taken.contains(name.as_str())) {
        if let Some(name) = names_of(named).into_iter().find(|name| ours[name] == 1 && theirs.get(name) == Some(&1)) {
            named.0 = name;
        }
    }
}

/// Warns of results in a format that cannot be read, which would otherwise go unchecked in silence.
pub(super) fn passed_over(actual: &Listing, golden: &Listing, patterns: &[String]) -> Option<Diagnostic> {
    let selection = Selection::new("", patterns);
    let is_selected =
        |(name, _): &&(String, _)| selection.includes(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    let found = golden.data_passed_over_with(actual);
    let paths: Vec<String> = found.into_iter().filter(is_selected).map(|(_, path)| path.spelled()).collect();
    let file = Some(paths.first()?.clone());
    let message = format!("{} went unchecked, though on both sides", series(paths, "and"));
    let fix = "save a result as .npy, .bin or a JSON list, and keep other data outside these folders";
    Some(Diagnostic { file, ..Diagnostic::warning("passed_over", message).with_fix(fix.to_owned()) })
}

/// Globs that choose among names. Each must match something, so that a typo cannot shrink a run unnoticed.
pub(super) struct Selection<'a> {
    flag: &'a str,
    patterns: Vec<(&'a str, Option<GlobMatcher>)>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(flag: &'a str, patterns: &'a [String]) -> Self {
        let matcher = |pattern| GlobBuilder::new(pattern).build().ok().map(|glob| glob.compile_matcher());
        Self { flag, patterns: patterns.iter().map(|pattern| (pattern.as_str(), matcher(pattern))).collect() }
    }

    /// A name always matches itself, whatever characters it has, and so does anything below it.
    fn pattern_matches((text, glob): &(&str, Option<GlobMatcher>), name: &str) -> bool {
        let below =
            name.strip_prefix(text.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        below || glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    pub(super) fn includes(&self, name: &str) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|pattern| Self::pattern_matches(pattern, name))
    }

    pub(super) fn check<'n>(&self, names: impl Iterator<Item = &'n str> + Clone) -> Result<()> {
        let is_idle = |pattern: &&(&str, _)| !names.clone().any(|name| Self::pattern_matches(pattern, name));
        let Some((text, _)) = self.patterns.iter().find(is_idle) else { return Ok(()) };
        Err(Error::new(Reason::NothingToCompare, format!("{} `{text}` matches nothing", self.flag))
            .with_fix(did_you_mean(text, names)))
    }
}
