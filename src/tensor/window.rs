//! Cuts a box out of a tensor, and puts a tensor together from such boxes.

use std::ops::Range;
use std::path::Path;

use super::storage::TemporaryCopy;
use super::{Encoding, Tensor, element_count, row_major_strides, unravel};
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::Dtype;

impl Tensor<'_> {
    /// The elements in these ranges, one for each axis. They can be read at random.
    pub(crate) fn window(&self, context: &Context, ranges: &[Range<u64>]) -> Result<Self> {
        let shape: Vec<u64> = ranges.iter().map(|range| range.end - range.start).collect();
        let Some(strides) = self.strides().filter(|_| self.encoding != Encoding::Packed) else {
            let bytes = self.to_seekable(context)?.bytes_at(0, self.len() as usize)?;
            let plain = Self::from_bytes(&self.label().to_string_lossy(), self.dtype, self.shape.clone(), bytes);
            return plain.window(context, ranges);
        };
        let skipped: u64 = ranges.iter().zip(&strides).map(|(range, stride)| range.start * stride).sum();
        let offset = self.offset + skipped * self.dtype.width() as u64;
        Self { offset, stored: self.stored.saturating_sub(skipped), ..self.with_strides(shape, strides) }
            .to_seekable(context)
    }
}

/// A tensor in a temporary file, so that it takes no memory.
pub(crate) struct Mosaic {
    file: TemporaryCopy<'static>,
    dtype: Dtype,
    shape: Vec<u64>,
}

impl Mosaic {
    pub(crate) fn new(label: &'static str, dtype: Dtype, shape: Vec<u64>) -> Result<Self> {
        Ok(Self { file: TemporaryCopy::new(Path::new(label))?, dtype, shape })
    }

    /// `piece` has this dtype and the shape of the ranges, and can be read at random.
    pub(crate) fn put(&self, ranges: &[Range<u64>], piece: &Tensor) -> Result<()> {
        let cut_axis = (0..ranges.len()).rfind(|&axis| piece.shape[axis] != self.shape[axis]).unwrap_or(0);
        let run = element_count(&piece.shape[cut_axis..]).max(1);
        for start in (0..piece.len()).step_by(run as usize) {
            let index = unravel(start, &piece.shape).into_iter().zip(ranges).map(|(index, range)| index + range.start);
            let place: u64 = index.zip(row_major_strides(&self.shape)).map(|(index, stride)| index * stride).sum();
            self.file.write_at(place * self.dtype.width() as u64, &piece.bytes_at(start, run as usize)?)?;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Tensor<'static>> {
        let storage = self.file.finish(element_count(&self.shape) * self.dtype.width() as u64)?;
        Ok(Tensor::row_major(self.dtype, self.shape, storage))
    }
}
