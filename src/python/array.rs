//! Arrays on their way in from numpy, and out to it.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyTuple};

use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Dtype;
use crate::tensor::{Tensor, element_count, validate_shape};

/// A numpy array, read where it lies.
pub(super) struct BorrowedArray {
    dtype: String,
    width: usize,
    shape: Vec<u64>,
    /// In elements. `None` for row-major order.
    strides: Option<Vec<u64>>,
    memory: Memory,
}

struct Memory {
    address: usize,
    length: usize,
    _owner: Py<PyAny>,
}

impl AsRef<[u8]> for Memory {
    #[allow(unsafe_code)]
    fn as_ref(&self) -> &[u8] {
        if self.length == 0 {
            return &[];
        }
        // SAFETY: numpy gave the address, and the array's shape and strides reach `length` bytes from it. The memory
        // lasts while `_owner` refers to the array. As for numpy's own loops, no other thread may write to it meanwhile.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.length) }
    }
}

impl BorrowedArray {
    /// The buffer protocol would do this, but it is in the stable ABI only from Python 3.11, and knows no bfloat16.
    pub(super) fn new(dtype: String, array: &Bound<PyAny>) -> PyResult<Self> {
        let py = array.py();
        let interface = array.getattr(intern!(py, "__array_interface__"))?;
        let (address, _): (usize, bool) = interface.get_item(intern!(py, "data"))?.extract()?;
        let shape: Vec<u64> = interface.get_item(intern!(py, "shape"))?.extract()?;
        let steps: Option<Vec<u64>> = interface.get_item(intern!(py, "strides"))?.extract()?;
        let width: usize = array.getattr(intern!(py, "itemsize"))?.extract()?;
        if steps.iter().flatten().any(|step| !step.is_multiple_of(width as u64)) {
            return Err(PyValueError::new_err("a stride is no whole number of elements"));
        }
        let strides: Option<Vec<u64>> =
            steps.map(|steps| steps.iter().map(|step| step.checked_div(width as u64).unwrap_or(0)).collect());
        let reach = match &strides {
            Some(strides) if !shape.contains(&0) => {
                shape.iter().zip(strides).map(|(size, stride)| (size - 1) * stride).sum::<u64>() + 1
            }
            _ => element_count(&shape),
        };
        let memory = Memory { address, length: reach as usize * width, _owner: array.clone().unbind() };
        Ok(Self { dtype, width, shape, strides, memory })
    }

    pub(super) fn len(&self) -> u64 {
        element_count(&self.shape)
    }

    /// The memory that its elements span.
    pub(super) fn bytes(&self) -> &[u8] {
        self.memory.as_ref()
    }

    /// The values of a contiguous float64 array.
    pub(super) fn floats(&self) -> PyResult<&[f64]> {
        let values =
            bytemuck::try_cast_slice(self.memory.as_ref()).ok().filter(|_| self.strides.is_none() && self.width == 8);
        values
            .or((self.len() == 0).then_some(&[]))
            .ok_or_else(|| PyValueError::new_err("this must be a contiguous array of float64"))
    }

    pub(super) fn into_tensor(self, label: &str) -> Result<Tensor<'static>> {
        let dtype = Dtype::from_name(&self.dtype).filter(|dtype| dtype.width() == self.width).ok_or_else(|| {
            Error::new(Reason::Unreadable, format!("{label} has the dtype {}, which specchk cannot read", self.dtype))
                .with_fix("convert it to a dtype of plain numbers, such as float64")
        })?;
        validate_shape(label.as_ref(), &self.shape)?;
        let Some(strides) = self.strides else {
            return Ok(Tensor::from_native_bytes(label, dtype, self.shape, self.memory));
        };
        let stored = vec![(self.memory.length / self.width) as u64];
        Ok(Tensor::from_native_bytes(label, dtype, stored, self.memory).with_strides(self.shape, strides))
    }
}

/// Lends the values of a contiguous float64 array, which the package itself has made.
#[allow(unsafe_code)]
pub(super) fn change_floats<T>(array: &Bound<PyAny>, change: impl FnOnce(&mut [f64]) -> T) -> PyResult<T> {
    let array = BorrowedArray::new(String::new(), array)?;
    let length = array.floats()?.len();
    if length == 0 {
        return Ok(change(&mut []));
    }
    // SAFETY: `floats` has checked the length and the alignment, and `array` keeps the memory alive. The package passes
    // only a tensor that it has just computed and that nothing else reads until this returns.
    Ok(change(unsafe {
        std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(array.memory.address), length)
    }))
}

/// It reaches Python as the dtype's name, the shape and a `bytearray`.
pub(super) struct OwnedArray(Tensor<'static>);

impl OwnedArray {
    pub(super) fn of(context: &Context, tensor: &Tensor<'static>) -> Result<Self> {
        tensor.to_seekable(context).map(Self)
    }
}

impl<'py> IntoPyObject<'py> for OwnedArray {
    type Target = PyTuple;
    type Output = Bound<'py, PyTuple>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let Self(tensor) = self;
        let bytes = PyByteArray::new_with(py, tensor.len() as usize * tensor.dtype.width(), |into| {
            let mut filled = 0;
            tensor.for_each_piece(|piece| {
                into[filled..][..piece.len()].copy_from_slice(piece);
                filled += piece.len();
                Ok(())
            })
        })?;
        (tensor.dtype.name(), &tensor.shape, bytes).into_pyobject(py)
    }
}
