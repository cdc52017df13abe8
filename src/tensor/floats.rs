//! Tensors as plain float64 values, for the code that computes with them.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use super::{BLOCK, Order, Tensor};
use crate::context::Context;
use crate::cpu::{Cpu, LINE_BYTES};
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Dtype;

/// From this many values on, huge pages save most of the time that first touching the memory takes.
const MIN_MAPPED: usize = 1 << 19;

pub(crate) enum Floats {
    Heap(Vec<f64>),
    Mapped(MmapMut),
}

impl Floats {
    pub(crate) fn zeros(length: usize) -> Result<Self> {
        if length < MIN_MAPPED {
            return Ok(Self::Heap(vec![0.0; length]));
        }
        let map = MmapMut::map_anon(length * 8).map_err(|cause| {
            Error::new(Reason::LimitExceeded, format!("this machine has no more memory to give: {cause}"))
                .with_fix("use smaller inputs")
        })?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self::Mapped(map))
    }

    /// Its memory as `length` bytes that start at a cache line. It grows if it must, and then loses its content.
    pub(super) fn as_scratch(&mut self, length: usize) -> Result<&mut [u8]> {
        // A mapping starts at a page, and gets huge pages throughout only if its length is a multiple of theirs.
        let needed = match length.div_ceil(8) {
            small if small < MIN_MAPPED / 2 => small + LINE_BYTES / 8,
            large => large.next_multiple_of(MIN_MAPPED),
        };
        if self.len() < needed {
            *self = Self::zeros(needed)?;
        }
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(self);
        let start = bytes.as_ptr().addr().wrapping_neg() % LINE_BYTES;
        Ok(&mut bytes[start..][..length])
    }

    /// With a complex dtype, each element takes two values.
    pub(crate) fn into_tensor(self, label: &str, dtype: Dtype, shape: Vec<u64>) -> Tensor<'static> {
        Tensor::from_native_bytes(label, dtype, shape, self)
    }
}

impl Default for Floats {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

impl Deref for Floats {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(map) => bytemuck::cast_slice(map),
        }
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}

impl AsRef<[u8]> for Floats {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

impl Tensor<'_> {
    /// [`Self::bytes_at`], widened. A complex element gives two values.
    pub(crate) fn floats_at(&self, start: u64, count: usize) -> Result<Vec<f64>> {
        self.with_floats(start, count, <[f64]>::to_vec)
    }

    /// The same without a copy, where they lie in memory as they are needed.
    pub(crate) fn with_floats<T>(&self, start: u64, count: usize, visit: impl FnOnce(&[f64]) -> T) -> Result<T> {
        let widened = |bytes: &[u8]| visit(self.dtype.part().widen(Cpu::best(), bytes, &mut Vec::new()));
        let lent = matches!(self.layout, Order::RowMajor).then(|| self.lend(&Context::default(), start, count));
        Ok(match lent.transpose()?.flatten() {
            Some(window) => widened(&window),
            None => widened(&self.bytes_at(start, count)?),
        })
    }
}

impl Tensor<'_> {
    /// Rounds real values to a dtype. One that is too large for a float becomes its largest. `None` if one cannot be held.
    pub(crate) fn of_floats(label: &str, dtype: Dtype, shape: Vec<u64>, values: &[f64]) -> Option<Tensor<'static>> {
        let (largest, mut bytes) = (dtype.format().map_or(f64::MAX, |format| format.max), Vec::new());
        bytes.reserve(values.len() * dtype.width());
        let limited = |&value: &f64| if value.is_finite() { value.clamp(-largest, largest) } else { value };
        for block in values.chunks(BLOCK) {
            dtype.encode_floats(&Vec::from_iter(block.iter().map(limited)), &mut bytes)?;
        }
        Some(Tensor::from_bytes(label, dtype, shape, bytes))
    }

    /// A copy that reads the elements with these strides. With `periods`, each index first wraps round at its own.
    pub(crate) fn gathered(&self, shape: &[u64], strides: &[u64], periods: Option<&[u64]>) -> Result<Tensor<'static>> {
        let (stored, width, mut offsets) = (self.bytes_at(0, self.len() as usize)?, self.dtype.width(), vec![0]);
        for (axis, (&size, &stride)) in shape.iter().zip(strides).enumerate() {
            let period = periods.map_or(size, |periods| periods[axis]).max(1);
            offsets = offsets.iter().flat_map(|start| (0..size).map(move |at| start + at % period * stride)).collect();
        }
        let mut bytes = Vec::with_capacity(offsets.len() * width);
        offsets.into_iter().for_each(|at| bytes.extend_from_slice(&stored[at as usize * width..][..width]));
        Ok(Tensor::from_bytes(&self.label().to_string_lossy(), self.dtype, shape.to_vec(), bytes))
    }
}
