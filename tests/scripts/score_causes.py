"""Run the simulated kernels of `buggy_kernels.py`, and grade the first cause that specchk gives for each failure.

    python tests/scripts/score_causes.py target/release/specchk [--seed N] [--verbose] [--min-helps N] [--max-wrong N]

A cause helps if its kind is in the bug's label. Any other cause counts as wrong, even one that is true but vague.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from buggy_kernels import Array, Kernel, kernels

DTYPES = {"float32": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
MODES = ["tensors alone", "with the formula"]
GRADES = ["helps", "no cause", "wrong"]


def save(path: Path, values: Array, dtype: str) -> list[str]:
    """Saves floats in the kernel's dtype. Returns the flags that name it, since .npy has no name for bfloat16."""
    if values.dtype.kind != "f":
        np.save(path, np.ascontiguousarray(values))
        return []
    with np.errstate(all="ignore"):
        narrow = np.ascontiguousarray(values.astype(DTYPES[dtype]))
    np.save(path, narrow.view(np.uint16) if dtype == "bfloat16" else narrow)
    return ["--dtype", dtype]


def prepare(specchk: str, folder: Path, kernel: Kernel) -> list[str]:
    """Saves the inputs and the golden. Returns the flags that give the formula."""
    flags = ["--formula", kernel.formula]
    for name, values in kernel.inputs.items():
        np.save(folder / f"{name}.npy", values)
        flags += ["--input", f"{name}={folder / name}.npy"]
    (folder / "golden.npy").unlink(missing_ok=True)
    subprocess.run([specchk, "eval", *flags, "-o", folder / "golden.npy"], check=True, capture_output=True)
    return flags


def compare(specchk: str, folder: Path, flags: list[str]) -> dict[str, Any] | None:
    """Returns the report on the output if it fails."""
    command = [specchk, "compare", str(folder / "y.npy"), str(folder / "golden.npy"), "--format", "json", *flags]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode > 1:
        raise RuntimeError(run.stdout + run.stderr)
    return json.loads(run.stdout)["outputs"][0] if run.returncode else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specchk")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="print every cause beside its label")
    parser.add_argument("--min-helps", type=int, default=0, help="exit 1 if fewer causes help, in both rows together")
    parser.add_argument("--max-wrong", type=int, default=sys.maxsize, help="exit 1 if more causes are wrong")
    args = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for dtype, element in DTYPES.items():
            for operator, kernel in kernels(args.seed, element):
                formula = prepare(args.specchk, folder, kernel)
                for bug in kernel.bugs:
                    typed = save(folder / "y.npy", bug.out, dtype)
                    for mode, flags in zip(MODES, [typed, typed + formula], strict=True):
                        if (report := compare(args.specchk, folder, flags)) is None:
                            continue
                        causes = report.get("causes") or []
                        first = causes[0] if causes else {"kind": "", "message": ""}
                        grade = "helps" if first["kind"] in bug.helps.split() else "wrong" if causes else "no cause"
                        counts[mode, grade] += 1
                        counts[mode, "offer"] += any(cause.get("suggested_params") for cause in causes)
                        if args.verbose:
                            print(f"{grade} | {operator}.{bug.name} | {dtype} | {mode} | {bug.says}", end=" | ")
                            print(f"{first['kind']}: {first['message']}")
    print("| Given | Failing runs | Helps | No cause | Wrong | Offered a tolerance |\n|---|--:|--:|--:|--:|--:|")
    for mode in MODES:
        runs = sum(counts[mode, grade] for grade in GRADES)
        shares = " | ".join(f"{counts[mode, grade]} ({counts[mode, grade] / runs:.0%})" for grade in GRADES)
        print(f"| {mode} | {runs} | {shares} | {counts[mode, 'offer']} |")
    helps, wrong = (sum(counts[mode, grade] for mode in MODES) for grade in ["helps", "wrong"])
    if helps < args.min_helps or wrong > args.max_wrong:
        sys.exit(f"the score has dropped: {helps} causes help, and {wrong} are wrong")


if __name__ == "__main__":
    main()
