"""What a report says about a failure, beside its verdict."""

import random

import pytest
import specchk

torch = pytest.importorskip("torch")
F = torch.nn.functional


def failure(kernel, reference, inputs, count=40, **options):
    report = specchk.run(reference, kernel, inputs=inputs, count=count, **options)
    assert report.verdict == "fail"
    return report.shrunk[0], str(report)


def test_a_size_that_does_not_divide_another_is_named_with_it():
    def inputs(W=32, OW=8):
        return torch.randn(2, W), OW

    bug, _ = failure(
        lambda x, size: F.adaptive_avg_pool1d(x, size) + bool(x.shape[1] % size), F.adaptive_avg_pool1d, inputs
    )
    assert bug.evidence[0].message.startswith("fails when `W` is not a multiple of `OW`: it fails at (3, 6)")
    assert "OW=" in bug.title


def test_odd_and_even_sizes_are_not_taken_for_a_relation():
    bug, _ = failure(lambda x: x + (len(x) + x.shape[1]) % 2, lambda x: x + 0, lambda H=8, W=8: (torch.randn(H, W),))
    assert not any("differs from" in own.message for own in bug.evidence)


def test_the_larger_sizes_that_fail_tell_a_threshold_from_a_remainder():
    def message(is_wrong):
        bug, _ = failure(lambda x: x + is_wrong(len(x)), lambda x: x + 0, lambda N=16: (torch.randn(N),))
        return bug.evidence[0].message

    assert message(lambda size: size > 32).startswith("fails when `N` is 33, 34, 48, 64, 65 or 96,")
    assert message(lambda size: size > 32 and size % 32 > 0).startswith("fails when `N` is 33, 34, 48 or 65,")


def test_every_choice_that_a_failure_needs_is_named():
    def inputs(N=8, scale=[1.0, 3.0], unused=["a", "b"], is_shifted=[False, True]):  # noqa: B006
        return torch.randn(N), scale, unused, is_shifted

    bug, _ = failure(lambda x, s, _, shift: x * s + shift * s, lambda x, s, _, shift: x * s + shift, inputs)
    assert "with scale=3 and is_shifted=true together" in bug.evidence[0].message


@pytest.mark.parametrize(
    ("kernel", "found"),
    [
        (lambda x, w: x * w[0], "`output[1]` should change with `w[1]`, and changes with `w[0]` instead"),
        (lambda x, w: x * w + F.pad(w[:-1], (1, 0)), "`output[1]` changes with `w[0]`, and should not"),
        (
            lambda x, w: x * F.pad(w[:1], (0, len(w) - 1), value=3),
            "`output[1]` should change with `w[1]`, and does not",
        ),
        # It uses the right elements, so there is nothing to say.
        (lambda x, w: x * w * (1 + (len(x) > 1) * x.sin()), None),
    ],
)
def test_the_elements_that_a_wrong_one_is_made_from(kernel, found):
    bug, text = failure(kernel, torch.mul, lambda N=8: (torch.randn(N), torch.randn(N)))
    assert (bug.proof, bug.dependence) == (None, found and f"on these inputs, {found}")
    assert (found or "") in text


def test_a_value_in_the_wrong_place_is_pointed_out():
    assert ", which is at [" in failure(lambda x: x.flip(0) * 2, lambda x: x * 2, lambda N=8: (torch.randn(N),))[1]


@pytest.mark.parametrize(("error", "is_small"), [(1e-3, True), (1.0, False)])
def test_small_errors_that_come_and_go_are_not_put_down_to_a_race(error, is_small):
    chance = random.Random(0)

    def kernel(x):
        return x * (2 + error * (chance.random() < 0.5))

    bug, text = failure(kernel, lambda x: x * 2, lambda N=128: (torch.randn(N),))
    assert bug.triggers[0] == "race"
    assert ("atomic additions" in text, "every error of the run is small" in text) == (is_small, is_small)
    assert ("suspect a race" in text) != is_small


def test_calls_that_may_break_a_device_are_left_out_after_a_failure(monkeypatch):
    def huge_calls(kernel):
        own = specchk.run(torch.neg, kernel, inputs=lambda M=4, N=6: (torch.randn(M, N),), shrink=False).coverage[
            "huge"
        ]
        return own.get("pass", 0) + own.get("fail", 0)

    assert huge_calls(lambda x: -x + (x.shape[1] == 1)) > 0
    monkeypatch.setattr("specchk._launch.Launcher.uses_a_device", lambda _: True)
    assert huge_calls(torch.neg) > 0
    assert huge_calls(lambda x: -x + (x.shape[1] == 1)) == 0


def test_the_axes_whose_offset_is_missing_are_named():
    def inputs(batch=2, heads=3, length=8):
        return (torch.randn(batch, heads, length),)

    bug, _ = failure(lambda x: x + x[:1, :1], lambda x: x + x, inputs)
    assert bug.triggers == ["any"] and bug.evidence[0].message.endswith("is above 1, and passes when only `length` is")
    assert "`batch`" in bug.evidence[0].message and "`heads`" in bug.evidence[0].message


def test_special_values_are_not_blamed_for_a_failure_that_any_values_have_now_and_then():
    def kernel(x):
        return -x * (1 + (x.flatten()[:1].frexp().mantissa.abs() > 0.9))

    for seed in range(3):
        _, text = failure(kernel, torch.neg, lambda M=4, N=8: (torch.randn(M, N),), count=None, seed=seed)
        assert "passes with ordinary values" not in text.split("it also fails")[0], text


def test_a_stride_that_leads_out_of_a_storage_is_no_refusal():
    def kernel(x):
        return -(x.as_strided(x.shape, (x.shape[1], 1)) if 0 in x.stride() else x)

    report = specchk.run(torch.neg, kernel, inputs=(torch.randn(4, 6),), filter="*/layouts_*", shrink=False)
    assert "crashed" in {own.reason for own in report.outputs}


def test_a_broken_device_ends_the_run_and_no_other_call_is_blamed(monkeypatch):
    is_broken = []
    monkeypatch.setattr("specchk._launch._has_broken_its_device", lambda: bool(is_broken))

    def kernel(x):
        if is_broken or x.storage_offset() == 1:
            is_broken.append(True)
            raise RuntimeError("CUDA error: misaligned address")
        return -x

    bug, text = failure(kernel, torch.neg, lambda M=4, N=8: (torch.randn(M, N),), count=None)
    assert len(is_broken) == 1 and "at storage offset 1" in bug.title
    assert "broke its device, so it could not be called again" in text and "ordinary" not in text


def test_a_wrong_answer_just_before_the_device_breaks_is_kept(monkeypatch):
    calls = []
    monkeypatch.setattr("specchk._launch._has_broken_its_device", lambda: len(calls) > 20)

    def kernel(x):
        calls.append(x)
        if len(calls) > 20:
            raise RuntimeError("CUDA error: misaligned address")
        return x * 5 if len(calls) == 20 else -x

    report = specchk.run(torch.neg, kernel, inputs=lambda M=4, N=8: (torch.randn(M, N),))
    assert [own.reason for own in report.outputs if own.verdict == "fail"] == ["tolerance_exceeded", "crashed"]


def test_a_mask_does_not_make_other_errors_small():
    def masked(x):
        return x.masked_fill(torch.arange(len(x)) % 2 == 1, -1e9)

    assert "is small" not in failure(lambda x: masked(-x), masked, lambda N=128: (torch.randn(N),))[1]


def test_a_relation_that_the_run_refutes_is_not_stated():
    def kernel(x):
        return x + (len(x) > x.shape[1] and len(x) <= 64)

    assert "greater than" not in failure(kernel, lambda x: x + 0, lambda M=80, N=8: (torch.randn(M, N),))[1]


def test_a_relation_is_found_although_one_side_of_it_is_refused():
    def kernel(q, k):
        assert len(q) <= len(k)
        return q + k[0] + (len(q) < len(k))

    bug, _ = failure(kernel, lambda q, k: q + k[0], lambda Q=8, K=8: (torch.randn(Q), torch.randn(K)))
    assert "`K`" in bug.evidence[0].message and "`Q`" in bug.evidence[0].message


def test_a_size_that_is_an_argument_is_shown_although_an_axis_is_as_long():
    bug, _ = failure(lambda x, step: x + 1, lambda x, step: x + 0 * step, lambda N=2, step=2: (torch.randn(N), step))
    assert bug.title == "x float32[1], step=1"


def test_no_proof_gives_the_reference_an_index_outside_its_range():
    seen = []

    def reference(table, ids):
        seen.append((int(ids.min()), int(ids.max()), len(table)))
        return table[ids]

    def inputs(N=16, M=32):
        return torch.randn(N, 8), torch.randint(N, (M,))

    failure(lambda table, ids: table[ids].sin(), reference, inputs, count=4, skip=["special_values"])
    assert len(seen) > 20 and all(0 <= least and greatest < size for least, greatest, size in seen)


def test_a_report_with_experiments_makes_no_guess():
    def kernel(x):
        return F.pad(-x[:, : x.shape[1] // 8 * 8], (0, x.shape[1] % 8))

    _, text = failure(kernel, torch.neg, lambda M=16, N=64: (torch.randn(M, N),))
    assert "is all 0" in text and "as if" not in text


def test_a_proof_that_fits_only_the_smallest_case_is_not_given():
    def kernel(x, power):
        return x**2 if len(x) <= 2 else x**power + (power == 3)

    def inputs(N=8, power=[2, 3]):  # noqa: B006
        return torch.randn(N, 2), power

    bug, text = failure(kernel, torch.pow, inputs)
    assert bug.title == "x float32[1, 2], power=3" and "power=2, although" not in text


def test_each_kind_of_special_value_that_fails_is_named():
    bug, _ = failure(lambda x: x.clamp(-50, 50), torch.clone, lambda N=32: (torch.randn(4, N),), count=None)
    assert all(words in bug.evidence[0].message for words in ["very negative values", "a large mean"])


def test_a_choice_that_passes_only_in_the_smallest_case_is_qualified():
    def inputs(N=16, step=[2, 1]):  # noqa: B006
        return torch.randn(N), step

    _, text = failure(lambda x, step: x + (len(x) * step > 2048), lambda x, _: x + 0, inputs, count=None)
    assert "passes with step=1 in the case below; other cases fail with step=1 too" in text


def test_a_size_that_does_not_decide_alone_comes_with_a_case_that_shows_it():
    def kernel(x):
        return x + (len(x) > 1 and x.shape[1] % 4 > 0)

    bug, _ = failure(kernel, lambda x: x + 0, lambda B=2, N=16: (torch.randn(B, N),))
    assert bug.evidence[0].message.endswith("when it is 16; other sizes matter too, since it passes at x float32[1, 1]")


def test_a_rare_failure_gets_no_boundary_between_sizes():
    def kernel(x):
        return -x + (x.abs() > 3.3)

    for seed in range(3):
        _, text = failure(kernel, torch.neg, lambda N=512: (torch.randn(N),), seed=seed)
        assert "`N` is" not in text.split("it also fails")[0], text


def test_an_element_that_a_relu_hides_is_not_called_needless():
    def inputs(N=4):
        return torch.randn(N, 2), torch.randn(N, 2)

    for seed in range(4):
        _, text = failure(lambda x, w: (x.abs() * w).sum(1), lambda x, w: (x.relu() * w).sum(1), inputs, seed=seed)
        assert "and should not" not in text and "instead" not in text, text


def test_the_lines_that_repeat_a_failure_keep_the_stride_of_an_axis_of_size_1():
    def kernel(x):
        return -x + (x.is_contiguous() and x.stride() != torch.empty(x.shape).stride())

    bug, _ = failure(kernel, lambda x: -x, lambda M=4, N=8: (torch.randn(M, 1, N),), count=None)
    with pytest.raises(AssertionError):
        exec(bug.script, {"torch": torch, "kernel": kernel, "reference": torch.neg})  # noqa: S102


def test_a_size_that_pads_no_tensor_is_not_said_to_be_padded():
    def inputs(M=4, N=16):
        return torch.randn(M, -(-N // 32) * 32), N

    assert "padded" not in failure(lambda x, _: x.sum(1), lambda x, count: x[:, :count].sum(1), inputs)[1]


def test_inputs_that_draw_their_own_sizes_are_never_mixed():
    def inputs(B=3, L=6, D=4):
        ends = torch.randint(1, L + 1, (B,)).cumsum(0)
        return torch.randn(int(ends[-1]), D), ends

    def sums(x, ends, most=None):
        return torch.stack([part[:most].sum(0) for part in x.tensor_split(ends[:-1])])

    def kernel(x, ends):
        fits.append(len(x) == ends[-1])
        return sums(x, ends, 2)

    fits = []
    for seed in range(4):
        failure(kernel, sums, inputs, count=20, seed=seed)
    assert all(fits)


def test_a_maximum_that_starts_at_zero_is_not_put_down_to_padding_alone():
    bug, _ = failure(lambda x: x.amax(-1).clamp(min=0), lambda x: x.amax(-1), lambda M=8, N=6: (torch.randn(M, N),))
    assert bug.proof.endswith("or as a starting value")
