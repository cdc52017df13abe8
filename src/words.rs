//! Numbers, shapes and names as people read them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ffi::OsStr;
use std::fmt::{Display, Write};
use std::path::Path;

/// `1234567` as `1,234,567`.
pub(crate) fn with_commas(count: u64) -> String {
    thousands::Separable::separate_with_commas(&count)
}

/// `1 byte`, `2,048 bytes`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    let ending = match noun {
        _ if count == 1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", with_commas(count))
}

pub(crate) fn comma_list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A shape or an index: `[2, 3]`.
pub(crate) fn bracketed(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", comma_list(items))
}

/// What a proof calls the output of this name. "The output" would deny that only a gradient is wrong.
pub(crate) fn output_noun(name: &str) -> String {
    if name.ends_with(".grad") { format!("`{name}`") } else { "the output".to_owned() }
}

/// `a, b or c`, cut short when the list is long.
pub(crate) fn series(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    series_of_at_most(12, items, conjunction)
}

pub(crate) fn series_of_at_most(
    max_shown: usize,
    items: impl IntoIterator<Item = impl Display>,
    conjunction: &str,
) -> String {
    let mut rest = items.into_iter();
    let mut items: Vec<String> = rest.by_ref().take(max_shown).map(|item| item.to_string()).collect();
    if let more @ 1.. = rest.count() {
        items[max_shown - 1] = format!("{} more", more + 1);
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

pub(crate) fn round_to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Three significant digits.
pub(crate) fn short(value: f64) -> String {
    exact(round_to_digits(value, 3))
}

/// A share as a percentage that never rounds to 0% or 100% unless it is exactly that.
pub(crate) fn percent(share: f64) -> String {
    let keeps_its_side = |rounded: &f64| (*rounded == 100.0) == (share == 1.0);
    let rounded = (2..12).map(|digits| round_to_digits(share * 100.0, digits)).find(keeps_its_side);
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
pub(crate) trait DisplayEscaped: AsRef<OsStr> {
    /// Bytes that are not UTF-8 become `\xff` and the like, so that two different names never become one.
    fn display_escaped(&self) -> String {
        let mut text = String::new();
        for chunk in self.as_ref().as_encoded_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            let _ = chunk.invalid().iter().try_for_each(|byte| write!(text, "\\x{byte:02x}"));
        }
        text
    }
}

impl DisplayEscaped for OsStr {}
impl DisplayEscaped for Path {}

/// The start of a text that may be very long, for quoting in a message.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(60) {
        Some((end, _)) => Cow::Owned(format!("{}...", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Whether a text is words for people, and not code. Code has no two names or numbers with only a space between them.
pub(crate) fn reads_as_prose(text: &str) -> bool {
    const KEYWORDS: [&str; 8] = ["and", "or", "not", "in", "is", "if", "else", "for"];
    let is_outside_word = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let is_word = |word: &str| !word.is_empty() && !KEYWORDS.iter().any(|own| own.eq_ignore_ascii_case(word));
    let parts: Vec<&str> = text.split_whitespace().collect();
    text.contains(|letter: char| letter.is_alphabetic() && !letter.is_ascii())
        || parts.windows(2).any(|pair| {
            pair[0].trim_end_matches([')', ']']).rsplit(is_outside_word).next().is_some_and(is_word)
                && pair[1].split(is_outside_word).next().is_some_and(is_word)
        })
}

/// What a member of a list of tensors is called in files, variables and reports.
pub(crate) fn member_name(list: &str, number: impl Display) -> String {
    format!("{list}_{number}")
}

/// CI runners obey a line of a log that holds `##[` or `##vso[` anywhere.
pub(crate) fn without_log_commands(text: &str) -> String {
    text.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// Orders `y2` before `y10`.
pub(crate) fn natural_order(left: &str, right: &str) -> Ordering {
    alphanumeric_sort::compare_str(left, right).then_with(|| left.cmp(right))
}

/// One argument of a command that a reader may paste into a shell.
pub(crate) fn shell_word(text: &str) -> String {
    // shlex quotes these too, although no shell gives them a meaning inside an argument.
    if !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-./=,:+@".contains(letter)) {
        return text.to_owned();
    }
    if !text.contains(is_unprintable) {
        return shlex::try_quote(text).map(Cow::into_owned).unwrap_or_default();
    }
    // Only this form of quotes can spell out a line break, as in the script of `python -c`.
    format!("$'{}'", text.as_bytes().escape_ascii())
}

/// `1.5 GiB`.
pub(crate) fn byte_size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_number_of_hashes_starts_a_log_command() {
        assert_eq!(without_log_commands("###[error] ##vso[x]"), "### [error] ## vso[x]");
    }

    #[test]
    fn numbers_read_well() {
        assert_eq!([with_commas(999), with_commas(1000), with_commas(20_480_000)], ["999", "1,000", "20,480,000"]);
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
        assert_eq!(names, ["x", "y", "y2", "y02", "y10"]);
    }

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(printable("形\u{1b}[2J\n"), "形\\u{1b}[2J\\n");
    }
}
