//! The `derived` and `baseline` standards, and `--trace`, on small kernels that round as real ones do.

use half::{bf16, f16};
use serde_json::json;

use crate::support::*;

/// Roughly normal values that float16 holds exactly.
fn normals(seed: u64, count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f16::from_f64((0..12).map(|_| random.f64()).sum::<f64>() - 6.0).to_f64()).collect()
}

/// Judges `y` against a formula of one vector, `x`.
#[track_caller]
fn judge(formula: &str, (input, x): (&str, &[f64]), (dtype, y): (&str, &[f64])) -> Report {
    let scratch = Scratch::new();
    scratch.vector("x.npy", input, x).vector("y.npy", dtype, y);
    // An output may be narrower than its input only if something says so.
    scratch.write("s.yaml", format!("inputs: [{{name: x}}]\noutputs: [{{name: y, dtype: {dtype}}}]"));
    let spec = if dtype != input && dtype.contains("float") { "--spec s.yaml" } else { "" };
    scratch.json(&format!(
        "compare y.npy --dtype {dtype} --input x=x.npy --input-dtype x={input} --formula {formula} {spec}"
    ))
}

const SIDE: usize = 12;
const DEPTH: usize = 2048;

/// A product whose kernel passes each operand and each partial sum through these functions.
fn product(dtype: &str, depth: usize, operand: fn(f32) -> f32, partial: fn(f32) -> f32) -> Scratch {
    let scale = if dtype == "float32" { 1.37 } else { 1.0 };
    let [a, b] = [1, 2].map(|seed| {
        normals(seed, SIDE * DEPTH).iter().map(|value| f64::from(*value as f32 * scale)).collect::<Vec<_>>()
    });
    let element = |at: usize| {
        let term = |k: usize| operand(a[at / SIDE * DEPTH + k] as f32) * operand(b[k * SIDE + at % SIDE] as f32);
        f64::from((0..depth).fold(0.0, |total, k| partial(total + term(k))))
    };
    let scratch = Scratch::new();
    scratch.tensor("in/a.npy", dtype, &[SIDE, DEPTH], &a).tensor("in/b.npy", dtype, &[DEPTH, SIDE], &b);
    scratch.tensor("c.npy", dtype, &[SIDE, SIDE], &(0..SIDE * SIDE).map(element).collect::<Vec<_>>());
    scratch
}

const PRODUCT: &str = "compare c.npy --formula a@b --inputs in";

#[test]
fn a_long_product_passes_and_one_lost_term_does_not() {
    for dtype in ["float32", "float16"] {
        let right = product(dtype, DEPTH, |x| x, |x| x).json(PRODUCT);
        let used = right.expect("pass").only()["metrics"]["tolerance_used"].as_f64().unwrap();
        assert!(used > 0.01 && used <= 1.0 && right.warnings().is_empty(), "{dtype}: {used}");
        let wrong = product(dtype, DEPTH - 1, |x| x, |x| x).json(PRODUCT);
        let worst = &wrong.expect("tolerance_exceeded").only()["worst"][0];
        assert!(worst["error"].as_f64() > worst["allowed"].as_f64() && worst["allowed"].as_f64() > Some(0.0));
    }
}

#[test]
fn a_narrower_kernel_fails_and_the_setting_that_is_named_passes_it() {
    let tf32 = |value: f32| f32::from_bits((value.to_bits() + 0x1000) & !0x1fff);
    for (scratch, setting) in [
        (product("float32", DEPTH, tf32, |x| x), "operands=tf32"),
        (product("float16", DEPTH, |x| x, |x| f16::from_f32(x).to_f32()), "accumulate=float16"),
    ] {
        let report = scratch.json(PRODUCT);
        let cause = &report.expect("tolerance_exceeded").only()["causes"][0];
        assert!(cause["kind"] == "low_precision" && text_of(&cause["message"]).contains(setting), "{cause}");
        scratch.json(&format!("{PRODUCT} --param {setting}")).expect("pass");
    }
}

#[test]
fn truncating_the_output_fails() {
    let x = normals(3, 200);
    let third =
        |cut: u32| x.iter().map(|x| f64::from(f32::from_bits(((x / 3.0) as f32).to_bits() & cut))).collect::<Vec<_>>();
    judge("x/3", ("float32", &x), ("bfloat16", &third(!0))).expect("pass");
    judge("x/3", ("float32", &x), ("bfloat16", &third(!0xffff))).expect("tolerance_exceeded");
}

#[test]
fn sums_that_drift_or_alternate_pass_in_any_order() {
    let in_lanes = |x: &[f64], lanes: usize| {
        let lane = |first: usize| x.iter().skip(first).step_by(lanes).map(|&x| x as f32).sum::<f32>();
        [f64::from((0..lanes).map(lane).sum::<f32>())]
    };
    let constant = vec![f64::from(0.1f32); 50_000];
    let alternating: Vec<f64> = normals(4, 50_000)
        .iter()
        .zip([1.0, -1.0].iter().cycle())
        .map(|(x, sign)| f64::from((sign * (5.0 + x / 7.0)) as f32))
        .collect();
    for (x, lanes) in [(&constant, 1), (&constant, 8), (&alternating, 1), (&alternating, 8)] {
        judge("x.sum(keepdims=True)", ("float32", x), ("float32", &in_lanes(x, lanes))).expect("pass");
    }
    // Two lanes would each add up one sign, so at 50,000 terms their rounding may be as large as a whole term.
    judge("x.sum(keepdims=True)", ("float32", &alternating[..5000]), ("float32", &in_lanes(&alternating[1..5000], 8)))
        .expect("tolerance_exceeded");
}

#[test]
fn nan_and_infinity_must_be_where_the_formula_has_them() {
    let x = ("float32", &[0.0, -1.0, 1.0, INF][..]);
    judge("np.log(x)", x, ("float32", &[-INF, NAN, 0.0, INF])).expect("pass");
    judge("np.log(x)", x, ("float32", &[-3e38, NAN, 0.0, INF])).expect("nonfinite_mismatch");
    judge("np.log(x)", x, ("float32", &[-INF, 0.0, 0.0, INF])).expect("nonfinite_mismatch");
    judge("np.exp(x)", ("float32", &[12.0, 0.0]), ("float16", &[INF, 1.0])).expect("pass");
    judge("np.exp(x)", ("float32", &[11.0, 0.0]), ("float16", &[INF, 1.0])).expect("nonfinite_mismatch");
}

#[test]
fn a_float32_kernel_may_flush_subnormals_to_zero() {
    judge("x*x", ("float32", &[1e-20, 2.0]), ("float32", &[0.0, 4.0])).expect("pass");
    judge("x*x", ("float32", &[1e-18, 2.0]), ("float32", &[0.0, 4.0])).expect("tolerance_exceeded");
}

#[test]
fn float8_must_be_the_nearest_value_and_may_saturate() {
    let x = ("float32", &[1.03, 1.1, 1.0625, 900.0][..]);
    judge("x*1", x, ("float8_e4m3fn", &[1.0, 1.125, 1.0, 448.0])).expect("pass");
    judge("x*1", x, ("float8_e4m3fn", &[1.0, 1.125, 1.125, 448.0])).expect("pass");
    judge("x*1", x, ("float8_e4m3fn", &[1.0, 1.0, 1.0, 448.0])).expect("tolerance_exceeded");
    judge("x*1", x, ("float8_e4m3fn", &[1.0, 1.125, 1.0, 416.0])).expect("tolerance_exceeded");
}

#[test]
fn complex_products_pass_and_a_conjugate_does_not() {
    let x = normals(5, 200);
    let squares = |sign: f32| {
        let square = |pair: &[f64]| {
            [
                pair[0] as f32 * pair[0] as f32 - pair[1] as f32 * pair[1] as f32,
                sign * 2.0 * pair[0] as f32 * pair[1] as f32,
            ]
        };
        x.chunks(2).flat_map(square).map(f64::from).collect::<Vec<_>>()
    };
    judge("x*x", ("complex64", &x), ("complex64", &squares(1.0))).expect("pass");
    judge("x*x", ("complex64", &x), ("complex64", &squares(-1.0))).expect("tolerance_exceeded");
}

#[test]
fn a_float64_output_must_be_computed_in_float64() {
    let x = normals(6, 200);
    judge("np.exp(x)", ("float64", &x), ("float64", &x.iter().map(|x| x.exp()).collect::<Vec<_>>())).expect("pass");
    let narrow: Vec<f64> = x.iter().map(|&x| f64::from((x as f32).exp())).collect();
    judge("np.exp(x)", ("float64", &x), ("float64", &narrow)).expect("tolerance_exceeded");
}

#[test]
fn tied_indices_may_come_in_any_order_unless_the_sort_is_stable() {
    let x = ("float32", &[3.0, 7.0, 7.0, 1.0, 3.0][..]);
    for (formula, indices, outcome) in [
        ("np.argsort(-x)[:3]", [1.0, 2.0, 0.0], "pass"),
        ("np.argsort(-x)[:3]", [2.0, 1.0, 4.0], "pass"),
        ("np.argsort(-x)[:3]", [1.0, 1.0, 0.0], "tolerance_exceeded"),
        ("np.argsort(-x)[:3]", [1.0, 2.0, 3.0], "tolerance_exceeded"),
        ("np.argsort(-x)[:3]", [1.0, 2.0, 5.0], "tolerance_exceeded"),
        ("np.argsort(-x,kind='stable')[:3]", [2.0, 1.0, 0.0], "tolerance_exceeded"),
        ("np.argsort(-np.exp(x),kind='stable')[:3]", [2.0, 1.0, 0.0], "tolerance_exceeded"),
        ("np.argsort(-np.exp(x))[:3]", [2.0, 1.0, 0.0], "pass"),
    ] {
        judge(formula, x, ("int64", &indices)).expect(outcome);
    }
}

#[test]
fn a_quantised_value_is_exact_except_at_a_boundary() {
    let (formula, x) = ("np.rint(x/0.3).astype(np.int8)", ("float32", &[0.75, 0.66][..]));
    judge(formula, x, ("int8", &[2.0, 2.0])).expect("pass");
    judge(formula, x, ("int8", &[3.0, 2.0])).expect("pass");
    judge(formula, x, ("int8", &[2.0, 3.0])).expect("tolerance_exceeded");
}

#[test]
fn a_bound_that_cannot_be_computed_is_no_pass() {
    judge("1/(np.exp(x)-np.exp(x+1e-9))", ("float32", &[1.0]), ("float32", &[-3.7e8])).expect("inconclusive");
    let scratch = Scratch::new();
    scratch.vector("y.npy", "float32", &VALUES).vector("g.npy", "float32", &VALUES);
    scratch.json("compare y.npy g.npy --standard derived").expect("bad_tolerance");
}

#[test]
fn a_specs_tolerance_decides_and_the_bound_comments_on_it() {
    let scratch = Scratch::new();
    let x = normals(7, 100);
    scratch.vector("x.npy", "float32", &x);
    let compare = |rtol: f64, factor: f64| {
        let spec = format!(
            "inputs: [{{name: x}}]\noutputs: [{{name: y}}]\nformula: y = x / 3\ntolerance: {{float32: {{rtol: {rtol:?}, atol: 0}}}}"
        );
        scratch.write("s.yaml", spec).vector(
            "y.npy",
            "float32",
            &x.iter().map(|x| x / 3.0 * factor).collect::<Vec<_>>(),
        );
        scratch.json("compare y.npy --tol s.yaml --input x=x.npy")
    };
    assert_eq!(compare(0.01, 1.0).expect("pass").warnings(), [""; 0]);
    compare(0.01, 1.001).expect("pass").warns("beyond_rounding");
    assert_eq!(compare(1e-9, 1.0).expect("tolerance_exceeded").only()["causes"][0]["kind"], "rounding_noise");
}

#[test]
fn a_stale_golden_is_doubted_and_the_formula_decides() {
    let scratch = Scratch::new();
    scratch.vector("x.npy", "float32", &VALUES).vector("y.npy", "float32", &VALUES).vector(
        "g.npy",
        "float32",
        &ONE_PERCENT_OFF,
    );
    scratch
        .json("compare y.npy g.npy --formula x*1 --input x=x.npy --standard derived")
        .expect("pass")
        .warns("golden_disagrees");
    scratch.json("compare y.npy g.npy --formula x*1 --input x=x.npy").expect("tolerance_exceeded");
}

#[test]
fn a_kernel_must_be_about_as_accurate_as_its_baseline() {
    let (scratch, golden) = (Scratch::new(), normals(8, 1000));
    let off_by = |size: f64, seed| {
        golden.iter().zip(normals(seed, 1000)).map(|(value, noise)| value + size * noise).collect::<Vec<_>>()
    };
    scratch.vector("g.npy", "float64", &golden).vector("b.npy", "float32", &off_by(1e-4, 9)).vector(
        "zeros.npy",
        "float32",
        &[0.0; 1000],
    );
    for (size, baseline, outcome) in
        [(1.5e-4, "b", "pass"), (3e-4, "b", "tolerance_exceeded"), (1e-4, "zeros", "bad_baseline")]
    {
        scratch
            .vector("y.npy", "float32", &off_by(size, 10))
            .json(&format!("compare y.npy g.npy --baseline {baseline}.npy"))
            .expect(outcome);
    }
    // One bad element hardly moves the RMSE.
    let mut spiked = off_by(1e-4, 10);
    spiked[500] += 2e-3;
    let report = scratch.vector("y.npy", "float32", &spiked).json("compare y.npy g.npy --baseline b.npy");
    report.expect("tolerance_exceeded").says("the largest error is");
}

#[test]
fn a_trace_names_the_first_layer_whose_error_jumps() {
    for (broken, divergence) in [(7, json!("layer7")), (99, json!(null))] {
        let scratch = Scratch::new();
        for layer in 1..=12 {
            let golden: Vec<f64> = normals(layer, 500).iter().map(|value| value * 1.1).collect();
            let factor = if layer >= broken { 1.1 } else { 1.0 + 2e-4 * layer as f64 };
            let output: Vec<f64> = golden.iter().map(|value| bf16::from_f64(value * factor).to_f64()).collect();
            scratch.vector(format!("g/layer{layer}.npy"), "float32", &golden).vector(
                format!("o/layer{layer}.npy"),
                "float32",
                &output,
            );
        }
        let traced = scratch.json("compare o g --trace");
        assert_eq!(
            (&traced["first_divergence"], traced.outcomes()),
            (&divergence, scratch.json("compare o g").outcomes())
        );
    }
}

#[test]
fn a_value_is_not_in_doubt_against_its_own_copy() {
    let (formula, x) = ("p=np.exp(x);np.where(p>=np.sort(p)[-2],p,0)", ("float32", &[1.0, 2.0, 3.0, 0.5][..]));
    judge(formula, x, ("float32", &[0.0, 2f64.exp(), 3f64.exp(), 0.0])).expect("pass");
    judge(formula, x, ("float32", &[0.0, 0.0, 3f64.exp(), 0.0])).expect("tolerance_exceeded");
}

#[test]
fn an_exact_quotient_of_integers_is_on_no_boundary() {
    let (formula, x) = ("x[np.floor(np.arange(6)/3).astype(np.int64)]", ("float32", &[1.0, 2.0][..]));
    judge(formula, x, ("float32", &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0])).expect("pass");
    judge(formula, x, ("float32", &[1.0, 1.0, 1.0, 1.0, 2.0, 2.0])).expect("tolerance_exceeded");
}

#[test]
fn a_kernel_may_round_an_attribute_or_a_threshold() {
    let x = normals(5, 50);
    let decayed = |beta: f32| x.iter().map(|&x| f64::from((1.0 - beta) * x as f32)).collect::<Vec<_>>();
    judge("(1-beta)*x --attr beta=0.999", ("float32", &x), ("float32", &decayed(0.999))).expect("pass");
    judge("(1-beta)*x --attr beta=0.999", ("float32", &x), ("float32", &decayed(0.99901))).expect("tolerance_exceeded");

    let x = ("float16", &[f16::from_f64(0.1).to_f64(), 0.0995, 0.2][..]);
    for (y, outcome) in [([0.0, 0.0, 1.0], "pass"), ([1.0, 0.0, 1.0], "pass"), ([1.0, 1.0, 1.0], "tolerance_exceeded")]
    {
        judge("np.where(x>=0.1,1.0,0.0)", x, ("float32", &y)).expect(outcome);
    }
}

#[test]
fn doubt_at_the_end_of_an_integer_range_is_still_one_step() {
    let (formula, x) = ("np.clip(np.rint(x/0.3),0,255).astype(np.uint8)", ("float32", &[0.14999999, 0.9][..]));
    for (first, outcome) in [(0.0, "pass"), (1.0, "pass"), (3.0, "tolerance_exceeded"), (200.0, "tolerance_exceeded")] {
        judge(formula, x, ("uint8", &[first, 3.0])).expect(outcome);
    }
}

#[test]
fn one_certain_element_settles_a_reduction_of_bools() {
    for (reduction, others, wrong) in [("any", 5.0, 0.0), ("max", 5.0, 0.0), ("all", -5.0, 1.0), ("min", -5.0, 1.0)] {
        let formula = format!("(np.exp(x)>1).{reduction}(keepdims=True)");
        judge(&formula, ("float32", &[0.0, others]), ("bool", &[wrong])).expect("tolerance_exceeded");
        judge(&formula, ("float32", &[0.0, -others]), ("bool", &[wrong])).expect("pass");
        judge(&formula, ("float32", &[0.0, -others]), ("bool", &[1.0 - wrong])).expect("pass");
    }
}

#[test]
fn equal_integers_that_are_in_doubt_stay_in_doubt_when_added() {
    let formula = "q=np.rint(x/0.3).astype(np.int32);q[:1]+q[1:]";
    for (sum, outcome) in [(4.0, "pass"), (6.0, "pass"), (9.0, "tolerance_exceeded")] {
        judge(formula, ("float32", &[0.75, 0.75]), ("int32", &[sum])).expect(outcome);
    }
}

#[test]
fn an_angle_that_rounding_moves_by_a_period_may_have_any_cosine() {
    let (scratch, mut angles) = (Scratch::new(), vec![0.5; 64]);
    angles.extend((0..64).map(|number| f64::from(1e8 + 4096.0 * number as f32)));
    let cosines: Vec<f64> = angles.iter().map(|&angle| f64::from(angle as f32 * 1.1).cos()).collect();
    scratch.vector("x.npy", "float32", &angles).vector("y.npy", "float32", &cosines);
    scratch.json("compare y.npy --formula np.cos(x*1.1) --input x=x.npy").expect("pass");
    scratch.vector("y.npy", "float32", &[&[0.87], &cosines[1..]].concat());
    scratch.json("compare y.npy --formula np.cos(x*1.1) --input x=x.npy").expect("tolerance_exceeded");
}

fn in_bfloat16(value: f64) -> f64 {
    bf16::from_f64(value).to_f64()
}

#[test]
fn a_16_bit_kernel_may_round_every_step_and_a_common_factor_fails() {
    let (formula, x): (_, Vec<f64>) = ("x/(1+np.exp(-x))*x", normals(11, 3000).into_iter().map(in_bfloat16).collect());
    let eager = |x: &f64| in_bfloat16(in_bfloat16(x / in_bfloat16(1.0 + in_bfloat16((-x).exp()))) * x);
    let times = |factor: f64| x.iter().map(|x| x * x / (1.0 + (-x).exp()) * factor).collect::<Vec<_>>();
    let eager: Vec<f64> = x.iter().map(eager).collect();
    judge(formula, ("bfloat16", &x), ("bfloat16", &eager)).expect("pass");
    judge(&format!("{formula} --param compute=float32"), ("bfloat16", &x), ("bfloat16", &eager))
        .expect("tolerance_exceeded");
    judge(formula, ("bfloat16", &x), ("float32", &eager)).expect("tolerance_exceeded");
    let scaled = judge(formula, ("bfloat16", &x), ("bfloat16", &times(1.005)));
    scaled.expect("tolerance_exceeded").says("0.5% too large");
    assert!(scaled.only()["mismatches"] == 0 && !scaled.only()["causes"].to_string().contains("--param"));
}

#[test]
fn errors_that_each_pass_fail_if_all_are_large() {
    let x: Vec<f64> = normals(12, 2000).into_iter().map(|x| in_bfloat16(2.0 + x / 8.0)).collect();
    let y: Vec<f64> = x.iter().zip([1.012, 0.988].iter().cycle()).map(|(x, factor)| x.sqrt() * factor).collect();
    judge("np.sqrt(x)", ("bfloat16", &x), ("bfloat16", &y)).expect("tolerance_exceeded").says("the typical error is");
    judge("np.sqrt(x) --param bound=worst_case", ("bfloat16", &x), ("bfloat16", &y)).expect("pass");
}

#[test]
fn a_common_factor_fails_in_float8_too() {
    let x: Vec<f64> = normals(13, 4000).into_iter().map(in_bfloat16).collect();
    for (factor, outcome) in [(30.0, "pass"), (30.6, "tolerance_exceeded")] {
        let gap = |y: f64| y.abs().log2().floor().max(-6.0).exp2() / 8.0;
        let y: Vec<f64> = x.iter().map(|x| x * factor).map(|y| (y / gap(y)).round_ties_even() * gap(y)).collect();
        judge("x*30", ("bfloat16", &x), ("float8_e4m3fn", &y)).expect(outcome);
    }
}

#[test]
fn a_state_that_the_formula_keeps_in_float32_may_not_be_narrow() {
    let x: Vec<f64> = normals(14, 2000).into_iter().map(in_bfloat16).collect();
    let scan = |keep: fn(f64) -> f64| {
        let step = |state: &mut f64, x: &f64| Some((*state = keep(*state * 0.99 + x), *state).1);
        x.iter().scan(0.0, step).collect::<Vec<_>>()
    };
    for (dtype, keep, outcome) in [
        ("float32", (|state| f64::from(state as f32)) as fn(f64) -> f64, "pass"),
        ("float32", in_bfloat16, "tolerance_exceeded"),
        ("bfloat16", in_bfloat16, "pass"),
    ] {
        let scratch = Scratch::new();
        let formula = format!("h = np.{dtype}(0)\n  y = []\n  for v in x:\n    h = h * 0.99 + v\n    y.append(h)");
        scratch.write("s.yaml", format!("inputs: [{{name: x}}]\noutputs: [{{name: y}}]\nformula: |\n  {formula}"));
        scratch.vector("x.npy", "bfloat16", &x).vector("y.npy", "bfloat16", &scan(keep));
        scratch
            .json("compare y.npy --dtype bfloat16 --spec s.yaml --input x=x.npy --input-dtype x=bfloat16")
            .expect(outcome);
    }
}

#[test]
fn a_large_mask_excuses_nothing_in_the_values_beside_it() {
    let (formula, x) = ("np.where(x>1,x/3,x-1e9)", normals(15, 500));
    let y = |factor: f64| x.iter().map(|&x| if x > 1.0 { x / 3.0 * factor } else { x - 1e9 }).collect::<Vec<_>>();
    judge(formula, ("float32", &x), ("float32", &y(1.0))).expect("pass");
    judge(formula, ("float32", &x), ("float32", &y(1.0001))).expect("tolerance_exceeded");
}

#[test]
fn a_sigmoid_far_below_zero_is_judged() {
    for (second, outcome) in [(0.731_058_578_6, "pass"), (0.731, "tolerance_exceeded")] {
        judge("x/(1+np.exp(-x))", ("float32", &[-704.0, 1.0]), ("float32", &[0.0, second])).expect(outcome);
    }
}

#[test]
fn only_the_compared_region_counts_for_the_whole() {
    let x: Vec<f64> = normals(16, 2000).into_iter().map(|x| f16::from_f64(x).to_f64()).collect();
    let mask: Vec<f64> = (0..2000).map(|at| f64::from(at % 2)).collect();
    for (factors, outcome) in [([1.001, 1.0], "pass"), ([1.0, 1.001], "tolerance_exceeded")] {
        let y: Vec<f64> = x.iter().zip(factors.iter().cycle()).map(|(x, factor)| x / 3.0 * factor).collect();
        let scratch = Scratch::new();
        scratch.vector("x.npy", "float16", &x).vector("y.npy", "float16", &y).vector("m.npy", "bool", &mask);
        scratch.json("compare y.npy --formula x/3 --input x=x.npy --mask m.npy").expect(outcome);
    }
}

#[test]
fn a_value_that_is_read_at_a_tied_index_may_be_either() {
    let (formula, x) = ("np.arange(10,15)[np.argmax(x,keepdims=True)]", ("float32", &[3.0, 7.0, 7.0, 1.0, 3.0][..]));
    for (y, outcome) in [(11.0, "pass"), (12.0, "pass"), (14.0, "tolerance_exceeded")] {
        judge(formula, x, ("int64", &[y])).expect(outcome);
    }
}

#[test]
fn the_threads_change_no_figure() {
    let scratch = product("float32", DEPTH, |x| x, |x| x);
    let [one, two] =
        [1, 2].map(|threads| scratch.json(&format!("{PRODUCT} --jobs {threads}")).only()["metrics"].clone());
    assert!(one == two && one["typical_error_ratio"].as_f64() > Some(0.01), "{one} {two}");
}
