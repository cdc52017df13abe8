use std::ops::Range;

use super::Trials;
use crate::formula::PartialSum;
use crate::words::series;

pub(super) const MANUAL: (&str, &str) = (
    "partial_reduction",
    "The output is the formula over only a part of an axis that it sums. A loop stops early, starts late, or overwrites \
    its accumulator. The finding gives the terms that were used. It needs the formula and the inputs.",
);

const TILES: [usize; 10] = [32, 64, 16, 128, 8, 256, 4, 512, 1024, 2];

/// The terms that a wrong loop would use, each with what that suggests. The likeliest come first.
fn candidates(length: usize) -> Vec<(Range<usize>, String)> {
    let tiles = || TILES.into_iter().filter(move |&tile| tile < length);
    let last_start = |tile: usize| (length - 1) / tile * tile;
    let dropped = |tile: usize| {
        let mut fitting: Vec<usize> = tiles().filter(|&other| last_start(other) == last_start(tile)).collect();
        fitting.sort_unstable();
        let which = if length.is_multiple_of(tile) { "last" } else { "last partial" };
        (0..last_start(tile), format!("the {which} tile of {} was dropped", series(fitting, "or")))
    };
    let mut found = vec![(0..length - 1, "the last term was dropped".to_owned())];
    found.extend(tiles().map(dropped));
    found.push((1..length, "the first term was dropped".to_owned()));
    found.extend(tiles().map(|tile| (0..tile, format!("only the first tile of {tile} was added"))));
    found.extend(tiles().map(|tile| (last_start(tile)..length, format!("each tile of {tile} overwrote the sum"))));
    found.extend(tiles().map(|tile| (tile..length, format!("the first tile of {tile} was dropped"))));
    found.extend([0..length / 2, length / 2..length].map(|half| (half, "one half of a split sum was lost".to_owned())));
    let mut seen = std::collections::HashSet::new();
    found.retain(|(kept, _)| seen.insert(kept.clone()));
    found
}

pub(super) fn prove(trials: &Trials) -> Option<String> {
    let (reference, all) = (trials.failure.reference, &trials.sum_lengths);
    let mut lengths: Vec<usize> = all.iter().copied().filter(|&length| length > 1).collect();
    lengths.sort_unstable_by_key(|&length| std::cmp::Reverse(length));
    lengths.dedup();
    let spent_before = trials.spent.get();
    for length in lengths {
        let count = all.iter().filter(|&&other| other == length).count();
        for (kept, meaning) in candidates(length) {
            for occurrence in [None].into_iter().chain((0..count).filter(|_| (2..=4).contains(&count)).map(Some)) {
                // Half of the budget stays for the other causes.
                if trials.spent.get() - spent_before > (super::BUDGET / 2).max(2 * trials.cost) {
                    return None;
                }
                let partial_sum = Some(PartialSum { length, occurrence, kept: kept.clone() });
                if trials.reproduces(reference.arguments.clone(), partial_sum) {
                    let which = occurrence.map_or(String::new(), |number| {
                        format!(" in its {} such sum", ["first", "second", "third", "fourth"][number])
                    });
                    let Range { start, end } = kept;
                    return Some(format!(
                        "the output is the formula over only {start}:{end} of {length} terms{which}, as if {meaning}"
                    ));
                }
            }
        }
    }
    None
}
