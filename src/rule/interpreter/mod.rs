//! One run of a rule. It never guesses: it stops at the first step that depends on something unknown.

mod arithmetic;
mod builtins;
mod comparison;
mod expression;
mod inputs;
mod numpy;
mod range;
mod ratio;
mod results;
mod sequence;
mod statement;
mod text;
mod value;

use super::diagnostic::{RuleDiagnostic, RunResult, fail};
use super::scope::Scope;
use super::shape::Prefix;
use super::size::Size;
use super::syntax::Rule;
use crate::diagnostic::{Span, by_front_end};
use crate::words::with_commas;
pub(super) use results::AssignedShape;
use value::{Sequence, Value};

/// The steps that all runs for one answer may take together.
pub(super) const MAX_STEPS: usize = 1_000_000;

/// The fix for a `None` that was probably an attribute.
fn missing_attribute_fix() -> &'static str {
    by_front_end(
        "give the attribute a `default`, or pass `--attr NAME=VALUE`",
        "give the attribute a `default`, or pass it in `attrs`",
    )
}

/// The choices that the caller makes for one run, in addition to the scope.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct RunSettings<'a> {
    pub output: &'a str,
    /// The prefixes to expand into single axes, with the number of axes of each.
    pub ranks: &'a [(Prefix, usize)],
    /// Dtypes to assume, by the input's position.
    pub dtypes: &'a [(usize, &'a str)],
    /// The member that a list input's fields describe.
    pub member: Option<usize>,
}

pub(super) struct Interpreter<'a> {
    rule: &'a Rule,
    scope: &'a Scope<'a>,
    settings: RunSettings<'a>,
    pub steps_left: usize,
    pub warnings: Vec<RuleDiagnostic>,
    slots: Vec<Option<Value>>,
    arena: Vec<Sequence>,
    /// What was assigned to the output's `.shape`, its `.dtype` and its bare name, and where that value is written.
    shape: Option<(Value, Span)>,
    dtype: Option<(Value, Span)>,
    bare: Option<(Value, Span)>,
    /// The first expression that put two folds into one sequence.
    second_fold_span: Option<Span>,
    /// The attributes without a value that this run has taken for `None`.
    taken_for_none: Vec<Size>,
}

impl<'a> Interpreter<'a> {
    pub(super) fn new(rule: &'a Rule, scope: &'a Scope<'a>, settings: RunSettings<'a>, steps_left: usize) -> Self {
        Self {
            rule,
            scope,
            settings,
            steps_left,
            warnings: Vec::new(),
            slots: vec![None; rule.names.len()],
            arena: Vec::new(),
            shape: None,
            dtype: None,
            bare: None,
            second_fold_span: None,
            taken_for_none: Vec::new(),
        }
    }

    /// Takes `steps` from the budget. Call it before the work, unless earlier steps already limit that work.
    fn spend_steps(&mut self, steps: usize) -> RunResult<()> {
        let has_enough = steps <= self.steps_left;
        self.steps_left = self.steps_left.saturating_sub(steps);
        if has_enough {
            return Ok(());
        }
        let message = format!("the rule is past the limit of {} steps", with_commas(MAX_STEPS as u64));
        fail(message, "work on the axes of a shape, not on the elements of a tensor")
    }

    /// Whether the value is `None`. An answer that then uses the same attribute as a number is undecided.
    fn take_for_none(&mut self, value: &Value) -> bool {
        if let Value::Unset(symbol) = value
            && !self.taken_for_none.contains(symbol)
        {
            self.taken_for_none.push(symbol.clone());
        }
        value.is_none()
    }

    /// Keeps one warning for each place, however often a comprehension passes it.
    fn warn(&mut self, diagnostic: RuleDiagnostic) {
        if !self.warnings.iter().any(|known| known.span == diagnostic.span) {
            self.warnings.push(diagnostic.into_warning());
        }
    }
}
