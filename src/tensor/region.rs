//! The part of a padded buffer that means something.

use std::sync::Arc;

use super::extent::Extent;
use super::summary::{TensorSummary, summarize};
use super::{Tensor, element_count};
use crate::context::Context;
use crate::diagnostic::{Error, Result};
use crate::words::{DisplayEscaped, bracketed, counted};

/// The positions at which every one of some masks is true. With no mask, that is everywhere.
#[derive(Clone, Default)]
pub(crate) struct Region<'a> {
    masks: Vec<Tensor<'a>>,
}

impl<'a> Region<'a> {
    pub(super) fn masks(&self) -> &[Tensor<'a>] {
        &self.masks
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.masks.is_empty()
    }

    /// Restricts the region to where a padded or ragged tensor has real elements.
    pub(crate) fn restrict_to_elements_of(&mut self, tensor: &Tensor) {
        self.masks.extend(tensor.coverage());
    }

    /// For each index of axis 0, keeps only that many indices of axis 1.
    pub(crate) fn restrict_to_lengths(&mut self, lengths: &Arc<[u64]>, shape: &[u64]) -> Result<()> {
        let lengths_error = |problem: String| {
            Error::usage(format!("the lengths do not fit the shape {}: {problem}", bracketed(shape)))
                .with_fix("give one length for each index of axis 0, each at most the size of axis 1; for another axis, use a mask")
        };
        let &[rows, longest, ref rest @ ..] = shape else { return Err(lengths_error("it has no axis 1".to_owned())) };
        if lengths.len() as u64 != rows {
            return Err(lengths_error(format!(
                "{} for {}",
                counted(lengths.len() as u64, "length"),
                counted(rows, "row")
            )));
        }
        if let Some(row) = lengths.iter().position(|&length| length > longest) {
            return Err(lengths_error(format!("row {row} is given the length {}", lengths[row])));
        }
        let step = element_count(rest);
        let extent = Extent::Rows(lengths.clone(), step);
        self.masks.push(Tensor::covering(Arc::new(extent), vec![rows, longest * step]));
        Ok(())
    }

    /// Restricts the region to where `mask`, broadcast to the shape, is not zero.
    pub(crate) fn restrict_to_mask(&mut self, context: &Context, mask: &Tensor<'a>, shape: &[u64]) -> Result<()> {
        let label = mask.label().display_escaped();
        let broadcast = mask.broadcast_to(shape).filter(|_| !mask.dtype.is_complex()).ok_or_else(|| {
            let (own, wanted) = (bracketed(&mask.shape), bracketed(shape));
            let fix = match with_axes_of_one(&mask.shape, shape).filter(|lifted| *lifted != mask.shape) {
                Some(lifted) => format!("if its axes are those of the same sizes, reshape it to {}", bracketed(lifted)),
                None => "save a rectangular mask whose axes, counted from the last, are the output's or 1".to_owned(),
            };
            Error::usage(format!("the mask {label} is {}{own}, which does not broadcast to bool{wanted}", mask.dtype))
                .with_fix(fix)
        })?;
        let is_signed = mask.dtype.integer_range().is_none_or(|(least, _)| least < 0);
        // An additive mask is 0 just where it means to keep, so it would select the padding and nothing else.
        if is_signed && is_additive(&summarize(context, mask)?) {
            let message =
                format!("the mask {label} holds values below -1 or not finite, like one that is added to scores");
            return Err(
                Error::usage(message).with_fix("save `mask == 0`, which is true where values are to be compared")
            );
        }
        self.masks.push(broadcast);
        Ok(())
    }
}

/// The sizes of `own` placed, in order, on axes of `shape` that have them, with 1 on the others.
fn with_axes_of_one(own: &[u64], shape: &[u64]) -> Option<Vec<u64>> {
    let mut sizes = own.iter().filter(|&&size| size != 1).peekable();
    let lifted = shape.iter().map(|size| *sizes.next_if_eq(&size).unwrap_or(&1)).collect();
    sizes.next().is_none().then_some(lifted)
}

fn is_additive(mask: &TensorSummary) -> bool {
    // Vector comparisons write -1 for true.
    mask.nan + mask.infinite > 0 || mask.range.is_some_and(|(least, _)| least.to_f64() < -1.0)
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
