//! The text of a rule in a spec. It is parsed when it is first needed, and its diagnostics are placed in the file.

use std::sync::OnceLock;

use super::Declaration;
use crate::diagnostic::{Diagnostic, Span};
use crate::rule::{Rule, RuleDiagnostic};
use crate::yaml::Node;

/// What a rule computes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RuleKind {
    Shape,
    Dtype,
    Bound,
}

impl RuleKind {
    /// The key of an output that holds such a rule.
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Shape => "shape_rule",
            Self::Dtype => "dtype_rule",
            Self::Bound => "shape_bounds",
        }
    }
}

#[derive(Debug)]
pub(super) struct RuleText {
    node: Node,
    kind: RuleKind,
    parsed: OnceLock<Result<Rule, Box<RuleDiagnostic>>>,
}

impl RuleText {
    pub(super) fn new(node: &Node, kind: RuleKind) -> Self {
        Self { node: node.clone(), kind, parsed: OnceLock::new() }
    }

    /// A list or a mapping in place of the text reads as blank.
    pub(super) fn text(&self) -> &str {
        self.node.written().unwrap_or_default()
    }

    pub(super) fn rule(&self) -> Result<&Rule, &RuleDiagnostic> {
        let parse = if self.kind == RuleKind::Bound { Rule::parse_bound } else { Rule::parse };
        self.parsed.get_or_init(|| parse(self.text())).as_ref().map_err(|diagnostic| &**diagnostic)
    }

    /// Places a diagnostic at the whole rule.
    pub(super) fn place(&self, declaration: &Declaration, diagnostic: Diagnostic) -> Diagnostic {
        declaration.place_at(self.kind.key(), self.locate(declaration, None), diagnostic)
    }

    /// Converts a diagnostic with spans in the rule to one with spans in the file.
    pub(super) fn report(&self, declaration: &Declaration, found: &RuleDiagnostic) -> Diagnostic {
        let id = match self.kind {
            RuleKind::Shape | RuleKind::Bound => found.kind.id_in_shape_rule(),
            RuleKind::Dtype => found.kind.id_in_dtype_rule(),
        };
        let mut diagnostic = Diagnostic::new(found.severity, id, &found.message).with_fix(found.fix.clone());
        if self.node.written().is_none() {
            diagnostic.message = format!("a rule must be a string, not {}", self.node.describe());
            diagnostic.suggested_fix = Some("write it as Python in a `|` block".to_owned());
        }
        let mut placed = declaration.place_at(self.kind.key(), self.locate(declaration, found.span), diagnostic);
        for (span, caption) in &found.labels {
            placed = placed.with_label(self.locate(declaration, Some(*span)), caption);
        }
        placed
    }

    fn locate(&self, declaration: &Declaration, within_rule: Option<Span>) -> Span {
        self.node.locate(&declaration.source, within_rule.unwrap_or(Span::new(0, self.text().len())))
    }
}
