//! ONNX tensors (see tests/scripts/make_framework_fixtures.py), and the folders of its tests.

use serde_json::json;

use crate::formats::{EXACTLY, with_fixtures};
use crate::support::Scratch;

const DOUBLED: [f64; 6] = [0.0, 2.0, 4.0, 6.0, 8.0, 10.0];

fn copy(scratch: &Scratch, from: &str, to: &str) {
    scratch.write(to, std::fs::read(scratch.path(from)).unwrap());
}

#[test]
fn every_type_has_the_values_that_onnx_gives_it() {
    let scratch = with_fixtures();
    for form in ["raw", "typed"] {
        scratch.json(&format!("compare onnx/{form} onnx/dtypes.npz {EXACTLY}")).expect(&["pass"; 27].join(" "));
    }
    scratch.json("show onnx/scalar.pb").has(json!({"shape": [], "mean": 5}));
    scratch.json("show onnx/empty.pb").expect("pass").has(json!({"shape": [0, 3]}));
    // The file of values is no tensor of its own.
    scratch.json("show onnx/external").expect("pass").has(json!({"shape": [2, 3], "min": 0, "max": 5}));
}

#[test]
fn repeated_fields_may_be_packed_or_not() {
    let scratch = Scratch::new();
    scratch.write("floats.pb", b"\x0a\x02\x01\x02\x10\x01\x25\0\0\x80\x3f\x22\x04\0\0\0\xc0");
    scratch
        .write("integers.pb", b"\x08\x01\x08\x02\x10\x03\x28\x01\x28\xfe\xff\xff\xff\x0f")
        .write("g.json", "[[1, -2]]");
    scratch.expect_each("compare", &[("floats.pb g.json", "pass"), ("integers.pb g.json", "pass")]);

    // Enough to go through a temporary file: 600,000 int64 values.
    let entries: Vec<u8> = (0..600_000).map(|at| (at % 127) as u8).collect();
    scratch.write("long.pb", [&b"\x08\xc0\xcf\x24\x10\x07\x3a\xc0\xcf\x24"[..], &entries].concat());
    scratch.write("long_int8.bin", entries).json("compare long.pb long_int8.bin").expect("pass");
}

#[test]
fn what_is_no_whole_tensor_is_refused() {
    let scratch = with_fixtures();
    scratch.write("onnx/too_large.pb", b"\x10\x03\x28\x80\x01").write("onnx/wrong_field.pb", b"\x10\x01\x28\x01");
    scratch.write("onnx/huge.pb", b"\x08\xff\xff\xff\xff\xff\x01\x10\x01\x4a\x04abcd");
    scratch.write("onnx/external/values.bin", [0; 26]);
    for (name, words) in [
        ("both", "two sets of values"),
        ("strings", "`string`"),
        ("sequence", "a sequence"),
        ("optional", "an optional"),
        ("empty_sequence", "no ONNX tensor"),
        ("model", "no ONNX tensor"),
        ("escaping", "no file inside its folder"),
        ("external/output_0", "26 bytes"),
        ("too_large", "128, which is no int8"),
        ("wrong_field", "cannot hold float32"),
        ("huge", "and it has 4"),
    ] {
        scratch.json(&format!("show onnx/{name}.pb")).expect("unreadable").says(words);
    }
    let whole = std::fs::read(scratch.path("onnx/set/output_0.pb")).unwrap();
    for length in 0..whole.len() {
        scratch.write("cut.pb", &whole[..length]).json("show cut.pb").expect("unreadable");
    }
}

#[test]
fn a_test_folder_has_inputs_and_outputs() {
    let scratch = with_fixtures();
    scratch.tensor("by_file/output_0.npy", "float32", &[2, 3], &DOUBLED).tensor(
        "by_name/y.npy",
        "float32",
        &[2, 3],
        &DOUBLED,
    );
    scratch.write("op.yaml", "inputs: [{name: x}]\noutputs: [{name: y}]");
    scratch.expect_each(
        "compare --strict",
        &[
            ("by_file onnx/set", "pass"),
            ("by_name onnx/set", "pass"),
            ("by_name/y.npy --inputs onnx/set --formula 2*input_0", "pass"),
            ("by_name/y.npy --inputs onnx/set --formula y=2*x --tol op.yaml", "pass"),
        ],
    );
    // A copy in another format stands for it.
    copy(&scratch, "by_name/y.npy", "onnx/set/y.npy");
    scratch.json("compare by_name onnx/set --strict").expect("pass");
    copy(&scratch, "onnx/scalar.pb", "onnx/set/output_1.pb");
    scratch.json("compare by_name onnx/set").expect("no_output pass");
}

#[test]
fn another_pb_counts_if_it_is_a_golden_tensor_and_no_copy() {
    let scratch = with_fixtures();
    for side in ["o", "g"] {
        scratch.tensor(format!("{side}/y.npy"), "float32", &[2, 3], &DOUBLED);
        copy(&scratch, "onnx/model.pb", &format!("{side}/model.pb"));
    }
    copy(&scratch, "onnx/scalar.pb", "g/z.pb");
    copy(&scratch, "onnx/scalar.pb", "g/y.pb");
    scratch.json("compare o g").expect("pass no_output");
    copy(&scratch, "onnx/raw/output_1.pb", "o/z.pb");
    scratch.json("compare o g").expect("pass shape_mismatch");
    scratch.tensor("o/z.npy", "float32", &[], &[5.0]).json("compare o g").expect("pass pass");
}
