//! One self-contained page. The template escapes everything that it is given.

use std::io::{self, Write};

use askama::Template;

use super::charts::{self, Heat, Strip, Trace};
use super::text::page::BOLD;
use super::text::run::shrunk_lines;
use super::{detail, digest};
use crate::diagnostic::Verdict;
use crate::results::{HasVerdict, OutputReport, Report, ShrunkCase};
use crate::words::{printable, with_commas};

/// Later failures show the same facts as text, which keeps a page of thousands quick to open.
const MAX_DRAWN: usize = 200;
const MAX_OPENED: usize = 5;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml", whitespace = "minimize")]
struct Page<'a> {
    report: &'a Report,
    tally: String,
    diagnostics: Vec<(String, String)>,
    divergence: Option<String>,
    trace: Option<Trace>,
    /// Each operator whose failure was shrunk, with lines that are bold or not.
    shrunk: Vec<(&'a str, Vec<(bool, String)>)>,
    digests: Vec<digest::Table>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    output: &'a OutputReport,
    title: String,
    causes: Vec<String>,
    stderr: Option<String>,
    is_open: bool,
    drawing: Option<Drawing>,
    details: Option<String>,
}

struct Drawing {
    requirement: String,
    worst: Vec<Vec<String>>,
    nonfinite: String,
    /// A label, a count and a width in percent.
    bars: Vec<(String, String, f64)>,
    heat: Option<Heat>,
    strips: Vec<Strip>,
    /// The character map, for a saved report, which has no heat.
    lines: String,
}

mod filters {
    #[askama::filter_fn]
    pub(super) fn plain(text: impl std::fmt::Display, _: &dyn askama::Values) -> askama::Result<String> {
        Ok(super::printable(&text.to_string()).into_owned())
    }
}

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut outputs: Vec<&OutputReport> = report.outputs.iter().collect();
    let urgency = |output: &OutputReport| {
        (
            digest::diverges_first(report, output),
            output.verdict == Verdict::Fail,
            output.verdict.max(Verdict::Pass),
            output.has_warnings(),
        )
    };
    outputs.sort_by_key(|output| std::cmp::Reverse(urgency(output)));
    let mut failures = 0;
    let rows = outputs.into_iter().map(|output| {
        let has_details = output.verdict != Verdict::Pass && output.compared > 0;
        failures += usize::from(has_details || output.stderr.is_some());
        Row {
            output,
            title: output.title(),
            causes: detail::causes(output).collect(),
            stderr: output.stderr.as_ref().map(|text| text.lines().map(|line| printable(line) + "\n").collect()),
            is_open: match report.first_divergence {
                Some(_) => digest::diverges_first(report, output),
                None => failures <= MAX_OPENED && output.verdict == Verdict::Fail,
            },
            drawing: (has_details && failures <= MAX_DRAWN).then(|| draw(output)),
            details: (has_details && failures > MAX_DRAWN).then(|| detail::text(output)),
        }
    });
    let diagnostics =
        report.diagnostics.iter().map(|found| (format!("{}[{}]", found.severity, found.rule_id), found.to_string()));
    let page = Page {
        report,
        tally: digest::comparison_tally(report),
        diagnostics: diagnostics.collect(),
        divergence: digest::divergence(report),
        trace: Trace::of(report),
        shrunk: report.shrunk.iter().flatten().map(|case| (case.op.as_str(), shrunk(case, report))).collect(),
        digests: digest::tables(report),
        rows: rows.collect(),
    };
    out.write_all(page.render().map_err(io::Error::other)?.as_bytes())
}

fn shrunk(case: &ShrunkCase, report: &Report) -> Vec<(bool, String)> {
    shrunk_lines(case, &report.outputs).into_iter().map(|(style, line)| (style == BOLD, line)).collect()
}

fn draw(output: &OutputReport) -> Drawing {
    let tallest = output.histogram.iter().map(|bin| bin.count).max().unwrap_or(0);
    // On a logarithmic scale, or a few outliers among millions would not show.
    let width = |count: u64| ((count as f64).ln_1p() / (tallest.max(1) as f64).ln_1p() * 100.0).round();
    Drawing {
        requirement: detail::requirement(output).unwrap_or_default(),
        worst: detail::worst_rows(output),
        nonfinite: detail::nonfinite(output),
        bars: output
            .histogram
            .iter()
            .map(|bin| (bin.label.clone(), with_commas(bin.count), width(bin.count)))
            .collect(),
        heat: output.map.as_ref().and_then(|map| charts::heat(map, output.shape.as_deref().unwrap_or_default())),
        strips: output.map.iter().flat_map(|map| &map.axes).map(charts::strip).collect(),
        lines: output.map.iter().flat_map(|map| &map.lines).map(|line| printable(line) + "\n").collect(),
    }
}
