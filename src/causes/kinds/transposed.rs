use super::{Check, Definition, Guess, Specificity, View};
use crate::causes::evidence::Evidence;
use crate::compare::Pair;
use crate::context::Context;
use crate::tensor::{Tensor, offset_of, row_major_strides, unravel};
use crate::words::{bracketed, comma_list};

pub(super) const DEFINITION: Definition = Definition {
    kind: "transposed",
    manual: "The output is the golden with its axes permuted, under the same shape or the permuted one. The kernel and \
        the golden disagree about a layout, such as NCHW and NHWC, or row-major and column-major.",
    guess,
};

/// With more axes than this, only single axes are moved.
const MAX_PERMUTED: usize = 5;

/// The orders of the axes that move any element, where axes of size 1 keep their places.
fn orders(shape: &[u64]) -> Vec<Vec<usize>> {
    let moving: Vec<usize> = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
    let mut arrangements = vec![Vec::new()];
    if moving.len() <= MAX_PERMUTED {
        for &axis in &moving {
            let with_axis = |shorter: &Vec<usize>, at: usize| [&shorter[..at], &[axis], &shorter[at..]].concat();
            arrangements = arrangements
                .iter()
                .flat_map(|shorter| (0..=shorter.len()).map(move |at| with_axis(shorter, at)))
                .collect();
        }
    } else {
        let moved = |from: usize, to: usize| {
            let mut order = moving.clone();
            let axis = order.remove(from);
            order.insert(to, axis);
            order
        };
        arrangements = (0..moving.len())
            .flat_map(|from| (0..moving.len()).map(move |to| (from, to)))
            .map(|(from, to)| moved(from, to))
            .collect();
        arrangements.sort();
        arrangements.dedup();
    }
    let in_place = |arrangement: Vec<usize>| {
        let mut order: Vec<usize> = (0..shape.len()).collect();
        moving.iter().zip(arrangement).for_each(|(&place, axis)| order[place] = axis);
        order
    };
    arrangements.into_iter().filter(|arrangement| *arrangement != moving).map(in_place).collect()
}

fn permuted(values: &[u64], order: &[usize]) -> Vec<u64> {
    order.iter().map(|&axis| values[axis]).collect()
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let (shape, mut guesses, mut found) = (evidence.shape(), Vec::new(), Vec::new());
    let strides = row_major_strides(shape);
    // Either side may be the one that was transposed and then given its old shape.
    for replaces_golden in [true, false] {
        for order in orders(shape) {
            let (view_shape, view_strides) = (permuted(shape, &order), permuted(&strides, &order));
            let source = |position| offset_of(&unravel(position, &view_shape), &view_strides);
            let places = |position| {
                Some(if replaces_golden { [position, source(position)] } else { [source(position), position] })
            };
            // A transpose of one side can be the very same rearrangement as another of the other side.
            let is_known = |(known_shape, known_strides): &(Vec<u64>, Vec<u64>)| {
                let mut sample = evidence.survey.mismatches.iter().take(32).filter_map(|point| places(point.position));
                sample.all(|[actual, golden]| offset_of(&unravel(actual, known_shape), known_strides) == golden)
            };
            if !evidence.rearrangement_fits(places) || found.iter().any(is_known) {
                continue;
            }
            let side = evidence.seekable_sides().map(|sides| sides[usize::from(replaces_golden)]);
            let Some(tensor) = side.and_then(|side| side.restrided(view_shape.clone(), view_strides.clone())) else {
                continue;
            };
            let reshape = if view_shape == shape { String::new() } else { format!(".reshape({})", comma_list(shape)) };
            let (result, operand) = if replaces_golden { ("output", "golden") } else { ("golden", "output") };
            let message = format!(
                "the {result} is {operand}.transpose({}){reshape}, so the two disagree about the layout",
                comma_list(&order)
            );
            guesses.push(Guess::new(
                Specificity::Transform,
                Check::View(View { tensor, replaces_golden, is_exempt: Box::new(|_| false) }),
                message,
            ));
            found.extend(replaces_golden.then_some((view_shape, view_strides)));
        }
    }
    guesses
}

/// The golden under each order of its axes that gives the output's shape.
pub(in crate::causes) fn of_other_shape<'a>(
    context: &'a Context,
    actual: &Tensor<'a>,
    golden: &Tensor<'a>,
) -> impl Iterator<Item = (&'static str, Pair<'a>, String)> {
    let long_axes = |shape: &[u64]| shape.iter().copied().filter(|&size| size > 1).collect::<Vec<_>>();
    orders(&golden.shape).into_iter().filter_map(move |order| {
        let shape = permuted(&golden.shape, &order);
        let view = golden.restrided(shape.clone(), permuted(&row_major_strides(&golden.shape), &order))?;
        let message =
            format!("the output is golden.transpose({}), shaped {}", comma_list(&order), bracketed(&actual.shape));
        (long_axes(&shape) == long_axes(&actual.shape))
            .then(|| (DEFINITION.kind, Pair::new(context, actual.clone(), view), message))
    })
}
