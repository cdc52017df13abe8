//! A declared output.

use super::bounds::Bounds;
use super::rule_text::{Purpose, RuleText};
use super::section::{Entry, shape_error};
use crate::diagnostic::{Diagnostic, did_you_mean, nearest};
use crate::rule::Question;
use crate::words::excerpt;

const KINDS: [(&str, Kind); 3] =
    [("numpy_expr", Kind::Rule), ("data_dependent", Kind::DataDependent), ("textual_only", Kind::Textual)];

#[derive(Debug)]
pub(crate) struct Output {
    pub name: String,
    pub optional: bool,
    pub is_list: bool,
    pub(super) entry: Entry,
    pub(super) dtype_set: Vec<String>,
    pub(super) shape_rule: Option<RuleText>,
    pub(super) dtype_rule: Option<RuleText>,
    pub(super) bounds: Option<Bounds>,
}

/// How a spec describes an output's shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Rule,
    DataDependent,
    Textual,
}

impl Output {
    pub(super) fn read(entry: Entry) -> Self {
        let rule = |purpose: Purpose| entry.get(purpose.field()).map(|node| RuleText::new(node, purpose));
        Self {
            name: entry.name.clone(),
            optional: entry.flag("optional"),
            is_list: entry.word("role") == Some("tensor_list"),
            dtype_set: entry.dtype_set(),
            shape_rule: rule(Purpose::Shape),
            dtype_rule: rule(Purpose::Dtype),
            bounds: entry.get("shape_bounds").map(Bounds::read),
            entry,
        }
    }

    /// Why the dtype rule is refused before it runs.
    pub(crate) fn dtype_rule_fault(&self) -> Option<Diagnostic> {
        let text = self.dtype_rule.as_ref()?;
        text.rule().err().map(|fault| text.report(&self.entry, fault))
    }

    pub(super) fn kind_name(&self) -> &str {
        self.entry.word("shape_rule_kind").unwrap_or(KINDS[0].0)
    }

    pub(super) fn kind(&self) -> Result<Kind, Box<Diagnostic>> {
        let name = self.kind_name();
        KINDS.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind).ok_or_else(|| {
            let message = format!("`{}` is not a kind of shape rule", excerpt(name));
            let finding =
                shape_error("shape_rule_kind_unknown", message, did_you_mean(name, KINDS.map(|(name, _)| name)));
            self.entry.place("shape_rule_kind", finding).into()
        })
    }

    /// A key that is nearly one of these absent ones. Left alone, it would turn a check off unnoticed.
    pub(super) fn mistyped(&self, keys: &[&str]) -> Option<Diagnostic> {
        let absent = || keys.iter().filter(|key| self.entry.get(key).is_none());
        self.entry.node.entries()?.iter().find_map(|(key, _)| {
            let name = key.as_str().filter(|name| {
                !keys.contains(name) && !matches!(*name, "dtype_rule" | "dtype_rule_kind" | "shape_rule")
            })?;
            let near = nearest(name, absent())?;
            let finding = shape_error(
                "dsl_parse_error",
                format!("`{name}` is not a key of an output"),
                format!("did you mean `{near}`?"),
            );
            Some(self.entry.place(name, finding))
        })
    }

    pub(super) fn question(&self, member: Option<usize>, is_check: bool) -> Question<'_> {
        Question { output: &self.name, is_list: self.is_list, member, is_check }
    }
}
