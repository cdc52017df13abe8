"""Tests a tensor kernel, and says what a failure needs.

`assert_correct` tests a kernel against the PyTorch function that it replaces. `assert_close` checks one result.
"""

from specchk._compare import assert_close, compare
from specchk._errors import Error, Rejected, SpecchkWarning
from specchk._native import __version__
from specchk._record import record
from specchk._report import Fields, Report
from specchk._run import assert_correct, run
from specchk._tools import evaluate, pad, shapes

__all__ = [
    "Error",
    "Fields",
    "Rejected",
    "Report",
    "SpecchkWarning",
    "__version__",
    "assert_close",
    "assert_correct",
    "compare",
    "evaluate",
    "pad",
    "record",
    "run",
    "shapes",
]
