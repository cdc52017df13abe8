//! Large pairs, whose scan gathers what the diagnosis needs.

use super::diagnose;
use crate::compare::Pair;
use crate::context::Context;
use crate::dtype::Dtype::Float32;
use crate::tensor::Tensor;

const SHAPE: [u64; 2] = [1 << 14, 1 << 10];

fn uniform(seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..SHAPE[0] * SHAPE[1]).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

/// Checks the first cause, how often the pair was read, and that separate passes find the same.
#[track_caller]
fn check(output: impl Fn(usize, f32) -> f32, kind: Option<&str>, passes: u64) {
    let golden = uniform(1);
    let out: Vec<f32> = golden.iter().enumerate().map(|(at, &golden)| output(at, golden)).collect();
    let [actual, golden] = [out, golden].map(|values| {
        Tensor::from_bytes("memory", Float32, SHAPE.to_vec(), bytemuck::cast_slice::<_, u8>(&values).to_vec())
    });
    let context = Context::default();
    let pair = Pair::new(&context, actual, golden);
    let shared = diagnose(&pair, true);
    assert_eq!(context.bytes.done_and_total().0 / (8 * pair.actual.len()), passes, "{:?}", shared.causes);
    assert_eq!(shared.causes.first().map(|cause| cause.kind.as_str()), kind);
    let [shared, separate] = [shared, diagnose(&pair, false)]
        .map(|found| serde_json::json!({ "causes": found.causes, "histogram": found.histogram, "map": found.map }));
    assert_eq!(shared, separate);
}

#[test]
fn a_tail_takes_one_pass() {
    check(|at, value| if at % 1024 < 960 { value } else { 0.0 }, Some("tail"), 1);
}

#[test]
fn a_factor_takes_one_pass_and_counts_its_exceptions() {
    check(|at, value| if at % 1_000_003 == 0 { 7.0 } else { 2.0 * value }, Some("scale"), 1);
}

#[test]
fn an_unrelated_output_takes_one_pass() {
    let other = uniform(1 << 40);
    check(|at, _| other[at], None, 1);
}

#[test]
fn a_failure_that_the_preview_misses_is_still_diagnosed() {
    check(|at, value| if at / 1024 == 16_383 { 0.0 } else { value }, Some("tail"), 3);
}
