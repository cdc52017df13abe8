//! Holds guesses against every element.

use std::ops::Range;

use super::Cause;
use super::causes::{Check, Class, Guess, View};
use super::evidence::Evidence;
use super::patch::{Decoder, Patch, flag_equal};
use super::zone::Zone;
use crate::compare::{Column, Flagger, Rows, count_set, for_each_set, restrict};
use crate::diagnostic::Result;
use crate::tensor::{BLOCK, Block, Blocks, sweep};

/// The least share of the mismatches that a cause must explain.
const MUST_EXPLAIN: f64 = 0.9;

/// The most rearrangements to confirm. More fit only a golden too regular to tell them apart.
const MOST_VIEWS: usize = 3;

pub(super) struct Finding {
    pub cause: Cause,
    pub class: Class,
    /// From 0 to 1: how much it explains, less what speaks against it.
    pub fit: f64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    explained: u64,
    /// Right elements that would be wrong if the guess were true.
    contradicted: u64,
    /// For a zone: its elements, and how many of them hold the commonest wrong value.
    size: u64,
    filled: u64,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            explained: self.explained + other.explained,
            contradicted: self.contradicted + other.contradicted,
            size: self.size + other.size,
            filled: self.filled + other.filled,
        }
    }

    fn of_fits(patch: &Patch, fits: &[bool]) -> Self {
        let explained = count_both(fits, patch.mismatches, true);
        let misfits =
            patch.rows.active.map_or(fits.len() as u64 - count_set(fits), |active| count_both(active, fits, false));
        Self { explained, contradicted: misfits - (count_set(patch.mismatches) - explained), ..Self::default() }
    }
}

/// How many are set in `flags` while being `wanted` in `others`.
fn count_both(flags: &[bool], others: &[bool], wanted: bool) -> u64 {
    let count = |(flags, others): (&[bool], &[bool])| {
        u64::from(flags.iter().zip(others).map(|(&flag, &other)| u8::from(flag & (other == wanted))).sum::<u8>())
    };
    flags.chunks(128).zip(others.chunks(128)).map(count).sum()
}

pub(super) fn confirm(evidence: &Evidence, mut guesses: Vec<(&'static str, Guess)>) -> Result<Vec<Finding>> {
    guesses.retain(|(_, guess)| is_plausible(evidence, &guess.check));
    let is_view = |guess: &Guess| matches!(guess.check, Check::View(_));
    if guesses.iter().filter(|(_, guess)| is_view(guess)).count() > MOST_VIEWS {
        guesses.retain(|(_, guess)| guess.class < Class::Transform);
    }
    // A finding outranks every guess of a more general class, so those wait until there is none.
    for most_general in [Class::Transform, Class::Zone, Class::Noise] {
        let findings =
            those_that_hold(evidence, guesses.extract_if(.., |(_, guess)| guess.class <= most_general).collect())?;
        if !findings.is_empty() {
            return Ok(findings);
        }
    }
    Ok(Vec::new())
}

/// Tries all the guesses in one pass.
fn those_that_hold(evidence: &Evidence, guesses: Vec<(&'static str, Guess)>) -> Result<Vec<Finding>> {
    if guesses.is_empty() {
        return Ok(Vec::new());
    }
    let fill = evidence.commonest_wrong_bytes();
    let tallies = tally_all(evidence, &guesses, fill.as_deref())?;
    let findings = guesses.into_iter().zip(tallies).filter_map(|((kind, guess), tally)| {
        let (explained, contradicted) = (tally.explained as f64, tally.contradicted as f64);
        let share = explained / evidence.mismatches as f64;
        let (witnesses, is_filled) = (evidence.witnesses() as f64, tally.size > 1 && tally.filled == tally.size);
        let holds = match &guess.check {
            Check::Zone(_, freedoms) => {
                // Most rearrangements leave a first row in place, so a sliver of right elements shows little.
                let least_right = if is_filled { 0.0 } else { explained / 40.0 };
                contradicted <= 0.3 * explained
                    && witnesses - contradicted >= least_right.max(contradicted)
                    && is_beyond_chance(evidence, &tally, *freedoms)
            }
            Check::Everywhere(_) => contradicted == 0.0 && share == 1.0,
            // A rule must hold for the right elements too, however few they are.
            Check::Values(_) | Check::View(_) => {
                contradicted <= (0.1 * explained).min(witnesses / 2.0).max(explained / 1000.0)
            }
        };
        let fill = fill.as_ref().filter(|_| is_filled);
        let fill = fill.map(|bytes| evidence.dtype().display(evidence.dtype().decode(bytes, 0)));
        (holds && share >= MUST_EXPLAIN).then(|| Finding {
            cause: Cause {
                kind: kind.to_owned(),
                explains: tally.explained,
                message: (guess.describe)(fill.as_deref()),
            },
            class: guess.class,
            fit: share * explained / (explained + contradicted),
        })
    });
    Ok(findings.collect())
}

/// Whether scattered mismatches could hardly all have fallen in a zone this small, given how freely it was chosen.
fn is_beyond_chance(evidence: &Evidence, tally: &Tally, freedoms: u64) -> bool {
    let share = (tally.explained + tally.contradicted) as f64 / (evidence.mismatches + evidence.witnesses()) as f64;
    let right_elsewhere = evidence.witnesses().saturating_sub(tally.contradicted) as f64;
    let surprise = tally.explained.saturating_sub(freedoms) as f64 * -share.ln()
        + right_elsewhere.min(tally.explained as f64) * -(1.0 - share).max(1e-9).ln();
    tally.explained >= 2 + 3 * freedoms && right_elsewhere >= 8.0 && surprise >= 13.0
}

/// A cheap trial on the samples, so that most guesses never cost a pass.
fn is_plausible(evidence: &Evidence, check: &Check) -> bool {
    match check {
        Check::View(_) => true,
        Check::Zone(..)
            if evidence.witnesses() * 50 < evidence.mismatches && evidence.commonest_wrong_bytes().is_none() =>
        {
            false
        }
        Check::Zone(zone, _) => {
            let sample = evidence.some_mismatches(256);
            let inside = sample.iter().filter(|point| zone.contains(point.position)).count();
            let witnesses =
                evidence.survey.elements.iter().filter(|point| point.is_witness && zone.contains(point.position));
            let each_stands_for = evidence.record.compared as f64 / evidence.survey.elements.len().max(1) as f64;
            let contradicted = witnesses.count().saturating_sub(6) as f64 * each_stands_for;
            inside as f64 >= 0.8 * sample.len() as f64 && contradicted <= evidence.mismatches as f64
        }
        Check::Values(test) | Check::Everywhere(test) => {
            let (mut tally, mut mismatches) = (Tally::default(), 0);
            evidence.for_each_kept_block(|patch| {
                let mut fits = vec![false; patch.rows.len];
                test(patch, &mut fits);
                tally = tally.plus(Tally::of_fits(patch, &fits));
                mismatches += count_set(patch.mismatches);
            });
            let allowed = if matches!(check, Check::Everywhere(_)) { 0 } else { tally.explained };
            2 * tally.explained > mismatches && tally.contradicted <= allowed
        }
    }
}

fn tally_all(evidence: &Evidence, guesses: &[(&str, Guess)], fill: Option<&[u8]>) -> Result<Vec<Tally>> {
    let pair = &evidence.pair;
    let views = guesses.iter().filter_map(|(_, guess)| match &guess.check {
        Check::View(view) => Some(&view.tensor),
        _ => None,
    });
    let sides = pair.tensors();
    // If every guess is a zone, what lies outside them all need not be decoded.
    let zones =
        guesses.iter().map(|(_, guess)| if let Check::Zone(zone, _) = &guess.check { Some(zone) } else { None });
    let zones: Option<Vec<&Zone>> = zones.collect();
    let tally_tile = |blocks: &Blocks| {
        let mut tallies = vec![Tally::default(); guesses.len()];
        let (mut decoder, mut flagger) = (<Decoder>::default(), Flagger::default());
        let (mut flags, mut witnesses, mut filled) = (Vec::new(), Vec::new(), Vec::new());
        let mut tally_rows = |block: &Block, rows: Rows| {
            let patch = decoder.decode(&evidence.criterion, rows);
            let (mut view_numbers, mut knows_fill) = (sides.len().., false);
            flags.resize(rows.len, false);
            for ((_, guess), tally) in guesses.iter().zip(&mut tallies) {
                *tally = tally.plus(match &guess.check {
                    Check::Values(test) | Check::Everywhere(test) => {
                        test(&patch, &mut flags);
                        Tally::of_fits(&patch, &flags)
                    }
                    Check::View(view) => {
                        flag_view(evidence, view, (block, view_numbers.next().unwrap_or(0)), &mut flagger, &mut flags);
                        Tally::of_fits(&patch, &flags)
                    }
                    Check::Zone(zone, _) => {
                        if !std::mem::replace(&mut knows_fill, true) {
                            if evidence.zeros_testify {
                                witnesses.clear();
                                witnesses.extend(patch.mismatches.iter().map(|mismatches| !mismatches));
                            } else {
                                patch.flag_witnesses(evidence.criterion.test, &mut witnesses);
                            }
                            flag_equal(patch.rows.actual, fill, &mut filled);
                        }
                        tally_zone(zone, &patch, (&witnesses, &filled), &mut flags)
                    }
                });
            }
        };
        blocks.for_each(|block| {
            let rows = pair.rows(&block);
            match &zones {
                Some(zones) => {
                    parts_within(zones, &rows).into_iter().for_each(|part| tally_rows(&block, rows.part(part)))
                }
                None => tally_rows(&block, rows),
            }
        });
        tallies
    };
    let merge = |first: Vec<Tally>, second: Vec<Tally>| first.into_iter().zip(second).map(|(a, b)| a.plus(b)).collect();
    sweep(&sides.iter().copied().chain(views).collect::<Vec<_>>(), &pair.region, tally_tile, merge)
}

/// The stretches of a block that hold all its elements in these zones.
fn parts_within(zones: &[&Zone], rows: &Rows) -> Vec<Range<usize>> {
    const GROUP: usize = 64;
    let (mut inside, mut touched) = ([false; BLOCK], [false; BLOCK / GROUP]);
    for zone in zones {
        zone.fill(rows.start, &mut inside[..rows.len]);
        touched.iter_mut().zip(inside.chunks(GROUP)).for_each(|(touched, group)| *touched |= count_set(group) > 0);
    }
    let mut end = 0;
    let runs = touched.chunk_by(|left, right| left == right).filter_map(|run| {
        let start = end;
        end += run.len() * GROUP;
        run[0].then(|| start..end.min(rows.len))
    });
    runs.collect()
}

fn flag_view(
    evidence: &Evidence,
    view: &View,
    (block, number): (&Block, usize),
    flagger: &mut Flagger,
    fits: &mut [bool],
) {
    let (rows, column) = (evidence.pair.rows(block), Column { dtype: view.tensor.dtype, bytes: block.bytes(number) });
    let rows = if view.replaces_golden { Rows { golden: column, ..rows } } else { Rows { actual: column, ..rows } };
    let misfits = flagger.flag(&evidence.criterion, &rows);
    fits.iter_mut().zip(misfits).for_each(|(fits, misfit)| *fits = !misfit);
    for_each_set(misfits, |at| fits[at] = (view.is_exempt)(block.start + at as u64));
}

fn tally_zone(zone: &Zone, patch: &Patch, (witnesses, filled): (&[bool], &[bool]), inside: &mut [bool]) -> Tally {
    zone.fill(patch.rows.start, inside);
    restrict(inside, patch.rows.active);
    let size = count_set(inside);
    if size == 0 {
        return Tally::default();
    }
    let (explained, filled_inside) = (count_both(inside, patch.mismatches, true), count_both(inside, filled, true));
    // An element that holds the fill value and happens to be right is no sign that it was written.
    inside.iter_mut().zip(filled).for_each(|(inside, filled)| *inside &= !filled);
    Tally { explained, contradicted: count_both(inside, witnesses, true), size, filled: filled_inside }
}
