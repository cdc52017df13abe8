//! Python's iterators. Each reads an item only when it is asked for it, so a loop sees what its own body writes.

use super::env::Env;
use super::error::{Result, unsupported};
use super::index::{self, Index};
use super::value::{SequenceKind, Value};

/// What an iterator gives next. The items of its sequence are what it reads from.
#[derive(Debug, Clone, Copy)]
pub(super) enum Cursor {
    /// The item at this index of the one source.
    Forward(usize),
    /// The item before this index.
    Backward(usize),
    /// This number, and then each one after it.
    Count(i128),
    /// A tuple of the next item of each source.
    Zip,
}

impl Value {
    pub(super) fn iterator(cursor: Cursor, sources: Vec<Self>) -> Result<Self> {
        let iterator = Self::sequence(SequenceKind::Iterator, sources)?;
        if let Self::Sequence(sequence) = &iterator {
            sequence.cursor.set(cursor);
        }
        Ok(iterator)
    }

    /// Python's `len`.
    pub(super) fn item_count(&self) -> Result<usize> {
        match self {
            Self::Sequence(sequence) if sequence.kind != SequenceKind::Iterator => Ok(sequence.items.borrow().len()),
            Self::Array(array) if array.rank() > 0 => Ok(array.shape()[0]),
            _ => Err(self.is_not("a list, a tuple or an array with an axis")),
        }
    }

    /// Python's `iter`.
    pub(super) fn to_iterator(&self) -> Result<Self> {
        if self.kind() == Some(SequenceKind::Iterator) {
            return Ok(self.clone());
        }
        self.item_count().and_then(|_| Self::iterator(Cursor::Forward(0), vec![self.clone()]))
    }

    /// The next item of an iterator. An array gives views of its rows, or its elements.
    pub(super) fn next_item(&self, env: &Env) -> Result<Option<Self>> {
        let Self::Sequence(iterator) = self else { return Err(self.is_not("an iterator")) };
        env.count_steps(1)?;
        let sources = iterator.items.borrow();
        let (at, after) = match iterator.cursor.get() {
            Cursor::Forward(at) => (at, Cursor::Forward(at + 1)),
            Cursor::Backward(0) => return Ok(None),
            Cursor::Backward(end) => (end - 1, Cursor::Backward(end - 1)),
            Cursor::Count(number) => {
                iterator.cursor.set(Cursor::Count(number.saturating_add(1)));
                return Ok(Some(Self::Int(number)));
            }
            Cursor::Zip => {
                let items: Option<Vec<Self>> =
                    sources.iter().map(|source| source.next_item(env)).collect::<Result<_>>()?;
                return items.filter(|items| !items.is_empty()).map(Self::tuple).transpose();
            }
        };
        let item = match &sources[0] {
            Self::Sequence(sequence) => sequence.items.borrow().get(at).cloned(),
            Self::Array(array) if at < array.shape()[0] => {
                env.count_steps(3)?;
                Some(Self::Array(index::read(env, array, &[Index::Integer(at as i128)])?))
            }
            _ => None,
        };
        // An iterator that has ended stays so, even if its list grows.
        iterator.cursor.set(if item.is_some() { after } else { Cursor::Backward(0) });
        Ok(item)
    }

    /// All that a loop would visit.
    pub(super) fn items(&self, env: &Env) -> Result<Vec<Self>> {
        match self {
            Self::Sequence(sequence) if sequence.kind != SequenceKind::Iterator => {
                env.count_steps(sequence.items.borrow().len())?;
                Ok(sequence.items.borrow().clone())
            }
            _ => {
                let iterator = self.to_iterator()?;
                std::iter::from_fn(|| iterator.next_item(env).transpose()).collect()
            }
        }
    }

    /// A generator expression is evaluated where it stands. That is right only if no statement runs before it is read.
    pub(super) fn refuse_generator(&self) -> Result<()> {
        match self {
            Self::Sequence(sequence) if sequence.kind == SequenceKind::Iterator => {
                sequence.items.borrow().iter().try_for_each(Self::refuse_generator)
            }
            _ if self.kind() == Some(SequenceKind::Generated) => {
                Err(unsupported("a generator expression that is not used up at once")
                    .with_fix("make it a list, with square brackets"))
            }
            _ => Ok(()),
        }
    }
}
