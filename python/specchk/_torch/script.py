"""Writes a few lines of Python that make a failing call again, with nothing but torch."""

from __future__ import annotations

import keyword
import math
from typing import Any

import torch

from specchk._arrays import Array, to_array, to_torch
from specchk._buffers import Placement
from specchk._launch import Request
from specchk._torch.template import Slot, Template, leaves

# Larger tensors are drawn at random, and the engine checks that those values fail too.
MAX_WRITTEN_OUT = 24

# The lines with an assertion at their end, the same with a `print`, and the inputs that they make.
Script = tuple[str, str, list[tuple[str, Array]]]


class Code(str):
    def __repr__(self) -> str:
        return str(self)


def _literal(value: Any, dtype: torch.dtype) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_literal(item, dtype) for item in value)}]"
    if not isinstance(value, float):
        return repr(value)
    if not math.isfinite(value):
        return "torch.nan" if math.isnan(value) else "torch.inf" if value > 0 else "-torch.inf"
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return repr(next(own for own in rounded if torch.tensor(own, dtype=torch.float64).to(dtype).item() == value))


def _values(name: str, tensor: torch.Tensor) -> list[str]:
    shape, dtype = tuple(tensor.shape), tensor.dtype
    if 0 < tensor.numel() <= MAX_WRITTEN_OUT:
        return [f"{name} = torch.tensor({_literal(tensor.tolist(), dtype)}, dtype={dtype})"]
    if dtype == torch.bool:
        return [f"{name} = torch.rand({shape}) < {tensor.double().mean():.2g}"]
    if not dtype.is_floating_point:
        return [f"{name} = torch.randint({int(tensor.min())}, {int(tensor.max()) + 1}, {shape}, dtype={dtype})"]
    flat = tensor.flatten().double()
    finite = flat[flat.isfinite()]
    low, high, mean, spread = (float(f"{own:.2g}") for own in (finite.min(), finite.max(), finite.mean(), finite.std()))
    if low > 0 or high < 0:
        drawn = f"(torch.rand({shape}) * {high - low:.2g} + {low})"
    elif 0.5 < spread < 2 and abs(mean) < 0.5:
        drawn = f"torch.randn({shape})"
    else:
        drawn = f"(torch.randn({shape}) * {spread}{f' + {mean}' if abs(mean) > spread / 2 else ''})"
    lines = [f"{name} = {drawn}.to({dtype})"]
    # A probe puts its special value in one run of elements.
    first_row = flat[: shape[-1]]
    special = (
        ~flat.isfinite() if len(finite) < len(flat) else first_row.eq(first_row[0]) & first_row.eq(first_row[0]).all()
    )
    if len(places := special.nonzero()) and (len(places) > 1 or len(finite) < len(flat)):
        start, end = int(places[0]), int(places[-1]) + 1
        lines.append(f"{name}.view(-1)[{start}:{end}] = {_literal(float(flat[start]), dtype)}")
    return lines


def _tensor(name: str, tensor: torch.Tensor, layout: Placement, device: torch.device) -> list[str]:
    lines = _values(name, tensor)
    lines += [f"{name} = {name}.to({str(device)!r})"] * (device.type != "cpu")
    _, _, shape, strides, offset = layout
    if 0 in strides:
        first = ", ".join(":" if step else ":1" for step in strides)
        lines.append(f"{name} = {name}[{first}].expand({shape})")
    elif offset or strides != torch.empty(shape, device="meta").stride():
        # Zeros in the gaps could hide that the kernel reads them.
        gap = "torch.nan" if tensor.is_floating_point() else 0 if tensor.dtype in (torch.bool, torch.uint8) else -1
        view = f"{name}.new_full([{offset + layout.span}], {gap}).as_strided({shape}, {strides}, {offset})"
        lines.append(f"{name} = {view}.copy_({name})")
    return lines


def script_for(
    request: Request, template: Template, tensors: dict[str, torch.Tensor], functions: tuple[str, str], failed: str
) -> Script | None:
    """`failed` names the first wrong output."""
    plain = (Slot, bool, int, float, str, type(None), torch.dtype)
    arguments = [own for _, own in leaves("", template.substitute(dict.fromkeys(template.slots)))]
    variables = {
        name: Code(name.replace(".", "_") + "_" * (keyword.iskeyword(name) or name in functions)) for name in tensors
    }
    if not all(isinstance(own, plain) for own in arguments) or not all(
        own.isidentifier() for own in variables.values()
    ):
        return None
    # A call that ended without outputs may have done so in either pass.
    if failed == "*" and request["upstream"]:
        return None
    has_backward, lines = failed.endswith(".grad"), []
    try:
        for given in request["inputs"]:
            name, variable = given["name"], variables[given["name"]]
            own = _tensor(variable, tensors[name], given["members"][0][0], template.slots[name].device)
            lines += [f"{variable} = {variables[given['twin']]}"] if given["twin"] else own
        making = "\n".join(lines)
        scope: dict[str, Any] = {"torch": torch}
        torch.default_generator.manual_seed(0)
        exec(making, scope)  # noqa: S102
        made = [(name, to_array(scope[own].contiguous(), name)) for name, own in variables.items()]
        if has_backward:
            ((result, (layout, values)),) = request["upstream"].items()
            device = template.slots[failed.removesuffix(".grad")].device
            lines += _tensor("upstream", to_torch(layout.dtype, layout.shape, values, "cpu"), layout, device)
    except (RuntimeError, ValueError, TypeError, KeyError, StopIteration):
        return None
    lines = ["torch.manual_seed(0)"] * any("torch.rand" in line for line in lines) + lines
    args, kwargs = template.substitute(variables)
    listed = ", ".join([*map(repr, args), *(f"{key}={own!r}" for key, own in kwargs.items())]).replace(
        "=inf", "=torch.inf"
    )
    kernel, reference = functions
    floats = [own for own in tensors.values() if own.is_floating_point()]
    options = ", equal_nan=True" if any(not own.double().isfinite().all() for own in floats) else ""
    if has_backward:
        source = variables[failed.removesuffix(".grad")]
        path = "".join(f"[{key if key.isdigit() else repr(key)}]" for key in result.split(".")[1:])
        lines += [
            f"{source}.requires_grad_()",
            f"ours, theirs = (torch.autograd.grad(f({listed}){path}, {source}, upstream) for f in ({kernel}, {reference}))",
        ]
        pair = "ours, theirs"
    elif failed == "*" or request["effects"]["written"] or request["may_overwrite"]:
        tensors_too = f"return f({listed}), {', '.join(own for name, own in variables.items() if name not in request['may_overwrite'])}"
        lines = ["def call(f):", *(f"    {line}" for line in [*lines, tensors_too])]
        pair = f"call({kernel}), call({reference})"
    else:
        pair = f"{kernel}({listed}), {reference}({listed})"
    printing = [*lines, "torch.set_printoptions(precision=9)", f"print({pair})"]
    return "\n".join([*lines, f"torch.testing.assert_close({pair}{options})"]), "\n".join(printing), made
