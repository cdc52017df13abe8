//! Keeps the last few results of costly work, since many cases and most experiments ask for the same ones.

use std::sync::{Mutex, PoisonError};

const MAX_KEPT: usize = 16;
/// In all that is kept. The last two results stay in any case, since two threads make cases.
const MAX_ELEMENTS: u64 = 1 << 20;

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
        kept.push((key, value, elements));
        while kept.len() > MAX_KEPT || kept.len() > 2 && kept.iter().map(|own| own.2).sum::<u64>() > MAX_ELEMENTS {
            kept.remove(0);
        }
    }
}
