"""What every dispatch mode of the package has in common."""

from __future__ import annotations

from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode

# Its types are known only where torch is installed.
_Mode: Any = TorchDispatchMode


class Mode(_Mode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Skipping it would import it, which takes seconds.
        return False
