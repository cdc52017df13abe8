//! The conditions that a case must meet: `global_constraints`, and the limits of attributes that depend on the call.
//!
//! The format allows prose among them. A text that looks like code and cannot be evaluated is a mistake, and no prose.

use std::cell::LazyCell;

use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result, did_you_mean, nearest};
use crate::dtype::Dtype;
use crate::formula::{Arguments, Dialect, Formula, Limits, Settings};
use crate::operator::Rejection;
use crate::spec::{Spec, is_plain_limit};
use crate::words::reads_as_prose;
use crate::yaml::{Field, quoted};

#[derive(Default)]
pub(super) struct Constraints<'a> {
    checks: Vec<Constraint<'a>>,
    pub equations: Vec<Equation<'a>>,
    /// The first text that was meant to be checked, and cannot be.
    pub mistake: Option<Error>,
}

/// A symbol that must equal an expression, or be a multiple of it.
pub(super) struct Equation<'a> {
    pub symbol: &'a str,
    value: Formula,
    is_multiple: bool,
}

struct Constraint<'a> {
    formula: Formula,
    field: Field<'a>,
    needs: Needs,
}

/// How much of a call must be known to check a constraint.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    Sizes,
    Inputs,
    Outputs,
}

pub(super) const SETTINGS: Settings = Settings {
    limits: Limits { memory: 1 << 30, steps: 10_000, operations: 1 << 28 },
    sample: None,
    partial_sum: None,
    seed: None,
    variant: None,
};

const MAX_CONSTRAINTS: usize = 400;
const IF_PROSE: &str = "if it is only a remark, move it to `shape_constraints.notes`";

/// The expression in a text, or `None` for prose. `known` are the names that it may read.
fn expression(spec: &Spec, known: &[&str], field: &Field, text: &str) -> Result<Option<Formula>> {
    let (problem, fix) = match Formula::parse(text.trim(), Dialect::Constraint) {
        Ok(formula) if formula.ends_in_expression() => {
            let is_output = |name: &str| !known.contains(&name) && spec.declared.outputs.has(name);
            let Some(name) =
                formula.free_names().find(|name| !known.contains(name) && !is_output(name)).map(str::to_owned)
            else {
                return Ok(Some(formula));
            };
            // The whole format may name the sizes of an output, and those follow from the inputs.
            if formula.free_names().any(is_output) {
                return Ok(None);
            }
            (format!("`{name}` is no symbol of an input, no input and no attribute"), did_you_mean(&name, known))
        }
        // It gives a name to something, for the prose around it.
        Ok(formula)
            if formula.result_name().is_none_or(|name| nearest(name, known).is_none() && !known.contains(&name)) =>
        {
            return Ok(None);
        }
        Ok(_) => ("it is an assignment".to_owned(), "write `==` to compare".to_owned()),
        Err(error) => (error.message().to_owned(), "write it as a Python expression, such as `N % 8 == 0`".to_owned()),
    };
    let code = text.split('#').next().unwrap_or_default();
    let mut words = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let names_something = words.any(|word| known.iter().any(|own| own.eq_ignore_ascii_case(word)));
    let has_operator = code.contains(|sign| "=<>%≤≥≠∈＝＜＞".contains(sign)) || code.contains("None");
    if reads_as_prose(code) || !(has_operator || names_something && code.contains(['(', '[', '{'])) {
        return Ok(None);
    }
    let message = format!("the constraint {} cannot be checked: {problem}", quoted(text.trim()));
    Err(field.error(Reason::NotGenerated, message, format!("{fix}; {IF_PROSE}").replace("?; if", "? If")))
}

impl<'a> Constraints<'a> {
    pub(super) fn read(spec: &'a Spec) -> Self {
        let mut symbols: Vec<&str> =
            spec.inputs().unwrap_or_default().iter().flat_map(|input| input.symbols()).collect();
        symbols.sort_unstable();
        symbols.dedup();
        let known: Vec<&str> =
            symbols.iter().copied().chain(spec.input_names()).chain(spec.declared.attributes.names()).collect();
        let mut constraints = Self::default();
        let mut add = |field: &Field<'a>, text: &str| match expression(spec, &known, field, text) {
            Ok(Some(_)) if constraints.checks.len() == MAX_CONSTRAINTS => {
                let message = format!("there are more than {MAX_CONSTRAINTS} constraints");
                constraints.mistake.get_or_insert(field.error(Reason::LimitExceeded, message, "join some with `and`"));
                false
            }
            Ok(Some(formula)) => {
                let needs = match formula.free_names().any(|name| spec.declared.inputs.has(name)) {
                    _ if formula.free_names().any(|name| !known.contains(&name)) => Needs::Outputs,
                    true => Needs::Inputs,
                    false => Needs::Sizes,
                };
                constraints.checks.push(Constraint { formula, field: field.clone(), needs });
                true
            }
            Ok(None) => false,
            Err(error) => (constraints.mistake.get_or_insert(error), false).1,
        };
        let mut equations = Vec::new();
        for field in spec.root().at("shape_constraints.global_constraints").items().take(4 * MAX_CONSTRAINTS) {
            // A sentence of explanation may follow an expression after a semicolon.
            for text in field.text().splitn(16, ';').filter(|text| add(&field, text)) {
                let Some((left, right)) = text.split_once("==").map(|(left, right)| (left.trim(), right.trim())) else {
                    continue;
                };
                let (symbol, value, is_multiple) = match left.split_once('%') {
                    Some((symbol, divisor)) if right == "0" => (symbol.trim(), divisor, true),
                    _ if symbols.contains(&left) => (left, right, false),
                    _ => (right, left, false),
                };
                let value =
                    expression(spec, &known, &field, value).ok().flatten().filter(|_| symbols.contains(&symbol));
                equations.extend(value.map(|value| Equation { symbol, value, is_multiple }));
            }
        }
        for attribute in spec.declared.attributes.iter() {
            let limits = attribute.constraint();
            for (limit, relation) in limits.limits().into_iter().zip([">=", ">", "<=", "<"]) {
                if !is_plain_limit(limit) {
                    add(limit, &format!("np.array({}) {relation} {}", attribute.name(), limit.text()));
                }
            }
        }
        Self { equations, ..constraints }
    }

    pub(super) fn reads(&self, name: &str) -> bool {
        self.checks.iter().any(|check| check.formula.reads(name))
    }

    /// Checks those with these needs. One that cannot be evaluated for this case, as when it
    /// reads an absent input, does not apply to it.
    pub(super) fn check(
        &self,
        context: &Context,
        needs: Needs,
        scope: impl Fn() -> Arguments<'static>,
    ) -> Result<(), Rejection> {
        let (mut checks, scope) = (self.checks.iter().filter(|check| check.needs == needs), LazyCell::new(scope));
        let Some(Constraint { field, .. }) = checks.find(|check| matches!(check.holds(context, &scope), Ok(false)))
        else {
            return Ok(());
        };
        let message = format!("the constraint {} does not hold", field.quoted());
        Err(Rejection::Illegal(field.error(Reason::NotGenerated, message, "give `test_values` that meet it")))
    }

    /// An error for each one that can be evaluated for none of these calls.
    pub(super) fn unusable(
        &self,
        context: &Context,
        mut scopes: impl Iterator<Item = Arguments<'static>>,
    ) -> Vec<Error> {
        let mut open: Vec<_> =
            self.checks.iter().filter(|check| check.needs != Needs::Outputs).map(|check| (check, None)).collect();
        while !open.is_empty()
            && let Some(scope) = scopes.next()
        {
            open.retain_mut(|(check, error)| {
                *error = check.holds(context, &scope).err();
                error.is_some()
            });
        }
        open.into_iter().filter_map(|(_, error)| error).collect()
    }
}

impl Equation<'_> {
    /// The size that meets it, in place of `size`.
    pub(super) fn solve(&self, context: &Context, scope: &Arguments, size: u64) -> u64 {
        let value = self.value.value(context, scope, &SETTINGS).ok().filter(|value| value.len() == 1);
        let value = value
            .map(|value| value.get(0).to_f64())
            .filter(|value| value.fract() == 0.0 && (1.0..1e12).contains(value));
        value.map_or(size, |value| if self.is_multiple { size.next_multiple_of(value as u64) } else { value as u64 })
    }
}

impl Constraint<'_> {
    fn holds(&self, context: &Context, scope: &Arguments) -> Result<bool> {
        let problem = match self.formula.value(context, scope, &SETTINGS) {
            Ok(result) if result.dtype == Dtype::Bool => {
                return Ok(result.iter().all(|holds| holds.to_f64() != 0.0));
            }
            Ok(result) => format!("it gives {}, and not true or false", result.dtype),
            Err(error) => error.message().to_owned(),
        };
        let message = format!("the constraint {} cannot be checked: {problem}", self.field.quoted());
        Err(self.field.error(Reason::NotGenerated, message, format!("correct it; {IF_PROSE}")))
    }
}
