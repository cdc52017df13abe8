//! Tuples and lists. A place in one is exact if it is counted from an end without crossing a fold.

use std::ops::Range;

use super::builtins::Arguments;
use super::{GIVE_A_VALUE, Machine, Sequence, Value};
use crate::diagnostic::Span;
use crate::rule::finding::{Code, Finding, Flow, Stop, fail};
use crate::rule::size::Size;
use crate::rule::syntax::{Collection, Method};
use crate::words::counted;

#[derive(Debug, Clone, Copy)]
pub(super) struct Bounds {
    pub start: Option<i64>,
    pub stop: Option<i64>,
    pub step: i64,
}

impl Bounds {
    /// The run of items between the bounds, for a step of 1.
    fn run(self, items: &[Value]) -> Flow<Range<usize>> {
        let start = self.start.map_or(Ok(0), |start| gap(items, start))?;
        let stop = self.stop.map_or(Ok(items.len()), |stop| gap(items, stop))?;
        Ok(start..stop.max(start))
    }

    fn positions(self, items: &[Value]) -> Flow<Vec<usize>> {
        match self.step {
            0 => return fail("a slice cannot have a step of 0", "leave the step out"),
            1 => return Ok(self.run(items)?.collect()),
            _ => require_exact(items)?,
        }
        let length = items.len() as i64;
        let (lowest, highest) = if self.step > 0 { (0, length) } else { (-1, length - 1) };
        let place = |bound: i64| (if bound < 0 { bound + length } else { bound }).clamp(lowest, highest);
        let (from, to) = if self.step > 0 { (lowest, highest) } else { (highest, lowest) };
        let (start, stop) = (self.start.map_or(from, place), self.stop.map_or(to, place));
        Ok(stepping(start, stop, self.step).map(|position| position as usize).collect())
    }
}

/// The values of Python's `range`, for a step other than 0.
pub(super) fn stepping(start: i64, stop: i64, step: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(start), move |value| value.checked_add(step))
        .take_while(move |&value| if step > 0 { value < stop } else { value > stop })
}

pub(super) fn require_exact(items: &[Value]) -> Flow<()> {
    items.iter().find_map(Value::as_fold).map_or(Ok(()), |fold| Err(Stop::Rank(fold.clone())))
}

/// The gap between items that a slice bound names.
fn gap(items: &[Value], bound: i64) -> Flow<usize> {
    let crossed = bound.unsigned_abs().min(items.len() as u64) as usize;
    let (passed, gap) = match bound {
        0.. => (&items[..crossed], crossed),
        _ => (&items[items.len() - crossed..], items.len() - crossed),
    };
    require_exact(passed).map(|()| gap)
}

impl Machine<'_> {
    /// The items of anything iterable, folds included.
    pub(super) fn items(&mut self, value: &Value) -> Flow<Vec<Value>> {
        let items: Vec<Value> = match (value, self.tensor_list(value)) {
            (_, Some(input)) => {
                (0..self.member_count(input)?).map(|member| Value::Input(input, Some(member))).collect()
            }
            (&Value::Sequence(id), _) => match self.arena[id].kind {
                Collection::Iterator => std::mem::take(&mut self.arena[id].items),
                _ => self.arena[id].items.clone(),
            },
            (Value::Text(text), _) => {
                self.spend(text.len())?;
                text.chars().map(|letter| Value::Text(letter.to_string().into())).collect()
            }
            _ => return Err(self.not_a_sequence(value)),
        };
        self.spend(items.len())?;
        Ok(items)
    }

    pub(super) fn exact_items(&mut self, value: &Value) -> Flow<Vec<Value>> {
        let items = self.items(value)?;
        require_exact(&items).map(|()| items)
    }

    /// The items of anything that has a length and an index.
    pub(super) fn ordered_items(&mut self, value: &Value) -> Flow<Vec<Value>> {
        match value {
            Value::Sequence(_) if self.indexable(value).is_none() => Err(self.not_a_sequence(value)),
            _ => self.items(value),
        }
    }

    fn not_a_sequence(&self, value: &Value) -> Stop {
        let fix = match value {
            Value::Input(..) => "use its `.shape`; a rule cannot see the values of a tensor",
            Value::None | Value::Unset(_) => GIVE_A_VALUE,
            Value::Sequence(_) => "wrap it in `tuple()`",
            _ => "make it a tuple: `(n,)`",
        };
        Finding::eval(format!("a tuple or a list is needed here, not {}", self.describe(value))).with_fix(fix).into()
    }

    pub(super) fn length(&mut self, value: &Value) -> Flow<Size> {
        let items = self.ordered_items(value)?;
        let folds: Vec<Size> = items.iter().filter_map(Value::as_fold).map(Size::rank_of).collect();
        let explicit = Size::from((items.len() - folds.len()) as i64);
        folds.iter().try_fold(explicit, |length, rank| self.combine(&length, Size::plus, rank))
    }

    /// The item that an index names.
    pub(super) fn position(&self, items: &[Value], index: i64) -> Flow<usize> {
        let gap = gap(items, if index < 0 { index } else { index.saturating_add(1) })?;
        let length = items.len() as i64;
        if (-length..length).contains(&index) {
            return Ok(if index < 0 { gap } else { gap - 1 });
        }
        let message = format!("index {index} is beyond the {} of {}", counted(length as u64, "item"), self.show(items));
        let fix = match length {
            0 => "test the length first".to_owned(),
            _ => format!("use an index from {} to {}, or give a shape with more axes", -length, length - 1),
        };
        Err(Finding::new(Code::IncompatibleDims, message).with_fix(fix).into())
    }

    pub(super) fn index(&mut self, sequence: &Value, index: &Value) -> Flow<Value> {
        let mut items = self.ordered_items(sequence)?;
        let position = self.position(&items, self.known_integer(index, "an index")?)?;
        Ok(items.swap_remove(position))
    }

    pub(super) fn slice(&mut self, sequence: &Value, bounds: Bounds) -> Flow<Value> {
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

    /// A list that is about to change, paid for by its length.
    fn list_to_change(&mut self, list: &Value) -> Flow<usize> {
        let list = self.list(list)?;
        self.spend(self.arena[list].items.len()).map(|()| list)
    }

    pub(super) fn set_item(&mut self, list: &Value, index: &Value, value: Value) -> Flow<()> {
        let list = self.list_to_change(list)?;
        let position = self.position(&self.arena[list].items, self.known_integer(index, "an index")?)?;
        self.arena[list].items[position] = value;
        Ok(())
    }

    pub(super) fn set_slice(&mut self, list: &Value, bounds: Bounds, value: &Value) -> Flow<()> {
        let (list, new) = (self.list_to_change(list)?, self.items(value)?);
        let items = &mut self.arena[list].items;
        if bounds.step == 1 {
            let run = bounds.run(items)?;
            items.splice(run, new);
            return Ok(());
        }
        let positions = bounds.positions(items)?;
        require_exact(&new)?;
        if positions.len() != new.len() {
            let message = format!("{} cannot fill a slice of {}", counted(new.len() as u64, "item"), positions.len());
            return fail(message, "give one item for each place");
        }
        positions.into_iter().zip(new).for_each(|(position, item)| items[position] = item);
        Ok(())
    }

    pub(super) fn concatenate(&mut self, left: &Value, right: &Value, span: Span) -> Flow<Value> {
        if let (Value::Text(left), Value::Text(right)) = (left, right) {
            self.spend(left.len() + right.len())?;
            return Ok(Value::Text(format!("{left}{right}").into()));
        }
        let (first, second) =
            self.joinable(left).zip(self.joinable(right)).ok_or_else(|| self.misfit(left, "+", right))?;
        let is_shape = first.is_shape || second.is_shape;
        if first.kind != second.kind && !is_shape {
            return Err(self.misfit(left, "+", right));
        }
        let kind = if is_shape { Collection::Tuple } else { first.kind };
        let has_fold = |sequence: &Sequence| require_exact(&sequence.items).is_err();
        let buries_fold = first.is_shape && !has_fold(first) && has_fold(second);
        let items = [&first.items[..], &second.items[..]].concat();
        if buries_fold {
            let message = "this puts folded axes after part of a shape, which other evaluators refuse";
            let fix = "give the input on the right a shape without `...`, if its rank is fixed";
            self.warn(*Finding::new(Code::FoldedDimMisuse, message).with_fix(fix).at(span));
        }
        self.note_folds(&items, span);
        self.store(Sequence { kind, items, is_shape })
    }

    fn joinable(&self, value: &Value) -> Option<&Sequence> {
        self.indexable(value).map(|id| &self.arena[id]).filter(|sequence| sequence.kind != Collection::Range)
    }

    pub(super) fn repeat(&mut self, sequence: &Value, times: &Value, span: Span) -> Flow<Value> {
        let once = self.joinable(sequence).ok_or_else(|| self.misfit(sequence, "*", times))?;
        let once = Sequence { items: once.items.clone(), ..*once };
        let times = usize::try_from(self.known_integer(times, "a repeat count")?).unwrap_or(0);
        let length = once.items.len().saturating_mul(times);
        self.spend(length.max(once.items.len()))?;
        let items: Vec<Value> = once.items.iter().cycle().take(length).cloned().collect();
        self.note_folds(&items, span);
        self.store(Sequence { items, ..once })
    }

    pub(super) fn extend(&mut self, list: usize, more: &Value, span: Span) -> Flow<()> {
        let more = self.items(more)?;
        let mut items = std::mem::take(&mut self.arena[list].items);
        self.spend(items.len())?;
        items.extend(more);
        self.note_folds(&items, span);
        self.arena[list].items = items;
        Ok(())
    }

    pub(super) fn note_folds(&mut self, items: &[Value], span: Span) {
        if items.iter().filter_map(Value::as_fold).nth(1).is_some() {
            self.folds_met.get_or_insert(span);
        }
    }

    pub(super) fn call_method(&mut self, owner: &Value, method: Method, arguments: &Arguments) -> Flow<Value> {
        arguments.check(&method.signature())?;
        let values = &arguments.values;
        if method == Method::Index {
            return self.find(owner, &values[0]).map(Value::count);
        }
        let list = self.list_to_change(owner)?;
        match method {
            Method::Insert => {
                let gap = gap(&self.arena[list].items, self.known_integer(&values[0], "an index")?)?;
                self.arena[list].items.insert(gap, values[1].clone());
            }
            Method::Pop => {
                let index = values.first().map_or(Ok(-1), |index| self.known_integer(index, "an index"))?;
                let position = self.position(&self.arena[list].items, index)?;
                return Ok(self.arena[list].items.remove(position));
            }
            Method::Extend => self.extend(list, &values[0], arguments.span)?,
            Method::Append | Method::Index => self.arena[list].items.push(values[0].clone()),
        }
        Ok(Value::None)
    }

    fn find(&mut self, sequence: &Value, wanted: &Value) -> Flow<usize> {
        let items = self.ordered_items(sequence)?;
        if let (Value::Text(text), Value::Text(part)) = (sequence, wanted)
            && let Some(offset) = text.find(&**part)
        {
            return Ok(text[..offset].chars().count());
        }
        for (position, item) in items.iter().enumerate() {
            require_exact(std::slice::from_ref(item))?;
            if self.equal(item, wanted, 0)? {
                return Ok(position);
            }
        }
        fail(format!("{} is not in {}", self.describe(wanted), self.describe(sequence)), "test with `in` first")
    }
}
