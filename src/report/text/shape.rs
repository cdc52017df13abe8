//! What `shape` prints for people.

use super::page::{BOLD, Columns, Page, TextStyle};
use crate::diagnostic::Verdict;
use crate::report::digest;
use crate::results::Report;
use crate::spec::{Axis, OutputShape, RankShape, ShapeBounds};
use crate::words::{bracketed, comma_list, counted};

/// A longer list shows its first lines and its last.
const MAX_LINES: usize = 6;

pub(crate) fn text(report: &Report<OutputShape>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    let specs: Vec<&[OutputShape]> = report.outputs.chunk_by(|left, right| left.spec == right.spec).collect();
    for outputs in &specs {
        let shown = outputs.iter().filter(|output| !style.quiet || output.verdict > Verdict::Pass);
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
            page.verdict_row(output.verdict, &columns, row);
            details.iter().for_each(|line| page.line(&format!("        {line}")));
        }
    }
    page.diagnostics(&report.diagnostics, report.strict, usize::MAX);
    page.conclude(report, &digest::tally(report, 0))
}

impl OutputShape {
    /// A headline such as `float32[...batch, M, N]  (optional)`, and lines of detail.
    pub(crate) fn summary(&self) -> (String, Vec<String>) {
        let dtype = self.dtype.as_deref().unwrap_or_default();
        let mut headline = match &self.shape {
            Some(shape) => format!("{dtype}{}", bracketed(shape)),
            None if dtype.is_empty() => self.without_shape().to_owned(),
            None => format!("{dtype}, {}", self.without_shape()),
        };
        let list = (self.role == "tensor_list").then(|| match (&self.members, &self.list_length) {
            (Some(members), _) => format!("a list of {}", counted(members.len() as u64, "tensor")),
            (None, Some(length)) => format!("a list whose length is {length}"),
            (None, None) => "a list".to_owned(),
        });
        let notes: Vec<String> = list.into_iter().chain(self.optional.then(|| "optional".to_owned())).collect();
        if !notes.is_empty() {
            headline = format!("{headline}  ({})", comma_list(notes));
        }
        let mut details = shortened(self.by_rank.iter().flatten().map(RankShape::line).collect());
        if self.shape.is_none() {
            let members = self.members.iter().flatten().enumerate();
            details.extend(shortened(
                members.map(|(member, shape)| format!("{}[{member}]: {}", self.name, bracketed(shape))).collect(),
            ));
        }
        details.extend(self.bounds.iter().flat_map(ShapeBounds::lines));
        details.extend(self.description.iter().flat_map(|text| text.lines()).map(str::to_owned));
        (headline, details)
    }

    fn without_shape(&self) -> &'static str {
        match self.verdict {
            _ if self.by_rank.is_some() => "shape turns on rank",
            _ if self.members.is_some() => "shape turns on the member",
            Verdict::Fail | Verdict::Error => "no shape",
            Verdict::Skip if self.kind == "data_dependent" => "shape turns on the data",
            Verdict::Skip => "shape is described in words",
            Verdict::Pass => "shape turns on what was not given",
        }
    }
}

impl RankShape {
    fn line(&self) -> String {
        let ranks = comma_list(self.ranks.iter().map(|(name, rank)| format!("rank({name}) = {rank}")));
        let shape = match (&self.members, &self.shape) {
            (Some(members), _) => comma_list(shortened(members.iter().map(bracketed).collect())),
            (None, Some(shape)) => bracketed(shape),
            (None, None) => "no shape".to_owned(),
        };
        format!("{ranks}: {shape}")
    }
}

impl ShapeBounds {
    fn lines(&self) -> impl Iterator<Item = String> {
        let elements = self.max_elements.iter().map(|most| match most {
            Axis::Size(most) => format!("at most {}", counted(*most, "element")),
            Axis::Symbolic(most) => format!("at most {most} elements"),
        });
        let rank = self.output_rank.iter().map(|rank| format!("rank at most {rank}"));
        let axes = self.static_dims.iter().map(|dim| format!("axis {} is {}", dim.axis, dim.value));
        Some(elements.chain(rank).chain(axes).collect::<Vec<_>>().join("; "))
            .filter(|line| !line.is_empty())
            .into_iter()
    }
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LINES {
        let hidden = MAX_LINES - 2..lines.len() - 1;
        let note = format!("... {} more, all in `--format json`", hidden.len());
        lines.splice(hidden, [note]);
    }
    lines
}
