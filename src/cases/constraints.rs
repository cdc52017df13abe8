//! `global_constraints`. Those that parse as expressions are evaluated, and the others are notes.

use super::Rejection;
use crate::context::Context;
use crate::diagnostic::Reason;
use crate::formula::{Argument, Arguments, Dialect, Formula, Limits, Settings};
use crate::rule::Literal;
use crate::spec::{AxisDomain, InputDomain, Spec};
use crate::yaml::Field;

pub(super) struct Constraints<'a> {
    /// Each with its place, and whether it reads a tensor.
    checks: Vec<(Formula, Field<'a>, bool)>,
    /// A symbol that must equal an expression, or if the flag is set, be a multiple of it.
    equations: Vec<(&'a str, Formula, bool)>,
}

const SETTINGS: Settings = Settings {
    limits: Limits { memory: 1 << 30, steps: 10_000, operations: 1 << 28 },
    rounding: None,
    partial_sum: None,
    seed: None,
};

impl<'a> Constraints<'a> {
    pub(super) fn read(spec: &'a Spec, inputs: &[InputDomain]) -> Self {
        const MAX_CONSTRAINTS: usize = 100;
        let is_symbol = |name: &str| {
            inputs
                .iter()
                .flat_map(|input| &input.axes)
                .any(|axis| matches!(axis, AxisDomain::Symbol(own, _) if *own == name))
        };
        let parse = |text: &str| {
            let formula = Formula::parse(text.trim(), Dialect::Constraint).ok().filter(Formula::ends_in_expression)?;
            let is_known =
                |name| is_symbol(name) || spec.declared.inputs.has(name) || spec.declared.attributes.has(name);
            let are_known = formula.free_names().all(is_known);
            are_known.then_some(formula)
        };
        let mut constraints = Self { checks: Vec::new(), equations: Vec::new() };
        let fields = spec.root().at("shape_constraints.global_constraints").items().take(MAX_CONSTRAINTS);
        // A sentence of explanation may follow an expression after a semicolon.
        for (field, text) in
            fields.flat_map(|field| field.text().split(';').take(4).map(move |text| (field.clone(), text)))
        {
            let Some(formula) = parse(text) else { continue };
            let reads_tensor = formula.free_names().any(|name| spec.declared.inputs.has(name));
            constraints.checks.push((formula, field, reads_tensor));
            let Some((left, right)) = text.split_once("==").map(|(left, right)| (left.trim(), right.trim())) else {
                continue;
            };
            let (symbol, expression, is_multiple) = match left.split_once('%') {
                Some((symbol, divisor)) if right == "0" => (symbol.trim(), divisor, true),
                _ if is_symbol(left) => (left, right, false),
                _ => (right, left, false),
            };
            constraints
                .equations
                .extend(parse(expression).filter(|_| is_symbol(symbol)).map(|formula| (symbol, formula, is_multiple)));
        }
        constraints
    }

    pub(super) fn reads(&self, name: &str) -> bool {
        self.checks.iter().any(|(formula, ..)| formula.reads(name))
    }

    /// Checks those that read a tensor, or else the others. One that cannot be evaluated is a note too.
    pub(super) fn check(&self, context: &Context, scope: Arguments, with_tensors: bool) -> Result<(), Rejection> {
        for (formula, field, _) in self.checks.iter().filter(|(.., reads_tensor)| *reads_tensor == with_tensors) {
            let Ok(result) = formula.value(context, &scope, &SETTINGS) else { continue };
            if result.dtype == crate::dtype::Dtype::Bool && result.values().iter().any(|holds| holds.to_f64() == 0.0) {
                let message = format!("the constraint {} does not hold", field.quoted());
                return Err(Rejection::Illegal(field.error(
                    Reason::NotGenerated,
                    message,
                    "give `test_values` that meet it",
                )));
            }
        }
        Ok(())
    }

    /// Changes sizes so that they meet the equations, which chance would seldom do.
    pub(super) fn solve(&self, context: &Context, symbols: &mut [(&str, u64)], attributes: &[(String, Literal)]) {
        for (symbol, formula, is_multiple) in &self.equations {
            let sizes = symbols.iter().map(|&(name, size)| (name.to_owned(), Literal::Int(size as i64)));
            let scope: Arguments =
                sizes.chain(attributes.iter().cloned()).map(|(name, value)| (name, Argument::Literal(value))).collect();
            let value = formula
                .value(context, &scope, &SETTINGS)
                .ok()
                .filter(|value| value.len() == 1)
                .map(|value| value.get(0).to_f64());
            let value = value.filter(|value| value.fract() == 0.0 && (1.0..1e12).contains(value));
            if let Some((value, (_, size))) = value.zip(symbols.iter_mut().find(|(name, _)| name == symbol)) {
                *size = if *is_multiple { size.next_multiple_of(value as u64) } else { value as u64 };
            }
        }
    }
}
