//! Python's operators on numbers, and rounding.

use super::ratio::Ratio;
use super::{Interpreter, Value, missing_attribute_fix};
use crate::diagnostic::{Span, by_front_end};
use crate::rule::diagnostic::{Missing, RuleDiagnostic, RunResult, Stop, fail};
use crate::rule::size::{ArithmeticError, ArithmeticResult, Size};
use crate::rule::syntax::Operator;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    Up,
    Down,
    TowardsZero,
    ToEven,
}

impl From<ArithmeticError> for Stop {
    fn from(error: ArithmeticError) -> Self {
        match error {
            ArithmeticError::Overflow => {
                RuleDiagnostic::eval("this overflows 64 bits").with_fix("check the operands").into()
            }
            ArithmeticError::DivisionByZero => {
                RuleDiagnostic::eval("this divides by zero").with_fix("check the divisor").into()
            }
            ArithmeticError::TooComplex => Stop::undecided(
                "this is too long to work out in symbols",
                by_front_end("pass `--input NAME=SHAPE` for each input", "give the shape of each input"),
                Missing::UserInput,
            ),
        }
    }
}

impl Value {
    /// The value of a number that depends on no symbol.
    pub(super) fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Float32(value) => Some((*value).into()),
            _ => self.as_integer()?.as_constant().map(|value| value as f64),
        }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Bool(_) | Self::Int(_) | Self::Unset(_) | Self::Float(_) | Self::Float32(_) | Self::Ratio(_)
        )
    }

    pub(super) fn as_ratio(&self) -> Option<Ratio> {
        match self {
            Self::Float(value) => Ratio::from_float(*value),
            Self::Ratio(ratio) => Some(Ratio::clone(ratio)),
            _ => self.as_integer().map(Ratio::whole),
        }
    }

    pub(super) fn from_ratio(ratio: Ratio) -> Self {
        match ratio.numerator.as_constant().zip(ratio.denominator.as_constant()) {
            Some((numerator, denominator)) => Self::Float(numerator as f64 / denominator as f64),
            None => Self::Ratio(ratio.into()),
        }
    }

    /// The sizes that a number is made of.
    fn sizes(&self) -> Vec<&Size> {
        match self {
            Self::Int(size) | Self::Unset(size) => vec![size],
            Self::Ratio(ratio) => vec![&ratio.numerator, &ratio.denominator],
            _ => Vec::new(),
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn operate(&mut self, left: &Value, operator: Operator, right: &Value, span: Span) -> RunResult<Value> {
        if left.is_number() && right.is_number() {
            return self.calculate(left, operator, right);
        }
        match operator {
            Operator::Add => self.concatenate(left, right, span),
            Operator::Multiply if left.is_number() => self.repeat(right, left, span),
            Operator::Multiply if right.is_number() => self.repeat(left, right, span),
            _ => Err(self.operand_type_error(left, operator.sign(), right)),
        }
    }

    /// The error for an operator that does not accept operands of these types.
    pub(super) fn operand_type_error(&self, left: &Value, sign: &str, right: &Value) -> Stop {
        if let (Value::UnsetList(name), _) | (_, Value::UnsetList(name)) = (left, right) {
            return super::sequence::unset_list(name);
        }
        let is_either = |is: fn(&Value) -> bool| is(left) || is(right);
        let fix = if is_either(|value| matches!(value, Value::None)) {
            missing_attribute_fix()
        } else if is_either(|value| matches!(value, Value::Input(..))) {
            "use the input's `.shape`"
        } else if sign != "+" || !is_either(|value| matches!(value, Value::Sequence(_))) {
            "use numbers, such as `x.shape[-1]`"
        } else if is_either(Value::is_number) {
            "make the size a tuple: `(n,)`"
        } else {
            "wrap the list in `tuple()`"
        };
        let message = format!("`{sign}` cannot combine {} and {}", self.describe(left), self.describe(right));
        RuleDiagnostic::eval(message).with_fix(fix).into()
    }

    /// Applies `how`, and spends steps in proportion to the complexity of the operands.
    pub(super) fn combine(
        &mut self,
        left: &Size,
        how: fn(&Size, &Size) -> ArithmeticResult,
        right: &Size,
    ) -> RunResult<Size> {
        self.spend_steps(left.complexity() * right.complexity())?;
        Ok(how(left, right)?)
    }

    pub(super) fn calculate(&mut self, left: &Value, operator: Operator, right: &Value) -> RunResult<Value> {
        if let Some((left, right)) = left.as_integer().zip(right.as_integer())
            && let Some(result) = self.calculate_integers(&left, operator, &right)?
        {
            return Ok(Value::Int(result));
        }
        let is_single = matches!((left, right), (Value::Float32(_), _) | (_, Value::Float32(_)));
        if let Some((left, right)) = left.as_float().zip(right.as_float()) {
            if is_single {
                let single = |value: f64| f64::from(value as f32);
                return calculate_floats(single(left), operator, single(right))
                    .map(|value| Value::Float32(value as f32));
            }
            return calculate_floats(left, operator, right).map(Value::Float);
        }
        let complexity = |value: &Value| value.sizes().into_iter().map(Size::complexity).sum::<usize>() + 1;
        self.spend_steps(complexity(left) * complexity(right))?;
        let ratio = left.as_ratio().zip(right.as_ratio()).map(|(left, right)| left.operate(operator, &right));
        ratio.transpose()?.flatten().map(Value::from_ratio).ok_or_else(|| self.undecided_by(&[left, right]))
    }

    /// `None` if the result is a float.
    fn calculate_integers(&mut self, left: &Size, operator: Operator, right: &Size) -> RunResult<Option<Size>> {
        let how = match operator {
            Operator::Add => Size::plus,
            Operator::Subtract => Size::minus,
            Operator::Multiply => Size::times,
            Operator::FloorDivide => Size::floor_div,
            Operator::Modulo => Size::modulo,
            Operator::Divide => return Ok(None),
            Operator::Power => {
                let exponent = right.as_constant().ok_or_else(|| self.undecided(&[right]))?;
                self.spend_steps(left.complexity() * left.complexity())?;
                return Ok(u64::try_from(exponent).ok().map(|exponent| left.power(exponent)).transpose()?);
            }
        };
        self.combine(left, how, right).map(Some)
    }

    pub(super) fn undecided_by(&self, numbers: &[&Value]) -> Stop {
        self.undecided(&numbers.iter().flat_map(|number| number.sizes()).collect::<Vec<_>>())
    }

    /// An integer whose value must be known now. `role` says what it is for.
    pub(super) fn known_integer(&self, value: &Value, role: &str) -> RunResult<i64> {
        match value.as_integer() {
            Some(size) => size.range().only_value().ok_or_else(|| self.undecided(&[&size])),
            None => fail(format!("{role} must be an integer, not {}", self.describe(value)), integer_fix(value)),
        }
    }

    pub(super) fn require_number(&self, value: &Value) -> RunResult<()> {
        if value.is_number() {
            return Ok(());
        }
        fail(format!("{} is not a number", self.describe(value)), integer_fix(value))
    }

    pub(super) fn round(&mut self, value: &Value, rounding: Rounding) -> RunResult<Size> {
        self.require_number(value)?;
        self.spend_steps(value.sizes().into_iter().map(Size::complexity).sum())?;
        Ok(match (value, rounding) {
            (Value::Float(value), _) => round_float(*value, rounding)?.into(),
            (Value::Float32(value), _) => round_float((*value).into(), rounding)?.into(),
            (Value::Ratio(ratio), Rounding::Up) => ratio.ceil()?,
            (Value::Ratio(ratio), Rounding::Down) => ratio.floor()?,
            (Value::Ratio(ratio), Rounding::TowardsZero) => ratio.truncate()?,
            (Value::Ratio(ratio), Rounding::ToEven) if ratio.denominator.as_constant() == Some(1) => ratio.floor()?,
            _ => value.as_integer().ok_or_else(|| self.undecided_by(&[value]))?,
        })
    }
}

/// How to get an integer in place of `value`.
pub(super) fn integer_fix(value: &Value) -> &'static str {
    match value {
        Value::Float(_) | Value::Float32(_) | Value::Ratio(_) => "divide with `//`, or wrap it in `int()`",
        Value::Bool(_) => "wrap it in `int()`",
        Value::None => missing_attribute_fix(),
        Value::Sequence(_) => "take one item of it, or spread it with `*`",
        _ => "use a size, such as `x.shape[-1]`",
    }
}

fn round_float(value: f64, rounding: Rounding) -> ArithmeticResult<i64> {
    let rounded = match rounding {
        Rounding::Up => value.ceil(),
        Rounding::Down => value.floor(),
        Rounding::TowardsZero => value.trunc(),
        Rounding::ToEven => value.round_ties_even(),
    };
    (i64::MIN as f64..i64::MAX as f64).contains(&rounded).then_some(rounded as i64).ok_or(ArithmeticError::Overflow)
}

fn calculate_floats(left: f64, operator: Operator, right: f64) -> RunResult<f64> {
    let remainder = || match left % right {
        rest if rest != 0.0 && (rest < 0.0) != (right < 0.0) => rest + right,
        rest => rest,
    };
    Ok(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Power if left == 0.0 && right < 0.0 => return Err(ArithmeticError::DivisionByZero.into()),
        Operator::Power => match left.powf(right) {
            power if power.is_finite() || !left.is_finite() || !right.is_finite() => power,
            _ => return fail("this power has no finite real value", "check the operands"),
        },
        _ if right == 0.0 => return Err(ArithmeticError::DivisionByZero.into()),
        Operator::Divide => left / right,
        Operator::Modulo => remainder(),
        // From the exact remainder, as Python does: `1 // 0.1` is 9.
        Operator::FloorDivide => ((left - remainder()) / right).round(),
    })
}
