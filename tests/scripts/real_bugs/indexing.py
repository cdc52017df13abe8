"""Bugs in sorting and scattering."""

from typing import Any

import torch

from .common import (
    BF16_FIRST,
    FP16_FIRST,
    FP32_FIRST,
    OFF_ON,
    Bug,
    Kernel,
    Tensor,
    agree,
    close,
    grid,
    load,
    peek,
    poke,
    require,
    require_writable,
    rounded,
)

ROWS_PER_BATCH = 64
REDUCTIONS = ["sum", "amax"]
SPARE_COLUMNS = [0, 8]


def stable_sort(x: Tensor, descending: bool, *, bug: bool) -> Any:
    lanes = torch.arange(x.shape[-1])
    # Visiting the lanes in Gray code order stands in for a network that swaps equal keys.
    visit = (lanes ^ (lanes >> 1)).argsort() if bug else lanes
    values, order = load(x)[..., visit].sort(dim=-1, descending=descending, stable=True)
    return rounded(values, x.dtype), rounded(visit[order], torch.int64)


def stable_sort_reference(x: Tensor, descending: bool) -> Any:
    values, indices = torch.sort(x, dim=-1, descending=descending, stable=True)
    return values, indices


def stable_sort_inputs(M: int = 32, N: int = 64, descending: Any = OFF_ON, dtype: Any = BF16_FIRST) -> tuple[Any, ...]:
    return torch.randn(M, N, dtype=dtype), descending


def stable_sort_witness(kernel: Kernel) -> None:
    for descending in OFF_ON:
        agree(kernel, stable_sort_reference, stable_sort_inputs(32, 64, descending, torch.bfloat16), 0)


def top_k(scores: Tensor, out: Tensor, *, bug: bool) -> Tensor:
    rows, k = out.shape
    require(rows == len(scores) and k <= scores.shape[1], "the shapes do not match")
    require_writable(out)
    best = load(scores).argsort(dim=-1, descending=True, stable=True)[:, :k]
    batch = min(rows, ROWS_PER_BATCH)
    if bug and rows % batch:
        # The rest of the scratch buffer still holds the rows of the batch before.
        best = torch.cat([best, best[rows - batch : rows - rows % batch]])
    poke(out, grid(len(best), k, out.stride()), best)
    return out


def top_k_reference(scores: Tensor, out: Tensor) -> Tensor:
    return out.copy_(scores.argsort(dim=-1, descending=True, stable=True)[:, : out.shape[1]])


def top_k_inputs(M: int = 32, N: int = 256, k: int = 8, dtype: Any = FP32_FIRST) -> tuple[Any, ...]:
    return torch.randn(M, N, dtype=dtype), torch.zeros(M, min(k, N), dtype=torch.int32)


def top_k_witness(kernel: Kernel) -> None:
    scores, out = top_k_inputs(M=100, dtype=torch.float32)
    arena = torch.full((200, 8), -1, dtype=torch.int32)
    expected = torch.cat([top_k_reference(scores, out), arena[100:]])
    kernel(scores, arena[:100])
    close(arena, expected, 0)


def require_index(index: Tensor, target: Tensor, src: Tensor) -> None:
    require(index.shape[0] <= src.shape[0], "the index has too many rows")
    require(index.shape[1] <= min(src.shape[1], target.shape[1]), "the index has too many columns")
    require(((index >= 0) & (index < len(target))).all(), "an index is out of range")


def scatter_add(target: Tensor, index: Tensor, src: Tensor, *, bug: bool) -> Tensor:
    require_writable(target)
    require_index(index, target, src)
    rows, columns = index.shape
    found = peek(index, grid(rows, columns, (columns, 1) if bug else index.stride()))
    # A stray index would fault on a device, and here its update is dropped.
    valid = (found >= 0) & (found < len(target))
    updates = load(src)[:rows, :columns].where(valid, 0)
    return target.copy_(load(target).scatter_add(0, found.where(valid, 0), updates))


def scatter_add_reference(target: Tensor, index: Tensor, src: Tensor) -> Tensor:
    return target.copy_(target.float().scatter_add(0, index, src.float()))


def scatter_add_inputs(R: int = 32, M: int = 64, N: int = 16, dtype: Any = FP32_FIRST) -> tuple[Any, ...]:
    return torch.randn(R, N, dtype=dtype), torch.randint(R, (M, N)), torch.randn(M, N, dtype=dtype)


def scatter_add_witness(kernel: Kernel) -> None:
    target, index, src = scatter_add_inputs(M=340, N=12, dtype=torch.float32)
    agree(kernel, scatter_add_reference, (target, index.view(-1)[:340, None].expand(340, 12), src))


def scatter_reduce(x: Tensor, index: Tensor, src: Tensor, reduce: str, *, bug: bool) -> Tensor:
    require_index(index, x, src)
    require(src.shape[1] <= x.shape[1], "the source is wider than the input")
    width = src.shape[1] if bug else index.shape[1]
    lane = torch.arange(index.numel())
    row, column = lane // width, lane % width
    places = index.reshape(-1) * x.shape[1] + column
    result = load(x).reshape(-1).scatter_reduce(0, places, load(src)[row, column], reduce)
    return rounded(result.view(x.shape), x.dtype)


def scatter_reduce_reference(x: Tensor, index: Tensor, src: Tensor, reduce: str) -> Tensor:
    return x.float().scatter_reduce(0, index, src.float(), reduce).to(x.dtype)


def scatter_reduce_inputs(
    R: int = 32, M: int = 64, N: int = 16, spare: Any = SPARE_COLUMNS, reduce: Any = REDUCTIONS, dtype: Any = FP16_FIRST
) -> tuple[Any, ...]:
    x, src = torch.randn(R, N + spare, dtype=dtype), torch.randn(M, N + spare, dtype=dtype)
    return x, torch.randint(R, (M, N)), src, reduce


def scatter_reduce_witness(kernel: Kernel) -> None:
    agree(kernel, scatter_reduce_reference, scatter_reduce_inputs(spare=8, reduce="sum", dtype=torch.float32))


BUGS = [
    Bug(
        name="stable_sort_reorders_ties",
        source="https://github.com/tenstorrent/tt-metal/issues/33492",
        story="The values come out sorted, but equal ones do not keep their order, so the indices are not stable.",
        trigger="special_value",
        kernel=stable_sort,
        reference=stable_sort_reference,
        inputs=stable_sort_inputs,
        witness=stable_sort_witness,
    ),
    Bug(
        name="top_k_overruns_last_batch",
        source="https://github.com/ikawrakow/ik_llama.cpp/pull/2103",
        story="A short last batch of rows is copied out as if it were full, which writes past the end of the result.",
        trigger="out_of_bounds",
        kernel=top_k,
        reference=top_k_reference,
        inputs=top_k_inputs,
        witness=top_k_witness,
    ),
    Bug(
        name="scatter_add_ignores_index_strides",
        source="https://github.com/flagos-ai/FlagGems/issues/6448",
        story="The index is read as if it were packed, which is wrong for one that was expanded from a column.",
        trigger="layout",
        kernel=scatter_add,
        reference=scatter_add_reference,
        inputs=scatter_add_inputs,
        witness=scatter_add_witness,
    ),
    Bug(
        name="scatter_reduce_uses_source_width",
        source="https://github.com/flagos-ai/FlagGems/pull/3458",
        story="A position in the index is split into row and column by the width of the source, which may be larger.",
        trigger="shape",
        kernel=scatter_reduce,
        reference=scatter_reduce_reference,
        inputs=scatter_reduce_inputs,
        witness=scatter_reduce_witness,
    ),
]
