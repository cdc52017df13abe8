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

# How a solution may end that is written for its problem's own sizes alone.
NEEDS_GIVEN_SIZES = ("rejected_valid_input", "crashed", "shape_mismatch")


def _subject(target: Path, may_overwrite: list[str], as_given: bool) -> Any:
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
            subject = Bench(path.absolute(), may_overwrite, as_given)
        except Unusable:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001
            raise failure_to_load(path, error) from None
    subject.path = target
    return subject


def main() -> None:
    channel, words, subjects = Channel(), sys.argv[1:], []

    def load(as_given: bool, target: Path, may_overwrite: list[str]) -> Any:
        try:
            subjects.append(_subject(target, may_overwrite, as_given))
            return subjects[-1]
        except Unusable as error:
            return error.args
        except Error as error:
            return str(error), f"correct {target}"

    def tell(done: int, total: int) -> None:
        channel.send(json.dumps({"progress": (done, total)}))

    def run(as_given: bool) -> str:
        return _native.run_command(words, sys.executable, functools.partial(load, as_given), tell).render("json")

    text = run(as_given=False)
    example = [own for own in json.loads(text)["outputs"] if (own["case"] or "").endswith("/example")]
    is_cut_down = any(dict(own.sizes) != getattr(own, "given", dict(own.sizes)) for own in subjects)
    if is_cut_down and any(own["reason"] in NEEDS_GIVEN_SIZES for own in example):
        text = run(as_given=True)
    channel.send(f'{{"report": {text}}}')
