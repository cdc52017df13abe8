"""Regenerate golden/ and tests/samples/ from the formulas in specs/.

A golden is the formula run in float64. A good sample is the same formula run in
float32 and rounded to the output's dtype, as a kernel would. A faulty sample is a
good one whose last, partial tile was never written.

Needs numpy, ml_dtypes and PyYAML: python tests/scripts/make_goldens.py
"""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

import yaml

Tensors = dict[str, NDArray[Any]]
Spec = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
TILE = 64


@dataclass(frozen=True)
class Case:
    name: str  # OP/CASE
    dtype: str  # of every input
    shapes: dict[str, list[int]]
    attrs: dict[str, object] = field(default_factory=dict)
    zero_share: float = 0.0  # of the input elements
    faulty_output: str | None = None


CASES = [
    Case("add/bias_row_fp16", "float16", {"a": [6, 40], "b": [40]}),
    Case("add/outer_bf16", "bfloat16", {"a": [12, 1], "b": [1, 20]}),
    Case(
        "conv2d/strided_bias_fp16",
        "float16",
        {"x": [1, 3, 12, 14], "weight": [8, 3, 3, 3], "bias": [1, 8, 1, 1]},
        {"stride": [2, 2], "padding": [1, 1]},
    ),
    Case(
        "conv2d/grouped_dilated_fp32",
        "float32",
        {"x": [2, 4, 9, 10], "weight": [6, 2, 3, 2]},
        {"dilation": [2, 3], "groups": 2},
    ),
    Case("dynamic_quant/rows_fp16", "float16", {"x": [16, 96]}),
    Case("dynamic_quant/tokens_bf16", "bfloat16", {"x": [2, 9, 40]}),
    Case(
        "layer_norm/rows_fp16",
        "float16",
        {"x": [16, 200], "gamma": [200], "beta": [200]},
        faulty_output="y",
    ),
    Case("layer_norm/no_affine_fp32", "float32", {"x": [2, 9, 48]}, {"epsilon": 1e-6}),
    Case(
        "matmul/batched_fp16",
        "float16",
        {"a": [2, 24, 32], "b": [32, 72]},
        faulty_output="c",
    ),
    Case(
        "matmul/transposed_bf16",
        "bfloat16",
        {"a": [3, 20, 12], "b": [12, 20]},
        {"transpose_a": True, "transpose_b": True},
    ),
    Case("nonzero/mask_bool", "bool", {"x": [8, 12]}, zero_share=0.5),
    Case("nonzero/sparse_fp32", "float32", {"x": [4, 6, 10]}, zero_share=0.9),
    Case("reduce_sum/last_axis_fp16", "float16", {"x": [24, 300]}),
    Case(
        "reduce_sum/outer_axes_kept_fp32",
        "float32",
        {"x": [6, 20, 10]},
        {"axes": [0, 2], "keep_dims": True},
    ),
    Case("softmax/rows_fp16", "float16", {"x": [8, 100]}),
    Case("softmax/middle_axis_fp32", "float32", {"x": [2, 10, 12]}, {"axis": 1}),
    Case("top_k/largest_fp16", "float16", {"x": [8, 50]}, {"k": 5}),
    Case("top_k/smallest_fp32", "float32", {"x": [3, 30]}, {"k": 8, "largest": False}),
]


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def draw_inputs(case: Case) -> Tensors:
    """Seeded by the case's name, so that adding a case leaves the others unchanged."""
    rng = np.random.default_rng(zlib.crc32(case.name.encode()))
    inputs = {}
    for name, shape in case.shapes.items():
        values = rng.standard_normal(shape)
        values[rng.random(shape) < case.zero_share] = 0
        inputs[name] = values.astype(numpy_dtype(case.dtype))
    return inputs


def run_formula(spec: Spec, case: Case, inputs: Tensors, dtype: DTypeLike) -> Tensors:
    """Run the spec's formula on inputs widened to `dtype`. Absent inputs are None."""
    scope: dict[str, Any] = {"np": np}
    scope |= {entry["name"]: None for entry in spec["inputs"]}
    scope |= {entry["name"]: entry["default"] for entry in spec["attributes"]}
    scope |= {name: values.astype(dtype) for name, values in inputs.items()}
    scope |= case.attrs
    exec(spec["math_semantics"]["formula"], scope)  # noqa: S102 - our own specs
    return {entry["name"]: scope[entry["name"]] for entry in spec["outputs"]}


def output_dtypes(spec: Spec, case: Case) -> dict[str, str]:
    for row in spec["dtype_policy"]["supported_combinations"]:
        if set(row["inputs"].values()) == {case.dtype}:
            return dict(row["outputs"])
    raise ValueError(f"{case.name}: the spec has no combination for {case.dtype}")


def save(folder: Path, tensors: Tensors) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in tensors.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(values))


def write_golden(spec: Spec, case: Case, inputs: Tensors) -> None:
    folder = ROOT / "golden" / case.name
    exact = run_formula(spec, case, inputs, np.float64)
    floats = {n: v.astype(np.float32) for n, v in exact.items() if v.dtype.kind == "f"}
    save(folder, exact | floats)

    save(folder / "inputs", inputs)
    description: dict[str, object] = {
        "inputs": {name: {"shape": shape, "dtype": case.dtype} for name, shape in case.shapes.items()}
    }
    if case.attrs:
        description["attrs"] = case.attrs
    text = yaml.safe_dump(description, default_flow_style=None, sort_keys=False)
    (folder / "case.yaml").write_text(text, encoding="utf-8")


def write_samples(spec: Spec, case: Case, inputs: Tensors) -> None:
    dtypes = output_dtypes(spec, case)
    outputs = {
        name: values.astype(numpy_dtype(dtypes[name]))
        for name, values in run_formula(spec, case, inputs, np.float32).items()
    }
    save(ROOT / "tests/samples/good" / case.name, outputs)
    if case.faulty_output:
        faulty = outputs[case.faulty_output]
        faulty[..., faulty.shape[-1] // TILE * TILE :] = 0
        save(ROOT / "tests/samples/faulty" / case.name, outputs)


def main() -> None:
    for case in CASES:
        op = case.name.split("/")[0]
        spec = yaml.safe_load((ROOT / "specs" / f"{op}.yaml").read_bytes())
        inputs = draw_inputs(case)
        write_golden(spec, case, inputs)
        write_samples(spec, case, inputs)


if __name__ == "__main__":
    main()
