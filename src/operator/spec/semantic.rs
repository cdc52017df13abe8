//! `semantic_cases`: which optional inputs and outputs a call has, under a condition on its other arguments.

use super::SpecOperator;
use super::constraints::SETTINGS;
use crate::diagnostic::{Reason, Result, did_you_mean};
use crate::dtype::Dtype;
use crate::formula::{Argument, Arguments, Dialect, Formula};
use crate::operator::{Case, Rejection};
use crate::rule::Literal;
use crate::spec::vocabulary::Vocabulary;
use crate::spec::{Attribute, Spec, ValueType};
use crate::yaml::{Field, quoted};

pub(super) struct SemanticCase<'a> {
    field: Field<'a>,
    guard: Formula,
    /// Each name that the case decides on, and whether that tensor is there.
    pub inputs: Vec<(&'a str, bool)>,
    pub outputs: Vec<(&'a str, bool)>,
}

/// A guard reads `attr.k` and `input.x.dtype`. A formula has no such objects, so each becomes one variable.
fn flattened(guard: &str) -> String {
    let is_part = |letter: char| letter.is_alphanumeric() || "_.".contains(letter);
    let flatten = |word: &str| match word.starts_with("attr.") || word.starts_with("input.") {
        true => word.replace('.', "__"),
        false => word.to_owned(),
    };
    guard.trim().split_inclusive(|letter| !is_part(letter)).map(flatten).collect()
}

/// What a guard may read of a case.
fn facts(spec: &Spec, case: &Case) -> Arguments<'static> {
    let attributes = spec
        .declared
        .attributes
        .names()
        .map(|name| (format!("attr__{name}"), case.attribute(name).cloned().unwrap_or(Literal::None)));
    let inputs = spec.input_names().flat_map(|name| {
        let dtype = case.input(name).map(|input| input.dtype);
        [
            (format!("input__{name}__is_present"), Literal::Bool(dtype.is_some())),
            (format!("input__{name}__dtype"), dtype.map_or(Literal::None, |dtype| Literal::Text(dtype.name().into()))),
        ]
    });
    let bools = [true, false].map(|value| (value.to_string(), Literal::Bool(value)));
    attributes.chain(inputs).chain(bools).map(|(name, value)| (name, Argument::Literal(value))).collect()
}

/// Whether a dtype or an attribute can be this text.
fn may_occur(spec: &Spec, word: &str) -> bool {
    let has_value = |attribute: &Attribute| {
        let (text, is_text) =
            (Literal::Text(word.into()), matches!(attribute.value_type, ValueType::Text | ValueType::Any));
        is_text && attribute.choices().is_empty() || attribute.choices().contains(&text)
    };
    Vocabulary::Dtype.has(word)
        || Dtype::all().any(|dtype| dtype.name() == word)
        || spec.attributes().unwrap_or_default().iter().any(has_value)
}

impl<'a> SemanticCase<'a> {
    pub(super) fn read_all(spec: &'a Spec) -> Result<Vec<Self>> {
        let known = facts(spec, &Case::default());
        let read = |field: Field<'a>| {
            let when = field.get("when");
            let is_readable = |guard: &Formula| {
                guard.ends_in_expression() && guard.free_names().all(|name| known.iter().any(|(own, _)| own == name))
            };
            let guard = Formula::parse(&flattened(when.text()), Dialect::Constraint).ok().filter(is_readable);
            let guard = guard.ok_or_else(|| {
                let fix = "compare `attr.NAME`, `input.NAME.dtype` or `input.NAME.is_present` with a value";
                when.error(Reason::BadSpec, "this condition of `semantic_cases` cannot be read", fix)
            })?;
            if let Some(word) = when.text().split(['"', '\'']).skip(1).step_by(2).find(|word| !may_occur(spec, word)) {
                let message = format!(
                    "{} is no dtype's full name and no value of an attribute, so it never matches",
                    quoted(word)
                );
                return Err(when.error(Reason::BadSpec, message, "spell it as the input or the attribute does"));
            }
            let sides = [
                (&spec.declared.inputs, ["inputs.required", "inputs.forbidden"]),
                (&spec.declared.outputs, ["outputs.present", "outputs.absent"]),
            ];
            let [inputs, outputs] = sides.map(|(declared, paths)| {
                let lists = paths.into_iter().zip([true, false]);
                let members =
                    lists.flat_map(|(path, is_there)| field.at(path).items().map(move |name| (name, is_there)));
                let check = |(name, is_there): (Field<'a>, bool)| match declared.get(name.text()) {
                    Some(tensor) if is_there || tensor.is_optional() => Ok((name.text(), is_there)),
                    _ => {
                        let optional = declared.iter().filter(|own| own.is_optional()).map(|own| own.name());
                        let message = format!("{} is none of the optional tensors", name.quoted());
                        Err(name.error(Reason::BadSpec, message, did_you_mean(name.text(), optional)))
                    }
                };
                members.map(check).collect::<Result<Vec<_>>>()
            });
            Ok(Self { guard, inputs: inputs?, outputs: outputs?, field })
        };
        spec.root().get("semantic_cases").items().map(read).collect()
    }

    /// Rejects a case that has an input which this forbids, or lacks one that this requires.
    pub(super) fn check(&self, case: &Case) -> Result<(), Rejection> {
        let Some(&(name, is_wanted)) =
            self.inputs.iter().find(|(name, is_wanted)| case.input(name).is_some() != *is_wanted)
        else {
            return Ok(());
        };
        let message =
            format!("`semantic_cases` says that this call has {} `{name}`", if is_wanted { "a" } else { "no" });
        Err(Rejection::Illegal(self.field.get("when").error(Reason::NotGenerated, message, "make the two agree")))
    }
}

impl<'a> SpecOperator<'a> {
    /// Those whose conditions hold for this case.
    pub(super) fn semantic_cases_of(&self, case: &Case) -> Vec<&SemanticCase<'a>> {
        let scope = if self.semantic_cases.is_empty() { Vec::new() } else { facts(self.spec, case) };
        let applies = |own: &&SemanticCase| {
            let result = own.guard.value(self.context, &scope, &SETTINGS);
            result.is_ok_and(|result| result.len() == 1 && result.get(0).to_f64() != 0.0)
        };
        self.semantic_cases.iter().filter(applies).collect()
    }
}
