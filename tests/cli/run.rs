//! `run`, with shell scripts as kernels.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::generate::COPY;
use crate::support::*;

const PRELUDE: &str = "home=$PWD; cd \"$SPECCHK_DIR\"; n=${SPECCHK_SHAPE_x#*,}\n\
    right() { cp inputs/x.bin outputs/y.bin; }\n\
    zeros() { head -c $(wc -c < inputs/x.bin) /dev/zero > outputs/y.bin; }\n";

fn with_kernel(spec: &str, body: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("specs/op.yaml", spec).write("k.sh", [PRELUDE, body].concat()).write("tmp/.keep", "");
    scratch
}

fn command(scratch: &Scratch, flags: &str) -> Command {
    let mut command = scratch.command(&format!("run {flags} --format json -- sh k.sh"));
    command.env("TMPDIR", scratch.path("tmp")).env("SPECCHK_ATTR_stale", "1");
    command
}

/// Also checks that no scratch folder is left.
#[track_caller]
fn run(scratch: &Scratch, flags: &str) -> Report {
    let report = Run::of(&mut command(scratch, flags)).report();
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 1);
    report
}

/// Whether the process whose number is in this file has ended, or does so soon.
fn has_ended(scratch: &Scratch, file: &str) -> bool {
    let is_gone = || {
        let state = fs::read_to_string(format!("/proc/{}/stat", scratch.read(file).trim())).unwrap_or_default();
        state.is_empty() || state.contains(") Z ")
    };
    (0..3000).any(|_| is_gone() || (std::thread::sleep(Duration::from_millis(10)), false).1)
}

#[test]
fn a_right_kernel_passes_whatever_it_prints() {
    let report = run(
        &with_kernel(COPY, "echo '{'; head -c 3000000 /dev/zero >&2; right"),
        "specs --count 8 --strict --parallel 3",
    );
    report.expect(&["pass"; 8].join(" "));
    assert_eq!((&report.outputs()[0]["standard"], &report["shrunk"]), (&json!("derived"), &json!([])));
}

#[test]
fn a_narrow_input_is_packed_as_an_output_is_and_text_gets_the_specs_dtype() {
    let spec = |dtype: &str| {
        COPY.replace("float32", dtype)
            .replace("x * 1", "x")
            .replace("x.shape}", "x.shape, dtype_rule: y.dtype = x.dtype}")
    };
    for (dtype, body) in [
        ("int4", "right"),
        ("uint2", "right"),
        ("float32", "od -An -v -w4 -tf4 inputs/x.bin > outputs/y.txt"),
        ("int8", "od -An -v -w1 -td1 inputs/x.bin > outputs/y.txt"),
    ] {
        let report = run(&with_kernel(&spec(dtype), body), "specs --count 3");
        assert_eq!(report.expect("pass pass pass").outputs()[0]["dtype"], dtype);
    }
}

#[test]
fn a_mistyped_key_or_a_missing_program_stops_the_run() {
    for spec in [format!("{COPY}extreme_input: []"), COPY.replace("shape: [M", "test_value: [1], shape: [M")] {
        run(&with_kernel(&spec, "right"), "specs").stopped_by("bad_spec").says("did you mean");
    }
    with_kernel(COPY, "right").json("run specs k.sh").stopped_by("bad_usage").says("two dashes");
}

#[test]
fn a_kernel_that_misbehaves_never_passes() {
    for (body, outcome) in [
        ("true", "no_output"),
        ("zeros", "tolerance_exceeded"),
        ("right; exit 3", "crashed"),
        ("right; kill -SEGV $$", "crashed"),
        ("echo shape_mismatch > outputs/error; kill -ABRT $$", "crashed"),
        ("right; echo shape_mismatch > outputs/error", "rejected_valid_input"),
        ("rm -r outputs", "no_output"),
        (": > outputs/y.bin", "unreadable_output"),
        ("mkfifo outputs/y.bin", "unreadable_output"),
    ] {
        run(&with_kernel(COPY, body), "specs --count 1 --no-shrink").expect(outcome);
    }
    let report = run(&with_kernel(COPY, "seq 100000 >&2; exit 1"), "specs --count 1 --no-shrink");
    assert!(
        text_of(&report.only()["stderr"]).ends_with("99999\n100000") && text_of(&report.only()["stderr"]).len() < 200
    );
    with_kernel(COPY, "").run("run specs --format json -- ./absent").report().expect("bad_usage");
}

#[test]
fn children_end_with_the_kernel_and_at_a_timeout() {
    for (rest, flags, outcome) in [("right", "", "pass"), ("wait", "--timeout 2", "timed_out")] {
        let scratch = with_kernel(COPY, &format!("sleep 600 & echo $! > $home/child; {rest}"));
        run(&scratch, &format!("specs --count 1 --no-shrink {flags}")).expect(outcome);
        assert!(has_ended(&scratch, "child"));
    }
}

#[test]
fn an_interrupt_leaves_no_process_and_no_folder() {
    let scratch = with_kernel(COPY, "sleep 600 & echo $! > $home/pid; mv $home/pid $home/child; wait");
    let running = command(&scratch, "specs --report r.json").stdout(Stdio::piped()).spawn().unwrap();
    while !scratch.path("child").exists() {
        std::thread::sleep(Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", running.id())]).status().unwrap();
    Run::ended("run".to_owned(), running.wait_with_output().unwrap()).report().expect("incomplete");
    scratch.saved("r.json").expect("incomplete");
    assert!(has_ended(&scratch, "child") && fs::read_dir(scratch.path("tmp")).unwrap().count() == 1);
}

#[test]
fn a_failure_is_shrunk_and_the_printed_command_repeats_it() {
    let scratch = with_kernel(COPY, "if [ $n -gt 64 ] && [ $((n % 64)) != 0 ]; then zeros; else right; fi");
    let report = run(&scratch, "specs --rtol 1e-3");
    let shrunk = &report["shrunk"][0];
    assert_eq!(
        (&shrunk["inputs"]["x"]["shape"], &shrunk["pattern"]),
        (&json!([1, 65]), &json!("N % 64 != 0 and N > 64"))
    );
    assert_eq!(shrunk["passing_neighbour"], "x float32[1, 64]");
    assert_eq!(fs::read(scratch.path("specchk-failures/.outputs/op/shrunk/y.bin")).unwrap(), [0; 4 * 65]);
    let repeat = text_of(&shrunk["repeat_command"]).strip_prefix("specchk ").unwrap();
    assert!(scratch.run(repeat).exits(1).stdout.contains("0.001 * |golden|"));
    scratch.write("k.sh", [PRELUDE, "right"].concat()).run(repeat).exits(0);
}

#[test]
fn stored_cases_give_the_same_verdicts_and_shrink_too() {
    let scratch = with_kernel(COPY, "if [ $n -gt 9 ]; then exit 1; else right; fi");
    scratch.run("gen specs -o golden --count 8").exits(0);
    let (made, stored) = (run(&scratch, "specs --count 8"), run(&scratch, "--cases golden"));
    assert!(made.outcomes().contains("crashed") && made.outcomes().contains("pass"));
    assert_eq!((made.outcomes(), &stored["shrunk"][0]["title"]), (stored.outcomes(), &json!("x float32[1, 10]")));
    scratch.remove("golden/op/sweep_001/inputs");
    run(&scratch, "--cases golden --filter op/sweep_001").expect("bad_case").says("inputs/x.npy");
}

#[test]
fn the_environment_and_case_json_describe_the_case() {
    let spec = "inputs: [{name: xs, role: tensor_list, dtype: int8}, {name: s, dtype: bfloat16}, {name: w, optional: true}]\n\
        attributes: [{name: axes, type: 'list[int64]', default: [0, -1]}, {name: flip, type: bool, default: true}, {name: mode, type: string, default: 'a $b'}]\n\
        outputs: [{name: y}]\nformula: y = np.concatenate(xs)\n\
        boundary_conditions: [{case: c, synthesize: {shapes: {xs: [[2, 3], [1, 3]], s: []}}}]";
    let scratch = with_kernel(
        spec,
        "env | grep ^SPECCHK_ | grep -v _DIR | LC_ALL=C sort > $home/env; cp case.json $home; ls * > $home/files\n\
        cat inputs/xs_0.bin inputs/xs_1.bin > outputs/y.bin",
    );
    run(&scratch, "specs --count 0").expect("pass");
    let variables = "ATTR_axes=0,-1;ATTR_flip=true;ATTR_mode=a $b;CASE=boundary_01;COUNT_xs=2;DTYPE_s=bfloat16;DTYPE_xs_0=int8;\
        DTYPE_xs_1=int8;DTYPE_y=int8;OP=op;SHAPE_s=;SHAPE_xs_0=2,3;SHAPE_xs_1=1,3;SHAPE_y=3,3;";
    assert_eq!(scratch.read("env").replace("SPECCHK_", "").replace('\n', ";"), variables);
    let case: serde_json::Value = serde_json::from_str(&scratch.read("case.json")).unwrap();
    assert_eq!(
        (&case["outputs"], &case["attrs"]["axes"]),
        (&json!({"y": {"shape": [3, 3], "dtype": "int8"}}), &json!([0, -1]))
    );
    let files = "case.json inputs: s.bin s.npy xs_0.bin xs_0.npy xs_1.bin xs_1.npy outputs:";
    assert_eq!(scratch.read("files").split_whitespace().collect::<Vec<_>>().join(" "), files);
}

#[test]
fn a_case_that_must_be_rejected() {
    let declared = "boundary_conditions: [{case: a, synthesize: {shapes: {x: [2]}}, machine_check: {kind: raises_error, error_type: shape_mismatch}}]";
    for (body, outcome) in [
        ("echo shape_mismatch > outputs/error; exit 9", "pass"),
        ("echo null_input > outputs/error", "wrong_error"),
        ("right", "accepted_invalid_input"),
        ("exit 9", "crashed"),
    ] {
        let scratch = with_kernel(&[COPY, declared].concat(), body);
        run(&scratch, "specs --count 0").expect(outcome);
        if outcome != "pass" {
            run(&scratch, "--cases specchk-failures").expect(outcome);
        }
    }
}

#[test]
fn a_loose_tolerance_does_not_excuse_a_broken_invariant() {
    let spec = COPY.replace("x * 1", "abs(x)")
        + "tolerance: {float32: {rtol: 3, atol: 0}}\nmath_semantics: {invariants: [{name: positive, kind: elementwise_ge, value: 0}]}";
    let scratch = with_kernel(&spec, "right");
    run(&scratch, "specs --count 1").expect("invariant_violated").says("`positive`");
    run(&scratch, "--cases specchk-failures").expect("invariant_violated");
    // An invariant that the formula itself breaks says nothing of the kernel.
    run(&with_kernel(&spec.replace("abs(x)", "x * 1"), "right"), "specs --count 1").expect("pass");
}

#[test]
fn every_launch_of_a_repeat_counts() {
    let second_differs = "if [ -e $home/seen ]; then zeros; else right; touch $home/seen; fi";
    let flags = "specs --count 1 --repeat 3 --no-shrink";
    run(&with_kernel(COPY, second_differs), flags).expect("tolerance_exceeded").says("launch 2");
    run(&with_kernel(COPY, second_differs), &format!("{flags} --rtol 2")).expect("nondeterministic");
    let [promised, waived] = [true, false].map(|is| format!("{COPY}determinism: {{bitwise_reproducible: {is}}}"));
    run(&with_kernel(&waived, second_differs), &format!("{flags} --rtol 2")).expect("pass").warns("nondeterministic");
    run(&with_kernel(&promised, second_differs), "specs --count 1 --no-shrink --rtol 2").expect("nondeterministic");
    run(&with_kernel(&promised, "right"), &format!("{flags} --strict")).expect("pass");
}

#[test]
fn shards_merge_into_the_whole_run() {
    let scratch = with_kernel(COPY, "if [ $n -gt 9 ]; then zeros; else right; fi");
    for shard in 1..=2 {
        run(&scratch, &format!("specs --count 12 --shard {shard}/2 --report {shard}.json"));
    }
    let (merged, whole) = (scratch.json("merge 1.json 2.json"), run(&scratch, "specs --count 12"));
    assert_eq!((merged.outputs(), &merged["shrunk"][0]["title"]), (whole.outputs(), &whole["shrunk"][0]["title"]));
    run(&scratch, "specs --count 12 --shard 2/2 --report 2.json --seed 1 --no-shrink");
    scratch.json("merge 1.json 2.json").stopped_by("bad_shards");
}

#[test]
fn the_ascend_samples_protocol_starts_the_program_in_the_folder() {
    let scratch = with_kernel(COPY, "");
    let mut command = scratch.command("run specs --count 2 --protocol ascend-sample --format json --");
    Run::of(command.args(["cp", "input/input_x.bin", "output/output_y.bin"])).report().expect("pass pass");
}

#[test]
fn a_program_can_make_the_goldens() {
    let spec = COPY.replace("formula: y = x * 1", "tolerance: {float32: {rtol: 1.0e-5, atol: 0}}");
    let with_golden = |scratch: &Scratch, line: &str, rest: &[&str]| {
        Run::of(
            scratch.command(line).args(["--count", "2", "--format", "json", "--golden-command", "sh g.sh"]).args(rest),
        )
        .report()
    };
    let scratch = with_kernel(&spec, "zeros");
    scratch.write("g.sh", [PRELUDE, "cp inputs/x.npy outputs/y.npy"].concat());
    with_golden(&scratch, "run specs", &["--", "sh", "g.sh"]).expect("pass pass");
    with_golden(&scratch, "gen specs -o golden", &[]).expect("pass pass");
    scratch.write("k.sh", [PRELUDE, "right"].concat());
    run(&scratch, "--cases golden").expect("pass pass");
    scratch.write("g.sh", "echo oops >&2; exit 1");
    with_golden(&scratch, "gen specs -o golden", &[]).expect("not_generated not_generated").says("oops");
}

#[test]
fn the_html_report_shows_the_shrunk_case_each_title_and_stderr() {
    let scratch = with_kernel(COPY, "if [ $n -gt 64 ]; then echo '<b>out of bounds' >&2; exit 1; else right; fi");
    let (report, page) = (run(&scratch, "specs --report r.html"), scratch.read("r.html"));
    assert!(page.contains("smallest failing case: x float32[1, 65]") && page.contains("repeat it: specchk"), "{page}");
    assert!(page.contains("<pre>&#60;b&#62;out of bounds") && !page.contains("<b>out"), "{page}");
    assert_eq!(page.matches("<small>").count(), report.outputs().len());
    assert!(page.contains(&format!("<small>{}</small>", text_of(&report.outputs()[0]["case_title"]))), "{page}");
}

#[test]
fn a_raw_output_that_is_cut_short_is_shrunk_like_any_failure() {
    let scratch = with_kernel(COPY, "head -c 256 inputs/x.bin > outputs/y.bin");
    let report = run(&scratch, "specs --count 3");
    assert_eq!((&report["verdict"], &report["shrunk"][0]["reason"]), (&json!("fail"), &json!("unreadable_output")));
    report.says("$SPECCHK_DIR/outputs/y.bin");
}

#[test]
fn a_kernel_cannot_loosen_its_tolerance_by_narrowing_its_output() {
    let zeros_as_float16 = "head -c $(($(wc -c < inputs/x.bin) / 2)) /dev/zero > outputs/y_float16.bin";
    for (output_keys, formula, outcome) in [
        ("", "x * 0", "spec_mismatch"),
        (", dtype: float32", "x * 0", "spec_mismatch"),
        (", dtype: float16", "x * 0", "pass"),
        ("", "(x * 0).astype(np.float16)", "pass"),
    ] {
        let spec = COPY.replace("x * 1", formula).replace("x.shape}", &format!("x.shape{output_keys}}}"));
        run(&with_kernel(&spec, zeros_as_float16), "specs --count 1 --no-shrink").expect(outcome);
    }
    // numpy makes this float64, and nobody expects that of the kernel.
    let widened = COPY.replace("x * 1", "x * np.sqrt(1.0)");
    run(&with_kernel(&widened, "cp inputs/x.npy outputs/y.npy"), "specs --count 1").expect("pass");
}

#[test]
fn a_sweep_whose_golden_never_varies_proves_nothing() {
    with_kernel(&COPY.replace("x * 1", "x * np.nan"), "")
        .json("gen specs --count 4 --list")
        .stopped_by("nothing_compared");
    for (formula, is_degenerate) in [("x * 0", true), ("x * 0 + x.shape[1]", false)] {
        let report = with_kernel(&COPY.replace("x * 1", formula), "").json("gen specs --count 4 --list");
        assert_eq!(report.faults("warning") == ["degenerate_golden"], is_degenerate, "{formula}");
    }
    let scratch = with_kernel(&COPY.replace("x * 1", "x * 0"), "zeros");
    assert_eq!(run(&scratch, "specs --count 4 --strict")["verdict"], "fail");
}

#[test]
fn a_shrunk_case_keeps_its_listed_attribute_and_names_its_pattern() {
    let spec = format!(
        "{COPY}attributes: [{{name: gain, type: float32, default: 0.1, test_values: [0.5]}}]\n\
         extreme_inputs: [{{case: c, synthesize: {{shapes: {{x: [2, 2]}}, patterns: [{{pattern: all_same(7), target: x}}]}}}}]"
    );
    let report = run(&with_kernel(&spec, "zeros"), "specs --count 1 --filter */sweep*");
    assert_eq!(report["shrunk"][0]["attrs"]["gain"], 0.5);
    let fails_on_sevens = "if od -An -tf4 inputs/x.bin | grep -qw ' 7'; then zeros; else right; fi";
    let report = run(&with_kernel(&spec, fails_on_sevens), "specs --count 0");
    assert!(text_of(&report["shrunk"][0]["title"]).ends_with("x with all_same(7)"), "{}", report["shrunk"]);
}

#[test]
fn the_printed_command_keeps_a_script_of_several_lines() {
    let scratch = with_kernel(COPY, "zeros");
    let mut command = scratch.command("run specs --count 1 --format json -- sh -c");
    let report = Run::of(command.arg("echo 'it\\s'\n. ./k.sh")).report();
    let program = text_of(&report["shrunk"][0]["repeat_command"]).split_once(" -- sh -c ").unwrap().1;
    let echoed = Command::new("bash").args(["-c", &format!("printf %s {program}")]).output().unwrap();
    assert_eq!(echoed.stdout, b"echo 'it\\s'\n. ./k.sh");
}

#[test]
fn an_invariant_has_its_own_tolerance_and_needs_no_formula() {
    let invariant = |keys: &str| {
        let invariant = format!("{{name: i, kind: elementwise_ge, value: 0, {keys}}}");
        format!("tolerance: {{float32: {{rtol: 0, atol: 1000}}}}\nmath_semantics: {{invariants: [{invariant}]}}")
    };
    for (keys, outcome) in [
        ("", "invariant_violated"),
        ("tolerance_inherit: true", "pass"),
        ("tolerance_override: {atol: 500}", "pass"),
        ("tolerance_inherit: true, tolerance_override: {atol: 1.0e-4}", "invariant_violated"),
    ] {
        let scratch = with_kernel(&(COPY.replace("x * 1", "abs(x)") + &invariant(keys)), "right");
        run(&scratch, "specs --count 1 --no-shrink").expect(outcome);
        scratch.write(
            "specs/op.yaml",
            COPY.replace("}]\nformula: y = x * 1", &format!(", dtype_rule: y.dtype = x.dtype}}]\n{}", invariant(keys))),
        );
        scratch.write("g", ["#!/bin/sh\n", PRELUDE, "zeros"].concat());
        Command::new("chmod").arg("+x").arg(scratch.path("g")).status().unwrap();
        run(&scratch, "specs --count 1 --no-shrink --golden-command ./g").expect(outcome);
    }
}

#[test]
fn a_run_in_which_no_number_was_compared_is_an_error() {
    let declared =
        "boundary_conditions: [{case: a, synthesize: {shapes: {x: [2]}}, machine_check: {kind: raises_error}}]";
    let body =
        "case $SPECCHK_CASE in b*) echo no > outputs/error;; *2) right;; *) echo SUPPRESSED > outputs/y.status;; esac";
    let scratch = with_kernel(&[COPY, declared].concat(), body);
    run(&scratch, "specs --count 2").expect("pass skip pass");
    run(&scratch, "specs --count 1").stopped_by("nothing_compared").says("skipped");
    let infinite = COPY.replace("shape: [M", "test_values: [.inf, .nan], shape: [M");
    run(&with_kernel(&infinite, "right"), "specs --count 2").stopped_by("nothing_compared").says("NaN or infinite");
}

#[test]
fn a_failure_is_not_hidden_by_a_case_that_cannot_be_judged() {
    let spec = COPY.replace("x * 1", "1 / (x + k - k)")
        + "attributes: [{name: k, default: 0.0}]\nboundary_conditions: [{case: a}, {case: b, synthesize: {k: 1.0e+9}}]";
    let page = with_kernel(&spec, "right").run("run specs --count 0 --no-shrink -- sh k.sh").exits(1).stdout;
    assert!(page.starts_with("FAIL  op") && page.contains("skipped op/boundary_02/y: rounding could"), "{page}");
}

#[test]
fn a_bug_that_depends_on_values_gets_no_fact_about_sizes() {
    let scratch = with_kernel(&COPY.replace("x * 1", "abs(x)"), "right");
    for seed in 0..4 {
        let report = run(&scratch, &format!("specs --count 8 --seed {seed}"));
        let shrunk = &report["shrunk"][0];
        assert_eq!((&shrunk["pattern"], &shrunk["passing_neighbour"]), (&json!(null), &json!(null)), "{seed}");
    }
}

#[test]
fn a_kept_case_that_was_edited_is_not_replaced() {
    let scratch = with_kernel(COPY, "zeros");
    run(&scratch, "specs --count 1");
    run(scratch.write("specchk-failures/.outputs/op/shrunk/notes.txt", "mine"), "specs --count 1 --seed 1");
    let report = run(scratch.write("specchk-failures/op/shrunk/y.npy", "mine"), "specs --count 1");
    assert!(report.warns("not_generated")["shrunk"][0]["folder"].is_null());
    assert_eq!(
        ["op/shrunk/y.npy", ".outputs/op/shrunk/notes.txt"]
            .map(|file| scratch.read(&format!("specchk-failures/{file}"))),
        ["mine"; 2]
    );
}

#[test]
fn a_case_whose_values_rounding_hides_is_skipped_but_cannot_be_the_only_kind() {
    let hidden = "(np.tanh(x) * 0.001 + 1e6) - 1e6";
    let always = run(&with_kernel(&COPY.replace("x * 1", hidden), "zeros"), "specs --count 3");
    assert_eq!((text_of(&always["verdict"]), always.faults("error")), ("error", vec!["inconclusive"]));
    let spec = COPY.replace("x * 1", &format!("{hidden} if x.shape[1] == 1 else x * 1"));
    let sometimes = run(&with_kernel(&spec, "if [ $n = 1 ]; then zeros; else right; fi"), "specs --count 20");
    assert_eq!(sometimes["verdict"], "pass");
    assert!(sometimes.column("reason").contains("inconclusive"), "{}", sometimes.column("reason"));
}

#[test]
fn shrinking_speaks_only_of_cases_that_ran() {
    let spec = COPY.replace("x * 1", "x + 0 * k") + "attributes: [{name: k, type: int64, test_values: N}]";
    let report = run(&with_kernel(&spec, "[ $SPECCHK_ATTR_k -gt 37 ] && exit 3; right"), "specs --count 12");
    let shrunk = &report["shrunk"][0];
    assert_eq!(shrunk["title"], "x float32[1, 38], k=38");
    assert_eq!(shrunk["passing_neighbour"], "x float32[1, 37], k=37");
    assert_eq!(shrunk["pattern"], "N > 37");

    let once = run(&with_kernel(COPY, "[ $SPECCHK_CASE = sweep_002 ] && exit 3; right"), "specs --count 6");
    assert!(once["shrunk"][0]["pattern"].is_null() && once["shrunk"][0]["passing_neighbour"].is_null());
}

#[test]
fn an_empty_input_is_not_the_smallest_if_any_input_fails() {
    let scratch = with_kernel(&fs::read_to_string(in_repository("specs/add.yaml")).unwrap(), "exit 3");
    let report = run(&scratch, "specs --count 10");
    assert!(
        ["a", "b"].iter().all(|name| report["shrunk"][0]["inputs"][name]["shape"] == json!([])),
        "{}",
        report["shrunk"]
    );
}

#[test]
fn an_output_that_neither_program_gives_is_named() {
    let list = "{name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype, role: tensor_list, list_length: {kind: fixed, value: 2}}";
    let spec = format!("inputs: [{{name: x, dtype: float32, shape: [M, N]}}]\noutputs: [{list}]");
    let scratch = with_kernel(&spec, "cp inputs/x.npy outputs/y_0.npy");
    let mut command = scratch.command("run specs --count 1 --rtol 0");
    let printed = Run::of(command.args(["--golden-command", "sh k.sh", "--", "sh", "k.sh"])).exits(2).stdout;
    assert!(printed.contains("y_1: the spec declares this output"), "{printed}");
}
