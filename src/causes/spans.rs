//! Finds the stretches of an axis in which sampled coordinates crowd, ignoring strays.

use std::ops::Range;

const MAX_SPANS: usize = 4;

/// `bounds` holds every mismatch, sampled or not. `is_whole` if every mismatch is in the sample.
pub(super) fn dense_spans(mut coordinates: Vec<u64>, bounds: &Range<u64>, is_whole: bool) -> Vec<Range<u64>> {
    coordinates.sort_unstable();
    let window = (coordinates.len() / 12).max(8).min(coordinates.len());
    let Some(tightest) = coordinates.windows(window.max(1)).map(|run| run[run.len() - 1] - run[0] + 1).min() else {
        return Vec::new();
    };
    let fullest = coordinates.chunk_by(|a, b| a == b).map(<[u64]>::len).max().unwrap_or(0);
    // Samples to a coordinate, where they are densest.
    let rate = if fullest >= window { fullest as f64 } else { window as f64 / tightest as f64 };

    let (mut spans, mut rest, enough) = (Vec::new(), coordinates.clone(), coordinates.len() / 12);
    while rest.len() > enough && spans.len() < MAX_SPANS {
        let span = richest_span(&rest, rate / 5.0);
        rest.retain(|coordinate| !span.contains(coordinate));
        spans.push(span);
    }
    spans.sort_by_key(|span| span.start);
    let pieces: Vec<_> = spans.iter().flat_map(|span| split_at_gaps(&coordinates, span, rate)).collect();
    if pieces.len() <= MAX_SPANS {
        spans = pieces;
    }

    // A sample stops short of the true ends, which are the bounds or else likely to be round numbers.
    let reach = if is_whole { 0 } else { (8.0 / rate) as u64 };
    let end_within = |range: Range<u64>, bound: u64| match range.contains(&bound) {
        true => bound,
        false => (0..63)
            .rev()
            .map(|bits| range.start.next_multiple_of(1 << bits))
            .find(|round| range.contains(round))
            .unwrap_or(range.start),
    };
    let widened = |span: Range<u64>| {
        let (earliest, latest) =
            (span.start.saturating_sub(reach).max(bounds.start), (span.end + reach).min(bounds.end));
        end_within(earliest..span.start + 1, bounds.start)..end_within(span.end..latest + 1, bounds.end)
    };
    spans.into_iter().map(widened).collect()
}

/// Cuts a span wherever it is empty for longer than chance allows at this `rate`.
fn split_at_gaps(sorted: &[u64], span: &Range<u64>, rate: f64) -> Vec<Range<u64>> {
    let [from, to] = [span.start, span.end].map(|end| sorted.partition_point(|&coordinate| coordinate < end));
    let longest_gap = (((to - from) as f64).ln() + 8.0) / rate;
    let runs = sorted[from..to].chunk_by(|a, b| (b - a).saturating_sub(1) as f64 <= longest_gap);
    runs.map(|run| run[0]..run[run.len() - 1] + 1).collect()
}

/// The span whose samples most exceed `cost` for each coordinate (Kadane's algorithm).
fn richest_span(sorted: &[u64], cost: f64) -> Range<u64> {
    let (mut best, mut best_gain) = (sorted[0]..sorted[0] + 1, f64::MIN);
    let (mut current, mut gain) = (sorted[0]..sorted[0], 0.0);
    for equal in sorted.chunk_by(|a, b| a == b) {
        gain -= (equal[0] - current.end) as f64 * cost;
        if gain <= 0.0 {
            (current.start, gain) = (equal[0], 0.0);
        }
        (current.end, gain) = (equal[0] + 1, gain + equal.len() as f64 - cost);
        if gain > best_gain {
            (best, best_gain) = (current.clone(), gain);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strays_do_not_stretch_a_span() {
        let coordinates = (64..128).chain(512..576).chain([3, 300, 900]).collect();
        assert_eq!(dense_spans(coordinates, &(3..901), true), [64..128, 512..576]);
    }

    #[test]
    fn runs_that_lie_close_stay_apart() {
        let coordinates = (64..128).chain(160..224).collect();
        assert_eq!(dense_spans(coordinates, &(64..224), true), [64..128, 160..224]);
    }

    #[test]
    fn the_ends_of_a_sampled_span_are_rounded() {
        let coordinates = (4100..8190).step_by(10).chain([5, 20_000]).collect();
        assert_eq!(dense_spans(coordinates, &(5..20_001), false), vec![4096..8192; 1]);
    }
}
