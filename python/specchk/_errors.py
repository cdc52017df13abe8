"""The exceptions and the warning. The native module raises `Error` too, so this file imports nothing from it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from specchk._report import Report


class Error(Exception):
    """Something could not be checked. It is no `AssertionError`, so it cannot pass for an expected failure."""

    __module__ = "specchk"

    report: Report | None = None
    """The report of the comparison or the run, if there was one."""


class Rejected(Exception):
    """A kernel raises this to refuse its arguments. The text starts with the error's type, such as `shape_mismatch`."""

    __module__ = "specchk"


class Ended(Exception):
    """A call of a kernel has ended without outputs. The one keyword is a variant of `Ending` in the engine."""

    def __init__(self, **ending: object) -> None:
        self.ending = ending


class SpecchkWarning(UserWarning):
    """A reason to doubt a pass, such as a tolerance that is larger than the values."""

    __module__ = "specchk"
