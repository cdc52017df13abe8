"""Formulas beside numpy scripts, `gen` beside one too, and `run` beside starting a program."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import ROOT, Array, Work, built

SOFTMAX = "e = np.exp(s - s.max(axis=-1, keepdims=True))\np = e / e.sum(axis=-1, keepdims=True)\n"
FORMULAS = [
    ("matmul, 2048 x 2048", "y = a @ b", "ab", (2048, 2048)),
    ("softmax, 4096 x 4096", SOFTMAX + "y = p", "s", (4096, 4096)),
    (
        "attention, 16 heads of 1024 x 64",
        "s = q @ k.swapaxes(-1, -2) / 8\n" + SOFTMAX + "y = p @ v",
        "qkv",
        (16, 1024, 64),
    ),
]

GENERATED = {
    "add": "a + b",
    "matmul": "(a.mT if attrs['transpose_a'] else a) @ (b.mT if attrs['transpose_b'] else b)",
    "softmax": "(e := np.exp(x - x.max(attrs['axis'], keepdims=True, initial=-np.inf))) / e.sum(attrs['axis'], keepdims=True)",
}

GENERATE = """
import json, os, ml_dtypes, numpy as np
random = np.random.default_rng(0)
for case in json.load(open("cases.json"))["outputs"]:
    folder, scope = "made/" + case["case"], dict(np=np, attrs=case["attrs"])
    os.makedirs(folder)
    for name, tensor in case["inputs"].items():
        values = random.standard_normal(tensor["shape"], np.float32).astype(tensor["dtype"], copy=False)
        np.save(folder + "/" + name, values)
        scope[name] = values.astype(float)
    if case["raises_error"] is None:
        np.save(folder + "/golden", eval("{formula}", scope))
"""


def formula_work(*_: Array) -> Iterator[Work]:
    """The inputs are float16, and numpy computes in float64."""
    random = np.random.default_rng(0)
    for name, formula, inputs, shape in FORMULAS:
        scope: dict[str, Any] = {"np": np}
        for key in inputs:
            np.save(key, random.standard_normal(shape).astype(np.float16))
            scope[key] = np.load(f"{key}.npy").astype(np.float32)
        exec(formula, scope)  # noqa: S102
        np.save("out.npy", scope["y"].astype(np.float16))
        flags = ["--formula", formula, *(f"--input={key}={key}.npy" for key in inputs)]
        loads = "".join(f"{key} = np.load('{key}.npy').astype(float)\n" for key in inputs)
        for label, arguments, ending in [
            ("eval", ["eval", "-o", "y.npy"], "np.save('y.npy', y)"),
            ("derived", ["compare", "out.npy"], "np.testing.assert_allclose(np.load('out.npy'), y, 1e-2, 1e-2)"),
        ]:
            script = [sys.executable, "-c", f"import numpy as np\n{loads}{formula}\n{ending}"]
            yield Work(f"{label}: {name}", [*arguments, *flags], [], other_baseline=script)


def case_work(*_: Array) -> Iterator[Work]:
    """The kernel is a shell that copies its input. The baseline starts the same kernel as often."""
    Path("copy.yaml").write_text(
        "inputs: [{name: x, dtype: float32, shape: [N]}]\nformula: y = x\n"
        "outputs: [{name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}]"
    )
    kernel = 'cp "$SPECCHK_DIR/inputs/x.npy" "$SPECCHK_DIR/outputs/y.npy"'
    for folder in ["inputs", "outputs"]:
        Path(folder).mkdir()
    np.save("inputs/x.npy", np.ones(256, np.float32))

    def launches(count: int) -> list[str]:
        return ["sh", "-c", f'export SPECCHK_DIR=.; for _ in $(seq {count}); do sh -c "$0"; done', kernel]

    for count in [100, 1000]:
        arguments = ["run", "copy.yaml", "--quiet", "--count", str(count), "--", "sh", "-c", kernel]
        yield Work(f"run, {count:,} small cases", arguments, [], other_baseline=launches(count))


def generation_work(*_: Array) -> Iterator[Work]:
    """numpy draws and saves inputs of the same shapes and dtypes, and computes and saves their goldens in float64."""
    for name, formula in GENERATED.items():
        arguments = ["gen", str(ROOT / f"specs/{name}.yaml"), "--count", "100"]
        Path("cases.json").write_bytes(
            subprocess.check_output([built("specchk"), *arguments, "--list", "--format=json"])
        )
        script = [sys.executable, "-c", GENERATE.format(formula=formula)]
        yield Work(f"gen, 100 cases of {name}", [*arguments, "-o", "made"], [], other_baseline=script, writes="made")
