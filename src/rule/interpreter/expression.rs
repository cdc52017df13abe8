//! Expressions, in Python's order of evaluation.

use std::ops::ControlFlow;

use super::builtins::Arguments;
use super::sequence::SliceBounds;
use super::{Interpreter, Value};
use crate::diagnostic::Span;
use crate::rule::diagnostic::RunResult;
use crate::rule::syntax::{Clause, Collection, CompareOp, Expr, ExprKind, Function};

/// Takes each item of a comprehension, and may end it early.
type Sink<'s, M> = &'s mut dyn FnMut(&mut M, Value) -> RunResult<ControlFlow<()>>;

impl Interpreter<'_> {
    pub(super) fn eval(&mut self, expr: &Expr) -> RunResult<Value> {
        self.spend_steps(1).and_then(|()| self.eval_kind(&expr.kind, expr.span)).map_err(|stop| stop.at(expr.span))
    }

    pub(super) fn test(&mut self, expr: &Expr) -> RunResult<bool> {
        let value = self.eval(expr)?;
        self.truth(&value).map_err(|stop| stop.at(expr.span))
    }

    fn eval_kind(&mut self, kind: &ExprKind, span: Span) -> RunResult<Value> {
        match kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Name(slot) => self.variable(*slot),
            ExprKind::TensorField(owner, field) => {
                let owner = self.eval(owner)?;
                self.field(&owner, *field)
            }
            ExprKind::Index(parts) => {
                let (sequence, index) = (self.eval(&parts[0])?, self.eval(&parts[1])?);
                self.index(&sequence, &index)
            }
            ExprKind::Slice(parts) => {
                let (sequence, bounds) = self.slice_parts(parts)?;
                self.slice(&sequence, bounds)
            }
            ExprKind::Sequence(kind, parts) => {
                let items: Vec<Value> = self.expand_stars(parts)?.into_iter().map(|(item, _)| item).collect();
                self.record_second_fold(&items, span);
                self.sequence(*kind, items)
            }
            // Only `expand_stars` and `unpack` get a starred expression, and they expand it.
            ExprKind::Starred(inner) => self.eval(inner),
            ExprKind::Chain(first, steps) => steps.iter().try_fold(self.eval(first)?, |left, step| {
                let right = self.eval(&step.operand)?;
                self.operate(&left, step.operator, &right, step.span).map_err(|stop| stop.at(step.span))
            }),
            ExprKind::Signed(sign, operand) => {
                let operand = self.eval(operand)?;
                self.require_number(&operand)?;
                self.calculate(&Value::count(0), *sign, &operand)
            }
            ExprKind::Not(operand) => Ok(Value::Bool(!self.test(operand)?)),
            ExprKind::Logic { stop_value, operands } => self.logic(*stop_value, operands),
            ExprKind::Compare(first, steps) => self.comparisons(first, steps).map(Value::Bool),
            ExprKind::Conditional(parts) => {
                let chosen = if self.test(&parts[0])? { &parts[1] } else { &parts[2] };
                self.eval(chosen)
            }
            ExprKind::Comprehension(kind, item, clauses) => self.comprehension(*kind, item, clauses),
            ExprKind::Call(function, positional, keywords) => self.eval_call(*function, positional, keywords, span),
            ExprKind::Method(owner, method, positional) => {
                let owner = self.eval(owner)?;
                let arguments = self.arguments(positional, &[], span)?;
                self.call_method(&owner, *method, &arguments)
            }
            ExprKind::Invalid(diagnostic) => Err(diagnostic.clone().into()),
        }
    }

    pub(super) fn slice_parts(&mut self, [sequence, start, stop, step]: &[Expr; 4]) -> RunResult<(Value, SliceBounds)> {
        let sequence = self.eval(sequence)?;
        let mut bound = |expr: &Expr| match self.eval(expr)? {
            value if self.take_for_none(&value) => Ok(None),
            value => self.known_integer(&value, "a slice bound").map(Some).map_err(|stop| stop.at(expr.span)),
        };
        Ok((sequence, SliceBounds { start: bound(start)?, stop: bound(stop)?, step: bound(step)?.unwrap_or(1) }))
    }

    /// The items of a tuple or a list, or the arguments of a call, with each `*` expanded.
    fn expand_stars(&mut self, parts: &[Expr]) -> RunResult<Vec<(Value, Span)>> {
        let mut values = Vec::with_capacity(parts.len());
        for part in parts {
            let value = self.eval(part)?;
            if matches!(part.kind, ExprKind::Starred(_)) {
                let items = self.items(&value).map_err(|stop| stop.at(part.span))?;
                values.extend(items.into_iter().map(|item| (item, part.span)));
            } else {
                values.push((value, part.span));
            }
        }
        Ok(values)
    }

    fn logic(&mut self, stop_value: bool, operands: &[Expr]) -> RunResult<Value> {
        let mut value = Value::None;
        for (position, operand) in operands.iter().enumerate() {
            value = self.eval(operand)?;
            let is_last = position + 1 == operands.len();
            if is_last || self.truth(&value).map_err(|stop| stop.at(operand.span))? == stop_value {
                break;
            }
        }
        Ok(value)
    }

    fn comparisons(&mut self, first: &Expr, steps: &[(CompareOp, Expr)]) -> RunResult<bool> {
        let mut left = self.eval(first)?;
        for (comparison, operand) in steps {
            let right = self.eval(operand)?;
            if !self.compare(&left, *comparison, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn comprehension(&mut self, kind: Collection, item: &Expr, clauses: &[Clause]) -> RunResult<Value> {
        let mut items = Vec::new();
        let _ = self.generate(item, clauses, &mut |_, value| {
            items.push(value);
            Ok(ControlFlow::Continue(()))
        })?;
        self.sequence(kind, items)
    }

    fn generate(&mut self, item: &Expr, clauses: &[Clause], sink: Sink<'_, Self>) -> RunResult<ControlFlow<()>> {
        let Some((Clause { target, source, filters }, inner)) = clauses.split_first() else {
            let value = self.eval(item)?;
            return sink(self, value).map_err(|stop| stop.at(item.span));
        };
        let values = self.eval(source)?;
        'values: for value in self.items_without_folds(&values).map_err(|stop| stop.at(source.span))? {
            self.assign(target, value, source.span)?;
            for filter in filters {
                if !self.test(filter)? {
                    continue 'values;
                }
            }
            if self.generate(item, inner, sink)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn eval_call(
        &mut self,
        function: Function,
        positional: &[Expr],
        keywords: &[(&'static str, Expr)],
        span: Span,
    ) -> RunResult<Value> {
        // `all` and `any` leave the rest of a generator unevaluated, and that rest might fail.
        if let (Function::All | Function::Any, [only]) = (function, positional)
            && let ExprKind::Comprehension(Collection::Iterator, item, clauses) = &only.kind
        {
            let stop_value = function == Function::Any;
            let ending = self.generate(item, clauses, &mut |this, value| {
                Ok(if this.truth(&value)? == stop_value { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
            return Ok(Value::Bool(ending.is_break() == stop_value));
        }
        let arguments = self.arguments(positional, keywords, span)?;
        self.call(function, &arguments)
    }

    fn arguments(
        &mut self,
        positional: &[Expr],
        keywords: &[(&'static str, Expr)],
        span: Span,
    ) -> RunResult<Arguments> {
        let (values, spans): (Vec<_>, Vec<_>) = self.expand_stars(positional)?.into_iter().unzip();
        super::sequence::require_no_fold(&values)?;
        let keywords = keywords.iter().map(|(name, expr)| Ok((*name, self.eval(expr)?))).collect::<RunResult<_>>()?;
        Ok(Arguments { values, spans, keywords, span })
    }
}
