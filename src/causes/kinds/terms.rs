//! A sum with too few or too many terms. Terms are nearly independent, so the error that lost terms leave is
//! uncorrelated with the output, and the error that extra terms bring is uncorrelated with the golden.

use super::{Definition, Guess};
use crate::causes::evidence::Evidence;
use crate::causes::least_squares::dot;
use crate::causes::moments::Moments;
use crate::causes::zone::Direction;
use crate::words::{counted, exact, percent, round_to_digits};

pub(super) const MISSING: Definition = Definition {
    kind: "missing_terms",
    manual: "The error is uncorrelated with the output, so the output looks like the golden's sum with some terms left out. \
        The tail of a reduction is dropped, or a partial sum is overwritten. The error's energy gives the share of the \
        terms. In a matrix product, its rank gives their number.",
    guess: |evidence| guess(evidence, Terms::Missing).into_iter().collect(),
};

pub(super) const EXTRA: Definition = Definition {
    kind: "extra_terms",
    manual: "The error is uncorrelated with the golden, so the output looks like the golden with something else added. A \
        load runs past the end of a reduction, or an accumulator is not cleared. The error's energy gives the share \
        of the terms. In a matrix product, its rank gives their number, and terms that are added twice are found too.",
    guess: |evidence| guess(evidence, Terms::Extra).or_else(|| repeated(evidence)).into_iter().collect(),
};

#[derive(Clone, Copy, PartialEq)]
enum Terms {
    Missing,
    Extra,
}

/// The error's regression on itself, through the golden, may be this far from its ideal value before chance is counted.
const SLACK: f64 = 0.15;

/// Below this share of the golden's RMS, an error of full rank may as well come from a narrow accumulator.
const MIN_RELATIVE_ERROR: f64 = 0.025;

/// Of the error, over that of the golden.
const MAX_ENERGY: f64 = 2.0;

/// The side of the square of errors whose rank is measured.
const MAX_SIDE: u64 = 64;

/// How the error goes with the golden.
struct Correlation {
    /// Their covariance over the error's variance: -1 for missing terms, and 0 for extra ones. Terms that are
    /// replaced, or an output that is unrelated, give -0.5.
    value: f64,
    standard_error: f64,
    /// The error's variance over the golden's.
    energy: f64,
    count: f64,
}

impl Correlation {
    fn of(moments: Moments) -> Self {
        let energy = moments.error_variance() / moments.golden_variance();
        let standard_error = (1.0 / energy.min(1.0) / moments.count).sqrt();
        Self { value: moments.covariance() / moments.error_variance(), standard_error, energy, count: moments.count }
    }

    fn allows(&self, terms: Terms, deviations: f64) -> bool {
        let ideal = if terms == Terms::Missing { -1.0 } else { 0.0 };
        // What the two sides have in common, as a share of the golden's variance, and the output's variance likewise.
        let (common, output) = (1.0 + self.value * self.energy, 1.0 + (2.0 * self.value + 1.0) * self.energy);
        let are_related = common / output.sqrt() * self.count.sqrt() > 4.0;
        // The smaller side must be in the larger one whole.
        let slope = if terms == Terms::Missing { common / output } else { common };
        let is_whole =
            (slope - 1.0).abs() <= 2.0 * SLACK + deviations * (self.energy / output.min(1.0) / self.count).sqrt();
        are_related && is_whole && (self.value - ideal).abs() <= SLACK + deviations * self.standard_error
    }
}

/// The rank of the error in a square around a mismatch, if that is clearly below the square's side.
fn rank(evidence: &Evidence) -> Option<usize> {
    let &[.., down, across] = &evidence.axes().collect::<Vec<Direction>>()[..] else { return None };
    let position = evidence.finite_mismatches().next()?.position;
    let corner = |position: u64, axis: Direction| {
        axis.moved_to(position, axis.coordinate(position).min(axis.size.saturating_sub(MAX_SIDE)))
    };
    let (start, width) = (corner(corner(position, down), across), across.size.min(MAX_SIDE) as usize);
    let row = |number: u64| Some(evidence.run_at(start + number * down.stride, width)?.errors());
    let mut rows: Vec<Vec<f64>> = (0..down.size.min(MAX_SIDE)).map(row).collect::<Option<_>>()?;
    let energy = |rows: &[Vec<f64>]| rows.iter().map(|row| dot(row, row)).sum::<f64>();
    let (whole, side) = (energy(&rows), rows.len().min(width));
    // Right rows or columns lower the rank too.
    let is_dense =
        rows.iter().flatten().filter(|error| error.powi(2) * 1e3 * (rows.len() * width) as f64 > whole).count() * 2
            > rows.len() * width;
    let noise = (4.0 * evidence.rounding_rmse().powi(2) * (rows.len() * width) as f64).max(1e-7 * whole);
    // Gram-Schmidt, taking the largest row that is left at each step.
    let mut before = whole;
    for rank in (1..=side * 2 / 3).take_while(|_| is_dense && side >= 8) {
        let pivot = rows.iter().max_by(|left, right| dot(left, left).total_cmp(&dot(right, right)))?.clone();
        for row in &mut rows {
            let share = dot(row, &pivot) / dot(&pivot, &pivot);
            row.iter_mut().zip(&pivot).for_each(|(own, pivot)| *own -= share * pivot);
        }
        let left = energy(&rows);
        if left <= noise * rank as f64 && left * 8.0 < before {
            return Some(rank);
        }
        before = left;
    }
    None
}

fn describe(terms: Terms, correlation: &Correlation, rank: Option<usize>) -> String {
    let is_clear = !correlation.allows(if terms == Terms::Missing { Terms::Extra } else { Terms::Missing }, 3.0);
    let amount = match (rank, correlation.energy) {
        (Some(rank), energy) => {
            format!(
                "{} of about {}",
                counted(rank as u64, "term"),
                exact(round_to_digits((rank as f64 / energy).ceil(), 2))
            )
        }
        (None, energy) if terms == Terms::Missing || !is_clear && energy < 1.0 => {
            format!("about {} of its terms", percent(energy.min(0.99)))
        }
        (None, energy) if energy < 1.0 => format!("about {} more terms", percent(energy)),
        (None, energy) => format!("about {} times as many terms again", exact(round_to_digits(energy, 2))),
    };
    let (fact, fault) = match terms {
        _ if !is_clear => ("is small beside the output and independent of it", "dropped or added"),
        Terms::Missing => ("is uncorrelated with the output", "dropped, such as the tail of the reduction"),
        Terms::Extra => {
            ("is uncorrelated with the golden", "added, from past the reduction's end or an uncleared accumulator")
        }
    };
    let rank = rank.map_or(String::new(), |rank| format!(" and has rank {rank}"));
    format!("the error {fact}{rank}, as if each sum had {amount} {fault}")
}

fn guess<'e>(evidence: &'e Evidence<'e>, terms: Terms) -> Option<Guess<'e>> {
    let is_plausible = |points| Correlation::of(Moments::of_samples(points)).allows(terms, 4.0);
    // The mismatches must follow the golden too, or they are a few wrong values among many right ones.
    let is_candidate = evidence.is_beyond_rounding()
        && evidence.record.nonfinite_mismatches == 0
        && is_plausible(&evidence.survey.elements)
        && (2 * evidence.mismatches > evidence.record.compared || is_plausible(&evidence.survey.mismatches))
        && !crate::causes::errors::neighbours_agree(&evidence.errors_about_their_line(), |point| point.golden, false);
    let rank = is_candidate.then(|| rank(evidence))?;
    if rank.is_none() && evidence.relative_rmse() < MIN_RELATIVE_ERROR {
        return None;
    }
    Some(Guess::statistical(move |all| {
        // An error that is mostly its own mean is an offset, and its variance counts no terms.
        if rank.is_none() && all.error_mean().powi(2) > 16.0 * all.error_variance() {
            return None;
        }
        let correlation = Correlation::of(all);
        let likelier = if correlation.value < -0.5 { Terms::Missing } else { Terms::Extra };
        // An error that is far larger than the golden is independent of it, whatever has made it.
        let is_telling = rank.is_some() || correlation.energy < MAX_ENERGY;
        (likelier == terms && is_telling && correlation.allows(terms, 2.5)).then(|| describe(terms, &correlation, rank))
    }))
}

/// Terms that are added twice are in the golden already, so the error goes with it. Many bugs do that, but few of them
/// leave an error of low rank.
fn repeated<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let fits = |moments: Moments, deviations: f64| {
        let Correlation { value, standard_error, energy, .. } = Correlation::of(moments);
        energy < 1.0 && value > 3.0 * standard_error && (value - 1.0).abs() <= SLACK + deviations * standard_error
    };
    let is_candidate = evidence.is_beyond_rounding()
        && evidence.record.nonfinite_mismatches == 0
        && fits(Moments::of_samples(&evidence.survey.elements), 4.0);
    let rank = is_candidate.then(|| rank(evidence))?.filter(|&rank| rank > 1)?;
    let message = format!(
        "the error is a part of the golden and has rank {rank}, as if each sum had {rank} of its terms added twice"
    );
    Some(Guess::statistical(move |all| fits(all, 2.5).then(|| message.clone())))
}
