//! Nested lists of unequal lengths, and the dense arrays that padding makes of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::{Array1, ArrayD};

use super::extent::Extent;
use super::storage::Storage;
use super::{Element, Order, Tensor, element_count};
use crate::diagnostic::{Error, Flag, Reason, Result};
use crate::dtype::{Dtype, Scalar};
use crate::words::bracketed;

const MAX_PADDED_ELEMENTS: u64 = 1 << 32;

/// A number as it was written.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Leaf {
    Bool(bool),
    Int(i64),
    /// Past the range of `Int`.
    Unsigned(u64),
    Float(f64),
}

/// Nested lists of numbers whose lengths may differ, such as a batch of sequences.
///
/// ```
/// let batch = specchk::Ragged::from_json("[[1, 2, 3], [4]]")?;
/// assert_eq!(batch.shape(), [2, 3]);
/// assert_eq!(batch.pad::<i32>(-1)?, ndarray::array![[1, 2, 3], [4, -1, -1]].into_dyn());
/// assert_eq!(batch.lengths()?, ndarray::array![3, 1]);
/// # Ok::<(), specchk::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Ragged {
    label: PathBuf,
    shape: Vec<u64>,
    extent: Arc<Extent>,
    leaves: Vec<Leaf>,
}

impl Ragged {
    /// At each depth, list `i` has the children `offsets[i]..offsets[i + 1]` of the next depth.
    pub(crate) fn new(label: &Path, depths: Vec<Vec<u64>>, leaves: Vec<Leaf>) -> Self {
        let longest = |offsets: &Vec<u64>| offsets.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
        let shape = depths.iter().map(longest).collect();
        Self { label: label.to_owned(), shape, extent: Arc::new(Extent::Ragged(depths)), leaves }
    }

    /// The padded shape: the longest length at each depth.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The dtype that holds the values and this pad value: `float64` if any is a float, `bool` if the values are
    /// all bools and the pad value is 0 or 1, and otherwise `int64`.
    pub fn dtype(&self, pad_value: impl Into<Scalar>) -> Dtype {
        let all_bools = !self.leaves.is_empty() && self.leaves.iter().all(|leaf| matches!(leaf, Leaf::Bool(_)));
        match pad_value.into() {
            _ if self.leaves.iter().any(|leaf| matches!(leaf, Leaf::Float(_))) => Dtype::Float64,
            Scalar::Int(0 | 1) if all_bools => Dtype::Bool,
            Scalar::Int(_) => Dtype::Int64,
            _ => Dtype::Float64,
        }
    }

    /// Puts each list at the start of its axis and fills the rest. Fails if `T` cannot hold a value.
    pub fn pad<T: Element>(&self, pad_value: T) -> Result<ArrayD<T>> {
        let mut fill = bytemuck::bytes_of(&pad_value).to_vec();
        if cfg!(target_endian = "big") {
            fill.reverse();
        }
        to_array(&self.to_tensor(T::DTYPE, T::DTYPE.decode(&fill, 0))?)
    }

    /// True where [`Self::pad`] puts a real value.
    pub fn mask(&self) -> Result<ArrayD<bool>> {
        to_array(&self.mask_tensor()?)
    }

    /// The length of each row of axis 0. Fails below rank 2, where rows have no length.
    pub fn lengths(&self) -> Result<Array1<i64>> {
        let rows = self.depths().get(1).ok_or_else(|| {
            Error::in_file(Reason::BadUsage, &self.label, "has no rows to take the lengths of")
                .with_fix("lengths need a list of lists")
        })?;
        Ok(rows.windows(2).map(|pair| (pair[1] - pair[0]) as i64).collect())
    }

    /// Of lists that have integers beside floats: the integers, with NaN in the place of each float.
    pub(crate) fn integers_among_floats(&self) -> Result<Option<Tensor<'static>>> {
        let integer = |leaf: &Leaf| match *leaf {
            Leaf::Int(value) => Some(i128::from(value)),
            Leaf::Unsigned(value) => Some(value.into()),
            Leaf::Bool(_) | Leaf::Float(_) => None,
        };
        let mut integers =
            self.leaves.iter().enumerate().filter_map(|(at, leaf)| Some((at, integer(leaf)?))).peekable();
        if integers.peek().is_none() || self.dtype(0) != Dtype::Float64 {
            return Ok(None);
        }
        if let Some((at, value)) = integers.find(|&(_, value)| value as f64 as i128 != value) {
            let predicate = format!("holds {value} at {} beside floats, and float64 would round it", self.place_of(at));
            return Err(Error::unreadable(&self.label, predicate)
                .with_fix("keep the integers in a list of their own, or write this one as a float"));
        }
        let leaves = self.leaves.iter().map(|leaf| integer(leaf).map_or(Leaf::Float(f64::NAN), |_| *leaf)).collect();
        let (label, shape, extent) = (self.label.clone(), self.shape.clone(), self.extent.clone());
        Self { label, shape, extent, leaves }.to_tensor(Dtype::Float64, Scalar::Int(0)).map(Some)
    }

    pub(crate) fn mask_tensor(&self) -> Result<Tensor<'static>> {
        self.check_size()?;
        Ok(Tensor::covering(self.extent.clone(), self.shape.clone()))
    }

    pub(crate) fn to_tensor(&self, dtype: Dtype, pad_value: Scalar) -> Result<Tensor<'static>> {
        self.check_size()?;
        let mut bytes = Vec::with_capacity(self.leaves.len() * dtype.width());
        for (number, &leaf) in self.leaves.iter().enumerate() {
            let value = match leaf {
                Leaf::Bool(value) => Scalar::Int(value.into()),
                Leaf::Int(value) => Scalar::Int(value.into()),
                Leaf::Unsigned(value) => Scalar::Int(value.into()),
                Leaf::Float(value) => Scalar::Float(value),
            };
            dtype.encode(value, &mut bytes).ok_or_else(|| {
                let predicate = format!("holds {value} at {}, which {dtype} cannot hold", self.place_of(number));
                Error::unreadable(&self.label, predicate)
                    .with_fix(format!("choose a dtype that can, with {}", Flag::DTYPE))
            })?;
        }
        let tensor = Tensor::row_major(dtype, self.shape.clone(), Storage::memory(&self.label, bytes));
        if tensor.len() == self.leaves.len() as u64 {
            return Ok(tensor);
        }
        let mut fill = Vec::new();
        dtype.encode(pad_value, &mut fill).ok_or_else(|| {
            Error::usage(format!("{dtype} cannot hold the pad value {pad_value}")).with_fix(format!(
                "choose another {} or {}",
                Flag::PAD_VALUE,
                Flag::DTYPE
            ))
        })?;
        Ok(Tensor { stored: self.leaves.len() as u64, layout: Order::Padded(self.extent.clone(), fill), ..tensor })
    }

    fn depths(&self) -> &[Vec<u64>] {
        match &*self.extent {
            Extent::Ragged(depths) => depths,
            Extent::Dense(_) | Extent::Rows(..) => &[],
        }
    }

    fn check_size(&self) -> Result<()> {
        // Counting an empty axis as 1 also bounds the empty lists that printing would write.
        if element_count(&self.shape.iter().map(|&size| size.max(1)).collect::<Vec<_>>()) <= MAX_PADDED_ELEMENTS {
            return Ok(());
        }
        let predicate = format!("pads to {}, past the limit of 2^32 elements", bracketed(&self.shape));
        Err(Error::in_file(Reason::LimitExceeded, &self.label, predicate).with_fix("split it into smaller batches"))
    }

    /// Such as `[1][0]`.
    fn place_of(&self, leaf: usize) -> String {
        let mut child = leaf as u64;
        let steps = self.depths().iter().rev().map(|offsets| {
            let parent = offsets.partition_point(|&offset| offset <= child) - 1;
            let step = child - offsets[parent];
            child = parent as u64;
            step
        });
        list_path_text(steps.collect::<Vec<_>>().into_iter().rev())
    }
}

pub(crate) fn list_path_text(steps: impl Iterator<Item = u64>) -> String {
    let text: String = steps.map(|step| format!("[{step}]")).collect();
    if text.is_empty() { "the top level".to_owned() } else { text }
}

fn to_array<T: Element>(tensor: &Tensor) -> Result<ArrayD<T>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(tensor.len().try_into().unwrap_or(usize::MAX)).map_err(|_| {
        let predicate = format!("pads to {}, which does not fit in memory", bracketed(&tensor.shape));
        Error::in_file(Reason::LimitExceeded, tensor.label(), predicate).with_fix("split it into smaller batches")
    })?;
    tensor.for_each_piece(|bytes| {
        elements.extend((0..bytes.len() / size_of::<T>()).map(|index| T::from_scalar(T::DTYPE.decode(bytes, index))));
        Ok::<_, Error>(())
    })?;
    let shape: Vec<usize> = tensor.shape.iter().map(|&size| size as usize).collect();
    Ok(ArrayD::from_shape_vec(shape, elements).expect("a tensor has as many elements as its shape says"))
}
