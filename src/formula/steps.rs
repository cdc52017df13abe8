//! Reports the steps of a formula to `rounding`, which may change their operands and their results.

use std::sync::Arc;

use super::array::*;
use super::env::Env;
use super::error::Result;
use crate::dtype::Dtype;
use crate::rounding::{Loss, Provenance, Step};

pub(super) struct Reported {
    /// That of the result.
    pub provenance: Provenance,
    /// `None` unless this evaluation is a sample, and the step rounds.
    pub loss: Option<Loss>,
}

impl Reported {
    /// Also gives the operands that the step must use.
    pub(super) fn new(env: &Env, step: Step, operands: &[&Array], dtype: Dtype) -> Result<(Self, Vec<Array>)> {
        let sources: Vec<Provenance> = operands.iter().map(|operand| operand.provenance()).collect();
        let mut operands: Vec<Array> = operands.iter().copied().cloned().collect();
        let provenance = step.provenance(&sources, dtype);
        let Some(sampler) = &env.sampler else { return Ok((Self { provenance, loss: None }, operands)) };
        // A formula is mathematics, so a float result is not rounded just because numpy would store it narrowly.
        let mut loss = sampler.loss(step, &sources, (dtype, false), false);
        let floats = operands.iter_mut().enumerate().filter(|(_, operand)| !operand.dtype.is_integer());
        for (position, operand) in floats {
            let Some(loss) = &mut loss else { break };
            if sources[position].is_constant {
                *operand = changed(env, operand, |values| values.iter_mut().for_each(|x| *x = sampler.constant(*x)))?;
            } else if loss.changes_operand(position) {
                *operand = changed(env, operand, |values| loss.change_operand(position, values))?;
            }
        }
        Ok((Self { provenance, loss }, operands))
    }

    /// A new row-major array of the step's results.
    pub(super) fn result(&self, dtype: Dtype, shape: Vec<usize>, mut planes: Planes) -> Result<Array> {
        for plane in planes.iter_mut().flatten().filter_map(Arc::get_mut) {
            self.loss.iter().for_each(|loss| loss.change_result(plane));
        }
        Array::new(dtype, shape, planes, self.provenance)
    }
}

fn changed(env: &Env, array: &Array, mut change: impl FnMut(&mut [f64])) -> Result<Array> {
    let source = array.snapshot();
    let mut planes = produce(env, (array.size(), CHUNK), planes_for(array.dtype), &|start, out, [scratch, ..]| {
        let chunk = source.read(start, out[REAL].len(), scratch);
        out.iter_mut().zip(chunk.planes).take(IMAG + 1).for_each(|(out, plane)| out.copy_from_slice(plane));
    })?;
    planes.iter_mut().flatten().filter_map(Arc::get_mut).for_each(|plane| change(plane));
    Ok(array.with_planes(array.shape().to_vec(), planes))
}
