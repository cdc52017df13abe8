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
//! prints. Work is spread over the current rayon pool. The library maps no file and installs no signal handler.

mod cases;
mod causes;
mod cli;
mod commands;
mod compare;
mod context;
mod cpu;
mod diagnostic;
mod discover;
mod dtype;
mod files;
mod formats;
mod formula;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod judge;
mod kernel;
mod lint;
mod manual;
mod operator;
mod pairing;
mod pysyntax;
#[cfg(feature = "python")]
mod python;
mod reference;
mod report;
mod results;
mod rounding;
mod rule;
mod search;
mod spec;
mod tensor;
mod tolerance;
mod words;
mod yaml;

pub use causes::{AxisProfile, Bin, Cause, ErrorMap};
pub use cli::run_command_line;
pub use commands::compare::{CompareOptions, compare_arrays, compare_files};
pub use compare::Padding;
pub use compare::standards::Param;
pub use diagnostic::{Diagnostic, Error, Reason, Severity, Verdict, Warning};
pub use discover::Origin;
pub use dtype::{Dtype, Scalar};
pub use results::{Mismatch, NonfiniteCounts, OutputReport, Report, Summary};
pub use spec::{Axis, Inputs, OutputShape, RankShape, ShapeBounds, Shapes, Spec, StaticDim};
pub use tensor::{Element, Ragged};
pub use tolerance::Tolerance;
// The versions whose types this API takes and gives.
pub use {half, ndarray};
