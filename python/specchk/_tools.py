"""`shapes`, `evaluate` and `pad`."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from specchk import _arguments, _native
from specchk._arguments import StrPath
from specchk._arrays import NumpyArray, dtype_name, to_numpy
from specchk._errors import Error, SpecchkWarning


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, SpecchkWarning, stacklevel=3)


def shapes(
    spec: StrPath, inputs: Mapping[str, Any] | None = None, attrs: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Evaluates the spec's shape rules, as `specchk shape` does. Each input is a shape or an array.

    Returns a tuple for each output. A size that the inputs do not decide is a string, such as "N // 2". A list of
    tensors whose rule gives each member is a list of tuples. An output that has no one shape is `None`.
    """
    loaded = _native.Spec(_arguments.to_path(spec, "`spec`"))
    if isinstance(inputs, Mapping):
        # An array need not be read, so it may be on any device, or have no values.
        inputs = {name: getattr(value, "shape", value) for name, value in inputs.items()}
    outputs, messages = _native.shapes(loaded, _arguments.to_call(loaded, None, inputs, attrs, (tuple, list)))
    _warn(messages)

    def shape_of(output: dict[str, Any]) -> Any:
        if output["members"] is not None:
            return [tuple(member) for member in output["members"]]
        return None if output["shape"] is None else tuple(output["shape"])

    return {output["name"]: shape_of(output) for output in json.loads(outputs)}


def evaluate(
    spec: StrPath | None = None,
    *,
    formula: str | None = None,
    inputs: Mapping[str, Any] | StrPath | None = None,
    attrs: Mapping[str, Any] | None = None,
    outputs: str | Sequence[str] | None = None,
    round: bool = False,
) -> dict[str, NumpyArray]:
    """Runs `formula`, or the spec's, as `specchk eval` does.

    Floats come back as float64, or with `round` in each output's own dtype. `outputs` selects results by name.
    """
    loaded = _arguments.load_spec(spec)
    call = _arguments.to_call(loaded, formula, inputs, attrs)
    results, messages = _native.evaluate(loaded, call, _arguments.to_names(outputs, "`outputs`"), bool(round))
    _warn(messages)
    return {name: to_numpy(*made) for name, made in results}


def pad(lists: Any, pad_value: float = 0, dtype: Any = None) -> NumpyArray:
    """Makes a dense array of nested lists whose lengths differ, as `specchk pad` does.

    Without `dtype` it is bool, int64 or float64, as the values need. A value that `dtype` cannot hold is an `Error`.
    """
    try:
        text, name = json.dumps(_arguments.plain(lists)), None if dtype is None else dtype_name(dtype)
    except TypeError as cause:
        raise Error(f"the lists cannot be padded: {cause}; give lists of real numbers, and a dtype's name") from cause
    return to_numpy(*_native.pad(text, str(_arguments.plain(pad_value)).lower(), name))
