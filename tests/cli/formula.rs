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
