"""The user's reference and inputs, as `Subject` in `src/operator/function/mod.rs` asks for them."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
import pickle
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np
import torch

from specchk._arrays import Array, dtype_name, to_array, to_torch
from specchk._errors import Error
from specchk._launch import Request, read_request
from specchk._torch.function import Failure, place_of, without_compiling
from specchk._torch.integers import Uses
from specchk._torch.mode import Bounded, TooLarge
from specchk._torch.observed import Observed
from specchk._torch.record import Records
from specchk._torch.script import Script, script_for
from specchk._torch.shadows import is_float, is_plain
from specchk._torch.template import Template, leaves, parameter_names, parameters_of, restoring_buffers


class Made(NamedTuple):
    template: bytes
    tensors: list[tuple[str, Array, tuple[int, ...] | None]]


def name_of(function: Any) -> str | None:
    """`None` for a lambda."""
    function = getattr(function, "_orig_mod", function)
    if isinstance(function, functools.partial):
        return name_of(function.func)
    name = getattr(function, "__name__", type(function).__name__)
    if name in ("apply", "forward") and (owner := getattr(function, "__self__", None)) is not None:
        return name_of(owner)
    return name if isinstance(name, str) and re.fullmatch(r"\w{1,80}", name) else None


def _generators() -> list[torch.Generator]:
    return [torch.default_generator, *(torch.cuda.default_generators if torch.cuda.is_initialized() else ())]


def seed_all(seed: int) -> None:
    for generator in _generators():
        generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextlib.contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Every generator that a user's code may draw from is as before afterwards."""
    generators = _generators()
    states, others = [own.get_state() for own in generators], (random.getstate(), np.random.get_state())
    if seed is not None:
        seed_all(seed)
    try:
        yield
    finally:
        for generator, state in zip(generators, states):
            with contextlib.suppress(RuntimeError):
                generator.set_state(state)
        random.setstate(others[0])
        np.random.set_state(others[1])


def _labels(choices: list[Any]) -> list[Any]:
    """How a report writes each choice. No two are alike."""

    def label(value: Any) -> Any:
        if value is None or isinstance(value, (bool, float, str)) or isinstance(value, int) and abs(value) < 2**63:
            return value
        text = (
            dtype_name(value) if isinstance(value, torch.dtype) else callable(value) and name_of(value) or repr(value)
        )
        return text if len(text) <= 60 and "\n" not in text and " at 0x" not in text else type(value).__name__

    labels = [label(value) for value in choices]
    texts = [str(own).lower() for own in labels]
    return [f"{own} #{at + 1}" if texts.index(texts[at]) < at else own for at, own in enumerate(labels)]


def _own_strides(tensor: torch.Tensor) -> tuple[int, ...] | None:
    """`None` if it is contiguous, or if its elements overlap as the windows of `unfold` do."""
    span = 1
    for step, size in sorted(zip(tensor.stride(), tensor.shape)):
        if size > 1 and 0 < step < span:
            return None
        span += step * (size - 1)
    return None if tensor.is_contiguous() else tensor.stride()


def _argument_names(reference: Any, kernel: Any, count: int) -> list[str]:
    ours, theirs = parameter_names(reference, count), parameter_names(kernel or reference, count)
    return [other if own.startswith("argument_") and other not in ours else own for own, other in zip(ours, theirs)]


class Subject:
    """`kernel` is `None` if it runs in another process. Templates are then pickled."""

    def __init__(self, reference: Any, inputs: Any, kernel: Any, may_overwrite: Sequence[str | int]) -> None:
        self.function, self.inputs, self.kernel = reference, inputs, kernel
        self.name = (None if kernel is None else name_of(kernel)) or name_of(reference) or "kernel"
        self.path = Path(self.name)
        self.templates: list[Template] = []
        self.records = Records()
        self.known_to_fit: dict[tuple[int, ...], list[list[int]]] = {}
        # A bound method here would make a cycle, and the records' tensors would outlive the check.
        self.argument_names = functools.cache(functools.partial(_argument_names, reference, kernel))
        self.is_example = not callable(inputs) or isinstance(inputs, torch.Tensor)
        self.sizes: list[tuple[str, int]] = []
        self.stated_sizes: list[int] = []
        self.choices: list[tuple[str, list[Any]]] = []
        if not self.is_example:
            self.read_parameters()
        self.labels = [(name, _labels(values)) for name, values in self.choices]
        # A kernel may call an argument something else than its reference does.
        names, theirs = self.argument_names(64), parameter_names(kernel or reference, 64)
        renamed = {key: name for keys in (theirs, names, map(str, range(64))) for key, name in zip(keys, names)}
        self.may_overwrite = [renamed.get(str(own), str(own)) for own in may_overwrite]
        self.constants = self.find_constants() if self.is_example else []

    def find_constants(self) -> list[str]:
        given = self.inputs
        if isinstance(given, (tuple, list)):
            given = dict(zip(self.argument_names(len(given)), given))
        return [
            name
            for argument, value in (given.items() if isinstance(given, Mapping) else ())
            for name, own in leaves(str(argument), value)
            if isinstance(own, (int, float, str)) or torch.is_tensor(own) and not is_float(own.dtype)
        ]

    def read_parameters(self) -> None:
        for name, own in inspect.signature(self.inputs).parameters.items():
            if own.default is own.empty and own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD):
                raise Error(f"the parameter `{name}` of `inputs` has no default; give it a size, or a list of choices")
            if isinstance(own.default, list) and not own.default:
                raise Error(f"the parameter `{name}` of `inputs` has no choice; put at least one in its list")
            if isinstance(own.default, list):
                self.choices.append((name, own.default))
            elif type(own.default) is int and 0 < own.default <= 1 << 40:
                self.sizes.append((name, own.default))

    def arguments(self, keywords: dict[str, Any]) -> tuple[Template, dict[str, torch.Tensor]]:
        return Template.of(self.inputs if self.is_example else self.inputs(**keywords), self.argument_names, is_plain)

    def make(self, sizes: list[int], choices: list[int], seed: int, max_elements: int) -> Any:
        keywords: dict[str, Any] = {name: size for (name, _), size in zip(self.sizes, sizes)}
        keywords.update({name: values[at] for (name, values), at in zip(self.choices, choices)})
        try:
            # The whole run gives the generators back, once.
            seed_all(seed)
            # Watching each step is slow, and no larger sizes than before make no larger tensors.
            fitting = self.known_to_fit.setdefault((*choices, max_elements), [])
            is_known = any(all(map(operator.le, sizes, own)) for own in fitting)
            with contextlib.nullcontext() if is_known else Bounded(max_elements):
                template, tensors = self.arguments(keywords)
            if (count := sum(own.numel() for own in tensors.values())) > max_elements:
                raise TooLarge(count)
            fitting += [sizes] * (not is_known)
            token = pickle.dumps(template) if self.kernel is None else b"%d" % len(self.templates)
            dense = {name: own.detach().clone(memory_format=torch.contiguous_format) for name, own in tensors.items()}
            made = [
                (name, to_array(own, f"the input `{name}`"), _own_strides(tensors[name])) for name, own in dense.items()
            ]
        except TooLarge as error:
            return error.with_traceback(None)
        except Error as error:
            return Failure(*(str(error).rsplit("; ", 1) if "; " in str(error) else (str(error), "correct `inputs`")))
        except Exception as error:  # noqa: BLE001
            message = f"making the inputs raised {type(error).__name__}{place_of(error)}: {error}"
            return Failure(message, "check that `inputs` can be called with its defaults")
        if self.kernel is not None:
            self.templates.append(template)
        return Made(token, made)

    def template(self, token: bytes) -> Template:
        template: Template = pickle.loads(token) if self.kernel is None else self.templates[int(token)]
        return template

    def read(self, header: str, blocks: list[bytearray]) -> tuple[Request, Template, dict[str, torch.Tensor]]:
        """With each input as a contiguous tensor on the CPU, since a kernel may break its device at any time."""
        request = read_request(header, blocks)
        template, tensors = self.template(request["template"]), {}
        for given in request["inputs"]:
            ((layout, values),) = given["members"]
            tensors[given["name"]] = to_torch(layout.dtype, layout.shape, values, None)
        return request, template, tensors

    def bound(self, template: Template) -> Callable[..., Any]:
        return template.bind(self.function, None)

    def reference(self, header: str, blocks: list[bytearray], upstream: tuple[int, bool]) -> Callable[..., Any]:
        _, template, tensors = self.read(header, blocks)
        shared = None if self.kernel is None else set(parameters_of(self.kernel))
        return Observed(self.bound(template), template, tensors, upstream, shared, self.records)

    def integer_uses(self, header: str, blocks: list[bytearray], _: object) -> list[tuple[str, str]]:
        _, template, tensors = self.read(header, blocks)
        tensors = {name: own.to(template.slots[name].device, copy=True) for name, own in tensors.items()}
        function, (args, kwargs), mode = self.bound(template), template.substitute(tensors), Uses(tensors)
        versions = {name: own._version for name, own in tensors.items()}
        try:
            with restoring_buffers(function), without_compiling(), mode:
                returned = function(*args, **kwargs)
        except Exception:  # noqa: BLE001
            # Its steps work only in float64, so nothing is learned.
            return []
        written = [own for name, own in tensors.items() if own._version > versions[name]]
        return mode.conclude([*(own for _, own in leaves("", returned)), *written])

    def script(self, header: str, blocks: list[bytearray], failed: str) -> Script | None:
        request, template, tensors = self.read(header, blocks)
        names = [name_of(own) for own in (self.kernel, self.function)]
        is_plain_call = all(inspect.isfunction(own) for own in (self.kernel, self.function)) and names[0] != names[1]
        kernel, reference = (
            own if own and is_plain_call else usual for own, usual in zip(names, ["kernel", "reference"])
        )
        with seeded(None):
            return (
                script_for(request, template, tensors, (kernel, reference), failed)
                if type(template) is Template
                else None
            )
