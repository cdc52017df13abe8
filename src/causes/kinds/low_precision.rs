use super::{Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::diagnostic::Flag;
use crate::words::{exact, percent, round_to_digits};

pub(in crate::causes) const DEFINITION: Definition = Definition {
    kind: "low_precision",
    manual: "The errors have no structure and are larger than rounding, but under a tenth of the golden's RMS. Typically a \
        sum is kept in 16 bits, or a product uses tf32. A small logic error, such as one term lost from a long sum, can \
        look the same, so no tolerance is offered. With a formula, the finding names the setting of `derived` that is \
        as accurate as the kernel.",
    guess,
};

/// A larger RMSE, as a share of the golden's RMS, is of no use to anyone, whatever precision would excuse it.
pub(in crate::causes) const MAX_RELATIVE_ERROR: f64 = 0.1;

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let (record, rmse) = (evidence.record, evidence.record.errors.rmse());
    let has_baseline = evidence.tolerance.standard.needs_third_party();
    let least = if has_baseline { evidence.rounding_rmse() } else { evidence.max_rounding_rmse() };
    let is_in_range = rmse > least && evidence.relative_rmse() <= MAX_RELATIVE_ERROR;
    if !is_in_range || !evidence.dtype().is_real_float() || record.nonfinite_mismatches > 0 || record.compared < 16 {
        return Vec::new();
    }
    // Operands that are cut short shrink the result a little, so a line in the golden is no structure here. It must
    // leave more than rounding, though, or the line is the whole bug.
    let errors = evidence.errors_about_their_line();
    let spread = (errors.iter().map(|(_, error)| error * error).sum::<f64>() / errors.len() as f64).sqrt();
    let is_noisy = spread > 0.25 * rmse && spread > 1.3 * evidence.rounding_rmse();
    if !is_noisy || evidence.has_outliers() || evidence.is_confined() || evidence.is_predictable(&errors) {
        return Vec::new();
    }
    let suspects = match evidence.dtype().bits() {
        ..=16 => "a sum or a step were kept in 16 bits",
        32 => "a step used tf32 or 16 bits",
        _ => "a step used float32 or less",
    };
    let check = match (has_baseline, evidence.has_formula) {
        (true, _) => Flag::FORMULA.to_string(),
        (false, true) => format!("`compare` with {}", Flag::BASELINE),
        (false, false) => format!("{} or {}", Flag::FORMULA, Flag::BASELINE),
    };
    let message = format!(
        "the errors show no structure, but the RMSE is {} times that of rounding the golden to {} ({} of its RMS), as \
         if {suspects}, or a small term were wrong; {check} can tell which",
        exact(round_to_digits(evidence.roundings(), 2)),
        evidence.dtype(),
        percent(evidence.relative_rmse())
    );
    let (size, limit) = (record.golden_rms(), 16.0 * evidence.relative_rmse());
    vec![Guess::pointwise(
        Specificity::Noise,
        message,
        #[inline(always)]
        move |point| !point.mismatches | ((point.actual - point.golden).abs() <= limit * (point.golden.abs() + size)),
    )]
}
