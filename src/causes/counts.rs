//! How many elements agree with a guess, and how many speak against it.

use super::decoded::DecodedBlock;
use super::evidence::Evidence;
use super::moments::Moments;
use crate::compare::count_set;
use crate::cpu::Cpu;
use crate::tensor::BLOCK;

/// Sets the flag of each element that is as the guess predicts.
pub(super) type ValueTest<'e> = Box<dyn Fn(&DecodedBlock, &mut [bool]) + Send + Sync + 'e>;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct FitCounts {
    pub explained: u64,
    /// Right elements that would be wrong if the guess were true.
    pub contradicted: u64,
    /// For a zone: its elements, and how many of them hold the commonest wrong value.
    pub size: u64,
    pub filled: u64,
    pub moments: Moments,
}

impl FitCounts {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            explained: self.explained + other.explained,
            contradicted: self.contradicted + other.contradicted,
            size: self.size + other.size,
            filled: self.filled + other.filled,
            moments: self.moments.plus(other.moments),
        }
    }

    pub(super) fn of_fits(decoded: &DecodedBlock, fits: &[bool]) -> Self {
        let explained = count_both(fits, decoded.mismatches, true);
        let mismatches_left =
            decoded.block.active.map_or(fits.len() as u64 - count_set(fits), |active| count_both(active, fits, false));
        Self { explained, contradicted: mismatches_left - (decoded.mismatch_count - explained), ..Self::default() }
    }
}

/// How many are set in `flags` while being `wanted` in `others`.
pub(super) fn count_both(flags: &[bool], others: &[bool], wanted: bool) -> u64 {
    let count = move |(flags, others): (&[bool], &[bool])| {
        u64::from(flags.iter().zip(others).map(|(&flag, &other)| u16::from(flag & (other == wanted))).sum::<u16>())
    };
    Cpu::best().run(
        #[inline(always)]
        move || {
            let mut total = 0;
            for pieces in flags.chunks(BLOCK).zip(others.chunks(BLOCK)) {
                total += count(pieces);
            }
            total
        },
    )
}

/// The counts for a test in the sampled blocks, and the mismatches there.
pub(super) fn tally_kept_blocks(evidence: &Evidence, test: &ValueTest) -> (FitCounts, u64) {
    let (mut tally, mut mismatches) = (FitCounts::default(), 0);
    evidence.for_each_kept_block(|decoded| {
        let mut fits = vec![false; decoded.block.len];
        test(decoded, &mut fits);
        tally = tally.plus(FitCounts::of_fits(decoded, &fits));
        mismatches += decoded.mismatch_count;
    });
    (tally, mismatches)
}

/// The share of the mismatches in the sampled blocks that a test explains.
pub(super) fn share_explained(evidence: &Evidence, test: &ValueTest) -> f64 {
    let (tally, mismatches) = tally_kept_blocks(evidence, test);
    tally.explained as f64 / mismatches as f64
}
