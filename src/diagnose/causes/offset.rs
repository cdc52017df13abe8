use super::{Class, Definition, Guess};
use crate::diagnose::evidence::{Evidence, median};
use crate::diagnose::survey::Point;
use crate::words::{exact, to_digits};

pub(super) const DEFINITION: Definition = Definition {
    kind: "offset",
    manual: "The output is the golden plus one constant. A bias or a zero point is missing, or applied twice.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let points: Vec<Point> = evidence.finite_mismatches().take(512).collect();
    let fitted = median(points.iter().map(|point| point.actual - point.golden));
    let Some(fitted) = fitted.filter(|offset| offset.is_normal() && evidence.has_real_values()) else {
        return Vec::new();
    };
    let leeway = evidence.leeway();
    let fits = move |point: Point, offset: f64| leeway.accepts(point, point.golden + offset, 1.0);
    let fitting = |offset: f64| points.iter().filter(|point| fits(**point, offset)).count();
    let mut rounded = (1..10).map(|digits| to_digits(fitted, digits));
    let offset = rounded.find(|&offset| fitting(offset) * 100 >= fitting(fitted) * 99).unwrap_or(fitted);
    let side = if offset < 0.0 { "minus" } else { "plus" };
    let message =
        format!("the output is the golden {side} {}, as if a bias or a zero point were off", exact(offset.abs()));
    vec![Guess::pointwise(
        Class::Transform,
        message,
        #[inline(always)]
        move |point| fits(point, offset),
    )]
}
