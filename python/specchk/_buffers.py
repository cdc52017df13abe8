"""The memory of one tensor that a kernel gets, between two bands of poison."""

from __future__ import annotations

import ctypes
import math
import mmap
from typing import Any, NamedTuple

import numpy as np

from specchk._arrays import NumpyArray, numpy_dtype, to_array, torch_dtype

ALIGNMENT = 256
BAND = 16 << 10
# A tile that lacks its mask may reach this many rows past the end.
TILE_ROWS = 64
MAX_BAND = 1 << 20
# Past this many bytes, the gaps of a view are never touched.
MAX_POISONED = 1 << 28
WORDS: dict[int, Any] = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64, 16: "V16"}
# Linux has this flag, which Python names only from 3.13 on.
NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if hasattr(mmap, "MADV_DONTFORK") else 0)


class NoRoom(Exception):
    pass


class Placement(NamedTuple):
    """The strides and the offset count elements."""

    dtype: str
    width: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @property
    def span(self) -> int:
        """From the first element to the last."""
        return 1 + sum((size - 1) * step for size, step in zip(self.shape, self.strides)) if all(self.shape) else 0


def poison_for(layout: Placement, poison: list[int]) -> NumpyArray:
    """One element. `poison` has the byte of a float and the value of an integer."""
    byte, integer = poison
    if "float" in layout.dtype or "complex" in layout.dtype:
        element = bytes([byte]) * layout.width
    else:
        element = (bool(integer) if layout.dtype == "bool" else integer).to_bytes(layout.width, "little", signed=True)
    return np.frombuffer(element, WORDS[layout.width])


def _untouched(size: int) -> NumpyArray:
    """Memory that costs nothing until it is written."""
    try:
        flags = {"flags": mmap.MAP_PRIVATE | NO_RESERVE} if hasattr(mmap, "MAP_PRIVATE") else {}
        return np.frombuffer(mmap.mmap(-1, size, **flags), np.uint8)
    except (OSError, OverflowError) as cause:
        raise NoRoom from cause


def _before_a_guard_page(size: int) -> NumpyArray:
    pages = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    whole = _untouched(pages + MAX_BAND)
    if ctypes.CDLL(None).mprotect(ctypes.c_void_p(whole.ctypes.data + pages), ctypes.c_size_t(MAX_BAND), 0):
        raise NoRoom
    return whole[pages - size : pages]


class Buffer:
    """`device` is one of torch, or `None` for a numpy array. With `ends_at_page`, a read past the end is a crash."""

    def __init__(self, layout: Placement, device: Any, ends_at_page: bool = False) -> None:
        self.layout, self.span, self.device = layout, layout.span, device
        self.is_on_host = device is None or device.type == "cpu"
        width, count = layout.width, math.prod(layout.shape)
        # A kernel that ignores strides must still land in this memory.
        body = (layout.offset + max(self.span, count)) * width
        self.is_sparse = body > max(MAX_POISONED, 16 * count * width)
        # An offset that overflows 32 bits comes out negative.
        self.start = (width << 31) if self.is_sparse else BAND
        ends_at_page = ends_at_page and self.is_on_host and not self.is_sparse
        row = layout.shape[-1] * width if layout.shape else 0
        after = 0 if ends_at_page else min(max(TILE_ROWS * row, 2 * BAND), MAX_BAND)
        size = -(-(self.start + body + after) // 64) * 64
        if self.is_sparse or ends_at_page:
            self.host = _before_a_guard_page(size) if ends_at_page else _untouched(size if self.is_on_host else 64)
        else:
            whole = np.empty(size + ALIGNMENT, np.uint8)
            self.host = whole[-whole.ctypes.data % ALIGNMENT :][:size]
        self.tensor: Any = self._numpy_array(numpy_dtype(layout.dtype)) if device is None else self._torch_tensor(size)

    def _numpy_array(self, dtype: Any) -> NumpyArray:
        _, width, shape, strides, offset = self.layout
        return np.ndarray(shape, dtype, self.host, self.start + offset * width, [step * width for step in strides])

    def _torch_tensor(self, size: int) -> Any:
        import torch

        name, width, shape, strides, offset = self.layout
        dtype, end = torch_dtype(name), self.start + (offset + self.span) * width
        # The storage holds no band, so that the tensor has the storage offset of a real one.
        if self.is_on_host:
            storage = torch.from_numpy(self.host[self.start : end]).untyped_storage()
            return torch.empty(0, dtype=dtype, device="cpu").set_(storage, offset, shape, strides)
        try:
            self.remote = torch.empty(size, dtype=torch.uint8, device=self.device)
        except torch.cuda.OutOfMemoryError as cause:
            raise NoRoom from cause
        if self.device.type != "cuda":
            return self.remote.view(dtype).as_strided(shape, strides, self.start // width + offset).data
        storage = self.remote.untyped_storage()[self.start : end]
        return torch.empty(0, dtype=dtype, device=self.device).set_(storage, offset, shape, strides)

    def twin(self) -> Any:
        """Another tensor on the same memory, with a gradient of its own."""
        return self.tensor.view() if self.device is None else self.tensor.data

    def fill(self, values: bytes | bytearray | None, around: list[int], inside: list[int] | None = None) -> None:
        """Writes the elements in row-major order, or else the poison `inside`. No version counter changes."""
        word = WORDS[self.layout.width]
        self.poison = poison_for(self.layout, around)
        self.values = None if values is None else np.frombuffer(values, word).reshape(self.layout.shape)
        if self.is_sparse and not self.is_on_host:
            import torch

            dense = torch.frombuffer(bytearray(values or b""), dtype=self.tensor.dtype)
            self.tensor.data.copy_(dense.view(self.layout.shape))
            return
        if not self.is_sparse:
            self.host.view(word)[...] = self.poison
        if self.values is not None or inside != around:
            self._numpy_array(word)[...] = poison_for(self.layout, inside)[0] if inside else self.values
        if not self.is_on_host:
            import torch

            self.remote.copy_(torch.from_numpy(self.host))

    def _fetch(self) -> None:
        if not self.is_on_host and not self.is_sparse:
            self.host[...] = self.remote.cpu().numpy()

    def _is_poison(self, band: NumpyArray) -> bool:
        return band.tobytes() == self.poison.tobytes() * len(band)

    def changed_elements(self) -> int:
        """It must follow `stray_write`."""
        word = WORDS[self.layout.width]
        is_remote = self.is_sparse and not self.is_on_host
        now = (
            to_array(self.tensor.detach().contiguous(), "an input").bits.view(word)
            if is_remote
            else self._numpy_array(word)
        )
        return int(np.count_nonzero(now != self.values))

    def stray_write(self) -> int | None:
        """How many elements past the end the farthest one lies. It is negative before the start, and 0 in a gap."""
        if self.is_sparse:
            return None
        self._fetch()
        _, width, shape, strides, offset = self.layout
        words, first = self.host.view(WORDS[width]), self.start // width + offset
        end = first + self.span
        if not self._is_poison(words[end:]):
            return int(np.flatnonzero(words[end:] != self.poison)[-1]) + 1
        if not self._is_poison(words[:first]):
            return int(np.flatnonzero(words[:first] != self.poison)[0]) - first
        if self.span <= math.prod(size for size, step in zip(shape, strides) if step):
            return None
        gaps = words[first:end] != self.poison
        np.ndarray(shape, bool, gaps, 0, strides)[...] = False
        return 0 if gaps.any() else None
