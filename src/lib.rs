//! Checks the outputs of a tensor operator against its spec and goldens.

mod cpu;
mod diagnostic;
mod dtype;
mod files;
mod rule;
mod spec;
mod words;

pub use diagnostic::{Diagnostic, Error, Reason, Severity, Verdict};
pub use dtype::{Dtype, Scalar};
pub use spec::{Axis, Inputs, OutputShape, RankShape, ShapeBounds, Shapes, Spec, StaticDim};
