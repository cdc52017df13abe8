//! Counters of work begun and done in this process. Only progress bars read them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Bytes of tensors.
pub(crate) static BYTES: Counter = Counter::new();
/// Outputs of a comparison, or cases of a check.
pub(crate) static ITEMS: Counter = Counter::new();

pub(crate) struct Counter {
    begun: AtomicU64,
    done: AtomicU64,
}

impl Counter {
    const fn new() -> Self {
        Self { begun: AtomicU64::new(0), done: AtomicU64::new(0) }
    }

    pub(crate) fn begin(&self, amount: u64) {
        self.begun.fetch_add(amount, Relaxed);
    }

    pub(crate) fn finish(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    /// How much is done, and of how much.
    pub(crate) fn read(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.begun.load(Relaxed))
    }
}
