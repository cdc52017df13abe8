//! YAML as a tree of typed values that remember where they were written.
//!
//! [`outline`] finds the spans and enforces the limits. Only then does `deserialize` let `serde_yaml` see the text.
//! Read a mapping with a [`FieldReader`], so that the keys that nothing read can be reported.

mod deserialize;
mod field;
mod node;
mod offsets;
mod outline;
mod reader;
pub(crate) mod write;

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Error, Reason, Result, Source, Span};
use crate::files;
use crate::words::DisplayEscaped;
pub(crate) use field::{Field, quoted};
pub(crate) use node::Node;
pub(crate) use reader::{FieldReader, Unread};

/// The size of the largest YAML file that is read.
pub(crate) const MAX_MIB: u64 = 4;

/// One YAML document, with aliases and merges resolved.
#[derive(Debug, Clone)]
pub(crate) struct Document {
    pub source: Arc<Source>,
    pub root: Node,
}

impl Document {
    /// Reads a file whose root is a mapping.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        Self::parse_mapping(&path.display_escaped(), &files::read_text(path, MAX_MIB)?)
    }

    /// Reads a file whose root is a mapping, or that is empty.
    pub(crate) fn load_or_empty(path: &Path) -> Result<Self> {
        let document = Self::parse(&path.display_escaped(), &files::read_text(path, MAX_MIB)?)?;
        if document.root.is_null() { Ok(document) } else { Self::require_mapping(document) }
    }

    pub(crate) fn parse_mapping(name: &str, text: &str) -> Result<Self> {
        Self::require_mapping(Self::parse(name, text)?)
    }

    fn require_mapping(document: Self) -> Result<Self> {
        let root = &document.root;
        if root.entries().is_some() {
            return Ok(document);
        }
        let problem =
            if root.is_null() { "is empty".to_owned() } else { format!("holds {}, not a mapping", root.describe()) };
        Err(bad_yaml(&document.source, root.span, &problem)
            .with_fix("write `key: value` lines at the top level, or check that it is the right file"))
    }

    /// The root, as the field that all paths start from.
    pub(crate) fn root_field(&self) -> Field<'_> {
        Field::new(&self.source, &self.root, String::new())
    }

    /// Reads a text with any root. An empty one is null.
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() };
        // Text copied from a web page has no-break spaces, which YAML would take for part of a word.
        let text = if text.contains('\u{a0}') { text.replace('\u{a0}', " ") } else { text };
        let source = Arc::new(Source::new(name, text));
        if source.text.len() as u64 > MAX_MIB << 20 {
            return Err(Error::new(Reason::LimitExceeded, format!("{name} is past the limit of {MAX_MIB} MiB"))
                .with_fix("check that it is the right text"));
        }
        let root = match outline::read(&source)? {
            Some(outline) => deserialize::read(&source, outline)?,
            None => Node::null(Span::default()),
        };
        Ok(Self { source, root })
    }
}

/// An error whose message is the document's name followed by `problem`.
fn bad_yaml(source: &Arc<Source>, span: Span, problem: &str) -> Error {
    Error::new(Reason::BadSpec, format!("{} {problem}", source.name)).at(source, span)
}

/// A syntax error at one character. A tab in that line's indentation is the likelier cause, so it is named instead.
fn syntax_error(source: &Arc<Source>, offset: usize, cause: &str, fix: &str) -> Error {
    let text = &source.text;
    let offset = text.floor_char_boundary(offset);
    let line_start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let mut indentation = text[line_start..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'-'));
    let tab = indentation.position(|byte| byte == b'\t').map(|column| line_start + column);
    match tab.or(text[offset..].starts_with('\t').then_some(offset)) {
        Some(tab) => bad_yaml(source, Span::new(tab, tab + 1), "has a tab where YAML allows only spaces")
            .with_fix("replace the tab with spaces"),
        None => {
            let span = Span::new(offset, text.ceil_char_boundary(offset + 1));
            bad_yaml(source, span, &format!("is not valid YAML: {cause}")).with_fix(fix)
        }
    }
}

#[cfg(test)]
mod tests;
