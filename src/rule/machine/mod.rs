//! One run of a rule. It stops at the first step whose outcome the known facts do not settle, and never guesses.

mod arithmetic;
mod builtins;
mod comparison;
mod expression;
mod inputs;
mod numpy;
mod ratio;
mod results;
mod sequence;
mod statement;
mod value;

use super::finding::{Finding, Flow, fail};
use super::scope::Scope;
use super::shape::Prefix;
use super::syntax::Rule;
use crate::diagnostic::Span;
use crate::words::grouped;
pub(super) use results::Shaped;
use value::{Sequence, Value};

/// The steps that all runs for one answer may take together.
pub(super) const MOST_STEPS: usize = 1_000_000;

/// The fix for a `None` that was probably an attribute.
const GIVE_A_VALUE: &str = "give the attribute a `default`, or pass `--attr NAME=VALUE`";

/// What a driver has fixed for one run, beyond the scope.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Setting<'a> {
    pub output: &'a str,
    /// The prefixes to spell out, with the number of axes of each.
    pub ranks: &'a [(Prefix, usize)],
    /// Dtypes to assume, by the input's position.
    pub dtypes: &'a [(usize, &'a str)],
    /// The member that a list input's fields describe.
    pub member: Option<usize>,
}

pub(super) struct Machine<'a> {
    rule: &'a Rule,
    scope: &'a Scope<'a>,
    setting: Setting<'a>,
    pub steps_left: usize,
    pub warnings: Vec<Finding>,
    slots: Vec<Option<Value>>,
    arena: Vec<Sequence>,
    /// What was assigned to the output's `.shape`, its `.dtype` and its bare name, and where that value is written.
    shape: Option<(Value, Span)>,
    dtype: Option<(Value, Span)>,
    bare: Option<(Value, Span)>,
    /// The first expression that put two folds into one sequence.
    folds_met: Option<Span>,
}

impl<'a> Machine<'a> {
    pub(super) fn new(rule: &'a Rule, scope: &'a Scope<'a>, setting: Setting<'a>, steps_left: usize) -> Self {
        Self {
            rule,
            scope,
            setting,
            steps_left,
            warnings: Vec::new(),
            slots: vec![None; rule.names.len()],
            arena: Vec::new(),
            shape: None,
            dtype: None,
            bare: None,
            folds_met: None,
        }
    }

    /// Called before the work that it pays for, or just after work that earlier steps already bound.
    fn spend(&mut self, steps: usize) -> Flow<()> {
        let is_affordable = steps <= self.steps_left;
        self.steps_left = self.steps_left.saturating_sub(steps);
        if is_affordable {
            return Ok(());
        }
        let message = format!("the rule is past the limit of {} steps", grouped(MOST_STEPS as u64));
        fail(message, "work on the axes of a shape, not on the elements of a tensor")
    }

    /// Keeps one warning for each place, however often a comprehension passes it.
    fn warn(&mut self, finding: Finding) {
        if !self.warnings.iter().any(|known| known.span == finding.span) {
            self.warnings.push(finding.into_warning());
        }
    }
}
