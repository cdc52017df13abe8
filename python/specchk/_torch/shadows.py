"""The float64 values behind the tensors that a reference sees.

A reference must see its own dtypes, devices and strides, since it may ask for them. So each of its tensors is real, and
holds rounded values. The values that count are in a *shadow* of the tensor's storage, on the CPU. A shadow is read with
the tensor's own strides, so views and writes in place need no code.
"""

from __future__ import annotations

import functools
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from specchk._arrays import dtype_name
from specchk._native import Provenance

CPU = torch.device("cpu")


@functools.cache
def widened(dtype: torch.dtype) -> torch.dtype:
    return torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype


@functools.cache
def is_float(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def is_dense(tensor: torch.Tensor) -> bool:
    return tensor.layout is torch.strided and not (tensor.is_quantized or tensor.is_nested or tensor.is_meta)


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether its bytes and its strides say all about it."""
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and is_dense(tensor) and not _is_packed(tensor.dtype)


@functools.cache
def _is_packed(dtype: torch.dtype) -> bool:
    return dtype_name(dtype).endswith("_x2") or dtype_name(dtype).startswith("bits")


class Stopped(BaseException):
    """It is no `Exception`, so that the user's function cannot catch it by chance."""


class HiddenWrite(Stopped):
    """Something has changed a tensor without PyTorch's operators."""


class Ranking(NamedTuple):
    keys: torch.Tensor
    lanes: torch.Tensor
    is_stable: bool


@dataclass
class Shadow:
    values: torch.Tensor
    dtype: torch.dtype
    """That of the real tensor."""
    provenance: Provenance
    is_own: bool
    """Any other storage is the user's, such as a module's buffer. A write reaches only its shadow."""
    unrounded: torch.Tensor | None = None
    """The values before the narrow cast that made it. Like the lanes of `ranking`, they are laid out as `values` is."""
    ranking: Ranking | None = None

    def values_of(self, tensor: torch.Tensor) -> torch.Tensor:
        """`tensor` lies in the storage that this is the shadow of."""
        base = self.values
        if self.dtype is not tensor.dtype:
            base = torch.empty(0, dtype=widened(tensor.dtype)).set_(base.untyped_storage())
        values = view_like(base, tensor)
        values = values.conj() if tensor.is_conj() else values
        return values._neg_view() if tensor.is_neg() else values


def view_like(base: torch.Tensor, tensor: torch.Tensor) -> torch.Tensor:
    """The elements of `base` that lie where those of `tensor` lie in its own storage."""
    shape, strides, offset = tensor.shape, tensor.stride(), tensor.storage_offset()
    is_same = not offset and shape == base.shape and strides == base.stride()
    return base if is_same else base.as_strided(shape, strides, offset)


def laid_out_like(values: torch.Tensor, tensor: torch.Tensor) -> torch.Tensor:
    if values.shape == tensor.shape and values.stride() == tensor.stride() and not values.storage_offset():
        return values.resolve_conj() if values.is_conj() else values
    return torch.empty_like(tensor, dtype=values.dtype, device="cpu").copy_(values)


class Shadows:
    def __init__(self) -> None:
        self._shadows: weakref.WeakKeyDictionary[Any, Shadow] = weakref.WeakKeyDictionary()
        self._adopted: weakref.WeakKeyDictionary[Any, Provenance] = weakref.WeakKeyDictionary()
        self.has_reread = False
        """Whether values have gone through a real tensor, since its memory was read as another dtype."""
        self.written: weakref.WeakSet[Any] = weakref.WeakSet()
        self.flowing: weakref.WeakSet[Any] = weakref.WeakSet()
        """In a run for the sizes of a gradient's terms: what is made from an upstream gradient."""

    def bytes(self) -> int:
        return sum(own.values.nbytes for own in self._shadows.values())

    def adopt(self, tensor: torch.Tensor, is_input: bool) -> None:
        """Takes a new tensor as it is. Its shadow is made when it is first read."""
        if is_dense(tensor):
            is_narrow = is_input or tensor.element_size() < 4
            self._adopted[tensor.untyped_storage()] = Provenance(dtype_name(tensor.dtype) if is_narrow else None)

    def is_own(self, tensor: torch.Tensor) -> bool:
        shadow = self._shadows.get(storage := tensor.untyped_storage())
        return shadow.is_own if shadow else storage in self._adopted

    def forget(self, tensor: torch.Tensor) -> None:
        shadow = self._shadows.pop(storage := tensor.untyped_storage(), None)
        if shadow and shadow.is_own:
            self._adopted.setdefault(storage, shadow.provenance)

    def of(self, tensor: torch.Tensor) -> Shadow:
        storage = tensor.untyped_storage()
        shadow = self._shadows.get(storage)
        if shadow is None or shadow.dtype is not tensor.dtype and shadow.dtype.to_real() != tensor.dtype.to_real():
            provenance = shadow is None and self._adopted.get(storage) or Provenance(dtype_name(tensor.dtype))
            self.has_reread |= shadow is not None
            whole, is_own = tensor.detach(), shadow.is_own if shadow else storage in self._adopted
            if not whole.is_contiguous() or whole.nbytes != storage.nbytes() or whole.is_conj() or whole.is_neg():
                whole = torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(storage)
            shadow = Shadow(whole.to(CPU, widened(tensor.dtype), copy=True), tensor.dtype, provenance, is_own)
            self._shadows[storage] = shadow
        elif not storage.resizable():
            # numpy has been given this memory.
            self.require_unchanged(tensor, shadow)
        return shadow

    def require_unchanged(self, tensor: torch.Tensor, shadow: Shadow) -> None:
        if shadow.is_own and shadow.dtype == tensor.dtype and not (tensor.is_conj() or tensor.is_neg()):
            ours, theirs = view_like(shadow.values, tensor).to(tensor.dtype), tensor.detach().cpu()
            wide = torch.complex128 if tensor.is_complex() else torch.float64
            # A device may round a value another way than the CPU does.
            is_same = tensor.dtype.itemsize > 1 and is_float(tensor.dtype) and torch.equal(ours, theirs)
            if not is_same and not torch.allclose(
                ours.to(wide), theirs.to(wide), 0.01 * is_float(tensor.dtype), 0, True
            ):
                raise HiddenWrite

    def values(self, tensor: torch.Tensor) -> torch.Tensor:
        return self.of(tensor).values_of(tensor)

    def make(
        self, values: torch.Tensor, dtype: torch.dtype, device: torch.device, provenance: Provenance
    ) -> tuple[torch.Tensor, Shadow]:
        """A real tensor for these values, which nothing else may hold."""
        tensor = values.to(device, dtype, False, True)
        shadow = self._shadows[tensor.untyped_storage()] = Shadow(
            laid_out_like(values, tensor), dtype, provenance, True
        )
        return tensor, shadow
