//! Writes YAML values on one line each, in forms that readers of YAML 1.1 and 1.2 take alike.
//!
//! `serde_yaml` would put each size of a shape on a line of its own, and writes `1e-6`, which PyYAML takes for a string.

use super::Node;
use crate::words::{bracketed, comma_list, is_unprintable};

pub(crate) fn string(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "yes", "no", "on", "off", "null", "inf", "nan"];
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_word && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text)) {
        return text.to_owned();
    }
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if is_unprintable(letter) || letter.is_control() => format!("\\U{:08x}", u32::from(letter)),
        _ => letter.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub(crate) fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e') {
        _ if number.is_nan() => ".nan".to_owned(),
        _ if number.is_infinite() => text.replace("inf", ".inf"),
        Some((digits, exponent)) => {
            let point = if digits.contains('.') { "" } else { ".0" };
            format!("{digits}{point}e{}{exponent}", if exponent.starts_with('-') { "" } else { "+" })
        }
        None => text,
    }
}

pub(crate) fn node(value: &Node) -> String {
    if let Some(entries) = value.entries() {
        return format!(
            "{{{}}}",
            comma_list(entries.iter().map(|(key, value)| format!("{}: {}", node(key), node(value))))
        );
    }
    let list = value.items().map(|items| bracketed(items.iter().map(node)));
    let number = || value.as_int().map(|number| number.to_string()).or(value.as_f64().map(float));
    let text = || value.as_str().map(string).or(value.as_bool().map(|flag| flag.to_string()));
    list.or_else(number).or_else(text).unwrap_or_else(|| "null".to_owned())
}

/// A mapping at the top of a file, whose values are YAML already.
pub(crate) fn section<'a>(key: &str, entries: impl Iterator<Item = (&'a String, String)>) -> String {
    let lines: String = entries.map(|(name, value)| format!("\n  {}: {value}", string(name))).collect();
    format!("{key}:{}", if lines.is_empty() { " {}" } else { &lines })
}

#[cfg(test)]
mod tests {
    use super::super::Document;

    #[test]
    fn what_is_written_reads_back() {
        for text in ["x", "no", "", "1e5", "a: b # c", "\"\\\n\t\u{85}\u{2028}", "整张量"] {
            assert_eq!(Document::parse("", &super::string(text)).unwrap().root.as_str(), Some(text));
        }
        for (number, text) in [(1e-6, "1.0e-6"), (1.5e300, "1.5e+300"), (2.0, "2.0"), (f64::NEG_INFINITY, "-.inf")] {
            assert_eq!(super::float(number), text);
            assert_eq!(Document::parse("", text).unwrap().root.as_f64(), Some(number));
        }
    }
}
