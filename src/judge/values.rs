//! The second step: one comparison of the values, and the verdict that follows from it.

use super::expectation::Expectation;
use super::outcome::Statistics;
use super::{Conclusion, Depth, Details, Operands, Task, defaults, invariants};
use crate::causes::{self, Gathered};
use crate::compare::{self, Comparison, Pair, Standard, Test};
use crate::diagnostic::{Error, Flag, Reason, Result, Warning, WarningCode};
use crate::dtype::Scalar;
use crate::results::{Mismatch, NonfiniteCounts};
use crate::tensor::{Tensor, unravel};
use crate::tolerance::AppliedTolerance;
use crate::words::{percent, short, with_commas};

pub(super) struct Scan {
    pub comparison: Comparison,
    /// What the same pass has gathered for a diagnosis.
    pub gathered: Option<Gathered>,
    /// The tolerance that was applied instead, if the values are too small for the default.
    pub tighter: Option<AppliedTolerance>,
}

pub(super) fn scan(expectation: &Expectation, depth: Depth, details: &mut Details) -> Result<Scan> {
    let pair = expectation.pair();
    let compare = |tolerance: &AppliedTolerance, standard: &dyn Standard| match depth {
        Depth::VerdictOnly | Depth::Hasty => compare::compare(pair, standard, 0).map(|comparison| (comparison, None)),
        Depth::Full { top } => causes::compare_and_gather(pair, (tolerance, standard), top),
    };
    let (mut comparison, mut gathered) = compare(&expectation.tolerance, expectation.standard())?;
    let tighter = defaults::for_small_values(&expectation.tolerance, pair.actual.dtype, &mut comparison);
    if let Some(tighter) = &tighter {
        details.tolerance = Some(tighter.into());
        (comparison, gathered) = compare(tighter, &*tighter.standard)?;
    }
    let standard = tighter.as_ref().map_or(expectation.standard(), |tighter| &*tighter.standard);
    details.statistics = statistics(&comparison, pair, standard.criterion().test);
    Ok(Scan { comparison, gathered, tighter })
}

/// An output passes if it meets its tolerance and its invariants, and if that proves something.
pub(super) fn decide<'a>(
    (operands, task): (&Operands<'a>, &Task<'a>),
    (expectation, comparison): (&Expectation<'a>, &Comparison),
    details: &mut Details,
) -> Result<Conclusion> {
    let (context, tolerance, masked) = (expectation.pair().context, &expectation.tolerance, details.statistics.masked);
    if let Some((reason, message)) = comparison.violation.clone() {
        let is_partial = masked > 0 && reason != Reason::PaddingViolated;
        return Ok(Conclusion::NotPassed(
            reason,
            if is_partial { format!("{message}, with {} masked", with_commas(masked)) } else { message },
        ));
    }
    if let Some(failure) = defaults::wrong_whole_numbers(context, operands, (task, tolerance), details)? {
        return Ok(failure);
    }
    if masked == 0
        && let Some(message) = invariants::broken_claim(context, operands, task, tolerance)?
    {
        return Ok(Conclusion::NotPassed(Reason::InvariantViolated, message));
    }
    if expectation.derived.as_ref().is_some_and(|derived| derived.assessment.proves_nothing()) {
        let message =
            format!("rounding could hide the values of `{}`, so an output of zeros would pass too", task.name);
        let fix = "use inputs for which the reference loses fewer digits, or give a tolerance";
        return match task.is_generated_case() {
            true => Ok(Conclusion::Inconclusive(message)),
            false => Err(Error::new(Reason::Inconclusive, message).with_fix(fix)),
        };
    }
    match details.statistics.compared {
        0 => require_stated_emptiness(operands, details)?,
        all if details.statistics.nonfinite_counts.golden_nan == all => {
            require_stated_nan(&operands.golden.tensor, (task, tolerance), &mut details.warnings)?
        }
        _ => {}
    }
    Ok(Conclusion::Pass(pass_message(&details.statistics)))
}

/// Two broken computations agree on NaN, so a golden of nothing else counts only where someone has asked for that.
/// A generated case may be about NaN, and is one of many.
fn require_stated_nan(
    golden: &Tensor,
    (task, tolerance): (&Task, &AppliedTolerance),
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    if task.is_generated_case() || tolerance.name == "binary_equal" || tolerance.params.contains_key("equal_nan") {
        return Ok(());
    }
    warnings.push(Warning::new(WarningCode::DegenerateGolden, "the golden is NaN throughout"));
    Err(Error::in_file(Reason::NothingCompared, golden.label(), "is NaN throughout, so no number was compared")
        .with_fix(format!(
            "check the inputs and the golden; if NaN is the right result, pass `{}`, or say so in the spec's tolerance",
            Flag::PARAM.keyed("equal_nan", "true")
        )))
}

/// A comparison of no element passes only if a side has a shape that says so.
fn require_stated_emptiness(operands: &Operands, details: &mut Details) -> Result<()> {
    let is_masked = details.statistics.masked > 0;
    if [&operands.actual, &operands.golden].iter().any(|side| side.tensor.len() == 0 && side.has_stated_shape) {
        if is_masked {
            let message = "the golden is empty, so the whole output counts as padding";
            details.warnings.push(Warning::new(WarningCode::NothingCompared, message));
        }
        return Ok(());
    }
    let (predicate, fix) = if is_masked {
        ("has no element in its valid region", "check the golden, the mask and the lengths")
    } else {
        (
            "is empty, and so is its golden",
            "if that is right, give its shape, or end its name with it, as in `y_shape_0x4`",
        )
    };
    Err(Error::in_file(Reason::NothingCompared, operands.actual.tensor.label(), predicate).with_fix(fix))
}

fn statistics(comparison: &Comparison, pair: &Pair, test: Test) -> Statistics {
    let record = &comparison.record;
    let are_integers = pair.actual.dtype.is_integer() && pair.golden.dtype.is_integer();
    let own_allowance = |position| pair.allowance.as_ref()?.values_at(position, 1).ok()?.pop();
    let worst = record.worst.sorted().into_iter().map(|element| Mismatch {
        index: unravel(element.position, &pair.actual.shape),
        actual: element.actual,
        golden: element.golden,
        error: element.distance.map(|distance| distance.to_scalar(are_integers)),
        allowed: element
            .distance
            .and(own_allowance(element.position).or(test.allowance(element.golden).map(Scalar::Float))),
    });
    Statistics {
        compared: record.compared,
        masked: record.masked,
        mismatches: record.mismatches,
        nonfinite_mismatches: record.nonfinite_mismatches,
        nonfinite_counts: NonfiniteCounts {
            actual_nan: record.actual.nan,
            actual_inf: record.actual.infinite,
            golden_nan: record.golden.nan,
            golden_inf: record.golden.infinite,
        },
        metrics: comparison.metrics.clone(),
        worst: worst.collect(),
    }
}

fn pass_message(statistics: &Statistics) -> String {
    let metric = |name: &str| statistics.metrics.get(name).copied().flatten();
    let error = metric("max_abs_error").filter(|error| error.to_f64() > 0.0);
    let NonfiniteCounts { actual_nan, actual_inf, golden_nan, golden_inf } = statistics.nonfinite_counts;
    let has_nonfinite = actual_nan + actual_inf + golden_nan + golden_inf > 0;
    let mut parts = vec![match error {
        _ if statistics.compared == 0 => "empty".to_owned(),
        None if has_nonfinite => "no error where both sides are finite".to_owned(),
        None => "exact match".to_owned(),
        Some(error) => format!("max error {}", error.short()),
    }];
    if statistics.mismatches > 0 {
        parts.push(format!(
            "{} of {} outside tolerance, as allowed",
            with_commas(statistics.mismatches),
            with_commas(statistics.compared)
        ));
    } else if let Some(used) = error.and(metric("tolerance_used")) {
        parts.push(format!("{} of tolerance", percent(used.to_f64())));
    } else if let Some((rmse, largest)) = error.and(metric("rmse_ratio").zip(metric("max_error_ratio"))) {
        let [rmse, largest] = [rmse, largest].map(|ratio| short(ratio.to_f64()));
        parts.push(format!("{rmse} times the baseline's RMSE and {largest} times its largest error"));
    } else if let Some(cosine) = error.and(metric("cosine")) {
        parts.push(format!("1 - cosine {}", short(1.0 - cosine.to_f64())));
    }
    if let Some(share) = metric("differing_ratio").filter(|share| share.to_f64() > 0.0) {
        parts.push(format!("{} differ", percent(share.to_f64())));
    }
    for (count, what) in [(actual_nan.min(golden_nan), "NaN"), (actual_inf.min(golden_inf), "infinite")] {
        parts.extend((count > 0).then(|| format!("{} {what} on both sides", with_commas(count))));
    }
    parts.extend(metric("left_out").map(|count| format!("{} left to rounding", with_commas(count.to_f64() as u64))));
    if statistics.masked > 0 {
        parts.push(format!(
            "{} compared and {} masked",
            with_commas(statistics.compared),
            with_commas(statistics.masked)
        ));
    }
    parts.join(", ")
}
