//! What specchk accepts and the Python validator would not: YAML 1.2 numbers, and our larger rule language.

use super::python::Usage;
use super::{Checker, Group, rules};
use crate::diagnostic::Span;
use crate::rule::canonical_dtype;
use crate::spec::{RuleKind, Spec};
use crate::yaml::{Field, Node, quoted};

rules! {
    PortabilityRule;
    Warning NotPortable("not_portable")
        "specchk accepts this and the Python validator would not, such as the number `1e-4` or a comprehension in \
         a rule. It is reported in whichever stage meets it."
}

pub(in crate::lint) const GROUP: Group = Group { check: check_numbers, rules: &[PortabilityRule::ENTRIES] };

/// The builtins that the Python validator has.
pub(super) const PORTABLE_BUILTINS: [&str; 10] =
    ["abs", "min", "max", "range", "len", "int", "float", "bool", "tuple", "list"];
/// Builtins that some version of it may have.
pub(super) const OTHER_BUILTINS: [&str; 14] = [
    "sum",
    "round",
    "all",
    "any",
    "slice",
    "zip",
    "enumerate",
    "sorted",
    "reversed",
    "divmod",
    "pow",
    "complex",
    "str",
    "isinstance",
];
const PORTABLE_NUMPY: [&str; 4] = ["broadcast_shapes", "reduce_shape", "promote_types", "result_type"];

/// Whether this is a number under YAML 1.2 and a string under 1.1, which wants a dot and a signed exponent.
pub(super) fn is_string_in_pyyaml(node: &Node) -> bool {
    let is_number = node.as_str().is_none() && node.as_f64().is_some();
    let Some(text) = node.written().filter(|text| is_number && !text.contains("0x")) else { return false };
    match text.split_once(['e', 'E']) {
        Some((digits, exponent)) => !digits.contains('.') || !exponent.starts_with(['+', '-']),
        None => text.contains("0o"),
    }
}

fn check_numbers(spec: &Spec, checker: &mut Checker<'_>) {
    check_numbers_in(&spec.root(), checker);
    for attribute in
        spec.declared.attributes.iter().filter(|entry| matches!(entry.get("type").text(), "string" | "enum"))
    {
        for value in attribute.constraint().values.items().chain([attribute.get("default")]) {
            if value.node.is_some_and(|node| node.is_plain() && node.as_str().is_some() && node.as_bool().is_some()) {
                let message = format!("Python's YAML reader takes {} for a bool", value.quoted());
                checker.report(PortabilityRule::NotPortable, &value, message, "put it in quotes");
            }
        }
    }
}

fn holds_unportable_number(node: &Node) -> bool {
    let values = node.entries().unwrap_or_default().iter().map(|(_, value)| value);
    is_string_in_pyyaml(node) || values.chain(node.items().unwrap_or_default()).any(holds_unportable_number)
}

fn check_numbers_in(field: &Field<'_>, checker: &mut Checker<'_>) {
    let Some(node) = field.node.filter(|node| holds_unportable_number(node)) else { return };
    if let Some(text) = node.written() {
        let portable = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => {
                let dot = if digits.contains('.') { "" } else { ".0" };
                format!("{digits}{dot}e{}{exponent}", if exponent.starts_with(['+', '-']) { "" } else { "+" })
            }
            None => node.as_int().unwrap_or_default().to_string(),
        };
        let message = format!("Python's YAML reader takes {} for a string", field.quoted());
        checker.report(PortabilityRule::NotPortable, field, message, format!("write {}", quoted(&portable)));
    }
    for inner in field.entries().map(|(_, value)| value).chain(field.items()) {
        check_numbers_in(&inner, checker);
    }
}

/// Reports the first use, in a valid rule, of each feature that only specchk has.
pub(super) fn check_rule(spec: &Spec, rule: &Field<'_>, usage: &Usage, kind: RuleKind, checker: &mut Checker<'_>) {
    let result = if kind == RuleKind::Dtype { "dtype" } else { "shape" };
    let mut uses: Vec<(String, Span)> = usage.refused.iter().map(|(what, span)| (what.to_string(), *span)).collect();
    uses.extend(usage.banned_names().map(|(name, span)| (format!("the name {}", quoted(name)), span)));
    for (name, span) in &usage.read {
        let is_variable = || spec.declared.has(name) || usage.assigned.iter().any(|(assigned, _)| assigned == name);
        if kind == RuleKind::Dtype && spec.declared.attributes.has(name) && !spec.declared.outputs.has(name) {
            uses.push(("an attribute".to_owned(), *span));
        } else if (OTHER_BUILTINS.contains(&name.as_str()) || name == "math" || name == "numpy") && !is_variable() {
            uses.push((quoted(name), *span));
        }
    }
    for access in &usage.attributes {
        let name = access.name.as_str();
        if access.owner == "np"
            && !PORTABLE_NUMPY.contains(&name)
            && (kind == RuleKind::Shape || canonical_dtype(name).is_none())
        {
            uses.push((quoted(&format!("np.{name}")), access.span));
        } else if spec.declared.inputs.has(&access.owner) && name != result {
            uses.push((quoted(&format!(".{name}")), access.span));
        }
    }
    uses.sort_by(|(left, first), (right, second)| (left, first.start).cmp(&(right, second.start)));
    uses.dedup_by(|(later, _), (first, _)| later == first);
    for (what, span) in uses {
        let message = format!("the Python validator does not allow {what} in a {result} rule");
        checker.report(
            PortabilityRule::NotPortable,
            &rule.part(span),
            message,
            "do without it if the spec must pass there too",
        );
    }
}
