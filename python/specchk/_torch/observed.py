"""A reference whose results are all that a call does: what it returns, what it writes, and its gradients."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import torch

from specchk._arrays import to_array, to_torch
from specchk._native import Run
from specchk._torch.base import OutsideModes
from specchk._torch.function import Failure, Function, Replaced, Results, result_of
from specchk._torch.mode import Steps
from specchk._torch.record import Earlier, Records, as_inputs
from specchk._torch.shadows import is_dense
from specchk._torch.template import Filled, Template, gradients, is_numeric, leaves, parameters_of, structure_of

# Far below any rounding of a kernel, and far above that of float64.
NUDGE = 1e-9


class Effects(NamedTuple):
    structure: str
    written: list[str]
    lasting: list[str]
    parameters: list[str]


def _bits_of(results: Any) -> list[bytes] | None:
    return [own.values.bits.tobytes() for own in results.results] if isinstance(results, Results) else None


class Observed(Function):
    is_quiet = True

    def __init__(
        self,
        function: Callable[..., Any],
        template: Template,
        tensors: dict[str, torch.Tensor],
        upstream: tuple[int, bool],
        shared: set[str] | None,
        records: Records,
    ) -> None:
        """`upstream` has a seed, and whether each gradient is one number. `shared` names the kernel's parameters."""
        super().__init__(function, template, tensors)
        (self.seed, self.is_constant), self.shared, self.records = upstream, shared, records
        self.first: Effects | None = None
        self.upstream: dict[str, torch.Tensor] = {}

    def __call__(self, run: Run, replaced: Replaced | None) -> Any:
        results = super().__call__(run, replaced)
        if run.is_sample or not isinstance(results, Results):
            return results
        upstream = [(name, to_array(own, "an upstream gradient")) for name, own in self.upstream.items()]
        return results._replace(effects=(self.first, upstream))

    def call(self, run: Run, replaced: Replaced | None) -> Any:
        is_first = self.first is None and replaced is None and not run.is_sample and not run.variant
        key = self.records.key(self.template, self.tensors) if is_first else None
        if earlier := self.records.get(key):
            return self.call_like(earlier, run)
        results = self.call_itself(run, replaced)
        if key and self.record and self.record.is_whole and self.first and isinstance(results, Results):
            self.inputs = [self.record.mode.shadows.values(own) for own in self.record.mode.inputs]
            self.records.put(key, Earlier(self.record, self.inputs, self.upstream, self.first))
        return results

    def call_itself(self, run: Run, replaced: Replaced | None) -> Any:
        with self.template.recording_gradients():
            return super().call(run, replaced)

    def call_like(self, earlier: Earlier, run: Run) -> Any:
        """That call differed only in its floats. The first such call is made both ways, since compiled code may
        have filled a tensor through its address.
        """
        is_right = self.records.is_right.get(earlier.record.operators)
        if is_right is False:
            return self.call_itself(run, None)
        self.draw_upstream(earlier.upstream)
        inputs = as_inputs([*self.tensors.values(), *self.upstream.values()])
        replayed = self.replay(earlier.record, run, inputs)
        if replayed and is_right:
            self.record, self.inputs, self.first = earlier.record, inputs, earlier.effects
            return replayed
        self.upstream = {}
        results = self.call_itself(run, None)
        is_new = not all(map(torch.equal, inputs[: len(self.tensors)], earlier.inputs))
        if replayed and is_new:
            self.records.is_right[earlier.record.operators] = _bits_of(replayed) == _bits_of(results)
        return results

    def arguments(self, mode: Steps, replaced: Replaced | None) -> Filled:
        filled = super().arguments(mode, replaced)
        for number, name in enumerate(filled.leaves if mode.run.variant in ("up", "down") else (), 1):
            values = mode.shadows.values(filled.tensors[name])
            # A slope parts equal values, within a tensor and between two.
            slope = torch.linspace(number, number + 1, values.numel(), dtype=torch.float64).view(values.shape)
            sizes = values.abs().nan_to_num(0, 0)
            values += (sizes + sizes.mean() + 1e-30) * slope * (NUDGE if mode.run.variant == "up" else -NUDGE)
        return filled

    def invoke(self, filled: Filled, mode: Steps, replaced: Replaced | None) -> Any:
        returned = super().invoke(filled, mode, replaced)
        written = [name for name, own in filled.tensors.items() if own.untyped_storage() in mode.shadows.written]
        written = self.first.written if self.first else written
        results = {**self.template.results_of(returned), **{name: filled.tensors[name] for name in written}}
        if not all(isinstance(own, (torch.Tensor, bool, int, float, complex)) for own in results.values()):
            fix = "return tensors that are computed with torch; for numpy code, write a spec"
            return Failure("the reference returns something that is no torch tensor", fix)
        for _, own in leaves("", returned) if self.first is None else ():
            if not is_numeric(own) and any(
                torch.is_tensor(part) for _, part in leaves("", getattr(own, "__dict__", 0))
            ):
                message = f"the reference returns a {type(own).__name__}, whose tensors cannot be compared"
                return Failure(message, "return them in a tuple, a dict or a dataclass")
        if not results:
            fix = "return its results, or write them into an argument"
            return Failure("the reference returns nothing, and changes no input", fix)
        roots = {name: own for name, own in results.items() if filled.leaves and getattr(own, "requires_grad", False)}
        parameters = {
            name: own
            for name, own in (parameters_of(self.function) if roots else {}).items()
            if name not in filled.tensors and (self.shared is None or name in self.shared)
        }
        if roots and replaced is not None and not self.first:
            return Failure("a call with gradients cannot be cut into tiles", "use smaller inputs")
        if roots:
            with OutsideModes():
                upstream = self.upstream_for(roots, replaced)
            for own in upstream:
                mode.take_input(own)
                mode.shadows.flowing.update([own.untyped_storage()] * (mode.run.variant == "magnitudes"))
            results.update(gradients(list(roots.values()), {**filled.leaves, **parameters}, upstream))
        if self.first is None:
            given = {own.untyped_storage() for own in filled.tensors.values()}
            dense = {name: own for name, own in results.items() if torch.is_tensor(own) and is_dense(own)}
            lasting = [
                name for name, own in dense.items() if mode.shadows.is_own(own) and own.untyped_storage() not in given
            ]
            self.first = Effects(structure_of(returned), written, lasting, list(parameters))
        return results

    def upstream_for(self, roots: dict[str, torch.Tensor], replaced: Replaced | None) -> list[torch.Tensor]:
        if replaced is not None and len(replaced) == len(self.tensors) + len(roots):
            return [to_torch(*own, root.device) for own, root in zip(replaced[len(self.tensors) :], roots.values())]
        self.draw_upstream(roots)
        return [self.upstream[name].to(root.device, copy=True) for name, root in roots.items()]

    def draw_upstream(self, roots: dict[str, torch.Tensor]) -> None:
        generator = torch.Generator().manual_seed(self.seed)
        for name, root in roots.items():
            if name not in self.upstream:
                kind = torch.complex64 if root.is_complex() else torch.float32
                drawn = torch.randn(
                    () if self.is_constant else root.shape, dtype=kind, generator=generator, device="cpu"
                )
                drawn = (0.5 + drawn.abs()).expand(root.shape) if self.is_constant else drawn
                self.upstream[name] = drawn.to(root.dtype).contiguous()

    def results(self, mode: Steps, returned: Any) -> Results | Failure:
        if isinstance(returned, Failure):
            return returned
        return Results([result_of(mode, name, value) for name, value in returned.items()], mode.operations)
