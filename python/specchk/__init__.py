"""Check a tensor kernel against a golden or a formula, and get the cause of a failure.

`assert_close` checks one result, and `run` tests a kernel on cases made from its spec.
"""

from specchk._compare import assert_close, compare
from specchk._errors import Error, Rejected, SpecchkWarning
from specchk._native import __version__
from specchk._record import record
from specchk._report import Fields, Report
from specchk._run import run
from specchk._tools import evaluate, pad, shapes

__all__ = [
    "Error",
    "Fields",
    "Rejected",
    "Report",
    "SpecchkWarning",
    "__version__",
    "assert_close",
    "compare",
    "evaluate",
    "pad",
    "record",
    "run",
    "shapes",
]
