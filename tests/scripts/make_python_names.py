"""Regenerate the list of names that numpy, `math` and Python have: python tests/scripts/make_python_names.py"""

import builtins
import math
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def public(prefix: str, *owners: object) -> list[str]:
    return sorted({prefix + name for owner in owners for name in dir(owner) if not name.startswith("_")})


def main() -> None:
    names = public("np.", np) + public("np.linalg.", np.linalg) + public("math.", math)
    names += public(".", np.ndarray, list, str, float, np.dtype, np.finfo(np.float32))
    names += [name for name in public("", builtins) if name.islower()]
    text = textwrap.fill(" ".join(names), 120) + "\n"
    (ROOT / "src/formula/functions/python_names.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
