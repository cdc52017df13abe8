//! The static part of stage 8: the formula parses, keeps to the allowed syntax and assigns every output.

use std::collections::BTreeSet;

use super::python::{Usage, reworded};
use super::{Field, Findings, Rule, Subject, quoted, tables};
use crate::diagnostic::Span;
use crate::rule::Code;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    if spec.root.at("math_semantics.formula_kind").word() != "numpy_expr" {
        return;
    }
    if spec.combinations().next().is_none() {
        let rows = spec.root.at("dtype_policy.supported_combinations");
        found.add(Rule::NoCombination, &rows, "the formula has no dtypes to run with", "list a combination");
    }
    let formula = spec.root.at("math_semantics.formula");
    let text = formula.word();
    if text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
        return found.add(
            Rule::FormulaEmpty,
            &formula,
            "the formula is blank",
            "assign each output, or use `formula_kind: textual_only`",
        );
    }
    match Usage::of(text) {
        Ok(usage) => {
            screen(spec, &formula, &usage, found);
            // What a refused construct holds is not read, so it may assign any name.
            if usage.refused.is_empty() {
                names(spec, &formula, &usage, found);
            }
        }
        Err(fault) => {
            let rule = match fault.code {
                Code::Parse => Rule::FormulaSyntax,
                Code::TooLarge => Rule::FormulaTooLarge,
                _ => Rule::FormulaConstruct,
            };
            let complaint = reworded(*fault, "formula", Span::new(0, text.len()));
            found.add(rule, &formula.part(found.source, complaint.span), complaint.message, complaint.fix);
        }
    }
}

fn screen(spec: &Subject<'_>, formula: &Field<'_>, usage: &Usage, found: &mut Findings<'_>) {
    for &(what, span) in &usage.refused {
        let fix = match what {
            "`@`" => "use `np.matmul`",
            "`~`" | "a bitwise operator" => "use `np.logical_and`, `np.bitwise_and` and their like",
            "`import`" => "remove it: `np` and `math` are always there",
            _ => "use numpy calls and `a if c else b`, or `formula_kind: python_block`",
        };
        found.add(
            Rule::FormulaConstruct,
            &formula.part(found.source, span),
            format!("a formula cannot use {what}"),
            fix,
        );
    }
    let mut seen = BTreeSet::new();
    for (name, span) in usage.banned_names().filter(|(name, _)| seen.insert(*name)) {
        let rule = if spec.declares(name) { Rule::NotPortable } else { Rule::FormulaBannedName };
        let message = format!("the Python validator does not allow the name {} in a formula", quoted(name));
        found.add(rule, &formula.part(found.source, span), message, "use another name");
    }
}

fn names(spec: &Subject<'_>, formula: &Field<'_>, usage: &Usage, found: &mut Findings<'_>) {
    let assigned: BTreeSet<&str> = usage.assigned.iter().map(|(name, _)| name.as_str()).collect();
    // An output that shares an input's name can be updated in place.
    for name in spec.outputs.names().filter(|name| !assigned.contains(name) && !spec.inputs.has(name)).map(quoted) {
        found.add(
            Rule::FormulaMissingOutput,
            formula,
            format!("the formula never assigns {name}"),
            format!("assign {name} in it"),
        );
    }
    let builtins = tables::PORTABLE_BUILTINS.into_iter().chain(tables::OTHER_BUILTINS).chain(["np", "math"]);
    let known: BTreeSet<&str> =
        assigned.into_iter().chain(spec.inputs.names()).chain(spec.attributes.names()).chain(builtins).collect();
    let mut seen: BTreeSet<&str> = usage.banned_names().map(|(name, _)| name).collect();
    for (name, span) in usage.read.iter().filter(|(name, _)| spec.knows_every_name() && !known.contains(name.as_str()))
    {
        if !spec.outputs.has(name) && seen.insert(name) {
            found.unknown_name(
                Rule::FormulaUnknownName,
                &formula.part(found.source, *span),
                name,
                "defined",
                known.iter().copied(),
            );
        }
    }
}
