//! Which standard applies, with which parameters.

use serde_json::json;

use crate::support::{NAN, Report, Scratch, VALUES, compare, slightly_off};

/// Compares an output `y` with itself, under a spec with this `numerical_tolerance`.
#[track_caller]
fn resolve(tolerance: &str, dtype: &str, flags: &str) -> Report {
    let scratch = Scratch::new();
    scratch.vector("y.npy", dtype, &[1.0, 2.0]).vector("g.npy", dtype, &[1.0, 2.0]);
    scratch.write("s.yaml", format!("outputs: [{{name: y}}]\nnumerical_tolerance: {tolerance}\n"));
    scratch.json(&format!("compare y.npy g.npy --tol s.yaml {flags}"))
}

#[track_caller]
fn resolve_entry(entry: &str, flags: &str) -> Report {
    resolve(&format!("{{per_dtype: {{float32: {entry}}}}}"), "float32", flags)
}

#[test]
fn flags_outrank_per_output_then_preset_then_per_dtype() {
    let per_dtype = "{per_dtype: {float32: {standard: cosine}}}";
    let both = "{per_dtype: {float32: {standard: cosine}}, per_output: {y: {standard: ulp}}}";
    for (tolerance, flags, standard, source) in [
        (both, "--preset cann --standard isclose", "isclose", "flags"),
        (both, "--preset cann", "ulp", "s.yaml:2"),
        (per_dtype, "--preset cann", "mix_tolerance", "cann"),
        (per_dtype, "", "cosine", "s.yaml:2"),
    ] {
        let report = resolve(tolerance, "float32", flags);
        report.expect("pass").has(json!({"standard": standard}));
        assert!(report.column("tolerance_source").contains(source), "{}", *report);
    }
}

#[test]
fn a_metric_names_a_standard() {
    for (keys, standard, params) in [
        ("note: by eye", "allclose", json!({"rtol": 0.03, "atol": 0.2, "ptol": 0})),
        ("metric: max_relative", "allclose", json!({"rtol": 0.03, "atol": 0.2, "ptol": 0})),
        ("metric: max_absolute", "allclose", json!({"rtol": 0, "atol": 0.2, "ptol": 0})),
        ("metric: mean_relative", "stat_rel_err", json!({"threshold": 0.03, "max_threshold": 0.3})),
        (
            "metric: mean_relative, max_relative_rtol: 0.07",
            "stat_rel_err",
            json!({"threshold": 0.03, "max_threshold": 0.07}),
        ),
        ("metric: cosine_similarity", "cosine", json!({"rtol": 0.03})),
        ("metric: bitwise_equal", "binary_equal", json!({})),
        ("metric: max_relative, standard: ulp", "ulp", json!({"max_ulp": 1, "ptol": 0})),
    ] {
        resolve_entry(&format!("{{rtol: 0.03, atol: 0.2, {keys}}}"), "")
            .expect("pass")
            .has(json!({"standard": standard, "params": params}));
    }
}

#[test]
fn flags_adjust_the_resolved_standard() {
    for (entry, flags, standard, params) in [
        ("{rtol: 0.03, atol: 0.2}", "--atol 0.5", "allclose", json!({"rtol": 0.03, "atol": 0.5, "ptol": 0})),
        ("{standard: ulp, max_ulp: 4}", "--ptol 0.1", "ulp", json!({"max_ulp": 4, "ptol": 0.1})),
        ("{standard: ulp, max_ulp: 4}", "--standard ulp", "ulp", json!({"max_ulp": 4, "ptol": 0})),
        ("{standard: ulp, max_ulp: 4}", "--rtol 0.1", "allclose", json!({"rtol": 0.1, "atol": 1e-5, "ptol": 0})),
        ("{rtol: 0.3, atol: 0.2}", "--standard cosine", "cosine", json!({"rtol": 0.01})),
    ] {
        resolve_entry(entry, flags).expect("pass").has(json!({"standard": standard, "params": params}));
    }
}

#[test]
fn standards_have_aliases_in_any_case() {
    for (aliases, standard) in [
        ("close IsClose", "isclose"),
        ("bin binary EXACT", "binary_equal"),
        ("mixed", "mix_tolerance"),
        ("cosine_similarity", "cosine"),
        ("re_quantize", "requant"),
    ] {
        for alias in aliases.split(' ') {
            resolve_entry("{rtol: 0}", &format!("--standard {alias}")).has(json!({"standard": standard}));
        }
    }
}

#[test]
fn presets_choose_by_dtype() {
    let dtypes = ["float16", "bfloat16", "float32", "float64", "complex64", "float8_e4m3fn", "float8_e5m2", "int8"];
    let scratch = Scratch::new();
    for (number, dtype) in dtypes.iter().enumerate() {
        scratch.vector(format!("out/t{number}_{dtype}.npy"), dtype, &[1.0, 2.0]);
        scratch.vector(format!("golden/t{number}_{dtype}.npy"), dtype, &[1.0, 2.0]);
    }
    for (preset, wide, complex, narrow, figures) in [
        ("default", "allclose", "allclose", "requant", None),
        ("cann", "mix_tolerance", "isclose", "mix_tolerance", None),
        ("torch", "allclose", "allclose", "allclose", None),
        ("numpy-testing", "allclose", "allclose", "allclose", Some(json!({"rtol": 1e-7, "atol": 0.0, "ptol": 0.0}))),
        ("onnx", "allclose", "allclose", "allclose", Some(json!({"rtol": 1e-3, "atol": 1e-7, "ptol": 0.0}))),
    ] {
        let report = scratch.json(&format!("compare out golden --preset {preset}"));
        assert_eq!(
            report.column("standard"),
            [wide, wide, wide, wide, complex, narrow, narrow, "binary_equal"].join(" ")
        );
        if let Some(figures) = figures {
            for output in &report.outputs()[..7] {
                let mut figures = figures.clone();
                if preset == "onnx" && output["dtype"] == "bfloat16" {
                    figures["rtol"] = json!(0.015625);
                }
                assert_eq!(output["params"], figures, "{preset}");
            }
        }
    }
    compare("", ("float8_e5m2", &[1.0]), ("float32", &[1.0]))
        .has(json!({"standard": "requant", "params": {"ptol": 0}}));
    compare("", ("float32", &[NAN, 1.0]), ("float32", &[NAN, 1.0])).expect("pass");
    compare("--preset torch", ("float32", &[NAN, 1.0]), ("float32", &[NAN, 1.0])).expect("nonfinite_mismatch");
}

#[test]
fn a_faulty_entry_is_refused() {
    for (entry, words) in [
        ("{standard: alclose}", "allclose"),
        ("{rtol: 0.1, atol: 0, metric: max_relativ}", "max_relative"),
        ("{standard: ulp, atol: 0.1}", "atol"),
        ("{rtol: -0.1}", "rtol"),
        ("{atol: .nan}", "atol"),
        ("{atol: .inf}", "atol"),
        ("{atol: loose}", "atol"),
        ("{ptol: 1.01}", "ptol"),
        ("{rtoll: 0.1}", "`rtol`"),
        ("{standard: cosine, rtol: 0.5}", "similarity"),
        ("{rtol: 0.999, atol: 0, metric: cosine_similarity}", "similarity"),
        ("{standard: cross_check, level: L3}", "L2"),
        ("{standard: mix_tolerance, required_matched_ratio: 99}", "required_matched_ratio"),
    ] {
        resolve_entry(entry, "").expect("bad_tolerance").says(words);
    }
    resolve_entry("{ptol: 1}", "").expect("pass");
    resolve_entry("{standard: cosine, rtol: 0.49}", "").expect("pass");
    resolve("{per_dtype: {float32: {rtol: 0}}, per_output: {yy: {rtol: 0}}}", "float32", "")
        .stopped_by("bad_tolerance");
}

#[test]
fn faulty_flags_are_refused() {
    for (dtype, flags) in [
        ("float32", "--standard nearly"),
        ("float32", "--preset jax"),
        ("float32", "--rtol=-1"),
        ("float32", "--atol nan"),
        ("float32", "--ptol 2"),
        ("float32", "--param max_ulp=2"),
        ("float32", "--standard exact --ptol 0.1"),
        ("float32", "--standard quant"),
        ("int32", "--standard quant"),
        ("int32", "--standard ulp"),
        ("float64", "--standard cross_check"),
        ("complex64", "--standard mix_tolerance"),
        ("complex64", "--standard requant"),
        ("complex64", "--standard ulp"),
    ] {
        compare(flags, (dtype, &[1.0, 2.0]), (dtype, &[1.0, 2.0])).expect("bad_tolerance");
    }
}

#[test]
fn a_float_needs_an_entry_and_an_integer_does_not() {
    let tolerance = "{per_dtype: {float32: {rtol: 0.5}}}";
    resolve(tolerance, "float16", "").expect("bad_tolerance").says("float16");
    resolve(tolerance, "float16", "--preset onnx").expect("pass");
    resolve(tolerance, "float16", "--rtol 0.1").expect("pass");
    resolve(tolerance, "int32", "").expect("pass").has(json!({"standard": "binary_equal"}));
}

#[test]
fn a_bare_map_of_tolerances_serves_as_per_dtype() {
    let scratch = Scratch::new();
    scratch.vector("a.npy", "float16", &[3.0]).vector("g.npy", "float32", &[2.0]);
    scratch.write("loose.yaml", "tolerance: {fp16: {rtol: 0, atol: 1}, float32: {rtol: 0, atol: 0}}");
    scratch.write("tight.yaml", "tolerance: {fp16: {rtol: 0, atol: 0.9}, float32: {rtol: 0, atol: 9}}");
    scratch.expect_each("compare a.npy g.npy --tol", &[("loose.yaml", "pass"), ("tight.yaml", "tolerance_exceeded")]);
}

#[test]
fn flags_loosen_an_integer_output_only_when_it_is_named() {
    let scratch = Scratch::new();
    for (side, value) in [("out", 5.0), ("golden", 6.0)] {
        scratch.vector(format!("{side}/ids.npy"), "int32", &[value]).vector(
            format!("{side}/w.npy"),
            "float32",
            &[value],
        );
    }
    scratch.expect_each(
        "compare --atol 2",
        &[
            ("out golden", "tolerance_exceeded pass"),
            ("out golden --standard allclose", "tolerance_exceeded pass"),
            ("out golden --output id*", "tolerance_exceeded"),
            ("out golden --output ids", "pass"),
            ("out/ids.npy golden/ids.npy", "pass"),
        ],
    );
}

#[test]
fn a_tolerance_that_was_written_is_never_dropped() {
    let loose = "float32: {rtol: 0.1}";
    for file in [
        "tolerance: {float32: {standard: cosine, min_similarity: 0.9999}}".to_owned(),
        "tolerance: {float32: {metric: cosine_similarity, rtol：0}}".to_owned(),
        format!("numerical_tolerance: {{per_dtype: {{{loose}}}, per_output: {{scael: {{standard: exact}}}}}}"),
        format!("numerical_tolerance: {{per_dtype: {{{loose}, per_output: {{scale: {{standard: exact}}}}}}}}"),
        format!("tolerance: {{{loose}, atol: 0}}"),
        format!("tolerance: {{{loose}}}\nper_output: {{scale: {{standard: exact}}}}"),
    ] {
        slightly_off().write("t.yaml", file).json("compare o g --tol t.yaml").stopped_by("bad_tolerance");
    }
    let noted = "tolerance: {float32: {rtol:\u{a0}0.1, why: sums are long}}";
    slightly_off().write("t.yaml", noted).json("compare o g --tol t.yaml").expect("pass");

    let named = format!("numerical_tolerance: {{per_dtype: {{{loose}}}, per_output: {{scale: {{standard: exact}}}}}}");
    let line = "compare o/scale.npy g/scale.npy --tol t.yaml --output scael";
    slightly_off().write("t.yaml", named).json(line).stopped_by("nothing_to_compare").says("`scale`");

    let both = "tolerance: {float32: {standard: stat_rel_err, metric: mean_relative, rtol: 0.1, atol: 0}}";
    assert_eq!(
        slightly_off().write("t.yaml", both).json("compare o g --tol t.yaml").only()["params"]["threshold"],
        0.1
    );
}

#[test]
fn a_flag_is_checked_even_if_it_reaches_nothing() {
    let scratch = slightly_off();
    scratch.vector("oi/at.npy", "int32", &VALUES).vector("gi/at.npy", "int32", &VALUES);
    scratch.json("compare oi gi --rtol banana").stopped_by("bad_tolerance");
    scratch.json("compare oi gi --param bogus=1").stopped_by("bad_tolerance");
    scratch.json("compare o g --output scale --dtype scael=float16").stopped_by("bad_usage");
    scratch.json("compare o g --rtol 0.1 --padding 0").expect("pass").warns("unused_flag");
    scratch.json("compare oi/at.npy gi/at.npy --prefix --padding 0.5").expect("bad_usage");
    scratch
        .write("ragged.json", "[[1, 2], [3]]")
        .json("compare g/scale.npy ragged.json --lengths 2,2")
        .expect("bad_usage");
}
