//! Collects what one stage finds in one spec.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::Rule;
use super::field::Field;
use crate::diagnostic::{Diagnostic, Severity, Source, did_you_mean};
use crate::words::{counted, excerpt};

/// Nobody reads more of one kind, and each may cost a search for the nearest name.
const MOST_PER_RULE: usize = 100;

pub(super) struct Findings<'a> {
    pub source: &'a Arc<Source>,
    /// Set by a check that the spec's other faults keep from running.
    pub skip_reason: Option<&'static str>,
    kept: Vec<Diagnostic>,
    seen: HashSet<(String, String, Option<usize>, Option<usize>)>,
    counts: BTreeMap<(String, Severity), usize>,
}

impl<'a> Findings<'a> {
    pub(super) fn new(source: &'a Arc<Source>) -> Self {
        Self { source, skip_reason: None, kept: Vec::new(), seen: HashSet::new(), counts: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, rule: Rule, field: &Field<'_>, message: impl Into<String>, fix: impl Into<String>) {
        self.add_as(rule.severity(), rule, field, message, fix);
    }

    /// For a rule that is less sure of some findings than of others.
    pub(super) fn add_as(
        &mut self,
        severity: Severity,
        rule: Rule,
        field: &Field<'_>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        if self.has_room(rule.id(), severity) {
            self.adopt(self.placed(field, Diagnostic::new(severity, rule.id(), message).with_fix(fix.into())));
        }
    }

    /// Reports that the value of `field` is not `what`, and suggests the nearest of `known`.
    pub(super) fn unknown<'k>(
        &mut self,
        rule: Rule,
        field: &Field<'_>,
        what: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) {
        self.unknown_name(rule, field, field.word(), what, known);
    }

    /// As [`Findings::unknown`], for a name that is only part of the value.
    pub(super) fn unknown_name<'k>(
        &mut self,
        rule: Rule,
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
            self.add(rule, field, message, did_you_mean(name, known.into_iter().map(excerpt)));
        }
    }

    /// Reports each field whose text an earlier one has too, and points at both.
    pub(super) fn repeats<'f>(&mut self, rule: Rule, what: &str, fields: impl IntoIterator<Item = Field<'f>>) {
        let mut firsts = BTreeMap::new();
        for field in fields {
            let Some(text) = field.text() else { continue };
            let Some(first) = firsts.get(text).map(|first: &Field<'_>| first.span(self.source)) else {
                firsts.insert(text, field);
                continue;
            };
            let message = format!("two {what} are called {}", field.shown());
            let finding =
                Diagnostic::new(rule.severity(), rule.id(), message).with_fix("rename or remove one".to_owned());
            self.adopt(self.placed(&field, finding).with_label(first, "first here"));
        }
    }

    pub(super) fn placed(&self, field: &Field<'_>, finding: Diagnostic) -> Diagnostic {
        let path = if field.path.is_empty() { "<root>" } else { &field.path };
        Diagnostic { field_path: Some(path.to_owned()), ..finding.at(self.source, field.span(self.source)) }
    }

    /// Takes a finding that has its place already. One that aliases or combinations repeat is kept once.
    pub(super) fn adopt(&mut self, finding: Diagnostic) {
        if self.has_room(&finding.rule_id, finding.severity)
            && self.seen.insert((finding.rule_id.clone(), finding.message.clone(), finding.line, finding.column))
        {
            *self.counts.entry((finding.rule_id.clone(), finding.severity)).or_default() += 1;
            self.kept.push(finding);
        }
    }

    /// As [`Findings::adopt`], under another rule and with the circumstance put before the message.
    pub(super) fn adopt_as(&mut self, rule: Rule, circumstance: &str, finding: Diagnostic) {
        let message = format!("{circumstance}: {}", finding.message);
        self.adopt(Diagnostic { severity: rule.severity(), rule_id: rule.id().to_owned(), message, ..finding });
    }

    pub(super) fn is_full(&self, rule: Rule) -> bool {
        self.counts.get(&(rule.id().to_owned(), rule.severity())).is_some_and(|&count| count > MOST_PER_RULE)
    }

    /// Counts the finding as left out if there is no room for it.
    fn has_room(&mut self, id: &str, severity: Severity) -> bool {
        let full = self.counts.get_mut(&(id.to_owned(), severity)).filter(|count| **count >= MOST_PER_RULE);
        full.map(|count| *count += 1).is_none()
    }

    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        for ((id, severity), _) in self.counts.into_iter().filter(|(_, count)| *count > MOST_PER_RULE) {
            if let Some(last) =
                self.kept.iter_mut().rfind(|finding| finding.rule_id == id && finding.severity == severity)
            {
                last.message +=
                    &format!(" (only the first {} of this rule are shown)", counted(MOST_PER_RULE as u64, "finding"));
            }
        }
        self.kept
    }
}
