//! The exact output of each format, and the exact message of each rule.

use std::fmt::Write;

use crate::rules::edited;
use crate::{folder_with, json, list, our_spec, run};

/// A spec with mistakes for several stages.
fn spec_with_mistakes() -> String {
    let mistakes = [
        ("role: tensor", "role: tenser"),
        ("default: -1", "default: last"),
        ("y.shape = x.shape", "y.shape = x.shape[:-1] + (width,)"),
        ("{inputs: {x: float16}, outputs: {y: float16}}", "{inputs: {x: float16}, outputs: {y: float32}}"),
        ("np.exp(wide - peak)", "np.exp(wide - peek)"),
        ("rtol: 1.0e-5", "rtol: 1e-9"),
        ("{x: [5, 1]}", "{x: []}"),
        ("single_neg_inf", "single_neg_if"),
    ];
    mistakes.iter().fold(our_spec("softmax"), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    })
}

#[test]
fn each_format() {
    let folder = folder_with([("softmax.yaml", spec_with_mistakes())]);
    let filters = vec![
        (r"(?m) in (under )?[0-9.]+ ?m?s$", " in [time]"),
        (r#""elapsed_ms": \d+"#, r#""elapsed_ms": 0"#),
        (env!("CARGO_PKG_VERSION"), "[version]"),
    ];
    insta::with_settings!({filters => filters}, {
        for format in ["text", "json", "sarif", "github", "validator"] {
            let output = run(folder.path(), &["lint", "softmax.yaml", "--format", format]);
            assert_eq!(output.status.code(), Some(1));
            insta::assert_snapshot!(format, String::from_utf8(output.stdout).unwrap());
        }
    });
}

#[test]
fn each_rule() {
    let lines = include_str!("edits.txt").lines().filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
    let rows: Vec<Vec<&str>> = lines.map(|line| line.splitn(3, ' ').collect()).collect();
    let folder = folder_with(rows.iter().enumerate().map(|(n, row)| (format!("{n}.yaml"), edited(row[1], row[2]))));
    let report = json(folder.path(), &["lint", ".", "--format", "json"]);
    let mut messages = String::new();
    for (n, row) in rows.iter().enumerate() {
        for diagnostic in list(&report["diagnostics"]) {
            let [file, id, severity, path, message, fix] =
                ["file", "rule_id", "severity", "field_path", "message", "suggested_fix"]
                    .map(|key| diagnostic[key].as_str().unwrap());
            if id == row[0] && std::path::Path::new(file).ends_with(format!("{n}.yaml")) {
                writeln!(messages, "{severity}[{id}] {path}: {message} ({fix})").unwrap();
            }
        }
    }
    insta::assert_snapshot!(messages);
}
