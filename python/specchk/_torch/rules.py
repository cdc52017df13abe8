"""Which kind of step each of PyTorch's operators is. The engine knows what each kind may lose."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable, NamedTuple

import torch
from torch._decomp import decomposition_table

# An operator that is not here is taken apart with torch's own decomposition. Without one, its kind is "other".
NAMES = {
    "exact": """
        abs all amax amin aminmax any argmax argmin bucketize cat ceil clamp clamp_max clamp_min clone complex conj
        conj_physical constant_pad_nd copysign count_nonzero cummax cummin embedding eq equal fill flip floor
        floor_divide fmax fmin gather ge gt index index_copy index_fill index_put _index_put_impl index_select isclose
        isfinite isin isinf isnan kthvalue le _local_scalar_dense logical_and logical_not logical_or logical_xor lt
        masked_fill masked_scatter masked_select max maximum max_pool2d_with_indices max_pool3d_with_indices median min
        minimum nan_to_num ne neg nonzero relu repeat rev roll round scatter searchsorted select_scatter sgn sign signbit
        slice_scatter sort stack take threshold_backward topk tril triu trunc _unsafe_index where zero
    """,
    "cast": "convert_element_type copy copy_to _to_copy",
    "add": "add",
    "subtract": "sub rsub",
    "multiply": "fmod mul remainder sqrt",
    "divide": "div reciprocal",
    "function": "acos asin atan atan2 log1p rsqrt tan tanh",
    "exponential": "cosh erfc exp exp2 expm1 pow sinh",
    "logarithm": "log log10 log2",
    "periodic": "cos sin",
    "sigmoid": "erf logaddexp logaddexp2 sigmoid",
    "sum": "cumsum mean sum",
    "accumulation": """
        _adaptive_avg_pool2d _adaptive_avg_pool3d avg_pool2d avg_pool2d_backward avg_pool3d bincount _embedding_bag
        _embedding_bag_forward_only embedding_dense_backward index_add index_reduce nansum scatter_add scatter_reduce
    """,
    "product": "bmm convolution convolution_backward dot mm mv vdot",
}
KINDS = {name: kind for kind, names in NAMES.items() for name in names.split()}

# Whether the operator promises the first of equal values. `sort` promises it when it is asked to.
RANKINGS = {"argmax": True, "argmin": True, "max": True, "min": True, "kthvalue": False, "sort": False, "topk": False}


class Rule(NamedTuple):
    operator: Callable[..., Any]
    name: str
    kind: str
    parameters: tuple[str, ...]
    written: tuple[str, ...]
    """The parameters that it writes to."""
    decomposition: Callable[..., Any] | None
    only_views: bool
    """It reads and writes no element."""
    only_makes: bool
    """Its tensor arguments give only a shape or a dtype."""
    is_pointwise: bool
    may_be_random: bool
    gives_ranks: bool
    has_other_kinds: bool
    """Its kind may depend on its arguments."""
    may_give_operand: bool
    """Its result may lie in the memory of an operand, as that of a cast to the same dtype does."""


@functools.cache
def rule_of(operator: Any) -> Rule:
    name, schema = operator.overloadpacket.__name__.rstrip("_"), operator._schema
    written = tuple(own.name for own in schema.arguments if own.alias_info and own.alias_info.is_write)
    is_composite = torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "CompositeImplicitAutograd")
    only_views = operator.is_view or torch.Tag.inplace_view in operator.tags or name in ("_unsafe_view", "set")
    only_makes = name.endswith("_like") or name.startswith("new_")
    makes_from_nothing = not any("Tensor" in str(own.type) for own in schema.arguments)
    is_whole = name in KINDS or written or only_views or only_makes or makes_from_nothing
    return Rule(
        operator._op,
        name,
        KINDS.get(name, "other"),
        tuple(own.name for own in schema.arguments),
        written,
        operator.decompose if is_composite else None if is_whole else decomposition_table.get(operator),
        only_views,
        only_makes,
        torch.Tag.pointwise in operator.tags,
        torch.Tag.nondeterministic_seeded in operator.tags,
        name in RANKINGS and (name.startswith("arg") or len(schema.returns) == 2),
        any(own.name in ("exponent", "accumulate", "reduce", "rounding_mode") for own in schema.arguments),
        name not in KINDS or operator.namespace != "aten",
    )


def is_random(rule: Rule, named: dict[str, Any]) -> bool:
    """For an operator that may be."""
    switches = ("train", "training", "dropout_p")
    return not any(name in rule.parameters and not named.get(name) for name in switches)


def kind_of(rule: Rule, named: dict[str, Any]) -> str:
    """Some operators are another kind of step with some arguments."""
    if rule.name == "pow" and isinstance(named.get("exponent"), (int, float)) and named["exponent"] in (2, 0.5):
        return "multiply"
    if named.get("accumulate") or rule.name == "scatter" and named.get("reduce"):
        return "accumulation"
    if rule.kind == "divide" and named.get("rounding_mode"):
        return "exact"
    return rule.kind


def summed_axes(x: torch.Tensor, named: dict[str, Any]) -> list[int]:
    axes = named.get("dim", named.get("dims"))
    axes = [axes] if isinstance(axes, int) else axes or range(x.dim())
    return sorted(axis % x.dim() for axis in axes) if x.dim() else []


def terms_of(rule: Rule, kind: str, named: dict[str, Any], tensors: list[torch.Tensor]) -> int:
    """How many terms reach one element of the result."""
    first = tensors[0]
    if kind == "sum":
        return math.prod(first.shape[axis] for axis in summed_axes(first, named))
    if kind == "product" and "weight" in named:
        weight = named["weight"]
        outputs, inputs = (
            size * math.prod(weight.shape[2:]) for size in (len(weight) // named["groups"], weight.shape[1])
        )
        if rule.name == "convolution":
            # A transposed filter has those two axes the other way round.
            return int(outputs if named["transposed"] else inputs)
        return int(max(outputs, inputs, first.numel() // max(first.shape[1], 1)))
    if kind == "product":
        return int(first.shape[-1])
    if kind == "accumulation":
        indices = [own for own in tensors if own.dtype in (torch.int32, torch.int64) and own.numel()]
        if indices and "bag" not in rule.name:
            return int(indices[0].unique(return_counts=True)[1].max()) + 1
        return math.prod(named.get("kernel_size") or first.shape[-2:])
    return max(first.shape, default=1) if kind == "other" and not rule.is_pointwise else 1


def allows_tf32(rule: Rule, tensors: list[torch.Tensor]) -> bool:
    """For a product."""
    if not any(own.is_cuda and own.dtype == torch.float32 for own in tensors):
        return False
    cudnn: Any = torch.backends.cudnn
    backend = getattr(cudnn, "conv", cudnn) if rule.name.startswith("convolution") else torch.backends.cuda.matmul
    # torch 2.9 brought a new setting, and refuses to read the old one once the new one is used.
    return bool(backend.fp32_precision == "tf32" if hasattr(backend, "fp32_precision") else backend.allow_tf32)
