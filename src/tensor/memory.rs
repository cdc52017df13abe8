//! Tensors that borrow `ndarray` arrays.

use std::borrow::Cow;

use ndarray::{ArrayView, Dimension};

use super::storage::Storage;
use super::{Encoding, Tensor};
use crate::dtype::{Dtype, Scalar};

mod sealed {
    use crate::dtype::{Dtype, Scalar};

    pub trait Sealed: bytemuck::NoUninit {
        const DTYPE: Dtype;

        /// `value` has been decoded from this very type.
        fn from_scalar(value: Scalar) -> Self;
    }
}

/// A type of array element that specchk can read: `bool`, the integers up to 64 bits, `f32`, `f64`, and the
/// `half` crate's `f16` and `bf16`.
pub trait Element: sealed::Sealed {}

macro_rules! elements {
    ($($type:ty: $dtype:ident, $convert:expr;)*) => {$(
        impl Element for $type {}

        impl sealed::Sealed for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            fn from_scalar(value: Scalar) -> Self {
                $convert(value)
            }
        }
    )*};
}

fn integer<T: TryFrom<i128> + Default>(value: Scalar) -> T {
    match value {
        Scalar::Int(value) => value.try_into().unwrap_or_default(),
        _ => T::default(),
    }
}

elements! {
    bool: Bool, |value| value != Scalar::Int(0);
    i8: Int8, integer;
    u8: Uint8, integer;
    i16: Int16, integer;
    u16: Uint16, integer;
    i32: Int32, integer;
    u32: Uint32, integer;
    i64: Int64, integer;
    u64: Uint64, integer;
    half::f16: Float16, |value: Scalar| half::f16::from_f64(value.to_f64());
    half::bf16: Bfloat16, |value: Scalar| half::bf16::from_f64(value.to_f64());
    f32: Float32, |value: Scalar| value.to_f64() as f32;
    f64: Float64, Scalar::to_f64;
}

impl<'a> Tensor<'a> {
    /// Borrows an array in standard layout, and copies any other.
    pub(crate) fn from_array<T: Element, D: Dimension>(label: &str, array: ArrayView<'a, T, D>) -> Self {
        let bytes: Cow<[u8]> = match array.to_slice() {
            Some(elements) => Cow::Borrowed(bytemuck::cast_slice(elements)),
            None => array.iter().flat_map(bytemuck::bytes_of).copied().collect(),
        };
        let shape = array.shape().iter().map(|&size| size as u64).collect();
        Self::from_native_bytes(label, T::DTYPE, shape, bytes)
    }

    /// As [`Self::from_bytes`], in this machine's byte order.
    pub(crate) fn from_native_bytes(
        label: &str,
        dtype: Dtype,
        shape: Vec<u64>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'a,
    ) -> Self {
        let encoding = if cfg!(target_endian = "big") { Encoding::BigEndian } else { Encoding::LittleEndian };
        Self { encoding, ..Self::from_bytes(label, dtype, shape, bytes) }
    }

    /// From little-endian elements in row-major order.
    pub(crate) fn from_bytes(
        label: &str,
        dtype: Dtype,
        shape: Vec<u64>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'a,
    ) -> Self {
        Self::row_major(dtype, shape, Storage::memory(label.as_ref(), bytes))
    }
}
