//! What judging one output gives, and the one place where that becomes a report.

use std::collections::BTreeMap;

use crate::causes::Diagnosis;
use crate::compare::Metrics;
use crate::compare::standards::Param;
use crate::diagnostic::{Error, Finding, Reason, Verdict, Warning};
use crate::dtype::Dtype;
use crate::results::{Mismatch, NonfiniteCounts, OutputReport};
use crate::tensor::Tensor;
use crate::tolerance::AppliedTolerance;

pub(crate) struct Outcome {
    pub name: String,
    pub conclusion: Conclusion,
    pub details: Details,
    /// The output and the golden.
    pub sides: [OperandInfo; 2],
    /// Of the output's bits, if that was asked for.
    pub hash: Option<u64>,
}

/// Each variant holds the outcome in one line.
pub(crate) enum Conclusion {
    Pass(String),
    /// The reason decides between a failure and an error.
    NotPassed(Reason, String),
    /// What became of the call as a whole, or of its repeats.
    Found(Finding),
    /// A marker with this word waives the output.
    Waived(String),
    /// A generated case whose values rounding could hide. It says nothing of the kernel, and other cases must.
    Inconclusive(String),
    /// A marker stands in for the tensor, and its word waives nothing.
    FailedMarker {
        word: String,
        message: String,
    },
    /// The output could not be checked. The error also goes among the run's diagnostics.
    Error(Error),
}

#[derive(Default)]
pub(crate) struct Details {
    pub tolerance: Option<ToleranceInfo>,
    pub statistics: Statistics,
    pub diagnosis: Diagnosis,
    pub warnings: Vec<Warning>,
}

pub(crate) struct ToleranceInfo {
    standard: &'static str,
    params: BTreeMap<String, Param>,
    requirement: String,
    source: String,
}

impl From<&AppliedTolerance> for ToleranceInfo {
    fn from(applied: &AppliedTolerance) -> Self {
        Self {
            standard: applied.name,
            params: applied.params.clone(),
            requirement: format!("must {}", applied.standard.requirement()),
            source: applied.source.clone(),
        }
    }
}

/// Each field is that of [`OutputReport`] with its name.
#[derive(Default)]
pub(crate) struct Statistics {
    pub compared: u64,
    pub masked: u64,
    pub mismatches: u64,
    pub nonfinite_mismatches: u64,
    pub nonfinite_counts: NonfiniteCounts,
    pub metrics: Metrics,
    pub worst: Vec<Mismatch>,
}

/// What a report says of the output or of the golden, as far as it is known.
#[derive(Default)]
pub(crate) struct OperandInfo {
    pub file: Option<String>,
    pub member: Option<String>,
    pub dtype: Option<Dtype>,
    pub dtype_source: Option<&'static str>,
    pub shape: Option<Vec<u64>>,
}

impl OperandInfo {
    pub(crate) fn of(tensor: &Tensor) -> Self {
        Self { dtype: Some(tensor.dtype), shape: Some(tensor.shape.clone()), ..Self::default() }
    }
}

impl Outcome {
    pub(crate) fn new(name: &str, conclusion: Conclusion) -> Self {
        Self { name: name.to_owned(), conclusion, details: Details::default(), sides: Default::default(), hash: None }
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.verdict_and_reason().0
    }

    pub(super) fn verdict_and_reason(&self) -> (Verdict, Option<Reason>) {
        match &self.conclusion {
            Conclusion::Pass(_) => (Verdict::Pass, None),
            Conclusion::NotPassed(reason, _) => (reason.verdict(), Some(*reason)),
            Conclusion::Found(finding) => finding.verdict(),
            Conclusion::Waived(_) => (Verdict::Skip, Some(Reason::Marker)),
            Conclusion::Inconclusive(_) => (Verdict::Skip, Some(Reason::Inconclusive)),
            Conclusion::FailedMarker { .. } => (Verdict::Fail, Some(Reason::Marker)),
            Conclusion::Error(error) => (error.reason().verdict(), Some(error.reason())),
        }
    }

    /// The report, and the error that explains it if the output could not be checked.
    pub(crate) fn into_report(self) -> (OutputReport, Option<Error>) {
        let ((verdict, reason), [actual, golden]) = (self.verdict_and_reason(), self.sides);
        let (message, marker, error) = match self.conclusion {
            Conclusion::Pass(message) | Conclusion::NotPassed(_, message) | Conclusion::Inconclusive(message) => {
                (message, None, None)
            }
            Conclusion::Found(finding) => (finding.words(), None, None),
            Conclusion::Waived(word) => (word.clone(), Some(word), None),
            Conclusion::FailedMarker { word, message } => (message, Some(word), None),
            Conclusion::Error(error) => (error.diagnostic().message.clone(), None, Some(error)),
        };
        let Details { tolerance, statistics, diagnosis, warnings } = self.details;
        let (standard, params, requirement, tolerance_source) = match tolerance {
            Some(used) => (Some(used.standard.to_owned()), used.params, Some(used.requirement), Some(used.source)),
            None => Default::default(),
        };
        let report = OutputReport {
            case: None,
            case_title: None,
            stderr: None,
            name: self.name,
            verdict,
            reason,
            marker,
            message,
            file: actual.file,
            member: actual.member,
            golden_file: golden.file,
            golden_member: golden.member,
            standard,
            params,
            requirement,
            tolerance_source,
            dtype: actual.dtype,
            golden_dtype: golden.dtype,
            dtype_source: actual.dtype_source.map(str::to_owned),
            golden_dtype_source: golden.dtype_source.map(str::to_owned),
            shape: actual.shape,
            golden_shape: golden.shape,
            compared: statistics.compared,
            masked: statistics.masked,
            mismatches: statistics.mismatches,
            nonfinite_mismatches: statistics.nonfinite_mismatches,
            nonfinite_counts: statistics.nonfinite_counts,
            metrics: statistics.metrics,
            worst: statistics.worst,
            causes: diagnosis.causes,
            histogram: diagnosis.histogram,
            map: diagnosis.map,
            warnings,
        };
        (report, error)
    }
}
