"""The arguments of a call without their tensors, and the names of all that goes in and comes out."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, Callable, NamedTuple

import torch
from torch.utils._pytree import tree_map

from specchk._arrays import is_array
from specchk._errors import Error


@dataclasses.dataclass(frozen=True)
class Slot:
    """It stands for a tensor."""

    name: str
    device: torch.device
    requires_grad: bool
    is_leaf: bool


PLAIN = (Slot, torch.Tensor, int, float, str)


def parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    """What messages call the first `count` arguments."""
    try:
        is_module = isinstance(function, torch.nn.Module) or isinstance(function, type) and hasattr(function, "forward")
        parameters = inspect.signature(function.forward if is_module else function).parameters  # type: ignore[attr-defined]
        names = [name for name, own in parameters.items() if own.kind <= own.POSITIONAL_OR_KEYWORD and name != "self"]
    except (TypeError, ValueError):
        names = []
    return [*names, *(f"argument_{number}" for number in range(len(names), count))][:count]


def _items(value: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(value, PLAIN):
        return None
    if isinstance(value, (list, tuple)):
        return list(enumerate(value))
    if isinstance(value, Mapping):
        return list(value.items())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    return None


@functools.lru_cache(1024)
def _plain_key(key: str) -> str:
    """Two keys must not get one name, or one of their values would go unchecked."""
    plain = re.sub(r"[^A-Za-z0-9_.]", "_", key)
    return key if plain == key else f"{plain}_{zlib.crc32(key.encode(errors='replace')):08x}"


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each is named by the keys that lead to it, as in `state.weights.0`. A name may become a file's."""
    items = _items(value)
    if items is None:
        yield name, value
    for key, item in items or []:
        yield from leaves(f"{name}.{_plain_key(str(key))}", item)


def is_numeric(value: Any) -> bool:
    return isinstance(value, (bool, int, float, complex)) or is_array(value)


def structure_of(value: Any) -> str:
    """A list is as good as a tuple, and the order of a dict's keys does not count."""
    items = _items(value)
    if items is None:
        return "tensor" if is_numeric(value) else repr(value) if value is None or isinstance(value, str) else "object"
    if isinstance(value, (list, tuple)):
        return f"({', '.join(structure_of(item) for _, item in items)}{',' * (len(items) == 1)})"
    return "{" + ", ".join(sorted(f"{key!r}: {structure_of(item)}" for key, item in items)) + "}"


def _rebuilt(value: Any, change: Callable[[Any], Any]) -> Any:
    def leaf(own: Any) -> Any:
        items = _items(own)
        if items is None or not dataclasses.is_dataclass(own):
            return change(own)
        return dataclasses.replace(own, **{key: _rebuilt(item, change) for key, item in items})  # type: ignore[type-var]

    # Most arguments are plain, and `tree_map` would take longer than their call.
    if type(value) is tuple:
        return tuple([_rebuilt(own, change) for own in value])
    if type(value) is dict:
        return {key: _rebuilt(own, change) for key, own in value.items()}
    return change(value) if isinstance(value, PLAIN) else tree_map(leaf, value)


class Filled(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    tensors: dict[str, torch.Tensor]
    leaves: dict[str, torch.Tensor]
    """What each gradient is taken for."""


@dataclasses.dataclass
class Template:
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    slots: dict[str, Slot]

    @classmethod
    def of(
        cls, inputs: Any, names: Callable[[int], list[str]], is_wanted: Callable[[torch.Tensor], bool]
    ) -> tuple[Template, dict[str, torch.Tensor]]:
        """The template, and each tensor once. A tensor that is not wanted stays in the template."""
        inputs = (inputs,) if isinstance(inputs, torch.Tensor) else inputs
        if not isinstance(inputs, (tuple, list, Mapping)):
            given = "missing" if inputs is None else f"of type {type(inputs).__name__}"
            raise Error(
                f"`reference` needs `inputs`, which is {given}: a tuple of its arguments, or a dict of its keywords"
            )
        args, kwargs = ((), dict(inputs)) if isinstance(inputs, Mapping) else (tuple(inputs), {})
        slots: dict[int, Slot] = {}
        tensors = {}
        for argument, value in [*zip(names(len(args)), args), *kwargs.items()]:
            for name, leaf in leaves(argument, value):
                if isinstance(leaf, torch.Tensor) and id(leaf) not in slots and is_wanted(leaf):
                    slots[id(leaf)], tensors[name] = Slot(name, leaf.device, leaf.requires_grad, leaf.is_leaf), leaf
        args, kwargs = _rebuilt((args, kwargs), lambda own: slots.get(id(own), own))
        return cls(args, kwargs, {slot.name: slot for slot in slots.values()}), tensors

    def substitute(self, values: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return _rebuilt((self.args, self.kwargs), lambda own: values[own.name] if isinstance(own, Slot) else own)  # type: ignore[no-any-return]

    def fill(self, tensors: Mapping[str, torch.Tensor]) -> Filled:
        """The tensors are used as they are, and get the gradients that the user's had."""
        given, sources = dict(tensors), {}
        for name, slot in self.slots.items():
            if slot.requires_grad and slot.is_leaf:
                sources[name] = given[name].requires_grad_()
            elif slot.requires_grad:
                # Only a tensor that is no leaf may be changed in place.
                sources[name] = given[name].detach().clone().requires_grad_()
                overlaps = 0 in given[name].stride()
                given[name] = sources[name].clone() if overlaps else given[name].data.copy_(sources[name])
        return Filled(*self.substitute(given), given, sources)

    def recording_gradients(self) -> Any:
        """An input that requires a gradient gets one, even if the check runs under `torch.no_grad`."""
        is_needed = any(slot.requires_grad for slot in self.slots.values())
        return torch.enable_grad() if is_needed else contextlib.nullcontext()

    def results_of(self, returned: Any) -> dict[str, Any]:
        """Each tensor and number by name."""
        name = "result" if any(own.partition(".")[0] == "output" for own in self.slots) else "output"
        return {own: value for own, value in leaves(name, returned) if is_numeric(value)}

    def bind(self, function: Any, device: torch.device | None) -> Callable[..., Any]:
        """What to call, on a kernel or a reference as the user gave it."""
        return function  # type: ignore[no-any-return]


@contextlib.contextmanager
def restoring_buffers(function: Any) -> Iterator[None]:
    """A module's buffers, such as running statistics, are as before afterwards."""
    owner = getattr(function, "__self__", function)
    modules = [own for own in owner.modules() if own._buffers] if isinstance(owner, torch.nn.Module) else []
    saved = [(module, dict(module._buffers)) for module in modules]
    values = [(own, own.clone()) for _, buffers in saved for own in buffers.values() if own is not None]
    try:
        yield
    finally:
        for module, buffers in saved:
            module._buffers.update(buffers)
        for buffer, value in values:
            if buffer.shape == value.shape and 0 not in buffer.stride():
                buffer.data.copy_(value)


def parameters_of(function: Any) -> dict[str, torch.Tensor]:
    """Those that have gradients. torch.compile wraps a module under a name of its own."""
    named = function.named_parameters() if isinstance(function, torch.nn.Module) else []
    return {name.replace("_orig_mod.", ""): own for name, own in named if own.requires_grad}


def gradients(
    roots: list[torch.Tensor], sources: Mapping[str, torch.Tensor], upstream: list[torch.Tensor]
) -> dict[str, torch.Tensor]:
    """No `.grad` changes. A source that the results do not depend on gets zeros."""
    found = torch.autograd.grad(roots, list(sources.values()), upstream, allow_unused=True)
    return {
        f"{name}.grad": torch.zeros_like(source) if own is None else own
        for (name, source), own in zip(sources.items(), found)
    }
