//! What the sweep covers, and that nothing in a spec narrows it without a word.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::generate::{COPY, shape};
use crate::support::*;

/// A spec of `x`, these other inputs and this formula. `more` are further sections.
fn spec(inputs: &str, formula: &str, more: &str) -> String {
    format!(
        "inputs: [{{name: x, dtype: float32, shape: [N]}}, {inputs}]\noutputs: [{{name: y}}]\nformula: {formula:?}\n{more}"
    )
}

#[track_caller]
fn cases(spec: &str, flags: &str) -> Vec<Value> {
    let report = Scratch::new().write("op.yaml", spec).json(&format!("gen op.yaml --list {flags}"));
    assert_eq!(report["verdict"], "pass", "{spec}\n{}", report["diagnostics"]);
    report.outputs().to_vec()
}

/// The values of one input in each case. It must be of int32 or float32.
#[track_caller]
fn values(spec: &str, input: &str) -> Vec<Vec<f64>> {
    let scratch = Scratch::new();
    let report = scratch.write("op.yaml", spec).json("gen op.yaml -o made --count 24");
    assert_eq!(report["verdict"], "pass", "{}", report["diagnostics"]);
    let read = |case: &Value| {
        let bytes = std::fs::read(scratch.path(text_of(&case["folder"])).join(format!("inputs/{input}.npy"))).unwrap();
        let data = &bytes[bytes.len() - 4 * shape(case, input).iter().product::<u64>() as usize..];
        let decode = |word: &[u8; 4]| match text_of(&case["inputs"][input]["dtype"]) {
            "int32" => f64::from(i32::from_le_bytes(*word)),
            _ => f32::from_le_bytes(*word).into(),
        };
        data.as_chunks().0.iter().map(decode).collect()
    };
    report.outputs().iter().map(read).collect()
}

fn distinct(values: &[f64]) -> usize {
    values.iter().map(|value| value.to_bits()).collect::<BTreeSet<_>>().len()
}

#[test]
fn every_symbol_gets_a_long_axis_with_any_seed() {
    let spec = spec(
        "{name: q, shape: [B, L, D]}, {name: k, shape: [B, S, D]}",
        "y = x.sum() + q.sum() + k.sum()",
        "shape_constraints: {global_constraints: [L <= S, D % 8 == 0]}",
    );
    for seed in 0..4 {
        let cases = cases(&spec, &format!("--seed {seed}"));
        for (input, axis) in [("x", 0), ("q", 0), ("q", 1), ("q", 2), ("k", 1)] {
            assert!(cases.iter().any(|case| shape(case, input)[axis] >= 1000), "seed {seed}, axis {axis} of {input}");
        }
    }
}

#[test]
fn integers_suit_what_the_formula_does_with_them() {
    let of = |formula| values(&spec("{name: q, dtype: int32, shape: [T]}", formula, ""), "q");
    let repeats = |ids: &Vec<f64>| distinct(ids) < ids.len();
    let accumulated = of("y = x * 0\nnp.add.at(y, q, 1)");
    assert!(
        accumulated.iter().filter(|ids| repeats(ids)).count() > 12 && accumulated.concat().iter().all(|&id| id >= 0.0)
    );
    assert!(!of("y = x.copy()\ny[q] = np.arange(len(q))").iter().any(repeats));
    let words = of("y = x.sum() * ((q >> 28) & 15)").concat();
    assert_eq!(words.iter().map(|&word| word as i32 >> 28).collect::<BTreeSet<_>>().len(), 16);
    let numbers = of("y = x.sum() * q").concat();
    assert!(numbers.iter().any(|&number| number < -1e9) && numbers.iter().any(|&number| number > 1e9));
}

#[test]
fn values_are_only_changed_as_far_as_the_result_needs() {
    let extremes = |formula| {
        let all = values(&spec("", formula, ""), "x").concat();
        (all.iter().copied().fold(f64::MAX, f64::min), all.iter().copied().fold(0.0, f64::max))
    };
    assert!(matches!(extremes("y = np.exp(x)"), (_, 25.0..88.8)));
    assert!(matches!(extremes("y = np.log(x)"), (0.0..0.02, 30.0..)));
    let compared = spec("{name: z, shape: [N]}", "y = x == z", "");
    let equal =
        values(&compared, "x").concat().into_iter().zip(values(&compared, "z").concat()).filter(|(x, z)| x == z);
    assert!(equal.count() > 100);
}

#[test]
fn a_float_that_may_be_left_out_is_also_zero() {
    let text = spec(
        "",
        "y = x if low is None else np.maximum(x, low)",
        "attributes: [{name: low, type: float32, default: null}]",
    );
    assert!(cases(&text, "--count 24").iter().any(|case| case["attrs"]["low"] == 0.0));
}

#[test]
fn what_the_sweep_cannot_vary_is_an_error() {
    let attribute = |keys: &str| format!("attributes: [{{name: mode, {keys}}}]");
    for (inputs, formula, more, words) in [
        ("", "y = x + (mode == 'b')", attribute("type: string, default: a"), "no value is known for `mode`"),
        ("", "y = x + len(mode)", attribute("type: 'list[int64]', default: []"), "no value is known for `mode`"),
        ("", "y = x * mode", attribute("type: float32, default: null"), "`mode` = null"),
        ("", "y = x if mode is None else x * mdoe", attribute("type: int64, default: null"), "a value for `mode`"),
        ("", "y = x / [1, 2][mode]", attribute("type: int64, test_values: [0, 2]"), "`mode` = 2"),
        ("", "y = np.isnan(x)", String::new(), "throughout the sweep"),
    ] {
        let report = Scratch::new().write("op.yaml", spec(inputs, formula, &more)).json("gen op.yaml --list --count 8");
        assert_eq!(report.says(words)["verdict"], "error");
    }
    cases(&spec("", "y = x + (mode == 'b')", &attribute("type: string, default: a, test_values: [a]")), "--count 2");
    cases(&spec("", "y = x", &attribute("type: string, default: a")), "--count 2");

    let scratch = Scratch::new();
    scratch.write("op.yaml", spec("{name: q, dtype: int32}", "", "").replace("formula: \"\"", ""));
    scratch.json("gen op.yaml --list --count 1 --golden-command true").says("indices or data");
}

#[test]
fn a_key_or_a_value_that_would_not_apply_is_refused() {
    let case = |keys: &str| format!("boundary_conditions: [{{case: c, {keys}}}]");
    let invariant = |keys: &str| format!("math_semantics: {{invariants: [{{name: i, {keys}}}]}}");
    let sections = [
        ("attributes: [{name: m, default: a, values: [a, b]}]".to_owned(), "`test_values`?"),
        ("attributes: [{name: k, default: 1, machine_constraint: {min: 0}}]".to_owned(), "`min` is not a key"),
        ("attributes: [{name: k, default: 1, test_values: []}]".to_owned(), "one value or more"),
        ("global_constraints: [N > 2]".to_owned(), "under `shape_constraints`"),
        ("bitwise_reproducible: true".to_owned(), "under `determinism`"),
        ("constraints: [N > 2]".to_owned(), "`constraints` is not a key"),
        ("determinism: {bitwise_reproducible: always}".to_owned(), "must be a bool"),
        ("shape_constraints: {symbols: {N: {range: [8]}}}".to_owned(), "two sizes"),
        ("shape_constraints: {symbols: {n: {range: [1, 8]}}}".to_owned(), "did you mean `N`?"),
        ("shape_constraints: {global_constraints: N > 2}".to_owned(), "must be a list"),
        ("dtype_policy: {supported_combinations: [{inputs: {z: float16}}]}".to_owned(), "`z` is not an input"),
        ("constraints: N > 2".to_owned(), "`constraints` is not a key"),
        ("shape_constraints: {symbols: {NN: {range: [1, 8]}}}".to_owned(), "no input's shape has"),
        ("semantic_cases: [{when: input.x.dtype == 'fp16'}]".to_owned(), "never matches"),
        ("broadcast: {kind: never}".to_owned(), "`none`"),
        ("semantic_cases: [{when: attr.flag}]".to_owned(), "cannot be read"),
        (case("synthesize: {shape: {x: [2]}}"), "did you mean `shapes`?"),
        (case("machine_check: {kind: raise_error}"), "did you mean `raises_error`?"),
        (case("machine_check: {error_type: null_input}"), "give it a `kind`"),
        (case("machine_check: {kind: matches_invariant, name: i}"), "must be an invariant's"),
        (invariant("kind: elementwise_ge, value: low"), "cannot be checked"),
        (invariant("kind: reduce_equals, reducer: sum, axis: last, value: 1"), "`axis`"),
    ];
    let inputs = [
        ("dtypes: [float16]", "`dtype_set`?"),
        ("dtype_set: [float32, flaot16]", "did you mean `float16`?"),
        ("dtype: flaot16", "did you mean `float16`?"),
        ("optional: sometimes", "must be a bool"),
        ("role: list", "`tensor_list`"),
        ("shape: [n]", "capital letter"),
        ("min: 0", "`min` is not a key"),
    ];
    let specs = sections.into_iter().map(|(more, words)| (spec("", "y = x", &more), words));
    let specs = specs.chain([(COPY.replace("{name: y,", "{name: y, dtypes: [float64],"), "`dtype_set`?")]);
    for (text, words) in
        specs.chain(inputs.map(|(keys, words)| (spec(&format!("{{name: b, {keys}}}"), "y = x + b", ""), words)))
    {
        let scratch = Scratch::new();
        scratch.write("op.yaml", &text).json("gen op.yaml --list --count 1").stopped_by("bad_spec").says(words);
        assert_eq!(scratch.run("lint op.yaml").code, 1, "{text}");
    }
    let notes = "{name: b, shape: [N], x-owner: me, unit: metres per second, comment: ok}";
    cases(&spec(notes, "y = x + b", "author: me\nshared: &sizes [1, 2]\nx-links: [a]"), "--count 1");
}

#[test]
fn a_constraint_is_met_or_is_prose_or_is_refused() {
    let with = |text: &str| {
        spec("{name: b, optional: true}", "y = x", &format!("shape_constraints: {{global_constraints: [{text:?}]}}"))
    };
    for text in [
        "N % 8 == 0",
        "N % 8 == 0; the unit has 8 lanes",
        "y.shape[0] % 8 == 0 and N > 0",
        "len(x) % 8 == 0 or b is not None and N < 0",
    ] {
        assert!(cases(&with(text), "--count 6").iter().all(|case| shape(case, "x")[0].is_multiple_of(8)), "{text}");
    }
    for text in ["N is even", "N must be >= 8", "N 必须 >= 8", "contiguous", "T = N * 2", "rank(y) <= 8", "b.ndim >= 1"]
    {
        assert!(cases(&with(text), "--count 6").iter().any(|case| !shape(case, "x")[0].is_multiple_of(8)), "{text}");
    }
    for text in [
        "n % 8 == 0",
        "N % 8 = 0",
        "N = 8",
        "N ≤ 64",
        "N > 1 && N < 9",
        "N % 8",
        "N in {8, 16}",
        "x.shape[3] == 8",
        "c is None",
    ] {
        Scratch::new()
            .write("op.yaml", with(text))
            .json("gen op.yaml --list --count 1")
            .stopped_by("not_generated")
            .says("cannot be checked");
    }
    let limited = spec(
        "",
        "y = x * k",
        "attributes: [{name: k, type: int64, default: 1, machine_constraint: {upper_inclusive: N - 8}}]",
    );
    assert!(
        cases(&limited, "--count 12")
            .iter()
            .all(|case| case["attrs"]["k"].as_u64().unwrap() + 8 <= shape(case, "x")[0])
    );
}

#[test]
fn a_declared_case_may_give_one_input_its_dtype() {
    let declared = "boundary_conditions: [{case: c, synthesize: {x.dtype: float16}}]";
    let spec = [&COPY.replace("dtype: float32", "dtype_set: [float32, float16]"), declared].concat();
    assert_eq!(cases(&spec, "--count 0")[0]["inputs"]["x"]["dtype"], "float16");
}

#[test]
fn semantic_cases_decide_on_optional_inputs_and_outputs() {
    let rules = "attributes: [{name: mode, default: a, machine_constraint: {values: [a, b]}}]\nsemantic_cases:\n\
        - {when: \"attr.mode in ['b']\", inputs: {required: [b]}}\n\
        - {when: attr.mode == 'a', inputs: {forbidden: [b]}}\n\
        - {when: input.b.is_present == false, outputs: {absent: [sum]}}\n";
    let text = spec("{name: b, shape: [N], optional: true}", "y = x if b is None else x + b\nsum = y.sum()", rules);
    let scratch = Scratch::new();
    scratch.write("op.yaml", text.replace("{name: y}", "{name: y}, {name: sum, optional: true}"));
    let facts = |case: &Value| {
        let has_sum = scratch.path(text_of(&case["folder"])).join("sum.npy").exists();
        (text_of(&case["attrs"]["mode"]).to_owned(), case["inputs"]["b"].is_object(), has_sum)
    };
    let seen: BTreeSet<_> = scratch.json("gen op.yaml -o made --count 12").outputs().iter().map(facts).collect();
    assert_eq!(seen, [("a".to_owned(), false, false), ("b".to_owned(), true, true)].into());
}

#[test]
fn operands_broadcast_only_if_the_spec_lets_them() {
    let rules = "explicit, rules: [{scope: leading, policy: must_equal}]";
    for (kind, may_differ) in [("numpy", true), ("none", false), (rules, false)] {
        let text = spec("{name: b, shape: ['...q']}", "y = x + b", &format!("broadcast: {{kind: {kind}}}"));
        let cases = cases(&text.replace("[N]", "['...p']"), "--count 20");
        assert_eq!(cases.iter().any(|case| shape(case, "x") != shape(case, "b")), may_differ, "{kind}");
    }
}

#[test]
fn each_dtype_has_its_turn_among_very_many_combinations() {
    let sets = [
        "float16, float32, float64",
        "int8, int16, int32",
        "uint8, uint16, uint32",
        "int4, int8, int64",
        "bool, int8, uint8",
        "bfloat16, float32, float16",
        "int2, int4, int8",
    ];
    let inputs: String =
        sets.iter().zip(0..).map(|(set, at)| format!("{{name: a{at}, dtype_set: [{set}], shape: [1]}}, ")).collect();
    let cases = cases(&spec(&inputs, "y = x", ""), "");
    for at in 0..sets.len() {
        assert_eq!(
            cases
                .iter()
                .map(|case| case["inputs"][format!("a{at}")]["dtype"].to_string())
                .collect::<BTreeSet<_>>()
                .len(),
            3
        );
    }
}
