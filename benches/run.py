#!/usr/bin/env python3
"""Times specchk beside `cat` and the tools that it replaces, and prints the tables of docs/performance.md.

Every figure is a ratio to `cat` over the same files, taken in the same run. It needs numpy and ml_dtypes, and
also measures numba and torch if they are installed. The data, about 6 GiB at its peak, goes to a temporary folder.
"""

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
COLUMNS = 1024
Array = np.ndarray[Any, Any]
Command = list[str]

# A child's peak memory starts from its parent's size, so a small process has to be the parent.
MEASURE_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

# Each rival prints the seconds from opening the files to its verdict, so imports and compilation are not held against it.
RIVAL = """
import time, numpy as np
{setup}
start = time.perf_counter()
out, golden = np.load("out.npy", mmap_mode="c"), np.load("golden.npy", mmap_mode="c")
{check}
print(time.perf_counter() - start)
"""

FUSED_LOOP = """
import numba
@numba.njit(parallel=True)
def fused(out, golden):
    mismatches, largest, total, squares, dot = 0, 0.0, 0.0, 0.0, 0.0
    for i in numba.prange(out.size):
        error = abs(out[i] - golden[i])
        mismatches += error > 1e-5 + 1.3e-6 * abs(golden[i])
        largest = max(largest, error)
        total += error
        squares += error * error
        dot += out[i] * golden[i]
    return mismatches, largest, total, squares, dot
fused(np.ones(8, np.float32), np.ones(8, np.float32))
"""

RIVALS = [
    (
        "fused numba loop",
        "numba",
        FUSED_LOOP,
        "assert fused(np.asarray(out).ravel(), np.asarray(golden).ravel())[0] == 0",
    ),
    ("np.allclose", "numpy", "", "assert np.allclose(out, golden, 1.3e-6, 1e-5)"),
    ("np.testing.assert_allclose", "numpy", "", "np.testing.assert_allclose(out, golden, 1.3e-6, 1e-5)"),
    (
        "torch.testing.assert_close",
        "torch",
        "import torch",
        "torch.testing.assert_close(torch.from_numpy(out), torch.from_numpy(golden))",
    ),
]


@dataclass
class Work:
    """One row: specchk's arguments, what `cat` reads for it, and the exit code that shows that it did its job."""

    name: str
    arguments: Command
    files: list[str]
    exit_code: int = 0
    is_cold: bool = False

    def baseline(self) -> Command:
        if any(Path(name).is_dir() for name in self.files):
            return ["find", *self.files, "-type", "f", "-exec", "cat", "{}", "+"]
        return ["cat", *self.files]


def seconds(command: Command, exit_code: int = 0) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
    elapsed = time.perf_counter() - start
    if done.returncode != exit_code:
        sys.exit(f"{' '.join(command)} gave exit code {done.returncode}, not {exit_code}")
    return elapsed


def peak_mib(command: Command) -> float:
    size = int(subprocess.check_output([sys.executable, "-S", "-c", MEASURE_MEMORY, *command]))
    return size / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def evict(files: list[str]) -> None:
    for name in files:
        with open(name, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def print_row(
    name: str, measure: Callable[[], float], baseline: Callable[[], float], command: Command, runs: int
) -> None:
    """Alternates the two, so that a busy moment slows both."""
    baseline()
    pairs = [(measure(), baseline()) for _ in range(runs)]
    ratio = statistics.median(own / base for own, base in pairs)
    milliseconds = 1000 * statistics.median(own for own, _ in pairs)
    print(f"| {name} | {ratio:.2f} | {milliseconds:,.0f} | {peak_mib(command):,.0f} |", flush=True)


def time_work(specchk: str, work: Work, runs: int) -> None:
    def timed(command: Command, exit_code: int) -> float:
        evict(work.files if work.is_cold else [])
        return seconds(command, exit_code)

    command = [specchk, *work.arguments]
    os.sync()
    seconds(command, work.exit_code)
    print_row(work.name, lambda: timed(command, work.exit_code), lambda: timed(work.baseline(), 0), command, runs)


def pair(name: str, out: Array, golden: Array, *flags: str, exit_code: int = 0, extra: Array | None = None) -> Work:
    """Writes the files of one comparison. `extra` goes to extra.npy."""
    arrays = {"out.npy": out, "golden.npy": golden} | ({} if extra is None else {"extra.npy": extra})
    for file, array in arrays.items():
        np.save(file, array)
    return Work(name, ["compare", "out.npy", "golden.npy", *flags], list(arrays), exit_code)


def dense_work(near: Array, golden: Array) -> Iterator[Work]:
    plain = pair("float32, allclose", near, golden)
    yield plain
    for standard, *flags in [("stat_rel_err",), ("mix_tolerance",), ("cosine",), ("ulp", "--param", "max_ulp=4")]:
        yield Work(f"float32, {standard}", [*plain.arguments, "--standard", standard, *flags], plain.files)
    if hasattr(os, "posix_fadvise"):
        yield Work("float32, cold page cache", plain.arguments, plain.files, is_cold=True)
    yield pair("float16 against float32", near.astype(np.float16), golden)
    yield pair("float16", near.astype(np.float16), golden.astype(np.float16), "--rtol", "2e-3")
    yield pair("bfloat16", near.astype(ml_dtypes.bfloat16), golden.astype(ml_dtypes.bfloat16))
    narrow = near.astype(ml_dtypes.float8_e5m2)
    yield pair("float8, requant", narrow, golden.astype(ml_dtypes.float8_e5m2))
    yield pair("float8 against float32, requant", narrow, golden)
    yield pair("int32, exact", golden.view(np.int32), golden.view(np.int32))
    yield pair("float32 against float64", near, golden.astype(np.float64))
    yield pair("complex64", near.view(np.complex64), golden.view(np.complex64))
    crossed = ["--standard", "cross_check", "--third-party", "extra.npy"]
    yield pair("cross_check", near, golden, *crossed, extra=golden * np.float32(1 - 2e-7))
    yield pair("a mask of random elements", near, golden, "--mask", "extra.npy", extra=golden[::-1] < 0.5)
    yield pair("Fortran order against C order", np.asfortranarray(near), golden)
    yield pair("all NaN", near * np.nan, golden * np.nan)
    yield pair("all zeros", np.zeros_like(near), np.zeros_like(golden))

    unaligned = pair("unaligned data", near, golden)
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {near.shape}, }}".ljust(118).encode() + b"\n"
    with open("out.npy", "wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header)
        near.tofile(file)
    yield unaligned

    tail = near.copy()
    tail[:, COLUMNS - 64 :] = 0
    yield pair("failing: an unwritten tail, diagnosed", tail, golden, exit_code=1)
    yield pair("failing: a wrong scale, diagnosed", near * np.float32(0.125), golden, exit_code=1)
    yield pair("failing: wholly wrong", golden[::-1].copy(), golden, exit_code=1)
    yield pair("failing: all NaN", near * np.nan, golden, exit_code=1)


def tenfold_work(near: Array, golden: Array) -> Iterator[Work]:
    for name, array in [("out.npy", near), ("golden.npy", golden)]:
        with open(name, "wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (10 * len(array), COLUMNS)}
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(10):
                array.tofile(file)
    yield Work("float32, ten times the size", ["compare", "out.npy", "golden.npy"], ["out.npy", "golden.npy"])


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
    yield Work("shape, one spec", ["shape", "specs/op0.yaml"], ["specs/op0.yaml"])


def time_rivals(specchk: str, near: Array, golden: Array, runs: int) -> None:
    work = pair("specchk", near, golden)
    time_work(specchk, work, runs)

    def baseline() -> float:
        return seconds(work.baseline())

    # `cmp` stops at the first difference, so it gets a copy.
    shutil.copy("golden.npy", "extra.npy")
    os.sync()
    identical = ["cmp", "golden.npy", "extra.npy"]
    print_row("cmp, on equal files", lambda: seconds(identical), baseline, identical, runs)
    for name, package, setup, check in RIVALS:
        if importlib.util.find_spec(package) is None:
            print(f"| {name} | not installed | | |")
            continue
        command = [sys.executable, "-c", RIVAL.format(setup=setup, check=check)]

        def own_time(command: Command = command) -> float:
            return float(subprocess.check_output(command))

        print_row(name, own_time, baseline, command, min(runs, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=256, help="the size of one float32 file")
    parser.add_argument("--runs", type=int, default=9, help="how many times to measure each row")
    parser.add_argument("--only", choices=["rivals", "dense", "tenfold", "suites"], help="run one table")
    options = parser.parse_args()

    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=ROOT, check=True)
    specchk = str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/specchk")
    golden = np.random.default_rng(0).standard_normal((options.mib * 256, COLUMNS), dtype=np.float32)
    near = golden * np.float32(1 + 2e-7)
    tables = {"dense": dense_work, "tenfold": tenfold_work, "suites": suite_work}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("| Work | Time over `cat`'s | ms | Peak MiB |\n|---|--:|--:|--:|")
        if options.only in (None, "rivals"):
            time_rivals(specchk, near, golden, options.runs)
        for name, table in tables.items():
            for work in table(near, golden) if options.only in (None, name) else []:
                time_work(specchk, work, options.runs)


if __name__ == "__main__":
    main()
