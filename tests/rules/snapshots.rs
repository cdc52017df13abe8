//! The exact output of `specchk shape`, and the exact messages about YAML, specs, calls and rules.

use std::fmt::Write;
use std::process::Command;

use specchk::{Diagnostic, Dtype, Inputs, Spec};

use crate::support::{BATCHED, run};

const SPEC: &str = "
inputs:
  - {name: x, shape: [...b, M, K], rank_range: [2, 3], dtype_set: [float16]}
  - {name: parts, role: tensor_list, shape: [R]}
outputs:
  - {name: same, shape_rule: same.shape = x.shape, dtype_rule: same.dtype = x.dtype}
  - {name: halved, shape_rule: 'halved.shape = ((x.shape[-1] + 1) // 2,)', optional: true}
  - {name: ranked, shape_rule: 'ranked.shape = (x.shape[2],)'}
  - {name: copies, role: tensor_list, shape_rule: copies = parts.shape, list_length: {kind: same_as, ref: input.parts}}
  - name: found
    shape_rule_kind: data_dependent
    shape_rule_description: One row for each hit.
    shape_bounds: {max_elements: 'x.shape[-1] * 2', output_rank: 2}
  - {name: broken, shape_rule: broken.shape = w.shape}
";

#[test]
fn shape_command() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("spec.yaml"), SPEC).unwrap();
    let filters =
        vec![(r"(?m) in (under )?[0-9.]+ ?m?s$", " in [time]"), (r#""elapsed_ms": \d+"#, r#""elapsed_ms": 0"#)];
    insta::with_settings!({filters => filters}, {
        for (name, flags) in [
            ("shape_text", "--format text"),
            ("shape_json", "--format json"),
            ("shape_with_inputs", "--input x=2,3,5 --input parts=4 --input parts=6"),
        ] {
            let mut command = Command::new(env!("CARGO_BIN_EXE_specchk"));
            command.current_dir(folder.path()).args(["shape", "spec.yaml"]).args(flags.split(' '));
            insta::assert_snapshot!(name, String::from_utf8(command.output().unwrap().stdout).unwrap());
        }
    });
}

/// Each title, followed by its diagnostics.
fn listing<'a>(results: impl IntoIterator<Item = (&'a str, Vec<Diagnostic>)>) -> String {
    let mut text = String::new();
    for (title, diagnostics) in results {
        assert!(!diagnostics.is_empty(), "{title}");
        writeln!(text, "{:?}", title.chars().take(100).collect::<String>()).unwrap();
        for diagnostic in diagnostics {
            writeln!(text, "    {}[{}] {diagnostic}", diagnostic.severity, diagnostic.rule_id).unwrap();
        }
    }
    text
}

fn diagnostics_of(text: &str, inputs: &Inputs) -> Vec<Diagnostic> {
    match Spec::parse("spec.yaml", text).and_then(|spec| spec.shapes(inputs)) {
        Ok(shapes) => shapes.diagnostics,
        Err(error) => vec![error.diagnostic().clone()],
    }
}

#[test]
fn yaml_errors() {
    let deep = "[".repeat(70);
    let texts = [
        "",
        "- 1",
        "a: [1",
        "a: 'b",
        "a: b: c",
        "a:\n\tb: 1",
        "a: 1\na: 2",
        "a: 1\n---\nb: 2",
        "a: *b",
        "a: &a [*a]",
        "a: {<<: 3}",
        &deep,
    ];
    insta::assert_snapshot!(listing(texts.map(|text| (text, diagnostics_of(text, &Inputs::default())))));
}

#[test]
fn spec_errors() {
    let texts = [
        "inputs: []",
        "output: []",
        "outputs: y",
        "outputs: [{}]",
        "outputs: [{name: y}, {name: y}]",
        "outputs: [{name: y}]",
        "outputs: [{name: y, shape_rule: [1]}]",
        "outputs: [{name: y, shape_rule_kind: numpy_exp}]",
        "outputs: [{name: y, shape_rule: y = (), dtype_rule: y = np.float15}]",
        "outputs: [{name: y, shape_rule_kind: data_dependent, shape_bounds: {max_elements: n = 1}}]",
        "attrs: []\noutputs: [{name: y}]",
        "inputs: [{name: x, rank_range: [3, 1]}]\noutputs: [{name: y}]",
        "inputs: [{name: x, shape: [n, ...b, '3']}]\noutputs: [{name: y, shape_rule: y = ()}]",
    ];
    insta::assert_snapshot!(listing(texts.map(|text| (text, diagnostics_of(text, &Inputs::default())))));
}

#[test]
fn call_errors() {
    let spec = "
inputs:
  - {name: a, shape: [N, 4], dtype_set: [float16]}
  - {name: b, shape: [N]}
  - {name: parts, role: tensor_list, list_length: {kind: range, min: 2, max: 3}}
attributes:
  - {name: axis, type: int64, machine_constraint: {lower_inclusive: -rank(a), upper_exclusive: rank(a)}}
  - {name: mode, type: string, machine_constraint: {values: [max, min]}}
shape_constraints: {symbols: {N: {range: [1, 9]}}}
outputs: [{name: y, shape_rule: y = a.shape}]";
    let call = Inputs::default;
    let calls = [
        ("an unknown input", call().shape("c", [1])),
        ("an attribute as an input", call().shape("axis", [1])),
        ("a required input left out", call().absent("a")),
        ("two shapes", call().shape("b", [1]).shape("b", [2])),
        ("a wrong rank", call().shape("a", [4])),
        ("wrong sizes", call().shape("a", [10, 5])),
        ("two sizes for a symbol", call().shape("a", [2, 4]).shape("b", [3])),
        ("a wrong dtype", call().dtype("a", Dtype::Int8)),
        ("too few members", call().shape("parts", [1])),
        ("a value of another type", call().attr("axis", "last")),
        ("a value out of range", call().shape("a", [2, 4]).attr("axis", 2)),
        ("a value that is not listed", call().attr("mode", "sum")),
    ];
    insta::assert_snapshot!(listing(calls.map(|(title, inputs)| (title, diagnostics_of(spec, &inputs)))));
}

#[test]
fn rule_errors() {
    let too_deep = format!("y = {}", "(".repeat(101));
    let too_many_tokens = format!("y = {}1", "1 + ".repeat(2001));
    let too_long = format!("y = () # {}", "x".repeat(1 << 16));
    let rules = [
        "# nothing",
        "y = (1,",
        "y = 1 +",
        "y = 'a",
        "y = 1 2",
        "t = 1 y = ()",
        "y = f'{x}'",
        &too_deep,
        &too_many_tokens,
        &too_long,
        "import sys",
        "for d in x.shape: pass",
        "y = x @ x",
        "y = x.__dict__",
        "y = x.shpae",
        "y = w.shape",
        "rows = x.shape",
        "y = np.broadcast_shape(x.shape)",
        "y = x.shape + 1",
        "y = (6 / 3,)",
        "y = (1 // 0,)",
        "y = (len(),)",
        "y = np.broadcast_shapes((2,), (3,))",
        "y = x.shape + x.shape",
        "y = (x.shape[3],)",
        "y = (1,) if x.shape[-1] > 4 else (2,)",
        "assert x.ndim > 9, 'too few axes'",
    ];
    insta::assert_snapshot!(listing(rules.map(|rule| (rule, run(BATCHED, rule, &Inputs::default()).diagnostics))));
}
