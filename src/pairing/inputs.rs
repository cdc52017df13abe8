//! The tensors and attributes of one call of an operator, gathered for its formula.

use std::collections::HashSet;
use std::sync::Arc;

use crate::diagnostic::{Error, Flag, Reason, Result, by_front_end, did_you_mean};
use crate::discover::{DeclaredType, Entry, Listing, TypeHints, UserHint, header_of, infer_alone};
use crate::formats::Role;
use crate::formula::{Argument, Arguments, Limits};
use crate::reference::{Function, Reference};
use crate::spec::{Binding, Inputs, PlacedFormula, Spec};
use crate::words::natural_order;

/// The input tensors, each with the name of its input. The members of a list have one name.
#[derive(Clone, Default)]
pub(crate) struct InputTensors {
    pub named: Vec<(String, Entry)>,
    /// The inputs that are lists even if they have one member, where no spec says so.
    pub lists: Vec<String>,
}

impl std::fmt::Debug for InputTensors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.named.iter().map(|(name, entry)| (name, entry.label()))).finish()
    }
}

impl InputTensors {
    /// The tensors of a folder or a container, paired with a spec's inputs by name.
    pub(crate) fn in_listing(mut listing: Listing, spec: Option<&Spec>, reason: Reason) -> Result<Self> {
        listing.errors.pop().map_or(Ok(()), Err)?;
        listing.entries.retain(|entry| entry.role != Role::OnnxOutput);
        listing.admit_unless_held(|entry| match spec {
            Some(spec) => entry.role != Role::Text && entry.names().any(|name| spec.declared.inputs.has(name.base())),
            None => matches!(entry.role, Role::OnnxInput | Role::Extra),
        });
        listing.entries.sort_by(|left, right| natural_order(left.name.as_str(), right.name.as_str()));
        let named = |entry: Entry| {
            let base = entry.name.base();
            let Some(spec) = spec else { return Ok((base.to_owned(), entry)) };
            let list = base.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches(['_', '.', '/']);
            let names = [
                Some(entry.name.as_str()),
                Some(base),
                entry.name_by_file.as_ref().map(|name| name.as_str()),
                Some(list),
            ];
            let name = names.into_iter().flatten().find(|name| spec.declared.inputs.has(name)).ok_or_else(|| {
                Error::in_file(reason, &entry.label(), "is none of the spec's inputs")
                    .with_fix(did_you_mean(base, spec.input_names()))
            })?;
            Ok((name.to_owned(), entry))
        };
        let named: Vec<(String, Entry)> = listing.entries.into_iter().map(named).collect::<Result<_>>()?;
        // With no spec, two tensors of one name would pass for a list.
        let mut seen = HashSet::new();
        if let Some((name, entry)) = named.iter().find(|(name, _)| spec.is_none() && !seen.insert(name)) {
            return Err(second_tensor(name, entry));
        }
        Ok(Self { named, lists: Vec::new() })
    }

    /// Adds the shape and the dtype in each header, where nothing else has given them. A given dtype outranks a header,
    /// since a file may carry bfloat16 as uint16.
    pub(crate) fn describe_in(&self, given: &Inputs) -> Result<Inputs> {
        let mut inputs = given.clone();
        for (name, entry) in &self.named {
            let (shape, dtype) = header_of(entry)?;
            let is_member =
                self.named.iter().filter(|(other, _)| other == name).nth(1).is_some() || entry.name.base() != name;
            if let Some(shape) = shape.filter(|_| !is_member || given.shapes_of(name).next().is_none()) {
                inputs = inputs.shape(name, shape);
            }
            if let Some(dtype) = dtype.filter(|_| given.dtypes_of(name).next().is_none()) {
                inputs = inputs.dtype(name, dtype);
            }
        }
        Ok(inputs)
    }

    pub(crate) fn open(&self, inputs: &Inputs, spec: Option<&Spec>) -> Result<Arguments<'static>> {
        let mut arguments: Arguments = Vec::new();
        for (name, entry) in &self.named {
            let position = arguments.iter().position(|(known, _)| known == name);
            let member = position.map_or(0, |position| arguments[position].1.tensors().len());
            fn hint<T>(value: T) -> UserHint<T> {
                UserHint { value, source: "what was given for the input", is_specific: true }
            }
            let hints = TypeHints {
                dtype: inputs.dtypes_of(name).nth(member).or(inputs.dtypes_of(name).last()).map(hint),
                shape: inputs.shapes_of(name).nth(member).map(|shape| hint(shape.to_vec())),
                ..TypeHints::default()
            };
            let declaration = spec.and_then(|spec| spec.declared.inputs.get(name));
            let declared = || {
                Ok(DeclaredType { dtypes: declaration.map(|input| input.dtypes()).unwrap_or_default(), shape: None })
            };
            let typed = infer_alone(
                entry,
                entry.open()?,
                &hints,
                declared,
                by_front_end(Some(format!("`--input-dtype {name}=DTYPE`")), None),
            )?;
            if !typed.has_stated_shape {
                return Err(Error::in_file(Reason::BadUsage, &entry.label(), "is a raw file, which has no shape")
                    .with_fix(format!(
                        "{}end its name with the shape, as in `{name}_float16_shape_2x8.bin`",
                        by_front_end(format!("pass --input {name}=SHAPE too, or "), String::new())
                    )));
            }
            match position.map(|position| &mut arguments[position].1) {
                Some(argument) => *argument = Argument::List([argument.tensors(), &[typed.tensor]].concat()),
                None if declaration.map_or(self.lists.contains(name), |input| input.is_list()) => {
                    arguments.push((name.clone(), Argument::List(vec![typed.tensor])))
                }
                None => arguments.push((name.clone(), Argument::Tensor(typed.tensor))),
            }
            if member > 0 && declaration.is_some_and(|input| !input.is_list()) {
                return Err(second_tensor(name, entry));
            }
        }
        Ok(arguments)
    }

    /// The formula's reference for a call of a spec's operator.
    pub(crate) fn reference(
        &self,
        (spec, binding): (&Spec, &Binding),
        code: Arc<PlacedFormula>,
        inputs: &Inputs,
        limits: Limits,
    ) -> Result<Reference> {
        let mut arguments = self.open(inputs, Some(spec))?;
        // An optional input with a shape is present, so the formula must not take it for absent.
        if let Some(name) = spec.input_names().find(|name| {
            code.formula.reads(name)
                && inputs.shapes_of(name).next().is_some()
                && self.named.iter().all(|(own, _)| own != name)
        }) {
            return Err(Error::usage(format!(
                "the formula needs the values of the input `{name}`, and has only its shape"
            ))
            .with_fix(format!(
                "pass {}; in a check, put the file in the case's inputs/",
                Flag::INPUT.keyed(name, "FILE")
            )));
        }
        arguments.extend(binding.attributes().map(|(name, value)| (name.to_owned(), Argument::Literal(value.clone()))));
        Reference::of_spec(spec, code, arguments, limits)
    }

    /// The same with no spec. Attributes then have the types that YAML gives them.
    pub(crate) fn bare_reference<'n>(
        &self,
        code: Arc<PlacedFormula>,
        inputs: &Inputs,
        wanted: impl IntoIterator<Item = &'n str>,
        limits: Limits,
    ) -> Result<Reference> {
        let mut arguments = self.open(inputs, None)?;
        for (name, value) in inputs.untyped_values()? {
            arguments.retain(|(known, argument)| *known != name || !argument.tensors().is_empty());
            if arguments.iter().any(|(known, _)| *known == name) {
                return Err(Error::usage(format!("`{name}` is given both as an input and as an attribute"))
                    .with_fix("keep one"));
            }
            arguments.push((name, Argument::Literal(value)));
        }
        Reference::of_formula(code, arguments, wanted, limits)
    }
}

fn second_tensor(name: &str, entry: &Entry) -> Error {
    Error::in_file(Reason::DuplicateTensor, &entry.label(), format!("is a second tensor for the input `{name}`"))
        .with_fix("keep one")
}

/// What a user says of the formula and its inputs, for `eval` and `compare`.
#[derive(Debug, Clone, Default)]
pub(crate) struct FormulaOptions {
    /// A formula to use in place of the spec's.
    pub text: Option<String>,
    /// Or a function, whose tensor arguments are the `tensors`.
    pub function: Option<Arc<dyn Function>>,
    /// From `--input NAME=FILE`.
    pub tensors: InputTensors,
    /// From `--inputs`.
    pub folder: Option<std::path::PathBuf>,
    pub limits: Limits,
}

/// One call, as the flags describe it.
pub(crate) struct CallInputs {
    pub tensors: InputTensors,
    pub inputs: Inputs,
}

impl FormulaOptions {
    pub(crate) fn is_given(&self) -> bool {
        self.text.is_some() || self.function.is_some()
    }

    /// `spec` is `None` unless it declares an operator.
    pub(crate) fn call(&self, given: &Inputs, spec: Option<&Spec>) -> Result<CallInputs> {
        let mut tensors = self.tensors.clone();
        if let Some(folder) = &self.folder {
            let found = InputTensors::in_listing(Listing::of(folder)?, spec, Reason::BadUsage)?;
            if found.named.is_empty() {
                return Err(Error::in_file(Reason::BadUsage, folder, "holds no input")
                    .with_fix("name the folder or the container of the input tensors"));
            }
            tensors.named.extend(
                found.named.into_iter().filter(|(name, _)| self.tensors.named.iter().all(|(own, _)| own != name)),
            );
        }
        Ok(CallInputs { inputs: tensors.describe_in(given)?, tensors })
    }

    /// `None` if neither the flags nor the spec give one.
    pub(crate) fn code(&self, spec: Option<&Spec>) -> Option<Result<Arc<PlacedFormula>>> {
        let own = self.text.as_ref().map(|text| PlacedFormula::from_text("--formula", text).map(Arc::new));
        own.or_else(|| spec?.formula())
    }
}
