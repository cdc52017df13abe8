//! Every rule can fire, sound specs are left alone, and no damage brings the checks down.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::{folder_with, json, list, our_spec, run};

fn tree(name: &str) -> Value {
    serde_yaml::from_str(&our_spec(name)).unwrap()
}

/// As JSON, which is YAML too, with its numbers spelled so that they are portable.
fn written(spec: &Value) -> String {
    let text = serde_json::to_string_pretty(spec).unwrap();
    (0..=9).fold(text, |text, digit| text.replace(&format!(" {digit}e-"), &format!(" {digit}.0e-")))
}

fn step<'a>(node: &'a mut Value, key: &str) -> &'a mut Value {
    match key.parse::<usize>() {
        Ok(index) => &mut node[index],
        Err(_) => &mut node[key],
    }
}

pub fn edited(name: &str, edits: &str) -> String {
    let mut spec = tree(name);
    for edit in edits.replace("LONG_SUM", &["a"; 3000].join("+")).split(" ; ") {
        if let Some(path) = edit.strip_prefix('-') {
            let keys: Vec<_> = path.split('.').collect();
            let (last, parents) = keys.split_last().unwrap();
            parents.iter().copied().fold(&mut spec, step).as_object_mut().unwrap().remove(*last).expect(edit);
        } else {
            let (path, value) = edit.split_once(" = ").unwrap();
            *path.split('.').fold(&mut spec, step) = serde_yaml::from_str(value).expect(edit);
        }
    }
    written(&spec)
}

#[test]
fn our_specs_are_clean() {
    let output = run(Path::new(env!("CARGO_MANIFEST_DIR")), &["lint", "specs", "--strict"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn every_rule_fires_on_its_edit_and_not_on_a_sound_one() {
    let lines = include_str!("edits.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let table: Vec<Vec<&str>> = lines.map(|line| line.splitn(3, ' ').collect()).collect();
    let folder = folder_with(table.iter().enumerate().map(|(n, row)| (format!("{n}.yaml"), edited(row[1], row[2]))));
    let report = json(folder.path(), &["lint", ".", "--format", "json"]);
    let found = list(&report["diagnostics"]);
    let is_wrong = |(n, row): &(usize, &Vec<&str>)| {
        let in_file = |finding: &&Value| Path::new(finding["file"].as_str().unwrap()).ends_with(format!("{n}.yaml"));
        let fired = found.iter().filter(in_file).any(|finding| finding["rule_id"] == row[0].trim_start_matches('!'));
        fired == row[0].starts_with('!')
    };
    let wrong: Vec<_> = table.iter().enumerate().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    for finding in found {
        assert!(
            finding["line"].is_u64() && finding["field_path"].is_string() && finding["suggested_fix"].is_string(),
            "{finding}"
        );
    }

    let manual = json(folder.path(), &["explain", "--format", "json"]);
    let rules = list(&manual["outputs"]).iter().filter(|topic| topic["text"].as_str().unwrap().contains(" Stage "));
    let registered: BTreeSet<_> = rules.map(|topic| topic["name"].as_str().unwrap()).collect();
    assert_eq!(registered, table.iter().map(|row| row[0]).filter(|rule| !rule.starts_with('!')).collect());
    assert!(found.iter().all(|finding| registered.contains(finding["rule_id"].as_str().unwrap())));
}

#[test]
fn a_finding_points_at_its_own_text_and_suggests_the_fix() {
    for (old, new, rule, place, fix) in [
        ("determinism:", "determinsm:", "schema_static", "determinsm", "`determinism`"),
        ("role: tensor", "role: tenser", "schema_static", "tenser", "`tensor`"),
        ("rank_range:", "rank_rang:", "schema_static", "rank_rang", "`rank_range`"),
        ("[float32, float16,", "[fp32, float16,", "schema_static", "fp32", "`float32`"),
        ("version: \"1.0\"", "version: 1.0", "schema_static", "1.0", "quotes"),
        ("rtol: 1.0e-5", "rtol: 1e-5", "not_portable", "1e-5", "`1.0e-5`"),
        ("(rows, cols)", "(rows, colz)", "shape_closure.unresolved_symbol", "colz", "`cols`"),
        ("right.astype", "rihgt.astype", "formula_smoke_eval.numpy_eval_error", "rihgt", "`right`"),
        ("{a: [0, 7]", "{a: [0]", "shape_closure.sample_rank", "[0]", "raises_error"),
    ] {
        let text = our_spec("matmul").replacen(old, new, 1);
        let folder = folder_with([("s.yaml", text.clone())]);
        let report = json(folder.path(), &["lint", "s.yaml", "--format", "json"]);
        let [finding] = list(&report["diagnostics"]) else { panic!("{report:#}") };
        let [line, column] = ["line", "column"].map(|key| finding[key].as_u64().unwrap() as usize - 1);
        assert_eq!(finding["rule_id"], rule);
        assert!(text.lines().nth(line).unwrap()[column..].starts_with(place), "{finding}");
        assert!(finding["suggested_fix"].as_str().unwrap().contains(fix), "{finding}");
    }
}

fn pointers(node: &Value, pointer: String, all: &mut Vec<String>) {
    let items = node.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let entries = node.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    for (key, child) in items.chain(entries) {
        all.push(format!("{pointer}/{key}"));
        pointers(child, format!("{pointer}/{key}"), all);
    }
}

#[test]
fn any_node_may_be_of_any_type() {
    let junk: Vec<Value> =
        serde_json::from_str(r#"[null, -9223372036854775808, "形(", [[], 1], {"": {}}, true]"#).unwrap();
    let mut files = Vec::new();
    for name in ["layer_norm", "matmul", "nonzero", "reduce_sum"] {
        let (spec, mut all) = (tree(name), Vec::new());
        pointers(&spec, String::new(), &mut all);
        for (pointer, value) in all.iter().zip(junk.iter().cycle()) {
            let mut damaged = spec.clone();
            *damaged.pointer_mut(pointer).unwrap() = value.clone();
            files.push((format!("{}.yaml", files.len()), written(&damaged)));
        }
    }
    let report = json(folder_with(files).path(), &["lint", ".", "--format", "json"]);
    assert_eq!(report["summary"]["error"], 0);
}

#[test]
fn a_spec_cannot_ask_for_endless_work() {
    let mut spec = tree("softmax");
    spec["outputs"][0]["shape_rule"] = "y.shape = (sum(n for n in range(50000)),)".into();
    spec["boundary_conditions"] = vec![spec["boundary_conditions"][0].clone(); 2000].into();
    let report = json(folder_with([("s.yaml", written(&spec))]).path(), &["lint", ".", "--format", "json"]);
    assert!(list(&report["diagnostics"]).iter().any(|finding| finding["rule_id"] == "limit_exceeded"));
    assert_eq!(report["outputs"][0]["stages"][2]["reason"], "the rules ran out of steps");
}

#[test]
fn a_huge_mapping_is_refused() {
    let mut spec = tree("add");
    (0..2000).for_each(|key| spec["inputs"][0][format!("note{key}")] = 0.into());
    let report = json(folder_with([("s.yaml", written(&spec))]).path(), &["lint", ".", "--format", "json"]);
    assert_eq!(report["diagnostics"][0]["rule_id"], "limit_exceeded");
}

#[test]
fn a_short_spec_is_held_to_the_same_tolerance_rules_and_may_use_any_name() {
    let spec = "inputs: [{name: x, dtype: float32, shape: [N]}]\noutputs: [{name: y, shape_rule: y.shape = x.shape}]\n\
                formula: dir = np.sign(x); y = dir * x\n";
    for (tolerance, exit_code) in [("{rtol: 1.0e-5}", 0), ("{rtol: 1.0e-9}", 1), ("{standard: ulps}", 1)] {
        let folder = folder_with([("s.yaml", format!("{spec}tolerance: {{float32: {tolerance}}}"))]);
        let output = run(folder.path(), &["lint", "s.yaml", "--strict"]);
        assert_eq!(output.status.code(), Some(exit_code), "{}", String::from_utf8_lossy(&output.stdout));
    }
}
