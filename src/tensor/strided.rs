//! Reads a tile of a tensor that is not stored in row-major order.

use std::slice::ChunksMut;

use ndarray::{ArrayViewD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, Zip};

use super::tile::{Tile, axes_by_stride, offsets};
use super::transpose::{Columns, SQUARE_BYTES, transpose};
use super::{Tensor, offset_of, row_major_strides};
use crate::cpu::{Cpu, aligned};
use crate::diagnostic::Result;

/// A strip of this size stays in cache from its read to its transposition.
const STRIP_BYTES: usize = 256 << 10;

/// How a tile lies in storage: in runs of consecutive elements.
struct Runs {
    /// The axes along a run and those that lead from one run to the next, each with the fastest first.
    inner: Vec<usize>,
    outer: Vec<usize>,
    length: usize,
    /// Whether the runs are the columns of a matrix whose rows are the tile's.
    cross_rows: bool,
}

impl Runs {
    fn of(width: usize, strides: &[u64], tile: &Tile) -> Self {
        let moving: Vec<usize> = (0..strides.len()).filter(|&axis| tile.extents[axis] > 1).collect();
        let mut inner = axes_by_stride(strides);
        inner.retain(|axis| moving.contains(axis));
        let is_broadcast = inner.len() < moving.len();

        let (mut length, mut contiguous) = (1, 0);
        while let Some(&axis) = inner.get(contiguous).filter(|&&axis| strides[axis] == length as u64) {
            if Some(&axis) == moving.last() && length * width >= SQUARE_BYTES {
                break;
            }
            length *= tile.extents[axis] as usize;
            contiguous += 1;
        }
        let outer = inner.split_off(contiguous);
        let cross_rows =
            !is_broadcast && length * width >= SQUARE_BYTES && moving.last().is_some_and(|last| outer.contains(last));
        Self { inner, outer, length, cross_rows }
    }
}

/// Whether [`gather`] needs little besides the ordered tile: a strip in stored order, and lists of the rows and columns.
pub(super) fn takes_little_memory(tensor: &Tensor, strides: &[u64], tile: &Tile) -> bool {
    const MAX_LISTED: usize = 1 << 14;
    let runs = Runs::of(tensor.dtype.width(), strides, tile);
    runs.cross_rows && runs.length.max(tile.len() / runs.length) <= MAX_LISTED
}

/// Fetches the tile into `source` in the order in which it is stored, then rearranges it.
pub(super) fn gather(
    tensor: &Tensor,
    strides: &[u64],
    tile: &Tile,
    ordered: &mut [u8],
    source: &mut Vec<u8>,
) -> Result<()> {
    let width = tensor.dtype.width();
    let Runs { inner, outer, length: run, cross_rows } = Runs::of(width, strides, tile);
    // Runs a power of two apart would all compete for the same few cache sets.
    let spacing = if run >= 64 { run + 64 / width } else { run };
    if cross_rows {
        return gather_transposed(tensor, strides, tile, (&inner, spacing), ordered, source);
    }

    let mut local_strides = vec![0; strides.len()];
    inner.iter().for_each(|&axis| local_strides[axis] = strides[axis] as usize);
    let mut volume = spacing;
    for &axis in &outer {
        local_strides[axis] = volume;
        volume *= tile.extents[axis] as usize;
    }
    let source = aligned(source, volume * width);
    let outer_axes = outer.iter().rev().map(|&axis| (tile.extents[axis], strides[axis]));
    let starts = offsets(offset_of(&tile.origin, strides), outer_axes);
    fetch_runs(tensor, &starts, run, source.chunks_mut(spacing * width))?;

    let extents: Vec<usize> = tile.extents.iter().map(|&extent| extent as usize).collect();
    let rearrange = match width {
        1 => rearrange::<1>,
        2 => rearrange::<2>,
        4 => rearrange::<4>,
        8 => rearrange::<8>,
        _ => rearrange::<16>,
    };
    rearrange(&extents, &local_strides, ordered, source);
    Ok(())
}

/// For a tile whose stored runs, along the `inner` axes, cross its rows. Each run is a column of a matrix.
fn gather_transposed(
    tensor: &Tensor,
    strides: &[u64],
    tile: &Tile,
    (inner, spacing): (&[usize], usize),
    ordered: &mut [u8],
    source: &mut Vec<u8>,
) -> Result<()> {
    let (width, in_tile) = (tensor.dtype.width(), row_major_strides(&tile.extents));
    let outer = || (0..strides.len()).filter(|axis| !inner.contains(axis));
    let starts = offsets(offset_of(&tile.origin, strides), outer().map(|axis| (tile.extents[axis], strides[axis])));
    let columns = offsets(0, outer().map(|axis| (tile.extents[axis], in_tile[axis])));
    let rows = offsets(0, inner.iter().rev().map(|&axis| (tile.extents[axis], in_tile[axis])));

    let strip = STRIP_BYTES.div_ceil(spacing * width).next_multiple_of(SQUARE_BYTES / width).min(starts.len());
    let source = aligned(source, strip * spacing * width);
    for (starts, columns) in starts.chunks(strip).zip(columns.chunks(strip)) {
        fetch_runs(tensor, starts, rows.len(), source.chunks_mut(spacing * width))?;
        let stored = Columns { bytes: source, spacing, width };
        transpose(Cpu::best(), stored, (&rows, columns), ordered);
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

fn rearrange<const WIDTH: usize>(extents: &[usize], strides: &[usize], ordered: &mut [u8], source: &[u8]) {
    let stored = ArrayViewD::from_shape(IxDyn(extents).strides(IxDyn(strides)), source.as_chunks::<WIDTH>().0)
        .expect("the source buffer was sized by these strides");
    let mut ordered = ArrayViewMutD::from_shape(extents, ordered.as_chunks_mut::<WIDTH>().0)
        .expect("the tile buffer was sized by these extents");
    // Stepping a dynamic index is slow, so copy along the last axis that is long enough to hide it.
    match (0..extents.len()).max_by_key(|&axis| extents[axis].min(32)).map(Axis) {
        Some(axis) => {
            Zip::from(ordered.lanes_mut(axis)).and(stored.lanes(axis)).for_each(|mut to, from| to.assign(&from))
        }
        None => ordered.assign(&stored),
    }
}
