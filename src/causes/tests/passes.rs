//! Each warning on a pass fires, and sound data draws none.

use super::trial::{Trial, Values};
use super::{compare, normals, tensor};
use crate::diagnostic::Verdict;
use crate::dtype::Dtype::{self, *};
use crate::tolerance::Tolerance;

const NONE: [&str; 0] = [];

/// The warnings of an output that must pass against a float32 golden.
fn warnings(dtype: Dtype, shape: &[u64], [out, golden]: [&[f64]; 2], tolerance: &Tolerance) -> Vec<String> {
    let report = compare(&tensor(dtype, shape, out), &tensor(Float32, shape, golden), tolerance);
    assert_eq!(report.verdict, Verdict::Pass, "{}", report.message);
    report.warnings.into_iter().map(|warning| warning.code).collect()
}

fn on_itself(golden: &[f64], tolerance: &Tolerance) -> Vec<String> {
    warnings(Float32, &[golden.len() as u64], [golden, golden], tolerance)
}

#[test]
fn a_tolerance_that_zeros_or_a_constant_would_meet_is_weak() {
    let around = |centre: f64| normals(5000).iter().map(|value| centre + value * 1e-4).collect::<Vec<_>>();
    let atol = |atol: f64| Tolerance::default().param("atol", atol);
    for centre in [0.0, 5.0] {
        assert_eq!(on_itself(&around(centre), &atol(1e-2)), ["weak_tolerance"]);
        assert_eq!(on_itself(&around(centre), &atol(1e-6)), NONE);
    }
    let mut last_is_large = around(0.0);
    last_is_large[4999] = 1.0;
    assert_eq!(on_itself(&last_is_large, &atol(1e-2)), NONE);
    assert_eq!(on_itself(&last_is_large, &atol(1e-2).param("ptol", 0.01)), ["weak_tolerance"]);
}

#[test]
fn a_golden_of_one_value_is_degenerate() {
    for value in [0.0, 2.5, f64::NAN] {
        let (mut golden, allows_nan) = (vec![value; 5000], Tolerance::default().param("equal_nan", true));
        assert_eq!(on_itself(&golden, &allows_nan), ["degenerate_golden"]);
        assert_eq!(on_itself(&golden[..15], &allows_nan), NONE);
        golden[4999] = 1.0;
        assert_eq!(on_itself(&golden, &Tolerance::default()), NONE);
    }
}

#[test]
fn forgiven_mismatches_are_doubted_only_in_a_run_or_a_column() {
    let (golden, tolerance) = (normals(300 * 100), Tolerance::default().param("ptol", 0.01));
    let with_zeros = |is_dead: fn(usize) -> bool| {
        let out: Vec<f64> = (0..golden.len()).map(|at| if is_dead(at) { 0.0 } else { golden[at] }).collect();
        warnings(Float32, &[300, 100], [&out, &golden], &tolerance)
    };
    // Row 20 crosses from one block into the next.
    assert_eq!(with_zeros(|at| at / 100 == 20), ["clustered_outliers"]);
    assert_eq!(with_zeros(|at| at % 100 == 37), ["clustered_outliers"]);
    assert_eq!(with_zeros(|at| crate::causes::survey::unit_hash(at as u64) < 0.008), NONE);
}

#[test]
fn truncation_is_told_from_rounding() {
    let golden = normals(5000);
    let cut: Vec<f64> = golden.iter().map(|&value| f32::from_bits((value as f32).to_bits() & !0xffff).into()).collect();
    assert_eq!(warnings(Bfloat16, &[5000], [&cut, &golden], &Tolerance::default()), ["rounding_bias"]);
    assert_eq!(warnings(Bfloat16, &[5000], [&golden, &golden], &Tolerance::default()), NONE);
}

#[test]
fn sound_outputs_pass_without_a_warning() {
    // A long softmax row does lie within the usual tolerances.
    let trials = (0..120).map(|seed| Trial::draw(seed, &[Float32, Float16, Bfloat16, Int8]));
    for trial in trials.filter(|trial| trial.values != Values::Softmax) {
        let [actual, golden] = trial.tensors();
        let report = compare(&actual, &golden, &trial.tolerance);
        assert!(report.verdict == Verdict::Pass && report.warnings.is_empty(), "{report:?}");
    }
}
