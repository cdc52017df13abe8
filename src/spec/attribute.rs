//! A declared attribute, and reading a value as its type.

use super::constraint::Constraint;
use super::given::Setting;
use super::section::Entry;
use super::yaml::{Document, Node};
use crate::diagnostic::{Error, Result};
use crate::rule::{Interval, Literal, Size};
use crate::words::excerpt;

#[derive(Debug)]
pub(super) struct Attribute {
    pub name: String,
    pub entry: Entry,
    element: Element,
    is_list: bool,
    pub constraint: Option<Constraint>,
    pub default: Literal,
}

/// The type of a value, or of each item of a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Element {
    Int,
    Float,
    Bool,
    Text,
    /// An enum, or an unknown type: whatever YAML makes of it.
    Any,
}

impl Attribute {
    pub(super) fn read(entry: Entry) -> Self {
        let declared = entry.word("type").unwrap_or_default();
        let listed = declared.strip_prefix("list[").and_then(|inner| inner.strip_suffix(']'));
        let element = match listed.unwrap_or(declared) {
            "int64" | "int32" | "int" => Element::Int,
            "float32" | "float64" | "float" => Element::Float,
            "bool" => Element::Bool,
            "string" | "str" => Element::Text,
            _ => Element::Any,
        };
        let (is_list, constraint) = (listed.is_some(), entry.get("machine_constraint").and_then(Constraint::read));
        let mut attribute =
            Self { name: entry.name.clone(), element, is_list, constraint, default: Literal::None, entry };
        // The format never holds a default to its type, and a rule may count on it as it is written.
        let default = attribute.entry.get("default").and_then(|node| attribute.typed(node).or_else(|| untyped(node)));
        attribute.default = default.unwrap_or_else(|| attribute.unset());
        attribute
    }

    /// A value from the user.
    pub(super) fn value_of(&self, setting: &Setting) -> Result<Literal> {
        let (value, written) = match setting {
            Setting::Node(node) => (self.given(node), node.describe()),
            Setting::Text(text) => (self.given_text(text), format!("`{}`", excerpt(text))),
        };
        value.ok_or_else(|| {
            let declared = self.entry.word("type").unwrap_or("scalar or list");
            Error::usage(format!("the attribute `{}` is of type {declared}, and {written} is not", self.name))
                .with_fix(format!("give a value such as `{}`", self.example()))
        })
    }

    /// Whether the default, if there is one, is of the declared type.
    pub(super) fn default_fits_type(&self) -> bool {
        self.entry.get("default").is_none_or(|node| self.given(node).is_some())
    }

    /// Every legal value as YAML, for a bool, an enum or an integer that stands for one.
    pub(super) fn few_values(&self) -> Option<Vec<String>> {
        match self.element {
            _ if self.is_list => None,
            Element::Bool => Some(vec!["false".to_owned(), "true".to_owned()]),
            Element::Float => None,
            Element::Int | Element::Text | Element::Any => self.constraint.as_ref()?.few_values(),
        }
    }

    fn given_text(&self, text: &str) -> Option<Literal> {
        let value = Document::parse(&self.name, text).ok().and_then(|document| self.given(&document.root));
        // A string need not be valid YAML: `*` or `a: b`.
        let is_string = !self.is_list && matches!(self.element, Element::Text | Element::Any);
        value.or_else(|| is_string.then(|| Literal::Text(text.into())))
    }

    fn given(&self, node: &Node) -> Option<Literal> {
        let may_be_string = matches!(self.element, Element::Text | Element::Any);
        if node.is_null() || !may_be_string && node.as_str().is_some_and(|word| word.eq_ignore_ascii_case("none")) {
            return Some(self.unset());
        }
        let list_of_one = || self.element.read(node).map(|item| Literal::List([item].into()));
        self.typed(node).or_else(|| list_of_one().filter(|_| self.is_list))
    }

    fn typed(&self, node: &Node) -> Option<Literal> {
        if !self.is_list {
            return self.element.read(node);
        }
        let spelled = if node.items().is_some() { None } else { Some(list_in(node.as_str()?)?) };
        let items = spelled.as_ref().unwrap_or(node).items()?.iter().map(|item| self.element.read(item));
        items.collect::<Option<_>>().map(Literal::List)
    }

    fn unset(&self) -> Literal {
        if self.element != Element::Int || self.is_list {
            return Literal::None;
        }
        let range = self.constraint.as_ref().map_or(Interval::ANY, Constraint::integer_range);
        Literal::Unset(Size::symbol(&self.name, usize::MAX, range))
    }

    pub(super) fn example(&self) -> String {
        let item = match self.element {
            Element::Int => "2",
            Element::Float => "1e-5",
            Element::Bool => "true",
            Element::Text | Element::Any => "text",
        };
        if self.is_list { format!("[{item}, {item}]") } else { item.to_owned() }
    }
}

impl Element {
    fn read(self, node: &Node) -> Option<Literal> {
        match self {
            Self::Int => node.as_int()?.try_into().ok().map(Literal::Int),
            Self::Float => node.as_f64().map(Literal::Float),
            Self::Bool => node
                .as_bool()
                .or(node.as_int().filter(|bit| matches!(bit, 0 | 1)).map(|bit| bit == 1))
                .map(Literal::Bool),
            Self::Text => node.written().map(|text| Literal::Text(text.into())),
            Self::Any => untyped(node),
        }
    }
}

/// The list that a string spells: `[2, 2]`, `(2, 2)` or `2,2`.
pub(crate) fn list_in(text: &str) -> Option<Node> {
    let inside = |(open, close): (char, char)| text.trim().strip_prefix(open)?.strip_suffix(close);
    let items = [('[', ']'), ('(', ')')].into_iter().find_map(inside).or(text.contains(',').then_some(text))?;
    Document::parse("", &format!("[{items}]")).ok().map(|document| document.root)
}

/// `None` for a mapping, which no rule can use.
pub(super) fn untyped(node: &Node) -> Option<Literal> {
    if let Some(items) = node.items() {
        return items.iter().map(untyped).collect::<Option<_>>().map(Literal::List);
    }
    let integer = || Element::Int.read(node);
    match node.as_str() {
        _ if node.is_null() => Some(Literal::None),
        Some(text) => integer().or_else(|| Some(Literal::Text(text.into()))),
        None => node.as_bool().map(Literal::Bool).or_else(integer).or_else(|| Element::Float.read(node)),
    }
}
