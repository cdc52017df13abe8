//! Rows that have the right values, each in an order of its own.

use super::Likeness;
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, Run};
use crate::causes::guess::{Check, Guess, Specificity};
use crate::causes::least_squares::{dot, sum_of};

fn is_reordered(row: &Run, likeness: Likeness) -> bool {
    if !have_equal_sums(&row.actual, &row.golden, likeness) {
        return false;
    }
    let [actual, golden] = [&row.actual, &row.golden].map(|values| {
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    });
    let distance = |left: &[f64], right: &[f64]| sum_of(left, right, |left, right| (left - right).abs());
    actual.iter().zip(&golden).all(|(&actual, &golden)| likeness.holds(actual, golden))
        && 8.0 * distance(&actual, &golden) < distance(&row.actual, &row.golden)
}

/// Sorting every row would cost many times a pass, so two sums that no order changes stand in for it.
fn have_equal_sums(actual: &[f64], golden: &[f64], likeness: Likeness) -> bool {
    let (squares, count) = (dot(golden, golden), golden.len() as f64);
    let size = (squares / count).sqrt();
    let slack = 2.0 * likeness.reach(size) * count.sqrt();
    sum_of(actual, golden, |actual, golden| actual - golden).abs() <= slack
        && (dot(actual, actual) - squares).abs() <= 4.0 * size * slack + 1e-12 * squares
}

pub(super) fn guess<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let (rows, likeness, length) = (evidence.wrong_rows(), Likeness::new(evidence), evidence.row_length());
    let reordered = rows.iter().filter(|row| is_reordered(row, likeness)).count();
    let test = move |decoded: &DecodedBlock, fits: &mut [bool]| {
        fits.fill(true);
        for row in decoded.wrong_stretches(length, length).filter(|row| row.len() as u64 == length) {
            if !have_equal_sums(&decoded.actual[row.clone()], &decoded.golden[row.clone()], likeness) {
                row.for_each(|at| fits[at] = !decoded.mismatches[at]);
            }
        }
    };
    let message = "each row has the golden's values in another order, as if a sort, the order of ties or a shuffle \
        between lanes were wrong";
    (reordered > 0 && reordered * 10 >= rows.len() * 9)
        .then(|| Guess::new(Specificity::Moved, Check::Values(Box::new(test)), message.to_owned()))
}
