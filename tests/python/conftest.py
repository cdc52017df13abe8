import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def specs():
    return Path(__file__).resolve().parents[2] / "specs"


@pytest.fixture
def golden():
    return np.random.default_rng(0).standard_normal((48, 200), dtype=np.float32)


@pytest.fixture
def command():
    """Runs the program that was installed with the package."""
    program = shutil.which("specchk", path=str(Path(sys.executable).parent))
    return lambda *words: subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)
