import collections
import dataclasses
from pathlib import Path

import numpy as np
import pytest
import specchk

torch = pytest.importorskip("torch")

Stats = collections.namedtuple("Stats", ["step", "loss"])
DTYPES = """bool uint8 int8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64 complex32 complex64
    complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"""


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("name", DTYPES.split())
def test_a_tensor_is_read_as_its_saved_file_is(name):
    tensor = torch.tensor([[1.0, 2, 4], [0.5, 0, 8]]).to(getattr(torch, name))
    for view in [tensor, tensor.T, tensor[1, 1:], tensor[0, 1], tensor[:1].expand(4, 3)]:
        torch.save(view, "view.pt")
        output = specchk.compare(view, "view.pt", standard="binary_equal").outputs[0]
        assert (output.verdict, output.dtype, output.compared) == ("pass", name.replace("m0fnu", "m0"), view.numel())


def test_lazy_bits_gradients_and_other_layouts():
    values = np.array([1 + 2j, 3 - 4j], np.complex64)
    tensor = torch.tensor(values, requires_grad=True)
    specchk.assert_close((tensor.conj(), tensor.conj().imag), (values.conj(), -values.imag))
    specchk.assert_close(torch.eye(3).to_sparse(), np.eye(3))
    pair = torch.tensor([0x21], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    specchk.assert_close(pair, [0.5, 1.0], standard="allclose", rtol=0, atol=0)
    with pytest.raises(specchk.Error, match="meta"):
        specchk.assert_close(torch.ones(2, device="meta"), [1, 1])


def test_a_kernel_gets_tensors_on_its_device(specs):
    seen = set()

    def add(a, b):
        seen.add(a.dtype)
        return a + b

    assert specchk.run(specs / "add.yaml", add, device="cpu", filter="*/sweep_00*").ok and torch.bfloat16 in seen
    with pytest.raises(specchk.Error, match="device"):
        specchk.run(specs / "add.yaml", add, device="cuda:99")


@pytest.mark.parametrize("file", ["dump.npz", "dump.pt"])
def test_a_record_has_each_call_in_order_and_before_later_changes(file):
    relu = torch.nn.ReLU(inplace=True)
    model = torch.nn.Sequential(torch.nn.Identity(), relu, torch.nn.Tanh(), relu)
    with specchk.record(model, file):
        model(torch.tensor([-1.0, 2]))
    y = np.tanh([0.0, 2])
    report = specchk.compare({"model": y, "1#2": y, "2": y, "1": [0.0, 2], "0": [-1.0, 2]}, file, trace=True, rtol=1e-6)
    assert report.ok and [output.name for output in report.outputs] == ["0", "1", "2", "1#2", "model"]
    with pytest.raises(ZeroDivisionError), specchk.record(model, file):
        model(torch.ones(1)), 1 / 0
    assert not list(Path().iterdir()) and not relu._forward_hooks


def test_the_tensors_of_a_dataclass_are_recorded():
    result = dataclasses.make_dataclass("Result", ["logits", "note"])
    model = torch.nn.Identity()
    with specchk.record(model, "dump.npz"):
        model(result(torch.ones(2), "text"))
    assert list(np.load("dump.npz")) == ["model:logits"]


def test_a_named_tuple_of_numbers_is_compared():
    for file, loss in [("out.pt", 2.0), ("golden.pt", 3.0)]:
        torch.save({"y": torch.arange(3.0), "stats": Stats(1.0, loss)}, file)
    assert [output.name for output in specchk.compare("out.pt", "golden.pt").outputs if output.reason] == ["stats.1"]


def test_a_tensor_that_had_to_be_copied_is_still_not_its_own_golden():
    values = torch.randn(4, 8, dtype=torch.complex64)
    specchk.assert_close(values.conj(), values.clone().conj())
    with pytest.raises(specchk.Error, match="shares memory"):
        specchk.assert_close(values.conj(), values.conj())
