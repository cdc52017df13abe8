//! Guards: the conditions under `when`, which are checked for form and never evaluated.

use super::portability::PortabilityRule;
use super::python::{PythonError, parse_expression};
use super::{Checker, LintRule};
use crate::diagnostic::Span;
use crate::pysyntax::ast::{CmpOp, Constant, Expr, UnaryOp};
use crate::pysyntax::{children, dotted_name, span_of};
use crate::spec::Spec;
use crate::yaml::Field;

/// Reports an invalid guard under `rule`. For a valid one, returns a normal form: a text that does not depend on
/// spacing, quotes or brackets.
pub(super) fn check(spec: &Spec, guard: &Field<'_>, rule: impl LintRule, checker: &mut Checker<'_>) -> Option<String> {
    let text = guard.written().filter(|_| !checker.is_full(rule))?;
    let mut negative = None;
    match parse_expression(text, "guard", |expr| normal_form(spec, expr, &mut negative)) {
        Ok(form) => {
            if let Some(span) = negative {
                let message = "the Python validator does not allow a negative number in a guard";
                checker.report(
                    PortabilityRule::NotPortable,
                    &guard.part(span),
                    message,
                    "do without it if the spec must pass there too",
                );
            }
            Some(form)
        }
        Err(error) => {
            checker.report(rule, &guard.part(error.span), error.message, error.fix);
            None
        }
    }
}

fn normal_form(spec: &Spec, expr: &Expr, negative: &mut Option<Span>) -> Result<String, PythonError> {
    let is_equality = |op: &CmpOp| matches!(op, CmpOp::Eq | CmpOp::NotEq | CmpOp::In | CmpOp::NotIn);
    let is_number = |expr: &Expr| {
        expr.as_constant_expr().is_some_and(|literal| matches!(literal.value, Constant::Int(_) | Constant::Float(_)))
    };
    let head = match expr {
        Expr::Constant(literal) => return Ok(format!("{:?}", literal.value)),
        Expr::Name(_) | Expr::Attribute(_) => return normal_reference(spec, expr),
        Expr::List(_) | Expr::Tuple(_) => "list".to_owned(),
        Expr::BoolOp(logic) => format!("{:?}", logic.op),
        Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => "not".to_owned(),
        Expr::UnaryOp(unary) if unary.op == UnaryOp::USub && is_number(&unary.operand) => {
            negative.get_or_insert(span_of(expr));
            "minus".to_owned()
        }
        Expr::Compare(chain) if chain.ops.iter().all(is_equality) => format!("{:?}", chain.ops),
        _ => {
            return Err(PythonError::new(
                expr,
                "a guard cannot use this",
                "use `==`, `!=`, `in`, `not in`, `and`, `or` and `not`",
            ));
        }
    };
    let parts =
        children(expr).into_iter().map(|part| normal_form(spec, part, negative)).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("{head}({})", parts.join(",")))
}

fn normal_reference(spec: &Spec, expr: &Expr) -> Result<String, PythonError> {
    let parts = dotted_name(expr).unwrap_or_default();
    match parts[..] {
        [word @ ("true" | "false")] => Ok(format!("{:?}", Constant::Bool(word == "true"))),
        ["attr", name] if spec.declared.attributes.lacks(name) => {
            Err(PythonError::undeclared(expr, name, "an attribute", &spec.declared.attributes))
        }
        ["input", name, ..] if spec.declared.inputs.lacks(name) => {
            Err(PythonError::undeclared(expr, name, "an input", &spec.declared.inputs))
        }
        ["attr", _] | ["input", _, "dtype" | "is_present"] => Ok(parts.join(".")),
        _ => {
            let fix = "use `attr.NAME`, `input.NAME.dtype` or `input.NAME.is_present`, and put a string in quotes";
            Err(PythonError::new(expr, "a guard cannot read this", fix))
        }
    }
}
