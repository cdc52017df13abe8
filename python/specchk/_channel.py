"""The socket to the specchk program, and the loading of a user's file. `src/kernel/python_process.rs` is the other end."""

from __future__ import annotations

import faulthandler
import importlib.machinery
import importlib.util
import os
import struct
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from specchk._native import __version__


class Unusable(Exception):
    """It has a message and a fix."""


class Channel:
    def __init__(self) -> None:
        # The socket came as the standard output, and nothing that the user's code prints may reach it.
        self.input, self.output = open(os.dup(1), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        os.dup2(2, 1)
        faulthandler.enable(all_threads=False)
        self.output.write(f"specchk {__version__}\n".encode())
        self.output.flush()

    def send(self, header: str, blocks: Sequence[Any] = ()) -> None:
        self.output.write(struct.pack("<Q", len(blocks)))
        for block in [header.encode(), *blocks]:
            self.output.write(struct.pack("<Q", len(block)))
            self.output.write(block)
        self.output.flush()

    def receive(self) -> tuple[str, list[bytearray]] | None:
        """`None` once the program has closed the socket."""
        if len(start := self.input.read(8)) < 8:
            return None
        blocks = []
        for _ in range(struct.unpack("<Q", start)[0] + 1):
            blocks.append(bytearray(struct.unpack("<Q", self.input.read(8))[0]))
            self.input.readinto(blocks[-1])
        return blocks[0].decode(), blocks[1:]


def split_target(target: str) -> tuple[Path, str]:
    """The file of `FILE:NAME`, and the name or an empty text."""
    file, _, name = target.rpartition(":")
    is_whole = not file or target.endswith(".py") or Path(target).is_file()
    path, name = (Path(target), "") if is_whole else (Path(file), name)
    if not path.is_file():
        raise Unusable(f"{path} is no file", "give a Python file and a function, as in kernels.py:softmax")
    return path, name


def failure_to_load(path: Path, error: BaseException) -> Unusable:
    frames = [own for own in traceback.extract_tb(error.__traceback__) if own.filename == str(path.absolute())]
    place = f"{path}:{frames[-1].lineno}" if frames else str(path)
    fix = f"install `{error.name}` for {sys.executable}" if isinstance(error, ModuleNotFoundError) else "correct it"
    text = (str(error).strip().splitlines() or [""])[0]
    return Unusable(f"{place} cannot be imported: {type(error).__name__}: {text}", fix)


def load_file(path: Path) -> ModuleType:
    """It can import the files beside it, as a script can."""
    sys.path.insert(0, str(path.absolute().parent))
    name = path.stem if path.stem not in sys.modules else f"_{path.stem}"
    loader = importlib.machinery.SourceFileLoader(name, str(path.absolute()))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.argv[:] = [str(path)]
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        raise failure_to_load(path, error) from None
    return module


def function_in(module: ModuleType, path: Path, name: str) -> Any:
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise Unusable(
            f"{path} has no function `{name}`", f"write {path}:FUNCTION; it has {', '.join(own[:12]) or 'none'}"
        )
    return found
