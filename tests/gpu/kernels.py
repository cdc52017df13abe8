"""A row softmax in Triton, with mistakes that can be turned on."""

import functools
import os

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
os.environ.setdefault("TRITON_INTERPRET", "0" if DEVICE == "cuda" else "1")

import triton
import triton.language as tl


@triton.jit
def softmax_rows(X, Y, row_stride, step, length, BUG: tl.constexpr, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    if BUG != "narrow_offset":
        row = row.to(tl.int64)
    if BUG == "wild_address":
        row += (row * 0 + length % 2) << 40
    inside = columns < length
    at = row * row_stride + (columns if BUG == "ignored_stride" else columns * step)
    x = tl.load(X + at, inside, 0.0 if BUG == "zero_padding" else -float("inf")).to(tl.float32)
    e = tl.exp(x if BUG == "no_maximum" else x - tl.max(x))
    tl.store(Y + row * length + columns, e / tl.sum(e), columns < (BLOCK if BUG == "unmasked_store" else length))


def softmax(x, bug=""):
    assert x.shape[1] <= 4096 and x.stride(1) < 1024, "a row must fit in one block"
    y, length = torch.empty(x.shape, dtype=x.dtype, device=x.device), x.shape[1]
    softmax_rows[(len(x),)](x, y, *x.stride(), length, bug, triton.next_power_of_2(length))
    return y


wild_address = functools.partial(softmax, bug="wild_address")
narrow_offset = functools.partial(softmax, bug="narrow_offset")


def reference(x):
    return x.softmax(-1)


def inputs(M=3, N=32):
    return (torch.randn(M, N, device=DEVICE),)
