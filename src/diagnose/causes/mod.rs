//! The registry of causes. Each is one file that guesses from the evidence and words its finding.

mod block;
mod byte_order;
mod dtype_confusion;
mod flush_to_zero;
pub(super) mod fractal_nz;
mod narrow_intermediate;
mod nibble_swap;
mod offset;
mod periodic;
mod rounding_noise;
mod row_scale;
mod saturation;
mod scale;
mod shifted;
mod tail;
pub(super) mod transposed;
mod unwritten;

use super::evidence::Evidence;
use super::patch::Patch;
use super::survey::Point;
use super::zone::Zone;
use crate::cpu::Cpu;
use crate::tensor::Tensor;

pub(crate) const REGISTRY: &[&Definition] = &[
    &unwritten::DEFINITION,
    &tail::DEFINITION,
    &block::DEFINITION,
    &periodic::DEFINITION,
    &transposed::DEFINITION,
    &fractal_nz::DEFINITION,
    &shifted::DEFINITION,
    &byte_order::DEFINITION,
    &dtype_confusion::DEFINITION,
    &nibble_swap::DEFINITION,
    &scale::DEFINITION,
    &offset::DEFINITION,
    &row_scale::DEFINITION,
    &flush_to_zero::DEFINITION,
    &saturation::DEFINITION,
    &narrow_intermediate::DEFINITION,
    &rounding_noise::DEFINITION,
];

pub(crate) struct Definition {
    pub kind: &'static str,
    /// The manual's entry, in Markdown. Its first sentence can stand alone.
    pub manual: &'static str,
    pub(super) guess: for<'e> fn(&'e Evidence<'e>) -> Vec<Guess<'e>>,
}

/// From the most specific kind of explanation to the most general.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Constant,
    /// The bits are right and misread.
    Misread,
    /// Every value is the golden's, moved or changed by one rule.
    Transform,
    /// A rule with many free parts.
    LooseTransform,
    Zone,
    Fallback,
    Noise,
}

/// Sets the flag of each element that is as the guess predicts.
type ValueTest<'e> = Box<dyn Fn(&Patch, &mut [bool]) + Sync + 'e>;

pub(super) enum Check<'e> {
    /// Mismatches fill this zone, which was chosen by looking at this many of them.
    Zone(Zone, u64),
    Values(ValueTest<'e>),
    /// The same, with no exception allowed.
    Everywhere(ValueTest<'e>),
    View(View<'e>),
}

/// One side rearranged, so that it matches the other.
pub(super) struct View<'e> {
    pub tensor: Tensor<'e>,
    pub replaces_golden: bool,
    /// Positions that the rearrangement leaves with no value.
    pub is_exempt: Box<dyn Fn(u64) -> bool + Sync>,
}

type Describe<'e> = Box<dyn Fn(Option<&str>) -> String + Sync + 'e>;

pub(super) struct Guess<'e> {
    pub class: Class,
    pub check: Check<'e>,
    /// Is told the one value that fills a zone, if there is one.
    pub describe: Describe<'e>,
}

impl<'e> Guess<'e> {
    fn new(class: Class, check: Check<'e>, message: String) -> Self {
        Self { class, check, describe: Box::new(move |_| message.clone()) }
    }

    /// A guess that each element can be asked about on its own.
    fn pointwise(class: Class, message: String, fits: impl Fn(Point) -> bool + Copy + Sync + 'e) -> Self {
        let test = move |patch: &Patch, flags: &mut [bool]| {
            let elements = patch.actual.iter().zip(patch.golden).zip(patch.mismatches);
            Cpu::best().run(
                #[inline(always)]
                move || {
                    for (flag, ((&actual, &golden), &mismatches)) in flags.iter_mut().zip(elements) {
                        *flag = fits(Point::unplaced(actual, golden, mismatches));
                    }
                },
            );
        };
        Self::new(class, Check::Values(Box::new(test)), message)
    }

    /// `place` is a slice such as `[:, 960:]`, and `meaning` goes on from "as if".
    fn zone(zone: Zone, freedoms: u64, place: String, meaning: impl Fn(&str) -> String + Sync + 'e) -> Self {
        let describe = move |fill: Option<&str>| match fill {
            Some(value) => format!("{place} is all {value}, as if {}", meaning("was never written")),
            None => format!("{place} is wrong, as if {}", meaning("was computed wrongly or never written")),
        };
        Self { class: Class::Zone, check: Check::Zone(zone, freedoms), describe: Box::new(describe) }
    }
}
