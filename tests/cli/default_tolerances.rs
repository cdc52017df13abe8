//! A tolerance that specchk chose passes no wrong output, and still passes a right one.

use serde_json::json;

use crate::support::{INF, NAN, Scratch, compare, two_to};

/// Values of either sign, from half of `size` to one and a half times it.
fn near(size: f64, count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(11);
    (0..count).map(|_| (random.f64() + 0.5) * if random.bool() { size } else { -size }).collect()
}

fn times(values: &[f64], factor: f64) -> Vec<f64> {
    values.iter().map(|value| value * factor).collect()
}

#[test]
fn small_values_must_be_right_and_not_only_small() {
    for (dtype, size) in [
        ("float64", 1e-9),
        ("float32", 1e-30),
        ("float32", 8e-6),
        ("bfloat16", 1e-12),
        ("float16", 2e-6),
        ("complex64", 1e-6),
    ] {
        let golden_dtype = if dtype == "complex64" { "complex128" } else { "float64" };
        for golden in [near(size, 2), near(size, 600)] {
            let judged = |flags, out: &[f64]| compare(flags, (dtype, out), (golden_dtype, &golden));
            judged("--strict", &golden).expect("pass");
            for factor in [0.0, -1.0, 1.2] {
                judged("", &times(&golden, factor)).expect("tolerance_exceeded");
            }
            judged("--rtol 0.01", &times(&golden, 0.0)).expect("tolerance_exceeded");
            judged("--atol 1e-4", &times(&golden, 0.0)).expect("pass");
        }
    }
}

#[test]
fn the_tightened_tolerance_is_reported_and_other_presets_keep_theirs() {
    let (zeros, golden) = (("float32", &[0.0, -INF][..]), ("float32", &[two_to(-20), -INF][..]));
    compare("", zeros, golden)
        .expect("tolerance_exceeded")
        .has(json!({"params": {"atol": 3.7e-9, "ptol": 0, "rtol": 1.3e-6}}));
    compare("--preset torch", zeros, golden).expect("pass");
}

#[test]
fn zeros_pass_where_they_are_the_rounded_golden() {
    compare("", ("float16", &[0.0; 40]), ("float64", &near(1e-8, 40))).expect("pass");
    compare("", ("float32", &near(1e-7, 40)), ("float64", &[0.0; 40])).expect("pass");
}

#[test]
fn an_8_bit_float_may_not_be_a_step_off_if_that_reaches_zero() {
    let (step, zeros) = ([two_to(-16); 3], [0.0; 3]);
    compare("", ("float8_e5m2", &step), ("float32", &times(&step, 1.1))).expect("pass");
    compare("", ("float8_e5m2", &zeros), ("float32", &times(&step, 1.1))).expect("tolerance_exceeded");
}

#[test]
fn derived_is_inconclusive_where_rounding_hides_the_values() {
    let scratch = Scratch::new();
    let small = [two_to(-13), -two_to(-12), two_to(-14)];
    let judged = |x: &[f64], y: &[f64]| {
        scratch.vector("x.npy", "float32", x).vector("y.npy", "float32", y);
        scratch.json("compare y.npy --formula x/3+4096-4096-512/3 --input x=x.npy")
    };
    let x = small.map(|value| 512.0 + value);
    judged(&x, &[0.0; 3]).expect("inconclusive").says("zeros would pass");
    judged(&[x[0], x[1], INF], &[0.0, 0.0, INF]).expect("inconclusive");
    judged(&x, &times(&small, 1.0 / 3.0)).expect("pass");
    judged(&x, &[1.0; 3]).expect("tolerance_exceeded");
}

#[test]
fn a_float_must_equal_an_integer_golden() {
    let counts = [3.0, 16_000_000.0];
    compare("", ("float32", &counts), ("int32", &counts)).expect("pass");
    for out in [[3.0, 16_000_001.0], [3.000_001, 16_000_000.0]] {
        compare("", ("float32", &out), ("int32", &counts)).expect("tolerance_exceeded");
        compare("--rtol 1e-6", ("float32", &out), ("int32", &counts)).expect("pass");
    }
}

#[test]
fn a_written_integer_allows_rounding_but_no_other_integer() {
    let scratch = Scratch::new();
    scratch.write("whole.txt", "3 16000000").write("mixed.json", "[3.0, 16000000]").write("floats.json", "[3, 1.6e7]");
    scratch.vector("o.npy", "float32", &[3.000_001, 16_000_000.0]);
    scratch.expect_each("compare o.npy", &[("whole.txt", "pass"), ("mixed.json", "pass")]);
    scratch.vector("o.npy", "float32", &[3.0, 16_000_002.0]);
    let wrong = "tolerance_exceeded";
    scratch.expect_each("compare o.npy", &[("whole.txt", wrong), ("mixed.json", wrong), ("floats.json", "pass")]);
    scratch.write("a.json", "[9007199254740993, 0.5]").write("b.json", "[9007199254740992, 0.5]");
    scratch.json("compare a.json b.json").expect("unreadable").says("would round it");
}

#[test]
fn a_golden_of_only_nan_passes_only_on_request() {
    for count in [1, 40] {
        let all = ("float32", &[NAN; 40][..count]);
        compare("", all, all).expect("nothing_compared");
        compare("--param equal_nan=true", all, all).expect("pass");
    }
}

fn against_baseline(dtypes: [&str; 2], [out, baseline, golden]: [&[f64]; 3]) -> crate::support::Report {
    let scratch = Scratch::new();
    scratch.vector("o.npy", dtypes[0], out).vector("b.npy", dtypes[1], baseline).vector("g.npy", "float64", golden);
    scratch.json("compare o.npy g.npy --baseline b.npy")
}

#[test]
fn a_baseline_with_a_bug_is_refused() {
    let mut golden = near(1.0, 4000);
    let with_zeros = |golden: &[f64], count| [&golden[..4000 - count], &vec![0.0; count]].concat();
    for wrong in [with_zeros(&golden, 500), with_zeros(&golden, 1), times(&golden, 1.1)] {
        against_baseline(["float32"; 2], [&wrong, &wrong, &golden]).expect("bad_baseline");
    }
    golden[0] = 3e9;
    let wrong = with_zeros(&golden, 500);
    against_baseline(["bfloat16"; 2], [&wrong, &wrong, &golden]).expect("bad_baseline").says("among the values up to");
}

#[test]
fn large_values_excuse_no_error_in_small_ones_under_baseline() {
    for (large, count) in [(-1e9, 1), (-1e9, 3900), (3001.0, 5), (1e30, 2000)] {
        let mut golden = near(1.0, 4000);
        golden[..count].fill(large);
        against_baseline(["bfloat16"; 2], [&golden, &golden, &golden]).expect("pass");
        let mut wrong = golden.clone();
        wrong[3999] = 0.0;
        against_baseline(["bfloat16"; 2], [&wrong, &golden, &golden]).expect("tolerance_exceeded").says("among");
    }
}

#[test]
fn values_near_zero_may_have_the_errors_of_their_neighbours_under_baseline() {
    let mut random = fastrand::Rng::with_seed(5);
    let golden: Vec<f64> = (0..50_000).map(|_| (0..4).map(|_| random.f64() - 0.5).sum()).collect();
    let noisy: Vec<f64> = golden.iter().map(|value| value + (random.f64() - 0.5) * 2e-3).collect();
    against_baseline(["bfloat16"; 2], [&noisy, &golden, &golden]).expect("pass");

    let x = (-2000..2000).map(|step| f64::from(step) / 200.0);
    let golden: Vec<f64> = x.clone().map(|x| x / (1.0 + (-2.0 * x).exp())).collect();
    let cancelled: Vec<f64> = x.map(|x| x * f64::from(1.0 + (x as f32).tanh()) / 2.0).collect();
    against_baseline(["bfloat16"; 2], [&cancelled, &golden, &golden]).expect("pass");
}

#[test]
fn an_output_may_not_be_narrower_than_its_baseline() {
    let golden = near(1.0, 64);
    against_baseline(["bfloat16", "float32"], [&golden, &golden, &golden]).expect("dtype_mismatch");
    let widened: Vec<f64> = golden.iter().map(|&value| half::bf16::from_f64(value).to_f64()).collect();
    against_baseline(["bfloat16", "float32"], [&golden, &widened, &golden]).expect("pass");
}

#[test]
fn an_output_may_not_be_narrower_than_its_inputs_and_its_formula() {
    let (scratch, x) = (Scratch::new(), [0.5, 1.25, 3.0]);
    scratch.vector("x.npy", "float32", &x).vector("half.npy", "float16", &x).write("x.json", "[0.5, 1.25, 3.0]");
    scratch.vector("y16.npy", "float16", &times(&x, 2.0)).vector("y32.npy", "float32", &times(&x, 2.0));
    scratch.expect_each(
        "compare",
        &[
            ("y16.npy --formula 2*x --input x=x.npy", "spec_mismatch"),
            ("y16.npy --formula (2*x).astype(np.float16) --input x=x.npy", "pass"),
            ("y16.npy --formula 2*x --input x=x.npy --rtol 1e-3", "pass"),
            ("y16.npy --formula 2*x --input x=half.npy", "pass"),
            ("y32.npy --formula 2*x --input x=x.json", "pass"),
        ],
    );
}
