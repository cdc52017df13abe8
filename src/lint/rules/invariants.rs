//! The claims in `math_semantics`: invariants and format variants.

use super::names::NameRule;
use super::portability::PortabilityRule;
use super::{Checker, Group, oracle, rules};
use crate::diagnostic::Severity;
use crate::spec::{Invariant, InvariantKind, Spec};
use crate::tolerance::METRICS;
use crate::words::bracketed;
use crate::yaml::{Field, quoted};

rules! {
    InvariantRule;
    Error UnknownKind("invariant_kind_resolved.unknown_kind")
        "An invariant's `kind` is unknown."
    Warning MissingField("invariant_kind_resolved.missing_field")
        "An invariant lacks a field that its kind reads."
    Error ToleranceInheritForbidden("invariant_kind_resolved.tolerance_inherit_forbidden")
        "A structural invariant compares no numbers, so it cannot inherit a tolerance. For `produces_in_set` this \
         is a warning."
    Warning ToleranceInheritRequired("invariant_kind_resolved.tolerance_inherit_required")
        "An invariant that rounding affects does not set `tolerance_inherit: true`."
    Error ReductionAxesNegative("format_variants.reduction_axes_negative")
        "A format variant counts a reduced axis from the end."
    Error ReductionAxesOutOfRank("format_variants.reduction_axes_out_of_rank")
        "A format variant reduces an axis that its smallest rank lacks."
    Warning OracleKwargsDimMismatch("format_variants.oracle_kwargs_dim_mismatch")
        "A format variant gives the oracle other axes than it reduces."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[InvariantRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let math = spec.math_semantics();
    checker.report_duplicates(NameRule::DuplicateName, "invariants", math.invariants().map(|invariant| invariant.name));
    for invariant in math.invariants() {
        check_invariant(spec, &invariant, checker);
    }
    for variant in math.format_variants.items() {
        check_format_variant(&variant, checker);
    }
}

fn check_invariant(spec: &Spec, invariant: &Invariant<'_>, checker: &mut Checker<'_>) {
    let Some(kind) = invariant.kind else {
        let known = InvariantKind::NAMES.iter().copied();
        return checker.report_unknown(InvariantRule::UnknownKind, &invariant.kind_field, "a kind of invariant", known);
    };
    let name = invariant.kind_field.text();
    for key in kind.required_keys().iter().filter(|key| !invariant.field.has_key(key)) {
        checker.report(
            InvariantRule::MissingField,
            &invariant.field.get(key),
            format!("`{name}` needs `{key}`"),
            format!("add `{key}`"),
        );
    }
    let (metric, metrics) = (invariant.field.at("tolerance_override.metric"), METRICS.map(|(name, _)| name));
    if metric.exists() && !metrics.contains(&metric.text()) {
        checker.report_unknown(
            PortabilityRule::NotPortable,
            &metric,
            "a metric that the Python validator knows",
            metrics,
        );
    }
    let flag = &invariant.tolerance_inherit;
    match kind {
        InvariantKind::ShapeEqualsMacro
        | InvariantKind::NoLeakIntermediates
        | InvariantKind::PermutationOfInput
        | InvariantKind::ProducesInSet
            if flag.is_true() =>
        {
            let severity = if kind == InvariantKind::ProducesInSet { Severity::Warning } else { Severity::Error };
            let message = format!("`{name}` takes no tolerance");
            checker.report_as(
                severity,
                InvariantRule::ToleranceInheritForbidden,
                flag,
                message,
                "remove `tolerance_inherit`",
            );
        }
        InvariantKind::ReduceEquals | InvariantKind::AssociativeAlongBatch if !flag.is_true() => {
            let message = format!("`{name}` holds only up to rounding");
            checker.report(InvariantRule::ToleranceInheritRequired, flag, message, "set `tolerance_inherit: true`");
        }
        _ => {}
    }
    for input in invariant.swap.items().chain([
        invariant.identity_input.clone(),
        invariant.zero_input.clone(),
        invariant.field.get("input"),
    ]) {
        if input.written().is_some_and(|name| spec.declared.inputs.lacks(name)) {
            checker.report_unknown(NameRule::UnknownReference, &input, "an input", spec.declared.inputs.names());
        }
    }
    oracle::check_placeholders(spec, &invariant.axis, NameRule::UnknownReference, checker);
}

fn check_format_variant(variant: &Field<'_>, checker: &mut Checker<'_>) {
    let sorted = |list: &Field<'_>| {
        let mut numbers: Vec<i128> = list.items().filter_map(|item| item.as_int()).collect();
        numbers.sort_unstable();
        numbers
    };
    let (axes, min_rank) = (variant.get("reduction_axes"), sorted(&variant.get("rank")).first().copied());
    for axis in axes.items() {
        match (axis.as_int(), min_rank) {
            (Some(value @ ..0), _) => {
                checker.report(
                    InvariantRule::ReductionAxesNegative,
                    &axis,
                    format!("the axis {value} counts from the end"),
                    "count it from the front",
                );
            }
            (Some(value), Some(rank)) if value >= rank => {
                checker.report(
                    InvariantRule::ReductionAxesOutOfRank,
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
        let fix = format!("write {}, or correct `reduction_axes`", quoted(&bracketed(sorted(&axes))));
        checker.report(
            InvariantRule::OracleKwargsDimMismatch,
            &dim,
            "the oracle reduces other axes than the variant does",
            fix,
        );
    }
}
