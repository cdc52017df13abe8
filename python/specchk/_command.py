"""The process in which `specchk run` works when its reference is Python code. It never imports the kernel."""

from __future__ import annotations

import ast
import functools
import json
import os
import sys
from pathlib import Path
from typing import Any

from specchk import _native
from specchk._channel import Channel, Unusable, failure_to_load, function_in, load_file, split_target
from specchk._errors import Error

# How a solution may end that is written for whole tiles, or for its problem's own sizes alone.
NEEDS_LARGER_SIZES = ("rejected_valid_input", "crashed", "shape_mismatch")
# The largest size of a KernelBench problem in each attempt. The last has the file's own sizes.
CAPS = (32, 64, 256, None)


def _subject(target: Path, may_overwrite: list[str], cap: int | None) -> Any:
    path, name = split_target(str(target))
    try:
        from specchk._torch.kernelbench import Bench
        from specchk._torch.subject import Subject
    except ImportError as cause:
        raise Unusable(f"a PyTorch reference needs torch: {cause}", f"install it for {sys.executable}") from None
    # The kernel's process must find the classes of any arguments that the reference's file defines.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(path.absolute().parent)]))
    if name:
        module = load_file(path)
        reference, inputs = (
            function_in(module, path, name),
            getattr(module, "inputs", getattr(module, "get_inputs", None)),
        )
        if inputs is None:
            raise Unusable(
                f"{path} has no `inputs`", "add a function `inputs` that returns the arguments, or a tuple of them"
            )
        subject = Subject(reference, inputs, None, may_overwrite)
    else:
        try:
            defined = {getattr(line, "name", None) for line in ast.parse(path.read_bytes(), str(path)).body}
            if missing := {"Model", "get_inputs", "get_init_inputs"} - defined:
                fix = f"name the reference, as in {path}:softmax"
                raise Unusable(f"{path} is no KernelBench problem, since it has no `{min(missing)}`", fix)
            sys.path.insert(0, str(path.absolute().parent))
            subject = Bench(path.absolute(), may_overwrite, cap)
        except Unusable:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001
            raise failure_to_load(path, error) from None
    subject.path = target
    return subject


def main() -> None:
    channel, words, subjects = Channel(), sys.argv[1:], []

    def load(cap: int | None, target: Path, may_overwrite: list[str]) -> Any:
        try:
            subjects.append(_subject(target, may_overwrite, cap))
            return subjects[-1]
        except Unusable as error:
            return error.args
        except Error as error:
            return str(error), f"correct {target}"

    def tell(done: int, total: int) -> None:
        channel.send(json.dumps({"progress": (done, total)}))

    def run(cap: int | None) -> tuple[str, list[dict[str, Any]]]:
        """The report, and its outputs for the example."""
        text = _native.run_command(words, sys.executable, functools.partial(load, cap), tell).render("json")
        return text, [own for own in json.loads(text)["outputs"] if (own["case"] or "").endswith("/example")]

    def needs_larger_sizes(example: list[dict[str, Any]]) -> bool:
        return any(own["reason"] in NEEDS_LARGER_SIZES for own in example)

    text, example = run(CAPS[0])
    was_refused = any(own["reason"] == "rejected_valid_input" for own in example)
    is_wrong = any(own["reason"] == "tolerance_exceeded" for own in json.loads(text)["outputs"])
    if needs_larger_sizes(example) and not is_wrong and hasattr(problem := subjects[0], "given"):
        for cap in filter(problem.is_worth_trying, CAPS[1:]):
            later, example = run(cap)
            is_judged = any(own["verdict"] in ("pass", "fail") for own in example)
            # A wrong answer stands, unless a larger call shows that only the sizes were at fault. A refusal proves nothing.
            if is_judged and not needs_larger_sizes(example) or was_refused and cap is None:
                text = later
                break
    channel.send(f'{{"report": {text}}}')
