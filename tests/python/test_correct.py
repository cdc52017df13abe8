"""`assert_correct` and `run` with a PyTorch reference: the calls that they make, and the bugs that those find."""

import copy
import ctypes
import random
import types
import weakref
from unittest import mock

import numpy as np
import pytest
import specchk

torch = pytest.importorskip("torch")
F = torch.nn.functional


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def double(x):
    return x * 2


def softmax(x):
    return x.softmax(-1)


def matrix(rows=4, columns=6):
    return (torch.randn(rows, columns),)


def with_gradient(rows=4, columns=6):
    return (torch.randn(rows, columns, requires_grad=True),)


def only(*probes):
    return {"filter": ["*/example", *(f"*/{probe}_*" for probe in probes)]}


def calls_of(reference, inputs, **options):
    """The arguments of each call in a run that passes."""
    calls = []

    def kernel(*args):
        calls.append([own.detach().clone() if torch.is_tensor(own) else own for own in args])
        return reference(*args)

    specchk.run(reference, kernel, inputs=inputs, **options).raise_if_failed()
    return calls


def reasons(kernel, reference, inputs, **options):
    """Why the example fails, unless the options ask for other calls."""
    report = specchk.run(reference, kernel, inputs=inputs, shrink=False, **(options or only()))
    return {own.reason for own in report.outputs if own.verdict in ("fail", "error")}


def failed(outputs):
    return {own.name for own in outputs if own.verdict == "fail"}


def bug_of(kernel, reference, inputs, **options):
    with pytest.raises(AssertionError) as raised:
        specchk.assert_correct(kernel, reference=reference, inputs=inputs, **options)
    bug = raised.value.report.shrunk[0]
    assert all(own.message in str(raised.value) for own in bug.evidence[:1])
    return bug


def memory_of(x, count):
    """The elements from the start of `x` on, as a kernel sees them through a pointer."""
    return torch.frombuffer((ctypes.c_float * count).from_address(x.data_ptr()), dtype=torch.float32)


def test_a_right_kernel_passes_every_probe():
    def kernel(x):
        weights = (x - x.detach().amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)

    report = specchk.assert_correct(kernel, reference=softmax, inputs=with_gradient())
    assert len(report.coverage) == 9 and not report.shrunk
    assert all(own["pass"] and not own.fail and not own.refused for own in report.coverage.values())


def test_a_skipped_probe_is_named():
    report = specchk.assert_correct(double, double, matrix, skip="non_finite", count=80)
    assert report.coverage.non_finite.skipped == "it was turned off" and "non_finite" in str(report)
    assert not any("non_finite" in own.case for own in report.outputs)


def test_the_example_runs_and_its_equal_axes_change_together():
    x, w = torch.randn(4, 6) * 1000, torch.randn(6)
    calls = calls_of(lambda x, w, factor: x * w * factor, (x, w, 0.5), count=12)
    assert any(own[0].equal(x) and own[1].equal(w) for own in calls)
    assert all(w.shape == x.shape[1:] and factor == 0.5 for x, w, factor in calls)
    assert all(len({x.shape[axis] for x, *_ in calls}) > 2 for axis in range(2))
    assert 300 < torch.stack([x.abs().mean() for x, *_ in calls]).median() < 3000


def test_a_function_gives_sizes_and_choices():
    def inputs(length=5, dtype=[torch.float32, torch.bfloat16], factor=[2.0, 3.0]):  # noqa: B006
        return torch.randn(length, 3, dtype=dtype), factor

    calls = calls_of(lambda x, factor: x * factor, inputs, count=12)
    seen = [(tuple(x.shape), x.dtype, factor) for x, factor in calls]
    shapes, dtypes, factors = map(set, zip(*seen))
    assert ((5, 3), torch.float32, 2.0) in seen
    assert len(shapes) > 2 and {shape[1] for shape in shapes} == {3}
    assert (dtypes, factors) == ({torch.float32, torch.bfloat16}, {2.0, 3.0})


def test_the_axes_of_a_square_matmul_part():
    calls = calls_of(lambda a, b: a @ b, (torch.randn(4, 4), torch.randn(4, 4)), count=20)
    assert all(a.shape[1] == b.shape[0] for a, b in calls)
    assert any(len({*a.shape, *b.shape}) == 3 for a, b in calls)


def test_axes_do_not_part_by_broadcasting():
    calls = calls_of(lambda a, b: a + b.T + b, (torch.randn(4, 4), torch.randn(4, 4)), count=10)
    assert all(len({*a.shape, *b.shape}) == 1 for a, b in calls) and len({len(a) for a, _ in calls}) > 2


def test_one_sign_and_a_sorted_order_are_kept():
    inputs = torch.rand(40) + 0.1, -torch.rand(40) - 0.1, torch.randn(40).sort().values
    calls = calls_of(lambda a, b, c: a + b + c, inputs, count=100, skip=["non_finite", "long_axes"])
    assert len(calls) > 60
    assert all((a >= 0).all() and (b <= 0).all() and (c.diff() >= 0).all() for a, b, c in calls)


def test_the_users_tensors_and_generators_are_left_alone():
    def reference(x, total):
        total.add_(1)
        return x * total

    def kernel(x, total):
        torch.rand(1), random.random(), np.random.rand()
        return reference(x, total)

    def states():
        return torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()

    (x,), total = with_gradient(), torch.randn(6)
    x.grad = torch.ones(4, 6)
    before, copies = states(), (x.detach().clone(), total.clone())
    specchk.assert_correct(kernel, reference, (x, total), count=5)
    specchk.assert_correct(double, double, matrix, count=5)
    assert x.equal(copies[0]) and total.equal(copies[1]) and x.grad.eq(1).all() and states() == before


def test_modules_keep_their_buffers_and_gradients():
    modules = torch.nn.BatchNorm1d(6), torch.nn.BatchNorm1d(6)
    specchk.assert_correct(*modules, inputs=with_gradient(16), count=3)
    for module in modules:
        assert not module.running_mean.any() and module.num_batches_tracked == 0 and module.weight.grad is None


def test_nested_arguments_and_results():
    def reference(state, bias, scale):
        first, second = state["weights"]
        return {"sum": first + second, "parts": (first * scale, None, len(first))}

    def wrong(**arguments):
        right = reference(**arguments)
        return {**right, "parts": (right["parts"][0] + 1, *right["parts"][1:])}

    inputs = {"state": {"weights": [torch.randn(5), torch.randn(5)]}, "bias": None, "scale": 3}
    specchk.assert_correct(reference, reference, inputs, count=5)
    assert failed(specchk.run(reference, wrong, inputs=inputs, count=1, shrink=False).outputs) == {"output.parts.0"}
    assert not specchk.run(reference, lambda **own: reference(**own)["sum"], inputs=inputs, count=1, shrink=False)


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (lambda x: x.double() * 2, "dtype_mismatch"),
        (lambda x: x.flatten() * 2, "shape_mismatch"),
        (lambda x: x.mul_(2), "input_overwritten"),
        (lambda x: {}[0], "crashed"),
    ],
)
def test_reasons(kernel, reason):
    assert reasons(kernel, double, matrix) == {reason}


def test_what_the_reference_writes_the_kernel_must_write():
    def step(weight, change):
        weight.sub_(change)

    def forgetful(weight, change):
        pass

    inputs = torch.randn(6), torch.randn(6)
    specchk.assert_correct(step, step, inputs, count=5)
    assert failed(bug_of(forgetful, step, inputs, count=2).outputs) == {"weight"}


@pytest.mark.parametrize("name", ["x", 0])
def test_may_overwrite_frees_only_that_input(name):
    def add(x, y):
        return x + y

    inputs = torch.randn(6), torch.randn(6)
    specchk.assert_correct(lambda x, y: x.add_(y), add, inputs, may_overwrite=[name], **only("layouts"))
    assert bug_of(lambda x, y: y.add_(x), add, inputs, may_overwrite=[name], count=2).triggers[0] == "overwritten_input"


def with_backward(forward, backward):
    class Kernel(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, upstream):
            return backward(*ctx.saved_tensors, upstream)

    return Kernel.apply


def test_a_wrong_gradient_and_a_lost_graph():
    bug = bug_of(with_backward(double, lambda x, upstream: upstream * 2.01), double, with_gradient, count=4)
    assert "gradient" in bug.triggers and failed(bug.outputs) == {"x.grad"}
    assert reasons(lambda x: x.detach() * 2, double, with_gradient) == {"no_gradient"}
    assert not reasons(lambda x: x.detach() * 2, double, matrix)


def test_a_backward_pass_that_ignores_the_upstream_strides():
    kernel = with_backward(double, lambda x, upstream: memory_of(upstream, x.numel()).view(x.shape) * 2)
    bug = bug_of(kernel, double, with_gradient, **only("gradients"))
    assert set(bug.triggers) >= {"layout", "gradient"}


def test_the_gradients_of_parameters_are_compared():
    reference = torch.nn.Linear(6, 3)
    kernel = copy.deepcopy(reference)
    specchk.assert_correct(kernel, reference, with_gradient(), count=4)
    kernel.bias.register_hook(double)
    report = specchk.run(reference, kernel, inputs=with_gradient(), count=2, shrink=False)
    assert failed(report.outputs) == {"bias.grad"}
    assert not reasons(kernel, reference, matrix())


def test_a_tie_takes_any_subgradient_but_not_a_full_one_for_each():
    def largest(x):
        return x.amax(-1)

    def to_each(x, upstream):
        return (x == largest(x)[:, None]) * upstream[:, None]

    tied = (torch.tensor([[1.0, 3.0, 3.0, -2.0], [5.0, 5.0, 5.0, 0.0]], requires_grad=True),)
    assert not reasons(lambda x: x.max(-1).values, largest, tied)
    assert not reasons(largest, lambda x: x.max(-1).values, tied)
    assert reasons(with_backward(largest, to_each), largest, tied) == {"tolerance_exceeded"}


@pytest.mark.parametrize("error", [AssertionError, ValueError, NotImplementedError, RuntimeError, specchk.Rejected])
def test_a_kernel_may_refuse_any_call_but_the_example(error):
    def kernel(x):
        if not x.is_contiguous():
            raise error("no views")
        return x * 2

    report = specchk.assert_correct(kernel, double, matrix, **only("layouts"))
    assert report.coverage.layouts.refused > 2 and "no views" in str(report)
    assert reasons(kernel, double, (torch.randn(6, 4).T,)) == {"rejected_valid_input"}


def test_the_calls_go_to_the_multiples_that_a_kernel_takes():
    lengths = []

    def kernel(x):
        assert x.shape[1] % 64 == 0
        lengths.append(x.shape[1])
        return x * 2

    report = specchk.assert_correct(kernel, double, matrix(4, 128), skip=["long_axes", "huge"])
    assert len(set(lengths)) > 2
    assert 0 < sum(own.refused for own in report.coverage.values()) < len(lengths) / 4


def test_a_pass_at_one_shape_is_doubted():
    def kernel(x):
        assert x.shape == (4, 6)
        return x * 2

    with pytest.warns(specchk.SpecchkWarning, match="example's shapes only"):
        report = specchk.assert_correct(kernel, double, matrix(), count=10)
    assert [own.rule_id for own in report.diagnostics] == ["only_example_shape"]


def test_a_call_that_is_too_costly_for_the_reference_is_dropped():
    report = specchk.assert_correct(*[lambda x: (x[:, None] * x).amax(0)] * 2, (torch.randn(8),), **only("long_axes"))
    assert report.coverage.long_axes.left_out
    assert max(own.shape[0] for own in report.outputs if own.verdict == "pass") < 32768


@pytest.mark.parametrize(
    ("reference", "inputs", "options", "words"),
    [
        (lambda x: F.dropout(x), matrix, {}, "draws random numbers"),
        (lambda x: x @ x, matrix, {}, "the reference raised RuntimeError"),
        (lambda x: None, matrix, {}, "returns nothing"),
        (double, matrix, {"skip": "nonfinite"}, "non_finite"),
        (double, lambda rows: matrix(rows), {}, "`rows` of `inputs` has no default"),
        (double, lambda rows=[]: matrix(), {}, "`rows` of `inputs` has no choice"),
        (double, None, {}, "needs `inputs`"),
        (double, matrix, {"may_overwrite": "absent"}, "absent"),
    ],
)
def test_errors(reference, inputs, options, words):
    with pytest.raises(specchk.Error, match=words):
        specchk.assert_correct(double, reference, inputs, count=3, **options)


def ignores_strides(x):
    return memory_of(x, x.numel()).view(x.shape) * 2


def adds_to_empty(x):
    return torch.empty(x.shape).add_(x, alpha=2)


def reads_one_more(x):
    return x * 2 + memory_of(x, x.numel() + 1)[-1] * 0


def writes_one_more(x):
    y = torch.empty(x.shape).copy_(x * 2)
    memory_of(y, y.numel() + 1)[-1] = 1
    return y


def divides_by_zero(x):
    return 2 * x * (x / x)


def hides_nan(x):
    return (x * 2).nan_to_num(0, torch.inf, -torch.inf)


def stops_after_one_block(x):
    y = x * 2
    y[:, 2048:] = 0
    return y


def wraps_its_offsets(x):
    wraps = torch.arange(len(x)) * x.stride(0) >= 2**31
    return torch.where(wraps[:, None], 0, x * 2)


def caching():
    last = {}

    def kernel(x):
        key = x.data_ptr(), x.shape, x._version
        if last.get("key") != key:
            last.update(key=key, x=x, y=x * 2)
        return last["y"]

    return kernel


@pytest.mark.parametrize(
    ("kernel", "probe", "trigger"),
    [
        (ignores_strides, "layouts", "layout"),
        (adds_to_empty, "memory", "uninitialised"),
        (reads_one_more, "memory", "out_of_bounds"),
        (writes_one_more, "memory", "out_of_bounds"),
        (divides_by_zero, "special_values", "special_value"),
        (hides_nan, "non_finite", "non_finite"),
        (stops_after_one_block, "long_axes", "long_axis"),
        (wraps_its_offsets, "huge", "huge"),
        (caching(), "repeats", "state"),
    ],
)
def test_each_probe_finds_its_bug(kernel, probe, trigger):
    bug = bug_of(kernel, double, matrix, filter=f"*/{probe}_*")
    assert bug.triggers[0] == trigger
    assert (bug.reason == "out_of_bounds_write") == (kernel is writes_one_more)


def test_a_result_in_a_workspace_fails_unless_the_reference_keeps_one_too():
    def in_a_workspace():
        spaces = {}
        return lambda x: spaces.setdefault((x.shape, x.dtype), x.new_empty(x.shape)).copy_(x * 2)

    bug = bug_of(in_a_workspace(), double, matrix, **only("repeats"))
    assert (bug.reason, bug.triggers[0]) == ("result_overwritten", "state")
    specchk.assert_correct(lambda x: x.mul_(2), double, matrix, may_overwrite=["x"], **only("repeats"))

    def through_numpy(x):
        return torch.from_numpy(x.mul_(2).numpy()[:, 1:])

    specchk.assert_correct(through_numpy, lambda x: x[:, 1:] * 2, matrix, may_overwrite=["x"], **only("repeats"))
    spaces = torch.zeros(2, 64)
    kernel, reference = (lambda x, row=row: spaces[row].copy_(x * 2) for row in range(2))
    specchk.assert_correct(kernel, reference, lambda: (torch.randn(64),), **only("repeats"))


def test_a_cache_whose_key_is_one_size_is_put_down_to_state():
    scales = {}

    def kernel(x, scale):
        return x * scales.setdefault(x.shape[1], scale)

    def inputs(M=4, N=64, scale=[2.0, 3.0]):  # noqa: B006
        return torch.randn(M, N), scale

    assert bug_of(kernel, torch.mul, inputs, count=20).triggers[0] == "state"


def test_tiles_with_different_means_show_a_wrong_merge_of_variances():
    def kernel(x):
        tiles = x.float().split(1024, -1)
        within = sum(own.var(-1, correction=0) * own.shape[-1] for own in tiles)
        return (within / x.shape[-1]).to(x.dtype)

    def reference(x):
        return x.float().var(-1, correction=0).to(x.dtype)

    assert not specchk.run(reference, kernel, inputs=(torch.randn(4, 64).bfloat16(),), shrink=False).ok


def test_a_gross_failure_is_shrunk_with_few_runs_of_the_reference():
    runs, calls = [], []

    def reference(x):
        runs.append(x.shape)
        return x.exp() * 3

    def kernel(x):
        calls.append(x.shape)
        return x.exp() * 3 + (x.shape[1] > 4)

    assert bug_of(kernel, reference, matrix, count=30).title == "x float32[1, 5]"
    assert len(runs) < 10 * len(calls)


def test_a_kernel_that_is_right_only_for_the_example_is_put_down_to_that_size():
    def kernel(x):
        return x * 2 * (x.shape[1] % 512 == 0)

    bug = bug_of(kernel, double, (torch.randn(256, 1024),), count=30)
    assert bug.triggers == ["shape"] and "1024]" in bug.evidence[0].passes


def test_a_choice_that_only_moves_a_nan_is_not_blamed():
    def kernel(x, dim):
        return torch.where(x.isnan(), x, x.nan_to_num(-1e30, torch.inf, -torch.inf).cummax(dim).values)

    def inputs(M=4, N=8, dim=[-1, 0]):  # noqa: B006
        return torch.randn(M, N), dim

    bug = bug_of(kernel, lambda x, dim: x.cummax(dim).values, inputs, **only("non_finite"))
    assert (bug.triggers, bug.proof, bug.dependence) == (["non_finite"], None, None)


def test_ignored_strides_of_an_output_are_one_bug_and_the_reference_gives_no_warning(recwarn):
    def kernel(x, out):
        assert x.shape == out.shape
        out.as_strided((x.numel(),), (1,)).copy_(-x.flatten())
        return out

    report = specchk.run(lambda x, out: torch.neg(x, out=out), kernel, inputs=(torch.randn(8, 16), torch.zeros(8, 16)))
    assert len(report.shrunk) == 1 and not recwarn.list, str(report)


def test_a_pass_names_the_arguments_that_kept_their_values():
    def reference(x, lengths, counts, negate):
        return x * (torch.arange(6) < lengths[:, None]) * (-1 if negate else 1), counts + 1

    example = torch.randn(4, 6), torch.tensor([1, 2, 6, 3]), torch.tensor([1, 5]), True
    report = specchk.assert_correct(reference, reference, example, count=5)
    assert report.to_dict()["coverage"]["shapes"]["constants"] == ["lengths", "negate"]
    assert "other values of `lengths`, `negate`" in str(report)
    assert "other values" not in str(specchk.assert_correct(reference, reference, lambda: example, count=1))


def test_a_window_that_is_one_too_long_is_not_called_ignored():
    def reference(x, window):
        return x[:, :window].sum(1, keepdim=True) + x

    def inputs(M=4, N=64, window=[8, 32]):  # noqa: B006
        return torch.randn(M, N), window

    bug = bug_of(lambda x, window: reference(x, window + 1), reference, inputs, count=30)
    assert bug.title.startswith("x float32[1, 9]") and bug.dependence.endswith("changes with `x[0, 8]`, and should not")


def test_a_padded_area_names_both_of_its_axes():
    def kernel(x):
        count = -(-x[0].numel() // 32) * 32
        return x.flatten(1).sum(1) / count

    def inputs(B=2, H=8, W=12):
        return (torch.randn(B, H, W),)

    bug = bug_of(kernel, lambda x: x.mean((1, 2)), inputs, count=30)
    assert bug.triggers == ["shape"] and "`H` or `W` padded by zeros to 32" in bug.proof


def test_a_result_is_freed_before_the_next_call_poisons_free_memory():
    results, are_freed = [], []

    def kernel(x):
        results.append(weakref.ref(array := x.numpy() * 2))
        return torch.from_numpy(array)

    def poison(*_):
        are_freed.extend(own() is None for own in results)

    with mock.patch("specchk._launch.poison_free_memory", poison):
        specchk.assert_correct(kernel, double, matrix, count=5)
    assert are_freed and all(are_freed)


def test_a_failure_that_comes_and_goes_is_a_race():
    chance = random.Random(0)
    bug = bug_of(lambda x: x * 2 + (chance.random() < 0.4), double, matrix, **only("repeats"))
    assert bug.triggers[0] == "race" and not {"shape", "long_axis"} & set(bug.triggers)


def test_a_failure_on_the_first_call_of_each_shape_is_put_down_to_state():
    tuned = set()

    def kernel(x):
        is_new = x.shape not in tuned
        tuned.add(x.shape)
        return x * 2 + is_new

    assert bug_of(kernel, double, matrix, **only()).triggers == ["state"]


def test_a_stride_that_leads_only_into_gaps_is_proved_and_repeated():
    def kernel(x):
        return (x.as_strided(x.shape, (x.shape[1], 1)) if x.stride(0) > x.shape[1] and x.stride(1) == 1 else x).sum(-1)

    bug = bug_of(kernel, lambda x: x.sum(-1), matrix, **only("layouts"))
    assert bug.triggers == ["layout"] and "`x` read with strides" in bug.proof
    with pytest.raises(AssertionError, match="not close"):
        exec(bug.script, {"torch": torch, "kernel": kernel, "reference": lambda x: x.sum(-1)})  # noqa: S102


def test_the_proof_of_an_ignored_stride():
    assert "`x` read with strides" in bug_of(ignores_strides, double, matrix, **only("layouts")).proof


def test_an_ignored_choice_is_the_trigger():
    def inputs(length=6, factor=[2.0, 3.0]):  # noqa: B006
        return torch.randn(length), factor

    bug = bug_of(lambda x, factor: x * 2, lambda x, factor: x * factor, inputs, count=12)
    assert bug.triggers[0] == "attribute" and bug.attrs == {"factor": 3.0}


def test_the_proof_of_an_unmasked_tail():
    def kernel(x):
        return softmax(F.pad(x, (0, -x.shape[1] % 8)))[:, : x.shape[1]]

    bug = bug_of(kernel, softmax, lambda columns=8: matrix(2, columns), count=8)
    assert bug.triggers[0] == "shape" and "padded by zeros to 8" in bug.proof


def test_any_value_that_is_not_finite_stands_for_another():
    assert not reasons(lambda x: x * 2 + x * 0, double, matrix, **only("non_finite"))


def test_a_nan_may_not_spread_to_other_rows():
    assert reasons(lambda x: x * 2 + x.sum() * 0, double, matrix, **only("non_finite")) == {"nonfinite_mismatch"}


def test_a_fully_masked_row_may_give_zeros():
    def kernel(x):
        return torch.where(x.isneginf().all(-1, keepdim=True), 0, softmax(x))

    assert not reasons(kernel, softmax, matrix, **only("non_finite"))


def test_a_nan_that_comes_only_from_a_zero_factor_may_be_left_out():
    def running_sum(x):
        return x @ torch.ones(x.shape[1], x.shape[1]).triu()

    assert not reasons(lambda x: x.cumsum(1), running_sum, matrix, **only("non_finite"))


def test_compiled_code_runs_in_every_call():
    compilations, runs, calls = [], [], []

    def backend(graph, _):
        compilations.append(graph)
        return lambda *args: runs.append(1) or graph(*args)

    compiled = torch.compile(double, backend=backend, dynamic=False)
    specchk.assert_correct(lambda x: calls.append(1) or compiled(x), lambda x: x + x, matrix, count=14)
    assert len(compilations) > 8 and len(runs) == len(calls)


def test_the_allocations_of_a_custom_operator_are_poisoned():
    @torch.library.custom_op("specchk_tests::double", mutates_args=())
    def operator(x: torch.Tensor, start_empty: bool) -> torch.Tensor:
        return (torch.empty if start_empty else torch.zeros)(x.shape).add_(x, alpha=2)

    def reference(x, start_empty):
        return x * 2

    specchk.assert_correct(operator, reference, (*matrix(), False), **only("memory", "layouts"))
    assert bug_of(operator, reference, (*matrix(), True), **only("memory")).triggers[0] == "uninitialised"


@pytest.mark.parametrize(("make", "probe"), [(lambda: ignores_strides, "layouts"), (caching, "repeats")])
def test_a_kept_case_fails_again(make, probe):
    bug_of(make(), double, matrix, keep="kept", **only(probe))
    again = specchk.run(double, make(), inputs=matrix, cases="kept", shrink=False)
    assert again.verdict == "fail" and len(again.outputs) == 1
    specchk.assert_correct(double, double, matrix, cases="kept")


def wrong_backward(x):
    return x.detach() + x


@pytest.mark.parametrize(
    ("kernel", "inputs", "probe"),
    [
        (ignores_strides, matrix, "layouts"),
        (hides_nan, matrix, "non_finite"),
        (wrong_backward, with_gradient, "gradients"),
    ],
)
def test_the_script_fails_for_this_kernel_and_not_for_a_right_one(kernel, inputs, probe):
    script = bug_of(kernel, double, inputs, **only(probe)).script
    with pytest.raises(AssertionError, match="not close"):
        exec(script, {"torch": torch, "double": double, kernel.__name__: kernel})  # noqa: S102
    exec(script, {"torch": torch, "double": double, kernel.__name__: double})  # noqa: S102


def test_every_repeat_of_the_dense_call_is_checked(monkeypatch):
    monkeypatch.setattr("specchk._torch.tiles.free_bytes", lambda device: 1 << 30)
    monkeypatch.setattr("specchk._torch.tiles.ELEMENTS", 50_000)

    def kernel(x):
        y = (x * 2).contiguous()
        y.view(-1)[40_000:40_001] += 1
        return y

    assert max(x.numel() for (x,) in calls_of(double, matrix, **only("huge"))) >= 50_000
    assert bug_of(kernel, double, matrix, **only("huge")).triggers[0] == "huge"
    monkeypatch.setattr("specchk._torch.tiles.free_bytes", lambda device: 1000)
    assert not reasons(kernel, double, matrix, **only("huge"))


def test_the_example_is_the_first_call():
    shapes = []
    specchk.assert_correct(lambda x: shapes.append(x.shape) or x * 2, lambda x: x * 2, (torch.randn(4, 6),), count=6)
    assert shapes[0] == (4, 6) and len(set(shapes)) > 1


def doubling(backward):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, upstream):
            return backward(upstream)

    return Double.apply


def test_a_gradient_of_the_wrong_shape_is_no_refusal():
    kernel = doubling(lambda g: (g * 2)[:, : g.shape[1] // 8 * 8])
    report = specchk.run(lambda x: x * 2, kernel, inputs=(torch.randn(4, 8, requires_grad=True),), count=8)
    assert "crashed" in {output.reason for output in report.outputs} and not report.coverage["shapes"]["refused"]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_gradients_are_checked_where_they_are_turned_off(mode):
    inputs = torch.randn(4, 8, requires_grad=True), torch.arange(8)
    with mode():
        reports = [
            specchk.run(
                lambda x, n: x * 2 + n, lambda x, n, k=k: doubling(lambda g: g * k)(x) + n, inputs=inputs, count=3
            )
            for k in (2, 3)
        ]
    assert [report.verdict for report in reports] == ["pass", "fail"]


def test_any_subgradient_passes_where_infinities_tie():
    inputs = (torch.randn(4, 32, requires_grad=True),)
    specchk.assert_correct(lambda x: x.max(-1).values, lambda x: x.amax(-1), inputs, filter="*/non_finite_*")


def test_an_integer_that_is_made_from_an_infinity_may_be_anything():
    kernel, inputs = lambda x: x.nan_to_num(7, 7, 7).int(), (torch.randn(4, 6),)
    specchk.assert_correct(kernel, lambda x: x.int(), inputs, filter="*/non_finite_*")


def test_an_ignored_choice_is_proved_although_one_element_fails():
    def inputs(length=6, factor=[2.0, 3.0]):  # noqa: B006
        return torch.randn(length), factor

    report = specchk.run(lambda x, factor: x * factor, lambda x, factor: x * 2, inputs=inputs, count=12)
    assert "with factor=2, although the call has factor=3" in report.shrunk[0].proof


def test_rounding_is_not_taken_for_an_unmasked_tail():
    kernel, inputs = lambda x: x - x.logsumexp(-1, keepdim=True), (torch.randn(4, 32),)
    report = specchk.run(lambda x: x.log_softmax(-1), kernel, inputs=inputs, filter="*/special_values_*")
    assert report.shrunk[0].triggers[0] == "special_value" and not (
        report.shrunk[0].proof or report.shrunk[0].dependence
    )


def test_fused_attention_passes_with_its_gradients():
    def plain(q, k, v):
        hidden = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).triu(1)
        return (q @ k.mT / q.shape[-1] ** 0.5).masked_fill(hidden, -torch.inf).softmax(-1) @ v

    def fused(q, k, v):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    def inputs(L=5, D=8):
        return tuple(torch.randn(2, 3, L, D, requires_grad=True) for _ in "qkv")

    specchk.assert_correct(fused, plain, inputs, filter=["*/example", "*/special_values_*"])
    # With two keys, the terms of a gradient nearly cancel in many rows.
    narrow = tuple(torch.randn(64, 1, 2, 128, dtype=torch.float16, requires_grad=True) for _ in "qkv")
    specchk.assert_correct(fused, lambda *all: plain(*(x.float() for x in all)).half(), narrow, count=1)


def test_the_stride_of_an_axis_of_size_1_is_tried():
    def kernel(x):
        x = x.contiguous()
        return x * (x.stride(0) / x.shape[1])

    report = specchk.run(torch.clone, kernel, inputs=(torch.randn(4, 6),), filter="*/layouts_*")
    assert report.shrunk[0].triggers[0] == "layout" and report.shrunk[0].inputs["x"]["shape"][0] == 1


def test_a_crash_while_the_sizes_are_learned_is_a_failure():
    calls = []

    def kernel(x):
        calls.append(x.shape)
        return [x * 2][len(calls) == 3]

    report = specchk.run(double, kernel, inputs=matrix(), count=3, shrink=False)
    assert [(own.case, own.reason) for own in report.outputs if own.verdict == "fail"] == [("kernel/sizes", "crashed")]


def test_a_crash_in_the_earlier_call_of_a_case_is_a_failure():
    options = {"filter": "*/repeats_002", "shrink": False}
    last, calls = len(calls_of(double, matrix(), **options)), []

    def kernel(x):
        calls.append(x.shape)
        return [x * 2][len(calls) == last - 1]

    (output,) = specchk.run(double, kernel, inputs=matrix(), **options).outputs
    assert (output.case, output.reason) == ("kernel/repeats_002", "crashed")


def test_a_call_that_was_taken_may_not_be_refused_when_it_comes_again():
    seen = set()

    def kernel(x):
        assert float(x.sum()) not in seen
        seen.add(float(x.sum()))
        return x * 2

    assert specchk.run(double, kernel, inputs=matrix(), filter="*/repeats_001", shrink=False).verdict == "fail"


def test_keys_that_are_no_plain_names_stay_apart():
    report = specchk.run(lambda x: {"é": x, "è": -x}, lambda x: {"é": x * 0, "è": -x}, inputs=matrix(), count=1)
    assert [own.verdict for own in report.outputs] == ["fail", "pass"]


def test_tensors_in_an_unknown_object_are_refused():
    def boxed(x):
        return x * 2, types.SimpleNamespace(y=x + 1)

    with pytest.raises(specchk.Error, match="returns a SimpleNamespace"):
        specchk.run(boxed, boxed, inputs=matrix())


def test_the_largest_value_of_a_long_row_may_have_either_sign():
    x = torch.randn(4, 64).clamp(-2, 2)
    x[0, 0] = 3
    assert any(own.min() < -2.5 for (own,) in calls_of(double, (x,), **only("sweep")))


def test_axes_of_size_2_do_not_part_where_the_reference_takes_only_a_smaller_one():
    inputs = torch.randn(2, 50), torch.tensor([[5, 17, 33], [41, 8, 25]])
    calls = calls_of(lambda x, index: x.gather(1, index), inputs, **only("sweep"))
    assert all(len(x) == len(index) for x, index in calls)


def test_a_script_prints_an_error_that_its_assertion_would_pass():
    script = bug_of(lambda x: x * 1e-8, lambda x: x * 2e-8, matrix(), count=1).script
    assert "assert_close" not in script and script.endswith("print(kernel(x), reference(x))")


def test_a_backward_pass_may_not_write_to_its_upstream_gradient():
    kernel = with_backward(double, lambda x, upstream: upstream.mul_(2))
    bug = bug_of(kernel, double, with_gradient, count=4)
    assert bug.triggers[0] == "overwritten_input" and "upstream gradient" in bug.evidence[0].message
    specchk.assert_correct(kernel, double, with_gradient, count=4, may_overwrite="grad_output")


def log_softmax(x, dim):
    wide = x.float() - x.float().amax(dim, keepdim=True)
    return (wide - wide.exp().sum(dim, keepdim=True).log()).to(x.dtype)


@pytest.mark.parametrize("dtypes", [[torch.float16, torch.float32], [torch.float32, torch.bfloat16, torch.float16]])
def test_a_sum_that_overflows_float16_is_found_along_a_chosen_axis(dtypes):
    def inputs(rows=4, columns=6, dim=[-1, 0], dtype=dtypes):  # noqa: B006
        return torch.randn(rows, columns, dtype=dtype), dim

    def kernel(x, dim):
        wide = x.float() - x.float().amax(dim, keepdim=True)
        total = wide.exp().sum(dim, keepdim=True)
        return (wide - total.masked_fill(total.to(x.dtype).isinf(), torch.inf).log()).to(x.dtype)

    assert reasons(kernel, log_softmax, inputs, **only("long_axes")) == {"nonfinite_mismatch"}


def test_a_gradient_may_come_from_a_rounded_logarithm():
    def inputs():
        return (torch.randn(4, 3000, dtype=torch.bfloat16, requires_grad=True),)

    def loss(x):
        return log_softmax(x, -1).mean(-1)

    def with_factor(factor):
        return with_backward(
            loss, lambda x, upstream: upstream[:, None] * (1 / 3000 - factor * log_softmax(x, -1).exp())
        )

    assert not reasons(with_factor(1), loss, inputs)
    assert reasons(with_factor(1.5), loss, inputs)


def test_a_tile_that_is_masked_throughout_is_tried():
    def inputs(rows=4, columns=16):
        return torch.randn(rows, columns), torch.randn(rows, columns)

    def reference(x, bias):
        return (x + bias).logsumexp(-1)

    def kernel(x, bias):
        top = (x + bias)[:, :256].amax(-1)
        has_only_a_first_tile_masked = top.isinf() & (x + bias).amax(-1).isfinite()
        return reference(x, bias).masked_fill(has_only_a_first_tile_masked, torch.nan)

    assert reasons(kernel, reference, inputs, **only("non_finite")) == {"nonfinite_mismatch"}


def test_other_algebra_passes_where_the_reference_is_exact_by_chance():
    low, high, weight = 1e-3 * torch.rand(3, 4096)
    low[:1000] = high[:1000] = 1 + torch.rand(1000)
    inputs = (low, high, 1e3 * weight)

    def reference(low, high, weight):
        return low + weight * (high - low)

    specchk.assert_close((1 - inputs[2]) * low + inputs[2] * high, reference=reference, inputs=inputs)


def test_a_random_flag_that_decides_a_failure_is_named_and_no_size_is():
    def inputs(rows=4, columns=16):
        return torch.randn(rows, columns), torch.randn(rows, columns), torch.rand(rows) < 0.5

    def reference(x, state, is_kept):
        return x + state * is_kept[:, None]

    bug = bug_of(lambda x, state, is_kept: x + state, reference, inputs, count=8)
    assert "`is_kept` is [false" in bug.evidence[0].message and "shape" not in bug.triggers


def test_a_transposed_convolution_sums_over_its_input_channels():
    x, w = torch.rand(1, 30000, 1) + 1, torch.rand(30000, 1, 4)
    in_order = torch.from_numpy((x[0, :, :, None] * w).numpy().cumsum(0)[-1:])
    specchk.assert_close(in_order, reference=F.conv_transpose1d, inputs=(x, w))


@pytest.mark.parametrize(("columns", "kept"), [(129, 129), (28, 1)])
def test_a_gradient_may_come_from_rounded_log_probabilities(columns, kept):
    """So does that of PyTorch's `log_softmax` on a GPU."""

    def plain(x):
        shifted = x.float() - x.float().amax(-1, keepdim=True)
        return (shifted - shifted.exp().sum(-1, keepdim=True).log()).to(x.dtype)

    def with_factor(factor):
        def gradient(x, upstream):
            return (upstream.float() - factor * plain(x).float().exp() * upstream.float().sum(-1, keepdim=True)).to(
                x.dtype
            )

        return with_backward(plain, gradient)

    def inputs():
        return (torch.randn(5, columns, dtype=torch.bfloat16, requires_grad=True),)

    def loss(function):
        return lambda x: function(x)[:, :kept]

    assert not reasons(loss(with_factor(1)), loss(plain), inputs, **only("special_values"))
    assert reasons(loss(with_factor(1.5)), loss(plain), inputs, **only("special_values"))


@pytest.mark.parametrize(("status", "reason"), [("NOT_SUPPORTED", "refused"), ("EXECUTION_FAILED", "crashed")])
def test_a_library_that_does_not_support_a_call_has_refused_it(status, reason):
    def kernel(x):
        if len(x) != 4:
            raise RuntimeError(f"CUDA error: CUBLAS_STATUS_{status} when calling cublasLtMatmul")
        return x * 2

    report = specchk.run(double, kernel, inputs=matrix, count=8, shrink=False)
    assert {own.reason for own in report.outputs if own.verdict != "pass"} == {reason}


def test_a_fifth_size_is_tried_past_the_range_of_float16():
    def inputs(A=2, B=2, C=2, D=2, E=2):
        return (torch.randn(A, B, C, D, E),)

    assert any(x.shape[4] == 70_001 for (x,) in calls_of(double, inputs, **only("long_axes")))


def test_the_tiny_elements_of_a_gradient_may_not_be_half_wrong():
    def gradient(x, upstream):
        return upstream * x.exp() * torch.where(x < x.max() - 20, 1.5, 1).to(x.dtype)

    inputs = (torch.randn(8, 64, dtype=torch.bfloat16, requires_grad=True),)
    assert reasons(with_backward(torch.exp, gradient), torch.exp, inputs, **only("special_values"))


def test_a_negative_gradient_is_not_taken_for_terms_that_cancel():
    def pool(x):
        return torch.nn.functional.adaptive_avg_pool2d(x, (2, 3))

    def kernel(x):
        x = x.view_as(x)
        x.register_hook(torch.relu)
        return pool(x)

    report = specchk.run(pool, kernel, inputs=(torch.randn(1, 2, 5, 7, requires_grad=True),), count=1, shrink=False)
    assert {own.name: own.verdict for own in report.outputs} == {"output": "pass", "x.grad": "fail"}
