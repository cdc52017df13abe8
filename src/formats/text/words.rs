//! Cuts text into words and line ends. It holds one word at a time, so a line may be of any length.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::diagnostic::Result;
use crate::files;

/// Far more than any number needs. The rest of a longer comment or label is dropped.
const MAX_WORD_BYTES: usize = 4096;

/// What spreadsheets and data frames put in place of a value. None may pass for a comment or a header.
const MISSING_VALUES: [&str; 11] =
    ["#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!", "NA", "N/A", "None", "null"];

pub(super) fn is_missing_value(word: &str) -> bool {
    MISSING_VALUES.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) enum Token<'a> {
    /// A word that is not empty and in no comment, with the number of its cell.
    Word(usize, &'a str),
    LineEnd(Line),
}

/// What a line had beside its words.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    pub has_comment: bool,
    pub has_quotes: bool,
    pub has_open_quote: bool,
}

#[derive(Default)]
struct Splitter {
    delimiter: u8,
    word: Vec<u8>,
    cell: usize,
    line: Line,
    /// The byte before this one on the line.
    previous: Option<u8>,
    /// That byte closed a quote, so another quote makes it a literal one.
    has_just_closed: bool,
}

/// A space as the delimiter stands for any run of white space. `path` names the text in errors.
pub(super) fn for_each_token(
    text: impl Read,
    path: &Path,
    delimiter: u8,
    mut visit: impl FnMut(Token) -> Result<()>,
) -> Result<()> {
    let (mut reader, mut splitter) = (BufReader::new(text), Splitter { delimiter, ..Splitter::default() });
    // Any number of CRs before an LF are one line end, since Python's `csv` writes CR CR LF on Windows.
    let mut returns = 0;
    loop {
        let piece = reader.fill_buf().map_err(|cause| files::read_error(path, &cause))?;
        if piece.is_empty() {
            return splitter.end_line(&mut visit);
        }
        for &byte in piece {
            if byte == b'\r' {
                returns += 1;
                continue;
            }
            let line_ends = if byte == b'\n' { 1 } else { returns };
            (0..line_ends).try_for_each(|_| splitter.end_line(&mut visit))?;
            returns = 0usize;
            if byte != b'\n' {
                splitter.push(byte, &mut visit)?;
            }
        }
        let length = piece.len();
        reader.consume(length);
    }
}

impl Splitter {
    fn push(&mut self, byte: u8, visit: &mut impl FnMut(Token) -> Result<()>) -> Result<()> {
        let starts_cell = self.previous.replace(byte).is_none_or(|previous| previous == self.delimiter);
        let (was_open, has_just_closed) = (self.line.has_open_quote, std::mem::take(&mut self.has_just_closed));
        if byte == b'"' && (was_open || starts_cell || has_just_closed) {
            (self.line.has_quotes, self.line.has_open_quote, self.has_just_closed) = (true, !was_open, was_open);
            if !has_just_closed {
                return Ok(());
            }
        }
        let is_space = byte.is_ascii_whitespace();
        if self.delimiter == b' ' && is_space {
            if has_just_closed || !self.word.is_empty() {
                self.end_cell(visit)?;
            }
        } else if byte == self.delimiter && !was_open {
            self.end_cell(visit)?;
        } else if self.word.len() < MAX_WORD_BYTES {
            self.word.extend((!is_space || !self.word.is_empty()).then_some(byte));
        } else if !is_space {
            // What is left of the word must not pass for a number.
            self.word[MAX_WORD_BYTES - 1] = b'~';
        }
        Ok(())
    }

    fn end_cell(&mut self, visit: &mut impl FnMut(Token) -> Result<()>) -> Result<()> {
        if !self.line.has_comment {
            let (bytes, text) = (&self.word, |bytes| String::from_utf8_lossy(<[u8]>::trim_ascii(bytes)));
            // A comment may start inside a cell, but not inside a word such as `1.#INF`.
            let starts_comment = |&at: &usize| bytes[at] == b'#' && (at == 0 || bytes[at - 1].is_ascii_whitespace());
            let comment = (0..bytes.len()).find(starts_comment).filter(|_| !is_missing_value(&text(bytes)));
            let word = text(&bytes[..comment.unwrap_or(bytes.len())]);
            self.line.has_comment = comment.is_some();
            if !word.is_empty() {
                visit(Token::Word(self.cell, &word))?;
            }
        }
        self.word.clear();
        self.cell += 1;
        Ok(())
    }

    fn end_line(&mut self, visit: &mut impl FnMut(Token) -> Result<()>) -> Result<()> {
        if !self.line.has_open_quote {
            self.end_cell(visit)?;
        }
        (self.cell, self.previous, self.has_just_closed) = (0, None, false);
        visit(Token::LineEnd(std::mem::take(&mut self.line)))
    }
}
