//! Parses Python within limits, and walks its syntax tree. Nothing here runs Python.
//!
//! Every span counts bytes from the start of the Python text. When the text is a YAML value, the `yaml` module maps
//! such a span to its place in the file.

mod parse;
mod tree;

pub(crate) use parse::{MAX_DEPTH, SyntaxError, SyntaxErrorKind, parse};
pub(crate) use rustpython_parser::ast;
pub(crate) use tree::{Walk, binary_chain, children, dotted_name, span_of, walk};
