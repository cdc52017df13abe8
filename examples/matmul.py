"""A tiled matrix product for matmul.yaml. With --bug it drops the last, partial tile of the sum.

specchk run examples/matmul.yaml -- python examples/matmul.py
"""

import os
import sys
from pathlib import Path

import numpy as np

TILE = 32


def main() -> None:
    folder = Path(os.environ["SPECCHK_DIR"])
    a, b = np.load(folder / "inputs/a.npy"), np.load(folder / "inputs/b.npy")
    if a.shape[1] != b.shape[0]:
        (folder / "outputs/error").write_text("shape_mismatch")
        return

    depth = a.shape[1]
    if "--bug" in sys.argv and depth > TILE:
        depth -= depth % TILE
    total = np.zeros((a.shape[0], b.shape[1]), np.float32)
    for start in range(0, depth, TILE):
        tile = slice(start, start + TILE)
        total += a[:, tile].astype(np.float32) @ b[tile].astype(np.float32)
    np.save(folder / "outputs/c.npy", total.astype(a.dtype))


if __name__ == "__main__":
    main()
