//! Lays an output over its reference's result, with the error that rounding allows in each element.

use super::align::align;
use super::{Depth, Operands, Task};
use crate::compare::{self, Criterion, LinearBound, Pair, Record, Test};
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::Dtype;
use crate::reference::Reference;
use crate::rounding::{Assessment, NOT_COMPARED, RoundingModel};
use crate::spec::OutputId;
use crate::tensor::{Blocks, Floats, Tensor, element_count, row_major_strides};

pub(super) struct BoundPair<'a> {
    pub pair: Pair<'a>,
    pub assessment: Assessment,
}

impl<'a> BoundPair<'a> {
    /// `None` if the shapes differ.
    pub(super) fn new(
        context: &'a Context,
        (operands, task): (&Operands<'a>, &Task<'a>),
        (reference, output): (&Reference, OutputId),
        model: RoundingModel,
    ) -> Result<Option<Self>> {
        let beside = |tensor: Tensor<'a>| align(context, &operands.with_golden(tensor), task.alignment).map(Result::ok);
        let truth = reference.output(context, output)?.tensor().clone();
        let Some(pair) = beside(truth.clone())? else { return Ok(None) };
        let actual = if pair.region.is_whole() && !pair.actual.is_ragged() {
            pair.actual
                .flattened(context)?
                .to_seekable(context)?
                .with_strides(truth.shape.clone(), row_major_strides(&truth.shape))
        } else {
            let positions = Floats::Heap((0..truth.len()).map(|position| position as f64).collect());
            let positions = positions.into_tensor("positions", Dtype::Float64, truth.shape.clone());
            let Some(pair) = beside(positions)? else { return Ok(None) };
            compared_values(&pair, truth.shape)?
        };
        let bound = reference.bound(context, output, (model, task.depth == Depth::Hasty), &actual)?;
        let Some((pair, allowance)) = beside(bound.golden)?.zip(beside(bound.allowance)?) else { return Ok(None) };
        let pair = Pair { allowance: Some(allowance.golden), name: task.name, ..pair };
        Ok(Some(Self { pair, assessment: bound.assessment }))
    }

    pub(super) fn scan(&self) -> Result<Record> {
        compare::scan(&self.pair, Criterion::new(Test::PerElement(LinearBound::default())))
    }
}

/// The output's values in the reference's shape. The pair's golden holds the position of each in that shape.
fn compared_values(pair: &Pair, shape: Vec<u64>) -> Result<Tensor<'static>> {
    let (dtype, parts) = if pair.actual.dtype.is_complex() { (Dtype::Complex128, 2) } else { (Dtype::Float64, 1) };
    let mut values = Floats::zeros(element_count(&shape) as usize * parts)?;
    values.fill(NOT_COMPARED);
    let values = std::sync::Mutex::new(values);
    let copy = |blocks: &Blocks| {
        let mut values = values.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        blocks.for_each(|block| {
            let block = pair.block(&block);
            for at in block.active_indices() {
                let (position, value) = (block.golden.get(at).to_f64() as usize, block.actual.get(at).parts());
                values[position * parts..][..parts].copy_from_slice(&[value.0, value.1][..parts]);
            }
        });
    };
    pair.sweep(&[], copy, |(), ()| ())?;
    Ok(values.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner).into_tensor("the output", dtype, shape))
}
