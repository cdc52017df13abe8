//! Lines, columns and colour for text that a terminal or a CI log shows.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::snippet;
use crate::diagnostic::{Diagnostic, Severity, Verdict, by_front_end};
use crate::results::Report;
use crate::words::{counted, printable, without_log_commands};

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct TextStyle {
    pub color: bool,
    /// Only failures and the last line.
    pub quiet: bool,
}

pub(in crate::report) const BOLD: Style = Style::new().bold();
pub(in crate::report) const DIM: Style = Style::new().dimmed();
pub(in crate::report) const PLAIN: Style = Style::new();
pub(in crate::report) const YELLOW: Style = AnsiColor::Yellow.on_default();

fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => AnsiColor::Green.on_default(),
        Verdict::Skip => DIM,
        Verdict::Fail => AnsiColor::Red.on_default().bold(),
        Verdict::Error => AnsiColor::Magenta.on_default().bold(),
    }
}

pub(in crate::report) const MAX_DIAGNOSTICS: usize = 20;

/// A name longer than this pushes its own line out, and not every other line.
const MAX_COLUMN_WIDTH: usize = 48;

pub(super) struct Page {
    style: TextStyle,
    text: String,
}

impl Page {
    pub(super) fn new(style: TextStyle) -> Self {
        Self { style, text: String::new() }
    }

    /// One line of styled pieces.
    pub(super) fn styled(&mut self, pieces: &[(Style, &str)]) {
        let start = self.text.len();
        for (emphasis, piece) in pieces {
            let piece = printable(piece);
            match self.style.color && *emphasis != PLAIN {
                true => self.text.extend([emphasis.to_string().as_str(), &piece, &format!("{emphasis:#}")]),
                false => self.text.push_str(&piece),
            }
        }
        self.text.truncate(start + self.text[start..].trim_end().len());
        self.end_line(start);
    }

    pub(super) fn line(&mut self, text: &str) {
        self.styled(&[(PLAIN, text)]);
    }

    /// A row whose first cell is this verdict.
    pub(super) fn verdict_row(&mut self, verdict: Verdict, columns: &Columns, row: &[String]) {
        self.styled(&[(style_of(verdict), &columns.cell(0, &row[0])), (PLAIN, &columns.join(row, 1))]);
    }

    /// GitHub also obeys a line that starts with `::`.
    fn end_line(&mut self, start: usize) {
        let line = &self.text[start..];
        if line.trim_start().starts_with("::") || line.contains("##") {
            let harmless = without_log_commands(&line.replacen("::", ": :", 1));
            self.text.replace_range(start.., &harmless);
        }
        self.text.push('\n');
    }

    /// A blank line, unless the page is empty or ends with one.
    pub(super) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Shows the most severe `max_shown` of them with their places, and counts the rest.
    pub(super) fn diagnostics(&mut self, diagnostics: &[Diagnostic], strict: bool, max_shown: usize) {
        let matters = |found: &&Diagnostic| !self.style.quiet || found.verdict(strict) != Verdict::Pass;
        let mut shown: Vec<&Diagnostic> = diagnostics.iter().filter(matters).collect();
        if shown.len() > max_shown {
            shown.sort_by_key(|found| found.severity != Severity::Error);
        }
        for found in shown.iter().take(max_shown) {
            self.gap();
            for line in snippet::render(found, self.style.color).lines().filter(|line| !line.trim().is_empty()) {
                let start = self.text.len();
                self.text.push_str(line.trim_end());
                self.end_line(start);
            }
        }
        if shown.len() > max_shown {
            self.gap();
            self.line(&format!(
                "... and {}, all in {}",
                counted((shown.len() - max_shown) as u64, "more diagnostic"),
                by_front_end("--format json", "report.to_dict()")
            ));
        }
    }

    /// Ends the page with a run's tally and its time.
    pub(super) fn conclude<Output>(mut self, report: &Report<Output>, tally: &str) -> String {
        let elapsed = match report.elapsed_ms {
            0 => "under 1 ms".to_owned(),
            milliseconds @ ..1000 => format!("{milliseconds} ms"),
            milliseconds => format!("{:.1} s", milliseconds as f64 / 1000.0),
        };
        self.gap();
        self.styled(&[(style_of(report.verdict), tally), (PLAIN, &format!(" in {elapsed}"))]);
        self.finish()
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}

/// Pads cells so that they line up. A row may have fewer cells than the others, and its last one is never padded.
pub(in crate::report) struct Columns {
    widths: Vec<usize>,
    /// Whether each column is of numbers, which line up on the right.
    numeric: fn(usize) -> bool,
}

impl Columns {
    pub(super) fn of<'a>(rows: impl IntoIterator<Item = &'a Vec<String>>, numeric: fn(usize) -> bool) -> Self {
        let mut widths = Vec::new();
        for row in rows {
            widths.resize(widths.len().max(row.len()), 0);
            for (column, cell) in
                row.iter().enumerate().filter(|(column, _)| column + 1 < row.len() || numeric(*column))
            {
                widths[column] = widths[column].max(printable(cell).width().min(MAX_COLUMN_WIDTH));
            }
        }
        Self { widths, numeric }
    }

    fn cell(&self, column: usize, cell: &str) -> String {
        let padding = " ".repeat(self.widths[column].saturating_sub(printable(cell).width()));
        if (self.numeric)(column) { [&padding, cell, "  "].concat() } else { [cell, &padding, "  "].concat() }
    }

    /// The cells from column `first` on.
    pub(super) fn join(&self, row: &[String], first: usize) -> String {
        let mut line: String =
            row.iter().enumerate().skip(first).map(|(column, cell)| self.cell(column, cell)).collect();
        line.truncate(line.trim_end().len());
        line
    }

    /// Every row as an indented line.
    pub(in crate::report) fn lines(rows: &[Vec<String>], numeric: fn(usize) -> bool) -> Vec<String> {
        let columns = Self::of(rows, numeric);
        rows.iter().map(|row| format!("  {}", columns.join(row, 0))).collect()
    }
}
