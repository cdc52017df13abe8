//! The typed model of a spec file, which every command reads.
//!
//! Inputs, attributes and outputs are read when the spec is loaded, but an error in one of them is reported only when
//! that section is needed. Every other section is read when it is asked for, so it costs nothing until then. Its values
//! are [`Field`]s, which know their place in the file and may be absent or malformed.

mod attribute;
mod bind;
mod bounds;
mod by_operator;
mod call;
mod cases;
mod code;
mod conform;
mod constraint;
mod declarations;
mod dtype_policy;
mod input;
mod keys;
mod list_length;
mod math;
mod op;
mod output;
mod rule_text;
mod runner;
mod search;
mod section;
mod shapes;
mod symbols;
pub(crate) mod vocabulary;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::diagnostic::{Error, Reason, Result, Source};
use crate::yaml::{Document, Field, Unread};
pub(crate) use attribute::{Attribute, ValueType};
pub(crate) use bind::Binding;
pub use bounds::{ShapeBounds, StaticDim};
pub(crate) use by_operator::SpecFiles;
pub use call::Inputs;
pub(crate) use cases::{
    CaseInputs, CaseList, DeclaredCase, Expectation, ExpectationKind, NamedValue, PatternError, PatternKind,
    ValuePattern, parse_case_shape,
};
pub(crate) use code::PlacedFormula;
pub(crate) use conform::Conformance;
pub(crate) use constraint::is_plain_limit;
pub(crate) use declarations::{Declaration, Declarations, Interface, Role, TensorSide};
pub(crate) use dtype_policy::{Combination, ListedDtype};
pub(crate) use input::DeclaredAxis;
use input::{BadRankRange, Input};
pub(crate) use list_length::{LengthKind, ListLength};
pub(crate) use math::{FormulaKind, FormulaText, Invariant, InvariantKind};
use op::Classification;
pub(crate) use output::{Output, ShapeRuleKind};
pub(crate) use rule_text::RuleKind;
pub(crate) use runner::{AttributeChoices, RuleRunner, ShapeMismatch, TrialCall};
pub(crate) use search::{NamedSpec, load_specs, operator_name, specs_in};
use section::Section;
pub use shapes::{Axis, OutputShape, RankShape, Shapes};

/// One of a spec's outputs, or one member of an output that is a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct OutputId {
    /// Its place in `outputs`.
    pub index: usize,
    pub member: Option<usize>,
}

/// The description of one operator: its inputs, attributes, outputs and tolerances.
///
/// ```
/// use specchk::{Inputs, Spec};
///
/// let spec = Spec::load("specs/matmul.yaml")?;
/// let shapes = spec.shapes(&Inputs::default().shape("a", [8, 3, 4]).shape("b", [4, 5]))?;
/// assert_eq!(shapes.outputs[0].concrete(), Some(vec![8, 3, 5]));
/// # Ok::<(), specchk::Error>(())
/// ```
#[derive(Debug)]
pub struct Spec {
    document: Document,
    /// What is declared, including the entries that could not be read into the sections below.
    pub(crate) declared: Interface,
    inputs: Section<Input>,
    attributes: Section<Attribute>,
    outputs: Section<Output>,
    classification: OnceLock<Classification>,
    formula: OnceLock<Option<Result<Arc<PlacedFormula>>>>,
}

impl Spec {
    /// Reads a spec. This fails only if the file is not a YAML mapping within the limits.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Document::load(path.as_ref()).map(|document| Self::new(document, BadRankRange::IsError))
    }

    /// As [`Spec::load`], from a text that diagnostics will call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Document::parse_mapping(name, text).map(|document| Self::new(document, BadRankRange::IsError))
    }

    /// Reads as much as it can, for `lint`. An entry that cannot be read is left out, and only a limit is an error.
    pub(crate) fn lenient(document: Document) -> Result<Self> {
        let mut spec = Self::new(document, BadRankRange::IsIgnored);
        spec.inputs.skip_unreadable()?;
        spec.attributes.skip_unreadable()?;
        spec.outputs.skip_unreadable()?;
        Ok(spec)
    }

    fn new(document: Document, bad_rank_range: BadRankRange) -> Self {
        let declared = Interface::read(&document);
        Self {
            inputs: input::read_all(&document, &declared.inputs, bad_rank_range),
            attributes: Section::read(&declared.attributes, |declaration| Ok(Attribute::read(declaration))),
            outputs: Section::read(&declared.outputs, |declaration| Ok(Output::read(declaration))),
            classification: OnceLock::new(),
            formula: OnceLock::new(),
            declared,
            document,
        }
    }

    /// The whole file, for the sections that have no type of their own.
    pub(crate) fn root(&self) -> Field<'_> {
        self.document.root_field()
    }

    pub(crate) fn document(&self) -> &Document {
        &self.document
    }

    fn source(&self) -> &Arc<Source> {
        &self.document.source
    }

    /// Whether it is in the short form, which has neither `schema_version` nor `op`.
    pub(crate) fn is_short(&self) -> bool {
        !self.root().has_key("schema_version") && !self.root().has_key("op")
    }

    /// Fails if one of them cannot be read.
    pub(crate) fn inputs(&self) -> Result<&[Input]> {
        self.inputs.complete()
    }

    /// Fails if one of them cannot be read.
    pub(crate) fn attributes(&self) -> Result<&[Attribute]> {
        self.attributes.complete()
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.get(name)
    }

    pub(crate) fn symbol_test_values(&self, name: &str) -> Field<'_> {
        self.root().at("shape_constraints.symbols").get(name).get("test_values")
    }

    pub(crate) fn outputs(&self) -> &[Output] {
        &self.outputs.entries
    }

    /// A key that was probably meant to check this output, and that nothing reads.
    fn stray_key(&self, output: &Output) -> Option<Error> {
        let lost_its_indent = |name: &str, _: &Field<'_>| match output::CHECKED_KEYS.contains(&name) {
            true => Unread::Mistake("indent it under the output that it describes".to_owned()),
            false => Unread::Note,
        };
        output.stray_key.clone().or_else(|| self.root().reader().refuse_unread(Reason::BadSpec, lost_its_indent).err())
    }

    /// Whether the spec has an `outputs` section, even a misspelt or malformed one.
    pub(crate) fn means_to_declare_outputs(&self) -> bool {
        self.outputs.error.is_some() || self.document.root.get("outputs").is_some()
    }

    /// The output that a tensor of this name is, or is a member of: `ys/0`, `ys_0`, `ys.0` or `ys[0]`.
    pub(crate) fn output_id(&self, tensor_name: &str) -> Option<OutputId> {
        if let Some(index) = self.outputs.position(tensor_name) {
            return Some(OutputId { index, member: None });
        }
        let (name, member) = match tensor_name.strip_suffix(']') {
            Some(opened) => opened.rsplit_once('[')?,
            None => tensor_name.rsplit_once(['/', '_', '.'])?,
        };
        let index = self.outputs.position(name).filter(|&index| self.outputs()[index].is_list)?;
        Some(OutputId { index, member: Some(member.parse().ok()?) })
    }

    pub(crate) fn input_names(&self) -> impl Iterator<Item = &str> {
        self.inputs.entries.iter().map(|input| input.name.as_str())
    }
}

#[cfg(test)]
mod tests;
