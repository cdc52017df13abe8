//! What a user says about one call of an operator, before it is checked against a spec.

use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::rule::Literal;
use crate::yaml::Node;

/// The shapes, dtypes and attribute values of one call. Whatever is left out stays symbolic or takes its default.
#[derive(Debug, Default, Clone)]
#[non_exhaustive]
pub struct Inputs {
    pub(super) facts: Vec<(String, InputFact)>,
    pub(super) attributes: Vec<(String, AttributeValue)>,
    pub(super) others_absent: bool,
}

#[derive(Debug, Clone)]
pub(super) enum InputFact {
    Shape(Vec<u64>),
    Dtype(Dtype),
    Absent,
}

/// An attribute's value, whose type only the spec knows.
#[derive(Debug, Clone)]
pub(super) enum AttributeValue {
    Text(String),
    Node(Node),
    Value(Literal),
}

impl Inputs {
    /// Gives an input's shape. For a `tensor_list`, each call adds a member.
    pub fn shape(mut self, name: impl Into<String>, shape: impl Into<Vec<u64>>) -> Self {
        self.facts.push((name.into(), InputFact::Shape(shape.into())));
        self
    }

    /// Gives an input's dtype. The last call wins, unless a `tensor_list` gets one call for each member.
    pub fn dtype(mut self, name: impl Into<String>, dtype: Dtype) -> Self {
        self.facts.push((name.into(), InputFact::Dtype(dtype)));
        self
    }

    /// Says that an optional input is left out.
    pub fn absent(mut self, name: impl Into<String>) -> Self {
        self.facts.push((name.into(), InputFact::Absent));
        self
    }

    /// Gives an attribute's value, such as `-1`, `true` or `"[2, 2]"`. Its text is read as YAML, and as the
    /// attribute's declared type. The last call wins.
    pub fn attr(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.attributes.push((name.into(), AttributeValue::Text(value.to_string())));
        self
    }

    pub(crate) fn attr_node(mut self, name: impl Into<String>, value: Node) -> Self {
        self.attributes.push((name.into(), AttributeValue::Node(value)));
        self
    }

    /// Gives an attribute a value that is of its type already.
    pub(crate) fn attr_value(mut self, name: impl Into<String>, value: Literal) -> Self {
        self.attributes.push((name.into(), AttributeValue::Value(value)));
        self
    }

    /// Counts every optional input of which nothing is said as left out.
    pub(crate) fn others_absent(mut self) -> Self {
        self.others_absent = true;
        self
    }

    pub(crate) fn shapes_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a [u64]> {
        self.facts.iter().filter_map(move |(own, fact)| match fact {
            InputFact::Shape(shape) if own == name => Some(&shape[..]),
            _ => None,
        })
    }

    pub(crate) fn dtypes_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Dtype> {
        self.facts.iter().filter_map(move |(own, fact)| match fact {
            InputFact::Dtype(dtype) if own == name => Some(*dtype),
            _ => None,
        })
    }

    /// For a call with no spec: each attribute with the type that YAML gives it, and `None` for each absent input.
    pub(crate) fn untyped_values(&self) -> Result<Vec<(String, Literal)>> {
        let absent = self.facts.iter().filter(|(_, fact)| matches!(fact, InputFact::Absent));
        let attributes = self.attributes.iter().map(|(name, value)| Ok((name.clone(), value.untyped(name)?)));
        absent.map(|(name, _)| Ok((name.clone(), Literal::None))).chain(attributes).collect()
    }

    /// Whether no input and no attribute is named.
    pub(crate) fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.attributes.is_empty()
    }

    pub(crate) fn has_shapes(&self) -> bool {
        self.facts.iter().any(|(_, fact)| !matches!(fact, InputFact::Dtype(_)))
    }

    pub(crate) fn has_shapes_or_attributes(&self) -> bool {
        self.has_shapes() || !self.attributes.is_empty()
    }

    pub(crate) fn has_dtypes(&self) -> bool {
        self.facts.iter().any(|(_, fact)| matches!(fact, InputFact::Dtype(_)))
    }
}
