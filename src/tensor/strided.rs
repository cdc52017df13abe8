//! Reads a tile of a tensor that is not stored in row-major order.

use std::slice::ChunksMut;

use ndarray::{ArrayViewD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, Zip};

use super::tile::{Tile, axes_by_stride, offsets};
use super::{Buffers, Tensor, offset_of};
use crate::diagnostic::Result;

/// Fetches the tile in the order in which it is stored, then rearranges it in memory.
pub(super) fn gather(tensor: &Tensor, strides: &[u64], tile: &Tile, buffers: &mut Buffers) -> Result<()> {
    let width = tensor.dtype.width();
    let mut axes = axes_by_stride(strides);
    axes.retain(|&axis| tile.extents[axis] > 1);

    let mut local_strides = vec![0; strides.len()];
    let (mut run, mut contiguous) = (1, 0);
    while let Some(&axis) = axes.get(contiguous).filter(|&&axis| strides[axis] == run as u64) {
        local_strides[axis] = run;
        run *= tile.extents[axis] as usize;
        contiguous += 1;
    }
    // Runs a power of two apart would all compete for the same few cache sets.
    let spacing = if run >= 64 { run + 64 / width } else { run };
    let mut volume = spacing;
    for &axis in &axes[contiguous..] {
        local_strides[axis] = volume;
        volume *= tile.extents[axis] as usize;
    }

    buffers.source.resize(volume * width, 0);
    let outer_axes = axes[contiguous..].iter().rev().map(|&axis| (tile.extents[axis], strides[axis]));
    let starts = offsets(offset_of(&tile.origin, strides), outer_axes);
    fetch_runs(tensor, &starts, run, buffers.source.chunks_mut(spacing * width))?;

    let extents: Vec<usize> = tile.extents.iter().map(|&extent| extent as usize).collect();
    let rearrange = match width {
        1 => rearrange::<1>,
        2 => rearrange::<2>,
        4 => rearrange::<4>,
        8 => rearrange::<8>,
        _ => rearrange::<16>,
    };
    rearrange(&extents, &local_strides, buffers);
    Ok(())
}

/// Runs that lie close together, as in `x[:, ::2]`, are fetched in one read with what is between them.
fn fetch_runs(tensor: &Tensor, mut starts: &[u64], run: usize, mut slots: ChunksMut<u8>) -> Result<()> {
    const MAX_STEP_BYTES: u64 = 1 << 10;
    const MAX_SPAN_BYTES: u64 = 64 << 10;
    let (width, mut span) = (tensor.dtype.width(), Vec::new());
    let (max_step, max_span) = (MAX_STEP_BYTES / width as u64, MAX_SPAN_BYTES / width as u64);
    while let Some(&first) = starts.first() {
        let is_close = |pair: &&[u64]| (pair[0]..=pair[0] + max_step).contains(&pair[1]) && pair[1] - first <= max_span;
        let group;
        (group, starts) = starts.split_at(1 + starts.windows(2).take_while(is_close).count());
        if group.len() > 1 {
            span.resize(((group[group.len() - 1] - first) as usize + run) * width, 0);
            tensor.fetch(first, &mut span)?;
        }
        for (start, slot) in group.iter().zip(&mut slots) {
            match group.len() {
                1 => tensor.fetch(first, &mut slot[..run * width])?,
                _ => slot[..run * width].copy_from_slice(&span[(start - first) as usize * width..][..run * width]),
            }
        }
    }
    Ok(())
}

fn rearrange<const WIDTH: usize>(extents: &[usize], strides: &[usize], buffers: &mut Buffers) {
    let moving: Vec<usize> = (0..extents.len()).filter(|&axis| extents[axis] > 1).collect();
    if let [rows, columns] = moving[..]
        && strides[rows] == 1
        && [rows, columns].iter().all(|&axis| extents[axis].is_multiple_of(SQUARE))
    {
        let (stored, ordered) = (buffers.source.as_chunks::<WIDTH>().0, buffers.tile.as_chunks_mut().0);
        return transpose(stored, strides[columns], ordered, extents[columns]);
    }
    let stored = ArrayViewD::from_shape(IxDyn(extents).strides(IxDyn(strides)), buffers.source.as_chunks::<WIDTH>().0)
        .expect("the source buffer was sized by these strides");
    let mut ordered = ArrayViewMutD::from_shape(extents, buffers.tile.as_chunks_mut::<WIDTH>().0)
        .expect("the tile buffer was sized by these extents");
    // Stepping a dynamic index is slow, so copy along the last axis that is long enough to hide it.
    match (0..extents.len()).max_by_key(|&axis| extents[axis].min(32)).map(Axis) {
        Some(axis) => {
            Zip::from(ordered.lanes_mut(axis)).and(stored.lanes(axis)).for_each(|mut to, from| to.assign(&from))
        }
        None => ordered.assign(&stored),
    }
}

/// The side of the squares in which a matrix is transposed, so that a cache line is used up before it is dropped.
const SQUARE: usize = 8;

/// `stored` holds the columns, `spacing` elements apart. Both sizes are multiples of [`SQUARE`].
fn transpose<T: Copy>(stored: &[T], spacing: usize, ordered: &mut [T], columns: usize) {
    for (band, rows) in ordered.chunks_exact_mut(SQUARE * columns).enumerate() {
        for left in (0..columns).step_by(SQUARE) {
            let square: [&[T]; SQUARE] =
                std::array::from_fn(|column| &stored[(left + column) * spacing + band * SQUARE..][..SQUARE]);
            for row in 0..SQUARE {
                rows[row * columns + left..][..SQUARE].copy_from_slice(&square.map(|column| column[row]));
            }
        }
    }
}
