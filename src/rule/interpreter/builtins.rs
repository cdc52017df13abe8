//! Python's built-in functions and `math`.

use super::arithmetic::Rounding;
use super::range::RangeValue;
use super::ratio::Ratio;
use super::sequence::require_no_fold;
use super::{Interpreter, Value};
use crate::diagnostic::Span;
use crate::rule::diagnostic::{DiagnosticKind, RuleDiagnostic, RunResult, fail};
use crate::rule::size::Size;
use crate::rule::syntax::{Collection, CompareOp, Function, Operator, Signature, TensorField};
use crate::words::{counted, series};

pub(super) struct Arguments {
    pub values: Vec<Value>,
    /// Where each of `values` is written.
    pub spans: Vec<Span>,
    pub keywords: Vec<(&'static str, Value)>,
    /// The whole call.
    pub span: Span,
}

impl Arguments {
    pub(super) fn check(&self, signature: &Signature) -> RunResult<()> {
        let Signature { names, min_arguments, max_arguments, keywords } = *signature;
        let wanted = match self.values.len() {
            given if (min_arguments..=max_arguments).contains(&given) => return Ok(()),
            _ if min_arguments == max_arguments => counted(min_arguments as u64, "argument"),
            given if given < min_arguments => format!("at least {}", counted(min_arguments as u64, "argument")),
            _ => format!("at most {}", counted(max_arguments as u64, "argument")),
        };
        let fix = match keywords {
            [_, ..] if self.values.len() > max_arguments => {
                format!("pass {} by name", series(keywords.iter().map(|name| format!("`{name}=`")), "and"))
            }
            _ => format!("give it {wanted}"),
        };
        fail(format!("`{}` takes {wanted}, not {}", names[0], self.values.len()), fix)
    }

    pub(super) fn keyword(&self, name: &str) -> Option<&Value> {
        self.keywords.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The second argument, which may also be named `start`.
    fn start_or(&self, default: usize) -> Value {
        self.values.get(1).or(self.keyword("start")).cloned().unwrap_or(Value::count(default))
    }
}

impl Interpreter<'_> {
    pub(super) fn call(&mut self, function: Function, arguments: &Arguments) -> RunResult<Value> {
        arguments.check(&function.signature())?;
        let first = arguments.values.first().unwrap_or(&Value::None);
        match function {
            Function::Len => self.length(first).map(Value::Int),
            Function::Rank => self.field(first, TensorField::Ndim),
            Function::Abs => self.absolute(first),
            Function::Min => self.min_or_max(arguments, CompareOp::Lt),
            Function::Max => self.min_or_max(arguments, CompareOp::Gt),
            Function::Sum => self
                .items_without_folds(first)?
                .iter()
                .try_fold(arguments.start_or(0), |sum, item| self.operate(&sum, Operator::Add, item, arguments.span)),
            Function::NumpyProd if first.is_number() => Ok(first.clone()),
            Function::Prod | Function::NumpyProd => self.product(first, arguments.start_or(1)),
            Function::Range => self.range(&arguments.values),
            Function::Tuple | Function::List => {
                let items = arguments.values.first().map(|source| self.items(source)).transpose()?;
                let kind = if function == Function::Tuple { Collection::Tuple } else { Collection::List };
                self.sequence(kind, items.unwrap_or_default())
            }
            Function::Int => self.convert_to_integer(first),
            Function::Float => self.convert_to_float(first),
            Function::Float32 => {
                let number = self.convert_to_float(first)?;
                number.as_float().map(|value| Value::Float32(value as f32)).ok_or_else(|| self.undecided_by(&[&number]))
            }
            Function::Bool => self.truth(first).map(Value::Bool),
            Function::Round => match arguments.values.get(1).filter(|digits| !digits.is_none()) {
                Some(digits) => self.round_to_digits(first, digits),
                None => self.round(first, Rounding::ToEven).map(Value::Int),
            },
            Function::Ceil => self.round(first, Rounding::Up).map(Value::Int),
            Function::Floor => self.round(first, Rounding::Down).map(Value::Int),
            Function::NumpyCeil => self.round_keeping_type(first, Rounding::Up),
            Function::NumpyFloor => self.round_keeping_type(first, Rounding::Down),
            Function::Divmod => {
                let mut part = |operator| self.operate(first, operator, &arguments.values[1], arguments.span);
                let parts = vec![part(Operator::FloorDivide)?, part(Operator::Modulo)?];
                self.sequence(Collection::Tuple, parts)
            }
            Function::Zip => self.zip(arguments),
            Function::Enumerate => self.enumerate(first, &arguments.start_or(0)),
            Function::Sorted => self.sorted(arguments),
            Function::Reversed => {
                let items = self.ordered_items(first)?;
                require_no_fold(&items)?;
                self.sequence(Collection::Iterator, items.into_iter().rev().collect())
            }
            Function::All => self.any_has_truth(first, false).map(|has_false| Value::Bool(!has_false)),
            Function::Any => self.any_has_truth(first, true).map(Value::Bool),
            Function::BroadcastShapes => self.broadcast_shapes(arguments),
            Function::ReduceShape => self.reduce_shape(arguments),
            Function::PromoteTypes | Function::ResultType => self.promote_types(arguments),
        }
    }

    fn absolute(&mut self, value: &Value) -> RunResult<Value> {
        self.require_number(value)?;
        let magnitude = |size: &Size, _: &Size| size.abs();
        match (value, value.as_integer()) {
            (_, Some(size)) => self.combine(&size, magnitude, &size).map(Value::Int),
            (Value::Float32(value), _) => Ok(Value::Float32(value.abs())),
            (Value::Ratio(ratio), _) => {
                let numerator = self.combine(&ratio.numerator, magnitude, &ratio.numerator)?;
                Ok(Value::from_ratio(Ratio { numerator, denominator: ratio.denominator.clone() }))
            }
            _ => Ok(value.as_float().map_or(Value::None, |value| Value::Float(value.abs()))),
        }
    }

    /// `min` or `max`: the first item that no later one `beats`.
    fn min_or_max(&mut self, arguments: &Arguments, beats: CompareOp) -> RunResult<Value> {
        let items = match &arguments.values[..] {
            [only] => self.items_without_folds(only)?,
            several => several.to_vec(),
        };
        let Some(mut best) = items.first().or(arguments.keyword("default")).cloned() else {
            return fail("an empty sequence has no least or greatest item", "add `default=`");
        };
        for item in items.into_iter().skip(1) {
            best = match (&best, &item) {
                (Value::Int(left) | Value::Unset(left), Value::Int(right) | Value::Unset(right)) => {
                    let choose = if beats == CompareOp::Lt { Size::minimum } else { Size::maximum };
                    Value::Int(self.combine(left, choose, right)?)
                }
                _ if self.compare(&item, beats, &best)? => item,
                _ => best,
            };
        }
        Ok(best)
    }

    pub(super) fn product(&mut self, factors: &Value, start: Value) -> RunResult<Value> {
        self.require_number(&start)?;
        self.items(factors)?.into_iter().try_fold(start, |product, item| {
            let factor = item.as_fold().map(|fold| Value::Int(Size::product_of(fold))).unwrap_or(item);
            self.require_number(&factor)?;
            self.calculate(&product, Operator::Multiply, &factor)
        })
    }

    fn range(&mut self, bounds: &[Value]) -> RunResult<Value> {
        let bounds = bounds.iter().map(|bound| self.known_integer(bound, "a bound of `range`"));
        let (start, stop, step) = match bounds.collect::<RunResult<Vec<_>>>()?[..] {
            [stop] => (0, stop, 1),
            [start, stop] => (start, stop, 1),
            [start, stop, step] if step != 0 => (start, stop, step),
            _ => return fail("`range` cannot have a step of 0", "leave the step out"),
        };
        Ok(Value::Range(RangeValue::new(start, stop, step)))
    }

    fn convert_to_integer(&mut self, value: &Value) -> RunResult<Value> {
        match self.parse::<i64>(value)? {
            Some(parsed) => Ok(Value::Int(parsed.into())),
            None => self.round(value, Rounding::TowardsZero).map(Value::Int),
        }
    }

    fn convert_to_float(&mut self, value: &Value) -> RunResult<Value> {
        if let Some(known) = self.parse(value)?.or(value.as_float()) {
            return Ok(Value::Float(known));
        }
        self.require_number(value)?;
        Ok(value.as_ratio().map_or(Value::None, Value::from_ratio))
    }

    /// The number that a string holds, if `value` is such a string.
    fn parse<T: std::str::FromStr>(&mut self, value: &Value) -> RunResult<Option<T>> {
        let Value::Text(text) = value else { return Ok(None) };
        self.spend_steps(text.len()).map(|()| text.trim().parse().ok())
    }

    /// numpy leaves an integer as it is, and gives a float for a float.
    fn round_keeping_type(&mut self, value: &Value, rounding: Rounding) -> RunResult<Value> {
        let rounded = self.round(value, rounding)?;
        Ok(match (value, rounded.as_constant()) {
            _ if value.as_integer().is_some() => value.clone(),
            (Value::Float32(_), Some(whole)) => Value::Float32(whole as f32),
            _ => Value::from_ratio(Ratio::whole(rounded)),
        })
    }

    fn round_to_digits(&mut self, value: &Value, digits: &Value) -> RunResult<Value> {
        self.require_number(value)?;
        let digits = self.known_integer(digits, "a number of digits")?;
        match (value, value.as_integer(), usize::try_from(digits)) {
            (_, _, Err(_)) => fail("a rule cannot round to tens or hundreds", "write `round(n / 10) * 10`"),
            (_, Some(size), _) => Ok(Value::Int(size)),
            (Value::Float(value), _, Ok(digits)) => {
                let digits = digits.min(400);
                self.spend_steps(digits)?;
                Ok(Value::Float(format!("{value:.digits$}").parse().unwrap_or(*value)))
            }
            (Value::Float32(_), ..) => fail("a rule cannot round a float32 to digits", "write `round(float(x), n)`"),
            _ => Err(self.undecided_by(&[value])),
        }
    }

    fn flag(&mut self, arguments: &Arguments, name: &str) -> RunResult<bool> {
        arguments.keyword(name).map_or(Ok(false), |value| self.truth(value))
    }

    fn zip(&mut self, arguments: &Arguments) -> RunResult<Value> {
        let columns =
            arguments.values.iter().map(|source| self.items_without_folds(source)).collect::<RunResult<Vec<_>>>()?;
        let shortest = columns.iter().map(Vec::len).min().unwrap_or(0);
        if self.flag(arguments, "strict")? && columns.iter().any(|column| column.len() != shortest) {
            let message = format!("`zip` got lengths of {}", series(columns.iter().map(Vec::len), "and"));
            return Err(RuleDiagnostic::new(DiagnosticKind::IncompatibleDims, message)
                .with_fix("give them all one length")
                .into());
        }
        self.rows((0..shortest).map(|row| columns.iter().map(|column| column[row].clone()).collect()))
    }

    fn enumerate(&mut self, source: &Value, start: &Value) -> RunResult<Value> {
        let (items, start) = (self.items_without_folds(source)?, self.known_integer(start, "`start`")?);
        let numbered = items.into_iter().zip(start..=i64::MAX);
        self.rows(numbered.map(|(item, number)| vec![Value::Int(number.into()), item]))
    }

    fn rows(&mut self, rows: impl Iterator<Item = Vec<Value>>) -> RunResult<Value> {
        let tuples = rows.map(|row| self.sequence(Collection::Tuple, row)).collect::<RunResult<_>>()?;
        self.sequence(Collection::Iterator, tuples)
    }

    /// An insertion sort, since a comparison may stop the run and need not be a total order.
    fn sorted(&mut self, arguments: &Arguments) -> RunResult<Value> {
        let precedes = if self.flag(arguments, "reverse")? { CompareOp::Gt } else { CompareOp::Lt };
        let mut items = self.items_without_folds(&arguments.values[0])?;
        for unsorted in 1..items.len() {
            for position in (0..unsorted).rev() {
                if !self.compare(&items[position + 1], precedes, &items[position])? {
                    break;
                }
                items.swap(position, position + 1);
            }
        }
        self.sequence(Collection::List, items)
    }

    fn any_has_truth(&mut self, source: &Value, truth: bool) -> RunResult<bool> {
        for item in self.items_without_folds(source)? {
            if self.truth(&item)? == truth {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
