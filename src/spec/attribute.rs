//! A declared attribute, and reading a value as its type.

use super::call::AttributeValue;
use super::constraint::Constraint;
use super::{Declaration, Inputs};
use crate::diagnostic::{Error, Result};
use crate::rule::{Interval, Literal, Size};
use crate::tensor::MAX_AXES;
use crate::words::excerpt;
use crate::yaml::{Document, Field, Node};

#[derive(Debug)]
pub(crate) struct Attribute {
    pub name: String,
    pub declaration: Declaration,
    pub value_type: ValueType,
    pub is_list: bool,
    pub(super) constraint: Option<Constraint>,
    pub default: Literal,
}

/// The type of a value, or of each item of a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueType {
    Int,
    Float,
    Bool,
    Text,
    /// An enum, or an unknown type. The value has the type that YAML gives it.
    Any,
}

impl Attribute {
    pub(super) fn read(declaration: &Declaration) -> Self {
        let declared = declaration.get("type").text();
        let listed = declared.strip_prefix("list[").and_then(|inner| inner.strip_suffix(']'));
        let value_type = ValueType::named(listed.unwrap_or(declared));
        let mut attribute = Self {
            name: declaration.name().to_owned(),
            declaration: declaration.clone(),
            value_type,
            is_list: listed.is_some(),
            constraint: Constraint::read(&declaration.constraint()),
            default: Literal::None,
        };
        // The format does not check a default against its type, so a rule may rely on the value as it is written.
        let written = declaration.get("default").node.filter(|node| !attribute.is_word_for_none(node));
        let default = written.and_then(|node| attribute.read_typed(node).or_else(|| read_untyped(node)));
        attribute.default = default.unwrap_or_else(|| attribute.unset());
        attribute
    }

    /// Reads a value from the user as the declared type.
    pub(super) fn value_of(&self, given: &AttributeValue) -> Result<Literal> {
        let (value, written) = match given {
            AttributeValue::Value(value) => return Ok(value.clone()),
            AttributeValue::Node(node) => (self.read_given(node), node.describe()),
            AttributeValue::Text(text) => (self.parse_given(text), format!("`{}`", excerpt(text))),
        };
        value.ok_or_else(|| {
            let declared = self.declaration.get("type").written().unwrap_or("scalar or list");
            Error::usage(format!("the attribute `{}` is of type {declared}, and {written} is not", self.name))
                .with_fix(format!("give a value such as `{}`", self.example()))
        })
    }

    /// Reads a value from the spec as the declared type.
    pub(crate) fn value_in(&self, field: &Field) -> Result<Literal> {
        field.node.map_or(Ok(Literal::None), |node| self.value_of(&AttributeValue::Node(node.clone())))
    }

    /// Its value in a call, whether or not that is legal.
    pub(crate) fn value_among(&self, given: &Inputs) -> Result<Literal> {
        let own = given.attributes.iter().rfind(|(name, _)| *name == self.name);
        own.map_or(Ok(self.default.clone()), |(_, value)| self.value_of(value))
    }

    /// Whether its `machine_constraint` allows this value at some rank.
    pub(crate) fn admits(&self, value: &Literal) -> bool {
        self.constraint.as_ref().is_none_or(|constraint| constraint.violation(value, 0..=MAX_AXES).is_none())
    }

    /// The input whose rank its limits speak of.
    pub(crate) fn target(&self) -> Option<&str> {
        self.constraint.as_ref()?.target.as_deref()
    }

    /// What its fixed limits allow an integer.
    pub(crate) fn integer_range(&self) -> Interval {
        self.constraint.as_ref().map_or(Interval::ANY, Constraint::integer_range)
    }

    /// Every legal value, if there are few.
    pub(crate) fn choices(&self) -> Vec<Literal> {
        self.few_values().into_iter().flatten().filter_map(|text| self.parse_given(&text)).collect()
    }

    /// Whether the default, if there is one, is of the declared type.
    pub(super) fn default_fits_type(&self) -> bool {
        self.declaration.get("default").node.is_none_or(|node| self.read_given(node).is_some())
    }

    /// Every legal value as YAML, for a bool, an enum or an integer that stands for one.
    pub(super) fn few_values(&self) -> Option<Vec<String>> {
        match self.value_type {
            _ if self.is_list => None,
            _ if self.value_type == ValueType::Bool || matches!(self.default, Literal::Bool(_)) => {
                Some(vec!["false".to_owned(), "true".to_owned()])
            }
            ValueType::Float if !self.declaration.constraint().values.exists() => None,
            _ => self.constraint.as_ref()?.few_values(),
        }
    }

    fn parse_given(&self, text: &str) -> Option<Literal> {
        let value = Document::parse(&self.name, text).ok().and_then(|document| self.read_given(&document.root));
        // A string need not be valid YAML: `*` or `a: b`.
        let is_string = !self.is_list && matches!(self.value_type, ValueType::Text | ValueType::Any);
        value.or_else(|| is_string.then(|| Literal::Text(text.into())))
    }

    /// Python's `None` is a string to YAML.
    fn is_word_for_none(&self, node: &Node) -> bool {
        let may_be_string = matches!(self.value_type, ValueType::Text | ValueType::Any);
        !may_be_string && node.as_str().is_some_and(|word| word.eq_ignore_ascii_case("none"))
    }

    fn read_given(&self, node: &Node) -> Option<Literal> {
        if node.is_null() || self.is_word_for_none(node) {
            return Some(self.unset());
        }
        let list_of_one = || self.value_type.read(node).map(|item| Literal::List([item].into()));
        self.read_typed(node).or_else(|| list_of_one().filter(|_| self.is_list))
    }

    fn read_typed(&self, node: &Node) -> Option<Literal> {
        if !self.is_list {
            return self.value_type.read(node);
        }
        let parsed = if node.items().is_some() { None } else { Some(parse_list(node.as_str()?)?) };
        let items = parsed.as_ref().unwrap_or(node).items()?.iter().map(|item| self.value_type.read(item));
        items.collect::<Option<_>>().map(Literal::List)
    }

    /// The value of the attribute when it has neither a default nor a given value.
    fn unset(&self) -> Literal {
        if self.is_list {
            return Literal::UnsetList(self.name.as_str().into());
        }
        if self.value_type != ValueType::Int {
            return Literal::None;
        }
        Literal::Unset(Size::symbol(&self.name, usize::MAX, self.integer_range()))
    }

    /// A value of the declared type, for a message.
    pub(super) fn example(&self) -> String {
        let item = match self.value_type {
            ValueType::Int => "2",
            ValueType::Float => "1e-5",
            ValueType::Bool => "true",
            ValueType::Text | ValueType::Any => "text",
        };
        if self.is_list { format!("[{item}, {item}]") } else { item.to_owned() }
    }
}

impl AttributeValue {
    /// The value with the type that YAML gives it. Python's `None` and tuples are understood too.
    pub(super) fn untyped(&self, name: &str) -> Result<Literal> {
        let value = match self {
            Self::Value(value) => Some(value.clone()),
            Self::Node(node) => read_untyped(node),
            Self::Text(text) if text.trim() == "None" => Some(Literal::None),
            Self::Text(text) => {
                match parse_list(text).or_else(|| Document::parse(name, text).ok().map(|document| document.root)) {
                    Some(node) => read_untyped(&node),
                    None => Some(Literal::Text(text.as_str().into())),
                }
            }
        };
        value.ok_or_else(|| {
            Error::usage(format!("the attribute `{name}` is a mapping"))
                .with_fix("give a number, a bool, a string or a list")
        })
    }
}

impl ValueType {
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "int64" | "int32" | "int" => Self::Int,
            "float32" | "float64" | "float" => Self::Float,
            "bool" => Self::Bool,
            "string" | "str" => Self::Text,
            _ => Self::Any,
        }
    }

    fn read(self, node: &Node) -> Option<Literal> {
        match self {
            Self::Int => node.as_int()?.try_into().ok().map(Literal::Int),
            Self::Float => node.as_f64().map(Literal::Float),
            Self::Bool => node
                .as_bool()
                .or(node.as_int().filter(|bit| matches!(bit, 0 | 1)).map(|bit| bit == 1))
                .map(Literal::Bool),
            Self::Text => node.written().map(|text| Literal::Text(text.into())),
            Self::Any => read_untyped(node),
        }
    }
}

/// Parses a list that is written as a string: `[2, 2]`, `(2, 2)` or `2,2`.
pub(super) fn parse_list(text: &str) -> Option<Node> {
    let inside = |(open, close): (char, char)| text.trim().strip_prefix(open)?.strip_suffix(close);
    let items = [('[', ']'), ('(', ')')].into_iter().find_map(inside).or(text.contains(',').then_some(text))?;
    Document::parse("", &format!("[{items}]")).ok().map(|document| document.root)
}

/// Reads a value with the type that YAML gives it. `None` for a mapping, which no rule can use.
pub(super) fn read_untyped(node: &Node) -> Option<Literal> {
    if let Some(items) = node.items() {
        return items.iter().map(read_untyped).collect::<Option<_>>().map(Literal::List);
    }
    let integer = || ValueType::Int.read(node);
    match node.as_str() {
        _ if node.is_null() => Some(Literal::None),
        Some(text) => integer().or_else(|| Some(Literal::Text(text.into()))),
        None => node.as_bool().map(Literal::Bool).or_else(integer).or_else(|| ValueType::Float.read(node)),
    }
}
