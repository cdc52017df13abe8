"""A reference's steps are replayed in place of calling it. That must save calls, and must change no report."""

import ctypes
import gc
import weakref
from unittest import mock

import numpy as np
import pytest
import specchk

torch = pytest.importorskip("torch")
F = torch.nn.functional

# These have many cases of the same shapes.
PROBES = {"filter": ["*/example", "*/special_values_*", "*/non_finite_*"], "shrink": False}


def matrix(rows=4, columns=6):
    return (torch.randn(rows, columns),)


def layer(rows=4, columns=6, dtype=[torch.bfloat16, torch.float32]):  # noqa: B006
    return tuple(torch.randn(shape, dtype=dtype, requires_grad=True) for shape in [(rows, columns), (columns, 3)])


def layer_in_float32(x, w):
    return F.gelu(x.float() @ w.float()).log_softmax(-1).to(x.dtype)


def largest_two(x, w):
    return (x @ w).topk(2)


def positive_part(x, w):
    return x[x > 0].sum() * w


@pytest.mark.parametrize(
    ("reference", "kernel"),
    [
        (layer_in_float32, lambda x, w: F.gelu(x @ w).log_softmax(-1)),
        (layer_in_float32, lambda x, w: F.gelu(x @ w, approximate="tanh").log_softmax(-1)),
        (largest_two, largest_two),
        (positive_part, positive_part),
    ],
)
def test_a_replay_gives_the_same_report_with_fewer_calls(reference, kernel):
    def run():
        counted = mock.Mock(side_effect=reference)
        report = specchk.run(lambda x, w: counted(x, w), kernel, inputs=layer, **PROBES)
        return counted.call_count, report.to_dict()["outputs"]

    calls, outputs = run()
    with mock.patch("specchk._torch.mode.MAX_RECORDED", 0):
        all_calls, right_outputs = run()
    assert outputs == right_outputs and calls < all_calls


def through_a_list(x):
    return x * 0.5 if max((x.abs().flatten() > 500).tolist()) else x * 2


def through_numpy(x):
    return x * 0.5 if np.any((x.abs() > 500).numpy()) else x * 2


def through_a_number(x):
    return x * 0.5 if (x.abs() > 500).any() else x * 2


def through_a_literal(x):
    return x * (2 - 1.5 * torch.tensor([(x.abs() > 500).any()]))


def through_a_split(x):
    return torch.cat(
        [own * factor for own, factor in zip(x.tensor_split((x.abs() > 500).any().long()[None]), [0.5, 2])]
    )


def through_a_pointer(x):
    copy = torch.zeros(x.shape)
    ctypes.memmove(copy.data_ptr(), x.contiguous().data_ptr(), x.nbytes)
    return copy * 2


@pytest.mark.parametrize(
    "reference",
    [through_a_list, through_numpy, through_a_number, through_a_literal, through_a_split, through_a_pointer],
)
def test_a_reference_that_reads_values_itself_is_called_for_each_case(reference):
    assert specchk.run(reference, reference, inputs=matrix, **PROBES).ok
    if reference is not through_a_pointer:
        assert not specchk.run(reference, lambda x: x * 2, inputs=matrix, **PROBES).ok


def test_a_choice_that_reads_values_is_not_covered_by_one_that_does_not():
    def reference(x, is_careful):
        is_finite = x.isfinite().all()
        return x * (0.5 if is_careful and not is_finite.tolist() else 2.0)

    def inputs(rows=4, columns=6, is_careful=[False, True]):  # noqa: B006
        return torch.randn(rows, columns), is_careful

    assert not specchk.run(reference, lambda x, is_careful: x * 2, inputs=inputs, **PROBES).ok


def test_a_kernel_gets_the_same_random_numbers_in_every_run():
    def draws():
        drawn = []
        specchk.run(lambda x: x * 2, lambda x: (drawn.append(torch.rand(()).item()), x * 2)[1], inputs=matrix, **PROBES)
        return drawn

    first = draws()
    assert first == draws() and len(set(first)) == len(first)


def test_the_records_of_a_check_are_freed_when_it_ends():
    made = []

    def reference(x):
        made.append(weakref.ref(doubled := x * 2))
        return doubled + 1

    gc.disable()
    try:
        specchk.assert_correct(lambda x: x * 2 + 1, reference, (torch.randn(4, 8),), count=10)
        assert made and not any(own() is not None for own in made)
    finally:
        gc.enable()
