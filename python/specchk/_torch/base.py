"""What every dispatch mode of the package has in common."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _pop_mode, _push_mode

# Its types are known only where torch is installed.
_Mode: Any = TorchDispatchMode


class Mode(_Mode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Skipping it would import it, which takes seconds.
        return False


class OutsideModes:
    """A context for the package's own work on tensors. torch's own context for this takes longer than that work."""

    def __enter__(self) -> None:
        self.modes = [_pop_mode() for _ in range(torch._C._len_torch_dispatch_stack())]

    def __exit__(self, *_: object) -> None:
        for mode in reversed(self.modes):
            _push_mode(mode)
