//! How the mismatches are spread along each axis. The map runs all axes but the last together, which hides a bad head.

use super::map::{AxisProfile, Cut, Grid, letter};
use super::zone::Direction;
use crate::compare::count_set;

const MAX_CELLS: u64 = 48;

/// Counts for the axes before the last. The map has those of the last.
#[derive(Default)]
pub(super) struct Profiles {
    /// The axes with more than one index, if the rank is 3 or more.
    axes: Vec<Direction>,
    counts: Vec<[u64; MAX_CELLS as usize]>,
}

impl Profiles {
    pub(super) fn new(shape: &[u64]) -> Self {
        let mut axes = Direction::all(shape);
        axes.retain(|direction| direction.axis.is_some() && direction.size > 1);
        if shape.len() < 3 || axes.len() < 2 {
            return Self::default();
        }
        Self { counts: vec![[0; MAX_CELLS as usize]; axes.len() - 1], axes }
    }

    /// `count` of the flags are set.
    pub(super) fn add(&mut self, start: u64, flags: &[bool], count: u64) {
        for (axis, counts) in self.axes.iter().zip(&mut self.counts) {
            let (cut, lap) = (Cut::new(axis.size, MAX_CELLS), axis.size * axis.stride);
            let (mut cell, mut into_lap, mut rest) = (cut.cell_of(axis.coordinate(start)), start % lap, flags);
            while !rest.is_empty() {
                let end = if cut.cells == cut.size { cell + 1 } else { cut.span(cell).end } * axis.stride;
                let part;
                (part, rest) = rest.split_at(rest.len().min((end - into_lap) as usize));
                counts[cell as usize] += if part.len() == flags.len() { count } else { count_set(part) };
                (cell, into_lap) = if end == lap { (0, 0) } else { (cell + 1, end) };
            }
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (own, other) in self.counts.iter_mut().flatten().zip(other.counts.iter().flatten()) {
            *own += other;
        }
    }

    pub(super) fn uneven(&self, grid: &Grid) -> Vec<AxisProfile> {
        let elements = self.axes.iter().map(|axis| axis.size).product::<u64>();
        let own =
            self.axes.iter().zip(&self.counts).map(|(axis, counts)| (Cut::new(axis.size, MAX_CELLS), counts.to_vec()));
        let counts = own.chain(std::iter::once_with(|| grid.column_counts()));
        self.axes
            .iter()
            .zip(counts)
            .filter_map(|(axis, (cut, counts))| profile(*axis, cut, &counts, elements))
            .collect()
    }
}

/// `None` if the mismatches are about as even as chance would spread them.
fn profile(axis: Direction, cut: Cut, counts: &[u64], elements: u64) -> Option<AxisProfile> {
    let shown = Cut::new(cut.cells, MAX_CELLS);
    let part = |part: u64| {
        let cells = shown.span(part);
        let indices = cut.span(cells.end - 1).end - cut.span(cells.start).start;
        (cells.map(|cell| counts[cell as usize]).sum::<u64>() as f64, (indices * (elements / axis.size)) as f64)
    };
    let parts: Vec<(f64, f64)> = (0..shown.cells).map(part).collect();
    let overall = parts.iter().map(|(count, _)| count).sum::<f64>() / elements as f64;
    let chi_square: f64 = parts.iter().map(|(count, size)| (count - overall * size).powi(2) / (overall * size)).sum();
    let shares = parts.iter().map(|(count, size)| count / size);
    let (least, most) = (shares.clone().fold(1.0, f64::min), shares.clone().fold(0.0, f64::max));
    let is_uneven = chi_square > 2.0 * parts.len() as f64 + 12.0 && 2.0 * least < most && letter(least) != letter(most);
    Some(AxisProfile { axis: axis.axis?, size: axis.size, line: shares.map(letter).collect() }).filter(|_| is_uneven)
}
