//! Small specs, and their answers as text.

use serde_json::json;
use specchk::{Axis, Inputs, Severity, Shapes, Spec};

/// One input with up to two folded axes.
pub const BATCHED: &str = "inputs: [{name: x, shape: [...b, M, K], rank_range: [2, 4]}]";

/// The YAML `sections`, and an output `y` with this shape rule.
pub fn spec(sections: &str, rule: &str) -> Spec {
    Spec::parse("spec.yaml", &format!("{sections}\noutputs: [{{name: y, shape_rule: {}}}]", json!(rule))).unwrap()
}

pub fn run(sections: &str, rule: &str, inputs: &Inputs) -> Shapes {
    spec(sections, rule).shapes(inputs).unwrap()
}

/// An `inputs` section from shapes such as `x: M, K; z: ...a`.
pub fn declare(shapes: &str) -> String {
    let entries = shapes.split("; ").map(|input| input.split_once(':').unwrap());
    entries.fold("inputs:".to_owned(), |text, (name, axes)| format!("{text}\n- {{name: {name}, shape: [{axes}]}}"))
}

pub fn show(shape: Option<&Vec<Axis>>) -> String {
    shape.map_or("null".to_owned(), |axes| {
        format!("[{}]", axes.iter().map(Axis::to_string).collect::<Vec<_>>().join(", "))
    })
}

/// The first output's shape or its shapes by rank, then each finding: `2: [M] | 3: null, warning rank_unhandled`.
pub fn answer(shapes: &Shapes) -> String {
    let output = &shapes.outputs[0];
    let rows = output.by_rank.iter().flatten().map(|row| {
        let ranks: Vec<String> = row.ranks.values().map(usize::to_string).collect();
        format!("{}: {}", ranks.join(" "), show(row.shape.as_ref()))
    });
    let shape = rows.reduce(|all, row| format!("{all} | {row}")).unwrap_or_else(|| show(output.shape.as_ref()));
    shapes.diagnostics.iter().fold(shape, |text, finding| {
        assert!(finding.suggested_fix.is_some() && finding.line.is_some(), "no fix or no place: {finding}");
        format!("{text}, {} {}", finding.severity, finding.rule_id.rsplit('.').next().unwrap())
    })
}

/// Checks pairs of an expression for `y.shape` and its [`answer`].
#[track_caller]
pub fn check(sections: &str, inputs: &Inputs, cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let is_whole_rule = expression.contains("y.shape =") || expression.contains("y = ");
        let rule = if is_whole_rule { (*expression).to_owned() } else { format!("y.shape = {expression}") };
        assert_eq!(answer(&run(sections, &rule, inputs)), *expected, "{rule}");
    }
}

#[track_caller]
pub fn check_symbolic(sections: &str, cases: &[(&str, &str)]) {
    check(sections, &Inputs::default(), cases);
}

pub fn has_error(shapes: &Shapes) -> bool {
    shapes.diagnostics.iter().any(|finding| finding.severity == Severity::Error)
}
