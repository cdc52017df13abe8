//! A declared output.

use super::Declaration;
use super::bounds::BoundRules;
use super::rule_text::{RuleKind, RuleText};
use super::vocabulary::named_enum;
use crate::diagnostic::{Diagnostic, Error, Reason, RuleId, did_you_mean, nearest};
use crate::rule::OutputQuery;
use crate::words::excerpt;
use crate::yaml::{Field, Unread};

#[derive(Debug)]
pub(crate) struct Output {
    pub name: String,
    pub optional: bool,
    pub is_list: bool,
    pub declaration: Declaration,
    /// `None` if the spec names an unknown kind.
    pub shape_rule_kind: Option<ShapeRuleKind>,
    /// Whether `dtype_rule_kind` is left out or is `numpy_expr`, the only kind.
    pub has_known_dtype_rule_kind: bool,
    /// The words that describe the shape, for an output without a rule.
    pub(super) description: Option<String>,
    pub(super) dtype_set: Vec<String>,
    pub(super) shape_rule: Option<RuleText>,
    pub(super) dtype_rule: Option<RuleText>,
    pub(super) bounds: Option<BoundRules>,
    /// A key that was probably meant to describe the shape, the dtype or the length of the list, and is not read.
    pub(super) stray_key: Option<Error>,
}

/// The keys of an output that turn a check on.
pub(super) const CHECKED_KEYS: [&str; 6] =
    ["shape_rule", "shape_rule_kind", "shape_bounds", "dtype_rule", "dtype_set", "list_length"];

named_enum! {
    /// How a spec describes an output's shape.
    ShapeRuleKind {
        /// A rule computes it from the inputs' shapes and the attributes.
        NumpyExpr = "numpy_expr",
        /// It depends on the inputs' values, so only bounds are known.
        DataDependent = "data_dependent",
        /// It is only described in words.
        TextualOnly = "textual_only",
    }
}

fn length_of_no_list(declaration: &Declaration) -> Option<Error> {
    let length = Some(declaration.get("list_length")).filter(|length| length.exists() && !declaration.is_list())?;
    let message = format!("{} is no list, so its `list_length` would not apply", declaration.quoted_name());
    Some(length.error(Reason::BadSpec, message, "add `role: tensor_list`, or remove `list_length`"))
}

impl Output {
    pub(super) fn read(declaration: &Declaration) -> Self {
        let mut fields = declaration.tensor_reader();
        let classify_unread = |name: &str, _: &Field<'_>| match name {
            "max_elements" | "output_rank" | "static_dims" => {
                Unread::Mistake("indent it under `shape_bounds`".to_owned())
            }
            "length" | "count" if declaration.is_list() && !declaration.get("list_length").exists() => {
                Unread::Mistake("write it like `list_length: {kind: fixed, value: 3}`".to_owned())
            }
            "kind" | "value" | "min" | "max" | "ref"
                if declaration.is_list() && !declaration.get("list_length").exists() =>
            {
                Unread::Mistake("indent it under `list_length`".to_owned())
            }
            _ if nearest(name, CHECKED_KEYS.iter().filter(|key| !declaration.get(key).exists())).is_some() => {
                Unread::Unknown
            }
            _ => Unread::Note,
        };
        let dtype_rule_kind = fields.get("dtype_rule_kind");
        let description = fields.get("shape_rule_description").written().or(fields.get("description").written());
        Self {
            name: declaration.name().to_owned(),
            optional: declaration.is_optional(),
            is_list: declaration.is_list(),
            declaration: declaration.clone(),
            shape_rule_kind: fields
                .get("shape_rule_kind")
                .written()
                .map_or(Some(ShapeRuleKind::NumpyExpr), ShapeRuleKind::named),
            has_known_dtype_rule_kind: !dtype_rule_kind.exists() || dtype_rule_kind.text() == "numpy_expr",
            description: description.map(|text| text.trim().to_owned()),
            dtype_set: declaration.dtype_set(),
            shape_rule: fields.get("shape_rule").node.map(|node| RuleText::new(node, RuleKind::Shape)),
            dtype_rule: fields.get("dtype_rule").node.map(|node| RuleText::new(node, RuleKind::Dtype)),
            bounds: Some(fields.get("shape_bounds")).filter(Field::exists).map(|field| BoundRules::read(&field)),
            stray_key: fields
                .refuse_unread(Reason::BadSpec, classify_unread)
                .err()
                .or_else(|| length_of_no_list(declaration)),
        }
    }

    /// Why the dtype rule does not parse, if it does not.
    pub(crate) fn dtype_rule_error(&self) -> Option<Diagnostic> {
        let text = self.dtype_rule.as_ref()?;
        text.rule().err().map(|error| text.report(&self.declaration, error))
    }

    pub(super) fn kind_name(&self) -> &str {
        self.declaration.get("shape_rule_kind").written().unwrap_or("numpy_expr")
    }

    pub(super) fn kind(&self) -> Result<ShapeRuleKind, Box<Diagnostic>> {
        self.shape_rule_kind.ok_or_else(|| {
            let name = self.kind_name();
            let message = format!("`{}` is not a kind of shape rule", excerpt(name));
            let diagnostic = RuleId::ShapeRuleKindUnknown.error(message, did_you_mean(name, ShapeRuleKind::NAMES));
            self.declaration.place("shape_rule_kind", diagnostic).into()
        })
    }

    pub(super) fn query(&self, member: Option<usize>, is_check: bool) -> OutputQuery<'_> {
        OutputQuery { output: &self.name, is_list: self.is_list, member, is_check }
    }
}
