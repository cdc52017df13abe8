//! Markdown for a job summary or a pull request. It stays far below GitHub's limit of 1 MiB.

use super::{detail, digest};
use crate::diagnostic::Verdict;
use crate::results::{HasVerdict, OutputReport, Report};
use crate::words::{counted, printable};

const MAX_ROWS: usize = 100;
const MAX_DETAILED: usize = 10;
const MAX_CELL_CHARS: usize = 500;

/// A backslash makes any ASCII punctuation literal. Only what could start markup gets one, so the source stays readable.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    let text = printable(text).replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.");
    for letter in text.chars().take(MAX_CELL_CHARS) {
        escaped.extend("\\`*_[]<>|&~$#!@".contains(letter).then_some('\\'));
        escaped.push(letter);
    }
    escaped
}

fn table(rows: impl IntoIterator<Item = Vec<String>>, numeric: fn(usize) -> bool) -> String {
    let mut text = String::new();
    for (number, row) in rows.into_iter().enumerate() {
        text += &format!("| {} |\n", row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | "));
        if number == 0 {
            text.extend((0..row.len()).map(|column| if numeric(column) { "|--:" } else { "|---" }).chain(["|\n"]));
        }
    }
    text + "\n"
}

pub(super) fn page(report: &Report) -> String {
    let mut text = format!(
        "## specchk {}: {}\n\n{}\n\n",
        report.command,
        report.verdict,
        escaped(&digest::comparison_tally(report))
    );
    let mut listed: Vec<&OutputReport> = report.outputs.iter().collect();
    listed.retain(|output| report.outputs.len() <= 30 || output.verdict > Verdict::Pass || output.has_warnings());
    listed.sort_by_key(|output| std::cmp::Reverse((output.verdict, output.has_warnings())));
    let row = |output: &&OutputReport| {
        let warnings = output.warnings.iter().map(|warning| format!("{}: {}", warning.code, warning.message));
        let notes: Vec<String> = detail::causes(output).chain(warnings).collect();
        vec![
            output.verdict.to_string(),
            output.title(),
            detail::type_of(output),
            output.message.clone(),
            notes.join("; "),
        ]
    };
    let more = |count: usize, noun| match count.saturating_sub(MAX_ROWS) {
        0 => String::new(),
        more => format!("{} left out; the JSON report has them all.\n\n", counted(more as u64, noun)),
    };
    if !listed.is_empty() {
        let header = ["Verdict", "Output", "Tensor", "Result", "Cause or warning"].map(str::to_owned).to_vec();
        text += &(table([header].into_iter().chain(listed.iter().take(MAX_ROWS).map(row)), |_| false)
            + &more(listed.len(), "more output"));
    }
    if !report.diagnostics.is_empty() {
        let rows = report
            .diagnostics
            .iter()
            .take(MAX_ROWS)
            .map(|found| vec![found.severity.to_string(), found.rule_id.clone(), found.to_string()]);
        let header = ["Severity", "Rule", "Diagnostic"].map(str::to_owned).to_vec();
        text +=
            &(table([header].into_iter().chain(rows), |_| false) + &more(report.diagnostics.len(), "more diagnostic"));
    }
    for shrunk in report.shrunk.iter().flatten().take(MAX_DETAILED) {
        let lines = super::text::run::shrunk_lines(shrunk, &report.outputs)
            .into_iter()
            .map(|(_, line)| format!("    {}\n", printable(&line)));
        text += &format!("### {}\n\n{}\n", escaped(&shrunk.case), lines.collect::<String>());
    }
    for digest in digest::tables(report) {
        text += &format!("### {}\n\n{}", digest.caption, table(digest.rows, digest.numeric));
    }
    for output in listed
        .iter()
        .filter(|output| output.verdict == Verdict::Fail && (output.compared > 0 || output.stderr.is_some()))
        .take(MAX_DETAILED)
    {
        // Indented, because no text can close an indented block as it could a fence.
        let block: String = detail::text(output).lines().take(60).map(|line| format!("    {line}\n")).collect();
        text += &format!("### {}\n\n{block}\n", escaped(&output.title()));
    }
    text
}
