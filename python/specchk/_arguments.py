"""Converts what users pass into what the native module takes."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Union

import numpy as np

from specchk import _native
from specchk._arrays import Array, dtype_name, is_array, to_array
from specchk._errors import Error

StrPath = Union[str, "os.PathLike[str]"]
# One tensor. A string is the JSON of Python numbers, which then get their dtype as a .json file does.
Leaf = Union[Array, str, Path]
Side = Union[Leaf, "list[tuple[str, Leaf]]"]


def to_path(value: Any, label: str) -> Path:
    if not isinstance(value, (str, os.PathLike)):
        raise Error(f"{label} is of type {type(value).__name__}; give a path")
    return Path(os.fsdecode(value))


def load_spec(spec: StrPath | None) -> _native.Spec | None:
    return None if spec is None else _native.Spec(to_path(spec, "`spec`"))


def plain(value: Any) -> Any:
    """With Python's own numbers and lists in place of arrays and tuples."""
    if isinstance(value, (list, tuple, range)):
        return [plain(item) for item in value]
    if isinstance(value, (type, np.dtype)) or type(value).__name__ == "dtype":
        return dtype_name(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _is_numbers(value: Any) -> bool:
    if isinstance(value, (list, tuple, range)):
        return all(map(_is_numbers, value))
    return isinstance(value, (int, float, complex, np.generic))


def to_leaf(value: Any, label: str) -> Leaf | None:
    """`None` for a container of several tensors."""
    if isinstance(value, (str, os.PathLike)):
        return to_path(value, label)
    if is_array(value):
        return to_array(value, label)
    # A tuple of several types holds several results, such as a count and a loss.
    if _is_numbers(value) and not (isinstance(value, tuple) and len(set(map(type, value))) > 1):
        try:
            return json.dumps(value)
        except TypeError:
            # Complex numbers and numpy's scalars have a dtype of their own. In float64 the integers among them would get a
            # tolerance.
            array = to_array(value, label)
            return json.dumps(plain(value)) if array.dtype == "float64" else array
    if isinstance(value, (Mapping, list, tuple)):
        return None
    raise Error(
        f"{label} is of type {type(value).__name__}; give an array, numbers, a dict or tuple of those, or a path"
    )


def leaves(name: str, value: Any, label: str, separator: str = ".") -> Iterator[tuple[str, Leaf]]:
    """Each tensor within `value`, named by the keys that lead to it. `None` stands for an absent tensor."""
    leaf = None if value is None else to_leaf(value, f"{label} `{name}`")
    if leaf is not None:
        yield name, leaf
    elif value is not None:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(f"{name}{separator}{key}", item, label)


def named_leaves(value: Any, label: str, spec: _native.Spec | None) -> list[tuple[str, Leaf]]:
    """Of a dict, or of a tuple whose items are the spec's outputs in their order."""
    outputs = dict(spec.outputs if spec else [])
    if not isinstance(value, Mapping):
        items = [value] if list(outputs.values()) == [True] else value
        names = [*outputs, *map(str, range(len(outputs), len(items)))]
        value = dict(zip(names, items))
    return [
        named
        for name, item in value.items()
        # An empty list of tensors would otherwise be read as a tensor of no numbers.
        if not (outputs.get(name) and isinstance(item, (list, tuple)) and not item)
        for named in leaves(str(name), item, label, "_" if outputs.get(name) else ".")
    ]


def to_side(value: Any, label: str, spec: _native.Spec | None) -> Side:
    leaf = to_leaf(value, label)
    return named_leaves(value, label, spec) if leaf is None else leaf


def _mapping(value: Any, label: str) -> Mapping[str, Any]:
    if value is not None and not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise Error(f"{label} is of type {type(value).__name__}; give a dict from names to values")
    return value or {}


def to_text(value: Any) -> str:
    """As it would be typed on the command line."""
    value = plain(value)
    if isinstance(value, list):
        return f"[{', '.join(json.dumps(item) if isinstance(item, str) else to_text(item) for item in value)}]"
    if isinstance(value, bool) or value is None:
        return json.dumps(value)
    if isinstance(value, float):
        return {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}.get(repr(value), repr(value))
    return str(value)


def _is_shape(value: Any, containers: tuple[type, ...]) -> bool:
    return isinstance(value, containers) and all(isinstance(size, (int, np.integer)) for size in value)  # type: ignore[attr-defined]


def to_call(
    spec: _native.Spec | None, formula: str | None, inputs: Any, attrs: Any, shape_types: tuple[type, ...] = (tuple,)
) -> dict[str, Any]:
    """One call of an operator. An input of one of the `shape_types` that holds integers is a shape."""
    call: dict[str, Any] = {"formula": formula, "folder": None, "tensors": [], "shapes": [], "absent": [], "lists": []}
    given = _mapping(attrs, "`attrs`").items()
    call["attrs"] = [(name, to_text(value)) for name, value in given if spec or not isinstance(value, str)]
    # Only a spec could say that "1" is no number.
    call["texts"] = [(name, value) for name, value in given if not spec and isinstance(value, str)]
    if isinstance(inputs, (str, os.PathLike)):
        return {**call, "folder": to_path(inputs, "`inputs`")}
    for name, value in _mapping(inputs, "`inputs`").items():
        is_list = isinstance(value, (list, tuple)) and any(
            _is_shape(item, shape_types) or is_array(item) and not isinstance(item, np.generic) for item in value
        )
        call["lists"] += [name] if is_list else []
        for member in value if is_list else [value]:
            if member is None:
                call["absent"].append(name)
            elif _is_shape(member, shape_types):
                call["shapes"].append((name, to_sizes(member, f"the shape of `{name}`")))
            else:
                call["tensors"].append((name, only_leaf(member, f"the input `{name}`")))
    return call


def only_leaf(value: Any, label: str) -> Leaf:
    leaf = to_leaf(value, label)
    if leaf is None:
        raise Error(f"{label} holds several arrays; give one")
    return leaf


def to_sizes(value: Any, label: str) -> list[int]:
    sizes = plain(value)
    if not isinstance(sizes, list) or not all(isinstance(size, int) and 0 <= size < 2**63 for size in sizes):
        raise Error(f"{label} is {value!r}; give a list of whole numbers, 0 or more")
    return sizes


def to_names(value: Any, label: str) -> list[str]:
    names = [] if value is None else list(value) if isinstance(value, (list, tuple, set)) else [value]
    if not all(isinstance(name, str) for name in names):
        raise Error(f"{label} is {value!r}; give a string, or a list of strings")
    return names


def to_tolerance(standard: Any, preset: str | None, params: Any, **bounds: Any) -> dict[str, Any]:
    if isinstance(standard, Mapping):
        standard = [f"{output}={name}" for output, name in standard.items()]
    given = {**_mapping(params, "`params`"), **{name: value for name, value in bounds.items() if value is not None}}
    texts = [
        (name, str(plain(value)).lower() if isinstance(value, bool) else str(plain(value)))
        for name, value in given.items()
    ]
    return {"standards": to_names(standard, "`standard`"), "preset": preset, "params": texts}
