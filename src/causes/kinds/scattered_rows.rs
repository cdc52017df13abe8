use super::{Check, Definition, Guess, Specificity};
use crate::causes::counts::{ValueTest, share_explained};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, MIN_MISMATCHES};
use crate::causes::zone::{index_text, slice_text};
use crate::compare::count_set;
use crate::tensor::unravel;
use crate::words::{bracketed, percent, series};

pub(super) const DEFINITION: Definition = Definition {
    kind: "scattered_rows",
    manual: "Some whole rows, or runs within rows, are far off, and the rest are right. If they change from launch to \
        launch, a barrier or an atomic is missing. If they do not, a branch or an index that depends on the data is \
        wrong.",
    guess,
};

/// A run has at least this many mismatches, with at most [`MAX_GAP`] other elements between one and the next.
const MIN_RUN: usize = 7;
const MAX_GAP: usize = 1;

/// Where more is wrong, scattered mismatches form rows and runs by chance.
const MAX_SHARE_IN_ROWS: f64 = 0.7;
const MAX_SHARE_IN_RUNS: f64 = 0.35;

/// Sets the flags of the rows that are mostly wrong, leaving aside the elements that are zero on both sides.
fn flag_rows(decoded: &DecodedBlock, length: u64, fits: &mut [bool]) {
    fits.iter_mut().zip(decoded.mismatches).for_each(|(fits, mismatches)| *fits = !mismatches);
    for row in decoded.wrong_stretches(length, length) {
        let wrong = count_set(&decoded.mismatches[row.clone()]) as usize;
        let blank = row.clone().filter(|&at| (decoded.golden[at] == 0.0) & !decoded.mismatches[at]).count();
        if wrong >= 4 && wrong * 5 >= (row.len() - blank) * 4 {
            fits[row].fill(true);
        }
    }
}

fn flag_runs(decoded: &DecodedBlock, fits: &mut [bool]) {
    let wrong: Vec<usize> = (0..decoded.block.len).filter(|&at| decoded.mismatches[at]).collect();
    fits.fill(true);
    for run in wrong.chunk_by(|left, right| right - left <= MAX_GAP + 1).filter(|run| run.len() < MIN_RUN) {
        run.iter().for_each(|&at| fits[at] = false);
    }
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let share = evidence.mismatches as f64 / (evidence.mismatches + evidence.right_elements()) as f64;
    if evidence.mismatches < MIN_MISMATCHES || share > MAX_SHARE_IN_ROWS || !evidence.mismatches_stand_apart() {
        return Vec::new();
    }
    let length = evidence.row_length();
    let in_rows: ValueTest = Box::new(move |decoded, fits| flag_rows(decoded, length, fits));
    let are_rows = evidence.pair.actual.len() >= 4 * length && share_explained(evidence, &in_rows) >= 0.9;
    if !are_rows && share > MAX_SHARE_IN_RUNS {
        return Vec::new();
    }
    let mut positions: Vec<u64> = evidence.survey.mismatches.iter().map(|point| point.position).collect();
    positions.sort_unstable();
    let apart = |left: &u64, right: &u64| left / length != right / length || !are_rows && right - left > 64;
    let place = |group: &[u64]| {
        let index = unravel(group[0], evidence.shape()).into_iter().zip(&evidence.directions);
        bracketed(index.map(|(at, axis)| if are_rows && axis.stride == 1 { ":".to_owned() } else { at.to_string() }))
    };
    let examples = series(positions.chunk_by(|left, right| !apart(left, right)).take(3).map(place), "and");
    let (subject, test): (_, ValueTest) = match are_rows {
        true => (format!("about {} of the rows are far off, such as {examples}", percent(share)), in_rows),
        false => (format!("some runs are far off, such as those at {examples}"), Box::new(flag_runs)),
    };
    // A race would not keep to one half of each row.
    let half = evidence.directions.iter().zip(&evidence.survey.bounds).find(|(axis, bounds)| {
        axis.axis.is_some() && axis.stride == 1 && 2 * (bounds.end - bounds.start) <= axis.size && share > 0.05
    });
    let ending = match half {
        Some((&axis, bounds)) => {
            let place = index_text(axis, &slice_text(bounds, axis.size), evidence.shape().len());
            format!("all within {place}, as if the code for that part were wrong")
        }
        None => "and the rest is right, as if a step went wrong only for the data of those rows".to_owned(),
    };
    let message = format!("{subject}, {ending}");
    vec![Guess::new(Specificity::Scattered, Check::Values(test), message)]
}
