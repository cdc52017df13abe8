//! Accounts for everything that a comparison owes and everything that it found.
//!
//! A ledger takes whole listings, and its slots are private. So a slot can leave in only three ways: it is judged, it is
//! waived by name, or it is reported with an error. Outcomes come from nowhere else.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::globs::Globs;
use super::job::{Job, JobSettings};
use super::owed::{absent_members, absent_outputs};
use super::slots::{Slot, pair_by_name, sort_slots};
use super::spec_names::SpecNames;
use crate::diagnostic::{Diagnostic, Error, Flag, MAX_SUGGESTIONS, Result, WarningCode};
use crate::discover::{Entry, Listing, TensorName, is_misplaced_case_file};
use crate::files::FileId;
use crate::judge::{Conclusion, Outcome, Outcomes};
use crate::spec::Binding;
use crate::words::{DisplayEscaped, series};

#[must_use = "a ledger must be judged or rejected"]
pub(crate) struct Ledger {
    slots: Vec<Slot>,
    diagnostics: Vec<Diagnostic>,
}

/// The only reasons for a slot to leave a ledger without a verdict. In each, the user has named it.
pub(crate) enum Waiver<'a> {
    /// `--output` selects other outputs.
    NotSelected(&'a Globs<'a>),
    /// A flag or `case.yaml` names these files as masks or lengths. One that is also a declared output's golden stays owed.
    RegionFiles(&'a HashSet<FileId>),
}

impl Ledger {
    /// For a layout that pairs its files by itself. `left_over` are the results that it found no slot for.
    pub(crate) fn of_slots(slots: Vec<Slot>, left_over: &[PathBuf], errors: Vec<Error>) -> Self {
        let diagnostics = errors.into_iter().map(Diagnostic::from).chain(out_of_place(left_over)).collect();
        Self { slots, diagnostics }
    }

    /// Pairs the output's, the golden's and the third party's tensors by name.
    pub(crate) fn of_listings(mut listings: [Listing; 3], names: Option<SpecNames>, selection: &Globs) -> Self {
        let [actual, golden, third_party] = &mut listings;
        actual.admit_pairs(golden);
        third_party.admit_partners_of(actual);
        let errors = listings.iter().flat_map(|listing| listing.errors.clone());
        let mut diagnostics: Vec<Diagnostic> = errors.map(Diagnostic::from).collect();
        diagnostics.extend(unread_data(&listings[0], &listings[1], selection));
        diagnostics.extend(unpaired_extras(&listings[0], selection));
        Self { slots: pair_by_name(listings.map(|listing| listing.entries), names), diagnostics }
    }

    /// For the two folders of a case. A third party's results lie in a folder among the outputs.
    pub(crate) fn of_case(actual: Listing, golden: Listing, names: Option<SpecNames>) -> Self {
        let third_party = actual.third_party_folder.as_deref().map(Listing::of_folder).unwrap_or_default();
        let is_misplaced = |file: &&PathBuf| golden.case_files.is_empty() && is_misplaced_case_file(file);
        let misplaced = out_of_place(&actual.case_files.iter().filter(is_misplaced).cloned().collect::<Vec<_>>());
        let mut ledger = Self::of_listings([actual, golden, third_party], names, &Globs::new(Flag::OUTPUT, &[]));
        ledger.report(misplaced);
        ledger
    }

    /// With every output that the spec demands of any call.
    pub(crate) fn owing(mut self, names: SpecNames) -> Self {
        self.owe(names.spec.map(|spec| absent_outputs(&self.slots, spec, Slot::stands_for)).unwrap_or_default(), names);
        self
    }

    /// Adds the members of lists that this call must have.
    pub(crate) fn owe_members(&mut self, binding: &Binding, names: SpecNames) -> Result<()> {
        let Some(spec) = names.spec else { return Ok(()) };
        for (index, list) in spec.outputs().iter().enumerate().filter(|(_, output)| output.is_list) {
            self.spread_markers(&list.name, index);
        }
        self.owe(absent_members(&self.slots, spec, binding)?, names);
        Ok(())
    }

    pub(crate) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// Adds outputs that neither side has, so that each gets an error.
    pub(crate) fn owe(&mut self, outputs: Vec<String>, names: SpecNames) {
        if !outputs.is_empty() {
            self.slots.extend(outputs.into_iter().map(|name| Slot::empty(TensorName::new(name), Some(names))));
            sort_slots(&mut self.slots);
        }
    }

    pub(crate) fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.diagnostics.extend(diagnostics);
    }

    pub(crate) fn waive(&mut self, waiver: Waiver) {
        self.slots.retain(|slot| match waiver {
            Waiver::NotSelected(selection) => selection.includes(slot.name.as_str()),
            Waiver::RegionFiles(files) => {
                let is_named = |entry: &Entry| FileId::of(&entry.path).is_some_and(|file| files.contains(&file));
                files.is_empty()
                    || !slot.actual.is_empty()
                    || slot.stands_for().is_some()
                    || !slot.golden.iter().all(is_named)
            }
        });
    }

    /// Lets a marker with a list's own name stand for each member that its side lacks.
    fn spread_markers(&mut self, list_name: &str, list_index: usize) {
        let is_lone_marker = |slot: &Slot| {
            slot.name.as_str() == list_name
                && slot.actual.iter().chain(&slot.golden).all(Entry::is_marker)
                && slot.actual.len().max(slot.golden.len()) == 1
        };
        let Some(at) = self.slots.iter().position(is_lone_marker) else { return };
        let markers = [self.slots[at].actual.clone(), self.slots[at].golden.clone()];
        let is_member =
            |slot: &&mut Slot| slot.stands_for().is_some_and(|id| id.index == list_index && id.member.is_some());
        let mut is_spread = false;
        for member in self.slots.iter_mut().filter(is_member) {
            for (side, marker) in [&mut member.actual, &mut member.golden].into_iter().zip(&markers) {
                if side.is_empty() && !marker.is_empty() {
                    side.clone_from(marker);
                    is_spread = true;
                }
            }
        }
        // The marker's own row stays unless the members now tell all that it would.
        if is_spread && markers.iter().any(Vec::is_empty) {
            self.slots.remove(at);
        }
    }

    /// Judges every slot, in parallel.
    pub(crate) fn judge(self, settings: JobSettings, job_for: impl Fn(Slot) -> Job + Sync) -> Outcomes {
        let Self { slots, diagnostics } = self;
        let unidentified = slots.iter().enumerate().filter(|(_, slot)| slot.declared.is_none());
        let suggest_until = unidentified.map(|(position, _)| position).nth(MAX_SUGGESTIONS).unwrap_or(usize::MAX);
        // Outputs that share one evaluation of a formula take turns. Each is still judged in parallel.
        let shares_evaluation = settings.formula.is_some_and(|formula| formula.reference.is_ok());
        let results =
            slots.into_par_iter().with_min_len(if shares_evaluation { usize::MAX } else { 1 }).enumerate().map(
                |(position, slot)| job_for(slot).warn_if_unidentified(settings, position < suggest_until).run(settings),
            );
        Outcomes { each: results.collect(), diagnostics, ..Outcomes::default() }
    }

    /// Gives every slot the same error. With no slot, the whole case gets it, under the name `*`.
    pub(crate) fn reject(self, error: Error) -> Outcomes {
        let Self { slots, diagnostics } = self;
        let names = slots.iter().map(|slot| slot.name.as_str()).chain(slots.is_empty().then_some("*"));
        let each = names.map(|name| Outcome::new(name, Conclusion::Error(error.clone()))).collect();
        Outcomes { each, diagnostics, ..Outcomes::default() }
    }
}

fn passed_over(paths: &[&Path], why: &str, fix: &str) -> Option<Diagnostic> {
    let file = Some(paths.first()?.display_escaped());
    let message = format!("{} went unchecked, {why}", series(paths.iter().map(|path| path.display_escaped()), "and"));
    Some(Diagnostic { file, ..Diagnostic::warning(WarningCode::PassedOver, message).with_fix(fix.to_owned()) })
}

/// Warns of tensors, markers and case files that lie where the layout has no place for them.
pub(crate) fn out_of_place(files: &[PathBuf]) -> Option<Diagnostic> {
    let mut paths: Vec<&Path> = files.iter().map(PathBuf::as_path).collect();
    paths.sort();
    paths.dedup();
    passed_over(
        &paths,
        "since this layout has no such place or name",
        "move it into its case and name it as the layout does, or remove it",
    )
}

/// Warns of numbers that the output's containers hold beside their tensors, such as a loss, and that have no golden.
pub(crate) fn unpaired_extras(actual: &Listing, selection: &Globs) -> Option<Diagnostic> {
    let found: Vec<&Entry> = actual.unpaired_extras().filter(|entry| selection.includes(entry.name.as_str())).collect();
    let labels: Vec<PathBuf> = found.iter().map(|entry| entry.label()).collect();
    let mut warning = passed_over(
        &labels.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
        "since the other side has nothing of that name",
        &format!("save it on both sides, or select the others with {}", Flag::OUTPUT),
    )?;
    found[0].point_at_file(&mut warning);
    Some(warning)
}

/// Results in a format that cannot be read have no tolerance, so only equal bytes show that they agree.
fn unread_data(actual: &Listing, golden: &Listing, selection: &Globs) -> Vec<Diagnostic> {
    let is_selected =
        |(name, _): &&(String, PathBuf)| selection.includes(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    let error = |(_, path): &(String, PathBuf)| {
        Error::unreadable(path, "differs from the output's file of that name, and is not read as a tensor")
            .with_fix("save both as .npy, .pt or .bin; keep other data outside these folders")
            .into()
    };
    golden.unread_data_differing_from(actual).into_iter().filter(is_selected).map(error).collect()
}
