//! Collects the diagnostics of one stage for one spec.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, HashSet};

use super::group::LintRule;
use super::trials::Trials;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, RuleId, Severity, did_you_mean};
use crate::operator::SpecOperator;
use crate::spec::{RuleRunner, Spec};
use crate::tolerance::Tolerance;
use crate::words::{counted, excerpt};
use crate::yaml::Field;

/// Nobody reads more diagnostics of one rule, and each may cost a search for the nearest name.
const MAX_PER_RULE: usize = 100;

/// What all the stages of one spec share.
pub(super) struct Shared<'a> {
    pub spec: &'a Spec,
    pub context: &'a Context,
    /// No flags, so that the spec's own tolerances apply.
    pub tolerance: &'a Tolerance,
    pub operator: OnceCell<SpecOperator<'a>>,
    pub trials: OnceCell<Result<Trials<'a>, &'static str>>,
    /// Only what the spec contains is checked, and no other section is asked for.
    pub is_short: bool,
    /// Whether a stage that has finished found an error.
    pub has_errors: Cell<bool>,
}

pub(super) struct Checker<'a> {
    shared: &'a Shared<'a>,
    /// Runs shape and dtype rules. All stages share its budget of steps.
    pub runner: &'a RuleRunner<'a>,
    /// Set by a check that cannot run because of other errors in the spec.
    pub skip_reason: Option<&'static str>,
    diagnostics: Vec<Diagnostic>,
    /// The id, message, line and column of each diagnostic so far.
    seen: HashSet<(String, String, Option<usize>, Option<usize>)>,
    /// How many diagnostics each id and severity has had, including those that were dropped.
    counts: BTreeMap<(String, Severity), usize>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(runner: &'a RuleRunner<'a>, shared: &'a Shared<'a>) -> Self {
        Self {
            shared,
            runner,
            skip_reason: None,
            diagnostics: Vec::new(),
            seen: HashSet::new(),
            counts: BTreeMap::new(),
        }
    }

    pub(super) fn is_short(&self) -> bool {
        self.shared.is_short
    }

    pub(super) fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// In this stage or an earlier one.
    pub(super) fn spec_has_errors(&self) -> bool {
        self.shared.has_errors.get() || self.has_errors()
    }

    /// The runs of the formula, or why there are none.
    pub(super) fn trials(&self) -> Result<&'a Trials<'a>, &'static str> {
        self.shared.trials.get_or_init(|| Trials::run(self.shared)).as_ref().map_err(|reason| *reason)
    }

    /// The same for a stage that is skipped without them.
    pub(super) fn trials_or_skip(&mut self) -> Option<&'a Trials<'a>> {
        self.trials().map_err(|reason| self.skip_reason = Some(reason)).ok()
    }

    pub(super) fn report(
        &mut self,
        rule: impl LintRule,
        field: &Field<'_>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.report_as(rule.severity(), rule, field, message, fix);
    }

    /// As [`Checker::report`], with another severity than the rule's usual one.
    pub(super) fn report_as(
        &mut self,
        severity: Severity,
        rule: impl LintRule,
        field: &Field<'_>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        if self.has_room(rule.id(), severity) {
            self.add(field.place(Diagnostic::new(severity, rule, message).with_fix(fix.into())));
        }
    }

    /// Reports that the value of `field` is not `what`, and suggests the nearest of `known`.
    pub(super) fn report_unknown<'k>(
        &mut self,
        rule: impl LintRule,
        field: &Field<'_>,
        what: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) {
        self.report_unknown_name(rule, field, field.text(), what, known);
    }

    /// As [`Checker::report_unknown`], for a name that is only part of the value.
    pub(super) fn report_unknown_name<'k>(
        &mut self,
        rule: impl LintRule,
        field: &Field<'_>,
        name: &str,
        what: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) {
        if self.has_room(rule.id(), rule.severity()) {
            let message = match name {
                "" => format!("`{}` must be {what}", field.path),
                _ => format!("`{}` is not {what}", excerpt(name)),
            };
            self.report(rule, field, message, did_you_mean(name, known.into_iter().map(excerpt)));
        }
    }

    /// Reports each field whose text an earlier one has too, and points at both.
    pub(super) fn report_duplicates<'f>(
        &mut self,
        rule: impl LintRule,
        what: &str,
        fields: impl IntoIterator<Item = Field<'f>>,
    ) {
        let mut firsts: BTreeMap<&str, Field<'_>> = BTreeMap::new();
        for field in fields {
            let Some(text) = field.written() else { continue };
            let Some(first) = firsts.get(text) else {
                firsts.insert(text, field);
                continue;
            };
            let message = format!("two {what} are called {}", field.quoted());
            let diagnostic =
                Diagnostic::new(rule.severity(), rule, message).with_fix("rename or remove one".to_owned());
            self.add(field.place(diagnostic).with_label(first.span(), "first here"));
        }
    }

    /// Adds a diagnostic that already has its place. One that YAML aliases or dtype combinations repeat is kept once.
    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        let Diagnostic { rule_id, message, severity, line, column, .. } = &diagnostic;
        if self.has_room(rule_id, *severity) && self.seen.insert((rule_id.clone(), message.clone(), *line, *column)) {
            *self.counts.entry((rule_id.clone(), *severity)).or_default() += 1;
            self.diagnostics.push(diagnostic);
        }
    }

    /// As [`Checker::add`], under another rule and with `context` before the message.
    pub(super) fn add_with_context(&mut self, rule: impl LintRule, context: &str, diagnostic: Diagnostic) {
        let message = format!("{context}: {}", diagnostic.message);
        self.add_as(rule, Diagnostic { message, ..diagnostic });
    }

    /// As [`Checker::add`], under another rule.
    pub(super) fn add_as(&mut self, rule: impl LintRule, diagnostic: Diagnostic) {
        self.add(Diagnostic { severity: rule.severity(), rule_id: rule.id().to_owned(), reason: None, ..diagnostic });
    }

    /// Whether diagnostics of this rule are being dropped, so that a check can skip the work of making more.
    pub(super) fn is_full(&self, rule: impl LintRule) -> bool {
        self.counts.get(&(rule.id().to_owned(), rule.severity())).is_some_and(|&count| count > MAX_PER_RULE)
    }

    /// Whether one more diagnostic can be kept. If not, it is counted as dropped.
    fn has_room(&mut self, id: &str, severity: Severity) -> bool {
        if self.is_short() && super::registry::asks_for_whole_format(id) {
            return false;
        }
        match self.counts.get_mut(&(id.to_owned(), severity)) {
            Some(count) if *count >= MAX_PER_RULE => {
                *count += 1;
                false
            }
            _ => true,
        }
    }

    /// The diagnostics. Where some were dropped, the last one of that rule says so.
    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        self.shared.has_errors.set(self.spec_has_errors());
        for ((id, severity), _) in self.counts.into_iter().filter(|(_, count)| *count > MAX_PER_RULE) {
            if let Some(last) =
                self.diagnostics.iter_mut().rfind(|kept| kept.rule_id == id && kept.severity == severity)
            {
                last.message +=
                    &format!(" (only the first {} of this rule are shown)", counted(MAX_PER_RULE as u64, "finding"));
            }
        }
        self.diagnostics
    }
}

/// False for an unresolved name that may be unresolved only because its declaration could not be read.
pub(super) fn is_reliable(spec: &Spec, diagnostic: &Diagnostic) -> bool {
    let is_unresolved =
        RuleId::ShapeUnresolvedSymbol.matches(diagnostic) || RuleId::DtypeUnresolvedSymbol.matches(diagnostic);
    !is_unresolved || spec.declared.knows_every_argument()
}
