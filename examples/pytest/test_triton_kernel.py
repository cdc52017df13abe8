"""Tests a Triton kernel on a GPU, or under Triton's interpreter if there is none."""

import functools
import os
from pathlib import Path

import pytest
import specchk
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
os.environ.setdefault("TRITON_INTERPRET", "0" if DEVICE == "cuda" else "1")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")

SPEC = Path(__file__).parents[1] / "softmax.yaml"


@triton.jit
def softmax_rows(x, y, length, PADDING: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * length + columns
    row = tl.load(x + at, mask=columns < length, other=PADDING)
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + at, weights / tl.sum(weights, axis=0), mask=columns < length)


def softmax(x, padding=-float("inf")):
    y, (rows, length) = torch.empty_like(x), x.shape
    softmax_rows[(rows,)](x, y, length, padding, triton.next_power_of_2(length))
    return y


def test_softmax():
    specchk.run(SPEC, softmax, device=DEVICE, count=12).raise_if_failed()


def test_padding_with_zeros_is_found():
    """This bug passes at every length that is a power of two."""
    report = specchk.run(SPEC, functools.partial(softmax, padding=0.0), device=DEVICE, count=12)
    assert report.shrunk[0].inputs.x.shape == [1, 3]
