"""`specchk.assert_close` beside the functions that it replaces, in this process."""

import functools
import importlib
import importlib.util
import timeit

import numpy as np
from timing import Array


def time_in_process(near: Array, golden: Array, runs: int) -> None:
    if not all(importlib.util.find_spec(name) for name in ["specchk", "torch"]):
        print("This table needs `pip install . torch`.")
        return
    specchk, torch = map(importlib.import_module, ["specchk", "torch"])
    print("| Elements | Other function | specchk's time over its | specchk, ms |\n|--:|---|--:|--:|")
    for count, calls in [(1000, 1000), (golden.size, 1)]:
        arrays = near.ravel()[:count], golden.ravel()[:count]
        for name, other, sides in [
            (
                "np.testing.assert_allclose",
                functools.partial(np.testing.assert_allclose, rtol=1.3e-6, atol=1e-5),
                arrays,
            ),
            ("torch.testing.assert_close", torch.testing.assert_close, tuple(map(torch.from_numpy, arrays))),
        ]:
            functions = [functools.partial(function, *sides) for function in (specchk.assert_close, other)]
            times = np.array([[timeit.timeit(call, number=calls) / calls for call in functions] for _ in range(runs)])
            ratio, own = np.median(times[:, 0] / times[:, 1]), 1000 * np.median(times[:, 0])
            print(f"| {count:,} | `{name}` | {ratio:.3f} | {own:.3g} |", flush=True)
