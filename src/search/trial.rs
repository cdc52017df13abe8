//! One case against the kernel: its calls, and the verdict on them.

use super::{Search, Tried};
use crate::cases::{Prepared, SWEEP};
use crate::compare::small_error_share;
use crate::context::Context;
use crate::diagnostic::{Finding, Reason, Result, Verdict, Warning, WarningCode};
use crate::judge::{Conclusion, Depth, Outcome, Outcomes, Statistics};
use crate::kernel::{Launch, Runner};
use crate::operator::{Answer, Expected};
use crate::tensor::Tensor;
use crate::words::DisplayEscaped;
use crate::yaml::Node;

/// Tries cases on one thread, with one session of each kernel.
pub(super) struct Tester<'s> {
    pub examiner: Examiner<'s>,
    kernel: Runner<'s>,
    golden: Option<Runner<'s>>,
}

/// The part of that work which needs no session, so that any thread can do it.
#[derive(Clone, Copy)]
pub(super) struct Examiner<'s> {
    context: &'s Context,
    search: &'s Search<'s>,
}

pub(super) struct Trial<'a> {
    pub prepared: Prepared<'a>,
    /// The last call of the kernel, which is the one that `outcomes` speaks of if it failed.
    pub launch: Launch,
    pub launches: u64,
    pub outcomes: Outcomes,
}

impl Trial<'_> {
    pub(super) fn failed(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.each.iter().filter(|own| own.verdict() == Verdict::Fail)
    }

    /// Whether it has failed, by errors that are all far below the typical value.
    pub(super) fn has_small_errors(&self) -> bool {
        let is_small = |own: &Statistics| small_error_share(&own.metrics, own.nonfinite_mismatches).is_some();
        self.failed().next().is_some() && self.failed().all(|own| is_small(&own.details.statistics))
    }

    /// One element may agree with a wrong explanation by chance.
    pub(super) fn has_several_elements(&self) -> bool {
        self.outcomes.each.iter().map(|own| own.details.statistics.compared).sum::<u64>() > 1
    }

    /// Whether the kernel has given floats, and all are 0.
    pub(super) fn has_only_zeros(&self) -> bool {
        let is_zero = |given: &Tensor| {
            let values = given.floats_at(0, given.len() as usize);
            given.dtype.is_real_float() && values.is_ok_and(|values| values.iter().all(|&value| value == 0.0))
        };
        self.outcomes.each.iter().all(|own| self.given(&own.name).is_some_and(is_zero))
    }

    /// What the kernel gave for an output.
    pub(super) fn given(&self, output: &str) -> Option<&Tensor<'static>> {
        let Answer::Outputs(answer) = &self.launch.answer else { return None };
        answer.entries.iter().find(|entry| entry.name.as_str() == output)?.tensor_in_memory()
    }
}

impl<'s> Tester<'s> {
    pub(super) fn new(context: &'s Context, search: &'s Search<'s>) -> Self {
        let golden = search.golden.map(|golden| Runner::new(context, golden));
        Self { examiner: Examiner { context, search }, kernel: Runner::new(context, search.kernel), golden }
    }

    /// The way of a case, once [`Maker::prepare`](crate::cases::Maker::prepare) has made its call and run the reference.
    pub(super) fn try_case<'a>(&mut self, prepared: Prepared<'a>, depth: Depth) -> Result<Trial<'a>> {
        let called = self.call(prepared)?;
        self.repeat(self.examiner.trial(called, depth)?, depth)
    }

    pub(super) fn call<'a>(&mut self, prepared: Prepared<'a>) -> Result<(Prepared<'a>, Launch)> {
        let prepared = self.with_goldens(prepared)?;
        let earlier = prepared.call.earlier.as_deref().map(|(call, outputs)| self.kernel.call(call, outputs));
        // The values of the earlier call are not judged, but a crash in it fails the case.
        let launch = match earlier.transpose()?.filter(has_failed) {
            Some(failed) => failed,
            None => self.kernel.call(&prepared.call, &prepared.expected.outputs)?,
        };
        Ok((prepared, launch))
    }

    /// Whether the kernel takes a call. One that crashes on it has not refused it, and `failure` gets the first such call.
    pub(super) fn accepts(
        &mut self,
        Prepared { call, expected }: &Prepared,
        failure: &mut Option<Tried>,
    ) -> Result<bool> {
        if !self.is_usable() {
            return Ok(true);
        }
        let launch = self.kernel.call(call, &expected.outputs)?;
        if has_failed(&launch) && failure.is_none() {
            let outcomes = self.examiner.judge(expected, &launch, Depth::VerdictOnly)?;
            let (outputs, diagnostics) = outcomes.into_reports(Some(&call.full_name()));
            let (probe, case) = (Some(SWEEP), Some(call.case.clone()));
            *failure = Some(Tried { probe, case, left_out: None, outputs, diagnostics });
        }
        Ok(!matches!(launch.answer, Answer::Rejected(_) | Answer::Refused(_)))
    }

    pub(super) fn is_usable(&self) -> bool {
        self.examiner.search.kernel.is_usable()
    }

    pub(super) fn shares_memory(&self) -> bool {
        self.examiner.search.kernel.shares_memory()
    }

    pub(super) fn with_goldens<'a>(&mut self, mut prepared: Prepared<'a>) -> Result<Prepared<'a>> {
        self.golden.iter_mut().try_for_each(|golden| golden.make_goldens(&prepared.call, &mut prepared.expected))?;
        Ok(prepared)
    }

    /// Calls the kernel again as often as is asked. The first call that does not pass decides.
    fn repeat<'a>(&mut self, mut trial: Trial<'a>, depth: Depth) -> Result<Trial<'a>> {
        let Prepared { call, expected } = &trial.prepared;
        let launches = self.examiner.launches(&trial.prepared);
        let passed = (launches > 1).then(|| trial.launch.answer.fingerprint(self.examiner.context)).flatten();
        while trial.launches < launches && trial.outcomes.verdict() == Verdict::Pass {
            (trial.launch, trial.launches) = (self.kernel.call(call, &expected.outputs)?, trial.launches + 1);
            if passed.is_some() && trial.launch.answer.fingerprint(self.examiner.context) == passed {
                continue;
            }
            // Only a call that it has never taken can be one that the kernel does not promise.
            if let (Answer::Rejected(text) | Answer::Refused(text), None) = (&trial.launch.answer, &expected.error) {
                trial.launch.answer = Answer::Failed(Finding::Raised(text.clone()));
            }
            let later = self.examiner.judge(expected, &trial.launch, Depth::VerdictOnly)?;
            if later.verdict() > Verdict::Pass {
                trial.outcomes =
                    Outcomes { launch: Some(trial.launches), ..self.examiner.judge(expected, &trial.launch, depth)? };
                break;
            }
            for (first, again) in trial.outcomes.each.iter_mut().zip(&later.each) {
                // Taking the hash makes sure that it is said once.
                if first.verdict() == Verdict::Pass && first.hash.take_if(|hash| Some(*hash) != again.hash).is_some() {
                    let finding = Finding::BitsDiffer { launch: trial.launches, promise: promise_of(expected) };
                    match promise_of(expected) {
                        Some(false) => {
                            first.details.warnings.push(Warning::new(WarningCode::Nondeterministic, finding.words()))
                        }
                        _ => first.conclusion = Conclusion::Found(finding),
                    }
                }
            }
        }
        Ok(trial)
    }
}

impl Examiner<'_> {
    pub(super) fn trial<'a>(&self, (prepared, launch): (Prepared<'a>, Launch), depth: Depth) -> Result<Trial<'a>> {
        let outcomes = self.judge(&prepared.expected, &launch, depth)?;
        Ok(Trial { prepared, launch, launches: 1, outcomes })
    }

    /// How often the kernel is called on a case that it passes.
    pub(super) fn launches(&self, Prepared { call, expected }: &Prepared) -> u64 {
        self.launches_for(expected).max(1 + u64::from(call.case.conditions.repeats))
    }

    /// How many launches must give the same bits. A probe's repeats need not, since atomics are legal.
    fn launches_for(&self, expected: &Expected) -> u64 {
        self.search.repeat.max(if promise_of(expected) == Some(true) && expected.error.is_none() { 2 } else { 1 })
    }

    /// Explains a failure that was judged without a diagnosis. The kernel is not called again.
    pub(super) fn diagnose(&self, trial: &mut Trial) -> Result<()> {
        if trial.outcomes.failure() != Some(Reason::Nondeterministic) {
            let again = self.judge(&trial.prepared.expected, &trial.launch, Depth::Full { top: self.search.top })?;
            trial.outcomes = Outcomes { launch: trial.outcomes.launch, ..again };
        }
        Ok(())
    }

    fn judge(&self, expected: &Expected, launch: &Launch, depth: Depth) -> Result<Outcomes> {
        let mut outcomes = expected.judge(self.context, &launch.answer, depth, self.launches_for(expected) > 1);
        self.context.check_cancelled()?;
        outcomes.stderr = launch.stderr.clone().filter(|_| outcomes.verdict() > Verdict::Pass);
        let scratch = launch.scratch.as_ref().map(|scratch| scratch.path().display_escaped());
        for outcome in &mut outcomes.each {
            // The scratch folder is about to go, so its path would only make two reports differ.
            (outcome.sides[0].file, outcome.sides[0].member) = (None, None);
            let is_its_file = |file: &String| scratch.as_ref().is_some_and(|scratch| file.starts_with(scratch));
            match &outcome.conclusion {
                Conclusion::NotPassed(Reason::NoOutput, _) => {
                    outcome.conclusion = Conclusion::Found(Finding::NothingGiven { output: outcome.name.clone() })
                }
                // That file is the kernel's own work, so this is a failure, and can be shrunk.
                Conclusion::Error(error)
                    if error.reason() == Reason::Unreadable && error.diagnostic().file.iter().any(is_its_file) =>
                {
                    outcome.conclusion =
                        Conclusion::NotPassed(Reason::UnreadableOutput, error.diagnostic().message.clone());
                }
                _ => {}
            }
        }
        Ok(Outcomes { scratch, ..outcomes })
    }
}

fn has_failed(launch: &Launch) -> bool {
    matches!(&launch.answer, Answer::Failed(finding) if !matches!(finding, Finding::NoRoom))
}

/// What the spec says under `bitwise_reproducible`.
fn promise_of(expected: &Expected) -> Option<bool> {
    expected.names.spec?.root().at("determinism.bitwise_reproducible").node.and_then(Node::as_bool)
}
