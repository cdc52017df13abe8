"""Keeps a kernel from finding the right answer in memory that it never wrote.

An allocator hands out the block that was freed last. That block may hold a golden, an input's copy, or the result of
an earlier call on the same case. A kernel that skips some of its output would then pass. This is for the memory that
`_torch/allocations.py` cannot see, such as that of numpy and of compiled code.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

# Repeated, this byte is NaN in most float types, and -1 or the largest value in integers.
POISON = 0xFF
# numpy and the C library each keep up to seven small blocks of a size, and torch keeps any number.
MAX_BLOCKS = 16
MAX_BYTES = 32 << 20
# A larger block on the host goes back to the heap, where it merges with its neighbours.
MAX_SMALL = 1 << 10


def poison_free_memory(sizes: Iterable[int], device: Any) -> None:
    """Takes the blocks that the next allocations of these sizes would get, fills them with poison, and frees them."""
    blocks: list[Any] = []
    for size in filter(None, sizes):
        most = MAX_BLOCKS // 4 if device is None and size > MAX_SMALL else MAX_BLOCKS
        for _ in range(min(most, max(2, MAX_BYTES // size))):
            if device is None:
                blocks.append(np.empty(size, np.uint8))
                blocks[-1].fill(POISON)
            else:
                import torch

                blocks.append(torch.full((size,), POISON, dtype=torch.uint8, device=device))
