"""The process in which a kernel runs under `specchk run --python`. It never sees a golden."""

from __future__ import annotations

import json
import pickle
import sys
from typing import Any

from specchk._arrays import numpy_dtype
from specchk._channel import Channel, Unusable, function_in, load_file, split_target
from specchk._errors import Error
from specchk._launch import Launcher


def _launcher(target: str, device_name: str) -> Launcher:
    path, name = split_target(target)
    kernel = function_in(load_file(path), path, name or "ModelNew")
    if device_name == "numpy" or not device_name and "torch" not in sys.modules:
        # Its first use imports a module, which must not count as the time of a call.
        numpy_dtype("float32")
        return Launcher(kernel, None, pickle.loads, has_guard_pages=True)
    try:
        import torch

        device = torch.device(device_name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(0, device=device)
    except (ImportError, RuntimeError, AssertionError) as cause:
        raise Unusable(
            f"the device `{device_name}` cannot be used: {cause}", "pass --device cpu, cuda or numpy"
        ) from None
    launcher = Launcher(kernel, device, pickle.loads, has_guard_pages=True)
    # The inputs of a PyTorch reference lie where their author has put them.
    launcher.keeps_devices = not device_name and bool(name)
    return launcher


def _ending(**ending: Any) -> str:
    return json.dumps({"ending": ending})


def main() -> None:
    channel = Channel()
    try:
        launcher = _launcher(*sys.argv[1:])
        channel.send(_ending(outputs=[]))
        while request := channel.receive():
            header, arrays = launcher(*request)
            channel.send(header, [own.tobytes() for own in arrays])
    except Unusable as error:
        channel.send(_ending(error=error.args))
    except Error as error:
        channel.send(_ending(error=(str(error), "check --device")))
