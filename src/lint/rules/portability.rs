//! What specchk accepts and the Python validator would not: YAML 1.2 numbers, and our larger rule language.

use super::python::Usage;
use super::{Field, Findings, Rule, Subject, quoted, tables};
use crate::diagnostic::Span;
use crate::rule::canonical_dtype;
use crate::spec::yaml::Node;

/// Whether this is a number under YAML 1.2 and a string under 1.1, which wants a dot and a signed exponent.
pub(super) fn is_text_to_python(node: &Node) -> bool {
    let is_number = node.as_str().is_none() && node.as_f64().is_some();
    let Some(text) = node.written().filter(|text| is_number && !text.contains("0x")) else { return false };
    match text.split_once(['e', 'E']) {
        Some((digits, exponent)) => !digits.contains('.') || !exponent.starts_with(['+', '-']),
        None => text.contains("0o"),
    }
}

pub(in crate::lint) fn check_numbers(spec: &Subject<'_>, found: &mut Findings<'_>) {
    numbers_in(&spec.root, found);
    for attribute in
        spec.attributes.entries.iter().filter(|entry| matches!(entry.get("type").word(), "string" | "enum"))
    {
        for value in attribute.at("machine_constraint.values").items().chain([attribute.get("default")]) {
            if value.node.is_some_and(|node| node.is_plain() && node.as_str().is_some() && node.as_bool().is_some()) {
                let message = format!("Python's YAML reader takes {} for a bool", value.shown());
                found.add(Rule::NotPortable, &value, message, "put it in quotes");
            }
        }
    }
}

fn holds_such_a_number(node: &Node) -> bool {
    let values = node.entries().unwrap_or_default().iter().map(|(_, value)| value);
    is_text_to_python(node) || values.chain(node.items().unwrap_or_default()).any(holds_such_a_number)
}

fn numbers_in(field: &Field<'_>, found: &mut Findings<'_>) {
    let Some(node) = field.node.filter(|node| holds_such_a_number(node)) else { return };
    if let Some(text) = node.written() {
        let portable = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => {
                let dot = if digits.contains('.') { "" } else { ".0" };
                format!("{digits}{dot}e{}{exponent}", if exponent.starts_with(['+', '-']) { "" } else { "+" })
            }
            None => node.as_int().unwrap_or_default().to_string(),
        };
        let message = format!("Python's YAML reader takes {} for a string", field.shown());
        found.add(Rule::NotPortable, field, message, format!("write {}", quoted(&portable)));
    }
    field.entries().map(|(_, value)| value).chain(field.items()).for_each(|inner| numbers_in(&inner, found));
}

/// Notes the first use of each thing in a sound rule that only specchk has. `result` is `shape` or `dtype`.
pub(super) fn check_rule(spec: &Subject<'_>, rule: &Field<'_>, usage: &Usage, result: &str, found: &mut Findings<'_>) {
    let mut uses: Vec<(String, Span)> = usage.refused.iter().map(|(what, span)| ((*what).to_owned(), *span)).collect();
    uses.extend(usage.banned_names().map(|(name, span)| (format!("the name {}", quoted(name)), span)));
    for (name, span) in &usage.read {
        let is_variable = || spec.declares(name) || usage.assigned.iter().any(|(assigned, _)| assigned == name);
        if result == "dtype" && spec.attributes.has(name) && !spec.outputs.has(name) {
            uses.push(("an attribute".to_owned(), *span));
        } else if (tables::OTHER_BUILTINS.contains(&name.as_str()) || name == "math" || name == "numpy")
            && !is_variable()
        {
            uses.push((quoted(name), *span));
        }
    }
    for member in &usage.members {
        let name = member.name.as_str();
        if member.owner == "np"
            && !tables::PORTABLE_NUMPY.contains(&name)
            && (result == "shape" || canonical_dtype(name).is_none())
        {
            uses.push((quoted(&format!("np.{name}")), member.span));
        } else if spec.inputs.has(&member.owner) && name != result {
            uses.push((quoted(&format!(".{name}")), member.span));
        }
    }
    uses.sort_by(|(left, first), (right, second)| (left, first.start).cmp(&(right, second.start)));
    uses.dedup_by(|(later, _), (first, _)| later == first);
    for (what, span) in uses {
        let message = format!("the Python validator does not allow {what} in a {result} rule");
        found.add(
            Rule::NotPortable,
            &rule.part(found.source, span),
            message,
            "do without it if the spec must pass there too",
        );
    }
}
