//! The entries of `inputs`, `attributes` and `outputs` as they are written, including the malformed ones.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::vocabulary::named_enum;
use crate::diagnostic::{Diagnostic, Error, Reason, Source, Span};
use crate::dtype::Dtype;
use crate::rule::canonical_dtype;
use crate::words::with_commas;
use crate::yaml::{Document, Field, FieldReader, Node, quoted};

/// Every rule sees every input and attribute, so the work grows with the product of the lists' lengths.
const MAX_DECLARATIONS: usize = 1000;

/// Everything that a spec declares by name.
#[derive(Debug)]
pub(crate) struct Interface {
    pub inputs: Declarations,
    pub attributes: Declarations,
    pub outputs: Declarations,
}

/// One of the lists `inputs`, `attributes` and `outputs`.
#[derive(Debug, Default)]
pub(crate) struct Declarations {
    pub(super) key: &'static str,
    /// Every item of the list, even one that is not a mapping.
    pub(super) items: Vec<Declaration>,
    /// Why the list as a whole cannot be read.
    pub(super) error: Option<Error>,
    /// The first item of each name.
    positions: HashMap<String, usize>,
    /// False if the list is absent or malformed. A name that is not in it may then still be meant.
    is_complete: bool,
}

/// One input, attribute or output.
#[derive(Debug, Clone)]
pub(crate) struct Declaration {
    pub name: Option<String>,
    /// Such as `inputs[0]`.
    pub path: String,
    pub(super) node: Node,
    pub(super) source: Arc<Source>,
}

named_enum! {
    /// What kind of value an input or an output is.
    Role {
        Tensor = "tensor",
        TensorList = "tensor_list",
        Scalar = "scalar",
        AttributeAlias = "attribute_alias",
        State = "state",
    }
}

/// Whether a tensor is an input or an output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TensorSide {
    Input,
    Output,
}

impl Interface {
    pub(super) fn read(document: &Document) -> Self {
        let [inputs, attributes, outputs] =
            ["inputs", "attributes", "outputs"].map(|key| Declarations::read(document, key));
        Self { inputs, attributes, outputs }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.inputs.has(name) || self.attributes.has(name) || self.outputs.has(name)
    }

    /// Whether every name that a rule or a formula can use could be read.
    pub(crate) fn knows_every_argument(&self) -> bool {
        self.inputs.is_complete && self.attributes.is_complete
    }

    /// The inputs, and then the outputs.
    pub(crate) fn tensors(&self) -> impl Iterator<Item = &Declaration> {
        self.inputs.iter().chain(self.outputs.iter())
    }

    /// The tensor that `input.NAME` or `output.NAME` refers to.
    pub(crate) fn resolve_tensor(&self, reference: &str) -> Option<&Declaration> {
        match reference.split_once('.')? {
            ("input", name) => self.inputs.get(name),
            ("output", name) => self.outputs.get(name),
            _ => None,
        }
    }

    /// Every text that [`Interface::resolve_tensor`] resolves.
    pub(crate) fn tensor_references(&self) -> Vec<String> {
        let inputs = self.inputs.names().map(|name| format!("input.{name}"));
        inputs.chain(self.outputs.names().map(|name| format!("output.{name}"))).collect()
    }
}

impl Declarations {
    fn read(document: &Document, key: &'static str) -> Self {
        let source = &document.source;
        let unreadable = |error| Self { key, error, ..Self::default() };
        let Some(list) = document.root.get(key) else { return unreadable(misspelt_section(document, key)) };
        let Some(nodes) = list.items() else {
            let message = format!("`{key}` must be a list, not {}", list.describe());
            return unreadable(Some(bad_spec(source, list.span, key, message, "start each entry with `- name: NAME`")));
        };
        if let Some(first_extra) = nodes.get(MAX_DECLARATIONS) {
            let message = format!("`{key}` is past the limit of {} entries", with_commas(MAX_DECLARATIONS as u64));
            let error = Error::new(Reason::LimitExceeded, message).at(source, first_extra.span);
            return unreadable(Some(error.with_fix("declare many tensors of one kind as a `tensor_list`")));
        }
        let (mut items, mut positions) = (Vec::new(), HashMap::new());
        for (index, node) in nodes.iter().enumerate() {
            let name = node.get("name").and_then(Node::text);
            if let Some(name) = &name {
                positions.entry(name.clone()).or_insert(index);
            }
            items.push(Declaration {
                name,
                path: format!("{key}[{index}]"),
                node: node.clone(),
                source: source.clone(),
            });
        }
        let is_complete = items.iter().all(|item| item.name.is_some());
        Self { key, items, error: None, positions, is_complete }
    }

    /// The items that are mappings, even if a name is missing or repeated.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Declaration> {
        self.items.iter().filter(|item| item.node.entries().is_some())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.items.iter().filter_map(|item| item.name.as_deref())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Declaration> {
        self.positions.get(name).map(|&position| &self.items[position])
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    /// Whether the name is certainly not declared. That is never so while a part of the list cannot be read.
    pub(crate) fn lacks(&self, name: &str) -> bool {
        self.is_complete && !self.has(name)
    }
}

/// The error about a top-level key that is probably a typo of `key`.
fn misspelt_section(document: &Document, key: &str) -> Option<Error> {
    // Only one edit is allowed, because `inputs` and `outputs` are close to each other.
    let is_typo = |name: &str| name.len() <= key.len() + 1 && strsim::osa_distance(&name.to_lowercase(), key) <= 1;
    let means_key = |name: &str| (name, key) == ("attrs", "attributes") || is_typo(name);
    let (name, _) = document.root.entries()?.iter().find(|(name, _)| name.as_str().is_some_and(means_key))?;
    let message = format!("{} is not a section of a spec", name.describe());
    Some(bad_spec(&document.source, name.span, key, message, &format!("did you mean `{key}`?")))
}

pub(super) fn bad_spec(source: &Arc<Source>, span: Span, path: &str, message: String, fix: &str) -> Error {
    let error = Error::new(Reason::BadSpec, message).with_fix(fix).at(source, span);
    Error::caused_by(Reason::BadSpec, Diagnostic { field_path: Some(path.to_owned()), ..error.into() })
}

impl Declaration {
    pub(crate) fn field(&self) -> Field<'_> {
        Field::new(&self.source, &self.node, self.path.clone())
    }

    pub(crate) fn get(&self, key: &str) -> Field<'_> {
        self.field().get(key)
    }

    /// Follows keys that are joined by dots.
    pub(crate) fn at(&self, keys: &str) -> Field<'_> {
        self.field().at(keys)
    }

    /// A reader for an input or an output. The keys that both have already count as read.
    pub(super) fn tensor_reader(&self) -> FieldReader<'_> {
        let mut fields = self.field().reader();
        fields.mark_read(&["name", "role", "optional", "dtype_set", "dtype", "list_length"]);
        fields
    }

    /// The name, or an empty text if there is none.
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// The name for a message, or the path if there is no name.
    pub(crate) fn quoted_name(&self) -> String {
        quoted(self.name.as_deref().unwrap_or(&self.path))
    }

    /// `None` if the role is unknown. A role that is left out is `tensor`.
    pub(crate) fn role(&self) -> Option<Role> {
        self.get("role").written().map_or(Some(Role::Tensor), Role::named)
    }

    pub(crate) fn is_list(&self) -> bool {
        self.role() == Some(Role::TensorList)
    }

    pub(crate) fn is_optional(&self) -> bool {
        self.get("optional").is_true()
    }

    /// Whether `dtype_set` is not empty, and holds only integers and bools.
    pub(crate) fn holds_integers(&self) -> bool {
        let set = self.dtype_set();
        !set.is_empty() && set.iter().all(|dtype| dtype == "bool" || dtype.trim_start_matches('u').starts_with("int"))
    }

    /// The distinct names in `dtype_set`, or in `dtype` for short, each in its usual spelling if it has one.
    pub(super) fn dtype_set(&self) -> Vec<String> {
        // `dtype` may also be a note, or a type variable such as `T`.
        let is_dtype = |node: &Node| node.written().and_then(canonical_dtype).is_some();
        let names_dtypes =
            |node: &&Node| is_dtype(node) || node.items().is_some_and(|items| items.iter().all(is_dtype));
        let set = self.node.get("dtype_set").or(self.node.get("dtype").filter(names_dtypes));
        let nodes = set.map_or(&[][..], |set| set.items().unwrap_or(std::slice::from_ref(set)));
        let mut seen = HashSet::new();
        let names = nodes.iter().filter_map(Node::written).map(|name| canonical_dtype(name).unwrap_or(name));
        names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
    }

    /// The dtypes of [`Self::dtype_set`] that a tensor file can hold.
    pub(crate) fn dtypes(&self) -> Vec<Dtype> {
        self.dtype_set().iter().filter_map(|name| Dtype::from_name(name)).collect()
    }

    /// The span of the whole value of `key`, or of the name if `key` is absent.
    pub(super) fn span_of(&self, key: &str) -> Span {
        self.node.get(key).or(self.node.get("name")).unwrap_or(&self.node).span
    }

    /// Places a diagnostic at `span`, with the path of this declaration's `key`.
    pub(super) fn place_at(&self, key: &str, span: Span, diagnostic: Diagnostic) -> Diagnostic {
        Diagnostic { field_path: Some(format!("{}.{key}", self.path)), ..diagnostic.at(&self.source, span) }
    }

    pub(super) fn place(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        self.place_at(key, self.span_of(key), diagnostic)
    }
}
