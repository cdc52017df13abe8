//! Whether a failure changes with memory that the kernel should never read.

use super::Experiments;
use crate::diagnostic::{Finding, Result, Verdict};
use crate::operator::{Answer, Case, Conditions, Poison};
use crate::results::Trigger;
use crate::search::lab::Lab;
use crate::search::trial::Trial;

impl Experiments<'_, '_, '_, '_> {
    /// A result that changes with memory which the kernel should never read shows that it does read it.
    pub(super) fn poisons(&mut self, case: &Case) -> Result<()> {
        let bits = |lab: &Lab, trial: &Trial| trial.launch.answer.fingerprint(lab.maker.context);
        let before = bits(self.lab, self.failure);
        if self.has(Trigger::Race) || self.lab.again(case)?.is_none_or(|trial| bits(self.lab, &trial) != before) {
            return Ok(());
        }
        let (mut fresh, mut around) = (case.clone(), case.clone());
        (fresh.conditions.fresh, around.conditions.around) = (Poison::Zero, Poison::Zero);
        let experiments = [
            (
                Trigger::Uninitialised,
                fresh,
                "the memory that `torch.empty` gives it",
                "it leaves some of that unwritten, or reads it first",
            ),
            (Trigger::OutOfBounds, around, "the memory beside its tensors", "it reads outside them"),
        ];
        for (trigger, edited, memory, meaning) in experiments {
            // The gaps of a view are poisoned too, so a wrong stride reads them.
            let is_explained =
                trigger == Trigger::OutOfBounds && (self.has(Trigger::Layout) || self.has(Trigger::Huge));
            let Some(trial) =
                if is_explained { None } else { self.lab.again(&edited)? }.filter(|own| bits(self.lab, own) != before)
            else {
                continue;
            };
            let message = match trial.outcomes.verdict() {
                Verdict::Pass => format!("fails unless {memory} holds zeros, so {meaning}"),
                _ => format!("gives a result that changes with {memory}, so {meaning}"),
            };
            self.add(trigger, message, None);
        }
        Ok(())
    }

    /// Beside NaN, a worker puts a page that cannot be read. Beside any other poison it does not.
    pub(super) fn guard_page(&mut self, case: &Case) -> Result<()> {
        let has_crashed = matches!(self.failure.launch.answer, Answer::Failed(Finding::WorkerEnded(_)));
        let unguarded =
            Case { conditions: Conditions { around: Poison::Zero, ..case.conditions.clone() }, ..case.clone() };
        if has_crashed
            && case.conditions.around == Poison::Nan
            && self.lab.again(&unguarded)?.is_some_and(|trial| !trial.launch.ends_the_session())
        {
            let message = "crashes when an input ends at a page that cannot be read, and not otherwise, so it reaches past that end";
            self.add(Trigger::OutOfBounds, message.to_owned(), None);
        }
        Ok(())
    }
}
