//! Runs of the output that lie anywhere in the golden, along any axis. Both tensors are held whole, so they must be small.

use std::ops::Range;

use super::Likeness;
use crate::causes::evidence::{Evidence, Run};
use crate::causes::guess::{Check, Guess, Specificity};
use crate::tensor::unravel;
use crate::words::bracketed;

const MAX_ELEMENTS: u64 = 1 << 18;

/// The places in the golden that one search may try in all.
const MAX_TRIES: usize = 1 << 25;

/// The sampled mismatches that are looked for first. Half of them must be found.
const ANCHORS: usize = 12;

struct Search {
    whole: Run,
    is_wrong: Vec<bool>,
    likeness: Likeness,
    /// The steps through the golden that a run may take.
    strides: Vec<i64>,
    /// Sampled goldens in order, which tell how rare a value is.
    sample: Vec<f64>,
}

/// A run of the output, with the golden's position for its first element and the step to the next.
struct Found {
    run: Range<usize>,
    source: i64,
    stride: i64,
}

impl Search {
    /// How unlikely a run is to match at one place by chance, as a negative natural logarithm.
    fn surprise(&self, run: Range<usize>) -> f64 {
        let of_value = |at: usize| {
            let (value, reach) = (self.whole.actual[at], self.likeness.reach(self.whole.actual[at]));
            let [from, to] = [
                self.sample.partition_point(|&golden| golden < value - reach),
                self.sample.partition_point(|&golden| golden <= value + reach),
            ];
            let rarity = (to.saturating_sub(from) + 1) as f64 / (self.sample.len() + 1) as f64;
            // In smooth data, a value near the one before it is no news.
            let step = if at > run.start { (value - self.whole.actual[at - 1]).abs() } else { f64::INFINITY };
            -rarity.max(2.0 * reach / step).max(f64::from(step == 0.0)).min(1.0).ln()
        };
        run.clone().filter(|&at| self.is_wrong[at]).take(32).map(of_value).sum()
    }

    /// The run through the output's `at` that chance cannot account for, among these places of the golden.
    fn find(&self, at: usize, places: impl Iterator<Item = usize>) -> Option<Found> {
        let Run { actual, golden } = &self.whole;
        let needed = ((golden.len() * self.strides.len()) as f64).ln() + 6.0;
        let mut starts = places.flat_map(|place| self.strides.iter().map(move |&stride| (place as i64, stride)));
        starts.find_map(|(place, stride)| {
            let matches = |step: &i64| {
                let pair = actual.get((at as i64 + step) as usize).zip(golden.get((place + step * stride) as usize));
                pair.is_some_and(|(&actual, &golden)| self.likeness.holds(actual, golden))
            };
            let [before, after] = [-1, 1].map(|sign| (1..=64).map(|step| sign * step).take_while(matches).count());
            let run = at - before..at + after + 1;
            (run.len() >= 3 && self.surprise(run.clone()) >= needed).then(|| Found {
                run,
                source: place - before as i64 * stride,
                stride,
            })
        })
    }

    /// How many mismatches lie in such runs, and the first run.
    fn count(&self) -> Option<(u64, Found)> {
        let Run { actual, golden } = &self.whole;
        let mut order: Vec<u32> = (0..golden.len() as u32).filter(|&at| golden[at as usize].is_finite()).collect();
        order.sort_unstable_by(|&left, &right| golden[left as usize].total_cmp(&golden[right as usize]));
        let (mut at, mut tries, mut explained, mut first) = (0, 0, 0, None);
        while at < actual.len() && tries < MAX_TRIES {
            let (value, reach) = (actual[at], self.likeness.reach(actual[at]));
            let from = order.partition_point(|&place| golden[place as usize] < value - reach);
            let places = order[from..].iter().map(|&place| place as usize);
            let places = places.take_while(|&place| self.is_wrong[at] && self.likeness.holds(value, golden[place]));
            let Some(found) = self.find(at, places.inspect(|_| tries += self.strides.len())) else {
                at += 1;
                continue;
            };
            explained += (at..found.run.end).filter(|&at| self.is_wrong[at]).count() as u64;
            at = found.run.end;
            first.get_or_insert(found);
        }
        Some((explained, first?))
    }
}

pub(super) fn guess<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let count =
        Some(evidence.pair.actual.len()).filter(|&count| count <= MAX_ELEMENTS && evidence.record.masked == 0)?;
    let whole = evidence.run_at(0, count as usize)?;
    let pairs = whole.actual.iter().zip(&whole.golden);
    let mut sample: Vec<f64> =
        evidence.survey.elements.iter().map(|point| point.golden).filter(|golden| golden.is_finite()).collect();
    sample.sort_by(f64::total_cmp);
    let search = Search {
        is_wrong: pairs.map(|(&actual, &golden)| !evidence.matches(actual.into(), golden.into())).collect(),
        likeness: Likeness::new(evidence),
        strides: evidence.axes().rev().map(|axis| axis.stride as i64).chain([-1]).collect(),
        sample,
        whole,
    };
    // A common value, such as zero, would match at too many places to try.
    let is_found = |at: &usize| {
        let places = (0..count as usize)
            .filter(|&place| search.likeness.holds(search.whole.actual[*at], search.whole.golden[place]));
        search.find(*at, places.take(count as usize / 16 + 16)).is_some()
    };
    let anchors = evidence.some_mismatches(ANCHORS).iter().map(|point| point.position as usize);
    let (explained, found) = (3 * anchors.filter(is_found).count() >= ANCHORS).then(|| search.count())??;
    let index = |position: u64| bracketed(unravel(position, evidence.shape()));
    let along =
        evidence.axes().find(|axis| axis.stride as i64 == found.stride && found.stride > 1).and_then(|axis| axis.axis);
    let (way, meaning) = match along {
        Some(axis) => (format!(" along axis {axis}"), "a tile were transposed"),
        None if found.stride < 0 => (" backwards".to_owned(), "an index ran the wrong way"),
        None => (String::new(), "a stride or a tile's offset were wrong, or a buffer were stale"),
    };
    let message = format!(
        "runs of the output lie elsewhere in the golden: the one from {} is the golden's from {}{way}, as if {meaning}",
        index(found.run.start as u64),
        index(found.source as u64)
    );
    // Each run is beyond chance by itself, and a wrong address often leaves other elements unwritten.
    (2 * explained >= evidence.mismatches)
        .then(|| Guess::new(Specificity::Moved, Check::Counted(explained.min(evidence.mismatches)), message))
}
