//! What `lint` prints for people.

use std::collections::{BTreeMap, BTreeSet};

use super::digest;
use super::terminal::{Columns, DIM, Look, Page};
use crate::diagnostic::{Severity, Verdict};
use crate::lint::LintedSpec;
use crate::suite::Report;
use crate::words::{counted, joined, series};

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
    let skipped = stages.filter(|stage| stage.verdict == Verdict::Skip && !look.quiet);
    let mut by_reason: BTreeMap<&str, BTreeSet<u8>> = BTreeMap::new();
    for stage in skipped {
        by_reason.entry(stage.reason.unwrap_or_default()).or_default().insert(stage.id);
    }
    for (reason, ids) in by_reason {
        let noun = if ids.len() > 1 { "stages" } else { "stage" };
        page.styled(&[(DIM, &format!("{noun} {} not run: {reason}", series(ids, "and")))]);
    }
    page.conclude(report, &digest::tally(report, 0))
}

fn row(spec: &LintedSpec) -> Vec<String> {
    let counts =
        [Severity::Error, Severity::Warning].map(|severity| (spec.count(severity) as u64, severity.to_string()));
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun));
    vec![spec.verdict.to_string(), spec.name.clone(), joined(counts)]
}
