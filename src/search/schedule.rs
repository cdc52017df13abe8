//! Takes the cases of a suite through their steps, with as much done at once as the kernel allows.

use super::budget::Budget;
use super::threads::{ahead_of, in_turn, unless_fatal};
use super::trial::{Examiner, Tester, Trial};
use super::{Search, Tried};
use crate::cases::{LeftOut, Planned, Prepared, SWEEP, Suite};
use crate::diagnostic::{Diagnostic, Finding, Result, Verdict};
use crate::judge::{Conclusion, Depth, Outcomes};
use crate::kernel::Launch;
use crate::operator::Answer;

/// A case that has been made or left out, and what making it has shown.
type Made<'a> = (Result<Result<Prepared<'a>, LeftOut>>, Vec<Diagnostic>);

/// A case with its place in the suite.
type Placed<'p, 'a> = (usize, &'p Planned<'a>);

/// A case that the kernel has answered, and that is still to be judged.
type Called<'p, 'a> = (Placed<'p, 'a>, Result<(Prepared<'a>, Launch)>, Vec<Diagnostic>);

pub(super) struct Schedule<'s, 'a> {
    search: &'s Search<'s>,
    suite: &'s Suite<'a>,
    budget: Budget,
}

impl<'s, 'a> Schedule<'s, 'a> {
    pub(super) fn new(search: &'s Search<'s>, suite: &'s Suite<'a>) -> Self {
        Self { search, suite, budget: Budget::default() }
    }

    pub(super) fn try_all(
        &self,
        tester: &mut Tester<'s>,
        cases: &[Placed<'_, 'a>],
        parallel: usize,
    ) -> Result<Vec<(usize, Tried)>> {
        let Self { search, suite, budget } = self;
        if parallel == 1 && suite.operators.iter().all(|own| own.outputs().spec.is_none()) {
            let early = |&(_, planned): &_| budget.excuse(search.kernel, planned).is_none().then(|| self.make(planned));
            return ahead_of(cases, early, |queue| self.try_overlapping(tester, cases, queue));
        }
        let work =
            |tester: &mut Tester, &(at, planned): &Placed<'_, 'a>| Ok((at, self.try_planned(tester, planned, None)?));
        in_turn(suite.context, cases, (tester, parallel, &|| Tester::new(suite.context, search)), work)
    }

    /// Python does one thing at a time, and should not wait for Rust. So later cases are made, and the last one is
    /// judged, while the kernel runs. Its calls come in the order that one thread would give them.
    fn try_overlapping(
        &self,
        tester: &mut Tester,
        cases: &[Placed<'_, 'a>],
        queue: &mut dyn Iterator<Item = Option<Made<'a>>>,
    ) -> Result<Vec<(usize, Tried)>> {
        let (context, kernel, examiner) = (self.suite.context, self.search.kernel, tester.examiner);
        let (mut tried, mut called) = (Vec::new(), None);
        context.items.add_total(cases.len() as u64);
        for &(at, planned) in cases {
            context.check_cancelled()?;
            let (is_free, before, mut judged) = (self.budget.may_run_early(kernel, planned), called.take(), None);
            let mut made = None;
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| judged = before.map(|own| self.judge_called(examiner, own)));
                match queue.next().flatten() {
                    Some((Ok(Ok(prepared)), found)) if is_free && examiner.launches(&prepared) == 1 => {
                        let answered = tester.call(prepared);
                        answered.iter().for_each(|(_, launch)| self.budget.note_call(kernel, planned, launch));
                        called = Some(((at, planned), answered, found));
                    }
                    other => made = other,
                }
            });
            if let Some((at, own)) = judged.transpose()? {
                // Its samples may have needed the device that the next call broke. Without them, rounding can fail it.
                let mut failed = own.outputs.iter().filter(|own| own.verdict == Verdict::Fail).peekable();
                let is_doubtful = failed.peek().is_some() && failed.all(|own| own.small_error_share().is_some());
                let is_spoilt = is_doubtful && called.is_some() && !kernel.is_usable();
                tried.push((at, if is_spoilt { Tried::left_out(own.probe, LeftOut::Crashes) } else { own }));
            }
            if called.is_none() {
                tried.push((at, self.try_planned(tester, planned, made)?));
            }
            context.items.add_done(1);
        }
        tried.extend(called.map(|own| self.judge_called(examiner, own)).transpose()?);
        Ok(tried)
    }

    fn make(&self, planned: &Planned<'a>) -> Made<'a> {
        let mut found = Vec::new();
        (self.suite.prepare(planned, &mut found), found)
    }

    /// The way of a case once it is designed: it is made and the reference runs, the kernel runs, and it is judged.
    fn try_planned(&self, tester: &mut Tester, planned: &Planned<'a>, early: Option<Made<'a>>) -> Result<Tried> {
        if let Some(why) = self.budget.excuse(self.search.kernel, planned) {
            return Ok(Tried::left_out(planned.probe(), why));
        }
        let (prepared, diagnostics) = early.unwrap_or_else(|| self.make(planned));
        let trial = match prepared {
            Ok(Err(why)) => return Ok(Tried { diagnostics, ..Tried::left_out(planned.probe(), why) }),
            Ok(Ok(prepared)) => tester.try_case(prepared, self.depth(planned)),
            Err(error) => Err(error),
        };
        trial.iter().for_each(|trial| self.budget.note_call(self.search.kernel, planned, &trial.launch));
        self.conclude(tester.examiner, planned, trial, diagnostics)
    }

    fn judge_called(&self, examiner: Examiner, ((at, planned), answered, found): Called) -> Result<(usize, Tried)> {
        let trial = answered.and_then(|own| examiner.trial(own, self.depth(planned)));
        Ok((at, self.conclude(examiner, planned, trial, found)?))
    }

    fn depth(&self, planned: &Planned) -> Depth {
        if is_diagnosed_at_once(planned) { Depth::Full { top: self.search.top } } else { self.budget.depth(planned) }
    }

    fn conclude(
        &self,
        examiner: Examiner,
        planned: &Planned,
        trial: Result<Trial>,
        diagnostics: Vec<Diagnostic>,
    ) -> Result<Tried> {
        let mut tried = Tried { probe: planned.probe(), diagnostics, ..Tried::default() };
        let outcomes = match unless_fatal(trial)? {
            Ok(trial) if matches!(trial.launch.answer, Answer::Failed(Finding::NoRoom)) => {
                // Only a device is asked for room for a dense tensor.
                let is_tiled = trial.prepared.call.case.conditions.is_tiled && trial.launch.stderr.is_none();
                return Ok(Tried {
                    left_out: Some(if is_tiled { LeftOut::Illegal } else { LeftOut::NoRoom }),
                    ..tried
                });
            }
            Ok(mut trial) => {
                self.budget.note_verdict(planned, &trial.outcomes);
                if !is_diagnosed_at_once(planned) && self.budget.wants_diagnosis(planned, &trial.outcomes) {
                    examiner.diagnose(&mut trial)?;
                    self.budget.note_diagnosis(planned, &trial.outcomes);
                }
                tried.case = Some(trial.prepared.call.case);
                trial.outcomes
            }
            Err(error) => Outcomes::of_whole(Conclusion::Error(error)),
        };
        let (outputs, found) = outcomes.into_reports(Some(&planned.name));
        tried.diagnostics.extend(found);
        Ok(Tried { outputs, ..tried })
    }
}

/// A spec's own cases and its sweep are diagnosed as they fail, and their passes are doubted.
fn is_diagnosed_at_once(planned: &Planned) -> bool {
    planned.operator.outputs().spec.is_some() && planned.probe().is_none_or(|name| name == SWEEP)
}
