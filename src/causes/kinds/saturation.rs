use super::{Definition, Guess, Specificity};
use crate::causes::evidence::{Evidence, median};
use crate::causes::survey::Sample;

pub(super) const DEFINITION: Definition = Definition {
    kind: "saturation",
    manual: "The mismatches are pinned at a limit that the golden passes, at the top, the bottom or both. The kernel \
        clamps where the golden does not, or saturates where the golden overflows, which in `float8_e4m3fn` \
        gives NaN.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    // A type with no infinity overflows to NaN, so a NaN golden may lie beyond either end of it.
    let end = evidence.dtype().format().filter(|format| !format.has_infinity).map_or(f64::NAN, |format| format.max);
    let unbounded = move |point: Sample| match point.golden.is_nan() & (point.actual.abs() == end) {
        true => Sample { golden: f64::INFINITY.copysign(point.actual), ..point },
        false => point,
    };
    let limit = |is_beyond: fn(&Sample) -> bool| {
        let pinned =
            || evidence.survey.mismatches.iter().copied().map(unbounded).filter(is_beyond).map(|point| point.actual);
        let limit = median(pinned()).filter(|limit| limit.is_finite())?;
        let count = pinned().filter(|&actual| actual == limit).count();
        (2 * count > pinned().count()).then_some((limit, count))
    };
    let (top, bottom) = (limit(|point| point.golden > point.actual), limit(|point| point.golden < point.actual));
    // One value is at a limit of its own. It counts only as the mirror image of the other limit.
    let trusted = |own: Option<(f64, usize)>, other: Option<(f64, usize)>| {
        own.filter(|(limit, count)| {
            *count >= 3
                || other.is_some_and(|(other, _)| (limit + other).abs() <= f64::from(evidence.dtype().is_integer()))
        })
        .map(|(limit, _)| limit)
    };
    let (top, bottom) = (trusted(top, bottom), trusted(bottom, top));
    let text = |limit: f64| evidence.dtype().display(limit.into());
    let limits = match (bottom, top) {
        _ if evidence.mismatches < 3 || evidence.dtype().is_complex() => return Vec::new(),
        (Some(bottom), Some(top)) if bottom < top => format!("{} and {}", text(bottom), text(top)),
        (Some(limit), None) | (None, Some(limit)) => text(limit),
        _ => return Vec::new(),
    };
    let (bottom, top, fit_tolerance) =
        (bottom.unwrap_or(f64::NEG_INFINITY), top.unwrap_or(f64::INFINITY), evidence.fit_tolerance());
    // A true limit holds for the wrong elements and for the right ones. Zeros that were never replaced are none.
    let is_passed = |points: &[Sample]| {
        points.iter().filter(|point| point.actual > top || point.actual < bottom).count() * 100 > points.len()
    };
    if is_passed(&evidence.survey.mismatches) || is_passed(&evidence.survey.elements) {
        return Vec::new();
    }
    let message =
        format!("the output stops at {limits} where the golden goes on, as if the kernel clamped or saturated");
    vec![Guess::pointwise(
        Specificity::Transform,
        message,
        #[inline(always)]
        move |point| {
            let point = unbounded(point);
            let is_pinned =
                ((point.actual == top) & (point.golden > top)) | ((point.actual == bottom) & (point.golden < bottom));
            let slack = fit_tolerance.at(point.actual, point.golden, 1.0);
            let has_passed =
                (point.actual > top + slack) | (point.actual < bottom - slack) | point.actual.is_infinite();
            is_pinned | (!point.mismatches & !has_passed)
        },
    )]
}
