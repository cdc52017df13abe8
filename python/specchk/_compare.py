"""`compare` and `assert_close`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Callable
from typing import NoReturn as Never

from specchk import _arguments, _memory, _native, _session
from specchk._arguments import Side, StrPath
from specchk._arrays import Array, dtype_name, is_torch_tensor
from specchk._errors import Error
from specchk._report import Report

if TYPE_CHECKING:
    from specchk._torch.function import Function


def compare(
    out: Any,
    golden: Any = None,
    *,
    spec: StrPath | None = None,
    formula: str | None = None,
    reference: Callable[..., Any] | None = None,
    inputs: Mapping[str, Any] | Sequence[Any] | StrPath | None = None,
    attrs: Mapping[str, Any] | None = None,
    baseline: Any = None,
    standard: str | Mapping[str, str] | None = None,
    preset: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    params: Mapping[str, Any] | None = None,
    mask: Any = None,
    lengths: Any = None,
    prefix: bool = False,
    padding: float | str | None = None,
    flatten: bool = False,
    outputs: str | Sequence[str] | None = None,
    trace: bool = False,
    strict: bool = False,
    equal_nan: bool | None = None,
    check_dtype: bool = False,
    check_device: bool = False,
    check_layout: bool = False,
    check_stride: bool = False,
    allow_subclasses: bool = True,
    **unknown: Never,
) -> Report:
    """Compares a kernel's outputs with their goldens, a formula or a PyTorch function, as `specchk compare` does.

    `out`, `golden` and `baseline` are each an array, a dict or tuple of arrays, or a path. With a spec, a tuple holds
    its outputs in their order.

    Args:
        spec: A spec's file, for its tolerances, its rules and its formula.
        formula: numpy code that computes the golden from `inputs` and `attrs`. It needs no tolerance.
        reference: A PyTorch function or module that computes the golden. It needs no tolerance either. `inputs` is then
            a tuple of its arguments or a dict of its keywords, and they are left unchanged.
        baseline: Another implementation's results, which `out` must be about as accurate as.
        standard: How to judge, such as "cosine"; or a dict with a standard for each output.
        preset: A built-in set of tolerances, such as "torch".
        params: Any parameter of the standard, such as {"ptol": 0.001}.
        mask: Compares only where this array, broadcast to the shape, is true.
        lengths: For each index of axis 0, compares only this many indices of axis 1.
        prefix: Compares a smaller golden with the start of each axis of the output.
        padding: What the output must hold where it is not compared: a number, "finite" or "ignore".
        flatten: Asks only for equal element counts, not equal shapes.
        outputs: Compares only the outputs that match these globs.
        trace: Keeps the goldens' order, and names the first output that diverges.
        strict: Makes a warning fail.
        equal_nan: Whether NaN matches NaN. It does by default, but a golden that is NaN throughout needs `True`.
        check_dtype: Fails if the golden has another dtype. `check_device`, `check_layout`, `check_stride` and
            `allow_subclasses=False` ask likewise. All are off, since a good golden is wider than the output.

    Raises:
        Error: Something could not be checked. A failure raises nothing: see `Report.ok`.
    """
    __tracebackhide__ = True
    for name in unknown:
        raise Error(f"`{name}` is not an option; `help(specchk.compare)` lists them")
    test, loaded = _session.current, _arguments.load_spec(spec)
    sides = (
        _arguments.to_side(out, "the output", loaded),
        None if golden is None else _arguments.to_side(golden, "the golden", loaded),
    )
    if isinstance(lengths, (str, os.PathLike)):
        lengths = _arguments.to_path(lengths, "`lengths`")
    elif lengths is not None:
        lengths = _arguments.to_sizes(lengths, "`lengths`")
    if equal_nan is not None and _may_hold_nan(sides[0]):
        params = {**(params or {}), "equal_nan": bool(equal_nan)}
    asked = (check_dtype, check_device, check_layout, check_stride, not allow_subclasses)
    checks = [name for name, is_asked in zip(ATTRIBUTES, asked) if is_asked] if any(asked) else []
    function = None if reference is None else _to_function(reference, inputs, loaded, formula=formula, attrs=attrs)
    call = _arguments.to_call(loaded, formula, function.tensors if function else inputs, attrs)
    theirs = None if baseline is None else _arguments.to_side(baseline, "the baseline", loaded)
    options = {
        "tolerance": _arguments.to_tolerance(standard, preset, params, rtol=rtol, atol=atol),
        "reference": function,
        "baseline": theirs,
        "mask": None if mask is None else _arguments.only_leaf(mask, "the mask"),
        "lengths": lengths,
        "prefix": bool(prefix),
        "padding": None if padding is None else str(padding),
        "flatten": bool(flatten),
        "outputs": _arguments.to_names(outputs, "`outputs`"),
        "trace": bool(trace),
        "differences": list(_differences(out, golden, checks)) if checks else [],
        "shared": [
            (name, role)
            for role, side in [("golden", sides[1]), ("baseline", theirs)]
            if side is not None
            for name in _memory.shared_with_partners(sides[0], side)
        ],
        "shared_inputs": _memory.shared_inputs(sides[0], call["tensors"]) if call["tensors"] else [],
        "strict": bool(strict) or test.strict,
    }
    report = Report(_native.compare(*sides, loaded, call, options))
    test.add(report)
    if report.verdict == "error":
        report.raise_if_failed()
    if not report.ok and (folder := test.next_folder()):
        from specchk._keep import save_comparison

        try:
            test.notes.append(save_comparison(folder, sides, spec, call, options))
        except (OSError, TypeError, ValueError) as cause:
            test.notes.append(f"the tensors could not be saved in {folder}: {cause}")
    return _session.watch(report)


def assert_close(
    out: Any = None,
    golden: Any = None,
    *,
    actual: Any = None,
    expected: Any = None,
    msg: str | Callable[[str], str] | None = None,
    **options: Any,
) -> None:
    """Raises `AssertionError` unless the outputs pass. The message names the cause, and `.report` is the report.

    It takes the arguments of `compare`. As in `torch.testing.assert_close`, the sides may be called `actual` and
    `expected`, and `msg` adds to the message. After a pass, each reason to doubt it is issued as a `SpecchkWarning`.

    Raises:
        Error: Something could not be checked.
    """
    __tracebackhide__ = True
    if out is not None and actual is not None or golden is not None and expected is not None:
        raise Error("a side is given twice; `actual` is another name for `out`, and `expected` for `golden`")
    report = compare(actual if out is None else out, expected if golden is None else golden, **options)
    if report.ok or msg is None:
        return report._conclude()
    message = report._native.problems()
    raise report._exception(msg(message) if callable(msg) else f"{msg}\n{message}")


def _to_function(reference: Any, inputs: Any, spec: _native.Spec | None, **others: Any) -> Function:
    if not callable(reference):
        raise Error(
            f"`reference` is of type {type(reference).__name__}; give a PyTorch function or module, "
            "or use `golden`, `formula` or `spec`"
        )
    for name in [
        name for name, value in {**others, "spec": spec and spec.outputs or None}.items() if value is not None
    ]:
        raise Error(f"`{name}` does not go with `reference`; give all its arguments as `inputs`")
    if "torch" not in sys.modules:
        raise Error("`reference` must be a PyTorch function, and torch is not imported; for numpy code, use `formula`")
    from specchk._torch.function import Function

    return Function.of(reference, inputs)


def _may_hold_nan(side: Side) -> bool:
    """The standard for integers has no `equal_nan`, and torch takes it for them all the same."""
    if isinstance(side, list):
        return any(_may_hold_nan(leaf) for _, leaf in side)
    if isinstance(side, str):
        return any(letter in side for letter in ".NI") or "e-" in side or "e+" in side
    return not isinstance(side, Array) or "float" in side.dtype or "complex" in side.dtype


def _strides(value: Any) -> object:
    if is_torch_tensor(value):
        return value.stride() if str(value.layout) == "torch.strided" else None
    return tuple(step // value.itemsize for step in getattr(value, "strides", ()))


ATTRIBUTES: dict[str, Callable[[Any], object]] = {
    "dtype": lambda value: dtype_name(value.dtype) if hasattr(value, "dtype") else type(value).__name__,
    "device": lambda value: str(getattr(value, "device", "cpu")),
    "layout": lambda value: str(getattr(value, "layout", "torch.strided")),
    "stride": _strides,
    "type": lambda value: type(value).__name__,
}


def _differences(actual: Any, expected: Any, names: list[str]) -> Iterator[str]:
    """In what Python knows of two arrays and the engine does not. A missing partner is the engine's to report."""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        pairs = [(item, expected[key]) for key, item in actual.items() if key in expected]
    elif isinstance(actual, (list, tuple)) and isinstance(expected, (list, tuple)):
        pairs = list(zip(actual, expected))
    elif expected is None or any(isinstance(side, (str, os.PathLike)) for side in (actual, expected)):
        raise Error(f"the {names[0]} can be checked only between two arrays; give two, or leave out that option")
    else:
        pairs = []
        for name in names:
            ours, theirs = ATTRIBUTES[name](actual), ATTRIBUTES[name](expected)
            if ours != theirs:
                yield f"the output's {name} is {ours}, and the golden's is {theirs}"
    for ours, theirs in pairs:
        if ours is not None and theirs is not None:
            yield from _differences(ours, theirs, names)
