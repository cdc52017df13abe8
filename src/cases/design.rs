//! What a case is, before it has values.

use super::Maker;
use super::claims::Claim;
use crate::dtype::Dtype;
use crate::rule::Literal;
use crate::spec::{AxisDomain, Inputs, ValuePattern};
use crate::tensor::element_count;
use crate::words::{bracketed, comma_list};
use crate::yaml::Node;

#[derive(Clone, Default)]
pub(crate) struct Design {
    /// The values depend on this and the seed alone.
    pub name: String,
    pub title: String,
    /// An input that is not here is absent.
    pub inputs: Vec<PlannedInput>,
    /// One that is not here is drawn from its `test_values`, or else has its default.
    pub attributes: Vec<(String, Literal)>,
    pub values: Values,
    /// Each input's name, and what overwrites its values.
    pub patterns: Vec<(String, ValuePattern)>,
    pub expected_error: Option<String>,
    /// What the spec expects of the outputs.
    pub claim: Option<Claim>,
    /// The `machine_check` that says so.
    pub machine_check: Option<Node>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct PlannedInput {
    pub name: String,
    pub dtype: Dtype,
    /// One for each member of a list, and otherwise just one.
    pub shapes: Vec<Vec<u64>>,
    pub is_list: bool,
}

/// How an input without `test_values` is filled.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Values {
    pub fill: Fill,
    /// Integers lie below this, as indices must.
    pub index_bound: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Fill {
    #[default]
    Unit,
    /// It shows a wrong epsilon.
    Small,
    /// It shows an overflow.
    Large,
    /// It shows a maximum that starts from 0.
    Negative,
    /// For a formula with a logarithm or a root.
    Positive,
}

impl Fill {
    pub(crate) fn name(self) -> &'static str {
        ["unit", "small", "large", "negative", "positive"][self as usize]
    }
}

impl Design {
    pub(crate) fn to_inputs(&self) -> Inputs {
        let members = self.inputs.iter().flat_map(|input| input.shapes.iter().map(move |shape| (input, shape)));
        let inputs = members.fold(Inputs::default(), |inputs, (input, shape)| {
            inputs.shape(&input.name, shape.clone()).dtype(&input.name, input.dtype)
        });
        self.attributes
            .iter()
            .fold(inputs, |inputs, (name, value)| inputs.attr_value(name, value.clone()))
            .others_absent()
    }

    pub(crate) fn elements(&self) -> u64 {
        self.inputs
            .iter()
            .flat_map(|input| &input.shapes)
            .fold(0, |total, shape| total.saturating_add(element_count(shape)))
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&Literal> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// Whether its values are ordinary ones, at unit scale.
    pub(crate) fn has_ordinary_values(&self) -> bool {
        matches!(self.values.fill, Fill::Unit | Fill::Positive) && self.patterns.is_empty()
    }

    /// `x float32[1, 65], axis=-1`.
    pub(crate) fn describe(&self) -> String {
        let inputs = self.inputs.iter().map(|input| {
            let shapes: Vec<String> = input.shapes.iter().map(bracketed).collect();
            format!("{} {}{}", input.name, input.dtype, shapes.join(" "))
        });
        let given = self.attributes.iter().filter(|(_, value)| !value.is_none());
        let attributes = given.map(|(name, value)| format!("{name}={}", value.to_text()));
        let values = (self.values.fill != Fill::Unit).then(|| format!("{} values", self.values.fill.name()));
        let patterns = self.patterns.iter().map(|(input, pattern)| format!("{input} with {pattern}"));
        comma_list(inputs.chain(attributes).chain(values).chain(patterns))
    }
}

impl<'a> Maker<'a> {
    /// The size of each symbol where it first occurs.
    pub(super) fn symbols_of(&self, design: &Design) -> Vec<(&'a str, u64)> {
        let mut symbols: Vec<(&str, u64)> = Vec::new();
        for domain in &self.inputs {
            let shape =
                design.inputs.iter().find(|input| input.name == domain.name).and_then(|input| input.shapes.first());
            for (axis, &size) in
                domain.axes.iter().rev().zip(shape.into_iter().flatten().rev()).collect::<Vec<_>>().into_iter().rev()
            {
                if let AxisDomain::Symbol(name, _) = *axis
                    && symbols.iter().all(|(known, _)| *known != name)
                {
                    symbols.push((name, size));
                }
            }
        }
        symbols
    }
}
