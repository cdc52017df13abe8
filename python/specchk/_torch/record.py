"""Replays the steps of a run, which is several times faster than calling the function again.

A replay needs no dispatch and no autograd. It only gives the shadows of the first run other values. So it serves a
function whose steps all make new tensors, and which reads no number from one.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from specchk._native import Run
from specchk._torch.mode import Steps
from specchk._torch.shadows import CPU, is_float, laid_out_like, widened
from specchk._torch.template import Slot, Template, leaves

MAX_RECORDS = 16
# The text of one of these says all about it.
LITERALS = {Slot, bool, int, float, str, type(None), torch.dtype, torch.device}


class Record:
    def __init__(self, mode: Steps, returned: Any, has_listed: bool) -> None:
        self.mode, self.returned = mode, returned
        self.operators = tuple(step.rule.name for step in mode.record or ())
        self.is_whole = not has_listed and not _may_read_unseen(mode)
        """Whether all that the function has done with the values is in the steps."""

    def replay(self, run: Run, inputs: Sequence[torch.Tensor]) -> bool:
        """`inputs` has the values of all the inputs and upstream gradients, or is empty if they stay."""
        mode = self.mode
        for tensor, values in zip(mode.inputs, inputs):
            mode.shadows.of(tensor).values = laid_out_like(values, tensor)
        mode.run, mode.is_replayed = run, True
        return mode.operations <= run.operations and all(step.take_again(run) for step in mode.record or ())


def _may_read_unseen(mode: Steps) -> bool:
    if mode.has_literal_tensors or mode.shadows.has_reread:
        return True
    for step in mode.record or ():
        for tensor, _ in step.made:
            # An operator such as `tensor_split` reads integers itself. Those that floats decide differ from call to call.
            is_index = not (is_float(tensor.dtype) or tensor.dtype is torch.bool)
            if is_index and any(is_float(own.dtype) or own.dtype is torch.bool for own in step.tensors):
                return True
            # A tensor that numpy has seen cannot grow any more.
            if not tensor.untyped_storage().resizable():
                return True
    return not all(own.untyped_storage().resizable() for own in mode.inputs)


def as_inputs(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [own.to(CPU, widened(own.dtype)) for own in tensors]


@contextlib.contextmanager
def watching_lists() -> Iterator[list[torch.Tensor]]:
    """It gives the tensors whose `tolist` is called, which no dispatch mode sees."""
    read: list[torch.Tensor] = []
    tensor_type: Any = torch.Tensor
    original = tensor_type.tolist

    def tolist(tensor: torch.Tensor) -> Any:
        read.append(tensor)
        return original(tensor)

    tensor_type.tolist = tolist
    try:
        yield read
    finally:
        tensor_type.tolist = original


class Earlier(NamedTuple):
    """A call that has a record."""

    record: Record
    inputs: list[torch.Tensor]
    upstream: dict[str, torch.Tensor]
    effects: Any


class Records:
    """The last few, by all that a call has beside the values of its floats."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Earlier] = {}
        self.is_right: dict[tuple[str, ...], bool] = {}
        """For the operators of a record: whether a replay on other inputs has given what the function gave."""

    @staticmethod
    def key(template: Template, tensors: dict[str, torch.Tensor]) -> Hashable | None:
        """Integers are in it, since an operator such as `tensor_split` reads them unseen."""
        arguments = (template.args, template.kwargs)
        if type(template) is not Template or any(type(own) not in LITERALS for _, own in leaves("", arguments)):
            return None
        integers = [own.cpu().numpy().tobytes() for own in tensors.values() if not is_float(own.dtype)]
        return repr(arguments), *((own.shape, own.dtype) for own in tensors.values()), *integers

    def get(self, key: Hashable) -> Earlier | None:
        if key in self._kept:
            self._kept[key] = self._kept.pop(key)
        return self._kept.get(key)

    def put(self, key: Hashable, call: Earlier) -> None:
        self._kept[key] = call
        if len(self._kept) > MAX_RECORDS:
            del self._kept[next(iter(self._kept))]
