//! What a rule can see: inputs and attributes, each known in full, in part or not at all.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::shape::Dim;
use super::size::Size;
use crate::words::{bracketed, exact};

#[derive(Debug, Clone, Default)]
pub(crate) struct Scope<'a> {
    pub inputs: Vec<ScopeInput<'a>>,
    pub attributes: Vec<(&'a str, Literal)>,
    /// Adds up the steps of all runs, for a caller that makes so many runs that their total needs a limit too.
    pub step_counter: Option<&'a AtomicUsize>,
}

impl Literal {
    pub(crate) fn is_none(&self) -> bool {
        matches!(self, Self::None | Self::Unset(_) | Self::UnsetList(_))
    }
}

impl Scope<'_> {
    pub(crate) fn count_steps(&self, steps: usize) {
        if let Some(step_counter) = self.step_counter {
            step_counter.fetch_add(steps, Ordering::Relaxed);
        }
    }
}

/// Whether the call has an optional input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    #[default]
    Present,
    Absent,
    Unknown,
}

/// One input.
#[derive(Debug, Clone, Default)]
pub(crate) struct ScopeInput<'a> {
    pub name: &'a str,
    pub is_list: bool,
    pub presence: Presence,
    /// The symbolic shape, which is used when no shape is given.
    pub declared: &'a [Dim],
    /// Empty if none is given, and one for each member of a list.
    pub shapes: Vec<Vec<i64>>,
    /// Empty if none is given. A list has one for each member, or one for all.
    pub dtypes: Vec<&'a str>,
    /// The dtypes that it may have; empty if it may have any.
    pub dtype_set: &'a [String],
}

/// The value of an attribute, or a constant in a rule.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Literal {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
    List(Arc<[Literal]>),
    /// An integer attribute without a value. A rule may take it for `None`, or as a number for this symbol, but an
    /// answer that needs both is undecided.
    Unset(Size),
    /// The list attribute of this name, without a value. It is `None`, and whatever needs its items is undecided.
    UnsetList(Arc<str>),
}

impl Literal {
    pub(crate) fn to_text(&self) -> String {
        match self {
            Self::Float(value) => exact(*value),
            Self::Text(text) => text.to_string(),
            Self::List(items) => bracketed(items.iter().map(Self::to_text)),
            other => other.to_json().to_string(),
        }
    }

    /// A number that JSON lacks becomes a string, such as `"inf"`.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        match self {
            Self::None | Self::Unset(_) | Self::UnsetList(_) => serde_json::Value::Null,
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Float(value) if value.is_finite() => (*value).into(),
            Self::Float(value) => exact(*value).into(),
            Self::Text(text) => (**text).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
        }
    }
}
