//! `check`, on an operator repository and on an ops-test-kit dump.

use serde_json::json;

use crate::support::{self, ONE_PERCENT_OFF, Scratch, npy};

const SPEC: &str = "\
inputs:
  - {name: x, dtype_set: [float32, bfloat16, int32], shape: [R, C]}
attributes:
  - {name: flip, type: bool, default: false}
outputs:
  - name: y
    shape_rule: y.shape = (x.shape[1], x.shape[0]) if flip else x.shape
    dtype_rule: y.dtype = x.dtype
  - {name: extra, optional: true}
numerical_tolerance:
  per_dtype: {float32: {rtol: 0, atol: 0.25}, bfloat16: {rtol: 0, atol: 0.25}, float64: {rtol: 0, atol: 0.25}}
";
const INPUTS: &str = "inputs: {x: {shape: [2, 3], dtype: float32}}\n";
const VALUES: [f64; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
const WRONG: [f64; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 7.0];
const OUT: &str = "out/flip/one/y.npy";
const GOLDEN: &str = "golden/flip/one/y.npy";
const CASE: &str = "golden/flip/one/case.yaml";

/// One case, which passes.
fn repository() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("specs/flip.yaml", SPEC).write(CASE, INPUTS);
    scratch.tensor(OUT, "float32", &[2, 3], &VALUES).tensor(GOLDEN, "float64", &[2, 3], &VALUES);
    scratch
}

type Change = fn(&Scratch) -> &Scratch;

#[test]
fn the_project_s_own_samples_pass_and_its_faulty_ones_fail() {
    let scratch = Scratch::with_samples();
    let report = scratch.json("check out --strict");
    report.expect(&vec!["pass"; report.outputs().len().max(26)].join(" "));
    let report = scratch.copy("tests/samples/faulty", "out").json("check out");
    let failed = report.outputs().iter().filter(|output| output["verdict"] != "pass");
    let failed: Vec<_> = failed.map(|output| [&output["case"], &output["causes"][0]["kind"]]).collect();
    assert_eq!(json!(failed), json!([["layer_norm/rows_fp16", "tail"], ["matmul/batched_fp16", "tail"]]));
}

#[test]
fn each_fault_has_its_own_verdict() {
    let rows: [(Change, &str); 17] = [
        (|repo| repo, "pass"),
        (|repo| repo.remove("specs/flip.yaml").write("specs/flip/spec.yaml", SPEC), "pass"),
        (|repo| repo.tensor(OUT, "float32", &[2, 3], &WRONG), "tolerance_exceeded"),
        (|repo| repo.remove(OUT), "no_output"),
        (|repo| repo.remove("out/flip"), "no_output"),
        (|repo| repo.remove(OUT).write("out/flip/one/y.status", "HANG"), "marker"),
        (|repo| repo.tensor(OUT, "float32", &[3, 2], &VALUES), "spec_mismatch"),
        (|repo| repo.tensor(OUT, "float64", &[2, 3], &VALUES), "spec_mismatch"),
        (|repo| repo.tensor(GOLDEN, "float32", &[3, 2], &VALUES), "bad_golden"),
        (|repo| repo.write(CASE, format!("{INPUTS}attrs: {{flip: true}}")), "bad_golden"),
        (|repo| repo.remove(GOLDEN), "no_golden"),
        (|repo| repo.remove(GOLDEN).remove(OUT), "no_golden"),
        (|repo| repo.vector("out/flip/two/y.npy", "float32", &VALUES), "pass no_golden"),
        (|repo| repo.vector("golden/flip/one/extra.npy", "float32", &VALUES), "pass no_output"),
        (|repo| repo.remove("specs/flip.yaml"), "no_spec"),
        (|repo| repo.write("specs/flip.yaml", "outputs: ["), "bad_spec"),
        (|repo| repo.remove("out"), "unreadable"),
    ];
    for (change, outcomes) in rows {
        change(&repository()).json("check out").expect(outcomes);
    }
}

#[test]
fn a_run_that_would_leave_things_unchecked_is_an_error() {
    let rows: [(Change, &str); 3] = [
        (|repo| repo.remove(OUT).write("out/flip/one/y.status", "BIN_OFF"), "nothing_compared"),
        (|repo| repo.remove("golden/flip").remove("out/flip"), "nothing_to_compare"),
        (|repo| repo.vector("golden/flip/y.npy", "float32", &VALUES), "bad_case"),
    ];
    for (change, rule) in rows {
        change(&repository()).json("check out").stopped_by(rule);
    }
}

#[test]
fn input_files_give_shapes_and_dtypes() {
    for (dtype, shape, outcome) in
        [("float32", [2, 3], "pass"), ("int32", [2, 3], "spec_mismatch"), ("float32", [6, 1], "bad_golden")]
    {
        let repo = repository();
        repo.remove(CASE)
            .tensor("golden/flip/one/inputs/x.npy", dtype, &shape, &VALUES)
            .json("check out")
            .expect(outcome);
    }
}

#[test]
fn case_yaml_gives_a_region() {
    let repo = repository();
    repo.tensor(OUT, "float32", &[2, 3], &WRONG);
    for (keys, outcome) in [
        ("lengths: [3, 2]", "pass"),
        ("lengths: [2, 3]", "tolerance_exceeded"),
        ("lengths: [3, 2], padding: 7", "pass"),
        ("lengths: [3, 2], padding: 0", "padding_violated"),
    ] {
        repo.write(CASE, format!("{INPUTS}outputs: {{y: {{{keys}}}}}")).json("check out").expect(outcome);
    }
    for (key, dtype, values) in [("mask", "bool", &[1.0, 1.0, 0.0][..]), ("lengths", "int32", &[3.0, 1.0])] {
        repo.vector("golden/flip/one/valid.npy", dtype, values);
        repo.write(CASE, format!("{INPUTS}outputs: {{y: {{{key}: valid.npy}}}}"));
        repo.json("check out").expect("pass").has(json!({"masked": 2}));
    }
    repo.remove("golden/flip/one/valid.npy").tensor(GOLDEN, "float32", &[1, 3], &VALUES[..3]);
    repo.write(CASE, format!("{INPUTS}outputs: {{y: {{prefix: true}}}}")).json("check out").expect("pass");
}

#[test]
fn case_yaml_describes_raw_files() {
    let repo = repository();
    repo.remove(OUT).remove(GOLDEN).raw("out/flip/one/y.bin", "bfloat16", &VALUES);
    repo.raw("golden/flip/one/y.bin", "float32", &VALUES);
    repo.write(CASE, "outputs: {y: {dtype: bf16, golden_dtype: fp32, shape: 3x2}}");
    repo.json("check out").expect("pass").has(json!({"dtype": "bfloat16", "golden_dtype": "float32", "shape": [3, 2]}));
    let repo = repository();
    repo.vector(OUT, "float32", &VALUES).write(CASE, "outputs: {y: {flatten: true}}").json("check out").expect("pass");
}

#[test]
fn a_mistake_in_case_yaml_is_not_ignored() {
    for (text, words) in [
        ("xfial: later", "`xfail`"),
        ("attributes: {flip: true}", "`attrs`"),
        ("attrs: {flop: true}", "`flip`"),
        ("outputs: {yy: {}}", "`y`"),
        ("outputs: {y: {lenghts: [1, 1]}}", "`lengths`"),
        ("outputs: {y: {atol: 9}}", "numerical_tolerance"),
        ("outputs: {y: {dtype: flaot32}}", "`float32`"),
        ("inputs: {x: [2, -3]}", "sizes"),
        ("inputs: [x]", "mapping"),
    ] {
        repository().write(CASE, text).json("check out").expect("bad_case").says(words);
    }
    repository().write(CASE, "author: someone").json("check out").expect("pass");
}

#[test]
fn xfail_waives_failures_but_not_errors() {
    let repo = repository();
    repo.write(CASE, format!("{INPUTS}xfail: the last lane is off"));
    repo.json("check out").expect("pass").warns("unexpected_pass");
    repo.run("check out --strict").exits(1);
    repo.tensor(OUT, "float32", &[2, 3], &WRONG);
    repo.json("check out --strict").expect("skip").has(json!({"marker": "XFAIL"})).says("the last lane is off");
    repo.write(OUT, "junk").json("check out").expect("unreadable");
    repo.tensor(OUT, "float32", &[2, 3], &WRONG)
        .write(CASE, "xfail: false")
        .json("check out")
        .expect("tolerance_exceeded");
}

#[test]
fn filters_select_cases_and_each_must_match() {
    let repo = repository();
    repo.tensor("golden/flip/two/y.npy", "float32", &[2, 3], &VALUES);
    repo.expect_each(
        "check out",
        &[
            ("", "pass no_output"),
            ("--filter flip/o*", "pass"),
            ("--filter */two --filter flip/one", "pass no_output"),
            ("--filter flip/one --filter flop/*", "nothing_to_compare"),
        ],
    );
}

#[test]
fn flags_loosen_floats_and_never_integers() {
    let repo = repository();
    repo.tensor(OUT, "float32", &[2, 3], &WRONG).json("check out --atol 1").expect("pass");
    repo.remove(CASE).tensor(OUT, "int32", &[2, 3], &WRONG).tensor(GOLDEN, "int32", &[2, 3], &VALUES);
    repo.json("check out --atol 1 --filter flip/one").expect("tolerance_exceeded");
}

#[test]
fn the_third_party_lies_beside_the_output() {
    let repo = repository();
    repo.tensor(OUT, "float32", &[2, 3], &WRONG).json("check out --standard cross_check").expect("third_party_missing");
    for (theirs, outcome) in [(WRONG, "pass"), (VALUES, "tolerance_exceeded")] {
        repo.tensor("out/flip/one/third_party/y.npy", "float32", &[2, 3], &theirs);
        repo.json("check out --standard cross_check").expect(outcome);
    }
}

#[test]
fn bounds_hold_a_data_dependent_shape() {
    for (shape, outcome) in
        [([12, 1], "spec_mismatch"), ([7, 2], "spec_mismatch"), ([5, 2], "shape_mismatch"), ([6, 2], "pass")]
    {
        let repo = Scratch::new();
        repo.copy("specs", "specs").write("golden/nonzero/c/case.yaml", "inputs: {x: [2, 3]}");
        repo.tensor("golden/nonzero/c/indices.npy", "int64", &[6, 2], &[1.0; 12]);
        repo.tensor("out/nonzero/c/indices.npy", "int64", &shape, &vec![1.0; shape[0] * shape[1]]);
        repo.json("check out").expect(outcome);
    }
}

#[test]
fn a_dump_pairs_every_segment_with_the_golden_of_its_index() {
    let dump = Scratch::new();
    dump.raw("d/k/golden_0_float32_shape_2x3.bin", "float32", &VALUES).write("d/k/golden_2_none.bin", "");
    dump.raw("d/k/golden_1_int32__shape_scalar.bin", "int32", &[4.0]);
    dump.raw("d/k/output_dyn_0_float16.bin", "float16", &VALUES).raw("d/k/output_dyn_1_int32.bin", "int32", &[4.0]);
    dump.raw("d/k/output_dyn_2_int32.bin", "int32", &[4.0]).raw("d/k/output_dyn_3_int32.bin", "int32", &[4.0]);
    dump.write("d/k/output_graph_cst_0_float8_e5m2.npy", npy("float8_e5m2", &[6], &[1.0, 2.0, 3.0, 4.0, 5.0, -6.0]));
    dump.write("d/k/input_0_float16.bin", "x").write("d/k/tiling_data_0.bin", "x").write("d/k/scalar_0_int32.bin", "x");
    let report = dump.json("check d --layout ttk");
    report.expect("pass pass skip no_golden tolerance_exceeded no_output");
    assert_eq!(report.column("name"), "dyn_0 dyn_1 dyn_2 dyn_3 graph_cst_0 graph_cst_1");
    let first = &report.outputs()[0];
    assert_eq!([&first["case"], &first["standard"], &first["golden_dtype"]], ["k", "mix_tolerance", "float32"]);
}

#[test]
fn a_dump_takes_tolerances_and_a_third_party() {
    for third_party in ["d/k/xpu_gpu_0_float32.bin", "d/k_xpu_golden_0.bin"] {
        let dump = Scratch::new();
        dump.raw("d/k/golden_0_float32.bin", "float32", &VALUES).raw("d/k/output_0_float32.bin", "float32", &WRONG);
        dump.write("t.yaml", "tolerance: {float32: {standard: cross_check}}");
        dump.json("check d --layout ttk").expect("tolerance_exceeded").has(json!({"name": "0"}));
        dump.json("check d --layout ttk --tol t.yaml").expect("third_party_missing");
        dump.raw(third_party, "float32", &WRONG).json("check d --layout ttk --tol t.yaml").expect("pass");
    }
}

#[test]
fn two_case_files_are_refused() {
    support::repository("{name: y}", &["y"]).write("golden/op/c/case.yml", "{}").json("check out").expect("bad_case");
}

#[test]
fn a_key_at_the_wrong_level_of_a_case_is_refused() {
    for text in [
        "padding: 0",
        "skip: true",
        "input_shapes: {x: [9, 9]}",
        "inputs: {x: {dims: [9, 9]}}",
        "outputs: {y: {pad_value: 0}}",
    ] {
        support::repository("{name: y}", &["y"])
            .write("golden/op/c/case.yaml", text)
            .json("check out")
            .expect("bad_case");
    }
    for text in ["xfail: none", "xfail: 0", "xfail: ''"] {
        let scratch = support::repository("{name: y}", &["y"]);
        scratch.write("out/op/c/y.npy", npy("float32", &[2, 2], &ONE_PERCENT_OFF)).write("golden/op/c/case.yaml", text);
        scratch.json("check out").expect("tolerance_exceeded");
    }
}

#[test]
fn a_dump_below_a_case_is_not_passed_over() {
    let scratch = Scratch::new();
    for name in ["golden_0_float32", "output_0_float32", "more/golden_0_float32"] {
        scratch.raw(&format!("dump/case/{name}.bin"), "float32", &VALUES);
    }
    scratch.json("check dump --layout ttk").stopped_by("bad_case");
}

#[test]
fn a_dump_in_a_foreign_format_is_not_passed_over() {
    let scratch = Scratch::new();
    for name in ["golden_0_float32.bin", "output_0_float32.bin", "output_1_float32.dat"] {
        scratch.raw(&format!("dump/case/{name}"), "float32", &VALUES);
    }
    scratch.json("check dump --layout ttk").stopped_by("unreadable").says("output_1_float32.dat");
    scratch.remove("dump/case/output_1_float32.dat").write("dump/case/output_0_float32.txt", "1 2 3 4");
    scratch.json("check dump --layout ttk").expect("pass");
}
