//! What a user says about one call of an operator, before it is held against a spec.

use super::yaml::Node;
use crate::dtype::Dtype;

/// The shapes, dtypes and attribute values of one call. Whatever is left out stays symbolic or takes its default.
#[derive(Debug, Default, Clone)]
#[non_exhaustive]
pub struct Inputs {
    pub(super) facts: Vec<(String, Fact)>,
    pub(super) settings: Vec<(String, Setting)>,
    pub(super) others_absent: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Fact {
    Shape(Vec<u64>),
    Dtype(Dtype),
    Absent,
}

/// An attribute's value, whose type only the spec knows.
#[derive(Debug, Clone)]
pub(super) enum Setting {
    Text(String),
    Node(Node),
}

impl Inputs {
    /// Gives an input's shape. For a `tensor_list`, each call adds a member.
    pub fn shape(mut self, name: impl Into<String>, shape: impl Into<Vec<u64>>) -> Self {
        self.facts.push((name.into(), Fact::Shape(shape.into())));
        self
    }

    /// Gives an input's dtype. The last call wins, unless a `tensor_list` gets one call for each member.
    pub fn dtype(mut self, name: impl Into<String>, dtype: Dtype) -> Self {
        self.facts.push((name.into(), Fact::Dtype(dtype)));
        self
    }

    /// Says that an optional input is left out.
    pub fn absent(mut self, name: impl Into<String>) -> Self {
        self.facts.push((name.into(), Fact::Absent));
        self
    }

    /// Gives an attribute's value, such as `-1`, `true` or `"[2, 2]"`. Its text is read as YAML, and as the
    /// attribute's declared type. The last call wins.
    pub fn attr(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.settings.push((name.into(), Setting::Text(value.to_string())));
        self
    }

    pub(crate) fn attr_node(mut self, name: impl Into<String>, value: Node) -> Self {
        self.settings.push((name.into(), Setting::Node(value)));
        self
    }

    /// Counts every optional input of which nothing is said as left out.
    pub(crate) fn others_absent(mut self) -> Self {
        self.others_absent = true;
        self
    }

    /// Whether no input and no attribute is named.
    pub(crate) fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.settings.is_empty()
    }

    pub(crate) fn has_shapes(&self) -> bool {
        self.facts.iter().any(|(_, fact)| !matches!(fact, Fact::Dtype(_)))
    }

    pub(crate) fn has_shapes_or_attributes(&self) -> bool {
        self.has_shapes() || !self.settings.is_empty()
    }

    pub(crate) fn has_dtypes(&self) -> bool {
        self.facts.iter().any(|(_, fact)| matches!(fact, Fact::Dtype(_)))
    }
}
