//! The operands of one comparison.

use super::{Block, OperandBlock, Padding};
use crate::context::Context;
use crate::diagnostic::Result;
use crate::tensor::{Blocks, Region, SweepBlock, Tensor, sweep};

/// Tensors of equal length, and the part of them to compare.
#[derive(Clone)]
pub(crate) struct Pair<'a> {
    pub context: &'a Context,
    /// What a flag would call the output.
    pub name: &'a str,
    pub actual: Tensor<'a>,
    pub golden: Tensor<'a>,
    pub third_party: Option<Tensor<'a>>,
    /// float64: the error that each element may have, for a standard that has one for each.
    pub allowance: Option<Tensor<'a>>,
    pub region: Region<'a>,
    pub padding: Padding,
}

impl<'a> Pair<'a> {
    pub(crate) fn new(context: &'a Context, actual: Tensor<'a>, golden: Tensor<'a>) -> Self {
        Self {
            context,
            name: "output",
            actual,
            golden,
            third_party: None,
            allowance: None,
            region: Region::default(),
            padding: Padding::Ignore,
        }
    }

    fn operands(&self) -> impl Iterator<Item = &Tensor<'a>> {
        [&self.actual, &self.golden].into_iter().chain(&self.third_party).chain(&self.allowance)
    }

    /// One pass over the operands, and over `extra` tensors of the same length.
    pub(crate) fn sweep<T: Send + Default>(
        &self,
        extra: &[&Tensor<'a>],
        visit: impl Fn(&Blocks) -> T + Sync,
        merge: impl Fn(T, T) -> T + Sync,
    ) -> Result<T> {
        let tensors: Vec<&Tensor> = self.operands().chain(extra.iter().copied()).collect();
        sweep(self.context, &tensors, &self.region, visit, merge)
    }

    /// The operands' part of a block of [`Self::sweep`].
    pub(crate) fn block<'b>(&self, block: &SweepBlock<'b>) -> Block<'b> {
        let mut numbers = 0..;
        let mut next =
            |tensor: &Tensor| OperandBlock { dtype: tensor.dtype, bytes: block.bytes(numbers.next().unwrap_or(0)) };
        Block {
            start: block.start,
            len: block.len,
            actual: next(&self.actual),
            golden: next(&self.golden),
            third_party: self.third_party.as_ref().map(&mut next),
            allowance: self.allowance.as_ref().map(next),
            active: block.valid,
        }
    }

    /// The bytes of one of the `extra` tensors in a block of [`Self::sweep`].
    pub(crate) fn extra_bytes<'b>(&self, block: &SweepBlock<'b>, number: usize) -> &'b [u8] {
        block.bytes(self.operands().count() + number)
    }
}
