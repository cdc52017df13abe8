//! Pairs outputs with goldens, resolves their tolerances and runs them in parallel. Nothing here formats a report.

mod align;
mod arrays;
pub(crate) mod check;
mod conform;
mod infer;
mod job;
mod judge;
mod options;
mod overwrite;
pub(crate) mod pad;
mod pairing;
mod plan;
pub(crate) mod policy;
mod results;
mod run;
pub(crate) mod show;

pub(crate) use align::read_lengths;
pub use arrays::compare_arrays;
#[cfg(test)]
pub(crate) use arrays::compare_tensors;
pub(crate) use infer::header_of;
pub use options::{CompareOptions, Tolerance};
pub(crate) use overwrite::refuse_to_replace;
pub(crate) use results::Judged;
pub use results::{Mismatch, NonfiniteCounts, OutputReport, Report, Summary};
pub use run::compare_files;
