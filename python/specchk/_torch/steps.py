"""Runs one step of a PyTorch function in float64, and lets the engine round it."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, Callable

import torch

from specchk._arrays import dtype_name
from specchk._native import Loss, Provenance, Run
from specchk._torch import rules
from specchk._torch.shadows import CPU, Ranking, Shadow, Shadows, is_dense, is_float, laid_out_like, view_like, widened

ONLY_FOR_DEVICES = {"half_to_float", "non_blocking", "pin_memory"}
AS_THEY_ARE = {int, bool, str, type(None), torch.layout, torch.memory_format}
EXACT = Provenance(None)
ARITHMETIC = ("add", "subtract", "multiply", "divide")


def tensors_in(value: Any) -> list[torch.Tensor]:
    if type(value) is torch.Tensor:
        return [value]
    found = []
    for item in value if isinstance(value, (list, tuple)) else (value,):
        if type(item) in AS_THEY_ARE:
            continue
        if isinstance(item, torch.Tensor):
            found.append(item)
        elif isinstance(item, (list, tuple)):
            found += tensors_in(item)
    return found


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """An operator's arguments and results nest only in lists and tuples."""
    if isinstance(value, (list, tuple)):
        items = [mapped(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value)


def change_in_place(values: torch.Tensor, change: Callable[[Any], None]) -> None:
    """`change` takes a contiguous tensor of float64."""
    if values.dtype == torch.float64 and values.is_contiguous() and not values.is_neg():
        return change(values)
    in_order = values.permute(sorted(range(values.dim()), key=values.stride, reverse=True))
    plain = in_order.resolve_conj().resolve_neg().contiguous()
    change(torch.view_as_real(plain) if plain.is_complex() else plain)
    if plain.data_ptr() != in_order.data_ptr():
        in_order.copy_(plain)


@functools.lru_cache(1024)
def _promoted(*operands: tuple[torch.dtype, bool]) -> torch.dtype | None:
    """The dtype of a float result, by torch's rules. Each operand has a dtype, and whether it has an axis."""
    floats = [own for own in operands if is_float(own[0])]
    dtypes = [own[0] for own in [own for own in floats if own[1]] or floats]
    return functools.reduce(torch.promote_types, dtypes) if dtypes else None


def result_dtype(named: dict[str, Any], written: list[torch.Tensor], tensors: list[torch.Tensor]) -> torch.dtype:
    for value in named.values():
        if type(value) is torch.dtype:
            return value
    if written:
        return written[0].dtype
    first = tensors[0].dtype
    if first.is_floating_point and (len(tensors) == 1 or len(tensors) == 2 and first is tensors[1].dtype):
        return first
    return _promoted(*[(own.dtype, own.dim() > 0) for own in tensors]) or torch.get_default_dtype()


@functools.cache
def kind_of_cast(source: torch.dtype, target: torch.dtype, is_in_place: bool) -> str:
    if target == torch.float32 and source in (torch.int32, torch.int64) and not is_in_place:
        return "multiply"
    is_narrower = target.itemsize < 4 or is_float(source) and target.itemsize < source.itemsize
    return "cast" if is_float(target) and source != target and is_narrower else "exact"


@functools.cache
def real_dtype(wide: torch.dtype, promoted: torch.dtype, default: torch.dtype) -> torch.dtype:
    """What the reference sees of a result that was computed in `wide`."""
    dtype = promoted if is_float(promoted) else default
    return dtype.to_complex() if wide.is_complex else dtype.to_real() if is_float(wide) else wide


class Step:
    """One call of one operator."""

    def __init__(
        self,
        run: Run,
        shadows: Shadows,
        rule: rules.Rule,
        named: dict[str, Any],
        positional: int,
        tensors: list[torch.Tensor],
    ) -> None:
        self.run, self.shadows, self.variant = run, shadows, run.variant
        self.provenance = EXACT
        """That of the result, once it is known."""
        self.made: list[tuple[torch.Tensor, Shadow]] = []
        """Its results, if they are new tensors and it has done nothing else."""
        self.rule, self.named, self.positional, self.tensors = rule, named, positional, tensors
        self.known: dict[int, Shadow] = {}
        """The shadow for the `id` of each of its tensors."""
        self.written = tensors_in([named.get(name) for name in rule.written]) if rule.written else []
        self.dtype = result_dtype(named, self.written, tensors)
        self.kind = rules.kind_of(rule, named) if rule.has_other_kinds else rule.kind
        self.is_flowing = self.variant == "magnitudes" and any(
            is_dense(own) and own.untyped_storage() in shadows.flowing for own in tensors
        )
        self.is_float_cast = (
            rule.name == "_to_copy"
            and self.dtype.is_floating_point
            and tensors[0].dtype.is_floating_point
            and named.get("layout", torch.strided) is torch.strided
            and "memory_format" not in named
        )
        if self.kind == "cast":
            self.kind = kind_of_cast(tensors[-1].dtype, self.dtype, bool(self.written))
        elif self.kind == "sum" and (not tensors[0].is_floating_point() or self.written):
            self.kind = "accumulation" if is_float(tensors[0].dtype) else "exact"

    def call(self, named: dict[str, Any]) -> Any:
        if len(named) == self.positional:
            return self.rule.operator(*named.values())
        keywords = dict(itertools.islice(named.items(), self.positional, None))
        return self.rule.operator(*itertools.islice(named.values(), self.positional), **keywords)

    def take(self) -> Any:
        shadows, known = self.shadows, self.known
        for own in self.written:
            if is_dense(own):
                shadows.written.add(own.untyped_storage())
        if dtype_name(self.dtype)[0] == "q":
            return self.take_as_it_is()
        for own in self.tensors:
            if not is_dense(own):
                return self.take_as_it_is()
            known[id(own)] = shadows.of(own)
        self.report = self.describe(self.kind, self.tensors)
        provenance, loss = self.run.step(*self.report)
        computed = self.compute(loss)
        if computed is None:
            return self.take_as_it_is()
        self.provenance, (result, wide) = provenance, computed
        if self.kind == "logarithm" and self.tensors[0].requires_grad:
            operand = known[id(self.tensors[0])]
            operand.provenance = operand.provenance.logged()
        if not self.written and isinstance(result, torch.Tensor):
            return self.finish(result, wide, loss)
        written = self.write(wide, loss) if self.written else {}

        def finish(values: Any) -> Any:
            if not isinstance(values, torch.Tensor):
                return values
            return written[id(values)] if id(values) in written else self.finish(values, wide, loss)

        return mapped(result, finish)

    def take_again(self, run: Run) -> bool:
        """Gives the shadows of its results the values of another run. It fails if they have other shapes."""
        self.run = run
        loss = run.step(*self.report)[1]
        result, wide = self.compute(loss) or ((), {})
        results = tensors_in(result)
        for values, (tensor, shadow) in zip(results, self.made):
            if values.shape != tensor.shape:
                return False
            values, unrounded = self.rounded(values, wide, loss)
            shadow.values = laid_out_like(values, tensor)
            self.annotate(tensor, shadow, unrounded, wide)
        return len(results) == len(self.made)

    def compute(self, loss: Loss | None) -> tuple[Any, dict[str, Any]] | None:
        """The result in float64, and the arguments that gave it. `None` if the operator cannot be run so."""
        if self.is_float_cast:
            # Half of all steps are these, and in float64 they are copies. A replay writes to nothing, so it needs none.
            values = self.widen(self.tensors[0], loss, itertools.count())
            return values if self.made and loss is None else values.clone(), {}
        wide = self.wide_arguments(loss)
        wide = self.magnitudes(wide) if self.is_flowing else wide
        leaks = self.leaks(wide) if self.variant == "leaky" else None
        try:
            result = self.ranked(wide) if self.rule.gives_ranks and self.is_ranking() else self.call(wide)
            if leaks is not None:
                result.masked_fill_(leaks, math.nan)
        except (RuntimeError, ValueError, TypeError, AssertionError) as error:
            # A device would meet a wrong index with an assertion, which breaks it for the whole process.
            if not self.made and self.device() != CPU and self.has_wrong_arguments(error):
                raise
            # It has no version for float64 on a CPU. If the arguments are wrong, it fails again.
            return None
        is_widened = True
        for own in tensors_in(result):
            if self.kind not in ARITHMETIC and not is_dense(own):
                return None
            is_widened &= own.dtype is widened(own.dtype)
        if not is_widened and not self.written:
            # Integers have become floats of torch's default dtype.
            result = self.call({name: mapped(value, self.as_float) for name, value in wide.items()})
        return result, wide

    def has_wrong_arguments(self, error: Exception) -> bool:
        """Whether the CPU has this operator, and gives the same error in the real dtypes."""
        if isinstance(error, NotImplementedError) or getattr(self.rule.operator, "namespace", "") != "aten":
            return False

        def on_cpu(value: Any) -> Any:
            is_tensor = isinstance(value, torch.Tensor)
            return value.to(CPU, copy=True) if is_tensor else CPU if type(value) is torch.device else value

        try:
            self.call({name: mapped(value, on_cpu) for name, value in self.named.items()})
        except (RuntimeError, ValueError, TypeError, AssertionError) as again:
            return str(again) == str(error)
        return False

    def magnitudes(self, wide: dict[str, Any]) -> dict[str, Any]:
        """Operands whose terms all add up. A gradient is linear in the upstream one, so this bounds each of its terms."""
        if self.kind not in (*ARITHMETIC, "sum", "product", "accumulation") and self.rule.name != "neg":
            return wide
        negated = {"sub": "other", "rsub": "self", "neg": "self"}.get(self.rule.name)

        def size(name: str, value: Any) -> Any:
            is_number = isinstance(value, (int, float)) and name in ("other", "alpha")
            if not is_number and not (isinstance(value, torch.Tensor) and value.is_floating_point()):
                return value
            return value.abs_() if name in self.rule.written else -abs(value) if name == negated else abs(value)

        return {name: size(name, value) for name, value in wide.items()}

    def leaks(self, wide: dict[str, Any]) -> Any:
        """Where a step masks away a value that is not finite. A number that fills the mask is no such value."""

        def is_bad(name: str) -> Any:
            own = wide[name]
            return ~own.isfinite() if isinstance(own, torch.Tensor) and own.dim() else torch.tensor(False)

        if not any(is_float(own.dtype) for own in self.tensors):
            return None
        if self.rule.name == "where":
            return torch.where(wide["condition"], is_bad("other"), is_bad("self"))
        if self.rule.name == "masked_fill":
            return wide["mask"] & is_bad("self")
        if self.rule.name in ("tril", "triu"):
            return is_bad("self") ^ getattr(torch, self.rule.name)(is_bad("self"), wide.get("diagonal", 0))
        return None

    @staticmethod
    def as_float(value: Any) -> Any:
        return value.double() if isinstance(value, torch.Tensor) and not is_float(value.dtype) else value

    def describe(self, kind: str, tensors: list[torch.Tensor]) -> tuple[str, int, list[Provenance], str, bool]:
        """What the engine is told of the step."""
        operands: Any = (
            itertools.islice(self.named.values(), min(2, self.positional)) if kind in ARITHMETIC else tensors
        )
        sources, known = [], self.known
        for own in operands:
            sources.append(known[id(own)].provenance if id(own) in known else Provenance.constant(abs(own)))
        terms = rules.terms_of(self.rule, kind, self.named, self.tensors)
        is_tf32 = kind == "product" and rules.allows_tf32(self.rule, tensors)
        return kind, terms, sources or [EXACT], dtype_name(self.dtype), is_tf32

    def wide_arguments(self, loss: Loss | None) -> dict[str, Any]:
        wide, positions = self.named.copy(), itertools.count()
        for name, value in self.named.items():
            if type(value) not in AS_THEY_ARE:
                wide[name] = self.widen(value, loss, positions)
            elif name in ONLY_FOR_DEVICES:
                wide[name] = False
        return wide

    def widen(self, value: Any, loss: Loss | None, positions: Iterator[int]) -> Any:
        shadow = self.known.get(id(value))
        if shadow is None:
            if type(value) is torch.dtype:
                return widened(value)
            if type(value) is torch.device:
                return CPU
            if isinstance(value, float):
                return self.number(value)
            if isinstance(value, (list, tuple)):
                return mapped(value, lambda own: self.widen(own, loss, positions))
            if not isinstance(value, torch.Tensor):
                return value
            shadow = self.shadows.of(value)
        values, position = shadow.values_of(value), next(positions)
        is_changed = loss and is_float(value.dtype) and loss.changes_operand(position)
        if loss and is_changed and not any(value is own for own in self.written):
            values = values.clone()
            change_in_place(values, functools.partial(loss.change_operand, position))
        return values

    def number(self, value: float) -> float:
        if self.kind != "exact" and self.rule.name not in ("remainder", "fmod"):
            return value if self.kind == "other" else self.run.constant(value)
        # A number that is compared, filled in or a modulus has the tensor's dtype. A kernel may keep it wider.
        if self.run.takes_other_choice or not self.dtype.is_floating_point or self.dtype.itemsize == 1:
            return value
        stored = float(torch.tensor(value, dtype=torch.float64).to(self.dtype))
        return stored if math.isfinite(stored) else value

    def lose(self, values: torch.Tensor, wide: dict[str, Any], loss: Loss | None) -> None:
        if loss is None or not is_float(values.dtype) or not values.numel():
            return
        if self.kind != "sum":
            return change_in_place(values, loss.change_result)
        terms = next(iter(wide.values()))
        axes = rules.summed_axes(terms, self.named)
        last = list(range(terms.dim() - len(axes), terms.dim()))
        rows = math.prod(length for axis, length in enumerate(terms.shape) if axis not in axes)
        terms = terms.movedim(axes, last).resolve_neg().contiguous()
        terms = terms / (terms.numel() / rows) if self.rule.name == "mean" else terms
        in_order = values.movedim(axes, last) if self.rule.name == "cumsum" else values
        sums = in_order.contiguous()
        loss.add_up(rows, terms, sums)
        if sums is not in_order:
            in_order.copy_(sums)

    def rounded_to_8_bits(self, values: torch.Tensor) -> torch.Tensor:
        """No kernel leaves out such a cast. Hardware gives the largest value where it overflows."""
        largest = torch.finfo(self.dtype).max
        return values.clamp(-largest, largest).to(self.dtype).double()

    def device(self) -> torch.device:
        for own in self.tensors:
            if not own.is_cpu:
                return own.device
        return CPU

    def rounded(
        self, values: torch.Tensor, wide: dict[str, Any], loss: Loss | None
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        """One new result as it is kept, and for a narrow cast as it was before."""
        if self.rule.may_give_operand:
            operands = {own.untyped_storage().data_ptr() for own in tensors_in(list(wide.values()))}
            values = values.clone() if values.untyped_storage().data_ptr() in operands else values
        is_narrow_cast = self.kind == "cast" and self.dtype.itemsize <= 2
        unrounded = (values.clone() if loss else values) if is_narrow_cast else None
        self.lose(values, wide, loss)
        if is_narrow_cast and self.dtype.itemsize == 1:
            values = self.rounded_to_8_bits(values)
        return values, unrounded

    def annotate(
        self, tensor: torch.Tensor, shadow: Shadow, unrounded: torch.Tensor | None, wide: dict[str, Any]
    ) -> None:
        if unrounded is not None:
            shadow.unrounded = laid_out_like(unrounded, tensor)
        elif not is_float(shadow.dtype):
            shadow.ranking = self.ranking(wide, tensor)

    def finish(self, values: torch.Tensor, wide: dict[str, Any], loss: Loss | None) -> torch.Tensor:
        """The tensor that the reference gets for one new result."""
        values, unrounded = self.rounded(values, wide, loss)
        dtype = real_dtype(values.dtype, self.dtype, torch.get_default_dtype())
        tensor, shadow = self.shadows.make(values, dtype, self.named.get("device") or self.device(), self.provenance)
        self.annotate(tensor, shadow, unrounded, wide)
        if not self.written:
            self.made.append((tensor, shadow))
        return tensor

    def write(self, wide: dict[str, Any], loss: Loss | None) -> dict[int, torch.Tensor]:
        """Finishes the writes in place. It gives the real tensor for the `id` of each one's values."""
        pairs = list(zip(self.written, tensors_in([wide[name] for name in self.rule.written if name in wide])))
        for tensor, values in pairs:
            self.lose(values, wide, loss)
            if self.kind == "cast" and self.dtype.itemsize == 1:
                values.copy_(self.rounded_to_8_bits(values))
            if tensor.shape != values.shape:
                self.shadows.forget(tensor.resize_(values.shape))
                self.shadows.values(tensor).copy_(values)
            shadow = self.shadows.of(tensor)
            sources = [shadow.provenance, self.provenance]
            merged = self.run.step("exact", 0, sources, dtype_name(self.dtype), False)[0]
            shadow.provenance, shadow.unrounded, shadow.ranking = merged, None, None
            if shadow.is_own:
                tensor.copy_(values)
        return {id(values): tensor for tensor, values in pairs}

    def take_as_it_is(self) -> Any:
        """Runs the operator on the real tensors. Its true result is then only as exact as its dtype."""
        result = self.call(self.named)
        for tensor in filter(is_dense, self.written):
            self.shadows.forget(tensor)
        self.kind, dense = "other", list(filter(is_dense, self.tensors))

        def finish(tensor: Any) -> Any:
            is_new = isinstance(tensor, torch.Tensor) and not self.written
            if not is_new or not is_dense(tensor) or not is_float(tensor.dtype):
                return tensor
            self.dtype, values = tensor.dtype, tensor.to("cpu", widened(tensor.dtype), copy=True)
            self.known = {id(own): self.shadows.of(own) for own in dense}
            provenance, loss = self.run.step(*self.describe("other", dense))
            self.lose(values, {}, loss)
            return self.shadows.make(values, tensor.dtype, tensor.device, provenance)[0]

        return mapped(result, finish)

    def is_ranking(self) -> bool:
        return self.rule.gives_ranks and self.tensors[0].dim() > 0 and not self.written

    def is_stable(self) -> bool:
        return bool(self.named.get("stable", rules.RANKINGS[self.rule.name]))

    def ranked(self, wide: dict[str, Any]) -> Any:
        """Where ties are open, some samples see the keys in reverse order, and so choose other indices."""
        if self.is_stable() or not self.run.takes_other_choice:
            return self.call(wide)
        keys, axis = wide["self"], self.named.get("dim", -1)
        values, indices = self.call({**wide, "self": keys.flip(axis)})
        return values, keys.shape[axis] - 1 - indices

    def ranking(self, wide: dict[str, Any], indices: torch.Tensor) -> Ranking | None:
        source = self.tensors[0]
        if self.rule.name in ("_to_copy", "clone") and (known := self.shadows.of(source).ranking):
            return known._replace(lanes=laid_out_like(view_like(known.lanes, source), indices))
        if not self.is_ranking() or indices.dtype != torch.int64 or not source.numel():
            return None
        keys, axis = wide["self"], self.named.get("dim", None if self.rule.name.startswith("arg") else -1)
        keys, axis = (keys.flatten(), 0) if axis is None else (keys, axis)
        keys = keys.movedim(axis, -1).clone(memory_format=torch.contiguous_format)
        lanes = torch.arange(1, keys[..., 0].numel() + 1, dtype=torch.float64).view(keys.shape[:-1])
        lanes = lanes.unsqueeze(axis) if indices.dim() == keys.dim() else lanes
        lanes = torch.empty_like(indices, dtype=torch.float64, device="cpu").copy_(lanes)
        return Ranking(keys.view(-1, keys.shape[-1]), lanes, self.is_stable())
