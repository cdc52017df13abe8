//! Truth, equality and order: decided by the ranges of symbols, or not at all.

use super::sequence::require_exact;
use super::{Machine, Value};
use crate::rule::finding::{Flow, Stop, fail};
use crate::rule::size::{Interval, Size};
use crate::rule::syntax::{Collection, Comparison, Operator};

/// A list can hold itself.
const MOST_NESTING: usize = 100;

impl Machine<'_> {
    pub(super) fn truth(&mut self, value: &Value) -> Flow<bool> {
        match value {
            Value::None | Value::Unset(_) => Ok(false),
            Value::Bool(value) => Ok(*value),
            Value::Text(text) => Ok(!text.is_empty()),
            Value::Int(_) | Value::Float(_) | Value::Ratio(_) => {
                self.compare_numbers(value, Comparison::NotEq, &Value::count(0))
            }
            Value::Sequence(_) if self.indexable(value).is_some() => {
                let length = self.length(value)?;
                self.truth(&Value::Int(length))
            }
            Value::Input(input, _) => Ok(!self.is_absent(*input)?),
            Value::Sequence(_) | Value::Fold(_) | Value::Output => Ok(true),
        }
    }

    pub(super) fn compare(&mut self, left: &Value, comparison: Comparison, right: &Value) -> Flow<bool> {
        match comparison {
            Comparison::Eq => self.equal(left, right, 0),
            Comparison::NotEq => Ok(!self.equal(left, right, 0)?),
            Comparison::Is => self.identical(left, right),
            Comparison::IsNot => Ok(!self.identical(left, right)?),
            Comparison::In => self.contains(right, left),
            Comparison::NotIn => Ok(!self.contains(right, left)?),
            _ => self.order(left, comparison, right, 0),
        }
    }

    fn identical(&mut self, left: &Value, right: &Value) -> Flow<bool> {
        match (left, right) {
            (Value::Sequence(left), Value::Sequence(right)) => Ok(left == right),
            _ if left.is_none() || right.is_none() => self.equal(left, right, 0),
            _ => Ok(std::mem::discriminant(left) == std::mem::discriminant(right) && self.equal(left, right, 0)?),
        }
    }

    fn contains(&mut self, container: &Value, wanted: &Value) -> Flow<bool> {
        if let (Value::Text(text), Value::Text(part)) = (container, wanted) {
            self.spend(text.len())?;
            return Ok(text.contains(&**part));
        }
        let items = self.exact_items(container)?;
        self.any_pair(items.iter().map(|item| (item, wanted)), true, 0)
    }

    /// Whether the equality of any pair is `sought`. One that is outweighs any that are undecided.
    fn any_pair<'v>(
        &mut self,
        pairs: impl Iterator<Item = (&'v Value, &'v Value)>,
        sought: bool,
        depth: usize,
    ) -> Flow<bool> {
        let mut otherwise = Ok(false);
        for (left, right) in pairs {
            match self.equal(left, right, depth) {
                Ok(is_equal) if is_equal == sought => return Ok(true),
                Ok(_) => {}
                Err(undecided @ Stop::Undecided(..)) => otherwise = otherwise.and(Err(undecided)),
                Err(stop) => return Err(stop),
            }
        }
        otherwise
    }

    pub(super) fn equal(&mut self, left: &Value, right: &Value, depth: usize) -> Flow<bool> {
        self.descend(depth)?;
        match (left, right) {
            (&Value::Input(input, _), other) | (other, &Value::Input(input, _)) if other.is_none() => {
                self.is_absent(input)
            }
            _ if left.is_none() || right.is_none() => Ok(left.is_none() && right.is_none()),
            _ if left.is_number() && right.is_number() => self.compare_numbers(left, Comparison::Eq, right),
            (Value::Text(left), Value::Text(right)) => self.spend(left.len() / 64).map(|()| left == right),
            (Value::Input(left, one), Value::Input(right, other)) => Ok((left, one) == (right, other)),
            // Reached only for folds that face each other and are the same.
            (Value::Fold(_), Value::Fold(_)) | (Value::Output, Value::Output) => Ok(true),
            (Value::Sequence(one), Value::Sequence(other)) if one == other => Ok(true),
            _ => match self.alike_items(left, right)? {
                Some((left, right)) => {
                    let folds_face = |(left, right): (&Value, &Value)| left.as_fold() == right.as_fold();
                    if left.len() != right.len() || !left.iter().zip(&right).all(folds_face) {
                        require_exact(&left).and(require_exact(&right))?;
                    }
                    Ok(left.len() == right.len() && !self.any_pair(left.iter().zip(&right), false, depth + 1)?)
                }
                None => Ok(false),
            },
        }
    }

    /// The items of both, if they are sequences of one type.
    fn alike_items(&mut self, left: &Value, right: &Value) -> Flow<Option<(Vec<Value>, Vec<Value>)>> {
        let kind = |value: &Value| -> Option<Collection> { self.indexable(value).map(|id| self.arena[id].kind) };
        if kind(left).is_none() || kind(left) != kind(right) {
            return Ok(None);
        }
        Ok(Some((self.items(left)?, self.items(right)?)))
    }

    fn order(&mut self, left: &Value, comparison: Comparison, right: &Value, depth: usize) -> Flow<bool> {
        self.descend(depth)?;
        if left.is_number() && right.is_number() {
            return self.compare_numbers(left, comparison, right);
        }
        if let (Value::Text(left), Value::Text(right)) = (left, right) {
            return self.spend(left.len() / 64).map(|()| holds(left, comparison, right));
        }
        let (left, right) =
            self.alike_items(left, right)?.ok_or_else(|| self.misfit(left, comparison.as_str(), right))?;
        require_exact(&left).and(require_exact(&right))?;
        for (left, right) in left.iter().zip(&right) {
            if !self.equal(left, right, depth + 1)? {
                return self.order(left, comparison, right, depth + 1);
            }
        }
        Ok(holds(left.len(), comparison, right.len()))
    }

    fn compare_numbers(&mut self, left: &Value, comparison: Comparison, right: &Value) -> Flow<bool> {
        let lead = if let Some((left, right)) = left.as_integer().zip(right.as_integer()) {
            self.spend(left.weight() * right.weight())?;
            left.lead_over(&right)
        } else if let Some((left, right)) = left.as_float().zip(right.as_float()) {
            return Ok(holds(left, comparison, right));
        } else {
            match self.calculate(left, Operator::Subtract, right)? {
                Value::Float(difference) => return Ok(holds(difference, comparison, 0.0)),
                difference => difference.as_ratio().map_or(Interval::ANY, |ratio| Size::range(&ratio.numerator)),
            }
        };
        let mut outcomes = (lead.low.signum()..=lead.high.signum()).map(|sign| holds(sign, comparison, 0));
        let first = outcomes.next().filter(|&first| outcomes.all(|outcome| outcome == first));
        first.ok_or_else(|| self.undecided_by(&[left, right]))
    }

    fn descend(&mut self, depth: usize) -> Flow<()> {
        if depth > MOST_NESTING {
            let message = format!("these lists are nested past the limit of {MOST_NESTING} levels");
            return fail(message, "compare flat shapes");
        }
        self.spend(1)
    }
}

fn holds<T: PartialOrd>(left: T, comparison: Comparison, right: T) -> bool {
    match comparison {
        Comparison::Lt => left < right,
        Comparison::LtE => left <= right,
        Comparison::Gt => left > right,
        Comparison::GtE => left >= right,
        Comparison::NotEq => left != right,
        _ => left == right,
    }
}
