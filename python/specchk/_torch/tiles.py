"""A dense tensor of over 2^31 elements, made by repeating a few rows on the device."""

from __future__ import annotations

from typing import Any

import torch

from specchk._buffers import NoRoom

ELEMENTS = (1 << 31) + (1 << 22)
# For the results, the gradients, and what the kernel keeps beside them.
ROOM = 6
CHUNK = 1 << 26


def free_bytes(device: torch.device) -> int | None:
    """`None` for a device that is too slow for this, as a CPU is."""
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None


class Tiles:
    def __init__(self, rows: int, tensors: list[torch.Tensor], output_bytes: list[int]) -> None:
        largest = max(tensors, key=torch.Tensor.numel)
        self.rows, self.times = rows, -(-ELEMENTS // largest.numel())
        free = free_bytes(largest.device)
        if free is None:
            raise NoRoom
        if self.times * max(ROOM * largest.nbytes, 2 * sum([*output_bytes, *(own.nbytes for own in tensors)])) > free:
            raise NoRoom("the device has too little free memory")

    def repeated(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or value.shape[:1] != (self.rows,):
            return value
        return value.detach().repeat(self.times, *[1] * (value.dim() - 1))

    def folded(self, value: Any) -> Any:
        """The repeat that is farthest from the first, which stands for them all. `None` if it has no repeats."""
        if not isinstance(value, torch.Tensor) or value.shape[:1] != (self.rows * self.times,):
            return None
        repeats = value.detach().unflatten(0, (self.times, self.rows))
        first, distances = repeats[:1].double(), []
        for chunk in repeats.split(max(1, CHUNK // max(1, first.numel()))):
            errors = torch.where(chunk.double() == first, 0.0, (chunk.double() - first).abs())
            distances.append(errors.nan_to_num(float("inf")).flatten(1).amax(1))
        return repeats[int(torch.cat(distances).argmax())]
