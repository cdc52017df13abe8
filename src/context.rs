//! What a long computation shares with whoever started it: progress, cancellation, and whether files may be mapped.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::diagnostic::{Error, Reason, Result};

/// The default maps no file, so it needs no signal handler and suits a library call.
#[derive(Default)]
pub(crate) struct Context {
    /// Bytes of tensors.
    pub bytes: Progress,
    /// Outputs of a comparison, or cases of a check.
    pub items: Progress,
    is_cancelled: AtomicBool,
    /// A flag that a signal handler sets, which cancels too.
    signal: OnceLock<&'static AtomicBool>,
    maps_files: bool,
}

impl Context {
    /// Only for a process that has called `tensor::install_sigbus_handler`, since a mapped file may shrink.
    pub(crate) fn mapping_files() -> Self {
        Self { maps_files: true, ..Self::default() }
    }

    pub(crate) fn maps_files(&self) -> bool {
        self.maps_files
    }

    /// Makes the work that runs under this context end soon, with an error.
    #[cfg(any(test, feature = "python"))]
    pub(crate) fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub(crate) fn cancel_on(&self, signal: &'static AtomicBool) {
        self.signal.get_or_init(|| signal);
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled.load(Relaxed) || self.signal.get().is_some_and(|flag| flag.load(Relaxed)) {
            return Err(Error::new(Reason::Incomplete, "the run was interrupted").with_fix("run it again"));
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Progress {
    total: AtomicU64,
    done: AtomicU64,
}

impl Progress {
    pub(crate) fn add_total(&self, amount: u64) {
        self.total.fetch_add(amount, Relaxed);
    }

    pub(crate) fn add_done(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    pub(crate) fn done_and_total(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}
