"""The record of a bug, and the loads, stores and comparisons that the kernels share."""

import mmap
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

# These are Any so that mypy reports the same with and without PyTorch.
Tensor = Any
Function: Any = torch.autograd.Function
Kernel = Callable[..., Any]

BF16_FIRST = [torch.bfloat16, torch.float16, torch.float32]
FP16_FIRST = [torch.float16, torch.bfloat16, torch.float32]
FP32_FIRST = [torch.float32, torch.float16, torch.bfloat16]
OFF_ON = [False, True]

# A stray access stops this many bytes past its tensor, so that a wrong kernel does limited harm.
REACH = 1024


@dataclass(frozen=True)
class Bug:
    """One reported bug."""

    name: str
    source: str
    """The URL of the report."""
    story: str
    """The mistake, in one sentence."""
    trigger: str
    """What a call needs for the bug to show."""
    kernel: Kernel
    """Takes the arguments of the reference and the keyword `bug`. It may refuse a call with ValueError."""
    reference: Kernel
    inputs: Callable[..., tuple[Any, ...]]
    """Makes the arguments. An int default is a size, and a list default holds the choices, of which one is passed."""
    witness: Callable[[Kernel], None]
    """Makes the reported call with a kernel whose `bug` is already bound, and raises AssertionError if it is wrong."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def load(x: Tensor) -> Tensor:
    """Widens to float32. Wider types are refused, because they would silently lose precision."""
    require(x.is_floating_point() and x.element_size() <= 4, f"{x.dtype} is not supported")
    return x.float()


def rounded(value: Tensor, dtype: Any) -> Tensor:
    """Rounds once, into a new buffer."""
    return torch.empty(value.shape, dtype=dtype).copy_(value)


def require_writable(*tensors: Tensor) -> None:
    """Refuses destinations whose elements may share memory, since the order of the stores would matter."""
    for x in tensors:
        extent = 1
        for stride, size in sorted(zip(x.stride(), x.shape, strict=True)):
            require(size == 1 or stride >= extent, "the elements of a destination overlap")
            extent += (size - 1) * stride


def _memory(x: Tensor) -> Any:
    """Views the raw words from the first element of `x` to a little past its last."""
    width = x.element_size()
    span = 1 + sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    storage = x.untyped_storage()
    # The page after the storage may not be mapped.
    mapped = -(-(storage.data_ptr() + storage.nbytes()) // mmap.PAGESIZE) * mmap.PAGESIZE
    count = min(span * width + REACH, mapped - x.data_ptr()) // width
    interface = {"version": 3, "data": (x.data_ptr(), False), "shape": (count,), "typestr": f"<i{width}"}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def peek(x: Tensor, offsets: Tensor) -> Tensor:
    """Reads elements at offsets from the pointer of `x`. An address out of reach reads as zero."""
    memory, at = _memory(x), offsets.numpy()
    near = (at >= 0) & (at < len(memory))
    words = memory[np.where(near, at, 0)]
    words[~near] = 0
    return torch.from_numpy(words).view(x.dtype)


def poke(x: Tensor, offsets: Tensor, values: Tensor) -> None:
    """Writes elements at offsets from the pointer of `x`, unseen by autograd. A store out of reach is dropped."""
    memory, at = _memory(x), offsets.reshape(-1).numpy()
    words = rounded(values.detach(), x.dtype).reshape(-1).view(torch.uint8).numpy().view(memory.dtype)
    near = (at >= 0) & (at < len(memory))
    memory[at[near]] = words[near]


def grid(rows: int, columns: int, strides: tuple[int, ...]) -> Tensor:
    """Gives the offset of each element of a matrix."""
    return torch.arange(rows)[:, None] * strides[0] + torch.arange(columns) * strides[1]


class _Pair(Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, run: Kernel, *tensors: Tensor) -> Any:
        result, ctx.pullback = run(*tensors)
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return None, *ctx.pullback(*grads)


def with_backward(run: Kernel, *tensors: Tensor) -> Any:
    """Hands autograd a kernel that returns its result together with its own backward kernel."""
    return _Pair.apply(run, *tensors)


def close(actual: Any, expected: Any, tolerance: float = 1e-4) -> None:
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def copies(args: tuple[Any, ...]) -> list[Any]:
    return [a.detach().clone().requires_grad_(a.requires_grad) if torch.is_tensor(a) else a for a in args]


def agree(kernel: Kernel, reference: Kernel, args: tuple[Any, ...], tolerance: float = 1e-4) -> None:
    """Compares results. The kernel gets the original tensors, because a copy would lose their layout."""
    spare = copies(args)
    close(kernel(*args), reference(*spare), tolerance)


def gradients_agree(kernel: Kernel, reference: Kernel, args: tuple[Any, ...]) -> None:
    """Compares results and the gradients of all the arguments, for one random gradient of each result."""
    found = []
    upstream: list[Tensor] = []
    for function in (kernel, reference):
        leaves = copies(args)
        result = function(*leaves)
        results = result if isinstance(result, tuple) else (result,)
        upstream = upstream or [torch.randn_like(r) for r in results]
        found.append((results, torch.autograd.grad(results, leaves, upstream)))
    close(found[0], found[1], 1e-3)
