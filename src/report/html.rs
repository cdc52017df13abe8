//! One self-contained page. The template escapes everything that it is given.

use std::io::{self, Write};

use askama::Template;

use super::{detail, digest};
use crate::diagnose::ErrorMap;
use crate::diagnostic::Verdict;
use crate::suite::{Judged, OutputReport, Report};
use crate::words::{counted, grouped, printable};

/// Later failures show the same facts as text, which keeps a page of thousands quick to open.
const MOST_DRAWN: usize = 200;
const MOST_OPENED: usize = 5;
const HEAT_LEVELS: u8 = 5;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml", whitespace = "minimize")]
struct Page<'a> {
    report: &'a Report,
    tally: String,
    diagnostics: Vec<(String, String)>,
    digests: Vec<digest::Table>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    output: &'a OutputReport,
    title: String,
    causes: Vec<String>,
    is_open: bool,
    drawing: Option<Drawing>,
    story: Option<String>,
}

struct Drawing {
    requirement: String,
    worst: Vec<Vec<String>>,
    nonfinite: String,
    /// A label, a count and a width in percent.
    bars: Vec<(String, String, f64)>,
    heat: Option<Heat>,
    /// The character map, for a saved report, which has no heat.
    lines: String,
}

struct Heat {
    caption: String,
    width: usize,
    height: usize,
    /// An SVG path for each level of density, the least first.
    paths: Vec<String>,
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
        (output.verdict == Verdict::Fail, output.verdict.max(Verdict::Pass), output.has_warnings())
    };
    outputs.sort_by_key(|output| std::cmp::Reverse(urgency(output)));
    let mut failures = 0;
    let rows = outputs.into_iter().map(|output| {
        let has_story = output.verdict != Verdict::Pass && output.compared > 0;
        failures += usize::from(has_story);
        Row {
            output,
            title: output.title(),
            causes: detail::causes(output).collect(),
            is_open: failures <= MOST_OPENED && output.verdict == Verdict::Fail,
            drawing: (has_story && failures <= MOST_DRAWN).then(|| draw(output)),
            story: (has_story && failures > MOST_DRAWN).then(|| detail::text(output)),
        }
    });
    let diagnostics =
        report.diagnostics.iter().map(|found| (format!("{}[{}]", found.severity, found.rule_id), found.to_string()));
    let page = Page {
        report,
        tally: digest::comparison_tally(report),
        diagnostics: diagnostics.collect(),
        digests: digest::tables(report),
        rows: rows.collect(),
    };
    out.write_all(page.render().map_err(io::Error::other)?.as_bytes())
}

fn draw(output: &OutputReport) -> Drawing {
    let tallest = output.histogram.iter().map(|bin| bin.count).max().unwrap_or(0);
    // On a logarithmic scale, or a few outliers among millions would not show.
    let width = |count: u64| ((count as f64).ln_1p() / (tallest.max(1) as f64).ln_1p() * 100.0).round();
    Drawing {
        requirement: detail::requirement(output).unwrap_or_default(),
        worst: detail::worst_rows(output),
        nonfinite: detail::nonfinite(output),
        bars: output.histogram.iter().map(|bin| (bin.label.clone(), grouped(bin.count), width(bin.count))).collect(),
        heat: output.map.as_ref().and_then(heat),
        lines: output.map.iter().flat_map(|map| &map.lines).map(|line| printable(line) + "\n").collect(),
    }
}

fn heat(map: &ErrorMap) -> Option<Heat> {
    let mut paths = vec![String::new(); HEAT_LEVELS.into()];
    let level = |share: &u8| share.div_ceil(u8::MAX / HEAT_LEVELS);
    for (y, row) in map.heat.iter().enumerate() {
        let mut x = 0;
        for run in row.chunk_by(|left, right| level(left) == level(right)) {
            if let Some(path) = level(&run[0]).checked_sub(1).map(|level| &mut paths[usize::from(level)]) {
                *path += &format!("M{x} {y}h{0}v1h-{0}z", run.len());
            }
            x += run.len();
        }
    }
    let caption = format!("{} of {}", counted(map.rows, "row"), grouped(map.columns));
    Some(Heat { caption, width: map.heat.first()?.len(), height: map.heat.len(), paths })
}
