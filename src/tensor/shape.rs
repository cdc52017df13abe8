//! Arithmetic on concrete shapes, and the ways to write one.

use std::path::Path;

use crate::diagnostic::{Error, Reason, Result};
use crate::words::bracketed;

pub(crate) const MAX_AXES: usize = 64;

/// Leaves room to count the bits of the widest dtype in a `u64`.
const MAX_ELEMENTS: u64 = 1 << 56;

pub(crate) fn element_count(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |count, &size| count.saturating_mul(size))
}

/// Refuses a shape that later arithmetic could overflow on.
pub(crate) fn validate_shape(label: &Path, shape: &[u64]) -> Result<()> {
    if shape.len() > MAX_AXES {
        let predicate = format!("has {} axes, past the limit of {MAX_AXES}", shape.len());
        return Err(Error::in_file(Reason::LimitExceeded, label, predicate).with_fix("save it with fewer axes"));
    }
    if shape.iter().fold(1u64, |count, &size| count.saturating_mul(size.max(1))) > MAX_ELEMENTS {
        let predicate = format!("has the shape {}, which no file could hold", bracketed(shape));
        return Err(Error::unreadable(label, predicate).with_fix("check the shape, or save the tensor again"));
    }
    Ok(())
}

pub(crate) fn row_major_strides(shape: &[u64]) -> Vec<u64> {
    (0..shape.len()).map(|axis| element_count(&shape[axis + 1..])).collect()
}

/// Where the element at these coordinates lies under these strides.
pub(crate) fn offset_of(index: &[u64], strides: &[u64]) -> u64 {
    index.iter().zip(strides).map(|(coordinate, stride)| coordinate * stride).sum()
}

/// The coordinates of a row-major position.
pub(crate) fn unravel(mut position: u64, shape: &[u64]) -> Vec<u64> {
    let mut index = vec![0; shape.len()];
    for (coordinate, &size) in index.iter_mut().zip(shape).rev() {
        (*coordinate, position) = (position % size.max(1), position / size.max(1));
    }
    index
}

/// Reads `2,3`, `2x3`, `[2, 3]`, `(2, 3)`, `4`, `(4,)` or `[]`.
pub(crate) fn parse_shape(text: &str) -> Option<Vec<u64>> {
    let text = text.trim();
    let text = text.strip_prefix("torch.Size(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let sizes = match between('[', ']').or(between('(', ')')).map(str::trim) {
        Some("") => return Some(Vec::new()),
        inner => inner.unwrap_or(text),
    };
    sizes.strip_suffix(',').unwrap_or(sizes).split([',', 'x', 'X', '×']).map(|size| size.trim().parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_shape() {
        for text in ["2,3", "2x3", "[2, 3]", " (2, 3,) ", "torch.Size([2, 3])"] {
            assert_eq!(parse_shape(text), Some(vec![2, 3]), "{text}");
        }
        assert_eq!(["4", "(4,)", "[]"].map(parse_shape), [Some(vec![4]), Some(vec![4]), Some(vec![])]);
        assert_eq!(["", "2,,3", "-1", "[2", "x.npy"].map(parse_shape), [const { None }; 5]);
    }
}
