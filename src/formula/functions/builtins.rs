//! Python's builtins, the `math` module, and the methods of lists.

use super::{Call, Function, function, selecting, ufunc};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::{Array, Form};
use crate::formula::cast::widen;
use crate::formula::complex::join_parts;
use crate::formula::error::{Result, invalid, unsupported};
use crate::formula::iteration::Cursor;
use crate::formula::operators::{self, binary, compare, numeric};
use crate::formula::ties::sort_order;
use crate::formula::value::{SequenceKind, Slice, Value, range_length};
use crate::pysyntax::ast::{CmpOp, Operator};

pub(super) const FUNCTIONS: &[Function] = &[
    function("abs", "x", |call| match call.get("x") {
        Value::Int(value) => Ok(Value::Int(value.saturating_abs())),
        value => numeric(call.env, "absolute", &[value]),
    }),
    function("min", "*values", |call| extreme(call, CmpOp::Lt)),
    function("max", "*values", |call| extreme(call, CmpOp::Gt)),
    function("sum", "iterable, start=0", |call| fold(call, Operator::Add)),
    function("any", "iterable", |call| Ok(Value::Bool(truths(call)?.contains(&true)))),
    function("all", "iterable", |call| Ok(Value::Bool(!truths(call)?.contains(&false)))),
    function("len", "x", |call| call.get("x").item_count().map(Value::from)),
    function("range", "start, stop=None, step=1", range),
    function("slice", "*parts", |call| {
        let parts = call.get("parts").items(call.env)?;
        let part = |at: usize| parts.get(at).filter(|part| !part.is_none()).map(Value::integer).transpose();
        let first = usize::from(parts.len() == 1);
        Ok(Value::Slice(Slice { start: part(first)?, stop: part(1 - first)?, step: part(2)? }))
    }),
    function("int", "x", |call| whole_number(call, f64::trunc)),
    function("float", "x", |call| match call.get("x") {
        Value::Text(text) => Value::float(call.env, text.trim().parse().map_err(|_| call.get("x").is_not("a number"))?),
        value => Ok(python_float(call, value)?.into()),
    }),
    function("complex", "real, imag=0", |call| {
        let (real, imaginary) = (python_float(call, call.get("real"))?, python_float(call, call.get("imag"))?);
        Ok(join_parts(call.env, &real, &imaginary, Dtype::Complex128)?.with_form(Form::Python).into())
    }),
    function("bool", "x", |call| call.flag("x").map(Value::Bool)),
    function("round", "x, ndigits=None", |call| match (call.get("x"), call.given("ndigits")) {
        (_, None) => whole_number(call, f64::round_ties_even),
        // Python rounds the exact decimal value, as formatting does, and numpy scales first.
        (Value::Array(array), Some(digits)) if array.form == Form::Python => {
            let text = format!("{:.*}", digits.length()?.min(400), call.number("x")?);
            Value::float(call.env, text.parse().unwrap_or(f64::NAN))
        }
        (Value::Int(value), Some(digits)) => digits.length().map(|_| Value::Int(*value)),
        (_, Some(digits)) => Ok(selecting::round(call.env, &call.operand("x")?, digits.integer()?)?.into()),
    }),
    function("pow", "base, exp", |call| binary(call.env, Operator::Pow, call.get("base"), call.get("exp"))),
    function("divmod", "a, b", |call| {
        let apply = |operator| binary(call.env, operator, call.get("a"), call.get("b"));
        Value::tuple([apply(Operator::FloorDiv)?, apply(Operator::Mod)?])
    }),
    function("tuple", "iterable=None", |call| {
        Value::tuple(call.given("iterable").map_or(Ok(Vec::new()), |_| items(call))?)
    }),
    function("list", "iterable=None", |call| {
        Value::list(call.given("iterable").map_or(Ok(Vec::new()), |_| items(call))?)
    }),
    function("reversed", "sequence", |call| {
        Value::iterator(Cursor::Backward(call.get("sequence").item_count()?), vec![call.get("sequence").clone()])
    }),
    function("sorted", "iterable, *, reverse=False", |call| {
        let keyed = items(call)?.into_iter().map(|item| Ok((item.to_array(call.env)?.item()?, item)));
        let (mut keyed, is_reversed) = (keyed.collect::<Result<Vec<_>>>()?, call.flag("reverse")?);
        keyed
            .sort_by(|left, right| if is_reversed { sort_order(right.0, left.0) } else { sort_order(left.0, right.0) });
        Value::list(keyed.into_iter().map(|(_, item)| item))
    }),
    function("enumerate", "iterable, start=0", |call| {
        let numbers = Value::iterator(Cursor::Count(call.integer("start")?), Vec::new())?;
        Value::iterator(Cursor::Zip, vec![numbers, call.get("iterable").to_iterator()?])
    }),
    function("zip", "*iterables", |call| {
        let iterables = call.get("iterables").items(call.env)?;
        Value::iterator(Cursor::Zip, iterables.iter().map(Value::to_iterator).collect::<Result<_>>()?)
    }),
    function(".append", "list, item", |call| {
        operators::append(call.get("list"), vec![call.get("item").clone()]).map(|()| Value::None)
    }),
    function(".extend", "list, iterable", |call| {
        operators::append(call.get("list"), items(call)?).map(|()| Value::None)
    }),
    function(".index", "list, item", |call| {
        let found = operators::position(call.env, call.get("list"), call.get("item"))?;
        found.map(Value::from).ok_or_else(|| invalid("the item is not in the list"))
    }),
    function(".item", "a", |call| Ok(python_number(call, &call.array("a")?)?.into())),
    function(".tolist", "a", |call| to_list(call, &call.array("a")?)),
    function("math.floor", "x", |call| whole_number(call, f64::floor)),
    function("math.ceil", "x", |call| whole_number(call, f64::ceil)),
    function("math.trunc", "x", |call| whole_number(call, f64::trunc)),
    function("math.prod", "iterable, *, start=1", |call| fold(call, Operator::Mult)),
    function("math.gcd", "a, b", |call| {
        let (mut a, mut b) = (call.integer("a")?.unsigned_abs(), call.integer("b")?.unsigned_abs());
        while b != 0 {
            (a, b) = (b, a % b);
        }
        Ok(Value::Int(a as i128))
    }),
    function("math.log", "x, base=None", |call| {
        let logarithm = |name| math(call, "log", &[call.get(name)]);
        call.given("base")
            .map_or_else(|| logarithm("x"), |_| binary(call.env, Operator::Div, &logarithm("x")?, &logarithm("base")?))
    }),
    function("math.pow", "x, y", |call| math(call, "power", &[call.get("x"), call.get("y")])),
    function("math.atan2", "y, x", |call| math(call, "arctan2", &[call.get("y"), call.get("x")])),
    function("math.atan", "x", |call| math(call, "arctan", &[call.get("x")])),
    function("math.asin", "x", |call| math(call, "arcsin", &[call.get("x")])),
    function("math.acos", "x", |call| math(call, "arccos", &[call.get("x")])),
    like_numpy("math.sqrt"),
    like_numpy("math.exp"),
    like_numpy("math.expm1"),
    like_numpy("math.log2"),
    like_numpy("math.log10"),
    like_numpy("math.log1p"),
    like_numpy("math.sin"),
    like_numpy("math.cos"),
    like_numpy("math.tan"),
    like_numpy("math.sinh"),
    like_numpy("math.cosh"),
    like_numpy("math.tanh"),
    like_numpy("math.erf"),
    like_numpy("math.erfc"),
    like_numpy("math.fabs"),
    like_numpy("math.isnan"),
    like_numpy("math.isinf"),
    like_numpy("math.isfinite"),
];

const fn like_numpy(name: &'static str) -> Function {
    function(name, "x", |call| math(call, &call.name["math.".len()..], &[call.get("x")]))
}

/// `math` refuses an argument for which numpy gives NaN or infinity.
fn math(call: &Call, name: &str, arguments: &[&Value]) -> Result<Value> {
    let operands = arguments.iter().map(|argument| python_float(call, argument)).collect::<Result<Vec<_>>>()?;
    let result = ufunc(call.env, name, &operands.iter().collect::<Vec<_>>())?;
    if !result.item()?.is_finite() && operands.iter().all(|operand| operand.item().is_ok_and(Scalar::is_finite)) {
        return Err(invalid(format!("`{}` is not defined or not finite here", call.name)));
    }
    Ok(result.with_form(Form::Python).into())
}

fn items(call: &Call) -> Result<Vec<Value>> {
    call.get("iterable").items(call.env)
}

fn truths(call: &Call) -> Result<Vec<bool>> {
    items(call)?.iter().map(Value::is_true).collect()
}

fn fold(call: &Call, operator: Operator) -> Result<Value> {
    items(call)?.iter().try_fold(call.get("start").clone(), |total, item| binary(call.env, operator, &total, item))
}

fn extreme(call: &Call, is_better: CmpOp) -> Result<Value> {
    let values = call.get("values").items(call.env)?;
    let mut values = if let [only] = &values[..] { only.items(call.env)? } else { values }.into_iter();
    let first = values.next().ok_or_else(|| invalid("an empty sequence has no greatest or least item"))?;
    values.try_fold(first, |best, value| {
        Ok(if compare(call.env, is_better, &value, &best)?.is_true()? { value } else { best })
    })
}

fn range(call: &Call) -> Result<Value> {
    let (first, step) = (call.integer("start")?, call.integer("step")?);
    let (start, stop) = call.given("stop").map_or(Ok((0, first)), |stop| stop.integer().map(|stop| (first, stop)))?;
    if step == 0 {
        return Err(invalid("the step of a range cannot be 0"));
    }
    let count = range_length(start, stop, step);
    call.env.count_steps(count)?;
    Value::sequence(
        SequenceKind::Range,
        (0..count as i128).map(|at| Value::Int(start.wrapping_add(at.wrapping_mul(step)))),
    )
}

/// The only element, as the Python number that `.item()` gives. A float keeps its errors.
fn python_number(call: &Call, array: &Array) -> Result<Array> {
    array.item()?;
    let number = array.reshape(call.env, Vec::new())?.copy(call.env)?;
    let widest = if array.dtype.is_complex() { Dtype::Complex128 } else { Dtype::Float64 };
    Ok(if array.dtype.is_integer() { number } else { widen(call.env, &number, widest)? }.with_form(Form::Python))
}

fn python_float(call: &Call, value: &Value) -> Result<Array> {
    match value {
        Value::Int(value) => Array::float(call.env, *value as f64),
        Value::Sequence(_) => Err(value.is_not("a number")),
        _ => {
            value.number(call.env)?;
            Ok(widen(call.env, &python_number(call, &value.to_array(call.env)?)?, Dtype::Float64)?
                .with_form(Form::Python))
        }
    }
}

fn whole_number(call: &Call, round: fn(f64) -> f64) -> Result<Value> {
    if let Ok(value) = call.integer("x") {
        return Ok(Value::Int(value));
    }
    match round(call.number("x")?) {
        value if !value.is_finite() => Err(invalid("a NaN or an infinity is no integer")),
        value if value.abs() >= 1e38 => Err(unsupported("an integer of more than 127 bits")),
        value => Ok(Value::Int(value as i128)),
    }
}

fn to_list(call: &Call, array: &Array) -> Result<Value> {
    if array.rank() == 0 {
        return Ok(python_number(call, array)?.into());
    }
    call.env.count_steps(array.shape()[0].saturating_mul(4))?;
    Value::list((0..array.shape()[0]).map(|at| to_list(call, &array.at_index(0, at))).collect::<Result<Vec<_>>>()?)
}
