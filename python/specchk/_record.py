"""Saves what each module of a torch model gives, for `trace`."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Callable

from specchk._arguments import StrPath, to_path
from specchk._arrays import is_torch_tensor, to_array
from specchk._errors import Error
from specchk._keep import add_to_npz

Save = Callable[[str, Any], None]


@contextlib.contextmanager
def record(model: Any, path: StrPath) -> Iterator[None]:
    """Saves the output of each module of a torch model that runs inside the `with` block, in the order of execution.

    Record two models, and `compare(ours, theirs, trace=True)` names the first layer that diverges. A .npz file is
    written as the model runs. A .pt file is held in memory until the end. An exception leaves no file.

    A tensor has its module's name, or `model` for the whole. The items of a tuple, a dict or a dataclass are `name:0` or
    `name:key`, and the second call of a module is `name#2`.
    """
    destination = to_path(path, "`path`")
    if not hasattr(model, "named_modules"):
        raise Error(f"the model is of type {type(model).__name__}; give a torch.nn.Module")
    if destination.suffix.lower() not in (".npz", ".pt", ".pth", "") or destination.is_dir():
        raise Error(f"{destination} would not keep the order of the layers; name a .npz or a .pt file")
    calls: Counter[str] = Counter()

    def hook(save: Save, name: str, _module: Any, _arguments: Any, output: Any) -> None:
        # torch.compile wraps a model under this name, which the other side lacks.
        name = ".".join(part for part in name.split(".") if part != "_orig_mod") or "model"
        calls[name] += 1
        for own_name, tensor in _tensors(name if calls[name] == 1 else f"{name}#{calls[name]}", output):
            save(own_name, tensor)

    with _writer(destination) as save, contextlib.ExitStack() as hooks:
        for name, module in model.named_modules():
            if not hasattr(module, "_orig_mod"):
                hooks.enter_context(module.register_forward_hook(functools.partial(hook, save, name)))
        yield
        if not calls:
            raise Error(f"no module ran, so {destination} was not written; call `model(...)` inside the `with` block")


def _tensors(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A module may also return caches and settings, which are left out."""
    if is_torch_tensor(value):
        yield name, value
    elif dataclasses.is_dataclass(value) and not isinstance(value, Mapping):
        yield from _tensors(name, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    elif isinstance(value, (Mapping, list, tuple)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _tensors(f"{name}:{key}", item)


@contextlib.contextmanager
def _writer(destination: Path) -> Iterator[Save]:
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        # A run that fails must not leave an earlier run's dump to be compared.
        destination.unlink(missing_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".specchk-", dir=destination.parent)
    except OSError as cause:
        raise Error(f"{destination} cannot be written: {cause.strerror}; name another folder") from cause
    with scratch as folder:
        draft = Path(folder, "draft")
        if destination.suffix.lower() in (".pt", ".pth"):
            import torch

            tensors: dict[str, Any] = {}
            # The next module may change its input in place.
            yield lambda name, tensor: tensors.update({name: tensor.detach().to("cpu", copy=True)})
            torch.save(tensors, draft)
        else:
            with zipfile.ZipFile(draft, "w") as archive:
                yield lambda name, tensor: add_to_npz(archive, name, to_array(tensor, f"the output of `{name}`"))
        draft.replace(destination)
