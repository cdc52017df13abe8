"""Many small files, and how the time grows with their number."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import COLUMNS, ROOT, Array, Work


def suite_work(near: Array, golden: Array) -> Iterator[Work]:
    def save(path: str, array: Array) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        np.save(path, array)

    for number in range(5000):
        save(f"outs/{number}.npy", near[number % len(near)])
        save(f"goldens/{number}.npy", golden[number % len(near)])
    yield Work("compare, 5,000 small pairs", ["compare", "outs", "goldens"], ["outs", "goldens"])

    Path("specs").mkdir()
    for operator in range(100):
        shutil.copy(ROOT / "specs/matmul.yaml", f"specs/op{operator}.yaml")
    for number in range(10_000):
        case, rows = f"op{number % 100}/case{number}", 2 << number % 4
        save(f"out/{case}/c.npy", near[number % len(near)].reshape(rows, -1))
        save(f"golden/{case}/c.npy", golden[number % len(near)].reshape(rows, -1))
        inputs = f"a: {{shape: [{rows}, 8], dtype: float32}}, b: {{shape: [8, {COLUMNS // rows}], dtype: float32}}"
        Path(f"golden/{case}/case.yaml").write_text(f"inputs: {{{inputs}}}\n")
    yield Work("check, 10,000 cases over 100 specs", ["check", "out"], ["out", "golden", "specs"])

    Path("many").mkdir()
    specs = sorted((ROOT / "specs").glob("*.yaml"))
    for number in range(1000):
        shutil.copy(specs[number % len(specs)], f"many/{number}.yaml")
    yield Work("lint, 1,000 specs", ["lint", "many"], ["many"])
    yield Work("shape, one spec", ["shape", "specs/op0.yaml"], [], other_baseline=["cat", "specs/op0.yaml"])


def growth_work(near: Array, golden: Array) -> Iterator[Work]:
    """Each kind of work at a usual size and at ten times that, to show that time and memory are linear."""

    def save(folder: str, names: list[str]) -> list[str]:
        for side, array in [("out", near), ("golden", golden)]:
            Path(f"{side}/{folder}").mkdir(parents=True)
            members: dict[str, Any] = dict.fromkeys(names, array[0, :16])
            np.savez(f"{side}/{folder}/all.npz", **members)
        return [f"out/{folder}", f"golden/{folder}"]

    os.chdir(tempfile.mkdtemp(dir="."))
    Path("specs").mkdir()
    for count in [2000, 20_000]:
        names = [f"model.layers.{number}.weight" for number in range(count)]
        sides = save(f"model/{count}", names)
        entries = "".join(f"    {name}: {{rtol: 0.1}}\n" for name in names)
        Path("t.yaml").write_text(f"numerical_tolerance:\n  per_output:\n{entries}")
        yield Work(f"{count:,} outputs, each with a tolerance", ["compare", *sides, "--tol", "t.yaml"], sides)

    Path("specs/each.yaml").write_text(
        "inputs: [{name: xs, role: tensor_list}]\ntolerance: {float32: {rtol: 1.0e-5}}\n"
        "outputs: [{name: ys, role: tensor_list, shape_rule: 'ys.shape = [x.shape for x in xs]'}]"
    )
    for count in [1000, 10_000]:
        sides = save(f"each/{count}", [f"ys_{number}" for number in range(count)])
        Path(f"golden/each/{count}/case.yaml").write_text(f"inputs: {{xs: {[[16]] * count}}}")
        yield Work(f"a list of {count:,} members", ["check", "out", "--filter", f"each/{count}"], sides)

    for count in [1000, 10_000]:
        for number in range(count):
            Path(f"dump{count}/{number}").mkdir(parents=True)
            near[0].tofile(f"dump{count}/{number}/output_0_float32.bin")
            golden[0].tofile(f"dump{count}/{number}/golden_0_float32.bin")
        yield Work(f"a dump of {count:,} cases", ["check", f"dump{count}", "--layout", "ttk"], [f"dump{count}"])
