//! Tuples and lists. A position in one is known only if it is counted from an end without crossing a fold.

use std::ops::Range;

use super::builtins::Arguments;
use super::range::RangeValue;
use super::{Interpreter, Sequence, Value, missing_attribute_fix};
use crate::diagnostic::{Flag, Span};
use crate::rule::diagnostic::{DiagnosticKind, Missing, RuleDiagnostic, RunResult, Stop, fail};
use crate::rule::size::Size;
use crate::rule::syntax::{Collection, Method, TensorField};
use crate::words::counted;

#[derive(Debug, Clone, Copy)]
pub(super) struct SliceBounds {
    pub start: Option<i64>,
    pub stop: Option<i64>,
    pub step: i64,
}

impl SliceBounds {
    /// The run of items between the bounds, for a step of 1.
    fn run(self, items: &[Value]) -> RunResult<Range<usize>> {
        let start = self.start.map_or(Ok(0), |start| slice_position(items, start))?;
        let stop = self.stop.map_or(Ok(items.len()), |stop| slice_position(items, stop))?;
        Ok(start..stop.max(start))
    }

    fn positions(self, items: &[Value]) -> RunResult<Vec<usize>> {
        match self.step {
            0 => return fail("a slice cannot have a step of 0", "leave the step out"),
            1 => return Ok(self.run(items)?.collect()),
            _ => require_no_fold(items)?,
        }
        Ok(RangeValue::of_slice(self, items.len() as i64).values().map(|position| position as usize).collect())
    }
}

/// Stops the run to ask for a rank if one of `items` is a fold.
pub(super) fn require_no_fold(items: &[Value]) -> RunResult<()> {
    items.iter().find_map(Value::as_fold).map_or(Ok(()), |fold| Err(Stop::NeedsRank(fold.clone())))
}

/// Stops the run to ask for the value of a list attribute.
pub(super) fn unset_list(name: &str) -> Stop {
    Stop::undecided(
        format!("this turns on the value of `{name}`"),
        format!("pass `{}`", Flag::ATTR.keyed(name, "VALUE")),
        Missing::UserInput,
    )
}

/// How many items lie before a slice bound.
fn slice_position(items: &[Value], bound: i64) -> RunResult<usize> {
    let crossed = bound.unsigned_abs().min(items.len() as u64) as usize;
    let (passed, position) = match bound {
        0.. => (&items[..crossed], crossed),
        _ => (&items[items.len() - crossed..], items.len() - crossed),
    };
    require_no_fold(passed).map(|()| position)
}

impl Interpreter<'_> {
    /// The items of anything iterable, folds included.
    pub(super) fn items(&mut self, value: &Value) -> RunResult<Vec<Value>> {
        let items: Vec<Value> = match (value, self.tensor_list(value)) {
            (_, Some(input)) => {
                (0..self.member_count(input)?).map(|member| Value::Input(input, Some(member))).collect()
            }
            (&Value::Sequence(id), _) => match self.arena[id].kind {
                Collection::Iterator => std::mem::take(&mut self.arena[id].items),
                _ => self.arena[id].items.clone(),
            },
            (Value::Range(range), _) => {
                range.values().take(self.steps_left + 1).map(|value| Value::Int(value.into())).collect()
            }
            (Value::Text(text), _) => {
                self.spend_steps(text.len())?;
                text.chars().map(|letter| Value::Text(letter.to_string().into())).collect()
            }
            _ => return Err(self.not_a_sequence(value)),
        };
        self.spend_steps(items.len())?;
        Ok(items)
    }

    pub(super) fn items_without_folds(&mut self, value: &Value) -> RunResult<Vec<Value>> {
        let items = self.items(value)?;
        require_no_fold(&items).map(|()| items)
    }

    /// The items of anything that has a length and an index.
    pub(super) fn ordered_items(&mut self, value: &Value) -> RunResult<Vec<Value>> {
        match value {
            Value::Sequence(_) if self.indexable(value).is_none() => Err(self.not_a_sequence(value)),
            _ => self.items(value),
        }
    }

    fn not_a_sequence(&self, value: &Value) -> Stop {
        let fix = match value {
            Value::UnsetList(name) => return unset_list(name),
            Value::Input(..) => "use its `.shape`; a rule cannot see the values of a tensor",
            Value::None | Value::Unset(_) => missing_attribute_fix(),
            Value::Sequence(_) => "wrap it in `tuple()`",
            _ => "make it a tuple: `(n,)`",
        };
        RuleDiagnostic::eval(format!("a tuple or a list is needed here, not {}", self.describe(value)))
            .with_fix(fix)
            .into()
    }

    pub(super) fn length(&mut self, value: &Value) -> RunResult<Size> {
        match (value, self.tensor_list(value)) {
            (_, Some(input)) => return Ok(Size::from(self.member_count(input)? as i64)),
            (Value::Range(range), _) => return Ok(range.len.into()),
            (Value::Input(..), _) => {
                let shape = self.field(value, TensorField::Shape)?;
                return Ok(self.index(&shape, &Value::count(0))?.as_integer().unwrap_or(0.into()));
            }
            _ => {}
        }
        let items = self.ordered_items(value)?;
        let folds: Vec<Size> = items.iter().filter_map(Value::as_fold).map(Size::rank_of).collect();
        let explicit = Size::from((items.len() - folds.len()) as i64);
        folds.iter().try_fold(explicit, |length, rank| self.combine(&length, Size::plus, rank))
    }

    /// The item that an index names.
    pub(super) fn position(&self, items: &[Value], index: i64) -> RunResult<usize> {
        let position = slice_position(items, if index < 0 { index } else { index.saturating_add(1) })?;
        let length = items.len() as i64;
        if (-length..length).contains(&index) {
            return Ok(if index < 0 { position } else { position - 1 });
        }
        let message =
            format!("index {index} is beyond the {} of {}", counted(length as u64, "item"), self.format_items(items));
        let fix = match length {
            0 => "test the length first".to_owned(),
            _ => format!("use an index from {} to {}, or give a shape with more axes", -length, length - 1),
        };
        Err(RuleDiagnostic::new(DiagnosticKind::IncompatibleDims, message).with_fix(fix).into())
    }

    /// The item of a sequence that may be long, found without a copy of the others. `None` if it has no such item.
    fn item_in_place(&mut self, sequence: &Value, index: i64) -> RunResult<Option<Value>> {
        let all = |length: usize| RangeValue::new(0, length as i64, 1);
        Ok(match (sequence, self.tensor_list(sequence), self.indexable(sequence)) {
            (Value::Range(range), ..) => range.get(index).map(|value| Value::Int(value.into())),
            (_, Some(input), _) => {
                all(self.member_count(input)?).get(index).map(|at| Value::Input(input, Some(at as usize)))
            }
            (_, _, Some(id)) => {
                self.spend_steps(self.arena[id].items.len() / 128)?;
                let items = &self.arena[id].items;
                Some(items[self.position(items, index)?].clone())
            }
            _ => None,
        })
    }

    pub(super) fn index(&mut self, sequence: &Value, index: &Value) -> RunResult<Value> {
        if index.as_integer().is_some()
            && let Some(item) = self.item_in_place(sequence, self.known_integer(index, "an index")?)?
        {
            return Ok(item);
        }
        let mut items = self.ordered_items(sequence)?;
        let position = self.position(&items, self.known_integer(index, "an index")?)?;
        Ok(items.swap_remove(position))
    }

    pub(super) fn slice(&mut self, sequence: &Value, bounds: SliceBounds) -> RunResult<Value> {
        if let Value::Range(range) = sequence
            && bounds.step != 0
        {
            return Ok(Value::Range(range.slice(bounds)));
        }
        let all = self.ordered_items(sequence)?;
        let items = bounds.positions(&all)?.into_iter().map(|position| all[position].clone());
        match *sequence {
            Value::Sequence(id) => self.store(Sequence { items: items.collect(), ..self.arena[id] }),
            Value::Text(_) => {
                let letters = items.filter_map(|item| if let Value::Text(letter) = item { Some(letter) } else { None });
                Ok(Value::Text(letters.collect::<Vec<_>>().concat().into()))
            }
            _ => self.sequence(Collection::List, items.collect()),
        }
    }

    /// The position of a list that is about to change. This spends one step for each of its items.
    fn list_to_change(&mut self, list: &Value) -> RunResult<usize> {
        let list = self.list(list)?;
        self.spend_steps(self.arena[list].items.len()).map(|()| list)
    }

    pub(super) fn set_item(&mut self, list: &Value, index: &Value, value: Value) -> RunResult<()> {
        let list = self.list_to_change(list)?;
        let position = self.position(&self.arena[list].items, self.known_integer(index, "an index")?)?;
        self.arena[list].items[position] = value;
        Ok(())
    }

    pub(super) fn set_slice(&mut self, list: &Value, bounds: SliceBounds, value: &Value) -> RunResult<()> {
        let (list, new) = (self.list_to_change(list)?, self.items(value)?);
        let items = &mut self.arena[list].items;
        if bounds.step == 1 {
            let run = bounds.run(items)?;
            items.splice(run, new);
            return Ok(());
        }
        let positions = bounds.positions(items)?;
        require_no_fold(&new)?;
        if positions.len() != new.len() {
            let message = format!("{} cannot fill a slice of {}", counted(new.len() as u64, "item"), positions.len());
            return fail(message, "give one item for each place");
        }
        for (position, item) in positions.into_iter().zip(new) {
            items[position] = item;
        }
        Ok(())
    }

    pub(super) fn concatenate(&mut self, left: &Value, right: &Value, span: Span) -> RunResult<Value> {
        if let (Value::Text(left), Value::Text(right)) = (left, right) {
            self.spend_steps(left.len() + right.len())?;
            return Ok(Value::Text(format!("{left}{right}").into()));
        }
        let (first, second) =
            self.joinable(left).zip(self.joinable(right)).ok_or_else(|| self.operand_type_error(left, "+", right))?;
        let is_shape = first.is_shape || second.is_shape;
        if first.kind != second.kind && !is_shape {
            return Err(self.operand_type_error(left, "+", right));
        }
        let kind = if is_shape { Collection::Tuple } else { first.kind };
        let has_fold = |sequence: &Sequence| require_no_fold(&sequence.items).is_err();
        let puts_fold_after_axes = first.is_shape && !has_fold(first) && has_fold(second);
        let items = [&first.items[..], &second.items[..]].concat();
        if puts_fold_after_axes {
            let message = "this puts folded axes after part of a shape, which other evaluators refuse";
            let fix = "give the input on the right a shape without `...`, if its rank is fixed";
            self.warn(*RuleDiagnostic::new(DiagnosticKind::FoldedDimMisuse, message).with_fix(fix).at(span));
        }
        self.record_second_fold(&items, span);
        self.store(Sequence { kind, items, is_shape })
    }

    fn joinable(&self, value: &Value) -> Option<&Sequence> {
        self.indexable(value).map(|id| &self.arena[id])
    }

    pub(super) fn repeat(&mut self, sequence: &Value, times: &Value, span: Span) -> RunResult<Value> {
        let once = self.joinable(sequence).ok_or_else(|| self.operand_type_error(sequence, "*", times))?;
        let once = Sequence { items: once.items.clone(), ..*once };
        let times = usize::try_from(self.known_integer(times, "a repeat count")?).unwrap_or(0);
        let length = once.items.len().saturating_mul(times);
        self.spend_steps(length.max(once.items.len()))?;
        let items: Vec<Value> = once.items.iter().cycle().take(length).cloned().collect();
        self.record_second_fold(&items, span);
        self.store(Sequence { items, ..once })
    }

    pub(super) fn extend(&mut self, list: usize, more: &Value, span: Span) -> RunResult<()> {
        let more = self.items(more)?;
        let mut items = std::mem::take(&mut self.arena[list].items);
        self.spend_steps(items.len())?;
        items.extend(more);
        self.record_second_fold(&items, span);
        self.arena[list].items = items;
        Ok(())
    }

    pub(super) fn record_second_fold(&mut self, items: &[Value], span: Span) {
        if items.iter().filter_map(Value::as_fold).nth(1).is_some() {
            self.second_fold_span.get_or_insert(span);
        }
    }

    pub(super) fn call_method(&mut self, owner: &Value, method: Method, arguments: &Arguments) -> RunResult<Value> {
        arguments.check(&method.signature())?;
        let values = &arguments.values;
        match method {
            Method::Index => return self.find(owner, &values[0]).map(Value::count),
            Method::Count => return self.count(owner, &values[0]).map(Value::count),
            Method::Split => return self.split(owner, values.first()),
            Method::Append | Method::Insert | Method::Pop | Method::Extend => {}
        }
        let list = self.list_to_change(owner)?;
        match method {
            Method::Insert => {
                let position = slice_position(&self.arena[list].items, self.known_integer(&values[0], "an index")?)?;
                self.arena[list].items.insert(position, values[1].clone());
            }
            Method::Pop => {
                let index = values.first().map_or(Ok(-1), |index| self.known_integer(index, "an index"))?;
                let position = self.position(&self.arena[list].items, index)?;
                return Ok(self.arena[list].items.remove(position));
            }
            Method::Extend => self.extend(list, &values[0], arguments.span)?,
            _ => self.arena[list].items.push(values[0].clone()),
        }
        Ok(Value::None)
    }
}
