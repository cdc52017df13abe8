//! What a caller may say about a comparison.

use std::path::{Path, PathBuf};

use crate::compare::Padding;
use crate::diagnostic::{Error, Result};
use crate::discover::Origin;
use crate::dtype::Dtype;
use crate::pairing::FormulaOptions;
use crate::spec::{Inputs, Spec};
use crate::tolerance::Tolerance;
use crate::words::exact;

/// The options of [`compare_files`](crate::compare_files). Each is the flag of `specchk compare` with that name.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CompareOptions {
    /// Choices that outrank the spec's tolerances.
    pub tolerance: Tolerance,
    /// The operator's inputs and attributes, for the spec's rules.
    pub inputs: Inputs,
    /// A third party's results, for `cross_check`.
    pub third_party: Option<Origin>,
    /// Globs that select outputs. For a single pair, which of the spec's outputs it is.
    pub outputs: Vec<String>,
    /// The dtype of the named output, or with no name of every output that does not state its own.
    pub dtypes: Vec<(Option<String>, Dtype)>,
    /// The same for goldens.
    pub golden_dtypes: Vec<(Option<String>, Dtype)>,
    /// The same for the shapes of raw files.
    pub shapes: Vec<(Option<String>, Vec<u64>)>,
    /// Asks only for equal element counts, not equal shapes.
    pub flatten: bool,
    /// For each index of axis 0, how many indices of axis 1 to compare.
    pub lengths: Option<Vec<u64>>,
    /// A tensor that is true, once broadcast, where elements are to be compared.
    pub mask: Option<Origin>,
    /// Compares a smaller golden with the start of each axis of the output.
    pub prefix: bool,
    /// What the output must hold where it is not compared.
    pub padding: Padding,
    /// How many of the worst elements to report.
    pub top: usize,
    /// Makes a warning fail the run.
    pub strict: bool,
    /// Keeps the order in which the goldens were stored, and finds the first output that diverges.
    pub trace: bool,
    pub(crate) formula: FormulaOptions,
    /// The file that `lengths` came from. It may lie among the goldens.
    pub(crate) lengths_file: Option<PathBuf>,
    /// The inputs that share memory with an output.
    pub(crate) inputs_in_outputs: Vec<String>,
}

pub(crate) const DEFAULT_TOP: usize = 10;

impl Default for CompareOptions {
    fn default() -> Self {
        Self {
            tolerance: Tolerance::default(),
            inputs: Inputs::default(),
            third_party: None,
            outputs: Vec::new(),
            dtypes: Vec::new(),
            golden_dtypes: Vec::new(),
            shapes: Vec::new(),
            flatten: false,
            lengths: None,
            mask: None,
            prefix: false,
            padding: Padding::Ignore,
            top: DEFAULT_TOP,
            strict: false,
            trace: false,
            formula: FormulaOptions::default(),
            lengths_file: None,
            inputs_in_outputs: Vec::new(),
        }
    }
}

/// The spec that `--tol` names.
pub(crate) fn load_tolerances(path: Option<&Path>) -> Result<Option<Spec>> {
    if let Some(number) = path.filter(|path| !path.exists()).and_then(|path| path.to_str()?.parse::<f64>().ok()) {
        let fix = format!("pass --rtol {0} or --atol {0}", exact(number));
        return Err(Error::usage("--tol takes a spec's file, not a number").with_fix(fix));
    }
    path.map(Spec::load).transpose()
}
