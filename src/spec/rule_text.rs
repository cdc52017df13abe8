//! A rule as it stands in a spec: parsed once when first needed, with its findings placed in the file.

use std::sync::OnceLock;

use super::section::Entry;
use super::yaml::Node;
use crate::diagnostic::{Diagnostic, Span};
use crate::rule::{Finding, Rule};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Shape,
    Dtype,
    Bound,
}

impl Purpose {
    pub(super) fn field(self) -> &'static str {
        ["shape_rule", "dtype_rule", "shape_bounds"][self as usize]
    }
}

#[derive(Debug)]
pub(super) struct RuleText {
    node: Node,
    purpose: Purpose,
    parsed: OnceLock<Result<Rule, Box<Finding>>>,
}

impl RuleText {
    pub(super) fn new(node: &Node, purpose: Purpose) -> Self {
        Self { node: node.clone(), purpose, parsed: OnceLock::new() }
    }

    /// A list or a mapping in place of the text reads as blank.
    pub(super) fn text(&self) -> &str {
        self.node.written().unwrap_or_default()
    }

    pub(super) fn rule(&self) -> Result<&Rule, &Finding> {
        let parse = if self.purpose == Purpose::Bound { Rule::parse_bound } else { Rule::parse };
        self.parsed.get_or_init(|| parse(self.text())).as_ref().map_err(|finding| &**finding)
    }

    /// Places a finding at the whole rule.
    pub(super) fn place(&self, entry: &Entry, finding: Diagnostic) -> Diagnostic {
        entry.place_at(self.purpose.field(), self.locate(entry, None), finding)
    }

    pub(super) fn report(&self, entry: &Entry, finding: &Finding) -> Diagnostic {
        let family = if self.purpose == Purpose::Dtype { "dtype_closure" } else { "shape_closure" };
        let mut diagnostic =
            Diagnostic::new(finding.severity, format!("{family}.{}", finding.code.id()), &finding.message)
                .with_fix(finding.fix.clone());
        if self.node.written().is_none() {
            diagnostic.message = format!("a rule must be a string, not {}", self.node.describe());
            diagnostic.suggested_fix = Some("write it as Python in a `|` block".to_owned());
        }
        let placed = entry.place_at(self.purpose.field(), self.locate(entry, finding.span), diagnostic);
        finding
            .labels
            .iter()
            .fold(placed, |placed, (span, caption)| placed.with_label(self.locate(entry, Some(*span)), caption))
    }

    fn locate(&self, entry: &Entry, within_rule: Option<Span>) -> Span {
        self.node.locate(&entry.source, within_rule.unwrap_or(Span::new(0, self.text().len())))
    }
}
