//! What a case is, before it has values.

use super::Maker;
use super::claims::Claim;
use crate::dtype::Dtype;
use crate::rule::{Interval, Literal};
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
    /// How many of [`MAX_DAMPING`] steps small or large values are moved towards 1, so that the results fit.
    pub damping: u8,
    /// For a formula with a logarithm or a root.
    pub is_positive: bool,
    /// Indices and lengths lie below this.
    pub index_bound: u64,
    /// Every wide integer is taken for an index, in case the formula's text hides that it is one.
    pub has_only_indices: bool,
}

pub(super) const MAX_DAMPING: u8 = 6;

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
    /// A few whole numbers, for a formula such as `a == b`, whose result on any others is constant.
    Whole,
}

impl Values {
    /// Such as `large positive`.
    pub(crate) fn name(self) -> String {
        let fill = ["unit", "small", "large", "negative", "whole"][self.fill as usize];
        match (self.is_positive, self.fill) {
            (false, _) => fill.to_owned(),
            (true, Fill::Unit | Fill::Negative) => "positive".to_owned(),
            (true, _) => format!("{fill} positive"),
        }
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
        self.values.fill == Fill::Unit && self.patterns.is_empty()
    }

    /// `x float32[1, 65], axis=-1`.
    pub(crate) fn describe(&self) -> String {
        let inputs = self.inputs.iter().map(|input| {
            let shapes: Vec<String> = input.shapes.iter().map(bracketed).collect();
            format!("{} {}{}", input.name, input.dtype, shapes.join(" "))
        });
        let given = self.attributes.iter().filter(|(_, value)| !value.is_none());
        let attributes = given.map(|(name, value)| format!("{name}={}", value.to_text()));
        let values = Some(self.values.name()).filter(|name| name != "unit").map(|name| name + " values");
        let patterns = self.patterns.iter().map(|(input, pattern)| format!("{input} with {pattern}"));
        comma_list(inputs.chain(attributes).chain(values).chain(patterns))
    }
}

impl<'a> Maker<'a> {
    /// Each symbol of the inputs, with its range.
    pub(super) fn symbols(&self) -> Vec<(&'a str, Interval)> {
        let mut symbols: Vec<(&str, Interval)> = Vec::new();
        for axis in self.inputs.iter().flat_map(|input| &input.axes) {
            if let AxisDomain::Symbol(name, range) = *axis
                && symbols.iter().all(|(known, _)| *known != name)
            {
                symbols.push((name, range));
            }
        }
        symbols
    }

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
