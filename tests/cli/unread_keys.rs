//! A key that nothing reads is an error wherever ignoring it could loosen a check, and a note anywhere else.

use crate::support::{repository, slightly_off};

const LOOSE: &str = "numerical_tolerance:\n  per_dtype:\n    float32: {rtol: 0.1}\n";

#[test]
fn a_tolerance_in_the_wrong_place_is_refused_at_its_line() {
    for extra in [
        "  per_output:\n  scale: {standard: binary_equal}",
        "  per_output:\nscale: {standard: binary_equal}",
        "    scale: {standard: binary_equal}",
        "    flaot16: {rtol: 0}",
        "  float32: {rtol: 0}",
        "  standard: binary_equal",
        "  atol: 0",
        "rtol: 0",
        "per_outputs: {scale: {rtol: 0}}",
        "other:\n  per_output: {scale: {rtol: 0}}",
        "  per_output:\n    scale: {params: {rtol: 0}}",
        "  per_output:\n    scale: {standard: allclose, metric: max_relativ}",
        "outputs: [{name: scale, tolerance: {rtol: 0}}]",
    ] {
        let (scratch, text) = (slightly_off(), format!("{LOOSE}{extra}"));
        let report = scratch.write("t.yaml", &text).json("compare o g --tol t.yaml");
        assert_eq!(report.stopped_by("bad_tolerance")["diagnostics"][0]["line"], text.lines().count(), "{extra}");
    }
}

#[test]
fn notes_anchors_and_the_dtypes_of_other_tools_are_harmless() {
    for text in [
        format!(
            "{LOOSE}    tf32: {{rtol: 0.01}}\n    qint8: {{atol: 1}}\n  source: measured on a card\nstandard: ONNX"
        ),
        "shared: &loose {rtol: 0.1}\ntolerance: {float32: *loose}".to_owned(),
        "shared: &loose\n  rtol: 0.1\ntolerance: {float32: {<<: *loose, atol: 0}}".to_owned(),
    ] {
        slightly_off().write("t.yaml", text).run("compare o g --tol t.yaml --strict").exits(0);
    }
}

#[test]
fn a_list_length_or_a_bound_that_cannot_be_applied_is_refused() {
    for keys in [
        "list_length: 3",
        "list_length: {kind: range, min: 3}",
        "list_length: {kind: same_as, ref: x}",
        "list_length: {kind: fixed, value: '3'}",
        "list_length: {kind: unconstrained, min: 3}",
        "list_length: {kind: expression, value: attr.n}",
        "list_lenght: {kind: fixed, value: 3}",
        "shape_rule_kind: data_dependent, shape_bounds: {max_element: 1}",
        "shape_rule_kind: data_dependent, shape_bounds: {output_rank: one}",
        "shape_rule_kind: data_dependent, max_elements: 1",
    ] {
        repository(&format!("{{name: y, role: tensor_list, {keys}}}"), &["y_0"]).json("check out").expect("bad_spec");
    }
}

#[test]
fn full_width_punctuation_is_named() {
    let scratch = repository("{name: y, shape_rule: 'y.shape = （2, 2)'}", &["y"]);
    scratch.json("check out").says("`（` is a full-width character");
    scratch.json("shape specs/op.yaml --input x=2，2").says("`，` is a full-width character");
    scratch
        .write("golden/op/c/case.yaml", "inputs: {x: [2，2]}")
        .json("check out")
        .says("`，` is a full-width character");
}
