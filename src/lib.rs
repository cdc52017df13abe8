//! Checks the outputs of a tensor operator against its spec and goldens, and names the cause of a failure.
//!
//! This is the library behind the `specchk` command.
//!
//! | To | Use |
//! |---|---|
//! | Evaluate a spec's shape rules | [`Spec::load`], [`Spec::shapes`] and [`Inputs`] |
//! | Compare files, containers or folders | [`compare_files`], which gives a [`Report`] |
//! | Compare two `ndarray` views | [`compare_arrays`], which gives an [`OutputReport`] |
//! | Pad ragged lists | [`Ragged`] |
//!
//! A report displays as text for a failing test to print, and serialises, with serde_json, to what `--format json`
//! prints. Work is spread over the current rayon pool. Reading a large file installs a SIGBUS handler, so that a file
//! which shrinks meanwhile gives an error and not a crash. Faults elsewhere go to the handler that was there before.

mod cli;
mod compare;
mod cpu;
mod diagnose;
mod diagnostic;
mod dtype;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod lint;
mod manual;
mod progress;
mod report;
mod rule;
mod spec;
mod suite;
mod tensor;
mod tolerance;
mod words;

pub use cli::run_command_line;
pub use compare::Padding;
pub use compare::standards::Param;
pub use diagnose::{Bin, Cause, ErrorMap, Warning};
pub use diagnostic::{Diagnostic, Error, Reason, Severity, Verdict};
pub use dtype::{Dtype, Scalar};
pub use spec::{Axis, Inputs, OutputShape, RankShape, ShapeBounds, Shapes, Spec, StaticDim};
pub use suite::{
    CompareOptions, Mismatch, NonfiniteCounts, OutputReport, Report, Summary, Tolerance, compare_arrays, compare_files,
};
pub use tensor::{Element, Ragged};
// The versions whose types this API takes and gives.
pub use {half, ndarray};
