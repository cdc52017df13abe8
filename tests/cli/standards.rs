//! Each standard on both sides of each of its bounds. Goldens are mostly float64, so that they can lie anywhere.

use serde_json::json;

use crate::support::{INF, NAN, Report, Scratch, compare, led_by, npy_bytes, two_to};

pub const OVER: &str = "tolerance_exceeded";
pub const NONFINITE: &str = "nonfinite_mismatch";
/// Factors that put an error just within its bound and just past it.
pub const SIDES: [(f64, &str); 2] = [(0.9999, "pass"), (1.0001, OVER)];

/// Real values, which a complex dtype holds as real parts.
#[track_caller]
fn judge(flags: &str, dtype: &str, actual: &[f64], golden: &[f64]) -> Report {
    let flags = format!("--standard {flags}");
    if !dtype.starts_with("complex") {
        return compare(&flags, (dtype, actual), ("float64", golden));
    }
    let widen = |values: &[f64]| values.iter().flat_map(|&value| [value, 0.0]).collect::<Vec<_>>();
    compare(&flags, (dtype, &widen(actual)), ("complex128", &widen(golden)))
}

/// An output of 0 finds `atol`, and one of 64 finds `rtol`.
#[track_caller]
fn check_allowance(flags: &str, dtype: &str, rtol: f64, atol: f64) {
    for actual in [0.0, 64.0] {
        let edge = (atol + rtol * actual) / (1.0 - rtol);
        for (side, outcome) in SIDES {
            judge(flags, dtype, &[actual], &[actual + edge * side]).expect(outcome);
        }
    }
}

/// Of `count` elements, `allowed` may be `wrong` instead of 1, and no more.
#[track_caller]
fn check_share(flags: &str, dtype: &str, wrong: f64, allowed: usize, count: usize) {
    for (misses, outcome) in [(allowed, "pass"), (allowed + 1, OVER)] {
        judge(flags, dtype, &vec![1.0; count], &led_by(&vec![wrong; misses], 1.0, count))
            .expect(outcome)
            .has(json!({"mismatches": misses, "compared": count}));
    }
}

#[test]
fn allclose_defaults() {
    for (dtypes, rtol, atol) in [
        ("float16 complex32", 1e-3, 1e-5),
        ("bfloat16", 1.6e-2, 1e-5),
        ("float32 complex64", 1.3e-6, 1e-5),
        ("float64 complex128", 1e-7, 1e-7),
    ] {
        dtypes.split(' ').for_each(|dtype| check_allowance("allclose", dtype, rtol, atol));
    }
    for dtype in ["float8_e4m3fn", "float8_e5m2", "int32"] {
        judge("allclose", dtype, &[0.0, 64.0], &[0.0, 64.0]).expect("pass");
        judge("allclose", dtype, &[0.0, 64.0], &[1e-30, 64f64.next_up()]).expect(OVER).has(json!({"mismatches": 2}));
    }
    check_share("allclose", "float32", 2.0, 0, 100_000);
}

#[test]
fn isclose_defaults() {
    for (dtypes, tolerance, count) in [
        ("float16 complex32 bfloat16", 1e-3, 100_000),
        ("float32 complex64 float64 complex128 int32", 1e-4, 200_000),
        ("float8_e4m3fn", 0.25, 1000),
        ("float8_e5m2", 0.5, 1000),
    ] {
        for dtype in dtypes.split(' ') {
            check_allowance("isclose", dtype, tolerance, 1e-8);
            check_share("isclose", dtype, 9.0, (tolerance * count as f64).round() as usize, count);
        }
    }
}

#[test]
fn the_allowance_is_inclusive_and_grows_with_the_golden_alone() {
    for standard in ["allclose", "isclose", "mix_tolerance --param max_abs_error_limit=99"] {
        let flags = format!("{standard} --rtol 0.25 --atol 0.5");
        for (actual, golden, outcome) in [
            (10.5, 8.0, "pass"),
            (10.5f64.next_up(), 8.0, OVER),
            (-5.5, -8.0, "pass"),
            ((-5.5f64).next_up(), -8.0, OVER),
            (8.0, 5.5, OVER),
        ] {
            // Far enough in to be on the vector path, and again in the remainder.
            for at in [700, 5002] {
                let mut values = vec![golden; 5003];
                values[at] = actual;
                judge(&format!("{flags} {}", no_share(standard)), "float64", &values, &vec![golden; 5003])
                    .expect(outcome);
            }
        }
    }
}

fn no_share(standard: &str) -> &'static str {
    if standard.starts_with("mix") { "--param required_matched_ratio=1" } else { "--ptol 0" }
}

#[test]
fn ptol_is_inclusive() {
    for (standard, dtype) in
        [("allclose", "float32"), ("isclose", "float16"), ("ulp", "bfloat16"), ("quant", "int8"), ("requant", "int32")]
    {
        check_share(&format!("{standard} --ptol 0.03"), dtype, 7.0, 3, 100);
    }
}

#[test]
fn binary_equal_compares_bits_or_integer_values() {
    type Side<'a> = (&'a str, &'a [f64]);
    let rows: [(Side, Side, &str); 10] = [
        (("float32", &[1.5, NAN, INF]), ("float32", &[1.5, -NAN, INF]), "pass"),
        (("float32", &[0.0]), ("float32", &[-0.0]), OVER),
        (("float64", &[1.0]), ("float64", &[1f64.next_up()]), OVER),
        (("complex64", &[1.0, 0.0]), ("complex64", &[1.0, -0.0]), OVER),
        (("int8", &[-3.0, 1.0]), ("int64", &[-3.0, 1.0]), "pass"),
        (("bool", &[0.0, 1.0]), ("int32", &[0.0, 1.0]), "pass"),
        (("bool", &[2.0]), ("bool", &[1.0]), OVER),
        (("int8", &[-1.0]), ("uint8", &[255.0]), OVER),
        (("float16", &[1.0]), ("float32", &[1.0]), "dtype_mismatch"),
        (("int32", &[0.0]), ("float32", &[0.0]), "dtype_mismatch"),
    ];
    for (actual, golden, outcome) in rows {
        compare("--standard binary_equal", actual, golden).expect(outcome);
    }
}

#[test]
fn stat_rel_err_defaults() {
    for (dtypes, exponent) in [
        ("float16 complex32", -10),
        ("bfloat16", -7),
        ("float32 complex64 float64 complex128 int32", -13),
        ("float8_e4m3fn", -3),
        ("float8_e5m2", -2),
    ] {
        for (dtype, (side, outcome)) in dtypes.split(' ').flat_map(|dtype| SIDES.map(|side| (dtype, side))) {
            let golden_off_by = |relative: f64| 64.0 / (1.0 + relative * side);
            let (mean, max) = (golden_off_by(two_to(exponent)), golden_off_by(10.0 * two_to(exponent)));
            judge("stat_rel_err", dtype, &[64.0; 20], &[mean; 20]).expect(outcome).has(json!({"mismatches": 0}));
            judge("stat_rel_err", dtype, &[64.0; 20], &led_by(&[max], 64.0, 20)).expect(outcome);
        }
    }
}

#[test]
fn stat_rel_err_is_exclusive() {
    // Beside a golden this large, the 1e-7 in the divisor is lost.
    let golden = two_to(40);
    for (limits, edge) in
        [("threshold=0.125 --param max_threshold=9", 1.25), ("threshold=9 --param max_threshold=0.5", 1.5)]
    {
        let flags = format!("stat_rel_err --param {limits}");
        judge(&flags, "float64", &[golden * edge, golden], &[golden; 2]).expect(OVER);
        judge(&flags, "float64", &[golden * edge - 1.0, golden], &[golden; 2]).expect("pass");
    }
    for (side, outcome) in SIDES {
        judge("stat_rel_err --param threshold=0.5", "float64", &[0.5e-7 * side], &[0.0]).expect(outcome);
    }
}

#[test]
fn mix_tolerance_defaults() {
    for (dtypes, rtol, atol, floor) in [
        ("float16", -9, -9, 0.1),
        ("bfloat16", -6, -6, 1.0),
        ("float32 float64", -10, -16, 0.01),
        ("float8_e4m3fn", -2, -4, 1.0),
        ("float8_e5m2", -1, -3, 0.1),
    ] {
        for dtype in dtypes.split(' ') {
            check_allowance("mix_tolerance --param max_abs_error_limit=999", dtype, two_to(rtol), two_to(atol));
            // At a golden of 0, 32 ulps are below every floor. An output that holds the floor exactly is not needed.
            let report = judge("mix_tolerance", dtype, &led_by(&[2.0], 0.0, 200), &[0.0; 200]);
            assert_eq!(report.expect(OVER).only()["metrics"]["max_abs_error_limit"], floor, "{dtype}");
        }
    }
    check_share("mix_tolerance", "float32", 1.005, 10, 1000);
    check_share("mix_tolerance --param required_matched_ratio=0.75", "float32", 1.005, 2, 8);
}

#[test]
fn mix_tolerance_has_a_hard_limit() {
    for (flags, dtype, actual, golden, outcome) in [
        ("", "float64", 0.01, 0.0, "pass"),
        ("", "float64", 0.01f64.next_up(), 0.0, OVER),
        // From 512 up to 1024, float16 has an ulp of a half.
        ("", "float16", 616.0, 600.0, "pass"),
        ("", "float16", 616.5, 600.0, OVER),
        // The golden is rounded first, here up to 1024.
        ("", "float16", 1055.0, 1023.9, "pass"),
        ("", "float16", 1056.0, 1023.9, OVER),
        // It rounds to infinity, which leaves the floor.
        ("", "float16", 65504.0, 65530.0, OVER),
        ("--param max_abs_error_limit=2", "float16", 602.0, 600.0, "pass"),
        ("--param max_abs_error_limit=2", "float16", 602.5, 600.0, OVER),
    ] {
        judge(&format!("mix_tolerance {flags}"), dtype, &led_by(&[actual], 1.0, 400), &led_by(&[golden], 1.0, 400))
            .expect(outcome);
    }
    // Of two equal errors, the first one's golden sets the limit.
    judge("mix_tolerance", "float16", &led_by(&[608.0, 9.0], 1.0, 400), &led_by(&[600.0], 1.0, 400)).expect("pass");
    judge("mix_tolerance", "float16", &led_by(&[9.0, 608.0], 1.0, 400), &led_by(&[1.0, 600.0], 1.0, 400)).expect(OVER);
}

#[test]
fn cosine_bounds_the_angle_at_any_scale() {
    for (flags, rtol) in [("cosine", 0.01), ("cosine --rtol 1e-6", 1e-6)] {
        for (side, outcome) in SIDES {
            let cosine: f64 = 1.0 - rtol * side;
            judge(flags, "float32", &[300.0, 0.0], &[cosine, (1.0 - cosine * cosine).sqrt()]).expect(outcome);
        }
    }
    // The cosine is exactly 3/4.
    let (actual, golden) = ([1.0, 1.0, 1.0, 1.0, 0.0], [0.0, 1.0, 1.0, 1.0, 1.0]);
    judge("cosine --rtol 0.25", "float32", &actual, &golden).expect("pass");
    judge("cosine --rtol 0.2499999999", "float32", &actual, &golden).expect(OVER);
    for (actual, golden, outcome) in [(0.0, 0.0, "pass"), (0.0, 1e-20, OVER), (1e-20, 0.0, OVER), (-1.0, 1.0, OVER)] {
        judge("cosine", "float32", &[actual; 3], &[golden; 3]).expect(outcome);
    }
}

#[test]
fn requant_allows_one_step() {
    let least = two_to(-9);
    for (dtype, actual, golden, outcome) in [
        ("float8_e4m3fn", 18.0, 16.0, "pass"),
        ("float8_e4m3fn", 20.0, 16.0, OVER),
        ("float8_e4m3fn", 15.0, 16.0, "pass"),
        ("float8_e4m3fn", 14.0, 16.0, OVER),
        // A tie goes to the even code: 17 down to 16, and 19 up to 20.
        ("float8_e4m3fn", 20.0, 17.0, OVER),
        ("float8_e4m3fn", 20.0, 17.001, "pass"),
        ("float8_e4m3fn", 16.0, 19.0, OVER),
        ("float8_e4m3fn", -least, 0.0, "pass"),
        ("float8_e4m3fn", -0.0, least, "pass"),
        ("float8_e4m3fn", -least, least, OVER),
        ("float8_e4m3fn", -3.0, 3.0, OVER),
        ("float8_e4m3fn", 416.0, 1e6, "pass"),
        ("float8_e4m3fn", 384.0, 1e6, OVER),
        ("float8_e5m2", 20.0, 16.0, "pass"),
        ("float8_e5m2", 24.0, 16.0, OVER),
        ("int8", 5.0, 4.0, "pass"),
        ("int8", 5.0, 3.9999, OVER),
        ("float16", 5.0, 6.0, "pass"),
        ("float16", 5.0, 6.0001, OVER),
    ] {
        judge("requant", dtype, &[actual], &[golden]).expect(outcome);
    }
    check_share("requant", "float8_e5m2", 8.0, 100, 100_000);
    check_share("requant", "int8", 8.0, 0, 100_000);
}

#[test]
fn quant_allows_one_level() {
    for dtype in ["int4", "int8", "uint8"] {
        judge("quant", dtype, &[3.0, 3.0], &[2.0, 4.0]).expect("pass");
        judge("quant", dtype, &[3.0, 3.0], &[1.9999, 4.0001]).expect(OVER).has(json!({"mismatches": 2}));
    }
    compare("--standard quant", ("uint8", &[0.0]), ("uint8", &[255.0])).expect(OVER);
    compare("--standard quant", ("int4", &[7.0]), ("int4", &[-8.0])).expect(OVER);
    check_share("quant", "int8", 3.0, 0, 100_000);
}

#[test]
fn ulp_follows_the_gap_at_the_golden() {
    for (dtype, fraction_bits, least_exponent) in [
        ("float8_e5m2", 2, -14),
        ("float8_e4m3fn", 3, -6),
        ("float16", 10, -14),
        ("bfloat16", 7, -126),
        ("float32", 23, -126),
    ] {
        for (flags, most) in [("ulp", 1.0), ("ulp --param max_ulp=2", 2.0)] {
            let edge = 4.0 + most * two_to(2 - fraction_bits);
            judge(flags, dtype, &[4.0], &[edge]).expect("pass");
            judge(flags, dtype, &[4.0], &[edge.next_up()]).expect(OVER);
            let edge = most * two_to(least_exponent - fraction_bits);
            judge(flags, dtype, &[0.0], &[edge]).expect("pass");
            judge(flags, dtype, &[0.0], &[edge.next_up()]).expect(OVER);
        }
        // Below a power of two the gap is half as wide, though the output's is not.
        judge("ulp", dtype, &[4.0], &[4.0 - two_to(2 - fraction_bits)]).expect(OVER);
    }
    judge("ulp", "float64", &[1f64.next_up()], &[1.0]).expect("pass");
    judge("ulp", "float64", &[1f64.next_up().next_up()], &[1.0]).expect(OVER);
    check_share("ulp", "float32", 2.0, 0, 100_000);
}

#[test]
fn no_allowance_covers_a_nonfinite_mismatch() {
    for flags in [
        "allclose --ptol 1 --atol 1e300",
        "isclose --ptol 1",
        "stat_rel_err --param threshold=1e9",
        "mix_tolerance --param required_matched_ratio=0",
        "cosine",
        "requant --ptol 1",
        "ulp --ptol 1",
    ] {
        for (actual, golden, outcome) in [
            (NAN, NAN, "pass"),
            (-INF, -INF, "pass"),
            (INF, 65520.0, "pass"),
            (INF, 65519.9, NONFINITE),
            (-INF, 65520.0, NONFINITE),
            (INF, -INF, NONFINITE),
            (65504.0, INF, NONFINITE),
            (NAN, 1.0, NONFINITE),
            (1.0, NAN, NONFINITE),
            (NAN, INF, NONFINITE),
        ] {
            judge(flags, "float16", &led_by(&[actual], 1.0, 3000), &led_by(&[golden], 1.0, 3000))
                .expect(outcome)
                .has(json!({"nonfinite_mismatches": u8::from(outcome != "pass")}));
        }
        judge(&format!("{flags} --param equal_nan=false"), "float16", &[NAN, 1.0], &[NAN, 1.0]).expect(NONFINITE);
    }
    judge("quant --ptol 1", "int8", &[0.0, 1.0], &[NAN, 1.0]).expect(NONFINITE);
    compare("--standard binary_equal", ("float32", &[NAN]), ("float32", &[1.0])).expect(NONFINITE);
}

#[test]
fn integers_are_exact() {
    let scratch = Scratch::new();
    for (name, descr, bytes) in [
        ("even", "<i8", (1i64 << 53).to_le_bytes()),
        ("odd", "<i8", ((1i64 << 53) + 1).to_le_bytes()),
        ("least", "<i8", i64::MIN.to_le_bytes()),
        ("most", "<u8", u64::MAX.to_le_bytes()),
        ("minus_one", "<i8", (-1i64).to_le_bytes()),
    ] {
        scratch.write(format!("{name}.npy"), npy_bytes(descr, &[1], &bytes));
    }
    scratch.expect_each(
        "compare",
        &[
            ("odd.npy even.npy", OVER),
            ("odd.npy even.npy --atol 0.99", OVER),
            ("odd.npy even.npy --atol 1", "pass"),
            ("most.npy minus_one.npy", OVER),
            ("most.npy least.npy --atol 2.7e19", OVER),
            ("most.npy least.npy --atol 2.8e19", "pass"),
        ],
    );
    let report = scratch.json("compare odd.npy most.npy");
    let worst = &report.only()["worst"][0];
    assert_eq!([&worst["actual"], &worst["golden"]].map(|value| value.as_u64()), [Some((1 << 53) + 1), Some(u64::MAX)]);
    assert_eq!(worst["error"].as_u64(), Some(u64::MAX - (1 << 53) - 1));
}

#[test]
fn complex_values_differ_by_the_modulus() {
    for (flags, actual, golden, outcome) in [
        ("--rtol 0 --atol 5", [4.0, 6.0], [1.0, 2.0], "pass"),
        ("--rtol 0 --atol 4.999", [4.0, 6.0], [1.0, 2.0], OVER),
        ("--rtol 0.5 --atol 0", [6.0, 13.0], [6.0, 8.0], "pass"),
        ("--rtol 0.499 --atol 0", [6.0, 13.0], [6.0, 8.0], OVER),
        ("--standard cosine", [1.0, 2.0], [2.0, 4.0], "pass"),
        ("--standard cosine", [1.0, 2.0], [1.0, -2.0], OVER),
        ("--atol 9 --param equal_nan=true", [NAN, 2.0], [NAN, 2.0], "pass"),
        ("--atol 9", [NAN, 2.0], [NAN, 3.0], NONFINITE),
        ("--atol 9", [NAN, 2.0], [2.0, NAN], NONFINITE),
    ] {
        compare(flags, ("complex64", &actual), ("complex64", &golden)).expect(outcome);
    }
}
