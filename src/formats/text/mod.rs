//! Rows of numbers, as `np.savetxt`, `printf` or a spreadsheet writes them.
//!
//! A file is read twice, a word at a time: for its dtype and its size, and then for its values in the chosen dtype.

mod grid;
mod rows;
mod words;

use std::path::{Path, PathBuf};

use super::{Content, Format, Reader, Role};
use crate::diagnostic::{Error, Result};
use crate::dtype::{Dtype, Scalar};
use crate::files;
use crate::tensor::{Encoding, StorageWriter, Tensor, element_count, validate_shape};
use crate::words::{bracketed, counted, with_commas};
use grid::{Grid, MARK_THE_HEADER};
use rows::{DECIMAL_POINTS, Event, for_each_event};

pub(super) const FORMAT: Format = Format {
    extensions: &["txt", "csv", "tsv"],
    has_magic: |_| false,
    role: |_, _| Some(Role::Text),
    reader: Reader::Single(|storage| Table::survey(storage.label()).map(Content::Text)),
};

const MAX_EXACT_INTEGER: f64 = (1u64 << 53) as f64;

pub(super) struct Table {
    path: PathBuf,
    pub dtype: Dtype,
    /// Every value is an integer that float64 holds exactly, however it is written.
    pub has_whole_numbers: bool,
    count: u64,
    /// Of the first row. The last may have fewer.
    columns: u64,
    /// The first row counts from 0 or 1, as the header that pandas writes does.
    has_numbered_first_row: bool,
    /// Commas stand between the numbers, and none has a decimal point.
    may_have_decimal_commas: bool,
}

impl Table {
    fn survey(path: &Path) -> Result<Self> {
        let mut table = Self {
            path: path.to_owned(),
            dtype: Dtype::Float64,
            has_whole_numbers: true,
            count: 0,
            columns: 0,
            has_numbered_first_row: false,
            may_have_decimal_commas: true,
        };
        let (mut grid, mut are_int64, mut are_uint64) = (Grid::new(path), true, true);
        let mut counts_from = [true; 2];
        for_each_event(path, |row, event| {
            match event {
                Event::Number(_, value) => {
                    if table.columns == 0 {
                        counts_from[0] &= value == Scalar::Int(table.count.into());
                        counts_from[1] &= value == Scalar::Int((table.count + 1).into());
                    }
                    table.has_whole_numbers &=
                        value.to_f64().fract() == 0.0 && value.to_f64().abs() < MAX_EXACT_INTEGER;
                    are_int64 &= matches!(value, Scalar::Int(value) if i64::try_from(value).is_ok());
                    are_uint64 &= matches!(value, Scalar::Int(value) if u64::try_from(value).is_ok());
                    table.count += 1;
                }
                Event::RowEnd => {
                    table.columns = table.columns.max(row.length as u64);
                    table.may_have_decimal_commas &= row.may_have_decimal_commas;
                }
                Event::Header | Event::EmptyRow { .. } => {}
            }
            grid.check(row, event)
        })?;
        grid.finish()?;
        table.has_numbered_first_row = counts_from.contains(&true);
        if table.count == 0 {
            return Err(Error::unreadable(path, "holds no numbers")
                .with_fix("check that the program that writes it ran to its end"));
        }
        if are_int64 || are_uint64 {
            table.dtype = if are_int64 { Dtype::Int64 } else { Dtype::Uint64 };
        }
        Ok(table)
    }

    pub(super) fn shape(&self) -> Vec<u64> {
        let is_table = self.columns > 1 && self.count > self.columns && self.count.is_multiple_of(self.columns);
        if is_table { vec![self.count / self.columns, self.columns] } else { vec![self.count] }
    }

    /// With a shape goes where it came from, for errors.
    pub(super) fn to_tensor(&self, dtype: Dtype, shape: Option<(Vec<u64>, &str)>) -> Result<Tensor<'static>> {
        let (shape, origin) = shape.unwrap_or_else(|| (self.shape(), "its rows"));
        validate_shape(&self.path, &shape)?;
        if element_count(&shape) != self.count {
            return Err(self.wrong_count(&shape, origin));
        }
        let mut writer = StorageWriter::new(&self.path);
        for_each_event(&self.path, |row, event| match event {
            Event::Number(_, value) => dtype.encode(value, writer.buffer()?).ok_or_else(|| {
                row.error(&format!("holds {value}"), &format!(", which {dtype} cannot hold"), "choose a dtype that can")
            }),
            _ => Ok(()),
        })?;
        let storage = writer.finish()?;
        if storage.len() != self.count * dtype.width() as u64 {
            return Err(files::shrank(&self.path));
        }
        Ok(Tensor::stored(dtype, shape, storage, 0, Encoding::LittleEndian))
    }

    fn wrong_count(&self, shape: &[u64], origin: &str) -> Error {
        let needed = element_count(shape);
        let rows = self.count / self.columns;
        let fix = if self.has_numbered_first_row && self.count == needed + self.columns {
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
