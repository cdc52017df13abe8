"""Run generated formulas in specchk and in real numpy, and print those on which they disagree.

    python tests/scripts/compare_with_numpy.py target/release/specchk --count 5000
    python tests/scripts/compare_with_numpy.py --record

The second form writes the sample that `cargo test` runs without Python. numpy runs each formula twice: as it is, for
the dtype, and with every float widened to 64 bits, for the values.
"""

import argparse
import json
import math
import random
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

RECORD = Path(__file__).resolve().parents[2] / "src/formula/numpy_answers.jsonl"
Array = np.ndarray[Any, Any]

INTEGERS = ["bool_", "int8", "uint8", "int16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float32", "float64", "float32", "complex64"]
SMOOTH = """exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tanh sinh cosh arctan arcsinh arcsin arccosh arctanh
    reciprocal square fabs deg2rad"""
EXACT = """abs negative positive sign floor ceil trunc rint round isnan isinf isfinite signbit logical_not invert conj real
    imag nan_to_num copy transpose squeeze ravel flip tril triu sort argsort cumsum cumprod argwhere unique flatnonzero diff
    atleast_2d zeros_like ones_like diagonal"""
BINARY = """maximum minimum fmax fmin copysign hypot arctan2 logaddexp fmod logical_and logical_or logical_xor dot outer inner
    matmul heaviside"""
OPERATORS = "+ - * / // % ** & | ^ << >> < <= == != > >= + - * @"
REDUCTIONS = "sum prod mean var std max min any all argmax argmin count_nonzero linalg.norm"
SCALARS = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-3",
    "100",
    "300",
    "True",
    "0.5",
    "-2.5",
    "2.0",
    "1j",
    "np.int8(3)",
    "np.float64(1.5)",
]


def run_in_numpy(formula: str) -> Array:
    scope: dict[str, Any] = {"np": np, "math": math}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        exec(formula, scope)  # noqa: S102 - our own formulas
    return np.asarray(scope["y"])


def widened(formula: str) -> str:
    return formula.replace("float32", "float64").replace("complex64", "complex128")


class Generator:
    """Builds a formula line by line. Each line is run, so that the next can fit its shapes."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines: list[str] = []
        self.arrays: dict[str, Array] = {}

    def pick(self, words: str) -> str:
        return self.random.choice(words.split())

    def literal(self) -> str:
        shape = [
            self.random.choice([0, 1, 1, 2, 2, 3, 3, 3, 3, 4]) for _ in range(self.random.choice([0, 1, 1, 2, 2, 3]))
        ]
        if self.arrays and self.random.random() < 0.6:
            other = list(self.random.choice(list(self.arrays.values())).shape)
            shape = [
                size if self.random.random() < 0.8 else 1 for size in other[self.random.randint(0, len(other)) // 2 :]
            ]
        dtype = self.random.choice(self.random.choice([INTEGERS, FLOATS]))
        pool = [str(number) for number in (0, 1, 2, 3, 5, 7, 100, 127)]
        if dtype.startswith(("int", "float", "complex")):
            pool += ["-1", "-2", "-7", "-128"]
        if dtype in FLOATS:
            pool = [*pool[:6], "-1", "-7", "0.5", "-0.25", "1.75", "-3.5", "2.5"] * 4 + ["np.nan", "np.inf", "-np.inf"]
        if dtype == "complex64":
            pool = ["1 + 2j", "-0.5 + 1j", "3 - 0.25j", "2", "-2 - 1.5j"]
        values = ", ".join(self.random.choice(pool) for _ in range(math.prod(shape)))
        return f"np.array([{values}], np.{dtype}).reshape({shape})"

    def indices(self, length: int, shape: list[int]) -> str:
        values = [self.random.randint(-length, length - 1) if length else 0 for _ in range(math.prod(shape))]
        return f"np.array({values}, int).reshape({shape})"

    def subscript(self, name: str) -> str:
        parts, shape = [], self.random.choice([[2], [1], [2, 1], [3], []])
        for length in self.arrays[name].shape[: self.random.randint(1, 3)]:
            mask = f"np.array({[self.random.random() < 0.5 for _ in range(length)]}, bool)"
            ends = [self.pick("None None 0 1 2 -1 -2 5 -5") for _ in range(2)]
            cut = f"{ends[0]}:{ends[1]}:{self.pick('None 1 2 -1 -2')}"
            parts.append(self.random.choice([":", cut, cut, self.pick("0 1 -1"), self.indices(length, shape), mask]))
        for extra in ("None", "...", "None"):
            if self.random.random() < 0.25:
                parts.insert(self.random.randint(0, len(parts)), extra)
        return f"{name}[{name} > 1]" if not parts or self.random.random() < 0.1 else f"{name}[{', '.join(parts)}]"

    def einsum(self, names: list[str]) -> str:
        terms = [
            "".join(
                self.random.choice("ab" if size > 1 else "c") + "" if size == 3 else "defgh"[size % 5]
                for size in self.arrays[name].shape
            )
            for name in names
        ]
        letters = sorted(set("".join(terms)))
        output = "".join(self.random.sample(letters, self.random.randint(0, len(letters))))
        if self.random.random() < 0.3:
            terms, output = ["..." + term[-1:] for term in terms], "..."
        return f"np.einsum('{','.join(terms)}{self.random.choice(['', '->' + output])}', {', '.join(names)})"

    def expression(self) -> str:
        a, b, c = (self.random.choice(list(self.arrays)) for _ in range(3))
        a = list(self.arrays)[-1] if self.random.random() < 0.7 else a
        rank, number = self.arrays[a].ndim, self.random.randint
        axis, scalar = number(-rank, max(rank - 1, 0)), self.random.choice(SCALARS)
        length = self.arrays[a].shape[axis] if rank else 1
        axes = tuple(self.random.sample(range(rank), number(0, rank)))
        along = [2 if other == axis % max(rank, 1) else size for other, size in enumerate(self.arrays[a].shape)]
        choices = [
            f"np.{self.pick(SMOOTH)}({a} / 1)",
            *(f"np.{self.pick(EXACT)}({a})" for _ in range(3)),
            f"np.{self.pick(BINARY)}({a}, {b})",
            *(f"{a} {self.pick(OPERATORS)} {other}" for other in (b, b, b, scalar, scalar)),
            f"({scalar}) {self.pick(OPERATORS)} {a}",
            f"{self.pick('- ~ +')}{a}",
            *(
                f"np.{self.pick(REDUCTIONS)}({a}, axis={over}, keepdims={self.pick('True False')})"
                for over in (axis, axes, None)
            ),
            f"{a}.{self.pick('max min sum prod')}(axis={axis}, initial={self.pick('0 2')})",
            f"{a}.{self.pick('var std')}(ddof=1)",
            f"np.{self.pick('cumsum cumprod sort flip expand_dims')}({a}, axis={axis})",
            f"np.argsort({a}, axis={axis}, kind='stable')",
            f"{a}.astype(np.{self.random.choice(INTEGERS + FLOATS)})",
            *(self.subscript(a) for _ in range(4)),
            *(self.einsum([a, b, c][:count]) for count in (1, 2, 2, 3)),
            f"{a} @ {a}.{self.pick('T mT')}",
            f"np.tensordot({a}, {a}.T, {self.pick('0 1 ([0],[-1])')})",
            f"np.where({b} > 1, {a}, {self.random.choice([c, scalar])})",
            f"np.clip({a}, {self.pick('None 0 1 -2.5')}, {self.random.choice([b, '3', '300', 'None'])})",
            f"np.{self.pick('concatenate stack')}([{a}, {self.random.choice([a, b])}], axis={axis})",
            f"np.{self.pick('hstack vstack')}(({a}, {b}))",
            f"np.{self.pick('split array_split')}({a}, {self.pick('1 2 [1] [1,5] [-1]')}, axis={axis})[{self.pick('0 -1')}]",
            f"np.repeat({a}, {self.random.choice(['2', '0', str([number(0, 2) for _ in range(length)])])}, axis={axis})",
            f"np.tile({a}, {self.pick('2 (2,1) (1,2,1,2)')})",
            f"np.roll({a}, {number(-4, 4)}, axis={self.random.choice([axis, None])})",
            f"np.pad({a}, {self.pick('1 (0,2) (5,1)')}, mode='{self.pick('edge reflect symmetric wrap constant')}')",
            f"np.pad({a}, {[(number(0, 1), number(0, 2)) for _ in range(rank)]}, constant_values={self.pick('7 (1,2)')})",
            f"np.{self.pick('tril triu diagonal')}({a}, {number(-2, 2)})",
            f"np.take({a}, {self.indices(length, [2, 1])}, axis={axis})",
            f"np.take_along_axis({a}, {self.indices(length, along)}, axis={axis})",
            f"{a}.reshape({self.pick('-1 1,-1 -1,2 3,-1,1')})",
            f"np.{self.pick('moveaxis swapaxes')}({a}, {axis}, {self.pick('0 -1')})",
            f"{a}.transpose({self.random.sample(range(rank), rank)})",
            f"np.broadcast_to({a}, (2, *{a}.shape))",
            f"np.broadcast_arrays({a}, {b})[0]",
            f"np.lib.stride_tricks.sliding_window_view({a}, 2, axis={axis})",
            f"np.searchsorted(np.sort({a}.ravel()), {b}, side='{self.pick('left right')}')",
            f"np.bincount({a}.ravel() % 5, {self.random.choice(['None', a + '.ravel() / 2'])}, {number(0, 7)})",
            f"np.unique({a}, True, True, True)[{number(0, 3)}]",
            f"np.stack(np.nonzero({a}))",
            f"np.{self.pick('arange linspace')}({self.pick('0 -2 0.5')}, {self.pick('3 7 -4')}, {self.pick('1 2 3')})",
            f"np.eye({number(0, 3)}, {number(1, 3)}, {number(-1, 1)})",
            f"np.tri({number(0, 3)}, {number(1, 3)}, {number(-1, 1)})",
            f"np.diag({a}, {number(-2, 2)}).copy()",
            f"np.meshgrid({a}, {b}, indexing='{self.pick('xy ij')}', sparse={self.pick('True False')})[{number(0, 1)}]",
            f"np.take(np.partition({a}, {length // 2}, axis={axis}), {length // 2}, axis={axis})",
            f"np.frexp({a})[{number(0, 1)}]",
            f"np.ldexp({a}, {self.random.choice([b, '3', '-2'])})",
            f"np.isin({a}, {b})",
            f"np.full_like({a}, {scalar})",
            f"sum(row * (at + 1) for at, row in enumerate({a}))",
            f"np.array([max(len({a}), 2) // -3, round({a}.size / 2), {a}.ndim % -2, math.ceil(-{a}.size / 4)])",
        ]
        return self.random.choice(choices)

    def statement(self, name: str) -> str:
        if len(self.arrays) < 2:
            return f"{name} = {self.literal()}"
        a, b, c = (self.random.choice(list(self.arrays)) for _ in range(3))
        value = self.random.choice([b, *SCALARS[:5]])
        writes = [
            f"{self.subscript(a)} {self.pick('= = += *=')} {value}",
            f"{a} {self.pick('+= -= *= //= /=')} {value}",
            f"np.add.at({a}, {self.indices(len(self.arrays[a]) if self.arrays[a].ndim else 1, [4])}, {value})",
        ]
        # The write may show in any other array, if that is a view.
        return (
            f"{self.random.choice(writes)}\n{name} = {c}"
            if self.random.random() < 0.2
            else f"{name} = {self.expression()}"
        )

    def formula(self) -> tuple[str, Array | None]:
        """The formula, and its result unless numpy refuses it."""
        length = self.random.randint(3, 6)
        while True:
            name = f"v{len(self.lines)}"
            line = self.statement(name)
            text = "\n".join([*self.lines, line, f"y = {name}"])
            try:
                plain, wide = run_in_numpy(text), run_in_numpy(widened(text))
            except Exception:  # noqa: BLE001 - numpy refuses with many kinds of exception
                if self.random.random() < 0.03:
                    return text, None
                continue
            # numpy rounds a float of an integer's width, and an unstable sort may break ties either way.
            is_rounded = wide.dtype in (np.float16, np.float32, np.complex64)
            if is_rounded or wide.size > 200 or wide.dtype == object or re.search(r"argsort\(v\d\)", line):
                continue
            self.lines.append(line)
            self.arrays[name] = wide
            if len(self.lines) == length:
                return f"{text}\nassert np.asarray(y).dtype == np.{plain.dtype.name}\ny", wide


# Beside what specchk lacks, it refuses a Python number that numpy would wrap, and any index into an empty axis.
REFUSALS = ("is not supported in a formula", "cannot hold", "for a length of 0")


def flat_values(array: Array) -> list[str]:
    parts = np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array + 0 * (array.dtype.kind == "b")
    return [str(value) for value in parts.ravel().tolist()]


def disagreement(specchk: str, formula: str, expected: Array | None, folder: Path) -> str | None:
    """`None` if they agree. An empty text if specchk refuses the formula as unsupported, which is no wrong answer."""
    done = subprocess.run(
        [specchk, "eval", "--formula", formula, "-o", folder / "y.npy"], capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 2) or "panicked" in done.stderr:
        return done.stderr
    if expected is None:
        return "numpy refuses it" if done.returncode == 0 else None
    if done.returncode:
        return "" if any(words in done.stderr for words in REFUSALS) else done.stderr
    found = np.load(folder / "y.npy")
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return f"{found.dtype}{found.shape} for {expected.dtype}{expected.shape}"
    is_same = (
        np.allclose(found, expected, 1e-9, 1e-9, equal_nan=True)
        if found.dtype.kind in "fc"
        else np.array_equal(found, expected)
    )
    return None if is_same else f"{found.ravel()} for {expected.ravel()}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specchk", nargs="?", default="target/release/specchk")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    wrong, refused, recorded = 0, 0, []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.seed, options.seed + (400 if options.record else options.count)):
            formula, expected = Generator(seed).formula()
            problem = disagreement(options.specchk, formula, expected, Path(folder))
            wrong, refused = wrong + bool(problem), refused + (problem == "")
            if problem:
                print(f"seed {seed}\n{formula}\n=> {problem}\n")
            if problem != "" and (expected is None or expected.size <= 24):
                answer = {} if expected is None else {"shape": expected.shape, "values": flat_values(expected)}
                recorded.append(json.dumps({"formula": formula, **answer}, separators=(",", ":")) + "\n")
    if options.record:
        RECORD.write_text("".join(recorded), encoding="utf-8")
    print(f"{wrong} disagree, and {refused} are refused as unsupported")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
