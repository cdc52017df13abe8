#!/usr/bin/env python3
"""Times specchk, and prints the tables of docs/performance.md.

Every figure is a ratio to a baseline that is timed in the same run. It needs numpy and ml_dtypes, and also uses numba,
torch, onnx and the specchk package if they are installed. The data, about 6 GiB at its peak, goes to a temporary folder.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator

import numpy as np
from checks import time_checks
from formulas import case_work, formula_work, generation_work
from in_process import time_in_process
from large_pairs import dense_work, format_work, tenfold_work, text_work, time_rivals
from many_files import growth_work, suite_work
from timing import COLUMNS, Array, Work, time_work

# Each table's rows, and what they are compared with.
TABLES: dict[str, tuple[Callable[[Array, Array], Iterator[Work]], str]] = {
    "dense": (dense_work, "the floor"),
    "formats": (format_work, "the floor"),
    "text": (text_work, "`np.loadtxt`"),
    "tenfold": (tenfold_work, "the floor"),
    "suites": (suite_work, "`cat`"),
    "growth": (growth_work, "`cat`"),
    "formulas": (formula_work, "numpy"),
    "gen": (generation_work, "numpy"),
    "cases": (case_work, "the launches"),
}


def print_header(baseline: str) -> None:
    print(f"| Work | Times {baseline} | ms | Peak MiB |\n|---|--:|--:|--:|")


def main() -> None:
    names = ["rivals", *TABLES, "python", "checks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=256, help="the size of one float32 file")
    parser.add_argument("--runs", type=int, default=9, help="how many times to measure each row")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="run only these tables")
    options = parser.parse_args()

    golden = np.random.default_rng(0).standard_normal((options.mib * 256, COLUMNS), dtype=np.float32)
    near = golden * np.float32(1 + 2e-7)
    for name in options.only:
        print(f"\n{name}\n")
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            if name == "python":
                time_in_process(near, golden, options.runs)
            elif name == "checks":
                time_checks(options.runs)
            elif name == "rivals":
                print_header("the floor")
                time_rivals(near, golden, options.runs)
            else:
                rows, baseline = TABLES[name]
                print_header(baseline)
                for work in rows(near, golden):
                    time_work(work, options.runs)


if __name__ == "__main__":
    main()
