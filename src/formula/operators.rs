//! Python's operators and subscripts. On arrays each is a ufunc.

use std::cmp::Ordering;

use super::array::Form;
use super::cast::category;
use super::env::Env;
use super::error::{FormulaError, Result, invalid, unsupported};
use super::functions::{floor_divide, matmul, ufunc};
use super::index;
use super::value::{SequenceKind, Value};
use crate::pysyntax::ast::{CmpOp, Operator, UnaryOp};
use crate::words::bracketed;

fn python_integer(value: &Value) -> Option<i128> {
    matches!(value, Value::Int(_) | Value::Bool(_)).then(|| value.integer().ok()).flatten()
}

fn too_large() -> FormulaError {
    unsupported("an integer of more than 127 bits").with_fix("write it as a float")
}

/// A ufunc whose result is a Python number if all its operands are.
pub(super) fn numeric(env: &Env, name: &str, operands: &[&Value]) -> Result<Value> {
    let is_python = |value: &&Value| {
        python_integer(value).is_some() || matches!(value, Value::Array(array) if array.form == Form::Python)
    };
    let are_python = operands.iter().all(is_python);
    let as_array = |value: &&Value| match python_integer(value) {
        Some(integer) if are_python && i64::try_from(integer).is_err() => {
            Value::float(env, integer as f64)?.to_array(env)
        }
        _ => value.to_array(env),
    };
    let arrays = operands.iter().map(as_array).collect::<Result<Vec<_>>>()?;
    if are_python && matches!(name, "divide" | "floor_divide" | "remainder") && !operands[1].is_true()? {
        return Err(invalid("Python refuses to divide a number by zero"));
    }
    let result = ufunc(env, name, &arrays.iter().collect::<Vec<_>>())?;
    if are_python
        && name == "power"
        && !result.item()?.is_finite()
        && arrays.iter().all(|base| base.item().is_ok_and(|value| value.is_finite()))
    {
        return Err(invalid("this power is not a finite real number"));
    }
    Ok(if are_python { result.with_form(Form::Python) } else { result }.into())
}

pub(super) fn unary(env: &Env, operator: UnaryOp, operand: &Value) -> Result<Value> {
    match (operator, python_integer(operand)) {
        (UnaryOp::Not, _) => Ok(Value::Bool(!operand.is_true()?)),
        _ if operand.kind().is_some() => Err(operand.is_not("an array or a number")),
        (UnaryOp::USub, Some(value)) => value.checked_neg().map(Value::Int).ok_or_else(too_large),
        (UnaryOp::UAdd, Some(value)) => Ok(Value::Int(value)),
        (UnaryOp::Invert, Some(value)) => Ok(Value::Int(!value)),
        (UnaryOp::USub, None) => numeric(env, "negative", &[operand]),
        (UnaryOp::UAdd, None) => numeric(env, "positive", &[operand]),
        (UnaryOp::Invert, None) => numeric(env, "invert", &[operand]),
    }
}

pub(super) fn binary(env: &Env, operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    let is_array = |value: &Value| matches!(value, Value::Array(array) if array.form == Form::Array);
    if (left.kind().is_some() || right.kind().is_some()) && !is_array(left) && !is_array(right) {
        return on_sequences(env, operator, left, right);
    }
    if let Some((a, b)) = python_integer(left).zip(python_integer(right)) {
        let are_bools = matches!((left, right), (Value::Bool(_), Value::Bool(_)));
        match on_integers(operator, a, b)? {
            Some(bit) if are_bools && matches!(operator, Operator::BitAnd | Operator::BitOr | Operator::BitXor) => {
                return Ok(Value::Bool(bit != 0));
            }
            Some(result) => return Ok(Value::Int(result)),
            None if operator == Operator::Pow => return numeric(env, "power", &[&Value::float(env, a as f64)?, right]),
            None => {}
        }
    }
    let name = match operator {
        Operator::MatMult => return Ok(matmul(env, left.to_array(env)?, right.to_array(env)?)?.into()),
        Operator::Add => "add",
        Operator::Sub => "subtract",
        Operator::Mult => "multiply",
        Operator::Div => "divide",
        Operator::FloorDiv => "floor_divide",
        Operator::Mod => "remainder",
        Operator::Pow => "power",
        Operator::LShift => "left_shift",
        Operator::RShift => "right_shift",
        Operator::BitOr => "bitwise_or",
        Operator::BitXor => "bitwise_xor",
        Operator::BitAnd => "bitwise_and",
    };
    numeric(env, name, &[left, right])
}

/// `None` where the result is no integer.
fn on_integers(operator: Operator, a: i128, b: i128) -> Result<Option<i128>> {
    let result = match operator {
        Operator::Div | Operator::MatMult => return Ok(None),
        Operator::FloorDiv | Operator::Mod if b == 0 => return Ok(None),
        Operator::Pow if b < 0 => return Ok(None),
        Operator::LShift | Operator::RShift if b < 0 => return Err(invalid("a shift cannot be negative")),
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mult => a.checked_mul(b),
        Operator::FloorDiv => a.checked_div(b).map(|_| floor_divide(a, b)),
        Operator::Mod => a.checked_div(b).map(|_| a.wrapping_sub(floor_divide(a, b).wrapping_mul(b))),
        Operator::Pow => b.try_into().ok().and_then(|exponent| a.checked_pow(exponent)),
        Operator::LShift => b.try_into().ok().and_then(|shift| a.checked_mul(2i128.checked_pow(shift)?)),
        Operator::RShift => Some(a >> b.min(127)),
        Operator::BitOr => Some(a | b),
        Operator::BitXor => Some(a ^ b),
        Operator::BitAnd => Some(a & b),
    };
    result.map(Some).ok_or_else(too_large)
}

fn on_sequences(env: &Env, operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    let repeated = |kind, sequence: &Value, count: &Value| {
        let (items, count) = (sequence.items(env)?, count.integer()?.clamp(0, 1 << 62) as usize);
        env.count_steps(items.len().saturating_mul(count))?;
        Value::sequence(kind, items.iter().cycle().take(items.len() * count).cloned())
    };
    let [left_kind, right_kind] =
        [left, right].map(|value| value.kind().filter(|kind| matches!(kind, SequenceKind::Tuple | SequenceKind::List)));
    match (operator, left_kind, right_kind) {
        (Operator::Add, Some(kind), Some(other)) if kind == other => {
            Value::sequence(kind, [left.items(env)?, right.items(env)?].concat())
        }
        (Operator::Mult, Some(kind), None) => repeated(kind, left, right),
        (Operator::Mult, None, Some(kind)) => repeated(kind, right, left),
        _ => Err(invalid("a tuple or a list can only be joined to another of its kind, or repeated")
            .with_fix("use `tuple(...)`, `list(...)` or `np.array(...)`")),
    }
}

/// `current += operand` and its like, which change an array or a list in place.
pub(super) fn update(env: &Env, operator: Operator, current: &Value, operand: &Value) -> Result<Value> {
    match current {
        Value::Array(array) if array.form == Form::Array => {
            let result = binary(env, operator, current, operand)?.to_array(env)?;
            let is_signed = |dtype: crate::dtype::Dtype| dtype.integer_range().is_none_or(|(least, _)| least < 0);
            if category(result.dtype) > category(array.dtype) || is_signed(result.dtype) && !is_signed(array.dtype) {
                return Err(invalid(format!(
                    "a result of {} cannot be stored in place in {}",
                    result.dtype, array.dtype
                )));
            } else if result.shape() != array.shape() {
                return Err(invalid(format!(
                    "a result of shape {} cannot be stored in place",
                    bracketed(result.shape())
                )));
            }
            array.assign(env, &result)?;
        }
        Value::Sequence(_) if current.kind() == Some(SequenceKind::List) && operator == Operator::Add => {
            append(current, operand.items(env)?)?;
        }
        Value::Sequence(_) if current.kind() == Some(SequenceKind::List) => {
            return Err(unsupported("this change of a list in place"));
        }
        _ => return binary(env, operator, current, operand),
    }
    Ok(current.clone())
}

fn change_list(list: &Value, new: &[Value], change: impl FnOnce(&mut Vec<Value>) -> Result<()>) -> Result<()> {
    match list {
        Value::Sequence(list) if list.kind == SequenceKind::List => match new
            .iter()
            .all(|item| item.depth() < list.depth)
        {
            true => change(&mut list.items.borrow_mut()),
            false => Err(unsupported("putting a list into another that is no deeper").with_fix("use a comprehension")),
        },
        _ => Err(list.is_not("a list")),
    }
}

pub(super) fn append(list: &Value, new: Vec<Value>) -> Result<()> {
    change_list(list, &new, |items| {
        items.extend(new.iter().cloned());
        Ok(())
    })
}

pub(super) fn compare(env: &Env, operator: CmpOp, left: &Value, right: &Value) -> Result<Value> {
    let (name, holds): (_, fn(Ordering) -> bool) = match operator {
        CmpOp::Is | CmpOp::IsNot => {
            let is_same = match (left, right) {
                (Value::Bool(left), Value::Bool(right)) => left == right,
                (Value::None | Value::Bool(_), _) | (_, Value::None | Value::Bool(_)) => {
                    left.is_none() && right.is_none()
                }
                _ => return Err(unsupported("`is` with anything but None, True or False").with_fix("use `==`")),
            };
            return Ok(Value::Bool(is_same == (operator == CmpOp::Is)));
        }
        CmpOp::In | CmpOp::NotIn => {
            return Ok(Value::Bool(position(env, right, left)?.is_some() == (operator == CmpOp::In)));
        }
        CmpOp::Eq => ("equal", Ordering::is_eq),
        CmpOp::NotEq => ("not_equal", Ordering::is_ne),
        CmpOp::Lt => ("less", Ordering::is_lt),
        CmpOp::LtE => ("less_equal", Ordering::is_le),
        CmpOp::Gt => ("greater", Ordering::is_gt),
        CmpOp::GtE => ("greater_equal", Ordering::is_ge),
    };
    if let Some((left, right)) = python_integer(left).zip(python_integer(right)) {
        return Ok(Value::Bool(holds(left.cmp(&right))));
    }
    let is_numeric = |value: &Value| matches!(value, Value::Int(_) | Value::Bool(_) | Value::Array(_));
    let is_equal = match (left, right) {
        (Value::Array(_), Value::Sequence(_)) | (Value::Sequence(_), Value::Array(_)) => {
            return numeric(env, name, &[left, right]);
        }
        _ if is_numeric(left) && is_numeric(right) => return numeric(env, name, &[left, right]),
        _ if !matches!(operator, CmpOp::Eq | CmpOp::NotEq) => return Err(unsupported("ordering anything but numbers")),
        (Value::Array(array), _) | (_, Value::Array(array)) if array.rank() > 0 => {
            return Err(unsupported("comparing an array with something that is no number").with_fix("use `is None`"));
        }
        (Value::Dtype(_), Value::Dtype(_) | Value::Text(_)) | (Value::Text(_), Value::Dtype(_)) => {
            left.dtype().ok() == right.dtype().ok()
        }
        (Value::Text(left), Value::Text(right)) => left == right,
        (Value::Sequence(_), Value::Sequence(_)) if left.kind() == right.kind() => {
            let (left, right) = (left.items(env)?, right.items(env)?);
            let mut pairs = left.iter().zip(&right);
            left.len() == right.len()
                && pairs
                    .try_fold(true, |all, (left, right)| Ok::<_, FormulaError>(all && are_equal(env, left, right)?))?
        }
        _ => left.is_none() && right.is_none(),
    };
    Ok(Value::Bool(is_equal == (operator == CmpOp::Eq)))
}

fn are_equal(env: &Env, left: &Value, right: &Value) -> Result<bool> {
    compare(env, CmpOp::Eq, left, right)?.is_true()
}

/// Where `wanted` first occurs in a sequence.
pub(super) fn position(env: &Env, sequence: &Value, wanted: &Value) -> Result<Option<usize>> {
    for (at, item) in sequence.items(env)?.iter().enumerate() {
        if are_equal(env, item, wanted)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

pub(super) fn get_item(env: &Env, owner: &Value, subscript: &Value) -> Result<Value> {
    match (owner, subscript) {
        (Value::Array(array), _) if array.form != Form::Python => {
            Ok(index::read(env, array, &index::parse(env, array, subscript)?)?.into())
        }
        (Value::Sequence(sequence), _) if sequence.kind != SequenceKind::Iterator => {
            let items = sequence.items.borrow();
            let Value::Slice(slice) = subscript else {
                return Ok(items[index::within(subscript.integer()?, items.len())?].clone());
            };
            let (start, count, step) = slice.resolve(items.len())?;
            env.count_steps(count)?;
            Value::sequence(
                sequence.kind,
                (0..count as isize).map(|at| items[(start as isize + at * step) as usize].clone()),
            )
        }
        _ => Err(owner.is_not("an array, a list or a tuple")),
    }
}

pub(super) fn set_item(env: &Env, owner: &Value, subscript: &Value, value: &Value) -> Result<()> {
    let Value::Array(array) = owner else {
        // The subscript may be the list itself, which cannot be read while it is being changed.
        let position = subscript.integer();
        return change_list(owner, std::slice::from_ref(value), |items| {
            let at = index::within(position?, items.len())?;
            items[at] = value.clone();
            Ok(())
        });
    };
    let places = index::places(env, array, &index::parse(env, array, subscript)?)?;
    array.scatter(env, &places, &value.to_array_of(env, Some(array.dtype))?)
}
