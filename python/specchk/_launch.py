"""Makes one call of a Python kernel, as `src/kernel/message.rs` describes it, and says how that ended."""

from __future__ import annotations

import contextlib
import json
import re
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from specchk import _arguments
from specchk._arguments import Leaf
from specchk._arrays import Array, NumpyArray, is_array
from specchk._buffers import Buffer, NoRoom, Placement
from specchk._errors import Ended, Error, Rejected
from specchk._poison import poison_free_memory

if TYPE_CHECKING:
    from specchk._torch.template import Template

Request = dict[str, Any]
# These come from a device, or from torch about a wrong answer or stride. The kernel has not chosen to raise them.
# A library that does not support a call has refused it.
NO_REFUSAL = re.compile(
    r"(CUDA|HIP|cuDNN) error(?!: \w+_STATUS_NOT_SUPPORTED)|Error \[(CUDA|HIP)\]|illegal memory access|device-side assert"
    r"|invalid gradient|incorrect number of gradients|modified by an inplace operation|out of bounds for storage"
)


class Again(Exception):
    """The call must be made again, with fewer guards."""


def _special_float(value: dict[str, Any]) -> Any:
    return float(value["float"]) if "float" in value else value


def read_request(header: str, blocks: list[bytearray]) -> Request:
    """Each tensor becomes its layout and its bytes."""
    request: Request = json.loads(header, object_hook=_special_float if '"float"' in header else None)
    rest = iter(blocks[1:])

    def tensor(own: dict[str, Any]) -> tuple[Placement, bytearray]:
        return Placement(own["dtype"], own["width"], tuple(own["shape"]), tuple(own["strides"]), own["offset"]), next(
            rest
        )

    for given in request["inputs"]:
        given["members"] = [tensor(own) for own in given["members"]]
    request["upstream"] = {name: tensor(own) for name, own in request["upstream"]}
    return {**request, "template": bytes(blocks[0])}


def _is_refusal(error: BaseException) -> bool:
    if type(error).__name__ == "InterpreterError" and error.__cause__:
        return _is_refusal(error.__cause__)
    is_of_triton = any(own.__name__ in ("CompilationError", "OutOfResources") for own in type(error).__mro__)
    is_usual = isinstance(error, (AssertionError, ValueError, RuntimeError)) and not isinstance(error, RecursionError)
    return (is_usual or is_of_triton) and not NO_REFUSAL.search(str(error))


def _has_broken_its_device() -> bool:
    torch = sys.modules.get("torch")
    try:
        return bool(torch and torch.cuda.is_initialized() and torch.cuda.synchronize())
    except RuntimeError:
        return True


def _summary(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    if not lines and isinstance(error, AssertionError) and (line := traceback.extract_tb(error.__traceback__)[-1].line):
        return line
    # Triton's message starts with the kernel's source.
    line = lines[-1 if type(error).__module__.startswith("triton") else 0] if lines else ""
    return f"{type(error).__name__}: {line}".rstrip(": ")


def _traceback(error: BaseException) -> str:
    folder = str(Path(__file__).parent)
    frames = [own for own in traceback.extract_tb(error.__traceback__) if not own.filename.startswith(folder)]
    text = "".join([*traceback.format_list(frames), *traceback.format_exception_only(type(error), error)])
    return "\n".join(["Traceback (most recent call last):", *text.splitlines()][-20:])


class Launcher:
    """`device` is one of torch. Without it, a spec's kernel gets numpy arrays, and any other gets the user's devices."""

    def __init__(
        self,
        kernel: Callable[..., Any],
        device: Any,
        load_template: Callable[[bytes], Template] | None = None,
        has_guard_pages: bool = False,
    ) -> None:
        self.kernel, self.device = kernel, device
        self.load_template, self.has_guard_pages = load_template, has_guard_pages
        self.guards_allocations, self.keeps_devices, self.calls = True, False, 0
        self.buffers: dict[Any, Buffer] = {}
        """Those of the last call."""
        self.lasting: dict[str, Any] = {}
        """The results of the last call that the next must leave as they are."""
        self.result_sizes: list[int] = []
        """In bytes, of the last results. They may have been the goldens of the next case."""

    def __call__(self, header: str, blocks: list[bytearray]) -> tuple[str, list[NumpyArray]]:
        self.reply: dict[str, Any] = {}
        arrays: list[NumpyArray] = []
        try:
            outputs = self.launch(read_request(header, blocks))
            arrays = [np.require(leaf.bits, requirements="C") for _, leaf in outputs if isinstance(leaf, Array)]
            self.result_sizes[:] = [array.nbytes for array in arrays]
            ending: dict[str, Any] = {"outputs": [(name, _describe(leaf)) for name, leaf in outputs]}
        except Again:
            return self(header, blocks)
        except NoRoom as cause:
            ending, self.reply["traceback"] = {"no_room": None}, str(cause) or None
        except Ended as ended:
            ending = ended.ending
        return json.dumps({**self.reply, "ending": ending}), arrays

    def uses_a_device(self) -> bool:
        return not all(buffer.is_on_host for buffer in self.buffers.values())

    def launch(self, request: Request) -> list[tuple[str, Leaf]]:
        template = self.load_template(request["template"]) if self.load_template and request["template"] else None
        if not request["reuses_memory"]:
            # Their memory must be free before it can be poisoned.
            self.buffers, self.lasting = {}, {}
        earlier, self.buffers = self.buffers, {}
        try:
            placed, tensors = self.place_inputs(request, template, earlier)
            # Under a spec the size of an output may be open, and the goldens may come from this process.
            sizes = {*request["output_bytes"], *(() if template else self.result_sizes)}
            poison_free_memory(sizes if request["guards"] else (), self.device)
        except (ImportError, RuntimeError, AssertionError) as cause:
            # torch says that it lacks CUDA with an AssertionError, which must not look like a failed comparison.
            advice = "check the device; a kernel that broke it needs a new process"
            raise Error(f"the inputs cannot be put on the device {self.device!r}: {cause}; {advice}") from cause
        allocated: list[Buffer] = []
        with self.catching():
            if template is None and self.device is None:
                started = time.perf_counter()
                outputs = call_by_spec(self.kernel, request, tensors)
                self.reply["seconds"] = time.perf_counter() - started
            else:
                from specchk._torch.kernel import call_with_torch

                outputs, allocated = call_with_torch(self, request, template, tensors)
            if request["guards"]:
                _check_memory(request, placed, allocated)
        return outputs

    def place_inputs(
        self, request: Request, template: Template | None, earlier: dict[Any, Buffer]
    ) -> tuple[list[tuple[str, Buffer]], dict[str, Any]]:
        """The buffer of each tensor, and each input as the kernel gets it."""
        placed: list[tuple[str, Buffer]] = []
        tensors: dict[str, Any] = {}
        around = request["around"] if request["guards"] else [0, 0]
        # The other poisons keep their bands, since a write is told better by those.
        ends_at_page = self.has_guard_pages and around[0] == 0xFF
        for given in request["inputs"]:
            name, members = given["name"], []
            is_as_given = template is not None and (self.keeps_devices or self.device is None)
            device = template.slots[name].device if template and is_as_given else self.device
            if given["twin"]:
                tensors[name] = next(buffer for own, buffer in placed if own == given["twin"]).twin()
                continue
            for number, (layout, values) in enumerate(given["members"]):
                key = (name, number, layout)
                buffer = self.buffers[key] = earlier.get(key) or Buffer(layout, device, ends_at_page)
                buffer.fill(values, around)
                placed.append((name, buffer))
                members.append(buffer.tensor)
            tensors[name] = members if given["is_list"] else members[0]
        return placed, tensors

    @contextlib.contextmanager
    def catching(self) -> Iterator[None]:
        """Turns what a kernel raises into the end of its call."""
        try:
            yield
        except (Ended, NoRoom, Again):
            raise
        except Rejected as rejection:
            raise Ended(rejected=str(rejection)) from None
        except (Exception, SystemExit) as error:  # noqa: BLE001
            self.reply["traceback"] = _traceback(error)
            kind = "broke_device" if _has_broken_its_device() else "refused" if _is_refusal(error) else "crashed"
            raise Ended(**{kind: _summary(error)}) from None


def call_by_spec(kernel: Callable[..., Any], request: Request, tensors: dict[str, Any]) -> list[tuple[str, Leaf]]:
    inputs, outputs = request["declared"]
    result = kernel(**{**dict.fromkeys(inputs), **tensors, **dict(request["attrs"])})
    is_list_of_tensors = outputs[0][1] or isinstance(result, list) and any(map(is_array, result))
    is_several = isinstance(result, (Mapping, tuple)) or isinstance(result, list) and is_list_of_tensors
    spec: Any = SimpleNamespace(outputs=outputs)
    return _arguments.named_leaves(result if is_several else (result,), "the output", spec)


def _describe(leaf: Leaf) -> dict[str, Any]:
    if isinstance(leaf, Array):
        return {"array": (leaf.dtype, leaf.bits.shape)}
    return {"lists": leaf} if isinstance(leaf, str) else {"file": str(leaf.absolute())}


def _check_memory(request: Request, placed: list[tuple[str, Buffer]], allocated: list[Buffer]) -> None:
    for name, buffer in [*placed, *(("", own) for own in allocated)]:
        if (distance := buffer.stray_write()) is not None:
            what = f"`{name}`" if name else f"a {buffer.layout.dtype}{list(buffer.layout.shape)} that it allocated"
            raise Ended(wrote_outside=(what, distance))
    free = {*request["may_overwrite"], *(request["effects"] or {}).get("written", ())}
    for name, buffer in placed:
        if name not in free and buffer.span and (count := buffer.changed_elements()):
            raise Ended(overwrote=(name, count))
