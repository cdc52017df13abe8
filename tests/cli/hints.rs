//! A likely slip is answered with what was probably meant.

use crate::support::{Archive, Scratch, npy};

#[test]
fn a_slip_in_a_flag_names_its_fix() {
    let scratch = Scratch::new();
    scratch.tensor("y.npy", "float32", &[2, 3, 4], &[1.0; 24]).tensor("m.npy", "bool", &[2, 3], &[1.0; 6]);
    scratch.tensor("g.npy", "float32", &[2, 3, 4], &[1.0; 24]);
    for (line, words) in [
        ("compare y.npy g.npy --tol 1e-3", "--rtol 0.001"),
        ("compare y.npy g.npy --mask m.npy", "reshape it to [2, 3, 1]"),
        ("explain max_ulp", "parameter of `ulp`"),
        ("explain max_relative", "selects `allclose`"),
        ("explain bf16", "is a dtype"),
    ] {
        assert_eq!(scratch.json(line).says(words)["verdict"], "error");
    }
}

#[test]
fn a_rule_in_another_dialect_gets_the_spelling_that_works() {
    for (rule, words) in [
        ("y.shape = (cdiv(x.shape[0], 2),)", "math.ceil(a / b)"),
        ("y.shape = torch.broadcast_shapes(x.shape)", "np.broadcast_shapes"),
        ("y.shape = (x.numel(),)", "x.size"),
    ] {
        let spec = format!("inputs: [{{name: x, shape: [N]}}]\noutputs: [{{name: y, shape_rule: '{rule}'}}]");
        assert_eq!(Scratch::new().write("s.yaml", spec).json("shape s.yaml").says(words)["verdict"], "fail");
    }
}

#[test]
fn compare_says_that_it_did_not_read_a_case_file() {
    let scratch = Scratch::new();
    scratch.write("o/y.json", "[1, 0]").write("g/y.json", "[1]").write("g/case.yaml", "outputs: {y: {prefix: true}}");
    assert_eq!(scratch.json("compare o g").expect("shape_mismatch").faults("info"), ["case_file_unread"]);
}

#[test]
fn a_member_is_reported_apart_from_its_file() {
    let scratch = Scratch::new();
    scratch.write("o.npz", Archive::of(&npy("int8", &[1], &[1.0]), false).bytes()).write("y.json", "[1]");
    let fields = serde_json::json!({"file": "o.npz", "member": "y", "golden_file": "y.json", "golden_member": null});
    scratch.json("compare o.npz y.json").has(fields);
}

#[test]
fn completions_offer_standards_presets_and_dtypes() {
    let script = Scratch::new().run("completions bash").exits(0).stdout;
    assert!(["mix_tolerance", "numpy-testing", "hifloat8"].iter().all(|name| script.contains(name)));
}
