"""Tests both passes of an RMS norm in Triton, on a GPU, or under Triton's interpreter if there is none."""

import functools
import os

import pytest
import specchk
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
os.environ.setdefault("TRITON_INTERPRET", "0" if DEVICE == "cuda" else "1")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")

# The interpreter is slow, so it gets the example and a few shapes near it. A GPU gets every probe.
COUNT = None if DEVICE == "cuda" else 7


def rms_norm(x, w):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * w


@triton.jit
def forward_rows(X, W, Y, length, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0).to(tl.int64) * length + columns, columns < length
    x, w = tl.load(X + at, inside, 0.0), tl.load(W + columns, inside, 0.0)
    tl.store(Y + at, x * tl.rsqrt(tl.sum(x * x) / length + 1e-6) * w, inside)


@triton.jit
def backward_rows(X, W, DY, DX, DW, length, divisor, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0).to(tl.int64) * length + columns, columns < length
    x, w, dy = tl.load(X + at, inside, 0.0), tl.load(W + columns, inside, 0.0), tl.load(DY + at, inside, 0.0)
    scale = tl.rsqrt(tl.sum(x * x) / length + 1e-6)
    normed = x * scale
    tl.store(DX + at, scale * (dy * w - normed * tl.sum(dy * w * normed) / divisor), inside)
    tl.store(DW + at, dy * normed, inside)


class RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, has_mistake):
        y, (rows, length) = torch.empty_like(x), x.shape
        forward_rows[(rows,)](x, w, y, length, triton.next_power_of_2(length))
        ctx.save_for_backward(x, w)
        ctx.has_mistake = has_mistake
        return y

    @staticmethod
    def backward(ctx, dy):
        x, w = ctx.saved_tensors
        dx, dw, (rows, length) = torch.empty_like(x), torch.empty_like(x), x.shape
        block = triton.next_power_of_2(length)
        backward_rows[(rows,)](x, w, dy.contiguous(), dx, dw, length, block if ctx.has_mistake else length, block)
        return dx, dw.sum(0), None


def fast_rms_norm(x, w, has_mistake=False):
    if x.shape[1] > 8192:
        raise ValueError("a row must fit in one block")
    return RmsNorm.apply(x.contiguous(), w.contiguous(), has_mistake)


def inputs(rows=2, length=16):
    x = torch.randn(rows, length, device=DEVICE, requires_grad=True)
    return x, torch.randn(length, device=DEVICE, requires_grad=True)


def test_rms_norm():
    specchk.assert_correct(fast_rms_norm, reference=rms_norm, inputs=inputs, count=COUNT)


def test_a_mean_over_the_whole_block_is_found():
    """This bug spares the forward pass, and every length that is a power of two, such as the example's."""
    kernel = functools.partial(fast_rms_norm, has_mistake=True)
    bug = specchk.run(rms_norm, kernel, inputs=inputs, count=COUNT).shrunk[0]
    assert "gradient" in bug.triggers and bug.inputs.x.shape == [1, 3]
    assert [output.name for output in bug.outputs if output.verdict == "fail"] == ["x.grad"]
