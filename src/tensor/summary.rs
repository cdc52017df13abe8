//! The range, mean and non-finite counts of one tensor.

use super::{Region, Tensor, sweep};
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::Scalar;

#[derive(Default)]
pub(crate) struct TensorSummary {
    /// The least and the greatest finite value. Complex values count by their modulus.
    pub range: Option<(Scalar, Scalar)>,
    pub nan: u64,
    pub infinite: u64,
    finite: u64,
    sum: f64,
    /// The sum of the values over 2^64, for when the plain one overflows.
    scaled_sum: f64,
}

const SCALE: f64 = crate::dtype::power_of_two(-64);

impl TensorSummary {
    pub(crate) fn mean(&self) -> Option<f64> {
        let count = self.finite as f64;
        (self.finite > 0).then(|| if self.sum.is_finite() { self.sum / count } else { self.scaled_sum / count / SCALE })
    }

    fn add(&mut self, value: Scalar) {
        if !value.is_finite() {
            *if value.is_nan() { &mut self.nan } else { &mut self.infinite } += 1;
            return;
        }
        let real = value.to_f64();
        self.finite += 1;
        self.sum += real;
        self.scaled_sum += real * SCALE;
        self.widen(if let Scalar::Complex(..) = value { Scalar::Float(real) } else { value });
    }

    fn widen(&mut self, value: Scalar) {
        let is_less = |left: Scalar, right: Scalar| match (left, right) {
            (Scalar::Int(left), Scalar::Int(right)) => left < right,
            _ => left.to_f64() < right.to_f64(),
        };
        let (least, greatest) = self.range.get_or_insert((value, value));
        if is_less(value, *least) {
            *least = value;
        } else if is_less(*greatest, value) {
            *greatest = value;
        }
    }

    fn merge(mut self, other: Self) -> Self {
        if let Some((least, greatest)) = other.range {
            self.widen(least);
            self.widen(greatest);
        }
        self.nan += other.nan;
        self.infinite += other.infinite;
        self.finite += other.finite;
        self.sum += other.sum;
        self.scaled_sum += other.scaled_sum;
        self
    }
}

pub(crate) fn summarize(context: &Context, tensor: &Tensor) -> Result<TensorSummary> {
    let mut region = Region::default();
    region.restrict_to_elements_of(tensor);
    let summarize_tile = |blocks: &super::Blocks| {
        let mut summary = TensorSummary::default();
        blocks.for_each(|block| {
            let bytes = block.bytes(0);
            (0..block.len).filter(|&at| block.is_valid(at)).for_each(|at| summary.add(tensor.dtype.decode(bytes, at)));
        });
        summary
    };
    sweep(context, &[tensor], &region, summarize_tile, TensorSummary::merge)
}
