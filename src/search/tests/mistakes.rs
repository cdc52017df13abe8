//! For random specs, a kernel with one mistake in a dtype, an attribute or an optional input never passes.

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;

use super::*;
use crate::formula::{Argument, Dialect, Formula, Settings};
use crate::operator::SpecOperator;
use crate::rule::Literal;
use crate::spec::{NamedSpec, Spec};

/// One argument `a` of an operator: its keys, the next value of `y`, and the mistakes that a kernel could make there.
#[derive(Debug, Clone, Copy)]
struct Part {
    is_input: bool,
    keys: &'static str,
    right: &'static str,
    wrong: &'static [&'static str],
}

const fn attribute(keys: &'static str, right: &'static str, wrong: &'static [&'static str]) -> Part {
    Part { is_input: false, keys, right, wrong }
}

const PARTS: &[Part] = &[
    attribute("type: bool, default: false", "-y if @ else y", &["y", "-y"]),
    attribute("default: true", "y + 1 if @ else y", &["y", "y + 1"]),
    attribute("type: boolean, default: false", "y * 2 if @ else y", &["y", "y * 2"]),
    attribute(
        "type: bool, default: null",
        "y + (0 if @ is None else 1 + @)",
        &["y + (0 if @ is None else 1)", "y + 1 + bool(@)"],
    ),
    attribute("type: int64, default: 1", "y + @", &["y + 1", "y + min(@, 2)"]),
    attribute("type: int64, default: null", "y if @ is None else y + @", &["y", "y + (@ or 1)"]),
    attribute("type: float32, default: 0.5", "y * @", &["y * 0.5"]),
    attribute("default: 0.0", "y - @", &["y"]),
    attribute("type: float32, default: null", "y if @ is None else y * @", &["y", "y * (@ or 0.5)"]),
    attribute(
        "type: float32, default: .inf",
        "np.minimum(y, 0) + np.minimum(abs(y), @)",
        &["np.minimum(y, 0) + abs(y)"],
    ),
    attribute(
        "type: float32, default: 0.9, machine_constraint: {lower_inclusive: 0.5, upper_exclusive: 1}",
        "y / (1 - @)",
        &["y * 10"],
    ),
    attribute("type: 'list[float32]', default: [1.0, 2.0]", "y * @[0] + @[1]", &["y + @[1]", "y * @[0] + 2"]),
    attribute("type: 'list[bool]', default: [true, false]", "y + @[0] - 2 * @[1]", &["y + @[0]"]),
    attribute(
        "type: 'list[int64]', default: null, machine_constraint: {length: 2}",
        "y if @ is None else y + @[1]",
        &["y", "y + 2 if @ is None else y + @[1]", "y if @ is None else y + @[0]"],
    ),
    attribute(
        "type: string, default: p, machine_constraint: {kind: enum_in, values: [p, q, r]}",
        "y + ['p', 'q', 'r'].index(@)",
        &["y + (@ != 'p')", "y + 2 * (@ == 'r')"],
    ),
    // The sweep knows no other value of these, so they must be refused.
    attribute("type: string, default: p", "y + (@ != 'p')", &["y"]),
    attribute("default: null", "y if @ is None else y * 2", &["y"]),
    attribute("type: string, default: p, enum: [p, q]", "y + (@ == 'q')", &["y"]),
    Part {
        is_input: true,
        keys: "shape: [N]",
        right: "y if @ is None else y + @",
        wrong: &["y", "y + (1 if @ is None else @)"],
    },
    Part {
        is_input: true,
        keys: "shape: [M, 1]",
        right: "y if @ is None else y - @",
        wrong: &["y", "y if @ is None else y + @"],
    },
];
const REFUSED: std::ops::Range<usize> = 15..18;

/// A kernel that runs a formula, and rounds its result to the output's dtype.
struct Simulated(Formula);

impl Kernel for Simulated {
    fn start(&self, _: &Context) -> Result<Box<dyn Session + '_>> {
        Ok(Box::new(self))
    }
}

impl Session for &Simulated {
    fn call(&mut self, context: &Context, call: &Call, outputs: &OutputSignature) -> Result<Launch> {
        let absent = (0..PARTS.len()).map(|number| (format!("a{number}"), Literal::None));
        let given = call.case.attributes.iter().map(|own| (own.name.clone(), own.value.clone()));
        let literals = absent.chain(given).map(|(name, value)| (name, Argument::Literal(value)));
        let scope: Vec<_> = literals.chain(call.inputs.clone()).collect();
        let result = self.0.value(context, &scope, &Settings::default()).unwrap();
        let answer = Answer::Outputs(only_y(result.to_tensor_of("y", outputs.tensors[0].dtype.unwrap()).unwrap()));
        Ok(Launch::from(answer))
    }
}

fn verdict(spec: &str, formula: &str, seed: u64) -> Verdict {
    let kernel = Simulated(Formula::parse(&format!("{formula}\ny"), Dialect::Formula).unwrap());
    let named =
        NamedSpec { name: "op".to_owned(), path: "op.yaml".into(), spec: Spec::parse("op.yaml", spec).unwrap() };
    let (context, flags) = (Context::default(), Tolerance::default());
    let operator = SpecOperator::new(&context, &named, &flags, GoldenSource::Formula, Limits::default());
    search(&operator, &kernel, seed, false).verdict
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(25), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn one_mistake_in_a_dtype_an_attribute_or_an_optional_input_never_passes(
        dtypes in subsequence(vec!["float16", "bfloat16", "float32", "float64"], 1..=4),
        parts in subsequence(Vec::from_iter(0..PARTS.len()), 1..=3).prop_shuffle(),
        shape in select(vec!["[M, N]", "['...batch', M, N]"]),
        (place, mistake, seed) in any::<(Index, Index, u8)>(),
    ) {
        let declared = |is_input: bool| {
            let own = parts.iter().filter(|&&part| PARTS[part].is_input == is_input);
            let more = if is_input { format!("optional: true, dtype_set: {dtypes:?}, ") } else { String::new() };
            own.map(|&part| format!("{{name: a{part}, {more}{}}}, ", PARTS[part].keys)).collect::<String>()
        };
        let formula = |wrong: Option<usize>| {
            let mut lines = vec!["y = x * 1".to_owned()];
            for (position, &part) in parts.iter().enumerate() {
                let step = if wrong == Some(position) { mistake.get(PARTS[part].wrong) } else { PARTS[part].right };
                lines.push(format!("y = {}", step.replace('@', &format!("a{part}"))));
            }
            let dtype = mistake.get(&dtypes);
            lines.extend((wrong == Some(parts.len())).then(|| format!("y = y * (1.1 if x.dtype == np.{dtype} else 1)")));
            lines.join("\n")
        };
        let spec = format!(
            "inputs: [{{name: x, dtype_set: {dtypes:?}, shape: {shape}, rank_range: [2, {}]}}, {}]\nattributes: [{}]\n\
             outputs: [{{name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}}]\n\
             shape_constraints: {{symbols: {{M: {{range: [1, 3]}}, N: {{range: [1, 9]}}}}}}\nformula: {:?}",
            shape.split(',').count(), declared(true), declared(false), formula(None),
        );
        let is_refused = parts.iter().any(|part| REFUSED.contains(part));
        let expected = if is_refused { [Verdict::Error; 2] } else { [Verdict::Pass, Verdict::Fail] };
        let wrong = formula(Some(place.index(parts.len() + 1)));
        let found = [&formula(None), &wrong].map(|kernel| verdict(&spec, kernel, seed.into()));
        prop_assert_eq!(found, expected, "{}\n\n{}", spec, wrong);
    }
}
