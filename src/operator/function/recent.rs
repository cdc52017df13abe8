//! Keeps the last few results of costly work, since many cases and most experiments ask for the same ones.

use std::sync::{Mutex, PoisonError};

const MAX_KEPT: usize = 16;
/// A result with more elements is kept only until two more such results have come.
pub(super) const MAX_SMALL: u64 = 1 << 16;

/// The last to be used is at the end. Each has its number of elements.
pub(super) struct Recent<Key, Value>(Mutex<Vec<(Key, Value, u64)>>);

impl<Key: PartialEq, Value: Clone> Recent<Key, Value> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn get(&self, key: &Key) -> Option<Value> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let at = kept.iter().position(|own| own.0 == *key)?;
        kept[at..].rotate_left(1);
        kept.last().map(|own| own.1.clone())
    }

    pub(super) fn put(&self, key: Key, value: Value, elements: u64) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let last_large = kept.iter().rposition(|own| own.2 > MAX_SMALL);
        let mut places = 0..;
        kept.retain(|own| places.next() == last_large || own.2 <= MAX_SMALL);
        if kept.len() == MAX_KEPT {
            kept.remove(0);
        }
        kept.push((key, value, elements));
    }
}
