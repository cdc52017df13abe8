//! Changes one thing in the smallest failing call, and calls again. A change that ends the failure is a trigger.

mod choices;
mod layouts;
mod memory;
mod relation;
mod sizes;
mod values;

use super::lab::Lab;
use super::trial::Trial;
use crate::diagnostic::{Finding, Reason, Result, Verdict};
use crate::operator::{Answer, Call, Case};
use crate::results::{Evidence, Trigger};
use crate::words::series;

const MAX_CALLS: u64 = 30;

pub(super) struct Experiments<'l, 'm, 's, 'a> {
    pub lab: &'l mut Lab<'m, 's, 'a>,
    pub failure: &'l Trial<'a>,
    /// The cases of the run that got a verdict, and whether each failed.
    pub run: &'l [(&'l Case, bool)],
    /// Whether a size that passes does so with any values.
    pub trusts_sizes: bool,
    /// The failing case passes with these other random values. So one changed call that passes proves little.
    pub lucky: Option<Call>,
    /// The sizes alone tell the failing cases of the run from the others.
    pub has_pattern: bool,
    pub found: Vec<Evidence>,
}

impl Experiments<'_, '_, '_, '_> {
    /// The most telling come first.
    pub(super) fn make(mut self) -> Result<Vec<Evidence>> {
        self.lab.max_launches = self.lab.launches + MAX_CALLS;
        let case = &self.failure.prepared.call.case;
        self.by_the_failure_itself();
        self.layouts(case)?;
        self.values(case)?;
        if self.lab.reason == Some(Reason::ToleranceExceeded) && self.lab.tester.shares_memory() {
            self.poisons(case)?;
        }
        self.guard_page(case)?;
        if self.lab.reason != Some(Reason::TimedOut) {
            self.choices(case)?;
            self.sizes(case)?;
        }
        // A small error is near its limit, so any change of values may bring it inside.
        if self.lucky.is_some()
            && !self.failure.has_small_errors()
            && self.found.iter().all(|own| {
                matches!(own.trigger, Trigger::Gradient | Trigger::Dtype | Trigger::Shape | Trigger::LongAxis)
            })
        {
            // Where nearly every call fails, it is the pass that needs luck.
            let (failed, all) = self.tally(case, |_| true);
            let any = (4 * failed < 3 * all && !self.has(Trigger::Shape) && !self.has(Trigger::LongAxis))
                .then(|| "fails on some random values, and passes on others of the same shapes".to_owned());
            if let Some(message) = self.deciding_input()?.or(any) {
                self.add(Trigger::SpecialValue, message, None);
            }
        } else if self.trusts_sizes
            && self.lucky.is_none()
            && !self.lab.is_costly()
            && self.found.iter().all(|own| own.trigger == Trigger::Gradient)
        {
            let trigger = if self.found.is_empty() { Trigger::Any } else { Trigger::Shape };
            if let Some(message) = relation::axes_that_matter(self.lab, case)? {
                self.add(trigger, message, None);
            }
        }
        // With no trigger, a report says that ordinary calls fail.
        if self.found.is_empty() && case.conditions.count() > 0 {
            self.add(Trigger::Any, "fails on this case, and no single change to it was seen to pass".to_owned(), None);
        }
        self.found.sort_by_key(|evidence| evidence.trigger);
        self.found.dedup_by_key(|evidence| evidence.trigger);
        self.lab.max_launches = u64::MAX;
        Ok(self.found)
    }

    fn add(&mut self, trigger: Trigger, message: String, passes: Option<Case>) {
        self.found.push(Evidence { trigger, message, passes: passes.map(|case| case.to_string()) });
    }

    fn has(&self, trigger: Trigger) -> bool {
        self.found.iter().any(|evidence| evidence.trigger == trigger)
    }

    /// A special value has a place in its tensor, so another choice or size may pass just by moving it.
    fn needs_special_values(&self) -> bool {
        self.has(Trigger::SpecialValue) || self.has(Trigger::NonFinite)
    }

    fn passes_with(&mut self, case: &Case, change: impl FnOnce(&mut Case)) -> Result<Option<Case>> {
        let mut edited = case.clone();
        change(&mut edited);
        self.lab.passes(edited, case)
    }

    fn by_the_failure_itself(&mut self) {
        let outcomes = &self.failure.outcomes.each;
        let failed: Vec<&str> =
            outcomes.iter().filter(|own| own.verdict() == Verdict::Fail).map(|own| own.name.as_str()).collect();
        let names = series(failed.iter().map(|name| format!("`{name}`")), "and");
        match self.lab.reason {
            Some(Reason::OutOfBoundsWrite) => {
                self.add(Trigger::OutOfBounds, "writes to memory that is not its own".to_owned(), None)
            }
            _ if matches!(self.failure.launch.answer, Answer::Failed(Finding::OverwroteUpstream(_))) => self.add(
                Trigger::OverwrittenInput,
                "writes to the upstream gradient in its backward pass".to_owned(),
                None,
            ),
            Some(Reason::InputOverwritten) => {
                self.add(Trigger::OverwrittenInput, "changes an input that the reference leaves alone".to_owned(), None)
            }
            Some(Reason::NoGradient) => {
                self.add(Trigger::Gradient, "gives a result that has no backward pass".to_owned(), None)
            }
            _ if failed.iter().all(|name| name.ends_with(".grad"))
                && self.failure.prepared.expected.outputs.effects.is_some() =>
            {
                let verb = if failed.len() > 1 { "are" } else { "is" };
                self.add(
                    Trigger::Gradient,
                    format!(
                        "fails in the backward pass: the results are right, and in the case below {names} {verb} wrong"
                    ),
                    None,
                )
            }
            _ => {}
        }
    }
}
