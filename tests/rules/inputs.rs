//! Given inputs and attributes, and how they are held against a spec.

use specchk::{Axis, Dtype, Inputs, Reason, Spec, Verdict};

use crate::support::{BATCHED, answer, check, check_symbolic, declare, run, show, spec};

const ATTRIBUTES: &str = "
inputs: [{name: x, shape: [...d], rank_range: [0, 3]}]
attributes:
  - {name: k, type: int64, machine_constraint: {kind: int_in_range, lower_inclusive: 1, upper_exclusive: 9}}
  - name: axis
    type: int64
    default: -2
    machine_constraint: {kind: int_in_range_relative_to_rank, target: x, lower_inclusive: -rank(x), upper_exclusive: rank(x)}
  - {name: pads, type: 'list[int64]', default: '[1, 1]', machine_constraint: {kind: list_of_int_in_range, lower_inclusive: 0}}
  - {name: mode, type: enum, default: off, machine_constraint: {kind: enum_in, values: [off, same]}}
  - {name: keep, type: bool, default: no}
  - {name: scale, type: float32, default: 25e-2}
  - {name: sum, type: string}
";

fn given() -> Inputs {
    Inputs::default()
}

#[test]
fn attributes_hold_their_defaults() {
    check_symbolic(
        ATTRIBUTES,
        &[
            ("(sum(pads), int(keep), int(1 / scale), len(mode))", "[2, 0, 4, 3]"),
            ("(int(sum is None), int(k is None))", "[1, 1]"),
            ("(k, 2 * k, max(k, 1))", "[k, 2 * k, k]"),
            ("(sum,)", "null, error dsl_eval_error"),
            ("(1, 2)[k:k + 1]", "null, info undecided"),
        ],
    );
}

#[test]
fn a_value_is_read_as_its_declared_type() {
    for (name, value, rule, expected) in [
        ("pads", "[2, 3]", "pads", "[2, 3]"),
        ("pads", "(2, 3)", "pads", "[2, 3]"),
        ("pads", "2,3", "pads", "[2, 3]"),
        ("pads", "2", "pads", "[2]"),
        ("keep", "yes", "[int(keep)]", "[1]"),
        ("scale", "2", "[scale]", "null, error dsl_eval_error"),
        ("sum", "1.50", "[len(sum)]", "[4]"),
        ("sum", "*: [", "[len(sum)]", "[4]"),
        ("axis", "None", "[int(axis is None)]", "[1]"),
    ] {
        check(ATTRIBUTES, &given().attr(name, value), &[(rule, expected)]);
    }
}

#[test]
fn a_value_is_held_to_its_constraint() {
    let refused = "null, error attr_out_of_range";
    for (inputs, expected) in [
        (given().attr("k", "8"), "[]"),
        (given().attr("k", "9"), refused),
        (given().attr("pads", "[0, -1]"), refused),
        (given().attr("mode", "valid"), refused),
        (given().attr("axis", "2"), "[]"),
        (given().attr("axis", "3"), refused),
        (given().attr("axis", "2").shape("x", [4, 4]), refused),
        (given().attr("axis", "-1").shape("x", []), "[]"),
        (given().shape("x", [4]), "[]"),
    ] {
        check(ATTRIBUTES, &inputs, &[("()", expected)]);
    }
}

#[test]
fn what_the_spec_does_not_declare_is_bad_usage() {
    for (inputs, fix) in [
        (given().attr("axsi", "1"), "`axis`"),
        (given().attr("k", "1.5"), "such as `2`"),
        (given().shape("k", [1]), "--attr k="),
        (given().dtype("z", Dtype::Int8), "`x`"),
        (given().absent("x"), "give its shape"),
        (given().shape("x", [1]).shape("x", [2]), "keep one"),
        (given().shape("x", [u64::MAX]), "check its shape"),
    ] {
        let error = spec(ATTRIBUTES, "y = ()").shapes(&inputs).unwrap_err();
        assert!(error.reason() == Reason::BadUsage && error.to_string().contains(fix), "{error}");
    }
}

#[test]
fn an_input_is_held_to_its_declaration() {
    let sections = "
inputs:
  - {name: x, shape: {symbolic: [...b, M, 4]}, rank_range: [2, 3], dtype_set: [float16]}
  - {name: input, shape: [M]}
shape_constraints: {symbols: {M: {kind: dim, range: [1, 9223372036854775807]}}}";
    let mismatch = "null, error input_mismatch";
    for (inputs, expected) in [
        (given().shape("x", [3, 4]), "[3, M]"),
        (given().shape("x", [4]), mismatch),
        (given().shape("x", [3, 5]), mismatch),
        (given().shape("x", [0, 4]), mismatch),
        (given().shape("input", [1, 1]), mismatch),
        (given().dtype("x", Dtype::Float32), mismatch),
        (given().shape("x", [3, 4]).shape("input", [5]), "[3, 5], warning symbol_conflict"),
    ] {
        check(sections, &inputs, &[("(x.shape[-2], input.shape[0])", expected)]);
    }
    let wider_than_declared = "inputs: [{name: x, shape: [R, C], rank_range: [1, 2]}]";
    let diagonal = "(x.shape[0] + abs(-2),) * 2 if len(x.shape) == 1 else (max(min(x.shape[0] - 1, x.shape[1]), 0),)";
    check(wider_than_declared, &given().shape("x", [3]), &[(diagonal, "[5, 5]")]);
    check(wider_than_declared, &given(), &[(diagonal, "[max(min(C, R - 1), 0)]")]);
}

#[test]
fn a_malformed_declaration_fails_the_outputs() {
    for (axes, code) in [
        ("n", "dsl_parse_error"),
        ("-2", "dsl_parse_error"),
        ("false", "dsl_parse_error"),
        ("'3'", "dsl_parse_error"),
        ("N*2", "dsl_parse_error"),
        ("...Batch", "dsl_parse_error"),
        ("N, ...d", "folded_dim_misuse"),
        ("...p, ...q", "folded_dim_misuse"),
    ] {
        let shapes = run(&declare(&format!("x: {axes}")), "y = x.shape", &given());
        assert_eq!((answer(&shapes), shapes.outputs[0].verdict), (format!("null, error {code}"), Verdict::Fail));
    }
    check_symbolic(&declare("x: 2, 0; z: "), &[("x.shape + z.shape", "[2, 0]")]);
}

#[test]
fn an_optional_input_is_given_absent_or_unknown() {
    let sections = "inputs: [{name: bias, shape: [N], optional: yes}]";
    let rule = "(0,) if bias is None else bias.shape";
    check(sections, &given(), &[(rule, "null, info undecided"), ("bias.shape", "[N]")]);
    check(sections, &given().shape("bias", [3]), &[(rule, "[3]")]);
    check(sections, &given().absent("bias"), &[(rule, "[0]"), ("bias.shape", "null, error dsl_eval_error")]);
}

#[test]
fn lists_of_tensors() {
    let sections = "inputs: [{name: xs, role: tensor_list, shape: [R, C], list_length: {kind: range, min: 1, max: 2}}]";
    let two = given().shape("xs", [2, 4]).shape("xs", [3, 4]);
    let rows = "(sum(x.shape[0] for x in xs), xs[-1].shape[1], len(xs))";
    check(sections, &given(), &[("xs.shape", "[R, C]"), (rows, "null, info undecided")]);
    check(sections, &two, &[(rows, "[5, 4, 2]"), ("xs.shape", "null, info undecided")]);
    check(sections, &two.clone().shape("xs", [1, 4]), &[(rows, "null, error input_mismatch")]);

    let paired = "inputs: [{name: xs, role: tensor_list}, \
        {name: ws, role: tensor_list, list_length: {kind: same_as, ref: input.xs}}]";
    check(paired, &two.clone().shape("ws", [1]), &[("(len(ws),)", "null, error input_mismatch")]);
    check(paired, &two.clone().shape("ws", [1]).shape("ws", [1]), &[("(len(ws),)", "[2]")]);
    check(paired, &given().shape("ws", [1]), &[("(len(ws),)", "[1]")]);

    for rule in ["ys.shape = xs.shape[::-1]", "ys = [x.shape[::-1] for x in xs]"] {
        let text = format!("{sections}\noutputs: [{{name: ys, role: tensor_list, shape_rule: '{rule}'}}]");
        let shapes = Spec::parse("spec.yaml", &text).unwrap().shapes(&two).unwrap();
        let members: Vec<_> = shapes.outputs[0].members.iter().flatten().map(|shape| show(Some(shape))).collect();
        assert_eq!(members, ["[4, 2]", "[4, 3]"]);
    }
}

#[test]
fn bounds_are_worked_out_as_far_as_the_inputs_allow() {
    let bounds =
        "{max_elements: prod(x.shape) * rank(x), static_dims: [{axis: 1, value: rank(x)}, {axis: 0, value: '?'}]}";
    let text = format!("{BATCHED}\noutputs: [{{name: y, shape_rule_kind: data_dependent, shape_bounds: {bounds}}}]");
    let spec = Spec::parse("spec.yaml", &text).unwrap();
    let shapes = spec.shapes(&given().shape("x", [3, 5])).unwrap();
    let bounds = shapes.outputs[0].bounds.as_ref().unwrap();
    assert_eq!((&bounds.max_elements, &bounds.static_dims[0].value), (&Some(Axis::Size(30)), &Axis::Size(2)));
    assert_eq!((answer(&shapes).as_str(), shapes.outputs[0].verdict), ("null, warning dsl_parse_error", Verdict::Skip));
    let symbolic = spec.shapes(&given()).unwrap();
    assert_eq!(symbolic.outputs[0].bounds.as_ref().unwrap().static_dims[0].value.to_string(), "len(b) + 2");
}

#[test]
fn json_has_integers_and_strings() {
    let json = |rule| serde_json::to_value(&run(BATCHED, rule, &given()).outputs[0]).unwrap();
    assert_eq!(json("y = (*x.shape[:-1], 4)")["shape"], serde_json::json!(["...b", "M", 4]));
    assert_eq!(json("y = x.shape[:1]")["by_rank"][0], serde_json::json!({"ranks": {"x": 2}, "shape": ["M"]}));
}

#[test]
fn an_output_that_shares_a_lists_name_can_still_read_its_members() {
    let text = "inputs: [{name: xs, role: tensor_list, shape: [N]}]\noutputs: [{name: xs, shape_rule: 'xs.shape = (len(xs), *[t.size for t in xs])'}]";
    let shapes = Spec::parse("spec.yaml", text).unwrap().shapes(&given().shape("xs", [5]).shape("xs", [7])).unwrap();
    assert_eq!(answer(&shapes), "[2, 5, 7]");
}
