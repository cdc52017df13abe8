//! Other ways to see a tensor's elements. Only `to_seekable` and `inflated` copy any.

use std::sync::Arc;

use super::extent::Extent;
use super::slabs::ReadTile;
use super::storage::{SMALL, Storage, TemporaryCopy};
use super::sweep::sweep_tiles;
use super::{Order, Tensor, row_major_strides};
use crate::context::Context;
use crate::diagnostic::Result;
use crate::dtype::Dtype;

impl<'a> Tensor<'a> {
    /// The same elements in row-major order, in a place where any of them is cheap to reach.
    pub(crate) fn to_seekable(&self, context: &Context) -> Result<Self> {
        if !matches!(self.layout, Order::Strided(_)) {
            return if self.storage.is_stream() { self.inflated() } else { Ok(self.clone()) };
        }
        let width = self.dtype.width();
        let storage = if self.len() * width as u64 <= SMALL {
            let copy = |tile: &ReadTile| {
                let mut bytes = Vec::new();
                tile.for_each_slab(|slab| bytes.extend_from_slice(slab.tensors[0].1));
                Ok(bytes)
            };
            let only_tile = sweep_tiles(context, &[self], copy, |a, b| [a, b].concat())?;
            Storage::memory(self.label(), only_tile)
        } else {
            let spill = TemporaryCopy::new(self.label())?;
            let write_tile = |tile: &ReadTile| {
                let mut result = Ok(());
                tile.for_each_slab(|slab| {
                    let mut runs = slab.starts.iter().zip(slab.tensors[0].1.chunks(slab.run * width));
                    result = result
                        .clone()
                        .and_then(|()| runs.try_for_each(|(start, run)| spill.write_at(start * width as u64, run)));
                });
                result
            };
            sweep_tiles(context, &[self], write_tile, |(), ()| ())?;
            spill.finish(self.len() * width as u64)?
        };
        Ok(Self::row_major(self.dtype, self.shape.clone(), storage))
    }

    /// Whether the elements are stored as they are seen, in a place where any of them is cheap to reach.
    pub(crate) fn is_row_major_and_seekable(&self) -> bool {
        matches!(self.layout, Order::RowMajor) && !self.storage.is_stream()
    }

    pub(crate) fn flattened(&self, context: &Context) -> Result<Self> {
        let plain = if matches!(self.layout, Order::RowMajor) { self.clone() } else { self.to_seekable(context)? };
        Ok(Self { shape: vec![self.len()], ..plain })
    }

    /// The same tensor with its compressed stream written out to a temporary file.
    pub(super) fn inflated(&self) -> Result<Self> {
        const PIECE: u64 = 1 << 20;
        let (spill, length) = (TemporaryCopy::new(self.label())?, self.storage.len());
        let mut piece = Vec::new();
        for offset in (0..length).step_by(PIECE as usize) {
            piece.resize((length - offset).min(PIECE) as usize, 0);
            self.storage.read_at(offset, &mut piece)?;
            spill.write_at(offset, &piece)?;
        }
        Ok(Self { storage: Arc::new(spill.finish(length)?), ..self.clone() })
    }

    /// The stride of each axis in the stored elements, if the layout has such a thing.
    pub(super) fn strides(&self) -> Option<Vec<u64>> {
        match &self.layout {
            Order::RowMajor => Some(row_major_strides(&self.shape)),
            Order::Strided(strides) => Some(strides.clone()),
            _ => None,
        }
    }

    /// The address of the first element and the strides, for elements that lie in memory.
    pub(crate) fn place_in_memory(&self) -> Option<(usize, Vec<u64>)> {
        let address = self.storage.address().filter(|_| self.len() > 0)?;
        Some((address + self.offset as usize, self.strides()?))
    }

    /// The stored elements under another shape and strides. `None` unless they are stored in row-major order.
    pub(crate) fn restrided(&self, shape: Vec<u64>, strides: Vec<u64>) -> Option<Self> {
        matches!(self.layout, Order::RowMajor).then(|| self.with_strides(shape, strides))
    }

    pub(crate) fn with_strides(&self, shape: Vec<u64>, strides: Vec<u64>) -> Self {
        let mut axes = shape.iter().zip(&strides).zip(row_major_strides(&shape));
        let is_row_major = shape.contains(&0) || axes.all(|((&size, &stride), plain)| size == 1 || stride == plain);
        Self { shape, layout: if is_row_major { Order::RowMajor } else { Order::Strided(strides) }, ..self.clone() }
    }

    /// Position `i` shows element `i + by`, wrapping round. `None` unless stored in row-major order.
    pub(crate) fn rotated(&self, by: i64) -> Option<Self> {
        let layout = Order::Rotated(by.checked_rem_euclid(self.stored as i64)? as u64);
        matches!(self.layout, Order::RowMajor).then(|| Self { layout, ..self.clone() })
    }

    /// `None` if numpy would refuse.
    pub(super) fn broadcast_to(&self, shape: &[u64]) -> Option<Self> {
        let mut strides = vec![0; shape.len().checked_sub(self.shape.len())?];
        for ((&own, stride), &size) in self.shape.iter().zip(self.strides()?).zip(&shape[strides.len()..]) {
            strides.push((own == 1).then_some(0).or((own == size).then_some(stride))?);
        }
        Some(self.with_strides(shape.to_vec(), strides))
    }

    /// The list structure, if this came from ragged lists.
    pub(super) fn ragged_extent(&self) -> Option<&Arc<Extent>> {
        match &self.layout {
            Order::Padded(extent, _) if matches!(**extent, Extent::Ragged(_)) => Some(extent),
            _ => None,
        }
    }

    pub(crate) fn is_ragged(&self) -> bool {
        self.ragged_extent().is_some()
    }

    /// Puts the elements at the start of each axis of a shape that is at least as large, with zeros after them.
    pub(crate) fn padded_to(&self, context: &Context, shape: &[u64]) -> Result<Self> {
        let padded = |tensor: Self, extent| {
            let layout = Order::Padded(extent, vec![0; self.dtype.width()]);
            Self { shape: shape.to_vec(), layout, ..tensor }
        };
        let dense = || Arc::new(Extent::Dense(self.shape.clone()));
        Ok(match &self.layout {
            _ if self.shape == shape => self.clone(),
            Order::Padded(extent, _) => padded(self.clone(), extent.clone()),
            Order::RowMajor => padded(self.clone(), dense()),
            _ => padded(self.to_seekable(context)?, dense()),
        })
    }

    /// A bool tensor that is true where [`Self::padded_to`] or ragged lists put a real element. `None` if that is everywhere.
    pub(super) fn coverage(&self) -> Option<Tensor<'static>> {
        let Order::Padded(extent, _) = &self.layout else { return None };
        Some(Tensor::covering(extent.clone(), self.shape.clone()))
    }

    pub(super) fn covering(extent: Arc<Extent>, shape: Vec<u64>) -> Self {
        let nothing = Storage::memory("the valid region".as_ref(), Vec::new());
        Self { layout: Order::Coverage(extent), ..Self::row_major(Dtype::Bool, shape, nothing) }
    }
}
