//! What a kind of cause gives: a guess, and the way to check it.

use super::counts::{ValueTest, tally_kept_blocks};
use super::decoded::DecodedBlock;
use super::evidence::Evidence;
use super::fit::Band;
use super::moments::Moments;
use super::offer::Offer;
use super::survey::Sample;
use super::zone::Zone;
use crate::cpu::Cpu;
use crate::tensor::Tensor;

pub(super) const NAN_REASONS: &str = "an overflow, 0/0, inf - inf or a NaN from memory";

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

/// Gives the message if the sums bear the guess out.
type Conclude<'e> = Box<dyn Fn(Moments) -> Option<String> + Send + Sync + 'e>;

pub(super) enum Check<'e> {
    /// Mismatches fill this zone, which was chosen by looking at this many of them.
    Zone(Zone, u64),
    Values(ValueTest<'e>),
    /// The same, with no exception allowed.
    Everywhere(ValueTest<'e>),
    View(View<'e>),
    /// The guess has seen every element itself, and explains this many.
    Counted(u64),
    /// The guess is about sums over all elements.
    Moments(Conclude<'e>),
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
    pub(super) fn new(specificity: Specificity, check: Check<'e>, message: String) -> Self {
        let describe = Box::new(move |_: Option<&str>| message.clone());
        Self { specificity, check, describe, min_share: 0.9, offer: Offer::default(), sure_band: None }
    }

    /// For a rule that chance would not let even half of the mismatches follow.
    pub(super) fn explaining_part(self) -> Self {
        Self { min_share: 0.5, ..self }
    }

    pub(super) fn statistical(conclude: impl Fn(Moments) -> Option<String> + Send + Sync + 'e) -> Self {
        Self::new(Specificity::Terms, Check::Moments(Box::new(conclude)), String::new())
    }

    /// A guess that each element can be asked about on its own.
    pub(super) fn pointwise(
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

    /// `place` is a slice such as `[:, 960:]`. `meaning` goes on from "as if", for a zone that holds one value. Other
    /// zones have so many reasons, such as a window, a mask or a border, that naming one misleads.
    pub(super) fn zone(zone: Zone, free_parameters: u64, place: String, meaning: String) -> Self {
        let describe = move |fill: Option<&str>| match fill {
            Some(value @ ("nan" | "inf" | "-inf")) => {
                format!("{place} is all {value}, as if {NAN_REASONS} reached it, or it was never written")
            }
            Some(value) => format!("{place} is all {value}, as if {meaning}"),
            None => format!("{place} is wrong"),
        };
        Self {
            describe: Box::new(describe),
            ..Self::new(Specificity::Zone, Check::Zone(zone, free_parameters), String::new())
        }
    }
}

/// A cheap trial on the samples, so that most guesses never cost a pass.
pub(super) fn is_plausible(evidence: &Evidence, guess: &Guess) -> bool {
    match &guess.check {
        Check::View(_) | Check::Counted(_) | Check::Moments(..) => true,
        Check::Zone(..)
            if evidence.right_elements() * 50 < evidence.mismatches && evidence.commonest_wrong_bytes().is_none() =>
        {
            false
        }
        Check::Zone(zone, _) => {
            let sample = evidence.some_mismatches(256);
            let inside = sample.iter().filter(|point| zone.contains(point.position)).count();
            let right_elements =
                evidence.survey.elements.iter().filter(|point| point.is_right && zone.contains(point.position));
            let each_stands_for = evidence.record.compared as f64 / evidence.survey.elements.len().max(1) as f64;
            let contradicted = right_elements.count().saturating_sub(6) as f64 * each_stands_for;
            inside as f64 >= 0.8 * sample.len() as f64
                && contradicted <= evidence.mismatches as f64
                && (evidence.has_sharp_edges(zone) || evidence.commonest_wrong_bytes().is_some())
        }
        Check::Values(test) | Check::Everywhere(test) => {
            let (tally, mismatches) = tally_kept_blocks(evidence, test);
            let allowed = if matches!(guess.check, Check::Everywhere(_)) { 0 } else { tally.explained };
            tally.explained as f64 > guess.min_share.powi(2).min(0.7) * mismatches as f64
                && tally.contradicted <= allowed
        }
    }
}
