use super::scale::factor_text;
use super::{Check, Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::causes::fit::{Free, LineTest};

pub(super) const DEFINITION: Definition = Definition {
    kind: "row_scale",
    manual: "Each row along the last axis is its golden times a factor of its own. A per-row sum, maximum or variance \
        is wrong, often because padding entered the reduction.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    if !evidence.has_real_values() || !evidence.has_several_rows() {
        return Vec::new();
    }
    let (row_length, test) = (evidence.row_length(), LineTest::new(evidence));
    let (mut least, mut greatest) = (f64::INFINITY, f64::NEG_INFINITY);
    // A factor fits any one value, so only the others of its row can confirm it.
    let (mut others, mut agreeing) = (0, 0);
    evidence.for_each_kept_block(|decoded| {
        for row in decoded.wrong_stretches(row_length, row_length) {
            let (actual, golden) = (&decoded.actual[row.clone()], &decoded.golden[row.clone()]);
            let Some(line) = test.fit(Free::Scale, actual, golden) else { continue };
            let is_telling = |&at: &usize| golden[at].is_normal() && actual[at] != golden[at];
            let agrees = |&at: &usize| 3.0 * (actual[at] - line.at(golden[at])).abs() < (actual[at] - golden[at]).abs();
            // Rounding is a large part of an integer's error, unless that is large too.
            let is_clear = |&at: &usize| !evidence.dtype().is_integer() || (actual[at] - golden[at]).abs() > 1.0;
            let telling = (0..row.len()).filter(is_telling).filter(is_clear);
            others += telling.clone().skip(1).count();
            agreeing += telling.filter(agrees).skip(1).count();
            if row.len() as u64 >= row_length.min(64) {
                (least, greatest) = (least.min(line.scale), greatest.max(line.scale));
            }
        }
    });
    let furthest = (greatest - 1.0).abs().max((least - 1.0).abs());
    if least > greatest || furthest < evidence.fit_tolerance().epsilon || agreeing < 10 || agreeing * 4 < others * 3 {
        return Vec::new();
    }
    // Rows that share one factor are better told by where they lie, if they lie together.
    let (specificity, factors) = match greatest - least > 0.05 * furthest {
        true => (Specificity::LooseTransform, format!("such as {} and {}", factor_text(least), factor_text(greatest))),
        false => (Specificity::Fit, format!("about {} in the wrong ones", factor_text(least))),
    };
    let message = format!(
        "each row is its golden times a factor of its own, {factors}, as if a per-row sum, maximum or variance were wrong"
    );
    vec![Guess::new(specificity, Check::Values(test.by_stretch(Free::Scale, row_length, row_length)), message)]
}
