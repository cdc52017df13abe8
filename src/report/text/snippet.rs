//! One diagnostic with the lines that it points at, drawn by miette.

use std::fmt;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan,
    SpanContents,
};

use crate::diagnostic::{Diagnostic, Severity, Source, Span};
use crate::words::{is_unprintable, printable};

/// The characters kept on each side of a label's start. miette panics on a label far into a long line.
const BEFORE: usize = 60;
const AFTER: usize = 100;

pub(super) fn render(diagnostic: &Diagnostic, color: bool) -> String {
    let theme = if color { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler =
        GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false).with_context_lines(0);
    let excerpt = diagnostic.source.as_ref().map(|source| Excerpt::new(source, diagnostic));
    let mut text = String::new();
    match handler.render_report(&mut text, &Rendered { diagnostic, excerpt }) {
        Ok(()) => text,
        Err(fmt::Error) => printable(&diagnostic.to_string()).into_owned(),
    }
}

/// The labelled lines of a file, cropped and made printable. The lines between them are left empty.
#[derive(Debug)]
struct Excerpt {
    name: String,
    text: String,
    first_line: usize,
    labels: Vec<LabeledSpan>,
    /// The diagnostic's own line and column. miette would count the column in bytes, and in the cropped line.
    position: (usize, usize),
}

impl Excerpt {
    fn new(source: &Source, diagnostic: &Diagnostic) -> Self {
        let mut labels: Vec<(usize, &(Span, String))> = diagnostic.labels.iter().enumerate().collect();
        labels.sort_by_key(|(_, (span, _))| span.start);
        let first_line = labels.first().map_or(1, |(_, (span, _))| source.position(span.start).0);
        let position = (diagnostic.line.unwrap_or(1), diagnostic.column.unwrap_or(1));
        let mut excerpt = Self {
            name: printable(&source.name).into_owned(),
            text: String::new(),
            first_line,
            labels: Vec::new(),
            position,
        };
        // The part of the file that was copied last, where it starts in the excerpt, and its line.
        let (mut copied, mut copied_at, mut line) = (0..0, 0, first_line);
        for (number, (span, caption)) in labels {
            let start = source.text.floor_char_boundary(span.start);
            if !copied.contains(&start) {
                let own_line = source.position(start).0;
                excerpt.text.push_str(&"\n".repeat(own_line - line));
                let before = source.text[..start].chars().rev().take_while(|&letter| letter != '\n').take(BEFORE);
                let after = source.text[start..].chars().take_while(|&letter| letter != '\n').take(AFTER);
                copied =
                    start - before.map(char::len_utf8).sum::<usize>()..start + after.map(char::len_utf8).sum::<usize>();
                let is_cropped = |outside: Option<char>| outside.is_some_and(|letter| letter != '\n');
                excerpt.text.push_str(if is_cropped(source.text[..copied.start].chars().next_back()) {
                    "..."
                } else {
                    ""
                });
                (copied_at, line) = (excerpt.text.len(), own_line);
                excerpt.text.push_str(&blotted(&source.text[copied.clone()]));
                excerpt.text.push_str(if is_cropped(source.text[copied.end..].chars().next()) { "... " } else { " " });
            }
            let end = source.text.floor_char_boundary(span.end.clamp(start, copied.end));
            let (place, caption) =
                ((copied_at + start - copied.start, (end - start).max(1)), Some(printable(caption).into_owned()));
            let label = if number == 0 { LabeledSpan::new_primary_with_span } else { LabeledSpan::new_with_span };
            excerpt.labels.push(label(caption.filter(|caption| !caption.is_empty()), place));
        }
        excerpt
    }
}

/// Replaces what a terminal would obey with as many bytes of `?`, so that offsets stay true.
fn blotted(text: &str) -> String {
    let blot = |letter: char| {
        if is_unprintable(letter) && letter != '\t' { "?".repeat(letter.len_utf8()) } else { letter.into() }
    };
    text.chars().map(blot).collect()
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (head, tail) = (self.text.get(..span.offset()), self.text.get(span.offset() + span.len()..));
        let (head, tail) = head.zip(tail).ok_or(MietteError::OutOfBounds)?;
        let start = head.rfind('\n').map_or(0, |at| at + 1);
        let end = self.text.len() - tail.len() + tail.find('\n').unwrap_or(tail.len());
        let line = self.first_line - 1 + head.matches('\n').count();
        let column = if line + 1 == self.position.0 { self.position.1 - 1 } else { head[start..].chars().count() };
        let lines = &self.text[start..end];
        let (name, place) = (self.name.clone(), (start..end).into());
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            lines.as_bytes(),
            place,
            line,
            column,
            lines.matches('\n').count(),
        )))
    }
}

#[derive(Debug)]
struct Rendered<'a> {
    diagnostic: &'a Diagnostic,
    excerpt: Option<Excerpt>,
}

impl fmt::Display for Rendered<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A diagnostic from a saved report has its place but not its file's text.
        if let (None, Some(file), Some(line)) = (&self.excerpt, &self.diagnostic.file, self.diagnostic.line) {
            write!(f, "{}:{line}: ", printable(file))?;
        }
        f.write_str(&printable(&self.diagnostic.message))
    }
}

impl std::error::Error for Rendered<'_> {}

impl miette::Diagnostic for Rendered<'_> {
    fn code(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(format!("{}[{}]", self.diagnostic.severity, printable(&self.diagnostic.rule_id))))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.diagnostic.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Info => miette::Severity::Advice,
        })
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(printable(self.diagnostic.suggested_fix.as_ref()?)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.excerpt.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.excerpt.as_ref()?.labels.iter().cloned()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_label_far_into_a_line_is_cropped_and_keeps_its_column() {
        let source = Arc::new(Source::new("s.yaml", format!("a: 1\nb: {}\u{1b}typo\n", "形".repeat(70_000))));
        let start = source.text.len() - 5;
        let text =
            render(&Diagnostic::error(crate::Reason::BadSpec, "bad").at(&source, Span::new(start, start + 4)), false);
        assert!(text.contains("s.yaml:2:70005") && text.contains("?typo") && text.len() < 1000, "{text}");
    }
}
