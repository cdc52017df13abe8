//! The static part of stage 8: the formula parses, keeps to the allowed syntax and assigns every output.

use std::collections::BTreeSet;

use super::portability::{OTHER_BUILTINS, PORTABLE_BUILTINS, PortabilityRule};
use super::python::{PythonError, RefusedSyntax, Usage};
use super::{Checker, Group, rules};
use crate::formula::{Dialect, ErrorKind, Formula, FormulaError};
use crate::pysyntax::SyntaxErrorKind;
use crate::spec::{FormulaKind, FormulaText, Spec};
use crate::yaml::{Field, quoted};

rules! {
    FormulaRule;
    Error Empty("formula_smoke_eval.empty_formula")
        "A `numpy_expr` formula is missing or blank."
    Error SyntaxError("formula_smoke_eval.syntax_error")
        "The formula is not valid Python."
    Warning TooLarge("formula_smoke_eval.formula_too_large")
        "The formula is past the size that specchk parses, so its text was not checked."
    Error RefusedSyntax("formula_smoke_eval.formula_ast_disallowed")
        "The formula uses a construct that neither specchk nor the Python validator runs, such as `def` or `lambda`."
    Error BannedName("formula_smoke_eval.formula_banned_name")
        "The formula uses a name that formulas may not, such as `open` or `__class__`."
    Error Fails("formula_smoke_eval.numpy_eval_error")
        "The formula reads a name that is not defined, calls a function that numpy lacks, or fails on every input that was tried."
    Error MissingOutput("formula_smoke_eval.missing_output")
        "The formula never assigns one of the outputs."
    Error NoCombination("formula_smoke_eval.no_combination")
        "There is no dtype combination to run the formula with."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[FormulaRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let formula = spec.math_semantics().formula;
    if formula.kind != Some(FormulaKind::NumpyExpr) {
        return;
    }
    let policy = spec.dtype_policy();
    if policy.combinations().next().is_none() {
        checker.report(
            FormulaRule::NoCombination,
            &policy.combination_list,
            "the formula has no dtypes to run with",
            "list a combination",
        );
    }
    if formula.is_blank() {
        return checker.report(
            FormulaRule::Empty,
            &formula.code,
            "the formula is blank",
            "assign each output, or use `formula_kind: textual_only`",
        );
    }
    match formula.parse(Usage::of) {
        Ok(usage) => {
            let lowered = Formula::parse(formula.code.text(), Dialect::Formula).err();
            check_syntax(spec, &formula.code, &usage, lowered.as_ref(), checker);
            if let Some(error) = lowered.filter(|error| {
                matches!(error.kind, ErrorKind::UnknownFunction | ErrorKind::Invalid) && !checker.has_errors()
            }) {
                let placed = error.placed(|span, found| {
                    span.map_or(formula.code.clone(), |span| formula.code.part(span)).place(found)
                });
                return checker.add_as(FormulaRule::Fails, placed.into());
            }
            // Refused syntax is not searched, and it could assign any name.
            if usage.refused.is_empty() {
                check_names(spec, &formula.code, &usage, checker);
            }
        }
        Err(error) => {
            let rule = match error.kind {
                SyntaxErrorKind::Invalid => FormulaRule::SyntaxError,
                SyntaxErrorKind::TooLarge => FormulaRule::TooLarge,
                SyntaxErrorKind::Unsupported => FormulaRule::RefusedSyntax,
            };
            let error = PythonError::from_syntax(error, formula.code.text(), FormulaText::NOUN);
            checker.report(rule, &formula.code.part(error.span), error.message, error.fix);
        }
    }
}

fn check_syntax(
    spec: &Spec,
    formula: &Field<'_>,
    usage: &Usage,
    lowered: Option<&FormulaError>,
    checker: &mut Checker<'_>,
) {
    for access in
        usage.attributes.iter().filter(|access| access.owner == "np" && matches!(access.name.as_str(), "erf" | "erfc"))
    {
        let message = format!("numpy has no `{}`, so the Python validator cannot run this", access.name);
        checker.report(
            PortabilityRule::NotPortable,
            &formula.part(access.span),
            message,
            "do without it if the spec must pass there too",
        );
    }
    for &(what, span) in &usage.refused {
        let fix = match what {
            RefusedSyntax::MatrixProduct => "use `np.matmul`",
            RefusedSyntax::Invert | RefusedSyntax::BitwiseOperator => {
                "use `np.logical_and`, `np.bitwise_and` and their like"
            }
            RefusedSyntax::Import => "remove it: `np` and `math` are always there",
            _ => "use numpy calls and `a if c else b`, or `formula_kind: python_block`",
        };
        let is_unsupported =
            matches!(what, RefusedSyntax::Definition | RefusedSyntax::Lambda | RefusedSyntax::DictOrSet)
                || lowered.is_some_and(|error| error.span == Some(span));
        if is_unsupported {
            checker.report(
                FormulaRule::RefusedSyntax,
                &formula.part(span),
                format!("a formula cannot use {what}"),
                fix,
            );
        } else {
            checker.report(
                PortabilityRule::NotPortable,
                &formula.part(span),
                format!("the Python validator does not allow {what} in a formula"),
                fix,
            );
        }
    }
    let mut seen = BTreeSet::new();
    for (name, span) in usage.banned_names().filter(|(name, _)| seen.insert(*name)) {
        let message = format!("the Python validator does not allow the name {} in a formula", quoted(name));
        let (place, fix) = (formula.part(span), "use another name");
        if spec.declared.has(name) || checker.is_short() && usage.assigned.iter().any(|(own, _)| own == name) {
            checker.report(PortabilityRule::NotPortable, &place, message, fix);
        } else {
            checker.report(FormulaRule::BannedName, &place, message, fix);
        }
    }
}

fn check_names(spec: &Spec, formula: &Field<'_>, usage: &Usage, checker: &mut Checker<'_>) {
    let assigned: BTreeSet<&str> = usage.assigned.iter().map(|(name, _)| name.as_str()).collect();
    // In a short spec, a last expression is the only output.
    let ends_in_result = checker.is_short()
        && spec.outputs().len() == 1
        && spec.formula().is_some_and(|code| code.is_ok_and(|code| code.formula.ends_in_expression()));
    // An output that shares an input's name can be updated in place.
    for name in spec
        .declared
        .outputs
        .names()
        .filter(|name| !assigned.contains(name) && !spec.declared.inputs.has(name) && !ends_in_result)
        .map(quoted)
    {
        checker.report(
            FormulaRule::MissingOutput,
            formula,
            format!("the formula never assigns {name}"),
            format!("assign {name} in it"),
        );
    }
    let builtins = PORTABLE_BUILTINS.into_iter().chain(OTHER_BUILTINS).chain(["np", "numpy", "math", "ml_dtypes"]);
    let known: BTreeSet<&str> = assigned
        .into_iter()
        .chain(spec.declared.inputs.names())
        .chain(spec.declared.attributes.names())
        .chain(builtins)
        .collect();
    let mut seen: BTreeSet<&str> = usage.banned_names().map(|(name, _)| name).collect();
    for (name, span) in
        usage.read.iter().filter(|(name, _)| spec.declared.knows_every_argument() && !known.contains(name.as_str()))
    {
        if !spec.declared.outputs.has(name) && seen.insert(name) {
            checker.report_unknown_name(
                FormulaRule::Fails,
                &formula.part(*span),
                name,
                "defined",
                known.iter().copied(),
            );
        }
    }
}
