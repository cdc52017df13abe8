//! What cases expect, and the value patterns that they ask for.

use std::collections::BTreeSet;

use super::names::NameRule;
use super::{Checker, Group, rules};
use crate::diagnostic::Severity;
use crate::spec::vocabulary::Vocabulary;
use crate::spec::{CaseList, ExpectationKind, PatternError, PatternKind, Spec, ValuePattern};
use crate::words::series;
use crate::yaml::Field;

rules! {
    ExpectationRule;
    Error MachineCheckKindUnknown("machine_check_kind_unknown")
        "A case's `machine_check` has no `kind`, or an unknown one."
    Error ErrorTypeUnknown("error_type_unknown")
        "A `raises_error` case has no `error_type`, or an unknown one."
    Warning SynthesizeLegacyFormat("synthesize_legacy_format")
        "An extreme case uses the old `pattern` key, which is never applied to its inputs."
    Warning SynthesizePatternUnknown("synthesize_pattern_unknown")
        "A value pattern is not one of the ten known ones. One that is not even written as `name` or \
         `name(argument)` is an error."
    Error ErrorCodesUndeclared("paradigm_constraint.error_codes_undeclared")
        "A case expects an error, but `op.error_codes` lists none."
    Error ErrorCodeNotDeclared("paradigm_constraint.error_code_not_declared")
        "A case expects an error that `op.error_codes` does not list."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[ExpectationRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let math = spec.math_semantics();
    let invariants: BTreeSet<_> = math.invariants().filter_map(|invariant| invariant.name.written()).collect();
    let mut raised = Vec::new();
    for expectation in spec.cases().map(|case| case.expectation) {
        let (error, name) = (expectation.error_type, expectation.invariant_name);
        match expectation.kind {
            Some(ExpectationKind::RaisesError) if Vocabulary::ErrorType.has(error.text()) => raised.push(error),
            Some(ExpectationKind::RaisesError) => {
                checker.report_unknown(
                    ExpectationRule::ErrorTypeUnknown,
                    &error,
                    "an error type",
                    Vocabulary::ErrorType.names(),
                );
            }
            Some(ExpectationKind::MatchesInvariant)
                if math.invariant_list.is_list() && !invariants.contains(name.text()) =>
            {
                checker.report_unknown(NameRule::UnknownReference, &name, "an invariant", invariants.iter().copied());
            }
            Some(_) => {}
            None => {
                let known = ExpectationKind::NAMES.iter().copied();
                checker.report_unknown(
                    ExpectationRule::MachineCheckKindUnknown,
                    &expectation.kind_field,
                    "a kind of check",
                    known,
                );
            }
        }
    }
    check_error_codes(spec, &raised, checker);
    for inputs in spec.cases_in(CaseList::Extreme).map(|case| case.inputs()) {
        if inputs.legacy_pattern.exists() && inputs.patterns.is_none() {
            let fix = "write `patterns: [{pattern: NAME, target: INPUT}]`";
            checker.report(
                ExpectationRule::SynthesizeLegacyFormat,
                &inputs.legacy_pattern,
                "a lone `pattern` is never applied",
                fix,
            );
        }
        let patterns = inputs.patterns.into_iter().flatten().map(|step| step.pattern).chain([inputs.legacy_pattern]);
        for pattern in patterns.filter(|pattern| !pattern.text().trim().is_empty()) {
            check_pattern(&pattern, checker);
        }
    }
}

fn check_error_codes(spec: &Spec, raised: &[Field<'_>], checker: &mut Checker<'_>) {
    let codes = spec.op().error_codes;
    let declared: BTreeSet<_> = codes.item_texts().collect();
    if declared.is_empty() && !raised.is_empty() {
        let fix = format!("list {} there", series(raised.iter().map(Field::text).collect::<BTreeSet<_>>(), "and"));
        return checker.report(
            ExpectationRule::ErrorCodesUndeclared,
            &codes,
            "cases expect errors, but `op.error_codes` lists none",
            fix,
        );
    }
    for error in raised.iter().filter(|error| !declared.contains(error.text())) {
        let message = format!("the case expects {}, which the operator does not declare", error.quoted());
        checker.report(ExpectationRule::ErrorCodeNotDeclared, error, message, "add it to `op.error_codes`");
    }
}

fn check_pattern(field: &Field<'_>, checker: &mut Checker<'_>) {
    match ValuePattern::parse(field.text()) {
        Ok(_) => {}
        Err(PatternError::Malformed) => {
            let message = format!("{} is not a pattern", field.quoted());
            checker.report_as(
                Severity::Error,
                ExpectationRule::SynthesizePatternUnknown,
                field,
                message,
                "write it like `all_zero` or `all_same(1.5)`",
            );
        }
        Err(PatternError::MissingNumber) => {
            checker.report(
                ExpectationRule::SynthesizePatternUnknown,
                field,
                "`all_same` needs a number",
                "write it like `all_same(1.5)`",
            );
        }
        Err(PatternError::UnknownName(name)) => checker.report_unknown_name(
            ExpectationRule::SynthesizePatternUnknown,
            field,
            name,
            "a known pattern",
            PatternKind::NAMES.iter().copied(),
        ),
    }
}
