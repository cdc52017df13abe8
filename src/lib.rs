//! Checks the outputs of a tensor operator against its spec and goldens.

mod cli;
mod compare;
mod cpu;
mod diagnose;
mod diagnostic;
mod dtype;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod manual;
mod progress;
mod report;
mod rule;
mod spec;
mod suite;
mod tensor;
mod words;

pub use cli::run_command_line;
pub use compare::Padding;
pub use compare::standards::Param;
pub use diagnose::{Bin, Cause, ErrorMap, Warning};
pub use diagnostic::{Diagnostic, Error, Reason, Severity, Verdict};
pub use dtype::{Dtype, Scalar};
pub use spec::{Axis, Inputs, OutputShape, RankShape, ShapeBounds, Shapes, Spec, StaticDim};
pub use suite::{
    CompareOptions, Mismatch, NonFinite, OutputReport, Report, Summary, Tolerance, compare_arrays, compare_files,
};
pub use tensor::{Element, Ragged};
