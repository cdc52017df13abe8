"""Regenerate tests/fixtures/, so that the readers are tested against real writers.

codes/   every code of each narrow dtype as np.save writes it, and values/ its float64 value
plain/   one [2, 3] array in each of numpy's dtypes, and in each container
layouts/ one [2, 3, 4] array counting from 0, stored in each way
parts/   several arrays in one .npy, and safetensors in shards
text/    one table, as np.savetxt writes it

Needs numpy, ml_dtypes and safetensors: python tests/scripts/make_fixtures.py
"""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[1] / "fixtures"

# The name in reports, the name in ml_dtypes, and the width in bits.
NARROW = [
    ("int2", "int2", 2),
    ("uint2", "uint2", 2),
    ("int4", "int4", 4),
    ("uint4", "uint4", 4),
    ("float4_e2m1", "float4_e2m1fn", 4),
    ("float6_e2m3", "float6_e2m3fn", 6),
    ("float6_e3m2", "float6_e3m2fn", 6),
    ("float8_e3m4", "float8_e3m4", 8),
    ("float8_e4m3", "float8_e4m3", 8),
    ("float8_e4m3b11fnuz", "float8_e4m3b11fnuz", 8),
    ("float8_e4m3fn", "float8_e4m3fn", 8),
    ("float8_e4m3fnuz", "float8_e4m3fnuz", 8),
    ("float8_e5m2", "float8_e5m2", 8),
    ("float8_e5m2fnuz", "float8_e5m2fnuz", 8),
    ("float8_e8m0", "float8_e8m0fnu", 8),
]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]


def place(name: str) -> Path:
    path = ROOT / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_codes() -> None:
    for name, theirs, bits in NARROW:
        codes = np.arange(1 << bits, dtype=np.uint8)
        array = codes.view(getattr(ml_dtypes, theirs))
        np.save(place(f"codes/{name}.npy"), array)
        np.save(place(f"values/{name}.npy"), array.astype(np.float64))
        if bits in (2, 4):
            shifts = np.arange(0, 8, bits, dtype=np.uint8)
            np.bitwise_or.reduce(codes.reshape(-1, len(shifts)) << shifts, axis=1).tofile(place(f"codes/{name}.bin"))
    # All 65,536 would take too much room. An odd step reaches every exponent.
    sample = np.arange(0, 1 << 16, 101, dtype=np.uint16).view(ml_dtypes.bfloat16)
    np.save(place("codes/bfloat16.npy"), sample)
    with np.errstate(invalid="ignore"):
        np.save(place("values/bfloat16.npy"), sample.astype(np.float64))


def write_plain() -> None:
    base = np.array([[0, 1, 2], [3, 12, 96]])
    arrays: dict[str, Array] = {name: base.astype(name) for name in INTEGERS + FLOATS}
    arrays["bool"] = base > 1
    arrays["complex64"] = (base - 1j).astype(np.complex64)
    narrow = {name: base.astype(getattr(ml_dtypes, name)) for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2")}
    save_file(arrays | narrow, place("plain/all.safetensors"), {"by": "a script"})

    members: dict[str, Any] = arrays | {"complex128": base - 1j}
    swapped: dict[str, Any] = {name: array.astype(array.dtype.newbyteorder(">")) for name, array in members.items()}
    np.savez(place("plain/stored.npz"), **members)
    np.savez_compressed(place("plain/deflated.npz"), **members)
    np.savez(place("plain/big_endian.npz"), **swapped)
    # With so low a limit, every size and offset goes into the zip64 fields.
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 1):
        np.savez_compressed(place("plain/zip64.npz"), **members)


def write_layouts() -> None:
    array = np.arange(24, dtype="<f4").reshape(2, 3, 4)
    for major in (1, 2, 3):
        with place(f"layouts/version_{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(major, 0))
    fortran = np.asfortranarray(array)
    np.save(place("layouts/fortran.npy"), fortran)
    np.save(place("layouts/big_endian.npy"), array.astype(">f4"))
    np.save(place("layouts/big_endian_fortran.npy"), fortran.astype(">f4"))
    np.savez_compressed(place("layouts/fortran_deflated.npz"), y=fortran)
    save_file({"y": array}, place("layouts/single.safetensors"))
    array.tofile(place("layouts/headerless.bin"))


def write_oddities() -> None:
    np.save(place("odd/scalar.npy"), np.float32(2.5))
    np.save(place("odd/empty.npy"), np.zeros((3, 0), np.float32))
    np.save(place("odd/a.npy"), np.array([None, 1]), allow_pickle=True)
    np.save(place("odd/b.npy"), np.array(["ab", "c"]))
    np.save(place("odd/c.npy"), np.zeros(2, [("p", "<f4"), ("q", "<i2")]))


def write_parts() -> None:
    arrays: list[Array] = [np.arange(3, dtype="f4"), np.asfortranarray(np.arange(6).reshape(2, 3)), np.array(42, "i1")]
    with place("parts/several.npy").open("wb") as file:
        for array in arrays:
            np.save(file, array)
    np.savez(place("parts/several.npz"), *arrays)
    np.save(place("parts/longdouble.npy"), np.zeros(2, np.longdouble))

    shards = {"model-1.safetensors": {"w": arrays[0], "v": arrays[0] + 1}, "model-2.safetensors": {"b": arrays[0] + 2}}
    for name, tensors in shards.items():
        save_file(tensors, place(f"parts/sharded/{name}"))
    index = {"metadata": {}, "weight_map": {name: shard for shard, tensors in shards.items() for name in tensors}}
    place("parts/sharded/model.safetensors.index.json").write_text(json.dumps(index) + "\n")


def write_text() -> None:
    table = np.array([[0.1, -2.5e-7, 3], [np.nan, -np.inf, 1e20]])
    np.save(place("text/table.npy"), table)
    np.savetxt(place("text/table.txt"), table, header="two rows", footer="the end")
    np.savetxt(place("text/table.csv"), table, "%.17g", ",", header="a,b,c", comments="")
    np.savetxt(place("text/table.tsv"), table, "%24.17g", "\t")


def main() -> None:
    for folder in ["codes", "values", "plain", "layouts", "odd", "parts", "text"]:
        shutil.rmtree(ROOT / folder, ignore_errors=True)
    write_codes()
    write_plain()
    write_layouts()
    write_oddities()
    write_parts()
    write_text()


if __name__ == "__main__":
    main()
