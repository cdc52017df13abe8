use std::cmp::Reverse;

use super::{Definition, Guess};
use crate::causes::evidence::Evidence;
use crate::causes::zone::{Direction, Stripe, Zone, index_text};
use crate::words::series;

pub(super) const DEFINITION: Definition = Definition {
    kind: "tail",
    manual: "Mismatches fill the end of an axis, of the last two axes, or of the flat buffer. The size is probably no \
        multiple of the tile or of 32 bytes, and the loop over whole tiles leaves the rest. The finding gives the \
        slice, the tile sizes that fit it, and the value that fills it if there is one. If only index 0 of an \
        axis is right, the offset for that axis is probably missing.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    if !evidence.is_partly_right() {
        return Vec::new();
    }
    let (rank, mut guesses) = (evidence.shape().len(), Vec::new());
    let is_flat = evidence.shape().iter().filter(|&&size| size > 1).count() < 2;
    for ((&direction, bounds), spans) in evidence.directions.iter().zip(&evidence.survey.bounds).zip(evidence.spans()) {
        let mut starts = Vec::new();
        for seen in [Some(bounds.start), spans.first().map(|span| span.start)].into_iter().flatten() {
            // Where the golden is zero, an unwritten tail starts before its first mismatch.
            let aligned = whole_tiles(direction.size).into_iter().filter(|&start| start <= seen).take(2);
            starts.extend(aligned.chain([seen]).filter(|start| *start > 0));
        }
        // Of starts that fit equally well the first is reported, so the roundest goes first.
        starts.sort_unstable_by_key(|&start| (Reverse(start.trailing_zeros()), start));
        starts.dedup();
        for start in starts.into_iter().filter(|_| direction.axis.is_some() || !is_flat) {
            let zone = Zone::Intersection(vec![Stripe::span(direction, start..direction.size)]);
            let place = index_text(direction, &format!("{start}:"), rank);
            guesses.push(Guess::zone(zone, 0, place, meaning(direction, start)));
        }
    }
    guesses.extend(two_tails(evidence));
    guesses
}

/// Where a loop would stop short of the last tile, whole or not, for the usual tile sizes. The latest comes first.
fn whole_tiles(size: u64) -> Vec<u64> {
    let tiles = (0..size.ilog2() + 1).flat_map(|bits| [1 << bits, 3 << bits]).filter(|&tile| tile < size);
    let mut starts: Vec<u64> = tiles.map(|tile| (size - 1) / tile * tile).collect();
    starts.sort_unstable_by_key(|&start| Reverse(start));
    starts.dedup();
    starts
}

/// A smaller number that fits is as likely to be chance as to be the size of a tile.
const MIN_TILE: u64 = 4;

fn meaning(direction: Direction, start: u64) -> String {
    let left = direction.size - start;
    let tiles = (MIN_TILE.ilog2()..=start.trailing_zeros()).map(|bits| 1 << bits).filter(|&tile| tile > left);
    let tiles: Vec<u64> = tiles.collect();
    let is_tile = |size: u64| size >= MIN_TILE && size.is_multiple_of(MIN_TILE);
    match (&tiles[..], direction.axis) {
        ([], Some(axis)) if start == 1 => format!("an offset were missing: only index 0 of axis {axis} is right"),
        ([], _) if left > start && is_tile(start) => format!("only the first tile of {start} were handled right"),
        ([], _) if start.is_multiple_of(left) && is_tile(left) => format!("the last tile of {left} was never written"),
        ([], _) => format!("everything past index {} was never written", start - 1),
        ([least, _, _, .., greatest], _) => format!("the tail after tiles of {least} to {greatest} was never written"),
        _ => format!("the tail after tiles of {} was never written", series(&tiles, "or")),
    }
}

/// A matrix kernel has a tail in both directions.
fn two_tails<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let &[.., rows, columns, _] = &evidence.directions[..] else { return None };
    let sample = evidence.some_mismatches(512);
    let indices: Vec<[u64; 2]> =
        sample.iter().map(|point| [rows, columns].map(|axis| axis.coordinate(point.position))).collect();
    let is_needed = |starts: &[u64; 2], stray_percent: usize| {
        let count = |wanted: [bool; 2]| {
            indices.iter().filter(|index| [0, 1].map(|axis| index[axis] >= starts[axis]) == wanted).count()
        };
        count([false, false]) * 100 <= indices.len() * stray_percent
            && count([true, false]).min(count([false, true])) >= 4
    };
    let [row_starts, column_starts] = [rows, columns].map(|axis| whole_tiles(axis.size));
    let mut candidates: Vec<[u64; 2]> =
        row_starts.iter().flat_map(|&row| column_starts.iter().map(move |&column| [row, column])).collect();
    candidates.sort_by_key(|[row, column]| Reverse(row * column));
    // Strays are allowed only if no tails do without, or a later start would be taken for the true one.
    let starts = [1, 3, 9].into_iter().find_map(|strays| candidates.iter().find(|starts| is_needed(starts, strays)))?;

    let tails = [(rows, starts[0]), (columns, starts[1])];
    let text = |(axis, start): (Direction, u64)| index_text(axis, &format!("{start}:"), evidence.shape().len());
    let zone = Zone::Union(tails.map(|(axis, start)| Stripe::span(axis, start..axis.size)).to_vec());
    let place = format!("each of {} and {}", text(tails[0]), text(tails[1]));

    Some(Guess::zone(zone, 1, place, "the edge that whole tiles leave in both directions was never written".to_owned()))
}
