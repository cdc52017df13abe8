//! Finds the reasons to doubt a pass, from what the scan saw on its way.

use super::Warning;
use crate::compare::{Cluster, Comparison, Pair, Record, Standard};
use crate::tensor::unravel;
use crate::words::{bracketed, grouped, short};

const ENOUGH_ELEMENTS: u64 = 16;

/// What speaks against a pass.
pub(crate) fn doubts(pair: &Pair, standard: &dyn Standard, comparison: &Comparison) -> Vec<Warning> {
    if comparison.record.compared < ENOUGH_ELEMENTS {
        return Vec::new();
    }
    let degenerate = comparison.sightings.only_golden.map(|value| {
        let value = pair.golden.dtype.display(value);
        format!("the golden is {value} throughout, so this case cannot tell kernels apart")
    });
    [
        ("weak_tolerance", weak_tolerance(pair, standard, comparison).filter(|_| degenerate.is_none())),
        ("degenerate_golden", degenerate),
        ("clustered_outliers", clustered_outliers(pair, comparison)),
        ("rounding_bias", rounding_bias(comparison)),
    ]
    .into_iter()
    .filter_map(|(code, message)| Some(Warning::new(code, message?)))
    .collect()
}

fn weak_tolerance(pair: &Pair, standard: &dyn Standard, comparison: &Comparison) -> Option<String> {
    let (record, sightings) = (&comparison.record, &comparison.sightings);
    let passes = |record: &Record| record.nonfinite_mismatches == 0 && standard.judge(record).breach.is_none();
    let size = || short(record.golden_rms());
    if sightings.zeros.as_deref().is_some_and(passes) {
        return Some(format!("an output of all zeros would pass too: the golden's values are only about {}", size()));
    }
    if pair.third_party.is_some() && record.cross.ours.errors.count > 0 && passes(&record.with_zeros_contending()) {
        return Some("an output of all zeros would pass too, since the third party is far from the golden".to_owned());
    }
    let (least, greatest) = sightings.passing_constants?;
    Some(format!(
        "an output of {} throughout would pass too: the golden varies less than the tolerance",
        short(least.midpoint(greatest))
    ))
}

fn clustered_outliers(pair: &Pair, comparison: &Comparison) -> Option<String> {
    let (record, shape) = (&comparison.record, &pair.actual.shape);
    let Cluster { start, end, count } = comparison.sightings.largest_cluster()?;
    let row = shape.last().copied().filter(|_| shape.len() > 1).unwrap_or(u64::MAX);
    // How often scattered mismatches would chain up this far.
    let link = 1.0 - (1.0 - record.mismatch_share()).powi(Cluster::GAP as i32 + 1);
    let by_chance = record.mismatches as f64 * link.powf(count as f64 - 1.0);
    (count >= row.clamp(4, 16) && by_chance < 1e-4).then(|| {
        let (first, last) = (bracketed(unravel(start, shape)), bracketed(unravel(end - 1, shape)));
        format!("the allowance let through {} mismatches in one run, from {first} to {last}", grouped(count))
    })
}

fn rounding_bias(comparison: &Comparison) -> Option<String> {
    let bias = comparison.sightings.bias;
    let mean = bias.sum / bias.count;
    let standard_error = ((bias.squares / bias.count - mean * mean).max(1.0 / 12.0) / bias.count).sqrt();
    (bias.count >= ENOUGH_ELEMENTS as f64 && mean >= 0.25 && mean >= 5.0 * standard_error).then(|| {
        let culprit = if mean < 0.75 { "the kernel truncates" } else { "many steps truncate, or a shared sum is off" };
        format!("errors lean toward zero by {mean:.2} ulp on average, as if {culprit}")
    })
}
