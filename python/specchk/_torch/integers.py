"""Follows each input of integers through a reference, to learn which other values it may be given."""

from __future__ import annotations

import weakref
from collections import defaultdict
from typing import Any

import torch

from specchk._torch import rules
from specchk._torch.base import Mode
from specchk._torch.shadows import is_dense, is_float
from specchk._torch.steps import tensors_in

# The parameter that holds the indices.
GATHERS = {
    **dict.fromkeys(
        ["gather", "index_select", "take", "index_add", "scatter_add", "scatter_reduce", "index_reduce"], "index"
    ),
    **dict.fromkeys(
        ["index", "_unsafe_index", "embedding", "_embedding_bag", "_embedding_bag_forward_only"], "indices"
    ),
    **dict.fromkeys(["nll_loss_forward", "nll_loss2d_forward"], "target"),
    "bincount": "self",
}
STORES = {
    "index_put": "indices",
    "_index_put_impl": "indices",
    "scatter": "index",
    "index_copy": "index",
    "put": "index",
}
NAMES = {
    "arithmetic": """
        abs add amax amin bitwise_and bitwise_not bitwise_or bitwise_xor bmm cat clone copy cumsum flip floor_divide fmod
        _int_mm maximum minimum mm mul neg remainder rsub sign stack sub sum _to_copy
    """,
    # These neither store by an index nor count on its being unique.
    "harmless": "clamp clamp_max clamp_min div eq ge gt le lt masked_fill ne where",
}
USES = {name: use for use, names in NAMES.items() for name in names.split()}


class Uses(Mode):
    def __init__(self, inputs: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.sources: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()
        self.uses: defaultdict[str, set[str]] = defaultdict(set)
        for name, tensor in inputs.items():
            if not is_float(tensor.dtype) and tensor.dtype != torch.bool:
                self.sources[tensor.untyped_storage()] = {name}

    def sources_of(self, value: Any) -> set[str]:
        return {
            name for own in tensors_in(value) if is_dense(own) for name in self.sources.get(own.untyped_storage(), ())
        }

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        rule, result = rules.rule_of(operator), operator(*args, **(kwargs or {}))
        if rule.only_views or rule.only_makes:
            return result
        named = {**dict(zip(rule.parameters, args)), **(kwargs or {})}
        indices = GATHERS.get(rule.name) or STORES.get(rule.name)
        results = [own for own in tensors_in(result) if is_dense(own)]
        for parameter, value in named.items():
            is_divisor = parameter == "other" and rule.name in ("floor_divide", "fmod", "remainder")
            if parameter == indices:
                accumulates = named.get("accumulate") or named.get("reduce")
                use = "gathers" if rule.name in GATHERS or accumulates else "stores"
            elif (
                USES.get(rule.name) == "arithmetic"
                and not is_divisor
                and not any(is_float(own.dtype) for own in results)
            ):
                use = "arithmetic"
            else:
                use = "harmless" if rule.name in USES or indices else "other"
            for name in self.sources_of(value):
                self.uses[name].add(use)
                for own in results if parameter != indices else ():
                    if not is_float(own.dtype) and own.dtype != torch.bool:
                        self.sources.setdefault(own.untyped_storage(), set()).add(name)
        return result

    def conclude(self, results: list[Any]) -> list[tuple[str, str]]:
        """`results` are what the reference returns and writes."""
        reached = self.sources_of(results)

        def kind(name: str, uses: set[str]) -> str:
            if "stores" in uses:
                return "places"
            if "gathers" in uses and "other" not in uses:
                return "indices"
            return "data" if uses == {"arithmetic"} and name in reached else "unknown"

        return [(name, kind(name, uses)) for name, uses in self.uses.items()]
