//! Which output meets which golden, and the markers that stand in for either.

use serde_json::json;

use crate::support::{Scratch, VALUES, repository, slightly_off};

fn with_tensors(names: &str) -> Scratch {
    let scratch = Scratch::new();
    for name in names.split_whitespace() {
        scratch.vector(format!("{name}.npy"), "float32", &[1.0, 2.0]);
    }
    scratch
}

#[test]
fn folders_pair_by_path_in_the_spec_s_order_and_then_naturally() {
    let scratch = with_tensors("o/t10 o/t9 o/deep/k o/inputs/x g/t10 g/t9 g/deep/k g/third_party/t9");
    scratch.write("g/case.yaml", "attrs: {}").write("o/notes.txt", "hello").write("o/config.json", "{\"seed\": 1}");
    assert_eq!(scratch.json("compare o g").expect("pass pass pass").column("name"), "deep/k t9 t10");
    scratch.write("s.yaml", "outputs: [{name: t10}]");
    assert_eq!(scratch.json("compare o g --tol s.yaml --preset default").column("name"), "t10 deep/k t9");
    assert_eq!(scratch.json("compare o g --output t*").column("name"), "t9 t10");
    scratch.json("compare o g --output t* --output nothing*").expect("nothing_to_compare");
}

#[test]
fn one_bad_pair_hides_no_other() {
    let scratch = with_tensors("o/a g/a g/b o/c g/d g/e");
    scratch.write("o/d.npy", "oops").vector("o/e.npy", "float32", &[1.0, 3.0]);
    scratch.expect_each(
        "compare o g",
        &[("", "pass no_output no_golden unreadable tolerance_exceeded"), ("--output a --output b", "pass no_output")],
    );
}

#[test]
fn a_name_may_appear_once_on_a_side() {
    for second in ["o/y.json", "o/y.status", "g/y.json"] {
        with_tensors("o/y g/y").write(second, "[1, 2]").json("compare o g").stopped_by("duplicate_tensor");
    }
}

#[test]
fn nothing_is_not_a_pass() {
    let scratch = with_tensors("g/y");
    scratch.write("o/log.txt", "").write("a.bin", "").write("b.bin", "").tensor("empty.npy", "float32", &[0, 3], &[]);
    scratch.tensor("empty_too.npy", "float32", &[0, 3], &[]);
    scratch.json("compare o g").stopped_by("nothing_to_compare");
    scratch.expect_each(
        "compare",
        &[
            ("absent g", "unreadable"),
            ("a.bin b.bin --dtype float32", "nothing_compared"),
            ("a.bin b.bin --dtype float32 --shape 0,3", "pass"),
            ("empty.npy empty_too.npy", "pass"),
        ],
    );
}

#[test]
fn only_known_markers_waive_an_output() {
    let waivers = ["DYN", "STC", "CST", "BIN"]
        .iter()
        .flat_map(|mode| ["OFF", "UNSUPPORTED", "OPERATOR_NOT_FOUND"].map(|state| format!("{mode}_{state}")))
        .chain(["SUPPRESSED".to_owned(), "DYN_INPUT_MISSING".to_owned()]);
    let others =
        ["DYN_CRASH", "STC_INPUT_MISSING", "OFF", "PASS", "SUPPRESSED_NOT"].map(|word| (word.to_owned(), "marker"));
    for (word, outcome) in waivers.map(|word| (word, "skip")).chain(others) {
        for (tensor, marker) in [("o/y", "g/y.status"), ("g/y", "o/y.status")] {
            let scratch = with_tensors(tensor);
            let report = scratch.write(marker, format!("{word}\n")).json("compare o g");
            report.expect(outcome).has(json!({"marker": word, "reason": "marker"}));
        }
    }
}

#[test]
fn the_output_s_marker_comes_first() {
    let scratch = Scratch::new();
    scratch.write("o/y.status", "TIMEOUT").write("g/y.status", "SUPPRESSED");
    scratch.json("compare o g").expect("marker").has(json!({"marker": "TIMEOUT"}));
    scratch.json("compare g o").expect("skip").warns("nothing_compared");
    assert_eq!(scratch.json("compare g o --strict")["verdict"], "fail");
}

#[test]
fn shapes_must_be_equal_unless_flattened() {
    let scratch = Scratch::new();
    for (name, shape) in [("wide", &[2, 4][..]), ("tall", &[4, 2]), ("row", &[1, 4]), ("flat", &[4])] {
        scratch.tensor(format!("{name}.npy"), "float32", shape, &vec![1.0; shape.iter().product()]);
    }
    scratch.expect_each(
        "compare",
        &[
            ("wide.npy tall.npy", "shape_mismatch"),
            ("wide.npy row.npy", "shape_mismatch"),
            ("row.npy flat.npy", "shape_mismatch"),
            ("wide.npy tall.npy --flatten", "pass"),
            ("wide.npy flat.npy --flatten", "shape_mismatch"),
        ],
    );
}

#[test]
fn cross_check_needs_another_s_result() {
    with_tensors("o/y o/z g/y g/z b/y").expect_each(
        "compare --standard cross_check",
        &[
            ("o/y.npy g/y.npy", "third_party_missing"),
            ("o/y.npy g/y.npy --third-party g/../o/y.npy", "same_file"),
            ("o g --third-party b", "pass third_party_missing"),
        ],
    );
}

#[test]
fn data_on_both_sides_that_is_not_read_must_be_identical() {
    for (name, ours, theirs, is_data) in [
        ("z.dat", &b"\0\0\x80\x3f"[..], &b"\0\0\x80\x40"[..], true),
        ("z.dat", b"{\0\0\0", b"{\0\0\0\0", true),
        ("z.out", b"0x3f80 0x4000\n", b"0x3f80 0x4001\n", true),
        ("z.out", b"True\nFalse\n", b"True\nTrue\n", true),
        ("y.txt", b"1 2 3 4\n", b"1.0 2.0 3.0 4.0\n", false),
        ("plot.png", b"\x89PNG\0\0", b"\x89PNG\0\x01", false),
        ("run.log", b"12\n", b"13\n", false),
        ("settings.json", b"{}", b"{\"a\": 1}", false),
    ] {
        let scratch = repository("{name: y}", &["y"]);
        scratch.write(format!("golden/op/c/{name}"), theirs).json("check out --strict").expect("pass");
        scratch.write(format!("out/op/c/{name}"), theirs).json("check out --strict").expect("pass");
        scratch.write(format!("out/op/c/{name}"), ours);
        for line in ["check out", "compare out/op/c golden/op/c"] {
            assert_eq!(scratch.json(line).faults("error") == ["unreadable"], is_data, "{name}");
        }
    }
}

#[test]
fn a_golden_in_text_is_owed_an_output_and_compared_with_it() {
    for (name, golden, wrong) in
        [("z.json", "0.25\n", "0.5\n"), ("z.csv", "loss\n1.5\n", "loss\n2.5\n"), ("z.tsv", "1\t2\n", "1\t3\n")]
    {
        let scratch = repository("{name: y}", &["y"]);
        scratch.write("golden/op/c/notes.txt", "made with seed 7\n").write(format!("golden/op/c/{name}"), golden);
        let compare = "compare out/op/c golden/op/c";
        scratch.expect_each("", &[("check out", "pass no_output"), (compare, "pass no_output")]);
        scratch.json(&format!("{compare} --output y")).expect("pass");
        scratch.write(format!("out/op/c/{name}"), golden).json(compare).expect("pass pass");
        scratch.write(format!("out/op/c/{name}"), wrong).json(compare).expect("pass tolerance_exceeded");
    }
    let scratch = repository("{name: y}", &["y"]);
    scratch
        .write("golden/op/c/n.txt", "2 1")
        .json("compare out/op/c golden/op/c --lengths golden/op/c/n.txt")
        .expect("pass");
}

#[test]
fn an_output_is_neither_its_golden_nor_its_input() {
    let scratch = slightly_off();
    std::fs::hard_link(scratch.path("g/scale.npy"), scratch.path("link.npy")).unwrap();
    scratch.expect_each("compare", &[("g g", "same_file"), ("link.npy g/scale.npy", "same_file")]);
    scratch.json("compare link.npy --formula abs(x) --input x=g/scale.npy").stopped_by("same_file").says("copy");
    scratch.json("compare o/scale.npy g/scale.npy --formula abs(x) --input x=o/scale.npy --rtol 0.1").expect("pass");
}

#[test]
fn flags_that_cannot_be_parsed_leave_no_earlier_pass() {
    let scratch = slightly_off();
    for flag in ["--report r.json", "--report=r.json"] {
        scratch.run("compare o g --rtol 0.1 --report r.json").exits(0);
        scratch.run(&format!("compare o g --rtoll 0.1 {flag}")).exits(2);
        scratch.saved("r.json").stopped_by("incomplete");
    }
    scratch.run("compare o g --rtol 0.1 --report r.json").exits(0);
    for line in ["merge r.json --report r.json --typo", "run --typo -- kernel --report r.json", "show --report r.json"]
    {
        scratch.run(line).exits(2);
        scratch.saved("r.json").expect("pass");
    }
}

#[test]
fn a_doubtful_pass_says_so() {
    let scratch = slightly_off();
    scratch.vector("o_bfloat16.npy", "uint16", &VALUES).vector("g_bfloat16.npy", "uint16", &VALUES);
    scratch.json("compare o_bfloat16.npy g_bfloat16.npy").expect("pass").warns("dtype_in_name");

    scratch.tensor("nan.npy", "float32", &[2, 2], &[f64::NAN; 4]).tensor(
        "theirs.npy",
        "float32",
        &[2, 2],
        &[f64::NAN; 4],
    );
    let crossed = "g/scale.npy --standard cross_check --third-party theirs.npy";
    scratch.json(&format!("compare nan.npy {crossed}")).expect("pass").warns("shared_nan");
    scratch.json(&format!("compare o/scale.npy {crossed}")).expect("nonfinite_mismatch").says("third party");
}
