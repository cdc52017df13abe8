//! Checks guesses against every element.

use std::ops::Range;

use rayon::prelude::*;

use super::cause::Cause;
use super::columns::ColumnCounts;
use super::counts::{FitCounts, count_both};
use super::decoded::{DecodedBlock, Decoder, flag_equal};
use super::evidence::{Evidence, MIN_MISMATCHES};
use super::guess::{Check, Guess, Specificity, View, is_plausible};
use super::kinds::REGISTRY;
use super::lookup::MAX_ROW_LENGTH;
use super::moments::Moments;
use super::zone::Zone;
use crate::compare::{Block, MismatchFlagger, OperandBlock, count_set, for_each_set, restrict};
use crate::diagnostic::Result;
use crate::tensor::{BLOCK, Blocks, SweepBlock};

/// Right elements that a zone may hold for each mismatch in it. A wrong kernel is right by chance at about this rate
/// under a loose tolerance.
const MAX_RIGHT_IN_ZONE: f64 = 0.3;

/// Right elements that must lie outside a zone for each mismatch in it. Most rearrangements leave a first row in place,
/// so fewer than this do not show that the rest was computed.
const MIN_RIGHT_OUTSIDE_ZONE: f64 = 1.0 / 40.0;

/// Right elements that a rule about values may contradict for each mismatch that it explains.
const MAX_CONTRADICTED: f64 = 0.1;

/// So few contradictions for each explained mismatch are put down to rounding, even if they are all the right elements.
const NEGLIGIBLE_CONTRADICTED: f64 = 0.001;

/// How unlikely a zone must be under scattered mismatches, as a negative natural logarithm: about two in a million.
const MIN_SURPRISE: f64 = 13.0;

/// What each further element of a tail that is all one value adds to that: about one chance in 150.
const SURPRISE_OF_A_REPEAT: f64 = 5.0;

/// Mismatches that a zone must hold for each of its edges that was fitted to them, since any two values fit some range.
const MIN_MISMATCHES_PER_PARAMETER: u64 = 3;

/// The most rearrangements to confirm. More fit only a golden too regular to tell them apart.
const MAX_VIEWS: usize = 3;

pub(super) struct ConfirmedCause {
    pub cause: Cause,
    pub specificity: Specificity,
    /// From 0 to 1: how much it explains, less what speaks against it.
    pub fit: f64,
}

/// Counts over every element, which spare a guess its pass.
#[derive(Default)]
pub(super) struct Tallies {
    /// By the kind and the message of a guess. The message holds its numbers.
    pub guesses: Vec<((&'static str, String), FitCounts)>,
    pub columns: Option<ColumnCounts>,
}

impl Tallies {
    fn of(&self, evidence: &Evidence, (kind, guess): (&str, &Guess), fill: Option<&[u8]>) -> Option<FitCounts> {
        match &guess.check {
            Check::Counted(_) => Some(FitCounts::default()),
            Check::Zone(zone, _) => self.columns.as_ref()?.tally(evidence, zone, fill),
            Check::Values(_) | Check::Everywhere(_) => {
                let is_same = |(own, message): &(&str, String)| *own == kind && *message == (guess.describe)(None);
                self.guesses.iter().find(|(key, _)| is_same(key)).map(|(_, tally)| *tally)
            }
            Check::View(_) | Check::Moments(..) => None,
        }
    }
}

/// The causes that hold, from the first round in which any does.
pub(super) fn confirm(evidence: &Evidence, tallies: &Tallies) -> Result<Vec<ConfirmedCause>> {
    let mut waiting: Vec<(&'static str, Guess)> = Vec::new();
    for round in &REGISTRY {
        let guesses = round.causes.par_iter().flat_map_iter(|cause| {
            let guesses = (cause.guess)(evidence).into_iter().filter(|guess| is_plausible(evidence, guess));
            guesses.map(|guess| (cause.kind, guess))
        });
        waiting.extend(guesses.collect::<Vec<_>>());
        if waiting.iter().filter(|(_, guess)| matches!(guess.check, Check::View(_))).count() > MAX_VIEWS {
            waiting.retain(|(_, guess)| guess.specificity < Specificity::Transform);
            return confirmed_causes(evidence, tallies, waiting);
        }
        let due = waiting.extract_if(.., |(_, guess)| guess.specificity <= round.most_general);
        let confirmed = confirmed_causes(evidence, tallies, due.collect())?;
        if !confirmed.is_empty() {
            return Ok(confirmed);
        }
    }
    Ok(Vec::new())
}

/// Tries all the guesses in one pass, unless the scan has counted for them already.
fn confirmed_causes(
    evidence: &Evidence,
    tallies: &Tallies,
    guesses: Vec<(&'static str, Guess)>,
) -> Result<Vec<ConfirmedCause>> {
    if guesses.is_empty() {
        return Ok(Vec::new());
    }
    let fill = evidence.commonest_wrong_bytes();
    let known: Vec<_> =
        guesses.iter().map(|(kind, guess)| tallies.of(evidence, (kind, guess), fill.as_deref())).collect();
    let open = guesses.iter().zip(&known).filter(|(_, tally)| tally.is_none());
    let open: Vec<&Guess> = open.map(|((_, guess), _)| guess).collect();
    let mut counted =
        if open.is_empty() { Vec::new() } else { tally_all(evidence, &open, fill.as_deref())? }.into_iter();
    let tallies = known.into_iter().map(|tally| tally.or_else(|| counted.next()).unwrap_or_default());
    let confirmed = guesses.into_iter().zip(tallies).filter_map(|((kind, guess), tally)| {
        let found = |explains, message, fit| {
            let cause = Cause::new(kind, explains, message).offering(guess.offer.clone());
            ConfirmedCause { cause, specificity: guess.specificity, fit }
        };
        let (explained, contradicted) = (tally.explained as f64, tally.contradicted as f64);
        let share = explained / evidence.mismatches as f64;
        let (right_elements, is_filled) =
            (evidence.right_elements() as f64, tally.size > 1 && tally.filled == tally.size);
        let holds = match &guess.check {
            Check::Counted(count) => {
                return Some(found(*count, (guess.describe)(None), *count as f64 / evidence.mismatches as f64));
            }
            Check::Moments(conclude) => return Some(found(evidence.mismatches, conclude(tally.moments)?, 1.0)),
            Check::Zone(_, free_parameters) => {
                let least_right = if is_filled { 0.0 } else { MIN_RIGHT_OUTSIDE_ZONE * explained };
                contradicted <= MAX_RIGHT_IN_ZONE * explained
                    && right_elements - contradicted >= least_right.max(contradicted)
                    && is_beyond_chance(evidence, &tally, *free_parameters)
            }
            Check::Everywhere(_) => contradicted == 0.0 && share == 1.0,
            // A rule must hold for the right elements too, however few they are.
            Check::Values(_) | Check::View(_) => {
                contradicted
                    <= (MAX_CONTRADICTED * explained).min(right_elements / 2.0).max(NEGLIGIBLE_CONTRADICTED * explained)
            }
        };
        let fill = fill.as_ref().filter(|_| is_filled);
        let fill = fill.map(|bytes| evidence.dtype().display(evidence.dtype().decode(bytes, 0)));
        (holds && share >= guess.min_share).then(|| {
            found(tally.explained, (guess.describe)(fill.as_deref()), share * explained / (explained + contradicted))
        })
    });
    Ok(confirmed.collect())
}

/// Whether scattered mismatches could hardly all have fallen in a zone this small, given how freely it was chosen.
fn is_beyond_chance(evidence: &Evidence, tally: &FitCounts, free_parameters: u64) -> bool {
    let share =
        (tally.explained + tally.contradicted) as f64 / (evidence.mismatches + evidence.right_elements()) as f64;
    let right_elsewhere = evidence.right_elements().saturating_sub(tally.contradicted) as f64;
    let surprise = tally.explained.saturating_sub(free_parameters) as f64 * -share.ln()
        + right_elsewhere.min(tally.explained as f64) * -(1.0 - share).max(1e-9).ln();
    let repeats =
        if free_parameters == 0 && tally.filled == tally.size { tally.explained.saturating_sub(1) } else { 0 };
    let surprise = surprise + SURPRISE_OF_A_REPEAT * repeats as f64;
    tally.explained >= 2 + MIN_MISMATCHES_PER_PARAMETER * free_parameters
        && right_elsewhere >= MIN_MISMATCHES as f64
        && surprise >= MIN_SURPRISE
}

fn tally_all(evidence: &Evidence, guesses: &[&Guess], fill: Option<&[u8]>) -> Result<Vec<FitCounts>> {
    let pair = &evidence.pair;
    let views = guesses.iter().filter_map(|guess| match &guess.check {
        Check::View(view) => Some(&view.tensor),
        _ => None,
    });
    // If every guess is a zone, what lies outside them all need not be decoded.
    let zones = guesses.iter().map(|guess| if let Check::Zone(zone, _) = &guess.check { Some(zone) } else { None });
    let zones: Option<Vec<&Zone>> = zones.collect();
    let row_length = Some(evidence.row_length()).filter(|&length| zones.is_none() && length <= MAX_ROW_LENGTH);
    let row_length = row_length.unwrap_or(1) as usize;
    let tally_tile = |blocks: &Blocks| {
        let mut tallies = vec![FitCounts::default(); guesses.len()];
        let (mut decoder, mut flagger) = (<Decoder>::default(), MismatchFlagger::default());
        let (mut flags, mut right_elements, mut filled) = (Vec::new(), Vec::new(), Vec::new());
        let mut count_block = |sweep_block: &SweepBlock, block: Block| {
            let decoded = decoder.decode(&evidence.criterion, block);
            let (mut view_numbers, mut knows_fill) = (0.., false);
            flags.resize(block.len, false);
            for (guess, tally) in guesses.iter().zip(&mut tallies) {
                *tally = tally.plus(match &guess.check {
                    Check::Values(test) | Check::Everywhere(test) => {
                        test(&decoded, &mut flags);
                        FitCounts::of_fits(&decoded, &flags)
                    }
                    Check::Counted(_) => FitCounts::default(),
                    Check::Moments(_) => FitCounts { moments: Moments::of_block(&decoded), ..FitCounts::default() },
                    Check::View(view) => {
                        flag_view(
                            evidence,
                            view,
                            (sweep_block, view_numbers.next().unwrap_or(0)),
                            &mut flagger,
                            &mut flags,
                        );
                        FitCounts::of_fits(&decoded, &flags)
                    }
                    Check::Zone(zone, _) => {
                        if !std::mem::replace(&mut knows_fill, true) {
                            if evidence.fails_at_zero_golden {
                                right_elements.clear();
                                right_elements.extend(decoded.mismatches.iter().map(|mismatches| !mismatches));
                            } else {
                                decoded.flag_right_elements(evidence.criterion.test, &mut right_elements);
                            }
                            flag_equal(decoded.block.actual, fill, &mut filled);
                        }
                        tally_zone(zone, &decoded, (&right_elements, &filled), &mut flags)
                    }
                });
            }
        };
        blocks.for_each_in_rows(row_length, |sweep_block| {
            let block = pair.block(&sweep_block);
            match &zones {
                Some(zones) => {
                    parts_within(zones, &block).into_iter().for_each(|part| count_block(&sweep_block, block.part(part)))
                }
                None => count_block(&sweep_block, block),
            }
        });
        tallies
    };
    let merge =
        |first: Vec<FitCounts>, second: Vec<FitCounts>| first.into_iter().zip(second).map(|(a, b)| a.plus(b)).collect();
    pair.sweep(&views.collect::<Vec<_>>(), tally_tile, merge)
}

/// The stretches of a block that hold all its elements in these zones.
fn parts_within(zones: &[&Zone], block: &Block) -> Vec<Range<usize>> {
    const GROUP: usize = 64;
    let (mut inside, mut touched) = ([false; BLOCK], [false; BLOCK / GROUP]);
    for zone in zones {
        zone.fill(block.start, &mut inside[..block.len]);
        touched.iter_mut().zip(inside.chunks(GROUP)).for_each(|(touched, group)| *touched |= count_set(group) > 0);
    }
    let mut end = 0;
    let runs = touched.chunk_by(|left, right| left == right).filter_map(|run| {
        let start = end;
        end += run.len() * GROUP;
        run[0].then(|| start..end.min(block.len))
    });
    runs.collect()
}

fn flag_view(
    evidence: &Evidence,
    view: &View,
    (sweep_block, number): (&SweepBlock, usize),
    flagger: &mut MismatchFlagger,
    fits: &mut [bool],
) {
    let (block, operand) = (
        evidence.pair.block(sweep_block),
        OperandBlock { dtype: view.tensor.dtype, bytes: evidence.pair.extra_bytes(sweep_block, number) },
    );
    let block =
        if view.replaces_golden { Block { golden: operand, ..block } } else { Block { actual: operand, ..block } };
    let mismatches_left = flagger.flag(&evidence.criterion, &block);
    fits.iter_mut().zip(mismatches_left).for_each(|(fits, mismatch_left)| *fits = !mismatch_left);
    for_each_set(mismatches_left, |at| fits[at] = (view.is_exempt)(sweep_block.start + at as u64));
}

fn tally_zone(
    zone: &Zone,
    decoded: &DecodedBlock,
    (right_elements, filled): (&[bool], &[bool]),
    inside: &mut [bool],
) -> FitCounts {
    zone.fill(decoded.block.start, inside);
    restrict(inside, decoded.block.active);
    let size = count_set(inside);
    if size == 0 {
        return FitCounts::default();
    }
    let (explained, filled_inside) = (count_both(inside, decoded.mismatches, true), count_both(inside, filled, true));
    // An element that holds the fill value and happens to be right is no sign that it was written.
    inside.iter_mut().zip(filled).for_each(|(inside, filled)| *inside &= !filled);
    FitCounts {
        explained,
        contradicted: count_both(inside, right_elements, true),
        size,
        filled: filled_inside,
        ..FitCounts::default()
    }
}
