//! The part of a padded buffer that means something.

use std::sync::Arc;

use super::extent::Extent;
use super::{Tensor, element_count};
use crate::diagnostic::{Error, Result};
use crate::words::{bracketed, counted};

/// The positions at which every one of some masks is true. With no mask, that is everywhere.
#[derive(Clone, Default)]
pub(crate) struct Region<'a> {
    masks: Vec<Tensor<'a>>,
}

impl<'a> Region<'a> {
    pub(super) fn masks(&self) -> &[Tensor<'a>] {
        &self.masks
    }

    /// Keeps to where a padded or ragged tensor has real elements.
    pub(crate) fn keep_to_elements_of(&mut self, tensor: &Tensor) {
        self.masks.extend(tensor.coverage());
    }

    /// For each index of axis 0, keeps to that many indices of axis 1.
    pub(crate) fn keep_to_lengths(&mut self, lengths: &[u64], shape: &[u64]) -> Result<()> {
        let misfit = |problem: String| {
            Error::usage(format!("the lengths do not fit the shape {}: {problem}", bracketed(shape)))
                .with_fix("give one length for each index of axis 0, each at most the size of axis 1")
        };
        let &[rows, longest, ref rest @ ..] = shape else { return Err(misfit("it has no axis 1".to_owned())) };
        if lengths.len() as u64 != rows {
            return Err(misfit(format!("{} for {}", counted(lengths.len() as u64, "length"), counted(rows, "row"))));
        }
        if let Some(row) = lengths.iter().position(|&length| length > longest) {
            return Err(misfit(format!("row {row} is given the length {}", lengths[row])));
        }
        let (step, mut offsets) = (element_count(rest), vec![0]);
        lengths.iter().for_each(|length| offsets.push(offsets[offsets.len() - 1] + length * step));
        let extent = Extent::Ragged(vec![vec![0, rows], offsets]);
        self.masks.push(Tensor::covering(Arc::new(extent), vec![rows, longest * step]));
        Ok(())
    }

    /// Keeps to where `mask`, broadcast to the shape, is not zero.
    pub(crate) fn keep_to_mask(&mut self, mask: &Tensor<'a>, shape: &[u64]) -> Result<()> {
        let broadcast = mask.broadcast_to(shape).filter(|_| !mask.dtype.is_complex()).ok_or_else(|| {
            let (label, own, wanted) = (mask.label().display(), bracketed(&mask.shape), bracketed(shape));
            Error::usage(format!("the mask {label} is {}{own}, which does not broadcast to bool{wanted}", mask.dtype))
                .with_fix("save a rectangular mask whose axes, counted from the last, are the output's or 1")
        })?;
        self.masks.push(broadcast);
        Ok(())
    }
}

impl Tensor<'_> {
    /// Whether two tensors from ragged lists have lists of the same lengths throughout.
    pub(crate) fn has_lists_of(&self, other: &Tensor) -> bool {
        self.ragged_extent() == other.ragged_extent()
    }

    pub(crate) fn first_row_shorter_than(&self, lengths: &[u64]) -> Option<usize> {
        let Extent::Ragged(depths) = &**self.ragged_extent()? else { return None };
        depths[1].windows(2).zip(lengths).position(|(row, &length)| row[1] - row[0] < length)
    }

    /// Whether these ragged lists hold exactly the positions that `lengths` select in `shape`.
    pub(crate) fn has_lengths(&self, lengths: &[u64], shape: &[u64]) -> bool {
        let Some(Extent::Ragged(depths)) = self.ragged_extent().map(|extent| &**extent) else { return false };
        let lengths_at = |depth: usize| depths[depth].windows(2).map(|pair| pair[1] - pair[0]);
        depths.len() == shape.len()
            && lengths_at(1).eq(lengths.iter().copied())
            && (2..shape.len()).all(|depth| lengths_at(depth).all(|length| length == shape[depth]))
    }
}
