//! Explains a failure and doubts a pass. Nothing here changes a verdict.
//!
//! A survey of the whole pair draws a sample of its mismatches. Each cause guesses from that sample, and a guess
//! is reported only once it has been confirmed on every element.

pub(crate) mod causes;
mod confirm;
mod doubts;
mod evidence;
mod histogram;
mod map;
mod patch;
mod shapes;
mod spans;
mod survey;
#[cfg(test)]
mod tests;
mod warning;
mod zone;

use serde::{Deserialize, Serialize};

use crate::compare::{Comparison, Pair, Standard};
use crate::diagnostic::{Error, Result};
use causes::{Class, REGISTRY};
use confirm::Finding;
pub(crate) use doubts::doubts;
use evidence::Evidence;
pub use histogram::Bin;
pub use map::ErrorMap;
pub(crate) use shapes::explain_shapes;
pub(crate) use warning::WARNINGS;
pub use warning::Warning;

/// What the kernel probably did wrong.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// Such as `tail` or `transposed`.
    pub kind: String,
    /// How many mismatches lie in the named region, or vanish once the named transform is undone.
    pub explains: u64,
    /// The cause in the kernel author's terms.
    pub message: String,
}

pub(crate) struct Diagnosis {
    pub causes: Vec<Cause>,
    pub histogram: Vec<Bin>,
    pub map: Option<ErrorMap>,
    /// What may have hidden the cause, if none was found.
    pub obstacle: Option<Error>,
}

pub(crate) fn explain(pair: &Pair, standard: &dyn Standard, comparison: &Comparison) -> Result<Diagnosis> {
    let evidence = Evidence::gather(pair, standard, &comparison.record)?;
    let mut causes = Vec::new();
    if evidence.mismatches > 0 {
        let guesses =
            REGISTRY.iter().flat_map(|cause| (cause.guess)(&evidence).into_iter().map(|guess| (cause.kind, guess)));
        causes = best_of(confirm::confirm(&evidence, guesses.collect())?);
    }
    // A standard for the whole counts only non-finite mismatches, and a cause cannot explain more than there are.
    if comparison.record.mismatches > 0 {
        causes.iter_mut().for_each(|cause| cause.explains = cause.explains.min(comparison.record.mismatches));
    }
    Ok(Diagnosis {
        obstacle: evidence.obstacle.clone().filter(|_| causes.is_empty()),
        causes,
        histogram: evidence.survey.histogram.bins(evidence.criterion.test, evidence.dtype()),
        map: evidence.survey.grid.to_map(),
    })
}

/// Keeps the most specific class of findings, since a wrong cause is worse than none.
fn best_of(mut findings: Vec<Finding>) -> Vec<Cause> {
    let Some(class) = findings.iter().map(|finding| finding.class).min() else { return Vec::new() };
    findings.retain(|finding| finding.class == class);
    let best_fit = findings.iter().map(|finding| finding.fit).fold(0.0, f64::max);
    if class == Class::Zone {
        // The registry lists the simpler zones first, and one of those wins unless another fits clearly better.
        let kind =
            findings.iter().find(|finding| finding.fit >= best_fit - 0.05).map(|finding| finding.cause.kind.clone());
        findings.retain(|finding| Some(&finding.cause.kind) == kind.as_ref());
        findings.sort_by(|left, right| right.fit.total_cmp(&left.fit));
        findings.truncate(1);
    }
    findings.retain(|finding| finding.fit >= best_fit - 0.05);
    // Several transforms fit only a golden so regular that it cannot tell them apart.
    if findings.len() > 1 { Vec::new() } else { findings.into_iter().map(|finding| finding.cause).collect() }
}
