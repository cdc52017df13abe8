"""Bugs in normalisation and softmax."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from .common import (
    BF16_FIRST,
    FP16_FIRST,
    FP32_FIRST,
    Bug,
    Kernel,
    Tensor,
    agree,
    gradients_agree,
    grid,
    load,
    peek,
    require,
    rounded,
    with_backward,
)

EPS = 1e-5
ROWS_PER_PROGRAM = 4


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, bug: bool) -> Tensor:
    def row_sum(terms: Tensor) -> Tensor:
        sums = terms.sum(-1, keepdim=True)
        if not bug:
            return sums
        tiles = F.pad(sums[:, 0], (0, -len(sums) % ROWS_PER_PROGRAM)).view(-1, ROWS_PER_PROGRAM)
        return tiles.sum(-1).repeat_interleave(ROWS_PER_PROGRAM)[: len(sums), None]

    def run(x: Tensor, weight: Tensor, bias: Tensor) -> Any:
        centred = load(x) - load(x).mean(-1, keepdim=True)
        rstd = torch.rsqrt(centred.square().mean(-1, keepdim=True) + EPS)
        unit = centred * rstd

        def backward(grad: Tensor) -> Any:
            dy = load(grad)
            scaled = dy * load(weight)
            dx = rstd * (scaled - unit * row_sum(scaled * unit) / x.shape[1])
            # Taking the mean out last spreads an infinity over the row as NaN, as autograd does.
            dx = dx - row_sum(dx) / x.shape[1]
            return rounded(dx, x.dtype), rounded((dy * unit).sum(0), weight.dtype), rounded(dy.sum(0), bias.dtype)

        return rounded(unit * load(weight) + load(bias), x.dtype), backward

    return with_backward(run, x, weight, bias)


def layer_norm_reference(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    wide = x.float()
    centred = wide - wide.mean(-1, keepdim=True)
    unit = centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + EPS)
    return (unit * weight.float() + bias.float()).to(x.dtype)


def layer_norm_inputs(M: int = 16, N: int = 256, dtype: Any = FP16_FIRST) -> tuple[Any, ...]:
    return tuple(torch.randn(shape, dtype=dtype, requires_grad=True) for shape in [(M, N), (N,), (N,)])


def layer_norm_witness(kernel: Kernel) -> None:
    gradients_agree(kernel, layer_norm_reference, layer_norm_inputs(dtype=torch.float32))


def rms_norm(x: Tensor, weight: Tensor, *, bug: bool) -> Tensor:
    rows, columns = x.shape
    starts = torch.arange(rows) * x.stride(0)
    if bug:
        starts = starts.int().long()
    wide = load(peek(x, starts[:, None] + grid(1, columns, x.stride())))
    return rounded(wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + EPS) * load(weight), x.dtype)


def rms_norm_reference(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + EPS) * weight.float()).to(x.dtype)


def rms_norm_inputs(M: int = 32, N: int = 256, dtype: Any = BF16_FIRST) -> tuple[Any, ...]:
    return torch.randn(M, N, dtype=dtype), torch.randn(N, dtype=dtype)


def rms_norm_witness(kernel: Kernel) -> None:
    # Three rows far apart reach the reported offset, and the pages between them are never touched.
    rows, weight = rms_norm_inputs(3, 256, torch.bfloat16)
    x = torch.empty_strided((3, 256), (2**30, 1), dtype=torch.bfloat16).copy_(rows)
    agree(kernel, rms_norm_reference, (x, weight), 2e-2)


def group_norm(x: Tensor, groups: int, weight: Tensor, bias: Tensor, *, bug: bool) -> Tensor:
    require(x.shape[1] % groups == 0, "the groups must divide the channels")
    wide = load(x).reshape(len(x), groups, -1)
    if bug:
        # NumPy keeps a running sum in float32, where PyTorch would widen it.
        with np.errstate(all="ignore"):
            mean, square = (
                torch.from_numpy(np.cumsum(terms.detach().numpy(), -1)[..., -1:]) / wide.shape[-1]
                for terms in (wide, wide.square())
            )
        variance = (square - mean.square()).clamp(min=0)
    else:
        mean = wide.mean(-1, keepdim=True)
        variance = (wide - mean).square().mean(-1, keepdim=True)
    unit = ((wide - mean) * torch.rsqrt(variance + EPS)).reshape(x.shape)
    return rounded(unit * load(weight)[:, None] + load(bias)[:, None], x.dtype)


def group_norm_reference(x: Tensor, groups: int, weight: Tensor, bias: Tensor) -> Tensor:
    wide = x.float().reshape(len(x), groups, -1)
    centred = wide - wide.mean(-1, keepdim=True)
    unit = (centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + EPS)).reshape(x.shape)
    return (unit * weight.float()[:, None] + bias.float()[:, None]).to(x.dtype)


def group_norm_inputs(B: int = 2, G: int = 4, C: int = 8, L: int = 64, dtype: Any = FP32_FIRST) -> tuple[Any, ...]:
    return torch.randn(B, G * C, L, dtype=dtype), G, torch.randn(G * C, dtype=dtype), torch.randn(G * C, dtype=dtype)


def group_norm_witness(kernel: Kernel) -> None:
    # An eighth of one reported group is long enough, and it saves a gigabyte.
    agree(kernel, group_norm_reference, (torch.rand(1, 8, 256 * 256 * 9), 1, torch.ones(8), torch.zeros(8)))


def log_softmax(x: Tensor, *, bug: bool) -> Tensor:
    wide = load(x)
    top = wide.amax(-1, keepdim=True)
    log_sum = (wide - top).exp().sum(-1, keepdim=True).log()
    return rounded(wide - (top + log_sum) if bug else wide - top - log_sum, x.dtype)


def log_softmax_reference(x: Tensor) -> Tensor:
    return torch.log_softmax(x.float(), -1).to(x.dtype)


def log_softmax_inputs(M: int = 16, N: int = 128, dtype: Any = FP32_FIRST) -> tuple[Any, ...]:
    return (torch.randn(M, N, dtype=dtype),)


def log_softmax_witness(kernel: Kernel) -> None:
    agree(kernel, log_softmax_reference, (torch.rand(4, 3) - 1e7,))


BUGS = [
    Bug(
        name="layer_norm_backward_mixes_rows",
        source="https://github.com/flagos-ai/FlagGems/pull/59",
        story="The backward pass sums its two correction terms over a whole tile of rows instead of row by row.",
        trigger="gradient",
        kernel=layer_norm,
        reference=layer_norm_reference,
        inputs=layer_norm_inputs,
        witness=layer_norm_witness,
    ),
    Bug(
        name="rms_norm_row_offset_wraps",
        source="https://github.com/linkedin/Liger-Kernel/issues/1483",
        story="The start of a row is worked out in 32 bits, so a row 2^31 elements in is read from elsewhere.",
        trigger="huge",
        kernel=rms_norm,
        reference=rms_norm_reference,
        inputs=rms_norm_inputs,
        witness=rms_norm_witness,
    ),
    Bug(
        name="group_norm_running_sums",
        source="https://github.com/pytorch/pytorch/issues/54293",
        story="The variance comes from two float32 running sums, which drift over a long group and then cancel.",
        trigger="long_axis",
        kernel=group_norm,
        reference=group_norm_reference,
        inputs=group_norm_inputs,
        witness=group_norm_witness,
    ),
    Bug(
        name="log_softmax_absorbs_log_sum",
        source="https://github.com/pytorch/pytorch/issues/38839",
        story="The log of the sum is added to the row maximum first, so a large maximum rounds it away.",
        trigger="precision",
        kernel=log_softmax,
        reference=log_softmax_reference,
        inputs=log_softmax_inputs,
        witness=log_softmax_witness,
    ),
]
