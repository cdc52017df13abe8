//! The spec under check, with the look-ups that many rules share.

use std::collections::{BTreeSet, HashMap};

use rustpython_parser::ast::Expr;

use super::field::{Field, quoted};
use super::python::Complaint;
use super::tables::{self, Vocabulary};
use crate::diagnostic::{Diagnostic, did_you_mean};
use crate::spec::Probe;
use crate::words::excerpt;

pub(super) struct Subject<'a> {
    pub probe: &'a Probe,
    pub root: Field<'a>,
    pub inputs: Declared<'a>,
    pub attributes: Declared<'a>,
    pub outputs: Declared<'a>,
    /// In today's spelling, and empty if it is unknown.
    pub category: &'static str,
    /// The known ones.
    pub paradigms: BTreeSet<&'a str>,
}

/// The entries of `inputs`, `attributes` or `outputs`.
pub(super) struct Declared<'a> {
    pub entries: Vec<Field<'a>>,
    names: Vec<&'a str>,
    positions: HashMap<&'a str, usize>,
    /// False if the section is malformed, so that a name missing from it proves nothing.
    is_complete: bool,
}

impl<'a> Declared<'a> {
    fn new(section: &Field<'a>) -> Self {
        let entries: Vec<_> = section.items().filter(Field::is_mapping).collect();
        let (mut names, mut positions) = (Vec::new(), HashMap::new());
        for (position, entry) in entries.iter().enumerate() {
            if let Some(name) = entry.get("name").text() {
                names.push(name);
                positions.entry(name).or_insert(position);
            }
        }
        let is_complete = section.is_list() && names.len() == section.list().len();
        Self { entries, names, positions, is_complete }
    }

    pub(super) fn get(&self, name: &str) -> Option<&Field<'a>> {
        self.positions.get(name).map(|&position| &self.entries[position])
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    /// Whether the name is surely not declared.
    pub(super) fn lacks(&self, name: &str) -> bool {
        self.is_complete && !self.has(name)
    }

    /// The complaint about an expression that uses an undeclared name as `what`.
    pub(super) fn complaint(&self, expr: &Expr, name: &str, what: &str) -> Complaint {
        Complaint::new(expr, format!("{} is not {what}", quoted(name)), did_you_mean(name, self.names().map(excerpt)))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.names.iter().copied()
    }
}

impl<'a> Subject<'a> {
    pub(super) fn new(probe: &'a Probe) -> Self {
        let root = Field::root(&probe.spec().document().root);
        Self {
            inputs: Declared::new(&root.get("inputs")),
            attributes: Declared::new(&root.get("attributes")),
            outputs: Declared::new(&root.get("outputs")),
            category: tables::category_named(root.at("op.category").word()).unwrap_or_default(),
            paradigms: root.at("op.paradigms").words().filter(|name| Vocabulary::Paradigm.has(name)).collect(),
            probe,
            root,
        }
    }

    pub(super) fn is(&self, paradigm: &str) -> bool {
        self.paradigms.contains(paradigm)
    }

    /// Whether every name that a rule or a formula could see was readable.
    pub(super) fn knows_every_name(&self) -> bool {
        self.inputs.is_complete && self.attributes.is_complete
    }

    /// False for a name that may be unresolved only because its declaration could not be read.
    pub(super) fn bears_out(&self, finding: &Diagnostic) -> bool {
        self.knows_every_name() || !finding.rule_id.ends_with(".unresolved_symbol")
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.inputs.has(name) || self.attributes.has(name) || self.outputs.has(name)
    }

    /// Inputs, then outputs.
    pub(super) fn tensors(&self) -> impl Iterator<Item = &Field<'a>> {
        self.inputs.entries.iter().chain(&self.outputs.entries)
    }

    /// The tensor that `input.NAME` or `output.NAME` means.
    pub(super) fn tensor_at(&self, reference: &str) -> Option<&Field<'a>> {
        match reference.split_once('.')? {
            ("input", name) => self.inputs.get(name),
            ("output", name) => self.outputs.get(name),
            _ => None,
        }
    }

    /// Every text that [`Subject::tensor_at`] resolves.
    pub(super) fn tensor_references(&self) -> Vec<String> {
        let inputs = self.inputs.names().map(|name| format!("input.{name}"));
        inputs.chain(self.outputs.names().map(|name| format!("output.{name}"))).collect()
    }

    pub(super) fn combinations(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.root.at("dtype_policy.supported_combinations").items()
    }

    /// The name and dtype in each cell on one side, `inputs` or `outputs`, of every combination.
    pub(super) fn cells(&self, side: &'static str) -> impl Iterator<Item = (Field<'a>, Field<'a>)> + use<'a> {
        self.combinations().flat_map(move |row| row.get(side).entries())
    }

    /// Boundary cases, then extreme ones.
    pub(super) fn cases(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.root
            .get("boundary_conditions")
            .items()
            .chain(self.root.get("extreme_inputs").items())
            .filter(Field::is_mapping)
    }

    pub(super) fn counts_outputs_by_attribute(&self) -> bool {
        self.root.at("op.output_count_determined_by").word() == "attribute"
    }
}

/// An output's role may be left out.
pub(super) fn role<'a>(tensor: &Field<'a>) -> &'a str {
    tensor.get("role").text().unwrap_or("tensor")
}

/// Whether a tensor's `dtype_set` is not empty and holds only integers and bools.
pub(super) fn holds_integers(tensor: &Field<'_>) -> bool {
    let set = tensor.get("dtype_set");
    !set.list().is_empty()
        && set.words().all(|dtype| dtype == "bool" || dtype.trim_start_matches('u').starts_with("int"))
}
