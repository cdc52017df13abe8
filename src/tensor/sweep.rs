//! One parallel pass over several tensors of equal length, in fixed memory.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::slabs::{ReadTile, Slab};
use super::strided::{SHORT_READ_BYTES, has_short_stretches};
use super::tile::Tiling;
use super::{Buffers, Order, Region, Tensor};
use crate::context::Context;
use crate::cpu::Cpu;
use crate::diagnostic::{Error, Result};
use crate::dtype::Dtype;

/// The elements in an ordinary block. A few buffers of this length stay in the fastest cache.
pub(crate) const BLOCK: usize = 2048;

/// The most elements in a block of [`Blocks::for_each_long`].
pub(crate) const LONG_BLOCK: usize = 4 * BLOCK;

/// The bytes of all tensors in one tile. Each tile ends with an unmapping that interrupts the other threads, so it pays
/// to have few.
const TILE_BYTES: u64 = 16 << 20;

/// The same if one is strided, unless a tile would then take many short reads.
const BOX_BYTES: u64 = 8 << 20;

/// A tile is made smaller than those, though not below this many elements, to give each thread several.
const MIN_TILE_ELEMENTS: u64 = 1 << 20;
const WANTED_TILES: u64 = 32;

/// The most elements in a strided tile that is not large.
const MAX_BOX_ELEMENTS: u64 = 1 << 20;

/// Consecutive elements of each tensor, at the same row-major positions.
#[derive(Clone, Copy)]
pub(crate) struct SweepBlock<'a> {
    pub start: u64,
    pub len: usize,
    /// Which elements lie in the region, unless all do.
    pub valid: Option<&'a [bool]>,
    at: usize,
    tensors: &'a [(Dtype, &'a [u8])],
}

impl<'a> SweepBlock<'a> {
    /// The little-endian elements of the sweep's tensor with this number.
    pub(crate) fn bytes(&self, tensor: usize) -> &'a [u8] {
        let (dtype, bytes) = self.tensors[tensor];
        &bytes[self.at * dtype.width()..][..self.len * dtype.width()]
    }

    pub(crate) fn is_valid(&self, index: usize) -> bool {
        self.valid.is_none_or(|valid| valid[index])
    }

    pub(crate) fn valid_count(&self) -> usize {
        self.valid.map_or(self.len, |valid| valid.iter().map(|&valid| u16::from(valid)).sum::<u16>().into())
    }
}

/// The blocks of one tile.
pub(crate) struct Blocks<'a, 'b> {
    tile: &'a ReadTile<'b>,
    /// The tensors from this number on are the region's masks.
    first_mask: usize,
}

impl Blocks<'_, '_> {
    /// Visits the blocks in rising order of position.
    pub(crate) fn for_each(&self, visit: impl FnMut(SweepBlock)) {
        self.for_each_in_rows(1, visit);
    }

    /// The same with longer blocks, for work so fast that the cost of starting a block matters.
    pub(crate) fn for_each_long(&self, visit: impl FnMut(SweepBlock)) {
        self.in_steps(LONG_BLOCK, 1, visit);
    }

    /// The same with blocks of whole rows, as far as the tile allows. A block is longer than [`BLOCK`] if a row is.
    #[inline]
    pub(crate) fn for_each_in_rows(&self, row_length: usize, visit: impl FnMut(SweepBlock)) {
        self.in_steps((BLOCK / row_length).max(1) * row_length, row_length, visit);
    }

    #[inline]
    fn in_steps(&self, step: usize, row_length: usize, mut visit: impl FnMut(SweepBlock)) {
        let (mut valid, mut lanes) = (Vec::new(), Vec::new());
        self.tile.for_each_slab(|&Slab { starts, run, tensors, first }| {
            for (number, &run_start) in starts.iter().enumerate() {
                let into_row = (run_start % row_length as u64) as usize;
                for from in (0..into_row + run).step_by(step) {
                    let (offset, end) = (from.saturating_sub(into_row), run.min(from + step - into_row));
                    let (at, len) = (number * run + offset, end - offset);
                    let block = SweepBlock { start: run_start + offset as u64, len, valid: None, at, tensors };
                    let is_whole = self.first_mask == tensors.len() || {
                        valid.clear();
                        valid.resize(len, true);
                        for (mask, &(dtype, _)) in tensors.iter().enumerate().skip(self.first_mask) {
                            intersect(&mut valid, dtype, block.bytes(mask), &mut lanes);
                        }
                        valid.iter().fold(true, |all, &valid| all & valid)
                    };
                    visit(SweepBlock { valid: (!is_whole).then_some(&valid), ..block });
                    self.tile.mark_used(first + at + len);
                }
            }
        });
    }
}

fn intersect(valid: &mut [bool], dtype: Dtype, mask: &[u8], lanes: &mut Vec<f64>) {
    if dtype.is_integer() && dtype.width() == 1 {
        valid.iter_mut().zip(mask).for_each(|(valid, &byte)| *valid &= byte != 0);
    } else {
        valid.iter_mut().zip(dtype.widen(Cpu::best(), mask, lanes)).for_each(|(valid, &value)| *valid &= value != 0.0);
    }
}

/// Turns each tile into a partial result, and merges those in an order that no number of threads changes.
pub(crate) fn sweep<T: Send + Default>(
    context: &Context,
    tensors: &[&Tensor],
    region: &Region,
    visit: impl Fn(&Blocks) -> T + Sync,
    merge: impl Fn(T, T) -> T + Sync,
) -> Result<T> {
    let all: Vec<&Tensor> = tensors.iter().copied().chain(region.masks()).collect();
    let visit_tile = |tile: &ReadTile| Ok(visit(&Blocks { tile, first_mask: tensors.len() }));
    sweep_tiles(context, &all, visit_tile, merge)
}

pub(super) fn sweep_tiles<T: Send + Default>(
    context: &Context,
    tensors: &[&Tensor],
    visit: impl Fn(&ReadTile) -> Result<T> + Sync,
    merge: impl Fn(T, T) -> T + Sync,
) -> Result<T> {
    let count = tensors[0].len();
    debug_assert!(tensors.iter().all(|tensor| tensor.len() == count));
    let (tiling, tensors) = plan(context, tensors)?;
    let bytes_per_position: u64 = tensors.iter().map(|tensor| tensor.dtype.width() as u64).sum();
    context.bytes.add_total(count.saturating_mul(bytes_per_position));

    // After an error the remaining tiles are not worth reading, and each gives the same one.
    let first_error = OnceLock::<Error>::new();
    // Buffers pass from tile to tile, and are freed with the sweep, so that a later sweep does not add its own to them.
    let spare_buffers = Mutex::new(Vec::<Vec<Buffers>>::new());
    let spare_buffers = || spare_buffers.lock().unwrap_or_else(PoisonError::into_inner);
    let visit_number = |number| {
        context.check_cancelled()?;
        if let Some(error) = first_error.get() {
            return Err(error.clone());
        }
        let tile = tiling.tile(number);
        let mut buffers = spare_buffers().pop().unwrap_or_default();
        buffers.resize_with(tensors.len(), Buffers::default);
        let read = tensors.iter().zip(&mut buffers);
        let data = read.map(|(tensor, buffers)| Ok((tensor.dtype, tensor.read(context, &tile, buffers)?)));
        let result = data.collect::<Result<_>>().and_then(|tensors| visit(&ReadTile { tile: &tile, tensors }));
        spare_buffers().push(buffers);
        context.bytes.add_done(tile.len() as u64 * bytes_per_position);
        result.inspect_err(|error| drop(first_error.set(error.clone())))
    };
    let is_sequential = tensors.iter().any(|tensor| tensor.storage.is_stream());
    let result = if count == 0 { T::default() } else { reduce(0..tiling.len(), is_sequential, &visit_number, &merge)? };
    tensors.iter().try_for_each(|tensor| tensor.storage.verify_in(context))?;
    Ok(result)
}

fn reduce<T: Send>(
    tiles: Range<u64>,
    is_sequential: bool,
    visit: &(dyn Fn(u64) -> Result<T> + Sync),
    merge: &(dyn Fn(T, T) -> T + Sync),
) -> Result<T> {
    if tiles.end - tiles.start == 1 {
        return visit(tiles.start);
    }
    let middle = tiles.start.midpoint(tiles.end);
    let first = || reduce(tiles.start..middle, is_sequential, visit, merge);
    let second = || reduce(middle..tiles.end, is_sequential, visit, merge);
    let (first, second) = if is_sequential { (Ok(first()?), second()) } else { rayon::join(first, second) };
    Ok(merge(first?, second?))
}

/// Chooses the tiles, and copies any tensor that could not be read by them.
fn plan<'t, 'a>(context: &Context, tensors: &[&'t Tensor<'a>]) -> Result<(Tiling, Vec<Cow<'t, Tensor<'a>>>)> {
    let widest = tensors.iter().map(|tensor| tensor.dtype.width() as u64).max().unwrap_or(1);
    let shared_out = (tensors[0].len() / WANTED_TILES).next_power_of_two().max(MIN_TILE_ELEMENTS);
    let in_order: u64 = tensors.iter().map(|tensor| tensor.dtype.width() as u64).sum();
    // No tensor takes more than half, so that one alone needs no larger buffer than one of a pair.
    let fitting = |bytes: u64| bytes / in_order.max(2 * widest);
    let is_strided = |tensor: &Tensor| matches!(tensor.layout, Order::Strided(_));
    let Some(shape) = tensors.iter().find(|tensor| is_strided(tensor)).map(|tensor| &tensor.shape) else {
        let tiling = Tiling::flat(tensors[0].len(), shared_out.min(1 << fitting(TILE_BYTES).ilog2()));
        return Ok((tiling, tensors.iter().map(|&tensor| Cow::Borrowed(tensor)).collect()));
    };
    let readable = |&tensor: &&'t Tensor<'a>| match tensor {
        _ if is_strided(tensor) && tensor.shape != *shape => tensor.to_seekable(context).map(Cow::Owned),
        _ if tensor.storage.is_stream() => tensor.inflated().map(Cow::Owned),
        _ => Ok(Cow::Borrowed(tensor)),
    };
    let tensors = tensors.iter().map(readable).collect::<Result<Vec<_>>>()?;
    let strided = tensors.iter().filter_map(|tensor| match &tensor.layout {
        Order::Strided(strides) => Some((tensor, &strides[..])),
        _ => None,
    });
    let strides: Vec<&[u64]> = strided.clone().map(|(_, strides)| strides).collect();
    let mut tiling = Tiling::boxes(shape, &strides, fitting(BOX_BYTES).min(MAX_BOX_ELEMENTS));
    let first = tiling.tile(0);
    let has_short_runs = first.starts.len() > 1 && first.run as u64 * widest < SHORT_READ_BYTES;
    if has_short_runs || strided.clone().any(|(tensor, strides)| has_short_stretches(tensor, strides, &first)) {
        tiling = Tiling::boxes(shape, &strides, shared_out.min(fitting(TILE_BYTES)));
    }
    Ok((tiling, tensors))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transposed_tile_is_large_only_if_its_reads_are_short() {
        for (shape, elements) in [([1 << 16, 1024], 2 << 20), ([1 << 25, 2], 1 << 20), ([32, 1 << 21], 1 << 20)] {
            let stored = Tensor::from_bytes("test", Dtype::Float32, vec![1], vec![0; 4]);
            let [by_rows, by_columns] =
                [[shape[1], 1], [1, shape[0]]].map(|strides| stored.with_strides(shape.to_vec(), strides.to_vec()));
            let (tiling, _) = plan(&Context::default(), &[&by_columns, &by_rows]).unwrap();
            assert_eq!(tiling.tile(0).len(), elements, "{shape:?}");
        }
    }

    #[test]
    fn a_transposed_tensor_takes_no_larger_tile_alone_than_in_a_pair() {
        let stored = Tensor::from_bytes("test", Dtype::Float64, vec![1], vec![0; 8]);
        let by_columns = stored.with_strides(vec![8192, 8192], vec![1, 8192]);
        let (tiling, _) = plan(&Context::default(), &[&by_columns]).unwrap();
        assert_eq!(tiling.tile(0).len() * 8, 8 << 20);
    }
}
