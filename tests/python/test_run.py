import json
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import specchk

SPEC = """
inputs:
  - {name: x, dtype: float32, shape: [N]}
  - {name: bias, dtype: float32, shape: [N], optional: true}
attributes: [{name: slope, type: float, default: 0.5}]
outputs:
  - {name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}
  - {name: positive, shape_rule: positive.shape = x.shape, dtype: bool}
formula: |
  y = x * slope if bias is None else x * slope + bias
  positive = x > 0
"""
EMPTY_IS_AN_ERROR = """
boundary_conditions:
  - case: empty
    synthesize: {shapes: {x: [0]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}
"""
ORACLE = """
math_semantics:
  reference_oracle:
    framework: numpy
    composition:
      - {id: scaled, api: numpy.multiply, args: [x, "${attr.slope}"]}
      - {id: result, api: numpy.%s, args: [scaled]}
    output: result
"""


@pytest.fixture(autouse=True)
def spec(in_scratch_folder):
    Path("op.yaml").write_text(SPEC)


def right(x, bias, slope):
    return x * np.float32(slope) + (0 if bias is None else bias), x > 0


def drops_the_tail(x, bias, slope):
    y, positive = right(x, bias, slope)
    y[128:] = 0
    return {"positive": positive, "y": y}


def test_a_right_kernel_passes_on_the_callers_thread():
    threads = set()
    report = specchk.run("op.yaml", lambda **call: threads.add(threading.get_ident()) or right(**call), count=20)
    report.raise_if_failed()
    assert (report.summary["pass"], report.shrunk, threads) == (40, [], {threading.get_ident()})


def test_a_failure_is_shrunk_kept_and_run_again():
    report = specchk.run("op.yaml", drops_the_tail, keep="kept")
    assert report.shrunk[0].inputs.x.shape == [129]
    with pytest.raises(AssertionError, match="^FAIL  op"):
        report.raise_if_failed()
    assert [specchk.run("op.yaml", kernel, cases="kept").ok for kernel in (drops_the_tail, right)] == [False, True]


def test_the_cases_are_the_command_lines(command):
    listed = json.loads(command("gen", "op.yaml", "--list", "--count", 5, "--seed", 3, "--format", "json").stdout)
    report = specchk.run("op.yaml", right, count=5, seed=3)
    assert [output.case_title for output in report.outputs[::2]] == [case["title"] for case in listed["outputs"]]


def raises(exception):
    def kernel(**_):
        raise exception

    return kernel


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (raises(ValueError("bad")), "crashed"),
        (raises(AssertionError()), "crashed"),
        (raises(SystemExit(0)), "crashed"),
        (raises(specchk.Rejected("shape_mismatch")), "rejected_valid_input"),
        (lambda x: x, "crashed"),
        (lambda **_: None, "no_output"),
        (lambda **_: object(), "crashed"),
        (lambda **call: right(**call)[0], "no_output"),
    ],
)
def test_a_kernel_that_gives_no_result_fails(kernel, reason):
    report = specchk.run("op.yaml", kernel, count=2, shrink=False)
    assert report.verdict == "fail" and {output.reason for output in report.outputs} - {None} == {reason}


def test_changing_an_input_does_not_change_the_golden():
    def clears(x, bias, slope):
        x[:] = 0
        return right(x, bias, slope)

    assert not specchk.run("op.yaml", clears, count=3, shrink=False).ok


def test_an_expected_error_must_be_raised():
    Path("op.yaml").write_text(SPEC + EMPTY_IS_AN_ERROR)
    assert specchk.run("op.yaml", raises(specchk.Rejected("shape_mismatch: empty")), count=0).ok
    assert specchk.run("op.yaml", right, count=0).outputs[0].reason == "accepted_invalid_input"


def test_a_golden_function_a_filter_and_repeats():
    assert specchk.run("op.yaml", drops_the_tail, golden=drops_the_tail, preset="default", count=30).ok
    calls = []
    specchk.run("op.yaml", lambda **call: calls.append(1) or right(**call), filter="*/sweep_002", repeat=3)
    assert len(calls) == 3


def test_an_interrupt_and_bad_usage_end_the_run():
    with pytest.raises(KeyboardInterrupt):
        specchk.run("op.yaml", raises(KeyboardInterrupt()))
    for options in [{"count": -1}, {"standard": "nope"}, {"filter": "none"}, {"cases": "absent"}]:
        with pytest.raises(specchk.Error):
            specchk.run("op.yaml", right, **options)


def test_the_oracle_checks_the_formula(command):
    spec = SPEC.split("formula")[0].replace("  - {name: positive", "#").replace("  - {name: bias", "#")
    for function, code in [("tanh", 0), ("sin", 1)]:
        Path("op.yaml").write_text(spec + "formula: y = np.tanh(x * slope)" + ORACLE % function)
        done = command(
            "run", "op.yaml", "--count", 3, "--no-shrink", "--", sys.executable, "-m", "specchk.oracle", "op.yaml"
        )
        assert done.returncode == code and ("outside tolerance" in done.stdout) == bool(code), done.stdout


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_kernel_that_writes_nothing_finds_no_answer_in_free_memory(device):
    library = np if device is None else pytest.importorskip("torch")
    Path("op.yaml").write_text("inputs: [{name: x, shape: [N]}]\noutputs: [{name: y}]\nformula: y = x * 2")
    for options in [{}, {"golden": lambda x: x * 2, "preset": "default"}]:
        for case in range(1, 13):
            flags = {"device": device, "shrink": False, "filter": f"*/sweep_{case:03}", **options}
            assert specchk.run("op.yaml", lambda x: x * 2, **flags).ok
            assert not specchk.run("op.yaml", lambda x: library.empty_like(x), **flags).ok


def test_the_words_of_a_kernel_are_not_changed(specs):
    def kernel(x, axis):
        raise ValueError("bad; pass --count 3, or --timeout 5")

    report = specchk.run(specs / "softmax.yaml", kernel, count=1, filter="*/sweep_*", shrink=False)
    assert report.outputs[0].message.endswith("bad; pass --count 3, or --timeout 5")
