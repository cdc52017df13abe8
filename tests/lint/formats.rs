//! Files, folders, flags and layouts.

use serde_json::{Value, json};

use crate::{folder_with, json, list, our_spec, run};

fn with_typo() -> String {
    our_spec("matmul").replacen("role: tensor", "role: tenser", 1)
}

#[test]
fn one_bad_file_hides_no_other_and_only_specs_are_read() {
    let junk = ["a.yaml", "op/case.yaml", ".hidden/x.yaml", "notes.txt"].map(|name| (name, "a: [".to_owned()));
    let folder = folder_with(junk.into_iter().chain([("op10.yml", with_typo()), ("op2.yaml", our_spec("add"))]));
    let report = json(folder.path(), &["lint", ".", "--format", "json"]);
    let verdicts: Value = list(&report["outputs"]).iter().map(|spec| spec["verdict"].clone()).collect();
    assert_eq!((verdicts, &report["verdict"]), (json!(["error", "pass", "fail"]), &json!("error")));
    let report = json(folder.path(), &["lint", "op", "--format", "json"]);
    assert_eq!(report["diagnostics"][0]["rule_id"], "nothing_to_compare");
}

#[test]
fn stage_and_strict_decide_the_exit_code() {
    let folder = folder_with([("s.yaml", with_typo().replacen("rtol: 1.0e-5", "rtol: 1.0e-9", 1))]);
    let exit = |flags: &[&str]| run(folder.path(), &[&["lint", "s.yaml"], flags].concat()).status.code();
    assert_eq!([exit(&[]), exit(&["--stage", "7"]), exit(&["--stage", "7", "--strict"])], [1, 0, 1].map(Some));
}

#[test]
fn text_says_once_what_was_not_run() {
    let folder = folder_with(["add", "matmul"].map(|name| (format!("{name}.yaml"), our_spec(name))));
    let text = |args: &[&str]| String::from_utf8(run(folder.path(), args).stdout).unwrap();
    let page = text(&["lint", "."]);
    assert!(page.contains("stages 9 and 10 not run") && page.matches("not run").count() == 1, "{page}");
    assert_eq!(text(&["lint", ".", "--quiet"]).lines().count(), 1);
}

#[test]
fn the_validators_layout_never_passes_a_stage_that_needs_python() {
    let folder =
        folder_with([("s.yaml", with_typo().replacen("c = np.matmul", "d = np.matmul", 1)), ("t.yaml", with_typo())]);
    let layout = json(folder.path(), &["lint", "s.yaml", "--format", "validator"]);
    let statuses: Vec<_> = list(&layout["stages"]).iter().map(|stage| stage["status"].as_str().unwrap()).collect();
    assert_eq!(statuses.join(" "), "FAIL PASS PASS PASS PASS PASS PASS FAIL SKIP SKIP SKIP SKIP");
    assert_eq!(layout["spec"], "s.yaml");
    assert_eq!(layout["stages"][0]["findings"][0]["field_path"], "inputs/0/role");
    assert_eq!(layout["stages"][9]["findings"][0]["rule_id"], "stage_skipped");
    for path in [".", "missing.yaml"] {
        let refused = run(folder.path(), &["lint", path, "--format", "validator"]);
        assert_eq!((refused.status.code(), refused.stdout.len()), (Some(2), 0));
    }
}

#[test]
fn sarif_and_github_place_a_finding() {
    let folder = folder_with([("my op.yaml", with_typo())]);
    let line = with_typo().lines().position(|line| line.contains("tenser")).unwrap() + 1;
    let log = json(folder.path(), &["lint", ".", "--format", "sarif"]);
    assert_eq!(log["runs"][0]["tool"]["driver"]["rules"][0]["id"], "schema_static");
    let place = json!({
        "artifactLocation": {"uri": "my%20op.yaml"},
        "region": {"startLine": line, "startColumn": 11, "endLine": line, "endColumn": 17},
    });
    assert_eq!(log["runs"][0]["results"][0]["locations"][0]["physicalLocation"], place);
    let annotations = run(folder.path(), &["lint", "my op.yaml", "--format", "github"]).stdout;
    assert!(annotations.starts_with(format!("::error file=my op.yaml,line={line},col=11,").as_bytes()));
}

#[test]
fn a_brace_in_a_sarif_message_is_no_placeholder() {
    let folder = folder_with([("s.yaml", our_spec("matmul").replacen("role: tensor", "role: a{1}b", 1))]);
    let log = json(folder.path(), &["lint", ".", "--format", "sarif"]);
    assert!(log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().contains("a{{1}}b"), "{log}");
}
