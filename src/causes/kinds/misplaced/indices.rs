//! The indices of one axis in another order, or some of them repeated.

use super::{Likeness, gathered};
use crate::causes::evidence::Evidence;
use crate::causes::guess::{Guess, Specificity};
use crate::causes::lookup::values_at;
use crate::causes::zone::Direction;
use crate::tensor::Tensor;
use crate::words::comma_list;

/// The search costs a read for each index of an axis. The last axis is read in whole rows, and so may be longer.
const MAX_SIZE: u64 = 1024;
const MAX_LAST_SIZE: u64 = 4096;

/// How many values stand for an index.
const SIGNATURE: usize = 12;

pub(super) fn guess<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let is_short = |axis: &Direction| axis.size <= if axis.stride == 1 { MAX_LAST_SIZE } else { MAX_SIZE };
    let mut axes = evidence.axes().filter(is_short);
    let (axis, sources) = axes.find_map(|axis| Some((axis, sources(evidence, axis)?)))?;
    let (specificity, message) = describe(axis, &sources)?;
    let check = gathered(evidence, move |position| {
        let source = sources[axis.coordinate(position) as usize].map(|index| axis.moved_to(position, index));
        (source, axis.stride - position % axis.stride)
    });
    Some(Guess::new(specificity, check, message))
}

/// The values at every index of the axis, on the line through a position.
fn line(tensor: &Tensor, axis: Direction, position: u64) -> Option<Vec<f64>> {
    match axis.stride {
        1 => values_at(tensor, axis.moved_to(position, 0), axis.size as usize),
        _ => (0..axis.size).map(|index| values_at(tensor, axis.moved_to(position, index), 1)?.pop()).collect(),
    }
}

/// For each index of the output, the index of the golden that it holds.
fn sources(evidence: &Evidence, axis: Direction) -> Option<Vec<Option<u64>>> {
    let ([actual, golden], likeness) = (evidence.real_sides()?, Likeness::new(evidence));
    let mut seen = std::collections::HashSet::new();
    let points = evidence.finite_mismatches().filter(|point| seen.insert(axis.moved_to(point.position, 0)));
    let points: Vec<_> = points.take(SIGNATURE).collect();
    let value = |tensor, position: u64, index| values_at(tensor, axis.moved_to(position, index), 1)?.pop();
    // Most failures end here, having read the golden once along the axis for each of two wrong indices.
    let has_source = |anchor: &crate::causes::survey::Sample| {
        let (own, near) = (axis.coordinate(anchor.position), line(golden, axis, anchor.position).unwrap_or_default());
        let agrees = |index: u64, position: u64| {
            value(actual, position, own)
                .zip(value(golden, position, index))
                .is_some_and(|(out, golden)| likeness.holds(out, golden))
        };
        let mut candidates = (0..).zip(near).filter(|(_, golden)| likeness.holds(anchor.actual, *golden));
        candidates.any(|(index, _)| points.iter().all(|point| agrees(index, point.position)))
    };
    if points.len() < SIGNATURE / 2 || !points.iter().take(2).any(has_source) {
        return None;
    }
    let signatures = |tensor: &Tensor| {
        let lines: Vec<Vec<f64>> =
            points.iter().map(|point| line(tensor, axis, point.position)).collect::<Option<_>>()?;
        Some(
            (0..axis.size as usize)
                .map(|index| lines.iter().map(|line| line[index]).collect())
                .collect::<Vec<Vec<f64>>>(),
        )
    };
    let (outputs, goldens) = (signatures(actual)?, signatures(golden)?);
    let source = |(own, output): (usize, &Vec<f64>)| {
        let is_copy =
            |index: &usize| output.iter().zip(&goldens[*index]).all(|(&out, &golden)| likeness.holds(out, golden));
        let others = (0..goldens.len()).filter(|_| likeness.are_varied(output));
        [own].into_iter().chain(others).find(is_copy).map(|index| index as u64)
    };
    Some(outputs.iter().enumerate().map(source).collect())
}

fn describe(axis: Direction, sources: &[Option<u64>]) -> Option<(Specificity, String)> {
    const SHOWN: usize = 8;
    let first = (0..).zip(sources).position(|(own, source)| source.is_some_and(|source| source != own))?;
    let follows = |rule: &dyn Fn(u64) -> u64| (0..).zip(sources).all(|(own, source)| *source == Some(rule(own)));
    let number = axis.axis?;
    if first > 0 && follows(&|own| own % first as u64) {
        let repeated = if first == 1 { "index 0".to_owned() } else { format!("first {first} indices") };
        // The rest of the axis is then a tail, which says the same in fewer words.
        return Some((
            Specificity::Fit,
            format!("axis {number} repeats the golden's {repeated}, as if an offset were missing"),
        ));
    }
    if follows(&|own| axis.size - 1 - own) {
        return Some((Specificity::Moved, format!("the output is the golden reversed along axis {number}")));
    }
    let shown = &sources[first..sources.len().min(first + SHOWN)];
    let held = comma_list(shown.iter().map(|source| source.map_or("none".to_owned(), |index| index.to_string())));
    let more = if first + shown.len() < sources.len() { ", ..." } else { "" };
    let message = format!(
        "from index {first} on, axis {number} holds the golden's indices {held}{more}, as if that index were computed \
         wrongly or a buffer were stale"
    );
    Some((Specificity::Moved, message))
}
