//! Statements, and assignment to every kind of target.

use super::{Interpreter, Value};
use crate::diagnostic::Span;
use crate::rule::diagnostic::{DiagnosticKind, Missing, RuleDiagnostic, RunResult, Stop, fail};
use crate::rule::syntax::{Collection, Expr, ExprKind, Operator, Statement, TensorField};
use crate::words::{counted, excerpt, printable};

impl Interpreter<'_> {
    pub(super) fn run(&mut self, block: &[Statement]) -> RunResult<()> {
        for statement in block {
            match statement {
                Statement::Assign { targets, value } => {
                    let result = self.eval(value)?;
                    targets.iter().try_for_each(|target| self.assign(target, result.clone(), value.span))?;
                }
                Statement::Update { target, operator, value } => {
                    self.update(target, *operator, value).map_err(|stop| stop.at(target.span.to(value.span)))?;
                }
                Statement::If { test, then, otherwise } => {
                    let branch = if self.test(test)? { then } else { otherwise };
                    self.run(branch)?;
                }
                Statement::Assert { test, message, changes_a_list } => match self.test(test) {
                    Ok(true) => {}
                    Ok(false) => return Err(self.failed_assertion(message.as_ref()).at(test.span).into()),
                    // Inputs that fail it are not legal, so the answer need not hold for them.
                    Err(Stop::Undecided(_, Missing::UserInput | Missing::Dtype(_))) if !changes_a_list => {}
                    Err(stop) => return Err(stop),
                },
                Statement::Evaluate(expr) => {
                    self.eval(expr)?;
                }
            }
        }
        Ok(())
    }

    fn failed_assertion(&mut self, message: Option<&Expr>) -> Box<RuleDiagnostic> {
        let message = match message.map(|message| self.eval(message)) {
            Some(Ok(Value::Text(text))) => format!("the assertion fails: {}", printable(&excerpt(&text))),
            _ => "the assertion fails".to_owned(),
        };
        RuleDiagnostic::new(DiagnosticKind::IncompatibleDims, message)
            .with_fix("give inputs and attributes that meet it")
    }

    fn update(&mut self, target: &Expr, operator: Operator, operand: &Expr) -> RunResult<()> {
        let span = target.span.to(operand.span);
        // The list and the index are evaluated only once, as in Python.
        if let ExprKind::Index(parts) = &target.kind {
            let (list, index) = (self.eval(&parts[0])?, self.eval(&parts[1])?);
            let current = self.index(&list, &index)?;
            let result = self.in_place(current, operator, operand, span)?;
            return self.set_item(&list, &index, result);
        }
        let current = self.eval(target)?;
        let result = self.in_place(current, operator, operand, span)?;
        self.assign(target, result, span)
    }

    /// `+=` and `*=` change a list itself, which every name for it sees.
    fn in_place(&mut self, current: Value, operator: Operator, operand: &Expr, span: Span) -> RunResult<Value> {
        let operand = self.eval(operand)?;
        let list = self.indexable(&current).filter(|&id| self.arena[id].kind == Collection::List);
        match list {
            Some(list) if operator == Operator::Add => self.extend(list, &operand, span)?,
            Some(list) => {
                let result = self.operate(&current, operator, &operand, span)?;
                self.arena[list].items = self.items(&result)?;
            }
            None => return self.operate(&current, operator, &operand, span),
        }
        Ok(current)
    }

    /// `written` is where the value comes from, so that a later error about the result can underline it.
    pub(super) fn assign(&mut self, target: &Expr, value: Value, written: Span) -> RunResult<()> {
        self.store_in(target, value, written).map_err(|stop| stop.at(target.span))
    }

    fn store_in(&mut self, target: &Expr, value: Value, written: Span) -> RunResult<()> {
        self.spend_steps(1)?;
        match &target.kind {
            ExprKind::Name(slot) => {
                if Some(*slot) == self.rule.slot_of(self.settings.output) {
                    self.bare = Some((value.clone(), written));
                }
                self.slots[*slot] = Some(value);
            }
            ExprKind::TensorField(owner, field) => match (self.eval_owner(owner)?, field) {
                (Value::Output, TensorField::Shape) => self.shape = Some((value, written)),
                (Value::Output, TensorField::Dtype) => self.dtype = Some((value, written)),
                (other, _) => {
                    let message = format!("a rule cannot set `.{}` of {}", field.name(), self.describe(&other));
                    return fail(message, format!("set `{0}.shape` or `{0}.dtype`", self.settings.output));
                }
            },
            ExprKind::Index(parts) => {
                let (list, index) = (self.eval(&parts[0])?, self.eval(&parts[1])?);
                self.set_item(&list, &index, value)?;
            }
            ExprKind::Slice(parts) => {
                let (list, bounds) = self.slice_parts(parts)?;
                self.set_slice(&list, bounds, &value)?;
            }
            ExprKind::Sequence(_, targets) => self.unpack(targets, &value, written)?,
            ExprKind::Invalid(diagnostic) => return Err(diagnostic.clone().into()),
            _ => return fail("this cannot be assigned to", "assign to a name or to the output's `.shape`"),
        }
        Ok(())
    }

    /// An unknown name whose field is set is most likely meant to be the output.
    fn eval_owner(&mut self, owner: &Expr) -> RunResult<Value> {
        self.eval(owner).map_err(|stop| match stop {
            Stop::Error(diagnostic) if diagnostic.kind == DiagnosticKind::UnresolvedSymbol => {
                diagnostic.with_fix(format!("this is the rule of `{}`, so use that name", self.settings.output)).into()
            }
            other => other,
        })
    }

    fn unpack(&mut self, targets: &[Expr], value: &Value, written: Span) -> RunResult<()> {
        let mut items = self.items(value)?;
        let star = targets.iter().position(|target| matches!(target.kind, ExprKind::Starred(_)));
        let named = targets.len() - usize::from(star.is_some());
        // A fold may go to the starred name, and nowhere else.
        let starred = star.filter(|_| items.len() >= named).map_or(0..0, |star| star..star + items.len() - named);
        let mut outside = items[..starred.start].iter().chain(&items[starred.end..]);
        if let Some(fold) = outside.find_map(Value::as_fold) {
            return Err(Stop::NeedsRank(fold.clone()));
        }
        if items.len() - starred.len() != named {
            let (names, values) = (counted(named as u64, "name"), counted(items.len() as u64, "value"));
            let diagnostic = RuleDiagnostic::new(
                DiagnosticKind::IncompatibleDims,
                format!("{values} cannot be unpacked into {names}"),
            );
            return Err(diagnostic.with_fix("give one name to each axis, or gather the rest with `*name`").into());
        }
        if let Some(star) = star {
            let rest = self.sequence(Collection::List, items.drain(starred).collect())?;
            items.insert(star, rest);
        }
        targets.iter().zip(items).try_for_each(|(target, item)| match &target.kind {
            ExprKind::Starred(target) => self.assign(target, item, written),
            _ => self.assign(target, item, written),
        })
    }
}
