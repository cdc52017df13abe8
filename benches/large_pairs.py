"""One large pair of tensors: by dtype and standard, by file format, and beside other tools."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from timing import COLUMNS, Array, Command, Work, print_row, seconds, time_work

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

VIEWS: dict[str, Callable[[Any], Any]] = {
    "sliced": lambda tensor: tensor[:, :1000],
    "stepped": lambda tensor: tensor[:, ::3],
    "permuted": lambda tensor: tensor.view(-1, 256, 16, 64).permute(0, 2, 1, 3),
    "transposed": lambda tensor: tensor.T,
}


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
    rough = (golden * np.float32(1.0005)).astype(ml_dtypes.bfloat16)
    yield pair("bfloat16, a tenth of the elements a step off", rough, golden.astype(ml_dtypes.bfloat16))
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
    odd = [array.ravel()[: array.size // 9001 * 9001].reshape(-1, 9001) for array in [near, golden]]
    yield pair("Fortran order against C order, 9,001 columns", np.asfortranarray(odd[0]), odd[1])
    yield pair("all NaN", near * np.nan, golden * np.nan, exit_code=2)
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


def format_work(near: Array, golden: Array) -> Iterator[Work]:
    """The same pair in each format whose writer is installed."""

    def row(name: str, extension: str, save: Callable[[Array, str], object], *flags: str) -> Work:
        files = [f"out.{extension}", f"golden.{extension}"]
        for array, file in zip([near, golden], files, strict=True):
            save(array, file)
        return Work(name, ["compare", *files, *flags], files)

    yield row("`.npy`", "npy", lambda array, file: np.save(file, array))
    yield row("`.npz`", "npz", lambda array, file: np.savez(file, y=array))
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        yield row("`.pt`", "pt", lambda array, file: torch.save(torch.from_numpy(array), file))
        yield row("`.pt`, every other column", "pt", lambda array, file: torch.save(torch.tensor(array)[:, ::2], file))
        for name, view in VIEWS.items():
            torch.save(view(torch.from_numpy(near)), "out.pt")
            torch.save(view(torch.from_numpy(golden)).contiguous(), "golden.pt")
            yield Work(f"`.pt`, {name} against dense", ["compare", "out.pt", "golden.pt"], ["out.pt", "golden.pt"])
    if importlib.util.find_spec("onnx"):
        onnx = importlib.import_module("onnx")
        yield row("`.pb`", "pb", lambda array, file: onnx.save_tensor(onnx.numpy_helper.from_array(array), file))
    yield row(
        "text, a sixteenth of the values",
        "txt",
        lambda array, file: np.savetxt(file, array[: len(array) // 16], "%.9g"),
        *["--dtype", "float32"],
    )
    for file in [file for extension in ["npz", "pt", "pb", "txt"] for file in Path().glob(f"*.{extension}")]:
        file.unlink()


def text_work(near: Array, golden: Array) -> Iterator[Work]:
    """A sixteenth of the values. The baseline only loads both files."""
    for name, form, delimiter, columns in [
        ("CSV, short numbers", "%.3f", ",", COLUMNS),
        ("CSV, 17 digits", "%.17g", ",", COLUMNS),
        ("CSV, one line", "%.3f", ",", golden.size // 16),
        ("spaces, short numbers", "%.3f", " ", COLUMNS),
        ("spaces, 17 digits", "%.17g", " ", COLUMNS),
        ("one number on each line", "%.3f", " ", 1),
    ]:
        files = ["out.txt", "golden.txt"]
        for array, file in zip([near, golden], files, strict=True):
            np.savetxt(file, array[: len(array) // 16].reshape(-1, columns), form, delimiter)
        script = f"import numpy as np\nfor file in {files}: np.loadtxt(file, delimiter={delimiter.strip() or None!r})"
        yield Work(name, ["compare", *files, "--atol", "2e-3"], files, other_baseline=[sys.executable, "-c", script])


def tenfold_work(near: Array, golden: Array) -> Iterator[Work]:
    for name, array in [("out.npy", near), ("golden.npy", golden)]:
        with open(name, "wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (10 * len(array), COLUMNS)}
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(10):
                array.tofile(file)
    yield Work("float32, ten times the size", ["compare", "out.npy", "golden.npy"], ["out.npy", "golden.npy"])


def time_rivals(near: Array, golden: Array, runs: int) -> None:
    work = pair("specchk", near, golden)
    time_work(work, runs)

    def baseline() -> float:
        return seconds(work.baseline())

    copy = ["cat", *work.files]
    print_row("cat", lambda: seconds(copy), baseline, copy, runs)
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
