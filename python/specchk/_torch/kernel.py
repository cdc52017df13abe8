"""Calls a kernel on tensors of torch: forward, and backward if its reference has gradients."""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING, Any

import torch
from torch.utils._pytree import tree_map

from specchk._arguments import Leaf
from specchk._arrays import Array, dtype_name, to_array
from specchk._buffers import Buffer
from specchk._errors import Ended, Error
from specchk._launch import Again, Request, call_by_spec
from specchk._torch import compiled
from specchk._torch.allocations import watching_allocations
from specchk._torch.base import OutsideModes
from specchk._torch.shadows import is_plain
from specchk._torch.subject import seed_all
from specchk._torch.template import Template, gradients, parameters_of, restoring_buffers, structure_of
from specchk._torch.tiles import Tiles

if TYPE_CHECKING:
    from specchk._launch import Launcher


def call_with_torch(
    launcher: Launcher, request: Request, template: Template | None, tensors: dict[str, Any]
) -> tuple[list[tuple[str, Leaf]], list[Buffer]]:
    """The outputs, and the memory that the kernel has allocated."""
    if template:
        # Inputs are made at any time, and seed the same generators. A kernel that draws from them must not notice.
        launcher.calls += 1
        seed_all(launcher.calls)
    devices = {buffer.device for buffer in launcher.buffers.values()}
    tiles = None
    if request["tiled_rows"]:
        tiles = Tiles(request["tiled_rows"], [own.tensor for own in launcher.buffers.values()], request["output_bytes"])
        tensors = {name: tiles.repeated(own) for name, own in tensors.items()}
    call = _Call(launcher, request, tiles)
    kernel = template.bind(launcher.kernel, launcher.device) if template else launcher.kernel
    guards = request["guards"] and launcher.guards_allocations and not tiles
    watching = watching_allocations(request["around"], request["fresh"], guards)
    recording = template.recording_gradients() if template else contextlib.nullcontext()
    started, compilations = time.perf_counter(), compiled.compilations()
    try:
        with restoring_buffers(kernel), compiled.without_limits(), recording, watching as mode:
            outputs = call.by_template(kernel, template, tensors) if template else call.by_spec(kernel, tensors)
    except RuntimeError as error:
        # Guarded memory cannot grow.
        if not guards or "not resizable" not in str(error):
            raise
        launcher.guards_allocations = False
        raise Again from None
    finally:
        if tiles:
            del tensors
            torch.cuda.empty_cache()
    # On a device, only compiling takes long.
    if compiled.compilations() == compilations and all(device.type == "cpu" for device in devices):
        launcher.reply["seconds"] = time.perf_counter() - started
    return outputs, mode.buffers if mode else []


def _bits_of(tensors: dict[str, torch.Tensor]) -> dict[str, bytes]:
    """A compiled CUDA graph refuses to give a result that it has overwritten, so nobody reads one by mistake."""
    if tensors:
        with OutsideModes(), contextlib.suppress(RuntimeError, Error):
            return {name: to_array(own, name).bits.tobytes() for name, own in tensors.items()}
    return {}


def _has_own_backward(results: list[torch.Tensor]) -> bool:
    """If every step of the backward pass is torch's, it allocates nothing to guard, and runs as it does outside a check."""
    nodes: list[Any] = [own.grad_fn for own in results]
    seen = {None}
    while nodes:
        if (node := nodes.pop()) not in seen:
            if type(node).__module__ != "builtins" or type(node).__name__ == "CppFunction":
                return True
            seen.add(node)
            nodes += [own for own, _ in node.next_functions]
    return False


class _Call:
    def __init__(self, launcher: Launcher, request: Request, tiles: Tiles | None) -> None:
        self.launcher, self.request, self.tiles = launcher, request, tiles

    def read(self, values: dict[str, Any]) -> list[tuple[str, Leaf]]:
        """Copies, since the backward pass may write to the same memory."""
        outputs: list[tuple[str, Leaf]] = []
        with OutsideModes():
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            for name, value in values.items():
                if isinstance(value, (bool, int, float, complex)):
                    value = torch.tensor(value, dtype=torch.float32 if isinstance(value, float) else None)
                if (value := self.tiles.folded(value) if self.tiles else value) is not None:
                    array = to_array(value, f"the output `{name}`")
                    outputs.append((name, Array(array.dtype, array.bits.copy())))
        return outputs

    def is_input(self, result: torch.Tensor) -> bool:
        """A result may lie anywhere in an input that the kernel is free to overwrite."""
        storages = [buffer.tensor.untyped_storage() for buffer in self.launcher.buffers.values()]
        return any(0 <= result.data_ptr() - own.data_ptr() < own.nbytes() for own in storages)

    def by_spec(self, kernel: Any, tensors: dict[str, Any]) -> list[tuple[str, Leaf]]:
        def finished(**arguments: Any) -> Any:
            result = kernel(**arguments)
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            return tree_map(self.tiles.folded, result) if self.tiles else result

        return call_by_spec(finished, self.request, tensors)

    def by_template(self, kernel: Any, template: Template, tensors: dict[str, Any]) -> list[tuple[str, Leaf]]:
        with OutsideModes():
            effects, filled = self.request["effects"], template.fill(tensors)
        earlier, self.launcher.lasting = self.launcher.lasting, {}
        before = _bits_of(earlier)
        returned = kernel(*filled.args, **filled.kwargs)
        for name, bits in _bits_of(earlier).items():
            if bits != before.get(name, bits):
                raise Ended(overwrote_result=name)
        if (structure := structure_of(returned)) != effects["structure"]:
            raise Ended(other_structure=(structure, effects["structure"]))
        results = template.results_of(returned)
        outputs = self.read({**results, **{name: filled.tensors[name] for name in effects["written"]}})
        if not self.tiles:
            new = {name: results[name] for name in effects["lasting"] if torch.is_tensor(results.get(name))}
            self.launcher.lasting = {name: own for name, own in new.items() if is_plain(own) and not self.is_input(own)}
        if not self.request["upstream"]:
            return outputs
        roots, upstream, buffers = {**filled.tensors, **results}, [], {}
        for name, (layout, values) in self.request["upstream"].items():
            root = roots[name]
            if not getattr(root, "requires_grad", False):
                raise Ended(lost_graph=name)
            if not self.tiles and (tuple(root.shape), dtype_name(root.dtype)) != (layout.shape, layout.dtype):
                return outputs
            with OutsideModes():
                buffers[name] = Buffer(layout, root.device)
                buffers[name].fill(values, self.request["around"] if self.request["guards"] else [0, 0])
            upstream.append(self.tiles.repeated(buffers[name].tensor) if self.tiles else buffers[name].tensor)
        shared = {name: own for name, own in parameters_of(kernel).items() if name in effects["parameters"]}
        ends = [roots[name] for name in buffers]
        with contextlib.nullcontext() if _has_own_backward(ends) else OutsideModes():
            outputs += self.read(gradients(ends, {**filled.leaves, **shared}, upstream))
        with OutsideModes():
            for name, buffer in buffers.items() if self.request["guards"] else ():
                if (distance := buffer.stray_write()) is not None:
                    raise Ended(wrote_outside=(f"the upstream gradient of `{name}`", distance))
                if "grad_output" not in self.request["may_overwrite"] and buffer.changed_elements():
                    raise Ended(overwrote_upstream=name)
        return outputs
