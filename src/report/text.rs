//! The reports that people read in a terminal or a CI log.

use std::collections::HashSet;

use super::terminal::{BOLD, Columns, DIM, Look, PLAIN, Page, YELLOW, style_of};
use super::{detail, digest};
use crate::diagnostic::Verdict;
use crate::spec::OutputShape;
use crate::suite::show::Shown;
use crate::suite::{Judged, OutputReport, Report};
use crate::words::{bracketed, counted, grouped};

/// Failures past this many get a line and their cause, and no more.
const MOST_DETAILED: usize = 3;
/// A check with more outputs than this lists only those that need attention.
const MOST_LISTED: usize = 40;
const MOST_DIAGNOSTICS: usize = 20;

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
        page.styled(&[(style_of(output.verdict), &columns.cell(0, &row[0])), (PLAIN, &columns.join(row, 1))]);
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
    last_line(page, report, &digest::comparison_tally(report))
}

fn row(output: &OutputReport) -> Vec<String> {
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

pub(crate) fn last_line<Output>(mut page: Page, report: &Report<Output>, tally: &str) -> String {
    let elapsed = match report.elapsed_ms {
        0 => "under 1 ms".to_owned(),
        milliseconds @ ..1000 => format!("{milliseconds} ms"),
        milliseconds => format!("{:.1} s", milliseconds as f64 / 1000.0),
    };
    page.gap();
    page.styled(&[(style_of(report.verdict), tally), (PLAIN, &format!(" in {elapsed}"))]);
    page.finish()
}

pub(crate) fn shapes(report: &Report<OutputShape>, look: Look) -> String {
    let mut page = Page::new(look);
    let specs: Vec<&[OutputShape]> = report.outputs.chunk_by(|left, right| left.spec == right.spec).collect();
    for outputs in &specs {
        let shown = outputs.iter().filter(|output| !look.quiet || output.verdict > Verdict::Pass);
        let shown: Vec<(&OutputShape, Vec<String>, Vec<String>)> = shown
            .map(|output| {
                let (headline, details) = output.summary();
                (output, vec![output.verdict.to_string(), output.name.clone(), headline], details)
            })
            .collect();
        if specs.len() > 1 && !shown.is_empty() {
            page.gap();
            page.styled(&[(BOLD, &outputs[0].spec)]);
        }
        let columns = Columns::of(shown.iter().map(|(_, row, _)| row), |_| false);
        for (output, row, details) in &shown {
            page.styled(&[(style_of(output.verdict), &columns.cell(0, &row[0])), (PLAIN, &columns.join(row, 1))]);
            details.iter().for_each(|line| page.line(&format!("        {line}")));
        }
    }
    page.diagnostics(&report.diagnostics, report.strict, usize::MAX);
    last_line(page, report, &digest::tally(report, 0))
}

pub(crate) fn tensors(report: &Report<Shown>, look: Look) -> String {
    let mut page = Page::new(look);
    let names: HashSet<&String> = report.outputs.iter().map(|shown| &shown.name).collect();
    let name_of = |shown: &Shown| if names.len() < report.outputs.len() { &shown.file } else { &shown.name }.clone();
    let row = |shown: &Shown| {
        let (Some(dtype), Some(shape)) = (shown.dtype, &shown.shape) else {
            return vec![
                name_of(shown),
                shown.marker.as_ref().map_or("cannot be read".to_owned(), |word| format!("marker {word}")),
            ];
        };
        let element = |value: Option<_>| value.map_or("-".to_owned(), |value| dtype.display(value));
        let notes = [
            shown.ragged.then(|| "ragged".to_owned()),
            shown.dtype_source.map(|source| format!("dtype from {source}")),
        ];
        vec![
            name_of(shown),
            format!("{dtype}{}", bracketed(shape)),
            element(shown.min),
            element(shown.max),
            shown.mean.map_or("-".to_owned(), crate::Scalar::short),
            grouped(shown.nan),
            grouped(shown.inf),
            crate::words::joined(notes.into_iter().flatten()),
        ]
    };
    let header = ["name", "tensor", "min", "max", "mean", "nan", "inf", ""].map(str::to_owned).to_vec();
    let rows: Vec<Vec<String>> = [header].into_iter().chain(report.outputs.iter().map(row)).collect();
    let columns = Columns::of(&rows, |column| (2..7).contains(&column));
    for (number, row) in rows.iter().enumerate().filter(|_| !look.quiet && !report.outputs.is_empty()) {
        page.styled(&[(if number == 0 { DIM } else { PLAIN }, &columns.join(row, 0))]);
    }
    page.diagnostics(&report.diagnostics, report.strict, MOST_DIAGNOSTICS);
    page.finish()
}

/// For a command with nothing to show but its faults.
pub(crate) fn faults<Output>(report: &Report<Output>, look: Look) -> String {
    let mut page = Page::new(look);
    page.diagnostics(&report.diagnostics, report.strict, MOST_DIAGNOSTICS);
    page.finish()
}
