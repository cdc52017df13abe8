//! What values a spec allows its inputs and attributes, in the form that test cases are drawn from.

use std::ops::RangeInclusive;

use super::attribute::{ValueType, read_untyped};
use super::call::AttributeValue;
use super::input::DeclaredAxis;
use super::{Declaration, Inputs, Spec};
use crate::diagnostic::Result;
use crate::rule::{Interval, Literal};
use crate::tensor::MAX_AXES;
use crate::yaml::{Field, Node};

pub(crate) struct InputDomain<'a> {
    pub name: &'a str,
    pub declaration: &'a Declaration,
    /// The ranks to try. Without a `rank_range`, a folded prefix gets up to three axes.
    pub ranks: RangeInclusive<usize>,
    /// The name of its folded prefix, which is empty if it has none.
    pub prefix: &'a str,
    pub axes: Vec<AxisDomain<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) enum AxisDomain<'a> {
    Constant(u64),
    Symbol(&'a str, Interval),
}

pub(crate) struct AttributeDomain<'a> {
    pub name: &'a str,
    pub declaration: &'a Declaration,
    pub default: Literal,
    pub value_type: ValueType,
    pub is_list: bool,
    /// Every legal value, if there are few.
    pub choices: Option<Vec<Literal>>,
    /// What its fixed limits allow an integer.
    pub range: Interval,
    /// It is an axis, of the input with this name or else of the first.
    pub axis_of: Option<Option<&'a str>>,
    spec: &'a Spec,
}

impl Spec {
    pub(crate) fn input_domains(&self) -> Result<Vec<InputDomain<'_>>> {
        let domains = self.inputs.complete()?.iter().map(|input| {
            let symbolic = input.symbolic.as_ref();
            let axes = symbolic.iter().flat_map(|symbolic| &symbolic.axes).map(|(axis, _)| match axis {
                DeclaredAxis::Constant(size) => AxisDomain::Constant(*size as u64),
                DeclaredAxis::Symbol(name, range) => AxisDomain::Symbol(name, *range),
            });
            let (least, greatest) = (*input.ranks.start(), *input.ranks.end());
            let ranks = match (input.declaration.get("rank_range").exists(), symbolic) {
                (true, _) => least..=greatest,
                (false, Some(_)) => least.max(greatest.min(1))..=greatest.min(least + 3),
                (false, None) => 1..=3,
            };
            let prefix = symbolic.and_then(|symbolic| symbolic.prefix.as_deref()).unwrap_or_default();
            InputDomain { name: &input.name, declaration: &input.declaration, ranks, prefix, axes: axes.collect() }
        });
        Ok(domains.collect())
    }

    pub(crate) fn attribute_domains(&self) -> Result<Vec<AttributeDomain<'_>>> {
        let domains = self.attributes.complete()?.iter().map(|attribute| {
            let (constraint, written) = (attribute.constraint.as_ref(), attribute.declaration.constraint());
            let parse = |text: String| attribute.value_of(&AttributeValue::Text(text)).ok();
            let is_named_as_axis =
                matches!(attribute.name.as_str(), "axis" | "dim" | "axes" | "dims") && constraint.is_none();
            let is_axis = written.kind.text().ends_with("relative_to_rank")
                || written.limits().iter().any(|limit| limit.text().contains("rank("));
            AttributeDomain {
                name: &attribute.name,
                declaration: &attribute.declaration,
                default: attribute.default.clone(),
                value_type: attribute.value_type,
                is_list: attribute.is_list,
                choices: attribute
                    .few_values()
                    .filter(|_| !is_axis)
                    .map(|values| values.into_iter().filter_map(parse).collect()),
                range: constraint.map_or(Interval::ANY, |constraint| constraint.integer_range()),
                axis_of: (is_axis || is_named_as_axis)
                    .then(|| constraint.and_then(|constraint| constraint.target.as_deref())),
                spec: self,
            }
        });
        Ok(domains.collect())
    }

    /// The value of every attribute in a call, whether or not it is legal.
    pub(crate) fn attribute_values(&self, given: &Inputs) -> Result<Vec<(String, Literal)>> {
        let values = self.attributes.complete()?.iter().map(|attribute| {
            let own = given.attributes.iter().rfind(|(name, _)| *name == attribute.name);
            let value = own.map_or(Ok(attribute.default.clone()), |(_, value)| attribute.value_of(value))?;
            Ok((attribute.name.clone(), value))
        });
        values.collect()
    }

    /// The `test_values` of a symbol.
    pub(crate) fn symbol_test_values(&self, name: &str) -> Field<'_> {
        self.root().at("shape_constraints.symbols").get(name).get("test_values")
    }
}

impl<'a> InputDomain<'a> {
    pub(crate) fn symbols(&self) -> impl Iterator<Item = &'a str> {
        self.axes.iter().filter_map(|axis| if let AxisDomain::Symbol(name, _) = *axis { Some(name) } else { None })
    }
}

impl AttributeDomain<'_> {
    /// Whether the spec says `default: null`, so that a call may leave it unset.
    pub(crate) fn may_be_null(&self) -> bool {
        self.default.is_none() && self.declaration.field().has_key("default")
    }

    /// Whether its `machine_constraint` allows this value at some rank.
    pub(crate) fn admits(&self, value: &Literal) -> bool {
        let constraint = self.spec.attributes.get(self.name).and_then(|attribute| attribute.constraint.as_ref());
        constraint.is_none_or(|constraint| constraint.violation(value, 0..=MAX_AXES).is_none())
    }

    /// A value from the spec, as the attribute's type.
    pub(crate) fn read(&self, node: &Node) -> Result<Literal> {
        match self.spec.attributes.get(self.name) {
            Some(attribute) => attribute.value_of(&AttributeValue::Node(node.clone())),
            None => Ok(read_untyped(node).unwrap_or(Literal::None)),
        }
    }
}
