//! Checks the evaluator against answers that real numpy gave, which `tests/scripts/compare_with_numpy.py` recorded.

use super::{Dialect, Formula, Settings};
use crate::context::Context;
use crate::dtype::Scalar;

#[derive(serde::Deserialize)]
struct Answer {
    formula: String,
    /// `None` if numpy refuses the formula.
    shape: Option<Vec<u64>>,
    /// A complex value is two of these.
    #[serde(default)]
    values: Vec<String>,
}

fn agrees(value: Scalar, text: &str) -> bool {
    if let (Scalar::Int(value), Ok(expected)) = (value, text.parse::<i128>()) {
        return value == expected;
    }
    let (value, expected) = (value.to_f64(), text.parse::<f64>().unwrap());
    value == expected
        || value.is_nan() && expected.is_nan()
        || (value - expected).abs() <= 1e-9 * (1.0 + expected.abs())
}

#[test]
fn results_are_numpys() {
    let lines = include_str!("numpy_answers.jsonl").lines();
    let answers: Vec<Answer> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(answers.len() > 200);
    for Answer { formula, shape, values } in &answers {
        let parsed = Formula::parse(formula, Dialect::Formula);
        let result = parsed.and_then(|parsed| parsed.value(&Context::default(), &[], &Settings::default())).ok();
        assert_eq!(result.as_ref().map(|result| result.shape()), shape.as_deref(), "{formula}");
        let parts = |value: Scalar| match value {
            Scalar::Complex(real, imaginary) => vec![Scalar::Float(real), Scalar::Float(imaginary)],
            real => vec![real],
        };
        let found: Vec<Scalar> = result.iter().flat_map(|result| result.iter()).flat_map(parts).collect();
        let is_same = found.len() == values.len() && found.iter().zip(values).all(|(value, text)| agrees(*value, text));
        assert!(is_same, "{formula}\ngives {found:?}, and numpy {values:?}");
    }
}
