//! Runs the cases of a suite on a kernel, and finds out what each failure needs. `trial.rs` has the way of one case.

mod budget;
mod bugs;
mod coverage;
mod dependence;
mod failure_kind;
mod investigation;
mod keep;
mod lab;
mod misreadings;
mod pattern;
mod relation;
mod shrink;
mod steadiness;
#[cfg(test)]
mod tests;
mod threads;
mod trial;
mod triggers;

use std::path::PathBuf;
use std::sync::Mutex;

use crate::cases::{LeftOut, Planned, Prepared, SWEEP, Suite};
use crate::diagnostic::{Diagnostic, Finding, Result};
use crate::judge::{Conclusion, Depth, Outcomes};
use crate::kernel::Kernel;
use crate::operator::{Answer, Case};
use crate::results::{Coverage, OutputReport, Results, ShrunkCase};
use budget::Budget;
use threads::ahead_of;
pub(crate) use threads::{in_turn, unless_fatal};
use trial::Tester;

pub(crate) struct Search<'a> {
    pub kernel: &'a dyn Kernel,
    /// It makes the goldens, in place of the operator's reference.
    pub golden: Option<&'a dyn Kernel>,
    /// How often the kernel is called on each case.
    pub repeat: u64,
    /// How many cases run at once.
    pub parallel: usize,
    /// How many of the worst elements a failure lists.
    pub top: usize,
    pub shrinks: bool,
    /// Where to save the smallest failing cases.
    pub keep: Option<PathBuf>,
    /// The end of the command that runs a kept case: the flags that bear on it, and the kernel.
    pub repeat_with: Option<String>,
}

/// A case of the suite, and the reports on it. There is no case if it could not be made, or was left out.
#[derive(Default)]
struct Tried {
    probe: Option<&'static str>,
    case: Option<Case>,
    left_out: Option<LeftOut>,
    outputs: Vec<OutputReport>,
    diagnostics: Vec<Diagnostic>,
}

/// A case that has been made or left out, and what making it has shown.
type Made<'a> = (Result<Result<Prepared<'a>, LeftOut>>, Vec<Diagnostic>);

pub(crate) struct Findings {
    /// The reports on every case.
    pub results: Results,
    /// The smallest failing case of each bug.
    pub shrunk: Vec<ShrunkCase>,
    pub coverage: Coverage,
}

impl Search<'_> {
    pub(crate) fn run(&self, suite: &Suite) -> Result<Findings> {
        let (budget, mut tester) = (Budget::default(), Tester::new(suite.context, self));
        let mut order = Vec::from_iter(suite.cases.iter().enumerate());
        order.sort_by_key(|(_, planned)| planned.rank());
        // A kernel may settle on the shapes of its first call, so the user's example comes before any other.
        let (examples, others): (Vec<_>, Vec<_>) = order.into_iter().partition(|(_, planned)| planned.is_example());
        let mut tried = self.try_all(suite, (&mut tester, &budget), &examples, 1)?;
        // Only an operator that has an example learns its sizes, and a run has at most one of those.
        let mut failed_early = None;
        for &operator in suite.operators.iter().filter(|_| !others.is_empty()) {
            suite.learn_sizes(operator, &mut |prepared| tester.accepts(prepared, &mut failed_early))?;
        }
        tried.extend(self.try_all(suite, (&mut tester, &budget), &others, self.parallel)?);
        tried.sort_by_key(|(at, _)| *at);
        let mut tried: Vec<Tried> = tried.into_iter().map(|(_, own)| own).chain(failed_early).collect();

        let (mut shrunk, mut diagnostics) = (Vec::new(), suite.diagnostics.clone());
        for &operator in &suite.operators {
            let Ok(maker) = suite.maker(operator) else { continue };
            let is_own =
                |at: usize| suite.cases.get(at).is_none_or(|planned| planned.operator.name() == operator.name());
            let mut own: Vec<&mut Tried> =
                tried.iter_mut().enumerate().filter(|own| is_own(own.0)).map(|own| own.1).collect();
            diagnostics.extend(coverage::doubts(&maker, &own));
            if self.shrinks {
                let bugs = bugs::find(&maker, &mut tester, &mut own, suite.is_saved())?;
                shrunk.extend(bugs.into_iter().map(|bug| self.report(&maker, bug, &mut diagnostics)));
            }
        }
        let coverage = coverage::of(suite, &tried);
        let (outputs, found): (Vec<_>, Vec<_>) = tried.into_iter().map(|own| (own.outputs, own.diagnostics)).unzip();
        diagnostics.extend(found.into_iter().flatten());
        Ok(Findings { results: (outputs.into_iter().flatten().collect(), diagnostics), shrunk, coverage })
    }

    /// Each case has its place in the suite.
    fn try_all<'s, 'a: 's>(
        &'s self,
        suite: &Suite<'a>,
        (tester, budget): (&mut Tester<'s>, &Budget),
        cases: &[(usize, &Planned<'a>)],
        parallel: usize,
    ) -> Result<Vec<(usize, Tried)>> {
        let make = |planned| {
            let mut found = Vec::new();
            (suite.prepare(planned, &mut found), found)
        };
        // Python does one thing at a time. With a queue of cases, it need not wait while Rust draws or judges one.
        let is_of_python = parallel == 1 && suite.operators.iter().all(|own| own.outputs().spec.is_none());
        let early = |&(_, planned): &_| budget.excuse(self.kernel, planned).is_none().then(|| make(planned));
        ahead_of(if is_of_python { cases } else { &[] }, early, |queue| {
            let queue = Mutex::new(queue);
            let work = |tester: &mut Tester, &(at, planned): &(usize, _)| {
                let early = queue.lock().ok().and_then(|mut queue| queue.next()).flatten();
                let made = match budget.excuse(self.kernel, planned) {
                    Some(why) => (Ok(Err(why)), Vec::new()),
                    None => early.unwrap_or_else(|| make(planned)),
                };
                Ok((at, self.try_planned((tester, budget), planned, made)?))
            };
            in_turn(suite.context, cases, (tester, parallel, &|| Tester::new(suite.context, self)), work)
        })
    }

    /// The way of a case, once it is designed and made and the reference has run: the kernel runs, and is judged.
    fn try_planned(
        &self,
        (tester, budget): (&mut Tester, &Budget),
        planned: &Planned,
        (prepared, diagnostics): Made,
    ) -> Result<Tried> {
        let mut tried = Tried { probe: planned.probe(), diagnostics, ..Tried::default() };
        // A spec's own cases and its sweep are diagnosed as they fail, and their passes are doubted.
        let is_usual = planned.operator.outputs().spec.is_some() && planned.probe().is_none_or(|name| name == SWEEP);
        let depth = if is_usual { Depth::Full { top: self.top } } else { budget.depth(planned) };
        let trial = match prepared {
            Ok(Err(why)) => return Ok(Tried { left_out: Some(why), ..tried }),
            Ok(Ok(prepared)) => tester.try_case(prepared, depth),
            Err(error) => Err(error),
        };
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
                budget.note(self.kernel, planned, &trial);
                if !is_usual && budget.wants_diagnosis(planned, &trial.outcomes) {
                    tester.diagnose(&mut trial)?;
                    budget.note_diagnosis(planned, &trial.outcomes);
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
