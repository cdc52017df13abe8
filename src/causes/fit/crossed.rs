//! A scale or an offset for each row of a matrix, and then one for each column. That is the trace of a vector that was
//! applied along the wrong axis: it is missing in one direction, and extra in the other.

use super::{Free, Line, LineTest};
use crate::causes::counts::ValueTest;
use crate::causes::evidence::{Evidence, MIN_MISMATCHES, Run};
use crate::causes::lookup::MAX_ROW_LENGTH;
use crate::causes::survey::Sample;
use crate::causes::zone::Direction;

/// The first row of each matrix gives the lines of its columns, and each other row must then need just one more.
/// Returns the two axes in words too.
pub(in crate::causes) fn test<'e>(evidence: &'e Evidence<'e>, free: Free) -> Option<(String, ValueTest<'e>)> {
    let &[.., down, across] = &evidence.axes().collect::<Vec<Direction>>()[..] else { return None };
    // A first row fits whatever it holds, so it must be a small part of the evidence.
    let has_room = down.size >= 2 * MIN_MISMATCHES && (MIN_MISMATCHES..=MAX_ROW_LENGTH).contains(&across.size);
    let is_widespread = 2 * evidence.mismatches > evidence.record.compared;
    if !has_room || !is_widespread || !evidence.is_beyond_rounding() || evidence.real_sides().is_none() {
        return None;
    }
    let test = LineTest::new(evidence);
    let lines_at = move |start: u64| {
        let Run { actual, golden } = evidence.run_at(start, across.size as usize)?;
        let line = |(actual, golden)| free.through(Sample::unplaced(actual, golden, true));
        Some((start, actual.into_iter().zip(golden).map(line).collect::<Vec<Line>>()))
    };
    let flag: ValueTest = Box::new(move |decoded, fits| {
        let mut first_row: Option<(u64, Vec<Line>)> = None;
        fits.iter_mut().zip(decoded.mismatches).for_each(|(fits, mismatches)| *fits = !mismatches);
        for row in decoded.wrong_stretches(across.size, across.size) {
            let position = decoded.block.start + row.start as u64;
            let start = position - position % (down.size * across.size);
            first_row = first_row.filter(|(known, _)| *known == start).or_else(|| lines_at(start));
            let Some((_, columns)) = &first_row else { continue };
            let columns = &columns[across.coordinate(position) as usize..];
            let moved: Vec<f64> = columns.iter().zip(&decoded.golden[row.clone()]).map(|(l, &g)| l.at(g)).collect();
            let points = decoded.actual[row.clone()].iter().zip(moved).map(|(&a, g)| Sample::unplaced(a, g, true));
            let Some(own) = free.fit_robustly(points.take(64)) else { continue };
            let both = |column: &Line| Line { scale: own.scale * column.scale, offset: own.at(column.offset) };
            test.flag(decoded, row, columns.iter().map(both), fits);
        }
    });
    Some((format!("each index of axis {} and another for each index of axis {}", down.axis?, across.axis?), flag))
}
