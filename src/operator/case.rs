//! A case: a small value that says how to make one call. It holds no tensor.
//!
//! Cases are ordered from the simplest to the most complex. Shrinking is a series of edits that each give a lesser case,
//! and an experiment is an edit of one field.

use std::cmp::Ordering;
use std::fmt;

use super::{Attribute, Conditions, Earlier, Layout, Placement};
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
    /// For an operator that makes its own inputs: the size of each symbol. The inputs then follow from these.
    pub sizes: Vec<(String, u64)>,
    /// The places of the sizes that no shape follows. Such a one is an argument, as the `k` of `topk` is.
    pub arguments: Vec<usize>,
    /// An input that is not here is absent.
    pub inputs: Vec<CaseInput>,
    pub attributes: Vec<Setting>,
    pub values: Values,
    pub conditions: Conditions,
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
    /// Those of the user's own tensor, unless it is contiguous.
    pub strides: Option<Vec<u64>>,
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

    pub(crate) fn has_choices_of(&self, other: &Self) -> bool {
        other.attributes.iter().all(|own| self.attribute(&own.name) == Some(&own.value))
    }

    pub(crate) fn set(&mut self, attribute: &Attribute, value: Literal) {
        let setting = attribute.setting(value);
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
        self.values.fill == Fill::Unit && self.patterns.is_empty() && self.conditions.values.is_empty()
    }

    pub(crate) fn longest_axis(&self) -> u64 {
        self.shapes().flatten().copied().max().unwrap_or(0)
    }

    /// Where the elements of an input, or of one of its members, lie.
    pub(crate) fn placement(&self, input: &CaseInput, shape: &[u64]) -> Placement {
        let own = || Some(Placement { strides: input.strides.clone()?, offset: 0 });
        let asked = self.conditions.layouts.get(&input.name).and_then(|layout| layout.place(shape));
        asked.or_else(own).unwrap_or_else(|| Placement::contiguous(shape))
    }

    /// The input whose memory this one has, under [`Layout::Shared`].
    pub(crate) fn twin_of(&self, input: &CaseInput) -> Option<&CaseInput> {
        let is_alike = |own: &&CaseInput| (&own.shapes, own.dtype, own.is_list) == (&input.shapes, input.dtype, false);
        self.inputs.iter().take_while(|own| own.name != input.name).find(is_alike)
    }

    /// Such as `x float32[2, 3] with strides (1, 2)`.
    fn describe(&self, input: &CaseInput) -> String {
        let shapes: Vec<String> = input.shapes.iter().map(bracketed).collect();
        let mut text = format!("{} {}{}", input.name, input.dtype, shapes.join(" "));
        let shape = input.shapes.first().map_or(&[][..], Vec::as_slice);
        let placed = self.placement(input, shape);
        let layout = self.conditions.layouts.get(&input.name);
        if !(Placement { offset: 0, ..placed.clone() }).is_plain(shape) || layout == Some(&Layout::UnitStride) {
            text += &format!(" with strides ({})", comma_list(&placed.strides));
        } else if placed.offset > 0 {
            text += &format!(" at storage offset {}", placed.offset);
        } else if layout == Some(&Layout::Shared) {
            text.extend(self.twin_of(input).map(|twin| format!(" in the memory of {}", twin.name)));
        }
        text.extend(self.conditions.values.get(&input.name).map(|special| format!(" with {}", special.words())));
        text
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
        let is_empty = self.shapes().any(|shape| shape.contains(&0));
        let is_special =
            (self.expected_error.is_some(), self.conditions.count(), is_empty, !self.has_ordinary_values());
        let sizes = self.shapes().flatten().chain(self.sizes.iter().map(|(_, size)| size));
        let changed = self.attributes.iter().filter(|own| !own.is_default).count();
        let layouts: Vec<Layout> = self.conditions.layouts.values().copied().collect();
        let total = sizes.fold(0, |total: u64, &size| total.saturating_add(size));
        (is_special, self.elements(), self.shapes().count(), total, changed, layouts)
    }
}

/// `x float32[1, 65], axis=-1`.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = self.inputs.iter().map(|input| self.describe(input));
        let is_shown =
            |at: &usize| self.arguments.contains(at) || self.shapes().flatten().all(|&own| own != self.sizes[*at].1);
        let sizes = (0..self.sizes.len()).filter(is_shown).map(|at| &self.sizes[at]);
        let is_dtype = |own: &Setting| self.inputs.iter().any(|input| input.dtype.name() == own.value.to_text());
        let given = self.attributes.iter().filter(|own| match self.sizes.is_empty() {
            true => !own.value.is_none(),
            false => !is_dtype(own),
        });
        let attributes = given.map(|own| format!("{}={}", own.name, own.value.to_text()));
        let values = Some(self.values.name()).filter(|name| name != "unit").map(|name| name + " values");
        let patterns = self.patterns.iter().map(|(input, pattern)| format!("{input} with {pattern}"));
        let Conditions { upstream, earlier, is_tiled, .. } = &self.conditions;
        let others = [
            upstream.map(|layout| format!("an upstream gradient that is {}", layout.words())),
            is_tiled.then(|| "rows repeated to 2^31 elements".to_owned()),
            earlier.as_ref().map(|earlier| match earlier {
                Earlier::OtherValues => "after a call with other values".to_owned(),
                Earlier::OtherChoice { attribute, value } => format!("after a call with {attribute}={value}"),
            }),
        ];
        let all = inputs.chain(sizes.map(|(name, size)| format!("{name}={size}"))).chain(attributes);
        f.write_str(&comma_list(all.chain(values).chain(patterns).chain(others.into_iter().flatten())))
    }
}

/// Two cases are equal if a report would describe them alike, and their values come from one stream.
impl Ord for Case {
    fn cmp(&self, other: &Self) -> Ordering {
        let identity =
            |case: &Self| (case.to_string(), case.name.clone(), case.seed, case.sizes.clone(), case.conditions.clone());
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
