//! The inputs, attributes or outputs that can be used: each has a name of its own, and could be read into its type.

use std::collections::HashMap;

use super::declarations::{Declaration, Declarations, bad_spec};
use crate::diagnostic::{Error, Reason, Result};
use crate::words::excerpt;

#[derive(Debug)]
pub(super) struct Section<T> {
    pub entries: Vec<T>,
    positions: HashMap<String, usize>,
    /// The first reason why a declaration is not among the entries.
    pub error: Option<Error>,
}

impl<T> Section<T> {
    pub(super) fn read(declarations: &Declarations, mut read: impl FnMut(&Declaration) -> Result<T>) -> Self {
        let mut section = Self { entries: Vec::new(), positions: HashMap::new(), error: declarations.error.clone() };
        for declaration in &declarations.items {
            match section.check_name(declaration, declarations.key).and_then(|()| read(declaration)) {
                Ok(entry) => {
                    section.positions.insert(declaration.name().to_owned(), section.entries.len());
                    section.entries.push(entry);
                }
                Err(error) => {
                    section.error.get_or_insert(error);
                }
            }
        }
        section
    }

    fn check_name(&self, declaration: &Declaration, key: &str) -> Result<()> {
        let Declaration { name, path, node, source } = declaration;
        match name {
            None => Err(bad_spec(source, node.span, path, format!("`{path}` has no name"), "add `name: NAME`")),
            Some(name) if self.positions.contains_key(name) => {
                let message = format!("two entries of `{key}` are called `{}`", excerpt(name));
                Err(bad_spec(source, declaration.span_of("name"), path, message, "rename or remove one"))
            }
            Some(_) => Ok(()),
        }
    }

    /// The entries, if all of them could be read.
    pub(super) fn complete(&self) -> Result<&[T]> {
        self.error.clone().map_or(Ok(&self.entries), Err)
    }

    /// Drops the error, so that the entries that could be read are used. An error about a limit is returned instead.
    pub(super) fn skip_unreadable(&mut self) -> Result<()> {
        match self.error.take() {
            Some(error) if error.reason() == Reason::LimitExceeded => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.position(name).map(|position| &self.entries[position])
    }
}
