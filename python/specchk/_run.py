"""`run` and `assert_correct`, with a Python function as the kernel."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Callable
from typing import NoReturn as Never

from specchk import _arguments, _native, _session
from specchk._arguments import StrPath
from specchk._errors import Error
from specchk._launch import Launcher
from specchk._progress import progress
from specchk._report import Report


def assert_correct(
    kernel: Callable[..., Any], reference: Callable[..., Any] | StrPath, inputs: Any = None, **options: Any
) -> Report:
    """Tests a kernel against the PyTorch function that it replaces, or against a spec.

    It takes the options of `run`, and returns the report. After a pass, each reason to doubt it is issued as a
    `SpecchkWarning`.

    Raises:
        AssertionError: The kernel is wrong. The message says what the failure needs, and `.report` is the report.
        Error: Something could not be checked.
    """
    __tracebackhide__ = True
    report = run(reference, kernel, inputs=inputs, **options)
    report._conclude()
    return report


def run(
    reference: Callable[..., Any] | StrPath,
    kernel: Callable[..., Any],
    *,
    inputs: Any = None,
    may_overwrite: str | int | Sequence[str | int] = (),
    skip: str | Sequence[str] | None = None,
    count: int | None = None,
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
    **unknown: Never,
) -> Report:
    """Tests a kernel on many calls, and finds out what a failure needs, as `specchk run` does.

    `reference` is a PyTorch function, a module, or the path of a spec.

    Beside a PyTorch reference, `kernel` takes the same arguments and must do the same. Under a spec it gets the inputs
    and the attributes as keywords, with `None` for an absent input, and returns an array, a tuple in the order of the
    outputs, or a dict. It is always called on this thread.

    Args:
        inputs: For a PyTorch reference: a tuple of its arguments, a dict of its keywords, or a function that returns
            either. An integer default of that function is a size, and a list holds choices.
        may_overwrite: The inputs that the kernel may leave in any state, by name or by position.
        skip: The probes to leave out, such as "non_finite".
        count: How many cases to make, beside those that a spec declares. The sweep of shapes gets the first 60.
        seed: Another seed gives other sizes and values.
        device: A device of torch for the kernel's inputs. Without it, a spec's kernel gets numpy arrays.
        golden: A function like `kernel` that makes the goldens, in place of a spec's formula.
        filter: Runs only the cases whose OP/CASE matches one of these globs.
        repeat: Calls the kernel this many times for each case, and compares the bits.
        shrink: Looks for the smallest case of each bug and for its triggers, which `Report.shrunk` then holds.
        keep: A folder in which to save those cases.
        cases: Runs the cases in this folder, as `keep` or `specchk gen` saved them, in place of new ones.

    The other options are those of `compare`.

    Raises:
        Error: No case could be checked. If only some could not, the report's verdict is `error`.
    """
    __tracebackhide__ = True
    for name in unknown:
        raise Error(f"`{name}` is not an option; `help(specchk.run)` lists them")
    test = _session.current
    numbers = [("count", count or 0, 0, 10**6), ("seed", seed, 0, 2**64 - 1), ("repeat", repeat, 1, 10**9)]
    for name, value, least, most in numbers:
        if not hasattr(value, "__index__") or not least <= value <= most:
            raise Error(f"`{name}` is {value!r}; give a whole number from {least} to {most:,}")
    if not callable(kernel) or not (golden is None or callable(golden)):
        raise Error("a kernel must be a function; to test a program, use `specchk run SPEC -- PROGRAM`")
    device = None if device is None else _to_device(device)
    scratch = list(may_overwrite) if isinstance(may_overwrite, (list, tuple, set)) else [may_overwrite]
    root = None if cases is None else _arguments.to_path(cases, "`cases`")
    if callable(reference):
        subject, path = _to_subject(reference, inputs, (kernel, golden), scratch, root), None
    elif inputs is not None:
        raise Error("`inputs` is for a PyTorch reference; a spec says what its inputs are")
    else:
        subject, path = None, _arguments.to_path(reference, "`reference`")
        declared = dict(enumerate(_native.Spec(path).inputs))
        scratch = [declared.get(own, str(own)) if isinstance(own, int) else str(own) for own in scratch]
    folder = test.next_folder() if keep is None else _arguments.to_path(keep, "`keep`")
    options = {
        "paths": [path] if path else [],
        "root": root,
        "specs": path,
        "cases": {
            "count": count,
            "seed": seed,
            "skip": _arguments.to_names(skip, "`skip`"),
            "filters": _arguments.to_names(filter, "`filter`"),
        },
        "may_overwrite": [] if subject else scratch,
        "repeat": repeat,
        "parallel": 1,
        "no_shrink": not shrink,
        "keep": folder,
        "shard": None,
        "tolerance": _arguments.to_tolerance(standard, preset, params, rtol=rtol, atol=atol),
        "strict": bool(strict) or test.strict,
    }
    launcher, golden_launcher = (
        Launcher(kernel, device, subject and subject.template),
        golden and Launcher(golden, device),
    )
    if golden_launcher:
        golden_launcher.result_sizes = launcher.result_sizes
    with contextlib.ExitStack() as stack:
        if subject or device is not None:
            import torch

            from specchk._torch.compiled import with_fresh_caches
            from specchk._torch.subject import seeded

            # A tensor that is made in inference mode has no version and no gradient.
            has_gradients = torch.is_grad_enabled()
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.set_grad_enabled(has_gradients))
            stack.enter_context(seeded(None))
            stack.enter_context(with_fresh_caches())
        report = Report(_native.run(subject, launcher, golden_launcher, options, stack.enter_context(progress())))
    test.add(report)
    if not report._native.has_verdicts:
        report.raise_if_failed()
    if test.keep and not report.ok and any(case.folder for case in report.shrunk):
        test.notes.append(f"pass cases={str(folder)!r} to specchk.run")
    return _session.watch(report)


def _to_device(device: Any) -> Any:
    if not (isinstance(device, (str, int)) or type(device).__name__ == "device"):
        raise Error(f'`device` is {device!r}; give a device of torch, such as "cuda" or "cpu"')
    try:
        import torch

        return torch.empty(0, device=device).device
    except (ImportError, RuntimeError, AssertionError) as cause:
        # torch says that it lacks CUDA with an AssertionError, which must not look like a failed comparison.
        raise Error(f"the inputs cannot be put on the device {device!r}: {cause}; check `device`") from cause


def _to_subject(reference: Any, inputs: Any, kernels: tuple[Any, Any], scratch: list[Any], root: Any) -> Any:
    if kernels[1] is not None:
        raise Error("`golden` is for a spec; a PyTorch reference makes the goldens itself")
    if "torch" not in sys.modules:
        raise Error("the reference must be a PyTorch function, and torch is not imported; for numpy code, write a spec")
    from specchk._torch.subject import Subject

    subject = Subject(reference, inputs, kernels[0], scratch)
    # A corrected kernel may have another name than the one whose cases were saved.
    saved = [own for own in os.listdir(root) if own[0] != "."] if root and root.is_dir() else []
    subject.name = saved[0] if len(saved) == 1 else subject.name
    return subject
