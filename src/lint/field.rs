//! A place in a spec that may hold anything or nothing, so that a check needs no care for mistyped nodes.

use crate::diagnostic::{Source, Span};
use crate::spec::yaml::Node;
use crate::words::excerpt;

#[derive(Debug, Clone)]
pub(super) struct Field<'a> {
    /// `None` if it is absent or null.
    pub node: Option<&'a Node>,
    /// Such as `inputs[0].dtype_set`.
    pub path: String,
    /// The value's span, or else that of the nearest value around it.
    span: Span,
    key: Option<Span>,
}

impl<'a> Field<'a> {
    pub(super) fn root(node: &'a Node) -> Self {
        Self { node: Some(node), path: String::new(), span: node.span, key: None }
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
        Self { node, path, span: node.unwrap_or(key).span, key: Some(key.span) }
    }

    pub(super) fn get(&self, key: &str) -> Self {
        match self.pairs().iter().find(|(name, _)| name.written() == Some(key)) {
            Some(pair) => self.value_of(pair),
            None => Self { node: None, path: self.path_to(key), ..*self },
        }
    }

    /// Follows keys that are joined by dots.
    pub(super) fn at(&self, keys: &str) -> Self {
        keys.split('.').fold(self.clone(), |field, key| field.get(key))
    }

    /// Whether the key is there, even with a null value.
    pub(super) fn has_key(&self, key: &str) -> bool {
        self.pairs().iter().any(|(name, _)| name.written() == Some(key))
    }

    /// Each key of a mapping, as a field of its own, with its value.
    pub(super) fn entries(&self) -> impl Iterator<Item = (Self, Self)> + use<'a> {
        let mapping = self.clone();
        self.pairs().iter().map(move |pair| {
            let value = mapping.value_of(pair);
            (Self { node: Some(&pair.0), span: pair.0.span, ..value.clone() }, value)
        })
    }

    pub(super) fn item(&self, index: usize) -> Option<Self> {
        let item = self.list().get(index)?;
        let path = format!("{}[{index}]", self.path);
        Some(Self { node: Some(item).filter(|item| !item.is_null()), path, span: item.span, key: None })
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let list = self.clone();
        (0..).map_while(move |index| list.item(index))
    }

    pub(super) fn list(&self) -> &'a [Node] {
        self.node.and_then(Node::items).unwrap_or_default()
    }

    /// The scalars of a list.
    pub(super) fn words(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.list().iter().filter_map(Node::written)
    }

    pub(super) fn exists(&self) -> bool {
        self.node.is_some()
    }

    pub(super) fn is_list(&self) -> bool {
        self.node.and_then(Node::items).is_some()
    }

    pub(super) fn is_mapping(&self) -> bool {
        self.node.and_then(Node::entries).is_some()
    }

    pub(super) fn text(&self) -> Option<&'a str> {
        self.node?.written()
    }

    /// The text, or an empty one.
    pub(super) fn word(&self) -> &'a str {
        self.text().unwrap_or_default()
    }

    /// The value for a message.
    pub(super) fn shown(&self) -> String {
        self.text().map(quoted).or(self.node.map(Node::describe)).unwrap_or_else(|| "nothing".to_owned())
    }

    /// The `name` of an entry, for a message.
    pub(super) fn name(&self) -> String {
        quoted(self.get("name").text().unwrap_or(&self.path))
    }

    pub(super) fn is_true(&self) -> bool {
        self.node.and_then(Node::as_bool) == Some(true)
    }

    pub(super) fn int(&self) -> Option<i128> {
        self.node?.as_int()
    }

    pub(super) fn int_pair(&self) -> Option<(i128, i128)> {
        let [low, high] = self.list() else { return None };
        low.as_int().zip(high.as_int())
    }

    /// The bytes `inner` of this scalar's value.
    pub(super) fn part(&self, source: &Source, inner: Span) -> Self {
        Self { span: self.node.map_or(self.span, |node| node.locate(source, inner)), key: None, ..self.clone() }
    }

    /// What to underline: a value of many lines is stood for by its key, or else by its first line.
    pub(super) fn span(&self, source: &Source) -> Span {
        let text = source.text.get(self.span.start..self.span.end).unwrap_or_default();
        match text.trim_end().find('\n') {
            Some(end) => self.key.unwrap_or(Span::new(self.span.start, self.span.start + end)),
            None => self.span,
        }
    }
}

/// Text from a spec, in backticks and of limited length.
pub(super) fn quoted(text: &str) -> String {
    format!("`{}`", excerpt(text))
}
