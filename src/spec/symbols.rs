//! `shape_constraints.symbols`: the named sizes that declared shapes use, such as `N`.

use super::Spec;
use crate::rule::Interval;
use crate::yaml::{Document, Field};

#[derive(Debug)]
pub(crate) struct Symbol<'a> {
    pub name: Field<'a>,
    /// The smallest and the largest size, both inclusive.
    pub range: Field<'a>,
}

impl Spec {
    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        Symbol::read_all(&self.document)
    }
}

impl<'a> Symbol<'a> {
    pub(super) fn read_all(document: &'a Document) -> impl Iterator<Item = Self> {
        let symbols = document.root_field().at("shape_constraints.symbols");
        symbols.entries().map(|(name, symbol)| Self { name, range: symbol.get("range") })
    }

    /// The sizes that the symbol may have, or `None` if its range is absent, malformed or empty.
    pub(crate) fn sizes(&self) -> Option<Interval> {
        size_range(&self.range).map(|(low, high)| Interval::new(low, high))
    }
}

/// Reads `[low, high]`, with a negative `low` raised to 0. `None` if the range is then empty.
pub(super) fn size_range(field: &Field<'_>) -> Option<(i128, i128)> {
    let (low, high) = field.as_int_pair()?;
    (low.max(0) <= high).then_some((low.max(0), high))
}
