//! The figures that a report gives for every output.

use std::collections::BTreeMap;

use super::{Record, Test};
use crate::dtype::Scalar;

pub(crate) type Metrics = BTreeMap<String, Option<Scalar>>;

/// The largest error as a share of a typical value, if a misplaced value would be far larger.
pub(crate) fn small_error_share(metrics: &Metrics, nonfinite_mismatches: u64) -> Option<f64> {
    let metric = |name: &str| Some(metrics.get(name)?.as_ref()?.to_f64());
    // A mask of -1e9 would decide the root mean square. The second ratio is near the values that have the errors.
    let typical =
        f64::min(metric("rmse")? / metric("rel_l2")?, 8.0 * metric("mean_abs_error")? / metric("mean_rel_error")?);
    Some(metric("max_abs_error")? / typical).filter(|&share| share <= 1.0 / 16.0 && nonfinite_mismatches == 0)
}

pub(super) fn common(record: &Record, test: Test) -> Metrics {
    let mut metrics = Metrics::from([("max_abs_error".to_owned(), Some(record.max_abs_error()))]);
    let mut add = |name: &str, value: Option<f64>| metrics.insert(name.to_owned(), value.map(Scalar::Float));
    add("matched_ratio", Some(record.matched_ratio()));
    // A bitwise scan skips the arithmetic on blocks of equal integers.
    if test != Test::Identical {
        add("mean_abs_error", Some(record.errors.mean()));
        add("rmse", Some(record.errors.rmse()));
        add("max_rel_error", Some(record.errors.relative_max));
        add("mean_rel_error", Some(record.errors.relative_mean()));
        add("cosine", record.cosine());
    }
    // The same scan leaves equal blocks of integers out of the golden's norm.
    let has_norm = test != Test::Identical || record.errors.count + record.nonfinite_mismatches >= record.compared;
    let relative = record.errors.squares.over(record.golden.squares).sqrt().to_f64();
    add("rel_l2", if record.errors.squares.is_zero() { Some(0.0) } else { has_norm.then_some(relative) });
    if let Some(limit) = test.limit() {
        add("tolerance_used", Some(if record.max_scaled_error == 0.0 { 0.0 } else { record.max_scaled_error / limit }));
    }
    metrics
}
