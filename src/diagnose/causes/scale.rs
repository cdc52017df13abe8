use super::{Class, Definition, Guess};
use crate::diagnose::evidence::{Evidence, Leeway, median};
use crate::diagnose::survey::Point;
use crate::words::{exact, to_digits};

pub(super) const DEFINITION: Definition = Definition {
    kind: "scale",
    manual: "The output is the golden times one factor. A normaliser is missing or applied twice. The finding names the \
        factor when it is -1, a power of two, the length of an axis or its square root.",
    guess,
};

/// The factor that best takes the goldens to the outputs, among the points near their median ratio.
fn fit(points: impl Iterator<Item = Point> + Clone) -> Option<f64> {
    let points = points.filter(|point| point.golden != 0.0 && (point.actual / point.golden).is_finite());
    let size = median(points.clone().map(|point| point.golden.abs()))?;
    let large = points.filter(|point| point.golden.abs() >= size);
    let rough = median(large.clone().map(|point| point.actual / point.golden))?;
    let miss = |point: &Point| (point.actual / point.golden - rough).abs();
    let usual_miss = median(large.clone().map(|point| miss(&point)))?;
    let (products, squares) = large.filter(|point| miss(point) <= 4.0 * usual_miss).fold((0.0, 0.0), |sums, point| {
        let (actual, golden) = (point.actual / size, point.golden / size);
        (sums.0 + actual * golden, sums.1 + golden * golden)
    });
    Some(products / squares).filter(|factor| factor.is_normal())
}

/// An integer times a fraction is rounded too.
pub(super) fn leeway(evidence: &Evidence, factor: f64) -> Leeway {
    let rounds = evidence.dtype().is_integer() && factor.fract() != 0.0;
    Leeway { least_gap: evidence.leeway().least_gap + f64::from(rounds), ..evidence.leeway() }
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let points: Vec<Point> = evidence.finite_mismatches().take(512).collect();
    let Some(fitted) = fit(points.iter().copied()).filter(|_| evidence.has_real_values()) else { return Vec::new() };
    // A factor within one step also fits truncation, and any error of one step between two rounded sides.
    let is_clear_of_rounding = fitted > 1.0 && evidence.pair.golden.dtype != evidence.dtype();
    if (fitted - 1.0).abs() < evidence.leeway().epsilon && !is_clear_of_rounding {
        return Vec::new();
    }
    let fitting = |factor: f64| {
        let leeway = leeway(evidence, factor);
        points.iter().filter(|point| leeway.accepts(**point, factor * point.golden, factor.abs())).count()
    };
    // A wide tolerance fits 1024 as well as 1000, so a neater factor must also come as near as the fitted one.
    let spread = |factor: f64| {
        let ratios = points.iter().filter(|point| point.golden != 0.0).map(|point| point.actual / point.golden);
        median(ratios.map(|ratio| (ratio / factor - 1.0).abs())).unwrap_or(0.0)
    };
    let most_spread = 1.5 * spread(fitted) + (evidence.leeway().epsilon / 4.0).max(1e-7);
    let comes_as_near = |factor: f64| {
        if !evidence.dtype().is_integer() {
            return spread(factor) <= most_spread;
        }
        [f64::round, f64::round_ties_even, f64::trunc, f64::floor].into_iter().any(|whole| {
            points.iter().filter(|point| whole(factor * point.golden) == point.actual).count() * 10 >= points.len() * 9
        })
    };
    let is_as_good = |factor: f64| {
        (factor / fitted - 1.0).abs() < 0.05 && comes_as_near(factor) && fitting(factor) * 100 >= fitting(fitted) * 99
    };
    let rounded = (1..10).map(|digits| (to_digits(fitted, digits), String::new()));
    let named = notable_factors(evidence.shape(), fitted)
        .into_iter()
        .map(|(factor, name)| (factor, format!(", which is {name}")));
    let (factor, name) =
        named.chain(rounded).find(|(factor, _)| is_as_good(*factor)).unwrap_or((fitted, String::new()));
    let leeway = leeway(evidence, factor);
    let message = format!("the output is the golden times {}{name}", exact(to_digits(factor, 7)));
    vec![Guess::pointwise(
        Class::Transform,
        message,
        #[inline(always)]
        move |point| leeway.accepts(point, factor * point.golden, factor.abs()),
    )]
}

fn notable_factors(shape: &[u64], near: f64) -> Vec<(f64, String)> {
    let mut factors = vec![(-1.0, "a flipped sign".to_owned())];
    for (axis, &size) in shape.iter().enumerate().rev().filter(|(_, size)| **size > 2) {
        let (length, source) = (size as f64, format!("from the length of axis {axis}"));
        factors.extend([(length, source.clone()), (1.0 / length, format!("1/{size}, {source}"))]);
        factors.extend([
            (length.sqrt(), format!("sqrt({size}), {source}")),
            (1.0 / length.sqrt(), format!("1/sqrt({size}), {source}")),
        ]);
    }
    let exponent = near.abs().log2().round();
    let sign = if near < 0.0 { "-" } else { "" };
    factors.extend((exponent != 0.0).then(|| (exponent.exp2().copysign(near), format!("{sign}2^{exponent}"))));
    factors
}
