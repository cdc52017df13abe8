//! What a rule can see: inputs and attributes, each known in full, in part or not at all.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::shape::Dim;
use super::size::Size;

#[derive(Debug, Clone, Default)]
pub(crate) struct Scope<'a> {
    pub inputs: Vec<Tensor<'a>>,
    pub attributes: Vec<(&'a str, Literal)>,
    /// Counts steps for a caller that asks so many questions that their sum needs a limit too.
    pub meter: Option<&'a AtomicUsize>,
}

impl Scope<'_> {
    pub(crate) fn charge(&self, steps: usize) {
        if let Some(meter) = self.meter {
            meter.fetch_add(steps, Ordering::Relaxed);
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    #[default]
    Present,
    Absent,
    Unknown,
}

/// One input.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tensor<'a> {
    pub name: &'a str,
    pub is_list: bool,
    pub presence: Presence,
    /// The shape to go by when none is given.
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
    /// An integer attribute without a value: `None`, except that as a size or in arithmetic it is this symbol.
    Unset(Size),
}
