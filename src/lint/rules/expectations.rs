//! What cases expect, and the value patterns that they ask for.

use std::collections::BTreeSet;

use super::{Field, Findings, Rule, Subject, Vocabulary, tables};
use crate::diagnostic::Severity;
use crate::words::series;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let invariants = spec.root.at("math_semantics.invariants");
    let names: BTreeSet<_> = invariants.items().filter_map(|invariant| invariant.get("name").text()).collect();
    let mut raised = Vec::new();
    for check in spec.cases().map(|case| case.get("machine_check")) {
        let (kind, error, name) = (check.get("kind"), check.get("error_type"), check.get("name"));
        match kind.word() {
            "raises_error" if Vocabulary::ErrorType.has(error.word()) => raised.push(error),
            "raises_error" => {
                found.unknown(Rule::ErrorTypeUnknown, &error, "an error type", Vocabulary::ErrorType.words())
            }
            "matches_invariant" if invariants.is_list() && !names.contains(name.word()) => {
                found.unknown(Rule::UnknownReference, &name, "an invariant", names.iter().copied());
            }
            known if Vocabulary::CheckKind.has(known) => {}
            _ => found.unknown(Rule::CheckKindUnknown, &kind, "a kind of check", Vocabulary::CheckKind.words()),
        }
    }
    error_codes(spec, &raised, found);
    for synthesize in spec.root.get("extreme_inputs").items().map(|case| case.get("synthesize")) {
        let (old, patterns) = (synthesize.get("pattern"), synthesize.get("patterns"));
        if old.exists() && !patterns.is_list() {
            found.add(
                Rule::LegacyPattern,
                &old,
                "a lone `pattern` is never applied",
                "write `patterns: [{pattern: NAME, target: INPUT}]`",
            );
        }
        patterns.items().map(|entry| entry.get("pattern")).chain([old]).for_each(|field| pattern(&field, found));
    }
}

fn error_codes(spec: &Subject<'_>, raised: &[Field<'_>], found: &mut Findings<'_>) {
    let codes = spec.root.at("op.error_codes");
    let declared: BTreeSet<_> = codes.words().collect();
    if declared.is_empty() && !raised.is_empty() {
        let fix = format!("list {} there", series(raised.iter().map(Field::word).collect::<BTreeSet<_>>(), "and"));
        return found.add(
            Rule::ErrorCodesUndeclared,
            &codes,
            "cases expect errors, but `op.error_codes` lists none",
            fix,
        );
    }
    for error in raised.iter().filter(|error| !declared.contains(error.word())) {
        let message = format!("the case expects {}, which the operator does not declare", error.shown());
        found.add(Rule::ErrorCodeNotDeclared, error, message, "add it to `op.error_codes`");
    }
}

fn pattern(field: &Field<'_>, found: &mut Findings<'_>) {
    let text = field.word().trim();
    let (name, argument) = text.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((text, ""));
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    match name {
        _ if text.is_empty() => {}
        _ if !is_name || argument.contains(['(', ')']) => {
            let message = format!("{} is not a pattern", field.shown());
            found.add_as(
                Severity::Error,
                Rule::PatternUnknown,
                field,
                message,
                "write it like `all_zero` or `all_same(1.5)`",
            );
        }
        "all_same" if argument.trim().parse::<f64>().is_err() => {
            found.add(Rule::PatternUnknown, field, "`all_same` needs a number", "write it like `all_same(1.5)`");
        }
        _ if tables::PATTERNS.contains(&name) => {}
        _ => found.unknown_name(Rule::PatternUnknown, field, name, "a known pattern", tables::PATTERNS),
    }
}
