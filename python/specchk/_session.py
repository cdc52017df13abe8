"""What the pytest plugin asks of the comparisons of the test that is running."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from specchk._report import Report


@dataclass
class RunningTest:
    strict: bool
    collects: bool
    keep: Path | None
    """Where the test's failures are saved."""
    reports: list[str] = field(default_factory=list)
    """As JSON, which can travel from an xdist worker."""
    notes: list[str] = field(default_factory=list)
    """How to repeat each failure that was saved."""

    def add(self, report: Report) -> None:
        if self.collects:
            self.reports.append(report._native.render("json"))

    def next_folder(self) -> Path | None:
        return self.keep and self.keep / str(len(self.notes) + 1)


NO_TEST = RunningTest(strict=False, collects=False, keep=None)
current = NO_TEST

failures: list[Report] = []
"""The failed reports that the running test was given. The plugin fails the test if it never reads one of them."""


def watch(report: Report) -> Report:
    """Returns the report, and notes it if it has failed inside a test of pytest."""
    if not report.ok and "PYTEST_CURRENT_TEST" in os.environ:
        failures.append(report)
        report._was_read = False
    return report
