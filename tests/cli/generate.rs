//! `gen`: which cases it makes, and what it leaves alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use crate::support::*;

pub const COPY: &str = "inputs: [{name: x, dtype: float32, shape: [M, N]}]\noutputs: [{name: y, shape_rule: y.shape = x.shape}]\nformula: y = x * 1\n";

fn files(scratch: &Scratch, root: &str) -> BTreeMap<String, Vec<u8>> {
    let found = walkdir::WalkDir::new(scratch.path(root)).into_iter().map(|entry| entry.unwrap().into_path());
    let name = |path: &std::path::Path| path.strip_prefix(scratch.path(root)).unwrap().display().to_string();
    found.filter(|path| path.is_file()).map(|path| (name(&path), fs::read(&path).unwrap())).collect()
}

pub fn shape(case: &Value, input: &str) -> Vec<u64> {
    serde_json::from_value(case["inputs"][input]["shape"].clone()).unwrap()
}

#[test]
fn a_case_depends_only_on_its_name_and_the_seed() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", COPY);
    for flags in ["-o all --count 9", "-o one --count 30 --filter op/sweep_007 -j 1", "-o other --count 9 --seed 1"] {
        scratch.run(&format!("gen op.yaml {flags}")).exits(0);
    }
    assert_eq!(files(&scratch, "one/op/sweep_007"), files(&scratch, "all/op/sweep_007"));
    assert_eq!(files(&scratch, "one").len(), 4);
    assert_ne!(
        files(&scratch, "all")["op/sweep_001/inputs/x.npy"],
        files(&scratch, "other")["op/sweep_001/inputs/x.npy"]
    );
}

#[test]
fn the_sweep_covers_dtypes_attributes_ranks_and_the_edges_of_tiles() {
    let report = Scratch::with_samples().json("gen specs/softmax.yaml --filter */sweep_* --list");
    let seen = |fact: &dyn Fn(&Value) -> String| report.outputs().iter().map(fact).collect::<BTreeSet<_>>();
    assert_eq!(report.outputs().len(), 60);
    assert_eq!(seen(&|case| case["inputs"]["x"]["dtype"].to_string()).len(), 3);
    assert_eq!(seen(&|case| shape(case, "x").len().to_string()).len(), 8);
    assert!(["-2", "-1", "0", "1"].iter().all(|axis| seen(&|case| case["attrs"]["axis"].to_string()).contains(*axis)));
    let sizes: BTreeSet<u64> = report.outputs().iter().flat_map(|case| shape(case, "x")).collect();
    assert!([1, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1000].iter().all(|size| sizes.contains(size)), "{sizes:?}");
}

#[test]
fn every_case_of_our_specs_can_be_made_and_its_golden_passes_check() {
    let scratch = Scratch::with_samples();
    let report = scratch.json("gen specs -o made --count 6 --strict");
    assert_eq!(report["verdict"], "pass", "{}", report["diagnostics"]);
    for case in report.outputs() {
        let (name, folder) = (text_of(&case["case"]), text_of(&case["folder"]));
        let operator = name.split_once('/').unwrap().0;
        let entries = |key: &str| case[key].as_object().unwrap().iter();
        let dtypes =
            entries("inputs").map(|(name, input)| format!(" --input-dtype {name}={}", text_of(&input["dtype"])));
        let flags: String =
            dtypes.chain(entries("attrs").map(|(name, value)| format!(" --attr {name}={value}"))).collect();
        match case["raises_error"].as_str() {
            Some(error) => drop(scratch.write(format!("right/{name}/error"), error)),
            None => drop(
                scratch
                    .run(&format!("eval specs/{operator}.yaml --inputs {folder}/inputs --round -o right/{name}{flags}"))
                    .exits(0),
            ),
        }
    }
    for flags in ["", "--standard derived"] {
        let checked = scratch.json(&format!("check right made {flags}"));
        let others: Vec<_> = checked.outputs().iter().filter(|output| output["verdict"] != "pass").collect();
        assert!(others.is_empty() && checked["verdict"] == "pass", "{flags}: {others:#?}");
    }
}

#[test]
fn test_values_and_constraints_choose_the_legal_cases() {
    let scratch = Scratch::new();
    scratch.write(
        "op.yaml",
        "inputs: [{name: table, dtype: float16, shape: [V, D]}, {name: ids, dtype: int64, shape: [T], test_values: 'rng.integers(0, V, shape)'}]\n\
         attributes: [{name: gain, type: float32, test_values: [0.5, 1.0e-6]}]\n\
         outputs: [{name: y}]\nformula: \"assert ids.min() >= 0\\ny = table[ids] * gain\"\n\
         shape_constraints: {symbols: {D: {test_values: [24, 40]}}, global_constraints: ['V % 8 == 0']}",
    );
    let report = scratch.json("gen op.yaml -o made --count 20");
    assert_eq!(report["summary"]["pass"], 20);
    assert!(report.outputs().iter().all(|case| matches!(shape(case, "table")[..], [rows, 24 | 40] if rows % 8 == 0)));
    assert!(files(&scratch, "made").values().any(|file| String::from_utf8_lossy(file).contains("gain: 1.0e-6\n")));
}

#[test]
fn a_case_that_cannot_be_made_is_an_error_and_the_others_are_still_written() {
    let scratch = Scratch::new();
    let declared = "boundary_conditions: [{case: a, synthesize: {shapes: {z: [2]}}}, {case: b, synthesize: {shapes: {x: [2, 2]}}, machine_check: {kind: equals, value: 7}}]";
    scratch.write("op.yaml", [COPY, declared].concat());
    scratch
        .json("gen op.yaml -o made --count 1")
        .expect("not_generated pass pass")
        .says("`z`")
        .warns("false_expectation");
    scratch.write("op.yaml", COPY.replace("x * 1", "x[5000]"));
    scratch.json("gen op.yaml -o made").expect("not_generated").says("test_values");
    scratch.write("op.yaml", COPY.replace("formula", "notes"));
    scratch.json("gen op.yaml -o made").expect("not_generated").says("--golden-command");
    scratch.write("op.yaml", COPY).json("gen op.yaml -o made --count 0").expect("not_generated");
}

#[test]
fn a_case_that_was_written_or_edited_by_hand_is_kept() {
    let scratch = Scratch::new();
    scratch
        .write("op.yaml", COPY)
        .write("made/op/sweep_001/y.npy", "mine")
        .run("gen op.yaml -o made --count 3")
        .exits(2);
    let edited = scratch.read("made/op/sweep_002/case.yaml") + "xfail: known\n";
    scratch.write("made/op/sweep_002/case.yaml", &edited).write("made/op/sweep_003/notes.md", "mine");
    // `y` loses its name, and is removed because `gen` wrote it. It never wrote `x_7`.
    scratch.write("made/op/sweep_003/inputs/x_7.npy", "mine");
    scratch.write("op.yaml", COPY.replace("y", "z").replace("dtzpe", "dtype"));
    scratch.json("gen op.yaml -o made --count 3").expect("not_generated not_generated pass");
    assert_eq!(
        (scratch.read("made/op/sweep_001/y.npy"), scratch.read("made/op/sweep_002/case.yaml")),
        ("mine".into(), edited)
    );
    assert_eq!(
        Vec::from_iter(files(&scratch, "made/op/sweep_003").into_keys()),
        [".checksums", "case.yaml", "inputs/x.npy", "inputs/x_7.npy", "notes.md", "z.npy"]
    );
}

#[test]
fn a_name_from_a_spec_never_leads_out_of_the_folder() {
    let scratch = Scratch::new();
    for spec in [
        "op: {name: ../../up}\ninputs: [{name: x}]\noutputs: [{name: y}]\nformula: y = x\nmath_semantics: {formula_kind: numpy_expr}",
        "inputs: [{name: x}, {name: ../../../../up}]\noutputs: [{name: y}]\nformula: y = x",
        "inputs: [{name: x}]\noutputs: [{name: ../../../up}]\nformula: x",
    ] {
        scratch.write("op/spec.yaml", spec).json("gen op -o deep/made --count 1").stopped_by("bad_spec");
        assert_eq!(files(&scratch, "").len(), 1);
    }
}

#[test]
fn check_finds_a_spec_at_any_depth_and_judges_an_expected_error() {
    let scratch = Scratch::new();
    let declared = "op: {name: copy}\nmath_semantics: {formula_kind: numpy_expr}\n\
        boundary_conditions: [{case: a, synthesize: {shapes: {x: [2]}}, machine_check: {kind: raises_error, error_type: shape_mismatch}}]";
    scratch
        .write("specs/math/any/docs/spec.yaml", [COPY, declared].concat())
        .run("gen specs -o golden --count 0")
        .exits(0);
    scratch.write("out/readme.md", "").json("check out").expect("no_output");
    scratch.vector("out/copy/boundary_01/y.npy", "float32", &VALUES).json("check out").expect("accepted_invalid_input");
    for (error, outcome) in
        [("null_input", "wrong_error"), ("", "wrong_error"), ("\u{feff}shape_mismatch\r\n", "pass"), ("161002", "pass")]
    {
        scratch.write("out/copy/boundary_01/error", error).json("check out").expect(outcome);
    }
}

#[test]
fn a_choice_that_the_formula_fails_on_is_an_error() {
    let flag = "attributes: [{name: other, type: bool, default: false}]\n";
    let optional = COPY.replace("N]}]", "N]}, {name: bias, dtype: float32, shape: [N], optional: true}]");
    for (spec, formula, choice) in [
        (format!("{flag}{COPY}"), "x * gama if other else x", "`other` = true"),
        (format!("{flag}{COPY}"), "x / np.linalg.norm(x, 2) if other else x", "`other` = true"),
        (optional, "x if bias is None else x + bias[:, :, 0]", "`bias` present"),
    ] {
        let scratch = Scratch::new();
        scratch.write("op.yaml", spec.replace("x * 1", formula));
        let page = scratch.run("gen op.yaml --list --count 4");
        assert!(page.exits(2).stdout.contains(choice), "{formula}");
    }
}

#[test]
fn the_sweep_leaves_out_cases_whose_output_is_empty() {
    let spec = COPY
        .replace("y.shape = x.shape", "'y.shape = (x.shape[1] // 64 * x.shape[0],)'")
        .replace("x * 1", "x[:, 63::64].ravel()");
    let report = Scratch::new().write("op.yaml", spec).json("gen op.yaml --count 20 --list");
    assert_eq!(report.outputs().len(), 20);
    assert!(report.outputs().iter().all(|case| shape(case, "x")[1] >= 64));
}

#[test]
fn wide_integers_get_values_that_a_narrower_type_cannot_hold() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", COPY.replace("float32", "int32")).run("gen op.yaml --count 8 -o g").exits(0);
    let largest = |output: &Value| output["max"].as_f64().unwrap();
    assert!(scratch.json("show g").outputs().iter().map(largest).fold(0.0, f64::max) > f64::from(1 << 24));
}

#[test]
fn a_tensor_that_someone_added_to_a_case_stays() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", COPY).run("gen op.yaml --count 1 -o g").exits(0);
    scratch.vector("g/op/sweep_001/mine.npy", "float32", &[1.0]).run("gen op.yaml --count 1 -o g").exits(0);
    assert!(scratch.path("g/op/sweep_001/mine.npy").exists());
}

#[test]
fn every_member_of_a_list_meets_the_constraints() {
    let scratch = Scratch::new();
    scratch.write(
        "op.yaml",
        "inputs: [{name: xs, role: tensor_list, dtype: float32, shape: [M, D]}]\noutputs: [{name: y}]\n\
         formula: y = sum(x.sum() for x in xs)\n\
         shape_constraints: {symbols: {D: {test_values: [24]}}, global_constraints: ['M % 8 == 0']}",
    );
    let report = scratch.json("gen op.yaml --list --count 16");
    let cases = report.outputs().iter().filter(|case| case["inputs"]["xs_1"].is_object());
    let shapes: Vec<Vec<u64>> = cases.map(|case| shape(case, "xs_1")).collect();
    assert!(shapes.len() > 4 && shapes.iter().all(|shape| shape[0] % 8 == 0 && shape[1] == 24), "{shapes:?}");
}

#[test]
fn a_case_with_a_note_is_kept_and_is_still_judged_by_its_formula() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", COPY).run("gen op.yaml -o made --count 1").exits(0);
    scratch.write("made/op/sweep_001/case.yaml", scratch.read("made/op/sweep_001/case.yaml") + "note: mine\n");
    scratch.json("gen op.yaml -o made --count 1").expect("not_generated");
    scratch.write("out/op/sweep_001/y.npy", fs::read(scratch.path("made/op/sweep_001/inputs/x.npy")).unwrap());
    scratch.json("check out made --specs op.yaml").expect("pass").has(serde_json::json!({"standard": "derived"}));
}

#[test]
fn gen_replaces_only_bytes_that_it_wrote() {
    type Edit = fn(Vec<u8>) -> Vec<u8>;
    let last_bit: Edit = |mut bytes| (*bytes.last_mut().unwrap() ^= 1, bytes).1;
    let rows: [(&str, Edit, bool); 6] = [
        ("inputs/x.npy", last_bit, true),
        ("y.npy", last_bit, true),
        ("case.yaml", |text| [text, b"# mine\n".to_vec()].concat(), true),
        // A case from before there were checksums.
        (".checksums", |_| Vec::new(), true),
        ("case.yaml", |text| String::from_utf8(text).unwrap().replace('\n', "\r\n").into(), false),
        (".checksums", |text| String::from_utf8(text).unwrap().replace('\n', "\r\n").into(), false),
    ];
    for (file, edit, is_kept) in rows {
        let (scratch, path) = (Scratch::new(), format!("made/op/sweep_001/{file}"));
        scratch.write("op.yaml", COPY).run("gen op.yaml -o made --count 1").exits(0);
        let before = files(scratch.write(&path, edit(fs::read(scratch.path(&path)).unwrap())), "made");
        scratch.json("gen op.yaml -o made --count 1 --seed 1").expect(if is_kept { "not_generated" } else { "pass" });
        assert_eq!(files(&scratch, "made") == before, is_kept, "{file}");
    }
}

#[test]
fn check_refuses_the_goldens_of_another_formula_and_reads_the_error_file() {
    let (scratch, spec) = (Scratch::new(), [COPY, "tolerance: {float32: {rtol: 0.01}}"].concat());
    scratch.write("specs/op.yaml", &spec).run("gen specs -o golden --count 1").exits(0);
    scratch.write("out/op/sweep_001/y.npy", fs::read(scratch.path("golden/op/sweep_001/inputs/x.npy")).unwrap());
    for (formula, outcome) in [("x * 1.001", "bad_golden"), ("x * gain", "bad_formula"), ("x / 3 * 3", "pass")] {
        scratch.write("specs/op.yaml", spec.replace("x * 1", formula)).json("check out").expect(outcome);
    }
    scratch.write("out/op/sweep_001/error", "shape_mismatch").json("check out").expect("rejected_valid_input");
}
