"""`run`, with a Python function as the kernel."""

from __future__ import annotations

import traceback
from collections.abc import Mapping, Sequence
from typing import Any, Callable

from specchk import _arguments, _native, _session
from specchk._arguments import Leaf, StrPath
from specchk._arrays import Array, is_array, to_numpy, to_torch
from specchk._errors import Error, Rejected
from specchk._poison import poison_free_memory
from specchk._report import Report


def run(
    spec: StrPath,
    kernel: Callable[..., Any],
    *,
    count: int = 60,
    seed: int = 0,
    device: Any = None,
    golden: Callable[..., Any] | None = None,
    filter: str | Sequence[str] | None = None,
    repeat: int = 1,
    shrink: bool = True,
    keep: StrPath | None = None,
    cases: StrPath | None = None,
    standard: str | Mapping[str, str] | None = None,
    preset: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    params: Mapping[str, Any] | None = None,
    strict: bool = False,
) -> Report:
    """Tests a function on cases made from its spec, and shrinks a failure, as `specchk run` does.

    `kernel` gets the inputs and the attributes as keyword arguments, with `None` for an absent input. It returns an
    array, a tuple in the order of the spec's outputs, or a dict. It raises `Rejected` to refuse a case. Any other
    exception fails the case as `crashed`. It is always called on this thread.

    Args:
        count: How many cases the sweep has, beside those that the spec declares.
        seed: Another seed gives other sizes and values.
        device: With a device such as "cuda" or "cpu", the inputs are torch tensors on it, and not numpy arrays.
        golden: A function like `kernel` that makes the goldens, in place of the formula.
        filter: Runs only the cases whose OP/CASE matches one of these globs.
        repeat: Calls the kernel this many times for each case, and compares the bits.
        shrink: Looks for the smallest failing case, which `Report.shrunk` then holds.
        keep: A folder in which to save that case.
        cases: Runs the cases in this folder, as `keep` or `specchk gen` saved them, in place of new ones.

    The other options are those of `compare`.

    Raises:
        Error: No case could be checked. If only some could not, the report's verdict is `error`.
    """
    __tracebackhide__ = True
    test, path = _session.current, _arguments.to_path(spec, "`spec`")
    loaded = _native.Spec(path)
    for name, value, least, most in [
        ("count", count, 0, 10**6),
        ("seed", seed, 0, 2**64 - 1),
        ("repeat", repeat, 1, 10**9),
    ]:
        if not hasattr(value, "__index__") or not least <= value <= most:
            raise Error(f"`{name}` is {value!r}; give a whole number from {least} to {most:,}")
    if not callable(kernel) or not (golden is None or callable(golden)):
        raise Error("a kernel must be a function; to test a program, use `specchk run SPEC -- PROGRAM`")
    if not (device is None or isinstance(device, (str, int)) or type(device).__name__ == "device"):
        raise Error(f'`device` is {device!r}; give a device of torch, such as "cuda" or "cpu"')
    folder = test.next_folder() if keep is None else _arguments.to_path(keep, "`keep`")
    options = {
        "paths": [path],
        "root": None if cases is None else _arguments.to_path(cases, "`cases`"),
        "specs": path,
        "cases": {"count": count, "seed": seed, "filters": _arguments.to_names(filter, "`filter`")},
        "repeat": repeat,
        "parallel": 1,
        "no_shrink": not shrink,
        "keep": folder,
        "shard": None,
        "tolerance": _arguments.to_tolerance(standard, preset, params, rtol=rtol, atol=atol),
        "strict": bool(strict) or test.strict,
    }
    last_sizes: list[int] = []
    launch_golden = golden and _launcher(golden, loaded, device, last_sizes)
    report = Report(_native.run(_launcher(kernel, loaded, device, last_sizes), launch_golden, options))
    test.add(report)
    if not report._native.has_verdicts:
        report.raise_if_failed()
    if test.keep and not report.ok and any(case.folder for case in report.shrunk):
        test.notes.append(f"pass cases={str(folder)!r} to specchk.run")
    return _session.watch(report)


def _launcher(
    kernel: Callable[..., Any], spec: _native.Spec, device: Any, last_sizes: list[int]
) -> Callable[..., tuple[str, Any]]:
    """The function that the native module calls for each case. It returns how the call ended, and with what.

    `last_sizes` holds the sizes in bytes of the last results, which may have been the goldens of this case.
    """

    def convert(made: Any) -> Any:
        if isinstance(made, list):
            return [convert(member) for member in made]
        return to_numpy(*made) if device is None else to_torch(made[0], made[1], made[2], device)

    def launch(inputs: dict[str, Any], attrs: dict[str, Any], output_sizes: list[int]) -> tuple[str, Any]:
        try:
            arrays = {name: convert(made) for name, made in inputs.items()}
            poison_free_memory({*output_sizes, *last_sizes}, device)
        except (ImportError, RuntimeError, AssertionError) as cause:
            # torch says that it lacks CUDA with an AssertionError, which must not look like a failed comparison.
            advice = "check `device`; a kernel that broke the device needs a new process"
            raise Error(f"the inputs cannot be put on the device {device!r}: {cause}; {advice}") from cause
        try:
            outputs = _outputs(kernel(**{**dict.fromkeys(spec.inputs), **arrays, **attrs}), spec)
            last_sizes[:] = [leaf.bits.nbytes for _, leaf in outputs if isinstance(leaf, Array)]
            return "outputs", outputs
        except Rejected as rejection:
            return "rejected", str(rejection)
        except (Exception, SystemExit) as crash:  # noqa: BLE001
            # The first frame is this function's.
            frames = crash.__traceback__ and crash.__traceback__.tb_next
            lines = "".join(traceback.format_exception(type(crash), crash, frames)).splitlines()
            summary = f"{type(crash).__name__}: {crash}".splitlines()[0].rstrip(": ")
            return "crashed", (summary, "\n".join(lines[-20:]))

    return launch


def _outputs(result: Any, spec: _native.Spec) -> list[tuple[str, Leaf]]:
    is_list_of_tensors = spec.outputs[0][1] or isinstance(result, list) and any(map(is_array, result))
    is_several = isinstance(result, (Mapping, tuple)) or isinstance(result, list) and is_list_of_tensors
    named = _arguments.named_leaves(result if is_several else (result,), "the output", spec)
    # The kernel may write to the same memory in its next call, and a failing output is needed after that.
    return [(name, Array(leaf.dtype, leaf.bits.copy()) if isinstance(leaf, Array) else leaf) for name, leaf in named]
