//! Cuts text into words and line ends. It holds a few pieces at a time, so a line may be of any length.

use std::io::Read;
use std::path::Path;

use rayon::prelude::*;

use super::runs::{Numbers, Piece};
use crate::diagnostic::Result;
use crate::files;

/// Far more than any number needs. The rest of a longer comment or label is dropped.
pub(super) const MAX_WORD_BYTES: usize = 4096;

/// This many pieces are parsed side by side. Their numbers may take twenty times the memory of their text.
const BATCH_PIECES: usize = 8;
const PIECE_BYTES: u64 = if cfg!(test) { 100 } else { 32 << 10 };

/// What spreadsheets and data frames put in place of a value. None may pass for a comment or a header.
const MISSING_VALUES: [&str; 11] =
    ["#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!", "NA", "N/A", "None", "null"];

pub(super) fn is_missing_value(word: &str) -> bool {
    MISSING_VALUES.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) enum Token<'a> {
    /// A word that is not empty and in no comment, with the number of its cell.
    Word(usize, &'a str),
    /// The words of a run, with the cell of the first and the text of them all.
    Numbers(usize, Numbers<'a>, &'a [u8]),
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
    /// The CRs since that byte. Any number before an LF are one line end, since Python's `csv` writes CR CR LF on Windows.
    returns: usize,
}

/// A space as the delimiter stands for any run of white space. `path` names the text in errors.
/// Without `uses_runs`, each number is a [`Token::Word`].
pub(super) fn for_each_token(
    mut text: impl Read + Send,
    path: &Path,
    (delimiter, uses_runs): (u8, bool),
    mut visit: impl FnMut(Token) -> Result<()> + Send,
) -> Result<()> {
    let mut read_batch = |batch: &mut Vec<Piece>| -> Result<()> {
        batch.resize_with(BATCH_PIECES, Piece::default);
        for piece in batch.iter_mut() {
            piece.text.clear();
            let mut next = text.by_ref().take(PIECE_BYTES);
            next.read_to_end(&mut piece.text).map_err(|cause| files::read_error(path, &cause))?;
        }
        batch.retain(|piece| !piece.text.is_empty());
        if uses_runs {
            batch.par_iter_mut().for_each(|piece| piece.find_runs(delimiter));
        }
        Ok(())
    };
    let mut splitter = Splitter { delimiter, ..Splitter::default() };
    let (mut batch, mut next) = (Vec::new(), Vec::new());
    read_batch(&mut batch)?;
    if batch.len() == BATCH_PIECES {
        // The scope moves the loop into the pool, so that no batch waits for a thread to wake.
        rayon::scope(|_| -> Result<()> {
            while batch.len() == BATCH_PIECES {
                let (split, read) = rayon::join(|| splitter.split(&batch, &mut visit), || read_batch(&mut next));
                split.and(read)?;
                std::mem::swap(&mut batch, &mut next);
            }
            Ok(())
        })?;
    }
    splitter.split(&batch, &mut visit)?;
    splitter.end_line(&mut visit)
}

impl Splitter {
    fn split(&mut self, batch: &[Piece], visit: &mut impl FnMut(Token) -> Result<()>) -> Result<()> {
        for piece in batch {
            let mut done = 0;
            for run in piece.runs() {
                if done < run.bytes.start {
                    self.push_all(&piece.text[done..run.bytes.start], visit)?;
                    done = run.bytes.start;
                }
                // A run follows a delimiter or a line end, so no word has begun unless a quote is open.
                if self.line.has_open_quote || self.line.has_comment {
                    continue;
                }
                done = run.bytes.end;
                let text = &piece.text[run.bytes];
                visit(Token::Numbers(self.cell, run.numbers, text))?;
                (self.cell, self.previous) = (self.cell + run.numbers.floats.len(), text.last().copied());
                if self.previous == Some(b'\n') {
                    self.start_line(visit)?;
                }
            }
            self.push_all(&piece.text[done..], visit)?;
        }
        Ok(())
    }

    fn push_all(&mut self, bytes: &[u8], visit: &mut impl FnMut(Token) -> Result<()>) -> Result<()> {
        for &byte in bytes {
            if byte == b'\r' {
                self.returns += 1;
                continue;
            }
            let returns = std::mem::take(&mut self.returns);
            let line_ends = if byte == b'\n' { 1 } else { returns };
            (0..line_ends).try_for_each(|_| self.end_line(visit))?;
            if byte != b'\n' {
                self.push(byte, visit)?;
            }
        }
        Ok(())
    }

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
        self.start_line(visit)
    }

    #[inline(always)]
    fn start_line(&mut self, visit: &mut impl FnMut(Token) -> Result<()>) -> Result<()> {
        (self.cell, self.previous, self.has_just_closed) = (0, None, false);
        visit(Token::LineEnd(std::mem::take(&mut self.line)))
    }
}
