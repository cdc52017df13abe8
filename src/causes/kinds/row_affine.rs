use super::scale::factor_text;
use super::{Check, Definition, Guess, Specificity};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, MIN_MISMATCHES, Run};
use crate::causes::fit::{Free, Line, LineTest};
use crate::causes::least_squares::{dot, least_squares, sum_of};

pub(super) const DEFINITION: Definition = Definition {
    kind: "row_affine",
    manual: "Each row of the output is a line in its golden, about an offset for each column. That is what a layer norm \
        gives when its mean, variance or epsilon is wrong and its weight and bias are right.",
    guess,
};

/// Three numbers are fitted to each row, so a row must have several times as many.
const MIN_ROW_LENGTH: u64 = 16;

const ITERATIONS: usize = 6;

/// With `golden = z * weight + bias`, a wrong `a * z + b` in a row gives an error of
/// `(a - 1) * golden - (a - 1) * bias + b * weight`. So each row's error is a multiple of its golden plus a mix of two
/// vectors that all rows share.
struct SharedColumns([Vec<f64>; 2]);

impl SharedColumns {
    /// Fits the rows' weights and the shared vectors in turn.
    fn fit(rows: &[Run]) -> Self {
        let (length, errors): (_, Vec<Vec<f64>>) = (rows[0].golden.len(), rows.iter().map(Run::errors).collect());
        let column_mean = |at: usize| rows.iter().map(|row| row.golden[at]).sum::<f64>() / rows.len() as f64;
        let mut columns = Self([vec![1.0; length], (0..length).map(column_mean).collect()]);
        for _ in 0..ITERATIONS {
            let weights: Vec<[f64; 3]> =
                rows.iter().zip(&errors).map(|(row, errors)| columns.weights(0, &row.golden, errors)).collect();
            let [first, second] = [1, 2].map(|term| weights.iter().map(|weights| weights[term]).collect::<Vec<_>>());
            for at in 0..length {
                let fitted = rows.iter().zip(&errors).zip(&weights);
                let rest: Vec<f64> =
                    fitted.map(|((row, errors), weights)| errors[at] - weights[0] * row.golden[at]).collect();
                [columns.0[0][at], columns.0[1][at]] = least_squares([&first, &second], &rest);
            }
        }
        columns
    }

    /// For a row, or for its part from the column `from` on.
    fn weights(&self, from: usize, golden: &[f64], errors: &[f64]) -> [f64; 3] {
        least_squares([golden, &self.0[0][from..][..golden.len()], &self.0[1][from..][..golden.len()]], errors)
    }
}

/// The share of a row's squared error that its best line leaves, unless the output hardly follows the golden.
fn left_by_line(row: &Run) -> Option<f64> {
    let line = Free::Both.fit(&row.actual, &row.golden)?;
    let left = sum_of(&row.actual, &row.golden, move |actual, golden| (actual - line.at(golden)).powi(2));
    let errors = row.errors();
    (left < 0.5 * dot(&row.actual, &row.actual)).then(|| left / dot(&errors, &errors))
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let (rows, row_length) = (evidence.wrong_rows(), evidence.row_length());
    let straight = rows.iter().filter(|row| left_by_line(row).is_some_and(|left| left < 0.6)).count();
    let has_enough = rows.len() as u64 >= MIN_MISMATCHES && row_length >= MIN_ROW_LENGTH;
    if !has_enough || straight * 4 < rows.len() * 3 || evidence.roundings() < 3.0 {
        return Vec::new();
    }
    let (columns, test) = (SharedColumns::fit(rows), LineTest::new(evidence));
    let slopes = rows.iter().map(|row| 1.0 + columns.weights(0, &row.golden, &row.errors())[0]);
    let (least, greatest) =
        slopes.fold((f64::MAX, f64::MIN), |(least, most), slope| (least.min(slope), most.max(slope)));
    let furthest = (greatest - 1.0).max(1.0 - least);
    // Truncation, or any one factor within a step of 1, gives every row a slope too.
    if furthest.max(evidence.relative_rmse()) < evidence.fit_tolerance().epsilon {
        return Vec::new();
    }
    let message = match furthest < evidence.relative_rmse() / 8.0 {
        true => "each row is its golden moved by an amount of its own, times a weight for each column, as if the \
            row's mean were wrong or not subtracted"
            .to_owned(),
        false => format!(
            "each row is a line in its golden, with slopes such as {} and {}, as if the row's variance, epsilon or \
             mean were wrong",
            factor_text(least),
            factor_text(greatest)
        ),
    };
    let flag = move |decoded: &DecodedBlock, fits: &mut [bool]| {
        let mut errors = Vec::new();
        fits.fill(true);
        for row in decoded.wrong_stretches(row_length, row_length) {
            let (from, golden) =
                (((decoded.block.start + row.start as u64) % row_length) as usize, &decoded.golden[row.clone()]);
            errors.clear();
            errors.extend(decoded.actual[row.clone()].iter().zip(golden).map(|(actual, golden)| actual - golden));
            let [slope, first, second] = columns.weights(from, golden, &errors);
            let shared = columns.0[0][from..].iter().zip(&columns.0[1][from..]);
            let lines =
                shared.map(move |(one, other)| Line { scale: 1.0 + slope, offset: first * one + second * other });
            test.flag(decoded, row, lines, fits);
        }
    };
    vec![Guess::new(Specificity::Fit, Check::Values(Box::new(flag)), message)]
}
