"""Shows on a terminal how far a long check has come."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Callable

DELAY = 2.0


@contextlib.contextmanager
def progress() -> Iterator[Callable[[int, int], None] | None]:
    """It writes after the cursor and leaves the cursor where it was, so pytest's own line stays whole."""
    with contextlib.ExitStack() as stack:
        terminal = sys.stderr if sys.stderr is not None and sys.stderr.isatty() else None
        # pytest has taken both streams.
        if terminal is None and getattr(sys.modules.get("pytest_specchk"), "has_terminal", False):
            with contextlib.suppress(OSError):
                terminal = stack.enter_context(open("/dev/tty", "w"))
        if terminal is None:
            yield None
            return
        started = time.monotonic()

        def write(text: str) -> None:
            if time.monotonic() - started > DELAY:
                print(f"\x1b7\x1b[K{text}\x1b8", end="", file=terminal, flush=True)

        stack.callback(write, "")
        yield lambda done, total: write(f" specchk: {done} of {total} calls")
