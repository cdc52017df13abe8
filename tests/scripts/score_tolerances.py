"""Scores `derived`, beside PyTorch's default tolerances and 1e-2, on right kernels and on subtle bugs.

    python tests/scripts/score_tolerances.py [--device cuda] [--seed N] [--verbose] [--max-wrong RIGHT BUGS]

The right kernels are PyTorch's, and Triton kernels that Triton compiles or interprets. Each bug is one wrong line in a
float32 computation, whose result is then rounded to the dtype. It needs `pip install . torch triton`.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import specchk
import torch
import torch.nn.functional as F

Kernel = Callable[..., Any]
DTYPES = [torch.float32, torch.float16, torch.bfloat16]
RULES = ["derived", "with compute=float32", "PyTorch's defaults", "rtol and atol of 1e-2"]

SOFTMAX = "e = np.exp(x - x.max(axis=-1, keepdims=True))\np = e / e.sum(axis=-1, keepdims=True)\n"
CENTRED = "d = x - x.mean(axis=-1, keepdims=True)\nunit = d / np.sqrt((d * d).mean(axis=-1, keepdims=True) + 1e-5)\n"
SCORES = "x = q @ k.swapaxes(-1, -2) / 8\n"
CAUSAL = "x = np.where(np.arange(q.shape[-2])[:, None] >= np.arange(k.shape[-2]), x, -np.inf)\n"
CONVOLUTION = """padded = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
y = np.einsum("nchwij,ocij->nohw", windows, w)"""


@dataclass
class Operator:
    name: str
    formula: str
    shapes: Mapping[str, tuple[int, ...]]
    right: dict[str, Kernel]
    bugs: dict[str, Kernel] = field(default_factory=dict)


def attention(q: Any, k: Any, v: Any, scale: float = 1 / 8, diagonal: int | None = None) -> Any:
    scores = q @ k.mT * scale
    if diagonal is not None:
        scores = scores.masked_fill(torch.ones_like(scores).tril(diagonal) == 0, -torch.inf)
    return scores.softmax(-1) @ v


def narrow_accumulator(a: Any, b: Any) -> Any:
    total = 0 * a[:, :1] @ b[:1]
    for start in range(0, len(b), 16):
        total = (total + a[:, start : start + 16] @ b[start : start + 16]).bfloat16().float()
    return total


def operators(triton: Any) -> Iterator[Operator]:
    for depth in [256, 4096, 16384]:
        yield Operator(
            f"matmul, K = {depth}",
            "a @ b",
            {"a": (64, depth), "b": (depth, 64)},
            {"torch": torch.matmul, "Triton": triton.matmul},
            {"last term lost": lambda a, b: a[:, :-1] @ b[:-1], "bfloat16 accumulator": narrow_accumulator},
        )
    yield Operator(
        "linear",
        "x @ w.T + b",
        {"x": (256, 2048), "w": (512, 2048), "b": (512,)},
        {"torch": F.linear},
        {"last bias lost": lambda x, w, b: F.linear(x, w, F.pad(b[:-1], (0, 1)))},
    )
    yield Operator("matrix times vector", "a @ v", {"a": (128, 32768), "v": (32768,)}, {"torch": torch.mv})
    for channels in [16, 512]:
        yield Operator(
            f"convolution, {channels} channels",
            CONVOLUTION,
            {"x": (2, channels, 14, 14), "w": (32, channels, 3, 3)},
            {"torch": lambda x, w: F.conv2d(x, w, padding=1)},
            {"last channel lost": lambda x, w: F.conv2d(x[:, :-1], w[:, :-1], padding=1)},
        )
    for length in [100, 1000, 16384]:
        row = {"x": (32, length)}
        yield Operator(
            f"softmax, N = {length}",
            SOFTMAX + "y = p",
            row,
            {"torch": lambda x: x.softmax(-1), "Triton": triton.softmax},
            {
                "a padded zero in the sum": lambda x: F.pad(x, (0, 1)).softmax(-1)[:, :-1],
                "1.44 for log2(e)": lambda x: (x * 1.44 * 0.6931471805599453).softmax(-1),
            },
        )
        yield Operator(
            f"log_softmax, N = {length}", SOFTMAX + "y = np.log(p)", row, {"torch": lambda x: x.log_softmax(-1)}
        )
        yield Operator(
            f"layer norm, N = {length}",
            CENTRED + "y = unit * w + b",
            {**row, "w": (length,), "b": (length,)},
            {"torch": lambda x, w, b: F.layer_norm(x, w.shape, w, b), "Triton": triton.layer_norm},
            {
                "variance over N - 1": lambda x, w, b: (
                    (x - x.mean(-1, True)) / (x.var(-1, keepdim=True) + 1e-5).sqrt() * w + b
                ),
                "epsilon of 1e-3": lambda x, w, b: F.layer_norm(x, w.shape, w, b, 1e-3),
            },
        )
        yield Operator(
            f"RMS norm, N = {length}",
            "x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5) * w",
            {**row, "w": (length,)},
            {"torch": lambda x, w: F.rms_norm(x, w.shape, w, 1e-5)},
            {"last square lost": lambda x, w: x * (x[:, :-1].square().sum(-1, True) / len(w) + 1e-5).rsqrt() * w},
        )
        yield Operator(
            f"mean, N = {length}",
            "x.mean(axis=-1)",
            row,
            {"torch": lambda x: x.mean(-1)},
            {"last element lost": lambda x: x[:, :-1].sum(-1) / x.shape[-1]},
        )
        yield Operator(f"variance, N = {length}", "x.var(axis=-1)", row, {"torch": lambda x: x.var(-1, correction=0)})
    yield Operator("mean of 2^20", "x.mean(axis=-1)", {"x": (4, 1 << 20)}, {"torch": lambda x: x.mean(-1)})
    yield Operator("sum over axis 0", "x.sum(axis=0)", {"x": (16384, 64)}, {"torch": lambda x: x.sum(0)})
    yield Operator("instance norm", CENTRED + "y = unit", {"x": (4, 8, 4096)}, {"torch": lambda x: F.group_norm(x, 8)})
    yield Operator(
        "GELU",
        "x * (1 + np.erf(x / np.sqrt(2))) / 2",
        {"x": (64, 1024)},
        {"torch": F.gelu},
        {"tanh for erf": lambda x: F.gelu(x, approximate="tanh")},
    )
    yield Operator("SiLU", "x / (1 + np.exp(-x))", {"x": (64, 1024)}, {"torch": F.silu})
    for length in [128, 1024]:
        heads = dict.fromkeys("qkv", (1, 2, length, 64))
        yield Operator(
            f"attention, {length} keys",
            SCORES + SOFTMAX + "y = p @ v",
            heads,
            {"torch": F.scaled_dot_product_attention, "Triton": triton.attention},
            {
                "scale of 63^-0.5": lambda q, k, v: attention(q, k, v, 63**-0.5),
                "last key lost": lambda q, k, v: attention(q, k[..., :-1, :], v[..., :-1, :]),
            },
        )
        yield Operator(
            f"causal attention, {length} keys",
            SCORES + CAUSAL + SOFTMAX + "y = p @ v",
            heads,
            {"torch": lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True)},
            {"mask off by one": lambda q, k, v: attention(q, k, v, diagonal=1)},
        )


def is_close(out: Any, golden: Any, **tolerance: Any) -> bool:
    try:
        torch.testing.assert_close(out.cpu(), golden.to(out.dtype), **tolerance)
    except AssertionError:
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print each run that `derived` gets wrong")
    parser.add_argument("--max-wrong", type=int, nargs=2, help="exit 1 if more right kernels fail, or more bugs pass")
    options = parser.parse_args()
    os.environ["TRITON_INTERPRET"] = "1" if options.device == "cpu" else "0"
    import triton_kernels

    torch.manual_seed(options.seed)
    # A formula cannot see this setting, so `derived` would have to be told.
    torch.backends.cudnn.allow_tf32 = False
    runs: Counter[str] = Counter()
    wrong: Counter[tuple[str, str]] = Counter()
    for operator in operators(triton_kernels):
        for dtype, draw in [(dtype, draw) for dtype in DTYPES for draw in (torch.randn, torch.rand)]:
            inputs = {name: draw(shape).to(options.device, dtype) for name, shape in operator.shapes.items()}
            golden = torch.from_numpy(specchk.evaluate(formula=operator.formula, inputs=inputs)["y"])
            for name, kernel in {**operator.right, **operator.bugs}.items():
                is_right = name in operator.right
                # The interpreter has no true bfloat16: it cuts bits off where a GPU rounds.
                if (name, dtype, options.device) == ("Triton", torch.bfloat16, "cpu"):
                    continue
                out = kernel(*(value if is_right else value.float() for value in inputs.values())).to(dtype)
                if not is_right and (out.cpu().double() - golden).norm() <= 1.5 * (golden.to(dtype) - golden).norm():
                    group = "Bugs that the output's rounding hides"
                else:
                    group = "Right kernels that fail" if is_right else "Bugs that pass"
                report = specchk.compare(out, formula=operator.formula, inputs=inputs)
                strict = specchk.compare(out, formula=operator.formula, inputs=inputs, params={"compute": "float32"})
                verdicts = [report.ok, strict.ok, is_close(out, golden), is_close(out, golden, rtol=1e-2, atol=1e-2)]
                runs[group] += 1
                wrong.update((group, rule) for rule, passed in zip(RULES, verdicts, strict=True) if passed != is_right)
                if options.verbose and report.ok != is_right and "hides" not in group:
                    print(f"{operator.name}, {name}, {dtype}, {draw.__name__}: {report.outputs[0].message}", flush=True)
    print(f"| | Runs | {' | '.join(RULES)} |\n|---|--:|--:|--:|--:|")
    for group, count in runs.items():
        print(f"| {group} | {count} | {' | '.join(str(wrong[group, rule]) for rule in RULES)} |")
    for group, limit in zip(["Right kernels that fail", "Bugs that pass"], options.max_wrong or [], strict=False):
        if wrong[group, RULES[0]] > limit:
            sys.exit(f"{group}: more than {limit}")


if __name__ == "__main__":
    main()
