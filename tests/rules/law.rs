//! The law: concrete shapes put into a printed symbolic answer give what the rule gives for those shapes.
//!
//! The printed answer is itself evaluated as a concrete rule, which `python.rs` ties to real Python.

use std::collections::BTreeMap;

use fastrand::Rng;
use specchk::{Axis, Inputs, OutputShape, Verdict};

use crate::support::{run, show, spec};

const INPUTS: &str = "
inputs:
  - {name: x, shape: [...a, M, K], rank_range: [2, 4]}
  - {name: z, shape: [...b, N], rank_range: [1, 3]}
shape_constraints: {symbols: {M: {range: [1, 9]}, N: {range: [2, 40]}}}";

const LEAF_SIZES: &[&str] = &["x.shape[-1]", "x.shape[-2]", "z.shape[-1]", "x.shape[-1]", "z.shape[-1]", "k", "p", "p"];
const SIZES: &[&str] = &[
    "(I + I)",
    "(I - I)",
    "(I * I)",
    "(I // I)",
    "(I % I)",
    "((k * I + k) // p)",
    "(I // k)",
    "(I % k)",
    "(-I)",
    "(I ** 2)",
    "min(I, I)",
    "max(I, I)",
    "abs(I)",
    "int(I / I)",
    "math.ceil(I / I + k)",
    "math.floor(I * 0.75 - I / p)",
    "int(np.ceil(I / p) * I)",
    "int(I / 2 // I + I / 4 % 3)",
    "(I if B else I)",
    "S[k]",
    "len(S)",
    "sum(S)",
    "math.prod(S)",
];
const CONDITIONS: &[&str] = &["I < I", "I >= k", "I == I", "I / p > k", "I in S", "S == S", "not S", "x.ndim > p"];
const LEAF_SHAPES: &[&str] = &["x.shape", "z.shape", "x.shape[:-2]", "z.shape[:-1]", "x.shape[-2:]", "(p, 1)"];
const SHAPES: &[&str] = &[
    "(I + 999,)",
    "(I + 999, abs(I))",
    "(*S, I + 999)",
    "(S + S)",
    "S[k:]",
    "S[:k]",
    "S[k:k]",
    "S[k::k]",
    "tuple(d + p for d in S)",
    "np.broadcast_shapes(S, S)",
    "np.reduce_shape(S, axis=k, keepdims=True)",
    "np.reduce_shape(S, axis=(k, k))",
    "(S if B else S)",
];
const RULES: &[&str] = &[
    "y = S",
    "y = (I + 999,)",
    "y = (I + 999,)",
    "y = list(S); y[k] = abs(I)",
    "y = list(S); y[k:k] = S",
    "y = list(S); y.insert(k, y.pop(k))",
    "u, *v = S; y = (*v, u)",
    "*u, v = S; assert B; y = (v, *u)",
];

/// Fills a template, in which a lone `I`, `S` or `B` is a size, a shape or a condition, and `k` or `p` a constant.
fn write(rng: &mut Rng, templates: &[&str], depth: u32) -> String {
    let template = templates[rng.usize(..templates.len())];
    let words = template.as_bytes().chunk_by(|left, right| left.is_ascii_alphabetic() && right.is_ascii_alphabetic());
    let pieces = words.map(|word| {
        let inner = if rng.u8(..4) == 0 { 0 } else { depth.saturating_sub(1) };
        match word {
            b"I" => write(rng, if inner == 0 { LEAF_SIZES } else { SIZES }, inner),
            b"S" => write(rng, if inner == 0 { LEAF_SHAPES } else { SHAPES }, inner),
            b"B" => write(rng, CONDITIONS, inner),
            b"k" => format!("({})", rng.i8(-3..=3)),
            b"p" => rng.u8(1..=6).to_string(),
            other => String::from_utf8_lossy(other).into_owned(),
        }
    });
    pieces.collect()
}

/// An element of an answer as part of a Python tuple.
fn as_python(axis: &Axis) -> String {
    let text = axis.to_string();
    if let Some(fold) = text.strip_prefix("...") {
        return format!("*{}", fold.replace("broadcast", "np.broadcast_shapes"));
    }
    let (mut python, mut closers) = (String::new(), Vec::new());
    for letter in text.replace("broadcast", "np.broadcast_shapes").chars() {
        match letter {
            '(' => closers.push(if python.ends_with("_shapes") { ")[0]" } else { ")" }),
            ')' => {
                python += closers.pop().unwrap();
                continue;
            }
            _ => {}
        }
        python.push(letter);
    }
    python
}

fn shape_at<'a>(output: &'a OutputShape, ranks: &BTreeMap<&str, usize>) -> Option<&'a Vec<Axis>> {
    let mut rows = output.by_rank.iter().flatten();
    let row = rows.find(|row| row.ranks.iter().all(|(name, rank)| ranks[name.as_str()] == *rank));
    assert_eq!(row.is_some(), output.by_rank.is_some(), "no row for {ranks:?}");
    row.map_or(output.shape.as_ref(), |row| row.shape.as_ref())
}

#[test]
fn substituting_into_a_symbolic_answer_gives_the_concrete_one() {
    let rules = std::env::var("SPECCHK_LAW_RULES").map_or(2500, |count| count.parse().unwrap());
    let mut compared = 0;
    for seed in 0..rules {
        let mut rng = Rng::with_seed(seed);
        let rule = write(&mut rng, RULES, 2 + seed as u32 % 3);
        let spec = spec(INPUTS, &rule);
        let symbolic = spec.shapes(&Inputs::default()).unwrap();
        let was_undecided = symbolic.diagnostics.iter().any(|finding| finding.rule_id.ends_with("undecided"));
        let has_two_folds = symbolic.diagnostics.iter().any(|finding| finding.message.contains("two runs"));
        for _ in 0..4 {
            let mut prefix = || (0..rng.usize(..=2)).map(|_| [1, 1, 3, 3, 0, 5][rng.usize(..6)]).collect::<Vec<u64>>();
            let (a, b) = (prefix(), prefix());
            let (m, k, n) = (rng.u64(1..=9), rng.u64(..12), rng.u64(2..=40));
            let inputs = Inputs::default().shape("x", [&a[..], &[m, k]].concat()).shape("z", [&b[..], &[n]].concat());
            let concrete = &spec.shapes(&inputs).unwrap().outputs[0];
            // Inputs that the rule refuses are not legal, so the law says nothing of them.
            if concrete.verdict == Verdict::Fail {
                continue;
            }
            let case = format!("seed {seed}: {rule}\na, b, M, K, N = {a:?}, {b:?}, {m}, {k}, {n}");
            assert!(concrete.concrete().is_some(), "{case}");
            let ranks = BTreeMap::from([("x", a.len() + 2), ("z", b.len() + 1)]);
            let Some(shape) = shape_at(&symbolic.outputs[0], &ranks) else {
                assert!(was_undecided || has_two_folds, "{case}\n{:?}", symbolic.diagnostics);
                continue;
            };
            let sizes: String = shape.iter().map(|axis| as_python(axis) + ", ").collect();
            let substituted = format!("a, b, M, K, N = {a:?}, {b:?}, {m}, {k}, {n}; y = ({sizes})");
            assert_eq!(
                run("", &substituted, &Inputs::default()).outputs[0].shape,
                concrete.shape,
                "{case}\n{}",
                show(Some(shape))
            );
            compared += 1;
        }
    }
    assert!(compared > 2 * rules, "only {compared} cases had an answer");
}
