//! Hands out a tile in slabs, which are stretches of its row-major order.
//!
//! A transposed tile must be large, since short reads from a file are slow. Rearranged as a whole, it would go out to
//! memory and come back. So it is kept as it is stored, and each slab is rearranged just before it is used.

use std::cell::RefCell;

use super::rearrange::{Axis, rearrange};
use super::storage::Window;
use super::tile::{Tile, Tiling};
use super::{element_count, offset_of, row_major_strides};
use crate::cpu::aligned;
use crate::dtype::Dtype;

/// One tensor's elements in a tile.
pub(super) enum TileData<'a> {
    Ordered(Window<'a>),
    Stored(StoredTile<'a>),
}

pub(super) struct StoredTile<'a> {
    pub bytes: &'a [u8],
    pub strides: Vec<u64>,
    /// The extents of a slab that suits these strides.
    pub slab: Vec<u64>,
    pub buffer: RefCell<&'a mut Vec<u8>>,
}

pub(super) struct ReadTile<'a> {
    pub tile: &'a Tile,
    pub tensors: Vec<(Dtype, TileData<'a>)>,
}

/// Equally long runs in row-major order.
pub(super) struct Slab<'a> {
    /// The row-major position at which each run starts.
    pub starts: &'a [u64],
    pub run: usize,
    pub tensors: &'a [(Dtype, &'a [u8])],
    /// How many elements of the tile come before it.
    pub first: usize,
}

impl ReadTile<'_> {
    /// Visits the slabs in rising order of position. A tile whose tensors are all in order is one slab.
    #[inline]
    pub(super) fn for_each_slab(&self, mut visit: impl FnMut(&Slab)) {
        let tile = self.tile;
        let stored =
            self.tensors.iter().map(|(_, data)| if let TileData::Stored(own) = data { Some(own) } else { None });
        let extents = stored.clone().flatten().map(|own| &own.slab).max_by_key(|slab| element_count(slab));
        let slabs = Tiling::new(tile.extents.clone(), extents.unwrap_or(&tile.extents).clone());
        let mut buffers = Vec::from_iter(stored.flatten().map(|own| own.buffer.borrow_mut()));
        let mut first = 0;
        for (origin, extents) in (0..slabs.len()).map(|number| slabs.bounds(number)) {
            let (len, mut buffers) = (element_count(&extents) as usize, buffers.iter_mut());
            let tensors = Vec::from_iter(self.tensors.iter().map(|(dtype, data)| match data {
                TileData::Ordered(window) => (*dtype, &window[first * dtype.width()..][..len * dtype.width()]),
                TileData::Stored(own) => {
                    let ordered = aligned(buffers.next().expect("each stored tile has a buffer"), len * dtype.width());
                    let axes = Axis::all(&extents, &own.strides, &row_major_strides(&extents));
                    let start = offset_of(&origin, &own.strides) as usize * dtype.width();
                    rearrange(dtype.width(), axes, &own.bytes[start..], ordered);
                    (*dtype, &*ordered)
                }
            }));
            // A slab is a part of one run, or several whole runs.
            let (number, run) = (first / tile.run, len.min(tile.run));
            let starts = tile.starts[number..][..len / run].iter().map(|start| start + (first % tile.run) as u64);
            visit(&Slab { starts: &Vec::from_iter(starts), run, tensors: &tensors, first });
            first += len;
        }
    }

    /// Says that this many elements from the start of the tile have just been used.
    #[inline]
    pub(super) fn mark_used(&self, count: usize) {
        for (dtype, data) in &self.tensors {
            if let TileData::Ordered(window) = data {
                window.mark_used(count * dtype.width());
            }
        }
    }
}
