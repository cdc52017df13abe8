//! A place in a document, with its path. It may hold a value of any type, or none.

use std::sync::Arc;

use super::{FieldReader, Node};
use crate::diagnostic::{Diagnostic, Error, Reason, Source, Span};
use crate::words::excerpt;

/// Looking up a key never fails. If the key is absent, or this is not a mapping, the result is a field without a value,
/// which still has a path and a span for a diagnostic.
#[derive(Debug, Clone)]
pub(crate) struct Field<'a> {
    /// `None` if the value is absent or null.
    pub node: Option<&'a Node>,
    /// Such as `inputs[0].dtype_set`. It is empty for the root.
    pub path: String,
    source: &'a Arc<Source>,
    /// The value's span, or else that of the nearest value around it.
    span: Span,
    key_span: Option<Span>,
}

impl<'a> Field<'a> {
    pub(crate) fn new(source: &'a Arc<Source>, node: &'a Node, path: String) -> Self {
        Self { node: Some(node).filter(|node| !node.is_null()), path, source, span: node.span, key_span: None }
    }

    fn path_to(&self, key: &str) -> String {
        [self.path.as_str(), if self.path.is_empty() { "" } else { "." }, &excerpt(key)].concat()
    }

    fn pairs(&self) -> &'a [(Node, Node)] {
        self.node.and_then(Node::entries).unwrap_or_default()
    }

    fn value_of(&self, (key, value): &'a (Node, Node)) -> Self {
        let node = Some(value).filter(|value| !value.is_null());
        let path = self.path_to(key.written().unwrap_or_default());
        Self { node, path, source: self.source, span: node.unwrap_or(key).span, key_span: Some(key.span) }
    }

    /// Starts to read this mapping in a way that records which keys were read.
    pub(crate) fn reader(&self) -> FieldReader<'a> {
        FieldReader::new(self.clone())
    }

    pub(crate) fn get(&self, key: &str) -> Self {
        match self.pairs().iter().find(|(name, _)| name.written() == Some(key)) {
            Some(pair) => self.value_of(pair),
            None => Self { node: None, path: self.path_to(key), ..*self },
        }
    }

    /// Follows keys that are joined by dots.
    pub(crate) fn at(&self, keys: &str) -> Self {
        keys.split('.').fold(self.clone(), |field, key| field.get(key))
    }

    /// Whether the key is there, even with a null value.
    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.pairs().iter().any(|(name, _)| name.written() == Some(key))
    }

    /// Each key of a mapping, as a field of its own, with its value.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Self, Self)> + use<'a> {
        let mapping = self.clone();
        self.pairs().iter().map(move |pair| {
            let value = mapping.value_of(pair);
            (Self { node: Some(&pair.0), span: pair.0.span, ..value.clone() }, value)
        })
    }

    pub(crate) fn item(&self, index: usize) -> Option<Self> {
        Some(Self::new(self.source, self.item_nodes().get(index)?, format!("{}[{index}]", self.path)))
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let list = self.clone();
        (0..).map_while(move |index| list.item(index))
    }

    /// Empty if this is not a list.
    pub(crate) fn item_nodes(&self) -> &'a [Node] {
        self.node.and_then(Node::items).unwrap_or_default()
    }

    /// The text of each scalar in a list.
    pub(crate) fn item_texts(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.item_nodes().iter().filter_map(Node::written)
    }

    pub(crate) fn exists(&self) -> bool {
        self.node.is_some()
    }

    pub(crate) fn is_list(&self) -> bool {
        self.node.and_then(Node::items).is_some()
    }

    pub(crate) fn is_mapping(&self) -> bool {
        self.node.and_then(Node::entries).is_some()
    }

    /// A scalar as it was written, without its quotes.
    pub(crate) fn written(&self) -> Option<&'a str> {
        self.node?.written()
    }

    /// As [`Field::written`], but empty if this is not a scalar.
    pub(crate) fn text(&self) -> &'a str {
        self.written().unwrap_or_default()
    }

    /// The value for a message: a scalar in backticks, or words such as `a list`.
    pub(crate) fn quoted(&self) -> String {
        self.written().map(quoted).or(self.node.map(Node::describe)).unwrap_or_else(|| "nothing".to_owned())
    }

    pub(crate) fn is_true(&self) -> bool {
        self.node.and_then(Node::as_bool) == Some(true)
    }

    pub(crate) fn as_int(&self) -> Option<i128> {
        self.node?.as_int()
    }

    pub(crate) fn as_int_pair(&self) -> Option<(i128, i128)> {
        let [low, high] = self.item_nodes() else { return None };
        low.as_int().zip(high.as_int())
    }

    /// The same field, pointing only at the bytes `inner` of its text, such as one expression of a formula.
    pub(crate) fn part(&self, inner: Span) -> Self {
        let span = self.node.map_or(self.span, |node| node.locate(self.source, inner));
        Self { span, key_span: None, ..self.clone() }
    }

    /// What to underline. For a value of many lines, that is its key, or else its first line.
    pub(crate) fn span(&self) -> Span {
        let text = self.source.text.get(self.span.start..self.span.end).unwrap_or_default();
        match text.trim_end().find('\n') {
            Some(end) => self.key_span.unwrap_or(Span::new(self.span.start, self.span.start + end)),
            None => self.span,
        }
    }

    /// Whether the value has an anchor, as in `defaults: &name`, so that it may be read through an alias.
    pub(crate) fn has_anchor(&self) -> bool {
        let content = self.pairs().first().map_or(self.span.start, |(key, _)| key.span.start.max(self.span.start));
        let between = self.key_span.and_then(|key| self.source.text.get(key.end..content));
        between.is_some_and(|text| text.trim_start_matches([':', ' ']).starts_with('&'))
    }

    /// An error at this field.
    pub(crate) fn error(&self, reason: Reason, message: impl Into<String>, fix: impl Into<String>) -> Error {
        Error::caused_by(reason, self.place(Error::new(reason, message).with_fix(fix).into()))
    }

    /// Gives a diagnostic this field's path and place.
    pub(crate) fn place(&self, diagnostic: Diagnostic) -> Diagnostic {
        let path = if self.path.is_empty() { "<root>" } else { &self.path };
        Diagnostic { field_path: Some(path.to_owned()), ..diagnostic.at(self.source, self.span()) }
    }
}

/// Text from a document, in backticks and of limited length.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", excerpt(text))
}
