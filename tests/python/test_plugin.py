import json
import shlex

import pytest

TESTS = """
import ml_dtypes, numpy as np, pytest, specchk
g = np.random.default_rng(0).standard_normal((8, 16), dtype=np.float32)

def test_good():
    specchk.assert_close(g.copy(), g)

def test_doubtful():
    specchk.assert_close(g * 1e-4, g * 1e-4, rtol=0, atol=0.1)

@pytest.mark.parametrize("name", ["../a b"])
def test_bad(name):
    specchk.assert_close({name: (g * 2).astype(ml_dtypes.bfloat16)}, {name: g}, lengths=[3] * 8)

def test_formula():
    specchk.assert_close(g * 3, formula="x * k", inputs={"x": g}, attrs={"k": 2})
"""


def report_in(pytester):
    return json.loads((pytester.path / "r.json").read_text())


@pytest.mark.parametrize("workers", ["0", "2"])
def test_one_report_holds_every_comparison(pytester, workers):
    pytester.makepyfile(test_k=TESTS)
    result = pytester.runpytest_subprocess("-n", workers, "--specchk-report", "r.json", "--specchk-report", "r.html")
    result.assert_outcomes(passed=2, failed=2)
    report = report_in(pytester)
    assert [(output["case"], output["verdict"]) for output in report["outputs"]] == [
        ("test_k.py::test_bad[../a b]", "fail"),
        ("test_k.py::test_doubtful", "pass"),
        ("test_k.py::test_formula", "fail"),
        ("test_k.py::test_good", "pass"),
    ]
    assert report["verdict"] == "fail" and "test_formula" in (pytester.path / "r.html").read_text()


def test_strict_fails_a_warning_and_each_kept_command_repeats_its_failure(pytester, command):
    pytester.makepyfile(test_k=TESTS)
    result = pytester.runpytest_subprocess("--specchk-strict", "--specchk-keep", "kept", "--specchk-report", "r.json")
    result.assert_outcomes(passed=1, failed=3)
    commands = [shlex.split(line)[1:] for line in result.outlines if line.startswith("  specchk compare")]
    again = [json.loads(command(*words, "--format", "json").stdout) for words in commands]
    assert [report["verdict"] for report in again] == ["fail"] * 3
    assert {report["outputs"][0]["message"] for report in again} < {
        output["message"] for output in report_in(pytester)["outputs"]
    } | {""}
    assert not (pytester.path / "a b").exists()


@pytest.mark.parametrize("body", ["raise ValueError", "pytest.exit('stop')", "import os; os._exit(0)"])
def test_a_run_with_gaps_is_no_pass(pytester, body):
    pytester.makepyfile(test_k=TESTS.split("def test_doubtful")[0] + f"def test_other(): {body}")
    pytester.runpytest_subprocess("--specchk-report", "r.json")
    assert report_in(pytester)["verdict"] == "error"


def test_a_bad_path_stops_the_run_and_an_unused_plugin_imports_nothing(pytester):
    pytester.makepyfile("import sys\ndef test_it(): assert not {'specchk', 'numpy'} & set(sys.modules)")
    assert pytester.runpytest_subprocess("--specchk-report", "r.doc").ret == pytest.ExitCode.USAGE_ERROR
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_failed_report_that_is_never_read_fails_its_test(pytester, specs):
    pytester.makepyfile(
        test_k=TESTS.split("def test_doubtful")[0]
        + f"""
@pytest.fixture(scope="module")
def shared(): return specchk.compare(g * 2, g)
def test_has_fixture(shared): pass
def test_reads(): assert specchk.compare(g * 2, g).outputs[0].mismatches
def test_drops_a_pass(): specchk.compare(g.copy(), g)
def test_expects():
    with pytest.raises(AssertionError): specchk.assert_close(g * 2, g)
def test_drops_compare(): specchk.compare(g * 2, g)
def test_drops_run(): specchk.run({str(specs / "softmax.yaml")!r}, lambda x, axis: x, count=2, shrink=False)
"""
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=5, failed=2)
    result.stdout.fnmatch_lines(
        ["*never looked at this report*", "FAILED*test_drops_compare*", "FAILED*test_drops_run*"]
    )


def test_no_command_is_printed_for_a_failure_that_files_cannot_show(pytester):
    body = "def test_it(): specchk.assert_close(g, np.asfortranarray(g), check_stride=True)"
    pytester.makepyfile(test_k=TESTS.split("def test_good")[0] + body)
    said = pytester.runpytest_subprocess("--specchk-keep", "kept").stdout.str()
    assert "only Python can see this failure" in said and "  specchk compare" not in said


@pytest.mark.parametrize("workers", ["0", "2"])
def test_an_expected_failure_is_a_skip_in_the_report(pytester, workers):
    body = "@pytest.mark.xfail\ndef test_known(): specchk.assert_close(g * 2, g)"
    pytester.makepyfile(test_k=TESTS.split("def test_doubtful")[0] + body)
    pytester.runpytest_subprocess("-n", workers, "--specchk-report", "r.json").assert_outcomes(passed=1, xfailed=1)
    report = report_in(pytester)
    assert (report["verdict"], [output["marker"] for output in report["outputs"]]) == ("pass", [None, "XFAIL"])
    pytester.runpytest_subprocess("-k", "known", "--specchk-report", "r.json")
    assert report_in(pytester)["verdict"] == "error"
