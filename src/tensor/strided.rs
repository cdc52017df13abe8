//! Reads a tile of a tensor that is not stored in row-major order.

use std::slice::ChunksMut;

use ndarray::{ArrayViewD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, Zip};

use super::tile::{Tile, axes_by_stride, offsets};
use super::transpose::{Columns, SQUARE_BYTES, transpose};
use super::{Buffers, Tensor, offset_of, row_major_strides};
use crate::cpu::Cpu;
use crate::diagnostic::Result;

/// A strip of this size stays in cache from its read to its transposition.
const STRIP_BYTES: usize = 256 << 10;

/// Fetches the tile in the order in which it is stored, then rearranges it in memory.
pub(super) fn gather(tensor: &Tensor, strides: &[u64], tile: &Tile, buffers: &mut Buffers) -> Result<()> {
    let width = tensor.dtype.width();
    let moving: Vec<usize> = (0..strides.len()).filter(|&axis| tile.extents[axis] > 1).collect();
    let mut axes = axes_by_stride(strides);
    axes.retain(|axis| moving.contains(axis));

    let (mut run, mut contiguous) = (1, 0);
    let mut local_strides = vec![0; strides.len()];
    while let Some(&axis) = axes.get(contiguous).filter(|&&axis| strides[axis] == run as u64) {
        let is_transposed = Some(&axis) == moving.last() && run * width >= SQUARE_BYTES;
        if is_transposed {
            break;
        }
        local_strides[axis] = run;
        run *= tile.extents[axis] as usize;
        contiguous += 1;
    }
    let (inner, outer) = axes.split_at(contiguous);
    // Runs a power of two apart would all compete for the same few cache sets.
    let spacing = if run >= 64 { run + 64 / width } else { run };
    if axes.len() == moving.len()
        && run * width >= SQUARE_BYTES
        && moving.last().is_some_and(|last| outer.contains(last))
    {
        return gather_transposed(tensor, strides, tile, (inner, spacing), buffers);
    }

    let mut volume = spacing;
    for &axis in outer {
        local_strides[axis] = volume;
        volume *= tile.extents[axis] as usize;
    }
    buffers.source.resize(volume * width, 0);
    let outer_axes = outer.iter().rev().map(|&axis| (tile.extents[axis], strides[axis]));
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

/// For a tile whose stored runs, along the `inner` axes, cross its rows. Each run is a column of a matrix.
fn gather_transposed(
    tensor: &Tensor,
    strides: &[u64],
    tile: &Tile,
    (inner, spacing): (&[usize], usize),
    buffers: &mut Buffers,
) -> Result<()> {
    let (width, in_tile) = (tensor.dtype.width(), row_major_strides(&tile.extents));
    let outer = || (0..strides.len()).filter(|axis| !inner.contains(axis));
    let starts = offsets(offset_of(&tile.origin, strides), outer().map(|axis| (tile.extents[axis], strides[axis])));
    let columns = offsets(0, outer().map(|axis| (tile.extents[axis], in_tile[axis])));
    let rows = offsets(0, inner.iter().rev().map(|&axis| (tile.extents[axis], in_tile[axis])));

    let strip = STRIP_BYTES.div_ceil(spacing * width).next_multiple_of(SQUARE_BYTES / width).min(starts.len());
    buffers.source.resize(strip * spacing * width, 0);
    for (starts, columns) in starts.chunks(strip).zip(columns.chunks(strip)) {
        fetch_runs(tensor, starts, rows.len(), buffers.source.chunks_mut(spacing * width))?;
        let stored = Columns { bytes: &buffers.source, spacing, width };
        transpose(Cpu::best(), stored, (&rows, columns), &mut buffers.tile);
    }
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
