//! Fetches later elements into cache a little at a time, while the CPU computes. Its own prefetcher stops at every
//! page, and idles once a block has been decoded.

use crate::compare::exact::OperandBlock;
use crate::cpu::prefetch;
use crate::tensor::BLOCK;

/// The place in an operand that lies [`BLOCK`] elements after those in hand.
#[derive(Clone, Copy)]
pub(super) struct Lookahead {
    address: *const u8,
    width: usize,
}

impl Lookahead {
    #[inline(always)]
    pub(super) fn of(operand: OperandBlock) -> Self {
        let width = operand.dtype.width();
        Self { address: operand.bytes.as_ptr().wrapping_add(BLOCK * width), width }
    }

    /// Twice as far, for a second pass over the same elements.
    #[inline(always)]
    pub(super) fn further(self) -> Self {
        Self { address: self.address.wrapping_add(BLOCK * self.width), ..self }
    }

    /// The elements should cover a cache line at most, since only one is fetched.
    #[inline(always)]
    pub(super) fn advance(&mut self, elements: usize) {
        prefetch(self.address);
        self.address = self.address.wrapping_add(elements * self.width);
    }
}
