"""Tests a torch operator against its spec, and one call of it against a formula."""

from pathlib import Path

import pytest
import specchk
import torch

SPEC = Path(__file__).parents[1] / "rms_norm.yaml"


def rms_norm(x, weight, epsilon):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + epsilon) * weight).to(x.dtype)


def test_every_case_of_the_spec():
    specchk.run(SPEC, rms_norm, device="cpu").raise_if_failed()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_one_large_call(dtype):
    x, weight = torch.randn(64, 4096).to(dtype), torch.randn(4096).to(dtype)
    specchk.assert_close(
        rms_norm(x, weight, 1e-6),
        formula="x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6) * weight",
        inputs={"x": x, "weight": weight},
    )
