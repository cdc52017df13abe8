//! Warnings: reasons to doubt a result, most of all a pass that proves little.

use serde::{Deserialize, Serialize};

use super::evidence::typical_size;
use crate::compare::{Cluster, Comparison, Pair, Record, Standard};
use crate::tensor::unravel;
use crate::words::{bracketed, grouped, short};

/// A reason to doubt a result.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// Such as `weak_tolerance`.
    pub code: String,
    /// What was seen.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        debug_assert!(WARNINGS.iter().any(|(known, _)| *known == code), "{code} has no entry in the manual");
        Self { code: code.to_owned(), message: message.into() }
    }
}

/// Every warning of a comparison, with its entry in the manual.
pub(crate) const WARNINGS: &[(&str, &str)] = &[
    (
        "weak_tolerance",
        "An output of all zeros would have passed too, or under a plain bound one constant would. The tolerance is wider than the values, as when softmax results near 1e-4 are checked with an atol of 1e-2. Tighten it, or test with larger values. Needs 16 compared elements and a golden that varies.",
    ),
    (
        "degenerate_golden",
        "The golden is all NaN, or one value throughout, so the test cannot tell kernels apart. Choose inputs that give varied results. Needs 16 compared elements.",
    ),
    (
        "clustered_outliers",
        "An allowance such as `ptol` let through a whole row or a long run of mismatches. One dead row of 200 is only 0.5% of a tensor, but outliers from rounding would be scattered. Needs 16 compared elements.",
    ),
    (
        "rounding_bias",
        "Against a wider golden, the errors lean toward zero by a quarter of an ulp or more on average, beyond chance. The kernel probably truncates, which passes each call and drifts over many. It is measured on about 512 evenly spaced elements, and needs 16.",
    ),
    ("same_file", "The output and the golden are one file, which usually means a wrong path in a script."),
    (
        "spec_shape",
        "The tensors agree with each other but not with the spec's shape rule under default attributes. With `--input` or `--attr` the disagreement is a failure.",
    ),
    (
        "spec_dtype",
        "The output has a dtype that the spec does not give it. With `--input-dtype` the disagreement is a failure.",
    ),
    (
        "bad_spec",
        "The spec's rule for this output cannot be evaluated, so its shape was not checked. With `--input` or `--attr` that is an error.",
    ),
    (
        "output_unidentified",
        "The tensor is none of the spec's outputs by name, so it got the tolerance for its dtype and no shape rule. `--output` says which output a single pair is.",
    ),
    (
        "dtype_in_name",
        "The output's file holds integers, and its name ends in a narrow float of the same width. It was compared as integers. `--dtype` reads it as that float.",
    ),
    (
        "shared_nan",
        "Under `cross_check` the output has more NaNs than the golden, and passed because the third party has them too. Both may be wrong.",
    ),
    (
        "trailing_bytes",
        "A `.npy` file goes on after its last element. It may have been appended to, or written over a longer file.",
    ),
    (
        "nothing_compared",
        "Every output was skipped, or an empty golden made a whole output padding, so no value was checked.",
    ),
    ("unexpected_pass", "A case that `case.yaml` marks `xfail` passed. Remove the mark, so that a relapse fails."),
    ("unused_flag", "A flag or a key of `case.yaml` had nothing to act on, so the run checked less than it seems to."),
    ("not_diagnosed", "The output failed, and the second look that explains failures could not read it."),
];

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
    let size = || short(typical_size(record));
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
        format!("errors lean toward zero by {mean:.2} ulp on average, as if the kernel truncates instead of rounding")
    })
}
