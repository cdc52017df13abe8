//! Where the elements of an input lie in memory.

use serde::{Deserialize, Serialize};

use crate::tensor::{element_count, row_major_strides};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Layout {
    /// In place of the strides that the user's own tensor has.
    Contiguous,
    Padded,
    Stepped,
    Transposed,
    /// The two axes before the last, such as heads and tokens, are stored in the other order.
    Swapped,
    ChannelsLast,
    /// Each axis of size 1 has a stride of its own. torch calls such a tensor contiguous, and never copies it.
    UnitStride,
    /// The first axis has a stride of 0.
    Expanded,
    /// Every axis has, as in the gradient of a sum.
    Constant,
    /// It is the memory of the first input that has the same shape and dtype.
    Shared,
    Offset,
    /// Each stride fits in 32 bits, and the last offset does not.
    Huge,
}

/// In elements.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Placement {
    pub strides: Vec<u64>,
    /// From the start of the tensor's storage.
    pub offset: u64,
}

impl Placement {
    pub(crate) fn contiguous(shape: &[u64]) -> Self {
        let sizes: Vec<u64> = shape.iter().map(|&size| size.max(1)).collect();
        Self { strides: row_major_strides(&sizes), offset: 0 }
    }

    /// Whether its elements lie in row-major order from the start. The stride of an axis of size 1 is never used.
    pub(crate) fn is_plain(&self, shape: &[u64]) -> bool {
        let mut axes = shape.iter().zip(&self.strides).zip(row_major_strides(shape));
        self.offset == 0 && axes.all(|((&size, &stride), usual)| size < 2 || stride == usual)
    }

    /// With no gaps. `order` has the axes from the outermost to the innermost.
    pub(crate) fn dense(shape: &[u64], order: &[usize]) -> Self {
        let stored = Self::contiguous(&order.iter().map(|&axis| shape[axis]).collect::<Vec<_>>()).strides;
        let mut strides = vec![0; shape.len()];
        order.iter().zip(stored).for_each(|(&axis, stride)| strides[axis] = stride);
        Self { strides, offset: 0 }
    }
}

impl Layout {
    /// `None` if a tensor of this shape cannot be laid out so, or would be contiguous all the same.
    pub(crate) fn place(self, shape: &[u64]) -> Option<Placement> {
        let (rank, mut placed) = (shape.len(), Placement::contiguous(shape));
        let mut order = Vec::from_iter(0..rank);
        match self {
            _ if element_count(shape) == 0 => return None,
            Self::Contiguous | Self::Shared => return Some(placed),
            // Rows and the first element keep the alignment that vector loads need.
            Self::Padded => {
                let (last, outer) = shape.split_last()?;
                placed = Placement::contiguous(&[outer, &[last.next_multiple_of(16) + 16]].concat());
                placed.offset = 64;
            }
            Self::Stepped => placed.strides.iter_mut().for_each(|stride| *stride *= 2),
            Self::Transposed | Self::Swapped => {
                let first = rank.checked_sub(if self == Self::Swapped { 3 } else { 2 })?;
                order.swap(first, first + 1);
                placed = Placement::dense(shape, &order);
            }
            Self::ChannelsLast => {
                order.get_mut(1..).filter(|_| rank > 3)?.rotate_left(1);
                placed = Placement::dense(shape, &order);
            }
            Self::UnitStride => {
                let axes = placed.strides.iter_mut().zip(shape).filter(|(_, size)| **size == 1);
                let count = axes.map(|(stride, _)| *stride = element_count(shape).next_multiple_of(16) + 16).count();
                return (count > 0).then_some(placed);
            }
            Self::Expanded => *placed.strides.first_mut()? = 0,
            Self::Constant => placed.strides.fill(0),
            Self::Offset => placed.offset = 1,
            Self::Huge => {
                let axis = shape.iter().position(|&size| size > 2)?;
                let stride = ((1 << 31) / (shape[axis] - 1) + 1).next_multiple_of(64);
                // The axes before it lie inside one of its steps, as the batches of a sequence do.
                order[..=axis].rotate_right(1);
                placed = Placement::dense(shape, &order);
                placed.strides[axis] = placed.strides[axis].max(stride);
            }
        }
        (!placed.is_plain(shape)).then_some(placed)
    }

    /// It follows "`x` is".
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Contiguous => "contiguous",
            Self::Padded => "a slice of a wider tensor",
            Self::Stepped => "a view of every second element",
            Self::Transposed => "transposed",
            Self::Swapped => "a view with axes -3 and -2 swapped",
            Self::ChannelsLast => "stored with its channels last",
            Self::UnitStride => "a slice with an axis of size 1, whose stride is not the usual one",
            Self::Expanded => "expanded along its first axis",
            Self::Constant => "expanded from one number",
            Self::Shared => "the same memory as another argument",
            Self::Offset => "a view that starts one element into its storage",
            Self::Huge => "a view whose offsets pass 2^31 elements",
        }
    }

    /// Whether several elements have one address, so that it cannot be written to.
    pub(crate) fn overlaps(self) -> bool {
        matches!(self, Self::Expanded | Self::Constant | Self::Shared)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::tensor::unravel;

    fn offsets(layout: Layout, shape: &[u64]) -> Option<Vec<u64>> {
        let placed = layout.place(shape)?;
        let offset = |at| unravel(at, shape).iter().zip(&placed.strides).map(|(index, stride)| index * stride).sum();
        Some((0..element_count(shape)).map(offset).collect())
    }

    #[test]
    fn only_the_expanded_layouts_give_two_elements_one_address() {
        use Layout::*;
        for shape in [&[5][..], &[3, 4], &[2, 1, 7], &[2, 2, 3, 5]] {
            for layout in [Padded, Stepped, Transposed, Swapped, ChannelsLast, Expanded, Constant, Offset, Huge] {
                let Some(offsets) = offsets(layout, shape) else { continue };
                let distinct = offsets.iter().collect::<HashSet<_>>().len();
                assert_eq!(distinct < offsets.len(), layout.overlaps(), "{layout:?} of {shape:?}");
            }
        }
    }

    #[test]
    fn a_huge_layout_overflows_32_bits_only_in_a_product() {
        for shape in [&[3][..], &[8, 256], &[2, 1, 65, 7]] {
            assert!(offsets(Layout::Huge, shape).unwrap().into_iter().max() >= Some(1 << 31));
            assert!(Layout::Huge.place(shape).unwrap().strides.iter().all(|&stride| stride < 1 << 31));
        }
        assert_eq!(Layout::Huge.place(&[2, 2]), None);
    }

    #[test]
    fn a_layout_that_changes_nothing_is_none() {
        assert_eq!(Layout::Transposed.place(&[1, 8]), None);
        assert_eq!(Layout::ChannelsLast.place(&[2, 3, 4, 5]).unwrap().strides, [60, 1, 15, 3]);
    }
}
