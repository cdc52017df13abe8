"""Converts one array to and from the form that the native module takes: a dtype's name, and a numpy array of its bits."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

import numpy as np
import numpy.typing as npt

from specchk._errors import Error

NumpyArray = npt.NDArray[Any]

# The dtypes that ml_dtypes and torch name differently from specchk.
FULL_NAMES = {
    "float8_e8m0": "float8_e8m0fnu",
    "float6_e2m3": "float6_e2m3fn",
    "float6_e3m2": "float6_e3m2fn",
    "float4_e2m1": "float4_e2m1fn",
}


class Array(NamedTuple):
    """`bits` is in this machine's byte order, and each of its strides is a whole number of elements, 0 or more."""

    dtype: str
    bits: NumpyArray
    source: object = None
    """The caller's own array, of which `bits` may be a copy."""


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def is_torch_tensor(value: object) -> bool:
    # Whoever has a torch tensor has imported torch.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def to_array(value: Any, label: str) -> Array:
    """Shares the memory of contiguous host data. `label` names the value in an error."""
    if isinstance(value, np.ma.MaskedArray):
        raise Error(f"{label} is a masked array; pass its `.data`, and say what to compare with `mask=~array.mask`")
    convert: Callable[[Any], Array]
    source = value
    if is_torch_tensor(value):
        # An error that an earlier kernel left on the device shows here. It is the kernel's, so it is not wrapped.
        value = value if value.is_cpu or value.is_meta else value.detach().cpu()
        convert = _from_torch
    else:
        convert = _from_numpy if isinstance(value, np.ndarray) else _from_other
    try:
        return Array(*convert(value)[:2], source)
    except (TypeError, ValueError, RuntimeError, BufferError) as cause:
        raise Error(f"{label} cannot be read: {cause}; convert it to a dense array of numbers first") from cause


@functools.cache
def _name_of(dtype: np.dtype[Any]) -> str:
    # numpy works a name out anew each time, which takes longer than comparing a small array.
    return dtype.name


def _from_numpy(array: NumpyArray) -> Array:
    dtype = array.dtype
    if dtype.hasobject:
        raise TypeError("it holds Python objects")
    has_odd_strides = not array.flags.c_contiguous and any(step < 0 or step % dtype.itemsize for step in array.strides)
    if has_odd_strides or not dtype.isnative:
        array = array.astype(dtype.newbyteorder("="), order="C")
    return Array(_name_of(dtype), array)


def _from_other(value: Any) -> Array:
    if not hasattr(value, "__dlpack__"):
        return _from_numpy(np.asarray(value))
    try:
        # DLPack in numpy lacks bfloat16 and the 8-bit floats, which `__array__` can give.
        return _from_numpy(np.asarray(value) if hasattr(value, "__array__") else np.from_dlpack(value))
    except (TypeError, RuntimeError, BufferError):
        # A device array refuses to be copied unless it is asked.
        return _from_numpy(np.from_dlpack(value, device="cpu"))


def _from_torch(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    tensor = tensor.detach() if tensor.requires_grad else tensor
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != torch.strided and not tensor.is_nested:
        tensor = tensor.to_dense()
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    name = dtype_name(tensor.dtype)
    if name in ("float32", "float64", "complex128"):
        return Array(name, tensor.numpy())
    bits = tensor.view(getattr(torch, f"int{8 * tensor.element_size()}")).numpy()
    if name == "float4_e2m1fn_x2":
        pairs = np.stack([bits & 0xF, (bits >> 4) & 0xF], axis=-1)
        return Array("float4_e2m1", pairs.reshape(*bits.shape[:-1], 2 * bits.shape[-1] if bits.ndim else 2))
    return Array(name, bits)


@functools.cache
def dtype_name(dtype: Any) -> str:
    """Of a name, or a dtype of numpy or torch."""
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return str(dtype).rpartition(".")[2]
    return _name_of(np.dtype(dtype))


@functools.cache
def numpy_dtype(dtype: str) -> Any:
    import ml_dtypes

    name = FULL_NAMES.get(dtype, dtype)
    known = getattr(ml_dtypes, name, None) or np.sctypeDict.get(name)
    if known is None:
        raise Error(f"numpy has no dtype for {dtype}; use the specchk command for this dtype")
    return known


def to_numpy(dtype: str, shape: list[int], data: bytearray) -> NumpyArray:
    return np.frombuffer(data, numpy_dtype(dtype)).reshape(shape)


@functools.cache
def torch_dtype(dtype: str) -> Any:
    known = getattr(sys.modules["torch"], FULL_NAMES.get(dtype, dtype), None)
    if known is None:
        raise Error(f"torch has no dtype for {dtype}; leave out `device`, and the kernel gets numpy arrays")
    return known


def to_torch(dtype: str, shape: Sequence[int], data: bytearray, device: Any) -> Any:
    """Without a device, the tensor lies in `data` itself."""
    import torch

    if not data:
        return torch.empty(shape, dtype=torch_dtype(dtype), device=device or "cpu")
    tensor = torch.frombuffer(data, dtype=torch_dtype(dtype)).view(tuple(shape))
    return tensor.to(device, copy=True) if device else tensor


def saved_form(name: str, array: Array) -> tuple[str, NumpyArray]:
    """The name and the array to save as .npy. A dtype that numpy lacks goes into the name, where specchk looks for it."""
    known = np.sctypeDict.get(array.dtype)
    if known is not None and known.__module__ == "numpy":
        return name, array.bits.view(known)
    return f"{name}_{array.dtype}", array.bits.view(f"V{array.bits.itemsize}")
