"""A PyTorch function with the arguments of one call, as a reference that the engine can run again and again."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
import warnings
from typing import Any, Callable, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_map

from specchk import _arguments
from specchk._arrays import Array, dtype_name, to_array, to_torch
from specchk._errors import Error
from specchk._native import Provenance, Run
from specchk._torch.mode import MAX_RECORDED, DrawsRandomNumbers, Steps, TooLarge
from specchk._torch.record import Record, watching_lists
from specchk._torch.shadows import HiddenWrite, is_dense, view_like, widened
from specchk._torch.template import Filled, Template, parameter_names, restoring_buffers

Replaced = list[tuple[str, list[int], bytearray]]
# Most outputs pass within this many samples. A replay cannot round a value that the function has read unseen, and so
# would be too strict for a close verdict. Such a function is called for the later samples.
MAX_PARTIAL_REPLAYS = 6


class Result(NamedTuple):
    name: str
    values: Array
    dtype: str
    has_pending_cast: bool
    provenance: Provenance
    ranking: tuple[Array, Array, bool] | None


class Results(NamedTuple):
    results: list[Result]
    operations: int
    effects: Any = None


class Failure(NamedTuple):
    message: str
    fix: str


def place_of(error: BaseException) -> str:
    """The innermost line of the user's own code."""
    ours = (os.path.dirname(torch.__file__), os.path.dirname(_arguments.__file__))
    frames = [own for own in traceback.extract_tb(error.__traceback__) if not own.filename.startswith(ours)]
    return f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""


def without_compiling() -> Any:
    is_in_use = "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance")
    return torch.compiler.set_stance("force_eager") if is_in_use else contextlib.nullcontext()


def _as_array(values: torch.Tensor) -> Array:
    values = values.contiguous()
    if values.dtype is torch.float64 and not values.is_neg():
        return Array("float64", values.numpy(), values)
    return to_array(values, "the reference's result")


def result_of(mode: Steps, name: str, value: Any) -> Result:
    """Of a tensor or a number that the function has given."""
    if not isinstance(value, torch.Tensor):
        values = torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
        dtype = "float32" if isinstance(value, float) else dtype_name(values.dtype)
        return Result(name, _as_array(values), dtype, False, mode.of_last_number, None)
    tensor = value.detach()
    tensor = tensor if is_dense(tensor) else tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    if mode.run.variant == "native":
        values = tensor.to("cpu", widened(tensor.dtype))
        return Result(name, _as_array(values), dtype_name(tensor.dtype), False, Provenance(None), None)
    shadow, values = mode.shadows.of(tensor), mode.shadows.values(tensor)
    if not (mode.run.is_sample or mode.run.variant or mode.is_replayed):
        mode.shadows.require_unchanged(tensor, shadow)
    values = values if shadow.unrounded is None else view_like(shadow.unrounded, tensor)
    known = shadow.ranking
    ranking = known and (_as_array(known.keys), _as_array(view_like(known.lanes, tensor)), known.is_stable)
    is_cast = shadow.unrounded is not None
    return Result(name, _as_array(values), dtype_name(tensor.dtype), is_cast, shadow.provenance, ranking)


class Function:
    """Its results are what it returns."""

    is_quiet = False
    """Whether its warnings are dropped, since the call is not the user's own."""

    def __init__(self, function: Callable[..., Any], template: Template, tensors: dict[str, torch.Tensor]) -> None:
        self.function, self.template, self.tensors = function, template, tensors
        self.record: Record | None = None
        """Of the run for the true values."""
        self.inputs: list[torch.Tensor] = []
        """Its own values for a record that other calls replay too."""
        self.samples = 0

    @classmethod
    def of(cls, function: Callable[..., Any], inputs: Any) -> Function:
        return cls(function, *Template.of(inputs, lambda count: parameter_names(function, count), lambda _: True))

    def arguments(self, mode: Steps, replaced: Replaced | None) -> Filled:
        copies = {}
        for number, (name, tensor) in enumerate(self.tensors.items()):
            device = self.template.slots[name].device
            copies[name] = to_torch(*replaced[number], device) if replaced else tensor.detach().to(device, copy=True)
        filled = self.template.fill(copies)
        for name, copy in filled.tensors.items():
            if (own := self.tensors[name]).is_leaf and own.grad is not None and replaced is None:
                copy.grad = own.grad.clone()
            mode.take_input(copy)
        return filled

    def invoke(self, filled: Filled, mode: Steps, replaced: Replaced | None) -> Any:
        return self.function(*filled.args, **filled.kwargs)

    def __call__(self, run: Run, replaced: Replaced | None) -> Any:
        """`replaced` has other values for the tensors."""
        if self.record and run.is_sample and replaced is None:
            self.samples += 1
            if self.record.is_whole or self.samples <= MAX_PARTIAL_REPLAYS:
                return self.replay(self.record, run, self.inputs) or self.call(run, None)
        return self.call(run, replaced)

    def replay(self, record: Record, run: Run, inputs: list[torch.Tensor]) -> Results | Failure | None:
        with contextlib.suppress(HiddenWrite, IndexError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self.results(record.mode, record.returned) if record.replay(run, inputs) else None
        return None

    def call(self, run: Run, replaced: Replaced | None) -> Any:
        mode = Steps(run, is_recorded=not (self.record or run.is_sample or run.variant or replaced))
        if isinstance(self.function, torch.nn.Module):
            mode.gradients = {own: own.grad for own in self.function.parameters()}
        try:
            filled = self.arguments(mode, replaced)
            with contextlib.ExitStack() as stack:
                stack.enter_context(warnings.catch_warnings())
                stack.enter_context(restoring_buffers(self.function))
                stack.enter_context(without_compiling())
                if run.variant != "native":
                    # The steps of fused attention can be seen only in its plain back end.
                    stack.enter_context(sdpa_kernel(SDPBackend.MATH))
                    stack.enter_context(mode)
                listed = [] if mode.record is None else stack.enter_context(watching_lists())
                if run.is_sample or run.variant or self.is_quiet:
                    warnings.simplefilter("ignore")
                returned = self.invoke(filled, mode, replaced)
            if mode.record and mode.shadows.bytes() <= 16 * MAX_RECORDED:
                self.record = Record(mode, returned, bool(listed))
            return self.results(mode, returned)
        except HiddenWrite:
            message = "the reference changes a tensor without PyTorch's operators, so its steps cannot be seen"
            return Failure(message, "write it with torch alone")
        except TooLarge as error:
            return error.with_traceback(None)
        except DrawsRandomNumbers as error:
            message = f"the reference draws random numbers with `{error}`{place_of(error)}, so it has no true result"
            return Failure(message, "pass the random values as an input; for a module with dropout, call `.eval()`")
        except Exception as error:  # noqa: BLE001
            message = f"the reference raised {type(error).__name__}{place_of(error)}: {error}"
            return Failure(message, "check that it can be called with these inputs")
        finally:
            for parameter, gradient in mode.gradients.items():
                parameter.grad = gradient

    def results(self, mode: Steps, returned: Any) -> Results | Failure:
        if returned is None:
            return Failure("the reference returns nothing", "return its results, or the tensors that it writes to")
        found: dict[int, Result] = {}

        def true_values(value: Any) -> Any:
            if not isinstance(value, (torch.Tensor, bool, int, float, complex)):
                return value
            result = result_of(mode, "", value)
            found[id(result.values.source)] = result
            return result.values.source

        try:
            side = _arguments.to_side(tree_map(true_values, returned), "its result", None)
        except Error as error:
            return Failure(f"the reference cannot be used: {error}", "give a function that computes tensors with torch")
        named = side if isinstance(side, list) else [("output", side)]
        sources = [(name, id(getattr(leaf, "source", None))) for name, leaf in named]
        if not sources or any(source not in found for _, source in sources):
            fix = "return tensors that are computed with torch; for numpy code, use `formula`"
            return Failure("the reference returns something that is no torch tensor", fix)
        return Results([found[source]._replace(name=name) for name, source in sources], mode.operations)
