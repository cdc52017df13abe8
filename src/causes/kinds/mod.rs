//! The registry of causes. Each is one file that guesses from the evidence and words its message.

mod axis_offset;
mod axis_scale;
mod block;
mod border;
mod byte_order;
mod dtype_confusion;
mod flush_to_zero;
pub(super) mod fractal_nz;
pub(super) mod golden_nonfinite;
pub(super) mod low_precision;
mod misplaced;
mod narrow_intermediate;
mod nibble_swap;
mod offset;
mod periodic;
mod power;
mod rotation;
pub(super) mod rounding_noise;
mod row_affine;
mod row_scale;
mod saturation;
mod scale;
mod scattered_rows;
mod shifted;
mod special_values;
mod tail;
mod terms;
pub(super) mod transposed;
pub(super) mod unwritten;
mod value_dependent;

use super::guess::{Check, Definition, Guess, Specificity, View};

/// Causes that guess together, and whose guesses share one pass. A round is played only if the earlier ones found nothing.
pub(super) struct Round {
    /// Of two causes that are equally specific and fit equally well, the earlier one is reported.
    pub causes: &'static [&'static Definition],
    /// A more general guess waits for a later round.
    pub most_general: Specificity,
}

pub(super) const REGISTRY: [Round; 3] = [
    Round {
        causes: &[
            &unwritten::DEFINITION,
            &special_values::DEFINITION,
            &golden_nonfinite::DEFINITION,
            &transposed::DEFINITION,
            &fractal_nz::DEFINITION,
            &shifted::DEFINITION,
            &byte_order::DEFINITION,
            &dtype_confusion::DEFINITION,
            &nibble_swap::DEFINITION,
            &scale::DEFINITION,
            &offset::DEFINITION,
            &flush_to_zero::DEFINITION,
            &saturation::DEFINITION,
            &narrow_intermediate::DEFINITION,
        ],
        most_general: Specificity::Golden,
    },
    Round {
        causes: &[
            &misplaced::DEFINITION,
            &tail::DEFINITION,
            &border::DEFINITION,
            &block::DEFINITION,
            &periodic::DEFINITION,
            &axis_offset::DEFINITION,
            &axis_scale::DEFINITION,
            &row_scale::DEFINITION,
            &rotation::DEFINITION,
            &power::DEFINITION,
            &value_dependent::DEFINITION,
            &row_affine::DEFINITION,
        ],
        most_general: Specificity::Fit,
    },
    Round {
        causes: &[
            &scattered_rows::DEFINITION,
            &terms::MISSING,
            &terms::EXTRA,
            &low_precision::DEFINITION,
            &rounding_noise::DEFINITION,
        ],
        most_general: Specificity::Noise,
    },
];

/// The causes that are cheap to guess from a few blocks, and whose checks need no more than one block at a time.
pub(super) const PREVIEWED: [&Definition; 8] = [
    &unwritten::DEFINITION,
    &special_values::DEFINITION,
    &byte_order::DEFINITION,
    &dtype_confusion::DEFINITION,
    &scale::DEFINITION,
    &offset::DEFINITION,
    &saturation::DEFINITION,
    &narrow_intermediate::DEFINITION,
];

/// Every cause that needs only the two tensors.
pub(crate) fn definitions() -> impl Iterator<Item = &'static Definition> {
    REGISTRY.iter().flat_map(|round| round.causes.iter().copied())
}
