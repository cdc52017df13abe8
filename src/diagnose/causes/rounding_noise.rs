use super::{Class, Definition, Guess, periodic};
use crate::compare::Test;
use crate::diagnose::evidence::{Evidence, median};
use crate::diagnose::survey::Point;
use crate::diagnose::zone::{Pattern, Stripe, Zone};
use crate::words::{exact, to_digits};

pub(super) const DEFINITION: Definition = Definition {
    kind: "rounding_noise",
    manual: "The errors are small, spread over the whole tensor, and follow neither position nor sign. The kernel \
        probably sums in another order or width than the golden. The finding gives a tolerance that would pass, \
        and whether that accuracy is enough is your call. It is never offered for errors that have structure.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let (record, size) = (evidence.record, evidence.record.golden_rms());
    let (is_integer, epsilon) = (evidence.dtype().is_integer(), evidence.leeway().epsilon);
    let small = (16.0 * epsilon).clamp(2e-3, 0.08).max(epsilon);
    let is_small = move |point: Point| {
        let error = (point.actual - point.golden).abs();
        if is_integer { error <= 1.0 } else { error <= small * (point.golden.abs() + size) }
    };
    // Only quantised integers are rounded. An index or a count that is off by one is simply wrong.
    let can_round = !is_integer || (evidence.dtype().bits() <= 8 && size >= 2.0);
    let largest = record.largest.map(|miss| (miss.golden.to_f64(), record.max_abs_error().to_f64()));
    let largest_is_small =
        largest.is_some_and(|(golden, error)| error > 0.0 && is_small(Point::unplaced(golden + error, golden, true)));
    if !can_round
        || !largest_is_small
        || record.nonfinite_mismatches > 0
        || record.compared < 16
        || has_structure(evidence)
    {
        return Vec::new();
    }
    let (rtol, atol) = passing_tolerance(evidence, size);
    let message = format!(
        "the errors are small and show no structure, as from sums in another order or a narrower type; allclose with --rtol {} --atol {} would pass",
        exact(rtol),
        exact(atol)
    );
    vec![Guess::pointwise(
        Class::Noise,
        message,
        #[inline(always)]
        move |point| is_small(point) | !point.mismatches,
    )]
}

fn has_structure(evidence: &Evidence) -> bool {
    let (survey, size) = (&evidence.survey, evidence.record.golden_rms());
    let elements = || survey.elements.iter().filter(|point| (point.actual - point.golden).is_finite());
    let error = |point: &Point| (point.actual - point.golden) / (point.golden.abs() + size);
    let count = elements().count().max(1) as f64;
    let usual = (elements().map(|point| error(point).powi(2)).sum::<f64>() / count).sqrt();

    // In noise, mismatches are the tail of the errors that all elements have, and not a class of their own.
    let rounding = if evidence.dtype().is_integer() { 1.0 / size } else { evidence.leeway().epsilon / 2.0 };
    let largest = survey.mismatches.iter().map(|point| error(point).abs()).fold(0.0, f64::max);
    let nonzero_errors = elements().map(|point| error(point).abs()).filter(|&error| error > 0.0);
    let is_widespread = nonzero_errors.clone().count() >= 4 || largest <= 4.0 * rounding;
    let stands_out = largest > 40.0 * median(nonzero_errors).unwrap_or(0.0).max(rounding / 8.0) || !is_widespread;

    let lean =
        |sign: fn(&Point) -> f64| (elements().map(|point| error(point) * sign(point)).sum::<f64>() / count).abs();
    let leans = lean(|_| 1.0).max(lean(|point| point.golden.signum())) > usual * (0.4 + 2.0 / count.sqrt());
    stands_out || leans || is_confined(evidence) || is_predictable(evidence) || skips_values(evidence)
}

/// Whether an error's sign can be told from its index on some axis, or from its golden.
fn is_predictable(evidence: &Evidence) -> bool {
    // The output's own rounding follows the golden too, so it is taken out.
    let signed = evidence.survey.elements.iter().filter_map(|point| {
        let error = point.actual - evidence.dtype().round(point.golden);
        (error.is_finite() && error != 0.0).then_some((*point, error > 0.0))
    });
    let signed: Vec<(Point, bool)> = signed.collect();
    let neighbours_agree = |key: &dyn Fn(&Point) -> f64, must_tie: bool| {
        let mut keyed: Vec<(f64, bool)> = signed.iter().map(|(point, is_above)| (key(point), *is_above)).collect();
        keyed.sort_by(|left, right| left.0.total_cmp(&right.0));
        let pairs = keyed.windows(2).filter(|pair| !must_tie || pair[0].0 == pair[1].0);
        let (count, agreeing) =
            (pairs.clone().count() as f64, pairs.filter(|pair| pair[0].1 == pair[1].1).count() as f64);
        agreeing / count > 0.6 + 2.0 / count.sqrt()
    };
    let on_an_axis =
        evidence.directions.iter().any(|axis| neighbours_agree(&|point| axis.coordinate(point.position) as f64, true));
    on_an_axis || neighbours_agree(&|point| point.golden, false)
}

/// Whether the output never uses its last bit, as happens after a step in a narrower type.
fn skips_values(evidence: &Evidence) -> bool {
    let outputs = evidence.survey.elements.iter().map(|point| point.actual).filter(|actual| actual.is_normal());
    let is_even = |actual: f64| evidence.dtype().gap(actual).is_some_and(|gap| (actual / gap) % 2.0 == 0.0);
    outputs.clone().count() >= 32 && outputs.clone().all(is_even)
}

/// Whether the mismatches keep to a part of the places where they could be.
fn is_confined(evidence: &Evidence) -> bool {
    let sample = evidence.some_mismatches(256);
    let spans = evidence.directions.iter().zip(evidence.spans());
    let crowds = spans.map(|(&direction, spans)| Stripe { direction, pattern: Pattern::Spans(spans.clone()) });
    let is_confining = |stripe: Stripe| {
        let zone = Zone::Intersection(vec![stripe]);
        let inside = sample.iter().filter(|point| zone.contains(point.position)).count();
        inside * 10 >= sample.len() * 8 && zone.share() < 0.55 && inside as f64 * -zone.share().ln() > 30.0
    };
    crowds.chain(periodic::stripes(evidence)).any(is_confining)
}

/// The tighter, at a typical golden, of widening the whole allowance and raising its fixed part.
fn passing_tolerance(evidence: &Evidence, size: f64) -> (f64, f64) {
    let round_up = |value: f64| {
        [1.0, 1.05, 1.1].map(|margin| to_digits(value * margin, 2)).into_iter().find(|&up| up >= value).unwrap_or(value)
    };
    let largest = round_up(evidence.record.max_abs_error().to_f64());
    let Test::Within { atol, rtol } = evidence.criterion.test else { return (0.0, largest) };
    let used = evidence.record.largest_measure * 1.0001;
    match used > 1.0 && evidence.record.mismatches > 0 && used * (atol + rtol * size) < largest + rtol * size {
        true => (round_up(rtol * used), round_up(atol * used)),
        false => (rtol, largest),
    }
}
