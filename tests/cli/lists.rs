//! How many members a list output owes, and may have.

use crate::support::{Scratch, repository};

fn list_of(length: &str, names: &[&str]) -> Scratch {
    repository(&format!("{{name: y, role: tensor_list, list_length: {{{length}}}}}"), names)
}

#[test]
fn a_list_output_owes_every_member() {
    let list = "{name: y, role: tensor_list, shape_rule: 'y.shape = [x.shape] * 3'}";
    repository(list, &["y_0", "y_2"]).json("check out").expect("pass no_golden pass");
    repository(list, &["y_0", "y_1", "y_2"]).json("check out").expect("pass pass pass");
}

#[test]
fn a_list_as_long_as_an_input_owes_a_member_for_each_of_its_tensors() {
    let scratch = repository("{name: y, role: tensor_list, list_length: {kind: same_as, ref: input.x}}", &["y_0"]);
    scratch.write("specs/op.yaml", scratch.read("specs/op.yaml").replace("name: x,", "name: x, role: tensor_list,"));
    scratch.json("check out").expect("pass");
    scratch.write("golden/op/c/case.yaml", "inputs: {x: [[2, 2], [2, 2]]}").json("check out").expect("pass no_golden");
}

#[test]
fn a_list_has_no_holes_and_its_bare_name_is_only_its_first_member() {
    repository("{name: y, role: tensor_list}", &["y_0", "y_2"]).json("check out").expect("pass no_golden pass");
    list_of("kind: fixed, value: 2", &["y"]).json("check out").expect("pass no_golden");
    list_of("kind: fixed, value: 1", &["y"]).json("check out").expect("pass");
}

#[test]
fn a_list_keeps_within_its_declared_length() {
    let range = "kind: range, min: 2, max: 3";
    list_of(range, &["y_0"]).json("check out").expect("pass no_golden");
    list_of(range, &["y_0", "y_1", "y_2"]).json("check out").expect("pass pass pass");
    list_of(range, &["y_0", "y_1", "y_2", "y_3"]).json("check out").stopped_by("bad_golden").says("allows 3");
}

#[test]
fn a_list_may_take_its_length_from_another_output() {
    let like = |name, other| {
        format!("{{name: {name}, role: tensor_list, list_length: {{kind: same_as, ref: output.{other}}}}}")
    };
    let outputs = format!("{{name: y, role: tensor_list}}, {}", like("z", "y"));
    repository(&outputs, &["y_0", "y_1", "z_0"]).json("check out").expect("pass pass pass no_golden");
    let cycle = format!("{}, {}", like("y", "z"), like("z", "y"));
    repository(&cycle, &["y_0", "z_0"]).json("check out").expect("pass pass");
}

#[test]
fn a_tensor_in_a_subfolder_is_no_member() {
    list_of("kind: fixed, value: 2", &["y_0", "old/y_1"]).json("check out").expect("pass no_golden pass");
}

#[test]
fn a_marker_with_the_list_s_name_speaks_for_all_of_it() {
    let pair = || {
        let scratch = list_of("kind: fixed, value: 2", &["y_0", "y_1"]);
        scratch.write("golden/op/c/other.json", "[1]").write("out/op/c/other.json", "[1]");
        scratch
    };
    for (side, word, outcomes) in [
        ("out", "SUPPRESSED", "skip skip pass"),
        ("golden", "SUPPRESSED", "skip skip pass"),
        ("out", "TIMEOUT", "marker marker pass"),
    ] {
        let scratch = pair();
        scratch.remove(&format!("{side}/op/c/y_0.npy")).remove(&format!("{side}/op/c/y_1.npy"));
        scratch.write(format!("{side}/op/c/y.status"), word).json("check out").expect(outcomes);
    }
    pair().write("out/op/c/y.status", "TIMEOUT").json("check out").expect("marker pass pass pass");
    let absent = list_of("kind: fixed, value: 2", &["other"]);
    absent.write("golden/op/c/y.status", "SUPPRESSED").json("check out").expect("skip pass");
}
