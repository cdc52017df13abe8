//! What a run found. These types are also the JSON report, so a field's name is promised to both kinds of reader.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::check::ShardStamp;
use crate::compare::standards::Param;
use crate::diagnose::{Bin, Cause, ErrorMap, Warning};
use crate::diagnostic::{Diagnostic, Error, Reason, Verdict};
use crate::dtype::{Dtype, Scalar};
use crate::spec::OutputShape;

/// The result of one command.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report<Output = OutputReport> {
    /// The version of the JSON layout.
    pub schema: u32,
    /// Such as `compare`.
    pub command: String,
    /// Pass, fail or error, whichever is the worst found.
    pub verdict: Verdict,
    /// Whether a warning was enough to fail.
    pub strict: bool,
    /// How many outputs got each verdict.
    pub summary: Summary,
    /// Which share of a suite this is, for `merge`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shard: Option<ShardStamp>,
    /// How long the command took. Two runs on the same files differ only here.
    pub(crate) elapsed_ms: u64,
    /// A result for each output.
    pub outputs: Vec<Output>,
    /// Findings about files, specs and the run itself.
    pub diagnostics: Vec<Diagnostic>,
}

/// How many outputs got each verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Checked, and right.
    pub pass: u64,
    /// Checked, and wrong.
    pub fail: u64,
    /// Waived by name.
    pub skip: u64,
    /// Could not be checked.
    pub error: u64,
}

impl Summary {
    pub(crate) fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        let mut summary = Self::default();
        for verdict in verdicts {
            *match verdict {
                Verdict::Pass => &mut summary.pass,
                Verdict::Fail => &mut summary.fail,
                Verdict::Skip => &mut summary.skip,
                Verdict::Error => &mut summary.error,
            } += 1;
        }
        summary
    }
}

/// Something that a report lists among its outputs.
pub(crate) trait Judged {
    fn verdict(&self) -> Verdict;

    fn has_warnings(&self) -> bool {
        false
    }

    /// What it alone makes of a run.
    fn weight(&self, strict: bool) -> Verdict {
        self.verdict().max(if strict && self.has_warnings() { Verdict::Fail } else { Verdict::Skip })
    }
}

impl Judged for OutputReport {
    fn verdict(&self) -> Verdict {
        self.verdict
    }

    fn has_warnings(&self) -> bool {
        !self.warnings.is_empty()
    }
}

impl Judged for OutputShape {
    fn verdict(&self) -> Verdict {
        self.verdict
    }
}

impl<Output> Report<Output> {
    pub(crate) const SCHEMA: u32 = 1;

    /// The one place where a run's verdict is decided.
    pub(crate) fn new(command: &str, strict: bool, outputs: Vec<Output>, mut diagnostics: Vec<Diagnostic>) -> Self
    where
        Output: Judged,
    {
        let mut seen = HashSet::new();
        diagnostics.retain(|diagnostic| seen.insert(diagnostic.identity()));
        let verdicts = outputs.iter().map(|output| output.weight(strict));
        let verdict =
            verdicts.chain(diagnostics.iter().map(|found| found.verdict(strict))).fold(Verdict::Pass, Ord::max);
        let summary = Summary::of(outputs.iter().map(Judged::verdict));
        let command = command.to_owned();
        Self {
            schema: Self::SCHEMA,
            command,
            verdict,
            strict,
            summary,
            shard: None,
            elapsed_ms: 0,
            outputs,
            diagnostics,
        }
    }

    /// A run that a fault stopped before it had any result.
    pub(crate) fn stopped(command: &str, strict: bool, error: Error) -> Self
    where
        Output: Judged,
    {
        Self::new(command, strict, Vec::new(), vec![error.into()])
    }

    pub(crate) fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        self.verdict = self.verdict.max(diagnostic.verdict(self.strict));
        self.diagnostics.push(diagnostic);
    }
}

/// The verdict on one output, and the evidence for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutputReport {
    /// `OP/CASE` in a check.
    pub case: Option<String>,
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
    /// It is an error until something has judged it.
    pub(super) fn new(name: &str) -> Self {
        Self {
            case: None,
            name: name.to_owned(),
            verdict: Verdict::Error,
            reason: None,
            marker: None,
            message: String::new(),
            file: None,
            member: None,
            golden_file: None,
            golden_member: None,
            standard: None,
            params: BTreeMap::new(),
            requirement: None,
            tolerance_source: None,
            dtype: None,
            golden_dtype: None,
            dtype_source: None,
            golden_dtype_source: None,
            shape: None,
            golden_shape: None,
            compared: 0,
            masked: 0,
            mismatches: 0,
            nonfinite_mismatches: 0,
            nonfinite_counts: NonfiniteCounts::default(),
            metrics: BTreeMap::new(),
            worst: Vec::new(),
            causes: Vec::new(),
            histogram: Vec::new(),
            map: None,
            warnings: Vec::new(),
        }
    }

    pub(super) fn reject(&mut self, reason: Reason, message: impl Into<String>) {
        (self.verdict, self.reason, self.message) = (reason.verdict(), Some(reason), message.into());
    }

    /// `OP/CASE/NAME` in a check, and otherwise the name.
    pub(crate) fn title(&self) -> String {
        self.case.as_ref().map_or_else(|| self.name.clone(), |case| format!("{case}/{}", self.name))
    }

    /// One of [`Self::metrics`], if the standard reports it and it is defined.
    pub fn metric(&self, name: &str) -> Option<Scalar> {
        *self.metrics.get(name)?
    }
}
