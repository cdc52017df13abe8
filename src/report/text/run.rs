//! What `run` prints for people: a line for each operator, and then what its failures have in common.

use std::collections::BTreeMap;

use super::page::{BOLD, Columns, DIM, MAX_DIAGNOSTICS, PLAIN, Page, TextStyle, YELLOW};
use crate::diagnostic::{Reason, Verdict, by_front_end};
use crate::report::{detail, digest};
use crate::results::{HasVerdict, OutputReport, Report, ShrunkCase, Summary};
use crate::words::{bracketed, comma_list, counted, percent, with_commas};

const MAX_FAILURES_LISTED: usize = 5;

pub(super) fn text(report: &Report, style: TextStyle) -> String {
    let mut page = Page::new(style);
    let operators: Vec<&[OutputReport]> =
        report.outputs.chunk_by(|left, right| left.operator() == right.operator()).collect();
    let rows: Vec<_> = operators.iter().map(|outputs| operator_row(outputs)).collect();
    let columns = Columns::of(rows.iter().map(|(_, row)| row), |_| false);
    for (verdict, row) in rows.iter().filter(|(verdict, _)| !style.quiet || *verdict > Verdict::Pass) {
        page.verdict_row(*verdict, &columns, row);
    }
    for outputs in operators {
        let shrunk = report.shrunk.iter().flatten().find(|case| Some(case.op.as_str()) == outputs[0].operator());
        failures(&mut page, outputs, shrunk);
        // Most errors have a diagnostic, which is printed below.
        let is_explained =
            |output: &&OutputReport| report.diagnostics.iter().any(|found| found.reason == output.reason);
        for output in outputs.iter().filter(|output| output.verdict == Verdict::Error && !is_explained(output)).take(1)
        {
            page.line(&format!("  {}: {}", output.title(), output.message));
        }
        let mut skipped =
            outputs.iter().filter(|own| own.verdict == Verdict::Skip && own.reason == Some(Reason::Inconclusive));
        if let Some(output) = skipped.next().filter(|_| !style.quiet) {
            let more = Some(skipped.count() as u64).filter(|&more| more > 0);
            let more = more.map_or(String::new(), |more| format!(" and {} more", with_commas(more)));
            page.line(&format!("  skipped {}{more}: {}", output.title(), output.message));
        }
        if !style.quiet || report.strict {
            warnings(&mut page, outputs);
        }
    }
    page.diagnostics(&report.diagnostics, report.strict, MAX_DIAGNOSTICS);
    page.conclude(report, &digest::comparison_tally(report))
}

fn operator_row(outputs: &[OutputReport]) -> (Verdict, Vec<String>) {
    let cases = outputs.chunk_by(|left, right| left.case == right.case);
    let verdicts: Vec<Verdict> = cases.filter_map(|case| case.iter().map(HasVerdict::verdict).max()).collect();
    let (Summary { fail, error, skip, .. }, all) =
        (Summary::of(verdicts.iter().copied()), counted(verdicts.len() as u64, "case"));
    let used = outputs
        .iter()
        .filter_map(|output| output.metric("tolerance_used"))
        .map(|used| used.to_f64())
        .fold(0.0, f64::max);
    let mut standards: Vec<&str> = outputs.iter().filter_map(|output| output.standard.as_deref()).collect();
    standards.sort_unstable();
    standards.dedup();
    let parts = [
        Some(if fail > 0 { format!("{} of {all}", with_commas(fail)) } else { all }),
        (error > 0).then(|| format!("{} could not be checked", with_commas(error))),
        (skip > 0).then(|| format!("{} skipped", with_commas(skip))),
        (fail + error == 0 && used > 0.0)
            .then(|| format!("at most {} of the tolerance ({})", percent(used), comma_list(standards))),
    ];
    // A failure is a finding about the kernel, which a case that could not be checked must not hide.
    let verdict = if fail > 0 { Verdict::Fail } else { verdicts.into_iter().max().unwrap_or(Verdict::Skip) };
    let name = outputs[0].operator().unwrap_or_default().to_owned();
    (verdict, vec![verdict.to_string(), name, comma_list(parts.into_iter().flatten())])
}

fn failures(page: &mut Page, outputs: &[OutputReport], shrunk: Option<&ShrunkCase>) {
    let failed: Vec<&OutputReport> = outputs.iter().filter(|output| output.verdict == Verdict::Fail).collect();
    let Some(first) = failed.first() else { return };
    // Each reason gets a line before any gets a second.
    let mut seen = BTreeMap::new();
    let mut listed: Vec<(usize, &OutputReport)> = failed
        .iter()
        .map(|output| (*seen.entry(output.reason).and_modify(|count| *count += 1).or_insert(0), *output))
        .collect();
    listed.sort_by_key(|(turn, _)| *turn);
    let row = |(_, output): &(usize, &OutputReport)| {
        vec![
            output.title().trim_end_matches("/*").to_owned(),
            output.case_title.clone().unwrap_or_default(),
            output.message.clone(),
        ]
    };
    let rows: Vec<Vec<String>> = listed.iter().take(MAX_FAILURES_LISTED).map(row).collect();
    page.gap();
    Columns::lines(&rows, |_| false).iter().for_each(|line| page.line(line));
    if failed.len() > rows.len() {
        let more = with_commas((failed.len() - rows.len()) as u64);
        page.styled(&[(
            DIM,
            &format!(
                "  ... and {more} more; {} shows them all",
                by_front_end("--report FILE.html", "report.save(\"FILE.html\")")
            ),
        )]);
    }
    page.gap();
    let lines: Vec<_> = shrunk.map_or_else(|| detail::lines(first).collect(), |shrunk| shrunk_lines(shrunk, outputs));
    lines.iter().for_each(|(emphasis, line)| page.styled(&[(*emphasis, line)]));
}

/// What separates the failures, the smallest of them, and how to run it again.
pub(in crate::report) fn shrunk_lines(shrunk: &ShrunkCase, all: &[OutputReport]) -> Vec<(anstyle::Style, String)> {
    let mut lines =
        Vec::from_iter(shrunk.pattern.as_ref().map(|pattern| (BOLD, format!("every failing case has {pattern}"))));
    lines.push((BOLD, format!("smallest failing case: {}", shrunk.title)));
    lines.extend(shrunk.passing_neighbour.as_ref().map(|title| (PLAIN, format!("      this one passes: {title}"))));
    for output in shrunk.outputs.iter().filter(|output| output.verdict == Verdict::Fail) {
        let name = if output.name == "*" { String::new() } else { format!("{}: ", output.name) };
        lines.push((PLAIN, format!("  {name}{}", output.message)));
        if let (Some(worst), Some(dtype)) = (output.worst.first(), output.dtype) {
            let golden = if dtype.is_integer() { worst.golden } else { dtype.round_scalar(worst.golden) };
            let (actual, golden) = (dtype.display(worst.actual), dtype.display(golden));
            lines.push((
                PLAIN,
                format!("  {}{} is {actual}, and should be {golden}", output.name, bracketed(&worst.index)),
            ));
        }
        lines.extend(detail::causes(output).map(|cause| (BOLD, format!("  cause: {cause}"))));
        lines.extend(detail::stderr_lines(output).into_iter().map(|line| (PLAIN, line)));
    }
    // A few elements often show no pattern, where a larger case does.
    if shrunk.outputs.iter().all(|output| output.causes.is_empty())
        && let Some(output) = with_commonest_cause(shrunk, all)
    {
        let place = output.case_title.as_deref().unwrap_or_default();
        lines.push((BOLD, format!("  cause, at {place}: {}", output.causes[0].message)));
    }
    lines.extend(shrunk.repeat_command.as_ref().map(|command| (PLAIN, format!("  repeat it: {command}"))));
    lines
}

/// The smallest of the operator's outputs that have its most frequent cause.
fn with_commonest_cause<'a>(shrunk: &ShrunkCase, all: &'a [OutputReport]) -> Option<&'a OutputReport> {
    let mut by_kind: BTreeMap<&str, Vec<&OutputReport>> = BTreeMap::new();
    for output in all.iter().filter(|output| output.operator() == Some(&shrunk.op) && output.reason == shrunk.reason) {
        output.causes.iter().take(1).for_each(|cause| by_kind.entry(&cause.kind).or_default().push(output));
    }
    by_kind.into_values().max_by_key(Vec::len)?.into_iter().min_by_key(|output| output.compared)
}

/// The first warning of each kind, and how many more there are.
fn warnings(page: &mut Page, outputs: &[OutputReport]) {
    let mut by_code = BTreeMap::new();
    for output in outputs {
        for warning in &output.warnings {
            by_code.entry(&warning.code).or_insert((output, warning, 0)).2 += 1;
        }
    }
    if !by_code.is_empty() {
        page.gap();
    }
    for (code, (output, warning, count)) in by_code {
        let more = if count > 1 { format!(" and {} more", with_commas(count - 1)) } else { String::new() };
        page.styled(&[
            (YELLOW, &format!("warning[{code}] ")),
            (PLAIN, &format!("{}{more}: {}", output.title(), warning.message)),
        ]);
    }
}
