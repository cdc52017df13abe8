//! Splits text into rows of numbers, and leaves out comments, empty rows and a header.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::diagnostic::{Error, Result};
use crate::dtype::Scalar;
use crate::files;
use crate::words::excerpt;

const MAX_TEXT_MIB: u64 = 1024;
/// How much text is searched for the first row of numbers, which tells the delimiter.
const SAMPLE_BYTES: u64 = 1 << 20;

pub(super) const DECIMAL_POINTS: &str = "write numbers with a decimal point and no digit groups, as under `LC_ALL=C`";

/// What spreadsheets and data frames put in place of a value. None may pass for a comment or a header.
const MISSING_VALUES: [&str; 11] =
    ["#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!", "NA", "N/A", "None", "null"];

pub(super) struct Row<'a> {
    path: &'a Path,
    /// The byte of the text at which it starts, or the line ends before it.
    start: u64,
    pub values: Vec<Scalar>,
    /// The cell that each value is in. A column that is empty throughout is no fault.
    pub cells: Vec<usize>,
    /// Commas stand between its numbers, and none has a decimal point.
    pub may_have_decimal_commas: bool,
}

impl Row<'_> {
    /// The message names the line between `problem` and `remark`.
    pub(super) fn error(&self, problem: &str, remark: &str, fix: &str) -> Error {
        let line = line_at(self.path, self.start).map(|line| format!(" on line {line}")).unwrap_or_default();
        Error::unreadable(self.path, format!("{problem}{line}{remark}")).with_fix(fix)
    }

    fn not_a_number(&self, word: &str, is_first_row: bool) -> Error {
        let digits = word.trim_start_matches(['-', '+']);
        let fix = match () {
            _ if word.contains(['\0', char::REPLACEMENT_CHARACTER]) => {
                "save it as UTF-8; if it is raw data, name it .bin"
            }
            _ if is_missing_value(word) => "write `nan` for a missing value",
            _ if digits.starts_with("0x") => {
                "print values in decimal, as `%.9g` does, or write their bits to a .bin file"
            }
            _ if word.contains(['[', ']']) => "name it .json if it holds nested lists, or save it with `np.savetxt`",
            _ if word.ends_with("j)") => "save complex values with `np.save`",
            _ if digits.contains(|letter: char| letter.is_ascii_digit())
                && digits.chars().all(|letter| letter.is_whitespace() || "0123456789.,'eE+-".contains(letter)) =>
            {
                return self.error(
                    &format!("has `{}`", excerpt(word)),
                    ", as with a decimal comma, digit groups or two delimiters",
                    DECIMAL_POINTS,
                );
            }
            _ if is_first_row && !digits.starts_with(|first: char| first.is_ascii_digit() || first == '\u{2212}') => {
                "if that line is a header or a title, put `#` before it"
            }
            _ => "write only numbers, as `%.9g` does, and put `#` before any other line",
        };
        self.error(&format!("has `{}` instead of a number", excerpt(word)), "", fix)
    }
}

/// The `csv` crate's own count of lines is off after empty lines and with CRLF.
fn line_at(path: &Path, start: u64) -> Option<usize> {
    let bytes = BufReader::new(files::stream_text(path, MAX_TEXT_MIB).ok()?).bytes().map_while(Result::ok);
    let (mut line, mut before) = (1, 0);
    for (byte, _) in bytes.zip(0..).take_while(|&(byte, at)| at < start || matches!(byte, b'\r' | b'\n')) {
        line += usize::from(byte == b'\r' || byte == b'\n' && before != b'\r');
        before = byte;
    }
    Some(line)
}

/// Visits each row that has numbers.
pub(super) fn for_each_row(path: &Path, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let delimiter = delimiter(path)?;
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(files::stream_text(path, MAX_TEXT_MIB)?);
    let mut row = Row { path, start: 0, values: Vec::new(), cells: Vec::new(), may_have_decimal_commas: false };
    let (mut record, mut is_first_row) = (csv::ByteRecord::new(), true);
    while reader.read_byte_record(&mut record).map_err(|cause| files::read_error(path, &cause.into()))? {
        row.start = record.position().map_or(0, csv::Position::byte);
        // A quote that is left open would hide the rows after it.
        if record.as_slice().iter().any(|byte| matches!(byte, b'\r' | b'\n')) {
            return Err(row.error("has a quote", " that the line does not close", "remove it, or close it"));
        }
        let words = || words(&record, delimiter);
        if is_first_row && words().all(|(_, word)| is_label(&String::from_utf8_lossy(word))) {
            continue;
        }
        row.values.clear();
        row.cells.clear();
        let mut first_is_padded = None;
        for (cell, word) in words() {
            let word = String::from_utf8_lossy(word);
            row.values.push(number(&word).ok_or_else(|| row.not_a_number(&word, is_first_row))?);
            row.cells.push(cell);
            // The `05` of `0,05` or the `024` of `1,024`, unless `%03d` wrote the whole row.
            let is_padded = matches!(word.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..]);
            if delimiter == b',' && !*first_is_padded.get_or_insert(is_padded) && is_padded {
                return Err(row.error(
                    &format!("has `,{}`", excerpt(&word)),
                    ", as with a decimal comma or digit groups",
                    DECIMAL_POINTS,
                ));
            }
        }
        if !row.values.is_empty() {
            row.may_have_decimal_commas = delimiter == b',' && !record.as_slice().contains(&b'.');
            visit(&row)?;
            is_first_row = false;
        }
    }
    Ok(())
}

/// The words of a row up to its comment, each with the number of its cell.
fn words(record: &csv::ByteRecord, delimiter: u8) -> impl Iterator<Item = (usize, &[u8])> {
    let is_spaced = delimiter == b' ';
    let parts = record.iter().flat_map(move |cell| cell.split(move |byte| is_spaced && byte.is_ascii_whitespace()));
    let cells = parts.map(<[u8]>::trim_ascii).filter(move |word| !is_spaced || !word.is_empty()).enumerate();
    // A comment may start inside a cell, but not inside a word such as `1.#INF`.
    let until_comment = cells.scan(false, |has_ended, (cell, word)| {
        let starts_comment = |&at: &usize| word[at] == b'#' && (at == 0 || word[at - 1].is_ascii_whitespace());
        let comment =
            (0..word.len()).find(starts_comment).filter(|_| !is_missing_value(&String::from_utf8_lossy(word)));
        (!std::mem::replace(has_ended, comment.is_some()))
            .then(|| (cell, word[..comment.unwrap_or(word.len())].trim_ascii()))
    });
    until_comment.filter(|(_, word)| !word.is_empty())
}

/// A space stands for any run of white space.
fn delimiter(path: &Path) -> Result<u8> {
    let mut sample = Vec::new();
    let mut start = BufReader::new(files::stream_text(path, MAX_TEXT_MIB)?.take(SAMPLE_BYTES));
    while start.read_until(b'\n', &mut sample).map_err(|cause| files::read_error(path, &cause))? > 0 {
        let text = String::from_utf8_lossy(&sample);
        let mut lines = text.split('\r').map(|line| line.split('#').next().unwrap_or_default());
        let starts_with_number = |line: &&str| {
            let mut words = line.split([',', ';', '\t', ' ', '"', '\n']).filter(|word| !word.is_empty());
            words.next().is_some_and(|word| !is_label(word))
        };
        if let Some(line) = lines.find(starts_with_number) {
            let has_only_tabs = line.contains('\t') && !line.contains(' ') && !line.contains(",\t");
            return Ok(match () {
                _ if line.contains(';') => b';',
                _ if has_only_tabs => b'\t',
                _ if line.contains(',') => b',',
                _ => b' ',
            });
        }
        sample.clear();
    }
    Ok(b' ')
}

fn is_missing_value(word: &str) -> bool {
    MISSING_VALUES.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether a word can belong to a header.
fn is_label(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
        && number(word).is_none()
        && !is_missing_value(word)
}

fn number(word: &str) -> Option<Scalar> {
    if let Ok(integer) = word.parse() {
        // `%g` prints a negative zero so, and no integer is printed so.
        return Some(if word == "-0" { Scalar::Float(-0.0) } else { Scalar::Int(integer) });
    }
    word.parse().ok().map(Scalar::Float).or_else(|| match word.to_ascii_lowercase().as_str() {
        // As Microsoft's C library prints NaN.
        "nan(ind)" | "-nan(ind)" | "nan(snan)" | "-nan(snan)" => Some(Scalar::Float(f64::NAN)),
        "true" => Some(Scalar::Int(1)),
        "false" => Some(Scalar::Int(0)),
        _ => None,
    })
}
