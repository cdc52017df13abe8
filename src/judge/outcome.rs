//! What judging one output gives, and the one place where that becomes a report.

use std::collections::BTreeMap;

use crate::causes::Diagnosis;
use crate::compare::Metrics;
use crate::compare::standards::Param;
use crate::diagnostic::{Error, Reason, Verdict, Warning};
use crate::dtype::Dtype;
use crate::results::{Mismatch, NonfiniteCounts, OutputReport};
use crate::tensor::Tensor;
use crate::tolerance::AppliedTolerance;

pub(crate) struct Outcome {
    pub conclusion: Conclusion,
    pub details: Details,
}

/// Each variant holds the outcome in one line.
pub(crate) enum Conclusion {
    Pass(String),
    /// The reason decides between a failure and an error.
    Rejected(Reason, String),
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

impl From<Conclusion> for Outcome {
    fn from(conclusion: Conclusion) -> Self {
        Self { conclusion, details: Details::default() }
    }
}

impl Outcome {
    /// The report, and the error that explains it if the output could not be checked.
    pub(crate) fn into_report(self, name: &str, [actual, golden]: [OperandInfo; 2]) -> (OutputReport, Option<Error>) {
        let (mut marker, mut error) = (None, None);
        let (verdict, reason, message) = match self.conclusion {
            Conclusion::Pass(message) => (Verdict::Pass, None, message),
            Conclusion::Rejected(reason, message) => (reason.verdict(), Some(reason), message),
            Conclusion::Waived(word) => (Verdict::Skip, Some(Reason::Marker), marker.insert(word).clone()),
            Conclusion::Inconclusive(message) => (Verdict::Skip, Some(Reason::Inconclusive), message),
            Conclusion::FailedMarker { word, message } => {
                marker = Some(word);
                (Verdict::Fail, Some(Reason::Marker), message)
            }
            Conclusion::Error(cause) => {
                let cause = error.insert(cause);
                (cause.reason().verdict(), Some(cause.reason()), cause.diagnostic().message.clone())
            }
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
            hash: None,
            name: name.to_owned(),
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
