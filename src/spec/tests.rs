//! The checks that `compare` and `check` make. The rule language itself is tested in `tests/rules`.

use super::*;
use crate::diagnostic::Reason;
use crate::dtype::Dtype::{self, *};

const PRODUCT: &str = "
inputs:
  - {name: a, shape: [...p, M, K], rank_range: [2, 4], dtype_set: [float16, float32]}
  - {name: b, shape: [...p, K, N], rank_range: [2, 4], dtype_set: [float16, float32]}
  - {name: bias, shape: [N], optional: true}
  - {name: parts, role: tensor_list, shape: [R]}
  - {name: loose, shape: [U, V], rank_range: [1, 2]}
shape_constraints: {symbols: {M: {range: [1, 100]}}}
dtype_policy:
  supported_combinations:
    - {inputs: {a: float16}, outputs: {listed: int8}}
    - {inputs: {a: float32}, outputs: {listed: int16}}
outputs:
  - name: c
    shape_rule: c.shape = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + (a.shape[-2], b.shape[-1])
    dtype_rule: c.dtype = np.promote_types(a.dtype, b.dtype)
  - {name: flipped, shape_rule: 'flipped = (a.shape[-1], b.shape[-2])'}
  - {name: square, shape_rule: 'square = (a.shape[-1], a.shape[-1], 2 * a.shape[-2])', dtype_set: [int32]}
  - {name: ranked, shape_rule: 'ranked = (a.ndim, 7)', optional: true}
  - {name: joined, shape_rule: joined = a.shape + b.shape}
  - {name: biased, shape_rule: 'biased = (1,) if bias is None else (2,)'}
  - {name: same, shape_rule: same = loose.shape}
  - {name: ys, role: tensor_list, shape_rule: ys = parts.shape, list_length: {kind: same_as, ref: input.parts}}
  - {name: pair, role: tensor_list, shape_rule: 'pair = [(1,), (2,)]'}
  - {name: broken, shape_rule: broken = q.shape, dtype_rule: broken = q.dtype}
  - {name: listed}
  - name: found
    shape_rule_kind: data_dependent
    shape_rule_description: One row for each hit.
    dtype_rule: found.dtype = np.int64
    shape_bounds: {max_elements: prod(a.shape) * rank(a), output_rank: 2, static_dims: [{axis: 1, value: rank(a)}]}
";

fn spec() -> Spec {
    Spec::parse("s.yaml", PRODUCT).unwrap()
}

fn describe(conformance: Conformance) -> String {
    match conformance {
        Conformance::Fits | Conformance::Undecided(_) => "fits".to_owned(),
        Conformance::Differs(diagnostic) => diagnostic.message,
        Conformance::BadRule(diagnostic) => diagnostic.rule_id,
    }
}

fn id(name: &str) -> OutputId {
    spec().output_id(name).unwrap()
}

fn check(inputs: &Inputs, cases: &[(&str, &[u64], &str)]) {
    let spec = spec();
    let binding = spec.bind(inputs).unwrap();
    for &(name, shape, expected) in cases {
        assert_eq!(describe(binding.check_shape(id(name), shape)), expected, "{name} {shape:?}");
    }
}

#[test]
fn a_spec_and_its_bindings_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Spec, Binding<'_>, Inputs)>();
}

#[test]
fn concrete_inputs_settle_a_shape() {
    let inputs = Inputs::default().shape("a", [3, 4]).shape("b", [4, 5]);
    check(
        &inputs,
        &[
            ("c", &[3, 5], "fits"),
            ("c", &[5, 3], "the rule gives [3, 5]"),
            ("broken", &[], "shape_closure.unresolved_symbol"),
            ("listed", &[9], "fits"),
            ("found", &[12, 2], "fits"),
            ("found", &[13, 2], "the bounds allow at most 24 elements"),
            ("found", &[1, 3], "the bounds give 2 for axis 1"),
            ("found", &[1, 2, 1], "the bounds allow a rank of at most 2"),
        ],
    );
    assert_eq!(spec().bind(&inputs).unwrap().concrete_shape(id("c")), Some(vec![3, 5]));
    assert_eq!(spec().bind(&Inputs::default()).unwrap().concrete_shape(id("c")), None);
}

#[test]
fn a_symbolic_answer_rejects_only_what_no_input_gives() {
    let square = "the rule gives [K, K, 2 * M]";
    check(
        &Inputs::default(),
        &[
            ("c", &[2, 2, 100, 0], "fits"),
            ("c", &[101, 5], "the rule gives [...p, M, N]"),
            ("c", &[1, 1, 1, 1, 1], "the rule gives [...p, M, N]"),
            ("flipped", &[3, 4], "fits"),
            ("square", &[3, 3, 8], "fits"),
            ("square", &[3, 4, 8], square),
            ("square", &[3, 3, 7], square),
            ("ranked", &[4, 7], "fits"),
            ("ranked", &[5, 7], "the rule gives [2, 7], [3, 7] or [4, 7]"),
            ("joined", &[1, 2, 3, 4], "fits"),
            ("biased", &[2], "fits"),
            ("same", &[3], "fits"),
            ("found", &[1 << 40, 4], "fits"),
        ],
    );
    check(&Inputs::default().others_absent(), &[("biased", &[2], "the rule gives [1]")]);
}

#[test]
fn a_member_of_a_list_goes_with_that_member_of_its_input() {
    check(
        &Inputs::default().shape("parts", [2]).shape("parts", [5]),
        &[
            ("ys/0", &[2], "fits"),
            ("ys[1]", &[2], "the rule gives [5]"),
            ("ys", &[5], "fits"),
            ("pair_1", &[2], "fits"),
            ("pair.2", &[2], "the rule gives a list of 2 tensors"),
        ],
    );
    assert!(spec().output_id("c_0").is_none());
}

#[test]
fn a_dtype_differs_only_once_it_is_decided() {
    let spec = spec();
    let verdict = |inputs: &Inputs, name, dtype| describe(spec.bind(inputs).unwrap().check_dtype(id(name), dtype));
    let mixed = Inputs::default().dtype("a", Float16).dtype("b", Float32);
    assert_eq!(verdict(&Inputs::default(), "c", Int8), "fits");
    assert_eq!(verdict(&Inputs::default(), "found", Int8), "the rule gives int64");
    assert_eq!(verdict(&mixed, "c", Float16), "the rule gives float32");
    assert_eq!(verdict(&mixed, "broken", Float16), "dtype_closure.unresolved_symbol");

    let allowed = |inputs: &Inputs, name| -> Vec<Dtype> { spec.bind(inputs).unwrap().allowed_dtypes(id(name)) };
    assert_eq!(allowed(&mixed, "c"), [Float32]);
    assert_eq!(allowed(&mixed, "square"), [Int32]);
    assert_eq!(allowed(&mixed, "listed"), [Int8]);
    assert_eq!(allowed(&Inputs::default(), "listed"), [Int8, Int16]);
    assert_eq!(allowed(&Inputs::default(), "c"), [Float16, Float32]);
    assert_eq!(allowed(&mixed, "broken"), []);
}

#[test]
fn an_invalid_section_is_reported_only_when_it_is_needed() {
    let spec = Spec::parse("s.yaml", "inputs: 3\noutputs: [{name: y}, oops]").unwrap();
    assert_eq!(spec.outputs().len(), 1);
    assert_eq!(spec.bind(&Inputs::default()).unwrap_err().reason(), Reason::BadSpec);

    let tolerances_only = Spec::parse("s.yaml", "numerical_tolerance: {}").unwrap();
    assert!(tolerances_only.bind(&Inputs::default()).is_ok() && tolerances_only.output_id("y").is_none());
    assert_eq!(tolerances_only.shapes(&Inputs::default()).unwrap_err().reason(), Reason::BadSpec);
}

#[test]
fn the_named_kinds_are_those_of_the_schema() {
    let definitions = &vocabulary::SCHEMA["$defs"];
    assert_eq!(definitions["checkKind"]["enum"], serde_json::json!(ExpectationKind::NAMES));
    assert_eq!(definitions["shapeRuleKind"]["enum"], serde_json::json!(ShapeRuleKind::NAMES));
}

#[test]
fn a_case_merges_the_nested_and_flat_forms_of_its_inputs() {
    let text = "
attributes: [{name: k}, {name: dtype}]
extreme_inputs:
  - synthesize:
      x.shape: '(4, 5)'
      shapes: {x: [2], w: 3}
      k: 1
      attr.axis: 0
      attrs: {k: 2}
      dtype: float16
      note: ignored
      patterns: [{pattern: all_same(1.5), target: x}]
    machine_check: {kind: raises_error}";
    let spec = Spec::parse("s.yaml", text).unwrap();
    let case = spec.cases().next().unwrap();
    let inputs = case.inputs();
    let shapes: Vec<_> =
        inputs.shapes.iter().map(|shape| (shape.name, parse_case_shape(shape.value.node.unwrap()).unwrap())).collect();
    assert_eq!(shapes, [("x", vec![2]), ("w", vec![3]), ("x", vec![4, 5])]);
    let attributes: Vec<_> =
        inputs.attributes.iter().map(|attribute| (attribute.name, attribute.value.text())).collect();
    assert_eq!(attributes, [("k", "2"), ("k", "1"), ("axis", "0")]);
    let pattern = ValuePattern::parse(inputs.patterns.unwrap()[0].pattern.text());
    assert_eq!(pattern, Ok(ValuePattern { kind: PatternKind::AllSame, argument: Some(1.5) }));
    assert!(case.expects_error());
}

#[test]
fn summaries_say_what_each_output_is() {
    let shapes = spec().shapes(&Inputs::default()).unwrap();
    let summary = |name: &str| {
        let (headline, details) = shapes.outputs.iter().find(|output| output.name == name).unwrap().summary();
        [vec![headline], details].concat()
    };
    assert_eq!(summary("c"), ["[...p, M, N]"]);
    assert_eq!(summary("square"), ["int32[K, K, 2 * M]"]);
    assert_eq!(summary("ys"), ["[R]  (a list whose length is that of input.parts)"]);
    assert_eq!(summary("pair"), ["shape turns on the member  (a list of 2 tensors)", "pair[0]: [1]", "pair[1]: [2]"]);
    assert_eq!(summary("ranked")[..2], ["shape turns on rank  (optional)", "rank(a) = 2, rank(b) = 2: [2, 7]"]);
    assert_eq!(summary("found")[0], "int64, shape turns on the data");
    assert_eq!(summary("found")[2], "One row for each hit.");

    let many =
        Spec::parse("s.yaml", "{inputs: [{name: x}], outputs: [{name: y, shape_rule: 'y = [x.ndim]'}]}").unwrap();
    let (_, details) = many.shapes(&Inputs::default()).unwrap().outputs[0].summary();
    assert_eq!(details[3..], ["rank(x) = 3: [3]", "... 4 more, all in `--format json`", "rank(x) = 8: [8]"]);
}
