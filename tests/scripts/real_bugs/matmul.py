"""Bugs in matrix products, quantisation and mixtures of experts."""

from typing import Any

import torch

from .common import (
    BF16_FIRST,
    FP16_FIRST,
    FP32_FIRST,
    Bug,
    Kernel,
    Tensor,
    agree,
    close,
    load,
    peek,
    require,
    require_writable,
    rounded,
)

FP8 = torch.float8_e4m3fn
FP8_MAX = 448.0
TILE = 64
TUNING_RUNS = 2
SCALINGS = ["tensor", "row"]
TOP_KS = [2, 4, 8]

tuned: set[tuple[Any, ...]] = set()


def scaled_mm(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, *, bug: bool) -> Tensor:
    def spread(scale: Tensor, count: int) -> Tensor:
        require(scale.shape in [(1,), (count,)], "a scale is for the whole tensor or for each row")
        step = scale.stride(0) if bug or len(scale) > 1 else 0
        return load(peek(scale, torch.arange(count) * step))

    return rounded((load(a) @ load(b)) * spread(scale_a, len(a))[:, None] * spread(scale_b, b.shape[1]), torch.bfloat16)


def scaled_mm_reference(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor) -> Tensor:
    return ((a.float() @ b.float()) * scale_a[:, None] * scale_b).to(torch.bfloat16)


def scaled_mm_inputs(M: int = 64, N: int = 64, K: int = 128, scaling: Any = SCALINGS) -> tuple[Any, ...]:
    scales = (torch.rand(count if scaling == "row" else 1) + 0.5 for count in (M, N))
    return torch.randn(M, K).to(FP8), torch.randn(K, N).to(FP8), *scales


def scaled_mm_witness(kernel: Kernel) -> None:
    a, b, scale_a, scale_b = scaled_mm_inputs(16, 32, 32, "row")
    # Slices have known neighbours, so the outcome does not depend on the allocator.
    agree(kernel, scaled_mm_reference, (a, b, scale_a[:1], scale_b[:1]), 2e-2)


def addmm(c: Tensor, a: Tensor, b: Tensor, *, bug: bool) -> Tensor:
    require_writable(c)
    product = load(a) @ load(b)
    key = (*a.shape, b.shape[1], a.dtype)
    if bug and key not in tuned:
        tuned.add(key)
        for _ in range(TUNING_RUNS):
            c.copy_(load(c) + product)
    return c.copy_(load(c) + product)


def addmm_reference(c: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return c.copy_(c.float() + a.float() @ b.float())


def addmm_inputs(M: int = 128, N: int = 128, K: int = 64, dtype: Any = FP16_FIRST) -> tuple[Any, ...]:
    return torch.randn(M, N, dtype=dtype), torch.randn(M, K, dtype=dtype), torch.randn(K, N, dtype=dtype)


def addmm_witness(kernel: Kernel) -> None:
    # Only the first call with a shape is tuned, so this starts as a new process would.
    tuned.clear()
    agree(kernel, addmm_reference, addmm_inputs(dtype=torch.float16), 5e-3)


def expert_gemm(x: Tensor, weight: Tensor, *, bug: bool) -> Tensor:
    experts, rows, _ = x.shape
    columns = weight.shape[2]
    out = torch.empty(experts, rows, columns, dtype=x.dtype)
    down, across = experts * -(-rows // TILE), -(-columns // TILE)
    program = torch.arange(down * across)
    tile_row, tile_column = program % (across if bug else down), program // down
    # A program past the last row of tiles returns at once.
    live = tile_row < down
    visited = torch.zeros(down, across, dtype=torch.bool)
    visited[tile_row[live], tile_column[live]] = True
    written = visited.view(experts, -1, across)[:, torch.arange(rows) // TILE][:, :, torch.arange(columns) // TILE]
    out[written] = (load(x) @ load(weight))[written].to(x.dtype)
    return out


def expert_gemm_reference(x: Tensor, weight: Tensor) -> Tensor:
    return torch.bmm(x.float(), weight.float()).to(x.dtype)


def expert_gemm_inputs(E: int = 8, M: int = 16, N: int = 128, K: int = 64, dtype: Any = FP16_FIRST) -> tuple[Any, ...]:
    return torch.randn(E, M, K, dtype=dtype), torch.randn(E, K, N, dtype=dtype)


def expert_gemm_witness(kernel: Kernel) -> None:
    # A recycled buffer could hold the right answer from an earlier run, but not for two different inputs.
    for _ in range(2):
        agree(kernel, expert_gemm_reference, expert_gemm_inputs(dtype=torch.float16), 5e-3)


def route(logits: Tensor, bias: Tensor, k: int, *, bug: bool) -> Any:
    experts = logits.shape[1]
    require(1 <= k <= experts, "there are too few experts")
    scores = load(logits).softmax(-1)
    biased, ids = (scores + load(bias)).topk(k)
    weights = biased if bug and (experts, k) == (128, 8) else scores.gather(1, ids)
    return rounded(weights, torch.float32), rounded(ids, torch.int32)


def route_reference(logits: Tensor, bias: Tensor, k: int) -> Any:
    scores = logits.float().softmax(-1)
    ids = (scores + bias.float()).topk(k).indices
    return scores.gather(1, ids), ids.int()


def route_inputs(T: int = 32, E: int = 64, k: Any = TOP_KS, dtype: Any = FP32_FIRST) -> tuple[Any, ...]:
    require(k <= E, "there are too few experts")
    return torch.randn(T, E, dtype=dtype), torch.randn(E), k


def route_witness(kernel: Kernel) -> None:
    agree(kernel, route_reference, route_inputs(E=128, k=8, dtype=torch.float32))


def groups_of(x: Tensor, size: int) -> Tensor:
    require(x.shape[-1] % size == 0, "the group size must divide the row")
    return load(x).unflatten(-1, (-1, size))


def quant_inputs(M: int = 16, G: int = 4, group: int = 128, dtype: Any = BF16_FIRST) -> tuple[Any, ...]:
    return torch.randn(M, G * group, dtype=dtype), group


def power_of_two_quant(x: Tensor, group: int, *, bug: bool) -> Any:
    wide = groups_of(x, group)
    exact = wide.abs().amax(-1).clamp(min=1e-10) / FP8_MAX
    scale = exact.log2().ceil().exp2()
    codes = (wide / (exact if bug else scale)[..., None]).clamp(-FP8_MAX, FP8_MAX)
    return rounded(codes.flatten(-2), FP8), rounded(scale, torch.float32)


def power_of_two_quant_reference(x: Tensor, group: int) -> Any:
    wide = x.float().unflatten(-1, (-1, group))
    scale = (wide.abs().amax(-1).clamp(min=1e-10) / FP8_MAX).log2().ceil().exp2()
    return (wide / scale[..., None]).clamp(-FP8_MAX, FP8_MAX).flatten(-2).to(FP8), scale


def power_of_two_quant_witness(kernel: Kernel) -> None:
    x, group = quant_inputs(dtype=torch.bfloat16)
    codes, scale = kernel(x, group)
    close(codes.float() * scale.repeat_interleave(group, -1), x.float(), 2**-4)


def block_quant(x: Tensor, group: int, *, bug: bool) -> Any:
    wide = groups_of(x, group)
    scale = wide.abs().amax(-1) / FP8_MAX
    if not bug:
        scale = scale.clamp(min=1e-12)
    return rounded((wide / scale[..., None]).flatten(-2), FP8), rounded(scale, torch.float32)


def block_quant_reference(x: Tensor, group: int) -> Any:
    wide = x.float().unflatten(-1, (-1, group))
    scale = (wide.abs().amax(-1) / FP8_MAX).clamp(min=1e-12)
    return (wide / scale[..., None]).flatten(-2).to(FP8), scale


def block_quant_witness(kernel: Kernel) -> None:
    x, group = quant_inputs(dtype=torch.bfloat16)
    x[3, :group] = 0
    codes, scale = kernel(x, group)
    close(codes.float() * scale.repeat_interleave(group, -1), x.float(), 2**-4)


BUGS = [
    Bug(
        name="scaled_mm_reads_one_scale_as_many",
        source="https://github.com/pytorch/pytorch/issues/159940",
        story="A single scale for the whole tensor is taken for one scale a row, so the memory after it is used too.",
        trigger="out_of_bounds",
        kernel=scaled_mm,
        reference=scaled_mm_reference,
        inputs=scaled_mm_inputs,
        witness=scaled_mm_witness,
    ),
    Bug(
        name="addmm_keeps_tuning_runs",
        source="https://github.com/triton-lang/triton/issues/4544",
        story="The autotuner tries its candidates on the real accumulator, so a first call adds several products.",
        trigger="state",
        kernel=addmm,
        reference=addmm_reference,
        inputs=addmm_inputs,
        witness=addmm_witness,
    ),
    Bug(
        name="expert_gemm_skips_tiles",
        source="https://github.com/meta-pytorch/applied-ai/issues/25",
        story="The tile row is the program number modulo the wrong side of the grid, so only a square grid is covered.",
        trigger="uninitialised",
        kernel=expert_gemm,
        reference=expert_gemm_reference,
        inputs=expert_gemm_inputs,
        witness=expert_gemm_witness,
    ),
    Bug(
        name="router_returns_biased_weights",
        source="https://github.com/MetaX-MACA/vLLM-metax/pull/284",
        story="The variant for 8 of 128 experts leaves the bias, which should only steer the choice, in the weights.",
        trigger="shape",
        kernel=route,
        reference=route_reference,
        inputs=route_inputs,
        witness=route_witness,
    ),
    Bug(
        name="quant_rounds_scale_too_late",
        source="https://github.com/sgl-project/sglang/pull/28418",
        story="The codes are made with the exact scale, but the returned scale is rounded up to a power of two.",
        trigger="any",
        kernel=power_of_two_quant,
        reference=power_of_two_quant_reference,
        inputs=quant_inputs,
        witness=power_of_two_quant_witness,
    ),
    Bug(
        name="quant_divides_zero_block",
        source="https://github.com/huggingface/kernels-community/issues/681",
        story="The scale has no floor, so a block that holds only zeros is divided by zero.",
        trigger="special_value",
        kernel=block_quant,
        reference=block_quant_reference,
        inputs=quant_inputs,
        witness=block_quant_witness,
    ),
]
