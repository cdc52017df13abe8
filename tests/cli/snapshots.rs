//! Snapshots of every report format and of the main error messages. `INSTA_UPDATE=always cargo test` writes them again.

use crate::support::*;

/// Runs each line, and holds all that it printed to the snapshot of this name.
#[track_caller]
fn check(name: &str, scratch: &Scratch, lines: &[&str]) {
    let transcript = lines.iter().map(|line| {
        let Run { code, stdout, stderr, .. } = scratch.run(line);
        format!("$ specchk {line}\n{stdout}{stderr}[exit {code}]\n\n")
    });
    let timings = vec![
        (r" in (under 1 ms|\d+ ms|\d+\.\d s)\n", " in [time]\n"),
        (r#""elapsed_ms": ?\d+"#, r#""elapsed_ms": [time]"#),
        (r#" time="[\d.]+""#, r#" time="[time]""#),
    ];
    insta::with_settings!({filters => timings, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, transcript.collect::<String>());
    });
}

/// A repository with a pass, a warning, a failure with a cause, a missing output, a skip and an unreadable file.
/// Its values are small integers and halves, so that no sum depends on the CPU's vector width.
fn repository() -> Scratch {
    const SPEC: &str = "inputs: [{name: x, shape: [M, N]}]\n\
        outputs: [{name: y, shape_rule: y.shape = x.shape}]\n\
        numerical_tolerance:\n  per_dtype:\n    float32: {rtol: 0, atol: 0.25}\n";
    let scratch = Scratch::new();
    let golden: Vec<f64> = (0..8 * 20).map(|at| f64::from(1 << (at % 3 + 2))).collect();
    let tail: Vec<f64> = golden.iter().enumerate().map(|(at, &value)| if at % 20 < 16 { value } else { 0.0 }).collect();
    let put = |case: &str, out: &[f64], golden: &[f64]| {
        scratch.tensor(format!("golden/{case}/y.npy"), "float32", &[8, 20], golden);
        scratch.tensor(format!("out/{case}/y.npy"), "float32", &[8, 20], out);
    };
    for case in ["add/a", "add/b", "add/c", "add/lost", "add/waived", "scale/damaged"] {
        put(case, &golden, &golden);
    }
    put("add/tail", &tail, &golden);
    put("scale/constant", &[1.0; 160], &[1.0; 160]);
    put("scale/nan", &led_by(&[NAN], 2.0, 160), &[2.0; 160]);
    scratch.remove("out/add/lost/y.npy").remove("out/add/waived/y.npy").write("out/add/waived/y.status", "SUPPRESSED");
    scratch.write("out/scale/damaged/y.npy", "not a tensor");
    scratch.write("specs/add.yaml", SPEC).write("specs/scale.yaml", SPEC).write("specs/idle.yaml", SPEC);
    scratch
}

/// Every digit of a sum is in the JSON, and the last ones depend on the CPU.
#[test]
fn a_check_as_json() {
    let scratch = repository();
    let lines = ["check out --format json --filter add/a --filter add/waived --filter add/lost --filter scale"];
    check("check_json", &scratch, &lines);
}

#[test]
fn a_check_in_every_other_format() {
    let scratch = repository();
    for format in ["text", "junit", "markdown", "html", "github"] {
        check(&format!("check_{format}"), &scratch, &[&format!("check out --top 2 --format {format}")]);
    }
    check(
        "check_styles",
        &scratch,
        &["check out --top 1 --quiet --strict", "check out --top 1 --filter add --color always"],
    );
}

#[test]
fn show_pad_and_explain() {
    let scratch = repository();
    scratch.write("batch.json", "[[1, 2, 3], [4]]");
    let lines = [
        "show out/add batch.json",
        "show out/add/tail out/add/waived --format json",
        "pad batch.json",
        "pad batch.json -o padded.npy --mask-out mask.npy --lengths-out lengths.json",
        "pad batch.json --format json",
        "explain isclose",
        "explain torch --format json",
        "explain rtol",
        "explain weak_tolerence",
    ];
    check("other_commands", &scratch, &lines);
}

#[test]
fn errors_about_files() {
    let scratch = Scratch::new();
    let whole = npy("float32", &[2, 3], &[1.0; 6]);
    scratch.write("a.npy", &whole).write("cut.npy", &whole[..whole.len() - 5]).write("empty.npy", "");
    scratch.write("pointer.npy", "version https://git-lfs.github.com/spec/v1\n").write("notes.npz", "1 2 3");
    scratch
        .write("bad.json", "[[1, 2], [3, x]]")
        .write("y.dat", [0; 24])
        .write("y.bin", [0; 24])
        .write("z.bin", [0; 24]);
    scratch.vector("lost.npy", "float8_e4m3fn", &[1.0]).tensor("other.npy", "float32", &[3, 2], &[1.0; 6]);
    scratch.vector("also_lost.npy", "float8_e4m3fn", &[1.0]);
    scratch.write("twice/y.npy", &whole).write("twice/y.json", "[1]").write("once/y.npy", &whole);
    let lines = [
        "compare b.npy a.npy",
        "compare cut.npy a.npy",
        "compare empty.npy a.npy",
        "compare pointer.npy a.npy",
        "compare notes.npz a.npy",
        "compare bad.json a.npy",
        "compare y.dat a.npy",
        "compare y.bin z.bin",
        "compare y.bin a.npy --dtype float16",
        "compare lost.npy also_lost.npy",
        "compare other.npy a.npy",
        "compare twice once",
        "compare a.npy a.npy",
        "compare a.npy other.npy --flatten --report a.npy",
    ];
    check("file_errors", &scratch, &lines);
}

#[test]
fn errors_about_flags_tolerances_and_cases() {
    let scratch = repository();
    scratch
        .write("typo.yaml", "tolerance:\n  float32: {rtoll: 0.1}\n")
        .write("other.yaml", "tolerance:\n  float16: {}\n");
    scratch.write("golden/add/a/case.yaml", "inputs:\n  x: [8, 21]\n").write("golden/add/b/case.yaml", "ouputs: {}\n");
    scratch.write("golden/add/c/case.yaml", "inputs:\n  w: [8, 20]\n").copy("golden/add", "golden/unknown");
    let pair = "compare out/add/a/y.npy golden/add/a/y.npy";
    let flags = [
        "--standard allclos",
        "--preset pytorch",
        "--rtol -1",
        "--param max_ulp=2",
        "--standard quant",
        "--standard cross_check",
        "--tol typo.yaml",
        "--tol other.yaml",
        "--tol 0.1",
        "--lengths 1,2",
        "--padding 0",
        "--input x=2,3",
        "--tol specs/add.yaml --input x=2,3",
    ];
    let lines: Vec<String> = flags.iter().map(|flags| format!("{pair} {flags}")).collect();
    check("flag_errors", &scratch, &lines.iter().map(String::as_str).collect::<Vec<_>>());

    scratch.run("check out --filter scale --shard 1/2 --report first.json");
    let lines = [
        "check out --filter add/a --filter add/b --filter add/c",
        "check out --filter unknown/outer_bf16",
        "check out --filter ad/a",
        "check out --filter add/waived",
        "merge first.json first.json --quiet",
    ];
    check("case_errors", &scratch, &lines);
}
