//! What a caller may say about a comparison.

use std::path::PathBuf;

use crate::compare::Padding;
use crate::dtype::Dtype;
use crate::spec::Inputs;

/// Choices that outrank a spec's tolerances. The default changes nothing.
#[derive(Debug, Clone, Default)]
pub struct Tolerance {
    pub(super) standard: Option<String>,
    pub(super) preset: Option<String>,
    pub(super) params: Vec<(String, String)>,
}

impl Tolerance {
    /// Selects a standard, such as `allclose` or `cosine`.
    pub fn standard(self, name: impl Into<String>) -> Self {
        Self { standard: Some(name.into()), ..self }
    }

    /// Selects a preset, such as `torch` or `cann`.
    pub fn preset(self, name: impl Into<String>) -> Self {
        Self { preset: Some(name.into()), ..self }
    }

    /// Sets one parameter of the standard that applies, such as `rtol`.
    pub fn param(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.params.push((name.into(), value.to_string()));
        self
    }
}

/// The options of [`compare_files`](crate::compare_files). Each is the flag of `specchk compare` with that name.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CompareOptions {
    /// Choices that outrank the spec's tolerances.
    pub tolerance: Tolerance,
    /// The operator's inputs and attributes, for the spec's rules.
    pub inputs: Inputs,
    /// A third party's results, for `cross_check`.
    pub third_party: Option<PathBuf>,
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
    pub mask: Option<PathBuf>,
    /// Compares a smaller golden with the start of each axis of the output.
    pub prefix: bool,
    /// What the output must hold where it is not compared.
    pub padding: Padding,
    /// How many of the worst elements to report.
    pub top: usize,
    /// Makes a warning fail the run.
    pub strict: bool,
}

pub(super) const DEFAULT_TOP: usize = 10;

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
        }
    }
}
