//! A top-level list of named entries: `inputs`, `attributes` or `outputs`.

use std::collections::HashMap;
use std::sync::Arc;

use super::yaml::{Document, Node};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Source, Span};
use crate::rule::canonical_dtype;
use crate::words::{excerpt, grouped};

/// Every rule sees every input and attribute, so the work grows with the product of the sections.
const MOST_ENTRIES: usize = 1000;

/// The entries that could be read, and the first reason why one could not.
#[derive(Debug)]
pub(super) struct Section<T> {
    pub entries: Vec<T>,
    positions: HashMap<String, usize>,
    pub fault: Option<Error>,
}

/// One entry as it was written.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub name: String,
    pub node: Node,
    /// Such as `inputs[0]`.
    path: String,
    pub source: Arc<Source>,
}

/// One edit at most, since `inputs` and `outputs` are themselves near each other.
fn is_slip_for(name: &str, key: &str) -> bool {
    name.len() <= key.len() + 1 && strsim::osa_distance(&name.to_lowercase(), key) <= 1
}

impl<T> Section<T> {
    pub(super) fn read(document: &Document, key: &str, mut read: impl FnMut(Entry) -> Result<T>) -> Self {
        let mut section = Self { entries: Vec::new(), positions: HashMap::new(), fault: None };
        let source = &document.source;
        let Some(list) = document.root.get(key) else {
            let is_meant = |name: &str| (name, key) == ("attrs", "attributes") || is_slip_for(name, key);
            let mut names = document.root.entries().unwrap_or_default().iter().map(|(name, _)| name);
            section.fault = names.find(|name| name.as_str().is_some_and(is_meant)).map(|name| {
                let message = format!("{} is not a section of a spec", name.describe());
                bad_spec(source, name.span, key, message, &format!("did you mean `{key}`?"))
            });
            return section;
        };
        let Some(nodes) = list.items() else {
            let message = format!("`{key}` must be a list, not {}", list.describe());
            section.fault = Some(bad_spec(source, list.span, key, message, "start each entry with `- name: NAME`"));
            return section;
        };
        if nodes.len() > MOST_ENTRIES {
            let message = format!("`{key}` is past the limit of {} entries", grouped(MOST_ENTRIES as u64));
            let fault = Error::new(Reason::LimitExceeded, message).at(source, nodes[MOST_ENTRIES].span);
            section.fault = Some(fault.with_fix("declare many tensors of one kind as a `tensor_list`"));
            return section;
        }
        for (index, node) in nodes.iter().enumerate() {
            let path = format!("{key}[{index}]");
            let entry = match node.get("name").and_then(|name| Some((name.text()?, name.span))) {
                Some((name, span)) if section.positions.contains_key(&name) => {
                    let message = format!("two entries of `{key}` are called `{}`", excerpt(&name));
                    Err(bad_spec(source, span, &path, message, "rename or remove one"))
                }
                Some((name, _)) => {
                    let entry = Entry { name: name.clone(), node: node.clone(), path, source: source.clone() };
                    read(entry).map(|entry| (name, entry))
                }
                None if section.fault.is_some() => continue,
                None => Err(bad_spec(source, node.span, &path, format!("`{path}` has no name"), "add `name: NAME`")),
            };
            match entry {
                Ok((name, entry)) => {
                    section.positions.insert(name, section.entries.len());
                    section.entries.push(entry);
                }
                Err(fault) => drop(section.fault.get_or_insert(fault)),
            }
        }
        section
    }

    /// The entries, if all of them could be read.
    pub(super) fn complete(&self) -> Result<&[T]> {
        self.fault.clone().map_or(Ok(&self.entries), Err)
    }

    /// Goes on with the entries that could be read, unless a limit is what stood in the way.
    pub(super) fn forgive(&mut self) -> Result<()> {
        self.fault.take().filter(|fault| fault.reason() == Reason::LimitExceeded).map_or(Ok(()), Err)
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }
}

impl Entry {
    pub(super) fn get(&self, key: &str) -> Option<&Node> {
        self.node.get(key)
    }

    pub(super) fn word(&self, key: &str) -> Option<&str> {
        self.get(key)?.written()
    }

    pub(super) fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(Node::as_bool).unwrap_or(false)
    }

    /// The distinct names in `dtype_set`, or in `dtype` for short, each in its usual spelling if it has one.
    pub(super) fn dtype_set(&self) -> Vec<String> {
        // `dtype` may also be a note, or a type variable such as `T`.
        let is_dtype = |node: &Node| node.written().and_then(canonical_dtype).is_some();
        let names_dtypes =
            |node: &&Node| is_dtype(node) || node.items().is_some_and(|items| items.iter().all(is_dtype));
        let nodes = self
            .get("dtype_set")
            .or(self.get("dtype").filter(names_dtypes))
            .map_or(&[][..], |set| set.items().unwrap_or(std::slice::from_ref(set)));
        let mut seen = std::collections::HashSet::new();
        let names = nodes.iter().filter_map(Node::written).map(|name| canonical_dtype(name).unwrap_or(name));
        names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
    }

    /// Whether a field path lies within this entry.
    pub(super) fn owns(&self, field_path: &str) -> bool {
        field_path.starts_with(&self.path)
    }

    /// The value of `key`, or the name if there is none.
    pub(super) fn span_of(&self, key: &str) -> Span {
        self.get(key).or(self.get("name")).map_or(self.node.span, |node| node.span)
    }

    /// Places a finding at `span`, as being about this entry's `field`.
    pub(super) fn place_at(&self, field: &str, span: Span, finding: Diagnostic) -> Diagnostic {
        Diagnostic { field_path: Some(format!("{}.{field}", self.path)), ..finding.at(&self.source, span) }
    }

    pub(super) fn place(&self, field: &str, finding: Diagnostic) -> Diagnostic {
        self.place_at(field, self.span_of(field), finding)
    }
}

fn bad_spec(source: &Arc<Source>, span: Span, path: &str, message: String, fix: &str) -> Error {
    let finding = Diagnostic::error(Reason::BadSpec.id(), message).with_fix(fix.to_owned()).at(source, span);
    Error::caused_by(Reason::BadSpec, Diagnostic { field_path: Some(path.to_owned()), ..finding })
}

/// An error under `shape_closure.`.
pub(super) fn shape_error(code: &str, message: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
    Diagnostic::error(format!("shape_closure.{code}"), message).with_fix(fix.into())
}
