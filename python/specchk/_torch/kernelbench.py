"""A KernelBench problem as a subject. Its sizes are constants of its file, so the file runs again for each case."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import pickle
import weakref
from pathlib import Path
from typing import Any, Callable

import torch

from specchk._torch.mode import Bounded, TooLarge
from specchk._torch.shadows import is_plain
from specchk._torch.subject import Subject, seeded
from specchk._torch.template import Template

# A smaller constant is a stride, an axis, a window or a number of groups, which a solution may build in.
MIN_SIZE = 12
FIRST_CAP = 32
# No step of the example should give more elements than this.
EXAMPLE_ELEMENTS = 1 << 17
MAX_TRIAL_ELEMENTS = 1 << 24

# The last model of each class, with the arguments that it was built from.
_built: weakref.WeakKeyDictionary[Any, tuple[bytes, Any]] = weakref.WeakKeyDictionary()


@dataclasses.dataclass
class Problem(Template):
    init: list[Any]
    is_training: bool
    sizes: dict[str, int]

    def bind(self, function: Any, device: torch.device | None) -> Callable[..., Any]:
        """Builds the model under a seed that is the same for the reference and the solution."""
        key = pickle.dumps((self.init, self.is_training))
        if _built.get(function, (None,))[0] != key:
            with seeded(0):
                model = function(*self.init).requires_grad_(False).train(self.is_training)
            for module in model.modules():
                module.training = module.training and "Dropout" not in type(module).__name__
            _built[function] = key, model if device is None else model.to(device)
        return _built[function][1]  # type: ignore[no-any-return]


def _constant(node: ast.expr) -> int | None:
    """The value of an expression of numbers alone, such as `1024 * 4`."""
    is_plain_sum = all(isinstance(own, (ast.Constant, ast.BinOp, ast.operator)) for own in ast.walk(node))
    value = eval(compile(ast.Expression(node), "", "eval")) if is_plain_sum else None
    return value if type(value) is int and value >= MIN_SIZE else None


def _with_open_sizes(tree: ast.Module) -> dict[str, int]:
    """Changes each size to be looked up in `__sizes__`, and gives the sizes as they were."""
    sizes: dict[str, int] = {}

    def opened(name: str, node: ast.expr) -> ast.expr:
        if isinstance(node, (ast.Tuple, ast.List)):
            node.elts = [opened(f"{name}[{at}]", own) for at, own in enumerate(node.elts)]
        elif (value := _constant(node)) is not None and name not in sizes:
            sizes[name] = value
            return ast.parse(f"__sizes__[{name!r}]", mode="eval").body
        return node

    for line in tree.body:
        if isinstance(line, (ast.Assign, ast.AnnAssign)) and line.value is not None:
            target = line.targets[0] if isinstance(line, ast.Assign) else line.target
            if isinstance(target, ast.Tuple) and isinstance(line.value, ast.Tuple):
                line.value.elts = [opened(ast.unparse(own), value) for own, value in zip(target.elts, line.value.elts)]
            else:
                line.value = opened(ast.unparse(target), line.value)
    return sizes


class Bench(Subject):
    """Its sizes start at `cap` or less. Without one, it has the file's own sizes, and no others."""

    def __init__(self, path: Path, may_overwrite: list[str], cap: int | None) -> None:
        source = path.read_bytes()
        tree = ast.parse(source, str(path))
        self.given = _with_open_sizes(tree)
        self.code, self.has_dropout = compile(tree, str(path), "exec"), b"dropout" in source.lower()
        self.scope: tuple[dict[str, int], dict[str, Any]] | None = None
        self.followed: dict[str, str] = {}
        """For a size that the model takes only if it equals an earlier one, that one."""
        super().__init__(self.run_file(self.capped(FIRST_CAP))["Model"], lambda: None, None, may_overwrite)
        self.name = "".join(own if own.isalnum() else "_" for own in path.stem)[:80]
        if cap is not None:
            sizes = self.free_sizes(cap)
            self.sizes = list((self.small_sizes(sizes) if cap <= FIRST_CAP else sizes).items())
            self.stated_sizes = [self.given[name] for name in sizes]

    def capped(self, cap: int) -> dict[str, int]:
        return {name: min(size, cap) for name, size in self.given.items()}

    def is_worth_trying(self, cap: int | None) -> bool:
        """After an attempt with this subject's sizes."""
        if cap is None:
            return any(size != self.given[name] for name, size in self.sizes)
        return self.capped(cap) != self.given and bool(self.shapes(self.capped(cap), MAX_TRIAL_ELEMENTS))

    def run_file(self, sizes: dict[str, int]) -> dict[str, Any]:
        if self.scope is None or self.scope[0] != sizes:
            scope = {"__sizes__": sizes, "__name__": "problem"}
            with seeded(0):
                exec(self.code, scope)  # noqa: S102
            self.scope = dict(sizes), scope
        return self.scope[1]

    def arguments(self, keywords: dict[str, Any]) -> tuple[Template, dict[str, torch.Tensor]]:
        sizes = {**self.given, **keywords}
        sizes.update({name: sizes[leader] for name, leader in self.followed.items()})
        scope = self.run_file(sizes)
        with seeded(0):
            init = list(scope["get_init_inputs"]())
        plain, tensors = Template.of(scope["get_inputs"](), self.argument_names, is_plain)
        slots = {name: dataclasses.replace(own, requires_grad=False) for name, own in plain.slots.items()}
        problem = Problem(plain.args, plain.kwargs, slots, init, True, sizes)
        # A model is trained, as KernelBench leaves it. With dropout it is not, unless it has running statistics too.
        if self.has_dropout and not any("BatchNorm" in type(own).__name__ for own in self.bound(problem).modules()):
            problem.is_training = False
        self.bound(problem)
        return problem, tensors

    def bound(self, template: Any) -> Any:
        return template.bind(self.run_file(template.sizes)["Model"], None)

    def shapes(self, sizes: dict[str, int], max_elements: int) -> list[Any] | None:
        """Those of the inputs and the weights. It is empty if they are too large, and `None` if the model refuses."""
        with contextlib.suppress(Exception), seeded(0):
            try:
                with Bounded(max_elements):
                    template, tensors = self.arguments(sizes)
                    args, kwargs = template.substitute(tensors)
                    (model := self.bound(template))(*args, **kwargs)
            except TooLarge:
                return []
            return [own.shape for own in (*tensors.values(), *model.state_dict().values())]
        return None

    def free_sizes(self, cap: int) -> dict[str, int]:
        """Without the constants that shape no tensor, such as a window, and the sizes that follow another."""
        sizes = self.capped(cap)
        if not (usual := self.shapes(sizes, MAX_TRIAL_ELEMENTS)):
            return dict(self.given) if usual is None else sizes

        def with_halved(*names: str) -> list[Any] | None:
            return self.shapes({**sizes, **{name: sizes[name] // 2 for name in names}}, MAX_TRIAL_ELEMENTS)

        for name in list(sizes):
            if name in sizes and (halved := with_halved(name)) is None:
                equal = [other for other in sizes if other != name and self.given[other] == self.given[name]]
                for other in [other for other in equal if with_halved(name, other)][:1]:
                    self.followed[other] = name
                    del sizes[other]
            elif name in sizes and halved == usual == self.shapes(
                {**sizes, name: self.given[name]}, MAX_TRIAL_ELEMENTS
            ):
                del sizes[name]
        return sizes

    def small_sizes(self, sizes: dict[str, int]) -> dict[str, int]:
        """Halves the largest size that can be halved, until each is at most the cap and the call is small."""
        stuck: set[str] = set()
        while free := [name for name, size in sizes.items() if name not in stuck and size > 2]:
            # The batch is named first, and needs the least.
            name = max(free, key=lambda own: sizes[own] * (8 if own == next(iter(sizes)) else 1))
            if max(sizes[own] for own in free) <= FIRST_CAP and self.shapes(sizes, EXAMPLE_ELEMENTS):
                break
            halved = {**sizes, name: 1 << (sizes[name] - 1).bit_length() - 1}
            if self.shapes(halved, MAX_TRIAL_ELEMENTS) is None:
                stuck.add(name)
            else:
                sizes = halved
        return sizes
