//! Finds the periods at which the mismatches repeat.

use std::ops::Range;

use super::evidence::Evidence;
use super::zone::{Direction, Pattern, Stripe};

/// A long period is cut into at most this many cells.
pub(super) const CELLS: u64 = 64;

/// The tightest period in each direction that the sampled mismatches keep to.
pub(super) fn stripes(evidence: &Evidence) -> Vec<Stripe> {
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
