"""The pytest plugin. It lies outside the package, so that a run without its options imports neither specchk nor numpy."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

has_terminal = False
"""Whether a long check may show its progress."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("specchk")
    group.addoption(
        "--specchk-report",
        action="append",
        default=[],
        metavar="FILE",
        help="write every comparison of the run to FILE: .json, .xml (JUnit), .md or .html",
    )
    group.addoption("--specchk-strict", action="store_true", help="let a warning of specchk fail its test")
    group.addoption("--specchk-keep", metavar="DIR", help="save the tensors of each failure in DIR")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.specchk_report or config.option.specchk_strict or config.option.specchk_keep:
        config.pluginmanager.register(Collector(config), "specchk-collector")


def pytest_sessionstart(session: pytest.Session) -> None:
    global has_terminal
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    has_terminal = bool(reporter and reporter.isatty) and not hasattr(session.config, "workerinput")


def _take_failures() -> list[Any]:
    """The failed reports since the last call. There are none unless a test has imported specchk."""
    failures: list[Any] = getattr(sys.modules.get("specchk._session"), "failures", [])
    taken, failures[:] = failures[:], []
    return taken


@pytest.hookimpl(trylast=True)
def pytest_runtest_call() -> None:
    """Runs after the test's body, unless that has raised."""
    for report in _take_failures():
        if not report._was_read:
            advice = "The test never looked at this report. Call its `raise_if_failed()`, or use `assert_close`."
            pytest.fail(f"{report._native.problems()}\n\n{advice}", pytrace=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> None:
    # A fixture's report may be meant for a later test.
    if call.when != "call":
        _take_failures()


class Collector:
    """Under xdist each worker has one too. What it collects travels to the main process on pytest's own reports."""

    def __init__(self, config: pytest.Config) -> None:
        # A test may change the working folder.
        start = config.invocation_params.dir
        self.paths = [start / path for path in config.option.specchk_report]
        self.keep: Path | None = config.option.specchk_keep and start / config.option.specchk_keep
        self.strict: bool = config.option.specchk_strict
        self.writes_reports = not hasattr(config, "workerinput")
        self.comparisons: list[tuple[str, str]] = []
        self.expected_failures: set[str] = set()
        self.failed_tests: list[str] = []
        self.notes: list[str] = []
        # Until the run ends each file says so, or a run that is killed would leave an earlier pass standing.
        self.save(["the run that was to write this report did not finish"])

    def save(self, gaps: list[str]) -> None:
        from specchk import Error, _native

        try:
            # The sort is stable, and makes the report the same however the workers took turns.
            parts = sorted(self.comparisons, key=lambda part: part[0])
            report = _native.Report.join(parts, self.expected_failures, gaps, self.strict)
            for path in self.paths if self.writes_reports else []:
                report.save(path)
        except Error as error:
            raise pytest.UsageError(f"--specchk-report: {error}") from None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        from specchk import _session

        # A test's id may hold any text. The digest keeps apart those that differ only in what a folder's name cannot hold.
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", item.name)[:80] + hashlib.sha256(item.nodeid.encode()).hexdigest()[:8]
        before = _session.current
        _session.current = _session.RunningTest(self.strict, bool(self.paths), self.keep / name if self.keep else None)
        self.notes_sent = 0
        yield
        _session.current = before

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        from specchk import _session

        report, test = (yield).get_result(), _session.current
        report.specchk_reports, test.reports = test.reports, []
        report.specchk_notes, self.notes_sent = test.notes[self.notes_sent :], len(test.notes)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.comparisons += [(report.nodeid, text) for text in getattr(report, "specchk_reports", [])]
        self.notes += [f"{report.nodeid}\n  {note}" for note in getattr(report, "specchk_notes", [])]
        if report.failed:
            self.failed_tests.append(report.nodeid)
        elif report.skipped and hasattr(report, "wasxfail"):
            self.expected_failures.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        from specchk import _native

        failed = set(self.failed_tests)
        explained = {
            test
            for test, text in self.comparisons
            if test in failed and _native.Report.from_json(text).verdict != "pass"
        }
        gaps = [
            f"{test} failed outside a comparison, so its outputs may be unchecked"
            for test in sorted(failed - explained)
        ]
        if (
            exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
            or session.shouldfail
            or session.shouldstop
        ):
            gaps.append("pytest did not run every test")
        self.save(gaps)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.notes:
            terminalreporter.section("specchk: to compare the saved tensors again")
            for note in self.notes:
                terminalreporter.write_line(note)
        for path in self.paths:
            terminalreporter.write_line(f"specchk report: {path}")
