"""A PyTorch function as the reference of `compare` and `assert_close`."""

import itertools
import subprocess
import sys

import pytest
import specchk

torch = pytest.importorskip("torch")
F = torch.nn.functional
COUNT = itertools.count(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def verdict(out, reference, *inputs, **options):
    return specchk.compare(out, reference=reference, inputs=inputs, **options).verdict


def rms_norm(x, w):
    return (x.float() * x.float().square().mean(-1, keepdim=True).add(1e-6).rsqrt() * w).to(x.dtype)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_eager_arithmetic_passes_and_a_small_factor_fails(dtype):
    x, w = torch.randn(32, 256, dtype=dtype), torch.randn(256, dtype=dtype)

    def reference(x, w):
        return F.rms_norm(x, w.shape, w, 1e-6)

    eager = x / ((x * x).mean(-1, keepdim=True) + 1e-6).sqrt() * w
    factor = {torch.float64: 1 + 1e-12, torch.float32: 1 + 1e-5}.get(dtype, 1.01)
    assert (verdict(eager, reference, x, w), verdict(eager * factor, reference, x, w)) == ("pass", "fail")


def test_views_and_writes_in_place_leave_the_users_tensors_alone():
    x, count = torch.randn(8, 6), torch.zeros(())

    def reference(x):
        count.add_(1)
        x.T[::2].mul_(3).exp_()
        y = x.new_empty(0)
        torch.add(x, count, out=y)
        return y

    before, expected = x.clone(), x + 1
    expected[:, ::2] = (x[:, ::2] * 3).exp() + 1
    assert (verdict(expected, reference, x), verdict(x + 1, reference, x)) == ("pass", "fail")
    assert x.equal(before) and count == 0


def test_a_module_keeps_its_buffers_and_takes_keywords():
    module, x = torch.nn.BatchNorm1d(8), torch.randn(64, 8) + 3
    specchk.assert_close(F.batch_norm(x, None, None, training=True), reference=module, inputs={"input": x})
    assert not module.running_mean.any() and module.num_batches_tracked == 0


def test_steps_that_depend_on_the_data():
    def reference(x, lengths):
        sums = [row[:length].sum() for row, length in zip(x, lengths.tolist())]
        return {"sums": torch.stack(sums) / x.abs().max().item(), "positive": x[x > 0]}

    x, lengths = torch.randn(4, 9), torch.tensor([9, 1, 4, 7])
    out = reference(x, lengths)
    assert verdict(out, reference, x, lengths) == "pass"
    assert verdict({**out, "sums": x.sum(1) / x.abs().max()}, reference, x, lengths) == "fail"


def test_every_result_is_owed():
    x = torch.randn(5, 7)
    assert verdict((x.sin(), x.cos()), lambda x: (x.sin(), x.cos()), x) == "pass"
    with pytest.raises((AssertionError, specchk.Error)):
        specchk.assert_close(x.sin(), reference=lambda x: (x.sin(), x.cos()), inputs=(x,))


@pytest.mark.parametrize(
    ("reference", "indices", "expected"),
    [
        (lambda x: x.topk(3).indices, [2, 1, 4], "pass"),
        (lambda x: x.topk(3).indices.int(), [1, 2, 0], "pass"),
        (lambda x: x.topk(3).indices, [1, 1, 0], "fail"),
        (lambda x: x.topk(3).indices, [1, 2, 3], "fail"),
        (lambda x: x.argsort(descending=True)[:3], [2, 1, 4], "pass"),
        (lambda x: x.argsort(descending=True, stable=True)[:3], [2, 1, 4], "fail"),
        (lambda x: x.argmax(0, keepdim=True), [1], "pass"),
        (lambda x: x.argmax(0, keepdim=True), [2], "fail"),
    ],
)
def test_a_tie_is_open_unless_torch_promises_the_first(reference, indices, expected):
    assert verdict(torch.tensor(indices), reference, torch.tensor([3.0, 7, 7, 1, 3])) == expected


def test_a_token_may_go_to_either_of_two_experts_that_nearly_tie():
    x, router, experts = (torch.randn(shape, dtype=torch.bfloat16) for shape in [(600, 64), (64, 8), (8, 16)])

    def reference(x, router, experts):
        return experts[(x @ router).argmax(-1)] * x[:, :16]

    eager, exact = reference(x, router, experts), reference(x.float(), router.float(), experts.float()).bfloat16()
    assert not eager.equal(exact)
    outs = [eager, exact, reference(x, router[:, :7], experts)]
    assert [verdict(out, reference, x, router, experts) for out in outs] == ["pass", "pass", "fail"]


def test_a_setting_is_named_for_less_precision_and_not_for_a_bug():
    a, b = torch.randn(32, 512), torch.randn(512, 32)
    tf32 = [(x.view(torch.int32) & -8192).view(torch.float32) for x in (a, b)]
    report = specchk.compare(tf32[0] @ tf32[1], reference=torch.mm, inputs=(a, b))
    assert report.verdict == "fail" and report.to_dict()["outputs"][0]["causes"][0]["suggested_params"] == {
        "operands": "tf32"
    }
    assert verdict(tf32[0] @ tf32[1], torch.mm, a, b, params={"operands": "tf32"}) == "pass"

    x = torch.randn(64, 1000, dtype=torch.bfloat16)
    for out in [x.softmax(-1) * 1.02, F.pad(x, (0, 40)).softmax(-1)[:, :1000], (x * 1.02).softmax(-1)]:
        report = specchk.compare(out, reference=lambda x: x.softmax(-1), inputs=(x,))
        assert report.verdict == "fail" and "params" not in str(report)


def test_a_changed_input_is_found():
    x, w = torch.randn(16, 64), torch.randn(64)
    report = specchk.compare(rms_norm(x, torch.ones(64)), reference=rms_norm, inputs=(x, w))
    assert report.verdict == "fail" and "the reference with `w` = 1" in str(report)


def test_a_row_that_is_masked_throughout_is_left_out_and_counted():
    x, mask = torch.randn(4, 50), torch.tensor([0, 0, 0, -1e9])[:, None]
    report = specchk.compare((x + mask).softmax(-1), reference=lambda x, m: (x + m).softmax(-1), inputs=(x, mask))
    assert report.ok and 25 < report.to_dict()["outputs"][0]["metrics"]["left_out"] <= 50


def test_a_call_that_needs_much_memory_is_tiled():
    a, b = torch.randn(5, 4096, 2), torch.randn(5, 2, 4096)
    out = torch.stack([(left @ right).amax(-1) for left, right in zip(a.double(), b.double())]).float()
    assert verdict(out, lambda a, b: (a @ b).amax(-1), a, b) == "pass"


@pytest.mark.parametrize(("value", "live"), [(-100, 8), (-1000, 24), (-3e38, 1)])
def test_a_mask_excuses_nothing_in_the_live_elements(value, live):
    x, mask = torch.randn(16, 64, dtype=torch.bfloat16), torch.full((16, 64), value, dtype=torch.bfloat16)
    mask[:, :live] = 0
    assert [verdict(x * own + mask, lambda x, m: x * 0.3 + m, x, mask) for own in (0.3, 0.33)] == ["pass", "fail"]


def test_a_quantised_value_may_not_wrap_round():
    def reference(x):
        return (x.float() / (x.float().abs().amax(-1, True) / 127)).round().to(torch.int8)

    x = torch.randn(64, 128, dtype=torch.bfloat16)
    out = reference(x)
    assert (verdict(out, reference, x), verdict(out.where(out != 127, -128), reference, x)) == ("pass", "fail")


def test_an_element_that_may_be_nan_may_not_be_anything():
    def reference(x):
        return ((x * x).mean(-1) - x.mean(-1) ** 2).abs().sub(1e-9).sqrt()

    x = torch.cat([torch.randn(8, 64), torch.full((8, 64), 1.3) + torch.randn(8, 64) / 5000])
    out = reference(x)
    assert (verdict(out, reference, x), verdict(out.where(out > 0.1, 1e6), reference, x)) == ("pass", "fail")


def test_gradients_are_put_back():
    module, x = torch.nn.Linear(16, 4), torch.randn(32, 16)

    def reference(x):
        module(x).square().sum().backward()
        return module.weight.grad

    assert verdict(2 * module(x).detach().T @ x, reference, x) == "pass" and module.weight.grad is None


def test_an_operator_that_writes_and_also_returns():
    x = torch.randn(5, 9)
    assert (verdict(F.rrelu(x), F.rrelu, x), verdict(F.relu(x), F.rrelu, x)) == ("pass", "fail")


def writes_through_numpy(x):
    y = x * 2
    y.numpy()[0] = 7
    return y + 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reference": F.dropout}, "draws random numbers"),
        ({"reference": lambda x: x @ x}, "raised RuntimeError at .*test_reference.py"),
        ({"reference": lambda x: None}, "returns nothing"),
        ({"reference": lambda x: x.numpy() * 2}, "no torch tensor"),
        ({"reference": writes_through_numpy}, "without PyTorch's operators"),
        ({"reference": lambda x: x + torch.ones(10**6, 10**6).sum()}, "past the limit"),
        ({"reference": lambda x: x + next(COUNT) / 7}, "another result when it is called again"),
        ({"reference": "x * 2"}, "give a PyTorch function"),
        ({"reference": torch.sin, "formula": "x"}, "does not go with"),
        ({"reference": torch.sin, "inputs": None}, "needs `inputs`"),
    ],
)
def test_what_cannot_be_a_reference_is_an_error(options, words):
    with pytest.raises(specchk.Error, match=words):
        specchk.compare(torch.ones(2, 3), **{"inputs": (torch.ones(2, 3),), **options})


def test_the_package_does_not_import_torch():
    code = "import specchk, sys; specchk.assert_close([2.0], formula='x * 2', inputs={'x': [1.0]}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "specchk" in modules and "torch" not in modules
