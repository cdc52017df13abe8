"""Times a command in turns with its baseline, and prints the row."""

import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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


@functools.cache
def built(name: str) -> str:
    """The path of `specchk` or `floor`, in a release build."""
    command = ["cargo", "build", "--release", "--locked", "--quiet", "--bins", "--bench=floor", "--message-format=json"]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    return next(
        str(found["executable"]) for found in messages if found.get("executable") and found["target"]["name"] == name
    )


@dataclass
class Work:
    """One row: specchk's arguments, what the baseline reads for it, and the exit code that shows that it did its job."""

    name: str
    arguments: Command
    files: list[str]
    exit_code: int = 0
    is_cold: bool = False
    other_baseline: Command | None = None
    # A folder that is removed before each run.
    writes: str | None = None

    def baseline(self) -> Command:
        if self.other_baseline:
            return self.other_baseline
        if any(Path(name).is_dir() for name in self.files):
            return ["find", *self.files, "-type", "f", "-exec", "cat", "{}", "+"]
        return [built("floor"), *self.files]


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


def time_work(work: Work, runs: int) -> None:
    def timed(command: Command, exit_code: int) -> float:
        evict(work.files if work.is_cold else [])
        if work.writes:
            shutil.rmtree(work.writes, ignore_errors=True)
        return seconds(command, exit_code)

    command = [built("specchk"), *work.arguments]
    os.sync()
    seconds(command, work.exit_code)
    print_row(work.name, lambda: timed(command, work.exit_code), lambda: timed(work.baseline(), 0), command, runs)
