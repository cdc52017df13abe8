"""Catches each operator that a PyTorch function calls, and takes it apart into steps."""

from __future__ import annotations

import itertools
import math
from typing import Any

import torch

from specchk._native import Provenance, Run
from specchk._torch import rules
from specchk._torch.base import Mode
from specchk._torch.rules import Rule
from specchk._torch.shadows import Shadows, Stopped, is_dense
from specchk._torch.steps import Step, mapped, tensors_in

# A result of fewer elements is not worth measuring before it is made.
SMALL = 1 << 20
# What one step costs beside its elements, in the engine's operations.
STEP_OVERHEAD = 1 << 15
TERMS_PER_OPERATION = 64
# A record keeps the result of every step. It pays only while those are small, and it must not take much memory.
RECORDED_PER_STEP = 1 << 14
MAX_RECORDED = 1 << 20
# Measuring a step takes longer than most steps do.
NEVER_GROW = {"copy", "_to_copy", "sum", "mean", "amax", "amin", "cumsum", "slice_scatter", "select_scatter"}


class TooLarge(Stopped):
    """`needed` is 0 if it is time that has run out."""

    def __init__(self, needed: int) -> None:
        self.needed = needed


class DrawsRandomNumbers(Stopped):
    pass


class Steps(Mode):
    def __init__(self, run: Run, is_recorded: bool = False) -> None:
        super().__init__()
        self.run, self.shadows, self.operations = run, Shadows(), 0
        self.of_last_number = Provenance(None)
        self.gradients: dict[torch.Tensor, torch.Tensor | None] = {}
        """What `.grad` was in each parameter that the function has used."""
        self.record: list[Step] | None = [] if is_recorded else None
        """The steps so far, as long as each has only made new tensors."""
        self.recorded_elements, self.is_replayed = 0, False
        self.has_literal_tensors = False
        """Whether it has called `torch.tensor`, which reads the tensors in its list unseen."""
        self.inputs: list[torch.Tensor] = []
        """The arguments, and then the upstream gradients."""

    def take_input(self, tensor: torch.Tensor) -> None:
        self.shadows.adopt(tensor, is_input=True)
        self.inputs.append(tensor)

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        rule, kwargs = rules.rule_of(operator), kwargs or {}
        for own in args:
            if isinstance(own, torch.Tensor) and own.requires_grad and own.is_leaf:
                self.gradients.setdefault(own, own.grad)
        if rule.decomposition:
            result = self.inside(rule.decomposition, args, kwargs)
            if result is not NotImplemented:
                return result
        if rule.written:
            self.record = None
        if rule.only_views:
            if rule.name == "lift_fresh":
                self.shadows.adopt(args[0], is_input=True)
                self.has_literal_tensors = True
            elif rule.name.startswith("resize"):
                self.shadows.forget(args[0])
            return operator(*args, **kwargs)
        named = dict(zip(rule.parameters, args), **kwargs)
        if rule.may_be_random and rules.is_random(rule, named):
            raise DrawsRandomNumbers(rule.name)
        tensors = tensors_in(args)
        for name, value in kwargs.items():
            if isinstance(value, (torch.Tensor, list, tuple)) and name not in rule.written:
                tensors += tensors_in(value)
        size = self.reserve(operator, rule, args, kwargs, tensors)
        if rule.only_makes or not tensors:
            result = operator(*args, **kwargs)
            for tensor in tensors_in(result):
                self.shadows.adopt(tensor, is_input=False)
                self.shadows.forget(tensor)
            return result
        step = Step(self.run, self.shadows, rule, named, len(args), tensors)
        result = step.take()
        if self.record is not None:
            self.record.append(step)
            self.recorded_elements += size
            if not step.made or self.recorded_elements > min(MAX_RECORDED, RECORDED_PER_STEP * (len(self.record) + 16)):
                self.record = None
        if step.is_flowing:
            self.shadows.flowing.update(own.untyped_storage() for own in tensors_in(result) if is_dense(own))
        if not isinstance(result, torch.Tensor) and isinstance(result, (int, float, complex)):
            self.of_last_number = step.provenance
        return result

    def reserve(self, operator: Any, rule: Rule, args: Any, kwargs: Any, tensors: list[torch.Tensor]) -> int:
        """Stops before a step whose result would pass the limit of memory or of time. It gives that result's size."""
        size, terms = result_size(operator, rule, args, kwargs, tensors)
        self.operations += size + size * terms // TERMS_PER_OPERATION + STEP_OVERHEAD
        if terms and rule.name.startswith("convolution"):
            unfolded, calls = convolution_cost(dict(zip(rule.parameters, args)), size)
            self.operations += unfolded + calls * STEP_OVERHEAD // 8
            size += unfolded
        if size > SMALL and (needed := self.shadows.bytes() + 8 * size) > self.run.memory:
            raise TooLarge(needed)
        if self.operations > self.run.operations:
            raise TooLarge(0)
        return size


class Bounded(Mode):
    """Runs each operator as it is, and stops before one whose result would have too many elements."""

    def __init__(self, max_elements: int) -> None:
        super().__init__()
        self.max_elements = max_elements

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        rule, kwargs = rules.rule_of(operator), kwargs or {}
        if (
            not rule.only_views
            and (size := result_size(operator, rule, args, kwargs, tensors_in(args))[0]) > self.max_elements
        ):
            raise TooLarge(size)
        return operator(*args, **kwargs)


def result_size(operator: Any, rule: Rule, args: Any, kwargs: Any, tensors: list[torch.Tensor]) -> tuple[int, int]:
    """About how many elements a step gives, and how many products each is the sum of."""
    if len(tensors) == 1 and (rule.is_pointwise or rule.name in NEVER_GROW):
        return tensors[0].numel(), 0
    if rule.is_pointwise:
        if len(tensors) == 2 and tensors[0].shape == tensors[1].shape:
            return tensors[0].numel(), 0
        lengths = itertools.zip_longest(*(reversed(own.shape) for own in tensors), fillvalue=1)
        return math.prod(map(max, lengths)), 0
    if rule.name in ("mm", "bmm") and tensors[1].dim():
        return math.prod(tensors[0].shape[:-1]) * tensors[1].shape[-1], tensors[0].shape[-1]
    # Measuring imports torch's compiler, which takes seconds.
    if rule.name in ("cat", "stack"):
        return sum(own.numel() for own in tensors), 0
    if rule.name == "constant_pad_nd":
        more = [before + after for before, after in zip(args[1][::2], args[1][1::2])]
        return math.prod(map(sum, itertools.zip_longest(reversed(tensors[0].shape), more, fillvalue=0))), 0
    if not tensors and args and isinstance(args[0], list):
        return math.prod(args[0]), 0
    size = max((own.numel() for own in tensors), default=0)
    numbers = [own for value in args for own in (value if isinstance(value, list) else [value])]
    counts = [own.numel() for own in tensors] + [abs(own) for own in numbers if type(own) is int]
    if rule.name not in NEVER_GROW and math.prod(max(count, 1) for count in counts) > 16 * SMALL:
        size = _measure(operator, rule, args, kwargs) or size
    is_convolution = rule.name.startswith("convolution")
    return size, math.prod(tensors[1 + rule.name.endswith("backward")].shape[1:]) if is_convolution else 0


def convolution_cost(named: dict[str, Any], size: int) -> tuple[int, int]:
    """In float64, torch copies out each window, and makes a product for each image and group. It gives both counts."""
    image, weight, groups = named["input"], named["weight"], named["groups"]
    windows = image.numel() if named["transposed"] else named["grad_output"].numel() if "grad_output" in named else size
    return windows * groups * math.prod(weight.shape[1:]) // max(len(weight), 1), len(image) * groups


def _measure(operator: Any, rule: Rule, args: Any, kwargs: Any) -> int:
    """The elements of a step's results, or 0 if they depend on the values."""
    try:
        shapes = mapped(args, lambda own: own.to("meta") if isinstance(own, torch.Tensor) else own)
        result = operator(*shapes, **{**kwargs, **({"device": "meta"} if "device" in rule.parameters else {})})
    except (RuntimeError, ValueError, TypeError, IndexError, AssertionError):
        return 0
    return sum(own.numel() for own in tensors_in(result))
