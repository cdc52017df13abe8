//! Finds the axes on which a scale or an offset depends, and fits a line for each of their indices.

use super::{Free, Line, LineTest};
use crate::causes::counts::ValueTest;
use crate::causes::counts::share_explained;
use crate::causes::evidence::{Evidence, MIN_MISMATCHES, Run};
use crate::causes::lookup::MAX_ROW_LENGTH;
use crate::causes::survey::{Sample, unit_hash};
use crate::causes::zone::Direction;
use crate::words::series;

/// Limits on the work of filling a table, in elements and in separate reads.
const MAX_READ_ELEMENTS: u64 = 1 << 19;
const MAX_READS: u64 = 1 << 12;

/// The elements that one line is fitted to, if there are that many.
const ELEMENTS_PER_LINE: u64 = 32;

/// The elements that share a line.
pub(in crate::causes) enum Sharing {
    /// Those with the same indices on these axes. The lines are in row-major order.
    Axes(Vec<Direction>, Vec<Line>),
    Rows,
    /// Each stretch of this many elements of a row.
    Stretches(u64),
}

impl Sharing {
    /// `None` if no two elements share a line, or if all do.
    pub(in crate::causes) fn find(evidence: &Evidence, free: Free) -> Option<Self> {
        let axes = evidence.axes().zip(evidence.pairs_along_axes());
        let varying: Vec<Direction> =
            axes.filter(|(_, pairs)| !share_a_line(evidence, free, pairs)).map(|(axis, _)| axis).collect();
        let rank = evidence.axes().count();
        let is_same_in_rows = varying.last()?.stride > 1;
        match varying.len() {
            all if all == rank => stretches(evidence, free),
            most if most + 1 == rank && is_same_in_rows => Some(Self::Rows),
            _ => table(evidence, free, varying).or(is_same_in_rows.then_some(Self::Rows)),
        }
    }

    /// A line with both numbers free for each column.
    pub(in crate::causes) fn columns(evidence: &Evidence) -> Option<Self> {
        let (rows, test) = (evidence.wrong_rows(), LineTest::new(evidence));
        let column = |at: usize| rows.iter().map(move |row| Sample::unplaced(row.actual[at], row.golden[at], false));
        let is_straight = |at: usize| {
            Free::Both.fit_robustly(column(at)).is_some_and(|line| {
                column(at).all(|point| test.tolerance.accepts(point, line.at(point.golden), line.scale.abs()))
            })
        };
        let last = evidence.axes().next_back().filter(|_| rows.len() as u64 >= MIN_MISMATCHES)?;
        let tried = evidence.some_mismatches(8).iter().map(|point| last.coordinate(point.position) as usize);
        (tried.filter(|&at| is_straight(at)).count() >= 7).then(|| table(evidence, Free::Both, vec![last]))?
    }

    /// Such as "each index of axis 1".
    pub(in crate::causes) fn in_words(&self) -> String {
        match self {
            Self::Axes(axes, _) => {
                let numbers = series(axes.iter().filter_map(|axis| axis.axis), "and");
                format!("each index of {} {numbers}", if axes.len() == 1 { "axis" } else { "axes" })
            }
            Self::Rows => "each row".to_owned(),
            Self::Stretches(width) => format!("each {width} elements of a row"),
        }
    }

    pub(in crate::causes) fn into_test(self, evidence: &Evidence, free: Free) -> ValueTest<'static> {
        let (test, row_length) = (LineTest::new(evidence), evidence.row_length());
        match self {
            Self::Rows => test.by_stretch(free, row_length, row_length),
            Self::Stretches(width) => test.by_stretch(free, row_length, width),
            Self::Axes(axes, lines) => Box::new(move |decoded, fits| {
                for part in decoded.stretches(row_length, row_length) {
                    let position = decoded.block.start + part.start as u64;
                    let cell = axes.iter().fold(0, |cell, axis| cell * axis.size + axis.coordinate(position)) as usize;
                    match axes[axes.len() - 1].stride {
                        1 => test.flag(decoded, part, lines[cell..].iter().copied(), fits),
                        _ => test.flag(decoded, part, std::iter::repeat(lines[cell]), fits),
                    }
                }
            }),
        }
    }
}

/// Whether the line through one element of each pair predicts the other.
fn share_a_line(evidence: &Evidence, free: Free, pairs: &[[Sample; 2]]) -> bool {
    let tolerance = LineTest::new(evidence).tolerance;
    let verdicts = pairs.iter().filter_map(|&[first, second]| {
        // A ratio is known best where the golden is large.
        let [known, other] = if first.golden.abs() >= second.golden.abs() { [first, second] } else { [second, first] };
        let predicted = free.through(known).at(other.golden);
        let noise = tolerance.least_gap + tolerance.epsilon * (known.actual.abs() + other.actual.abs());
        let effect = (predicted - other.golden).abs().max((other.actual - other.golden).abs());
        // Equal goldens have equal errors under almost any bug, and equal outputs may not have been computed at all.
        let tells = effect > 2.0 * noise && (known.golden - other.golden).abs() > noise && known.actual != other.actual;
        tells.then(|| (other.actual - predicted).abs() <= noise.min(effect / 3.0) + effect / 64.0)
    });
    let (count, agreeing) =
        verdicts.fold((0, 0), |(count, agreeing), agrees| (count + 1, agreeing + u64::from(agrees)));
    count >= MIN_MISMATCHES && agreeing * 100 >= count * 85
}

/// A kernel that works on a row one tile at a time can give each tile its own line.
fn stretches(evidence: &Evidence, free: Free) -> Option<Sharing> {
    let length = evidence.row_length();
    if !share_a_line(evidence, free, &evidence.pairs(|position| position ^ 1)) {
        return None;
    }
    let parts = (2..=8).filter(|parts| length.is_multiple_of(*parts)).map(|parts| length / parts);
    let mut widths: Vec<u64> = parts.chain((3..=10).map(|bits| 1 << bits)).collect();
    widths.retain(|width| (8..length).contains(width));
    widths.sort_unstable_by_key(|&width| std::cmp::Reverse(width));
    let test = LineTest::new(evidence);
    let width =
        widths.into_iter().find(|&width| share_explained(evidence, &test.by_stretch(free, length, width)) >= 0.95)?;
    // An error that changes smoothly is nearly the same within any short stretch, but it does not jump between two.
    let edges = evidence.some_mismatches(64).iter().filter_map(|point| {
        let start = point.position - point.position % length % width;
        let Run { actual, golden } = evidence.run_at(start.checked_sub(1)?, 2)?;
        Some([0, 1].map(|at| Sample::unplaced(actual[at], golden[at], true)))
    });
    (!share_a_line(evidence, free, &edges.collect::<Vec<_>>())).then_some(Sharing::Stretches(width))
}

/// The position with this number among those that are 0 on all other axes.
fn position_on(axes: &[Direction], mut number: u64) -> u64 {
    let step = |axis: &Direction| {
        let index = number % axis.size;
        number /= axis.size;
        index * axis.stride
    };
    axes.iter().rev().map(step).sum()
}

fn table(evidence: &Evidence, free: Free, varying: Vec<Direction>) -> Option<Sharing> {
    let (row_length, varies_in_rows) = (evidence.row_length(), varying.last()?.stride == 1);
    let (outer, others): (Vec<Direction>, Vec<Direction>) =
        evidence.axes().filter(|axis| axis.stride > 1).partition(|axis| varying.contains(axis));
    let count = |axes: &[Direction]| axes.iter().map(|axis| axis.size).product::<u64>();
    let (cells, choices) = (count(&outer), count(&others));
    let length = if varies_in_rows { row_length } else { row_length.min(ELEMENTS_PER_LINE) };
    let wanted = if varies_in_rows { ELEMENTS_PER_LINE } else { 2 * ELEMENTS_PER_LINE / length };
    let reads = wanted.min(choices).min(MAX_READS / cells).min(MAX_READ_ELEMENTS / cells / length);
    if reads < 2.min(choices) || length > 4 * MAX_ROW_LENGTH {
        return None;
    }
    let mut lines = Vec::new();
    for cell in 0..cells {
        let read = |number: u64| {
            let choice = number * choices / reads + (unit_hash(number) * (choices / reads) as f64) as u64;
            evidence.run_at(position_on(&outer, cell) + position_on(&others, choice), length as usize)
        };
        let runs: Vec<Run> = (0..reads).map(read).collect::<Option<_>>()?;
        let fit = |columns: std::ops::Range<usize>| {
            let points = runs
                .iter()
                .flat_map(|run| columns.clone().map(|at| Sample::unplaced(run.actual[at], run.golden[at], false)));
            free.fit_robustly(points).unwrap_or(Line::IDENTITY)
        };
        let width = if varies_in_rows { 1 } else { length as usize };
        lines.extend((0..length as usize).step_by(width).map(|at| fit(at..at + width)));
    }
    Some(Sharing::Axes(varying, lines))
}
