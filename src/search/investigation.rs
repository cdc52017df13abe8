//! The way of one failure: it is repeated, shrunk, changed in one thing at a time, and compared with misread calls.

use super::bugs::Bug;
use super::failure_kind::{FailureKind, Needs};
use super::lab::Lab;
use super::pattern::separating_pattern;
use super::shrink::{MAX_TRIALS, Shrinker};
use super::trial::Trial;
use super::triggers::Experiments;
use super::{explanation, steadiness, unless_fatal};
use crate::diagnostic::{Reason, Result};
use crate::operator::{Call, Case};
use crate::results::{Evidence, OutputReport, Trigger};

pub(super) struct Investigation<'l, 'm, 's, 'a> {
    pub lab: &'l mut Lab<'m, 's, 'a>,
    /// The cases of the run that got a verdict, and whether each failed.
    pub run: &'l [(&'l Case, bool)],
    /// The bugs that were found before this one.
    pub earlier: &'l [Bug<'a>],
    pub are_saved: bool,
}

/// What shrinking has found.
#[derive(Default)]
struct Smallest<'a> {
    /// `None` if the failure did not come again.
    failure: Option<Trial<'a>>,
    /// A case that is one smaller on some axis, and passes.
    neighbour: Option<Case>,
    /// See [`Experiments`].
    trusts_sizes: bool,
    lucky: Option<Call>,
}

impl<'a> Investigation<'_, '_, '_, 'a> {
    /// `None` if it is one of the `known` bugs, or if its case cannot be made again.
    pub(super) fn of(
        mut self,
        mut start: Case,
        outputs: &[OutputReport],
        known: &mut Vec<FailureKind>,
    ) -> Result<Option<Bug<'a>>> {
        let (maker, is_first) = (self.lab.maker, known.is_empty());
        if !is_first {
            let mut shrinker = Shrinker::new(self.lab, start);
            shrinker.simplify()?;
            start = shrinker.best;
            let kind = FailureKind::of(&start, self.lab.reason, maker);
            if known.iter().any(|other| kind.is_known_as(other)) {
                return Ok(None);
            }
        }
        maker.context.items.add_total(MAX_TRIALS as u64);
        let cases: Vec<&Case> = self.run.iter().map(|own| own.0).collect();
        let (steady, unsteadiness) = steadiness::examine(self.lab, &start, &cases)?;
        // Any other call may be refused, so nothing can be learned from one.
        let is_refused_example =
            maker.signature.is_example(&start) && self.lab.reason == Some(Reason::RejectedValidInput);
        let verdict_alone = match start.expected_error {
            _ if is_refused_example => Some("refuses its own example"),
            Some(_) => Some("does not reject an invalid call as its spec says"),
            None => None,
        };
        let smallest = match steady {
            Some(case) if verdict_alone.is_none() => self.shrink(case, unsteadiness.is_none(), known)?,
            steady => {
                known.push(FailureKind::of(steady.as_ref().unwrap_or(&start), self.lab.reason, maker));
                let failure = steady.map(|case| self.fails_again(&case)).transpose()?.flatten();
                Smallest { failure, trusts_sizes: unsteadiness.is_none(), ..Smallest::default() }
            }
        };
        let Smallest { mut failure, neighbour, trusts_sizes, lucky } = smallest;
        let is_by_chance = lucky.is_some();
        // The trials were judged in haste, and the one that is reported must fail with all its samples.
        failure.iter_mut().try_for_each(|trial| self.lab.tester.examiner.diagnose(trial))?;
        let failure = failure.filter(|trial| self.lab.fails_alike(trial));
        let mut found = Vec::from_iter(unsteadiness);
        let Some(failure) = failure else {
            if !self.lab.tester.is_usable() {
                let message = "broke its device, so it could not be called again to find out more; \
                    `specchk run --python` runs it in a process that can start again";
                found = vec![Evidence { trigger: Trigger::Any, message: message.to_owned(), passes: None }];
            }
            return if is_first && !self.are_saved { self.as_first_seen(start, outputs, found) } else { Ok(None) };
        };

        let best = &failure.prepared.call.case.clone();
        let has_pattern = is_first && !is_refused_example && found.is_empty() && best.conditions.count() == 0;
        // A small error hides inside the tolerance of a longer sum, so the sizes say nothing about its cause.
        let may_use_sizes = trusts_sizes && !failure.has_small_errors();
        let pattern =
            |own: &Self| has_pattern.then(|| separating_pattern(maker.signature, &own.alike(best), may_use_sizes))?;
        let evidence = match verdict_alone {
            Some(message) => {
                found.push(Evidence { trigger: Trigger::Any, message: message.to_owned(), passes: None });
                found
            }
            None => {
                let (has_pattern, lab, run) = (may_use_sizes && pattern(&self).is_some(), &mut *self.lab, self.run);
                Experiments { lab, failure: &failure, run, trusts_sizes, lucky, has_pattern, found }.make()?
            }
        };
        if self.earlier.iter().any(|bug| bug.explains(&evidence, self.lab.reason, trusts_sizes && !is_by_chance)) {
            return Ok(None);
        }
        let passing_neighbour = neighbour.filter(|_| trusts_sizes && !is_by_chance);
        let bug = explanation::explain(self.lab, failure, evidence, self.run)?;
        // The calls since then may have refuted the first pattern.
        Ok(Some(Bug { pattern: pattern(&self), passing_neighbour, ..bug }))
    }

    fn fails_again(&mut self, case: &Case) -> Result<Option<Trial<'a>>> {
        Ok(self.lab.again(case)?.filter(|trial| self.lab.fails_alike(trial)))
    }

    /// The legal cases that have the conditions of this one, and so can show what else it needs.
    fn alike(&self, best: &Case) -> Vec<(Case, bool)> {
        let seen = self.run.iter().copied().chain(self.lab.seen.iter().map(|(case, &fails)| (case, fails)));
        let alike = seen.filter(|(case, _)| case.expected_error.is_none() && Needs::of(case) == Needs::of(best));
        alike.map(|(case, fails)| (case.clone(), fails)).collect()
    }

    /// `known` gets the kind of the failure, once it has lost the conditions that it does not need.
    fn shrink(&mut self, start: Case, is_steady: bool, known: &mut Vec<FailureKind>) -> Result<Smallest<'a>> {
        let mut shrinker = Shrinker::new(self.lab, start);
        shrinker.simplify()?;
        known.push(FailureKind::of(&shrinker.best, shrinker.lab.reason, shrinker.lab.maker));
        while shrinker.cut_sizes()? && shrinker.simplify()? {}
        let mut smallest = Smallest { trusts_sizes: is_steady, ..Smallest::default() };
        if is_steady {
            shrinker.try_larger_sizes()?;
            smallest.neighbour = shrinker.passing_neighbour();
        }
        let Shrinker { best, best_trial, .. } = shrinker;
        if is_steady {
            // The fewer elements a case has, the likelier it is to pass by chance.
            let passing = self.alike(&best).into_iter().filter(|(case, fails)| !fails && case.elements() > 0);
            let least = passing.map(|own| own.0).min_by_key(Case::elements).filter(|_| best.conditions.count() == 0);
            for case in smallest.neighbour.iter().chain(&least) {
                smallest.trusts_sizes =
                    smallest.trusts_sizes && !steadiness::fails_with_other_values(self.lab, case, 8)?;
            }
            smallest.lucky = steadiness::lucky_call(self.lab, &best)?;
        }
        let failure = match best_trial.filter(|trial| trial.prepared.call.case == best) {
            None => self.fails_again(&best)?,
            failure => failure,
        };
        Ok(Smallest { failure, ..smallest })
    }

    /// A failure that did not come again is kept with what was seen of it.
    fn as_first_seen(
        &mut self,
        case: Case,
        outputs: &[OutputReport],
        evidence: Vec<Evidence>,
    ) -> Result<Option<Bug<'a>>> {
        let lab = &mut *self.lab;
        let Ok(prepared) = lab.maker.unhurried().prepare(case) else { return Ok(None) };
        let prepared = unless_fatal(lab.tester.with_goldens(prepared.renamed(&lab.name)))?.ok();
        Ok(prepared.map(|prepared| Bug::new(prepared, outputs.to_vec(), evidence, lab.launches)))
    }
}
