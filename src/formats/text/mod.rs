//! Rows of numbers, as `np.savetxt`, `printf` or a spreadsheet writes them.
//!
//! The dtype is chosen only after a file has been read, so its numbers are kept until then. The file is read again only
//! where that is not enough: for integers that float64 would round, and for the line of a value that does not fit.

mod grid;
mod kept;
mod rows;
mod runs;
#[cfg(test)]
mod tests;
mod words;

use std::path::{Path, PathBuf};

use super::{Content, Format, Reader, Role};
use crate::diagnostic::{Error, Result};
use crate::dtype::{Dtype, Scalar};
use crate::files;
use crate::tensor::{Encoding, Storage, StorageWriter, Tensor, element_count, validate_shape};
use crate::words::{bracketed, counted, with_commas};
use grid::{Grid, MARK_THE_HEADER};
use kept::{Keeper, Kept};
use rows::{DECIMAL_POINTS, Event, for_each_event};
use runs::Numbers;

pub(super) const FORMAT: Format = Format {
    extensions: &["txt", "csv", "tsv"],
    has_magic: |_| false,
    role: |_, _| Some(Role::Text),
    reader: Reader::Single(|storage| Table::read(storage.label(), true).map(Content::Text)),
};

const MAX_EXACT_INTEGER: f64 = (1u64 << 53) as f64;

pub(super) struct Table {
    path: PathBuf,
    pub dtype: Dtype,
    /// Every value is an integer that float64 holds exactly, however it is written.
    pub has_whole_numbers: bool,
    /// No number that is written as an integer has more digits than float64 holds.
    has_short_integers: bool,
    has_negative_integers: bool,
    kept: Option<Kept>,
    count: u64,
    /// Of the first row. The last may have fewer.
    columns: u64,
    /// Whether the first row counts from 0, and whether from 1, as the header that pandas writes does.
    counts_from: [bool; 2],
    /// Commas stand between the numbers, and none has a decimal point.
    may_have_decimal_commas: bool,
}

impl Table {
    fn read(path: &Path, uses_runs: bool) -> Result<Self> {
        let mut table = Self {
            path: path.to_owned(),
            dtype: Dtype::Int64,
            has_whole_numbers: true,
            has_short_integers: true,
            has_negative_integers: false,
            kept: None,
            count: 0,
            columns: 0,
            counts_from: [true; 2],
            may_have_decimal_commas: true,
        };
        let (mut grid, mut keeper) = (Grid::new(path), Keeper::new(path));
        for_each_event(
            path,
            uses_runs,
            #[inline(always)]
            |row, event| {
                match event {
                    Event::Numbers(_, numbers) => {
                        table.add(numbers);
                        keeper.add(numbers, table.dtype == Dtype::Int64);
                    }
                    Event::RowEnd => {
                        table.columns = table.columns.max(row.length as u64);
                        table.may_have_decimal_commas &= row.may_have_decimal_commas;
                    }
                    Event::Header | Event::EmptyRow { .. } => {}
                }
                grid.check(row, event)
            },
        )?;
        grid.finish()?;
        if table.count == 0 {
            return Err(Error::unreadable(path, "holds no numbers")
                .with_fix("check that the program that writes it ran to its end"));
        }
        table.kept = keeper.finish();
        Ok(table)
    }

    #[inline(always)]
    fn add(&mut self, Numbers { floats, integers }: Numbers) {
        let are_integers = integers.len() == floats.len();
        if self.columns == 0 {
            for (from, counts) in (i128::from(self.count)..).zip(&mut self.counts_from) {
                *counts = *counts && are_integers && integers.iter().zip(from..).all(|(&found, due)| found == due);
            }
        }
        // The first gets as many bits as the longest integer has beside its sign.
        let (mut longest, mut signs) = (0, 0);
        for &integer in integers {
            longest |= integer ^ (integer >> 127);
            signs |= integer;
        }
        self.has_negative_integers |= signs < 0;
        self.dtype = match self.dtype {
            Dtype::Int64 if are_integers && longest < 1 << 63 => Dtype::Int64,
            Dtype::Int64 | Dtype::Uint64 if are_integers && longest < 1 << 64 && !self.has_negative_integers => {
                Dtype::Uint64
            }
            _ => Dtype::Float64,
        };
        self.has_short_integers &= longest < 1 << 53;
        let is_whole = |&value: &f64| value.abs() < MAX_EXACT_INTEGER && value as i64 as f64 == value;
        self.has_whole_numbers =
            self.has_whole_numbers && (are_integers && longest < 1 << 52 || floats.iter().all(is_whole));
        self.count += floats.len() as u64;
    }

    pub(super) fn shape(&self) -> Vec<u64> {
        let is_table = self.columns > 1 && self.count > self.columns && self.count.is_multiple_of(self.columns);
        if is_table { vec![self.count / self.columns, self.columns] } else { vec![self.count] }
    }

    /// With a shape goes where it came from, for errors.
    pub(super) fn into_tensor(mut self, dtype: Dtype, shape: Option<(Vec<u64>, &str)>) -> Result<Tensor<'static>> {
        let (shape, origin) = shape.unwrap_or_else(|| (self.shape(), "its rows"));
        validate_shape(&self.path, &shape)?;
        if element_count(&shape) != self.count {
            return Err(self.wrong_count(&shape, origin));
        }
        let is_exact = |kept: &Kept| kept.dtype == dtype || !dtype.is_integer() || self.has_short_integers;
        let storage = match self.kept.take().filter(is_exact).and_then(|kept| kept.into_storage(&self.path, dtype)) {
            Some(storage) => storage,
            None => self.read_again(dtype)?,
        };
        Ok(Tensor::stored(dtype, shape, storage, 0, Encoding::LittleEndian))
    }

    fn read_again(&self, dtype: Dtype) -> Result<Storage<'static>> {
        let mut writer = StorageWriter::new(&self.path);
        // A run does not say which of its numbers are the integers, unless all are.
        for_each_event(&self.path, self.dtype.is_integer(), |row, event| {
            let Event::Numbers(_, Numbers { floats, integers }) = event else { return Ok(()) };
            let bytes = writer.buffer()?;
            for (at, &float) in floats.iter().enumerate() {
                let value = integers.get(at).map_or(Scalar::Float(float), |&integer| Scalar::Int(integer));
                dtype.encode(value, bytes).ok_or_else(|| {
                    row.error(
                        &format!("holds {value}"),
                        &format!(", which {dtype} cannot hold"),
                        "choose a dtype that can",
                    )
                })?;
            }
            Ok(())
        })?;
        let storage = writer.finish()?;
        if storage.len() != self.count * dtype.width() as u64 {
            return Err(files::shrank(&self.path));
        }
        Ok(storage)
    }

    fn wrong_count(&self, shape: &[u64], origin: &str) -> Error {
        let needed = element_count(shape);
        let rows = self.count / self.columns;
        let fix = if self.counts_from.contains(&true) && self.count == needed + self.columns {
            MARK_THE_HEADER.to_owned()
        } else if self.may_have_decimal_commas && (needed..=2 * needed).contains(&self.count) {
            format!("if it has decimal commas, {DECIMAL_POINTS}")
        } else if self.count == needed + rows {
            "if its first column numbers the rows, save it without that, as `index=False` does".to_owned()
        } else {
            "check that the file is whole, and that it holds only this tensor".to_owned()
        };
        let (found, shape, needed) = (counted(self.count, "number"), bracketed(shape), with_commas(needed));
        Error::unreadable(&self.path, format!("has {found}, but {shape} (the shape from {origin}) takes {needed}"))
            .with_fix(fix)
    }
}
