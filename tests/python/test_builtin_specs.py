"""Each spec in `src/commands/builtin_specs` passes a PyTorch kernel for its operator, and fails that kernel with a mistake."""

from pathlib import Path

import pytest
import specchk

torch = pytest.importorskip("torch")
F = torch.nn.functional

FOLDER = Path(__file__).resolve().parents[2] / "src" / "commands" / "builtin_specs"
KERNELS = {}


def kernel(function):
    """Makes a function the kernel of the spec that has its name."""
    KERNELS[function.__name__] = function
    return function


@kernel
def rms_norm(x, weight, eps):
    return F.rms_norm(x.float(), weight.shape, weight.float(), eps).to(x.dtype)


@kernel
def add_rms_norm(x, residual, weight, eps):
    total = x.float() + residual.float()
    return rms_norm(total, weight, eps).to(x.dtype), total.to(x.dtype)


@kernel
def layer_norm(x, weight, bias, eps):
    return F.layer_norm(x.float(), weight.shape, weight.float(), bias.float(), eps).to(x.dtype)


@kernel
def group_norm(x, weight, bias, groups, eps):
    # F.group_norm refuses a group of one value. It also folds the weight into the bias, so an infinity becomes NaN.
    normal = torch.group_norm(x.float().contiguous(), groups, eps=eps)
    return (normal * weight.float()[:, None, None] + bias.float()[:, None, None]).to(x.dtype)


@kernel
def rope(x, cos, sin):
    turned = torch.complex(*x.float().chunk(2, dim=-1)) * torch.complex(cos, sin)[:, None]
    return torch.cat([turned.real, turned.imag], dim=-1).to(x.dtype)


@kernel
def swiglu(gate, up):
    return (F.silu(gate.float()) * up.float()).to(gate.dtype)


@kernel
def geglu(gate, up):
    return (F.gelu(gate.float(), approximate="tanh") * up.float()).to(gate.dtype)


@kernel
def gelu(x, approximate):
    # F.gelu may give NaN for infinity, and overflow just below it. Above 10, the result rounds to x.
    return torch.where(x > 10, x, F.gelu(x.float(), approximate=approximate).to(x.dtype))


@kernel
def softmax(x):
    return F.softmax(x.float(), dim=-1).to(x.dtype)


@kernel
def log_softmax(x):
    return F.log_softmax(x.float(), dim=-1).to(x.dtype)


@kernel
def cross_entropy(logits, target):
    return F.cross_entropy(logits.float(), target, reduction="none")


@kernel
def attention(q, k, v, is_causal=False):
    dtype, q, k, v = q.dtype, q.float(), k.float(), v.float()
    if all(tensor.abs().max() < 1e15 for tensor in (q, k, v)):
        return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal, enable_gqa=True).to(dtype)
    # The fused function loses some NaNs, gives 0 where all scores are -inf, and can overflow before it divides.
    k, v = (tensor.repeat_interleave(q.shape[-3] // k.shape[-3], dim=-3) for tensor in (k, v))
    scores = q @ k.mT / q.shape[-1] ** 0.5
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    return (scores.softmax(dim=-1) @ v).to(dtype)


@kernel
def causal_attention(q, k, v):
    return attention(q, k, v, is_causal=True)


@kernel
def grouped_attention(q, k, v):
    return attention(q, k, v)


@kernel
def paged_attention(q, k_cache, v_cache, page_table, lengths):
    rows, page_size = [], k_cache.shape[1]
    for query, pages, length in zip(q, page_table, lengths, strict=True):
        tokens = torch.arange(length)
        k, v = (cache[pages[tokens // page_size], tokens % page_size].transpose(0, 1) for cache in (k_cache, v_cache))
        rows.append(attention(query[:, None], k, v)[:, 0])
    return torch.stack(rows)


@kernel
def quantize_int8(x):
    scale = x.float().abs().amax(dim=-1).clamp(min=1e-10) / 127
    return (x.float() / scale[:, None]).round().clamp(-127, 127).to(torch.int8), scale


@kernel
def quantize_fp8(x):
    largest = torch.finfo(torch.float8_e4m3fn).max
    scale = x.float().unfold(1, 128, 128).abs().amax(dim=-1).clamp(min=1e-10) / largest
    y = x.float() / scale.repeat_interleave(128, dim=1)
    return y.clamp(-largest, largest).to(torch.float8_e4m3fn), scale


@kernel
def int8_matmul(a, b, a_scale, b_scale):
    return ((a.int() @ b.int()) * torch.outer(a_scale, b_scale)).bfloat16()


@kernel
def int4_matmul(x, packed, scales, group_size):
    column = torch.arange(x.shape[1])
    codes = (packed[:, column // 2] >> (column % 2 * 4)) & 15
    return F.linear(x.float(), (codes - 8) * scales.float()[:, column // group_size]).to(x.dtype)


@kernel
def matmul(a, b):
    return (a.float() @ b.float()).to(a.dtype)


@kernel
def top_k_routing(logits, k):
    best, experts = logits.float().topk(k)
    return best.softmax(dim=-1), experts.int()


@kernel
def cumsum(x):
    return x.float().cumsum(dim=-1).to(x.dtype)


@kernel
def linear_scan(x, gate):
    # A parallel scan, so the steps come in another order than the formula's.
    h, decay, step = x.float(), gate.float(), 1
    while step < x.shape[1]:
        h = torch.cat([h[:, :step], h[:, step:] + decay[:, step:] * h[:, :-step]], dim=1)
        decay = torch.cat([decay[:, :step], decay[:, step:] * decay[:, :-step]], dim=1)
        step *= 2
    return h.to(x.dtype, copy=True)


@kernel
def embedding(table, ids):
    return F.embedding(ids, table)


def test_each_spec_has_a_kernel():
    assert {path.stem for path in FOLDER.iterdir()} == set(KERNELS)


@pytest.mark.parametrize("name", KERNELS)
def test_a_spec_starts_with_a_short_summary(name):
    line = (FOLDER / f"{name}.yaml").read_text().splitlines()[0]
    assert line.startswith("# ") and len(line) <= 70


@pytest.mark.parametrize("name", KERNELS)
def test_a_right_kernel_passes(name):
    specchk.run(FOLDER / f"{name}.yaml", KERNELS[name], device="cpu").raise_if_failed()


@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_first_result_fails(name):
    def wrong(**arguments):
        results = KERNELS[name](**arguments)
        first, *rest = results if isinstance(results, tuple) else [results]
        return ((first.float() * 1.05).to(first.dtype) if first.is_floating_point() else first + 1, *rest)

    report = specchk.run(FOLDER / f"{name}.yaml", wrong, device="cpu", count=10, shrink=False)
    assert report.verdict == "fail"
