//! A spec file as a typed model that remembers spans. A fault in a section surfaces only when the section is needed.

mod attribute;
mod bind;
mod bounds;
mod conform;
mod constraint;
mod given;
mod input;
mod list_length;
mod output;
mod probe;
mod rule_text;
mod section;
mod shapes;

pub(crate) mod yaml;

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Result, Source};
use attribute::Attribute;
pub(crate) use attribute::list_in;
pub(crate) use bind::Binding;
pub use bounds::{ShapeBounds, StaticDim};
pub(crate) use conform::Conformance;
pub use given::Inputs;
use input::Input;
pub(crate) use output::Output;
pub(crate) use probe::{Misfit, Probe, Trial};
use section::Section;
pub use shapes::{Axis, OutputShape, RankShape, Shapes};
use yaml::Document;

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
    inputs: Section<Input>,
    attributes: Section<Attribute>,
    outputs: Section<Output>,
}

impl Spec {
    /// Reads a spec. This fails only if the file is not a YAML mapping within the limits.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Document::load(path.as_ref()).map(Self::new)
    }

    /// As [`Spec::load`], from a text that diagnostics will call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Document::parse_mapping(name, text).map(Self::new)
    }

    fn new(document: Document) -> Self {
        Self::with_inputs(input::read_all(&document, false), document)
    }

    fn with_inputs(inputs: Section<Input>, document: Document) -> Self {
        Self {
            inputs,
            attributes: Section::read(&document, "attributes", |entry| Ok(Attribute::read(entry))),
            outputs: Section::read(&document, "outputs", |entry| Ok(Output::read(entry))),
            document,
        }
    }

    pub(crate) fn document(&self) -> &Document {
        &self.document
    }

    fn source(&self) -> &Arc<Source> {
        &self.document.source
    }

    pub(crate) fn outputs(&self) -> &[Output] {
        &self.outputs.entries
    }

    /// Even if the section is misspelt.
    pub(crate) fn means_to_declare_outputs(&self) -> bool {
        self.outputs.fault.is_some() || self.document.root.get("outputs").is_some()
    }

    /// The output that a tensor of this name is, or is a member of: `ys/0`, `ys_0`, `ys.0` or `ys[0]`.
    pub(crate) fn output_named(&self, tensor_name: &str) -> Option<&Output> {
        self.output_and_member(tensor_name).map(|(output, _)| output)
    }

    pub(crate) fn output_and_member(&self, tensor_name: &str) -> Option<(&Output, Option<usize>)> {
        let named = |name: &str| self.outputs.position(name).map(|position| &self.outputs.entries[position]);
        if let Some(output) = named(tensor_name) {
            return Some((output, None));
        }
        let (name, member) = match tensor_name.strip_suffix(']') {
            Some(opened) => opened.rsplit_once('[')?,
            None => tensor_name.rsplit_once(['/', '_', '.'])?,
        };
        Some((named(name).filter(|output| output.is_list)?, Some(member.parse().ok()?)))
    }

    pub(crate) fn input_names(&self) -> impl Iterator<Item = &str> {
        self.inputs.entries.iter().map(|input| input.name.as_str())
    }
}

#[cfg(test)]
mod tests;
