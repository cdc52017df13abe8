//! The kernel is right, and rounds more than the tolerance expects.

use super::{Failure, Trials};
use crate::causes::cause::Cause;
use crate::causes::kinds::low_precision::MAX_RELATIVE_ERROR;
use crate::causes::offer::{Offer, is_ruled_out};
use crate::compare::standards::Param;
use crate::compare::{self, Criterion, Pair, Record};
use crate::diagnostic::Flag;
use crate::dtype::Dtype;
use crate::formula::{Precision, RoundingModel, Settings};
use crate::words::percent;

pub(super) const WRONG_GOLDEN_MANUAL: (&str, &str) = (
    "wrong_golden",
    "The output is the formula's result to within rounding, and the golden file is far from both. The golden comes from \
    other inputs or another definition, or it was computed in a narrow type. It needs the formula and the inputs.",
);

/// A golden is at fault if the output is this many times nearer to the formula than to it.
const MIN_GOLDEN_ERROR_RATIO: f64 = 8.0;

/// Rounding in a precision uses a few percent of that precision's bound at least. A bound that is wider still would
/// pass a logic bug just as well.
const MIN_BOUND_USED: f64 = 0.02;

/// For an output that failed another standard, and lies within the derived bound.
pub(super) fn within_rounding(failure: &Failure, fit: &Record) -> Option<Cause> {
    let (tolerance, used) = (failure.tolerance, percent(fit.max_scaled_error));
    let criterion = Criterion { bands: None, ..tolerance.standard.criterion() };
    let record = compare::scan(&Pair { third_party: None, ..failure.pair.clone() }, criterion).ok()?;
    // An output that is exact by luck does not make a golden that was rounded once wrong.
    let floor = fit.golden_rms() * failure.pair.golden.dtype.gap(1.0).unwrap_or(0.0) / 8.0;
    let is_far = record.errors.rmse() > MIN_GOLDEN_ERROR_RATIO * fit.errors.rmse().max(floor);
    if failure.has_own_golden && (is_far || record.nonfinite_mismatches > 0) {
        let message = format!(
            "the output is the formula's result to within rounding ({used} of the derived bound), so the golden is what \
             is off"
        );
        return Some(Cause::new(WRONG_GOLDEN_MANUAL.0, failure.mismatches, message));
    }
    // Another implementation has shown that less error is possible.
    if tolerance.standard.needs_third_party() {
        return None;
    }
    let offer = match tolerance.gives_way_to("derived") && !is_ruled_out(tolerance) {
        true => Some(Offer::standard("derived")),
        false => Offer::passing(tolerance, &record, (failure.pair.name, failure.pair.actual.dtype)),
    };
    let message = format!(
        "every error is within what rounding can cause ({used} of the derived bound); {}",
        Offer::outlook(offer.as_ref(), tolerance)
    );
    Some(Cause::new("rounding_noise", failure.mismatches, message).offering(offer.unwrap_or_default()))
}

/// The settings that loosen the model, the least first: the parameter, its value and what that means.
const SETTINGS: [(&str, &str, &str); 8] = [
    ("function_ulps", "64", "a fast approximation of `exp` or its like"),
    ("operands", "tf32", "tf32 operands"),
    ("operands", "float16", "float16 operands"),
    ("operands", "bfloat16", "bfloat16 operands"),
    ("accumulate", "float16", "a float16 accumulator"),
    ("accumulate", "bfloat16", "a bfloat16 accumulator"),
    ("compute", "float16", "arithmetic in float16"),
    ("compute", "bfloat16", "arithmetic in bfloat16"),
];

/// Whether one factor accounts for the errors, and leaves only the output's own rounding. No precision does that.
fn is_one_factor(failure: &Failure, record: &Record) -> bool {
    let factor = record.dot_product.over(record.golden.squares).to_f64();
    let (explained, error) = ((factor - 1.0).powi(2), (record.errors.rmse() / record.golden_rms()).powi(2));
    let rounding = failure.pair.actual.dtype.gap(1.0).unwrap_or(0.0) / 3.0;
    explained > 0.75 * error && error - explained <= rounding.powi(2)
}

fn outputs_fit(trials: &Trials, dtype: &str) -> bool {
    let fit = |dtype: Dtype| trials.samples.iter().all(|(_, value, _)| dtype.round_scalar(*value).same_value(*value));
    Dtype::from_name(dtype).is_some_and(fit)
}

pub(super) fn prove(trials: &Trials, record: &Record) -> Option<Cause> {
    let (failure, model) = (trials.failure, trials.failure.model);
    if record.nonfinite_mismatches > 0 || record.errors.rmse() > MAX_RELATIVE_ERROR * record.golden_rms() {
        return None;
    }
    if is_one_factor(failure, record) {
        return None;
    }
    let own = Precision::of(failure.pair.actual.dtype).filter(|own| own.is_coarser_than(Precision::float32()));
    let passes = |&(name, value, _): &(&str, &str, &str)| {
        let loosened = match (name, Precision::named(value)) {
            ("operands" | "accumulate", _) if trials.sum_lengths.is_empty() => return false,
            // A kernel for one 16-bit type does not work in the other.
            (_, Some(precision)) if own.is_some_and(|own| own != precision) => return false,
            // The results of 16-bit arithmetic fit in 16 bits, whatever type they are stored in.
            ("compute", _) if !outputs_fit(trials, value) => return false,
            ("operands", operands) => RoundingModel { operands, ..model },
            ("accumulate", Some(accumulate)) => RoundingModel { accumulate, ..model },
            (_, Some(compute)) => {
                let follows_compute = model.accumulate == model.compute && failure.reference.accumulator.is_none();
                RoundingModel { compute, accumulate: if follows_compute { compute } else { model.accumulate }, ..model }
            }
            (_, None) => RoundingModel { function_ulps: 64.0, ..model },
        };
        let changed = trials.evaluate(
            &failure.reference.arguments,
            &Settings { rounding: Some(loosened), ..failure.reference.settings(None) },
        );
        changed
            .and_then(|changed| (failure.fit)(&changed))
            .is_some_and(|fit| fit.mismatches == 0 && fit.max_scaled_error >= MIN_BOUND_USED)
    };
    let (name, value, meaning) = SETTINGS.into_iter().find(passes)?;
    let cause = |advice: String| {
        Cause::new("low_precision", failure.mismatches, format!("this is as accurate as {meaning}{advice}"))
    };
    // This setting widens every step, so it would also pass a wrong constant.
    if name == "compute" {
        return Some(cause(format!(
            ", and a slightly wrong constant looks the same; `compare` with {} can tell which",
            Flag::BASELINE
        )));
    }
    if is_ruled_out(failure.tolerance) {
        return Some(cause(String::new()));
    }
    let mut offer = if failure.tolerance.name == "derived" { Offer::default() } else { Offer::standard("derived") };
    offer.0.push((name, value.parse().map_or_else(|_| Param::Word(value.to_owned()), Param::Number)));
    let can_be_added = failure.tolerance.name == "derived" || failure.tolerance.gives_way_to("derived");
    let place = if can_be_added { "" } else { " in place of the other tolerance flags" };
    Some(cause(format!("; if that is intended, pass `{}`{place}", offer.flags())).offering(offer))
}
