use std::ops::Range;

use super::{Definition, Guess};
use crate::causes::evidence::Evidence;
use crate::causes::zone::{Direction, Pattern, Stripe, Zone, index_text, slice_text};
use crate::words::series;

pub(super) const DEFINITION: Definition = Definition {
    kind: "periodic",
    manual: "Mismatches sit at fixed residues of an axis's index or of the flat index. A short period suggests a lane \
        mask, and a long one a slot of a double buffer.",
    guess,
};

/// A long period is cut into at most this many cells.
const CELLS: u64 = 64;

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let rank = evidence.shape().len();
    let guess_for = |stripe: Stripe| {
        let Pattern::Repeating(period, spans) = &stripe.pattern else { return None };
        // In flat order a diagonal, a triangle and the border of an image repeat too, and no lane is to blame for those.
        if let (None, &[.., _, row]) = (stripe.direction.axis, evidence.shape()) {
            let is_diagonal = period.abs_diff(row) == 1 && !period.is_power_of_two();
            if is_diagonal || (spans.len() > 3 && *period > row && period.is_multiple_of(row)) {
                return None;
            }
        }
        let place = match &spans[..] {
            [span] if span.end == span.start + 1 => {
                index_text(stripe.direction, &format!("{}::{period}", span.start), rank)
            }
            _ => {
                let index =
                    stripe.direction.axis.map_or("flat index".to_owned(), |axis| format!("index on axis {axis}"));
                let residues = series(spans.iter().map(|span| slice_text(span, u64::MAX)), "or");
                format!("every element at {residues} in each {period} of the {index}")
            }
        };
        let part =
            if *period <= CELLS { "a vector lane or a slot of a buffer" } else { "one slot of a rotating buffer" };
        let free_parameters = spans.len() as u64;
        Some(Guess::zone(Zone::Intersection(vec![stripe]), free_parameters, place, move |outcome| {
            format!("{part} {outcome}")
        }))
    };
    stripes(evidence).into_iter().filter_map(guess_for).collect()
}

/// The tightest period in each direction that the sampled mismatches keep to.
pub(in crate::causes) fn stripes(evidence: &Evidence) -> Vec<Stripe> {
    if !evidence.is_partly_right() {
        return Vec::new();
    }
    let sample = evidence.some_mismatches(768);
    let tightest = |&direction: &Direction| {
        let coordinates: Vec<u64> = sample.iter().map(|point| direction.coordinate(point.position)).collect();
        let long = (4..40).flat_map(|bits| [6 << bits, 8 << bits, 9 << bits]);
        let mut best: Option<(f64, Pattern)> = None;
        for period in (2..=CELLS).chain(long).take_while(|period| period * 5 <= direction.size * 2) {
            if let Some((share, spans)) = residues(&coordinates, period)
                && best.as_ref().is_none_or(|(best, _)| share < 0.85 * best)
            {
                best = Some((share, Pattern::Repeating(period, spans)));
            }
        }
        best.map(|(_, pattern)| Stripe { direction, pattern })
    };
    evidence.directions.iter().filter_map(tightest).collect()
}

/// The share of a period that holds nearly all the coordinates, and its spans, unless chance could account for that.
fn residues(coordinates: &[u64], period: u64) -> Option<(f64, Vec<Range<u64>>)> {
    let width = period.div_ceil(CELLS).next_power_of_two();
    let (cells, mut counts) = ((period / width) as usize, [0; CELLS as usize]);
    coordinates.iter().for_each(|coordinate| counts[(coordinate % period / width) as usize] += 1);
    let fullest = counts.into_iter().max()?;
    let crowded: Vec<usize> = (0..cells).filter(|&cell| counts[cell] * 5 > fullest).collect();
    let held: usize = crowded.iter().map(|&cell| counts[cell]).sum();
    let share = crowded.len() as f64 / cells as f64;
    let ways_to_choose = crowded.len().min(cells - crowded.len()) as f64 * (cells as f64).ln();
    let surprise = |count: usize, share: f64| match count as f64 {
        0.0 => 0.0,
        count => count * (count / (share * coordinates.len() as f64)).ln(),
    };
    let surprise = surprise(held, share) + surprise(coordinates.len() - held, 1.0 - share);
    let is_significant = held >= 3 * crowded.len() && surprise > ways_to_choose + 9.0;
    let runs = crowded.chunk_by(|a, b| a + 1 == *b);
    let spans = runs.map(|run| run[0] as u64 * width..(run[run.len() - 1] as u64 + 1) * width);
    (is_significant && held * 10 >= coordinates.len() * 9).then(|| (share, spans.collect()))
}
