"""Saves arrays in the files that the command line reads."""

from __future__ import annotations

import json
import shlex
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from specchk import _native
from specchk._arguments import Leaf, Side, StrPath, load_spec
from specchk._arrays import Array, saved_form


def add_to_npz(archive: zipfile.ZipFile, name: str, array: Array) -> None:
    name, values = saved_form(name, array)
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.save(member, values)


def _as_array(leaf: Leaf) -> Array:
    if isinstance(leaf, Array):
        return leaf
    if isinstance(leaf, Path):
        raise TypeError(f"{leaf} is a file within a dict or a tuple")
    values = np.array(json.loads(leaf))
    return Array(values.dtype.name, values)


def _save(folder: Path, name: str, side: Side) -> str:
    """Returns the path. A side that is a file already stays where it is."""
    if isinstance(side, Path):
        return str(side)
    if isinstance(side, str):
        path = folder / f"{name}.json"
        path.write_text(side)
    elif isinstance(side, Array):
        name, values = saved_form(name, side)
        path = folder / f"{name}.npy"
        np.save(path, values)
    else:
        path = folder / f"{name}.npz"
        with zipfile.ZipFile(path, "w") as archive:
            for member, leaf in side:
                add_to_npz(archive, member, _as_array(leaf))
    return str(path)


def save_comparison(
    folder: Path, sides: tuple[Side, Side | None], spec: StrPath | None, call: dict[str, Any], options: dict[str, Any]
) -> str:
    """Saves the tensors of a failed comparison, and returns the command that fails on them, if there is one."""
    folder.mkdir(parents=True, exist_ok=True)
    named = {"output": sides[0], "golden": sides[1], "baseline": options["baseline"], "mask": options["mask"]}
    saved = {name: Path(_save(folder, name, side)) for name, side in named.items() if side is not None}
    tensors = [(name, Path(_save(folder, f"input_{at}", leaf))) for at, (name, leaf) in enumerate(call["tensors"])]
    if options["reference"] is not None:
        return f"the tensors are in {folder}"
    # Files do not keep all that Python knows of an array, such as its strides or its device.
    in_files = {**options, "baseline": saved.get("baseline"), "mask": saved.get("mask"), "differences": []}
    again = _native.compare(
        saved["output"], saved.get("golden"), load_spec(spec), {**call, "tensors": tensors}, in_files
    )
    if again.verdict != "fail":
        return f"the tensors are in {folder}, but only Python can see this failure"

    words = ["specchk", "compare", *(str(saved[name]) for name in ["output", "golden"] if name in saved)]
    tolerance, lengths = options["tolerance"], options["lengths"]
    inputs = [*tensors, *call["shapes"], *((name, "none") for name in call["absent"])]
    flags = [
        ("spec", spec),
        ("formula", call["formula"]),
        ("inputs", call["folder"]),
        *(("input", f"{name}={value}") for name, value in inputs),
        *(("attr", f"{name}={value}") for name, value in [*call["attrs"], *call["texts"]]),
        *(("standard", name) for name in tolerance["standards"]),
        ("preset", tolerance["preset"]),
        *(("param", f"{name}={value}") for name, value in tolerance["params"]),
        *((name, saved.get(name)) for name in ["baseline", "mask"]),
        ("lengths", _save(folder, "lengths", json.dumps(lengths)) if isinstance(lengths, list) else lengths),
        ("padding", options["padding"]),
        *(("output", name) for name in options["outputs"]),
    ]
    words += [f"--{flag}={value}" for flag, value in flags if value is not None]
    words += [f"--{flag}" for flag in ["prefix", "flatten", "trace", "strict"] if options[flag]]
    return shlex.join(words)
