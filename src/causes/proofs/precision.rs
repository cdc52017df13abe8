//! The kernel is right, and rounds more than the tolerance expects.

use super::{Failure, Fit, Trials};
use crate::causes::cause::Cause;
use crate::causes::kinds::low_precision::MAX_RELATIVE_ERROR;
use crate::causes::offer::{Offer, is_ruled_out};
use crate::compare::standards::Param;
use crate::compare::{self, Criterion, Pair, Record};
use crate::dtype::Dtype;
use crate::rounding::{Figures, Precision, RoundingModel};
use crate::words::percent;

pub(super) const WRONG_GOLDEN_MANUAL: (&str, &str) = (
    "wrong_golden",
    "The output is the formula's result to within rounding, and the golden file is far from both. The golden comes from \
    other inputs or another definition, or it was computed in a narrow type. It needs the formula and the inputs.",
);

/// A golden is at fault if the output is this many times nearer to the formula than to it.
const MIN_GOLDEN_ERROR_RATIO: f64 = 8.0;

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
    // `derived` also lets a 16-bit kernel round each step, which is a choice and no necessity.
    let in_float32 = RoundingModel { compute: Some(Precision::float32()), ..failure.model };
    if failure.pair.actual.dtype.bits() <= 16
        && failure.model.compute.is_none()
        && (failure.fit)(failure.reference, in_float32).is_some_and(|fit| !fit.passes())
    {
        let message = "the errors are those of steps that round to 16 bits, as eager PyTorch's do; \
                       a kernel that computes in float32 would have less";
        return Some(Cause::new("low_precision", failure.mismatches, message.to_owned()));
    }
    let message = format!(
        "every error is within what rounding can cause ({used} of the derived bound); {}",
        Offer::outlook(offer.as_ref(), tolerance)
    );
    Some(Cause::new("rounding_noise", failure.mismatches, message).offering(offer.unwrap_or_default()))
}

const FAST_FUNCTION: &str = "a fast approximation of `exp` or its like";

/// The settings that loosen the model, the least first: the parameter, its value and what that means.
const SETTINGS: [(&str, &str, &str); 10] = [
    ("function_ulps", "16", FAST_FUNCTION),
    ("function_ulps", "128", FAST_FUNCTION),
    ("operands", "tf32", "tf32 operands"),
    ("operands", "float16", "float16 operands"),
    ("operands", "bfloat16", "bfloat16 operands"),
    ("accumulate", "float16", "a float16 accumulator"),
    ("accumulate", "bfloat16", "a bfloat16 accumulator"),
    ("function_ulps", "8192", FAST_FUNCTION),
    ("compute", "float16", "arithmetic in float16"),
    ("compute", "bfloat16", "arithmetic in bfloat16"),
];

/// Whether errors that a setting passes also look like that rounding. A setting that is wide enough passes any bug.
fn look_like_rounding(figures: &Figures, (setting, value): (&str, &str)) -> bool {
    // Rounded operands and `tanh.approx` give errors of a known size. An accumulator may be rounded once for many terms.
    let least = if setting == "operands" || value == "8192" { 0.3 } else { 0.1 };
    let is_of_that_size = (least..=1.5).contains(&figures.typical) && figures.factor_sigmas <= 3.5 * figures.typical;
    // TF32 shrinks all results alike. Anywhere else, that could as well be a wrong factor or lost terms.
    let is_scattered = !figures.has_trend || value == "tf32";
    is_scattered && figures.count >= Figures::MIN_TELLING && is_of_that_size && figures.evenness >= 0.45
}

fn outputs_fit(trials: &Trials, dtype: &str) -> bool {
    let fit = |dtype: Dtype| trials.samples.iter().all(|(_, value, _)| dtype.round_scalar(*value).same_value(*value));
    Dtype::from_name(dtype).is_some_and(fit)
}

pub(super) fn prove(trials: &Trials, Fit { record, .. }: &Fit) -> Option<Cause> {
    let (failure, model) = (trials.failure, trials.failure.model);
    if record.nonfinite_mismatches > 0 || record.errors.rmse() > MAX_RELATIVE_ERROR * record.golden_rms() {
        return None;
    }
    if record.compared < Figures::MIN_TELLING as u64 {
        return None;
    }
    let own = Precision::of(failure.pair.actual.dtype).filter(|own| own.is_coarser_than(Precision::float32()));
    let passes = |&(name, value, _): &(&str, &str, &str)| {
        let loosened = match (name, Precision::named(value)) {
            // A kernel for one 16-bit type does not work in the other.
            (_, Some(precision)) if own.is_some_and(|own| own != precision) => return false,
            ("function_ulps", _) if own.is_some() => return false,
            // The results of 16-bit arithmetic fit in 16 bits, whatever type they are stored in.
            ("compute" | "accumulate", _) if !outputs_fit(trials, value) => return false,
            ("operands", operands) => RoundingModel { operands, ..model },
            ("accumulate", accumulate) => RoundingModel { accumulate, ..model },
            ("compute", compute) => RoundingModel { compute, ..model },
            _ => RoundingModel { function_ulps: value.parse().ok(), ..model },
        };
        let fit = (failure.fit)(failure.reference, RoundingModel { is_guess: true, ..loosened });
        fit.is_some_and(|fit| fit.passes() && look_like_rounding(&fit.assessment.figures, (name, value)))
    };
    let (name, value, meaning) = SETTINGS.into_iter().find(passes)?;
    let cause = |advice: String| {
        Cause::new("low_precision", failure.mismatches, format!("this is as accurate as {meaning}{advice}"))
    };
    if is_ruled_out(failure.tolerance) {
        return Some(cause(String::new()));
    }
    let mut offer = if failure.tolerance.name == "derived" { Offer::default() } else { Offer::standard("derived") };
    offer.0.push((name, value.parse().map_or_else(|_| Param::Word(value.to_owned()), Param::Number)));
    let can_be_added = failure.tolerance.name == "derived" || failure.tolerance.gives_way_to("derived");
    let place = if can_be_added { "" } else { " in place of the other tolerance flags" };
    Some(cause(format!("; if that is intended, pass `{}`{place}", offer.flags())).offering(offer))
}
