//! What rounding can do to a result, measured by running its reference again under random rounding.
//!
//! This is Monte Carlo arithmetic. A reference runs once in float64, for the true values. It then runs several times
//! more, and reports each [`Step`] to a [`Sampler`], which rounds it at random by as much as a kernel may lose there.
//! [`assess`] compares the errors of an output with the errors of those samples.
//!
//! Nothing here knows how a reference is written. Formulas and PyTorch functions use the same table, in `loss.rs`.

mod allowance;
mod assessment;
mod loss;
mod model;
mod noise;
mod overall;
mod step;
mod study;
#[cfg(test)]
mod tests;
mod ties;

pub(crate) use assessment::{Assessment, Bound, NOT_COMPARED, Values, assess};
pub(crate) use loss::{Loss, Sample, Sampler};
pub(crate) use model::{Precision, RoundingModel};
pub(crate) use noise::mean_size;
pub(crate) use overall::Figures;
pub(crate) use step::{Provenance, Step};
pub(crate) use ties::Ranking;
