"""PyTorch's own CPU kernels, each with a plain reference and its inputs. `checks.py` times specchk on them."""

from typing import Any

import torch
import torch.nn.functional as F

FLOATS = [torch.bfloat16, torch.float16, torch.float32]


def randn(dtype: Any, *shapes: tuple[int, ...], grad: bool = False) -> tuple[Any, ...]:
    return tuple(torch.randn(shape).to(dtype).requires_grad_(grad) for shape in shapes)


def wide(x: Any) -> Any:
    return x if x.dtype == torch.float64 else x.float()


def normalize(x: Any) -> Any:
    return (wide(x) / wide(x).square().sum(-1, keepdim=True).sqrt().clamp(min=1e-4)).to(x.dtype)


def glu(x: Any) -> Any:
    value, gate = wide(x).chunk(2, -1)
    return (value * gate.sigmoid()).to(x.dtype)


def attention(q: Any, k: Any, v: Any) -> Any:
    return ((wide(q) @ wide(k).mT / q.shape[-1] ** 0.5).softmax(-1) @ wide(v)).to(q.dtype)


# By name: the kernel, the reference and the inputs.
OPERATORS: dict[str, tuple[Any, Any, Any]] = {
    "normalize": (
        lambda x: F.normalize(wide(x), dim=-1, eps=1e-4).to(x.dtype),
        normalize,
        lambda M=16, N=384, dtype=FLOATS: randn(dtype, (M, N)),
    ),
    "glu, with gradients": (F.glu, glu, lambda M=16, N=192, dtype=FLOATS: randn(dtype, (M, 2 * N), grad=True)),
    "bmm, with gradients": (
        torch.bmm,
        lambda a, b: (wide(a) @ wide(b)).to(a.dtype),
        lambda B=3, M=20, K=48, N=12, dtype=FLOATS: randn(dtype, (B, M, K), (B, K, N), grad=True),
    ),
    "attention": (
        F.scaled_dot_product_attention,
        attention,
        lambda H=4, L=32, S=48, D=16, dtype=FLOATS: randn(dtype, (1, H, L, D), (1, H, S, D), (1, H, S, D)),
    ),
}
