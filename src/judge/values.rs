//! Judges the values of an aligned pair, and then explains a failure or warns about a pass.

use super::outcome::Statistics;
use super::{Conclusion, Depth, Details, defaults};
use crate::causes;
use crate::compare::{self, Comparison, Pair, Record, Standard, Test};
use crate::diagnostic::{Error, Reason, Result, Warning, WarningCode};
use crate::dtype::Scalar;
use crate::results::{Mismatch, NonfiniteCounts};
use crate::tensor::unravel;
use crate::tolerance::AppliedTolerance;
use crate::words::{counted, percent, short, with_commas};

/// With a pass goes the comparison that gave it.
pub(super) fn judge_values(
    pair: &Pair,
    (tolerance, standard): (&AppliedTolerance, &dyn Standard),
    depth: Depth,
    details: &mut Details,
) -> Result<(Conclusion, Option<Comparison>)> {
    let (actual, golden, test) = (pair.actual.dtype, pair.golden.dtype, standard.criterion().test);
    if test == Test::Identical && actual != golden && !(actual.is_integer() && golden.is_integer()) {
        let message =
            format!("{actual} cannot equal a {golden} golden bit for bit; save both alike, or choose another standard");
        return Ok((Conclusion::Rejected(Reason::DtypeMismatch, message), None));
    }
    if golden.is_complex() && !test.takes_complex() {
        let message = format!("steps between {actual} values cannot be counted to a {golden} golden");
        return Err(
            Error::new(Reason::BadTolerance, message).with_fix("save a real golden, or choose another standard")
        );
    }
    let (mut comparison, gathered) = match depth {
        Depth::VerdictOnly => (compare::compare(pair, standard, 0)?, None),
        Depth::Full { top } => causes::compare_and_gather(pair, (tolerance, standard), top)?,
    };
    if let Some(tighter) = defaults::for_small_values(tolerance, actual, &mut comparison) {
        details.tolerance = Some((&tighter).into());
        return judge_values(pair, (&tighter, &*tighter.standard), depth, details);
    }
    details.statistics = statistics(&comparison, pair, test);
    let Some((reason, message)) = comparison.violation.clone() else {
        if depth != Depth::VerdictOnly {
            details.warnings.extend(causes::pass_warnings(pair, standard, &comparison));
            details.warnings.extend(excused_by_third_party(&comparison.record));
        }
        return Ok((Conclusion::Pass(pass_message(&details.statistics)), Some(comparison)));
    };
    if reason == Reason::PaddingViolated {
        return Ok((Conclusion::Rejected(reason, message), None));
    }
    if depth != Depth::VerdictOnly {
        let error = match causes::explain(pair, (tolerance, standard), &comparison, gathered) {
            Ok(diagnosis) => {
                details.diagnosis = diagnosis;
                details.diagnosis.copy_error.take()
            }
            Err(error) => Some(error),
        };
        details.warnings.extend(error.map(|error| Warning::new(WarningCode::NotDiagnosed, error.to_string())));
    }
    let message = match details.statistics.masked {
        0 => message,
        masked => format!("{message}, with {} masked", with_commas(masked)),
    };
    Ok((Conclusion::Rejected(reason, message), None))
}

fn excused_by_third_party(record: &Record) -> impl Iterator<Item = Warning> {
    let kinds = [
        (WarningCode::SharedNan, record.cross.shared_nan, "is NaN"),
        (WarningCode::SharedInfinity, record.cross.shared_others, "is infinite, or else the golden is not finite,"),
    ];
    kinds.into_iter().filter(|&(_, count, _)| count > 0).map(|(code, count, fact)| {
        let elements = counted(count, "element");
        Warning::new(code, format!("the output {fact} in {elements} that only the third party's values excuse"))
    })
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
    if statistics.masked > 0 {
        parts.push(format!(
            "{} compared and {} masked",
            with_commas(statistics.compared),
            with_commas(statistics.masked)
        ));
    }
    parts.join(", ")
}
