//! Reads a tile of a tensor that is not stored in row-major order.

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
    for (start, slot) in starts.into_iter().zip(buffers.source.chunks_mut(spacing * width)) {
        tensor.fetch(start, &mut slot[..run * width])?;
    }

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
