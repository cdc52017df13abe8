//! What all the operations of one evaluation share: its budgets, and its random rounding.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Reductions;
use super::error::{FormulaError, Result, past_limit};
use crate::context::Context;
use crate::rounding::Sampler;
use crate::words::with_commas;

/// What one evaluation may use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Limits {
    /// The bytes of all the arrays that are alive at one time.
    pub memory: u64,
    /// Each expression that is evaluated is a step, and so is each item of a list that is made.
    pub steps: u64,
    /// Each element that is read or written is an operation, and so are 64 terms of a matrix product.
    pub operations: u64,
}

impl Limits {
    /// What a PyTorch reference may use on a case that specchk chose: about a second.
    pub(crate) const USUAL: Self = Self { memory: 512 << 20, steps: u64::MAX, operations: 1 << 27 };

    pub(crate) fn within(self, memory: u64) -> Self {
        Self { memory: self.memory.min(memory), ..self }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 4 << 30, steps: 5_000_000, operations: 1 << 34 }
    }
}

pub(super) struct Env<'a> {
    pub context: &'a Context,
    /// `None` for the true values.
    pub sampler: Option<Sampler>,
    /// Only `test_values` has a random stream.
    pub random: Option<RefCell<fastrand::Rng>>,
    pub reductions: Reductions,
    /// See [`Variant::Leaky`](super::Variant::Leaky).
    pub is_leaky: bool,
    limits: Limits,
    bytes_in_use: Arc<AtomicU64>,
    steps: Cell<u64>,
    operations: Cell<u64>,
}

/// Bytes that count against the memory limit until this is dropped.
pub(super) struct Reservation {
    bytes: u64,
    bytes_in_use: Arc<AtomicU64>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.bytes_in_use.fetch_sub(self.bytes, Relaxed);
    }
}

impl<'a> Env<'a> {
    pub(super) fn new(context: &'a Context, limits: Limits) -> Self {
        Self {
            context,
            sampler: None,
            random: None,
            reductions: Reductions::default(),
            is_leaky: false,
            limits,
            bytes_in_use: Arc::default(),
            steps: Cell::new(0),
            operations: Cell::new(0),
        }
    }

    /// Counts this many float64 values against the memory limit, before they are allocated.
    pub(super) fn reserve(&self, values: usize) -> Result<Reservation> {
        let bytes = (values as u64).saturating_mul(8);
        let total = self.bytes_in_use.load(Relaxed).saturating_add(bytes);
        if total > self.limits.memory {
            return Err(FormulaError::out_of_memory(Some(total), self.limits.memory));
        }
        self.bytes_in_use.fetch_add(bytes, Relaxed);
        Ok(Reservation { bytes, bytes_in_use: self.bytes_in_use.clone() })
    }

    pub(super) fn count_steps(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps as u64));
        if self.steps.get() > self.limits.steps {
            let message = format!("the formula is past the limit of {} steps", with_commas(self.limits.steps));
            return Err(past_limit(message, "work on whole arrays in place of a loop"));
        }
        Ok(self.context.check_cancelled()?)
    }

    pub(super) fn count_operations(&self, operations: usize) -> Result<()> {
        self.operations.set(self.operations.get().saturating_add(operations as u64));
        if self.operations.get() > self.limits.operations {
            let limit = with_commas(self.limits.operations);
            return Err(past_limit(
                format!("the formula is past the limit of {limit} operations"),
                "use smaller inputs",
            ));
        }
        Ok(self.context.check_cancelled()?)
    }

    pub(super) fn takes_other_choice(&self) -> bool {
        self.sampler.as_ref().is_some_and(|sampler| sampler.sample.takes_other_choice())
    }

    pub(super) fn operations_done(&self) -> u64 {
        self.operations.get()
    }
}
