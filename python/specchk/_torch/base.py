"""What every dispatch mode of the package has in common."""

from __future__ import annotations

from typing import Any, Callable

from torch._C import _len_torch_dispatch_stack, _pop_torch_dispatch_stack, _push_on_torch_dispatch_stack
from torch.utils._python_dispatch import TorchDispatchMode

# Its types are known only where torch is installed.
_Mode: Any = TorchDispatchMode


class Mode(_Mode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Skipping it would import it, which takes seconds.
        return False

    def inside(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """From the handler, whose own calls the mode does not see. Entering the mode again would take far longer."""
        _push_on_torch_dispatch_stack(self)
        try:
            return function(*args, **kwargs)
        finally:
            _pop_torch_dispatch_stack(None)


class OutsideModes:
    """A context for the package's own work on tensors. torch's own context for this takes longer than that work."""

    def __enter__(self) -> None:
        self.modes = [_pop_torch_dispatch_stack(None) for _ in range(_len_torch_dispatch_stack())]

    def __exit__(self, *_: object) -> None:
        for mode in reversed(self.modes):
            _push_on_torch_dispatch_stack(mode)
