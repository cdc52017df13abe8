//! The figures and the worst elements in a report.

use serde_json::{Value, json};

use crate::support::{INF, NAN, Report, Scratch, compare};

#[track_caller]
fn check_metrics(report: &Report, expected: &[(&str, f64)]) {
    for &(name, value) in expected {
        let found = report.only()["metrics"][name].as_f64().unwrap_or(NAN);
        assert!((found - value).abs() <= 1e-6 * value.abs(), "{name} is {found}, not {value}");
    }
}

fn worst_indices(report: &Report) -> Value {
    report.only()["worst"].as_array().unwrap().iter().map(|worst| worst["index"].clone()).collect()
}

#[test]
fn metrics_match_values_worked_by_hand() {
    // The errors are 0, 1, 4 and 0. The NaNs match, and count only towards the matched share.
    let report = compare(
        "--rtol 0.25 --atol 1",
        ("float32", &[2.0, 5.0, -4.0, 16.0, NAN]),
        ("float32", &[2.0, 4.0, -8.0, 16.0, NAN]),
    );
    report.expect("tolerance_exceeded").has(json!({
        "compared": 5, "masked": 0, "mismatches": 1, "nonfinite_mismatches": 0,
        "nonfinite_counts": {"actual_nan": 1, "actual_inf": 0, "golden_nan": 1, "golden_inf": 0},
        "worst": [{"index": [2], "actual": -4, "golden": -8, "error": 4, "allowed": 3}],
    }));
    check_metrics(
        &report,
        &[
            ("max_abs_error", 4.0),
            ("mean_abs_error", 1.25),
            ("rmse", (17.0f64 / 4.0).sqrt()),
            ("max_rel_error", 0.5),
            ("mean_rel_error", 0.1875),
            ("cosine", 312.0 / (301.0f64 * 340.0).sqrt()),
            ("matched_ratio", 0.8),
            ("tolerance_used", 4.0 / 3.0),
        ],
    );
}

#[test]
fn errors_do_not_overflow_the_dtype() {
    for (dtype, actual, golden) in [("float16", 49152.0, -49152.0), ("int8", 120.0, -120.0), ("float32", 3e38, -3e38)] {
        let report = compare("--atol 1", (dtype, &[actual; 100]), (dtype, &[golden; 100]));
        check_metrics(report.expect("tolerance_exceeded"), &[("max_abs_error", actual * 2.0), ("rmse", actual * 2.0)]);
    }
}

#[test]
fn a_standard_adds_its_own_metrics() {
    let report = compare("--standard ulp", ("float16", &[1027.0]), ("float16", &[1024.0]));
    check_metrics(&report, &[("max_ulp", 3.0), ("tolerance_used", 3.0)]);
    let report = compare("--standard exact", ("int32", &[1.0, 9.0]), ("int32", &[1.0, 2.0]));
    check_metrics(&report, &[("max_abs_error", 7.0), ("matched_ratio", 0.5)]);
    let report = compare("", ("float32", &[0.0]), ("float32", &[1.0]));
    assert_eq!(report.only()["metrics"].get("cosine"), Some(&Value::Null));
}

#[test]
fn the_worst_are_nonfinite_first_then_by_error_then_by_index() {
    let scratch = Scratch::new();
    scratch.tensor("a.npy", "float32", &[2, 4], &[3.0, 1.0, -INF, 6.0, -1.0, NAN, 1.5, 3.0]);
    scratch.tensor("g.npy", "float32", &[2, 4], &[1.0; 8]);
    let report = scratch.json("compare a.npy g.npy");
    assert_eq!(worst_indices(&report), json!([[0, 2], [1, 1], [0, 3], [0, 0], [1, 0], [1, 3], [1, 2]]));
    assert_eq!([0, 1].map(|at| &report.only()["worst"][at]["actual"]), ["-inf", "nan"]);
    assert_eq!(worst_indices(&scratch.json("compare a.npy g.npy --top 4")), json!([[0, 2], [1, 1], [0, 3], [0, 0]]));
    let ten: Value = (0..10).map(|at| json!([at])).collect();
    assert_eq!(worst_indices(&compare("", ("float32", &[2.0; 30]), ("float32", &[1.0; 30]))), ten);
}

#[test]
fn a_failure_without_mismatches_lists_the_largest_errors() {
    let report = compare("--standard cosine --top 2", ("float32", &[2.0, 9.0, -3.0]), ("float32", &[1.0; 3]));
    report.expect("tolerance_exceeded").has(json!({"mismatches": 0}));
    assert_eq!(worst_indices(&report), json!([[1], [2]]));
}

#[test]
fn the_number_of_threads_changes_nothing() {
    const SHAPE: [usize; 2] = [1501, 2003];
    let mut random = fastrand::Rng::with_seed(11);
    let golden: Vec<f64> = (0..SHAPE[0] * SHAPE[1]).map(|_| 1.0 + f64::from(random.f32())).collect();
    let mut actual: Vec<f64> = golden.iter().map(|value| value + random.f64() * 4e-6).collect();
    let planted = [0, 1 << 20, (1 << 21) - 1, golden.len() - 1];
    planted.iter().zip(1..).for_each(|(&at, error)| actual[at] += f64::from(error));
    let scratch = Scratch::new();
    scratch.tensor("a.npy", "float32", &SHAPE, &actual).tensor("g.npy", "float32", &SHAPE, &golden);
    for flags in ["", "--standard stat_rel_err", "--standard mix_tolerance"] {
        let [one, three] = [1, 3].map(|jobs| scratch.json(&format!("compare a.npy g.npy {flags} --jobs {jobs}")));
        assert_eq!(one.timeless(), three.timeless());
        one.expect("tolerance_exceeded").has(json!({"mismatches": 4, "compared": golden.len()}));
        let expected: Value = planted.iter().rev().map(|at| json!([at / SHAPE[1], at % SHAPE[1]])).collect();
        assert_eq!(worst_indices(&one), expected);
    }
}

#[test]
fn text_gives_the_verdict_the_count_and_the_place() {
    let scratch = Scratch::new();
    for (name, last) in [("out/right", 3.0), ("out/wrong", 4.5), ("golden/right", 3.0), ("golden/wrong", 3.0)] {
        scratch.vector(format!("{name}.npy"), "float32", &[1.0, 2.0, last]);
    }
    let text = scratch.run("compare out golden").exits(1).stdout;
    for words in ["PASS  right", "FAIL  wrong", "1 of 3", "[2]", "4.5", "1 passed, 1 failed"] {
        assert!(text.contains(words), "no `{words}` in {text}");
    }
    let quiet = scratch.run("compare out golden --quiet").exits(1).stdout;
    assert!(quiet.contains("FAIL") && !quiet.contains("PASS"), "{quiet}");
    assert!(!text.contains('\x1b') && scratch.run("compare out golden --color always").stdout.contains('\x1b'));
}
