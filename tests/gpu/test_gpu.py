"""All that needs a GPU: `pytest tests/gpu -rs`. Without one, Triton runs in its interpreter, and the rest is skipped."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import kernels
import pytest
import specchk
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

HERE = Path(__file__).parent
IS_GPU = kernels.DEVICE == "cuda"
# The interpreter takes about a millisecond for each row.
SKIP = [] if IS_GPU else ["long_axes", "repeats"]
READS_OUTSIDE = pytest.mark.xfail(reason="with torch 2.11, some backward passes give values from outside their tensors")


def needs_gpu(what):
    return pytest.mark.skipif(not IS_GPU, reason=f"no GPU, so this was left out: {what}")


def run(bug, **options):
    return specchk.run(kernels.reference, functools.partial(kernels.softmax, bug=bug), inputs=kernels.inputs, **options)


def test_a_right_triton_kernel_passes():
    report = run("", skip=SKIP, filter=None if IS_GPU else ["*/example", "*_00[1-6]"])
    report.raise_if_failed()
    assert report.coverage["huge"]["pass"] == 1 + IS_GPU


@pytest.mark.parametrize(
    ("bug", "probe", "trigger"),
    [
        ("zero_padding", "memory", "shape"),
        ("unmasked_store", "memory", "out_of_bounds"),
        ("ignored_stride", "layouts", "layout"),
        ("no_maximum", "special_values", "special_value"),
    ],
)
def test_a_planted_bug_is_found_and_explained(bug, probe, trigger):
    report = run(bug, skip=SKIP, filter=f"*/{probe}_00[1-4]")
    assert report.verdict == "fail" and trigger in report.shrunk[0].triggers[:2], str(report)


def test_an_offset_in_32_bits_is_found():
    report = run("narrow_offset", filter="*/huge_001", shrink=False)
    assert report.verdict == "fail", str(report)


@needs_gpu("a dense tensor of over 2^31 elements")
def test_a_dense_tensor_passes_2_to_the_31():
    assert run("", filter="*/huge_002").coverage["huge"]["pass"] == 1
    assert in_a_worker("narrow_offset", "--filter", "*/huge_002", "--no-shrink")[0] == 1


def in_a_worker(kernel, *flags):
    program = shutil.which("specchk", path=Path(sys.executable).parent) or shutil.which("specchk")
    words = ["run", f"{HERE}/kernels.py:reference", "--python", f"{HERE}/kernels.py:{kernel}", "--format", "json"]
    done = subprocess.run([program, *words, *flags], capture_output=True, text=True, check=False)
    return done.returncode, json.loads(done.stdout)


def test_an_illegal_address_fails_one_case_and_the_worker_starts_again():
    code, report = in_a_worker("wild_address", "--count", "5", "--no-shrink")
    verdicts = [(own["verdict"], own["reason"]) for own in report["outputs"]]
    assert code == 1 and ("pass", None) in verdicts[verdicts.index(("fail", "crashed")) :], verdicts


def in_a_process(code):
    """What it prints. It may break its device."""
    lines = f"import specchk, torch\nfrom kernels import *\n{code}"
    return subprocess.run([sys.executable, "-c", lines], cwd=HERE, capture_output=True, text=True, check=True).stdout


@needs_gpu("a report on a kernel that breaks the device of its own process")
def test_a_broken_device_ends_the_run_with_a_report():
    text = in_a_process("print(specchk.run(reference, wild_address, inputs=inputs))")
    assert text.startswith("FAIL") and "illegal memory access" in text and "ordinary" not in text, text


@needs_gpu("an index out of range in a reference, which would break the device")
def test_a_wrong_index_in_the_reference_leaves_the_device_whole():
    code = """
def pick(x):
    return x.gather(1, torch.full((len(x), 1), 20, device="cuda"))
print(specchk.run(pick, lambda x: x[:, 20:21].clone(), inputs=inputs, count=30).verdict)
"""
    assert in_a_process(code) == "pass\n"


@needs_gpu("cuBLAS in each dtype, with split-K and float8, and each back end of attention, on large inputs")
def test_library_kernels_are_within_the_tolerance():
    script = HERE.parent / "scripts" / "score_libraries.py"
    done = subprocess.run([sys.executable, script, "--device", "cuda"], capture_output=True, text=True, check=True)
    # A float8 product of long sums of one sign may truly be off by 2%, so that much cannot be told from rounding.
    wrong = [line for line in done.stdout.splitlines() if line.startswith("WRONG")]
    assert all("float8" in line and "mean 1, times 1.02" in line for line in wrong), done.stdout


@needs_gpu("cuBLAS under every probe")
def test_a_product_passes_every_probe():
    def inputs(M=32, K=64, N=16, dtype=[torch.bfloat16, torch.float16, torch.float32]):  # noqa: B006
        return tuple(torch.randn(shape, dtype=dtype, device="cuda", requires_grad=True) for shape in [(M, K), (K, N)])

    specchk.assert_correct(torch.mm, lambda a, b: (a.float() @ b.float()).to(a.dtype), inputs)


@needs_gpu("the back ends of attention on many shapes and values, forward and backward")
@pytest.mark.parametrize(
    "back_end", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", pytest.param("CUDNN_ATTENTION", marks=READS_OUTSIDE)]
)
def test_attention_passes(back_end):
    def fused(q, k, v):
        with sdpa_kernel(getattr(SDPBackend, back_end)):
            return F.scaled_dot_product_attention(q, k, v)

    def plain(q, k, v):
        return ((q.float() @ k.float().mT / q.shape[-1] ** 0.5).softmax(-1) @ v.float()).to(q.dtype)

    def inputs(B=1, H=2, L=48):
        return tuple(torch.randn(B, H, L, 64, dtype=torch.bfloat16, device="cuda", requires_grad=True) for _ in "qkv")

    # A misaligned address would break the device for the tests after this one.
    specchk.assert_correct(fused, plain, inputs, filter=["*/example", "*/s*", "*/non_finite_*", "*/gradients_*"])
