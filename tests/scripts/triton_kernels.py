"""Right kernels in Triton, in the usual tiled forms, for `score_tolerances.py`. Tiles must divide a product's sizes."""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl

jit: Callable[[Any], Any] = triton.jit


@jit
def matmul_tile(a: tl.tensor, b: tl.tensor, c: tl.tensor, depth: tl.constexpr, width: tl.constexpr) -> None:
    rows, columns = tl.program_id(0) * 32 + tl.arange(0, 32), tl.program_id(1) * 32 + tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, depth, 128):
        steps = start + tl.arange(0, 128)
        left, right = tl.load(a + rows[:, None] * depth + steps), tl.load(b + steps[:, None] * width + columns)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + rows[:, None] * width + columns, total.to(c.dtype.element_ty))


def matmul(a: Any, b: Any) -> Any:
    c = a.new_empty(len(a), b.shape[1])
    matmul_tile[len(a) // 32, b.shape[1] // 32](a, b, c, *b.shape)
    return c


@jit
def softmax_row(x: tl.tensor, y: tl.tensor, length: int, block: tl.constexpr) -> None:
    at, inside = tl.program_id(0) * length + tl.arange(0, block), tl.arange(0, block) < length
    row = tl.load(x + at, inside, -float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, (weights / tl.sum(weights, 0)).to(y.dtype.element_ty), inside)


def softmax(x: Any) -> Any:
    y = torch.empty_like(x)
    softmax_row[(len(x),)](x, y, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return y


@jit
def layer_norm_row(x: tl.tensor, w: tl.tensor, b: tl.tensor, y: tl.tensor, length: int, block: tl.constexpr) -> None:
    columns = tl.arange(0, block)
    at, inside = tl.program_id(0) * length + columns, columns < length
    row = tl.load(x + at, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row, 0) / length, 0.0)
    unit = centred * tl.rsqrt(tl.sum(centred * centred, 0) / length + 1e-5)
    result = unit * tl.load(w + columns, inside).to(tl.float32) + tl.load(b + columns, inside).to(tl.float32)
    tl.store(y + at, result.to(y.dtype.element_ty), inside)


def layer_norm(x: Any, w: Any, b: Any) -> Any:
    y = torch.empty_like(x)
    layer_norm_row[(len(x),)](x, w, b, y, len(w), triton.next_power_of_2(len(w)))
    return y


@jit
def attention_tile(q: tl.tensor, k: tl.tensor, v: tl.tensor, y: tl.tensor, length: tl.constexpr) -> None:
    """An online softmax, whose weights are rounded to the inputs' dtype for the second product."""
    head, tile = tl.program_id(0) * length * 64, tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    queries = tl.load(q + head + tl.program_id(1) * 64 * 64 + tile)
    largest, total = tl.full((64,), -float("inf"), tl.float32), tl.zeros((64,), tl.float32)
    result = tl.zeros((64, 64), tl.float32)
    for start in range(0, length * 64, 64 * 64):
        scores = tl.dot(queries, tl.trans(tl.load(k + head + start + tile)), input_precision="ieee") / 8
        raised = tl.maximum(largest, tl.max(scores, 1))
        weights, decay = tl.exp(scores - raised[:, None]), tl.exp(largest - raised)
        values = tl.load(v + head + start + tile)
        result = tl.dot(weights.to(values.dtype), values, result * decay[:, None], input_precision="ieee")
        largest, total = raised, total * decay + tl.sum(weights, 1)
    tl.store(y + head + tl.program_id(1) * 64 * 64 + tile, (result / total[:, None]).to(y.dtype.element_ty))


def attention(q: Any, k: Any, v: Any) -> Any:
    y = torch.empty_like(q)
    attention_tile[q.shape[1], q.shape[2] // 64](q, k, v, y, q.shape[2])
    return y
