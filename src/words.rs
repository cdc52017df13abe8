//! Numbers, shapes and names as people read them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ffi::OsStr;
use std::fmt::{Display, Write};
use std::path::Path;

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 byte`, `2,048 bytes`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    let ending = match noun {
        _ if count == 1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A shape or an index: `[2, 3]`.
pub(crate) fn bracketed(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", joined(items))
}

/// `a, b or c`, cut short when the list is long.
pub(crate) fn series(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    const MOST: usize = 12;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > MOST {
        let more = items.split_off(MOST - 1).len();
        items.push(format!("{more} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Every digit that the value needs, with an exponent when it is very large or small.
pub(crate) fn exact(value: f64) -> String {
    match value.abs() {
        _ if value.is_nan() => "nan".to_owned(),
        size if size == 0.0 || size.is_infinite() || (1e-4..1e9).contains(&size) => format!("{value}"),
        _ => format!("{value:e}"),
    }
}

pub(crate) fn to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Three significant digits.
pub(crate) fn short(value: f64) -> String {
    exact(to_digits(value, 3))
}

/// A share as a percentage that never rounds to 0% or 100% unless it is exactly that.
pub(crate) fn percent(share: f64) -> String {
    let keeps_its_side = |rounded: &f64| (*rounded == 100.0) == (share == 1.0);
    let rounded = (2..12).map(|digits| to_digits(share * 100.0, digits)).find(keeps_its_side);
    format!("{}%", exact(rounded.unwrap_or(share * 100.0)))
}

/// Text from a file, with everything that could steer a terminal or start a new log line spelled out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::new();
    for letter in text.chars() {
        if is_unprintable(letter) {
            let _ = write!(safe, "{}", letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    Cow::Owned(safe)
}

/// Controls, line separators, direction overrides and the two code points that XML forbids.
pub(crate) fn is_unprintable(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// A path or a file's name as text.
pub(crate) trait Spelled: AsRef<OsStr> {
    /// Bytes that are not UTF-8 become `\xff` and the like, so that two different names never become one.
    fn spelled(&self) -> String {
        let mut text = String::new();
        for chunk in self.as_ref().as_encoded_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            let _ = chunk.invalid().iter().try_for_each(|byte| write!(text, "\\x{byte:02x}"));
        }
        text
    }
}

impl Spelled for OsStr {}
impl Spelled for Path {}

/// The start of a text that may be very long, for quoting in a message.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(60) {
        Some((end, _)) => Cow::Owned(format!("{}...", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Orders `y2` before `y10`.
pub(crate) fn natural_order(left: &str, right: &str) -> Ordering {
    fn pieces(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
            if !piece[0].is_ascii_digit() {
                return (piece[0], 0, piece);
            }
            let number = &piece[piece.iter().take_while(|&&digit| digit == b'0').count()..];
            (b'0', number.len(), number)
        })
    }
    pieces(left).cmp(pieces(right)).then_with(|| left.cmp(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([grouped(999), grouped(1000), grouped(20_480_000)], ["999", "1,000", "20,480,000"]);
        assert_eq!([short(4.1133), short(2.384e-7), short(120_000.0)], ["4.11", "2.38e-7", "120000"]);
        assert_eq!([counted(1, "byte"), counted(2, "mismatch")], ["1 byte", "2 mismatches"]);
    }

    #[test]
    fn a_share_near_the_whole_is_not_rounded_to_it() {
        assert_eq!(
            [percent(0.04), percent(0.99996), percent(1.0), percent(1.001)],
            ["4%", "99.996%", "100%", "100.1%"]
        );
    }

    #[test]
    fn digits_sort_by_value() {
        let mut names = ["y10", "y2", "x", "y02", "y"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["x", "y", "y02", "y2", "y10"]);
    }

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(printable("形\u{1b}[2J\n"), "形\\u{1b}[2J\\n");
    }
}
