//! Judges the values of an aligned pair, and writes what was found into its report.

use super::policy::Resolved;
use super::{Mismatch, NonfiniteCounts, OutputReport};
use crate::compare::{self, Comparison, Pair, Test};
use crate::diagnose::{self, Warning};
use crate::diagnostic::{Reason, Result, Verdict};
use crate::dtype::Scalar;
use crate::tensor::{Tensor, unravel};
use crate::words::{counted, grouped, percent, short};

pub(super) fn describe(report: &mut OutputReport, actual: &Tensor, golden: &Tensor) {
    (report.dtype, report.golden_dtype) = (Some(actual.dtype), Some(golden.dtype));
    (report.shape, report.golden_shape) = (Some(actual.shape.clone()), Some(golden.shape.clone()));
}

/// Compares the values, and then explains a failure or doubts a pass.
pub(super) fn judge_pair(pair: &Pair, resolved: &Resolved, top: usize, report: &mut OutputReport) -> Result<()> {
    let (standard, actual, golden) = (&*resolved.standard, pair.actual.dtype, pair.golden.dtype);
    let test = standard.criterion().test;
    if test == Test::Identical && actual != golden && !(actual.is_integer() && golden.is_integer()) {
        let message = format!(
            "{actual} cannot equal a {golden} golden bit for bit; save both alike, or set --dtype or --standard"
        );
        report.reject(Reason::DtypeMismatch, message);
        return Ok(());
    }
    let comparison = compare::compare(pair, standard, top)?;
    record_statistics(report, &comparison, pair, test);
    match &comparison.breach {
        None => {
            (report.verdict, report.message) = (Verdict::Pass, pass_message(report));
            report.warnings.extend(diagnose::doubts(pair, standard, &comparison));
            if let excess @ 1.. = report.nonfinite_counts.actual_nan.saturating_sub(report.nonfinite_counts.golden_nan)
            {
                let message = format!(
                    "the output has {} more than the golden, excused only by the third party's",
                    counted(excess, "NaN")
                );
                report.warnings.push(Warning::new("shared_nan", message));
            }
        }
        Some((reason, message)) => {
            let masked = (report.masked > 0 && *reason != Reason::PaddingViolated)
                .then(|| format!(", with {} masked", grouped(report.masked)));
            report.reject(*reason, format!("{message}{}", masked.unwrap_or_default()));
            if *reason != Reason::PaddingViolated {
                match diagnose::explain(pair, standard, &comparison) {
                    Ok(found) => {
                        report
                            .warnings
                            .extend(found.obstacle.map(|error| Warning::new("not_diagnosed", error.to_string())));
                        (report.causes, report.histogram, report.map) = (found.causes, found.histogram, found.map);
                    }
                    Err(error) => report.warnings.push(Warning::new("not_diagnosed", error.to_string())),
                }
            }
        }
    }
    Ok(())
}

fn record_statistics(report: &mut OutputReport, comparison: &Comparison, pair: &Pair, test: Test) {
    let record = &comparison.record;
    (report.compared, report.masked) = (record.compared, record.masked);
    (report.mismatches, report.nonfinite_mismatches) = (record.mismatches, record.nonfinite_mismatches);
    report.nonfinite_counts = NonfiniteCounts {
        actual_nan: record.actual.nan,
        actual_inf: record.actual.infinite,
        golden_nan: record.golden.nan,
        golden_inf: record.golden.infinite,
    };
    report.metrics.clone_from(&comparison.metrics);
    let are_integers = pair.actual.dtype.is_integer() && pair.golden.dtype.is_integer();
    let worst = record.worst.sorted().into_iter().map(|miss| Mismatch {
        index: unravel(miss.position, &pair.actual.shape),
        actual: miss.actual,
        golden: miss.golden,
        error: miss.distance.map(|distance| distance.to_scalar(are_integers)),
        allowed: miss.distance.and(test.allowance(miss.golden)).map(Scalar::Float),
    });
    report.worst = worst.collect();
}

fn pass_message(report: &OutputReport) -> String {
    let error = report.metric("max_abs_error").filter(|error| error.to_f64() > 0.0);
    let NonfiniteCounts { actual_nan, actual_inf, golden_nan, golden_inf } = report.nonfinite_counts;
    let has_nonfinite = actual_nan + actual_inf + golden_nan + golden_inf > 0;
    let mut parts = vec![match error {
        _ if report.compared == 0 => "empty".to_owned(),
        None if has_nonfinite => "no error where both sides are finite".to_owned(),
        None => "exact match".to_owned(),
        Some(error) => format!("max error {}", error.short()),
    }];
    if report.mismatches > 0 {
        parts.push(format!(
            "{} of {} outside tolerance, as allowed",
            grouped(report.mismatches),
            grouped(report.compared)
        ));
    } else if let Some(used) = error.and(report.metric("tolerance_used")) {
        parts.push(format!("{} of tolerance", percent(used.to_f64())));
    } else if let Some(cosine) = error.and(report.metric("cosine")) {
        parts.push(format!("1 - cosine {}", short(1.0 - cosine.to_f64())));
    }
    if report.masked > 0 {
        parts.push(format!("{} compared and {} masked", grouped(report.compared), grouped(report.masked)));
    }
    parts.join(", ")
}
