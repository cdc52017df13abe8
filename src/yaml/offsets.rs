//! From a place in a scalar's value to that place in the file.
//!
//! Indentation and folding change only white space, so the nth visible character of the value is the nth visible
//! character of the file's text, once quotes and escapes are accounted for.

use super::node::{Node, QuoteStyle};
use crate::diagnostic::{Source, Span};

impl Node {
    /// Where the bytes `inner` of this scalar's value were written. Anything but a scalar gives its whole span.
    pub(crate) fn locate(&self, source: &Source, inner: Span) -> Span {
        let (Some(scalar), Some(raw)) = (self.scalar(), source.text.get(self.span.start..self.span.end)) else {
            return self.span;
        };
        let visible_before = |offset: usize| {
            let before = &scalar.text[..scalar.text.floor_char_boundary(offset)];
            before.chars().filter(|letter| !letter.is_ascii_whitespace()).count()
        };
        // A place past the last character, such as an unexpected end, lands on that character.
        let first = visible_before(inner.start).min(visible_before(usize::MAX).saturating_sub(1));
        let count = visible_before(inner.end).saturating_sub(first).max(1);
        let pieces = visible_pieces(raw, scalar.style).skip(first).take(count);
        match pieces.reduce(Span::to) {
            Some(found) => Span::new(self.span.start + found.start, self.span.start + found.end),
            None => self.span,
        }
    }
}

/// The bytes of `raw` that make each visible character of the value.
fn visible_pieces(raw: &str, style: QuoteStyle) -> impl Iterator<Item = Span> {
    let quote = usize::from(matches!(style, QuoteStyle::SingleQuoted | QuoteStyle::DoubleQuoted));
    let mut position = quote;
    std::iter::from_fn(move || {
        loop {
            let rest = raw.get(position..raw.len().checked_sub(quote)?)?;
            let (length, is_visible) = match (style, rest.chars().next()?) {
                (QuoteStyle::SingleQuoted, '\'') => (2, true),
                (QuoteStyle::DoubleQuoted, '\\') => escape(rest)?,
                (_, letter) => (letter.len_utf8(), !letter.is_ascii_whitespace()),
            };
            position += length;
            if is_visible {
                return Some(Span::new(position - length, position));
            }
        }
    })
}

/// The length of the escape that `text` starts with, and whether it stands for a visible character.
fn escape(text: &str) -> Option<(usize, bool)> {
    let digits = match text.chars().nth(1)? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        letter => return Some((1 + letter.len_utf8(), !matches!(letter, 'n' | 't' | 'r' | 'f' | ' ' | '\t' | '\n'))),
    };
    let code = u32::from_str_radix(text.get(2..2 + digits)?, 16).ok()?;
    Some((2 + digits, !char::from_u32(code).is_some_and(|letter| letter.is_ascii_whitespace())))
}
