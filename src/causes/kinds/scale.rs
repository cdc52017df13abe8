use std::f64::consts::{LN_2, LOG2_E};

use super::{Definition, Guess, Specificity};
use crate::causes::evidence::{Evidence, FitTolerance, median, quantile};
use crate::causes::fit::{Band, Free};
use crate::causes::survey::Sample;
use crate::words::{exact, round_to_digits, short};

pub(super) const DEFINITION: Definition = Definition {
    kind: "scale",
    manual: "The output is the golden times one factor. A normaliser is missing or applied twice. The finding names the \
        factor when it is -1, a power of two, log2(e), ln(2), the length of an axis or its square root, or \
        N/(N-1), which is a variance of the wrong kind.",
    guess,
};

/// An integer times a fraction is rounded too.
fn fit_tolerance(evidence: &Evidence, factor: f64) -> FitTolerance {
    let rounds = evidence.dtype().is_integer() && factor.fract() != 0.0;
    let tolerance = evidence.noisy_fit_tolerance();
    FitTolerance { least_gap: tolerance.least_gap + f64::from(rounds), ..tolerance }
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let points: Vec<Sample> = evidence.finite_mismatches().take(512).collect();
    let line = Free::Scale.fit_robustly(points.iter().copied()).filter(|_| evidence.has_real_values());
    let Some(fitted) = line.map(|line| line.scale) else { return Vec::new() };
    // A factor within one step also fits truncation, and any error of one step between two rounded sides.
    let is_clear_of_rounding = fitted > 1.0 && evidence.pair.golden.dtype != evidence.dtype();
    if (fitted - 1.0).abs() < evidence.fit_tolerance().epsilon && !is_clear_of_rounding {
        return Vec::new();
    }
    let fitting = |factor: f64| {
        let fit_tolerance = fit_tolerance(evidence, factor);
        points.iter().filter(|point| fit_tolerance.accepts(**point, factor * point.golden, factor.abs())).count()
    };
    // A wide tolerance fits 1024 as well as 1000, so a neater factor must also come as near as the fitted one.
    let spread = |factor: f64| {
        let ratios = points.iter().filter(|point| point.golden != 0.0).map(|point| point.actual / point.golden);
        median(ratios.map(|ratio| (ratio / factor - 1.0).abs())).unwrap_or(0.0)
    };
    let most_spread = 1.5 * spread(fitted) + (evidence.fit_tolerance().epsilon / 4.0).max(4e-7);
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
    let rounded = (1..10).map(|digits| (round_to_digits(fitted, digits), String::new()));
    // The axis of a variance is often gone from the output, so its length is taken from the factor, if that is sharp.
    let terms = (fitted.max(1.0) / (fitted - 1.0).abs()).round();
    let is_sharp = |terms: f64| !corrections(terms + 1.0).any(|(factor, _)| is_as_good(factor));
    let guessed = corrections(terms).filter(|(factor, _)| {
        (8.0..1e5).contains(&terms) && round_to_digits(*factor, 3) != round_to_digits(*factor, 9) && is_sharp(terms)
    });
    let named = notable_factors(evidence.shape(), fitted)
        .into_iter()
        .chain(guessed)
        .map(|(factor, name)| (factor, format!(", which is {name}")));
    let (factor, name) =
        named.chain(rounded).find(|(factor, _)| is_as_good(*factor)).unwrap_or((fitted, String::new()));
    let fit_tolerance = fit_tolerance(evidence, factor);
    let message = format!("the output is the golden times {}{name}", exact(round_to_digits(factor, 7)));
    let guess = Guess::pointwise(
        Specificity::Transform,
        message,
        #[inline(always)]
        move |point| fit_tolerance.accepts(point, factor * point.golden, factor.abs()),
    );
    vec![Guess { sure_band: Band::inside(fit_tolerance, factor), ..guess }]
}

fn notable_factors(shape: &[u64], near: f64) -> Vec<(f64, String)> {
    let mut factors = vec![
        (-1.0, "a flipped sign".to_owned()),
        (LOG2_E, "log2(e), as if log2 or exp2 stood for log or exp".to_owned()),
        (LN_2, "ln(2), as if a factor of log2(e) were missing".to_owned()),
    ];
    for (axis, &size) in shape.iter().enumerate().rev().filter(|(_, size)| **size > 2) {
        let (length, source) = (size as f64, format!("from the length of axis {axis}"));
        factors.extend([(length, source.clone()), (1.0 / length, format!("1/{size}, {source}"))]);
        // A factor of 2 or 3 has many reasons, and a short axis fits it by chance.
        if size >= 16 {
            let root = format!("sqrt({size}), {source}");
            factors.extend([(length.sqrt(), root.clone()), (1.0 / length.sqrt(), format!("1/{root}"))]);
        }
    }
    let exponent = near.abs().log2().round();
    let sign = if near < 0.0 { "-" } else { "" };
    factors.extend((exponent != 0.0).then(|| (exponent.exp2().copysign(near), format!("{sign}2^{exponent}"))));
    for terms in shape.iter().rev().filter(|&&size| size >= 8).map(|&size| size as f64) {
        let roots = corrections(terms).map(|(factor, name)| (factor.sqrt(), format!("the root of {name}")));
        // A factor so near 1 must be right in its distance from 1 too.
        factors.extend(
            corrections(terms).chain(roots).filter(|(factor, _)| ((factor - 1.0) / (near - 1.0) - 1.0).abs() < 0.02),
        );
    }
    factors
}

/// The factors between a variance of this many terms that divides by N, and one that divides by N - 1.
fn corrections(terms: f64) -> impl Iterator<Item = (f64, String)> {
    let ratio =
        |(above, below): (f64, f64)| (above / below, format!("{above}/{below}, as if N and N - 1 were confused"));
    [(terms, terms - 1.0), (terms - 1.0, terms)].into_iter().map(ratio)
}

pub(super) fn factor_text(factor: f64) -> String {
    if (factor - 1.0).abs() < 0.05 { format!("{factor:.6}") } else { short(factor) }
}

/// `such as 0.5 and 2`: a low and a high value of a fitted number, from the mismatches whose goldens are not small.
pub(super) fn examples(evidence: &Evidence, number: fn(Sample) -> f64) -> String {
    let size = median(evidence.finite_mismatches().map(|point| point.golden.abs())).unwrap_or(0.0);
    let numbers = || {
        evidence
            .finite_mismatches()
            .filter(|point| point.golden.abs() >= size)
            .map(number)
            .filter(|number| number.is_finite())
    };
    match [0.1, 0.9].map(|share| factor_text(quantile(numbers(), share).unwrap_or(0.0))) {
        [low, high] if low == high => format!("such as {low}"),
        [low, high] => format!("such as {low} and {high}"),
    }
}
