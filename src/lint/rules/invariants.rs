//! The claims in `math_semantics`: invariants and format variants.

use super::tables::Inherit;
use super::{Field, Findings, Rule, Subject, oracle, tables};
use crate::diagnostic::Severity;
use crate::words::bracketed;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let invariants = spec.root.at("math_semantics.invariants");
    found.repeats(Rule::DuplicateName, "invariants", invariants.items().map(|invariant| invariant.get("name")));
    for entry in invariants.items().filter(Field::is_mapping) {
        invariant(spec, &entry, found);
    }
    for variant in spec.root.at("math_semantics.format_variants").items() {
        format_variant(&variant, found);
    }
}

fn invariant(spec: &Subject<'_>, invariant: &Field<'_>, found: &mut Findings<'_>) {
    let kind = invariant.get("kind");
    let Some(&(name, fields, inherit)) = tables::INVARIANTS.iter().find(|(name, ..)| *name == kind.word()) else {
        return found.unknown(
            Rule::InvariantKind,
            &kind,
            "a kind of invariant",
            tables::INVARIANTS.map(|(name, ..)| name),
        );
    };
    for field in fields.iter().filter(|field| !invariant.has_key(field)) {
        found.add(
            Rule::InvariantField,
            &invariant.get(field),
            format!("`{name}` needs `{field}`"),
            format!("add `{field}`"),
        );
    }
    let flag = invariant.get("tolerance_inherit");
    match (inherit, flag.is_true()) {
        (Inherit::Forbidden | Inherit::Pointless, true) => {
            let severity = if inherit == Inherit::Forbidden { Severity::Error } else { Severity::Warning };
            found.add_as(
                severity,
                Rule::InheritForbidden,
                &flag,
                format!("`{name}` takes no tolerance"),
                "remove `tolerance_inherit`",
            );
        }
        (Inherit::Wanted, false) => {
            found.add(
                Rule::InheritWanted,
                &flag,
                format!("`{name}` holds only up to rounding"),
                "set `tolerance_inherit: true`",
            );
        }
        _ => {}
    }
    for input in invariant.get("swap").items().chain(["identity_input", "zero_input"].map(|key| invariant.get(key))) {
        if input.text().is_some_and(|name| spec.inputs.lacks(name)) {
            found.unknown(Rule::UnknownReference, &input, "an input", spec.inputs.names());
        }
    }
    oracle::check_placeholders(spec, &invariant.get("axis"), Rule::UnknownReference, found);
}

fn format_variant(variant: &Field<'_>, found: &mut Findings<'_>) {
    let sorted = |list: &Field<'_>| {
        let mut numbers: Vec<i128> = list.items().filter_map(|item| item.int()).collect();
        numbers.sort_unstable();
        numbers
    };
    let (axes, least_rank) = (variant.get("reduction_axes"), sorted(&variant.get("rank")).first().copied());
    for axis in axes.items() {
        match (axis.int(), least_rank) {
            (Some(value @ ..0), _) => {
                found.add(
                    Rule::VariantAxisNegative,
                    &axis,
                    format!("the axis {value} counts from the end"),
                    "count it from the front",
                );
            }
            (Some(value), Some(rank)) if value >= rank => {
                found.add(
                    Rule::VariantAxisBeyond,
                    &axis,
                    format!("a tensor of rank {rank} has no axis {value}"),
                    "correct the axis or the rank",
                );
            }
            _ => {}
        }
    }
    let dim = variant.at("oracle_kwargs.dim");
    if dim.is_list() && sorted(&dim) != sorted(&axes) {
        let fix = format!("write {}, or correct `reduction_axes`", super::quoted(&bracketed(sorted(&axes))));
        found.add(Rule::VariantOracleDim, &dim, "the oracle reduces other axes than the variant does", fix);
    }
}
