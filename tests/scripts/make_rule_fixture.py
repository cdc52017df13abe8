"""Records what real Python and numpy give for concrete rules, in tests/rules/python_answers.jsonl.

Run it from anywhere with a Python that has numpy 2.1 or later. The output is the same on every run.
"""

import itertools
import json
import math
import random
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

FIXTURE = Path(__file__).resolve().parents[1] / "rules" / "python_answers.jsonl"
SHAPE = (2, 3, 5, 7)
DTYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
    *(f"complex{bits}" for bits in (64, 128)),
]

# The corners of Python that a reimplementation tends to get wrong.
CORNERS = [
    "y = (-7 // 2 + 9, 7 // -2 + 9, -7 % 3, 7 % -3 + 9, *divmod(-7, -2)[:1])",
    "y = (round(0.5), round(1.5), round(2.5), int(round(2.675, 2) * 100), int(-2.7) + 9)",
    "y = (int(1 // 0.1), int(-7.5 % 2 * 2), int(2 ** -1 * 4), 0 ** 0, int(9 ** 0.5))",
    "y = (True + True, int(True == 1), int(1 == 1.0), int((1,) == [1]), int(1 is True))",
    "y = (int(1 < 2 < 2), int((1, 2) < (1, 2, 0)), int('a' < 'b'), int(3 not in x.shape))",
    "y = (0 or 4, 3 and 5, len(() or x.shape), int(not x.shape), int(None is None))",
    "a, *b, c = x.shape; y = (c, *b, a)",
    "(a, b), c = x.shape[:2], 4; a, b = b, a; y = [a, b, c]",
    "a, b = x.shape; y = (a, b)",
    "a = b = [1]; a += (2,); b *= 2; y = a",
    "a = b = (1,); a += (2,); y = b",
    "s = [1, 2, 3]; s[s.pop(0)] += 5; y = s",
    "s = list(x.shape); s[1:3] = [9]; s[::2] = [0, 0]; s[5:0] = [4]; y = s",
    "s = list(x.shape); s[::2] = [1]; y = s",
    "s = list(x.shape); s.insert(-1, 0); s.insert(99, 1); s.insert(-99, 4); y = s",
    "s = list(x.shape); s.extend(s); s.append(s.index(5)); y = s",
    "s = x.shape; s[0] = 1; y = s",
    "d = 9; s = [d for d in x.shape]; y = (*s, d)",
    "y = [a * b for a in range(3) if a for b in range(a, 3) if b != 1]",
    "y = [sum(d for d in x.shape[:d]) for d in range(4)]",
    "z = zip(x.shape, 'ab'); y = (len(list(z)), len(list(z)))",
    "y = (len(reversed(x.shape)),)",
    "y = (int(any(x.shape[i] == 3 for i in range(9))), int(all(())), int(any([0, 2])))",
    "y = [i * d for i, d in enumerate(x.shape, start=1)]",
    "y = [a for a, b in zip(x.shape, (1,), strict=True)]",
    "y = sorted(x.shape, reverse=True) + [b for a, b in sorted([(2, 1), (1, 4), (1, 3)])]",
    "y = (max((), default=4), min(x.shape), max(*x.shape), sum(x.shape, 1), abs(-3))",
    "y = sum([x.shape[:1], x.shape[2:]], ()) + (1,) * 2 + (9,) * -1",
    "y = (x.ndim, x.size, math.prod(()), math.prod(x.shape, start=2), np.prod(x.shape))",
    "y = (math.ceil(7 / 2), math.floor(7 / 2), int(np.ceil(7 / 2)), np.floor(7))",
    "y = (np.ceil(7 / 2),)",
    "y = (x.shape['NCHW'.index('H')], len('NCHW'[1:]), int('HW' in 'NCHW'), int('12'))",
    "y = np.broadcast_shapes((0, 1), (1, 5), 5)",
    "y = np.broadcast_shapes((0,), (2,))",
    "y = tuple(range(7, 0, -3)) + tuple(range(4)[1:])",
    "y = (1,) + [2]",
    "y = x.shape[::0]",
    "if x.ndim < 2:\n  y = ()\nelif x.ndim < 5:\n  y = (1,)\nelse:\n  y = (2,)",
    "assert x.shape[0] == 3, 'three'\ny = ()",
]


class RuleWriter:
    """Writes random, well-typed rules over the input `x`."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def fill(self, templates: list[str], depth: int) -> str:
        """Picks a template and replaces I, S, B and k by an integer, a shape, a bool and a small constant."""
        parts = {"I": self.integer, "S": self.shape, "B": self.condition, "k": self.constant}
        letters = self.random.choice(templates)
        return "".join(parts[letter](depth - 1) if letter in parts else letter for letter in letters)

    def constant(self, _depth: int) -> str:
        return str(self.random.randint(-4, 4))

    def integer(self, depth: int) -> str:
        if depth <= 0:
            return self.fill(["k", "x.shape[k]", "x.ndim"], 0)
        operators = [f"(I {sign} I)" for sign in ("+", "-", "*", "//", "%")]
        rounders = [f"{name}(I / I)" for name in ("int", "round", "math.ceil", "math.floor")]
        others = ["min(I, I)", "max(I, I)", "abs(I)", "len(S)", "sum(S)", "math.prod(S)", "(I if B else I)"]
        return self.fill(operators + rounders + others, depth)

    def condition(self, depth: int) -> str:
        return self.fill(["I < I", "I == I", "I >= I > I", "I in S", "S == S", "S < S", "(not S or I != I)"], depth)

    def shape(self, depth: int) -> str:
        if depth <= 0:
            return self.fill(["x.shape", "x.shape[k:]", "x.shape[:k]", "x.shape[k:k:k]", "x.shape[::k]"], 0)
        templates = ["(abs(I), abs(I))", "(S + S)", "(*S, I)", "S[I:I]", "tuple(sorted(S))", "tuple(d % 3 for d in S)"]
        return self.fill([*templates, "np.broadcast_shapes(S, S)", "(S if B else S)"], depth)


def python_shape(rule: str) -> list[int] | None:
    """The shape that the rule assigns, if it runs and numpy takes the result as a shape."""
    names: dict[str, Any] = {
        "np": np,
        "math": math,
        "x": SimpleNamespace(shape=SHAPE, ndim=len(SHAPE), size=math.prod(SHAPE)),
    }
    try:
        exec(rule, names)  # noqa: S102
        return list(np.broadcast_to(0, names["y"]).shape)
    except (ArithmeticError, AssertionError, IndexError, TypeError, ValueError):
        return None


def reduced_shape(axis: int | tuple[int, ...] | None, keepdims: bool) -> list[int] | None:
    try:
        return list(np.zeros(SHAPE).sum(axis=axis, keepdims=keepdims).shape)
    except ValueError:
        return None


def records() -> Iterator[dict[str, object]]:
    writer = RuleWriter(seed=1)
    for rule in dict.fromkeys(CORNERS + [f"y = {writer.shape(1 + count % 2)}" for count in range(500)]):
        yield {"rule": rule, "shape": python_shape(rule)}
    axes: list[int | tuple[int, ...] | None] = [None, 0, -1, 4, -5, (), (0, -1), (1, -3)]
    for axis, keepdims in itertools.product(axes, (False, True)):
        rule = f"y = np.reduce_shape(x.shape, axis={axis}, keepdims={keepdims})"
        yield {"rule": rule, "shape": reduced_shape(axis, keepdims)}
    mixed = itertools.combinations(["uint8", "int8", "uint16", "int16", "uint64", "float16", "complex64"], 3)
    for first in [*((dtype,) for dtype in DTYPES), *mixed]:
        yield {"promote": first, "with": {last: np.result_type(*first, last).name for last in DTYPES}}


def main() -> None:
    warnings.simplefilter("ignore", SyntaxWarning)
    FIXTURE.write_text("".join(json.dumps(record) + "\n" for record in records()), encoding="utf-8")


if __name__ == "__main__":
    main()
