//! Finds the tensors and the numbers in a saved object, and names each by its path, such as `layers.0`.
//!
//! Whatever holds a tensor becomes a member. If it cannot be read, opening it gives the error.

use std::fmt::Write;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use super::Storages;
use super::pickle::{Id, Object, Pickle, Value};
use super::rebuild::{DenseTensor, sizes};
use crate::diagnostic::{Error, Reason, Result};
use crate::formats::{Content, MAX_MEMBERS, Member, Role, json, too_many_members};
use crate::words::excerpt;

const MAX_DEPTH: usize = 64;
/// Of values visited and of bytes in names and numbers. A value that is referred to twice counts twice.
const MAX_STEPS: usize = 1 << 26;
/// How many elements the views of one file may show beyond those that it stores.
const MAX_REPEATED_ELEMENTS: u64 = 1 << 32;

const AS_TENSOR: &str = "save `torch.as_tensor(value)`";

/// Functions that rebuild what cannot be read, with what that is and what to save instead.
const REFUSED: &[(&str, &str, &str)] = &[
    ("_rebuild_sparse_tensor", "a sparse tensor", "save `tensor.to_dense()`"),
    ("_rebuild_qtensor", "a quantized tensor", "save `tensor.int_repr()` or `tensor.dequantize()`"),
    ("_rebuild_meta_tensor_no_storage", "a meta tensor, which has no values", "run on a real device"),
    ("_rebuild_nested_tensor", "a nested tensor", "save `list(tensor.unbind())`"),
    ("_rebuild_wrapper_subclass", "a tensor subclass that wraps others", "save the plain tensors that it holds"),
    ("_rebuild_npu_tensor", "a tensor in an NPU's own layout", "save `tensor.cpu()`"),
    ("_reconstruct", "a numpy array", AS_TENSOR),
    ("_frombuffer", "a numpy array", AS_TENSOR),
    ("scalar", "a numpy scalar", AS_TENSOR),
];

pub(super) fn members(path: &Path, pickle: &Pickle, storages: &Storages) -> Result<Vec<Member>> {
    let holds_tensor = holders_of_tensors(pickle);
    let mut search = Search { path, pickle, storages, holds_tensor, members: Vec::new(), steps: 0, repeated: 0 };
    search.visit(pickle.root, &Place { name: None, depth: 0, role: Role::Tensor })?;
    Ok(search.members)
}

/// Whether calling this makes an array whose values lie in no storage.
fn makes_array(global: &str) -> bool {
    let (package, name) = (global.split('.').next().unwrap_or_default(), last_part(global));
    match package {
        "numpy" => matches!(name, "_reconstruct" | "_frombuffer" | "scalar" | "_mareconstruct"),
        "array" => true,
        _ => package.starts_with("torch") && (name.starts_with("_rebuild_") || name == "_load_from_bytes"),
    }
}

fn last_part(global: &str) -> &str {
    global.rsplit('.').next().unwrap_or_default()
}

/// For each value, whether it is a tensor or leads to one. Values may refer to each other in circles.
fn holders_of_tensors(pickle: &Pickle) -> Vec<bool> {
    let ids = || 0..pickle.len() as Id;
    let mut parents: Vec<(Id, Id)> =
        ids().flat_map(|parent| pickle.children(parent).into_iter().map(move |child| (child, parent))).collect();
    parents.sort_unstable();
    let is_tensor = |&id: &Id| match pickle.get(id) {
        Value::Persistent(_) => true,
        Value::Object(object) => pickle.global(object.callable).is_some_and(makes_array),
        _ => false,
    };
    let (mut pending, mut holds): (Vec<Id>, _) = (ids().filter(is_tensor).collect(), vec![false; pickle.len()]);
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut holds[id as usize], true) {
            let own = parents[parents.partition_point(|&(child, _)| child < id)..].iter();
            pending.extend(own.take_while(|&&(child, _)| child == id).map(|&(_, parent)| parent));
        }
    }
    holds
}

#[derive(Clone)]
struct Place {
    /// `None` at the top.
    name: Option<String>,
    depth: usize,
    /// `Extra` among the attributes of a tensor.
    role: Role,
}

impl Place {
    fn below(&self, key: impl std::fmt::Display) -> Self {
        let name = self.name.as_ref().map_or_else(|| key.to_string(), |name| format!("{name}.{key}"));
        Self { name: Some(name), depth: self.depth + 1, role: self.role }
    }

    /// For what a wrapper holds, which keeps the wrapper's name.
    fn inside(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }
}

struct Search<'a> {
    path: &'a Path,
    pickle: &'a Pickle<'a>,
    storages: &'a Storages,
    holds_tensor: Vec<bool>,
    members: Vec<Member>,
    steps: usize,
    repeated: u64,
}

impl Search<'_> {
    fn visit(&mut self, id: Id, place: &Place) -> Result<()> {
        self.spend(1 + place.name.as_ref().map_or(0, String::len), place.depth)?;
        if !self.holds_tensor[id as usize] {
            let mut text = String::new();
            if place.role == Role::Extra {
                return Ok(());
            } else if self.write_numbers(id, place.depth, &mut text)?.is_some() {
                let open = move |_, label: &Path| json::parse(label, &text).map(Content::Lists);
                return self.add(&Place { role: Role::Extra, ..place.clone() }, None, open);
            }
        }
        match self.pickle.get(id) {
            Value::Sequence(items) => self.visit_sequence(items, place),
            Value::Dict(items) => self.visit_dict(items, place),
            Value::Object(object) => self.visit_object(id, object, place),
            Value::Persistent(_) => self.refuse(place, "a storage, which has no shape", "save the tensor itself"),
            Value::Set(_) if self.holds_tensor[id as usize] => {
                self.refuse(place, "a set of tensors, which have no order", "save a list or a dict")
            }
            _ => Ok(()),
        }
    }

    fn visit_sequence(&mut self, items: &[Id], place: &Place) -> Result<()> {
        items.iter().enumerate().try_for_each(|(index, &item)| self.visit(item, &place.below(index)))
    }

    fn visit_dict(&mut self, items: &[Id], place: &Place) -> Result<()> {
        if let Some((tensor, shape)) = self.bytes_with_shape(items) {
            let start = Some(tensor.start());
            return self.add(place, start, move |file, label| tensor.open_as_bytes(file, label, shape.clone()));
        }
        for (index, &[key, value]) in items.as_chunks().0.iter().enumerate() {
            self.spend(1, place.depth)?;
            match self.key_text(key, place.depth)? {
                Some(key) => self.visit(value, &place.below(key))?,
                None if self.holds_tensor[key as usize] || self.holds_tensor[value as usize] => {
                    self.refuse(&place.below(index), "under a key that gives it no name", "use strings as keys")?
                }
                None => {}
            }
        }
        Ok(())
    }

    /// A tuple of keys is joined as a path is.
    fn key_text(&mut self, key: Id, depth: usize) -> Result<Option<String>> {
        let text = match self.pickle.get(key) {
            Value::Text(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
            Value::Int(number) => Some(number.to_string()),
            Value::Float(number) => Some(format!("{number:?}")),
            Value::Bool(truth) => Some(if *truth { "True" } else { "False" }.to_owned()),
            Value::Global(name) => Some(name.to_string()),
            Value::Sequence(parts) => {
                self.spend(1, depth)?;
                let parts = parts.iter().map(|&part| self.key_text(part, depth + 1));
                parts.collect::<Result<Option<Vec<_>>>>()?.map(|parts| parts.join("."))
            }
            _ => None,
        };
        self.spend(text.as_ref().map_or(0, String::len), depth).map(|()| text)
    }

    fn visit_object(&mut self, id: Id, object: &Object, place: &Place) -> Result<()> {
        let callable = self.pickle.global(object.callable).unwrap_or("object");
        let arguments = self.pickle.sequence(object.arguments).unwrap_or_default();
        let is_dict = matches!(callable, "collections.OrderedDict" | "collections.defaultdict");
        if is_dict && !self.holds_tensor[object.arguments as usize] {
            self.visit_dict(&object.items, place)?;
            return self.visit_attributes(&object.state, place);
        }
        // A named tuple's fields count even if all are numbers.
        if !self.holds_tensor[id as usize] {
            return if object.is_new { self.visit_sequence(arguments, place) } else { Ok(()) };
        }
        // Something else could hide in an object that was changed after it was made.
        match (object.items.is_empty() && object.state.is_empty(), arguments) {
            (true, _) if makes_array(callable) => self.visit_rebuilt(callable, arguments, place),
            (true, [fields, ..]) if callable.starts_with("torch.return_types.") => self.visit(*fields, &place.inside()),
            (true, fields) if object.is_new => self.visit_sequence(fields, place),
            _ => self.refuse_call(callable, place),
        }
    }

    fn visit_rebuilt(&mut self, function: &str, arguments: &[Id], place: &Place) -> Result<()> {
        match (last_part(function), arguments) {
            (name @ ("_rebuild_tensor" | "_rebuild_tensor_v2" | "_rebuild_tensor_v3"), _) => {
                let Some(tensor) = DenseTensor::new(self.pickle, self.storages, name.ends_with("v3"), arguments) else {
                    return self.refuse(place, "damaged, or its storage is missing", "save or copy the file again");
                };
                self.repeated = self.repeated.saturating_add(tensor.repeated_elements());
                if self.repeated > MAX_REPEATED_ELEMENTS {
                    let predicate = "has views that repeat its values past the limit of 2^32 elements";
                    return Err(Error::in_file(Reason::LimitExceeded, self.path, predicate)
                        .with_fix("save the tensors as they are before `expand`"));
                }
                self.add(place, Some(tensor.start()), move |file, label| tensor.open(file, label))
            }
            ("_rebuild_parameter" | "_rebuild_device_tensor_from_cpu_tensor", [tensor, ..]) => {
                self.visit(*tensor, &place.inside())
            }
            ("_rebuild_parameter_with_state", &[tensor, _, _, state]) => {
                self.visit(tensor, &place.inside())?;
                self.visit_attributes(&[state], place)
            }
            ("_rebuild_from_type_v2" | "_rebuild_from_type", &[inner, _, arguments, state]) => {
                self.spend(1, place.depth)?;
                let (inner, arguments) = (self.pickle.global(inner), self.pickle.sequence(arguments));
                self.visit_rebuilt(inner.unwrap_or("object"), arguments.unwrap_or_default(), &place.inside())?;
                self.visit_attributes(&[state], place)
            }
            _ => self.refuse_call(function, place),
        }
    }

    /// Tensors among these, such as a weight's scale, are compared if the other side has their names.
    fn visit_attributes(&mut self, states: &[Id], place: &Place) -> Result<()> {
        let place = Place { role: Role::Extra, ..place.inside() };
        states.iter().try_for_each(|&state| self.visit(state, &place))
    }

    /// How CANN's ops-test-kit saves a type that PyTorch lacks.
    fn bytes_with_shape(&self, items: &[Id]) -> Option<(DenseTensor, Vec<u64>)> {
        let pairs: &[[Id; 2]; 2] = items.as_chunks().0.try_into().ok()?;
        let value = |key| pairs.iter().find(|pair| self.pickle.text(pair[0]) == Some(key)).map(|pair| pair[1]);
        let Value::Object(call) = self.pickle.get(value("ttk_raw_bytes")?) else { return None };
        self.pickle.global(call.callable).filter(|name| name.ends_with("._rebuild_tensor_v2"))?;
        let tensor = DenseTensor::new(self.pickle, self.storages, false, self.pickle.sequence(call.arguments)?)?;
        Some(tensor).filter(DenseTensor::is_plain_bytes).zip(sizes(self.pickle, value("ttk_shape")?))
    }

    /// Writes a number, or evenly nested lists of numbers, as JSON. Returns how deep they lie, and `None` for all else.
    fn write_numbers(&mut self, id: Id, depth: usize, text: &mut String) -> Result<Option<usize>> {
        let before = text.len();
        // Writing to a string cannot fail.
        let _ = match *self.pickle.get(id) {
            Value::Bool(truth) => write!(text, "{truth}"),
            Value::Int(number) if i64::try_from(number).is_ok() => write!(text, "{number}"),
            Value::Int(number) => write!(text, "{:?}", number as f64),
            Value::Float(number) => write!(text, "{number:?}"),
            Value::Sequence(ref items) => {
                self.spend(1, depth)?;
                text.push('[');
                let mut rank = None;
                for &item in items {
                    match self.write_numbers(item, depth + 1, text)? {
                        Some(own) if own == *rank.get_or_insert(own) => text.push(','),
                        _ => return Ok(None),
                    }
                }
                text.push(']');
                return Ok(rank.map(|rank| rank + 1));
            }
            _ => return Ok(None),
        };
        self.spend(text.len() - before, depth).map(|()| Some(0))
    }

    fn refuse_call(&mut self, callable: &str, place: &Place) -> Result<()> {
        match REFUSED.iter().find(|(name, ..)| makes_array(callable) && *name == last_part(callable)) {
            Some((_, what, fix)) => self.refuse(place, what, fix),
            None => self.refuse(
                place,
                &format!(
                    "an object of the class `{}`, whose tensors cannot be read without running code",
                    excerpt(callable)
                ),
                "save tensors, or dicts and lists of them, such as `model.state_dict()` or `vars(value)`",
            ),
        }
    }

    fn refuse(&mut self, place: &Place, what: &str, fix: &'static str) -> Result<()> {
        let predicate = format!("is {what}");
        self.add(place, None, move |_, label| Err(Error::unreadable(label, &predicate).with_fix(fix)))
    }

    fn add(
        &mut self,
        place: &Place,
        start: Option<u64>,
        open: impl Fn(File, &Path) -> Result<Content> + Send + Sync + 'static,
    ) -> Result<()> {
        if self.members.len() == MAX_MEMBERS {
            return Err(too_many_members(self.path));
        }
        let start = start.unwrap_or(u64::MAX - self.members.len() as u64);
        self.members.push(Member { name: place.name.clone(), role: place.role, start, open: Arc::new(open) });
        Ok(())
    }

    fn spend(&mut self, steps: usize, depth: usize) -> Result<()> {
        self.steps += steps;
        let predicate = match () {
            _ if depth > MAX_DEPTH => "nests containers past the limit of 64 levels, or has one that holds itself",
            _ if self.steps > MAX_STEPS => "has names and numbers that are past the limit of 64 MiB when written out",
            _ => return Ok(()),
        };
        Err(Error::in_file(Reason::LimitExceeded, self.path, predicate).with_fix("save a flat dict of tensors"))
    }
}
