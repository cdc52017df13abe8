//! Calls the kernel on edits of a failing case, and remembers what became of each.

use std::collections::BTreeMap;

use super::trial::{Tester, Trial};
use super::unless_fatal;
use crate::cases::{Maker, Prepared};
use crate::diagnostic::{Reason, Result, Verdict};
use crate::formula::Computed;
use crate::judge::Depth;
use crate::operator::Case;

/// After this many crashes of a worker, no more experiments are made.
const MAX_CRASHES: u64 = 16;

pub(super) struct Lab<'m, 's, 'a> {
    pub maker: &'m Maker<'a>,
    pub tester: &'m mut Tester<'s>,
    /// What the kernel and the report call every case.
    pub name: String,
    /// How the first case failed.
    pub reason: Option<Reason>,
    /// Each case that passed or failed, and whether it failed in any way.
    pub seen: BTreeMap<Case, bool>,
    /// The case that each edit became. The two differ where something is worked out from the sizes.
    edits: BTreeMap<Case, Case>,
    pub launches: u64,
    pub max_launches: u64,
    crashes: u64,
}

impl<'m, 's, 'a> Lab<'m, 's, 'a> {
    pub(super) fn new(maker: &'m Maker<'a>, tester: &'m mut Tester<'s>, name: String, reason: Option<Reason>) -> Self {
        let (seen, edits) = Default::default();
        Self {
            maker,
            tester,
            name,
            reason: reason.map(Reason::kind),
            seen,
            edits,
            launches: 0,
            max_launches: u64::MAX,
            crashes: 0,
        }
    }

    /// Whether each failure costs a timeout or the start of a worker.
    pub(super) fn is_costly(&self) -> bool {
        self.reason == Some(Reason::TimedOut) || self.crashes > 0
    }

    /// `None` for a case that could not be made, which costs no call.
    pub(super) fn launch(&mut self, prepared: Option<Prepared<'a>>) -> Result<Option<Trial<'a>>> {
        self.maker.context.check_cancelled()?;
        let may_call = self.tester.is_usable() && self.crashes < MAX_CRASHES && self.launches < self.max_launches;
        let Some(prepared) = prepared.filter(|_| may_call) else { return Ok(None) };
        let trial = unless_fatal(self.tester.try_case(prepared.renamed(&self.name), Depth::Hasty))?.ok();
        self.launches += trial.as_ref().map_or(0, |trial| trial.launches);
        self.crashes +=
            u64::from(self.tester.shares_memory() && trial.as_ref().is_some_and(|own| own.launch.ends_the_session()));
        self.maker.context.items.add_done(1);
        Ok(trial)
    }

    /// The trial of a case that has been made before.
    pub(super) fn again(&mut self, case: &Case) -> Result<Option<Trial<'a>>> {
        self.launch(self.maker.unhurried().prepare(case.clone()).ok())
    }

    pub(super) fn fails_alike(&self, trial: &Trial) -> bool {
        trial.outcomes.failure().map(Reason::kind) == self.reason
    }

    /// What the reference gives for an output.
    pub(super) fn right_output(&self, prepared: &Prepared, output: &str) -> Option<Computed> {
        let reference = prepared.expected.usable_reference()?;
        reference.output(self.maker.context, reference.id_of(output)?).ok()
    }

    pub(super) fn edits_tried(&self) -> usize {
        self.edits.len()
    }

    /// The trial of an edit, if that is legal and has not been tried.
    pub(super) fn try_new(&mut self, edited: Case, original: &Case) -> Result<Option<Trial<'a>>> {
        if self.edits.contains_key(&edited) || self.seen.contains_key(&edited) {
            return Ok(None);
        }
        let Some(trial) = self.launch(self.maker.prepare_edit(edited.clone(), original))? else { return Ok(None) };
        self.remember(&trial);
        self.edits.insert(edited, trial.prepared.call.case.clone());
        Ok(Some(trial))
    }

    pub(super) fn remember(&mut self, trial: &Trial) {
        let fails = trial.outcomes.failure().is_some();
        self.seen.extend(
            (fails || trial.outcomes.verdict() == Verdict::Pass).then(|| (trial.prepared.call.case.clone(), fails)),
        );
    }

    /// The case that an edit became, and whether it failed in any way.
    pub(super) fn known_verdict(&self, edited: &Case) -> Option<(&Case, bool)> {
        self.seen.get_key_value(self.edits.get(edited).unwrap_or(edited)).map(|(case, &fails)| (case, fails))
    }

    /// The same, with a call if that is needed to know.
    pub(super) fn verdict(&mut self, edited: Case, original: &Case) -> Result<Option<(&Case, bool)>> {
        self.try_new(edited.clone(), original)?;
        Ok(self.known_verdict(&edited))
    }

    /// The case that an edit became, if that passes.
    pub(super) fn passes(&mut self, edited: Case, original: &Case) -> Result<Option<Case>> {
        Ok(self.verdict(edited, original)?.filter(|(_, fails)| !fails).map(|(case, _)| case.clone()))
    }
}
