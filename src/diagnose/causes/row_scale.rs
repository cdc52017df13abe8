use std::ops::Range;

use super::{Check, Class, Definition, Guess, scale};
use crate::diagnose::evidence::Evidence;
use crate::diagnose::patch::Patch;
use crate::diagnose::survey::Point;
use crate::words::short;

pub(super) const DEFINITION: Definition = Definition {
    kind: "row_scale",
    manual: "Each row along the last axis is its golden times a factor of its own. A per-row sum, maximum or variance \
        is wrong, often because padding entered the reduction.",
    guess,
};

/// The parts of rows in a block that have a mismatch, each with its least-squares factor if it has one.
fn for_each_wrong_row(patch: &Patch, row_length: u64, mut visit: impl FnMut(Range<usize>, Option<f64>)) {
    let mut start = 0;
    while start < patch.rows.len {
        let left = row_length - (patch.rows.start + start as u64) % row_length;
        let row = start..patch.rows.len.min(start.saturating_add(left as usize));
        start = row.end;
        if !patch.mismatches[row.clone()].contains(&true) {
            continue;
        }
        let pairs =
            patch.actual[row.clone()].iter().zip(&patch.golden[row.clone()]).filter(|(_, golden)| golden.is_normal());
        let (products, squares) =
            pairs.fold((0.0, 0.0), |sums, (actual, golden)| (sums.0 + actual * golden, sums.1 + golden * golden));
        visit(row, Some(products / squares).filter(|factor: &f64| factor.is_normal()));
    }
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let row_length = evidence.shape().last().copied().unwrap_or(1);
    if !evidence.has_real_values() || row_length < 2 || row_length == evidence.pair.actual.len() {
        return Vec::new();
    }
    let (mut least, mut greatest) = (f64::INFINITY, f64::NEG_INFINITY);
    // A factor fits any one value, so only the others of its row can bear it out.
    let (mut others, mut agreeing) = (0, 0);
    evidence.for_each_kept_block(|patch| {
        for_each_wrong_row(patch, row_length, |row, factor| {
            let Some(factor) = factor else { return };
            let pairs = row.clone().map(|at| (patch.actual[at], patch.golden[at])).filter(|pair| pair.1.is_normal());
            let agrees =
                |(actual, golden): &(f64, f64)| 3.0 * (actual - factor * golden).abs() < (actual - golden).abs();
            others += pairs.clone().skip(1).count();
            agreeing += pairs.filter(agrees).skip(1).count();
            if row.len() as u64 >= row_length.min(64) {
                (least, greatest) = (least.min(factor), greatest.max(factor));
            }
        });
    });
    let furthest = (greatest - 1.0).abs().max((least - 1.0).abs());
    if least > greatest || furthest < evidence.leeway().epsilon || agreeing < 10 || agreeing * 4 < others * 3 {
        return Vec::new();
    }
    let leeway = scale::leeway(evidence, 0.5);
    let test = move |patch: &Patch, fits: &mut [bool]| {
        fits.fill(true);
        for_each_wrong_row(patch, row_length, |row, factor| {
            for at in row {
                let (actual, golden, mismatches) = (patch.actual[at], patch.golden[at], patch.mismatches[at]);
                let point = Point::unplaced(actual, golden, mismatches);
                fits[at] = factor.map_or(!mismatches, |factor| leeway.accepts(point, factor * golden, factor.abs()));
            }
        });
    };
    // Rows that share one factor are better told by where they lie, if they lie together.
    let (class, factors) = match greatest - least > 0.05 * furthest {
        true => (Class::LooseTransform, format!("such as {} and {}", factor_text(least), factor_text(greatest))),
        false => (Class::Fallback, format!("about {} in the wrong ones", factor_text(least))),
    };
    let message = format!(
        "each row is its golden times a factor of its own, {factors}, as if a per-row sum, maximum or variance were wrong"
    );
    vec![Guess::new(class, Check::Values(Box::new(test)), message)]
}

fn factor_text(factor: f64) -> String {
    if (factor - 1.0).abs() < 0.05 { format!("{:.6}", factor) } else { short(factor) }
}
