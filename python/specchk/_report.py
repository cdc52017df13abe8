"""The result of a comparison or a run."""

from __future__ import annotations

import html
import json
import warnings
from typing import Any

from specchk import _native
from specchk._arguments import StrPath, to_path
from specchk._errors import Error, SpecchkWarning


class Fields(dict[str, Any]):
    """An object of the JSON report. Its fields are attributes too, as in `output.causes[0].kind`."""

    __module__ = "specchk"

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no field `{name}`; there are {', '.join(self)}") from None


class Report:
    """The verdict on each output, and the evidence for it. Each field of the JSON report is an attribute."""

    __module__ = "specchk"

    def __init__(self, native: _native.Report) -> None:
        self._content = native
        self._parsed: Fields | None = None
        self._was_read = False

    @property
    def _native(self) -> _native.Report:
        self._was_read = True
        return self._content

    @property
    def _fields(self) -> Fields:
        self._was_read = True
        if self._parsed is None:
            self._parsed = json.loads(self._native.render("json"), object_hook=Fields)
        return self._parsed

    @property
    def verdict(self) -> str:
        """`pass`, `fail`, or `error` if something could not be checked."""
        return self._native.verdict

    @property
    def ok(self) -> bool:
        """Whether everything was checked, and passed."""
        return self.verdict == "pass"

    @property
    def outputs(self) -> list[Fields]:
        """A result for each output, with its `name`, `verdict`, `metrics`, `causes` and `warnings`."""
        return list(self._fields["outputs"])

    @property
    def diagnostics(self) -> list[Fields]:
        """What is wrong with a file, the spec or the call."""
        return list(self._fields["diagnostics"])

    @property
    def shrunk(self) -> list[Fields]:
        """After a `run` that failed, the smallest failing case of each bug. Otherwise it is empty."""
        return list(self._fields.get("shrunk", []))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._fields, name)

    def to_dict(self) -> dict[str, Any]:
        """What the command line prints with `--format json`."""
        return dict(json.loads(self._native.render("json")))

    def save(self, path: StrPath) -> None:
        """Writes the report in the format of the extension: .json, .xml (JUnit), .md or .html."""
        self._native.save(to_path(path, "`path`"))

    def raise_if_failed(self) -> None:
        """Raises `AssertionError` for a failure, and `Error` if something could not be checked.

        Either has this report as `.report`. After a pass, each warning is issued as a `SpecchkWarning`.
        """
        __tracebackhide__ = True
        self._conclude()

    def _conclude(self) -> None:
        __tracebackhide__ = True
        if not self.ok:
            raise self._exception(self._native.problems())
        for message in self._native.warnings():
            warnings.warn(message, SpecchkWarning, stacklevel=3)

    def _exception(self, message: str) -> Exception:
        exception: Any = Error(message) if self.verdict == "error" else AssertionError(message)
        exception.report = self
        return exception  # type: ignore[no-any-return]

    def __bool__(self) -> bool:
        # Otherwise `assert specchk.compare(...)` would always pass.
        return self.ok

    def __str__(self) -> str:
        return self._native.render("text").rstrip()

    def __repr__(self) -> str:
        return f"<specchk.Report: {str(self).splitlines()[-1]}>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles away from the notebook's.
        page = html.escape(self._native.render("html"))
        return f'<iframe srcdoc="{page}" sandbox style="width: 100%; height: 36em; border: 0"></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self._native.render("json"),)


def _from_json(text: str) -> Report:
    return Report(_native.Report.from_json(text))
