"""A kernel for `specchk run` that calls the spec's `reference_oracle`, to check the formula against its framework.

    specchk run specs/softmax.yaml --filter '*/sweep_*' -- python -m specchk.oracle specs/softmax.yaml

This imports and calls whatever the spec names, so use it only on specs that you trust. Nothing else in specchk does so.
"""

from __future__ import annotations

import argparse
import json
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from specchk import _arguments, _native
from specchk._arrays import Array, saved_form, to_numpy, to_torch
from specchk._errors import Error

_PLACEHOLDER = re.compile(r"\$\{(attr|input)\.([^.}]+)[^}]*\}")


def _read_inputs(folder: Path, case: dict[str, Any], names: list[str], framework: str) -> dict[str, Any]:
    def read(name: str) -> Any:
        info, data = case["inputs"][name], bytearray(np.load(folder / "inputs" / f"{name}.npy").tobytes())
        if framework == "torch":
            return to_torch(info["dtype"], info["shape"], data, "cpu")
        return to_numpy(info["dtype"], info["shape"], data)

    def value_of(name: str) -> Any:
        if name in case["counts"]:
            return [read(f"{name}_{member}") for member in range(case["counts"][name])]
        return read(name) if name in case["inputs"] else None

    return {name: value_of(name) for name in names}


def _fill_in(value: Any, scope: dict[str, dict[str, Any]]) -> Any:
    """Replaces `${attr.NAME}` and `${input.NAME}`."""
    if isinstance(value, list):
        return [_fill_in(item, scope) for item in value]
    if isinstance(value, dict):
        return {key: _fill_in(item, scope) for key, item in value.items()}
    if not isinstance(value, str):
        return value

    def look_up(found: re.Match[str]) -> Any:
        if found[2] not in scope[found[1]]:
            raise Error(f"`{found[0]}` names nothing that the spec declares; correct it in `reference_oracle`")
        return scope[found[1]][found[2]]

    whole = _PLACEHOLDER.fullmatch(value)
    return look_up(whole) if whole else _PLACEHOLDER.sub(lambda found: str(look_up(found)), value)


def _call(oracle: dict[str, Any], inputs: dict[str, Any], attrs: dict[str, Any]) -> Any:
    scope, values = {"attr": attrs, "input": inputs}, dict(inputs)

    def call_step(step: dict[str, Any], arguments: list[Any]) -> Any:
        try:
            function = pkgutil.resolve_name(step["api"])
        except (ImportError, AttributeError, ValueError, KeyError) as cause:
            raise Error(
                f"the api `{step.get('api')}` cannot be found: {cause}; install it, or correct its name"
            ) from cause
        return function(*arguments, **_fill_in(step.get("kwargs") or {}, scope))

    if not oracle.get("composition"):
        arguments = list(inputs.values())
        while arguments and arguments[-1] is None:
            arguments.pop()
        return call_step(oracle, arguments)
    for step in oracle["composition"]:
        named = [
            values[name] if isinstance(name, str) and name in values else _fill_in(name, scope)
            for name in step.get("args", [])
        ]
        values[step["id"]] = call_step(step, named)
    output = oracle["output"]
    return tuple(values[name] for name in output) if isinstance(output, list) else values[output]


def _launch(path: Path, folder: Path) -> None:
    spec, case = _native.Spec(path), json.loads((folder / "case.json").read_bytes())
    oracle = json.loads(spec.reference_oracle()) or {}
    if oracle.get("absent") or not (oracle.get("api") or oracle.get("composition")):
        raise Error(f"{path} has no oracle; give `math_semantics.reference_oracle` an `api` or a `composition`")
    # The list names the dtypes of the first input. Those of indices and masks follow from it.
    first, available = next(iter(case["inputs"].values()), None), oracle.get("available_for_dtype")
    if first and available and first["dtype"] not in available and case["outputs"]:
        for name in case["outputs"]:
            (folder / "outputs" / f"{name}.status").write_text("SUPPRESSED")
        return
    inputs = _read_inputs(folder, case, spec.inputs, oracle.get("framework", ""))
    try:
        result = _call(oracle, inputs, case["attrs"])
    except Error:
        raise
    except Exception as refusal:  # noqa: BLE001
        # The code for any invalid argument, since a framework does not know the spec's error types.
        (folder / "outputs" / "error").write_text(f"161002 {type(refusal).__name__}: {refusal}", encoding="utf-8")
        return
    is_several = isinstance(result, (tuple, list))
    # An api may give more than the operator does, as `torch.max` gives indices beside the values.
    items = tuple(result) if is_several else (result,)
    items = items if spec.outputs[0][1] else items[: len(spec.outputs)]
    for name, leaf in _arguments.named_leaves(items, "the oracle's result", spec):
        if isinstance(leaf, Array):
            name, values = saved_form(name, leaf)
            np.save(folder / "outputs" / f"{name}.npy", values)
        else:
            (folder / "outputs" / f"{name}.json").write_text(str(leaf))


def main() -> int:
    """Runs the case that `$SPECCHK_DIR` holds."""
    parser = argparse.ArgumentParser(
        prog="python -m specchk.oracle", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("spec", type=Path, help="the spec whose reference_oracle to call")
    spec = parser.parse_args().spec
    if "SPECCHK_DIR" not in os.environ:
        parser.error("there is no case to run; start this program through `specchk run SPEC -- ...`")
    try:
        _launch(spec, Path(os.environ["SPECCHK_DIR"]))
    except Error as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
