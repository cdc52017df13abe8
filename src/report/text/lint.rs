//! What `lint` prints for people.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{Columns, DIM, Page, TextStyle};
use crate::diagnostic::{Severity, Verdict};
use crate::lint::LintedSpec;
use crate::report::digest;
use crate::results::Report;
use crate::words::{comma_list, counted, series};

/// With more specs than this, only those that need attention are listed.
const MAX_LISTED: usize = 40;
const MAX_DIAGNOSTICS: usize = 200;

pub(crate) fn text(report: &Report<LintedSpec>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    page.diagnostics(&report.diagnostics, report.strict, MAX_DIAGNOSTICS);
    page.gap();
    let is_listed = |spec: &&LintedSpec| match spec.count(Severity::Warning) {
        _ if spec.verdict > Verdict::Pass => true,
        0 => !style.quiet && report.outputs.len() <= MAX_LISTED,
        _ => !style.quiet || report.strict,
    };
    let listed: Vec<&LintedSpec> = report.outputs.iter().filter(is_listed).collect();
    let rows: Vec<Vec<String>> = listed.iter().map(|spec| row(spec)).collect();
    let columns = Columns::of(&rows, |_| false);
    for (spec, row) in listed.iter().zip(&rows) {
        page.verdict_row(spec.verdict, &columns, row);
    }
    page.gap();
    let stages = report.outputs.iter().flat_map(|spec| &spec.stages);
    let skipped = stages.filter(|stage| stage.verdict == Verdict::Skip && !stage.is_optional && !style.quiet);
    let mut by_reason: BTreeMap<&str, BTreeSet<u8>> = BTreeMap::new();
    for stage in skipped {
        by_reason.entry(stage.reason.unwrap_or_default()).or_default().insert(stage.id);
    }
    let mut by_reason = Vec::from_iter(by_reason);
    by_reason.sort_by(|left, right| left.1.cmp(&right.1));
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
    vec![spec.verdict.to_string(), spec.name.clone(), comma_list(counts)]
}
