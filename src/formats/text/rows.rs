//! Reads the words of a text as rows of numbers, after any header.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::runs::Numbers;
use super::words::{Token, for_each_token, is_missing_value};
use crate::diagnostic::{Error, Result};
use crate::dtype::Scalar;
use crate::files;
use crate::words::excerpt;

const MAX_TEXT_MIB: u64 = 1024;
/// How much text is searched for the first row of numbers, which tells the delimiter.
const SAMPLE_BYTES: u64 = 1 << 20;

pub(super) const DECIMAL_POINTS: &str = "write numbers with a decimal point and no digit groups, as under `LC_ALL=C`";

/// The row that is being read.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    path: &'a Path,
    line: u64,
    /// How many numbers it has had so far.
    pub length: usize,
    /// Commas stand between its numbers, and none has a decimal point.
    pub may_have_decimal_commas: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Event<'a> {
    /// One or more numbers, with the cell of the first.
    Numbers(usize, Numbers<'a>),
    /// The end of a row of numbers.
    RowEnd,
    Header,
    /// A row with no word and no comment.
    EmptyRow {
        has_quotes: bool,
    },
}

impl Row<'_> {
    /// The message names the line between `problem` and `remark`.
    pub(super) fn error(&self, problem: &str, remark: &str, fix: &str) -> Error {
        Error::unreadable(self.path, format!("{problem} on line {}{remark}", self.line)).with_fix(fix)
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

/// Visits the numbers and each row, in the order of the text. Without `uses_runs`, the numbers come one at a time.
pub(super) fn for_each_event<'a>(
    path: &'a Path,
    uses_runs: bool,
    mut visit: impl FnMut(&Row<'a>, Event) -> Result<()> + Send,
) -> Result<()> {
    let delimiter = delimiter(path)?;
    let new_row = |line| Row { path, line, length: 0, may_have_decimal_commas: delimiter == b',' };
    let (mut row, mut is_first_row, mut first_is_padded) = (new_row(1), true, false);
    // The first word of the row, while the row may be a header.
    let mut label: Option<String> = None;
    for_each_token(
        files::stream_text(path, MAX_TEXT_MIB)?,
        path,
        (delimiter, uses_runs),
        #[inline(always)]
        |token| match token {
            Token::Numbers(cell, numbers, text) => {
                if let Some(label) = &label {
                    return Err(row.not_a_number(label, is_first_row));
                }
                first_is_padded &= row.length > 0;
                row.may_have_decimal_commas = row.may_have_decimal_commas && !text.contains(&b'.');
                row.length += numbers.floats.len();
                visit(&row, Event::Numbers(cell, numbers))
            }
            Token::Word(_, word) if is_first_row && row.length == 0 && is_label(word) => {
                label.get_or_insert_with(|| word.to_owned());
                Ok(())
            }
            Token::Word(cell, word) => {
                let word = label.as_deref().unwrap_or(word);
                let value = number(word).ok_or_else(|| row.not_a_number(word, is_first_row))?;
                // The `05` of `0,05` or the `024` of `1,024`, unless `%03d` wrote the whole row.
                let is_padded = matches!(word.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..]);
                if row.length == 0 {
                    first_is_padded = is_padded;
                } else if delimiter == b',' && is_padded && !first_is_padded {
                    let problem = format!("has `,{}`", excerpt(word));
                    return Err(row.error(&problem, ", as with a decimal comma or digit groups", DECIMAL_POINTS));
                }
                row.may_have_decimal_commas = row.may_have_decimal_commas && !word.contains('.');
                row.length += 1;
                let integer = if let Scalar::Int(integer) = value { Some(integer) } else { None };
                visit(&row, Event::Numbers(cell, Numbers { floats: &[value.to_f64()], integers: integer.as_slice() }))
            }
            // Other programs would read the rows after it as part of one cell.
            Token::LineEnd(line) if line.has_open_quote => {
                Err(row.error("has a quote", " that the line does not close", "remove it, or close it"))
            }
            Token::LineEnd(line) => {
                is_first_row &= row.length == 0;
                match label.take() {
                    Some(_) => visit(&row, Event::Header)?,
                    None if row.length > 0 => visit(&row, Event::RowEnd)?,
                    None if line.has_comment => {}
                    None => visit(&row, Event::EmptyRow { has_quotes: line.has_quotes })?,
                }
                row = new_row(row.line + 1);
                Ok(())
            }
        },
    )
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
