use super::{Check, Definition, Guess, Specificity, View};
use crate::causes::evidence::Evidence;
use crate::tensor::row_major_strides;
use crate::words::counted;

pub(super) const DEFINITION: Definition = Definition {
    kind: "shifted",
    manual: "The output is the golden moved along the flat buffer: `out[i] = golden[i + k]`. An address offset is wrong, \
        perhaps counted in bytes where elements were meant. Every shift up to 4,096 is tried, and beyond that the \
        powers of two and up to 64 steps of each axis.",
    guess,
};

const REACH: u64 = 4096;

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let count = evidence.pair.actual.len() as i64;
    let far = row_major_strides(evidence.shape())
        .into_iter()
        .flat_map(|stride| (1..=64).map(move |steps| stride.saturating_mul(steps)));
    let far = far.chain((0..56).map(|bits| 1 << bits)).filter(|&shift| shift > REACH && shift <= count as u64 / 2);
    let mut shifts: Vec<i64> =
        far.flat_map(|shift| [shift as i64, -(shift as i64)]).chain(near_shifts(evidence)).collect();
    // Half way round, both directions are one shift.
    shifts.retain(|&shift| shift != 0 && -count < 2 * shift && 2 * shift <= count);
    shifts.sort_unstable_by_key(|&shift| (shift.abs(), shift));
    shifts.dedup();

    let guess_for = |shift: i64| {
        // A plain shift leaves one end with whatever was there, and a rotation fills it from the other end.
        let is_vacated =
            move |position: u64| 4 * shift.abs() <= count && !(0..count).contains(&(position as i64 + shift));
        let places =
            |position| (!is_vacated(position)).then(|| [position, (position as i64 + shift).rem_euclid(count) as u64]);
        let tensor = evidence.rearrangement_fits(places).then(|| evidence.seekable_sides()?[1].rotated(shift))??;
        let (sign, size) = (if shift < 0 { '-' } else { '+' }, shift.unsigned_abs());
        let bytes = counted((size * u64::from(evidence.dtype().bits())).div_ceil(8), "byte");
        let message = format!("out[i] = golden[i {sign} {size}] in flat order, as if an address were off by {bytes}");
        Some(Guess::new(
            Specificity::Transform,
            Check::View(View { tensor, replaces_golden: true, is_exempt: Box::new(is_vacated) }),
            message,
        ))
    };
    shifts.into_iter().filter_map(guess_for).take(4).collect()
}

/// Looks for a few wrong values, and what follows them, in the golden round about.
fn near_shifts(evidence: &Evidence) -> Vec<i64> {
    const FOLLOWING: u64 = 12;
    let Some([actual, golden]) = evidence.seekable_sides() else { return Vec::new() };
    let search = |position: u64| {
        let run = actual.values_at(position, FOLLOWING.min(actual.len() - position) as usize).ok()?;
        let from = position.saturating_sub(REACH);
        let around = golden.values_at(from, ((position + REACH + FOLLOWING).min(golden.len()) - from) as usize).ok()?;
        let repeats =
            |&at: &usize| run.iter().zip(&around[at..]).all(|(&actual, &golden)| evidence.matches(actual, golden));
        let places = (0..around.len()).filter(repeats);
        let mut shifts: Vec<i64> = places.map(|at| (from + at as u64) as i64 - position as i64).collect();
        shifts.sort_by_key(|shift| shift.abs());
        Some(shifts.into_iter().take(64))
    };
    let anchors = evidence.survey.mismatches.iter().filter(|point| point.actual != 0.0).take(4);
    anchors.filter_map(|point| search(point.position)).flatten().collect()
}
