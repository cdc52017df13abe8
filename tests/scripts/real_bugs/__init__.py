"""Kernel bugs from public reports, each re-created on the CPU beside its corrected twin.

The set is held out: a score on it means something only while no check is tuned to these cases.
"""

from . import attention, indexing, matmul, norms, training, windows
from .common import Bug

BUGS: list[Bug] = [*norms.BUGS, *attention.BUGS, *matmul.BUGS, *indexing.BUGS, *windows.BUGS, *training.BUGS]

__all__ = ["BUGS", "Bug"]
