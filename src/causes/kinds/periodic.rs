use super::{Definition, Guess};
use crate::causes::evidence::Evidence;
use crate::causes::stripes::{CELLS, stripes};
use crate::causes::zone::{Pattern, Stripe, Zone, index_text, slice_text};
use crate::words::series;

pub(super) const DEFINITION: Definition = Definition {
    kind: "periodic",
    manual: "Mismatches sit at fixed residues of an axis's index or of the flat index. A short period suggests a lane \
        mask, and a long one a slot of a double buffer.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let rank = evidence.shape().len();
    let guess_for = |stripe: Stripe| {
        let Pattern::Repeating(period, spans) = &stripe.pattern else { return None };
        // In flat order a diagonal, a triangle and the border of an image repeat too, and no lane is to blame for those.
        if let (None, &[.., _, row]) = (stripe.direction.axis, evidence.shape()) {
            let is_diagonal = period.abs_diff(row) == 1 && !period.is_power_of_two();
            if is_diagonal || (spans.len() > 3 && *period > row && period.is_multiple_of(row)) {
                return None;
            }
        }
        let place = match &spans[..] {
            [span] if span.end == span.start + 1 => {
                index_text(stripe.direction, &format!("{}::{period}", span.start), rank)
            }
            _ => {
                let index =
                    stripe.direction.axis.map_or("flat index".to_owned(), |axis| format!("index on axis {axis}"));
                let residues = series(spans.iter().map(|span| slice_text(span, u64::MAX)), "or");
                format!("every element at {residues} in each {period} of the {index}")
            }
        };
        let part =
            if *period <= CELLS { "a vector lane or a slot of a buffer" } else { "one slot of a rotating buffer" };
        let free_parameters = spans.len() as u64;
        Some(Guess::zone(Zone::Intersection(vec![stripe]), free_parameters, place, format!("{part} was never written")))
    };
    stripes(evidence).into_iter().filter_map(guess_for).collect()
}
