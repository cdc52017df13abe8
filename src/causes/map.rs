//! Where in a tensor its mismatches lie, as a coarse picture.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::column_sums::ColumnSums;
use crate::compare::count_set;
use crate::tensor::element_count;

/// A picture of where mismatches lie. Across is the last axis, and down are all the others. A flat tensor is wrapped.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErrorMap {
    /// How many rows of elements it covers.
    pub rows: u64,
    /// How many elements each of them has.
    pub columns: u64,
    /// A character for each part: `.` for no mismatch, `-` up to a tenth, `+` up to half, `*` more, `#` nearly all.
    pub lines: Vec<String>,
    /// For rank 3 and above, the axes on which the mismatches are uneven.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub axes: Vec<AxisProfile>,
    /// A finer picture for the HTML report: rows of shares, with 0 for no mismatch and 255 for nothing else.
    #[serde(skip)]
    pub(crate) heat: Vec<Vec<u8>>,
}

/// The share of mismatches along one axis.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AxisProfile {
    /// The axis.
    pub axis: usize,
    /// Its length.
    pub size: u64,
    /// A character for each index, or for each of up to 48 equal parts, as in the lines of the map.
    pub line: String,
}

/// An axis cut into nearly equal cells.
#[derive(Clone, Copy, Default)]
pub(super) struct Cut {
    pub size: u64,
    pub cells: u64,
}

impl Cut {
    pub(super) fn new(size: u64, most_cells: u64) -> Self {
        Self { size, cells: size.min(most_cells) }
    }

    pub(super) fn cell_of(self, coordinate: u64) -> u64 {
        coordinate * self.cells / self.size
    }

    pub(super) fn span(self, cell: u64) -> Range<u64> {
        (cell * self.size).div_ceil(self.cells)..((cell + 1) * self.size).div_ceil(self.cells)
    }
}

/// Rows up to this long have cells too short to count one by one, so they are added up column by column first.
const SUMMED_COLUMNS: u64 = 1 << 14;

#[derive(Default)]
pub(super) struct Grid {
    down: Cut,
    across: Cut,
    elements: u64,
    /// Empty until there is a mismatch.
    counts: Vec<u64>,
    /// The rows of the cells being added to, and the mismatches in each of their columns so far.
    open_rows: Range<u64>,
    open_sums: Option<ColumnSums>,
}

impl Grid {
    pub(super) fn new(shape: &[u64]) -> Self {
        let elements = element_count(shape);
        let mut sizes = shape.iter().copied().filter(|&size| size > 1);
        let columns = match (sizes.next_back(), sizes.next()) {
            (Some(last), Some(_)) => last,
            _ => elements.div_ceil(48).next_power_of_two().max(elements.min(32)),
        };
        Self {
            down: Cut::new(elements.div_ceil(columns), 48),
            across: Cut::new(columns, 96),
            elements,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, start: u64, mut flags: &[bool]) {
        let Self { down, across, .. } = *self;
        self.counts.resize((down.cells * across.cells) as usize, 0);
        let (mut row, mut column) = (start / across.size, start % across.size);
        while !flags.is_empty() {
            if !self.open_rows.contains(&row) {
                self.close();
                self.open_rows = down.span(down.cell_of(row));
            }
            let piece;
            (piece, flags) = flags.split_at(flags.len().min((across.size - column) as usize));
            if across.size <= SUMMED_COLUMNS {
                let sums = self.open_sums.get_or_insert_with(|| ColumnSums::new(across.size as usize));
                sums.add(column as usize, piece.iter().copied());
            } else {
                self.add_to_open_cells(column..column + piece.len() as u64, |part| count_set(&piece[part]));
            }
            (row, column) = (row + 1, 0);
        }
    }

    /// `count` is asked about each cell's part of these columns, counted from the first of them.
    fn add_to_open_cells(&mut self, columns: Range<u64>, count: impl Fn(Range<usize>) -> u64) {
        let first = self.down.cell_of(self.open_rows.start) * self.across.cells;
        let place = |column: u64| (column.clamp(columns.start, columns.end) - columns.start) as usize;
        for cell in self.across.cell_of(columns.start)..=self.across.cell_of(columns.end - 1) {
            let span = self.across.span(cell);
            self.counts[(first + cell) as usize] += count(place(span.start)..place(span.end));
        }
    }

    /// Must follow the last [`Self::add`].
    pub(super) fn close(&mut self) {
        if let Some(sums) = self.open_sums.take().map(ColumnSums::finish) {
            self.add_to_open_cells(0..self.across.size, |part| sums[part].iter().map(|&sum| u64::from(sum)).sum());
        }
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        if self.counts.is_empty() {
            return other;
        }
        self.counts.iter_mut().zip(other.counts).for_each(|(own, other)| *own += other);
        self
    }

    /// The share of mismatches in each of at most this many parts.
    fn shares(&self, most_down: u64, most_across: u64) -> Vec<Vec<f64>> {
        let (down, across) = (Cut::new(self.down.cells, most_down), Cut::new(self.across.cells, most_across));
        let share = |row: u64, column: u64| {
            let (mut count, mut size) = (0, 0);
            for (row, column) in down.span(row).flat_map(|row| across.span(column).map(move |column| (row, column))) {
                let (rows, columns) = (self.down.span(row), self.across.span(column));
                // The last row of a wrapped tensor may be short.
                let missing = ((rows.end - 1) * self.across.size + columns.end).saturating_sub(self.elements);
                size +=
                    (rows.end - rows.start) * (columns.end - columns.start) - missing.min(columns.end - columns.start);
                count += self.counts[(row * self.across.cells + column) as usize];
            }
            count as f64 / size.max(1) as f64
        };
        (0..down.cells).map(|row| (0..across.cells).map(|column| share(row, column)).collect()).collect()
    }

    /// The cells across, and the mismatches in each.
    pub(super) fn column_counts(&self) -> (Cut, Vec<u64>) {
        let count = |cell: usize| self.counts.iter().skip(cell).step_by(self.across.cells as usize).sum();
        (self.across, (0..self.across.cells as usize).map(count).collect())
    }

    pub(super) fn to_map(&self, axes: Vec<AxisProfile>) -> Option<ErrorMap> {
        if self.counts.is_empty() {
            return None;
        }
        let level = |share: f64| (share * 255.0).ceil() as u8;
        Some(ErrorMap {
            rows: self.down.size,
            columns: self.across.size,
            axes,
            lines: self.shares(8, 48).into_iter().map(|row| row.into_iter().map(letter).collect()).collect(),
            heat: self.shares(48, 96).into_iter().map(|row| row.into_iter().map(level).collect()).collect(),
        })
    }
}

/// The character for a part with this share of mismatches.
pub(super) fn letter(share: f64) -> char {
    match share {
        0.0 => '.',
        ..=0.1 => '-',
        ..=0.5 => '+',
        ..0.9 => '*',
        _ => '#',
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_tensor_is_drawn_element_for_element() {
        let mut grid = Grid::new(&[3, 1, 4]);
        grid.add(2, &[true, false, false, false, false, true, true]);
        grid.close();
        assert_eq!(grid.to_map(Vec::new()).unwrap().lines, ["..#.", "...#", "#..."]);
    }
}
