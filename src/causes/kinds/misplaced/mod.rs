//! Right values in wrong places, by any rule that `transposed` and `shifted` do not cover.

mod indices;
mod pitch;
mod rows;
mod runs;

use super::{Check, Definition, Guess};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, FitTolerance};
use crate::causes::lookup::values_at;
use crate::causes::survey::Sample;

pub(super) const DEFINITION: Definition = Definition {
    kind: "misplaced",
    manual: "The wrong values occur elsewhere in the golden. The indices of one axis are in another order, as with heads \
        or a stale buffer. Or rows lie at another pitch, or each row has the right values in another order, or runs \
        of values have moved. The arithmetic is right, and an index is not.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    // Errors near the tolerance also vanish when a smooth golden is moved a little.
    if evidence.real_sides().is_none() || !evidence.dtype().is_integer() && !evidence.is_beyond_rounding() {
        return Vec::new();
    }
    let (sample, likeness) = (evidence.some_mismatches(64), Likeness::new(evidence));
    // A value that passes for its own golden would be found where it already is.
    if 2 * sample.iter().filter(|point| likeness.holds(point.actual, point.golden)).count() > sample.len() {
        return Vec::new();
    }
    let found = indices::guess(evidence).or_else(|| pitch::guess(evidence)).or_else(|| rows::guess(evidence));
    found.or_else(|| runs::guess(evidence)).into_iter().collect()
}

/// Whether an output is a copy of some golden.
#[derive(Clone, Copy)]
struct Likeness(FitTolerance);

impl Likeness {
    fn new(evidence: &Evidence) -> Self {
        let tolerance = evidence.noisy_fit_tolerance();
        Self(FitTolerance { bound: evidence.strict_criterion().test.approximate_bound(), ..tolerance })
    }

    #[inline(always)]
    fn reach(self, value: f64) -> f64 {
        self.0.at(value, value, 1.0)
    }

    #[inline(always)]
    fn holds(self, actual: f64, golden: f64) -> bool {
        (actual == golden) | ((actual - golden).abs() <= self.reach(actual)) & actual.is_finite()
    }

    /// Whether the values differ enough for a match of them all to mean something.
    fn are_varied(self, values: &[f64]) -> bool {
        values.windows(2).filter(|two| (two[0] - two[1]).abs() > 2.0 * self.reach(two[0])).count() >= 3
    }
}

/// Checks a rearrangement. For a position, `source` gives the golden's position that it holds, if any, and for how many
/// elements that goes on.
fn gathered<'e>(
    evidence: &'e Evidence<'e>,
    source: impl Fn(u64) -> (Option<u64>, u64) + Send + Sync + 'e,
) -> Check<'e> {
    let likeness = Likeness::new(evidence);
    Check::Values(Box::new(move |decoded: &DecodedBlock, fits: &mut [bool]| {
        let (start, mut from) = (decoded.block.start, 0);
        while from < decoded.block.len {
            let (first, length) = source(start + from as u64);
            let to = decoded.block.len.min(from.saturating_add(length as usize));
            let in_block =
                first.and_then(|first| decoded.golden.get(first.checked_sub(start)? as usize..)?.get(..to - from));
            let read = first
                .filter(|_| in_block.is_none())
                .and_then(|first| values_at(&evidence.pair.golden, first, to - from));
            let golden = in_block.or(read.as_deref());
            for at in from..to {
                let point = Sample::unplaced(decoded.actual[at], decoded.golden[at], decoded.mismatches[at]);
                let is_copy = golden.map(|golden| likeness.holds(point.actual, golden[at - from]));
                fits[at] = is_copy.unwrap_or(!point.mismatches) || !decoded.is_valid(at);
            }
            from = to;
        }
    }))
}
