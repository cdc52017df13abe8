//! Concrete answers against those of real Python and numpy, which `tests/scripts/make_rule_fixture.py` recorded.

use serde_json::{Value, json};
use specchk::Inputs;

use crate::dtypes::dtype;
use crate::support::{has_error, run};

fn records(key: &str) -> Vec<Value> {
    let all = include_str!("python_answers.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let records: Vec<Value> = all.filter(|record| record.get(key).is_some()).collect();
    assert!(!records.is_empty());
    records
}

#[test]
fn rules_give_what_python_gives_and_fail_where_it_fails() {
    let inputs = Inputs::default().shape("x", [2, 3, 5, 7]);
    for record in records("rule") {
        let rule = record["rule"].as_str().unwrap();
        let shapes = run("inputs: [{name: x}]", rule, &inputs);
        assert_eq!(json!(shapes.outputs[0].shape), record["shape"], "{rule}\n{:?}", shapes.diagnostics);
        assert_eq!(has_error(&shapes), record["shape"].is_null(), "{rule}");
    }
}

#[test]
fn promotion_is_that_of_numpy() {
    for record in records("promote") {
        let first = record["promote"].to_string().replace('"', "'");
        for (last, common) in record["with"].as_object().unwrap() {
            let expression = format!("np.result_type(*{first}, np.{last})");
            assert_eq!(dtype(&expression, &Inputs::default()), common.as_str().unwrap(), "{expression}");
        }
    }
}
