//! Truth, equality and order. A comparison of symbols is undecided unless their ranges decide it.

use super::sequence::{require_no_fold, unset_list};
use super::{Interpreter, Value};
use crate::rule::diagnostic::{RunResult, Stop, fail};
use crate::rule::size::{Interval, Size};
use crate::rule::syntax::{Collection, CompareOp, Operator};

/// A list can hold itself, so a comparison needs a limit on its depth.
const MAX_LIST_DEPTH: usize = 100;

impl Interpreter<'_> {
    pub(super) fn truth(&mut self, value: &Value) -> RunResult<bool> {
        match value {
            Value::None | Value::Unset(_) | Value::UnsetList(_) => Ok(!self.take_for_none(value)),
            Value::Range(range) => Ok(range.len > 0),
            Value::Bool(value) => Ok(*value),
            Value::Text(text) => Ok(!text.is_empty()),
            Value::Int(_) | Value::Float(_) | Value::Float32(_) | Value::Ratio(_) => {
                self.compare_numbers(value, CompareOp::NotEq, &Value::count(0))
            }
            Value::Sequence(_) if self.indexable(value).is_some() => {
                let length = self.length(value)?;
                self.truth(&Value::Int(length))
            }
            Value::Input(input, _) => Ok(!self.is_absent(*input)?),
            Value::Sequence(_) | Value::Fold(_) | Value::Output => Ok(true),
        }
    }

    pub(super) fn compare(&mut self, left: &Value, comparison: CompareOp, right: &Value) -> RunResult<bool> {
        match comparison {
            CompareOp::Eq => self.equal(left, right, 0),
            CompareOp::NotEq => Ok(!self.equal(left, right, 0)?),
            CompareOp::Is => self.identical(left, right),
            CompareOp::IsNot => Ok(!self.identical(left, right)?),
            CompareOp::In => self.contains(right, left),
            CompareOp::NotIn => Ok(!self.contains(right, left)?),
            _ => self.order(left, comparison, right, 0),
        }
    }

    fn identical(&mut self, left: &Value, right: &Value) -> RunResult<bool> {
        match (left, right) {
            (Value::Sequence(left), Value::Sequence(right)) => Ok(left == right),
            _ if left.is_none() || right.is_none() => self.equal(left, right, 0),
            _ => Ok(std::mem::discriminant(left) == std::mem::discriminant(right) && self.equal(left, right, 0)?),
        }
    }

    fn contains(&mut self, container: &Value, wanted: &Value) -> RunResult<bool> {
        if let (Value::Text(text), Value::Text(part)) = (container, wanted) {
            self.spend_steps(text.len())?;
            return Ok(text.contains(&**part));
        }
        if let (Value::Range(range), Some(value)) = (container, wanted.as_integer().and_then(|size| size.as_constant()))
        {
            return Ok(range.contains(value));
        }
        let items = self.items_without_folds(container)?;
        self.any_pair(items.iter().map(|item| (item, wanted)), true, 0)
    }

    /// Whether `==` gives `wanted_result` for any pair. If it does for one, undecided pairs do not matter.
    fn any_pair<'v>(
        &mut self,
        pairs: impl Iterator<Item = (&'v Value, &'v Value)>,
        wanted_result: bool,
        depth: usize,
    ) -> RunResult<bool> {
        let mut otherwise = Ok(false);
        for (left, right) in pairs {
            match self.equal(left, right, depth) {
                Ok(is_equal) if is_equal == wanted_result => return Ok(true),
                Ok(_) => {}
                Err(undecided @ Stop::Undecided(..)) => otherwise = otherwise.and(Err(undecided)),
                Err(stop) => return Err(stop),
            }
        }
        otherwise
    }

    pub(super) fn equal(&mut self, left: &Value, right: &Value, depth: usize) -> RunResult<bool> {
        self.check_depth(depth)?;
        match (left, right) {
            (&Value::Input(input, _), other) | (other, &Value::Input(input, _)) if other.is_none() => {
                self.is_absent(input)
            }
            _ if left.is_number() && right.is_number() => self.compare_numbers(left, CompareOp::Eq, right),
            (Value::UnsetList(name), Value::Sequence(_)) | (Value::Sequence(_), Value::UnsetList(name)) => {
                Err(unset_list(name))
            }
            _ if left.is_none() || right.is_none() => Ok(self.take_for_none(left) & self.take_for_none(right)),
            (Value::Range(left), Value::Range(right)) => Ok(left.has_items_of(*right)),
            (Value::Text(left), Value::Text(right)) => self.spend_steps(left.len() / 64).map(|()| left == right),
            (Value::Input(left, one), Value::Input(right, other)) => Ok((left, one) == (right, other)),
            // Two folds get here only if the arm for sequences, below, found them equal and at the same position.
            (Value::Fold(_), Value::Fold(_)) | (Value::Output, Value::Output) => Ok(true),
            (Value::Sequence(one), Value::Sequence(other)) if one == other => Ok(true),
            _ => match self.items_of_same_type(left, right)? {
                Some((left, right)) => {
                    let folds_align = |(left, right): (&Value, &Value)| left.as_fold() == right.as_fold();
                    if left.len() != right.len() || !left.iter().zip(&right).all(folds_align) {
                        require_no_fold(&left).and(require_no_fold(&right))?;
                    }
                    Ok(left.len() == right.len() && !self.any_pair(left.iter().zip(&right), false, depth + 1)?)
                }
                None => Ok(false),
            },
        }
    }

    /// The items of both, if they are sequences of one type.
    fn items_of_same_type(&mut self, left: &Value, right: &Value) -> RunResult<Option<(Vec<Value>, Vec<Value>)>> {
        let kind = |value: &Value| -> Option<Collection> { self.indexable(value).map(|id| self.arena[id].kind) };
        if kind(left).is_none() || kind(left) != kind(right) {
            return Ok(None);
        }
        Ok(Some((self.items(left)?, self.items(right)?)))
    }

    fn order(&mut self, left: &Value, comparison: CompareOp, right: &Value, depth: usize) -> RunResult<bool> {
        self.check_depth(depth)?;
        if left.is_number() && right.is_number() {
            return self.compare_numbers(left, comparison, right);
        }
        if let (Value::Text(left), Value::Text(right)) = (left, right) {
            return self.spend_steps(left.len() / 64).map(|()| holds(left, comparison, right));
        }
        let (left, right) = self
            .items_of_same_type(left, right)?
            .ok_or_else(|| self.operand_type_error(left, comparison.as_str(), right))?;
        require_no_fold(&left).and(require_no_fold(&right))?;
        for (left, right) in left.iter().zip(&right) {
            if !self.equal(left, right, depth + 1)? {
                return self.order(left, comparison, right, depth + 1);
            }
        }
        Ok(holds(left.len(), comparison, right.len()))
    }

    fn compare_numbers(&mut self, left: &Value, comparison: CompareOp, right: &Value) -> RunResult<bool> {
        let difference = if let Some((left, right)) = left.as_integer().zip(right.as_integer()) {
            self.spend_steps(left.complexity() * right.complexity())?;
            left.difference_range(&right)
        } else if let Some((first, second)) = left.as_float().zip(right.as_float()) {
            let is_single = matches!((left, right), (Value::Float32(_), _) | (_, Value::Float32(_)));
            let (left, right) =
                if is_single { (f64::from(first as f32), f64::from(second as f32)) } else { (first, second) };
            return Ok(holds(left, comparison, right));
        } else {
            match self.calculate(left, Operator::Subtract, right)? {
                Value::Float(difference) => return Ok(holds(difference, comparison, 0.0)),
                difference => difference.as_ratio().map_or(Interval::ANY, |ratio| Size::range(&ratio.numerator)),
            }
        };
        let mut outcomes = (difference.low.signum()..=difference.high.signum()).map(|sign| holds(sign, comparison, 0));
        let first = outcomes.next().filter(|&first| outcomes.all(|outcome| outcome == first));
        first.ok_or_else(|| self.undecided_by(&[left, right]))
    }

    fn check_depth(&mut self, depth: usize) -> RunResult<()> {
        if depth > MAX_LIST_DEPTH {
            let message = format!("these lists are nested past the limit of {MAX_LIST_DEPTH} levels");
            return fail(message, "compare flat shapes");
        }
        self.spend_steps(1)
    }
}

fn holds<T: PartialOrd>(left: T, comparison: CompareOp, right: T) -> bool {
    match comparison {
        CompareOp::Lt => left < right,
        CompareOp::LtE => left <= right,
        CompareOp::Gt => left > right,
        CompareOp::GtE => left >= right,
        CompareOp::NotEq => left != right,
        _ => left == right,
    }
}
