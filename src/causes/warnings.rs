//! Finds the reasons to doubt a pass, from what the scan saw on its way.

use crate::compare::{Cluster, Comparison, Lean, Pair, PassChecks, Record, Standard, Test, find_clusters};
use crate::diagnostic::{Warning, WarningCode};
use crate::dtype::Scalar;
use crate::tensor::unravel;
use crate::words::{bracketed, percent, short, with_commas};

const MIN_ELEMENTS: u64 = 16;
/// No rounding moves an element by this share of its own size plus a typical one.
const GROSS_ERROR: f64 = 0.25;
/// Noise that `cosine` accepts changes the size of a tensor by far less than this factor.
const MAX_SCALE: f64 = 1.1;
/// Mismatches are called a cluster if scattered ones would lie so close less often than this.
const MAX_CHANCE: f64 = 1e-4;

/// A dead column still matches wherever its golden is small or zero, so only this share of it must mismatch.
const MIN_DEAD_SHARE: f64 = 0.3;

/// Truncation makes errors lean by half a step, and rounding by none.
const MIN_LEAN: f64 = 0.25;

/// What speaks against a pass.
pub(crate) fn pass_warnings(pair: &Pair, standard: &dyn Standard, comparison: &Comparison) -> Vec<Warning> {
    if comparison.record.compared < MIN_ELEMENTS {
        return Vec::new();
    }
    let is_whole_only = standard.criterion().test == Test::Never && !standard.needs_third_party();
    let scale = wrong_scale(&comparison.record).filter(|_| is_whole_only);
    let degenerate = comparison.pass_checks.only_golden.map(|value| {
        let value = pair.golden.dtype.display(value);
        format!("the golden is {value} throughout, so this case cannot tell kernels apart")
    });
    [
        (WarningCode::WeakTolerance, weak_tolerance(pair, standard, comparison).filter(|_| degenerate.is_none())),
        (WarningCode::DegenerateGolden, degenerate),
        (
            WarningCode::ClusteredOutliers,
            match scale {
                Some(_) => None,
                None if is_whole_only => gross_errors(pair, &comparison.record),
                None => clustered_outliers(pair, &comparison.record, &comparison.pass_checks),
            },
        ),
        (WarningCode::WrongScale, scale),
        (WarningCode::RoundingBias, rounding_bias(pair, comparison)),
    ]
    .into_iter()
    .filter_map(|(code, message)| Some(Warning::new(code, message?)))
    .collect()
}

fn weak_tolerance(pair: &Pair, standard: &dyn Standard, comparison: &Comparison) -> Option<String> {
    let (record, pass_checks) = (&comparison.record, &comparison.pass_checks);
    let passes = |record: &Record| record.nonfinite_mismatches == 0 && standard.judge(record).violation.is_none();
    let size = || short(record.golden_rms());
    if pass_checks.zeros.as_deref().is_some_and(passes) {
        return Some(format!("an output of all zeros would pass too: the golden's values are only about {}", size()));
    }
    if pair.third_party.is_some() && record.cross.ours.errors.count > 0 && passes(&record.with_zero_output()) {
        return Some("an output of all zeros would pass too, since the third party is far from the golden".to_owned());
    }
    let is_inexact =
        |value: &Scalar| record.max_abs_error().to_f64() > pair.actual.dtype.gap(value.to_f64()).unwrap_or(1.0);
    if let Some(value) = pass_checks.only_actual.filter(is_inexact) {
        return Some(format!(
            "the output is {} throughout, and passed although the golden varies",
            pair.actual.dtype.display(value)
        ));
    }
    let (least, greatest) = pass_checks.passing_constants?;
    Some(format!(
        "an output of {} throughout would pass too: the golden varies less than the tolerance",
        short(least.midpoint(greatest))
    ))
}

fn wrong_scale(record: &Record) -> Option<String> {
    let scale = record.dot_product.over(record.golden.squares).to_f64();
    (scale > MAX_SCALE || scale * MAX_SCALE < 1.0)
        .then(|| format!("the output is {} times the golden, which this standard ignores", short(scale)))
}

/// For a standard that tests no single element.
fn gross_errors(pair: &Pair, record: &Record) -> Option<String> {
    let atol = GROSS_ERROR * record.golden_rms();
    if record.max_abs_error().to_f64() <= atol {
        return None;
    }
    let (record, pass_checks) = find_clusters(pair, Test::within(atol, GROSS_ERROR)).ok()?;
    clustered_outliers(pair, &record, &pass_checks)
}

fn clustered_outliers(pair: &Pair, record: &Record, pass_checks: &PassChecks) -> Option<String> {
    dead_run(pair, record, pass_checks).or_else(|| dead_column(pair, record, &pass_checks.column_mismatches))
}

fn dead_column(pair: &Pair, record: &Record, counts: &[u32]) -> Option<String> {
    let (column, &count) = counts.iter().enumerate().rev().max_by_key(|(_, count)| **count)?;
    let (count, columns) = (f64::from(count), counts.len() as f64);
    // Chernoff's bound on how often scattered mismatches would fill any column this far.
    let expected = record.mismatches as f64 / columns;
    let by_chance = columns * (count - expected - count * (count / expected).ln()).exp();
    (count >= MIN_DEAD_SHARE * record.compared as f64 / columns && by_chance < MAX_CHANCE).then(|| {
        let place = bracketed((1..pair.actual.shape.len()).map(|_| ":".to_owned()).chain([column.to_string()]));
        format!("the allowance let through {} mismatches in one column, {place}", with_commas(count as u64))
    })
}

fn dead_run(pair: &Pair, record: &Record, pass_checks: &PassChecks) -> Option<String> {
    let shape = &pair.actual.shape;
    let Cluster { start, end, count } = pass_checks.largest_cluster()?;
    let row = shape.last().copied().filter(|_| shape.len() > 1).unwrap_or(u64::MAX);
    // How often scattered mismatches would chain up this far.
    let link = 1.0 - (1.0 - record.mismatch_share()).powi(Cluster::GAP as i32 + 1);
    let by_chance = record.mismatches as f64 * link.powf(count as f64 - 1.0);
    (count >= row.clamp(4, 16) && by_chance < MAX_CHANCE).then(|| {
        let (first, last) = (bracketed(unravel(start, shape)), bracketed(unravel(end - 1, shape)));
        format!("the allowance let through {} mismatches in one run, from {first} to {last}", with_commas(count))
    })
}

fn rounding_bias(pair: &Pair, comparison: &Comparison) -> Option<String> {
    let (bias, bits) = (comparison.pass_checks.bias, pair.actual.dtype.bits());
    let leans = |lean: &Lean| {
        lean.count >= MIN_ELEMENTS as f64 && lean.mean().abs() >= MIN_LEAN.max(5.0 * lean.standard_error())
    };
    if bits <= 8 {
        let directions = [(bias.toward_zero, ["toward zero", "away from zero"]), (bias.downward, ["down", "up"])];
        let (lean, words) = directions
            .into_iter()
            .filter(|(lean, _)| leans(lean))
            .reduce(|first, second| if second.0.mean().abs() > first.0.mean().abs() { second } else { first })?;
        let direction = words[usize::from(lean.mean() < 0.0)];
        let share = comparison.metrics.get("differing_ratio").copied().flatten();
        let share = share.map(|share| {
            format!("; {} of the values differ, which `max_differing` can limit", percent(share.to_f64()))
        });
        return Some(format!(
            "errors lean {direction} by {:.2} steps on average, as if the kernel rounds that way and not to nearest{}",
            lean.mean().abs(),
            share.unwrap_or_default()
        ));
    }
    let lean = Some(bias.toward_zero).filter(|lean| leans(lean) && lean.mean() > 0.0)?;
    // In the type that a kernel computes in, one rounded sum that all elements share makes them lean too. That spreads
    // them over more than the one step that truncation does.
    if bits >= 32 && lean.within_one_step < 0.99 * lean.count {
        return None;
    }
    let culprit =
        if lean.mean() < 0.75 { "the kernel truncates" } else { "many steps truncate, or a shared sum is off" };
    Some(format!("errors lean toward zero by {:.2} ulp on average, as if {culprit}", lean.mean()))
}
