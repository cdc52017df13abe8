"""Bugs in scans, convolutions and pooling."""

import math
from typing import Any

import torch
import torch.nn.functional as F

from .common import (
    BF16_FIRST,
    FP32_FIRST,
    OFF_ON,
    Bug,
    Kernel,
    Tensor,
    agree,
    gradients_agree,
    load,
    require,
    rounded,
    with_backward,
)

DIMS = [-1, 0]
CONV_WIDTHS = [4, 3, 2]
POOL_WIDTHS = [2, 3]
POOL_STEPS = [2, 1]
POOL_PADS = [0, 1]


def cumsum(x: Tensor, dim: int, *, bug: bool) -> Tensor:
    # This makes no copy for an axis of size one, whatever its stride.
    x = x.contiguous()
    length = x.shape[dim]
    inner = max(x.stride(dim), 1) if bug else math.prod(x.shape[dim % x.ndim + 1 :])
    count = x.numel() // (length * inner) * length * inner
    out = torch.empty(x.shape, dtype=x.dtype)
    if count:
        out.view(-1)[:count] = load(x).reshape(-1)[:count].view(-1, length, inner).cumsum(1).view(-1)
    return out


def cumsum_reference(x: Tensor, dim: int) -> Tensor:
    return x.float().cumsum(dim).to(x.dtype)


def cumsum_inputs(M: int = 32, N: int = 128, dim: Any = DIMS, dtype: Any = FP32_FIRST) -> tuple[Any, ...]:
    return torch.randn(M, N, dtype=dtype), dim


def cumsum_witness(kernel: Kernel) -> None:
    # A recycled buffer could hold the right answer from an earlier run, but not for two different inputs.
    for _ in range(2):
        agree(kernel, cumsum_reference, (torch.randn(1, 10)[:, 3:], 0))


def causal_conv(x: Tensor, weight: Tensor, state: Tensor, *, bug: bool) -> Any:
    tokens, width = x.shape[1], len(weight)
    history = width - 1
    require(state.shape[1] == history, "the state holds one token fewer than the filter")

    def run(x: Tensor, weight: Tensor, state: Tensor) -> Any:
        line, taps = torch.cat([load(state), load(x)], 1), load(weight)
        y = sum(line[:, i : i + tokens] * taps[i] for i in range(width))

        def backward(grad_y: Tensor, grad_final: Tensor) -> Any:
            dy, dline = load(grad_y), torch.zeros_like(line)
            if bug and tokens < history:
                dline[:, history:] += load(grad_final)[:, :tokens]
            else:
                dline[:, tokens:] += load(grad_final)
            for i in reversed(range(width)):
                dline[:, i : i + tokens] += dy * taps[i]
            dw = torch.stack([(dy * line[:, i : i + tokens]).sum((0, 1)) for i in range(width)])
            dstate, dx = dline[:, :history], dline[:, history:]
            return rounded(dx, x.dtype), rounded(dw, weight.dtype), rounded(dstate, state.dtype)

        return (rounded(y, x.dtype), rounded(line[:, tokens:], state.dtype)), backward

    return with_backward(run, x, weight, state)


def causal_conv_reference(x: Tensor, weight: Tensor, state: Tensor) -> Any:
    tokens = x.shape[1]
    line, taps = torch.cat([state.float(), x.float()], 1), weight.float()
    y: Tensor = sum(line[:, i : i + tokens] * taps[i] for i in range(len(taps)))
    return y.to(x.dtype), line[:, tokens:].to(state.dtype)


def causal_conv_inputs(
    B: int = 2, T: int = 64, D: int = 128, width: Any = CONV_WIDTHS, dtype: Any = BF16_FIRST
) -> tuple[Any, ...]:
    shapes = [(B, T, D), (width, D), (B, width - 1, D)]
    return tuple(torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes)


def causal_conv_witness(kernel: Kernel) -> None:
    for tokens in (1, 2):
        gradients_agree(kernel, causal_conv_reference, causal_conv_inputs(T=tokens, width=4, dtype=torch.float32))


def avg_pool(x: Tensor, width: int, step: int, pad: int, ceil_mode: bool, *, bug: bool) -> Tensor:
    padded = x.shape[-1] + 2 * pad
    require(2 * pad <= width <= padded, "the window does not fit")
    count = (padded - width + (step - 1 if ceil_mode else 0)) // step + 1
    # No window may start in the padding on the right.
    if (count - 1) * step >= padded - pad:
        count -= 1
    starts = torch.arange(count) * step
    line = F.pad(load(x), (pad, pad + width))
    total = sum(line[..., starts + i] for i in range(width))
    return rounded(total / (width if bug else (padded - starts).clamp(max=width)), x.dtype)


def avg_pool_reference(x: Tensor, width: int, step: int, pad: int, ceil_mode: bool) -> Tensor:
    return F.avg_pool1d(x.float(), width, step, pad, ceil_mode).to(x.dtype)


def avg_pool_inputs(
    B: int = 2,
    C: int = 8,
    L: int = 32,
    width: Any = POOL_WIDTHS,
    step: Any = POOL_STEPS,
    pad: Any = POOL_PADS,
    ceil_mode: Any = OFF_ON,
    dtype: Any = FP32_FIRST,
) -> tuple[Any, ...]:
    require(width <= L + 2 * pad, "the window does not fit")
    return torch.randn(B, C, L, dtype=dtype), width, step, pad, ceil_mode


def avg_pool_witness(kernel: Kernel) -> None:
    agree(kernel, avg_pool_reference, avg_pool_inputs(1, 2, 9, 7, 3, 3, True, torch.float32))


BUGS = [
    Bug(
        name="cumsum_trusts_stride_of_unit_axis",
        source="https://github.com/ml-explore/mlx/pull/4139",
        story="The amount of work comes from the stride of the axis, so a sliced axis of size one gets no output.",
        trigger="layout",
        kernel=cumsum,
        reference=cumsum_reference,
        inputs=cumsum_inputs,
        witness=cumsum_witness,
    ),
    Bug(
        name="causal_conv_misroutes_state_gradient",
        source="https://github.com/fla-org/flash-linear-attention/issues/1140",
        story="With fewer tokens than the state holds, the gradient of the final state goes back to the wrong places.",
        trigger="gradient",
        kernel=causal_conv,
        reference=causal_conv_reference,
        inputs=causal_conv_inputs,
        witness=causal_conv_witness,
    ),
    Bug(
        name="avg_pool_counts_overhang",
        source="https://github.com/microsoft/onnxruntime/issues/16203",
        story="In ceil mode the last window is divided by its full width even where it hangs beyond the padding.",
        trigger="attribute",
        kernel=avg_pool,
        reference=avg_pool_reference,
        inputs=avg_pool_inputs,
        witness=avg_pool_witness,
    ),
]
