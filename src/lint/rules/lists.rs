//! `list_length`: how many tensors a `tensor_list` holds.

use std::collections::HashMap;

use rustpython_parser::ast::{Constant, Expr, Operator};

use super::python::{Complaint, dotted, with_expression};
use super::{Field, Findings, Rule, Subject, role, tables};

/// The least and the greatest value, where they are known.
type Ends = (Option<i128>, Option<i128>);

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    for tensor in spec.tensors() {
        let length = tensor.get("list_length");
        match role(tensor) {
            "tensor_list" if length.is_mapping() => check_length(spec, &length, found),
            "tensor_list" => {
                let message = format!("the list {} has no `list_length`", tensor.name());
                found.add(Rule::LengthMissing, &length, message, "add one; `{kind: unconstrained}` allows any");
            }
            _ if length.exists() => {
                let message = format!("{} has a `list_length`, but is no list", tensor.name());
                found.add(Rule::LengthNonList, &length, message, "remove it, or set `role: tensor_list`");
            }
            _ => {}
        }
    }
    cycles(spec, found);
}

fn check_length(spec: &Subject<'_>, length: &Field<'_>, found: &mut Findings<'_>) {
    let Some(&(kind, fields)) = tables::LIST_LENGTHS.iter().find(|(kind, _)| *kind == length.get("kind").word()) else {
        return;
    };
    for (key, value) in length.entries().filter(|(key, _)| key.word() != "kind") {
        if !fields.contains(&key.word()) {
            found.add(
                Rule::LengthField,
                &key,
                format!("a length of kind `{kind}` has no {}", key.shown()),
                "remove it, or change the kind",
            );
        } else if value.int().is_some_and(|count| count < 0) {
            found.add(
                Rule::LengthNegative,
                &value,
                format!("a list cannot hold {} tensors", value.word()),
                "write 0 or more",
            );
        }
    }
    let (reference, value) = (length.get("ref"), length.get("value"));
    match (kind, length.get("min").int().zip(length.get("max").int())) {
        ("range", Some((least, most))) if least > most => {
            found.add(
                Rule::LengthRange,
                length,
                format!("no length lies from {least} to {most}"),
                "swap `min` and `max`",
            );
        }
        ("same_as", _) => match spec.tensor_at(reference.word()) {
            None => {
                let known = spec.tensor_references();
                found.unknown(
                    Rule::LengthUnknownRef,
                    &reference,
                    "a declared tensor",
                    known.iter().map(String::as_str),
                );
            }
            Some(other) if role(other) != "tensor_list" => {
                found.add(
                    Rule::LengthRefNotList,
                    &reference,
                    format!("{} is no list", other.name()),
                    "refer to a `tensor_list`",
                );
            }
            Some(_) => {}
        },
        ("expression", _) => {
            if let Err(complaint) = with_expression(value.word(), "length", |expr| never_negative(spec, expr)) {
                found.add(
                    Rule::LengthExpression,
                    &value.part(found.source, complaint.span),
                    complaint.message,
                    complaint.fix,
                );
            }
        }
        _ => {}
    }
}

fn cycles(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let next = |tensor: &Field<'_>| {
        let length = tensor.get("list_length");
        spec.tensor_at(length.get("ref").word()).filter(|_| length.get("kind").word() == "same_as")
    };
    let mut walk_that_met = HashMap::new();
    for (walk, start) in spec.tensors().enumerate() {
        for tensor in std::iter::successors(Some(start), |tensor| next(tensor)) {
            let Some(&earlier) = walk_that_met.get(&tensor.path) else {
                walk_that_met.insert(&tensor.path, walk);
                continue;
            };
            if earlier == walk {
                let message = format!("the length of {} comes back to itself", tensor.name());
                found.add(
                    Rule::LengthCycle,
                    &tensor.at("list_length.ref"),
                    message,
                    "give one list in the circle a length of its own",
                );
            }
            break;
        }
    }
}

fn never_negative(spec: &Subject<'_>, expr: &Expr) -> Result<(), Complaint> {
    match ends(spec, expr)? {
        (Some(0..), _) => Ok(()),
        _ => Err(Complaint::new(
            expr,
            "the length could be negative",
            "bound its attributes with `lower_inclusive` and `upper_inclusive`",
        )),
    }
}

fn ends(spec: &Subject<'_>, expr: &Expr) -> Result<Ends, Complaint> {
    let refused = || {
        let fix = "use whole numbers, `attr.NAME`, `len(attr.NAME)`, `shape.INPUT[AXIS]`, `+`, `-` and `*`";
        Complaint::new(expr, "a length cannot use this", fix)
    };
    let attribute = |expr: &Expr| match dotted(expr).as_deref() {
        Some(["attr", name]) => {
            spec.attributes.get(name).ok_or_else(|| spec.attributes.complaint(expr, name, "an attribute"))
        }
        _ => Err(refused()),
    };
    match expr {
        Expr::Constant(_) => whole_number(expr).map(|value| (Some(value), Some(value))).ok_or_else(refused),
        Expr::Attribute(_) => {
            let attribute = attribute(expr)?;
            let end = |key| {
                attribute.get("machine_constraint").get(key).int().filter(|_| attribute.get("type").word() == "int64")
            };
            let below = || end("upper_exclusive")?.checked_sub(1);
            Ok((end("lower_inclusive"), end("upper_inclusive").or_else(below)))
        }
        Expr::Call(call) => match (dotted(&call.func).as_deref(), &call.args[..], &call.keywords[..]) {
            (Some(["len"]), [list], []) if attribute(list)?.get("type").word().starts_with("list[") => {
                Ok((Some(0), None))
            }
            (Some(["len"]), [list], []) => {
                Err(Complaint::new(list, "this attribute is no list", "use it without `len`"))
            }
            _ => Err(refused()),
        },
        Expr::Subscript(axis) => match (dotted(&axis.value).as_deref(), whole_number(&axis.slice)) {
            (Some(["shape", name]), Some(_)) if spec.inputs.has(name) => Ok((Some(0), None)),
            (Some(["shape", name]), Some(_)) => Err(spec.inputs.complaint(expr, name, "an input")),
            _ => Err(refused()),
        },
        Expr::BinOp(operation) => {
            combine(operation.op, ends(spec, &operation.left)?, ends(spec, &operation.right)?).ok_or_else(refused)
        }
        _ => Err(refused()),
    }
}

fn whole_number(expr: &Expr) -> Option<i128> {
    let Constant::Int(value) = &expr.as_constant_expr()?.value else { return None };
    value.try_into().ok()
}

/// `None` for an operator that a length cannot use.
fn combine(operator: Operator, (low, high): Ends, (other_low, other_high): Ends) -> Option<Ends> {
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
                [least, ..] if low >= Some(0) && other_low >= Some(0) => (least, None),
                _ => (None, None),
            }
        }
        _ => return None,
    })
}
