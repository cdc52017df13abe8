//! Guards: the conditions under `when`, which are checked for form and never evaluated.

use rustpython_parser::ast::{CmpOp, Constant, Expr, Ranged, UnaryOp};

use super::python::{Complaint, dotted, with_expression};
use super::{Field, Findings, Rule, Subject};
use crate::diagnostic::Span;
use crate::rule::syntax::parse::span_of;

/// Reports a faulty guard under `rule`. A sound one gives a text that spacing, quotes and brackets do not change.
pub(super) fn check(spec: &Subject<'_>, guard: &Field<'_>, rule: Rule, found: &mut Findings<'_>) -> Option<String> {
    let text = guard.text().filter(|_| !found.is_full(rule))?;
    let mut negative = None;
    match with_expression(text, "guard", |expr| normal_form(spec, expr, &mut negative)) {
        Ok(form) => {
            if let Some(span) = negative {
                let message = "the Python validator does not allow a negative number in a guard";
                found.add(
                    Rule::NotPortable,
                    &guard.part(found.source, span),
                    message,
                    "do without it if the spec must pass there too",
                );
            }
            Some(form)
        }
        Err(complaint) => {
            found.add(rule, &guard.part(found.source, complaint.span), complaint.message, complaint.fix);
            None
        }
    }
}

fn normal_form(spec: &Subject<'_>, expr: &Expr, negative: &mut Option<Span>) -> Result<String, Complaint> {
    let is_equality = |op: &CmpOp| matches!(op, CmpOp::Eq | CmpOp::NotEq | CmpOp::In | CmpOp::NotIn);
    let is_number = |expr: &Expr| {
        expr.as_constant_expr().is_some_and(|literal| matches!(literal.value, Constant::Int(_) | Constant::Float(_)))
    };
    let (head, parts): (String, Vec<&Expr>) = match expr {
        Expr::Constant(literal) => return Ok(format!("{:?}", literal.value)),
        Expr::Name(_) | Expr::Attribute(_) => return reference(spec, expr),
        Expr::List(list) => ("list".to_owned(), list.elts.iter().collect()),
        Expr::Tuple(tuple) => ("list".to_owned(), tuple.elts.iter().collect()),
        Expr::BoolOp(logic) => (format!("{:?}", logic.op), logic.values.iter().collect()),
        Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => ("not".to_owned(), vec![&unary.operand]),
        Expr::UnaryOp(unary) if unary.op == UnaryOp::USub && is_number(&unary.operand) => {
            negative.get_or_insert(span_of(expr.range()));
            ("minus".to_owned(), vec![&unary.operand])
        }
        Expr::Compare(chain) if chain.ops.iter().all(is_equality) => {
            (format!("{:?}", chain.ops), [&*chain.left].into_iter().chain(&chain.comparators).collect())
        }
        _ => {
            return Err(Complaint::new(
                expr,
                "a guard cannot use this",
                "use `==`, `!=`, `in`, `not in`, `and`, `or` and `not`",
            ));
        }
    };
    let parts = parts.into_iter().map(|part| normal_form(spec, part, negative)).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("{head}({})", parts.join(",")))
}

fn reference(spec: &Subject<'_>, expr: &Expr) -> Result<String, Complaint> {
    let parts = dotted(expr).unwrap_or_default();
    match parts[..] {
        [word @ ("true" | "false")] => Ok(format!("{:?}", Constant::Bool(word == "true"))),
        ["attr", name] if spec.attributes.lacks(name) => Err(spec.attributes.complaint(expr, name, "an attribute")),
        ["input", name, ..] if spec.inputs.lacks(name) => Err(spec.inputs.complaint(expr, name, "an input")),
        ["attr", _] | ["input", _, "dtype" | "is_present"] => Ok(parts.join(".")),
        _ => {
            let fix = "use `attr.NAME`, `input.NAME.dtype` or `input.NAME.is_present`, and put a string in quotes";
            Err(Complaint::new(expr, "a guard cannot read this", fix))
        }
    }
}
