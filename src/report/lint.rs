//! What `lint` prints for people.

use std::collections::BTreeSet;

use super::digest;
use super::terminal::{Columns, DIM, Look, Page};
use crate::diagnostic::{Severity, Verdict};
use crate::lint::{LintedSpec, Status};
use crate::suite::Report;
use crate::words::{counted, joined};

/// With more specs than this, only those that need attention are listed.
const MOST_LISTED: usize = 40;
const MOST_DIAGNOSTICS: usize = 200;

pub(crate) fn text(report: &Report<LintedSpec>, look: Look) -> String {
    let mut page = Page::new(look);
    page.diagnostics(&report.diagnostics, report.strict, MOST_DIAGNOSTICS);
    page.gap();
    let is_listed = |spec: &&LintedSpec| match spec.count(Severity::Warning) {
        _ if spec.verdict > Verdict::Pass => true,
        0 => !look.quiet && report.outputs.len() <= MOST_LISTED,
        _ => !look.quiet || report.strict,
    };
    let listed: Vec<&LintedSpec> = report.outputs.iter().filter(is_listed).collect();
    let rows: Vec<Vec<String>> = listed.iter().map(|spec| row(spec)).collect();
    let columns = Columns::of(&rows, |_| false);
    for (spec, row) in listed.iter().zip(&rows) {
        page.verdict_row(spec.verdict, &columns, row);
    }
    page.gap();
    let stages = report.outputs.iter().flat_map(|spec| &spec.stages);
    let skipped: BTreeSet<_> =
        stages.filter(|stage| stage.status == Status::Skip).map(|stage| (stage.id, stage.reason)).collect();
    for (id, reason) in skipped.into_iter().filter(|_| !look.quiet) {
        page.styled(&[(DIM, &format!("stage {id:>2} not run: {}", reason.unwrap_or_default()))]);
    }
    page.conclude(report, &digest::tally(report, 0))
}

fn row(spec: &LintedSpec) -> Vec<String> {
    let counts =
        [Severity::Error, Severity::Warning].map(|severity| (spec.count(severity) as u64, severity.to_string()));
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun));
    vec![spec.verdict.to_string(), spec.name.clone(), joined(counts)]
}
