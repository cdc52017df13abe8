//! numpy's ufuncs. Each is a row: what it does to integers, to floats and to complex values, and how it rounds.

use std::f64::consts::{LN_2, LN_10};

use num_complex::Complex64;

use super::{Call, Function, function};
use crate::dtype::{Dtype, Scalar};
use crate::formula::array::Array;
use crate::formula::cast::{cast, check_python_integer, common_dtype, widen, wrapper};
use crate::formula::elementwise::map;
use crate::formula::env::Env;
use crate::formula::error::{Result, invalid, unsupported};
use crate::formula::stored::{on_stored_values, with_cast_applied};
use crate::formula::value::Value;
use crate::rounding::Step;

#[derive(Clone, Copy)]
struct Ufunc {
    step: Step,
    gives: Gives,
    int: Option<fn(i128, i128) -> i128>,
    float: Option<fn(f64, f64) -> f64>,
    complex: Option<fn(Complex64, Complex64) -> Complex64>,
}

/// The dtype of the result. Without a version for integers, those become the narrowest float that holds them.
#[derive(Clone, Copy, PartialEq)]
enum Gives {
    Common,
    /// The same, except that bools become int8.
    Number,
    /// The same, and bools are refused.
    NotBool,
    /// float64 for integers.
    Quotient,
    /// The real type of a complex one.
    Part,
    Bool,
}

const fn rounds(step: Step) -> Ufunc {
    Ufunc { step, gives: Gives::Common, int: None, float: None, complex: None }
}

impl Ufunc {
    const fn gives(self, gives: Gives) -> Self {
        Self { gives, ..self }
    }

    const fn int(self, int: fn(i128, i128) -> i128) -> Self {
        Self { int: Some(int), ..self }
    }

    const fn float(self, float: fn(f64, f64) -> f64) -> Self {
        Self { float: Some(float), ..self }
    }

    const fn complex(self, complex: fn(Complex64, Complex64) -> Complex64) -> Self {
        Self { complex: Some(complex), ..self }
    }
}

const EXACT: Ufunc = rounds(Step::Exact);
const TEST: Ufunc = EXACT.gives(Gives::Bool);
const PRODUCT: Ufunc = rounds(Step::Multiply);
const QUOTIENT: Ufunc = rounds(Step::Divide);
const FUNCTION: Ufunc = rounds(Step::Function);
const EXPONENTIAL: Ufunc = rounds(Step::Exponential);
const LOGARITHM: Ufunc = rounds(Step::Logarithm);
const ZERO: Complex64 = Complex64::ZERO;

macro_rules! ufuncs {
    (unary { $($unary:literal $of_one:expr;)* } binary { $($binary:literal $of_two:expr;)* }) => {
        fn named(name: &str) -> Option<Ufunc> {
            match name {
                $($unary => Some($of_one),)*
                $($binary => Some($of_two),)*
                _ => None,
            }
        }

        pub(super) const FUNCTIONS: &[Function] = &[
            $(function(concat!("np.", $unary), "x, *, dtype=None", run),)*
            $(function(concat!("np.", $binary), "x1, x2, *, dtype=None", run),)*
        ];
    };
}

ufuncs! {
    unary {
        "absolute" EXACT.gives(Gives::Part).int(|a, _| a.abs()).float(|a, _| a.abs()).complex(|a, _| a.norm().into());
        "fabs" EXACT.float(|a, _| a.abs());
        "negative" EXACT.gives(Gives::NotBool).int(|a, _| -a).float(|a, _| -a).complex(|a, _| -a);
        "positive" EXACT.gives(Gives::NotBool).int(|a, _| a).float(|a, _| a).complex(|a, _| a);
        "conjugate" EXACT.gives(Gives::Number).int(|a, _| a).float(|a, _| a).complex(|a, _| a.conj());
        "sign" EXACT.gives(Gives::NotBool).int(|a, _| a.signum()).float(|a, _| if a == 0.0 { 0.0 } else { a.signum() });
        "square" PRODUCT.gives(Gives::Number).int(|a, _| a.wrapping_mul(a)).float(|a, _| a * a).complex(|a, _| a * a);
        "reciprocal" QUOTIENT.gives(Gives::Number).int(|a, _| 1i128.checked_div(a).unwrap_or(0)).float(|a, _| 1.0 / a).complex(|a, _| divide(1.0.into(), a));
        "sqrt" PRODUCT.float(|a, _| a.sqrt()).complex(|a, _| a.sqrt());
        "cbrt" FUNCTION.float(|a, _| a.cbrt());
        "exp" EXPONENTIAL.float(|a, _| a.exp()).complex(|a, _| a.exp());
        "exp2" EXPONENTIAL.float(|a, _| a.exp2()).complex(|a, _| (a * LN_2).exp());
        "expm1" EXPONENTIAL.float(|a, _| a.exp_m1());
        "log" LOGARITHM.float(|a, _| a.ln()).complex(|a, _| a.ln());
        "log2" LOGARITHM.float(|a, _| a.log2()).complex(|a, _| a.ln() / LN_2);
        "log10" LOGARITHM.float(|a, _| a.log10()).complex(|a, _| a.ln() / LN_10);
        "log1p" FUNCTION.float(|a, _| a.ln_1p());
        "sin" rounds(Step::Periodic).float(|a, _| a.sin()).complex(|a, _| a.sin());
        "cos" rounds(Step::Periodic).float(|a, _| a.cos()).complex(|a, _| a.cos());
        "tan" FUNCTION.float(|a, _| a.tan());
        "arcsin" FUNCTION.float(|a, _| a.asin());
        "arccos" FUNCTION.float(|a, _| a.acos());
        "arctan" FUNCTION.float(|a, _| a.atan());
        "sinh" EXPONENTIAL.float(|a, _| a.sinh()).complex(|a, _| a.sinh());
        "cosh" EXPONENTIAL.float(|a, _| a.cosh()).complex(|a, _| a.cosh());
        "tanh" FUNCTION.float(|a, _| a.tanh());
        "arcsinh" FUNCTION.float(|a, _| libm::asinh(a));
        "arccosh" FUNCTION.float(|a, _| if a < 1.0 { f64::NAN } else { libm::acosh(a) });
        "arctanh" FUNCTION.float(|a, _| libm::atanh(a));
        "erf" rounds(Step::Sigmoid).float(|a, _| libm::erf(a));
        "erfc" EXPONENTIAL.float(|a, _| libm::erfc(a));
        "deg2rad" PRODUCT.float(|a, _| a.to_radians());
        "rad2deg" PRODUCT.float(|a, _| a.to_degrees());
        "floor" EXACT.int(|a, _| a).float(|a, _| a.floor());
        "ceil" EXACT.int(|a, _| a).float(|a, _| a.ceil());
        "trunc" EXACT.int(|a, _| a).float(|a, _| a.trunc());
        "rint" EXACT.float(|a, _| a.round_ties_even());
        "invert" EXACT.int(|a, _| !a);
        "isnan" TEST.int(|_, _| 0).float(|a, _| a.is_nan().into()).complex(|a, _| truth(a.is_nan()));
        "isinf" TEST.int(|_, _| 0).float(|a, _| a.is_infinite().into()).complex(|a, _| truth(a.re.is_infinite() || a.im.is_infinite()));
        "isfinite" TEST.int(|_, _| 1).float(|a, _| a.is_finite().into()).complex(|a, _| truth(a.is_finite()));
        "isposinf" TEST.int(|_, _| 0).float(|a, _| (a == f64::INFINITY).into());
        "isneginf" TEST.int(|_, _| 0).float(|a, _| (a == f64::NEG_INFINITY).into());
        "signbit" TEST.int(|a, _| (a < 0).into()).float(|a, _| a.is_sign_negative().into());
        "logical_not" TEST.int(|a, _| (a == 0).into()).float(|a, _| (a == 0.0).into()).complex(|a, _| truth(a == ZERO));
    }
    binary {
        "add" rounds(Step::Add).int(|a, b| a + b).float(|a, b| a + b).complex(|a, b| a + b);
        "subtract" rounds(Step::Subtract).gives(Gives::NotBool).int(|a, b| a - b).float(|a, b| a - b).complex(|a, b| a - b);
        "multiply" PRODUCT.int(i128::wrapping_mul).float(|a, b| a * b).complex(|a, b| a * b);
        "divide" QUOTIENT.gives(Gives::Quotient).float(|a, b| a / b).complex(divide);
        "floor_divide" EXACT.gives(Gives::Number).int(floor_divide).float(floor_divide_floats);
        "remainder" PRODUCT.gives(Gives::Number).int(|a, b| if b == 0 { 0 } else { a - floor_divide(a, b) * b }).float(remainder);
        "fmod" PRODUCT.gives(Gives::Number).int(|a, b| a.checked_rem(b).unwrap_or(0)).float(|a, b| a % b);
        "power" EXPONENTIAL.gives(Gives::Number).int(wrapping_power).float(power).complex(complex_power);
        "maximum" EXACT.int(i128::max).float(|a, b| if a > b || a.is_nan() { a } else { b });
        "minimum" EXACT.int(i128::min).float(|a, b| if a < b || a.is_nan() { a } else { b });
        "fmax" EXACT.int(i128::max).float(f64::max);
        "fmin" EXACT.int(i128::min).float(f64::min);
        "copysign" EXACT.float(f64::copysign);
        "heaviside" EXACT.float(|a, b| if a == 0.0 { b } else { a.signum().midpoint(1.0) });
        "hypot" FUNCTION.float(f64::hypot);
        "arctan2" FUNCTION.float(f64::atan2);
        "logaddexp" rounds(Step::Sigmoid).float(log_add_exp);
        "logaddexp2" rounds(Step::Sigmoid).float(|a, b| log_add_exp(a * LN_2, b * LN_2) / LN_2);
        "equal" TEST.int(|a, b| (a == b).into()).float(|a, b| (a == b).into()).complex(|a, b| truth(a == b));
        "not_equal" TEST.int(|a, b| (a != b).into()).float(|a, b| (a != b).into()).complex(|a, b| truth(a != b));
        "less" TEST.int(|a, b| (a < b).into()).float(|a, b| (a < b).into());
        "less_equal" TEST.int(|a, b| (a <= b).into()).float(|a, b| (a <= b).into());
        "greater" TEST.int(|a, b| (a > b).into()).float(|a, b| (a > b).into());
        "greater_equal" TEST.int(|a, b| (a >= b).into()).float(|a, b| (a >= b).into());
        "logical_and" TEST.int(|a, b| (a != 0 && b != 0).into()).float(|a, b| (a != 0.0 && b != 0.0).into());
        "logical_or" TEST.int(|a, b| (a != 0 || b != 0).into()).float(|a, b| (a != 0.0 || b != 0.0).into());
        "logical_xor" TEST.int(|a, b| ((a != 0) != (b != 0)).into()).float(|a, b| ((a != 0.0) != (b != 0.0)).into());
        "bitwise_and" EXACT.int(|a, b| a & b);
        "bitwise_or" EXACT.int(|a, b| a | b);
        "bitwise_xor" EXACT.int(|a, b| a ^ b);
        "left_shift" EXACT.gives(Gives::Number).int(|a, b| if (0..64).contains(&b) { a << b } else { 0 });
        "right_shift" EXACT.gives(Gives::Number).int(|a, b| a >> if (0..64).contains(&b) { b } else { 127 });
    }
}

fn run(call: &Call) -> Result<Value> {
    let (name, mut operands) = (&call.name["np.".len()..], Vec::new());
    // `dtype` is that of the result, which for a test says nothing of the operands.
    let is_test = named(name).is_some_and(|ufunc| ufunc.gives == Gives::Bool);
    let dtype = match call.dtype()? {
        Some(Dtype::Bool) if is_test => None,
        Some(other) if is_test => return Err(unsupported(format!("a result of {other} from `{}`", call.name))),
        dtype => dtype,
    };
    for value in call.all().take(call.all().count() - 1) {
        let operand = value.to_array(call.env)?;
        operands.push(dtype.map_or(Ok(operand.clone()), |dtype| cast(call.env, &operand, dtype))?);
    }
    Ok(ufunc(call.env, name, &operands.iter().collect::<Vec<_>>())?.into())
}

pub(in crate::formula) fn ufunc(env: &Env, name: &str, operands: &[&Array]) -> Result<Array> {
    let mut common = common_dtype(operands);
    let name = if (name, common) == ("invert", Dtype::Bool) { "logical_not" } else { name };
    let Ufunc { step, gives, int, float, complex } = named(name).ok_or_else(|| unsupported(format!("`{name}`")))?;
    let refusal = || invalid(format!("`{name}` does not take {}", common_dtype(operands)));
    match (common, gives) {
        (Dtype::Bool, Gives::NotBool) => return Err(refusal()),
        (Dtype::Bool, Gives::Number) => common = Dtype::Int8,
        _ => {}
    }
    let are_integers = operands.iter().all(|operand| operand.dtype.is_integer());
    if let Some(int) = int.filter(|_| common.is_integer() || are_integers && gives == Gives::Bool) {
        let dtype = if gives == Gives::Bool { Dtype::Bool } else { common };
        operands.iter().try_for_each(|operand| check_python_integer(operand, dtype))?;
        if name == "power" && operands[0].size() > 0 {
            let negative =
                || invalid("an integer cannot have a negative integer power").with_fix("make the base a float");
            operands[1].for_each(env, |exponent| if exponent.to_f64() < 0.0 { Err(negative()) } else { Ok(()) })?;
        }
        let wrap = wrapper(dtype);
        return map(env, operands, dtype, Step::Exact, move |a, b| match (a, b) {
            (Scalar::Int(a), Scalar::Int(b)) => Scalar::Int(wrap(int(a, b))),
            _ => a,
        });
    }
    let dtype = match gives {
        Gives::Bool => Dtype::Bool,
        Gives::Part => common.part(),
        Gives::Quotient if are_integers => Dtype::Float64,
        _ if common.is_integer() => common.promote(Dtype::Float16),
        _ if are_integers && int.is_none() => Dtype::Float64,
        _ => common,
    };
    let result = move |value: Complex64| match dtype {
        Dtype::Bool => Scalar::Int((value.re != 0.0).into()),
        _ => Scalar::Complex(value.re, value.im),
    };
    if common.is_complex() {
        let complex = complex.ok_or_else(|| unsupported(format!("`{name}` of complex values")))?;
        // A complex product or modulus takes several roundings.
        let step = if step == Step::Multiply || gives == Gives::Part { Step::Function } else { step };
        let number = |value: Scalar| Complex64::new(value.parts().0, value.parts().1);
        let apply =
            |operands: &[&Array]| map(env, operands, dtype, step, move |a, b| result(complex(number(a), number(b))));
        return if dtype == Dtype::Bool { on_stored_values(env, operands, common, apply) } else { apply(operands) };
    }
    let float = float.ok_or_else(refusal)?;
    if dtype == Dtype::Bool {
        let test = move |a: Scalar, b: Scalar| Scalar::Int((float(a.to_f64(), b.to_f64()) != 0.0).into());
        return on_stored_values(env, operands, common, |operands| map(env, operands, dtype, step, test));
    }
    let as_float = |operand: &&Array| {
        if operand.dtype.is_integer() {
            widen(env, operand, Dtype::Float64)
        } else {
            with_cast_applied(env, operand, dtype)
        }
    };
    let operands = operands.iter().map(as_float).collect::<Result<Vec<_>>>()?;
    let operands: Vec<&Array> = operands.iter().collect();
    // The commonest operations get loops of their own, without a call for each element.
    match name {
        "add" => map(env, &operands, dtype, step, |a: f64, b| a + b),
        "subtract" => map(env, &operands, dtype, step, |a: f64, b| a - b),
        "multiply" => map(env, &operands, dtype, step, |a: f64, b| a * b),
        "divide" => map(env, &operands, dtype, step, |a: f64, b| a / b),
        "power" if is_two(operands[1]) => map(env, &operands, dtype, Step::Multiply, float),
        _ => map(env, &operands, dtype, step, float),
    }
}

/// A kernel multiplies for this exponent, and calls no function.
fn is_two(exponent: &Array) -> bool {
    exponent.provenance().is_constant && exponent.item().is_ok_and(|value| value.to_f64() == 2.0)
}

fn truth(holds: bool) -> Complex64 {
    f64::from(holds).into()
}

/// Division by zero gives 0, as in numpy.
pub(in crate::formula) fn floor_divide(a: i128, b: i128) -> i128 {
    a.checked_div(b).map_or(0, |quotient| quotient - i128::from(a % b != 0 && (a < 0) != (b < 0)))
}

fn wrapping_power(base: i128, exponent: i128) -> i128 {
    let square_and_multiply = |result: u64, bit: u32| {
        result.wrapping_mul(result).wrapping_mul(if exponent >> bit & 1 == 1 { base as u64 } else { 1 })
    };
    (0..64 - (exponent as u64).leading_zeros()).rev().fold(1, square_and_multiply).into()
}

fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 { base * base } else { base.powf(exponent) }
}

fn complex_power(base: Complex64, exponent: Complex64) -> Complex64 {
    let is_whole = exponent.im == 0.0 && exponent.re.fract() == 0.0 && exponent.re.abs() < 100.0;
    if is_whole { base.powi(exponent.re as i32) } else { base.powc(exponent) }
}

/// Divides through by the larger part, so that no square overflows.
fn divide(a: Complex64, b: Complex64) -> Complex64 {
    let scale = b.re.abs().max(b.im.abs());
    if scale == 0.0 || scale.is_infinite() { a / scale } else { a / scale / (b / scale) }
}

/// It has the sign of the divisor.
fn remainder(a: f64, b: f64) -> f64 {
    match a % b {
        0.0 => 0f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    }
}

/// Agrees with `remainder`, which `floor(a / b)` would not where the division rounds up to a whole number.
fn floor_divide_floats(a: f64, b: f64) -> f64 {
    let rest = a % b;
    let quotient = ((a - rest) / b).round() - f64::from(rest != 0.0 && (rest < 0.0) != (b < 0.0));
    if b == 0.0 {
        a / b
    } else if quotient == 0.0 {
        0f64.copysign(a / b)
    } else {
        quotient
    }
}

fn log_add_exp(a: f64, b: f64) -> f64 {
    if a == b { a + LN_2 } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}
