//! Pairs outputs with goldens, resolves their tolerances and runs them in parallel. Nothing here formats a report.

mod align;
pub(crate) mod check;
mod conform;
mod infer;
mod job;
mod options;
mod pairing;
mod results;
mod run;
pub(crate) mod show;
pub(crate) mod tolerance;

pub(crate) use align::read_lengths;
pub use options::{CompareOptions, Tolerance};
pub(crate) use results::Judged;
pub use results::{Mismatch, NonFinite, OutputReport, Report, Summary};
#[cfg(test)]
pub(crate) use run::compare_tensors;
pub use run::{compare_arrays, compare_files};
