//! The arguments as `python/specchk/_arguments.py` hands them over, and the options that they stand for.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use super::array::BorrowedArray;
use super::threads::Workload;
use crate::diagnostic::{Error, Result};
use crate::discover::{Entry, Listing, Origin};
use crate::pairing::{FormulaOptions, InputTensors};
use crate::rule::Literal;
use crate::spec::Inputs;
use crate::tensor::{Ragged, Tensor};
use crate::tolerance::Tolerance;

/// A value of the wrong type is the user's mistake, so it is a `specchk.Error`.
pub(super) fn extract<'py, T: FromPyObjectOwned<'py>>(value: &Bound<'py, PyAny>) -> PyResult<T> {
    value.extract::<T>().map_err(|cause| {
        let cause: PyErr = cause.into();
        let chain = std::iter::successors(Some(cause), |cause| cause.cause(value.py()));
        let reasons: Vec<String> = chain.map(|cause| cause.value(value.py()).to_string()).collect();
        Error::usage(format!("an argument has the wrong type: {}", reasons.join(": ")))
            .with_fix("see the function's help")
            .into()
    })
}

/// One tensor.
pub(super) enum Leaf {
    Array(BorrowedArray),
    /// The JSON of Python's numbers.
    Lists(String),
    File(PathBuf),
}

impl FromPyObject<'_, '_> for Leaf {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyTuple>() {
            BorrowedArray::new(value.get_item(0)?.extract()?, &value.get_item(1)?).map(Self::Array)
        } else if value.is_instance_of::<PyString>() {
            value.extract().map(Self::Lists)
        } else {
            value.extract().map(Self::File)
        }
    }
}

impl Leaf {
    fn workload(&self) -> Workload {
        match self {
            Self::Array(array) => Workload(array.len()),
            Self::Lists(text) => Workload(text.len() as u64),
            Self::File(_) => Workload::UNKNOWN,
        }
    }

    /// For what the package itself has made from a tensor of torch.
    pub(super) fn into_tensor(self, label: &str) -> Result<Tensor<'static>> {
        match self {
            Self::Array(array) => array.into_tensor(label),
            _ => Err(Error::usage(format!("{label} is no tensor")).with_fix("give tensors of torch")),
        }
    }

    pub(super) fn read(self, name: &str, label: &str) -> Result<Entry> {
        match self {
            Self::Array(array) => Ok(Entry::in_memory(name, array.into_tensor(label)?)),
            Self::Lists(text) => Ok(Entry::of_lists(name, label, Ragged::from_labelled_json(label, &text)?)),
            Self::File(path) => Ok(Entry::only(&path)?.renamed(name)),
        }
    }
}

pub(super) enum Side {
    One(Leaf),
    Named(Vec<(String, Leaf)>),
}

impl FromPyObject<'_, '_> for Side {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyList>() { value.extract().map(Self::Named) } else { value.extract().map(Self::One) }
    }
}

impl Side {
    pub(super) fn workload(&self) -> Workload {
        match self {
            Self::One(leaf) => leaf.workload(),
            Self::Named(leaves) => workload_of(leaves),
        }
    }

    pub(super) fn read(self, label: &str) -> Result<Origin> {
        let listing = match self {
            Self::One(Leaf::File(path)) => return Ok(path.into()),
            Self::One(leaf) => Listing::of_one(leaf.read("output", label)?),
            Self::Named(leaves) => listing_of(leaves, label)?,
        };
        Ok(Origin::in_memory(label, listing))
    }
}

fn workload_of(leaves: &[(String, Leaf)]) -> Workload {
    leaves.iter().fold(Workload::NONE, |sum, (_, leaf)| sum + leaf.workload())
}

fn listing_of(leaves: Vec<(String, Leaf)>, label: &str) -> Result<Listing> {
    let entries = leaves.into_iter().map(|(name, leaf)| leaf.read(&name, &format!("{label} `{name}`")));
    entries.collect::<Result<_>>().map(Listing::of_entries)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct CallArguments {
    pub formula: Option<String>,
    folder: Option<PathBuf>,
    tensors: Vec<(String, Leaf)>,
    shapes: Vec<(String, Vec<u64>)>,
    absent: Vec<String>,
    lists: Vec<String>,
    /// As they would be typed on the command line.
    attrs: Vec<(String, String)>,
    /// The attributes that are strings, and must stay so.
    texts: Vec<(String, String)>,
}

impl CallArguments {
    /// Of its formula, which does far more with each element than a comparison does.
    pub(super) fn workload(&self) -> Workload {
        const COST_PER_ELEMENT: u64 = 64;
        let own = Workload(workload_of(&self.tensors).0.saturating_mul(COST_PER_ELEMENT));
        if self.folder.is_some() { Workload::UNKNOWN } else { own + Workload::LIGHT }
    }

    pub(super) fn read(self) -> Result<(Inputs, FormulaOptions)> {
        let inputs = self.shapes.into_iter().fold(Inputs::default(), |all, (name, shape)| all.shape(name, shape));
        let inputs = self.absent.into_iter().fold(inputs, Inputs::absent);
        let inputs = self.attrs.into_iter().fold(inputs, |all, (name, value)| all.attr(name, value));
        let inputs =
            self.texts.into_iter().fold(inputs, |all, (name, text)| all.attr_value(name, Literal::Text(text.into())));
        let read = |(name, leaf): (String, Leaf)| Ok((name.clone(), leaf.read(&name, &format!("the input `{name}`"))?));
        let tensors =
            InputTensors { named: self.tensors.into_iter().map(read).collect::<Result<_>>()?, lists: self.lists };
        Ok((inputs, FormulaOptions { text: self.formula, tensors, folder: self.folder, ..FormulaOptions::default() }))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct ToleranceArguments {
    standards: Vec<String>,
    preset: Option<String>,
    params: Vec<(String, String)>,
}

impl ToleranceArguments {
    pub(super) fn read(self) -> Tolerance {
        let given = Tolerance { preset: self.preset, params: self.params, ..Tolerance::default() };
        self.standards.into_iter().fold(given, Tolerance::standard)
    }
}

#[derive(FromPyObject)]
pub(super) enum Lengths {
    Given(Vec<u64>),
    File(PathBuf),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct CompareArguments {
    pub tolerance: ToleranceArguments,
    pub reference: Option<Py<PyAny>>,
    pub baseline: Option<Side>,
    pub mask: Option<Leaf>,
    pub lengths: Option<Lengths>,
    pub prefix: bool,
    pub padding: Option<String>,
    pub flatten: bool,
    pub outputs: Vec<String>,
    pub trace: bool,
    /// What the `check_` options have found.
    pub differences: Vec<String>,
    /// Each output that shares memory with its golden or its baseline, and which of those it is. A lone output has no name.
    pub shared: Vec<(String, String)>,
    pub shared_inputs: Vec<String>,
    pub strict: bool,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct JudgeArguments {
    pub tolerance: ToleranceArguments,
    pub strict: bool,
}
