"""Puts the tensors that a kernel allocates between bands of poison, and fills what `empty` gives with poison too."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from specchk._arrays import dtype_name
from specchk._buffers import MAX_POISONED, Buffer, Placement
from specchk._torch.base import Mode
from specchk._torch.shadows import is_plain

EMPTY = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
FILLED = {"zeros", "zeros_like", "new_zeros", "ones", "ones_like", "full", "full_like", "new_full", "clone"}
KEYS = ("CPU", "CUDA", "CompositeExplicitAutograd")
# A kernel that allocates in a loop would be slowed far too much.
MAX_GUARDED = 64


class Allocations(Mode):
    supports_higher_order_operators = True

    def __init__(self, around: list[int], fresh: list[int]) -> None:
        super().__init__()
        self.around, self.fresh = around, fresh
        self.buffers: list[Buffer] = []

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        # Otherwise a compiled function would run eagerly, and its compiled code would go untested.
        return True

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = _name_of(operator), kwargs or {}
        first = args[0] if name is None and args and type(args[0]) is torch.Tensor else None
        if first is not None and first.device.type in ("cpu", "cuda") and not types:
            # The allocations of a custom operator are inside it.
            keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, first.device.type.upper()))
            return self.inside(operator.redispatch, (keys, *args), kwargs)
        result = operator(*args, **kwargs)
        if not name or len(self.buffers) == MAX_GUARDED or "out" in kwargs or kwargs.get("pin_memory"):
            return result
        if type(result) is not torch.Tensor or not is_plain(result) or result.is_conj() or result.is_neg():
            return result
        layout = Placement(dtype_name(result.dtype), result.element_size(), tuple(result.shape), result.stride(), 0)
        if not 0 < layout.span * layout.width <= MAX_POISONED or 0 in layout.strides:
            return result
        buffer = Buffer(layout, result.device)
        buffer.fill(None, self.around, self.fresh)
        self.buffers.append(buffer)
        return buffer.twin() if name in EMPTY else buffer.twin().copy_(result)


@functools.cache
def _name_of(operator: Any) -> str | None:
    """It is empty for an operator of torch that allocates nothing for the kernel, and `None` for a custom one."""
    if not isinstance(operator, torch._ops.OpOverload):
        return ""
    if operator.namespace != "aten":
        has_own_code = any(operator.has_kernel_for_dispatch_key(getattr(torch._C.DispatchKey, own)) for own in KEYS)
        return None if has_own_code else ""
    name: str = operator.overloadpacket.__name__
    return name if name in EMPTY or name in FILLED else ""


@functools.cache
def _beside_dynamo() -> type[Allocations]:
    """A compiled function must not compile the handler."""
    handler = torch.compiler.disable(Allocations.__torch_dispatch__)
    return type("Allocations", (Allocations,), {"__torch_dispatch__": handler})


def watching_allocations(around: list[int], fresh: list[int], is_on: bool) -> Any:
    """A context that gives the mode, or `None`. An older torch runs no compiled code under a mode."""
    has_dynamo = "torch._dynamo" in sys.modules
    if not is_on or has_dynamo and not hasattr(TorchDispatchMode, "ignore_compile_internals"):
        return contextlib.nullcontext()
    return (_beside_dynamo() if has_dynamo else Allocations)(around, fresh)
