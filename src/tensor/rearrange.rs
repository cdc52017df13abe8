//! Copies a box of elements in memory from one set of strides to another.

use super::tile::offsets;
use super::transpose::{SQUARE_BYTES, transpose};
use crate::cpu::{Cpu, LINE_BYTES};

/// The strides are in elements.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub extent: usize,
    pub from: usize,
    pub to: usize,
}

impl Axis {
    pub(super) fn all(extents: &[u64], from: &[u64], to: &[u64]) -> Vec<Self> {
        let axis = |at: usize| Self { extent: extents[at] as usize, from: from[at] as usize, to: to[at] as usize };
        (0..extents.len()).map(axis).collect()
    }
}

/// The axes are in the order of the destination, whose fastest is the last.
pub(super) fn rearrange(width: usize, mut axes: Vec<Axis>, from: &[u8], to: &mut [u8]) {
    axes.retain(|axis| axis.extent > 1);
    axes.dedup_by(|inner, outer| {
        let continues = outer.from == inner.from * inner.extent && outer.to == inner.to * inner.extent;
        if continues {
            *outer = Axis { extent: outer.extent * inner.extent, ..*inner };
        }
        continues
    });
    if let Some((others, [rows, columns])) = as_matrices(width, &axes) {
        return for_each_start(&others, (0, 0), &mut |source, place| {
            transpose(Cpu::best(), width, (&from[source * width..], &columns), (&mut to[place * width..], &rows));
        });
    }
    match width {
        1 => in_lines::<1>(axes, from, to),
        2 => in_lines::<2>(axes, from, to),
        4 => in_lines::<4>(axes, from, to),
        8 => in_lines::<8>(axes, from, to),
        _ => in_lines::<16>(axes, from, to),
    }
}

/// If the copy transposes matrices that hold a whole square: the axes that lead from one to the next, where each row
/// starts in the destination, and where each column starts in the source.
fn as_matrices(width: usize, axes: &[Axis]) -> Option<(Vec<Axis>, [Vec<u64>; 2])> {
    let (side, mut others) = (SQUARE_BYTES / width, axes.to_vec());
    let mut take_consecutive = |stride: fn(&Axis) -> usize, enough: usize| {
        let (mut taken, mut length) = (Vec::new(), 1);
        while let Some(at) = others.iter().position(|axis| stride(axis) == length).filter(|_| length < enough) {
            length *= others[at].extent;
            taken.insert(0, others.remove(at));
        }
        (length >= side).then_some(taken)
    };
    let (across, down) = (take_consecutive(|axis| axis.to, side)?, take_consecutive(|axis| axis.from, 4096)?);
    let rows = offsets(0, down.iter().map(|axis| (axis.extent as u64, axis.to as u64)));
    let columns = offsets(0, across.iter().map(|axis| (axis.extent as u64, axis.from as u64)));
    Some((others, [rows, columns]))
}

/// Copies along the last axis, or along the longest if the last is too short to pay for starting a loop.
fn in_lines<const WIDTH: usize>(mut axes: Vec<Axis>, from: &[u8], to: &mut [u8]) {
    let (from, to) = (from.as_chunks::<WIDTH>().0, to.as_chunks_mut::<WIDTH>().0);
    let is_last_long = axes.last().is_some_and(|last| last.extent >= 16);
    let chosen = (0..axes.len()).max_by_key(|&at| if is_last_long { at } else { axes[at].extent });
    let line = chosen.map_or(Axis { extent: 1, from: 1, to: 1 }, |at| axes.remove(at));
    // The next line needs the cache lines of this one again, unless this one uses them up.
    let step = match line.from.max(line.to) * WIDTH {
        LINE_BYTES.. if axes.iter().any(|axis| axis.from.min(axis.to) * WIDTH < LINE_BYTES) => 32,
        _ if is_last_long => line.extent,
        _ => 512,
    };
    let cpu = Cpu::best();
    for start in (0..line.extent).step_by(step) {
        let length = step.min(line.extent - start);
        for_each_start(&axes, (start * line.from, start * line.to), &mut |source, place| {
            let (from, to) = (&from[source..], &mut to[place..]);
            match (line.from, line.to) {
                (0, 1) => to[..length].fill(from[0]),
                (0, step) => to.iter_mut().step_by(step).take(length).for_each(|to| *to = from[0]),
                (1, 1) => to[..length].copy_from_slice(&from[..length]),
                // With a step that it knows, the compiler uses vector shuffles.
                (2, 1) => cpu.run(
                    #[inline(always)]
                    move || copy_line((from, 2), (to, 1), length),
                ),
                (3, 1) => cpu.run(
                    #[inline(always)]
                    move || copy_line((from, 3), (to, 1), length),
                ),
                (4, 1) => cpu.run(
                    #[inline(always)]
                    move || copy_line((from, 4), (to, 1), length),
                ),
                _ => copy_line((from, line.from), (to, line.to), length),
            }
        });
    }
}

/// Each side comes with its step. The last element may have no whole step after it.
#[inline(always)]
fn copy_line<T: Copy>((from, from_step): (&[T], usize), (to, to_step): (&mut [T], usize), length: usize) {
    let (last_from, last_to) = ((length - 1) * from_step, (length - 1) * to_step);
    let pairs = to[..last_to].chunks_exact_mut(to_step).zip(from[..last_from].chunks_exact(from_step));
    pairs.for_each(|(to, from)| to[0] = from[0]);
    to[last_to] = from[last_from];
}

/// Visits the offset in the source and in the destination of each index of these axes.
fn for_each_start(axes: &[Axis], (from, to): (usize, usize), visit: &mut impl FnMut(usize, usize)) {
    let starts = |axis: Axis| (0..axis.extent).map(move |at| (from + at * axis.from, to + at * axis.to));
    match *axes {
        [] => visit(from, to),
        [last] => starts(last).for_each(|(from, to)| visit(from, to)),
        [first, ref rest @ ..] => starts(first).for_each(|start| for_each_start(rest, start, visit)),
    }
}
