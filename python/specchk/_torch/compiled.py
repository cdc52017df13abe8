"""Keeps `torch.compile` compiling. Past its limit of recompilations it runs eagerly, which would be a false pass."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import torch

# The last two are their names in an older torch.
LIMITS = ("recompile_limit", "accumulated_recompile_limit", "cache_size_limit", "accumulated_cache_size_limit")
USUAL_LIMIT = 8


def compilations() -> int:
    dynamo: Any = sys.modules.get("torch._dynamo.convert_frame")
    return int(dynamo.counters["frames"]["total"] + dynamo.counters["stats"]["unique_graphs"]) if dynamo else 0


def without_limits() -> Any:
    config: Any = sys.modules.get("torch._dynamo.config")
    if config is None:
        return contextlib.nullcontext()
    names = LIMITS[:2] if hasattr(config, LIMITS[0]) else LIMITS[2:]
    return config.patch({**dict.fromkeys(names, 1 << 20), "suppress_errors": False})


@contextlib.contextmanager
def with_fresh_caches() -> Iterator[None]:
    """A function that has passed the limit stays eager until the caches are emptied, both in a check and after one."""
    before = compilations()
    dynamo: Any = sys.modules.get("torch._dynamo.utils")
    if dynamo and any("limit" in reason.lower() for reason in dynamo.counters["unimplemented"]):
        torch.compiler.reset()
        dynamo.counters["unimplemented"].clear()
    try:
        yield
    finally:
        if compilations() - before >= USUAL_LIMIT:
            torch.compiler.reset()
