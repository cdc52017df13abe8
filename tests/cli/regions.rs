//! Valid regions, and what may lie outside them.

use serde_json::json;

use crate::support::{INF, NAN, Scratch, compare, slightly_off, text_of};

const VALUES: [f64; 9] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];

/// Ways to give a region of a [3, 3] output, and the positions that each leaves valid.
const REGIONS: [(&str, &[usize]); 7] = [
    ("ragged.json", &[0, 1, 6]),
    ("g.npy --lengths 2,0,1", &[0, 1, 6]),
    ("g.npy --lengths lengths.npy", &[0, 1, 2, 3]),
    ("g.npy --mask columns.npy", &[0, 2, 3, 5, 6, 8]),
    ("g.npy --mask rows.npy", &[3, 4, 5]),
    ("g.npy --mask columns.npy --lengths 2,0,3", &[0, 6, 8]),
    ("corner.npy --prefix", &[0, 1, 3, 4]),
];

fn with_goldens() -> Scratch {
    let scratch = Scratch::new();
    scratch.tensor("g.npy", "float32", &[3, 3], &VALUES).write("ragged.json", "[[1.0, 2.0], [], [7.0]]");
    scratch.vector("lengths.npy", "int32", &[3.0, 1.0, 0.0]).vector("columns.npy", "bool", &[1.0, 0.0, 1.0]);
    scratch.tensor("rows.npy", "bool", &[3, 1], &[0.0, 1.0, 0.0]);
    scratch.tensor("corner.npy", "float32", &[2, 2], &[1.0, 2.0, 4.0, 5.0]);
    scratch
}

#[test]
fn exactly_the_valid_positions_are_compared() {
    let scratch = with_goldens();
    scratch.tensor("a.npy", "float32", &[3, 3], &[-1.0; 9]);
    for (golden, valid) in REGIONS {
        let report = scratch.json(&format!("compare a.npy {golden}"));
        report.expect("tolerance_exceeded").has(json!({"compared": valid.len(), "masked": 9 - valid.len()}));
        let found: Vec<_> = report.only()["worst"].as_array().unwrap().iter().map(|worst| &worst["index"]).collect();
        let expected: Vec<_> = valid.iter().rev().map(|at| [at / 3, at % 3]).collect();
        assert_eq!(json!(found), json!(expected), "{golden}");
    }
}

#[test]
fn padding_is_held_to_what_was_asked() {
    let scratch = with_goldens();
    for (golden, valid) in REGIONS {
        for (filler, padding, outcome) in [
            (NAN, "ignore", "pass"),
            (1e30, "finite", "pass"),
            (NAN, "finite", "padding_violated"),
            (-INF, "finite", "padding_violated"),
            (-2.0, "-2", "pass"),
            (1e-30, "0", "padding_violated"),
        ] {
            let values: Vec<f64> = (0..9).map(|at| if valid.contains(&at) { VALUES[at] } else { filler }).collect();
            scratch.tensor("a.npy", "float32", &[3, 3], &values);
            scratch.json(&format!("compare a.npy {golden} --padding={padding}")).expect(outcome);
        }
    }
}

#[test]
fn every_standard_honours_a_region_of_long_rows() {
    let (scratch, lengths) = (Scratch::new(), [5000, 0, 2049, 17]);
    for dtype in ["float16", "int8"] {
        let filler = if dtype == "int8" { 99.0 } else { NAN };
        let mut values: Vec<f64> =
            (0..20_000).map(|at| if at % 5000 < lengths[at / 5000] { 1.0 } else { filler }).collect();
        scratch.tensor("right.npy", dtype, &[4, 5000], &values).tensor("g.npy", dtype, &[4, 5000], &[1.0; 20_000]);
        values[10_000 + 2048] = -100.0;
        scratch.tensor("wrong.npy", dtype, &[4, 5000], &values);
        let standards = match dtype {
            "int8" => "quant,requant,exact",
            _ => "allclose,isclose --ptol 0,exact,stat_rel_err,mixed,cosine,ulp,cross_check --third-party g.npy",
        };
        for standard in standards.split(',') {
            for (file, outcome) in [("right.npy", "pass"), ("wrong.npy", "tolerance_exceeded")] {
                scratch
                    .json(&format!("compare {file} g.npy --lengths 5000,0,2049,17 --standard {standard}"))
                    .expect(outcome)
                    .has(json!({"compared": 7066, "masked": 12_934}));
            }
        }
    }
}

#[test]
fn an_output_never_chooses_its_region() {
    let scratch = with_goldens();
    scratch.write("same.json", "[[1.0, 2.0], [], [7.0]]").write("short.json", "[[1.0, 2.0], [], []]");
    scratch.tensor("a.npy", "float32", &[3, 3], &VALUES).tensor("narrow.npy", "float32", &[3, 1], &[1.0, 0.0, 7.0]);
    scratch.vector("nothing.npy", "bool", &[0.0; 3]);
    scratch.expect_each(
        "compare",
        &[
            ("same.json ragged.json", "pass"),
            ("short.json ragged.json", "shape_mismatch"),
            ("same.json g.npy", "shape_mismatch"),
            ("same.json g.npy --lengths 2,0,1", "pass"),
            ("same.json g.npy --lengths 2,1,1", "shape_mismatch"),
            ("narrow.npy ragged.json", "shape_mismatch"),
            ("a.npy corner.npy", "shape_mismatch"),
            ("corner.npy g.npy --prefix", "shape_mismatch"),
            ("a.npy g.npy --mask nothing.npy", "nothing_compared"),
            ("a.npy g.npy --lengths 0,0,0", "nothing_compared"),
        ],
    );
    for flags in ["--lengths 1,1", "--lengths 1,4,1", "--mask corner.npy"] {
        let report = scratch.json(&format!("compare a.npy g.npy {flags}"));
        assert_ne!(text_of(&report["verdict"]), "pass", "{flags}");
    }
}

#[test]
fn padding_is_wrong_on_either_side_of_its_value() {
    for (padding, outcome) in [(-1.0, "padding_violated"), (0.0, "pass"), (1.0, "padding_violated")] {
        let scratch = Scratch::new();
        scratch.vector("o.npy", "float32", &[5.0, padding]).vector("g.npy", "float32", &[5.0]);
        scratch.json("compare o.npy g.npy --prefix --padding 0").expect(outcome);
    }
}

#[test]
fn padding_is_checked_exactly_in_every_kind_of_dtype() {
    for (dtype, actual, golden, padding, outcome) in [
        ("float32", &[5.0, NAN][..], &[5.0][..], "nan", "pass"),
        ("float32", &[5.0, INF], &[5.0], "nan", "padding_violated"),
        ("complex64", &[5.0, 0.0, 0.0, 0.0], &[5.0, 0.0], "0", "pass"),
        ("complex64", &[5.0, 0.0, 0.0, 1.0], &[5.0, 0.0], "0", "padding_violated"),
        ("int64", &[5.0, 9007199254740992.0], &[5.0], "9007199254740992", "pass"),
        ("int64", &[5.0, 9007199254740992.0], &[5.0], "9007199254740993", "padding_violated"),
    ] {
        compare(&format!("--prefix --padding {padding}"), (dtype, actual), (dtype, golden)).expect(outcome);
    }
}

#[test]
fn any_value_but_zero_in_a_mask_is_true() {
    let scratch = Scratch::new();
    scratch.write("o.json", "[1, 9]").write("g.json", "[1, 2]");
    for (dtype, value) in [("uint8", 255.0), ("int8", -1.0), ("int32", -1.0), ("float32", 0.5)] {
        scratch
            .vector("m.npy", dtype, &[1.0, value])
            .json("compare o.json g.json --mask m.npy")
            .expect("tolerance_exceeded");
    }
}

#[test]
fn a_share_of_mismatches_is_of_the_compared_elements() {
    let scratch = Scratch::new();
    scratch.write("o.json", "[1.0, 9, 0, 0, 0, 0, 0, 0]").write("g.json", "[1.0, 2]");
    scratch.expect_each("compare o.json g.json --prefix --ptol", &[("0.5", "pass"), ("0.4", "tolerance_exceeded")]);
}

#[test]
fn a_mask_that_is_added_to_scores_is_refused() {
    let scratch = slightly_off();
    for (dropped, outcome) in [(f64::NEG_INFINITY, "bad_usage"), (-1e4, "bad_usage"), (1.0, "tolerance_exceeded")] {
        scratch.vector("m.npy", "float32", &[0.0, dropped]).json("compare o g --mask m.npy").expect(outcome);
    }
    scratch.write("m.json", "[0, -50]").json("compare o g --mask m.json").expect("bad_usage");
    scratch.write("m.json", "[0, -1]").json("compare o g --mask m.json").expect("tolerance_exceeded");
}

#[test]
fn extra_items_in_lists_are_padding_only_on_request() {
    let scratch = Scratch::new();
    scratch.write("o.json", "[[1, 2], [3, 0]]").write("g.json", "[[1, 2], [3]]");
    scratch
        .expect_each("compare o.json g.json", &[("", "shape_mismatch"), ("--prefix", "pass"), ("--padding 0", "pass")]);
}
