//! Rows of numbers, as `np.savetxt`, `printf` or a spreadsheet writes them.
//!
//! A file is read twice, a line at a time: for its dtype and its size, and then for its values in the chosen dtype.

mod rows;

use std::path::{Path, PathBuf};

use super::{Content, Format, Reader, Role};
use crate::diagnostic::{Error, Result};
use crate::dtype::{Dtype, Scalar};
use crate::files;
use crate::tensor::{Encoding, StorageWriter, Tensor, element_count, validate_shape};
use crate::words::{bracketed, counted, with_commas};
use rows::{DECIMAL_POINTS, Row, for_each_row};

pub(super) const FORMAT: Format = Format {
    extensions: &["txt", "csv", "tsv"],
    has_magic: |_| false,
    role: |_, _| Some(Role::Text),
    reader: Reader::Single(|storage| Table::survey(storage.label()).map(Content::Text)),
};

const MAX_EXACT_INTEGER: f64 = (1u64 << 53) as f64;
const MARK_THE_HEADER: &str =
    "if its first row is a header, put `#` before it, or save it with `header=False, index=False`";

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
        let (mut first_cells, mut short_row) = (Vec::new(), None);
        let (mut are_int64, mut are_uint64) = (true, true);
        for_each_row(path, |row| {
            if table.count == 0 {
                table.columns = row.values.len() as u64;
                first_cells.clone_from(&row.cells);
                let counts_from = |first: i128| row.values.iter().zip(first..).all(|(&own, at)| own == Scalar::Int(at));
                table.has_numbered_first_row = counts_from(0) || counts_from(1);
            }
            // `printf` in a loop ends with a short line. Any other means that a value is missing.
            short_row.take().map_or(Ok(()), Err)?;
            if row.cells != first_cells {
                if !first_cells.starts_with(&row.cells) {
                    return Err(uneven_row(row, &first_cells));
                }
                short_row = Some(uneven_row(row, &first_cells));
            }
            for value in &row.values {
                table.has_whole_numbers &= value.to_f64().fract() == 0.0 && value.to_f64().abs() < MAX_EXACT_INTEGER;
                are_int64 &= matches!(*value, Scalar::Int(value) if i64::try_from(value).is_ok());
                are_uint64 &= matches!(*value, Scalar::Int(value) if u64::try_from(value).is_ok());
            }
            table.may_have_decimal_commas &= row.may_have_decimal_commas;
            table.count += row.values.len() as u64;
            Ok(())
        })?;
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
        for_each_row(&self.path, |row| {
            row.values.iter().try_for_each(|&value| {
                dtype.encode(value, writer.buffer()?).ok_or_else(|| {
                    row.error(
                        &format!("holds {value}"),
                        &format!(", which {dtype} cannot hold"),
                        "choose a dtype that can",
                    )
                })
            })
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

/// `first_cells` are the places of the first row's numbers.
fn uneven_row(row: &Row, first_cells: &[usize]) -> Error {
    let fix = match () {
        _ if row.may_have_decimal_commas => {
            format!("give each row the same cells; if it has decimal commas, {DECIMAL_POINTS}")
        }
        _ if row.cells.len() > first_cells.len() => format!("write `nan` for a missing value; {MARK_THE_HEADER}"),
        _ => "give each row the same cells, with `nan` for a missing value".to_owned(),
    };
    if row.cells.len() == first_cells.len() {
        return row.error("has an empty cell", ", where its first row has a number", &fix);
    }
    let found = format!("has {}", counted(row.cells.len() as u64, "number"));
    row.error(&found, &format!(", and {} in its first row", with_commas(first_cells.len() as u64)), &fix)
}
