//! The registry of causes. Each is one file that guesses from the evidence and words its message.

mod axis_offset;
mod axis_scale;
mod axis_trend;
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
pub(super) mod periodic;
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

use super::decoded::DecodedBlock;
use super::evidence::Evidence;
use super::fit::Band;
use super::moments::MomentsByPart;
use super::offer::Offer;
use super::survey::Sample;
use super::zone::{Direction, Zone};
use crate::cpu::Cpu;
use crate::tensor::Tensor;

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
            &axis_trend::DEFINITION,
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

pub(crate) struct Definition {
    pub kind: &'static str,
    /// The manual's entry, in Markdown. Its first sentence can stand alone.
    pub manual: &'static str,
    pub(super) guess: for<'e> fn(&'e Evidence<'e>) -> Vec<Guess<'e>>,
}

/// From the most specific kind of explanation to the most general.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Specificity {
    NonfiniteThroughout,
    Constant,
    /// The bits are right and misread.
    Misread,
    /// Every value is the golden's, moved or changed by one rule.
    Transform,
    /// The golden is what is odd.
    Golden,
    /// The values are right, and have moved by a rule with many free parts.
    Moved,
    /// The values have changed by such a rule.
    LooseTransform,
    Zone,
    /// A rule that any wrong value in the right place can follow, so that the place is told first.
    Fit,
    Fallback,
    Special,
    Scattered,
    Curve,
    /// This and the rest describe the errors, and do not predict them.
    Trend,
    Terms,
    OneSided,
    Noise,
}

impl Specificity {
    /// The more general kind of explanation that adds to this one: what is wrong beside where, or a second reading.
    pub(super) fn complement(self) -> Option<Self> {
        match self {
            Self::NonfiniteThroughout => Some(Self::Constant),
            Self::Zone => Some(Self::Fit),
            Self::Special => Some(Self::Scattered),
            _ => None,
        }
    }
}

/// Sets the flag of each element that is as the guess predicts.
pub(super) type ValueTest<'e> = Box<dyn Fn(&DecodedBlock, &mut [bool]) + Send + Sync + 'e>;

/// Gives the message if the sums bear the guess out.
type Conclude<'e> = Box<dyn Fn(&MomentsByPart) -> Option<String> + Send + Sync + 'e>;

pub(super) enum Check<'e> {
    /// Mismatches fill this zone, which was chosen by looking at this many of them.
    Zone(Zone, u64),
    Values(ValueTest<'e>),
    /// The same, with no exception allowed.
    Everywhere(ValueTest<'e>),
    View(View<'e>),
    /// The guess has seen every element itself, and explains this many.
    Counted(u64),
    /// The guess is about sums over the parts of this direction.
    Moments(Direction, Conclude<'e>),
}

/// One side rearranged, so that it matches the other.
pub(super) struct View<'e> {
    pub tensor: Tensor<'e>,
    pub replaces_golden: bool,
    /// Positions that the rearrangement leaves with no value.
    pub is_exempt: Box<dyn Fn(u64) -> bool + Send + Sync>,
}

type Describe<'e> = Box<dyn Fn(Option<&str>) -> String + Send + Sync + 'e>;

pub(super) struct Guess<'e> {
    pub specificity: Specificity,
    pub check: Check<'e>,
    /// Is told the one value that fills a zone, if there is one.
    pub describe: Describe<'e>,
    /// The least share of the mismatches that it must explain.
    pub min_share: f64,
    pub offer: Offer,
    /// Elements in this band are known to pass the check, which is slower.
    pub sure_band: Option<Band>,
}

impl<'e> Guess<'e> {
    fn new(specificity: Specificity, check: Check<'e>, message: String) -> Self {
        let describe = Box::new(move |_: Option<&str>| message.clone());
        Self { specificity, check, describe, min_share: 0.9, offer: Offer::default(), sure_band: None }
    }

    /// For a rule that chance would not let even half of the mismatches follow.
    fn explaining_part(self) -> Self {
        Self { min_share: 0.5, ..self }
    }

    fn statistical(
        specificity: Specificity,
        direction: Direction,
        conclude: impl Fn(&MomentsByPart) -> Option<String> + Send + Sync + 'e,
    ) -> Self {
        Self::new(specificity, Check::Moments(direction, Box::new(conclude)), String::new())
    }

    /// A guess that each element can be asked about on its own.
    fn pointwise(
        specificity: Specificity,
        message: String,
        fits: impl Fn(Sample) -> bool + Copy + Send + Sync + 'e,
    ) -> Self {
        let test = move |decoded: &DecodedBlock, flags: &mut [bool]| {
            let elements = decoded.actual.iter().zip(decoded.golden).zip(decoded.mismatches);
            Cpu::best().run(
                #[inline(always)]
                move || {
                    for (flag, ((&actual, &golden), &mismatches)) in flags.iter_mut().zip(elements) {
                        *flag = fits(Sample::unplaced(actual, golden, mismatches));
                    }
                },
            );
        };
        Self::new(specificity, Check::Values(Box::new(test)), message)
    }

    /// `place` is a slice such as `[:, 960:]`, and `meaning` goes on from "as if".
    fn zone(
        zone: Zone,
        free_parameters: u64,
        place: String,
        meaning: impl Fn(&str) -> String + Send + Sync + 'e,
    ) -> Self {
        let describe = move |fill: Option<&str>| match fill {
            Some(value) => format!("{place} is all {value}, as if {}", meaning("was never written")),
            None => format!("{place} is wrong, as if {}", meaning("was computed wrongly or never written")),
        };
        Self {
            describe: Box::new(describe),
            ..Self::new(Specificity::Zone, Check::Zone(zone, free_parameters), String::new())
        }
    }
}
