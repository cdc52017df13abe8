"""Simulated kernels with one wrong line each, and what a helpful explanation of each would say.

The labels are model-labelled. `score_causes.py` runs the kernels and grades the causes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


@dataclass
class Bug:
    name: str
    out: Array
    # The kinds of cause that would lead the author to the wrong line, between spaces.
    helps: str
    # What a helpful explanation would say.
    says: str


@dataclass
class Kernel:
    formula: str
    inputs: dict[str, Array]
    bugs: list[Bug]


class Data:
    """Draws float32 arrays whose values the kernel's dtype can hold."""

    def __init__(self, seed: int, dtype: Any) -> None:
        self.rng, self.dtype = np.random.default_rng(seed), dtype

    def narrow(self, values: Array) -> Array:
        return values.astype(self.dtype).astype(np.float32)

    def normal(self, *shape: int, mean: float = 0.0, std: float = 1.0) -> Array:
        return self.narrow(self.rng.normal(mean, std, shape))

    def uniform(self, low: float, high: float, *shape: int) -> Array:
        return self.narrow(self.rng.uniform(low, high, shape))


def with_part(array: Array, where: Any, values: Any) -> Array:
    changed = array.copy()
    changed[where] = values
    return changed


def softmax(x: Array, axis: int = -1) -> Array:
    e = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(e / e.sum(axis, keepdims=True))


def linear(d: Data) -> Kernel:
    x, w, bias = d.normal(3, 50, 136), d.normal(136, 88, std=0.1), d.normal(88)
    y = x @ w + bias
    narrow = np.zeros_like(y)
    for k in range(136):
        narrow = (narrow + x[..., k : k + 1] * w[k]).astype(np.float16).astype(np.float32)
    bugs = [
        Bug("k_loop_floors", x[..., :128] @ w[:128] + bias, "missing_terms partial_reduction", "8 of 136 terms lack"),
        Bug("k_tile_twice", y + x[..., :16] @ w[:16], "extra_terms", "some terms are added twice"),
        Bug("bias_per_split", y + bias, "axis_offset input_changed", "the bias is added twice"),
        Bug("bias_of_first_tile", x @ w + np.resize(bias[:32], 88), "axis_offset input_misread", "a wrong bias"),
        Bug("grid_floors_rows", with_part(y, np.s_[:, 48:], 0), "tail", "the last 2 rows are never written"),
        Bug("no_batch_stride", np.stack([y[0]] * 3), "misplaced input_misread tail", "every batch reads batch 0"),
        Bug("output_not_cleared", y + d.normal(3, 50, 88, std=0.5), "extra_terms", "old contents are added in"),
        Bug("weights_column_major", x @ w.reshape(88, 136).T + bias, "input_misread", "w is read as [N, K]"),
        Bug("half_accumulator", narrow + bias, "low_precision", "the sum is kept in 16 bits"),
    ]
    return Kernel("x @ w + bias", {"x": x, "w": w, "bias": bias}, bugs)


def rms_norm(d: Data) -> Kernel:
    x, gain = d.normal(6, 20, 200, mean=0.3), d.normal(200, mean=1.0, std=0.3)

    def norm(mean_square: Array, weight: Array | float = gain) -> Array:
        return np.asarray(x / np.sqrt(mean_square + 1e-6) * weight)

    squares = (x * x).mean(-1, keepdims=True)
    first = (x * x)[..., :128].mean(-1, keepdims=True)
    bugs = [
        Bug("divides_by_padded_width", norm(squares * 200 / 256), "scale", "all is sqrt(256/200) too large"),
        Bug("first_block_only", norm(first), "row_scale partial_reduction", "each row has a wrong norm"),
        Bug("no_gain", norm(squares, 1.0), "axis_scale input_changed", "the weight is not applied"),
        Bug("gain_plus_one", norm(squares, gain + 1), "axis_scale input_changed", "each column has a wrong weight"),
        Bug("subtracts_mean", norm(squares) - x.mean(-1, keepdims=True) * gain, "row_affine axis_offset", "centred"),
    ]
    return Kernel("x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain", {"x": x, "gain": gain}, bugs)


def batch_norm(d: Data) -> Kernel:
    x, mean, var = d.normal(4, 12, 14, 18), d.normal(12, 1, 1), d.uniform(0.5, 2, 12, 1, 1)
    root = np.sqrt(var + 1e-5)
    bugs = [
        Bug("no_root", (x - mean) / (var + 1e-5), "axis_scale", "each channel has a wrong factor"),
        Bug("adds_mean", (x + mean) / root, "axis_offset input_changed", "each channel has a wrong offset"),
        Bug("next_channel_mean", (x - np.roll(mean, -1, 0)) / root, "axis_offset input_misread", "a wrong mean"),
        Bug("channels_last", ((x - mean) / root).transpose(0, 2, 3, 1).reshape(x.shape), "transposed", "NHWC"),
    ]
    return Kernel("(x - mean) / np.sqrt(var + 1e-5)", {"x": x, "mean": mean, "var": var}, bugs)


def log_softmax(d: Data) -> Kernel:
    x = d.normal(70, 300, std=3.0)
    shifted = x - x.max(-1, keepdims=True)
    total = np.exp(shifted).sum(-1, keepdims=True)
    padded = total + 212 * np.exp(-x.max(-1, keepdims=True))
    bugs = [
        Bug("max_not_restored", x - np.log(total), "axis_offset", "each row is off by a constant"),
        Bug("zero_padding_counted", shifted - np.log(padded), "axis_offset", "each row has a wrong normaliser"),
        Bug("log2_for_log", shifted - np.log2(total), "axis_offset", "each row has a wrong normaliser"),
        Bug("no_max_in_half", x - np.log(np.exp(x.astype(np.float16)).sum(-1, keepdims=True)), "special_values", "inf"),
    ]
    formula = "s = x - x.max(-1, keepdims=True)\ny = s - np.log(np.exp(s).sum(-1, keepdims=True))"
    return Kernel(formula, {"x": x}, bugs)


def plain_softmax(d: Data) -> Kernel:
    x = d.normal(2, 40, 160, std=1.5)
    halves = np.concatenate([softmax(x[..., :80]), softmax(x[..., 80:])], -1)
    bugs = [
        Bug("exp2_without_log2e", softmax(x * np.log(2)), "power input_changed", "the temperature is off by ln 2"),
        Bug("wrong_axis", softmax(x, 1), "axis_scale row_scale", "it is normalised along another axis"),
        Bug("each_block_alone", halves, "row_scale axis_scale", "each half of a row has its own factor"),
    ]
    return Kernel("e = np.exp(x - x.max(-1, keepdims=True))\ny = e / e.sum(-1, keepdims=True)", {"x": x}, bugs)


def attention(d: Data) -> Kernel:
    q, k, v = d.normal(2, 6, 56, 32), d.normal(2, 6, 56, 32), d.normal(2, 6, 56, 32)
    row, column = np.arange(56)[:, None], np.arange(56)

    def attend(seen: Array, values: Array = v) -> Array:
        return np.asarray(softmax(np.where(seen, q @ k.swapaxes(-1, -2) / np.sqrt(32), -np.inf)) @ values)

    causal = column <= row
    y = attend(causal)
    bugs = [
        Bug("sees_one_ahead", attend(column <= row + 1), "", "early queries are the most wrong"),
        Bug("mask_by_blocks", attend(column // 8 <= row // 8), "periodic", "early queries are worst"),
        Bug("window_of_32", attend(causal & (row - column < 32)), "tail block", "queries from 32 are wrong"),
        Bug("diagonal_masked", attend(column < row), "special_values block", "query 0 is NaN"),
        Bug("heads_interleaved", y[:, [0, 3, 1, 4, 2, 5]], "misplaced", "the heads are in another order"),
        Bug("heads_after_tokens", y.transpose(0, 2, 1, 3).reshape(y.shape), "transposed", "the layout is BSHD"),
        Bug("values_of_head_0", attend(causal, v[:, :1]), "input_misread tail", "only head 0 is right"),
    ]
    formula = (
        "s = np.where(np.tril(np.ones((56, 56))) > 0, q @ k.swapaxes(-1, -2) / np.sqrt(32), -np.inf)\n"
        "e = np.exp(s - s.max(-1, keepdims=True))\ny = (e / e.sum(-1, keepdims=True)) @ v"
    )
    return Kernel(formula, {"q": q, "k": k, "v": v}, bugs)


def depthwise_conv(d: Data) -> Kernel:
    x, w = d.normal(2, 5, 26, 30), d.normal(3, 3, 5, 1, 1, std=0.4)

    def conv(taps: Array, mode: Any = "constant") -> Array:
        p = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)), mode)
        return np.asarray(sum(p[..., i : i + 26, j : j + 30] * taps[i, j] for i in range(3) for j in range(3)))

    bugs = [
        Bug("clamps_at_the_edge", conv(w, "edge"), "border", "only the outer ring is wrong"),
        Bug("filter_flipped", conv(w[::-1, ::-1]), "input_misread", "the filter is flipped"),
        Bug("last_tap_dropped", conv(with_part(w, (2, 2), 0)), "missing_terms partial_reduction", "a tap lacks"),
        Bug("origin_off_by_one", np.roll(conv(w), 1, -1), "shifted misplaced input_misread", "one column to the right"),
    ]
    formula = (
        "p = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))\n"
        "y = sum([p[..., i:i + 26, j:j + 30] * w[i, j] for i in range(3) for j in range(3)])"
    )
    return Kernel(formula, {"x": x, "w": w}, bugs)


def pooling(d: Data) -> Kernel:
    x = d.normal(3, 8, 40, 44, mean=-0.8)
    windows = x.reshape(3, 8, 20, 2, 22, 2)
    y = windows.max((3, 5))
    bugs = [
        Bug("starts_from_zero", np.maximum(y, 0), "special_values value_dependent saturation", "negatives become 0"),
        Bug("one_row_of_window", windows[:, :, :, 0].max(-1), "partial_reduction", "half of each window is read"),
    ]
    return Kernel("x.reshape(3, 8, 20, 2, 22, 2).max((3, 5))", {"x": x}, bugs)


def activation(d: Data) -> Kernel:
    x = d.normal(90, 250, std=2.0)
    y = np.where(x > 0, x, 0.1 * x)
    racing = d.rng.choice(90, 7, replace=False)
    bugs = [
        Bug("default_slope", np.where(x > 0, x, 0.01 * x), "value_dependent", "only negatives are wrong, by 0.1"),
        Bug("clamps_at_four", np.minimum(y, 4), "saturation", "values stop at 4"),
        Bug(
            "vector_tail_skipped", with_part(y, np.s_[:, 248:], x[:, 248:]), "tail input_changed", "the last 2 columns"
        ),
        Bug("read_before_loaded", with_part(y, racing, d.normal(7, 250)), "scattered_rows", "a few rows are wrong"),
        Bug("fourth_lane_lost", with_part(y, np.s_[:, 3::4], 0), "periodic", "every fourth column is 0"),
    ]
    return Kernel("np.where(x > 0, x, 0.1 * x)", {"x": x}, bugs)


def copying(d: Data) -> Kernel:
    table, ids = d.normal(400, 72), d.rng.integers(0, 400, (5, 30)).astype(np.int32)
    y = table[ids]
    pitched = np.pad(y.reshape(150, 72), ((0, 0), (0, 8))).ravel()[: y.size].reshape(y.shape)
    stale = with_part(y, np.s_[:, :, 48:], y[:, :, :24])
    bugs = [
        Bug("ids_from_one", table[ids - 1], "input_changed input_misread", "each id is one too small"),
        Bug("ids_in_a_byte", table[ids % 256], "scattered_rows", "the rows with large ids are wrong"),
        Bug("stored_with_padded_pitch", pitched, "misplaced", "rows are 80 apart and not 72"),
        Bug("double_buffer_not_awaited", stale, "misplaced", "the third tile repeats the first"),
        Bug("halves_swapped", np.roll(y, 36, -1), "misplaced shifted", "the halves of each row are swapped"),
    ]
    return Kernel("table[ids]", {"table": table, "ids": ids}, bugs)


def quantise(d: Data) -> Kernel:
    x, step = d.normal(64, 192, std=2.0), d.uniform(0.03, 0.06, 64, 1)

    def stored(values: Array) -> Array:
        return np.asarray(np.clip(values, -128, 127).astype(np.int8))

    bugs = [
        Bug("floors", stored(np.floor(x / step)), "value_dependent", "values are rounded down"),
        Bug("wraps", np.rint(x / step).astype(np.int32).astype(np.int8), "value_dependent", "large values wrap"),
        Bug("step_of_row_0", stored(np.rint(x / step[0])), "row_scale axis_scale input_misread", "a wrong row factor"),
        Bug("stray_zero_point", stored(np.rint(x / step) + 3), "offset", "all is 3 too large"),
    ]
    return Kernel("np.clip(np.rint(x / step), -128, 127).astype(np.int8)", {"x": x, "step": step}, bugs)


def dequantise(d: Data) -> Kernel:
    q, step = d.rng.integers(-8, 8, (48, 4, 32)).astype(np.int8), d.uniform(0.1, 0.9, 48, 4, 1)
    swapped = q.reshape(48, 4, 16, 2)[..., ::-1].reshape(q.shape)
    bugs = [
        Bug("no_sign_extension", (q & 15) * step, "value_dependent input_changed", "only negatives are wrong"),
        Bug("high_nibble_first", swapped * step, "misplaced nibble_swap input_misread", "neighbours are swapped"),
        Bug("step_of_group_0", q * step[:, :1], "row_scale axis_scale input_misread", "a wrong factor for each group"),
    ]
    return Kernel("q * step", {"q": q, "step": step}, bugs)


def prefix_sum(d: Data) -> Kernel:
    x = d.uniform(0, 1, 36, 192)
    y = x.cumsum(-1)
    no_carry = x.reshape(36, 3, 64).cumsum(-1).reshape(y.shape)
    bugs = [
        Bug("exclusive", y - x, "shifted misplaced input_misread", "each value is its left neighbour's"),
        Bug("carry_lost", no_carry, "tail block", "only the first tile of 64 is right"),
        Bug("carry_across_rows", x.ravel().cumsum().reshape(y.shape), "axis_offset", "each row starts too high"),
    ]
    return Kernel("x.cumsum(-1)", {"x": x}, bugs)


def row_statistics(d: Data) -> Kernel:
    x = d.normal(30, 40, 50, mean=0.5)
    bugs = [
        Bug("sample_variance", x.var(-1, ddof=1), "scale", "all is 50/49 too large"),
        Bug("first_warp_only", x[..., :32].var(-1), "partial_reduction missing_terms", "18 of 50 terms lack"),
    ]
    return Kernel("x.var(-1)", {"x": x}, bugs)


def optimiser(d: Data) -> Kernel:
    m, grad = d.normal(21000), d.normal(21000)
    y = 0.9 * m + 0.1 * grad
    bugs = [
        Bug("never_stored", m, "input_changed", "the state is unchanged"),
        Bug("gradient_dropped", 0.9 * m, "missing_terms input_changed", "the gradient's term lacks"),
        Bug("one_pass_of_the_grid", with_part(y, np.s_[16384:], m[16384:]), "tail input_changed", "wrong from 16,384"),
    ]
    return Kernel("0.9 * m + 0.1 * grad", {"m": m, "grad": grad}, bugs)


def rotary(d: Data) -> Kernel:
    x = d.normal(3, 48, 20, 2)

    def angles(first: int = 0) -> Array:
        return np.asarray((np.arange(48)[:, None] + first) * 100.0 ** (-np.arange(20) / 20), np.float32)

    def turn(t: Array) -> Array:
        a, b = x[..., 0], x[..., 1]
        return np.stack([a * np.cos(t) - b * np.sin(t), a * np.sin(t) + b * np.cos(t)], -1).reshape(3, 48, 40)

    bugs = [
        Bug("turns_backwards", turn(-angles()), "rotation input_changed", "pairs are turned by a wrong angle"),
        Bug("positions_from_one", turn(angles(1)), "rotation input_misread", "pairs are turned by a wrong angle"),
    ]
    formula = (
        "a, b = x[..., 0], x[..., 1]\n"
        "y = np.stack([a * np.cos(t) - b * np.sin(t), a * np.sin(t) + b * np.cos(t)], -1).reshape(3, 48, 40)"
    )
    return Kernel(formula, {"x": x, "t": angles()}, bugs)


def sorting(d: Data) -> Kernel:
    x = d.normal(60, 128)
    bugs = [
        Bug("descending", np.sort(x)[:, ::-1], "misplaced", "each row is reversed"),
        Bug("last_merge_skipped", np.sort(x.reshape(60, 2, 64)).reshape(60, 128), "misplaced", "rows in another order"),
    ]
    return Kernel("np.sort(x)", {"x": x}, bugs)


KERNELS: list[Callable[[Data], Kernel]] = [
    linear,
    rms_norm,
    batch_norm,
    log_softmax,
    plain_softmax,
    attention,
    depthwise_conv,
    pooling,
    activation,
    copying,
    quantise,
    dequantise,
    prefix_sum,
    row_statistics,
    optimiser,
    rotary,
    sorting,
]


def kernels(seed: int, dtype: Any) -> Iterator[tuple[str, Kernel]]:
    for build in KERNELS:
        with np.errstate(all="ignore"):
            kernel = build(Data(seed, dtype))
        yield build.__name__, kernel
