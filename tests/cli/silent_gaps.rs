//! Slips that would leave something unchecked while the run still passed.

use crate::support::{Archive, Scratch, npy};

const VALUES: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
const ONE_PERCENT_OFF: [f64; 4] = [1.01, 2.02, 3.03, 4.04];

/// The folders `o` and `g`, each with a `scale`, and the output's is a little off.
fn slightly_off() -> Scratch {
    let scratch = Scratch::new();
    scratch.tensor("o/scale.npy", "float32", &[2, 2], &ONE_PERCENT_OFF).tensor(
        "g/scale.npy",
        "float32",
        &[2, 2],
        &VALUES,
    );
    scratch
}

/// One case of an operator with this output, whose tensors of these names are right.
pub fn repository(output: &str, names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let spec =
        format!("inputs: [{{name: x, shape: [R, C]}}]\noutputs: [{output}]\ntolerance: {{float32: {{rtol: 0}}}}");
    scratch.write("specs/op.yaml", spec).write("golden/op/c/case.yaml", "inputs: {x: {shape: [2, 2], dtype: float32}}");
    for (root, name) in ["out", "golden"].into_iter().flat_map(|root| names.iter().map(move |name| (root, name))) {
        scratch.tensor(format!("{root}/op/c/{name}.npy"), "float32", &[2, 2], &VALUES);
    }
    scratch
}

#[test]
fn a_tolerance_that_was_written_is_never_dropped() {
    let loose = "float32: {rtol: 0.1}";
    for file in [
        "tolerance: {float32: {standard: cosine, min_similarity: 0.9999}}".to_owned(),
        "tolerance: {float32: {metric: cosine_similarity, rtol：0}}".to_owned(),
        format!("numerical_tolerance: {{per_dtype: {{{loose}}}, per_output: {{scael: {{standard: exact}}}}}}"),
        format!("numerical_tolerance: {{per_dtype: {{{loose}, per_output: {{scale: {{standard: exact}}}}}}}}"),
        format!("tolerance: {{{loose}, atol: 0}}"),
        format!("tolerance: {{{loose}}}\nper_output: {{scale: {{standard: exact}}}}"),
    ] {
        slightly_off().write("t.yaml", file).json("compare o g --tol t.yaml").stopped_by("bad_tolerance");
    }
    let noted = "tolerance: {float32: {rtol:\u{a0}0.1, why: sums are long}}";
    slightly_off().write("t.yaml", noted).json("compare o g --tol t.yaml").expect("pass");

    let named = format!("numerical_tolerance: {{per_dtype: {{{loose}}}, per_output: {{scale: {{standard: exact}}}}}}");
    let line = "compare o/scale.npy g/scale.npy --tol t.yaml --output scael";
    slightly_off().write("t.yaml", named).json(line).stopped_by("nothing_to_compare").says("`scale`");

    let both = "tolerance: {float32: {standard: stat_rel_err, metric: mean_relative, rtol: 0.1, atol: 0}}";
    assert_eq!(
        slightly_off().write("t.yaml", both).json("compare o g --tol t.yaml").only()["params"]["threshold"],
        0.1
    );
}

#[test]
fn a_flag_is_checked_even_if_it_reaches_nothing() {
    let scratch = slightly_off();
    scratch.vector("oi/at.npy", "int32", &VALUES).vector("gi/at.npy", "int32", &VALUES);
    scratch.json("compare oi gi --rtol banana").stopped_by("bad_tolerance");
    scratch.json("compare oi gi --param bogus=1").stopped_by("bad_tolerance");
    scratch.json("compare o g --output scale --dtype scael=float16").stopped_by("bad_usage");
    scratch.json("compare o g --rtol 0.1 --padding 0").expect("pass").warns("unused_flag");
    scratch.json("compare oi/at.npy gi/at.npy --prefix --padding 0.5").expect("bad_usage");
    scratch
        .write("ragged.json", "[[1, 2], [3]]")
        .json("compare g/scale.npy ragged.json --lengths 2,2")
        .expect("bad_usage");
}

#[test]
fn an_empty_golden_passes_only_if_it_says_that_it_is_empty() {
    let scratch = slightly_off();
    scratch.write("lost.bin", "").json("compare o/scale.npy lost.bin --prefix --flatten").expect("nothing_compared");
    scratch.tensor("none.npy", "float32", &[0, 2], &[]);
    scratch.json("compare o/scale.npy none.npy --prefix").expect("pass").warns("nothing_compared");
}

#[test]
fn a_damaged_golden_does_not_vanish_from_its_folder() {
    let no_members = [b"PK\x05\x06".as_slice(), &[0; 18]].concat();
    let pointer = b"version https://git-lfs.github.com/spec/v1\n".to_vec();
    for (name, content) in [("z.json", Vec::new()), ("z.json", pointer), ("z.npz", no_members)] {
        slightly_off().write(format!("g/{name}"), content).json("compare o g --rtol 0.1").expect("pass no_output");
    }
    slightly_off().write("g/settings.json", "{}").json("compare o g --rtol 0.1").expect("pass");
}

#[test]
fn a_report_never_replaces_an_input() {
    let scratch = slightly_off();
    scratch.write("x.json", "[1]").write("t.json", r#"{"tolerance": {"float32": {"rtol": 1}}}"#);
    scratch.json("compare o g --tol t.json --input x=x.json --report x.json").says("would be overwritten");
    scratch.json("check . --layout ttk --tol t.json --report t.json").says("would be overwritten");
    scratch.write("g/loss.json", "0.25").json("compare o g --report g/loss.json").says("would be overwritten");
    assert_eq!((scratch.read("x.json").as_str(), scratch.read("t.json").contains("rtol")), ("[1]", true));
}

#[test]
fn data_on_both_sides_that_is_not_read_gets_a_warning() {
    for (name, content, warns) in [
        ("loss.json", &b"0.25\n"[..], true),
        ("z.dat", b"\0\0\x80\x3f", true),
        ("z.csv", b"1.5,-2e3\r\nnan,4\r\n", true),
        ("z.csv", b"a,b\n1.5,2\n3,4\n", true),
        ("z.txt", b"(1.0+2.0j)\n(3.0-4.0j)\n", true),
        ("z.dat", b"{\0\0\0", true),
        ("z.txt", b"0x3f80 0x4000\n", true),
        ("z.txt", b"True\nFalse\n", true),
        ("plot.png", b"\x89PNG\0\0", false),
        ("run.log", b"took 12 ms\n", false),
        ("settings.json", b"{}", false),
    ] {
        let scratch = repository("{name: y}", &["y"]);
        scratch.write(format!("golden/op/c/{name}"), content).json("check out --strict").expect("pass");
        scratch.write(format!("out/op/c/{name}"), content);
        for line in ["check out", "compare out/op/c golden/op/c"] {
            let report = scratch.json(line);
            assert_eq!(report.expect("pass").warnings() == ["passed_over"], warns, "{name}");
        }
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
        scratch.json("compare out/op/c golden/op/c --tol specs/op.yaml").warns("spec_dtype");
    }
    let scratch = repository("{name: y}", &["y"]);
    scratch.write("specs/op.yaml", scratch.read("specs/op.yaml").replace("name: x,", "name: x, dtype: T,"));
    scratch.json("check out --strict").expect("pass");
}

#[test]
fn two_case_files_are_refused() {
    repository("{name: y}", &["y"]).write("golden/op/c/case.yml", "{}").json("check out").expect("bad_case");
}

#[test]
fn a_mask_that_is_added_to_scores_is_refused() {
    let scratch = slightly_off();
    for (dropped, outcome) in [(f64::NEG_INFINITY, "bad_usage"), (-1e4, "bad_usage"), (1.0, "tolerance_exceeded")] {
        scratch.vector("m.npy", "float32", &[0.0, dropped]).json("compare o g --mask m.npy").expect(outcome);
    }
    scratch.write("m.json", "[0, -50]").json("compare o g --mask m.json").expect("bad_usage");
    scratch.write("m.json", "[0, -1]").json("compare o g --mask m.json").expect("tolerance_exceeded");
}

#[test]
fn an_archive_that_counts_too_few_members_is_refused() {
    let mut archive = Archive::of(&npy("float32", &[4], &VALUES), false).bytes();
    let end = archive.split_off(archive.len() - 22);
    let record = archive[archive.len() - 51..].to_vec();
    let mut with_second = [archive, record[..46].to_vec(), b"z.npy".to_vec(), end].concat();
    // The directory's size is right, and only its count is short.
    let size = with_second.len() - 10;
    with_second[size] *= 2;
    slightly_off().write("a.npz", with_second).json("show a.npz").stopped_by("unreadable").says("more members");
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
        repository("{name: y}", &["y"]).write("golden/op/c/case.yaml", text).json("check out").expect("bad_case");
    }
    for text in ["xfail: none", "xfail: 0", "xfail: ''"] {
        let scratch = repository("{name: y}", &["y"]);
        scratch.write("out/op/c/y.npy", npy("float32", &[2, 2], &ONE_PERCENT_OFF)).write("golden/op/c/case.yaml", text);
        scratch.json("check out").expect("tolerance_exceeded");
    }
}

#[test]
fn shards_judged_under_different_specs_do_not_merge() {
    let scratch = repository("{name: y}", &["y"]);
    scratch.run("check out --shard 1/2 --report 1.json").exits(0);
    scratch.write("specs/op.yaml", scratch.read("specs/op.yaml").replace("rtol: 0", "rtol: 1"));
    scratch.run("check out --shard 2/2 --report 2.json").exits(0);
    scratch.json("merge 1.json 2.json").stopped_by("bad_shards");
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
