use super::scale::factor_text;
use super::{Definition, Guess, Specificity};
use crate::causes::counts::ValueTest;
use crate::causes::errors::neighbours_agree;
use crate::causes::evidence::{Evidence, MIN_MISMATCHES, median, quantile};
use crate::causes::fit::Free;
use crate::causes::survey::Sample;
use crate::words::short;

pub(super) const DEFINITION: Definition = Definition {
    kind: "value_dependent",
    manual: "The error follows the golden's value or sign, and not its position. One step in one direction is a cast that \
        truncates. A jump at the end of an integer type is a missing clamp. Errors only beyond some value, such as 0, \
        point to an unsigned read or a wrong branch. A smooth curve is another approximation of the function. Errors \
        all on one side point to a maximum or a count that misses some of its inputs.",
    guess,
};

/// Fewer mismatches than this could all lie on one side by chance.
const MIN_WITNESSES: usize = 2 * MIN_MISMATCHES as usize;

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    if !evidence.has_real_values() {
        return Vec::new();
    }
    let exact = wrapped(evidence).or_else(|| truncated(evidence)).or_else(|| beyond_a_value(evidence));
    [exact, curve(evidence), one_sided(evidence)].into_iter().flatten().collect()
}

/// A guess that every mismatch follows a rule, if nearly all of the sampled ones do.
fn rule<'e>(
    evidence: &Evidence,
    specificity: Specificity,
    message: String,
    follows: impl Fn(Sample) -> bool + Copy + Send + Sync + 'e,
) -> Option<Guess<'e>> {
    let sample = &evidence.survey.mismatches;
    (sample.iter().filter(|point| !follows(**point)).count() * 50 <= sample.len()).then(|| {
        Guess::pointwise(
            specificity,
            message,
            #[inline(always)]
            move |point| !point.mismatches | follows(point),
        )
    })
}

/// The directions of an error, each as the signs that it has at a positive and at a negative golden.
const DIRECTIONS: [(&str, [f64; 2]); 4] = [
    ("below", [-1.0, -1.0]),
    ("above", [1.0, 1.0]),
    ("nearer zero than", [-1.0, 1.0]),
    ("further from zero than", [1.0, -1.0]),
];

#[inline(always)]
fn error_along(signs: [f64; 2], point: Sample) -> f64 {
    (point.actual - point.golden) * if point.golden < 0.0 { signs[1] } else { signs[0] }
}

fn wrapped<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    let (least, greatest) = evidence.dtype().integer_range().filter(|(_, greatest)| *greatest > 1)?;
    let message = format!(
        "the output is wrong only where the golden is at an end of {}, as if a value wrapped round for lack of a clamp",
        evidence.dtype()
    );
    // A symmetric quantiser stops one short of the least value.
    let (bottom, top) = (if least < 0 { least + 1 } else { least } as f64, greatest as f64);
    let is_wrapped = move |point: Sample| {
        ((point.golden >= top) | (point.golden <= bottom)) & ((point.actual - point.golden).abs() > 1.0)
    };
    // Zero is an end of an unsigned type, and a common value for other reasons.
    let is_far = median(evidence.survey.mismatches.iter().map(Sample::distance))? > (top - bottom) / 2.0;
    rule(evidence, Specificity::Fit, message, is_wrapped).filter(|_| is_far)
}

fn truncated<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    let tolerance = evidence.fit_tolerance();
    let (fixed, relative) = (tolerance.least_gap + f64::from(evidence.dtype().is_integer()), 1.01 * tolerance.epsilon);
    let mut directions = DIRECTIONS.into_iter().filter(|_| evidence.survey.mismatches.len() >= MIN_WITNESSES);
    directions.find_map(|(words, signs)| {
        let message = format!(
            "each wrong output is at most one step {words} its golden, as if a cast rounded that way and not to nearest"
        );
        rule(evidence, Specificity::Fit, message, move |point| {
            let error = error_along(signs, point);
            (error > 0.0) & (error <= fixed + relative * point.golden.abs())
        })
    })
}

fn beyond_a_value<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    let (wrong, elements): (Vec<Sample>, _) = (evidence.finite_mismatches().collect(), &evidence.survey.elements);
    if wrong.len() < MIN_WITNESSES || !evidence.mismatches_stand_apart() {
        return None;
    }
    // Each class holds the goldens whose measure is above some edge.
    type Measure = fn(f64) -> f64;
    let classes: [(&str, f64, Measure); 4] = [
        ("is below", -1.0, |golden| -golden),
        ("is above", 1.0, |golden| golden),
        ("has a size above", 1.0, f64::abs),
        ("has a size below", -1.0, |golden| -golden.abs()),
    ];
    classes.into_iter().find_map(|(words, sign, measure)| {
        let first_wrong = quantile(wrong.iter().map(|point| measure(point.golden)), 0.0)?;
        let (inside, outside): (Vec<f64>, Vec<f64>) = elements
            .iter()
            .filter(|point| point.is_right)
            .map(|point| measure(point.golden))
            .partition(|&measure| measure >= first_wrong);
        let wrong_inside = elements.iter().filter(|point| point.mismatches).count();
        let last_right = quantile(outside.iter().copied(), 1.0).filter(|_| outside.len() >= MIN_WITNESSES)?;
        // Errors that merely grow with the value leave no jump at the edge, so the right ones before it are nearly wrong.
        let near_edge = quantile(outside.iter().copied(), 0.9)?;
        let before =
            elements.iter().filter(|point| point.is_right && (near_edge..=last_right).contains(&measure(point.golden)));
        let is_jump = median(before.map(Sample::distance))? * 8.0 < quantile(wrong.iter().map(Sample::distance), 0.25)?;
        // Only zeros have a size of 0, and they are wrong for reasons of their place, such as a mask.
        let is_only_zero = measure(1.0) == measure(-1.0) && first_wrong == 0.0;
        if inside.len() * 8 > wrong_inside || !is_jump || is_only_zero {
            return None;
        }
        let edge = if (last_right..=first_wrong).contains(&0.0) { 0.0 } else { first_wrong };
        let (how, meaning) = change_in(evidence, &wrong);
        let message = format!(
            "the output is wrong only where the golden {words} {}{how}, as if {meaning}",
            short(sign * edge + 0.0)
        );
        rule(evidence, Specificity::Fit, message, move |point| measure(point.golden) > last_right)
    })
}

/// The one factor or offset that the mismatches have, if any, and what that suggests.
fn change_in(evidence: &Evidence, wrong: &[Sample]) -> (String, &'static str) {
    let tolerance = evidence.noisy_fit_tolerance();
    let line = |free: Free| {
        let line = free.fit_robustly(wrong.iter().copied())?;
        let fitting = wrong.iter().filter(|point| tolerance.accepts(**point, line.at(point.golden), line.scale.abs()));
        (fitting.count() * 10 >= wrong.len() * 9).then_some(line)
    };
    match (line(Free::Scale), line(Free::Offset)) {
        (Some(line), _) => (
            format!(", and there it is the golden times {}", factor_text(line.scale)),
            "that branch had a wrong slope or sign",
        ),
        (_, Some(line)) => {
            (format!(", and there it is off by {}", short(line.offset)), "a sign were not extended, or a value wrapped")
        }
        _ => (String::new(), "a branch for those values were wrong, or a signed value were read as unsigned"),
    }
}

/// The error as a function of the golden, by the medians of the sample in narrow bands.
fn curve<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    const BAND: usize = 8;
    let mut points = evidence.errors_before_rounding();
    if points.len() < 8 * BAND
        || evidence.roundings() < 4.0
        || !neighbours_agree(&evidence.errors_about_their_line(), |point| point.golden, false)
    {
        return None;
    }
    points.sort_by(|left, right| left.0.golden.total_cmp(&right.0.golden));
    let knot = |band: &[(Sample, f64)]| {
        Some((band[band.len() / 2].0.golden, median(band.iter().map(|(point, _)| point.error()))?))
    };
    let knots: Vec<(f64, f64)> = points.chunks(if points.len() < 512 { 3 } else { BAND }).filter_map(knot).collect();
    let epsilon = evidence.fit_tolerance().epsilon;
    let follows = move |point: Sample| {
        let after = knots.partition_point(|knot| knot.0 < point.golden).clamp(1, knots.len() - 1);
        let (left, right) = (knots[after - 1], knots[after]);
        let share = if right.0 > left.0 { (point.golden - left.0) / (right.0 - left.0) } else { 0.0 };
        let miss = (point.error() - left.1 - share * (right.1 - left.1)).abs();
        miss <= (point.distance() / 16.0).max((epsilon * point.actual.abs()).min(point.distance() / 3.0))
    };
    let message = "the error is a function of the golden's value, as if the kernel used another function or \
        another approximation of it, such as tanh for erf";
    let test: ValueTest = Box::new(move |decoded, fits| {
        for (at, fits) in fits.iter_mut().enumerate() {
            *fits = !decoded.mismatches[at] || follows(Sample::unplaced(decoded.actual[at], decoded.golden[at], true));
        }
    });
    // A function that is not monotonic, such as GELU, has two errors for some of its values.
    Some(Guess::new(Specificity::Curve, super::Check::Values(test), message.to_owned()).explaining_part())
}

fn one_sided<'e>(evidence: &Evidence) -> Option<Guess<'e>> {
    let mut directions = DIRECTIONS
        .into_iter()
        .filter(|_| evidence.survey.mismatches.len() >= MIN_WITNESSES && evidence.is_beyond_rounding());
    directions.find_map(|(words, signs)| {
        let meaning = match signs {
            [-1.0, -1.0] => "a maximum or a sum missed some of its inputs, or an offset were left out",
            [1.0, 1.0] => "a minimum missed some of its inputs, or a maximum or a sum had too many",
            [-1.0, 1.0] => "a value were truncated or clamped, or a factor such as a gate were too small",
            _ => "a positive factor, such as a gate or a normaliser, were wrong",
        };
        let message = format!("each wrong output is {words} its golden, as if {meaning}");
        rule(evidence, Specificity::OneSided, message, move |point| error_along(signs, point) > 0.0)
    })
}
