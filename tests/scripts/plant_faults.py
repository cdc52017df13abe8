#!/usr/bin/env python3
"""Plants faults that could turn a fail into a pass, one at a time, and checks that the tests catch each.

It works on a copy of the project. Pass words to run only the faults whose file name has one of them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A file under src/compare, a piece of it, and what takes its place.
FAULTS = [
    ("criterion.rs", "self > Self { value: allowance, residue: 0 }", "self.value > allowance"),
    ("criterion.rs", "golden.to_f64()) >= limit", "golden.to_f64()) > limit"),
    ("criterion.rs", "dtype.round(golden.to_f64()) == output", "dtype.round(golden.to_f64()).is_infinite()"),
    ("criterion.rs", "actual.is_nan() && !self.equal_nan", "false"),
    ("record.rs", "self.nonfinite_mismatches += other.nonfinite_mismatches;", ""),
    ("record.rs", "self.mismatches += other.mismatches;", ""),
    ("mod.rs", "if judgement.borderline &&", "if false &&"),
    ("padding.rs", "!valid & (value != wanted)", "!valid & (value > wanted)"),
    ("vector/mod.rs", "limit * (1.0 - SLACK)", "limit * (1.0 + SLACK)"),
    ("vector/mod.rs", "if lost_integer_digits ||", "if false && lost_integer_digits ||"),
    ("vector/kernel.rs", "if whole < actual.len() {", "if false {"),
    ("vector/passes.rs", "(steps > 1, most", "(steps > 2, most"),
    ("standards/per_element.rs", "> self.0.allowed_share", "> self.0.allowed_share * 1.5"),
    ("standards/stat_rel_err.rs", "mean < self.threshold", "mean < self.threshold * 1.5"),
    ("standards/mix_tolerance.rs", "32.0 * gap", "64.0 * gap"),
    ("standards/cosine.rs", "(true, true) => None", "(true, true) | (true, false) => None"),
    ("standards/cross_check.rs", "> 2 * theirs.small_misses", "> 3 * theirs.small_misses"),
    ("standards/allclose.rs", "(1.3e-6, 1e-5)", "(1.3e-5, 1e-5)"),
]

CLI_TESTS = ["standards::", "cross_check::", "metrics::", "regions::", "silent_gaps::"]


def succeeds(project: Path, *arguments: str) -> bool:
    environment = {"CARGO_TARGET_DIR": str(ROOT / "target/planted")} | dict(os.environ)
    command = ["cargo", "test", "--quiet", *arguments]
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, check=False).returncode == 0


def passes_tests(project: Path) -> bool:
    for target, tests in [(["--test", "cli"], CLI_TESTS), (["--lib"], ["compare::"])]:
        if not succeeds(project, *target, "--no-run"):
            sys.exit("the project does not compile")
        if not succeeds(project, *target, "--", *tests):
            return False
    return True


def main() -> None:
    faults = [fault for fault in FAULTS if not sys.argv[1:] or any(word in fault[0] for word in sys.argv[1:])]
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "project"
        # Fresh modification times, or cargo would take the last run's faulty build for current.
        left_out = shutil.ignore_patterns("target", ".git", "corpus")
        shutil.copytree(ROOT, project, ignore=left_out, copy_function=shutil.copy)
        if not passes_tests(project):
            sys.exit("the tests fail with no fault planted")
        for name, sound, faulty in faults:
            path = project / "src/compare" / name
            source = path.read_text()
            if sound not in source:
                sys.exit(f"{name} does not hold `{sound}`; update this list")
            path.write_text(source.replace(sound, faulty, 1))
            survived = passes_tests(project)
            path.write_text(source)
            survivors += survived
            print(f"{'SURVIVED' if survived else 'caught'}  {name}: {faulty or 'without ' + sound}", flush=True)
    sys.exit(1 if survivors else 0)


if __name__ == "__main__":
    main()
