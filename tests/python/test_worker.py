"""`specchk run --python`, which runs the kernel in a process of its own, and `specchk new`."""

import importlib.util
import json
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

PROGRAM = shutil.which("specchk", path=str(Path(sys.executable).parent)) or shutil.which("specchk")
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="a worker needs Linux or macOS")

SPEC = """
inputs:
  - {name: x, dtype: float32, shape: [N]}
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
formula: y = x * 2
"""
PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = torch.nn.Linear(features, 3)

    def forward(self, x):
        return self.linear(x).relu()

batch_size = 1024 * 1024
features = 4096

def get_inputs():
    return [torch.randn(batch_size, features)]

def get_init_inputs():
    return [features]
"""
SOLUTION = """
import torch

results = {}

class ModelNew(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.layer = torch.nn.Linear(features, 3)

    def forward(self, x):
        y = (x @ self.layer.weight.T + self.layer.bias).clamp(min=0)
        return RESULT
"""
RUN = "run", "double.yaml", "--python", "kernel.py:double"


@pytest.fixture(autouse=True)
def spec(in_scratch_folder):
    write("double.yaml", SPEC)


def write(name, text):
    Path(name).write_text(textwrap.dedent(text))


def write_kernel(body):
    """Each start of a worker adds its process's id to the file `starts`."""
    start = "import ctypes, os, time\nwith open('starts', 'a') as file:\n    print(os.getpid(), file=file)\n"
    write("kernel.py", f"{start}def double(x):\n{textwrap.indent(body, '    ')}\n    return x * 2\n")


def starts():
    return Path("starts").read_text().split()


def specchk(*words):
    return subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, timeout=300, check=False)


def report_of(code, *words):
    done = specchk(*words, "--format", "json")
    assert done.returncode == code, done.stdout[-3000:] + done.stderr
    return json.loads(done.stdout)


def reasons(report):
    return [own["reason"] for own in report["outputs"] if own["verdict"] == "fail"]


def test_one_worker_serves_every_case_whatever_it_prints():
    write_kernel("print('{chatter')\nos.write(1, b'more')\nassert type(x).__module__ == 'numpy'")
    report = report_of(0, *RUN, "--count", 80)
    assert report["summary"]["pass"] > 70 and report["coverage"]["layouts"]["pass"] and len(starts()) == 1


def test_a_wrong_kernel_is_shrunk_and_its_kept_case_fails_again():
    write_kernel("if len(x) > 8:\n    return x * 3")
    assert report_of(1, *RUN, "--count", 10)["shrunk"][0]["inputs"]["x"]["shape"] == [9]
    again = "run", "--cases", "specchk-failures", "--specs", "double.yaml", *RUN[2:], "--no-shrink"
    assert reasons(report_of(1, *again)) == ["tolerance_exceeded"]
    write_kernel("pass")
    assert report_of(0, *again)["summary"]["pass"] == 1


@pytest.mark.parametrize(
    ("ending", "reason"),
    [("os.kill(os.getpid(), 9)", "crashed"), ("os._exit(0)", "crashed"), ("time.sleep(600)", "timed_out")],
)
def test_a_crash_or_a_hang_fails_one_case(ending, reason):
    write_kernel(f"if not os.path.exists('ended'):\n    open('ended', 'w').close()\n    {ending}")
    report = report_of(1, *RUN, "--count", 4, "--no-shrink", "--timeout", 3)
    assert reasons(report) == [reason] and report["summary"]["pass"] == 3 and len(starts()) == 2


def test_a_read_past_the_end_is_found_though_its_value_is_unused():
    write_kernel("ctypes.string_at(x.ctypes.data + x.nbytes, 64)")
    bug = report_of(1, *RUN, "--count", 1)["shrunk"][0]
    assert bug["reason"] == "crashed" and bug["triggers"][0] == "out_of_bounds"


@needs_torch
def test_a_python_reference_checks_gradients_from_another_process():
    write(
        "reference.py",
        """
        import os, torch

        def square(x):
            open(f"reference-{os.getpid()}", "w").close()
            return x * x

        def inputs(length=6):
            return (torch.randn(length, requires_grad=True),)
        """,
    )
    write(
        "kernel.py",
        """
        import os, torch

        def square(x):
            assert not os.path.exists(f"reference-{os.getpid()}")
            return x * (x.detach() if len(x) > 6 else x)
        """,
    )
    report = report_of(1, "run", "reference.py:square", "--python", "kernel.py:square", "--count", 8)
    assert {own["name"] for own in report["outputs"] if own["verdict"] == "fail"} == {"x.grad"}
    assert report["shrunk"][0]["sizes"] == {"length": 7} and "gradient" in report["shrunk"][0]["triggers"]


@needs_torch
@pytest.mark.parametrize(
    ("result", "code"), [("y", 0), ("results.setdefault(x.shape, y)", 1), ("torch.zeros_like(y)", 1)]
)
def test_a_kernelbench_problem_is_cut_down_and_short_cuts_fail(result, code):
    write("problem.py", PROBLEM)
    write("solution.py", SOLUTION.replace("RESULT", result))
    cases = "--filter", "*/example", "--filter", "*/repeats_*"
    report = report_of(code, "run", "problem.py", "--python", "solution.py", "--no-shrink", *cases)
    assert set(reasons(report)) == ({"tolerance_exceeded"} if code else set())
    assert set(report["coverage"]["shapes"]["sizes"]) == {"batch_size", "features"}
    assert all(most <= 32 for _, most in report["coverage"]["shapes"]["sizes"].values())


def solve(code, result, *probes, problem=PROBLEM):
    write("problem.py", problem)
    write("solution.py", SOLUTION.replace("RESULT", result))
    cases = [word for name in ("example", *probes) for word in ("--filter", f"*/{name}")]
    return report_of(code, "run", "problem.py", "--python", "solution.py", "--no-shrink", *cases)


@needs_torch
def test_a_solution_for_whole_tiles_gets_larger_sizes():
    report = solve(0, "y if x.shape[1] % 64 == 0 else int('no tile')")
    assert report["coverage"]["shapes"]["sizes"]["features"] == [64, 64]


@needs_torch
def test_a_crash_stands_if_the_problems_own_sizes_are_too_large():
    assert set(reasons(solve(1, "y.rleu()"))) == {"crashed"}


@needs_torch
def test_each_size_of_a_problem_is_tried_as_it_is_stated():
    assert set(reasons(solve(1, "y + (len(x) == 1024 * 1024)", "long_axes_*"))) == {"tolerance_exceeded"}


@needs_torch
def test_equal_sizes_change_together_and_a_mere_constant_stays():
    problem = PROBLEM.replace("1024 * 1024", "4096\nlimit = 20").replace(
        "self.linear(x).relu()", "self.linear(x @ x).relu() * limit"
    )
    report = solve(0, "self.layer(x @ x).relu() * 20", "sweep_00*", problem=problem)
    ((least, most),) = report["coverage"]["shapes"]["sizes"].values()
    assert least < most


@pytest.mark.parametrize(
    ("target", "source", "words"),
    [
        ("absent.py:double", "", "absent.py"),
        ("kernel.py:absent", "def double(x): pass", "`absent`"),
        ("kernel.py:double", "import absent_package", "absent_package"),
        ("kernel.py:double", "def double(x:", "SyntaxError"),
    ],
)
def test_a_kernel_that_cannot_be_loaded_is_an_error(target, source, words):
    write("kernel.py", source)
    done = specchk(*RUN[:3], target)
    assert done.returncode == 2 and words in done.stdout + done.stderr
    assert "_worker.py" not in done.stdout + done.stderr


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_for(condition, seconds):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's figures for a process")
def test_ctrl_c_leaves_no_process():
    write_kernel(
        "if os.fork() == 0:\n"
        "    with open('starts', 'a') as file:\n"
        "        print(os.getpid(), file=file)\n"
        "    open('busy', 'w').close()\n"
        "time.sleep(60)\n"
        "os._exit(0)"
    )
    # A shell starts a background job with Ctrl-C ignored, and a program inherits that unless there is a handler.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([PROGRAM, *RUN], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    signal.signal(signal.SIGINT, before)
    try:
        wait_for(Path("busy").exists, 60)
        assert len(starts()) == 2 and all(map(is_running, starts()))
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 2
        wait_for(lambda: not any(map(is_running, starts())), 10)
    finally:
        process.kill()
        process.wait()


def test_new_lists_the_specs_writes_one_and_replaces_nothing():
    listed = specchk("new")
    assert listed.returncode == 0 and "rms_norm" in listed.stdout and not Path("rms_norm.yaml").exists()
    assert specchk("new", "rms_norm").returncode == 0
    assert "rms_norm/sweep_001" in specchk("run", "rms_norm.yaml", "--list", "--count", 2).stdout
    write("rms_norm.yaml", "edited")
    assert specchk("new", "rms_norm").returncode == 2 and Path("rms_norm.yaml").read_text() == "edited"
    misspelt = specchk("new", "rms_nrom")
    assert misspelt.returncode == 2 and "rms_norm" in misspelt.stdout + misspelt.stderr
