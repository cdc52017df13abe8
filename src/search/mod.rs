//! Runs the cases of a suite on a kernel, and shrinks what fails. `trial.rs` has the way of one case.

mod keep;
mod pattern;
mod shrink;
#[cfg(test)]
mod tests;
mod trial;
mod workers;

use std::path::PathBuf;

use crate::cases::{Planned, Suite};
use crate::diagnostic::{Diagnostic, Result};
use crate::judge::{Conclusion, Depth, Outcomes};
use crate::kernel::Kernel;
use crate::operator::Case;
use crate::results::{OutputReport, Results, ShrunkCase};
use trial::Tester;
pub(crate) use workers::{in_turn, unless_fatal};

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
    /// The end of the command that runs a kept case: the flags that bear on it, and the program.
    pub repeat_with: Option<String>,
}

/// A case of the suite, and the reports on it. There is no case if it could not be made.
struct Tried {
    case: Option<Case>,
    outputs: Vec<OutputReport>,
    diagnostics: Vec<Diagnostic>,
}

impl Search<'_> {
    /// The reports on every case, and the smallest failing case of each operator that has one.
    pub(crate) fn run(&self, suite: &Suite) -> Result<(Results, Vec<ShrunkCase>)> {
        let new_tester = || Tester::new(suite.context, self);
        let mut tester = new_tester();
        let tried =
            in_turn(suite.context, &suite.cases, (&mut tester, self.parallel, &new_tester), |tester, planned| {
                self.try_planned(suite, tester, planned)
            })?;
        let (mut shrunk, mut diagnostics) = (Vec::new(), suite.diagnostics.clone());
        for &operator in suite.operators.iter().filter(|_| self.shrinks) {
            let own = suite.cases.iter().zip(&tried).filter(|(planned, _)| planned.operator.name() == operator.name());
            let own: Vec<&Tried> = own.map(|(_, tried)| tried).collect();
            if let Ok(maker) = suite.maker(operator) {
                let smallest = shrink::smallest_failure(&maker, &mut tester, &own, suite.is_saved())?;
                shrunk.extend(smallest.map(|smallest| self.report(&maker, smallest, &mut diagnostics)));
            }
        }
        let (outputs, found): (Vec<_>, Vec<_>) = tried.into_iter().map(|own| (own.outputs, own.diagnostics)).unzip();
        diagnostics.extend(found.into_iter().flatten());
        Ok(((outputs.into_iter().flatten().collect(), diagnostics), shrunk))
    }

    fn try_planned<'a>(&self, suite: &Suite<'a>, tester: &mut Tester, planned: &Planned<'a>) -> Result<Tried> {
        let mut diagnostics = Vec::new();
        let trial = suite
            .prepare(planned, &mut diagnostics)
            .and_then(|case| tester.try_case(case, Depth::Full { top: self.top }));
        let (case, outcomes) = match unless_fatal(trial)? {
            Ok(trial) => (Some(trial.prepared.call.case), trial.outcomes),
            Err(error) => (None, Outcomes::of_whole(Conclusion::Error(error))),
        };
        let (outputs, found) = outcomes.into_reports(Some(&planned.name));
        diagnostics.extend(found);
        Ok(Tried { case, outputs, diagnostics })
    }
}
