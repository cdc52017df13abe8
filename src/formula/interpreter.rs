//! Runs statements and expressions.

use std::collections::HashMap;

use super::array::Array;
use super::env::Env;
use super::error::{Result, invalid, unsupported};
use super::stored::overflowed;
use super::syntax::{Clause, Expr, ExprKind, Literal, Program, Statement, StatementKind};
use super::value::{SequenceKind, Slice, Value};
use super::{functions, operators};
use crate::diagnostic::{Flag, Span, did_you_mean};
use crate::dtype::{Dtype, Scalar};
use crate::words::{counted, series};

pub(super) struct Interpreter<'a> {
    pub env: &'a Env<'a>,
    pub variables: HashMap<String, Value>,
    /// The steps up to this place in the text overflow their dtype, since a later one may look for that.
    pub overflows_until: usize,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

/// Gives an error its place, and says what the operands were.
fn explain<T>(result: Result<T>, span: Span, operands: &[&Value]) -> Result<T> {
    result.map_err(|error| {
        error.with_operands(&series(operands.iter().map(|operand| operand.describe()), "and")).at(span)
    })
}

impl Interpreter<'_> {
    /// Returns the value of the last statement, if that is a bare expression. Only the `kept` variables are left.
    pub(super) fn run(&mut self, program: &Program, kept: &[&str]) -> Result<Option<Value>> {
        let mut last_mention: HashMap<&str, usize> = HashMap::new();
        for (number, (_, names)) in program.statements.iter().enumerate() {
            last_mention.extend(names.iter().map(|name| (name.as_str(), number)));
        }
        let mut last = None;
        for (number, (statement, names)) in program.statements.iter().enumerate() {
            match &statement.kind {
                StatementKind::Bare(expr) if number + 1 == program.statements.len() => {
                    last = Some(self.evaluate(expr)?)
                }
                _ => _ = self.execute(statement)?,
            }
            // This frees each intermediate array as soon as it is dead.
            for name in
                names.iter().filter(|name| last_mention[name.as_str()] == number && !kept.contains(&name.as_str()))
            {
                self.variables.remove(name);
            }
        }
        Ok(last)
    }

    fn block(&mut self, statements: &[Statement]) -> Result<Flow> {
        for statement in statements {
            match self.execute(statement)? {
                Flow::Next => {}
                jump => return Ok(jump),
            }
        }
        Ok(Flow::Next)
    }

    fn execute(&mut self, statement: &Statement) -> Result<Flow> {
        self.env.count_steps(1).map_err(|error| error.at(statement.span))?;
        match &statement.kind {
            StatementKind::Assign(targets, value) => {
                let value = self.evaluate(value)?;
                targets.iter().try_for_each(|target| self.assign(target, value.clone()))?;
            }
            StatementKind::Update(target, operator, operand) => {
                let (current, operand) = (self.evaluate(target)?, self.evaluate(operand)?);
                let updated = operators::update(self.env, *operator, &current, &operand);
                let updated = explain(updated, statement.span, &[&current, &operand])?;
                self.assign(target, self.within_range(updated, statement.span)?)?;
            }
            StatementKind::Bare(expr) => drop(self.evaluate(expr)?),
            StatementKind::Assert(condition) if !self.is_true(condition)? => {
                return Err(invalid("the assertion does not hold").at(condition.span));
            }
            StatementKind::If(condition, if_true, if_false) => {
                let branch = if self.is_true(condition)? { if_true } else { if_false };
                return self.block(branch);
            }
            StatementKind::For(target, source, body) => {
                let iterator = self.iterator(source)?;
                iterator.refuse_generator().map_err(|error| error.at(source.span))?;
                while let Some(item) = iterator.next_item(self.env).map_err(|error| error.at(source.span))? {
                    self.assign(target, item)?;
                    if self.block(body)? == Flow::Break {
                        break;
                    }
                }
            }
            StatementKind::Break => return Ok(Flow::Break),
            StatementKind::Continue => return Ok(Flow::Continue),
            StatementKind::Pass | StatementKind::Assert(_) => {}
        }
        Ok(Flow::Next)
    }

    /// The result of the step at `span`, after any overflow.
    fn within_range(&self, value: Value, span: Span) -> Result<Value> {
        match &value {
            Value::Array(array) if span.end <= self.overflows_until => {
                Ok(overflowed(self.env, array)?
                    .map_or(value.clone(), |new| Value::Array(new.possibly_a_view_of(array))))
            }
            _ => Ok(value),
        }
    }

    fn assign(&mut self, target: &Expr, value: Value) -> Result<()> {
        match &target.kind {
            ExprKind::Name(name) => {
                value.refuse_generator().map_err(|error| error.at(target.span))?;
                self.variables.insert(name.clone(), value);
            }
            ExprKind::Subscript(owner, subscript) => {
                let (owner, subscript) = (self.evaluate(owner)?, self.evaluate(subscript)?);
                explain(operators::set_item(self.env, &owner, &subscript, &value), target.span, &[&owner, &value])?;
            }
            ExprKind::Tuple(targets) => {
                let mut items = value.items(self.env).map_err(|error| error.at(target.span))?;
                let star = targets.iter().position(|target| matches!(target.kind, ExprKind::Starred(_)));
                if let Some((star, extra)) = star.zip((items.len() + 1).checked_sub(targets.len())) {
                    let rest = Value::list(items.drain(star..star + extra))?;
                    items.insert(star, rest);
                }
                if items.len() != targets.len() {
                    let (values, names) = (counted(items.len() as u64, "value"), counted(targets.len() as u64, "name"));
                    return Err(invalid(format!("{values} cannot be unpacked into {names}")).at(target.span));
                }
                targets.iter().zip(items).try_for_each(|(target, item)| self.assign(target, item))?;
            }
            ExprKind::Starred(inner) => self.assign(inner, value)?,
            _ => return Err(unsupported("assigning to this").at(target.span)),
        }
        Ok(())
    }

    fn is_true(&mut self, expr: &Expr) -> Result<bool> {
        self.evaluate(expr)?.is_true().map_err(|error| error.at(expr.span))
    }

    fn items(&mut self, expr: &Expr) -> Result<Vec<Value>> {
        self.evaluate(expr)?.items(self.env).map_err(|error| error.at(expr.span))
    }

    fn iterator(&mut self, expr: &Expr) -> Result<Value> {
        self.evaluate(expr)?.to_iterator().map_err(|error| error.at(expr.span))
    }

    /// Evaluates the items of a tuple, a list or a call, and spreads those with a `*`.
    fn spread(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            match &expr.kind {
                ExprKind::Starred(inner) => values.extend(self.items(inner)?),
                _ => values.push(self.evaluate(expr)?),
            }
        }
        Ok(values)
    }

    fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        self.env.count_steps(1).and_then(|()| self.value_of(expr)).map_err(|error| error.at(expr.span))
    }

    fn value_of(&mut self, Expr { span, kind }: &Expr) -> Result<Value> {
        let env = self.env;
        match kind {
            ExprKind::Literal(literal) => literal_value(env, literal),
            ExprKind::Name(name) => self.look_up(name),
            ExprKind::Attribute(owner, name) => functions::attribute(env, &self.evaluate(owner)?, name),
            ExprKind::Subscript(owner, subscript) => {
                let (owner, subscript) = (self.evaluate(owner)?, self.evaluate(subscript)?);
                explain(operators::get_item(env, &owner, &subscript), *span, &[&owner])
            }
            ExprKind::Slice([start, stop, step]) => {
                let mut part = |part: &Option<Box<Expr>>| {
                    let value = part.as_ref().map(|part| self.evaluate(part)).transpose()?;
                    value.filter(|value| !value.is_none()).map(|value| value.integer()).transpose()
                };
                Ok(Value::Slice(Slice { start: part(start)?, stop: part(stop)?, step: part(step)? }))
            }
            ExprKind::Tuple(items) => Value::tuple(self.spread(items)?),
            ExprKind::List(items) => Value::list(self.spread(items)?),
            ExprKind::Starred(_) => Err(invalid("`*` can only spread items into a call, a tuple or a list")),
            ExprKind::Unary(operator, operand) => {
                let operand = self.evaluate(operand)?;
                explain(operators::unary(env, *operator, &operand), *span, &[&operand])
            }
            ExprKind::Binary(first, operations) => {
                let mut left = self.evaluate(first)?;
                for (operator, right, span) in operations {
                    let right = self.evaluate(right)?;
                    let result = explain(operators::binary(env, *operator, &left, &right), *span, &[&left, &right])?;
                    left = self.within_range(result, *span)?;
                }
                Ok(left)
            }
            ExprKind::Compare(first, comparisons) => {
                let (mut left, mut result) = (self.evaluate(first)?, Value::Bool(true));
                for (operator, right) in comparisons {
                    if !result.is_true()? {
                        break;
                    }
                    let right = self.evaluate(right)?;
                    result = explain(operators::compare(env, *operator, &left, &right), *span, &[&left, &right])?;
                    left = right;
                }
                Ok(result)
            }
            ExprKind::Logic { stops_at, operands } => {
                let mut value = Value::Bool(!stops_at);
                for operand in operands {
                    if value.is_true()? == *stops_at {
                        break;
                    }
                    value = self.evaluate(operand)?;
                }
                Ok(value)
            }
            ExprKind::Choice { condition, if_true, if_false } => {
                let branch = if self.is_true(condition)? { if_true } else { if_false };
                self.evaluate(branch)
            }
            ExprKind::Call { function, arguments, keywords } => {
                if self.variables.contains_key(function.name) {
                    return Err(invalid(format!("`{}` is a variable here, so it cannot be called", function.name)));
                }
                let arguments = self.spread(arguments)?;
                let keywords = keywords.iter().map(|(name, value)| Ok((name.as_str(), self.evaluate(value)?)));
                let keywords = keywords.collect::<Result<Vec<_>>>()?;
                let result = function.call(env, &arguments, keywords);
                self.within_range(explain(result, *span, &arguments.iter().collect::<Vec<_>>())?, *span)
            }
            ExprKind::Comprehension { element, clauses, is_list } => {
                let (mut items, mut names) = (Vec::new(), Vec::new());
                clauses.iter().for_each(|clause| names_in(&clause.target, &mut names));
                let outer: Vec<_> = names.iter().map(|&name| (name, self.variables.get(name).cloned())).collect();
                self.comprehend(element, clauses, &mut items)?;
                for (name, value) in outer {
                    self.variables.remove(name);
                    self.variables.extend(value.map(|value| (name.to_owned(), value)));
                }
                if *is_list {
                    Value::list(items)
                } else {
                    Value::sequence(SequenceKind::Generated, items)?.to_iterator()
                }
            }
        }
    }

    fn look_up(&self, name: &str) -> Result<Value> {
        let python_type = || {
            ["bool", "int", "float", "complex"]
                .contains(&name)
                .then(|| Dtype::from_numpy_code(name).unwrap_or(Dtype::Bool))
        };
        self.variables.get(name).cloned().or_else(|| python_type().map(Value::Dtype)).ok_or_else(|| {
            let mut known: Vec<&String> = self.variables.keys().collect();
            known.sort();
            let fix = crate::diagnostic::nearest(name, &known).map_or_else(
                || {
                    format!(
                        "assign it first, or give it as `{}` or `{}`",
                        Flag::INPUT.keyed(name, "FILE"),
                        Flag::ATTR.keyed(name, "VALUE")
                    )
                },
                |_| did_you_mean(name, &known),
            );
            invalid(format!("`{name}` is not defined")).with_fix(fix)
        })
    }

    fn comprehend(&mut self, element: &Expr, clauses: &[Clause], items: &mut Vec<Value>) -> Result<()> {
        let [clause, inner @ ..] = clauses else { return self.evaluate(element).map(|item| items.push(item)) };
        let iterator = self.iterator(&clause.source)?;
        'items: while let Some(item) = iterator.next_item(self.env)? {
            self.assign(&clause.target, item)?;
            for condition in &clause.conditions {
                if !self.is_true(condition)? {
                    continue 'items;
                }
            }
            self.comprehend(element, inner, items)?;
        }
        Ok(())
    }
}

fn names_in<'a>(target: &'a Expr, names: &mut Vec<&'a str>) {
    match &target.kind {
        ExprKind::Name(name) => names.push(name),
        ExprKind::Starred(inner) => names_in(inner, names),
        ExprKind::Tuple(targets) => targets.iter().for_each(|target| names_in(target, names)),
        _ => {}
    }
}

fn literal_value(env: &Env, literal: &Literal) -> Result<Value> {
    Ok(match literal {
        Literal::None => Value::None,
        Literal::Ellipsis => Value::Ellipsis,
        Literal::Bool(value) => Value::Bool(*value),
        Literal::Int(value) => Value::Int(*value),
        Literal::Float(value) => Value::float(env, *value)?,
        Literal::Imaginary(value) => Array::constant(env, Dtype::Complex128, Scalar::Complex(0.0, *value))?.into(),
        Literal::Text(text) => Value::Text(text.clone()),
        Literal::Dtype(dtype) => Value::Dtype(*dtype),
    })
}
