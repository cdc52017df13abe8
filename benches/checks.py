"""A whole check of a kernel: beside a plain test of the same calls, and through a worker beside one process."""

import importlib
import importlib.util
import shutil
import statistics
import sys
import timeit
from pathlib import Path
from typing import Any

from timing import seconds


def plain_test(kernel: Any, reference: Any, calls: list[list[Any]]) -> None:
    """Draws each call's inputs, and compares the kernel with the reference in float64 under a fixed tolerance."""
    torch = importlib.import_module("torch")

    def observe(function: Any, args: list[Any]) -> list[Any]:
        result = function(*args)
        return [result, *(torch.autograd.grad(result, args, torch.ones_like(result)) if result.requires_grad else ())]

    for call in calls:
        args = [torch.randn(shape).to(dtype).requires_grad_(grad) for shape, dtype, grad in call]
        wide = [own.detach().double().requires_grad_(own.requires_grad) for own in args]
        for ours, true in zip(observe(kernel, args), observe(reference, wide), strict=True):
            torch.allclose(ours.double(), true, 1e-2, 1e-2)


def time_in_one_process(name: str, runs: int) -> str:
    specchk, operators = map(importlib.import_module, ["specchk", "operators"])
    (kernel, reference, inputs), calls = operators.OPERATORS[name], []

    def recording(*args: Any) -> Any:
        calls.append([(own.shape, own.dtype, own.requires_grad) for own in args])
        return kernel(*args)

    specchk.assert_correct(recording, reference, inputs)
    works = lambda: specchk.assert_correct(kernel, reference, inputs), lambda: plain_test(kernel, reference, calls)
    pairs = [[timeit.timeit(work, number=1) for work in works] for _ in range(runs)]
    ratio, own = statistics.median(ours / plain for ours, plain in pairs), statistics.median(own for own, _ in pairs)
    return f"{len(calls)} | {own:.1f} | {ratio:.1f}"


def time_worker(name: str, runs: int) -> float:
    """Over the same run in one process, plus the start of one more interpreter with torch."""
    lines = ["import sys", f"sys.path.append({str(Path(__file__).parent)!r})", "from operators import OPERATORS"]
    Path("subject.py").write_text("\n".join([*lines, f"kernel, reference, inputs = OPERATORS[{name!r}]"]))
    program = shutil.which("specchk", path=Path(sys.executable).parent) or "specchk"
    worker = [program, "run", "subject.py:reference", "--python", "subject.py:kernel"]
    alone = "import specchk; from subject import *; specchk.assert_correct(kernel, reference, inputs)"
    return statistics.median(
        seconds(worker) / sum(seconds([sys.executable, "-c", code]) for code in (alone, "import torch"))
        for _ in range(runs)
    )


def time_checks(runs: int) -> None:
    if not all(importlib.util.find_spec(name) for name in ["specchk", "torch"]):
        print("This table needs `pip install . torch`.")
        return
    print("| Operator | Calls | Seconds | Times the plain test | Worker, times one process |\n|---|--:|--:|--:|--:|")
    for name in importlib.import_module("operators").OPERATORS:
        print(f"| {name} | {time_in_one_process(name, runs)} | {time_worker(name, runs):.2f} |", flush=True)
