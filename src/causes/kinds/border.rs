use super::{Check, Definition, Guess, Specificity};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::Evidence;
use crate::causes::zone::{Direction, Stripe, Zone, index_text, slice_text};
use crate::words::series;

pub(super) const DEFINITION: Definition = Definition {
    kind: "border",
    manual: "Only the outer ring of an image is wrong: the first and last few indices of one axis, or of two that follow \
        each other. The kernel pads in another way than the golden, counts padding in an average, or reads past an edge \
        into the next row.",
    guess,
};

const MAX_WIDTH: u64 = 4;

/// A side counts if this many sampled mismatches lie in it and in no other.
const MIN_WITNESSES: usize = 3;

/// The sides of a ring of this width that hold mismatches, if they hold nearly all.
fn sides(evidence: &Evidence, axes: &[Direction], width: u64) -> Option<Vec<Stripe>> {
    let ends = |axis: &Direction| [0..width, axis.size - width..axis.size].map(|span| Stripe::span(*axis, span));
    let all: Vec<Stripe> =
        axes.iter().all(|axis| axis.size > 3 * width).then(|| axes.iter().flat_map(ends).collect())?;
    let sample = evidence.some_mismatches(512);
    let is_witnessed = |side: &&Stripe| {
        let is_only_in = |position: u64| all.iter().all(|other| other.contains(position) == (other == *side));
        sample.iter().filter(|point| is_only_in(point.position)).count() >= MIN_WITNESSES
    };
    let holds_the_sample =
        |ring: &Zone| sample.iter().filter(|point| !ring.contains(point.position)).count() * 50 <= sample.len();
    if !holds_the_sample(&Zone::Union(all.clone())) {
        return None;
    }
    let sides: Vec<Stripe> = all.iter().filter(is_witnessed).cloned().collect();
    let ring = Zone::Union(sides.clone());
    let is_surprising = ring.share() < 0.7 && sample.len() as f64 * -ring.share().ln() > 20.0;
    // The ends of the axes alone are a tail.
    let has_a_start = sides.iter().any(|side| side.contains(0));
    (sides.len() >= 2 && has_a_start && is_surprising && holds_the_sample(&ring)).then_some(sides)
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let axes: Vec<Direction> = evidence.axes().collect();
    // The channels of an image may come before its rows and columns or after them.
    let images = axes.windows(2).rev().take(2).chain(axes.windows(1).rev().take(2));
    let mut rings = (1..=MAX_WIDTH).flat_map(|width| images.clone().map(move |axes| (axes, width)));
    let Some(sides) =
        evidence.is_partly_right().then(|| rings.find_map(|(axes, width)| sides(evidence, axes, width))).flatten()
    else {
        return Vec::new();
    };
    let text = |side: &Stripe| {
        index_text(side.direction, &slice_text(&side.spans()[0], side.direction.size), evidence.shape().len())
    };
    let message = format!(
        "only the border is wrong, in {}, as if the padding were handled wrongly",
        series(sides.iter().map(text), "and")
    );
    let ring = Zone::Union(sides);
    if !evidence.has_sharp_edges(&ring) {
        return Vec::new();
    }
    // Padding often changes only some results, as in a maximum, so right elements in the ring do not speak against it.
    let test = move |decoded: &DecodedBlock, fits: &mut [bool]| {
        ring.fill(decoded.block.start, fits);
        fits.iter_mut().zip(decoded.mismatches).for_each(|(fits, mismatches)| *fits |= !mismatches);
    };
    vec![Guess::new(Specificity::Zone, Check::Values(Box::new(test)), message)]
}
