//! Explains a failure, and warns about a pass that proves little. Nothing here changes a verdict.
//!
//! A survey of the whole pair draws a sample of its mismatches. Each cause guesses from that sample, and a guess
//! is reported only once it has been confirmed on every element.
//!
//! Imports go one way: from `confirm` to `kinds`, from `kinds` to `guess`, and from there to the evidence.

mod cause;
mod column_sums;
mod columns;
mod confirm;
mod counts;
mod decoded;
mod errors;
mod evidence;
mod fit;
mod guess;
mod histogram;
pub(crate) mod kinds;
mod least_squares;
mod lookup;
mod map;
mod moments;
mod offer;
mod preview;
mod profile;
pub(crate) mod proofs;
mod shapes;
mod spans;
mod stripes;
mod survey;
#[cfg(test)]
mod tests;
mod warnings;
mod zone;

use crate::compare::{Comparison, Pair, Standard};
use crate::diagnostic::{Error, Result};
use crate::tolerance::AppliedTolerance;
pub use cause::Cause;
use confirm::{ConfirmedCause, Tallies};
use evidence::Evidence;
use guess::Specificity;
pub use histogram::Bin;
pub use map::{AxisProfile, ErrorMap};
pub(crate) use preview::{Gathered, compare_and_gather};
pub(crate) use proofs::{Failure, Fit, prove};
pub(crate) use shapes::explain_shapes;
pub(crate) use warnings::pass_warnings;

#[derive(Default)]
pub(crate) struct Diagnosis {
    pub causes: Vec<Cause>,
    pub histogram: Vec<Bin>,
    pub map: Option<ErrorMap>,
    /// What may have hidden the cause, if none was found.
    pub copy_error: Option<Error>,
}

/// `standard` is the tolerance's, with any limits that were measured on this pair.
pub(crate) fn explain(
    pair: &Pair,
    (tolerance, standard): (&AppliedTolerance, &dyn Standard),
    comparison: &Comparison,
    gathered: Option<Gathered>,
    has_formula: bool,
) -> Result<Diagnosis> {
    let (survey, tallies) = gathered.map(|gathered| (gathered.survey, gathered.tallies)).unzip();
    let mut evidence = Evidence::gather(pair, (tolerance, standard), &comparison.record, survey)?;
    evidence.has_formula = has_formula;
    let mut causes = explain_large_errors(&evidence)?;
    if causes.is_empty() && evidence.mismatches > 0 {
        causes = best_of(confirm::confirm(&evidence, &tallies.unwrap_or_default())?);
    }
    // A standard for the whole counts only non-finite mismatches, and a cause cannot explain more than there are.
    if comparison.record.mismatches > 0 {
        causes.iter_mut().for_each(|cause| cause.explains = cause.explains.min(comparison.record.mismatches));
    }
    Ok(Diagnosis {
        copy_error: evidence.copy_error.clone().filter(|_| causes.is_empty()),
        causes,
        histogram: evidence.survey.histogram.bins(evidence.criterion.test.anywhere(), evidence.dtype()),
        map: evidence.survey.grid.to_map(evidence.survey.profiles.uneven(&evidence.survey.grid)),
    })
}

/// Where rounding fails a tight tolerance too, it would hide the pattern of the errors that matter.
fn explain_large_errors(evidence: &Evidence) -> Result<Vec<Cause>> {
    let Some(bound) = evidence.bound_between_classes() else { return Ok(Vec::new()) };
    let large = evidence.beyond(bound)?;
    let mut confirmed = if large.mismatches > 0 { confirm::confirm(&large, &Tallies::default())? } else { Vec::new() };
    confirmed.retain(|found| found.specificity < Specificity::Terms);
    let mut causes = best_of(confirmed);
    if let Some(cause) = causes.first_mut() {
        cause.message += "; the other mismatches are as small as rounding";
    }
    Ok(causes)
}

/// The most specific cause, and any that adds to it. A wrong cause is worse than none.
fn best_of(confirmed: Vec<ConfirmedCause>) -> Vec<Cause> {
    let best_at = |specificity: Specificity| {
        let alike = confirmed.iter().filter(|found| found.specificity == specificity);
        let best_fit = alike.clone().map(|found| found.fit).fold(0.0, f64::max);
        let good = alike.filter(|found| found.fit >= best_fit - 0.05);
        // Several exact transforms fit only a golden so regular that it cannot tell them apart.
        let is_ambiguous = specificity <= Specificity::Transform && good.clone().count() > 1;
        // The registry lists the simpler causes first, and one of those wins unless another fits clearly better.
        let kind = &good.clone().next().filter(|_| !is_ambiguous)?.cause.kind;
        let of_kind = good.filter(|found| found.cause.kind == *kind);
        of_kind.reduce(|best, found| if found.fit > best.fit { found } else { best }).map(|found| found.cause.clone())
    };
    let most_specific = confirmed.iter().map(|found| found.specificity).min();
    [most_specific, most_specific.and_then(Specificity::complement)]
        .into_iter()
        .map_while(|specificity| best_at(specificity?))
        .collect()
}
