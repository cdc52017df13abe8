//! Rows that were written or read at another distance from each other than their length.

use super::{Likeness, gathered};
use crate::causes::evidence::Evidence;
use crate::causes::guess::{Check, Guess, Specificity};
use crate::causes::lookup::{MAX_ROW_LENGTH, values_at};
use crate::tensor::Tensor;

/// How many values stand for the start of a row.
const SIGNATURE: usize = 8;

pub(super) fn guess<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let ([actual, golden], likeness) = (evidence.real_sides()?, Likeness::new(evidence));
    let (length, count) = (evidence.row_length(), golden.len());
    if !(SIGNATURE as u64..=MAX_ROW_LENGTH).contains(&length) || count < 4 * length {
        return None;
    }
    // Where the start of one side's second row lies in the other side.
    let pitch_in = |searched: &Tensor, other: &Tensor| {
        let wanted = values_at(other, length, SIGNATURE).filter(|wanted| likeness.are_varied(wanted))?;
        let values = values_at(searched, 0, count.min(4 * length + 256) as usize)?;
        let is_there = |run: &[f64]| run.iter().zip(&wanted).all(|(&found, &wanted)| likeness.holds(found, wanted));
        values.windows(SIGNATURE).position(is_there).map(|at| at as u64).filter(|&pitch| pitch != length && pitch > 0)
    };
    let guess = |check: Check<'e>, verb: &str, pitch: u64| {
        let message = format!(
            "the golden's rows of {length} were {verb} {pitch} elements apart, as if the row stride were {pitch}"
        );
        // The gaps between such rows hold whatever was there before.
        let guess = Guess::new(Specificity::Moved, check, message).explaining_part();
        crate::causes::guess::is_plausible(evidence, &guess).then_some(guess)
    };
    let written = pitch_in(actual, golden).and_then(|pitch| {
        let source = move |position: u64| match (position / pitch, position % pitch) {
            (row, column) if column < length => (Some(row * length + column), length.min(pitch) - column),
            (_, column) => (None, pitch - column),
        };
        guess(gathered(evidence, source), "written", pitch)
    });
    written.or_else(|| {
        let pitch = pitch_in(golden, actual)?;
        let source =
            move |position: u64| (Some(position / length * pitch + position % length), length - position % length);
        guess(gathered(evidence, source), "read", pitch)
    })
}
