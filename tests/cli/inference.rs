//! The dtype and the shape of a file that does not state them.

use serde_json::json;

use crate::support::{Scratch, npy_bytes};

fn spec_allowing(dtypes: &[&str]) -> String {
    let rows: Vec<String> = dtypes.iter().map(|dtype| format!("{{inputs: {{}}, outputs: {{y: {dtype}}}}}")).collect();
    format!("outputs: [{{name: y}}]\ndtype_policy: {{supported_combinations: [{}]}}", rows.join(", "))
}

#[test]
fn a_dtype_comes_from_the_flag_the_name_the_spec_and_the_partner_in_that_order() {
    let scratch = Scratch::new();
    scratch.write("y_uint16.bin", [0; 8]).write("y.bin", [0; 8]).vector("g.npy", "float16", &[0.0; 4]);
    scratch.write("s.yaml", spec_allowing(&["bfloat16"])).write("two.yaml", spec_allowing(&["bfloat16", "int16"]));
    for (words, dtype, outcome) in [
        ("y_uint16.bin g.npy --tol s.yaml --dtype int16", "int16", "spec_mismatch"),
        ("y_uint16.bin g.npy --tol s.yaml", "uint16", "spec_mismatch"),
        ("y.bin g.npy --tol s.yaml", "bfloat16", "pass"),
        ("y.bin g.npy --tol two.yaml", "float16", "spec_mismatch"),
        ("y.bin g.npy", "float16", "pass"),
    ] {
        let report = scratch.json(&format!("compare {words} --standard allclose"));
        report.expect(outcome).has(json!({"dtype": dtype, "golden_dtype": "float16", "golden_dtype_source": null}));
        assert!(report.only()["dtype_source"].is_string(), "{words}");
    }
}

#[test]
fn numpy_s_stand_ins_have_a_usual_meaning() {
    for dtype in ["bfloat16", "float8_e5m2", "complex32"] {
        let scratch = Scratch::new();
        scratch.vector("a.npy", dtype, &[1.0, 2.0]).vector("g.npy", dtype, &[1.0, 2.0]);
        scratch.json("compare a.npy g.npy").expect("pass").has(json!({"dtype": dtype, "golden_dtype": dtype}));
    }
}

#[test]
fn a_dtype_is_never_guessed() {
    let scratch = Scratch::new();
    scratch.write("a.bin", [0; 8]).write("g.bin", [0; 8]).write("v.npy", npy_bytes("<V1", &[4], &[0; 4]));
    scratch.vector("g.npy", "float32", &[0.0; 4]).write("s.yaml", spec_allowing(&["float32", "float8_e4m3fn"]));
    scratch.expect_each(
        "compare",
        &[
            ("a.bin g.bin", "ambiguous_dtype"),
            ("a.bin g.npy", "ambiguous_dtype"),
            ("v.npy g.npy", "ambiguous_dtype"),
            ("a.bin g.bin --dtype float32", "pass"),
            ("v.npy g.npy --tol s.yaml --preset default", "pass"),
        ],
    );
}

#[test]
fn the_flag_reinterprets_integers_of_the_same_width_and_nothing_else() {
    let scratch = Scratch::new();
    // The bits of 1 and of the next bfloat16.
    scratch.vector("a.npy", "uint16", &[16257.0]).vector("g.npy", "uint16", &[16256.0]).vector(
        "f.npy",
        "float32",
        &[1.0],
    );
    scratch.json("compare a.npy g.npy").expect("tolerance_exceeded");
    scratch.json("compare a.npy g.npy --dtype bf16").expect("pass").has(json!({"golden_dtype": "bfloat16"}));
    scratch.json("compare a.npy f.npy --dtype bf16").expect("pass").has(json!({"golden_dtype": "float32"}));
    for words in ["f.npy g.npy --dtype float16", "a.npy f.npy --dtype float32"] {
        assert_eq!(scratch.json(&format!("compare {words}"))["verdict"], "error", "{words}");
    }
}

#[test]
fn dtypes_have_many_spellings() {
    let scratch = Scratch::new();
    scratch.write("t.bin", [0; 8]);
    for (spellings, dtype) in [
        ("fp16 F16 half torch.float16 DT_FLOAT16", "float16"),
        ("fp32 float np.float32 DT_FLOAT", "float32"),
        ("double", "float64"),
        ("float8_e8m0fnu", "float8_e8m0"),
        ("float4_e2m1fn", "float4_e2m1"),
    ] {
        for spelling in spellings.split(' ') {
            scratch.json(&format!("show t.bin --dtype {spelling}")).has(json!({"dtype": dtype}));
        }
    }
    scratch.json("show t.bin --dtype bflaot16").stopped_by("bad_usage").says("`bfloat16`");
}

#[test]
fn a_shape_comes_from_the_flag_the_name_the_partner_and_the_spec_in_that_order() {
    let scratch = Scratch::new();
    scratch.write("y_shape_4x3.bin", [0; 12]).write("y.bin", [0; 12]).write("g.bin", [0; 12]);
    scratch.tensor("g.npy", "int8", &[2, 6], &[0.0; 12]);
    scratch.write("s.yaml", "outputs:\n  - name: y\n    shape_rule: y.shape = (3, 2, 2)\n");
    for (words, shape) in [
        ("y_shape_4x3.bin g.npy --tol s.yaml --shape 12,1", json!([12, 1])),
        ("y_shape_4x3.bin g.npy --tol s.yaml", json!([4, 3])),
        ("y.bin g.npy --tol s.yaml", json!([2, 6])),
        ("y.bin g.bin --tol s.yaml", json!([3, 2, 2])),
        ("y.bin g.bin", json!([12])),
    ] {
        scratch.json(&format!("compare {words} --dtype int8")).has(json!({"shape": shape}));
    }
    for shape in ["11", "13"] {
        assert_ne!(scratch.json(&format!("compare y.bin g.bin --dtype int8 --shape {shape}"))["verdict"], "pass");
    }
}
