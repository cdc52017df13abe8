"""Finds the first layer at which a ported model leaves its reference."""

import copy

import specchk
import torch
from torch import nn


def test_the_first_wrong_layer_is_named(tmp_path):
    torch.manual_seed(0)
    blocks = (nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 64), nn.GELU()) for _ in range(4))
    reference, x = nn.Sequential(*blocks), torch.randn(32, 64)
    port = copy.deepcopy(reference).to(torch.bfloat16)
    port[2][2] = nn.SiLU()

    with specchk.record(reference, tmp_path / "reference.pt"):
        reference(x)
    with specchk.record(port, tmp_path / "port.pt"):
        port(x.to(torch.bfloat16))

    report = specchk.compare(tmp_path / "port.pt", tmp_path / "reference.pt", trace=True)
    assert report.first_divergence == "2.2", report
