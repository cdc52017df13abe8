//! Stage 4: each dtype rule against each listed combination.

use std::collections::{HashMap, HashSet};

use super::python::Usage;
use super::{Checker, Group, is_reliable, portability, rules};
use crate::diagnostic::RuleId;
use crate::rule::canonical_dtype;
use crate::spec::vocabulary::usual_dtype;
use crate::spec::{AttributeChoices, Combination, Inputs, ListedDtype, Output, RuleKind, Spec, TensorSide, TrialCall};
use crate::yaml::{Field, quoted};

rules! {
    DtypeRule;
    Error ParseError(RuleId::DtypeParseError.name())
        "A dtype rule is missing, blank or not Python."
    Error EvalError(RuleId::DtypeEvalError.name())
        "A dtype rule uses a refused construct or a wrong type, or gives something that is no dtype."
    Error UnresolvedSymbol(RuleId::DtypeUnresolvedSymbol.name())
        "A dtype rule reads an unknown name or an input that a combination leaves out, or never assigns its \
         output."
    Error IncompatibleDims(RuleId::DtypeIncompatibleDims.name())
        "An assertion or an index in a dtype rule fails for a listed combination."
    Error UnknownKind("dtype_closure.dtype_rule_kind_unknown")
        "A `dtype_rule_kind` is not `numpy_expr`."
    Error CombinationMissingOutput("dtype_closure.combination_missing_output")
        "A combination gives no dtype for one of the outputs."
    Error CombinationMismatch("dtype_closure.combination_mismatch")
        "A combination lists another dtype for an output than its rule gives."
    Warning CombinationUnknownName("dtype_closure.combination_unknown_name")
        "A combination names a tensor that is not declared. A rule that reads it cannot be evaluated on a real \
         call."
    Warning CombinationOutsideDtypeSet("dtype_closure.combination_outside_dtype_set")
        "A combination gives a tensor a dtype that its `dtype_set` lacks."
    Warning FailsOnAttribute("dtype_closure.fails_on_attribute")
        "A dtype rule works with the defaults, and fails under another value of a bool or enum attribute."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[DtypeRule::ENTRIES] };

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    check_listed_dtypes(spec, checker);
    let runner = checker.runner;
    let mut with_rules = Vec::new();
    for output in spec.outputs() {
        if check_rule_text(spec, output, checker) {
            with_rules.push((output, runner.attribute_choices(output, RuleKind::Dtype)));
        }
    }
    let mut works_on_a_row = HashSet::new();
    let mut failures = HashMap::new();
    for row in spec.dtype_policy().combinations().filter(|row| row.inputs.is_mapping() && row.outputs.is_mapping()) {
        let dtypes = row.input_dtypes();
        // The schema reports a dtype that does not exist, and no rule could be right about it.
        if dtypes.iter().any(|(_, dtype)| canonical_dtype(dtype).is_none()) {
            continue;
        }
        let Some(trial) = runner.call_with_dtypes(&dtypes, &Inputs::default()) else { break };
        let listed: HashMap<_, _> = row.outputs.entries().map(|(name, dtype)| (name.text(), dtype)).collect();
        for (output, choices) in &with_rules {
            if !check_combination(spec, &trial, output, &row, listed.get(output.name.as_str()), choices, checker) {
                continue;
            }
            for (name, value) in each_value(choices) {
                let Some(trial) = runner.call_with_dtypes(&dtypes, &Inputs::default().attr(name, value)) else { break };
                let key = (output.name.as_str(), name, value);
                match trial.dtype(output) {
                    Ok(_) => {
                        works_on_a_row.insert(key);
                    }
                    Err(error) => {
                        failures.entry(key).or_insert(error);
                    }
                }
            }
        }
    }
    // A value need only work with some of the combinations.
    let mut failures: Vec<_> = failures.into_iter().filter(|(key, _)| !works_on_a_row.contains(key)).collect();
    failures.sort_by_key(|(key, _)| *key);
    for ((_, name, value), error) in failures {
        checker.add_with_context(
            DtypeRule::FailsOnAttribute,
            &format!("the rule fails when {} is {}", quoted(name), quoted(value)),
            *error,
        );
    }
}

fn each_value<'s>(choices: &'s [AttributeChoices<'_>]) -> impl Iterator<Item = (&'s str, &'s str)> {
    choices.iter().flat_map(|choice| choice.values.iter().flatten().map(|value| (choice.name, value.as_str())))
}

/// Checks that the combinations name declared tensors, and dtypes from their `dtype_set`.
fn check_listed_dtypes(spec: &Spec, checker: &mut Checker<'_>) {
    // Under `support_universe`, stage 2 makes a dtype outside the set an error.
    let checks_sets = !spec.root().get("support_universe").exists();
    for (side, what, declared) in [
        (TensorSide::Input, "an input", &spec.declared.inputs),
        (TensorSide::Output, "an output", &spec.declared.outputs),
    ] {
        let set_of = |name| Some((name, declared.get(name)?.get("dtype_set").item_texts().map(usual_dtype).collect()));
        let sets: HashMap<&str, HashSet<&str>> = declared.names().filter_map(set_of).collect();
        let mut undeclared = HashSet::new();
        for ListedDtype { tensor: name, dtype } in spec.dtype_policy().listed_dtypes(side) {
            match sets.get(name.text()) {
                Some(set)
                    if checks_sets
                        && !set.is_empty()
                        && canonical_dtype(dtype.text()).is_some_and(|dtype| !set.contains(dtype)) =>
                {
                    let message = format!("{} is not in the `dtype_set` of {}", dtype.quoted(), name.quoted());
                    checker.report(
                        DtypeRule::CombinationOutsideDtypeSet,
                        &dtype,
                        message,
                        "add it there, or remove the combination",
                    );
                }
                None if declared.lacks(name.text()) && undeclared.insert(name.text()) => {
                    checker.report_unknown(DtypeRule::CombinationUnknownName, &name, what, declared.names());
                }
                _ => {}
            }
        }
    }
}

/// Returns whether the output has a rule that parses.
fn check_rule_text(spec: &Spec, output: &Output, checker: &mut Checker<'_>) -> bool {
    let declaration = &output.declaration;
    let (kind, rule) = (declaration.get("dtype_rule_kind"), declaration.get("dtype_rule"));
    if !output.has_known_dtype_rule_kind {
        checker.report_unknown(DtypeRule::UnknownKind, &kind, "a kind of dtype rule", ["numpy_expr"]);
    } else if !rule.exists() {
        if checker.is_short() {
            return false;
        }
        let fix = format!("add {}", quoted(&format!("dtype_rule: {}.dtype = ...", output.name)));
        checker.report(DtypeRule::ParseError, &rule, format!("{} has no `dtype_rule`", declaration.quoted_name()), fix);
    } else if let Some(error) = output.dtype_rule_error() {
        checker.add(error);
    } else {
        if let Some(usage) = Usage::of_rule(rule.text()) {
            portability::check_rule(spec, &rule, &usage, RuleKind::Dtype, checker);
        }
        return true;
    }
    false
}

/// Returns whether the rule gives the listed dtype with the default attributes. If it does not, that is reported only
/// when no other attribute value could give it.
fn check_combination(
    spec: &Spec,
    trial: &TrialCall<'_>,
    output: &Output,
    row: &Combination<'_>,
    listed: Option<&Field<'_>>,
    choices: &[AttributeChoices<'_>],
    checker: &mut Checker<'_>,
) -> bool {
    let name = quoted(&output.name);
    let Some(listed) = listed else {
        if !checker.is_full(DtypeRule::CombinationMissingOutput) {
            checker.report(
                DtypeRule::CombinationMissingOutput,
                &row.outputs,
                format!("the combination has no dtype for {name}"),
                format!("add {name}"),
            );
        }
        return false;
    };
    let Some(wanted) = canonical_dtype(listed.text()) else { return false };
    let runner = checker.runner;
    let another_value_may_work = || {
        let dtypes = row.input_dtypes();
        let gives_it = |(name, value)| {
            let trial = runner.call_with_dtypes(&dtypes, &Inputs::default().attr(name, value));
            trial.is_none_or(|trial| trial.dtype(output).is_ok_and(|dtype| dtype.is_none_or(|dtype| dtype == wanted)))
        };
        // With several attributes there are too many combinations to try, so one of them is assumed to work.
        !choices.is_empty()
            && (!matches!(choices, [AttributeChoices { values: Some(_), .. }]) || each_value(choices).any(gives_it))
    };
    match trial.dtype(output) {
        Ok(Some(derived)) if derived == wanted => return true,
        Ok(Some(derived)) if !another_value_may_work() => {
            let message = format!("the combination lists {wanted} for {name}, but its rule gives {derived}");
            checker.report(
                DtypeRule::CombinationMismatch,
                listed,
                message,
                format!("write {derived}, or correct the `dtype_rule`"),
            );
        }
        Err(error)
            if is_reliable(spec, &error)
                && (RuleId::DtypeUnresolvedSymbol.matches(&error) || !another_value_may_work()) =>
        {
            checker.add(*error)
        }
        Ok(None) => {
            if let Some(input) =
                trial.input_without_dtype(output).filter(|_| !checker.is_full(DtypeRule::UnresolvedSymbol)).map(quoted)
            {
                let message = format!("the rule of {name} reads {input}, which the combination leaves out");
                checker.report(DtypeRule::UnresolvedSymbol, &row.inputs, message, format!("add {input}"));
            }
        }
        _ => {}
    }
    false
}
