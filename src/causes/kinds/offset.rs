use super::{Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::causes::fit::{Free, LineTest};
use crate::causes::survey::Sample;
use crate::words::{exact, round_to_digits};

pub(super) const DEFINITION: Definition = Definition {
    kind: "offset",
    manual: "The output is the golden plus one constant. A bias or a zero point is missing, or applied twice.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let points: Vec<Sample> = evidence.finite_mismatches().take(512).collect();
    let fitted = Free::Offset.fit_robustly(points.iter().copied()).map(|line| line.offset);
    let Some(fitted) = fitted.filter(|offset| offset.is_normal() && evidence.has_real_values()) else {
        return Vec::new();
    };
    let fit_tolerance = evidence.noisy_fit_tolerance();
    let (least, greatest) = LineTest::new(evidence).limits;
    let fits = move |point: Sample, offset: f64| {
        // A quantised golden at an end of its type may have been clamped from any value beyond it.
        let is_clamped = (point.golden <= least) | (point.golden >= greatest);
        let predicted = (point.golden + offset).max(least).min(greatest);
        fit_tolerance.accepts(point, predicted, 1.0) | (is_clamped & !point.mismatches)
    };
    let fitting = |offset: f64| points.iter().filter(|point| fits(**point, offset)).count();
    let mut rounded = (1..10).map(|digits| round_to_digits(fitted, digits));
    let offset = rounded.find(|&offset| fitting(offset) * 100 >= fitting(fitted) * 99).unwrap_or(fitted);
    let side = if offset < 0.0 { "minus" } else { "plus" };
    let message =
        format!("the output is the golden {side} {}, as if a bias or a zero point were off", exact(offset.abs()));
    vec![Guess::pointwise(
        Specificity::Transform,
        message,
        #[inline(always)]
        move |point| fits(point, offset),
    )]
}
