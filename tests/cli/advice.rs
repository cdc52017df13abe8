//! Every flag or key that a message suggests works when it is pasted.

use crate::support::{Scratch, VALUES, encode, npy_bytes, repository, text_of};

/// What the first suggestion in backticks says, where `start` is how it begins.
fn suggestion(scratch: &Scratch, line: &str, start: &str) -> String {
    fn texts(value: &serde_json::Value) -> Vec<&str> {
        let members = value.as_object().into_iter().flat_map(|fields| fields.values());
        members.chain(value.as_array().into_iter().flatten()).flat_map(texts).chain([text_of(value)]).collect()
    }
    let report = scratch.json(line);
    assert_ne!(report["verdict"], "pass", "{line}");
    let mut quoted = texts(&report).into_iter().flat_map(|text| text.split('`').skip(1).step_by(2));
    quoted
        .find(|text| text.starts_with(start))
        .unwrap_or_else(|| panic!("no advice in {}", *report))
        .replace("DTYPE", "float32")
}

/// Cases of one output `y` that fail, each with a setting that would let it pass.
fn cases() -> Vec<Scratch> {
    let with_output = |file: &str, bytes: Vec<u8>| {
        let scratch = repository("{name: y}", &["y"]);
        scratch.remove("out/op/c/y.npy").write(format!("out/op/c/{file}"), bytes);
        scratch
    };
    let data = encode("float32", &VALUES).1;
    let untyped = with_output("y.bin", data.clone());
    untyped.remove("golden/op/c/y.npy").write("golden/op/c/y.json", "[[1.0, 2.0], [3.0, 4.0]]");
    vec![with_output("y.npy", npy_bytes("<f4", &[3, 2], &[&data[..], &[9; 8]].concat())), untyped, {
        let scratch = with_output("y.npy", npy_bytes("<f4", &[4], &data));
        scratch.write("golden/op/c/y.npy", npy_bytes("<f4", &[1, 4], &data));
        scratch
    }]
}

#[test]
fn advice_on_shapes_and_dtypes_works_in_compare_and_in_check() {
    for scratch in cases() {
        let line = "compare out/op/c golden/op/c";
        scratch.run(&format!("{line} {}", suggestion(&scratch, line, "--"))).exits(0);
        scratch.write("golden/op/c/case.yaml", suggestion(&scratch, "check out", "outputs:")).run("check out").exits(0);
    }
}

#[test]
fn a_tolerance_that_would_pass_does() {
    let mut random = fastrand::Rng::with_seed(5);
    let golden: Vec<f64> = (0..4096).map(|_| (random.f64() - 0.5) * 200.0).collect();
    for (dtype, noise) in [("int8", 0.2), ("float32", 1e-3)] {
        let stored = |value: f64| if dtype == "int8" { value.round() } else { value };
        let out: Vec<f64> = golden.iter().map(|value| stored(value + (random.f64() - 0.5) * noise)).collect();
        let scratch = repository("{name: y}, {name: scale}", &["scale"]);
        scratch.vector("out/op/c/y.npy", dtype, &out);
        scratch.vector("golden/op/c/y.npy", dtype, &golden.iter().map(|&value| stored(value)).collect::<Vec<_>>());
        for line in ["compare out/op/c golden/op/c", "compare out/op/c golden/op/c --standard ulp", "check out"] {
            // An integer among other outputs must be equal bit for bit, and nothing is offered in place of that.
            if dtype == "int8" {
                let text = scratch.run(line).exits(1).stdout;
                assert!(text.contains("binary_equal leaves no room") && !text.contains("would pass"), "{text}");
                continue;
            }
            scratch.run(&format!("{line} {}", suggestion(&scratch, line, "--standard"))).exits(0);
        }
        let line = "compare out/op/c/y.npy golden/op/c/y.npy --standard allclose";
        scratch.run(&format!("{line} {}", suggestion(&scratch, line, "--standard"))).exits(0);
    }
}

#[test]
fn a_standard_for_an_output_that_does_not_exist_is_refused() {
    let scratch = repository("{name: y}", &["y"]);
    for line in ["compare out/op/c golden/op/c", "check out"] {
        scratch.json(&format!("{line} --standard z=binary_equal")).stopped_by("bad_usage");
        assert_eq!(scratch.json(&format!("{line} --standard y=ulp --param max_ulp=2")).column("standard"), "ulp");
    }
}

#[test]
fn a_message_names_what_decided() {
    let scratch = repository("{name: y, dtype_rule: y.dtype = x.dtype, shape_rule: y.shape = x.shape}", &["y"]);
    scratch.remove("out/op/c/y.npy").write("out/op/c/y.bin", [0; 32]);
    scratch.write(
        "specs/op.yaml",
        scratch.read("specs/op.yaml") + "\nattributes: [{name: keep, type: bool, default: false}]",
    );
    scratch.json("check out").expect("unreadable").says("takes 16").says("padded");
    scratch.raw("out/op/c/y.bin", "float32", &VALUES).vector("golden/op/c/y.npy", "float32", &VALUES);
    scratch.write("golden/op/c/case.yaml", "attrs: {keep: true}").json("check out").expect("bad_golden").says("`keep`");

    scratch.vector("o.npy", "float32", &[1.01, 1003.0]).vector("g.npy", "float32", &[1.0, 1000.0]);
    scratch.vector("t_float32.npy", "float32", &[1.0, 1000.0]);
    let report = scratch.json("compare o.npy g.npy --third-party t_float32.npy --standard cross_check");
    assert_eq!(report.says("the floor of").says("rmse_ratio").only()["worst"][0]["index"][0], 0);
}
