#!/usr/bin/env python3
"""Plants the faults of faults.txt, each of which could turn a fail into a pass, and checks that a test catches each.

All go into one copy of the project, each behind a switch, so that it is built only once. Pass words to try only the
faults whose description has one of them.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

SWITCH = """
fn planted() -> usize {
    static NUMBER: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var("PLANTED_FAULT").unwrap().parse().unwrap());
    *NUMBER
}
"""

# Test programs with their filters, the likeliest to catch a fault first.
SUITES = [
    ("cli", ["standards::", "cross_check::"]),
    ("cli", ["derived::", "run::", "sweep::", "formats_"]),
    ("specchk", ["compare::", "search::"]),
    ("cli", []),
]


@dataclass
class Fault:
    number: int
    file: str
    piece: str
    faulty: str

    def __str__(self) -> str:
        return f"{self.file}: {self.piece} ==> {self.faulty}"


def read_faults() -> list[Fault]:
    faults: list[Fault] = []
    file = ""
    for line in Path(__file__).with_name("faults.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(" "):
            piece, faulty = line.strip().split(" ==> ")
            faults.append(Fault(len(faults) + 1, file, piece, faulty))
        elif line and not line.startswith("#"):
            file = line
    return faults


def plant(path: Path, faults: list[Fault]) -> None:
    source = path.read_text(encoding="utf-8")
    insertions = []
    for fault in faults:
        before, sound, after = fault.piece.replace("»", "«").split("«")
        if before + sound + after not in source:
            sys.exit(f"the source has changed, so update faults.txt: {fault}")
        start = source.index(before + sound + after) + len(before)
        # Of two expressions that share an end, the longer must enclose the shorter.
        nesting = (len(sound), fault.number)
        insertions.append((start, (-nesting[0], -nesting[1]), f"(if crate::planted() != {fault.number} {{ "))
        insertions.append((start + len(sound), nesting, f" }} else {{ {fault.faulty} }})"))
    for place, _, text in sorted(insertions, reverse=True):
        source = source[:place] + text + source[place:]
    path.write_text(source, encoding="utf-8")


def build(project: Path) -> dict[str, str]:
    """The test programs by name."""
    environment = {"CARGO_TARGET_DIR": str(ROOT / "target/planted")} | dict(os.environ)
    command = ["cargo", "test", "--lib", "--test=cli", "--no-run", "--message-format=json-render-diagnostics"]
    built = subprocess.run(command, cwd=project, env=environment, stdout=subprocess.PIPE, check=True)
    messages = [json.loads(line) for line in built.stdout.splitlines()]
    tests = [message for message in messages if message.get("executable") and message["profile"]["test"]]
    return {test["target"]["name"]: test["executable"] for test in tests}


def passes_tests(project: Path, programs: dict[str, str], number: int) -> bool:
    # A failing property test need not be shrunk.
    environment = dict(os.environ) | {"PLANTED_FAULT": str(number), "PROPTEST_MAX_SHRINK_ITERS": "0"}
    runs = (
        subprocess.run([programs[name], *filters], cwd=project, env=environment, capture_output=True, check=False)
        for name, filters in SUITES
    )
    return all(run.returncode == 0 for run in runs)


def main() -> None:
    faults = read_faults()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "project"
        # Fresh modification times, or cargo would take the last run's build for current.
        left_out = shutil.ignore_patterns("target", ".git", "corpus")
        shutil.copytree(ROOT, project, ignore=left_out, copy_function=shutil.copy)
        for file in {fault.file for fault in faults}:
            plant(project / "src" / file, [fault for fault in faults if fault.file == file])
        root = project / "src/lib.rs"
        root.write_text("#![allow(unused)]\n" + root.read_text(encoding="utf-8") + SWITCH, encoding="utf-8")
        programs = build(project)
        if not passes_tests(project, programs, 0):
            sys.exit("the tests fail with no fault switched on")
        chosen = [fault for fault in faults if not sys.argv[1:] or any(word in str(fault) for word in sys.argv[1:])]
        survivors = 0
        for fault in chosen:
            survived = passes_tests(project, programs, fault.number)
            survivors += survived
            print(f"{'SURVIVED' if survived else 'caught'}  {fault}", flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} caught")
    sys.exit(1 if survivors else 0)


if __name__ == "__main__":
    main()
