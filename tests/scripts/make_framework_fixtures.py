"""Regenerate tests/fixtures/torch and tests/fixtures/onnx with the real writers.

Beside each file that can be read lies a .npz of the values that the framework itself gives it.

Needs torch, onnx, numpy and ml_dtypes: python tests/scripts/make_framework_fixtures.py
"""

import argparse
import collections
import shutil
import warnings
import zipfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]

TORCH = Path(__file__).resolve().parents[1] / "fixtures/torch"
ONNX = TORCH.with_name("onnx")

TORCH_DTYPES = """bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64 complex32
    complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"""

Pair = collections.namedtuple("Pair", ["first", "second"])


def widened(array: Array) -> Array:
    is_integer = "int" in array.dtype.name or array.dtype == bool
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.int64 if is_integer else np.float64)


def values_of(value: Any) -> Array:
    tensor = torch.as_tensor(value).detach().resolve_conj().resolve_neg()
    wide = torch.complex128 if tensor.is_complex() else torch.float64 if tensor.is_floating_point() else torch.int64
    array: Array = tensor.to(wide).numpy()
    return array


def save(name: str, saved: Any, expected: dict[str, Any] | None = None, **options: Any) -> None:
    torch.save(saved, TORCH / f"{name}.pt", **options)
    arrays: dict[str, Any] = {key: values_of(value) for key, value in (expected or saved).items()}
    np.savez_compressed(TORCH / f"{name}.npz", **arrays)


def write_torch_dtypes() -> None:
    base = torch.tensor([[1, 2, 4], [8, 0.5, 64], [-2, 0, 96]])
    tensors = {}
    for name in TORCH_DTYPES.split():
        dtype = getattr(torch, name)
        values = torch.complex(base, -base.T) if dtype.is_complex else base if dtype.is_signed else base.abs()
        # A view tells offsets in elements from offsets in bytes.
        tensors[name] = values.to(dtype)[1:]
    save("dtypes", tensors)

    # Every storage is of one width, so that its bytes can be swapped as a big-endian machine would write them.
    save("big_endian", {"real": base.T, "complex": torch.complex(base, -base.T).conj()})
    with zipfile.ZipFile(TORCH / "big_endian.pt") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(TORCH / "big_endian.pt", "w") as archive:
        for name, content in members.items():
            swapped = np.frombuffer(content, "u4").byteswap().tobytes() if "/data/" in name else content
            archive.writestr(zipfile.ZipInfo(name), b"big" if name.endswith("/byteorder") else swapped)
    assert torch.equal(torch.load(TORCH / "big_endian.pt")["real"], base.T)

    codes = torch.arange(0x10, 0xF0, 0x13, dtype=torch.uint8).reshape(3, 4)
    views = {"whole": codes, "rows": codes[1:], "transposed": codes.T, "column": codes[:, 1:2], "scalar": codes[1, 1]}
    expected = {}
    for name, view in views.items():
        nibbles = torch.stack([view & 15, view >> 4], -1).reshape(*view.shape[:-1], -1)
        expected[name] = nibbles.numpy().view(ml_dtypes.float4_e2m1fn).astype(np.float64)
    save("float4", {name: view.view(torch.float4_e2m1fn_x2) for name, view in views.items()}, expected)


def write_torch_views() -> None:
    base = torch.arange(24.0).reshape(2, 3, 4)
    waves = torch.complex(base, 1 - base)
    views = {
        "whole": base,
        "again": base,
        "permuted": base.permute(2, 0, 1),
        "sliced": base[1:, ::2, 1::2],
        "diagonal": base[1].diagonal(),
        "windows": base.flatten().unfold(0, 5, 2),
        "expanded": base[1, :, 2:3].expand(2, 3, 5),
        "scalar": base[1, 2, 3],
        "empty": base[:, 3:],
        "no_storage": torch.zeros(0, 2),
        "conjugate": waves.conj(),
        "negative": waves.conj().imag[1].clone()._neg_view(),
        "both": waves.conj()._neg_view().mT,
        "inverse_fft": torch.fft.ifft(base[0]),
        "imaginary": waves.clone().conj().imag,
    }
    save("views", views)


def write_torch_containers() -> None:
    base = torch.arange(6.0).reshape(2, 3)
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    marked: Any = base + 1
    marked.note = "text"
    parameter: Any = torch.nn.Parameter(base + 2)
    parameter.note = 3
    top = torch.topk(base, 2)
    nested = {
        "z": base,
        "layers": [marked, (None, parameter, torch.nn.Parameter(base + 3))],
        "model": model.state_dict(),
        "by_number": collections.defaultdict(list, {7: base + 4, (1, "a"): base + 5}),
        "top": top,
        "pair": Pair(base + 6, "text"),
        "loss": 0.25,
        "history": [[1, 2], [3, 1 << 40]],
        "ignored": [base.shape, base.device, base.dtype, b"\xff", {1}, 1j, None, [], argparse.Namespace(rate=0.1)],
    }
    expected = {
        "z": base,
        "layers.0": marked,
        "layers.1.1": parameter,
        "layers.1.2": base + 3,
        **{f"model.{name}": tensor for name, tensor in model.state_dict().items()},
        "by_number.7": base + 4,
        "by_number.1.a": base + 5,
        "top.0": top.values,
        "top.1": top.indices,
        "pair.0": base + 6,
        "loss": 0.25,
        "history": nested["history"],
    }
    save("nested", nested, expected)
    save("nested_protocol_5", nested, expected, pickle_protocol=5)
    save("bare", base, {"y": base})
    torch.save({"y": base, "loss": 0.25}, TORCH / "with_loss.pt")
    torch.save(0.25, TORCH / "loss.pt")
    marked.scale = torch.tensor(0.25)
    torch.save({"y": marked}, TORCH / "with_attribute.pt")
    raw_bytes = base.to(torch.float8_e5m2).view(torch.uint8).flatten()
    torch.save({"ttk_raw_bytes": raw_bytes, "ttk_shape": (2, 3)}, TORCH / "ttk_float8_e5m2.pt")
    torch.serialization.set_crc32_options(False)
    save("no_checksums", base, {"y": base})
    torch.serialization.set_crc32_options(True)


def write_torch_refusals() -> None:
    base = torch.arange(6.0).reshape(2, 3)
    refused = {
        "fine": base,
        "sparse": base.to_sparse(),
        "quantized": torch.quantize_per_tensor(base, 1.0, 0, torch.qint8),
        "meta": base.to("meta"),
        "nested": torch.nested.nested_tensor([base, base[1:]]),
        "array": base.numpy(),
        "scalar": np.float32(1),
        "module": torch.nn.Linear(2, 2),
        "namespace": argparse.Namespace(inner=[base]),
        "set": {base},
        "storage": base.clone().untyped_storage(),
        "bits": torch.zeros(2, dtype=torch.uint8).view(torch.bits2x4),
    }
    torch.save(refused, TORCH / "refused.pt")
    torch.save(base, TORCH / "legacy.pt", _use_new_zipfile_serialization=False)
    with torch.serialization.skip_data():
        torch.save(base, TORCH / "skipped_data.pt")
    torch.save(base[0, 0].expand(1 << 20, 1 << 20), TORCH / "huge_expansion.pt")
    circle: list[Any] = [base]
    circle.append(circle)
    torch.save(circle, TORCH / "circle.pt")


def write_pickles() -> None:
    """The fuzzer starts from these."""
    for name in ["bare", "float4", "views", "nested", "nested_protocol_5", "refused", "ttk_float8_e5m2"]:
        with zipfile.ZipFile(TORCH / f"{name}.pt") as archive:
            (TORCH / f"{name}.pkl").write_bytes(archive.read(f"{name}/data.pkl"))


def write_onnx_dtypes() -> None:
    expected: dict[str, Any] = {}
    for form in ["raw", "typed"]:
        (ONNX / form).mkdir()
    numbers = sorted(set(helper.get_all_tensor_dtypes()) - {onnx.TensorProto.STRING})
    for number in numbers:
        dtype = helper.tensor_dtype_to_np_dtype(number)
        # An odd count leaves the last byte of a packed type partly filled.
        values = np.array([[1, -2, 1], [-1, 0, 3], [0.5, -1, 100]])
        if dtype.kind == "c":
            values = values + 1j * values.T
        elif "uint" in dtype.name or "e8m0" in dtype.name:
            values = abs(values) + 1
        array = values.astype(dtype)
        typed = helper.make_tensor("", number, array.shape, array.flatten())
        for form, tensor in [("raw", numpy_helper.from_array(array)), ("typed", typed)]:
            assert np.array_equal(widened(numpy_helper.to_array(tensor)), widened(array))
            onnx.save_tensor(tensor, ONNX / f"{form}/output_{number}.pb")
        expected[f"output_{number}"] = widened(array)
    np.savez_compressed(ONNX / "dtypes.npz", **expected)


def write_onnx_others() -> None:
    base = np.arange(6, dtype="f4").reshape(2, 3)
    (ONNX / "set").mkdir()
    onnx.save_tensor(numpy_helper.from_array(base, "x"), ONNX / "set/input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(2 * base, "y"), ONNX / "set/output_0.pb")
    onnx.save_tensor(numpy_helper.from_array(base[1, 2]), ONNX / "scalar.pb")
    onnx.save_tensor(helper.make_tensor("", onnx.TensorProto.FLOAT, [0, 3], []), ONNX / "empty.pb")

    (ONNX / "external").mkdir()
    (ONNX / "external/values.bin").write_bytes(b"odd" + base.tobytes() + b"more")
    for name, location in [("external/output_0", "values.bin"), ("escaping", "../onnx/external/values.bin")]:
        tensor = numpy_helper.from_array(base)
        onnx.external_data_helper.set_external_data(tensor, location, 3, base.nbytes)
        tensor.ClearField("raw_data")
        onnx.save_tensor(tensor, ONNX / f"{name}.pb")

    both = numpy_helper.from_array(base)
    both.float_data.extend(base.flatten())
    refused = {
        "both": both,
        "strings": numpy_helper.from_array(np.array(["a"], object)),
        "sequence": numpy_helper.from_list([base], "s"),
        "optional": numpy_helper.from_optional(base, "s"),
        "empty_sequence": numpy_helper.from_list([], "s", onnx.SequenceProto.TENSOR),
        "model": helper.make_model(helper.make_graph([], "g", [], [], [numpy_helper.from_array(base, "w")])),
    }
    for name, message in refused.items():
        (ONNX / f"{name}.pb").write_bytes(message.SerializeToString())


def main() -> None:
    warnings.simplefilter("ignore")
    for folder in [TORCH, ONNX]:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    write_torch_dtypes()
    write_torch_views()
    write_torch_containers()
    write_torch_refusals()
    write_pickles()
    write_onnx_dtypes()
    write_onnx_others()


if __name__ == "__main__":
    main()
