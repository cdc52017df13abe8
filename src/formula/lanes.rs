//! Runs a function over each lane of an array. A lane is the elements along some axes, at one index of the others.

use super::array::*;
use super::env::Env;
use super::error::Result;

/// An array whose lanes are its rows.
pub(super) struct Lanes {
    pub source: Snapshot,
    /// The lengths of the other axes.
    pub outer_shape: Vec<usize>,
    pub length: usize,
}

impl Lanes {
    pub(super) fn of(array: &Array, axes: &[usize]) -> Self {
        let outer: Vec<usize> = (0..array.rank()).filter(|axis| !axes.contains(axis)).collect();
        let source = array.permuted(&[&outer, axes].concat()).snapshot();
        let (outer_shape, inner_shape) = source.layout.shape.split_at(outer.len());
        Self { outer_shape: outer_shape.to_vec(), length: size_of_shape(inner_shape), source }
    }

    /// Makes `results` values for each lane. `visit` gets the lane's number, its elements and its results.
    pub(super) fn map(
        &self,
        env: &Env,
        results: usize,
        wanted: [bool; PLANES],
        visit: impl Fn(usize, &Chunk, &mut ChunkMut) + Sync,
    ) -> Result<Planes> {
        let (length, count) = (self.length, size_of_shape(&self.outer_shape));
        env.count_operations(self.source.layout.size())?;
        let copies = self.source.planes.iter().flatten().count() * usize::from(!self.source.layout.is_row_major());
        let _scratch = env.reserve(length.saturating_mul(copies * count.min(2)))?;
        let lanes_per_task = (CHUNK / length.max(1)).max(1);
        produce(
            env,
            (count.saturating_mul(results), lanes_per_task * results.max(1)),
            wanted,
            &|start, out, [scratch, ..]| {
                let (first, lanes) = (start / results, out[REAL].len() / results);
                let chunk = self.source.read(first * length, lanes * length, scratch);
                for lane in 0..lanes {
                    let mut part = out
                        .each_mut()
                        .map(|plane| plane.get_mut(lane * results..(lane + 1) * results).unwrap_or_default());
                    visit(first + lane, &chunk.part(lane * length, length), &mut part);
                }
            },
        )
    }

    /// The shape of results that have one value for each element of a lane.
    pub(super) fn full_shape(&self) -> Vec<usize> {
        [&self.outer_shape[..], &[self.length]].concat()
    }
}

/// Undoes the move of `axis` to the end.
pub(super) fn last_axis_to(array: &Array, axis: usize) -> Array {
    let mut order: Vec<usize> = (0..array.rank() - 1).collect();
    order.insert(axis, array.rank() - 1);
    array.permuted(&order)
}
