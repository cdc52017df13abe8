//! Where the elements of an array lie in its planes.

use crate::formula::error::{Result, invalid};
use crate::words::bracketed;

#[derive(Debug, Clone, PartialEq)]
pub(in crate::formula) struct Layout {
    pub shape: Vec<usize>,
    /// In elements.
    pub strides: Vec<isize>,
    pub offset: isize,
}

/// Saturates, so that a size past any limit stays past it.
pub(in crate::formula) fn size_of_shape(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}

pub(in crate::formula) fn broadcast_shapes<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Vec<usize>> {
    let mut common = Vec::new();
    for shape in shapes {
        let before = common.clone();
        common.splice(..0, vec![1; shape.len().saturating_sub(before.len())]);
        for (kept, &length) in common.iter_mut().rev().zip(shape.iter().rev()) {
            match *kept {
                1 => *kept = length,
                _ if length == 1 || length == *kept => {}
                _ => return Err(invalid(format!("{} and {} do not broadcast", bracketed(&before), bracketed(shape)))),
            }
        }
    }
    Ok(common)
}

impl Layout {
    pub(in crate::formula) fn row_major(shape: Vec<usize>) -> Self {
        let strides = (1..=shape.len()).map(|next| size_of_shape(&shape[next..]).min(1 << 56) as isize).collect();
        Self { shape, strides, offset: 0 }
    }

    pub(in crate::formula) fn size(&self) -> usize {
        size_of_shape(&self.shape)
    }

    pub(in crate::formula) fn is_row_major(&self) -> bool {
        self.size() <= 1 || matches!(self.merged_axes()[..], [(_, 1)])
    }

    /// The length and the stride of each axis, after joining the axes that lie back to back.
    fn merged_axes(&self) -> Vec<(usize, isize)> {
        let mut axes: Vec<(usize, isize)> = Vec::new();
        for (&length, &stride) in self.shape.iter().zip(&self.strides).filter(|(length, _)| **length != 1) {
            match axes.last_mut() {
                Some(outer) if outer.1 == stride.wrapping_mul(length as isize) => *outer = (outer.0 * length, stride),
                _ => axes.push((length, stride)),
            }
        }
        axes
    }

    /// Visits `count` row-major positions from `start` on, in runs that have one stride each. The visitor gets the
    /// run's positions counted from `start`, its first offset and its stride.
    pub(in crate::formula) fn for_each_run(
        &self,
        start: usize,
        count: usize,
        mut visit: impl FnMut(std::ops::Range<usize>, isize, isize),
    ) {
        if count == 0 {
            return;
        }
        let mut outer = self.merged_axes();
        let (length, stride) = outer.pop().unwrap_or((1, 0));
        let (mut row, mut column, mut done) = (start / length, start % length, 0);
        while done < count {
            let (mut rest, mut offset) = (row, self.offset + column as isize * stride);
            for &(length, stride) in outer.iter().rev() {
                offset += (rest % length) as isize * stride;
                rest /= length;
            }
            let end = count.min(done + length - column);
            visit(done..end, offset, stride);
            (row, column, done) = (row + 1, 0, end);
        }
    }

    /// `None` if numpy would refuse.
    pub(in crate::formula) fn broadcast_to(&self, shape: &[usize]) -> Option<Self> {
        let mut strides = vec![0; shape.len().checked_sub(self.shape.len())?];
        for ((&own, &stride), &length) in self.shape.iter().zip(&self.strides).zip(&shape[strides.len()..]) {
            strides.push(if own == length { stride } else { (own == 1).then_some(0)? });
        }
        Some(Self { shape: shape.to_vec(), strides, offset: self.offset })
    }

    /// Keeps these axes, in this order. Any other stays at its index 0.
    pub(in crate::formula) fn with_axes(&self, axes: &[usize]) -> Self {
        Self {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        }
    }

    /// Keeps `length` indices of an axis, from `start` on and `step` apart.
    pub(in crate::formula) fn sliced(mut self, axis: usize, start: usize, length: usize, step: isize) -> Self {
        if length > 0 {
            self.offset = self.offset.wrapping_add((start as isize).wrapping_mul(self.strides[axis]));
        }
        self.strides[axis] = self.strides[axis].wrapping_mul(if length > 1 { step } else { 1 });
        self.shape[axis] = length;
        self
    }

    /// The same elements under a shape that differs only in axes of length 1. `None` for any other shape.
    pub(in crate::formula) fn with_unit_axes(&self, shape: &[usize]) -> Option<Self> {
        let mut axes = self.shape.iter().zip(&self.strides).filter(|(length, _)| **length != 1);
        let stride = |length: &usize| match length {
            1 => Some(0),
            _ => axes.next().filter(|(own, _)| *own == length).map(|(_, &stride)| stride),
        };
        let strides = shape.iter().map(stride).collect::<Option<_>>()?;
        axes.next().is_none().then(|| Self { shape: shape.to_vec(), strides, offset: self.offset })
    }
}
