//! The report of many cases, and the errors that only all of them together can show.

use std::collections::{HashMap, HashSet};

use super::{OutputReport, Report, ShardStamp};
use crate::diagnostic::{Diagnostic, Error, Reason, Verdict};
use crate::rounding::Figures;
use crate::words::natural_order;

/// A report for each output, and the diagnostics that explain errors and name what went unchecked.
pub(crate) type Results = (Vec<OutputReport>, Vec<Diagnostic>);

/// Operator by operator, so that `add/x` comes before `add_v2/a`.
pub(crate) fn case_order(left: &str, right: &str) -> std::cmp::Ordering {
    let [left, right] = [left, right].map(|case| case.split_once('/').unwrap_or((case, "")));
    natural_order(left.0, right.0).then_with(|| natural_order(left.1, right.1))
}

/// The error for an operator that passes, though no number that it gave was compared.
///
/// A case that must be rejected, or that must give NaN, can pass alone. It cannot stand for the cases beside it.
fn untested_values(outputs: &[OutputReport]) -> Option<Error> {
    let has_number = |output: &&OutputReport| {
        output.compared > output.nonfinite_counts.golden_nan + output.nonfinite_counts.golden_inf
    };
    let is_swept = |output: &&OutputReport| output.case.as_ref().is_some_and(|case| case.contains("/sweep_"));
    let worst = outputs.iter().map(|output| output.verdict).max();
    let operator = outputs[0].operator().filter(|_| worst <= Some(Verdict::Pass))?;
    let is_tested = |hidden: &OutputReport| {
        let mut passed = outputs.iter().filter(|output| output.verdict == Verdict::Pass).filter(has_number);
        passed.any(|output| (&output.name, output.dtype) == (&hidden.name, hidden.dtype))
    };
    if let Some(hidden) =
        outputs.iter().find(|output| output.reason == Some(Reason::Inconclusive) && !is_tested(output))
    {
        let (case, dtype) = (hidden.case.as_deref()?, hidden.dtype?);
        let message = format!("{case}: {}, and no other case tests it in {dtype}", hidden.message);
        let fix = "give the inputs `test_values` for which the formula loses fewer digits, or give a tolerance";
        return Some(Error::new(Reason::Inconclusive, message).with_fix(fix));
    }
    // An operator whose outputs were all waived by name is no mistake.
    worst.filter(|&worst| worst == Verdict::Pass)?;
    let mut swept = outputs.iter().filter(is_swept).filter(|output| output.compared > 0).peekable();
    let (fact, fix) = if swept.peek().is_some() && !swept.any(|output| has_number(&output)) {
        ("every golden of its sweep is NaN or infinite", "give the inputs `test_values` for which the result is finite")
    } else if outputs.iter().any(|output| output.verdict == Verdict::Skip)
        && !outputs.iter().any(|output| has_number(&output))
    {
        ("every case that has one was skipped", "check that the kernel was built and run")
    } else {
        return None;
    };
    Some(Error::new(Reason::NothingCompared, format!("no value of `{operator}` was tested: {fact}")).with_fix(fix))
}

/// Less precision explains an operator's failures in one dtype only if it explains all that are large enough to tell.
/// Some cases of a logic bug look like rounding by chance.
fn withdraw_partial_advice(outputs: &mut [OutputReport]) {
    fn advice(output: &OutputReport) -> Option<Vec<&String>> {
        output
            .causes
            .iter()
            .find(|cause| cause.is_about_precision())
            .map(|cause| cause.suggested_params.keys().collect())
    }
    let tells = |output: &&OutputReport| {
        // One that lists no element was not diagnosed.
        output.verdict == Verdict::Fail
            && !output.worst.is_empty()
            && output.standard.as_deref() == Some("derived")
            && output.compared >= Figures::MIN_TELLING as u64
    };
    let kind = |output: &OutputReport| (output.name.clone(), output.dtype);
    let (mut first, mut disputed) = (HashMap::new(), HashSet::new());
    for output in outputs.iter().filter(tells) {
        if *first.entry(kind(output)).or_insert(advice(output)) != advice(output) {
            disputed.insert(kind(output));
        }
    }
    for output in outputs.iter_mut().filter(|output| disputed.contains(&kind(output))) {
        output.causes.retain(|cause| !cause.is_about_precision());
    }
}

/// The diagnostics are sorted, so that merged shards list them as one run does.
pub(crate) fn conclude(
    command: &str,
    (mut outputs, mut diagnostics): Results,
    shard: Option<ShardStamp>,
    strict: bool,
) -> Report {
    let is_skipped = |output: &OutputReport| output.verdict == Verdict::Skip && output.compared == 0;
    let is_explained = diagnostics.iter().any(|found| found.verdict(false) == Verdict::Error);
    // A shard cannot know what the others compared.
    if shard.is_none() && !is_explained && outputs.iter().all(is_skipped) {
        let error = Error::new(Reason::NothingCompared, "every output was skipped, so nothing was checked");
        diagnostics.push(error.with_fix("check that the kernels were built and run").into());
    }
    if shard.is_none() && !is_explained {
        let operators = outputs.chunk_by(|left, right| left.operator() == right.operator());
        diagnostics.extend(operators.filter_map(untested_values).map(Diagnostic::from));
    }
    outputs.chunk_by_mut(|left, right| left.operator() == right.operator()).for_each(withdraw_partial_advice);
    diagnostics.sort_by(|left, right| {
        let key = |found: &'_ Diagnostic| (found.severity, found.file.clone(), found.line, found.column);
        key(left).cmp(&key(right)).then_with(|| (&left.rule_id, &left.message).cmp(&(&right.rule_id, &right.message)))
    });
    Report { shard, ..Report::new(command, strict, outputs, diagnostics) }
}

/// Many cases can show one fault of a spec, each with its own sizes. The first is enough.
pub(crate) fn drop_repeated_faults(diagnostics: &mut Vec<Diagnostic>) {
    let mut seen = HashSet::new();
    diagnostics.retain(|found| {
        found.reason != Some(Reason::BadSpec) || found.line.is_none() || seen.insert((found.file.clone(), found.line))
    });
}
