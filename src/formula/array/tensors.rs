//! Arrays from tensors, and tensors from arrays.

use std::sync::{Arc, OnceLock};

use super::*;
use crate::cpu::Cpu;
use crate::tensor::Tensor;

impl Array {
    pub(in crate::formula) fn load(env: &Env, tensor: &Tensor) -> Result<Self> {
        const PIECE: usize = 1 << 15;
        let (dtype, length) = (tensor.dtype, tensor.len() as usize);
        drop(env.reserve(length)?);
        let (seekable, first_error) = (tensor.to_seekable(env.context)?, OnceLock::new());
        let planes = produce(env, (length, PIECE), planes_for(dtype), &|start, out, [[lanes, ..], ..]| {
            let count = out[REAL].len();
            match seekable.bytes_at(start as u64, count) {
                Ok(bytes) if dtype.is_real_float() => {
                    out[REAL].copy_from_slice(dtype.widen(Cpu::best(), &bytes, lanes))
                }
                // A file may hold any byte for true.
                Ok(bytes) if dtype == Dtype::Bool => {
                    out[REAL].iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = slot_of((byte != 0).into()));
                }
                Ok(bytes) => (0..count).for_each(|at| store(out, at, dtype.decode(&bytes, at))),
                Err(error) => drop(first_error.set(error)),
            }
        })?;
        first_error.into_inner().map_or_else(|| tensor.verify(), Err)?;
        let shape = tensor.shape.iter().map(|&size| size as usize).collect();
        Ok(Self::new(dtype, shape, planes, Provenance::input(dtype))?.in_row_major_order(true))
    }

    /// In float64, complex128, or its own integer or bool type.
    pub(in crate::formula) fn to_tensor(&self, env: &Env, label: &str) -> Result<Tensor<'static>> {
        let (values, shape) = (self.copy(env)?.snapshot(), self.shape().iter().map(|&size| size as u64).collect());
        let dtype = match self.dtype {
            dtype if dtype.is_integer() => dtype,
            dtype if dtype.is_complex() => Dtype::Complex128,
            _ => Dtype::Float64,
        };
        if let Some(plane) = values.planes[REAL].clone().filter(|_| dtype.bits() == 64) {
            return Ok(Tensor::from_native_bytes(label, dtype, shape, PlaneBytes(plane)));
        }
        let (mut scratch, mut bytes) = (Scratch::default(), Vec::with_capacity(self.size() * dtype.width()));
        let all = values.read(0, self.size(), &mut scratch);
        (0..all.len())
            .try_for_each(|at| dtype.encode(all.get(at), &mut bytes))
            .ok_or_else(|| invalid(format!("a value of this array lies outside {dtype}")))?;
        Ok(Tensor::from_bytes(label, dtype, shape, bytes))
    }
}

struct PlaneBytes(Arc<Plane>);

impl AsRef<[u8]> for PlaneBytes {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}
