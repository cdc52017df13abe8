//! Causes that need a formula, a baseline or a file, and how reports show them.

use crate::support::*;

const SIDE: usize = 12;
const DEPTH: usize = 200;

/// Values that float16 holds exactly.
fn draw(seed: u64, count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f64::from(random.i32(-1024..1024)) / 512.0).collect()
}

/// How a kernel computes `a @ b + bias`.
struct Linear {
    terms: usize,
    bias_factor: f64,
    place_in_b: fn(usize, usize) -> usize,
}

const RIGHT: Linear = Linear { terms: DEPTH, bias_factor: 1.0, place_in_b: |k, column| k * SIDE + column };
const LINEAR: &str = "compare y.npy --formula a@b+bias --inputs in";

impl Linear {
    fn values(&self) -> Vec<f64> {
        let (a, b, bias) = (draw(1, SIDE * DEPTH), draw(2, SIDE * DEPTH), draw(3, SIDE));
        let element = |at: usize| {
            let term = |k: usize| a[at / SIDE * DEPTH + k] * b[(self.place_in_b)(k, at % SIDE)];
            (0..self.terms).map(term).sum::<f64>() + self.bias_factor * bias[at % SIDE]
        };
        (0..SIDE * SIDE).map(element).collect()
    }

    fn files(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.tensor("in/a.npy", "float16", &[SIDE, DEPTH], &draw(1, SIDE * DEPTH));
        scratch.tensor("in/b.npy", "float16", &[DEPTH, SIDE], &draw(2, SIDE * DEPTH));
        scratch.vector("in/bias.npy", "float16", &draw(3, SIDE));
        scratch.tensor("y.npy", "float16", &[SIDE, SIDE], &self.values());
        scratch
    }
}

#[track_caller]
fn first_cause_is(report: &Report, kind: &str, words: &str) {
    let cause = &report.expect("tolerance_exceeded").only()["causes"][0];
    assert!(cause["kind"] == kind && text_of(&cause["message"]).contains(words), "{cause}");
}

#[test]
fn the_formula_proves_what_was_changed() {
    for (kernel, kind, words) in [
        (Linear { terms: 192, ..RIGHT }, "partial_reduction", "over only 0:192 of 200 terms"),
        (Linear { bias_factor: 0.0, ..RIGHT }, "input_changed", "`bias` = 0"),
        (Linear { place_in_b: |k, column| column * DEPTH + k, ..RIGHT }, "input_misread", "`b` read as [12, 200]"),
        (Linear { place_in_b: |k, column| (k ^ 1) * SIDE + column, ..RIGHT }, "input_misread", "each pair swapped"),
        (Linear { place_in_b: |k, column| k / 2 * SIDE + column, ..RIGHT }, "input_misread", "half of each index"),
        (
            Linear { place_in_b: |k, column| (k * 16 + column) % (DEPTH * SIDE), ..RIGHT },
            "input_misread",
            "pitch of 16",
        ),
    ] {
        first_cause_is(&kernel.files().json(LINEAR), kind, words);
    }
}

#[test]
fn a_wrong_constant_is_offered_no_narrower_arithmetic() {
    let x = draw(4, 2000);
    for dtype in ["float32", "bfloat16"] {
        let y: Vec<f64> = x.iter().map(|x| x * (1.0 + (x + 0.06 * x.powi(3)).tanh())).collect();
        let scratch = Scratch::new();
        scratch.vector("x.npy", "float32", &x).vector("y.npy", dtype, &y);
        let report = scratch.json(&format!(
            "compare y.npy --dtype {dtype} --formula (x*(1+np.tanh(x+0.058*x**3))).astype(np.{dtype}) --input x=x.npy"
        ));
        let causes = report.expect("tolerance_exceeded").only()["causes"].to_string();
        assert!(!causes.contains("--param") && !causes.contains("suggested_params"), "{causes}");
    }
}

#[test]
fn a_change_that_leaves_one_element_wrong_proves_nothing() {
    let kernel = Linear { bias_factor: 0.0, ..RIGHT };
    let mut values = kernel.values();
    values[77] += 0.5;
    let report = kernel.files().tensor("y.npy", "float16", &[SIDE, SIDE], &values).json(LINEAR);
    first_cause_is(&report, "axis_offset", "each index of axis 1");
}

#[test]
fn an_output_that_was_not_updated_is_unchanged_from_its_input() {
    let (scratch, state) = (Scratch::new(), draw(4, 500));
    let updated: Vec<f64> = state.iter().enumerate().map(|(at, value)| value + f64::from(at < 384)).collect();
    scratch.vector("state.npy", "float32", &state).vector("y.npy", "float32", &updated);
    let report = scratch.json("compare y.npy --formula state+1 --input state=state.npy");
    first_cause_is(&report, "input_changed", "unchanged from `state`");
}

#[test]
fn a_golden_that_the_formula_contradicts_is_blamed() {
    let scratch = RIGHT.files();
    scratch.tensor("g.npy", "float32", &[SIDE, SIDE], &Linear { bias_factor: 0.0, ..RIGHT }.values());
    let report = scratch.json("compare y.npy g.npy --formula a@b+bias --inputs in --standard allclose");
    first_cause_is(&report, "wrong_golden", "the golden is what is off");
}

#[test]
fn the_flags_that_a_message_offers_make_the_same_command_pass() {
    let scratch = RIGHT.files();
    scratch.tensor("g.npy", "float64", &[SIDE, SIDE], &RIGHT.values());
    for command in ["compare y.npy g.npy", "compare y.npy g.npy --formula a@b+bias --inputs in"] {
        for flags in ["--rtol 1e-5 --atol 0", "--standard ulp --param max_ulp=0.1", "--preset numpy-testing"] {
            let report = scratch.json(&format!("{command} {flags}"));
            first_cause_is(&report, "rounding_noise", "would pass");
            let cause = &report.only()["causes"][0];
            assert!(cause["suggested_params"].is_object(), "{cause}");
            let offer = text_of(&cause["message"]).split('`').nth(1).unwrap();
            scratch.json(&format!("{command} {flags} {offer}")).expect("pass");
        }
    }
}

#[test]
fn no_tolerance_is_offered_against_a_better_baseline() {
    let (scratch, golden, noise) = (Scratch::new(), draw(5, 2000), draw(6, 2000));
    let off_by = |level: f64| golden.iter().zip(&noise).map(|(value, noise)| value + level * noise).collect::<Vec<_>>();
    scratch.vector("g.npy", "float64", &golden).vector("y.npy", "float32", &off_by(2e-5));
    first_cause_is(&scratch.json("compare y.npy g.npy"), "rounding_noise", "would pass");
    let report = scratch.vector("b.npy", "float32", &off_by(1e-7)).json("compare y.npy g.npy --baseline b.npy");
    let causes = report.expect("tolerance_exceeded").only()["causes"].to_string();
    assert!(!causes.contains("rounding_noise") && !causes.contains("suggested_params"), "{causes}");
}

#[test]
fn raw_files_with_no_cause_are_told_to_give_a_shape() {
    let (scratch, golden, bias) = (Scratch::new(), draw(7, 40 * 50), draw(8, 50));
    let biased: Vec<f64> = golden.iter().enumerate().map(|(at, value)| value * (3.0 + bias[at % 50])).collect();
    scratch.raw("y.bin", "float32", &biased).raw("g.bin", "float32", &golden);
    scratch.json("compare y.bin g.bin --dtype float32").says("--shape");
    first_cause_is(&scratch.json("compare y.bin g.bin --dtype float32 --shape 40,50"), "axis_scale", "axis 1");
}

#[test]
fn reports_under_derived_show_the_allowed_error_and_the_share_used() {
    let page_and_text = |scratch: Scratch| {
        let text = scratch.run(&format!("{LINEAR} --report r.html")).stdout;
        [scratch.read("r.html"), text]
    };
    for shown in page_and_text(RIGHT.files()) {
        assert!(shown.contains("derived") && shown.contains("% of tolerance"), "{shown}");
    }
    let kernel = Linear { terms: 192, ..RIGHT };
    let allowed = kernel.files().json(LINEAR).only()["worst"][0]["allowed"].as_f64().unwrap();
    let [page, text] = page_and_text(kernel.files());
    let worst = text.lines().skip_while(|line| !line.ends_with("allowed")).nth(1).unwrap();
    let printed = worst.split(' ').next_back().unwrap();
    assert!((printed.parse::<f64>().unwrap() / allowed - 1.0).abs() < 0.01, "{text}");
    assert!(
        page.contains(">error</td><td class=\"number\">allowed</td>")
            && page.contains(&format!(">{printed}</td></tr>"))
    );
}

#[test]
fn a_bad_head_is_shown_in_the_text_and_in_the_page() {
    let (scratch, golden, shape) = (Scratch::new(), draw(9, 2 * 6 * 640), [2, 6, 20, 32]);
    let out: Vec<f64> = golden.iter().enumerate().map(|(at, value)| value + f64::from(at / 640 % 6 == 4)).collect();
    scratch.tensor("y.npy", "float32", &shape, &out).tensor("g.npy", "float32", &shape, &golden);
    let text = scratch.run("compare y.npy g.npy --report r.html").stdout;
    assert!(text.contains("axis 1  0 to 5  ....#.") && !text.contains("axis 2  "), "{text}");
    let page = scratch.read("r.html");
    assert!(["Mismatches along axis 1", "class=\"legend\"", ">[1, 0, 0, :]<"].iter().all(|part| page.contains(part)));
}

#[test]
fn a_trace_shows_its_first_divergence_and_draws_every_layer() {
    let scratch = Scratch::new();
    for layer in 1..=10 {
        let (golden, unrelated) = (draw(layer, 500), draw(100 + layer, 500));
        let out = if layer < 7 { &golden } else { &unrelated };
        scratch.vector(format!("g/layer{layer}.npy"), "float32", &golden);
        scratch.vector(format!("o/layer{layer}.npy"), "float32", out);
    }
    let text = scratch.run("compare o g --trace --report r.html").stdout;
    assert!(text.contains("first divergence: `layer7`") && text.contains("4  no cause found"), "{text}");
    let page = scratch.read("r.html");
    assert_eq!((page.matches("<circle").count(), page.matches("class=\"first\"><title>layer7").count()), (10, 1));
}

#[test]
fn a_wrong_factor_is_not_excused_as_a_narrow_accumulator() {
    let (scratch, x) = (Scratch::new(), draw(10, 400 * 50));
    let squares: Vec<f64> = x.chunks(50).map(|row| row.iter().map(|value| value * value).sum::<f64>() / 49.0).collect();
    scratch.tensor("x.npy", "float16", &[400, 50], &x).vector("y.npy", "bfloat16", &squares);
    let report =
        scratch.json("compare y.npy --dtype bfloat16 --formula (x*x).mean(-1).astype(np.bfloat16) --input x=x.npy");
    let causes = report.expect("tolerance_exceeded").only()["causes"].to_string();
    assert!(!causes.contains("low_precision") && !causes.contains("suggested_params"), "{causes}");
}

#[test]
fn each_element_of_a_long_row_keeps_its_own_allowance_in_a_diagnosis() {
    // The allowances at the start of a row would excuse every error at its end.
    let x: Vec<f64> =
        draw(11, 4 * 4096).iter().enumerate().map(|(at, x)| x + if at % 4096 < 2048 { 1e8 } else { 3.0 }).collect();
    let y: Vec<f64> = x.iter().map(|&x| if x < 1e6 { 1.5 * x } else { x }).collect();
    let scratch = Scratch::new();
    scratch.tensor("x.npy", "float32", &[4, 4096], &x).tensor("y.npy", "float32", &[4, 4096], &y);
    let report = scratch.json("compare y.npy --formula x*1 --input x=x.npy");
    assert_eq!(report.expect("tolerance_exceeded").only()["causes"][0]["explains"], 4 * 2048);
}
