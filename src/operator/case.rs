//! A case: a small value that says how to make one call. It holds no tensor.
//!
//! Cases are ordered from the simplest to the most complex. Shrinking is a series of edits that each give a lesser case,
//! and an experiment is an edit of one field. A new property of a call, such as an input's layout or the calls before
//! it, is a field here, a term in [`Case::complexity`] and words in its `Display`.

use std::cmp::Ordering;
use std::fmt;

use super::Attribute;
use crate::dtype::Dtype;
use crate::rule::Literal;
use crate::spec::{Inputs, ValuePattern};
use crate::tensor::element_count;
use crate::words::{bracketed, comma_list};
use crate::yaml::Node;

#[derive(Clone, Default)]
pub(crate) struct Case {
    /// The random values depend on these two alone.
    pub name: String,
    pub seed: u64,
    /// What its author calls it.
    pub title: Option<String>,
    /// An input that is not here is absent.
    pub inputs: Vec<CaseInput>,
    pub attributes: Vec<Setting>,
    pub values: Values,
    /// Each input's name, and what overwrites its values.
    pub patterns: Vec<(String, ValuePattern)>,
    /// The type of error with which a kernel must reject it. An empty text stands for any.
    pub expected_error: Option<String>,
    /// What its author expects of the outputs.
    pub machine_check: Option<Node>,
}

#[derive(Clone)]
pub(crate) struct CaseInput {
    pub name: String,
    pub dtype: Dtype,
    /// One for each member of a list, and otherwise just one.
    pub shapes: Vec<Vec<u64>>,
    pub is_list: bool,
}

/// The value of one attribute.
#[derive(Clone)]
pub(crate) struct Setting {
    pub name: String,
    pub value: Literal,
    pub is_default: bool,
}

/// Which random values the inputs get.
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

pub(crate) const MAX_DAMPING: u8 = 6;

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

/// A stream that depends on the seed and these words, and on nothing else.
pub(crate) fn random_stream(seed: u64, words: &[&str]) -> fastrand::Rng {
    let mix = |state: u64, byte: u8| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3).rotate_left(23);
    fastrand::Rng::with_seed(
        words.iter().flat_map(|word| word.bytes().chain([0])).fold(seed ^ 0xcbf2_9ce4_8422_2325, mix),
    )
}

impl Case {
    pub(crate) fn input(&self, name: &str) -> Option<&CaseInput> {
        self.inputs.iter().find(|input| input.name == name)
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&Literal> {
        self.attributes.iter().find(|own| own.name == name).map(|own| &own.value)
    }

    pub(crate) fn set(&mut self, attribute: &Attribute, value: Literal) {
        let setting = Setting { name: attribute.name.clone(), is_default: value == attribute.default, value };
        match self.attributes.iter_mut().find(|own| own.name == attribute.name) {
            Some(own) => *own = setting,
            None => self.attributes.push(setting),
        }
    }

    /// The shapes of all its tensors.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = &Vec<u64>> {
        self.inputs.iter().flat_map(|input| &input.shapes)
    }

    pub(crate) fn elements(&self) -> u64 {
        self.shapes().fold(0, |total, shape| total.saturating_add(element_count(shape)))
    }

    /// Whether its values are ordinary ones, at unit scale.
    pub(crate) fn has_ordinary_values(&self) -> bool {
        self.values.fill == Fill::Unit && self.patterns.is_empty()
    }

    /// Its shapes, dtypes and attributes, for a spec's rules.
    pub(crate) fn to_inputs(&self) -> Inputs {
        let members = self.inputs.iter().flat_map(|input| input.shapes.iter().map(move |shape| (input, shape)));
        let inputs = members.fold(Inputs::default(), |inputs, (input, shape)| {
            inputs.shape(&input.name, shape.clone()).dtype(&input.name, input.dtype)
        });
        self.attributes
            .iter()
            .fold(inputs, |inputs, own| inputs.attr_value(&own.name, own.value.clone()))
            .others_absent()
    }

    /// What makes a case harder to reason about, the weightiest first. An empty input has causes of its own, so it is
    /// no simpler than a small one.
    fn complexity(&self) -> impl Ord {
        let is_special =
            [self.expected_error.is_some(), self.shapes().any(|shape| shape.contains(&0)), !self.has_ordinary_values()];
        let sizes = self.shapes().flatten().fold(0, |total: u64, &size| total.saturating_add(size));
        let changed = self.attributes.iter().filter(|own| !own.is_default).count();
        (is_special, self.elements(), self.shapes().count(), sizes, changed)
    }
}

/// `x float32[1, 65], axis=-1`.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = self.inputs.iter().map(|input| {
            let shapes: Vec<String> = input.shapes.iter().map(bracketed).collect();
            format!("{} {}{}", input.name, input.dtype, shapes.join(" "))
        });
        let given = self.attributes.iter().filter(|own| !own.value.is_none());
        let attributes = given.map(|own| format!("{}={}", own.name, own.value.to_text()));
        let values = Some(self.values.name()).filter(|name| name != "unit").map(|name| name + " values");
        let patterns = self.patterns.iter().map(|(input, pattern)| format!("{input} with {pattern}"));
        f.write_str(&comma_list(inputs.chain(attributes).chain(values).chain(patterns)))
    }
}

/// Two cases are equal if a report would describe them alike, and their values come from one stream.
impl Ord for Case {
    fn cmp(&self, other: &Self) -> Ordering {
        let identity = |case: &Self| (case.to_string(), case.name.clone(), case.seed);
        self.complexity().cmp(&other.complexity()).then_with(|| identity(self).cmp(&identity(other)))
    }
}

impl PartialOrd for Case {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Case {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Case {}
