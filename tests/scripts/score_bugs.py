"""Scores `assert_correct` on kernel bugs from public reports, beside one call under `torch.testing.assert_close`.

    python tests/scripts/score_bugs.py [--seed N] [--explain FOLDER] [NAME ...]

Each bug in `real_bugs` has a corrected twin, which must pass. It needs `pip install . torch`.
"""

import argparse
import functools
import inspect
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import specchk
import torch
from real_bugs import BUGS


def one_call_fails(number: int, is_wrong: bool, seed: int) -> bool:
    """The usual test: the default sizes, the first choices, and a random upstream gradient."""
    bug = BUGS[number]
    parameters = inspect.signature(bug.inputs).parameters.items()
    first = {name: own.default[0] for name, own in parameters if isinstance(own.default, list)}

    def observe(function: Any) -> list[Any]:
        torch.manual_seed(seed)
        args = bug.inputs(**first)
        returned = function(*args)
        results = [own for own in (returned if isinstance(returned, tuple) else [returned]) if own is not None]
        roots = [own for own in results if own.requires_grad]
        tensors = [own for own in args if isinstance(own, torch.Tensor)]
        leaves = [own for own in tensors if own.requires_grad]
        upstream = [torch.randn(own.shape).to(own.dtype) for own in roots]
        found = torch.autograd.grad(roots, leaves, upstream) if roots else ()
        return [*results, *found, *(tensors if returned is None else ())]

    try:
        torch.testing.assert_close(observe(functools.partial(bug.kernel, bug=is_wrong)), observe(bug.reference))
    except AssertionError:
        return True
    return False


def check(number: int, is_wrong: bool, seed: int, folder: Path | None) -> tuple[str, list[str]]:
    """The verdict, and the triggers if a folder is given for the report."""
    bug = BUGS[number]
    kernel = functools.partial(bug.kernel, bug=is_wrong)
    report = specchk.run(bug.reference, kernel, inputs=bug.inputs, seed=seed, shrink=folder is not None)
    if folder and not report.ok:
        (folder / f"{bug.name}{'' if is_wrong else '.corrected'}.txt").write_text(str(report))
    return report.verdict, report.shrunk[0].triggers if report.shrunk else []


def apart(function: Any, *args: Any) -> Any:
    """A wrong kernel may keep state or spoil memory, so each gets a process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(function, *args).result()
        except (specchk.Error, BrokenProcessPool) as error:
            return f"error: {error}", []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--explain", type=Path, metavar="FOLDER", help="find the triggers too, and save each report")
    parser.add_argument("--min-found", type=int, default=0)
    parser.add_argument("--max-alarms", type=int, default=len(BUGS))
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.explain:
        options.explain.mkdir(parents=True, exist_ok=True)
    chosen = [number for number, bug in enumerate(BUGS) if not options.names or bug.name in options.names]
    found = alarms = explained = usual_found = usual_alarms = 0
    for number in chosen:
        bug = BUGS[number]
        (wrong, triggers), (right, _) = (
            apart(check, number, own, options.seed, options.explain) for own in (True, False)
        )
        usual = [apart(one_call_fails, number, own, options.seed) is True for own in (True, False)]
        found, alarms = found + (wrong == "fail"), alarms + (right != "pass")
        explained += bug.trigger in triggers[:2]
        usual_found, usual_alarms = usual_found + (usual[0] and not usual[1]), usual_alarms + usual[1]
        print(f"{bug.name:40} wrong: {wrong}  corrected: {right}  {bug.trigger}: {' '.join(triggers)}", flush=True)
    print(f"specchk: {found} of {len(chosen)} bugs found, {alarms} corrected kernels not passed")
    print(f"one call: {usual_found} bugs found, {usual_alarms} corrected kernels not passed")
    if options.explain:
        print(f"{explained} have their trigger among the first two")
    return int(found < options.min_found or alarms > options.max_alarms)


if __name__ == "__main__":
    sys.exit(main())
