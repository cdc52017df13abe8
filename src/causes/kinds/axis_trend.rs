use super::{Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::causes::moments::{Moments, MomentsByPart, PARTS, start_of_part};
use crate::causes::zone::{Direction, index_text, slice_text};
use crate::words::short;

pub(super) const DEFINITION: Definition = Definition {
    kind: "axis_trend",
    manual: "The error grows or falls steadily along one axis. An error that falls along the queries points to a causal \
        mask, which matters most where there are few keys. One that grows points to a wrong position or angle, or to \
        a running value that is carried wrongly.",
    guess,
};

/// How many times larger the RMSE must be at one end than at the other.
const MIN_RATIO: f64 = 1.7;

/// Errors below this share of the golden's RMS may be rounding, which follows the size of the values.
const MIN_LOGIC_ERROR: f64 = 0.02;

/// Fewer elements in a part give too rough an RMSE.
const MIN_COUNT: f64 = 64.0;

/// The ratio of the larger end to the smaller, if the sizes move in one direction.
fn steady_ratio(mut sizes: [f64; PARTS]) -> Option<f64> {
    if sizes[0] > sizes[PARTS - 1] {
        sizes.reverse();
    }
    // One part that stands out alone is a place, and no trend.
    let is_gradual = sizes[PARTS - 2] > 1.1 * sizes[0] && sizes[PARTS - 1] > 1.1 * sizes[1];
    (is_gradual && sizes.windows(2).all(|two| two[1] > 0.9 * two[0])).then(|| sizes[PARTS - 1] / sizes[0])
}

fn strength(evidence: &Evidence, parts: &MomentsByPart) -> Option<f64> {
    let relative = steady_ratio(parts.map(|part| part.rmse() / part.golden_rms()));
    let is_logic = evidence.relative_rmse() >= MIN_LOGIC_ERROR || relative.is_some_and(|ratio| ratio >= MIN_RATIO);
    steady_ratio(parts.map(Moments::rmse)).filter(|_| is_logic && parts.iter().all(|part| part.count >= MIN_COUNT))
}

fn describe(evidence: &Evidence, axis: Direction, parts: &MomentsByPart) -> String {
    let end = |part: usize| {
        let span = slice_text(&(start_of_part(axis, part)..start_of_part(axis, part + 1)), axis.size);
        format!("{} in {}", short(parts[part].rmse()), index_text(axis, &span, evidence.shape().len()))
    };
    let (direction, meaning) = match parts[0].rmse() > parts[PARTS - 1].rmse() {
        true => ("falls", "a causal mask, or something else that matters most at the first indices, were wrong"),
        false => ("grows", "a position, an angle or a running value were wrong"),
    };
    let number = axis.axis.unwrap_or(0);
    format!(
        "the error {direction} along axis {number}, from an RMSE of {} to {}, as if {meaning}",
        end(0),
        end(PARTS - 1)
    )
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    // A few large errors move an RMSE by chance.
    if !evidence.is_beyond_rounding() || evidence.mismatches * 8 < evidence.record.compared {
        return Vec::new();
    }
    let sampled = |axis: Direction| {
        Some((axis, strength(evidence, &Moments::of_samples_by_part(&evidence.survey.elements, axis))?))
    };
    let trends = evidence.axes().filter(|axis| axis.size >= 2 * PARTS as u64).filter_map(sampled);
    let steepest = trends.max_by(|left, right| left.1.total_cmp(&right.1));
    let guess_for = |(axis, _): (Direction, f64)| {
        Guess::statistical(Specificity::Trend, axis, move |parts| {
            strength(evidence, parts).filter(|&ratio| ratio >= MIN_RATIO).map(|_| describe(evidence, axis, parts))
        })
    };
    steepest.filter(|(_, ratio)| *ratio >= 0.85 * MIN_RATIO).map(guess_for).into_iter().collect()
}
