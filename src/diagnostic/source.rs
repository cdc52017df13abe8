//! A text file, and places in it.

use std::fmt;
use std::sync::OnceLock;

/// A range of bytes in a text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// From the start of this span to the end of `last`.
    pub(crate) fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }
}

/// A decoded text with `\n` line ends.
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    /// (offset, line, column) every few hundred bytes, so that many diagnostics in a large file stay cheap.
    milestones: OnceLock<Vec<(usize, usize, usize)>>,
}

impl Source {
    pub(crate) fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), milestones: OnceLock::new() }
    }

    /// The line and the column in characters, both from 1.
    pub(crate) fn position(&self, offset: usize) -> (usize, usize) {
        const STRIDE: usize = 512;
        let advance = |(from, line, column): (usize, usize, usize), to: usize| {
            let to = self.text.floor_char_boundary(to);
            self.text[from..to].chars().fold((to, line, column), |(_, line, column), letter| match letter {
                '\n' => (to, line + 1, 1),
                _ => (to, line, column + 1),
            })
        };
        let milestones = self.milestones.get_or_init(|| {
            let mut last = (0, 1, 1);
            let stops = (0..=self.text.len()).step_by(STRIDE);
            stops
                .map(|stop| {
                    last = advance(last, stop);
                    last
                })
                .collect()
        });
        let offset = offset.min(self.text.len());
        let (_, line, column) = advance(milestones[offset / STRIDE], offset);
        (line, column)
    }

    /// `spec.yaml:14`.
    pub(crate) fn cite(&self, span: Span) -> String {
        format!("{}:{}", self.name, self.position(span.start).0)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_far_into_a_file() {
        let source = Source::new("s", format!("a\n{}x\nz", "形".repeat(1000)));
        assert_eq!(source.position(0), (1, 1));
        assert_eq!(source.position(3002), (2, 1001));
        assert_eq!(source.position(usize::MAX), (3, 2));
    }
}
