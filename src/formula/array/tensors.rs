//! Arrays from tensors, and tensors from planes.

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
        let planes =
            produce(env, (length, PIECE), planes_for(dtype, false, false), &|start, out, [[lanes, ..], ..]| {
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
        let provenance = Provenance { widest_input: (!dtype.is_integer()).then(|| dtype.part()), ..Provenance::EXACT };
        let shape = tensor.shape.iter().map(|&size| size as usize).collect();
        Ok(Self::new(dtype, shape, planes, provenance)?.in_row_major_order(true))
    }
}

struct PlaneBytes(Arc<Plane>);

impl AsRef<[u8]> for PlaneBytes {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Lends the plane as values of a dtype that is made of 64-bit parts.
pub(in crate::formula) fn plane_as_tensor(
    label: &str,
    dtype: Dtype,
    shape: &[u64],
    plane: Arc<Plane>,
) -> Tensor<'static> {
    Tensor::from_native_bytes(label, dtype, shape.to_vec(), PlaneBytes(plane))
}
