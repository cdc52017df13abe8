"""Bugs in attention and rotary embeddings."""

import math
from typing import Any

import numpy as np
import torch

from .common import (
    BF16_FIRST,
    FP16_FIRST,
    FP32_FIRST,
    Bug,
    Kernel,
    Tensor,
    agree,
    gradients_agree,
    load,
    require,
    require_writable,
    rounded,
)

KEYS_PER_TILE = 32
SOFTCAPS = [0.0, 50.0]
# The report counts about this share of tokens whose stores land in the wrong order.
RACE_ODDS = 30 / 4096
# The scheduler has its own generator, because seeding PyTorch does not make a race repeat.
SCHEDULER = np.random.default_rng()


def angles(tokens: int, half: int, dtype: Any) -> tuple[Tensor, Tensor]:
    theta = torch.arange(tokens)[:, None] * 10000.0 ** (-torch.arange(half) / half)
    return theta.cos().to(dtype), theta.sin().to(dtype)


def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor, *, bug: bool) -> Any:
    require(q.shape == k.shape and q.shape[-1] == 2 * cos.shape[-1], "the shapes do not match")
    require_writable(q, k)
    c, s = load(cos)[:, None], load(sin)[:, None]
    q0, q1 = load(q).chunk(2, -1)
    k0, k1 = load(k).chunk(2, -1)
    q_low, q_high = q0 * c - q1 * s, q1 * c + q0 * s
    k_low, k_high = k0 * c - k1 * s, k1 * c + k0 * s
    if bug:
        q_high, k_low = k_high, q_low
    return q.copy_(torch.cat([q_low, q_high], -1)), k.copy_(torch.cat([k_low, k_high], -1))


def rope_reference(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Any:
    def rotate(x: Tensor) -> Tensor:
        low, high = x.float().chunk(2, -1)
        c, s = cos.float()[:, None], sin.float()[:, None]
        return torch.cat([low * c - high * s, high * c + low * s], -1)

    new_q, new_k = rotate(q), rotate(k)
    return q.copy_(new_q), k.copy_(new_k)


def rope_inputs(T: int = 32, H: int = 4, half: int = 32, dtype: Any = FP16_FIRST) -> tuple[Any, ...]:
    return torch.randn(T, H, 2 * half, dtype=dtype), torch.randn(T, H, 2 * half, dtype=dtype), *angles(T, half, dtype)


def rope_witness(kernel: Kernel) -> None:
    agree(kernel, rope_reference, rope_inputs(dtype=torch.float32))


def partial_rope(kv: Tensor, cos: Tensor, sin: Tensor, *, bug: bool) -> Tensor:
    plain = kv.shape[1] - 2 * cos.shape[1]
    require(plain >= 0, "the rotary part is wider than the row")
    even, odd = load(kv[:, plain::2]), load(kv[:, plain + 1 :: 2])
    out = torch.empty(kv.shape, dtype=kv.dtype)
    out[:, :plain] = kv[:, :plain]
    out[:, plain::2] = even * load(cos) - odd * load(sin)
    out[:, plain + 1 :: 2] = odd * load(cos) + even * load(sin)
    if bug:
        late = torch.from_numpy(SCHEDULER.random(len(kv)) < RACE_ODDS)
        out[late] = kv[late]
    return out


def partial_rope_reference(kv: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    plain = kv.shape[1] - 2 * cos.shape[1]
    even, odd, c, s = kv[:, plain::2].float(), kv[:, plain + 1 :: 2].float(), cos.float(), sin.float()
    turned = torch.stack([even * c - odd * s, odd * c + even * s], -1).flatten(1)
    return torch.cat([kv[:, :plain], turned.to(kv.dtype)], -1)


def partial_rope_inputs(T: int = 16, plain: int = 448, half: int = 32, dtype: Any = BF16_FIRST) -> tuple[Any, ...]:
    return torch.randn(T, plain + 2 * half, dtype=dtype), *angles(T, half, torch.float32)


def partial_rope_witness(kernel: Kernel) -> None:
    agree(kernel, partial_rope_reference, partial_rope_inputs(T=4096, dtype=torch.bfloat16), 2e-2)


def decode_scores(q: Tensor, k: Tensor) -> Tensor:
    return torch.einsum("bhd,bhsd->bhs", q, k) / math.sqrt(q.shape[-1])


def decode_mix(scores: Tensor, v: Tensor) -> Tensor:
    return torch.einsum("bhs,bhsd->bhd", scores.softmax(-1), v)


def decode_tensors(B: int, H: int, S: int, D: int, dtype: Any) -> tuple[Tensor, ...]:
    return tuple(torch.randn(shape, dtype=dtype) for shape in [(B, H, D), (B, H, S, D), (B, H, S, D)])


def window_decode(q: Tensor, k: Tensor, v: Tensor, window: int, *, bug: bool) -> Tensor:
    require(window >= 1, "the window is empty")
    length = k.shape[2]
    first = max(length - window, 0)
    start = first - first % KEYS_PER_TILE
    expired = torch.arange(start, length) < first
    scores = decode_scores(load(q), load(k[:, :, start:])).masked_fill(expired, -math.inf)
    values = load(v[:, :, start:])
    if not bug:
        values = values.masked_fill(expired[:, None], 0)
    return rounded(decode_mix(scores, values), q.dtype)


def window_decode_reference(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    return decode_mix(decode_scores(q.float(), k[:, :, -window:].float()), v[:, :, -window:].float()).to(q.dtype)


def window_decode_inputs(
    B: int = 2, H: int = 4, S: int = 256, D: int = 64, window: int = 128, dtype: Any = BF16_FIRST
) -> tuple[Any, ...]:
    return *decode_tensors(B, H, S, D, dtype), window


def window_decode_witness(kernel: Kernel) -> None:
    q, k, v, window = window_decode_inputs(S=150, dtype=torch.bfloat16)
    # A cache block that has left the window is freed, and then it may hold anything.
    v[:, :, :16] = math.nan
    agree(kernel, window_decode_reference, (q, k, v, window), 2e-2)


def softcap_decode(q: Tensor, k: Tensor, v: Tensor, softcap: float, *, bug: bool) -> Tensor:
    cap = 0.0 if bug else softcap
    scores = decode_scores(load(q), load(k))
    if cap > 0:
        scores = cap * torch.tanh(scores / cap)
    return rounded(decode_mix(scores, load(v)), q.dtype)


def softcap_decode_reference(q: Tensor, k: Tensor, v: Tensor, softcap: float) -> Tensor:
    scores = decode_scores(q.float(), k.float())
    if softcap > 0:
        scores = softcap * torch.tanh(scores / softcap)
    return decode_mix(scores, v.float()).to(q.dtype)


def softcap_decode_inputs(
    B: int = 2, H: int = 4, S: int = 128, D: int = 64, softcap: Any = SOFTCAPS, dtype: Any = FP16_FIRST
) -> tuple[Any, ...]:
    return *decode_tensors(B, H, S, D, dtype), softcap


def softcap_decode_witness(kernel: Kernel) -> None:
    q, k, v, softcap = softcap_decode_inputs(softcap=50.0, dtype=torch.float16)
    # The logits of a trained model come much nearer to the cap than those of unit noise.
    agree(kernel, softcap_decode_reference, (q * 10, k, v, softcap), 5e-3)


def linear_attention(q: Tensor, k: Tensor, v: Tensor, *, bug: bool) -> Tensor:
    queries, keys = load(q), load(k)
    state = (keys[..., None] * load(v)[..., None, :]).cumsum(1)
    key_sum = (keys.detach() if bug else keys).cumsum(1)
    norm = (queries * key_sum).sum(-1, keepdim=True) + 1e-10
    return rounded((queries[..., None] * state).sum(-2) / norm, v.dtype)


def linear_attention_reference(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    queries, keys = q.float(), k.float()
    state = (keys[..., None] * v.float()[..., None, :]).cumsum(1)
    norm = (queries * keys.cumsum(1)).sum(-1, keepdim=True) + 1e-10
    return ((queries[..., None] * state).sum(-2) / norm).to(v.dtype)


def linear_attention_inputs(
    B: int = 2, T: int = 64, H: int = 2, K: int = 16, V: int = 16, dtype: Any = FP32_FIRST
) -> tuple[Any, ...]:
    # The feature map keeps queries and keys positive, so that the norm stays away from zero.
    q, k = (torch.randn(B, T, H, K).sigmoid().to(dtype).requires_grad_() for _ in range(2))
    return q, k, torch.randn(B, T, H, V, dtype=dtype, requires_grad=True)


def linear_attention_witness(kernel: Kernel) -> None:
    gradients_agree(kernel, linear_attention_reference, linear_attention_inputs(K=8, V=8, dtype=torch.float32))


BUGS = [
    Bug(
        name="rope_crosses_q_and_k",
        source="https://github.com/hpcaitech/ColossalAI/pull/6429",
        story="The upper half of the query is rotated from the key, and the lower half of the key from the query.",
        trigger="any",
        kernel=rope,
        reference=rope_reference,
        inputs=rope_inputs,
        witness=rope_witness,
    ),
    Bug(
        name="partial_rope_stores_race",
        source="https://github.com/vllm-project/vllm/issues/52415",
        story="A copy of the whole row and the store of its rotated part are unordered, so the copy sometimes wins.",
        trigger="race",
        kernel=partial_rope,
        reference=partial_rope_reference,
        inputs=partial_rope_inputs,
        witness=partial_rope_witness,
    ),
    Bug(
        name="window_decode_reads_expired_values",
        source="https://github.com/vllm-project/vllm/pull/30887",
        story="Values just before the window get a weight of zero but are still multiplied in, so a NaN there spreads.",
        trigger="non_finite",
        kernel=window_decode,
        reference=window_decode_reference,
        inputs=window_decode_inputs,
        witness=window_decode_witness,
    ),
    Bug(
        name="decode_drops_softcap",
        source="https://github.com/vllm-project/vllm-metal/issues/665",
        story="The launcher always turns the cap on the logits off, whatever the caller asked for.",
        trigger="attribute",
        kernel=softcap_decode,
        reference=softcap_decode_reference,
        inputs=softcap_decode_inputs,
        witness=softcap_decode_witness,
    ),
    Bug(
        name="linear_attention_norm_has_no_gradient",
        source="https://github.com/fla-org/flash-linear-attention/pull/875",
        story="The running sum of keys in the denominator is hidden from autograd, so the key gradient lacks a term.",
        trigger="gradient",
        kernel=linear_attention,
        reference=linear_attention_reference,
        inputs=linear_attention_inputs,
        witness=linear_attention_witness,
    ),
]
