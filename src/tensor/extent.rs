//! Where the real elements lie in a padded shape.

use std::ops::Range;
use std::sync::Arc;

use super::{Tensor, unravel};
use crate::diagnostic::Result;

#[derive(Debug, PartialEq)]
pub(super) enum Extent {
    /// A smaller dense shape.
    Dense(Vec<u64>),
    /// Nested lists. At each depth, list `i` has the children `offsets[i]..offsets[i + 1]` of the next depth.
    Ragged(Vec<Vec<u64>>),
    /// Each row starts with its length times this many elements. It only marks out a region, and numbers no element.
    Rows(Arc<[u64]>, u64),
}

/// Consecutive real elements: the number of the first among all of them, and how many.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    first: u64,
    pub len: usize,
}

impl Extent {
    /// The numbers of the real elements in the row with this index on every axis but the last.
    fn row(&self, index: &[u64]) -> Option<Range<u64>> {
        match self {
            Self::Dense(shape) => {
                let step =
                    |row, (&coordinate, &size): (&u64, &u64)| (coordinate < size).then(|| row * size + coordinate);
                let (row, length) = (index.iter().zip(shape).try_fold(0, step)?, shape.last()?);
                Some(row * length..(row + 1) * length)
            }
            Self::Rows(lengths, step) => Some(0..lengths[index[0] as usize] * step),
            Self::Ragged(depths) => {
                let children = |depth: usize, list: u64| depths[depth][list as usize]..depths[depth][list as usize + 1];
                index.iter().enumerate().try_fold(children(0, 0), |lists, (depth, coordinate)| {
                    Some(lists.start + coordinate)
                        .filter(|list| lists.contains(list))
                        .map(|list| children(depth + 1, list))
                })
            }
        }
    }

    /// Visits the real elements among `count` row-major positions of `shape` from `start`, with their place there.
    pub(super) fn for_each_piece(&self, shape: &[u64], start: u64, count: usize, mut visit: impl FnMut(usize, Piece)) {
        let Some((&row_length, outer)) = shape.split_last() else {
            return visit(0, Piece { first: 0, len: count });
        };
        let mut index = unravel(start / row_length, outer);
        let (mut column, mut at) = (start % row_length, 0);
        while at < count {
            let taken = (row_length - column).min((count - at) as u64);
            if let Some(row) = self.row(&index).filter(|row| row.start + column < row.end) {
                let first = row.start + column;
                visit(at, Piece { first, len: (row.end - first).min(taken) as usize });
            }
            (column, at) = (0, at + taken as usize);
            for (coordinate, &size) in index.iter_mut().zip(outer).rev() {
                *coordinate += 1;
                if *coordinate < size {
                    break;
                }
                *coordinate = 0;
            }
        }
    }

    pub(super) fn read_padded(
        &self,
        tensor: &Tensor,
        start: u64,
        fill: &[u8],
        run: &mut [u8],
        real: &mut Vec<u8>,
    ) -> Result<()> {
        let width = fill.len();
        let count = run.len() / width;
        // The pieces of one run are consecutive in storage, so one read fetches them all.
        let (mut first, mut total) = (None, 0);
        self.for_each_piece(&tensor.shape, start, count, |_, piece| {
            first.get_or_insert(piece.first);
            total += piece.len;
        });
        real.resize(total * width, 0);
        tensor.fetch(first.unwrap_or(0), real)?;

        if fill.iter().all(|&byte| byte == 0) {
            run.fill(0);
        } else {
            run.chunks_mut(width).for_each(|element| element.copy_from_slice(fill));
        }
        let mut rest = &real[..];
        self.for_each_piece(&tensor.shape, start, count, |at, piece| {
            let bytes;
            (bytes, rest) = rest.split_at(piece.len * width);
            run[at * width..][..bytes.len()].copy_from_slice(bytes);
        });
        Ok(())
    }
}
