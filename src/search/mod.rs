//! Runs the cases of a suite on a kernel, and finds out what each failure needs. `schedule.rs` has the way of one case.

mod budget;
mod bugs;
mod coverage;
mod dependence;
mod explanation;
mod failure_kind;
mod investigation;
mod keep;
mod lab;
mod misreadings;
mod pattern;
mod schedule;
mod script;
mod shrink;
mod steadiness;
#[cfg(test)]
mod tests;
mod threads;
mod trial;
mod triggers;

use std::path::PathBuf;

use crate::cases::{LeftOut, Suite};
use crate::diagnostic::{Diagnostic, Result};
use crate::kernel::Kernel;
use crate::operator::Case;
use crate::results::{Coverage, OutputReport, Results, ShrunkCase};
use schedule::Schedule;
#[cfg(feature = "python")]
pub(crate) use threads::is_working_ahead;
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

impl Tried {
    fn left_out(probe: Option<&'static str>, why: LeftOut) -> Self {
        Self { probe, left_out: Some(why), ..Self::default() }
    }
}

pub(crate) struct Findings {
    /// The reports on every case.
    pub results: Results,
    /// The smallest failing case of each bug.
    pub shrunk: Vec<ShrunkCase>,
    pub coverage: Coverage,
}

impl Search<'_> {
    pub(crate) fn run(&self, suite: &Suite) -> Result<Findings> {
        let (schedule, mut tester) = (Schedule::new(self, suite), Tester::new(suite.context, self));
        let mut order = Vec::from_iter(suite.cases.iter().enumerate());
        order.sort_by_key(|(_, planned)| planned.rank());
        // A kernel may settle on the shapes of its first call, so the user's example comes before any other.
        let (examples, others): (Vec<_>, Vec<_>) = order.into_iter().partition(|(_, planned)| planned.is_example());
        let mut tried = schedule.try_all(&mut tester, &examples, 1)?;
        // Only an operator that has an example learns its sizes, and a run has at most one of those.
        let mut failed_early = None;
        for &operator in suite.operators.iter().filter(|_| !others.is_empty()) {
            suite.learn_sizes(operator, &mut |prepared| tester.accepts(prepared, &mut failed_early))?;
        }
        tried.extend(schedule.try_all(&mut tester, &others, self.parallel)?);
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
}
