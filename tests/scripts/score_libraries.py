"""Scores `derived` on the kernels of PyTorch's own libraries: cuBLAS, cuDNN and each back end of attention.

    python tests/scripts/score_libraries.py [--device cuda] [--verbose]

Each kernel must pass against a plain PyTorch function, with nothing set. The same output times 1.02 must fail. It needs
`pip install . torch`. Without a GPU it runs the kernels that a CPU has.
"""

import argparse
import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import specchk
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

Kernel = Callable[..., Any]
# A group of kernels, a name, the kernel, its reference and its arguments.
Run = tuple[str, str, Kernel, Kernel, tuple[Any, ...]]
DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def randn(dtype: torch.dtype, *shape: int, mean: float = 0, scale: float = 1) -> Any:
    return (torch.randn(shape) * scale + mean).to(dtype)


def in_float32(function: Kernel) -> Kernel:
    return lambda *args: function(*(x.float() if x.is_floating_point() else x for x in args)).to(args[0].dtype)


def gradients(function: Kernel) -> Kernel:
    """The last argument is the gradient of the result."""

    def backward(*args: Any) -> Any:
        inputs = [x.detach().requires_grad_() for x in args[:-1]]
        return torch.autograd.grad(function(*inputs), inputs, args[-1])

    return backward


@contextlib.contextmanager
def tf32() -> Iterator[None]:
    torch.set_float32_matmul_precision("high")
    yield
    torch.set_float32_matmul_precision("highest")


def products(is_gpu: bool) -> Iterator[Run]:
    shapes = [(256, 256, 256), (1, 4096, 512), (16, 16384, 32), (64, 2048, 64), (8, 65536, 8), (333, 77, 129)]

    def each(group: str, dtypes: list[torch.dtype]) -> Iterator[Run]:
        for dtype, (m, k, n), mean in ((own, shape, mean) for own in dtypes for shape in shapes for mean in (0, 0.5)):
            args = randn(dtype, m, k, mean=mean, scale=0.5), randn(dtype, k, n, mean=mean, scale=0.5)
            yield group, f"{dtype} {m} x {k} x {n}, mean {mean}", torch.mm, torch.mm, args

    yield from each("Products", DTYPES)
    if not is_gpu:
        return
    with tf32():
        yield from each("Products with TF32", DTYPES[:1])
    for k, is_fast, mean in ((k, fast, mean) for k in (128, 1024, 4096) for fast in (False, True) for mean in (0, 1)):
        a, b, one = (
            randn(torch.float8_e4m3fn, 64, k, mean=mean),
            randn(torch.float8_e4m3fn, 64, k, mean=mean),
            torch.ones(()),
        )
        for dtype in (torch.float32, torch.bfloat16):
            kernel = partial(torch._scaled_mm, scale_a=one, scale_b=one, out_dtype=dtype, use_fast_accum=is_fast)

            def reference(a: Any, b: Any, dtype: torch.dtype = dtype) -> Any:
                return (a.float() @ b.float()).to(dtype)

            yield "Products in float8", f"to {dtype}, K = {k}, fast {is_fast}, mean {mean}", kernel, reference, (a, b.T)


def attention(is_gpu: bool) -> Iterator[Run]:
    def plain(q: Any, k: Any, v: Any, is_causal: bool) -> Any:
        scores = q @ k.mT / q.shape[-1] ** 0.5
        hidden = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).triu(1) & is_causal
        return scores.masked_fill(hidden, -torch.inf).softmax(-1) @ v

    back_ends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION]
    for back_end in back_ends if is_gpu else back_ends[:1]:
        for dtype in DTYPES if back_end == SDPBackend.EFFICIENT_ATTENTION or not is_gpu else DTYPES[1:]:
            for length, is_causal, scale in [(384, False, 1.0), (200, True, 1.0), (128, True, 2.5), (2, True, 1.0)]:

                def kernel(q: Any, k: Any, v: Any, is_causal: bool = is_causal, back_end: Any = back_end) -> Any:
                    with sdpa_kernel(back_end):
                        return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)

                reference = in_float32(partial(plain, is_causal=is_causal))
                args = tuple(randn(dtype, 1, 2, length, 64, scale=scale) for _ in range(4))
                name = f"{back_end.name}, {dtype}, {length} keys, scale {scale}"
                yield "Attention", name, kernel, reference, args[:3]
                yield "Attention's gradients", name, gradients(kernel), gradients(reference), args


def layers(_: bool) -> Iterator[Run]:
    def centred(x: Any, w: Any, b: Any) -> Any:
        return (x - x.mean(-1, True)) * (x.var(-1, correction=0, keepdim=True) + 1e-5).rsqrt() * w + b

    for dtype in DTYPES:
        x, w, b = randn(dtype, 96, 2048, scale=2), randn(dtype, 2048), randn(dtype, 2048)
        image, filters = randn(dtype, 4, 64, 20, 20), randn(dtype, 32, 64, 3, 3, scale=0.05)
        cases: list[tuple[str, Kernel, Kernel, tuple[Any, ...]]] = [
            ("convolution", F.conv2d, F.conv2d, (image, filters)),
            ("layer norm", lambda x, w, b: F.layer_norm(x, w.shape, w, b), centred, (x, w, b)),
            ("softmax", lambda x: x.softmax(-1), lambda x: x.exp() / x.exp().sum(-1, True), (x,)),
            ("log-softmax", lambda x: x.log_softmax(-1), lambda x: x - x.logsumexp(-1, True), (x,)),
            ("GELU", F.gelu, lambda x: x * (1 + (x / 2**0.5).erf()) / 2, (x,)),
            ("SiLU", F.silu, lambda x: x / (1 + (-x).exp()), (x,)),
            ("sum of columns", lambda x: x.sum(0), lambda x: x.sum(0), (x,)),
        ]
        for name, kernel, function, args in cases:
            reference, upstream = in_float32(function), torch.randn_like(kernel(*args))
            yield "Other layers", f"{name}, {dtype}", kernel, reference, args
            yield "Their gradients", f"{name}, {dtype}", gradients(kernel), gradients(reference), (*args, upstream)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--verbose", action="store_true", help="show the figures of each run")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_default_device(options.device)
    runs, wrong = Counter[str](), (Counter[str](), Counter[str]())
    for family in products, attention, layers:
        for group, name, kernel, reference, args in family(options.device != "cpu"):
            runs[group] += 1
            out = kernel(*args)
            outs = [x.clone() for x in (out if isinstance(out, tuple) else [out])]
            for is_bug, given in enumerate([outs, [x * 1.02 for x in outs]]):
                try:
                    report = specchk.compare(
                        tuple(given) if len(outs) > 1 else given[0], reference=reference, inputs=args
                    )
                    lines = [line for line in str(report).splitlines() if line.startswith(("PASS", "FAIL"))]
                    is_right = report.ok != is_bug
                    lines += [str(own["metrics"].get("typical_error_ratio")) for own in report.to_dict()["outputs"]]
                except specchk.Error as error:
                    lines, is_right = [str(error)], False
                wrong[is_bug][group] += not is_right
                if not is_right or options.verbose and not is_bug:
                    print("" if is_right else "WRONG", f"{group}: {name}{', times 1.02' * is_bug}:", *lines, flush=True)
    print("| Kernels | Runs | Right ones that do not pass | Times 1.02, and do not fail |\n|---|--:|--:|--:|")
    for group, count in runs.items():
        print(f"| {group} | {count} | {wrong[0][group]} | {wrong[1][group]} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
