"""A PyTorch function with the arguments of one call, as a reference that the engine can run again and again."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
import traceback
import warnings
from collections.abc import Mapping
from typing import Any, Callable, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves, tree_map

from specchk import _arguments
from specchk._arrays import Array, dtype_name, to_array, to_torch
from specchk._errors import Error
from specchk._native import Provenance, Run
from specchk._torch.mode import DrawsRandomNumbers, Steps, TooLarge
from specchk._torch.shadows import HiddenWrite, is_dense, view_like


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


class Failure(NamedTuple):
    message: str
    fix: str


def parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    """What messages call the first `count` arguments."""
    try:
        signature = inspect.signature(function.forward if isinstance(function, torch.nn.Module) else function)
        names = [name for name, own in signature.parameters.items() if own.kind <= own.POSITIONAL_OR_KEYWORD]
    except (TypeError, ValueError):
        names = []
    return [*names, *(f"argument_{number}" for number in range(len(names), count))][:count]


def _place_of(error: BaseException) -> str:
    """The innermost line of the user's own code."""
    ours = (os.path.dirname(torch.__file__), os.path.dirname(_arguments.__file__))
    frames = [own for own in traceback.extract_tb(error.__traceback__) if not own.filename.startswith(ours)]
    return f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""


def _without_compiling() -> Any:
    is_in_use = "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance")
    return torch.compiler.set_stance("force_eager") if is_in_use else contextlib.nullcontext()


def _as_array(values: torch.Tensor) -> Array:
    return to_array(values.contiguous(), "the reference's result")


class Function:
    def __init__(self, function: Callable[..., Any], inputs: Any) -> None:
        inputs = (inputs,) if isinstance(inputs, torch.Tensor) else inputs
        if not isinstance(inputs, (tuple, list, Mapping)):
            raise Error("`reference` needs `inputs`: a tuple of its arguments, or a dict of its keywords")
        self.function = function
        self.args, self.kwargs = ((), dict(inputs)) if isinstance(inputs, Mapping) else (tuple(inputs), {})
        names: dict[int, tuple[str, torch.Tensor]] = {}
        for name, value in [*zip(parameter_names(function, len(self.args)), self.args), *self.kwargs.items()]:
            for number, leaf in enumerate(tree_leaves(value)):
                if isinstance(leaf, torch.Tensor):
                    names.setdefault(id(leaf), (name if leaf is value else f"{name}[{number}]", leaf))
        self.tensors = dict(names.values())
        """Each tensor among the arguments, once."""

    def __call__(self, run: Run, replaced: list[tuple[str, list[int], bytearray]] | None) -> Any:
        """`replaced` has other values for the tensors."""
        mode, copies = Steps(run), {}
        for number, tensor in enumerate(self.tensors.values()):
            copy = tensor.detach().clone() if replaced is None else to_torch(*replaced[number], tensor.device)
            copy = copy.requires_grad_(tensor.requires_grad) if tensor.is_leaf else copy.requires_grad_().clone()
            if tensor.is_leaf and tensor.grad is not None and replaced is None:
                copy.grad = tensor.grad.clone()
            mode.shadows.adopt(copy, is_input=True)
            copies[id(tensor)] = copy
        args, kwargs = tree_map(lambda own: copies.get(id(own), own), (self.args, self.kwargs))
        if isinstance(self.function, torch.nn.Module):
            mode.gradients = {own: own.grad for own in self.function.parameters()}
        try:
            # The steps of fused attention can be seen only in its plain back end.
            with warnings.catch_warnings(), sdpa_kernel(SDPBackend.MATH), _without_compiling(), mode:
                if run.is_sample:
                    warnings.simplefilter("ignore")
                returned = self.function(*args, **kwargs)
            return self.results(mode, returned)
        except HiddenWrite:
            message = "the reference changes a tensor without PyTorch's operators, so its steps cannot be seen"
            return Failure(message, "write it with torch alone")
        except TooLarge as error:
            return error.with_traceback(None)
        except DrawsRandomNumbers as error:
            message = f"the reference draws random numbers with `{error}`{_place_of(error)}, so it has no true result"
            return Failure(message, "pass the random values as an input; for a module with dropout, call `.eval()`")
        except Exception as error:  # noqa: BLE001
            message = f"the reference raised {type(error).__name__}{_place_of(error)}: {error}"
            return Failure(message, "check that it can be called with these inputs")
        finally:
            for parameter, gradient in mode.gradients.items():
                parameter.grad = gradient

    @staticmethod
    def results(mode: Steps, returned: Any) -> Results | Failure:
        if returned is None:
            return Failure("the reference returns nothing", "return its results, or the tensors that it writes to")
        found: dict[int, Result] = {}

        def true_values(value: Any) -> Any:
            if isinstance(value, (bool, int, float, complex)):
                values = torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
                dtype = "float32" if isinstance(value, float) else dtype_name(values.dtype)
                found[id(values)] = Result("", _as_array(values), dtype, False, mode.of_last_number, None)
                return values
            if not isinstance(value, torch.Tensor):
                return value
            tensor = value.detach()
            tensor = tensor if is_dense(tensor) else tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
            shadow, values = mode.shadows.of(tensor), mode.shadows.values(tensor)
            if not mode.run.is_sample:
                mode.shadows.require_unchanged(tensor, shadow)
            values = values if shadow.unrounded is None else view_like(shadow.unrounded, tensor)
            known = shadow.ranking
            ranking = known and (_as_array(known.keys), _as_array(view_like(known.lanes, tensor)), known.is_stable)
            is_cast = shadow.unrounded is not None
            found[id(values)] = Result(
                "", _as_array(values), dtype_name(tensor.dtype), is_cast, shadow.provenance, ranking
            )
            return values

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
