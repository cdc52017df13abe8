//! The spec's rules, in `shape` and held against tensors in `compare`.

use serde_json::json;

use crate::support::{Scratch, repository};

const SPEC: &str = "\
inputs:
  - {name: x, dtype_set: [float32, float16], shape: [R, C]}
attributes:
  - {name: copies, type: int, default: 2}
outputs:
  - name: y
    shape_rule: y.shape = (x.shape[0] * copies, x.shape[1])
    dtype_rule: y.dtype = x.dtype
dtype_policy:
  supported_combinations:
    - {inputs: {x: float32}, outputs: {y: float32}}
    - {inputs: {x: float16}, outputs: {y: float16}}
";

fn with_pair(spec: &str, dtype: &str, shape: &[usize]) -> Scratch {
    let (scratch, values) = (Scratch::new(), vec![1.0; shape.iter().product()]);
    scratch.write("s.yaml", spec).tensor("a.npy", dtype, shape, &values).tensor("g.npy", dtype, shape, &values);
    scratch
}

const COMPARE: &str = "compare a.npy g.npy --tol s.yaml --preset default";

#[test]
fn shape_is_symbolic_until_inputs_are_given() {
    let scratch = with_pair(SPEC, "float16", &[6, 5]);
    for (flags, shape, dtype) in [
        ("--attr copies=1", json!(["R", "C"]), json!(null)),
        ("--input x=3x5", json!([6, 5]), json!(null)),
        ("--input x=3,5 --attr copies=4 --input-dtype x=fp32", json!([12, 5]), json!("float32")),
        ("--input x=a.npy", json!([12, 5]), json!("float16")),
    ] {
        scratch.json(&format!("shape s.yaml {flags}")).expect("pass").has(json!({"shape": shape, "dtype": dtype}));
    }
    scratch.json("shape s.yaml --attr copys=4").stopped_by("bad_usage").says("`copies`");
}

#[test]
fn a_fault_in_a_rule_has_its_place() {
    let report = with_pair(&SPEC.replace("* copies", "* cpies"), "float32", &[1]).json("shape s.yaml");
    let found = &report.expect("fail")["diagnostics"][0];
    let place = ["file", "line", "column", "field_path"].map(|key| &found[key]);
    assert_eq!(json!(place), json!(["s.yaml", 7, 41, "outputs[0].shape_rule"]));
}

#[test]
fn every_spec_of_the_project_has_shapes() {
    let scratch = Scratch::with_samples();
    for file in std::fs::read_dir(scratch.path("specs")).unwrap() {
        let report = scratch.json(&format!("shape specs/{}", file.unwrap().file_name().display()));
        assert!(report["verdict"] == "pass" && !report.outputs().is_empty(), "{}", *report);
    }
}

#[test]
fn given_inputs_bind_the_shape_and_the_dtype() {
    with_pair(SPEC, "float32", &[6, 5]).expect_each(
        COMPARE,
        &[
            ("--input x=3,5", "pass"),
            ("--input x=3,4", "spec_mismatch"),
            ("--input x=2,5", "spec_mismatch"),
            ("--input x=2,5 --attr copies=3", "pass"),
            ("--input x=3,5 --input-dtype x=float32", "pass"),
            ("--input x=3,5 --input-dtype x=float16", "spec_mismatch"),
        ],
    );
}

#[test]
fn with_only_defaults_a_wrong_shape_is_a_warning_and_a_wrong_dtype_fails() {
    let scratch = with_pair(SPEC, "float32", &[6]);
    scratch.json(COMPARE).expect("pass").warns("spec_shape");
    assert_eq!(scratch.json(&format!("{COMPARE} --strict"))["verdict"], "fail");
    with_pair(SPEC, "float64", &[6, 1]).json(COMPARE).expect("spec_mismatch");
    with_pair(SPEC, "float32", &[6]).json(&format!("{COMPARE} --attr copies=2")).expect("spec_mismatch");
}

#[test]
fn a_broken_rule_is_an_error_once_inputs_are_given() {
    let scratch = with_pair(&SPEC.replace("x.shape[1]", "x.shape[7]"), "float32", &[6, 5]);
    scratch.json(&format!("{COMPARE} --input x=3,5")).expect("bad_spec");
    assert!(!scratch.json(COMPARE).expect("pass").warnings().is_empty());
    scratch.write("s.yaml", "outputs: [").json(COMPARE).expect("bad_spec");
}

#[test]
fn a_lone_pair_is_identified_by_flag_or_by_stem() {
    let spec = "outputs: [{name: p}, {name: q}]\nnumerical_tolerance:\n  per_dtype: {float32: {rtol: 0}}\n";
    let scratch = with_pair(spec, "float32", &[2]);
    scratch.json("compare a.npy g.npy --tol s.yaml").expect("pass").warns("output_unidentified");
    scratch
        .write("s.yaml", format!("{spec}  per_output: {{q: {{standard: ulp}}}}\n"))
        .vector("q.npy", "float32", &[1.0; 2]);
    assert_eq!(scratch.json("compare a.npy g.npy --tol s.yaml")["verdict"], "error");
    for (words, standard) in
        [("a.npy g.npy --output p", "allclose"), ("a.npy g.npy --output q", "ulp"), ("q.npy g.npy", "ulp")]
    {
        scratch.json(&format!("compare {words} --tol s.yaml")).expect("pass").has(json!({"standard": standard}));
    }
}

#[test]
fn a_mistyped_rule_key_does_not_turn_its_check_off() {
    for key in ["shape_rul", "dtype_rul"] {
        repository(&format!("{{name: y, {key}: y = x}}"), &["y"]).json("check out").expect("bad_spec").says(key);
    }
}

#[test]
fn a_mistyped_section_does_not_turn_its_checks_off() {
    let scratch = repository("{name: y}", &["y"]);
    let spec = scratch.read("specs/op.yaml");
    let slips = ["output:", "Outputs:", "ouputs:"].map(|slip| (spec.replace("outputs:", slip), "`outputs`"));
    for (text, meant) in slips.into_iter().chain([(spec + "\nattrs: []", "`attributes`")]) {
        scratch.write("specs/op.yaml", text).json("check out").stopped_by("bad_spec").says(meant);
        scratch.json("compare out/op/c golden/op/c --tol specs/op.yaml").warns("bad_spec").says(meant);
    }
}

#[test]
fn a_lone_dtype_binds_as_a_set_of_one_does() {
    for key in ["dtype: float16", "dtype_set: [float16]"] {
        let scratch = repository(&format!("{{name: y, {key}}}"), &["y"]);
        scratch.json("compare out/op/c golden/op/c --tol specs/op.yaml").expect("spec_mismatch");
    }
    let scratch = repository("{name: y}", &["y"]);
    scratch.write("specs/op.yaml", scratch.read("specs/op.yaml").replace("name: x,", "name: x, dtype: T,"));
    scratch.json("check out --strict").expect("pass");
}

#[test]
fn a_pair_with_no_name_must_have_a_dtype_that_some_output_allows() {
    let spec = "outputs: [{name: p, dtype: float32}, {name: q, dtype: int32}]\ntolerance: {float32: {rtol: 0}, float16: {rtol: 0}}";
    with_pair(spec, "float32", &[2]).json("compare a.npy g.npy --tol s.yaml").expect("pass");
    with_pair(spec, "float16", &[2]).json("compare a.npy g.npy --tol s.yaml").expect("spec_mismatch");
}
