//! Holds given inputs and attributes against a spec, and makes them a scope for its rules.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::attribute::Attribute;
use super::constraint::show;
use super::given::Fact;
use super::input::{Declared, Input};
use super::list_length::ListLength;
use super::section::{Section, shape_error};
use super::{Inputs, Spec};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Span, did_you_mean};
use crate::rule::{Interval, Presence, Scope, Tensor};
use crate::tensor::MOST_AXES;
use crate::words::{bracketed, counted, excerpt, series};

/// A spec together with what is known of one call.
#[derive(Debug)]
pub(crate) struct Binding<'a> {
    pub(super) spec: &'a Spec,
    pub(super) scope: Scope<'a>,
    /// Whether the call gives each attribute.
    pub(super) is_given: Vec<bool>,
    /// `input_mismatch`, `attr_out_of_range` and `symbol_conflict`.
    pub diagnostics: Vec<Diagnostic>,
}

/// Where a symbol first got a size.
struct Sighting<'a> {
    input: &'a str,
    size: i64,
    span: Span,
}

impl Spec {
    pub(crate) fn bind(&self, given: &Inputs) -> Result<Binding<'_>> {
        let (inputs, attributes) = (self.inputs.complete()?, self.attributes.complete()?);
        let mut scope = Scope {
            inputs: self.tensors(inputs, given)?,
            attributes: attributes
                .iter()
                .map(|attribute| (attribute.name.as_str(), attribute.default.clone()))
                .collect(),
            meter: None,
        };
        let mut is_given = vec![false; attributes.len()];
        for (name, setting) in &given.settings {
            let names = attributes.iter().map(|attribute| attribute.name.as_str());
            let position = self.declared(&self.attributes, "attribute", name, names)?;
            scope.attributes[position].1 = attributes[position].value_of(setting)?;
            is_given[position] = true;
        }
        let mut binding = Binding { spec: self, scope, is_given, diagnostics: Vec::new() };
        let mut sightings = HashMap::new();
        for (input, tensor) in inputs.iter().zip(&binding.scope.inputs) {
            binding.diagnostics.extend(binding.check_length(input, tensor));
            input.check(tensor, &mut sightings, &mut binding.diagnostics);
        }
        for (position, attribute) in attributes.iter().enumerate() {
            binding.diagnostics.extend(binding.check_attribute(attribute, position));
        }
        Ok(binding)
    }

    fn tensors<'a>(&self, inputs: &'a [Input], given: &Inputs) -> Result<Vec<Tensor<'a>>> {
        let unmentioned = if given.others_absent { Presence::Absent } else { Presence::Unknown };
        let blank = |input: &'a Input| Tensor {
            name: &input.name,
            is_list: input.is_list,
            presence: if input.optional { unmentioned } else { Presence::Present },
            declared: &input.own,
            dtype_set: &input.dtype_set,
            ..Tensor::default()
        };
        let mut tensors: Vec<Tensor<'a>> = inputs.iter().map(blank).collect();
        for (name, fact) in &given.facts {
            let position = self.declared(&self.inputs, "input", name, self.input_names())?;
            inputs[position].learn(fact, &mut tensors[position])?;
        }
        for tensor in tensors.iter_mut().filter(|tensor| tensor.dtypes.len() != tensor.shapes.len()) {
            tensor.dtypes.drain(..tensor.dtypes.len().saturating_sub(1));
        }
        Ok(tensors)
    }

    fn declared<'n, T>(
        &self,
        section: &Section<T>,
        kind: &str,
        name: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<usize> {
        section.position(name).ok_or_else(|| {
            let fix = match (self.inputs.position(name), self.attributes.position(name)) {
                (Some(_), _) => format!("it is an input: pass `--input {name}=SHAPE`"),
                (_, Some(_)) => format!("it is an attribute: pass `--attr {name}=VALUE`"),
                _ => did_you_mean(name, names),
            };
            Error::usage(format!("{} declares no {kind} `{}`", self.source().name, excerpt(name))).with_fix(fix)
        })
    }
}

impl Input {
    fn learn(&self, fact: &Fact, tensor: &mut Tensor<'_>) -> Result<()> {
        let misuse =
            |predicate: &str, fix| Err(Error::usage(format!("the input `{}` {predicate}", self.name)).with_fix(fix));
        match fact {
            Fact::Absent if !self.optional => return misuse("is not optional", "give its shape, or do not name it"),
            Fact::Absent if !tensor.shapes.is_empty() => {
                return misuse("is both given and absent", "keep one of the two");
            }
            Fact::Absent => {}
            Fact::Dtype(dtype) => tensor.dtypes.push(dtype.name()),
            Fact::Shape(shape) => {
                let Ok(shape) = shape.iter().map(|&size| i64::try_from(size)).collect::<Result<Vec<_>, _>>() else {
                    return misuse("has a size of 2^63 or more", "check its shape");
                };
                match tensor.shapes.first().filter(|_| !self.is_list) {
                    Some(known) if *known == shape => {}
                    Some(known) => {
                        let predicate = format!("is given as both {} and {}", bracketed(known), bracketed(shape));
                        return misuse(&predicate, "keep one; only a `tensor_list` takes several shapes");
                    }
                    None => tensor.shapes.push(shape),
                }
            }
        }
        tensor.presence = if matches!(fact, Fact::Absent) { Presence::Absent } else { Presence::Present };
        Ok(())
    }

    /// What is wrong with one shape, whatever the other inputs are.
    pub(super) fn mismatch(&self, shape: Vec<i64>) -> Option<Diagnostic> {
        let mut found = Vec::new();
        self.check(&Tensor { shapes: vec![shape], ..Tensor::default() }, &mut HashMap::new(), &mut found);
        found.into_iter().find(Diagnostic::is_error)
    }

    fn check<'a>(
        &'a self,
        tensor: &Tensor<'_>,
        sightings: &mut HashMap<&'a str, Sighting<'a>>,
        found: &mut Vec<Diagnostic>,
    ) {
        let name = &self.name;
        let is_foreign =
            |dtype: &&&str| !self.dtype_set.is_empty() && !self.dtype_set.iter().any(|known| known == *dtype);
        if let Some(dtype) = tensor.dtypes.iter().find(is_foreign) {
            let message = format!("`{name}` is {dtype}, which is not in its `dtype_set`");
            found.push(
                self.entry.place("dtype_set", mismatch(message, format!("use {}", series(&self.dtype_set, "or")))),
            );
        }
        for shape in &tensor.shapes {
            if self.ranks.contains(&shape.len()) {
                self.check_axes(shape, sightings, found);
                continue;
            }
            let field = if self.entry.get("rank_range").is_some() { "rank_range" } else { "shape" };
            let message =
                format!("`{name}` is {}, but its rank must be {}", bracketed(shape), ranks_in_words(&self.ranks));
            found.push(self.entry.place(field, mismatch(message, format!("give a shape like {}", self.declared()))));
        }
    }

    fn check_axes<'a>(
        &'a self,
        shape: &[i64],
        sightings: &mut HashMap<&'a str, Sighting<'a>>,
        found: &mut Vec<Diagnostic>,
    ) {
        let Some(pattern) = self.pattern.as_ref().filter(|pattern| pattern.ranks().contains(&shape.len())) else {
            return;
        };
        let name = &self.name;
        for (axis, (declared, span)) in (shape.len() - pattern.axes.len()..).zip(&pattern.axes) {
            let size = shape[axis];
            let wanted = match declared {
                Declared::Constant(constant) if *constant == size => continue,
                Declared::Constant(constant) => constant.to_string(),
                Declared::Symbol(symbol, range @ Interval { low, high }) if !range.contains(size) => {
                    format!("`{symbol}`, from {low} to {high}")
                }
                // The members of a list share a declaration, not their sizes.
                Declared::Symbol(..) if self.is_list => continue,
                Declared::Symbol(symbol, _) => {
                    let first = sightings.entry(symbol).or_insert(Sighting { input: name, size, span: *span });
                    if first.size != size {
                        found.push(self.conflict(symbol, first, size, *span));
                    }
                    continue;
                }
            };
            let message = format!("`{name}` is {}, but its axis {axis} must be {wanted}", bracketed(shape));
            let finding = mismatch(message, format!("give a shape like {}", self.declared()));
            found.push(self.entry.place_at("shape.symbolic", *span, finding));
        }
    }

    fn conflict(&self, symbol: &str, first: &Sighting<'_>, size: i64, span: Span) -> Diagnostic {
        let message = format!("`{symbol}` is {} in `{}`, but {size} in `{}`", first.size, first.input, self.name);
        let fix = "check both shapes; this is expected if an attribute transposes one of them";
        let finding = Diagnostic { severity: Severity::Warning, ..shape_error("symbol_conflict", message, fix) };
        let placed = self.entry.place_at("shape.symbolic", span, finding);
        placed.with_label(first.span, format!("{} here", first.size)).with_label(span, format!("{size} here"))
    }
}

impl Binding<'_> {
    fn check_length(&self, input: &Input, tensor: &Tensor<'_>) -> Option<Diagnostic> {
        let given = Some(tensor.shapes.len() as u64).filter(|&given| input.is_list && given > 0)?;
        let length = ListLength::read(&input.entry)?;
        (!self.declared_lengths(&input.entry, |_| 0)?.contains(&given)).then(|| {
            let message =
                format!("`{}` has {}, but its `list_length` is {length}", input.name, counted(given, "member"));
            input.entry.place("list_length", mismatch(message, "give one shape for each member".into()))
        })
    }

    fn check_attribute(&self, attribute: &Attribute, position: usize) -> Option<Diagnostic> {
        let (constraint, is_given) = (attribute.constraint.as_ref()?, self.is_given[position]);
        let target = constraint.target.as_ref().and_then(|name| self.spec.inputs.position(name));
        let ranks =
            match target.map(|target| (&self.spec.inputs.entries[target], self.scope.inputs[target].shapes.first())) {
                Some((_, Some(shape))) if is_given => shape.len()..=shape.len(),
                // A default need only fit some rank, since a call of another rank may not use it.
                Some((input, _)) => input.ranks.clone(),
                None => 0..=MOST_AXES,
            };
        let (name, value) = &self.scope.attributes[position];
        let demand = constraint.breach(value, ranks)?;
        let (verb, fix) = match is_given {
            true => ("is", format!("give `{name}` such a value")),
            false => ("defaults to", "correct the default or the constraint".to_owned()),
        };
        let message = format!("`{name}` {verb} {}, but it must {demand}", excerpt(&show(value)));
        Some(attribute.entry.place("machine_constraint", shape_error("attr_out_of_range", message, fix)))
    }
}

fn mismatch(message: String, fix: String) -> Diagnostic {
    shape_error("input_mismatch", message, fix)
}

fn ranks_in_words(ranks: &RangeInclusive<usize>) -> String {
    match (ranks.start(), ranks.end()) {
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("from {least} to {most}"),
    }
}
