//! Checks the given inputs and attributes against a spec, and builds the scope in which its rules run.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use super::attribute::Attribute;
use super::call::InputFact;
use super::constraint::format_literal;
use super::input::{DeclaredAxis, Input};
use super::section::Section;
use super::{Inputs, Spec};
use crate::diagnostic::{Diagnostic, Error, Flag, Result, RuleId, Severity, Span, did_you_mean};
use crate::rule::{Interval, Literal, Presence, Scope, ScopeInput, ShapeOutcome};
use crate::tensor::MAX_AXES;
use crate::words::{bracketed, counted, excerpt, series};

/// A spec together with what is known of one call.
#[derive(Debug)]
pub(crate) struct Binding<'a> {
    pub(super) spec: &'a Spec,
    pub(super) scope: Scope<'a>,
    /// Whether the call gives each attribute.
    pub(super) is_given: Vec<bool>,
    /// How the call differs from what the spec declares.
    pub diagnostics: Vec<Diagnostic>,
    /// For each attribute that breaks its constraint, its name and its position in `diagnostics`.
    pub(super) invalid_attributes: Vec<(&'a str, usize)>,
    /// What each output's shape rule gives, once that is asked for.
    pub(super) shape_outcomes: Vec<OnceLock<Arc<ShapeOutcome>>>,
}

/// Where a symbol first got a size.
struct FirstSize<'a> {
    input: &'a str,
    size: i64,
    span: Span,
}

impl Spec {
    pub(crate) fn bind(&self, given: &Inputs) -> Result<Binding<'_>> {
        let (inputs, attributes) = (self.inputs.complete()?, self.attributes.complete()?);
        let mut scope = Scope {
            inputs: self.scope_inputs(inputs, given)?,
            attributes: attributes
                .iter()
                .map(|attribute| (attribute.name.as_str(), attribute.default.clone()))
                .collect(),
            step_counter: None,
        };
        let mut is_given = vec![false; attributes.len()];
        for (name, value) in &given.attributes {
            let names = attributes.iter().map(|attribute| attribute.name.as_str());
            let position = self.position_in(&self.attributes, "attribute", name, names)?;
            scope.attributes[position].1 = attributes[position].value_of(value)?;
            is_given[position] = true;
        }
        let mut binding = Binding {
            spec: self,
            scope,
            is_given,
            diagnostics: Vec::new(),
            invalid_attributes: Vec::new(),
            shape_outcomes: vec![OnceLock::new(); self.outputs().len()],
        };
        let mut first_sizes = HashMap::new();
        for (input, tensor) in inputs.iter().zip(&binding.scope.inputs) {
            if let Some(diagnostic) = binding.check_length(input, tensor) {
                binding.diagnostics.push(diagnostic);
            }
            input.check(tensor, &mut first_sizes, &mut binding.diagnostics);
        }
        for (position, attribute) in attributes.iter().enumerate() {
            if let Some(diagnostic) = binding.check_attribute(attribute, position) {
                binding.invalid_attributes.push((&attribute.name, binding.diagnostics.len()));
                binding.diagnostics.push(diagnostic);
            }
        }
        Ok(binding)
    }

    fn scope_inputs<'a>(&self, inputs: &'a [Input], given: &Inputs) -> Result<Vec<ScopeInput<'a>>> {
        let unmentioned = if given.others_absent { Presence::Absent } else { Presence::Unknown };
        let blank = |input: &'a Input| ScopeInput {
            name: &input.name,
            is_list: input.is_list,
            presence: if input.optional { unmentioned } else { Presence::Present },
            declared: &input.own_dims,
            dtype_set: &input.dtype_set,
            ..ScopeInput::default()
        };
        let mut tensors: Vec<ScopeInput<'a>> = inputs.iter().map(blank).collect();
        for (name, fact) in &given.facts {
            let position = self.position_in(&self.inputs, "input", name, self.input_names())?;
            inputs[position].apply_fact(fact, &mut tensors[position])?;
        }
        // Unless a list has one dtype for each member, the last dtype that was given applies.
        for tensor in tensors.iter_mut().filter(|tensor| tensor.dtypes.len() != tensor.shapes.len()) {
            tensor.dtypes.drain(..tensor.dtypes.len().saturating_sub(1));
        }
        Ok(tensors)
    }

    /// The position of `name` in a section, or an error that suggests what was meant.
    fn position_in<'n, T>(
        &self,
        section: &Section<T>,
        kind: &str,
        name: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<usize> {
        section.position(name).ok_or_else(|| {
            let fix = match (self.inputs.position(name), self.attributes.position(name)) {
                (Some(_), _) => format!("it is an input: pass `{}`", Flag::INPUT.keyed(name, "SHAPE")),
                (_, Some(_)) => format!("it is an attribute: pass `{}`", Flag::ATTR.keyed(name, "VALUE")),
                _ => did_you_mean(name, names),
            };
            Error::usage(format!("{} declares no {kind} `{}`", self.source().name, excerpt(name))).with_fix(fix)
        })
    }
}

impl Input {
    fn apply_fact(&self, fact: &InputFact, tensor: &mut ScopeInput<'_>) -> Result<()> {
        let usage_error =
            |problem: &str, fix| Err(Error::usage(format!("the input `{}` {problem}", self.name)).with_fix(fix));
        match fact {
            InputFact::Absent if !self.optional => {
                return usage_error("is not optional", "give its shape, or do not name it");
            }
            InputFact::Absent if !tensor.shapes.is_empty() => {
                return usage_error("is both given and absent", "keep one of the two");
            }
            InputFact::Absent => {}
            InputFact::Dtype(dtype) => tensor.dtypes.push(dtype.name()),
            InputFact::Shape(shape) => {
                let Ok(shape) = shape.iter().map(|&size| i64::try_from(size)).collect::<Result<Vec<_>, _>>() else {
                    return usage_error("has a size of 2^63 or more", "check its shape");
                };
                match tensor.shapes.first().filter(|_| !self.is_list) {
                    Some(known) if *known == shape => {}
                    Some(known) => {
                        let problem = format!("is given as both {} and {}", bracketed(known), bracketed(shape));
                        return usage_error(&problem, "keep one; only a `tensor_list` takes several shapes");
                    }
                    None => tensor.shapes.push(shape),
                }
            }
        }
        tensor.presence = if matches!(fact, InputFact::Absent) { Presence::Absent } else { Presence::Present };
        Ok(())
    }

    /// What is wrong with one shape, whatever the other inputs are.
    pub(super) fn shape_error(&self, shape: Vec<i64>) -> Option<Diagnostic> {
        let mut found = Vec::new();
        self.check(&ScopeInput { shapes: vec![shape], ..ScopeInput::default() }, &mut HashMap::new(), &mut found);
        found.into_iter().find(Diagnostic::is_error)
    }

    fn check<'a>(
        &'a self,
        tensor: &ScopeInput<'_>,
        first_sizes: &mut HashMap<&'a str, FirstSize<'a>>,
        found: &mut Vec<Diagnostic>,
    ) {
        let name = &self.name;
        let is_unlisted =
            |dtype: &&&str| !self.dtype_set.is_empty() && !self.dtype_set.iter().any(|known| known == *dtype);
        if let Some(dtype) = tensor.dtypes.iter().find(is_unlisted) {
            let message = format!("`{name}` is {dtype}, which is not in its `dtype_set`");
            found.push(
                self.declaration
                    .place("dtype_set", mismatch(message, format!("use {}", series(&self.dtype_set, "or")))),
            );
        }
        for shape in &tensor.shapes {
            if self.ranks.contains(&shape.len()) {
                self.check_axes(shape, first_sizes, found);
                continue;
            }
            let field = if self.declaration.get("rank_range").exists() { "rank_range" } else { "shape" };
            let message =
                format!("`{name}` is {}, but its rank must be {}", bracketed(shape), ranks_in_words(&self.ranks));
            found.push(
                self.declaration
                    .place(field, mismatch(message, format!("give a shape like {}", self.describe_shape()))),
            );
        }
    }

    fn check_axes<'a>(
        &'a self,
        shape: &[i64],
        first_sizes: &mut HashMap<&'a str, FirstSize<'a>>,
        found: &mut Vec<Diagnostic>,
    ) {
        let Some(symbolic) = self.symbolic.as_ref().filter(|symbolic| symbolic.ranks().contains(&shape.len())) else {
            return;
        };
        let name = &self.name;
        for (axis, (declared, span)) in (shape.len() - symbolic.axes.len()..).zip(&symbolic.axes) {
            let size = shape[axis];
            let wanted = match declared {
                DeclaredAxis::Constant(constant) if *constant == size => continue,
                DeclaredAxis::Constant(constant) => constant.to_string(),
                DeclaredAxis::Symbol(symbol, range @ Interval { low, high }) if !range.contains(size) => {
                    format!("`{symbol}`, from {low} to {high}")
                }
                // The members of a list share a declaration, not their sizes.
                DeclaredAxis::Symbol(..) if self.is_list => continue,
                DeclaredAxis::Symbol(symbol, _) => {
                    let first = first_sizes.entry(symbol).or_insert(FirstSize { input: name, size, span: *span });
                    if first.size != size {
                        found.push(self.conflict(symbol, first, size, *span));
                    }
                    continue;
                }
            };
            let message = format!("`{name}` is {}, but its axis {axis} must be {wanted}", bracketed(shape));
            let diagnostic = mismatch(message, format!("give a shape like {}", self.describe_shape()));
            found.push(self.declaration.place_at("shape.symbolic", *span, diagnostic));
        }
    }

    fn conflict(&self, symbol: &str, first: &FirstSize<'_>, size: i64, span: Span) -> Diagnostic {
        let message = format!("`{symbol}` is {} in `{}`, but {size} in `{}`", first.size, first.input, self.name);
        let fix = "check both shapes; this is expected if an attribute transposes one of them";
        let diagnostic = Diagnostic { severity: Severity::Warning, ..RuleId::SymbolConflict.error(message, fix) };
        let placed = self.declaration.place_at("shape.symbolic", span, diagnostic);
        placed.with_label(first.span, format!("{} here", first.size)).with_label(span, format!("{size} here"))
    }
}

impl Binding<'_> {
    /// The value of each attribute, given or by default.
    pub(crate) fn attributes(&self) -> impl Iterator<Item = (&str, &Literal)> {
        self.scope.attributes.iter().map(|(name, value)| (*name, value))
    }

    fn check_length(&self, input: &Input, tensor: &ScopeInput<'_>) -> Option<Diagnostic> {
        let given = Some(tensor.shapes.len() as u64).filter(|&given| input.is_list && given > 0)?;
        let length = input.declaration.list_length()?.describe()?;
        (!self.declared_lengths(&input.declaration, |_| 0).ok()??.contains(&given)).then(|| {
            let message =
                format!("`{}` has {}, but its `list_length` is {length}", input.name, counted(given, "member"));
            input.declaration.place("list_length", mismatch(message, "give one shape for each member".into()))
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
                None => 0..=MAX_AXES,
            };
        let (name, value) = &self.scope.attributes[position];
        let demand = constraint.violation(value, ranks)?;
        let (verb, fix) = match is_given {
            true => ("is", format!("give `{name}` such a value")),
            false => ("defaults to", "correct the default or the constraint".to_owned()),
        };
        let message = format!("`{name}` {verb} {}, but it must {demand}", excerpt(&format_literal(value)));
        Some(attribute.declaration.place("machine_constraint", RuleId::AttributeOutOfRange.error(message, fix)))
    }
}

fn mismatch(message: String, fix: String) -> Diagnostic {
    RuleId::InputMismatch.error(message, fix)
}

fn ranks_in_words(ranks: &RangeInclusive<usize>) -> String {
    match (ranks.start(), ranks.end()) {
        (min, max) if min == max => min.to_string(),
        (min, max) => format!("from {min} to {max}"),
    }
}
