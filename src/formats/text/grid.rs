//! Checks that no value is missing from the rows of a text.

use std::path::Path;

use super::rows::{DECIMAL_POINTS, Event, Row};
use crate::diagnostic::{Error, Result};
use crate::words::{counted, with_commas};

pub(super) const MARK_THE_HEADER: &str =
    "if its first row is a header, put `#` before it, or save it with `header=False, index=False`";
const WRITE_NAN: &str = "write `nan` for a missing value";

/// Only among this many numbers of a row may a column be empty throughout, which bounds the memory.
const MAX_TRACKED_COLUMNS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Grid<'a> {
    /// A spreadsheet saves an empty cell of a single column as an empty line. In other text, that only parts blocks.
    is_from_spreadsheet: bool,
    /// The cell of each number in the first row. Any further numbers follow without a gap.
    first_cells: Vec<usize>,
    /// Both count only the rows that have ended.
    rows: u64,
    columns: usize,
    has_header: bool,
    /// A number of this row is in another cell than the first row's.
    is_shifted: bool,
    /// `printf` in a loop ends with a short row. Any other means that a value is missing.
    short_row: Option<Error>,
    /// The first row, if an empty cell comes before one of its numbers.
    row_with_gap: Option<Row<'a>>,
    /// The first empty row after the header or a number.
    empty_row: Option<Row<'a>>,
    /// The first row that is a missing value, if the table turns out to have one column.
    empty_cell: Option<Row<'a>>,
}

impl<'a> Grid<'a> {
    pub(super) fn new(path: &Path) -> Self {
        let is_text = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt"));
        Self { is_from_spreadsheet: !is_text, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn check(&mut self, row: &Row<'a>, event: Event) -> Result<()> {
        match event {
            Event::Numbers(cell, numbers) => self.place(row, cell, numbers.floats.len()),
            Event::RowEnd => return self.end_row(row),
            Event::Header => (self.has_header, self.empty_row, self.empty_cell) = (true, None, None),
            Event::EmptyRow { has_quotes: true } => _ = self.empty_cell.get_or_insert(*row),
            Event::EmptyRow { .. } if self.is_from_spreadsheet && (self.has_header || self.rows > 0) => {
                self.empty_row.get_or_insert(*row);
            }
            Event::EmptyRow { .. } => {}
        }
        Ok(())
    }

    /// The last `count` numbers of the row are in the cells from `cell` on.
    #[inline(always)]
    fn place(&mut self, row: &Row<'a>, cell: usize, count: usize) {
        let first = row.length - count;
        if self.rows == 0 && first < MAX_TRACKED_COLUMNS {
            self.first_cells.extend((cell..cell + count).take(MAX_TRACKED_COLUMNS - first));
            self.row_with_gap = (cell != first).then_some(*row);
        }
        // If both ends are in their cells, there is no room for a gap between them.
        for step in [0, count - 1] {
            let tracked = (first + step).min(self.first_cells.len() - 1);
            self.is_shifted |= cell + step != self.first_cells[tracked] + (first + step - tracked);
        }
    }

    #[inline(always)]
    fn end_row(&mut self, row: &Row<'a>) -> Result<()> {
        if self.rows == 0 {
            self.columns = row.length;
        }
        self.rows += 1;
        if self.empty_cell.is_none() && self.empty_row.is_some() {
            self.empty_cell = self.empty_row;
        }
        if let Some(error) = &self.short_row {
            return Err(error.clone());
        }
        if self.is_shifted || row.length > self.columns {
            return Err(self.uneven_row(row));
        }
        if row.length < self.columns {
            self.short_row = Some(self.uneven_row(row));
        }
        Ok(())
    }

    /// An empty row or column is left out of a table. But across a single column or row, it is one empty cell.
    pub(super) fn finish(self) -> Result<()> {
        let in_column = self.empty_cell.filter(|_| self.columns == 1);
        match in_column.or(self.row_with_gap.filter(|_| self.rows == 1)) {
            Some(row) => Err(row.error("has an empty cell", "", &format!("{WRITE_NAN}, or remove the cell"))),
            None => Ok(()),
        }
    }

    fn uneven_row(&self, row: &Row) -> Error {
        let fix = match () {
            _ if row.may_have_decimal_commas => {
                format!("give each row the same cells; if it has decimal commas, {DECIMAL_POINTS}")
            }
            _ if row.length > self.columns => format!("{WRITE_NAN}; {MARK_THE_HEADER}"),
            _ => "give each row the same cells, with `nan` for a missing value".to_owned(),
        };
        if row.length == self.columns {
            let remark = if self.rows > 1 { ", where its first row has a number" } else { "" };
            return row.error("has an empty cell", remark, &fix);
        }
        let found = format!("has {}", counted(row.length as u64, "number"));
        row.error(&found, &format!(", and {} in its first row", with_commas(self.columns as u64)), &fix)
    }
}
