//! One value of a document, and the lenient ways to read it.

use std::sync::Arc;

use crate::diagnostic::Span;
use crate::words::excerpt;

/// A value and its place. An alias shares the content and the span of its anchor.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub span: Span,
    pub(super) content: NodeContent,
}

#[derive(Debug, Clone)]
pub(super) enum NodeContent {
    Scalar(Arc<ScalarNode>),
    Sequence(Arc<[Node]>),
    Mapping(Arc<[(Node, Node)]>),
}

#[derive(Debug)]
pub(super) struct ScalarNode {
    pub text: String,
    pub style: QuoteStyle,
    pub value: ScalarValue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum QuoteStyle {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Block,
}

/// What a scalar means under YAML 1.2.
#[derive(Debug, Clone, Copy)]
pub(super) enum ScalarValue {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text,
}

impl Node {
    pub(super) fn null(span: Span) -> Self {
        let scalar = ScalarNode { text: String::new(), style: QuoteStyle::Plain, value: ScalarValue::Null };
        Self { span, content: NodeContent::Scalar(Arc::new(scalar)) }
    }

    pub(super) fn scalar(&self) -> Option<&ScalarNode> {
        match &self.content {
            NodeContent::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The value of a key, unless it is absent or null.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        let (_, value) = self.entries()?.iter().find(|(name, _)| name.written() == Some(key))?;
        (!value.is_null()).then_some(value)
    }

    /// The keys and values of a mapping, merged ones last.
    pub(crate) fn entries(&self) -> Option<&[(Node, Node)]> {
        match &self.content {
            NodeContent::Mapping(entries) => Some(entries),
            _ => None,
        }
    }

    pub(crate) fn items(&self) -> Option<&[Node]> {
        match &self.content {
            NodeContent::Sequence(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        self.scalar().is_some_and(|scalar| matches!(scalar.value, ScalarValue::Null))
    }

    /// Whether this is a scalar without quotes, whose type therefore depends on the YAML version.
    pub(crate) fn is_plain(&self) -> bool {
        self.scalar().is_some_and(|scalar| scalar.style == QuoteStyle::Plain)
    }

    /// A string. `yes` and `off` count, since they may be names.
    pub(crate) fn as_str(&self) -> Option<&str> {
        self.scalar().filter(|scalar| matches!(scalar.value, ScalarValue::Text)).map(|scalar| scalar.text.as_str())
    }

    /// Any scalar as it was written, without its quotes.
    pub(crate) fn written(&self) -> Option<&str> {
        self.scalar().map(|scalar| scalar.text.as_str())
    }

    /// An owned copy of [`Node::written`].
    pub(crate) fn text(&self) -> Option<String> {
        self.written().map(str::to_owned)
    }

    /// A bool, in the spellings of YAML 1.1 too.
    pub(crate) fn as_bool(&self) -> Option<bool> {
        let scalar = self.scalar()?;
        let is_one_of = |words: [&str; 3]| words.iter().any(|word| scalar.text.eq_ignore_ascii_case(word));
        match scalar.value {
            ScalarValue::Bool(value) => Some(value),
            ScalarValue::Text if is_one_of(["yes", "on", "true"]) => Some(true),
            ScalarValue::Text if is_one_of(["no", "off", "false"]) => Some(false),
            _ => None,
        }
    }

    /// An unquoted integer, in the spellings of YAML 1.1 too: `1_000`, and `010` for 8.
    pub(crate) fn as_int(&self) -> Option<i128> {
        let scalar = self.scalar()?;
        match scalar.value {
            ScalarValue::Int(value) => Some(value),
            ScalarValue::Text if self.is_plain() => {
                let digits = without_separators(&scalar.text)?;
                let is_octal = digits.trim_start_matches(['+', '-']).starts_with('0');
                i128::from_str_radix(&digits, if is_octal { 8 } else { 10 }).ok()
            }
            _ => None,
        }
    }

    /// Any number, quoted or not.
    pub(crate) fn as_f64(&self) -> Option<f64> {
        let scalar = self.scalar()?;
        match (scalar.value, self.as_int()) {
            (_, Some(value)) => Some(value as f64),
            (ScalarValue::Float(value), _) => Some(value),
            (ScalarValue::Text, _) => {
                let text = scalar.text.trim();
                without_separators(text).as_deref().unwrap_or(text).parse().ok()
            }
            _ => None,
        }
    }

    /// What this is, for a message: `a list`, or a scalar in backticks.
    pub(crate) fn describe(&self) -> String {
        match &self.content {
            _ if self.is_null() => "nothing".to_owned(),
            NodeContent::Scalar(scalar) if self.is_plain() => format!("`{}`", excerpt(&scalar.text)),
            NodeContent::Scalar(scalar) => format!("`\"{}\"`", excerpt(&scalar.text)),
            NodeContent::Sequence(_) => "a list".to_owned(),
            NodeContent::Mapping(_) => "a mapping".to_owned(),
        }
    }

    /// The value as Python's YAML reader gives it, except that `1e-4` is a number.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        if let Some(entries) = self.entries() {
            return entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), value.to_json())).collect();
        }
        if let Some(items) = self.items() {
            return items.iter().map(Self::to_json).collect();
        }
        let integer = self.as_int().and_then(|value| i64::try_from(value).ok());
        match (self.as_bool().filter(|_| self.is_plain()), integer, self.as_str()) {
            _ if self.is_null() => serde_json::Value::Null,
            (Some(flag), ..) => flag.into(),
            (_, Some(value), _) => value.into(),
            (_, _, Some(text)) => text.into(),
            // JSON has no NaN and no infinity, and to a schema they are just numbers.
            _ => self
                .as_f64()
                .filter(|value| !value.is_nan())
                .map_or(0.5, |value| value.clamp(f64::MIN, f64::MAX))
                .into(),
        }
    }
}

/// The text without `_`, if it starts like a number.
fn without_separators(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    unsigned.starts_with(|first: char| first.is_ascii_digit()).then(|| text.replace('_', ""))
}
