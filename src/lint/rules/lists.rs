//! `list_length`: how many tensors a `tensor_list` holds.

use std::collections::HashMap;

use super::python::{PythonError, parse_expression};
use super::{Checker, Group, rules};
use crate::pysyntax::ast::{Constant, Expr, Operator, Ranged};
use crate::pysyntax::{binary_chain, dotted_name};
use crate::spec::{Declaration, LengthKind, ListLength, Spec, ValueType};

rules! {
    ListLengthRule;
    Error Missing("interface_contract.tensor_list_length_missing")
        "A `tensor_list` has no `list_length`."
    Error NonList("interface_contract.list_length_non_list")
        "A tensor that is no `tensor_list` has a `list_length`."
    Error UnexpectedField("interface_contract.list_length_unexpected_field")
        "A `list_length` has a field that belongs to another kind."
    Error Negative("interface_contract.list_length_negative")
        "A `list_length` holds a negative number."
    Error InvalidRange("interface_contract.list_length_invalid_range")
        "A `list_length` has a `min` above its `max`."
    Error UnknownRef("interface_contract.list_length_unknown_ref")
        "A `same_as` length refers to a tensor that is not declared."
    Error RefNotList("interface_contract.list_length_ref_not_list")
        "A `same_as` length refers to a tensor that is no list."
    Error Expression("interface_contract.list_length_expression")
        "A length expression is malformed, names something undeclared, or could be negative."
    Error Cycle("interface_contract.list_length_cycle")
        "`same_as` lengths refer to each other in a circle."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[ListLengthRule::ENTRIES] };

/// The minimum and the maximum of an expression, where they are known.
type ValueRange = (Option<i128>, Option<i128>);

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    for tensor in spec.declared.tensors() {
        let length = tensor.get("list_length");
        match (tensor.is_list(), tensor.list_length()) {
            (true, Some(length)) => check_length(spec, &length, checker),
            (true, None) if !length.is_mapping() => {
                let message = format!("the list {} has no `list_length`", tensor.quoted_name());
                checker.report(
                    ListLengthRule::Missing,
                    &length,
                    message,
                    "add one; `{kind: unconstrained}` allows any",
                );
            }
            (false, _) if length.exists() => {
                let message = format!("{} has a `list_length`, but is no list", tensor.quoted_name());
                checker.report(ListLengthRule::NonList, &length, message, "remove it, or set `role: tensor_list`");
            }
            _ => {}
        }
    }
    check_cycles(spec, checker);
}

fn check_length(spec: &Spec, length: &ListLength<'_>, checker: &mut Checker<'_>) {
    let kind = length.kind_name;
    for (key, value) in length.field.entries() {
        if !length.reader.was_read(key.text()) {
            checker.report(
                ListLengthRule::UnexpectedField,
                &key,
                format!("a length of kind `{kind}` has no {}", key.quoted()),
                "remove it, or change the kind",
            );
        } else if value.as_int().is_some_and(|count| count < 0) {
            checker.report(
                ListLengthRule::Negative,
                &value,
                format!("a list cannot hold {} tensors", value.text()),
                "write 0 or more",
            );
        }
    }
    match &length.kind {
        LengthKind::Unconstrained | LengthKind::Fixed(_) => {}
        LengthKind::Range { min, max } => {
            if let Some((min, max)) = min.as_int().zip(max.as_int())
                && min > max
            {
                let message = format!("no length lies from {min} to {max}");
                checker.report(ListLengthRule::InvalidRange, &length.field, message, "swap `min` and `max`");
            }
        }
        LengthKind::SameAs(reference) => match spec.declared.resolve_tensor(reference.text()) {
            None => {
                let known = spec.declared.tensor_references();
                checker.report_unknown(
                    ListLengthRule::UnknownRef,
                    reference,
                    "a declared tensor",
                    known.iter().map(String::as_str),
                );
            }
            Some(other) if !other.is_list() => {
                checker.report(
                    ListLengthRule::RefNotList,
                    reference,
                    format!("{} is no list", other.quoted_name()),
                    "refer to a `tensor_list`",
                );
            }
            Some(_) => {}
        },
        LengthKind::Expression(value) => {
            if let Err(error) = parse_expression(value.text(), "length", |expr| require_non_negative(spec, expr)) {
                checker.report(ListLengthRule::Expression, &value.part(error.span), error.message, error.fix);
            }
        }
    }
}

fn check_cycles(spec: &Spec, checker: &mut Checker<'_>) {
    let next = |tensor: &Declaration| match tensor.list_length()?.kind {
        LengthKind::SameAs(reference) => spec.declared.resolve_tensor(reference.text()),
        _ => None,
    };
    let mut first_walk_to_visit = HashMap::new();
    for (walk, start) in spec.declared.tensors().enumerate() {
        for tensor in std::iter::successors(Some(start), |tensor| next(tensor)) {
            let Some(&earlier) = first_walk_to_visit.get(&tensor.path) else {
                first_walk_to_visit.insert(&tensor.path, walk);
                continue;
            };
            if earlier == walk {
                let message = format!("the length of {} comes back to itself", tensor.quoted_name());
                checker.report(
                    ListLengthRule::Cycle,
                    &tensor.at("list_length.ref"),
                    message,
                    "give one list in the circle a length of its own",
                );
            }
            break;
        }
    }
}

fn require_non_negative(spec: &Spec, expr: &Expr) -> Result<(), PythonError> {
    match value_range(spec, expr)? {
        (Some(0..), _) => Ok(()),
        _ => Err(PythonError::new(
            expr,
            "the length could be negative",
            "bound its attributes with `lower_inclusive` and `upper_inclusive`",
        )),
    }
}

fn value_range(spec: &Spec, expr: &Expr) -> Result<ValueRange, PythonError> {
    let refused = || unsupported(expr);
    let attribute = |expr: &Expr| match dotted_name(expr).as_deref() {
        Some(["attr", name]) => spec
            .declared
            .attributes
            .get(name)
            .ok_or_else(|| PythonError::undeclared(expr, name, "an attribute", &spec.declared.attributes)),
        _ => Err(refused()),
    };
    match expr {
        Expr::Constant(_) => whole_number(expr).map(|value| (Some(value), Some(value))).ok_or_else(refused),
        Expr::Attribute(_) => {
            let attribute = attribute(expr)?;
            if ValueType::named(attribute.get("type").text()) != ValueType::Int {
                return Ok((None, None));
            }
            let constraint = attribute.constraint();
            let below = || constraint.upper_exclusive.as_int()?.checked_sub(1);
            let above = || constraint.lower_exclusive.as_int()?.checked_add(1);
            Ok((constraint.lower_inclusive.as_int().or_else(above), constraint.upper_inclusive.as_int().or_else(below)))
        }
        Expr::Call(call) => match (dotted_name(&call.func).as_deref(), &call.args[..], &call.keywords[..]) {
            (Some(["len"]), [list], []) if attribute(list)?.get("type").text().starts_with("list[") => {
                Ok((Some(0), None))
            }
            (Some(["len"]), [list], []) => {
                Err(PythonError::new(list, "this attribute is no list", "use it without `len`"))
            }
            _ => Err(refused()),
        },
        Expr::Subscript(axis) => match (dotted_name(&axis.value).as_deref(), whole_number(&axis.slice)) {
            (Some(["shape", name]), Some(_)) if spec.declared.inputs.has(name) => Ok((Some(0), None)),
            (Some(["shape", name]), Some(_)) => {
                Err(PythonError::undeclared(expr, name, "an input", &spec.declared.inputs))
            }
            _ => Err(refused()),
        },
        Expr::BinOp(_) => {
            let (first, operations) = binary_chain(expr);
            operations.into_iter().try_fold(value_range(spec, first)?, |left, operation| {
                combine(operation.op, left, value_range(spec, &operation.right)?).ok_or_else(|| unsupported(operation))
            })
        }
        _ => Err(refused()),
    }
}

fn unsupported(part: &impl Ranged) -> PythonError {
    let fix = "use whole numbers, `attr.NAME`, `len(attr.NAME)`, `shape.INPUT[AXIS]`, `+`, `-` and `*`";
    PythonError::new(part, "a length cannot use this", fix)
}

fn whole_number(expr: &Expr) -> Option<i128> {
    let Constant::Int(value) = &expr.as_constant_expr()?.value else { return None };
    value.try_into().ok()
}

/// `None` for an operator that a length cannot use.
fn combine(operator: Operator, (low, high): ValueRange, (other_low, other_high): ValueRange) -> Option<ValueRange> {
    let apply =
        |operation: fn(i128, i128) -> i128, left: Option<i128>, right: Option<i128>| Some(operation(left?, right?));
    Some(match operator {
        Operator::Add => (apply(i128::saturating_add, low, other_low), apply(i128::saturating_add, high, other_high)),
        Operator::Sub => (apply(i128::saturating_sub, low, other_high), apply(i128::saturating_sub, high, other_low)),
        Operator::Mult => {
            let corners = [(low, other_low), (low, other_high), (high, other_low), (high, other_high)];
            match corners.map(|(left, right)| apply(i128::saturating_mul, left, right)) {
                products if products.iter().all(Option::is_some) => {
                    (products.into_iter().flatten().min(), products.into_iter().flatten().max())
                }
                [min, ..] if low >= Some(0) && other_low >= Some(0) => (min, None),
                _ => (None, None),
            }
        }
        _ => return None,
    })
}
