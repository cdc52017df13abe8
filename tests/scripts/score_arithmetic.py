"""Scores `derived` on operators of today's models, with the arithmetic that real platforms use.

    python tests/scripts/score_arithmetic.py [--seed N] [--verbose] [--max-wrong RIGHT BUGS]

Each kernel is judged twice: by the operator's PyTorch function, and by its formula. A right kernel is eager PyTorch, a
fused kernel in float32, or an emulation of what a GPU does. A bug counts only if its errors stand out from those of all
the right kernels, which `stands_out` decides without specchk. It needs `pip install . torch`.
"""

import argparse
import inspect
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import specchk
import torch
import torch.nn.functional as F

Kernel = Callable[..., Any]
F32, F16, BF16, E4M3 = torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn


@dataclass
class Problem:
    name: str
    reference: Kernel
    formula: str
    inputs: tuple[Any, ...]
    right: dict[str, Kernel] = field(default_factory=dict)
    bugs: dict[str, Kernel] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)


def randn(dtype: torch.dtype, *shape: int, scale: float = 1, mean: float = 0) -> Any:
    return (torch.randn(shape) * scale + mean).to(dtype)


def in_float32(function: Kernel, dtype: torch.dtype | None = None, factor: float = 1) -> Kernel:
    """A fused kernel, which rounds only its result."""

    def kernel(*args: Any) -> Any:
        return (function(*(x.float() if x.is_floating_point() else x for x in args)) * factor).to(
            dtype or args[0].dtype
        )

    return kernel


def chopped(x: Any, bits: int) -> Any:
    """float32 with only this many bits of its fraction."""
    return (x.float().contiguous().view(torch.int32) >> 23 - bits << 23 - bits).view(F32)


def truncating(function: Kernel) -> Kernel:
    return lambda *args: chopped(in_float32(function, F32)(*args), 7 if args[0].dtype == BF16 else 10).to(args[0].dtype)


def in_steps(a: Any, b: Any, step: int, keep: Kernel) -> Any:
    """A product whose running total goes through `keep` after each step."""
    total = torch.zeros(len(a), b.shape[1], dtype=torch.float64)
    for left, right in zip(a.double().split(step, 1), b.double().split(step)):
        total = keep(total + left @ right).double()
    return total.float()


def one_by_one(x: Any, dtype: torch.dtype = F32) -> Any:
    total = torch.zeros_like(x[0], dtype=dtype)
    for term in x:
        total = (total.float() + term.float()).to(dtype)
    return total.float()


def welford_variance(x: Any) -> Any:
    mean, squares = torch.zeros_like(x[:, 0]), torch.zeros_like(x[:, 0])
    for count, column in enumerate(x.T, 1):
        before, mean = mean, mean + (column - mean) / count
        squares = squares + (column - before) * (column - mean)
    return squares / x.shape[1]


def tiled_attention(q: Any, k: Any, v: Any, change: Kernel, rescales: bool = True) -> Any:
    """One pass over tiles of keys. `change` gets a tile's scores and the positions of its keys."""
    top, weight, total = torch.full((*q.shape[:-1], 1), -1e30), torch.zeros(()), torch.zeros(())
    for keys in torch.arange(k.shape[-2]).split(64):
        scores = change(q.float() @ k[..., keys, :].float().mT * q.shape[-1] ** -0.5, keys) / math.log(2)
        before, top = top, torch.maximum(top, scores.amax(-1, True))
        p, shrink = (scores - top).exp2(), (before - top).exp2()
        weight = weight * shrink + p.sum(-1, True)
        total = total * (shrink if rescales else 1) + p.to(q.dtype).float() @ v[..., keys, :].float()
    return (total / weight).to(q.dtype)


def products() -> Iterator[Problem]:
    def linear(x: Any, w: Any, b: Any) -> Any:
        return F.relu(F.linear(x, w, b))

    for dtype in [F16, BF16]:
        yield Problem(
            f"linear and ReLU, {dtype}",
            linear,
            "np.maximum(x @ w.T + b, 0)",
            (randn(dtype, 48, 3072), randn(dtype, 40, 3072, scale=0.02), randn(dtype, 40)),
            {
                "rounded before the bias": lambda x, w, b: (in_float32(torch.mm)(x, w.T) + b).relu(),
                "split in 6": lambda x, w, b: (in_steps(x, w.T, 512, lambda y: y.to(x.dtype)) + b).relu().to(x.dtype),
                "truncating": lambda x, w, b: (in_steps(x, w.T, 8, lambda y: chopped(y, 22)) + b).relu().to(x.dtype),
            },
            {
                "16-bit total": lambda x, w, b: (in_steps(x, w.T, 8, lambda y: y.to(x.dtype)) + b).relu().to(x.dtype),
                "4 terms lost": in_float32(lambda x, w, b: linear(x[:, 4:], w[:, 4:], b)),
                "result truncated": truncating(linear),
            },
        )

    def product(a: Any, b: Any) -> Any:
        return a @ b

    def tf32(a: Any, b: Any) -> Any:
        return chopped(a, 10) @ chopped(b, 10)

    operands = randn(F32, 40, 700, mean=0.3), randn(F32, 700, 56)
    in_order: dict[str, Kernel] = {"in order": lambda a, b: in_steps(a, b, 1, torch.Tensor.float)}
    yield Problem("product", product, "a @ b", operands, in_order, {"TF32": tf32})
    in_bfloat16: dict[str, Kernel] = {"bfloat16": lambda a, b: a.bfloat16().float() @ b.bfloat16().float()}
    yield Problem("product with TF32", product, "a @ b", operands, {"TF32": tf32}, in_bfloat16, {"operands": "tf32"})

    def scaled(a: Any, b: Any, rows: Any) -> Any:
        return (a.float() @ b.float() * rows).to(F16)

    yield Problem(
        "float8 product with row scales",
        scaled,
        "(a.astype(np.float32) @ b.astype(np.float32) * rows).astype(np.float16)",
        (randn(E4M3, 32, 2048, scale=20), randn(E4M3, 2048, 48, scale=20), torch.rand(32, 1) * 1e-4 + 1e-5),
        {"14 bits": lambda a, b, rows: (in_steps(a, b, 32, lambda y: chopped(y, 13)) * rows).to(F16)},
        {
            "2% high": lambda a, b, rows: scaled(a, b, rows * 1.02),
            "tile lost": lambda a, b, r: scaled(a[:, 32:], b[32:], r),
        },
    )

    def dequantised(x: Any, codes: Any, scales: Any) -> Any:
        return x @ ((codes.to(x.dtype) - 8) * scales.repeat_interleave(64, 0))

    yield Problem(
        "product with 4-bit weights",
        dequantised,
        "x @ ((codes.astype(x.dtype) - 8) * np.repeat(scales, 64, axis=0))",
        (randn(F16, 16, 512), torch.randint(16, (512, 64), dtype=torch.int8), torch.rand(8, 64).to(F16) / 50),
        bugs={"one group's scale": lambda x, codes, scales: dequantised(x, codes, scales[[0, 1, 2, 3, 4, 5, 6, 6]])},
    )

    def depthwise(x: Any, w: Any) -> Any:
        return F.silu(F.conv1d(F.pad(x, (3, 0)), w[:, None], groups=len(w)))

    yield Problem(
        "causal convolution",
        depthwise,
        "p = np.pad(x, ((0, 0), (0, 0), (3, 0)))\nh = sum(p[..., i:i + 200] * w[:, i, None] for i in range(4))\n"
        "y = h / (1 + np.exp(-h))",
        (randn(BF16, 2, 32, 200), randn(BF16, 32, 4, scale=0.5)),
        bugs={"stale padding": in_float32(lambda x, w: depthwise(torch.cat([x[..., -1:], x], -1), w)[..., 1:])},
    )


def reductions() -> Iterator[Problem]:
    def variance(x: Any) -> Any:
        return (x - x.mean(-1, keepdim=True)).square().mean(-1)

    yield Problem(
        "variance with a large mean",
        variance,
        "x.var(-1)",
        (randn(F32, 96, 600, mean=200),),
        {"Welford": welford_variance, "torch.var": lambda x: x.var(-1, correction=0)},
        {"one pass": lambda x: x.square().mean(-1) - x.mean(-1).square(), "N - 1": lambda x: x.var(-1)},
    )

    def group_norm(x: Any, w: Any) -> Any:
        return F.group_norm(x, 4, w)

    for dtype in [F32, BF16]:
        yield Problem(
            f"group norm, {dtype}",
            group_norm,
            "g = x.reshape(6, 4, -1)\nc = g - g.mean(-1, keepdims=True)\n"
            "y = (c / np.sqrt((c * c).mean(-1, keepdims=True) + 1e-5)).reshape(x.shape) * w[:, None]",
            (randn(dtype, 6, 16, 50, mean=0.1, scale=0.05), randn(dtype, 16, mean=1, scale=0.3)),
            bugs={"epsilon of 1e-4": in_float32(lambda x, w: F.group_norm(x, 4, w, eps=1e-4))},
        )

    def norm_dx(x: Any, dy: Any, centres: bool = True) -> Any:
        r = (x.var(-1, keepdim=True, correction=0) + 1e-5).rsqrt()
        unit = (x - x.mean(-1, True)) * r
        return r * (dy - dy.mean(-1, True) * centres - unit * (dy * unit).mean(-1, True))

    def by_autograd(x: Any, dy: Any) -> Any:
        x = x.clone().requires_grad_()
        return torch.autograd.grad(F.layer_norm(x, x.shape[1:]), x, dy)[0]

    yield Problem(
        "layer norm's gradient",
        by_autograd,
        "r = 1 / np.sqrt(x.var(-1, keepdims=True) + 1e-5)\nu = (x - x.mean(-1, keepdims=True)) * r\n"
        "y = r * (dy - dy.mean(-1, keepdims=True) - u * (dy * u).mean(-1, keepdims=True))",
        (randn(F16, 48, 384), randn(F16, 48, 384)),
        {"eager steps": norm_dx},
        {"mean lost": in_float32(lambda x, dy: norm_dx(x, dy, False))},
    )
    yield Problem(
        "a bias's gradient",
        lambda dy: dy.sum(0),
        "dy.sum(0)",
        (randn(BF16, 3000, 96, mean=0.1),),
        {"in order": in_float32(one_by_one)},
        {"16-bit total": lambda dy: one_by_one(dy, BF16).to(BF16), "32 rows lost": lambda dy: dy[32:].sum(0)},
    )
    yield Problem(
        "sum of equal terms",
        lambda x: x.sum(0),
        "x.sum(0)",
        (torch.rand(1, 80).expand(20000, 80).contiguous(),),
        {"in order": one_by_one},
        {"1% of the rows lost": lambda x: x[200:].sum(0)},
    )

    def scattered(rows: Any, index: Any) -> Any:
        return torch.zeros(20, 32).index_add(0, index, rows)

    yield Problem(
        "scatter",
        scattered,
        "y = np.zeros((20, 32), np.float32)\nnp.add.at(y, index, rows)",
        (randn(F32, 5000, 32, mean=1), (torch.rand(5000) ** 4 * 20).long()),
        {"reversed": lambda rows, index: scattered(rows.flip(0), index.flip(0))},
        {"one update lost": lambda rows, index: scattered(rows[1:], index[1:])},
    )

    def divergence(x: Any, t: Any) -> Any:
        return F.kl_div(x.log_softmax(-1), t.log_softmax(-1), reduction="none", log_target=True).sum(-1)

    yield Problem(
        "KL divergence",
        divergence,
        "a = x - np.log(np.exp(x).sum(-1, keepdims=True))\nb = t - np.log(np.exp(t).sum(-1, keepdims=True))\n"
        "y = (np.exp(b) * (b - a)).sum(-1)",
        (randn(F16, 128, 700), randn(F16, 128, 700)),
        bugs={"tail lost": in_float32(lambda x, t: divergence(x[:, :640], t[:, :640]))},
    )


def attention() -> Iterator[Problem]:
    rows = torch.arange(192)[:, None]

    def window(scores: Any, keys: Any, width: int = 48) -> Any:
        return scores.masked_fill((keys > rows) | (keys <= rows - width), -math.inf)

    def capped(scores: Any, keys: Any, cap: float = 5) -> Any:
        return (scores / cap).tanh() * cap

    def sloped(scores: Any, keys: Any, slope: float = 0.125) -> Any:
        return scores - slope * (keys - rows).abs()

    def plain(change: Kernel) -> Kernel:
        return lambda q, k, v: change(q @ k.mT / 8, rows.T).softmax(-1).to(v.dtype) @ v

    def tiled(change: Kernel, *more: float, rescales: bool = True) -> Kernel:
        return lambda q, k, v: tiled_attention(q, k, v, lambda s, keys: change(s, keys, *more), rescales)

    for change, wrong, line in [
        (window, 49, "np.where((j > i) | (j <= i - 48), -np.inf, s)"),
        (capped, 6, "np.tanh(s / 5) * 5"),
        (sloped, 0.135, "s - 0.125 * np.abs(j - i)"),
    ]:
        for dtype in [F32, F16, BF16]:
            yield Problem(
                f"{change.__name__} attention, {dtype}",
                plain(change),
                f"s = q @ k.mT / 8\nj = np.arange(192)\ni = j[:, None]\ns = {line}\n"
                "e = np.exp(s - s.max(-1, keepdims=True))\ny = e / e.sum(-1, keepdims=True) @ v",
                tuple(randn(dtype, 3, 192, 64, scale=1.3) for _ in "qkv"),
                {"tiled": tiled(change)},
                {
                    "wrong constant": tiled(change, wrong),
                    **({"not rescaled": tiled(change, rescales=False)} if dtype == BF16 else {}),
                },
            )


def elementwise() -> Iterator[Problem]:
    def mish(x: Any) -> Any:
        return F.mish(x)

    for dtype in [F32, F16]:
        yield Problem(
            f"Mish, {dtype}",
            mish,
            "x * np.tanh(np.log1p(np.exp(x)))",
            (randn(dtype, 40, 500, scale=2),),
            {"by a sigmoid": in_float32(lambda x: x * (2 * (2 * (1 + x.exp()).log()).sigmoid() - 1))},
            {"threshold of 2": in_float32(lambda x: x * F.softplus(x, threshold=2).tanh())},
        )

    def geglu(gate: Any, up: Any) -> Any:
        return F.gelu(gate.float()).to(up.dtype) * up

    yield Problem(
        "GeGLU",
        geglu,
        "gate * (1 + np.erf(gate / np.sqrt(2))) / 2 * up",
        (randn(BF16, 32, 700, scale=2), randn(BF16, 32, 700)),
        {"eager steps": lambda gate, up: gate * 0.5 * (1 + (gate * 0.5**0.5).erf()) * up},
        {"1% low": in_float32(geglu, factor=0.99), "result truncated": truncating(geglu)},
    )

    def adam(p: Any, m: Any, v: Any, epsilon: float = 1e-8) -> Any:
        return p - 0.1 * m / (v.sqrt() + epsilon)

    yield Problem(
        "Adam's step",
        lambda p, m, v: adam(p, m, v),
        "p - 0.1 * m / (np.sqrt(v) + 1e-8)",
        (randn(F32, 5000), randn(F32, 5000, scale=1e-3), torch.rand(5000) * 1e-6),
        {"reciprocal": lambda p, m, v: p.addcmul(m, (v.sqrt() + 1e-8).reciprocal(), value=-0.1)},
        {
            "epsilon of 1e-6": lambda p, m, v: adam(p, m, v, 1e-6),
            "in float16": lambda p, m, v: adam(p, m, v).half().float(),
        },
    )

    def to_float8(x: Any, top: float = 448) -> Any:
        return (x.float() * (top / x.float().abs().amax(-1, True))).clamp(-448, 448).to(E4M3)

    yield Problem(
        "quantising to float8",
        lambda x: to_float8(x),
        "h = x.astype(np.float32)\ny = (h / (np.abs(h).max(-1, keepdims=True) / 448)).astype(np.float8_e4m3fn)",
        (randn(BF16, 96, 128),),
        {"by dividing": lambda x: (x.float() / (x.float().abs().amax(-1, True) / 448)).to(E4M3)},
        {"2% low": lambda x: to_float8(x, 439)},
    )

    def to_uint8(x: Any, whole: Kernel = torch.round) -> Any:
        low, high = x.aminmax(dim=-1, keepdim=True)
        return whole((x - low) / ((high - low) / 255)).to(torch.uint8)

    yield Problem(
        "quantising to uint8",
        lambda x: to_uint8(x),
        "low = x.min(-1, keepdims=True)\ny = np.rint((x - low) / ((x.max(-1, keepdims=True) - low) / 255)).astype(np.uint8)",
        (randn(F32, 300, 256),),
        {"in float64": lambda x: to_uint8(x.double())},
        {"rounded down": lambda x: to_uint8(x, torch.floor)},
    )


def chains() -> Iterator[Problem]:
    def scan(decay: Any, x: Any, state: torch.dtype = F32) -> Any:
        h, states = torch.zeros(x.shape[1]), []
        for a, b in zip(decay.float(), x.float()):
            h = (a * h + b).to(state).float()
            states.append(h)
        return torch.stack(states).to(x.dtype)

    yield Problem(
        "scan with a float32 state",
        lambda decay, x: scan(decay, x),
        "h = np.zeros(48, np.float32)\nstates = []\nfor t in range(600):\n"
        "    h = decay[t].astype(np.float32) * h + x[t].astype(np.float32)\n    states.append(h)\n"
        "y = np.stack(states).astype(x.dtype)",
        ((1 - torch.rand(600, 48) / 100).to(BF16), randn(BF16, 600, 48)),
        bugs={"bfloat16 state": lambda decay, x: scan(decay, x, BF16)},
    )

    def stack(x: Any, w: Any, last: Kernel = F.silu) -> Any:
        for number, layer in enumerate(w):
            x = x + (last if number == 4 else F.silu)(F.rms_norm(x, x.shape[1:], eps=1e-6) @ layer)
        return x

    for dtype in [F16, BF16]:
        yield Problem(
            f"six layers, {dtype}",
            lambda x, w: stack(x, w),
            "y = x\nfor layer in w:\n    h = y / np.sqrt((y * y).mean(-1, keepdims=True) + 1e-6) @ layer\n"
            "    y = y + h / (1 + np.exp(-h))",
            (randn(dtype, 24, 160), randn(dtype, 6, 160, 160, scale=0.1)),
            bugs={"GELU in one": lambda x, w: stack(x, w, F.gelu), "zeros": lambda x, w: x * 0},
        )

    def route(x: Any, w: Any) -> Any:
        return (x @ w).sigmoid().topk(4).indices

    yield Problem(
        "experts",
        route,
        "np.argsort(-1 / (1 + np.exp(-(x @ w))), -1)[:, :4]",
        (randn(BF16, 400, 96), randn(BF16, 96, 32, scale=0.1)),
        bugs={"last one lost": lambda x, w: route(x, w[:, :-1]), "reversed": lambda x, w: route(x, w).flip(1)},
    )


def stands_out(bug: Any, rights: list[Any], truth: Any) -> bool:
    """Whether its root-mean-square error, its largest error or its bias is several times that of every right kernel."""

    def figures(out: Any) -> Any:
        error = out.double() - truth
        noise = error.norm() * truth.norm() / error.numel() ** 0.5
        return torch.stack([error.norm() / 3, error.abs().max() / 5, (error * truth).sum().abs() / 5]), noise

    ours, noise = figures(bug)
    theirs = torch.stack([figures(right)[0] for right in rights]).amax(0) * torch.tensor([3, 5, 5])
    is_larger = ours > theirs
    return bool(is_larger[:2].any() or is_larger[2] and ours[2] > 2 * noise)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="name each wrong verdict")
    parser.add_argument("--max-wrong", type=int, nargs=2, default=[sys.maxsize] * 2, metavar=("RIGHT", "BUGS"))
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    counts, wrong = [0, 0], {"reference": [0, 0], "formula": [0, 0]}
    for problem in [own for group in (products, reductions, attention, elementwise, chains) for own in group()]:
        inputs, named = problem.inputs, dict(zip(inspect.signature(problem.reference).parameters, problem.inputs))
        eager = problem.reference(*inputs)
        rights = {"eager": eager, **{name: kernel(*inputs) for name, kernel in problem.right.items()}}
        if inputs[0].dtype in (F16, BF16) and "state" not in problem.name:
            rights["fused"] = in_float32(lambda *x, own=problem: own.reference(*x).float(), eager.dtype)(*inputs)
        truth = torch.from_numpy(specchk.evaluate(formula=problem.formula, inputs=named)["y"]).double()
        bugs = {name: kernel(*inputs) for name, kernel in problem.bugs.items()}
        is_index = eager.dtype == torch.int64
        bugs = {name: out for name, out in bugs.items() if is_index or stands_out(out, list(rights.values()), truth)}
        for is_bug, outputs in enumerate([rights, bugs]):
            counts[is_bug] += len(outputs)
            for (name, out), route in ((item, route) for item in outputs.items() for route in wrong):
                given = {route: getattr(problem, route), "inputs": inputs if route == "reference" else named}
                try:
                    text = str(specchk.compare(out, params=problem.params, **given))
                except specchk.Error as error:
                    text = str(error)
                if not text.startswith("FAIL" if is_bug else "PASS"):
                    wrong[route][is_bug] += 1
                    if options.verbose:
                        print(f"{problem.name}, {name}, by the {route}: {text.splitlines()[0]}")
    print("| Judged by | Right kernels that do not pass | Bugs that do not fail |\n|---|--:|--:|")
    for route, (right, bugs_passed) in wrong.items():
        print(f"| The {route} | {right} of {counts[0]} | {bugs_passed} of {counts[1]} |")
    return any(count > most for own in wrong.values() for count, most in zip(own, options.max_wrong))


if __name__ == "__main__":
    sys.exit(main())
