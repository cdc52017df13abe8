"""Scores the cases that `specchk run` makes by default, on bugs that show only at some shapes, dtypes or attributes.

    python tests/scripts/score_sweep.py [--seeds N] [--min-found N]

Each bug is a condition on a call of an operator in specs/. Where it holds, one element of a right result is spoiled.
Only the sweep is run, without the cases that a spec declares. It needs `pip install .`.
"""

import argparse
import functools
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import specchk

SPECS = Path(__file__).resolve().parents[2] / "specs"
# A short sweep is the start of the default one, and most bugs show early.
COUNTS = [6, 20, 60]
Condition = Callable[[Any], Any]


def depth(call: Any) -> int:
    return int(call.a.shape[-2 if call.transpose_a else -1])


BUGS: dict[str, dict[str, Condition]] = {
    "softmax": {
        "a tail after tiles of 64": lambda call: call.x.shape[call.axis] > 64 and call.x.shape[call.axis] % 64,
        "a row longer than 1,024": lambda call: call.x.shape[call.axis] > 1024,
        "a row of whole tiles of 128": lambda call: call.x.shape[call.axis] % 128 == 0,
        "a row of one element": lambda call: call.x.shape[call.axis] == 1,
        "an axis in the middle": lambda call: 0 < call.axis % call.x.ndim < call.x.ndim - 1,
        "a negative axis other than -1": lambda call: call.axis < -1,
        "rank 1": lambda call: call.x.ndim == 1,
        "float16 rows that are not 32-byte aligned": lambda call: call.x.dtype == np.float16 and call.x.shape[-1] % 16,
    },
    "matmul": {
        "a tail of K after tiles of 32": lambda call: depth(call) > 32 and depth(call) % 32,
        "K above 512": lambda call: depth(call) > 512,
        "K of 1": lambda call: depth(call) == 1,
        "a single row": lambda call: call.y.shape[-2] == 1,
        "tails in both M and N": lambda call: all(size > 16 and size % 16 for size in call.y.shape[-2:]),
        "both operands transposed": lambda call: call.transpose_a and call.transpose_b,
        "a transposed bfloat16 operand": lambda call: call.transpose_b and call.b.dtype.name == "bfloat16",
        "batches that broadcast": lambda call: call.a.shape[:-2] != call.b.shape[:-2],
        "two batch axes": lambda call: np.count_nonzero(np.array(call.y.shape[:-2]) > 1) > 1,
    },
    "add": {
        "a scalar operand": lambda call: call.b.ndim == 0 and call.a.size > 1,
        "a broadcast of the last axis": lambda call: call.b.shape[-1:] == (1,) and call.y.shape[-1] > 1,
        "the first operand is the smaller": lambda call: call.a.size < call.b.size,
        "more than 65,535 elements": lambda call: call.y.size > 65535,
        "an odd count of 16-bit values": lambda call: call.y.size % 2 and call.a.itemsize == 2,
        "integers": lambda call: call.a.dtype.kind == "i",
        "rank 5 or more": lambda call: call.y.ndim > 4,
    },
    "layer_norm": {
        "a fixed epsilon": lambda call: abs(call.epsilon - 1e-5) > 1e-7,
        "rows shorter than a vector of 8": lambda call: 1 < call.x.shape[-1] < 8,
        "a tail after tiles of 256": lambda call: call.x.shape[-1] > 256 and call.x.shape[-1] % 256,
        "rows that 8 cores cannot share evenly": lambda call: (
            (rows := call.x.size // call.x.shape[-1]) > 8 and rows % 8
        ),
    },
    "conv2d": {
        "groups": lambda call: call.groups > 1,
        "unequal strides": lambda call: len(set(call.stride)) > 1,
        "dilation with padding": lambda call: max(call.dilation) > 1 and max(call.padding) > 0,
        "a window that is not square": lambda call: call.weight.shape[2] != call.weight.shape[3],
        "a tail after 16 channels": lambda call: call.x.shape[1] > 16 and call.x.shape[1] % 16,
    },
    "top_k": {
        "k of the whole row": lambda call: call.k == call.x.shape[-1],
        "a row longer than 256": lambda call: call.x.shape[-1] > 256,
    },
}


def kernel(spec: Path, is_buggy: Condition, **arguments: Any) -> dict[str, Any]:
    inputs = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    attrs = {name: value for name, value in arguments.items() if name not in inputs and value is not None}
    outputs = specchk.evaluate(spec, inputs=inputs, attrs=attrs, round=True)
    first = next(iter(outputs.values()))
    if is_buggy(SimpleNamespace(**arguments, y=first)):
        first.flat[-1] = first.flat[-1] + 1 + abs(first.flat[-1])
    return outputs


def finds_bug(report: specchk.Report) -> bool:
    reasons = {output.reason for output in report.outputs}
    assert "crashed" not in reasons, report
    return "tolerance_exceeded" in reasons


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--min-found", type=int, default=0, help="exit 1 if fewer runs find their bug")
    options = parser.parse_args()
    # A transposed operand draws a warning from `evaluate`.
    warnings.simplefilter("ignore", specchk.SpecchkWarning)
    seeds, found = range(options.seeds), []
    for operator, bugs in BUGS.items():
        spec = SPECS / f"{operator}.yaml"
        run = functools.partial(specchk.run, spec, filter="*/sweep_*", shrink=False)
        run(functools.partial(kernel, spec, lambda _: False)).raise_if_failed()
        for name, condition in bugs.items():
            for seed in seeds:
                buggy = functools.partial(kernel, spec, condition)
                found.append(any(finds_bug(run(buggy, seed=seed, count=count)) for count in COUNTS))
                if not found[-1]:
                    print(f"missed at seed {seed}: {operator}, {name}", flush=True)
    print(f"{sum(found)} of {len(found)} found: {len(found) // len(seeds)} bugs, each at {len(seeds)} seeds")
    if sum(found) < options.min_found:
        sys.exit(f"the score has dropped below {options.min_found}")


if __name__ == "__main__":
    main()
