//! The structure of a document with the span of every node, checked against the limits and for duplicate keys.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::node::QuoteStyle;
use super::{bad_yaml, syntax_error};
use crate::diagnostic::{Error, Reason, Result, Source, Span};
use crate::words::{excerpt, with_commas};

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 1_000_000;
const MAX_EXPANDED_MIB: usize = 64;

pub(super) struct Outline {
    pub span: Span,
    /// The id that aliases know this node by, or 0.
    pub anchor: usize,
    pub kind: OutlineKind,
}

pub(super) enum OutlineKind {
    Alias(usize),
    Scalar { text: String, style: QuoteStyle, has_custom_tag: bool },
    Sequence(Vec<Outline>),
    Mapping(Vec<(Outline, Outline)>),
}

/// How large a node is once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    nodes: usize,
    bytes: usize,
    levels: usize,
}

/// Gives `None` for a text without a document.
pub(super) fn read(source: &Arc<Source>) -> Result<Option<Outline>> {
    let parser = Parser::new_from_str(&source.text);
    let mut reader = OutlineReader { source, parser, anchors: HashMap::new(), total: ExpandedSize::default() };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (Event::DocumentStart { .. }, span) if root.is_some() => {
                return Err(bad_yaml(source, span, "holds more than one YAML document")
                    .with_fix("remove this `---`, or move what follows it to a file of its own"));
            }
            (event, span) if event.is_node() => root = Some(reader.node(event, span, 0)?),
            _ => {}
        }
    }
}

struct OutlineReader<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, ExpandedSize>,
    /// Everything read so far. Its `levels` is the deepest level within the node being read.
    total: ExpandedSize,
}

impl<'a> OutlineReader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, Span::new(self.offset(&span.start), self.offset(&span.end)))),
            Some(Err(error)) => Err(self.describe_error(&error)),
            None => Err(syntax_error(self.source, usize::MAX, "it ends too early", "complete the last value")),
        }
    }

    fn offset(&self, marker: &Marker) -> usize {
        self.source.text.floor_char_boundary(marker.byte_offset().unwrap_or(marker.index()))
    }

    fn node(&mut self, event: Event<'a>, mut span: Span, level: usize) -> Result<Outline> {
        let before = self.total;
        self.total.levels = level;
        let anchor = event.anchor_id().unwrap_or(0);
        let kind = match event {
            Event::Alias { anchor_id, .. } => {
                let size = *self.anchors.get(&anchor_id).ok_or_else(|| {
                    bad_yaml(self.source, span, "has an alias inside the node that it names")
                        .with_fix("write the value out in place of the alias")
                })?;
                self.count(ExpandedSize { levels: level + size.levels, ..size }, span)?;
                OutlineKind::Alias(anchor_id)
            }
            Event::Scalar { value, style, tag, .. } => {
                self.count(ExpandedSize { nodes: 1, bytes: value.len(), levels: level }, span)?;
                let has_custom_tag = tag.is_some_and(|tag| tag.is_custom());
                OutlineKind::Scalar { text: value.into_owned(), style: style_of(style), has_custom_tag }
            }
            Event::MappingStart { .. } => {
                let mut children = self.children(&mut span, level + 1)?.into_iter();
                let entries: Vec<_> = std::iter::from_fn(|| children.next().zip(children.next())).collect();
                self.reject_duplicate_keys(&entries)?;
                OutlineKind::Mapping(entries)
            }
            _ => OutlineKind::Sequence(self.children(&mut span, level + 1)?),
        };
        if anchor != 0 {
            let ExpandedSize { nodes, bytes, levels } = self.total;
            let size =
                ExpandedSize { nodes: nodes - before.nodes, bytes: bytes - before.bytes, levels: levels - level };
            self.anchors.insert(anchor, size);
        }
        self.total.levels = self.total.levels.max(before.levels);
        Ok(Outline { span, anchor, kind })
    }

    /// Reads to the end of a collection, and stretches `span` over it.
    fn children(&mut self, span: &mut Span, level: usize) -> Result<Vec<Outline>> {
        self.count(ExpandedSize { nodes: 1, bytes: 0, levels: level }, *span)?;
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, end) => {
                    // A block collection ends at the next token, which may be many comments further on.
                    if matches!(self.source.text.get(end.start..end.end), Some("]" | "}")) {
                        span.end = span.end.max(end.end);
                    }
                    return Ok(children);
                }
                (event, place) if event.is_node() => {
                    let child = self.node(event, place, level)?;
                    span.end = span.end.max(child.span.end);
                    children.push(child);
                }
                _ => {}
            }
        }
    }

    fn count(&mut self, more: ExpandedSize, span: Span) -> Result<()> {
        self.total.nodes += more.nodes;
        self.total.bytes += more.bytes;
        self.total.levels = self.total.levels.max(more.levels);
        if self.total.levels > MAX_DEPTH {
            return Err(self.too_deep(span));
        }
        let limit = match self.total {
            ExpandedSize { nodes, .. } if nodes > MAX_NODES => format!("{} nodes", with_commas(MAX_NODES as u64)),
            ExpandedSize { bytes, .. } if bytes > MAX_EXPANDED_MIB << 20 => format!("{MAX_EXPANDED_MIB} MiB of text"),
            _ => return Ok(()),
        };
        let message = format!("{} is past the limit of {limit}, with its aliases expanded", self.source.name);
        Err(Error::new(Reason::LimitExceeded, message).at(self.source, span).with_fix("shorten or split the file"))
    }

    fn too_deep(&self, span: Span) -> Error {
        let message = format!("{} is nested past the limit of {MAX_DEPTH} levels", self.source.name);
        Error::new(Reason::LimitExceeded, message).at(self.source, span).with_fix("look for an unclosed bracket")
    }

    fn reject_duplicate_keys(&self, entries: &[(Outline, Outline)]) -> Result<()> {
        let mut seen = HashMap::with_capacity(entries.len());
        for (key, _) in entries {
            if let OutlineKind::Scalar { text, .. } = &key.kind
                && text != "<<"
                && let Some(first) = seen.insert(text, key.span)
            {
                let first_line = self.source.position(first.start).0;
                let problem = format!("has the duplicate key `{}`, first seen on line {first_line}", excerpt(text));
                let error = bad_yaml(self.source, key.span, &problem).with_fix("remove or rename one of the two");
                let diagnostic = error.diagnostic().clone().with_label(key.span, "again here");
                return Err(Error::caused_by(Reason::BadSpec, diagnostic.with_label(first, "first here")));
            }
        }
        Ok(())
    }

    fn describe_error(&self, error: &ScanError) -> Error {
        let mut offset = self.offset(error.marker());
        if matches!(error.kind(), ErrorKind::TabInPlainScalar) {
            // The parser points at the value before the tab.
            offset += self.source.text[offset..].find('\t').unwrap_or(0);
        }
        let fix = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return self.too_deep(Span::new(offset, offset)),
            ErrorKind::UnknownAnchor => "define the anchor with `&name` before this alias, or quote the text",
            ErrorKind::UnclosedQuotedScalar => "close the quotes",
            ErrorKind::UnclosedFlowCollection { .. }
            | ErrorKind::MismatchedFlowCollectionEnd { .. }
            | ErrorKind::UnexpectedEofFlowSequence
            | ErrorKind::UnexpectedEofFlowMapping => "close each `[` with `]` and each `{` with `}`",
            ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
                "check the indentation; a text that holds `: ` needs quotes or a `|` block"
            }
            _ => "check the indentation, brackets and quotes here and on the line before",
        };
        syntax_error(self.source, offset, &error.info(), fix)
    }
}

fn style_of(style: ScalarStyle) -> QuoteStyle {
    match style {
        ScalarStyle::Plain { .. } => QuoteStyle::Plain,
        ScalarStyle::SingleQuoted { .. } => QuoteStyle::SingleQuoted,
        ScalarStyle::DoubleQuoted { .. } => QuoteStyle::DoubleQuoted,
        _ => QuoteStyle::Block,
    }
}
