//! `eval`, and `compare` with a formula in place of a golden.

use std::fs;

use serde_json::json;

use crate::support::*;

fn with_inputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.tensor("a.npy", "float16", &[2, 2], &VALUES).tensor(
        "b.npy",
        "float32",
        &[2, 3],
        &[1.0, 0.0, 0.5, 0.0, 1.0, 0.25],
    );
    scratch
}

#[test]
fn each_of_our_specs_gives_its_stored_goldens() {
    let scratch = Scratch::with_samples();
    let mut operators = 0;
    for operator in fs::read_dir(scratch.path("golden")).unwrap().map(|entry| entry.unwrap().file_name()) {
        let operator = operator.to_str().unwrap();
        for case in fs::read_dir(scratch.path("golden").join(operator)).unwrap() {
            let folder = format!("golden/{operator}/{}", case.unwrap().file_name().to_str().unwrap());
            let case: serde_json::Value = serde_yaml::from_str(&scratch.read(&format!("{folder}/case.yaml"))).unwrap();
            let entries = |key: &str| case[key].as_object().cloned().unwrap_or_default().into_iter();
            let dtypes =
                entries("inputs").map(|(name, input)| format!(" --input-dtype {name}={}", text_of(&input["dtype"])));
            let flags: String =
                dtypes.chain(entries("attrs").map(|(name, value)| format!(" --attr {name}={value}"))).collect();
            scratch
                .run(&format!("eval specs/{operator}.yaml --inputs {folder}/inputs -o made/{folder}{flags}"))
                .exits(0);
            // The stored goldens were rounded to float32.
            let report = scratch.json(&format!("compare {folder} made/{folder} --rtol 1e-7 --atol 1e-12"));
            assert!(
                report["verdict"] == "pass" && report["summary"]["pass"].as_u64() > Some(0),
                "{folder}: {}",
                *report
            );
        }
        operators += 1;
    }
    assert_eq!(operators, fs::read_dir(scratch.path("specs")).unwrap().count());
}

#[test]
fn a_result_is_the_true_value_unless_it_is_rounded() {
    let scratch = Scratch::new();
    scratch.vector("x.npy", "float16", &vec![0.5; 16385]).tensor("true.npy", "float64", &[], &[8192.5]);
    scratch
        .json("eval --formula x.sum() --input x=x.npy -o y.npy")
        .has(json!({"name": "y", "dtype": "float64", "shape": []}));
    scratch.json("compare y.npy true.npy --standard binary_equal").expect("pass");
    scratch.json("eval --formula x.sum() --input x=x.npy -o y.npy --round").has(json!({"dtype": "float16"}));
}

#[test]
fn a_formula_stands_in_for_the_golden() {
    let scratch = with_inputs();
    scratch.tensor("c.npy", "float32", &[2, 3], &[1.0, 2.0, 1.0, 3.0, 4.0, 2.5]);
    let compare =
        |formula: &str| scratch.json(&format!("compare c.npy --formula {formula} --input a=a.npy --input b=b.npy"));
    compare("a@b").expect("pass").has(json!({"standard": "derived", "compared": 6}));
    compare("a.T@b").expect("tolerance_exceeded");
    compare("(a@b).T").expect("shape_mismatch");
}

#[test]
fn what_cannot_run_is_refused_by_name_and_writes_nothing() {
    let scratch = with_inputs();
    for (formula, rule, words) in [
        ("b@a", "bad_formula", "[2, 3]"),
        ("np.linalg.svd(a)", "bad_formula", "svd"),
        ("np.sum(a,out=b)", "bad_formula", "out"),
        ("a*np.random.rand()", "bad_formula", "random"),
        ("np.load('a.npy')", "bad_formula", "load"),
        ("open('a.npy')", "bad_formula", "open"),
        ("a.__class__", "bad_formula", "__class__"),
        ("a+c", "bad_formula", "`c`"),
        ("l=[1,2];l[l]=3;l", "bad_formula", "integer"),
        ("np.arange(-2.5,3,1,dtype=int)", "bad_formula", "fractional"),
        ("np.ones((10**6,10**6))", "limit_exceeded", "--memory"),
        ("sum(range(10**12))", "limit_exceeded", "steps"),
    ] {
        scratch
            .json(&format!("eval --formula {formula} --input a=a.npy --input b=b.npy -o y.npy"))
            .stopped_by(rule)
            .says(words);
        assert!(!scratch.path("y.npy").exists());
    }
    scratch.json("eval --formula a+1 --input a=a.npy -o a.npy").stopped_by("bad_usage");
}

#[test]
fn a_formula_that_disagrees_with_its_shape_rule_is_a_bad_spec() {
    let scratch = with_inputs();
    scratch
        .write("s.yaml", "inputs: [{name: b}]\noutputs: [{name: y, shape_rule: y.shape = b.shape}]\nformula: y = b.T");
    scratch.json("eval s.yaml --input b=b.npy -o made").stopped_by("bad_spec").says("[3, 2]").says("[2, 3]");
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let scratch = Scratch::new();
    let formula = "x=np.sin(np.arange(300*700)).reshape(300,700);(x@x.T).cumsum(0)+x.var()";
    for jobs in [1, 3] {
        scratch.run(&format!("eval --formula {formula} -j {jobs} -o {jobs}.npy")).exits(0);
    }
    assert_eq!(fs::read(scratch.path("1.npy")).unwrap(), fs::read(scratch.path("3.npy")).unwrap());
}

#[test]
fn two_files_of_one_input_are_no_list() {
    let scratch = Scratch::new();
    scratch.vector("in/x.npy", "float32", &[1.0]).write("in/x.json", "[1.0]");
    scratch.json("eval --formula np.sum(x) --inputs in").stopped_by("duplicate_tensor");
}

#[test]
fn corners_of_numpy_give_numpys_values() {
    let scratch = Scratch::new();
    scratch.vector("x.npy", "float32", &[f64::from(0.1f32), 1.0]);
    for (formula, expected) in [
        ("x>0.1", &[0.0, 1.0][..]),
        ("x==0.1", &[1.0, 0.0]),
        ("0.1>=x", &[1.0, 0.0]),
        ("x/3==1/3", &[0.0, 1.0]),
        ("np.equal(np.array([1,2,3]),2,dtype=bool)", &[0.0, 1.0, 0.0]),
        ("np.array([1,2].copy()+[3])", &[1.0, 2.0, 3.0]),
        ("np.abs(np.array([1+1j])/np.inf)", &[0.0]),
        ("y=np.zeros(2);i=np.array([0,0,1]);np.add.at(y,i,1)", &[2.0, 1.0]),
    ] {
        scratch.run(&format!("eval --formula {formula} --input x=x.npy -o y.npy")).exits(0);
        scratch.vector("expected.npy", "float64", expected).json("compare expected.npy y.npy").expect("pass");
    }
}

#[test]
fn a_specs_formula_gets_none_for_a_default_of_none_and_loses_no_line() {
    let scratch = with_inputs();
    let spec = "inputs: [{name: b}]\nattributes: [{name: negates, type: bool, default: None}]\noutputs: [{name: y}]\nformula: ";
    scratch.write("s.yaml", format!("{spec}y = -b if negates else b"));
    std::fs::copy(scratch.path("b.npy"), scratch.path("y.npy")).unwrap();
    scratch.json("compare y.npy --spec s.yaml --input b=b.npy").expect("pass");
    scratch.write("s.yaml", format!("{spec}y = b * 2; np.maximum(y, 1)"));
    scratch.json("eval s.yaml --input b=b.npy").stopped_by("bad_formula").says("last line");
}

/// Each row is a formula, and a list of the values that numpy 2 with ml_dtypes gives for it.
#[track_caller]
fn check_values(rows: &[(&str, &str)]) {
    let scratch = Scratch::new();
    scratch.vector("x.npy", "float32", &[f64::from(0.3f32), -6.0]).vector("h.npy", "float16", &[400.0, 0.5]);
    for (formula, expected) in rows {
        let check = format!(
            "{formula}\nfound = np.array(y, float).ravel().tolist()\nexpected = {expected}\n\
            assert len(found) == len(expected)\n\
            assert all(a == b or a != a and b != b for a, b in zip(found, expected))\ny"
        );
        Run::of(scratch.command("eval --input x=x.npy --input h=h.npy --formula").arg(check)).exits(0);
    }
}

#[test]
fn a_comparison_sees_the_values_that_the_dtype_holds() {
    check_values(&[
        ("y = x <= np.float32(0.3)", "[1, 1]"),
        ("y = x == np.full_like(x, 0.3)", "[1, 0]"),
        ("y = x == np.float64(0.3)", "[0, 0]"),
        ("y = np.maximum(x, 0.3) == x[0]", "[1, 1]"),
        ("y = x + 0j == np.complex64(0.3)", "[1, 0]"),
        ("y = h + 0.1 == h", "[1, 0]"),
        ("y = h * 8 == 3201", "[1, 0]"),
        ("y = np.isin(x, np.array([0.3, 2], np.float32))", "[1, 0]"),
        ("y = np.isin(x, [0.3, -6], invert=True)", "[1, 0]"),
        ("y = [np.searchsorted(x[::-1], v, 'right') for v in (np.float32(0.3), 0.3)]", "[2, 1]"),
        ("y = len(np.unique(np.maximum(x, 0.3)))", "[1]"),
        ("y = np.array([2**24 + 1]).astype(np.float32).astype(int)", "[2**24]"),
        ("w = np.array([1 + 2**-30])\ny = w - w.astype(np.float32)", "[2**-30]"),
    ]);
}

#[test]
fn a_test_for_infinity_sees_an_overflow_of_the_dtype() {
    check_values(&[
        ("y = np.isinf(h * h)", "[1, 0]"),
        ("y = np.nan_to_num(-h * h)", "[-65504, -0.25]"),
        ("y = np.isfinite((h * h).astype(np.float32))", "[0, 1]"),
        ("s = np.square(h)\ny = np.isnan(s - s)", "[1, 0]"),
        ("y = np.isneginf(x * 1e38 / 1e38)", "[0, 1]"),
        ("t = x.copy()\nt *= 1e38\ny = np.isinf(t / 8)", "[0, 1]"),
        ("y = math.isinf(h @ h)", "[1]"),
        // With nothing to look for an overflow, the result is the true one.
        ("y = np.nan_to_num(h) * h / h", "[400, 0.5]"),
    ]);
}

#[test]
fn derived_allows_a_wider_comparison_only_of_what_a_kernel_may_keep_wide() {
    let scratch = Scratch::new();
    // Each test is true of the second element at any precision, so an output of zeros could not pass.
    scratch.vector("x.npy", "float32", &[f64::from(0.3f32); 2]).vector("h.npy", "float16", &[400.0, f64::INFINITY]);
    scratch.vector("no.npy", "int8", &[0.0, 1.0]).vector("yes.npy", "int8", &[1.0, 1.0]);
    for (test, for_no) in
        [("x==np.float32(0.3)", "tolerance_exceeded"), ("np.isinf(h*h)", "tolerance_exceeded"), ("h+0.1==h", "pass")]
    {
        let line = format!("compare --formula ({test}).astype(np.int8) --input x=x.npy --input h=h.npy");
        scratch.expect_each(&line, &[("yes.npy", "pass"), ("no.npy", for_no)]);
    }
}

#[test]
fn a_loop_sees_what_its_body_writes() {
    check_values(&[
        ("y = np.ones(4)\nat = 0\nfor v in y[:3]:\n    at += 1\n    y[at] = 2 * v", "[1, 2, 4, 8]"),
        ("y = [1, 1, 1]\nfor at, v in zip(range(1, -1, -1), reversed(y)):\n    y[at] += v", "[3, 2, 1]"),
        ("y = [5]\nfor v in y:\n    if v > 3:\n        y.append(v - 1)", "[5, 4, 3]"),
        ("y = [1, 0, 0]\nz = [y.append(v) for at, v in enumerate(y, 1) if at in (1, 4)]", "[1, 0, 0, 1, 1]"),
        ("pairs = enumerate([7, 8, 9])\nfor pair in pairs:\n    break\ny = list(pairs)", "[1, 8, 2, 9]"),
    ]);
    let scratch = Scratch::new();
    for (formula, rule) in [
        ("a = [1, 2]\nfor i, v in enumerate(t for t in a):\n    a[1] = 5\na", "bad_formula"),
        ("k = 1\ng = (k for t in [1])\nk = 2\nsum(g)", "bad_formula"),
        ("a = [1]\nfor v in a:\n    a.append(v)\na", "limit_exceeded"),
    ] {
        Run::of(scratch.command("eval --format json --formula").arg(formula)).report().stopped_by(rule);
    }
}

#[test]
fn narrow_types_cast_and_multiply_as_in_ml_dtypes() {
    check_values(&[
        ("y = np.array([9, -np.inf, 2.4]).astype(np.float4_e2m1) + 0", "[6, -6, 2]"),
        ("y = np.zeros(2, np.float6_e3m2)\ny[:] = h", "[28, 0.5]"),
        ("y = np.array([np.inf, 1]).astype(np.float8_e4m3fn) + 0", "[np.nan, 1]"),
        ("q = np.array([5, 6], np.int4)\ny = [q @ q, q.dot(q), np.einsum('i,i', q, q), q.sum()]", "[61, -3, 61, -5]"),
        ("y = np.isinf(np.float8_e8m0(2**40) * x.astype(np.float8_e4m3fn))", "[0, 0]"),
        ("y = np.array([-2], np.int4) * np.array([200], np.uint8)", "[-400]"),
        ("b = x.astype(np.bfloat16)\ny = [(b @ b).itemsize, b.dot(b).itemsize, (h @ h).itemsize]", "[4, 2, 2]"),
    ]);
    let scratch = Scratch::new();
    scratch.run("eval --formula np.array([50,1.25]).astype(np.float4_e2m1) -o y.npy").exits(0);
    scratch.vector("g.npy", "float64", &[6.0, 1.25]).json("compare y.npy g.npy --standard binary_equal").expect("pass");
}

#[test]
fn bits_exponents_grids_and_diagonals_are_numpys() {
    check_values(&[
        ("y = x.view(np.uint32)", "[0x3e99999a, 0xc0c00000]"),
        ("y = (x * 2).view(np.uint16)", "[0x999a, 0x3f19, 0, 0xc140]"),
        ("y = h.view(np.int32)", "[0x38005e40]"),
        ("y = (x.view(np.int32) & -65536).view(np.float32)", "[0.298828125, -6]"),
        ("y = np.frexp(h)", "[0.78125, 0.5, 9, 0]"),
        ("y = np.ldexp(h, [-4, 3])", "[25, 4]"),
        ("y = np.meshgrid([1, 2, 3], [4, 5])", "[1, 2, 3, 1, 2, 3, 4, 4, 4, 5, 5, 5]"),
        ("y = np.meshgrid([1, 2, 3], [4, 5], indexing='ij', sparse=True)[0].shape", "[3, 1]"),
        ("y = [np.partition([9, 2, 7, 4], -2)[-2], np.argpartition([9, 2, 7, 4], 1)[1]]", "[7, 3]"),
        ("y = np.tri(2, 3, 1)", "[1, 1, 0, 1, 1, 1]"),
        ("y = np.diag(h, -1)", "[0, 0, 0, 400, 0, 0, 0, 0.5, 0]"),
        ("y = np.diag(np.arange(6).reshape(2, 3), 1)", "[1, 5]"),
    ]);
    let scratch = with_inputs();
    for (formula, words) in [
        ("b.view(np.int64)", "last axis"),
        ("c=b.view(np.int32);c[0]=1;b", "share its memory"),
        ("np.array([0x7f800001],np.int32).view(np.float32).view(np.int32)", "payload"),
        ("np.ldexp(b,0.5)", "integer"),
        ("np.partition(b,3)", "3"),
        ("np.diag(b[None])", "two axes"),
    ] {
        scratch.json(&format!("eval --formula {formula} --input b=b.npy")).stopped_by("bad_formula").says(words);
    }
}
