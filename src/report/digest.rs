//! What helps in a run too large to read: counts by operator, failures by cause, and the closest passes.

use std::collections::BTreeMap;

use crate::diagnostic::{Reason, Severity, Verdict, by_front_end};
use crate::results::{HasVerdict, OutputReport, Report, Summary};
use crate::words::{comma_list, counted, percent, short, with_commas};

/// A caption, and rows whose first is the header.
pub(super) struct Table {
    pub caption: &'static str,
    pub rows: Vec<Vec<String>>,
    pub numeric: fn(usize) -> bool,
}

impl Table {
    pub(super) fn is_numeric(&self, column: &usize) -> bool {
        (self.numeric)(*column)
    }
}

const MAX_OPERATORS: usize = 30;
const MAX_CLOSE_PASSES: usize = 5;

/// Empty for a run that can be taken in at a glance.
pub(super) fn tables(report: &Report) -> Vec<Table> {
    if report.outputs.len() <= 8 {
        return Vec::new();
    }
    let table = |caption, header: &[&str], rows: Vec<Vec<String>>, numeric| {
        let header = header.iter().map(|&cell| cell.to_owned()).collect();
        (!rows.is_empty()).then(|| Table { caption, rows: [header].into_iter().chain(rows).collect(), numeric })
    };
    let tables: [Option<Table>; 3] = [
        table(
            "By operator",
            &["operator", "passed", "failed", "errors", "skipped"],
            by_operator(report),
            (|column| column > 0) as fn(usize) -> bool,
        ),
        table("Failures by cause", &["outputs", "cause", "such as"], by_cause(report), |column| column == 0),
        table("Closest passes", &["tolerance used", "output"], closest_passes(report), |column| column == 0),
    ];
    tables.into_iter().flatten().collect()
}

fn by_operator(report: &Report) -> Vec<Vec<String>> {
    let groups = report.outputs.chunk_by(|left, right| left.operator() == right.operator());
    let mut groups: Vec<(&str, &[OutputReport])> =
        groups.filter_map(|outputs| Some((outputs[0].operator()?, outputs))).collect();
    let row = |name: String, verdicts: &mut dyn Iterator<Item = &OutputReport>| {
        let Summary { pass, fail, error, skip } = Summary::of(verdicts.map(|output| output.verdict));
        [name].into_iter().chain([pass, fail, error, skip].map(with_commas)).collect()
    };
    let mut rest = Vec::new();
    if groups.len() > MAX_OPERATORS {
        groups.sort_by_cached_key(|(_, outputs)| {
            std::cmp::Reverse(outputs.iter().filter(|output| output.verdict > Verdict::Pass).count())
        });
        rest = groups.split_off(MAX_OPERATORS - 1);
    }
    let others = (!rest.is_empty()).then(|| {
        row(format!("({})", counted(rest.len() as u64, "other")), &mut rest.iter().flat_map(|(_, outputs)| *outputs))
    });
    groups.into_iter().map(|(name, outputs)| row(name.to_owned(), &mut outputs.iter())).chain(others).collect()
}

fn by_cause(report: &Report) -> Vec<Vec<String>> {
    let mut groups: BTreeMap<&str, Vec<&OutputReport>> = BTreeMap::new();
    // What the experiments have proved of an operator's failure says more than a count of guesses.
    let is_explained = |output: &OutputReport| {
        let mut shrunk = report.shrunk.iter().flatten();
        output.verdict == Verdict::Fail && shrunk.any(|case| output.operator() == Some(&case.op))
    };
    for output in report.outputs.iter().filter(|output| output.verdict > Verdict::Pass && !is_explained(output)) {
        let reason = output
            .reason
            .map(|reason| if reason == Reason::ToleranceExceeded { "no cause found" } else { reason.id() });
        let cause = output.causes.first().map(|cause| cause.kind.as_str()).or(reason);
        groups.entry(cause.unwrap_or_default()).or_default().push(output);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, outputs)| std::cmp::Reverse(outputs.len()));
    let examples = |outputs: &[&OutputReport]| comma_list(outputs.iter().take(2).map(|output| output.title()));
    groups
        .into_iter()
        .map(|(cause, outputs)| vec![with_commas(outputs.len() as u64), cause.to_owned(), examples(&outputs)])
        .collect()
}

fn closest_passes(report: &Report) -> Vec<Vec<String>> {
    let passes = report.outputs.iter().filter(|output| output.verdict == Verdict::Pass);
    let mut used: Vec<(f64, &OutputReport)> =
        passes.filter_map(|output| Some((output.metric("tolerance_used")?.to_f64(), output))).collect();
    used.retain(|(used, _)| *used > 0.0);
    used.sort_by(|left, right| right.0.total_cmp(&left.0));
    used.into_iter().take(MAX_CLOSE_PASSES).map(|(used, output)| vec![percent(used), output.title()]).collect()
}

pub(super) fn diverges_first(report: &Report, output: &OutputReport) -> bool {
    report.first_divergence.as_ref().is_some_and(|first| first.as_ref() == Some(&output.name))
}

/// What `--trace` found, in one line.
pub(super) fn divergence(report: &Report) -> Option<String> {
    report.first_divergence.as_ref()?;
    let Some(at) = report.outputs.iter().position(|output| diverges_first(report, output)) else {
        return Some("first divergence: none; no output's error jumps above the trend before it".to_owned());
    };
    let (output, error) = (&report.outputs[at], |output: &OutputReport| Some(output.metric("rel_l2")?.to_f64()));
    let before = report.outputs[..at].iter().filter_map(error).reduce(f64::max);
    let figures = match (error(output).filter(|_| output.nonfinite_mismatches == 0), before) {
        (Some(own), Some(before)) => format!("rel_l2 {}, after at most {}", short(own), short(before)),
        (Some(own), None) => format!("rel_l2 {}", short(own)),
        (None, _) => output.message.clone(),
    };
    Some(format!("first divergence: `{}` ({figures})", output.name))
}

/// `1 passed, 1 failed, 1 skipped`, and whatever else decided the verdict. `warnings` counts those on outputs.
pub(super) fn tally<Output: HasVerdict>(report: &Report<Output>, warnings: usize) -> String {
    let Summary { pass, fail, skip, error } = report.summary;
    let with = |severity| report.diagnostics.iter().filter(|found| found.severity == severity).count();
    let warnings = (warnings + with(Severity::Warning)) as u64;
    let outputs_decide =
        report.outputs.iter().any(|output| output.verdict() == report.verdict) || report.verdict == Verdict::Pass;
    let other_errors = if outputs_decide { 0 } else { with(Severity::Error) as u64 };
    let parts = [
        (true, format!("{} passed", with_commas(pass))),
        (fail > 0, format!("{} failed", with_commas(fail))),
        (error > 0, format!("{} could not be checked", with_commas(error))),
        (skip > 0, format!("{} skipped", with_commas(skip))),
        (other_errors > 0, counted(other_errors, "error")),
        (
            warnings > 0,
            counted(warnings, "warning")
                + if report.strict {
                    by_front_end(" (fatal under --strict)", " (fatal under strict=True)")
                } else {
                    ""
                },
        ),
    ];
    comma_list(parts.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text))
}

pub(super) fn comparison_tally(report: &Report) -> String {
    let shard = report.shard.as_ref().map(|shard| format!("shard {}/{}: ", shard.index, shard.count));
    shard.unwrap_or_default() + &tally(report, report.outputs.iter().map(|output| output.warnings.len()).sum())
}
