//! What `compare`, `check` and `merge` print for people.

use super::page::{BOLD, Columns, DIM, MAX_DIAGNOSTICS, PLAIN, Page, TextStyle, YELLOW};
use crate::diagnostic::{Verdict, by_front_end};
use crate::report::{detail, digest};
use crate::results::{HasVerdict, OutputReport, Report};
use crate::words::counted;

/// Failures past this many get a line and their cause, and no more.
const MAX_DETAILED: usize = 3;
/// A check with more outputs than this lists only those that need attention.
const MAX_LISTED: usize = 40;

pub(crate) fn text(report: &Report, style: TextStyle) -> String {
    let mut page = Page::new(style);
    let lists_all = report.command == "compare" || report.outputs.len() <= MAX_LISTED;
    let is_listed = |output: &&OutputReport| {
        output.run_verdict(report.strict) > Verdict::Pass || !style.quiet && (lists_all || output.has_warnings())
    };
    let listed: Vec<&OutputReport> = report.outputs.iter().filter(is_listed).collect();
    let failures = listed.iter().filter(|output| output.verdict == Verdict::Fail && output.compared > 0);
    // In a trace, the outputs after the first that diverges only inherit its error.
    let detailed: Vec<&OutputReport> = match report.first_divergence {
        Some(_) => report.outputs.iter().filter(|output| digest::diverges_first(report, output)).take(1).collect(),
        None => failures.clone().copied().take(MAX_DETAILED).collect(),
    };
    let is_detailed = |output: &OutputReport| detailed.iter().any(|detailed| std::ptr::eq(*detailed, output));

    let rows: Vec<Vec<String>> = listed.iter().map(|output| row(output)).collect();
    let columns = Columns::of(&rows, |_| false);
    for (output, row) in listed.iter().zip(&rows) {
        page.verdict_row(output.verdict, &columns, row);
        if !is_detailed(output) && report.first_divergence.is_none() {
            detail::causes(output).for_each(|cause| page.styled(&[(BOLD, "      cause: "), (PLAIN, &cause)]));
        }
        for warning in &output.warnings {
            page.styled(&[(YELLOW, &format!("      warning[{}]: ", warning.code)), (PLAIN, &warning.message)]);
        }
    }
    if let Some(divergence) = digest::divergence(report) {
        page.gap();
        page.styled(&[(BOLD, &divergence)]);
    }
    for output in &detailed {
        page.gap();
        for (emphasis, line) in detail::lines(output) {
            page.styled(&[(emphasis, &line)]);
        }
    }
    if let more @ 1.. = failures.filter(|output| !is_detailed(output)).count() {
        page.gap();
        page.styled(&[(
            DIM,
            &format!(
                "{} in brief only; {} shows them in full",
                counted(more as u64, "more failure"),
                by_front_end("--report FILE.html", "report.save(\"FILE.html\")")
            ),
        )]);
    }
    page.diagnostics(&report.diagnostics, report.strict, MAX_DIAGNOSTICS);
    for table in if style.quiet { Vec::new() } else { digest::tables(report) } {
        page.gap();
        page.styled(&[(BOLD, table.caption)]);
        Columns::lines(&table.rows, table.numeric).iter().for_each(|line| page.line(line));
    }
    page.conclude(report, &digest::comparison_tally(report))
}

pub(crate) fn row(output: &OutputReport) -> Vec<String> {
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
