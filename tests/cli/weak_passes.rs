//! Passes that prove little get a warning, and sound ones get none.

use serde_json::json;

use crate::support::{INF, NAN, Scratch, compare};

fn noise(count: usize, scale: f64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..count).map(|_| (random.f64() - 0.5) * scale).collect()
}

fn mapped(values: &[f64], function: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().map(|&value| function(value)).collect()
}

#[test]
fn a_quantiser_that_rounds_one_way_is_doubted_and_can_be_failed() {
    let exact = noise(4096, 200.0);
    let nearest = mapped(&exact, f64::round);
    for golden in [("int8", &nearest[..]), ("float32", &exact[..])] {
        for rounding in [f64::trunc, f64::floor, f64::ceil] {
            let out = mapped(&exact, rounding);
            let report = compare("--standard quant", ("int8", &out), golden);
            let differing = out.iter().zip(&nearest).filter(|(out, nearest)| out != nearest).count();
            report.expect("pass").warns("rounding_bias").says("differ");
            assert_eq!(report.only()["metrics"]["differing_ratio"], differing as f64 / 4096.0);
            compare("--standard quant --param max_differing=0.4", ("int8", &out), golden).expect("tolerance_exceeded");
        }
        compare("--standard quant --param max_differing=0 --strict", ("int8", &nearest), golden).expect("pass");
    }
}

#[test]
fn zeros_and_one_rounded_sum_are_not_called_truncation() {
    let golden = mapped(&noise(4096, 1e-4), |value| value + 1e-4);
    assert_eq!(compare("--atol 0.02", ("bfloat16", &[0.0; 4096]), ("float32", &golden)).warnings(), ["weak_tolerance"]);
    for shared_error in [4e-8, 1e-7, 3e-7] {
        let out = mapped(&golden, |value| value * (1.0 - shared_error));
        compare("--atol 0 --strict", ("float32", &out), ("float64", &golden)).expect("pass");
    }
}

#[test]
fn cosine_warns_of_what_it_cannot_see() {
    let golden = noise(8192, 2.0);
    let cosine = |out: &[f64], golden: &[f64]| compare("--standard cosine", ("float32", out), ("float32", golden));
    let mut dead_row = golden.clone();
    dead_row[256..384].fill(0.0);
    cosine(&dead_row, &golden).expect("pass").warns("clustered_outliers");
    cosine(&mapped(&golden, |value| 2.0 * value), &golden).expect("pass").warns("wrong_scale");
    cosine(&[10.0; 8192], &mapped(&golden, |value| value + 10.0)).expect("pass").warns("weak_tolerance");
    assert!(
        cosine(&mapped(&golden, |value| (value * 8.0).round() / 8.0), &golden).expect("pass").warnings().is_empty()
    );
}

#[test]
fn values_that_are_not_finite_are_counted_and_doubted() {
    compare("", ("float32", &[NAN, NAN, 1.0]), ("float32", &[NAN, NAN, 1.0])).says("2 NaN on both sides");
    let scratch = Scratch::new();
    scratch.vector("o.npy", "float32", &[INF, 1.0]).vector("t.npy", "float32", &[INF, 1.0]).vector(
        "g.npy",
        "float32",
        &[2.0, 1.0],
    );
    scratch
        .json("compare o.npy g.npy --third-party t.npy --standard cross_check")
        .expect("pass")
        .warns("shared_infinity");
}

#[test]
fn a_mask_must_be_clear_and_not_the_output() {
    let scratch = Scratch::new();
    let values = [1.0, 2.0, 3.0, 4.0];
    scratch.tensor("o.npy", "float32", &[1, 2, 2], &values).tensor("g.npy", "float32", &[1, 2, 2], &values);
    scratch
        .tensor("m.npy", "bool", &[1, 2], &[1.0, 0.0])
        .json("compare o.npy g.npy --mask m.npy")
        .expect("bad_usage")
        .says("[1, 2, 1] or to [1, 1, 2]");
    scratch.tensor("square.npy", "float32", &[2, 2], &values).tensor("same.npy", "float32", &[2, 2], &values);
    scratch
        .vector("m.npy", "bool", &[1.0, 0.0])
        .json("compare square.npy same.npy --mask m.npy")
        .warns("ambiguous_mask");
    scratch.tensor("m.npy", "bool", &[1, 2, 1], &[1.0, 0.0]).run("compare o.npy g.npy --mask m.npy --strict").exits(0);
    scratch.json("compare o.npy g.npy --mask ./o.npy").expect("bad_usage");
}

#[test]
fn narrow_floats_are_judged_as_the_named_tools_judge_them() {
    let narrow = |flags, out: &[f64], golden: &[f64]| compare(flags, ("float8_e5m2", out), ("float8_e5m2", golden));
    narrow("--preset torch", &[NAN], &[NAN]).expect("nonfinite_mismatch");
    narrow("--preset torch", &[-0.0], &[0.0]).expect("pass");
    compare("--preset onnx", ("bfloat16", &[1.015625]), ("bfloat16", &[1.0])).expect("pass");
    compare("--preset onnx", ("bfloat16", &[1.0234375]), ("bfloat16", &[1.0])).expect("tolerance_exceeded");
    compare("", ("float8_e4m3fn", &[1.0]), ("complex64", &[0.0, 1.0])).expect("bad_tolerance");
    let report = compare(
        "--standard mix_tolerance --param required_matched_ratio=0",
        ("float8_e4m3fn", &[0.0]),
        ("float32", &[448.0]),
    );
    assert_eq!(report.expect("tolerance_exceeded").only()["metrics"]["max_abs_error_limit"], json!(1.0));
}
