use super::{Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::causes::offer::Offer;
use crate::causes::survey::Sample;
use crate::words::{exact, round_to_digits};

pub(in crate::causes) const DEFINITION: Definition = Definition {
    kind: "rounding_noise",
    manual: "The errors are as small as rounding, and follow neither position nor sign. The kernel probably sums in \
        another order than the golden. With a formula, every error lies within the `derived` bound. Without one, the \
        RMSE is at most 1.5 times that of rounding the golden to the output's dtype, or for float32 at most 2^-14 of \
        the golden's RMS. The finding gives flags under which the output would pass, except under `binary_equal`, or \
        if they would pass almost anything. Whether that accuracy is enough is your call.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let (record, size) = (evidence.record, evidence.record.golden_rms());
    let (is_integer, epsilon) = (evidence.dtype().is_integer(), evidence.fit_tolerance().epsilon);
    let small = (16.0 * epsilon).clamp(2e-3, 0.08).max(epsilon);
    let is_small = move |point: Sample| {
        let error = (point.actual - point.golden).abs();
        if is_integer { error <= 1.0 } else { error <= small * (point.golden.abs() + size) }
    };
    // Only quantised integers are rounded. An index or a count that is off by one is simply wrong.
    let can_round = !is_integer || (evidence.dtype().bits() <= 8 && size >= 2.0);
    let largest = record.largest.map(|miss| (miss.golden.to_f64(), record.max_abs_error().to_f64()));
    let largest_is_small =
        largest.is_some_and(|(golden, error)| error > 0.0 && is_small(Sample::unplaced(golden + error, golden, true)));
    let is_rounding = can_round
        && largest_is_small
        && record.errors.rmse() <= evidence.max_rounding_rmse()
        && record.nonfinite_mismatches == 0
        && record.compared >= 16;
    // Another implementation has shown that less error is possible.
    if !is_rounding || evidence.tolerance.standard.needs_third_party() || has_structure(evidence) {
        return Vec::new();
    }
    let offer = Offer::passing(evidence.tolerance, record, (evidence.pair.name, evidence.dtype()));
    let outlook = Offer::outlook(offer.as_ref(), evidence.tolerance);
    let message = format!(
        "the errors show no structure, and the RMSE is {} times that of rounding the golden to {}, as from sums in \
         another order; {outlook}",
        exact(round_to_digits(evidence.roundings(), 2)),
        evidence.dtype()
    );
    let guess = Guess::pointwise(
        Specificity::Noise,
        message,
        #[inline(always)]
        move |point| is_small(point) | !point.mismatches,
    );
    vec![Guess { offer: offer.unwrap_or_default(), ..guess }]
}

fn has_structure(evidence: &Evidence) -> bool {
    evidence.has_outliers()
        || evidence.errors_lean()
        || evidence.is_confined()
        || evidence.is_predictable(&evidence.errors_before_rounding())
        || skips_values(evidence)
}

/// Whether the output never uses its last bit, as happens after a step in a narrower type.
fn skips_values(evidence: &Evidence) -> bool {
    let outputs = evidence.survey.elements.iter().map(|point| point.actual).filter(|actual| actual.is_normal());
    let is_even = |actual: f64| evidence.dtype().gap(actual).is_some_and(|gap| (actual / gap) % 2.0 == 0.0);
    outputs.clone().count() >= 32 && outputs.clone().all(is_even)
}
