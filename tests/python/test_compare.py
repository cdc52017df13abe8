import json
import pickle
import re

import ml_dtypes
import numpy as np
import pytest
import specchk


def with_zero_tail(array):
    wrong = array.copy()
    wrong[:, 192:] = 0
    return wrong


def test_the_report_is_the_command_lines(golden, command):
    out = {"fine": golden * np.float32(1 + 1e-7), "tail": with_zero_tail(golden), "short": golden[1:]}
    goldens = dict.fromkeys(out, golden)
    np.savez("out.npz", **out)
    np.savez("golden.npz", **goldens)
    theirs = json.loads(command("compare", "out.npz", "golden.npz", "--format", "json").stdout)
    assert {**specchk.compare("out.npz", "golden.npz").to_dict(), "elapsed_ms": 0} == {**theirs, "elapsed_ms": 0}
    for output in theirs["outputs"]:
        output.update(file=None, member=None, golden_file=None, golden_member=None)
    assert specchk.compare(out, goldens).outputs == theirs["outputs"]


def test_a_failure_leads_with_its_first_failing_output(golden):
    with pytest.raises(AssertionError, match=r"^FAIL  y .*\n(.*\n)*.*192:") as caught:
        specchk.assert_close({"a": golden.copy(), "y": with_zero_tail(golden)}, {"a": golden, "y": golden})
    report = pickle.loads(pickle.dumps(caught.value)).report
    assert (report.verdict, bool(report), report.summary.fail) == ("fail", False, 1)
    assert report.outputs[1].causes[0].kind == "tail"


NARROW = """bfloat16 float8_e3m4 float8_e4m3 float8_e4m3b11fnuz float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz
    float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn int2 uint2 int4 uint4"""
PLAIN = ["?", "i1", "u1", ">i2", "u2", "i4", "u4", "i8", "u8", "f2", ">f4", "f4", "f8", "c8", ">c16"]


@pytest.mark.parametrize("dtype", PLAIN + [getattr(ml_dtypes, name) for name in NARROW.split()])
def test_any_dtype_and_strides_give_the_same_elements(dtype):
    values = np.random.default_rng(1).choice([0, 1], (6, 5, 4)).astype(np.float32).astype(dtype)
    views = [values, values.T, values[::-1, 1:, ::2], values[2, 3, 1], np.broadcast_to(values[:1], (3, 5, 4))]
    for view in views:
        assert specchk.compare(view, np.array(view, order="C"), standard="binary_equal").ok
    bits = values.view(f"V{values.itemsize}")
    mirrored = specchk.compare(values[:, ::-1], values, standard="binary_equal")
    assert mirrored.outputs[0].mismatches == (bits[:, ::-1] != bits).sum() > 0


def test_a_field_of_a_record_and_a_dlpack_array_are_read(golden):
    records = np.zeros(golden.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = golden

    class Foreign:
        __dlpack__, __dlpack_device__ = golden.__dlpack__, golden.__dlpack_device__

    assert specchk.compare(records["value"], Foreign()).outputs[0].message == "exact match"


def test_numbers_lists_and_tuples(golden, specs):
    assert specchk.compare(np.float32([0.1, np.nan]), [0.1, float("nan")]).ok
    assert specchk.compare(1 + 2j, np.complex128(1 + 2j)).ok
    assert specchk.compare(np.array([[1, 2], [3, 9]]), [[1, 2], [3]]).outputs[0].compared == 3
    assert not specchk.compare(3, 4).ok
    assert not specchk.compare((0.5, 10_000_001), (0.5, 10_000_002)).ok
    report = specchk.compare((golden.copy(), {"k": [golden + 1]}), (golden, {"k": [golden]}))
    assert [(output.name, output.verdict) for output in report.outputs] == [("0", "pass"), ("1.k.0", "fail")]
    assert not specchk.compare((golden.copy(), None), (golden, golden)).ok


def test_each_option_changes_the_verdict(golden):
    out, near = with_zero_tail(golden), golden * np.float32(1.001)
    for sides, options in [
        ((near, golden), {"rtol": 2e-3, "atol": 0}),
        ((near, golden), {"standard": "cosine"}),
        (({"y": near}, {"y": golden}), {"standard": {"y": "cosine"}}),
        ((near, golden), {"baseline": golden * np.float32(0.999)}),
        ((out, golden), {"params": {"ptol": 0.05}}),
        ((out, golden), {"mask": np.arange(200) < 192}),
        ((out, golden), {"lengths": np.full(48, 192), "padding": 0}),
        ((out, golden[:, :192]), {"prefix": True}),
        ((golden.flatten(), golden), {"flatten": True}),
        (({"a": out, "b": golden.copy()}, {"a": golden, "b": golden}), {"outputs": "b"}),
    ]:
        assert not specchk.compare(*sides).ok and specchk.compare(*sides, **options).ok, options
    assert not specchk.compare(out, golden, lengths=[192] * 48, padding=7).ok
    assert not specchk.compare([float("nan")], [float("nan")], preset="torch").ok


def test_the_options_of_torch_work(golden):
    nan = np.float32([np.nan, 1])
    for out, expected, option in [
        (nan, nan.copy(), {"equal_nan": False}),
        (golden, golden.astype(np.float64), {"check_dtype": True}),
        ([golden], [np.asfortranarray(golden)], {"check_stride": True}),
        (golden, golden.copy().view(np.matrix), {"allow_subclasses": False}),
    ]:
        assert specchk.compare(out, expected).ok
        with pytest.raises(AssertionError, match="^layer 3\nFAIL"):
            specchk.assert_close(actual=out, expected=expected, msg="layer 3", **option)
        assert not specchk.compare(out, expected, **option).ok
    specchk.assert_close((np.arange(3), 7), golden=(np.arange(3), 7), equal_nan=True)
    specchk.assert_close(7, 7, equal_nan=True)


def test_a_doubtful_pass_warns_at_the_callers_line_and_fails_if_strict(golden):
    for sides, options, code in [
        ((golden * 1e-4, golden * 1e-4), {"rtol": 0, "atol": 0.1}, "weak_tolerance"),
        ((golden * 0, golden * 0), {}, "degenerate_golden"),
    ]:
        with pytest.warns(specchk.SpecchkWarning, match=code) as caught:
            specchk.assert_close(*sides, **options)
        assert caught[0].filename == __file__
        with pytest.raises(AssertionError, match=f"^FAIL.*{code}"):
            specchk.assert_close(*sides, **options, strict=True)


def test_what_cannot_be_checked_is_an_error(golden):
    out, flags = golden.copy(), golden > 0
    for sides, options, words in [
        ((out,), {}, "no golden"),
        ((None, golden), {}, "NoneType"),
        (({}, {}), {}, "holds no tensor"),
        (({"a": out, "b": out}, {"a": golden}), {}, "`b` has no golden"),
        ((out, "absent.npy"), {}, "absent.npy"),
        ((np.array(["a"]), golden), {}, "dtype"),
        ((np.ma.array(out), golden), {}, "masked"),
        ((out, golden), {"standard": "alclose"}, "allclose"),
        ((out, golden), {"rtol": -1}, "rtol"),
        ((out, golden), {"preset": 3}, "preset"),
        ((out, golden), {"rtoll": 1}, "rtoll"),
        ((out, golden), {"outputs": 3}, "outputs"),
        ((out, "absent.npy"), {"check_dtype": True}, "two arrays"),
        ((out, golden), {"lengths": [-1]}, "lengths"),
        ((out, golden), {"baseline": out}, "both the output"),
        ((flags, ~flags), {"mask": flags}, "its mask"),
        ((out,), {"formula": "a @ a", "inputs": {"a": golden}}, "48, 200"),
        ((out,), {"formula": "a", "inputs": [golden]}, "dict"),
    ]:
        with pytest.raises(specchk.Error, match=words):
            specchk.assert_close(*sides, **options)


def test_a_formula_needs_no_golden_and_no_tolerance(golden, specs):
    a, b = golden.astype(np.float16), golden.T.astype(np.float16)
    product = lambda depth: (a[:, :depth].astype(np.float32) @ b[:depth].astype(np.float32)).astype(np.float16)
    specchk.assert_close(product(200), formula="a @ b", inputs={"a": a, "b": b})
    specchk.assert_close(product(200), spec=specs / "matmul.yaml", inputs={"a": a, "b": b})
    report = specchk.compare(product(192), formula="a @ b", inputs={"a": a, "b": b})
    assert report.outputs[0].causes[0].kind == "partial_reduction"


def test_without_a_spec_an_argument_keeps_its_python_type(golden):
    def result(formula, **arguments):
        return specchk.evaluate(formula=formula, **arguments)["y"]

    assert result("np.stack(a)", inputs={"a": [golden]}).shape == (1, 48, 200)
    for text in ["1", "true", "None", "", "i,j->ij"]:
        assert result(f"np.array(s == {text!r})", attrs={"s": text})
    assert result("np.ones(1, np.int8).astype(d)", attrs={"d": np.int16}).dtype == np.int16


def test_a_report_is_saved_and_shown(golden, tmp_path):
    report = specchk.compare({"<b>": with_zero_tail(golden)}, {"<b>": golden})
    report.save("r.json")
    assert json.loads((tmp_path / "r.json").read_text()) == report.to_dict()
    assert "<b>" not in report._repr_html_() and "FAIL  <b>" in str(report)
    with pytest.raises(specchk.Error, match="no report format"):
        report.save("r.doc")


def test_shapes_evaluate_and_pad(golden, specs):
    assert specchk.shapes(specs / "matmul.yaml", {"a": golden, "b": [200, 3]}) == {"c": (48, 3)}
    assert specchk.shapes(specs / "top_k.yaml", {"x": (4, 9)}, {"k": 2})["values"] == (4, 2)
    with pytest.raises(specchk.Error, match="rank"):
        specchk.shapes(specs / "matmul.yaml", {"a": golden, "b": (7,)})
    arguments = {"formula": "y = a.sum(axis=k) * s", "inputs": {"a": golden}, "attrs": {"k": (0,), "s": 1e-5}}
    np.testing.assert_allclose(specchk.evaluate(**arguments)["y"], golden.sum(0, np.float64) * 1e-5, 1e-12)
    assert specchk.evaluate(**arguments, round=True)["y"].dtype == np.float32
    padded = specchk.pad([np.array([1, 2]), [3]], -1, ml_dtypes.bfloat16)
    assert (padded.dtype, padded.tolist()) == (ml_dtypes.bfloat16, [[1, 2], [3, -1]])
    with pytest.raises(specchk.Error, match="300"):
        specchk.pad([[300], []], dtype="int8")


def test_an_output_may_not_share_memory_with_what_checks_it(golden):
    wide, square = golden.astype(np.float64), golden[:, :48] + golden[:, :48].T
    for sides, options in [
        ((golden, golden), {}),
        ((golden[::-1], golden[::-1]), {}),
        ((golden[1:], golden[:-1]), {"atol": 100}),
        (({"y": square.T}, {"y": square}), {}),
        ((golden[::-1], wide[::-1]), {"baseline": golden[::-1]}),
        ((golden,), {"formula": "x * 1", "inputs": {"x": golden}}),
        ((golden[0], wide[0]), {"formula": "x[0]", "inputs": {"x": golden}, "standard": "derived"}),
    ]:
        with pytest.raises(specchk.Error, match="copy the"):
            specchk.compare(*sides, **options)
    interleaved = np.stack([golden, golden], axis=-1)
    specchk.assert_close(interleaved[..., 0], interleaved[..., 1])
    specchk.assert_close(golden, wide, formula="x * 1", inputs={"x": golden})


def test_an_integer_in_a_list_is_exact_beside_a_float():
    for integer in int, np.int64:
        assert specchk.compare([integer(10**9), 0.1 + 0.2], [integer(10**9), 0.3]).ok
        assert not specchk.compare([[integer(10**9 + 1), 0.3]], [[integer(10**9), 0.3]]).ok
    assert specchk.compare([1, 1e12 + 100], [1, 1e12]).ok


def test_advice_names_the_options_of_the_function(golden, specs):
    def message(function, *arguments, **options):
        try:
            return str(function(*arguments, **options))
        except specchk.Error as error:
            return str(error)

    noisy = golden + np.random.default_rng(1).standard_normal(golden.shape, np.float32) * np.float32(1e-5)
    for text, words in [
        (message(specchk.compare, golden.flatten(), golden), "`flatten=True` would"),
        (message(specchk.compare, noisy, golden), '`standard="allclose", rtol='),
        (message(specchk.compare, golden, formula="x"), 'inputs={"x": ...}'),
        (message(specchk.compare, golden * np.nan, golden * np.nan), 'params={"equal_nan": True}'),
        (message(specchk.compare, noisy, golden, standard="baseline"), "pass baseline= with"),
        (message(specchk.run, specs / "softmax.yaml", lambda x, axis: x, standard="baseline"), "help: choose another"),
        (message(specchk.evaluate, formula="np.ones((10**6, 10**6))"), "use smaller inputs"),
    ]:
        assert words in text and not re.search(r"--(?!formula:)[a-z]|memory=", text), text
