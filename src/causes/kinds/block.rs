use std::ops::Range;

use super::{Definition, Guess};
use crate::causes::evidence::Evidence;
use crate::causes::zone::{Direction, Pattern, Stripe, Zone, index_text, slice_text};
use crate::words::{bracketed, series};

pub(super) const DEFINITION: Definition = Definition {
    kind: "block",
    manual: "Mismatches fill one box, or up to four runs, somewhere other than the end. Typically that is one core's \
        or one thread block's share of the work, or all that lies past an offset that overflowed.",
    guess,
};

/// A larger box is no core's share. The bug is everywhere, and spares an edge that it does not reach.
const MAX_SHARE: f64 = 0.85;

const MEANING: &str = "one core's or one block's share was never written";

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    if !evidence.is_partly_right() {
        return Vec::new();
    }
    let (rank, bounds, spans) = (evidence.shape().len(), &evidence.survey.bounds, evidence.spans());
    let hull =
        |spans: &Vec<Range<u64>>| spans.first().zip(spans.last()).map_or(0..0, |(first, last)| first.start..last.end);
    let crowded: Vec<Range<u64>> = spans.iter().map(hull).collect();

    let mut boxes: Vec<Vec<Range<u64>>> = Vec::new();
    for exact in [&bounds[..rank], &crowded[..rank]] {
        // Zeros in the golden can hide the edges of an axis that is wrong from end to end.
        let relax = |(span, &size): (&Range<u64>, &u64)| {
            if (span.end - span.start) * 4 >= size * 3 { 0..size } else { span.clone() }
        };
        for found in [exact.iter().zip(evidence.shape()).map(relax).collect(), exact.to_vec()] {
            if !boxes.contains(&found) {
                boxes.push(found);
            }
        }
    }
    let mut guesses: Vec<Guess> = boxes.iter().filter_map(|spans| one_box(evidence, spans)).collect();

    let flat = evidence.directions[rank];
    let mut runs: Vec<_> =
        evidence.directions.iter().copied().zip(spans.iter().cloned()).filter(|(_, spans)| spans.len() > 1).collect();
    if rank > 1 {
        runs.extend([&bounds[rank], &crowded[rank]].map(|span| (flat, vec![span.clone()])));
        runs.dedup();
    }
    // A few separate rows are more often picked by the data than by a launch, and are told as `scattered_rows`.
    let are_rows = |direction: &Direction, spans: &[Range<u64>]| {
        let is_one_row = |span: &Range<u64>| (span.end - span.start) * direction.stride == evidence.row_length();
        spans.len() > 1 && 2 * spans.iter().filter(|span| is_one_row(span)).count() > spans.len()
    };
    runs.retain(|(direction, spans)| !is_period(spans, direction.size) && !are_rows(direction, spans));
    guesses.extend(runs.into_iter().map(|(direction, spans)| {
        let places = spans.iter().map(|span| index_text(direction, &slice_text(span, direction.size), rank));
        let place = format!("{}{}", if spans.len() > 1 { "each of " } else { "" }, series(places, "and"));
        let free_parameters = 2 * spans.len() as u64 - 1;
        Guess::zone(
            Zone::Intersection(vec![Stripe { direction, pattern: Pattern::Spans(spans) }]),
            free_parameters,
            place,
            MEANING.to_owned(),
        )
    }));
    guesses
}

/// Whether three or more runs are evenly spaced from one end of a direction to the other.
fn is_period(spans: &[Range<u64>], size: u64) -> bool {
    let [first, second, .., last] = spans else { return false };
    let step = second.start - first.start;
    let is_even = spans.windows(2).all(|two| (two[1].start - two[0].start).abs_diff(step) <= step / 8);
    is_even && first.start < step && last.start + step >= size
}

fn one_box<'e>(evidence: &Evidence, spans: &[Range<u64>]) -> Option<Guess<'e>> {
    let axes = || evidence.directions.iter().zip(spans);
    let partial = axes().filter(|(axis, span)| **span != (0..axis.size));
    let stripes: Vec<Stripe> = partial.map(|(axis, span)| Stripe::span(*axis, span.clone())).collect();
    let place = bracketed(axes().map(|(axis, span)| slice_text(span, axis.size)));
    let (is_whole, zone) = (stripes.is_empty(), Zone::Intersection(stripes));
    let is_a_share = zone.share() <= MAX_SHARE || evidence.commonest_wrong_bytes().is_some();
    (!is_whole && is_a_share).then(|| Guess::zone(zone, 1, place, MEANING.to_owned()))
}
