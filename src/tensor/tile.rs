//! Cuts a shape into the boxes that threads work on. The cut depends on the tensors alone, never on the threads.

use super::{element_count, offset_of, row_major_strides, unravel};

pub(super) struct Tiling {
    shape: Vec<u64>,
    extents: Vec<u64>,
}

/// A box of elements, which is a set of equally long runs in row-major order.
pub(super) struct Tile {
    pub origin: Vec<u64>,
    pub extents: Vec<u64>,
    /// The row-major position at which each run starts.
    pub starts: Vec<u64>,
    pub run: usize,
}

impl Tile {
    pub(super) fn len(&self) -> usize {
        self.starts.len() * self.run
    }
}

impl Tiling {
    pub(super) fn new(shape: Vec<u64>, extents: Vec<u64>) -> Self {
        Self { shape, extents }
    }

    /// Consecutive runs of `volume` elements.
    pub(super) fn flat(count: u64, volume: u64) -> Self {
        Self { shape: vec![count], extents: vec![volume] }
    }

    /// Boxes that are as contiguous as they can be both in row-major order and under each set of strides.
    pub(super) fn boxes(shape: &[u64], strides: &[&[u64]], volume: u64) -> Self {
        let mut orders: Vec<Vec<usize>> = strides.iter().map(|strides| axes_by_stride(strides)).collect();
        orders.insert(0, (0..shape.len()).rev().collect());
        let mut extents = vec![1; shape.len()];
        while element_count(&extents) * 2 <= volume {
            let growth = |order: &Vec<usize>| {
                let partial = order.iter().position(|&axis| extents[axis] < shape[axis])?;
                Some((order[..=partial].iter().map(|&axis| extents[axis]).product::<u64>(), order[partial]))
            };
            let Some((_, axis)) = orders.iter().filter_map(growth).min_by_key(|(run, _)| *run) else { break };
            extents[axis] = (extents[axis] * 2).min(shape[axis]);
        }
        Self { shape: shape.to_vec(), extents }
    }

    fn grid(&self) -> Vec<u64> {
        self.shape.iter().zip(&self.extents).map(|(size, extent)| size.div_ceil(*extent)).collect()
    }

    pub(super) fn len(&self) -> u64 {
        element_count(&self.grid())
    }

    /// The origin and the extents of a box.
    pub(super) fn bounds(&self, number: u64) -> (Vec<u64>, Vec<u64>) {
        let origin: Vec<u64> = unravel(number, &self.grid()).iter().zip(&self.extents).map(|(a, b)| a * b).collect();
        let extents = (0..origin.len()).map(|axis| self.extents[axis].min(self.shape[axis] - origin[axis])).collect();
        (origin, extents)
    }

    pub(super) fn tile(&self, number: u64) -> Tile {
        let (origin, extents) = self.bounds(number);
        let run_axis = (0..origin.len()).rfind(|&axis| extents[axis] < self.shape[axis]).unwrap_or(0);
        let strides = row_major_strides(&self.shape);
        let starts = offsets(offset_of(&origin, &strides), (0..run_axis).map(|axis| (extents[axis], strides[axis])));
        Tile { run: element_count(&extents[run_axis..]) as usize, origin, extents, starts }
    }
}

/// The axes that move through storage, the fastest first.
pub(super) fn axes_by_stride(strides: &[u64]) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..strides.len()).filter(|&axis| strides[axis] > 0).collect();
    axes.sort_by_key(|&axis| strides[axis]);
    axes
}

/// Every offset that these (extent, stride) axes reach from `first`, the last axis moving fastest.
pub(super) fn offsets(first: u64, axes: impl Iterator<Item = (u64, u64)>) -> Vec<u64> {
    axes.fold(vec![first], |outer, (extent, stride)| {
        let mut all = Vec::with_capacity(outer.len() * extent as usize);
        outer.iter().for_each(|start| all.extend((0..extent).map(|step| start + step * stride)));
        all
    })
}
