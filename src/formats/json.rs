//! Nested JSON lists of numbers.
//!
//! serde_json refuses the `NaN` and `Infinity` that Python writes, so this small grammar is read here.

use std::path::Path;

use super::{Content, Format, Reader, Role};
use crate::diagnostic::{Error, Reason, Result};
use crate::files;
use crate::tensor::{Leaf, MAX_AXES, Ragged, list_path_text};
use crate::words::excerpt;

pub(super) const FORMAT: Format = Format {
    extensions: &["json"],
    has_magic: |_| false,
    // An empty file may be a tensor that was lost.
    role: |_, head| match files::decode_text(head).0.chars().find(char::is_ascii_graphic) {
        Some('{' | '"' | 't' | 'f' | 'n') => None,
        Some('-' | '0'..='9') => Some(Role::Text),
        _ => Some(Role::Tensor),
    },
    reader: Reader::Single(|storage| Ragged::load(storage.label()).map(Content::Lists)),
};

impl Ragged {
    /// Reads a JSON file of nested lists.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        parse(path, &files::read_text(path, 1024)?)
    }

    /// Parses nested lists of numbers or bools, with `NaN` and `Infinity` as Python writes them.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_labelled_json("the text", text)
    }

    pub(crate) fn from_labelled_json(label: &str, text: &str) -> Result<Self> {
        parse(label.as_ref(), text.trim_start_matches('\u{feff}'))
    }
}

pub(super) fn parse(label: &Path, text: &str) -> Result<Ragged> {
    super::foreign::refuse_lfs_pointer(label, text.as_bytes())?;
    let mut parser =
        Parser { label, text, at: 0, path: Vec::new(), depths: Vec::new(), leaves: Vec::new(), rank: None };
    parser.value()?;
    if parser.peek().is_some() {
        return Err(parser.error("has more text after its value", "put all rows in one outer list"));
    }
    Ok(Ragged::new(label, parser.depths, parser.leaves))
}

struct Parser<'a> {
    label: &'a Path,
    text: &'a str,
    at: usize,
    /// The index of the current item in each open list.
    path: Vec<u64>,
    depths: Vec<Vec<u64>>,
    leaves: Vec<Leaf>,
    /// The depth of the numbers, once one has been seen.
    rank: Option<usize>,
}

const SAME_DEPTH: &str = "nest every number in the same number of lists";

impl Parser<'_> {
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while bytes.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(bytes[self.at])
    }

    fn value(&mut self) -> Result<()> {
        match self.peek() {
            Some(b'[') => self.list(),
            Some(_) => self.leaf(),
            None if self.path.is_empty() => Err(self.error("is empty", "write nested lists, such as [[1, 2], [3]]")),
            None => Err(self.cut_off()),
        }
    }

    fn list(&mut self) -> Result<()> {
        let depth = self.path.len();
        if depth == MAX_AXES {
            let predicate = format!("nests lists deeper than the limit of {MAX_AXES} levels");
            return Err(Error::in_file(Reason::LimitExceeded, self.label, predicate).with_fix("use fewer axes"));
        }
        if self.rank == Some(depth) {
            return Err(self.error("has a list where other items at that depth are numbers", SAME_DEPTH));
        }
        if self.depths.len() == depth {
            self.depths.push(vec![0]);
        }
        self.at += 1;
        let mut length = 0;
        // A comma may follow the last item, as in Python.
        while self.peek() != Some(b']') {
            self.path.push(length);
            self.value()?;
            match self.peek() {
                Some(b',') => self.at += 1,
                Some(b']') => {}
                Some(_) => {
                    return Err(self.error("lacks a comma or a `]` after the item", "separate items with commas"));
                }
                None => return Err(self.cut_off()),
            }
            self.path.pop();
            length += 1;
        }
        self.at += 1;
        let offsets = &mut self.depths[depth];
        offsets.push(offsets[offsets.len() - 1] + length);
        Ok(())
    }

    fn leaf(&mut self) -> Result<()> {
        let rest = &self.text[self.at..];
        let ends_word = |byte: u8| matches!(byte, b',' | b'[' | b']') || byte.is_ascii_whitespace();
        let word = &rest[..rest.bytes().position(ends_word).unwrap_or(rest.len())];
        let Some(leaf) = leaf_of(word) else {
            let found = match word.bytes().next() {
                Some(b'"' | b'\'') => format!("the string {}", excerpt(word)),
                Some(b'{') => "an object".to_owned(),
                Some(_) => format!("`{}`", excerpt(word)),
                None => "nothing".to_owned(),
            };
            let fix = "write only lists of numbers, true, false, NaN and Infinity, with no integer past 64 bits";
            return Err(self.error(&format!("has {found} instead of a number"), fix));
        };
        if self.depths.len() > self.path.len() {
            return Err(self.error("has a number where other items at that depth are lists", SAME_DEPTH));
        }
        self.rank = Some(self.path.len());
        self.leaves.push(leaf);
        self.at += word.len();
        Ok(())
    }

    fn cut_off(&self) -> Error {
        self.error("is cut off inside a list", "close every `[`, or save the file again")
    }

    fn error(&self, problem: &str, fix: &str) -> Error {
        let line = self.text.as_bytes()[..self.at].iter().filter(|&&byte| byte == b'\n').count() + 1;
        let place = list_path_text(self.path.iter().copied());
        Error::unreadable(self.label, format!("{problem}, at {place} (line {line})")).with_fix(fix)
    }
}

fn leaf_of(word: &str) -> Option<Leaf> {
    match word {
        "true" | "True" => Some(Leaf::Bool(true)),
        "false" | "False" => Some(Leaf::Bool(false)),
        _ if word.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'-' | b'+')) => {
            word.parse().map(Leaf::Int).or_else(|_| word.parse().map(Leaf::Unsigned)).ok()
        }
        _ => word.parse().map(Leaf::Float).ok(),
    }
}
