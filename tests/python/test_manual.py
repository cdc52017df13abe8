"""Runs the Python code of the README and of the PyTorch tutorial, and checks the output that they show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# A slow machine leaves out more cases than a fast one, so these lines are dropped, and the totals are ignored.
COVERAGE = re.compile(r"tried:|left out:")
TOTALS = re.compile(r"refused:|(PASS|FAIL)  ")
DECIMAL = re.compile(r"-?\d+\.\d+")


def code_blocks(page):
    """The language and the text of each block."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def stable_lines(text):
    """The lines, without the numbers that depend on the machine."""
    lines = [DECIMAL.sub("X", line).rstrip() for line in text.splitlines() if not COVERAGE.search(line)]
    return [re.sub(r"\d+", "N", line) if TOTALS.search(line) else line for line in lines]


def assert_shows(printed, shown):
    assert "\n".join(stable_lines(shown)) in "\n".join(stable_lines(printed)), printed


def apply_diff(diff, path):
    lines = diff.splitlines(keepends=True)
    before = "".join(line[1:] for line in lines if not line.startswith("+"))
    after = "".join(line[1:] for line in lines if not line.startswith("-"))
    source = path.read_text()
    assert source.count(before) == 1, diff
    path.write_text(source.replace(before, after))


def run_in_shell(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        command, shell=True, env={**os.environ, "PATH": path}, capture_output=True, text=True, check=False
    )
    return result.stdout + result.stderr


def test_the_readme_finds_its_bug():
    pytest.importorskip("torch")
    (_, code), (_, shown), *_ = code_blocks("README.md")
    Path("example.py").write_text(code)
    assert_shows(run_in_shell("python example.py"), shown)


def test_the_pytorch_tutorial_prints_what_it_shows():
    pytest.importorskip("torch")
    pytest.importorskip("triton")
    command, outputs = None, 0
    for language, text in code_blocks("docs/tutorial-pytorch.md"):
        if language == "python":
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text)
        elif language == "diff":
            apply_diff(text, Path("kernel.py"))
        elif language == "sh":
            command = text
        else:
            # Only a command whose output is shown is run, so nothing is installed.
            assert_shows(run_in_shell(command), text)
            outputs += 1
    assert outputs == 3
