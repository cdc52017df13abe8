//! Reads a tile of a tensor that is not stored in row-major order.
//!
//! The tile is read in parts. A part whose elements lie close together is borrowed where it lies, with whatever is
//! between them. Any other is fetched one stretch at a time, into a buffer that stays in cache. A transposed tile
//! of a file is fetched whole, and left to `slabs.rs`.

use std::cell::RefCell;

use super::rearrange::{Axis, rearrange};
use super::slabs::{StoredTile, TileData};
use super::storage::Window;
use super::tile::{Tile, Tiling, axes_by_stride, offsets};
use super::{Buffers, Tensor, element_count, offset_of, row_major_strides};
use crate::context::Context;
use crate::cpu::{LINE_BYTES, aligned};
use crate::diagnostic::Result;

/// The most bytes of a part that is one stretch, and of one that is several.
const MAX_BORROWED_BYTES: u64 = 4 << 20;
const MAX_FETCHED_BYTES: u64 = 512 << 10;

/// The bytes of a slab, unless its rows are too long for that. More rows would compete for the same cache sets.
const SLAB_BYTES: u64 = 64 << 10;
const MAX_SLAB_BYTES: u64 = 1 << 20;

/// Reading over a gap of this size costs about as much as one more system call.
const MAX_GAP_BYTES: u64 = 4 << 10;

/// Below this size, starting a read takes a notable share of its time.
pub(super) const SHORT_READ_BYTES: u64 = 64 << 10;

/// How a box of elements lies in storage: in equally long stretches, with wide gaps between them.
struct Stretches {
    /// In elements, with the narrow gaps inside it.
    length: u64,
    /// The axes that lead from one stretch to the next, the fastest first.
    outer: Vec<usize>,
    count: u64,
}

impl Stretches {
    /// With `is_in_memory`, no gap costs anything.
    fn of(extents: &[u64], strides: &[u64], (width, is_in_memory): (u64, bool)) -> Self {
        let (mut length, mut outer) = (1, Vec::new());
        for axis in axes_by_stride(strides).into_iter().filter(|&axis| extents[axis] > 1) {
            let is_close = strides[axis].saturating_sub(length) <= length.max(MAX_GAP_BYTES / width);
            if is_in_memory || is_close && outer.is_empty() {
                length += (extents[axis] - 1) * strides[axis];
            } else {
                outer.push(axis);
            }
        }
        Self { length, count: outer.iter().map(|&axis| extents[axis]).product(), outer }
    }

    /// In elements. Stretches a power of two apart would all compete for the same few cache sets.
    fn spacing(&self, width: usize) -> usize {
        self.length as usize + if self.length >= 64 { LINE_BYTES / width } else { 0 }
    }

    fn fetched_bytes(&self, width: usize) -> usize {
        self.count as usize * self.spacing(width) * width
    }

    /// Copies the box that starts at stored element `first`, and gives the strides of the copy.
    fn fetch(
        &self,
        (tensor, strides): (&Tensor, &[u64]),
        first: u64,
        extents: &[u64],
        into: &mut [u8],
    ) -> Result<Vec<u64>> {
        let (width, mut copied) = (tensor.dtype.width(), strides.to_vec());
        let mut volume = self.spacing(width) as u64;
        for &axis in &self.outer {
            (copied[axis], volume) = (volume, volume * extents[axis]);
        }
        let starts = offsets(first, self.outer.iter().rev().map(|&axis| (extents[axis], strides[axis])));
        for (start, slot) in starts.into_iter().zip(into.chunks_mut(self.spacing(width) * width)) {
            tensor.fetch(start, &mut slot[..self.length as usize * width])?;
        }
        Ok(copied)
    }
}

/// Whether this tile takes several short reads from a file.
pub(super) fn has_short_stretches(tensor: &Tensor, strides: &[u64], tile: &Tile) -> bool {
    let width = tensor.dtype.width() as u64;
    let stretches = Stretches::of(&tile.extents, strides, (width, false));
    stretches.count > 1 && stretches.length * width < SHORT_READ_BYTES
}

/// A part fills whole cache lines of the tile. Beyond that, it follows the stored order as far as its bytes allow.
fn part_extents(tile: &Tile, strides: &[u64], (width, is_in_memory): (u64, bool)) -> Vec<u64> {
    if is_in_memory {
        return tile.extents.clone();
    }
    let mut extents = vec![1; strides.len()];
    for axis in (0..strides.len()).rev() {
        extents[axis] = tile.extents[axis].min((LINE_BYTES as u64 / width).div_ceil(element_count(&extents)));
    }
    let broadcast = (0..strides.len()).filter(|&axis| strides[axis] == 0);
    for axis in broadcast.chain(axes_by_stride(strides)) {
        while extents[axis] < tile.extents[axis] {
            let mut grown = extents.clone();
            grown[axis] = (2 * extents[axis]).min(tile.extents[axis]);
            let Stretches { length, count, .. } = Stretches::of(&grown, strides, (width, false));
            if length * count * width > if count == 1 { MAX_BORROWED_BYTES } else { MAX_FETCHED_BYTES } {
                return extents;
            }
            extents = grown;
        }
    }
    extents
}

/// For a transposed tile of a file: the extents of a slab that stays in cache and uses up the stored cache lines.
fn slab_extents(tile: &Tile, strides: &[u64], stretches: &Stretches, width: u64) -> Option<Vec<u64>> {
    let fastest = axes_by_stride(strides).into_iter().find(|&axis| tile.extents[axis] > 1)?;
    let layer = element_count(&tile.extents[fastest + 1..]) * width;
    let mut extents = tile.extents.clone();
    extents[..fastest].fill(1);
    let line = LINE_BYTES as u64 / width;
    extents[fastest] = extents[fastest].min((SLAB_BYTES / layer / line).max(1) * line);
    let is_dense = stretches.count > 1 && stretches.count * stretches.length == tile.len() as u64;
    (is_dense && (SLAB_BYTES / 2..=MAX_SLAB_BYTES).contains(&(extents[fastest] * layer))).then_some(extents)
}

pub(super) fn read<'b>(
    context: &Context,
    (tensor, strides): (&Tensor, &[u64]),
    tile: &Tile,
    buffers: &'b mut Buffers,
) -> Result<TileData<'b>> {
    let width = tensor.dtype.width();
    let stretches = Stretches::of(&tile.extents, strides, (width as u64, tensor.storage.address().is_some()));
    let Some(slab) = slab_extents(tile, strides, &stretches, width as u64) else {
        let ordered = buffers.tile.as_scratch(tile.len() * width)?;
        gather(context, (tensor, strides), tile, ordered, &mut buffers.source)?;
        return Ok(TileData::Ordered(Window::Borrowed(ordered)));
    };
    let bytes = buffers.tile.as_scratch(stretches.fetched_bytes(width))?;
    let strides = stretches.fetch((tensor, strides), offset_of(&tile.origin, strides), &tile.extents, bytes)?;
    Ok(TileData::Stored(StoredTile { bytes, strides, slab, buffer: RefCell::new(&mut buffers.source) }))
}

/// Puts the elements of the tile into `ordered`, in row-major order.
fn gather(
    context: &Context,
    (tensor, strides): (&Tensor, &[u64]),
    tile: &Tile,
    ordered: &mut [u8],
    source: &mut Vec<u8>,
) -> Result<()> {
    let (width, start) = (tensor.dtype.width(), offset_of(&tile.origin, strides));
    let whole = Stretches::of(&tile.extents, strides, (width as u64, true));
    let access = (width as u64, tensor.storage.address().is_some() && tensor.is_stored_as_read(start, whole.length));
    let parts = Tiling::new(tile.extents.clone(), part_extents(tile, strides, access));
    let in_tile = row_major_strides(&tile.extents);
    for (origin, extents) in (0..parts.len()).map(|number| parts.bounds(number)) {
        let (first, stretches) = (start + offset_of(&origin, strides), Stretches::of(&extents, strides, access));
        let into = &mut ordered[offset_of(&origin, &in_tile) as usize * width..];
        let length = stretches.length as usize;
        if stretches.count == 1
            && let Some(window) = tensor.lend(context, first, length)?
        {
            window.mark_used(window.len());
            rearrange(width, Axis::all(&extents, strides, &in_tile), &window, into);
            continue;
        }
        let fetched = aligned(source, stretches.fetched_bytes(width));
        let from = stretches.fetch((tensor, strides), first, &extents, fetched)?;
        rearrange(width, Axis::all(&extents, &from, &in_tile), fetched, into);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::dtype::Dtype;
    use crate::tensor::{Encoding, Storage, install_sigbus_handler, unravel};

    /// The shape and strides of a slice of a dense tensor, with steps, broadcasts and its axes in any order.
    fn random_view(random: &mut fastrand::Rng, mut room: u64) -> (Vec<u64>, Vec<u64>) {
        let (mut axes, mut stride) = (Vec::new(), 1);
        for left in (0..random.u32(1..=4)).rev() {
            let size = if left == 0 { room } else { random.choice([1, 2, 3, 17, 64, 100, 3000]).unwrap().min(room) };
            let (taken, step) = (random.choice([size, size, size.div_ceil(3)]).unwrap(), random.u64(1..=12));
            let step = if step > 5 { 1 } else { step };
            axes.push((taken.div_ceil(step), if random.u8(..12) == 0 { 0 } else { stride * step }));
            (stride, room) = (stride * size, room / size);
        }
        if random.bool() {
            axes.reverse()
        } else {
            random.shuffle(&mut axes)
        }
        axes.into_iter().unzip()
    }

    #[test]
    fn any_view_shows_the_elements_that_its_strides_name() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut bytes = vec![0; 6 << 20];
        random.fill(&mut bytes);
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        let mapping = if install_sigbus_handler() { Context::mapping_files() } else { Context::default() };
        for _ in 0..300 {
            let dtypes = [Dtype::Uint8, Dtype::Int16, Dtype::Float32, Dtype::Int64, Dtype::Complex128];
            let dtype = random.choice(dtypes).unwrap();
            let width = dtype.width();
            let room = (bytes.len() / width).min(random.choice([50, 5000, 100_000, 1_500_000]).unwrap()) as u64;
            let (shape, strides) = random_view(&mut random, room);
            // The end of a view may lie past the stored elements.
            let stored = random.choice([room, room, room, room * 3 / 4]).unwrap();
            let storage = match random.u8(..3) {
                0 => Storage::memory("test".as_ref(), &bytes[..]),
                _ => Storage::file("test".as_ref(), file.try_clone().unwrap(), 0, bytes.len() as u64).unwrap(),
            };
            let view = Tensor::stored(dtype, vec![stored], storage, 0, Encoding::LittleEndian)
                .with_strides(shape.clone(), strides.clone());
            let context = if random.bool() { &mapping } else { &Context::default() };
            let found = view.to_seekable(context).unwrap().bytes_at(0, view.len() as usize).unwrap();
            let places = offsets(0, shape.iter().copied().zip(strides.iter().copied()));
            for (at, (found, place)) in (0..).zip(found.chunks(width).zip(places)) {
                let expected = if place < stored { &bytes[place as usize * width..] } else { &[0; 16] };
                assert!(*found == expected[..width], "{dtype} {shape:?} {strides:?} at {:?}", unravel(at, &shape));
            }
        }
    }
}
