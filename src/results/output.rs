//! The report on one output.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::causes::{Bin, Cause, ErrorMap};
use crate::compare::standards::Param;
use crate::diagnostic::{Reason, Verdict, Warning};
use crate::dtype::{Dtype, Scalar};

/// The verdict on one output, and the evidence for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutputReport {
    /// `OP/CASE` in a check.
    pub case: Option<String>,
    /// What the case is for, or what its inputs are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case_title: Option<String>,
    /// The output's name.
    pub name: String,
    /// The outcome.
    pub verdict: Verdict,
    /// Why it is not a pass.
    pub reason: Option<Reason>,
    /// The word that stands in for a tensor, or `XFAIL`.
    pub marker: Option<String>,
    /// The outcome in one line.
    pub message: String,
    /// The output's file.
    pub file: Option<String>,
    /// The output's name in that file, if it is a container.
    pub member: Option<String>,
    /// The golden's file.
    pub golden_file: Option<String>,
    /// The golden's name in that file, if it is a container.
    pub golden_member: Option<String>,
    /// The standard that applied.
    pub standard: Option<String>,
    /// Its parameters, defaults included.
    pub params: BTreeMap<String, Param>,
    /// What the standard asks of the output, as words to follow its name. The wording may change.
    pub requirement: Option<String>,
    /// Where the standard and its parameters came from.
    pub tolerance_source: Option<String>,
    /// The output's dtype.
    pub dtype: Option<Dtype>,
    /// The golden's dtype.
    pub golden_dtype: Option<Dtype>,
    /// Where the output's dtype came from, unless its file states it.
    pub dtype_source: Option<String>,
    /// The same for the golden.
    pub golden_dtype_source: Option<String>,
    /// The output's shape.
    pub shape: Option<Vec<u64>>,
    /// The golden's shape.
    pub golden_shape: Option<Vec<u64>>,
    /// How many elements were compared.
    pub compared: u64,
    /// How many lie outside the valid region.
    pub masked: u64,
    /// How many mismatch, non-finite ones included.
    pub mismatches: u64,
    /// How many mismatch with a NaN or an infinity on a side.
    pub nonfinite_mismatches: u64,
    /// The NaNs and infinities among the compared elements.
    pub nonfinite_counts: NonfiniteCounts,
    /// Figures such as `max_abs_error`. One that is undefined is `None`.
    pub metrics: BTreeMap<String, Option<Scalar>>,
    /// The worst mismatches, non-finite ones first.
    pub worst: Vec<Mismatch>,
    /// What probably went wrong, the best explanation first.
    pub causes: Vec<Cause>,
    /// For a failure, how many elements have errors of each size.
    pub histogram: Vec<Bin>,
    /// For a failure, where the mismatches lie.
    pub map: Option<ErrorMap>,
    /// Reasons to doubt the result.
    pub warnings: Vec<Warning>,
    /// The end of what a kernel that crashed or timed out wrote to its standard error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
}

/// Counts of non-finite values on each side.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NonfiniteCounts {
    /// NaNs in the output.
    pub actual_nan: u64,
    /// Infinities in the output.
    pub actual_inf: u64,
    /// NaNs in the golden.
    pub golden_nan: u64,
    /// Infinities in the golden.
    pub golden_inf: u64,
}

/// One element that differs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// Its coordinates in the output.
    pub index: Vec<u64>,
    /// The output's value.
    pub actual: Scalar,
    /// The golden's value.
    pub golden: Scalar,
    /// How far apart they are, if both are finite.
    pub error: Option<Scalar>,
    /// How far apart they may be, if the standard has such a bound.
    pub allowed: Option<Scalar>,
}

impl OutputReport {
    /// `OP/CASE/NAME` in a check, and otherwise the name.
    pub(crate) fn title(&self) -> String {
        self.case.as_ref().map_or_else(|| self.name.clone(), |case| format!("{case}/{}", self.name))
    }

    /// The `OP` of its case.
    pub(crate) fn operator(&self) -> Option<&str> {
        let case = self.case.as_deref()?;
        Some(case.split_once('/').map_or(case, |(operator, _)| operator))
    }

    /// One of [`Self::metrics`], if the standard reports it and it is defined.
    pub fn metric(&self, name: &str) -> Option<Scalar> {
        *self.metrics.get(name)?
    }

    /// Its largest error as a share of a typical value, if it fails by small errors alone. A wrong integer is never near.
    pub(crate) fn small_error_share(&self) -> Option<f64> {
        let may_be_rounding = self.reason == Some(Reason::ToleranceExceeded) && !self.dtype?.is_integer();
        crate::compare::small_error_share(&self.metrics, self.nonfinite_mismatches).filter(|_| may_be_rounding)
    }
}
