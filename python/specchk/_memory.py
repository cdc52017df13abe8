"""Finds arrays that share memory. A kernel that wrote to one of them has changed the other too."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from specchk._arguments import Side
from specchk._arrays import Array, NumpyArray, is_torch_tensor

# The exact answer can take long for contrived strides. Past this much work, overlapping bounds count as sharing.
MAX_WORK = 10**6


def _place(array: Array) -> tuple[str, NumpyArray]:
    """The device, and an array with the addresses of the caller's own. They may be a device's, so it is never read."""
    source: Any = array.source
    if isinstance(source, np.ndarray):
        return "cpu", source
    if not is_torch_tensor(source) or source.is_nested or str(source.layout) != "torch.strided" or not source.numel():
        return "cpu", array.bits
    if source.is_cpu and not (source.is_conj() or source.is_neg() or source.is_quantized):
        return "cpu", array.bits
    width = source.element_size()
    interface = {
        "version": 3,
        "data": (source.data_ptr(), True),
        "typestr": f"|V{width}",
        "shape": tuple(source.shape),
        "strides": tuple(step * width for step in source.stride()),
    }
    return str(source.device), np.asarray(SimpleNamespace(__array_interface__=interface))


def _overlap(first: Array, second: Array) -> bool:
    (device, ours), (other_device, theirs) = _place(first), _place(second)
    try:
        return device == other_device and np.shares_memory(ours, theirs, MAX_WORK)  # type: ignore[arg-type]
    except RuntimeError:
        return True


def _arrays(side: Side | None) -> list[tuple[str, Array]]:
    named = side if isinstance(side, list) else [("", side)]
    return [(name, leaf) for name, leaf in named if isinstance(leaf, Array)]


def shared_with_partners(out: Side, other: Side | None) -> list[str]:
    """The outputs that share memory with the array of their name. A lone array is the partner of any, and has no name."""
    theirs = dict(_arrays(other))
    return [
        name
        for name, ours in _arrays(out)
        if any(_overlap(ours, array) for array in ([theirs[name]] if name in theirs else theirs.values()))
    ]


def shared_inputs(out: Side, inputs: Side) -> list[str]:
    """The inputs that share memory with any output."""
    outputs = _arrays(out)
    return [name for name, array in _arrays(inputs) if any(_overlap(ours, array) for _, ours in outputs)]
