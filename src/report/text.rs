//! What `compare`, `check` and `merge` print for people.

use super::terminal::{BOLD, Columns, DIM, Look, MOST_DIAGNOSTICS, PLAIN, Page, YELLOW};
use super::{detail, digest};
use crate::diagnostic::Verdict;
use crate::suite::{Judged, OutputReport, Report};
use crate::words::counted;

/// Failures past this many get a line and their cause, and no more.
const MOST_DETAILED: usize = 3;
/// A check with more outputs than this lists only those that need attention.
const MOST_LISTED: usize = 40;

pub(crate) fn comparison(report: &Report, look: Look) -> String {
    let mut page = Page::new(look);
    let lists_all = report.command == "compare" || report.outputs.len() <= MOST_LISTED;
    let is_listed = |output: &&OutputReport| {
        output.weight(report.strict) > Verdict::Pass || !look.quiet && (lists_all || output.has_warnings())
    };
    let listed: Vec<&OutputReport> = report.outputs.iter().filter(is_listed).collect();
    let failures = listed.iter().filter(|output| output.verdict == Verdict::Fail && output.compared > 0);
    let detailed: Vec<&OutputReport> = failures.clone().copied().take(MOST_DETAILED).collect();

    let rows: Vec<Vec<String>> = listed.iter().map(|output| row(output)).collect();
    let columns = Columns::of(&rows, |_| false);
    for (output, row) in listed.iter().zip(&rows) {
        page.verdict_row(output.verdict, &columns, row);
        if !detailed.iter().any(|detailed| std::ptr::eq(*detailed, *output)) {
            detail::causes(output).for_each(|cause| page.styled(&[(BOLD, "      cause: "), (PLAIN, &cause)]));
        }
        for warning in &output.warnings {
            page.styled(&[(YELLOW, &format!("      warning[{}]: ", warning.code)), (PLAIN, &warning.message)]);
        }
    }
    for output in &detailed {
        page.gap();
        for line in detail::lines(output) {
            page.styled(&[(if line.starts_with("  cause: ") { BOLD } else { PLAIN }, &line)]);
        }
    }
    if let more @ 1.. = failures.count() - detailed.len() {
        page.gap();
        page.styled(&[(
            DIM,
            &format!("{} in brief only; --report FILE.html shows them in full", counted(more as u64, "more failure")),
        )]);
    }
    page.diagnostics(&report.diagnostics, report.strict, MOST_DIAGNOSTICS);
    for table in if look.quiet { Vec::new() } else { digest::tables(report) } {
        page.gap();
        page.styled(&[(BOLD, table.caption)]);
        Columns::lines(&table.rows, table.numeric).iter().for_each(|line| page.line(line));
    }
    page.conclude(report, &digest::comparison_tally(report))
}

pub(super) fn row(output: &OutputReport) -> Vec<String> {
    let message = match detail::inferred_dtypes(output) {
        Some(note) => format!("{} ({note})", output.message),
        None => output.message.clone(),
    };
    let facts = [Some(detail::type_of(output)).filter(|text| !text.is_empty()), output.standard.clone()];
    [output.verdict.to_string(), output.title()]
        .into_iter()
        .chain(facts.into_iter().flatten())
        .chain([message])
        .collect()
}

/// For a command with nothing to show but its faults.
pub(crate) fn faults<Output>(report: &Report<Output>, look: Look) -> String {
    let mut page = Page::new(look);
    page.diagnostics(&report.diagnostics, report.strict, MOST_DIAGNOSTICS);
    page.finish()
}
