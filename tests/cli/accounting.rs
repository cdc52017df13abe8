//! Whatever a run owes or finds is judged, waived by name, or reported.

use std::fs;

use serde_json::json;

use crate::support::{Archive, ONE_PERCENT_OFF, Scratch, VALUES, encode, npy, npy_bytes, npy_with_header, repository};

const SPEC: &str = "\
inputs:
  - {name: x, shape: [R, C]}
  - {name: xs, role: tensor_list}
attributes:
  - {name: flip, type: bool, default: false}
outputs:
  - name: y
    shape_rule: y.shape = x.shape[::-1] if flip else x.shape
    dtype_rule: y.dtype = x.dtype
  - name: valid
  - name: parts
    role: tensor_list
    list_length: {kind: same_as, ref: input.xs}
numerical_tolerance:
  per_dtype:
    float32: {rtol: 0.1, atol: 0}
  per_output:
    y: {standard: binary_equal}
";

const CASE: &str = "\
inputs:
  x: {shape: [4, 1], dtype: float32}
  xs: [[4], [4]]
attrs:
  flip: true
outputs:
  y: {mask: valid.npy, padding: 4}
";

const TENSORS: [&str; 4] = ["y", "valid", "parts_0", "parts_1"];

fn passing_tree() -> Scratch {
    let tree = Scratch::new();
    tree.write("specs/op.yaml", SPEC).write("golden/README.md", "# Goldens").write("out/index.json", r#"["a", "b"]"#);
    for case in ["a", "b"] {
        tree.write(format!("golden/op/{case}/case.yaml"), CASE).write(format!("out/op/{case}/run.log"), "done in 3 ms");
        for root in ["out", "golden"] {
            for name in TENSORS {
                let values = if name == "valid" { [1.0, 1.0, 1.0, 0.0] } else { VALUES };
                tree.tensor(format!("{root}/op/{case}/{name}.npy"), "float32", &[1, 4], &values);
            }
        }
    }
    tree
}

/// Removes, renames, misplaces or corrupts one thing, and says which.
fn damage(tree: &Scratch, random: &mut fastrand::Rng) -> String {
    let (case, name) = (["a", "b"][random.usize(..2)], TENSORS[random.usize(..4)]);
    let roots = [&["out"][..], &["golden"], &["out", "golden"]][random.usize(..3)];
    let elsewhere = [
        format!("op/{case}/{name}_old/{name}.npy"),
        format!("op/{case}/inputs/{name}.npy"),
        format!("op/{case}/third_party/{name}.npy"),
        format!("op/{case}/.{name}.npy"),
        format!("op/{case}/{}.npy", name.to_uppercase()),
        format!("op/{case}/{name}x.npy"),
        format!("op/{name}.npy"),
        format!("{name}.npy"),
    ];
    let (kind, choice) = (random.usize(..8), random.usize(..1000));
    let unindent = |file: &str, line: &str| {
        tree.write(file, tree.read(file).replace(line, &line[2..]));
        format!("`{line}` lost an indent")
    };
    match kind {
        0 => return unindent("specs/op.yaml", ["    y: {standard", "  per_output", "    list_length"][choice % 3]),
        1 => return unindent(&format!("golden/op/{case}/case.yaml"), ["  xs:", "  flip:", "  y:"][choice % 3]),
        2 => {
            let to =
                ["golden/op/a/Case.yaml", "golden/op/a/case.yaml.txt", "golden/op/case.yaml", "out/op/a/case.yaml"];
            fs::rename(tree.path("golden/op/a/case.yaml"), tree.path(to[choice % 4])).unwrap();
            return format!("case.yaml went to {}", to[choice % 4]);
        }
        _ => {}
    }
    for root in roots {
        let file = format!("{root}/op/{case}/{name}.npy");
        let bytes = fs::read(tree.path(&file)).unwrap();
        match kind {
            3 => tree.remove(&file),
            4 => tree.remove(&file).write(format!("{root}/{}", elsewhere[choice % elsewhere.len()]), bytes),
            5 => tree.write(&file, &bytes[..choice % bytes.len()]),
            6 => tree.write(&file, [bytes, vec![7; 1 + choice]].concat()),
            _ => tree
                .remove(&file)
                .write(file.replace("npy", "status"), ["TIMEOUT", "DYN_INPUT_MISSING", ""][choice % 3]),
        };
    }
    format!("damage {kind} with {choice} to {case}/{name} in {roots:?}")
}

#[test]
fn no_single_damage_to_a_passing_tree_goes_unnoticed() {
    passing_tree().run("check out --strict").exits(0);
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..200 {
        let tree = passing_tree();
        let what = damage(&tree, &mut random);
        let run = tree.run("check out --strict");
        assert_ne!(run.code, 0, "{what}: {run:#?}");
    }
}

#[test]
fn a_result_at_the_top_of_a_root_is_a_warning() {
    for (file, content) in [("out/op.status", b"TIMEOUT".to_vec()), ("golden/z.npy", npy("int8", &[1], &[1.0]))] {
        repository("{name: y}", &["y"]).write(file, content).json("check out").expect("pass").warns("passed_over");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn two_cases_whose_names_print_alike_are_refused() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = repository("{name: y}", &["y"]);
    for case in [&b"\xff"[..], b"\\xff"] {
        let folder = std::path::Path::new("golden/op").join(std::ffi::OsStr::from_bytes(case));
        scratch.vector(folder.join("y.npy"), "float32", &VALUES);
    }
    scratch.json("check out").stopped_by("bad_case");
}

#[test]
fn compare_owes_what_the_spec_declares_and_neither_side_has() {
    for absent in ["{name: z}", "{name: ys, role: tensor_list, list_length: {kind: fixed, value: 2}}"] {
        let names: &[&str] = if absent.contains("ys") { &["y", "ys_0"] } else { &["y"] };
        let scratch = repository(&format!("{{name: y}}, {absent}"), names);
        for selection in ["", "--output *"] {
            let report = scratch.json(&format!("compare out/op/c golden/op/c --tol specs/op.yaml {selection}"));
            report.expect(&("pass ".repeat(names.len()) + "no_golden")).says("neither side");
        }
        scratch.run("compare out/op/c golden/op/c --tol specs/op.yaml --output y --strict").exits(0);
    }
}

#[test]
fn members_are_owed_by_rank_by_expression_and_in_any_number() {
    let by_rank =
        repository("{name: y, role: tensor_list, shape_rule: 'y.shape = [x.shape] * (x.ndim + 1)'}", &["y_0"]);
    by_rank.write("specs/op.yaml", by_rank.read("specs/op.yaml").replace("[R, C]", "['...d'], rank_range: [1, 2]"));
    by_rank.remove("golden/op/c/case.yaml").json("check out").expect("pass no_golden");
    let list =
        |length: &str| repository(&format!("{{name: y, role: tensor_list, list_length: {{{length}}}}}"), &["y_0"]);
    list("kind: expression, value: 'shape.x[0] + 1'").json("check out").expect("pass no_golden no_golden");
    list("kind: fixed, value: 1000000000").run("check out --quiet").exits(2);
}

#[test]
fn a_rule_that_was_not_applied_is_a_warning() {
    let broken = repository("{name: y, dtype_rule: y.dtype = np.flaot16}", &["y"]);
    broken.remove("golden/op/c/case.yaml").json("check out").expect("pass").warns("bad_spec");
    let undecided = repository("{name: y, shape_rule: 'y.shape = (7,) if x.shape[0] > 1 else (8,)'}", &["y"]);
    undecided.remove("golden/op/c/case.yaml").json("check out").expect("pass").warns("rule_undecided");
}

#[test]
fn a_bound_on_the_elements_applies_to_a_raw_file() {
    for (bound, outcome) in [(4, "pass"), (3, "bad_golden")] {
        let scratch = repository(
            &format!("{{name: y, shape_rule_kind: data_dependent, shape_bounds: {{max_elements: {bound}}}}}"),
            &[],
        );
        scratch.raw("out/op/c/y_float32.bin", "float32", &VALUES).raw("golden/op/c/y_float32.bin", "float32", &VALUES);
        scratch.json("check out").expect(outcome);
    }
}

#[test]
fn data_that_no_header_accounts_for_is_not_passed_over() {
    let scratch = Scratch::new();
    scratch.write("a.npy", npy_bytes("|i1", &[2], &[1; 514])).json("show a.npy").expect("pass").warns("trailing_bytes");
    scratch.write("a.npy", npy_bytes("|i1", &[2], &[1; 515])).json("show a.npy").expect("unreadable");
    let header = "{'descr': '|i1', 'fortran_order': False, 'shape': (1,024), }";
    scratch.write("a.npy", npy_with_header(header, &[1; 24])).json("show a.npy").expect("unreadable").says("`024`");
}

#[test]
fn the_checksum_of_lengths_is_verified() {
    let scratch = Scratch::new();
    scratch.tensor("a.npy", "float32", &[2, 2], &VALUES).tensor("g.npy", "float32", &[2, 2], &VALUES);
    for deflated in [false, true] {
        let mut archive = Archive::of(&npy("int64", &[2], &[2.0, 1.0]), deflated);
        scratch.write("l.npz", archive.bytes()).json("compare a.npy g.npy --lengths l.npz").expect("pass");
        archive.crc32 ^= 1;
        scratch.write("l.npz", archive.bytes()).json("compare a.npy g.npy --lengths l.npz").stopped_by("unreadable");
    }
}

fn dump(scratch: &Scratch, case: &str) {
    for name in ["golden_0_float32", "output_0_float32"] {
        scratch.raw(&format!("{case}/{name}.bin"), "float32", &VALUES);
    }
}

#[test]
fn shards_of_two_dumps_do_not_merge() {
    let scratch = Scratch::new();
    "abcdef".chars().for_each(|case| dump(&scratch, &format!("first/{case}")));
    "uvwxyz".chars().for_each(|case| dump(&scratch, &format!("second/{case}")));
    for (root, index, report) in [("first", 1, "1"), ("first", 2, "2"), ("second", 2, "other")] {
        scratch.run(&format!("check {root} --layout ttk --shard {index}/2 --report {report}.json")).exits(0);
    }
    scratch.run("merge 1.json 2.json").exits(0);
    scratch.json("merge 1.json other.json").stopped_by("bad_shards");
}

#[test]
fn a_result_in_an_unexpected_place_in_a_dump_is_a_warning_and_an_input_is_not() {
    for (file, code) in [
        ("d/output_0_float32.bin", 1),
        ("d/c/retry/output_0_float32.bin", 1),
        ("d/c/result_0_float32.bin", 1),
        ("d/c/run.status", 1),
        ("d/c/input_0_float32.bin", 0),
    ] {
        let scratch = Scratch::new();
        dump(&scratch, "d/c");
        scratch.raw(file, "float32", &ONE_PERCENT_OFF).run("check d --layout ttk --strict").exits(code);
    }
}

#[test]
fn in_a_dump_the_name_gives_the_dtype() {
    let scratch = Scratch::new();
    scratch.vector("d/a/golden_0_float32.npy", "float32", &VALUES);
    scratch.write("d/a/output_0_float8_e5m2.npy", npy_bytes("|u1", &[4], &encode("float8_e5m2", &VALUES).1));
    scratch.vector("d/b/golden_0_complex64.npy", "complex64", &VALUES);
    scratch.tensor("d/b/output_0_complex32.npy", "float16", &[2, 2], &VALUES);
    scratch.raw("d/c/golden_0_int8.bin", "int8", &[1.0, 2.0, 3.0]).write("d/c/output_0_int4.bin", [0x21, 0x03]);
    let report = scratch.json("check d --layout ttk");
    assert_eq!(report.expect("pass pass pass").column("dtype"), "float8_e5m2 complex32 int4");
}

#[test]
fn a_file_is_never_read_as_another_type_than_its_name_or_content_says() {
    let scratch = Scratch::new();
    scratch.vector("g.npy", "int8", &VALUES);
    for dtype in ["int3", "INT3", "e1m6", "E1M6"] {
        scratch.raw(&format!("y_{dtype}.bin"), "int8", &VALUES);
        scratch.json(&format!("compare y_{dtype}.bin g.npy")).expect("ambiguous_dtype").says(&format!("`{dtype}`"));
    }
    let header = br#"{"y":{"dtype":"I8","shape":[4],"data_offsets":[0,4]}}"#;
    scratch.write("y.bin", [&(header.len() as u64).to_le_bytes()[..], header, &[1, 2, 3, 4]].concat());
    scratch.json("compare y.bin g.npy").expect("pass").has(json!({"member": "y"}));
}

#[test]
#[cfg(unix)]
fn a_report_replaces_no_input_behind_a_link_and_a_bad_name_stops_the_run() {
    let scratch = repository("{name: y}", &["y"]);
    scratch.write("store/y.status", "SUPPRESSED").write("lengths.json", "[2, 2]");
    std::os::unix::fs::symlink("../../store", scratch.path("golden/op/d")).unwrap();
    scratch.write("store/z.json", "[1, 2");
    for report in ["store/z.json", "lengths.json", "r.txt"] {
        scratch.json(&format!("check out --report {report}")).expect("bad_usage");
    }
    assert_eq!(scratch.read("store/z.json") + &scratch.read("lengths.json"), "[1, 2[2, 2]");
}
