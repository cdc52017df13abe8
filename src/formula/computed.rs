//! One result of a reference, as a tensor of its true values.

use rayon::prelude::*;

use super::array::*;
use super::env::Env;
use super::error::Result;
use crate::dtype::{Dtype, Scalar};
use crate::rounding::Values;
use crate::tensor::Tensor;

#[derive(Clone)]
pub(crate) struct Computed {
    /// The dtype that numpy or PyTorch would give it.
    pub dtype: Dtype,
    pub values: Values,
}

impl Computed {
    pub(crate) const LABEL: &str = "the reference's result";

    pub(super) fn new(env: &Env, array: Array) -> Result<Self> {
        let (dtype, layout) = (array.dtype, array.layout.clone());
        let unrounded = array.buffer().unrounded.clone().filter(|unrounded| unrounded.layout == layout);
        let pending_cast = unrounded.is_some().then_some(dtype);
        let whole = unrounded.unwrap_or(array).copy(env)?;
        let ranking = whole.buffer().ranking.clone().filter(|_| whole.has(LANE));
        let ranking = ranking.map(|keys| keys.ranking_of(env, &whole)).transpose()?;
        let tensor = whole.to_tensor(env, Self::LABEL)?;
        Ok(Self { dtype, values: Values { tensor, pending_cast, provenance: whole.provenance(), ranking } })
    }

    /// The true values: float64, complex128, or its own integer or bool type.
    pub(crate) fn tensor(&self) -> &Tensor<'static> {
        &self.values.tensor
    }

    pub(crate) fn shape(&self) -> &[u64] {
        &self.tensor().shape
    }

    pub(crate) fn len(&self) -> usize {
        self.tensor().len() as usize
    }

    /// They are NaN if the temporary file of a very large result cannot be read.
    fn values_at(&self, start: usize, count: usize) -> Vec<Scalar> {
        self.tensor().values_at(start as u64, count).unwrap_or_else(|_| vec![f64::NAN.into(); count])
    }

    /// The element at a row-major position.
    pub(crate) fn get(&self, at: usize) -> Scalar {
        self.values_at(at, 1)[0]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Scalar> {
        (0..self.len()).step_by(CHUNK).flat_map(|start| self.values_at(start, CHUNK.min(self.len() - start)))
    }

    /// The magnitude of each element, with `otherwise` for one that is not finite.
    fn magnitudes(&self, otherwise: f64) -> impl Iterator<Item = f64> {
        (0..self.len()).step_by(CHUNK).flat_map(move |start| {
            let (tensor, count) = (self.tensor(), CHUNK.min(self.len() - start));
            if tensor.dtype.is_complex() {
                let size = |value: Scalar| if value.is_finite() { value.to_f64() } else { otherwise };
                return self.values_at(start, count).into_iter().map(size).collect();
            }
            let mut values = tensor.floats_at(start as u64, count).unwrap_or_else(|_| vec![f64::NAN; count]);
            values.iter_mut().for_each(|value| *value = if value.is_finite() { value.abs() } else { otherwise });
            values
        })
    }

    /// Infinite if any value is not finite.
    pub(crate) fn largest_magnitude(&self) -> f64 {
        // Magnitudes are ordered as their bits are, and integers compare faster.
        f64::from_bits(self.magnitudes(f64::INFINITY).map(f64::to_bits).fold(0, u64::max))
    }

    /// The mean magnitude of its finite values, with the others counted as 0.
    pub(crate) fn typical_magnitude(&self) -> f64 {
        let count = self.len() as f64;
        self.magnitudes(0.0).map(|size| size / count).sum()
    }

    /// The values rounded to a dtype. On failure, gives one that the dtype cannot hold.
    pub(crate) fn to_tensor_of(&self, label: &str, dtype: Dtype) -> std::result::Result<Tensor<'static>, Scalar> {
        if dtype == self.tensor().dtype {
            return Ok(self.tensor().clone());
        }
        let mut bytes = vec![0; self.len() * dtype.width()];
        let encode = |(number, out): (usize, &mut [u8])| {
            let mut encoded = Vec::with_capacity(out.len());
            for value in self.values_at(number * CHUNK, out.len() / dtype.width()) {
                dtype.encode(dtype.cast_scalar(value), &mut encoded).ok_or(value)?;
            }
            out.copy_from_slice(&encoded);
            Ok::<(), Scalar>(())
        };
        let chunks = bytes.par_chunks_mut(CHUNK * dtype.width()).enumerate();
        chunks.map(encode).find_first(std::result::Result::is_err).unwrap_or(Ok(()))?;
        Ok(Tensor::from_bytes(label, dtype, self.shape().to_vec(), bytes))
    }
}
