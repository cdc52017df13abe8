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

/// The values of a contiguous torch tensor of float64 on the CPU. Going through numpy would take longer than the work on
/// a small tensor.
fn floats_of(tensor: &Bound<PyAny>) -> PyResult<*mut [f64]> {
    let py = tensor.py();
    let address: usize = tensor.call_method0(intern!(py, "data_ptr"))?.extract()?;
    let length = tensor.getattr(intern!(py, "nbytes"))?.extract::<usize>()? / size_of::<f64>();
    let is_flat = tensor.getattr(intern!(py, "is_cpu"))?.is_truthy()?
        && tensor.call_method0(intern!(py, "is_contiguous"))?.is_truthy()?;
    let start =
        if length == 0 { std::ptr::dangling_mut() } else { std::ptr::with_exposed_provenance_mut::<f64>(address) };
    match is_flat && !start.is_null() && start.is_aligned() {
        true => Ok(std::ptr::slice_from_raw_parts_mut(start, length)),
        false => Err(PyValueError::new_err("this must be a contiguous tensor of float64 on the CPU")),
    }
}

#[allow(unsafe_code)]
pub(super) fn read_floats<T>(tensor: &Bound<PyAny>, read: impl FnOnce(&[f64]) -> T) -> PyResult<T> {
    // SAFETY: `floats_of` has checked the layout, and the caller's reference keeps the memory alive. The package writes
    // to no tensor that it has passed until this returns.
    Ok(read(unsafe { &*floats_of(tensor)? }))
}

#[allow(unsafe_code)]
pub(super) fn change_floats<T>(tensor: &Bound<PyAny>, change: impl FnOnce(&mut [f64]) -> T) -> PyResult<T> {
    // SAFETY: as above. The package passes only a tensor that it has just computed, and that nothing else reads.
    Ok(change(unsafe { &mut *floats_of(tensor)? }))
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
