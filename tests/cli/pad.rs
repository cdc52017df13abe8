//! `pad`.

use serde_json::{Value, json};

use crate::support::Scratch;

#[test]
fn lists_are_padded_at_the_end_of_every_axis() {
    for (lists, flags, dtype, padded) in [
        ("[[7], [8, 9, 5], []]", "", "int64", json!([[7, 0, 0], [8, 9, 5], [0, 0, 0]])),
        ("[[[4]], [[], [5, 6]]]", "--pad-value -1", "int64", json!([[[4, -1], [-1, -1]], [[-1, -1], [5, 6]]])),
        ("[[1], [2, 3.0]]", "", "float64", json!([[1.0, 0.0], [2.0, 3.0]])),
        ("[[1], []]", "--pad-value 0.5", "float64", json!([[1.0], [0.5]])),
        ("[[false], []]", "--pad-value 1", "bool", json!([[false], [true]])),
        ("[[true], []]", "--pad-value 2", "int64", json!([[1], [2]])),
        ("[[127], []]", "--dtype int8", "int8", json!([[127], [0]])),
        ("[[9007199254740993], []]", "", "int64", json!([[9_007_199_254_740_993u64], [0]])),
    ] {
        let scratch = Scratch::new();
        let printed = scratch.write("in.json", lists).run(&format!("pad in.json {flags}")).exits(0).stdout;
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), padded, "{lists}");
        scratch.json(&format!("pad in.json {flags}")).has(json!({"dtype": dtype}));
    }
}

#[test]
fn the_array_the_mask_and_the_lengths_are_written() {
    let scratch = Scratch::new();
    scratch.write("in.json", "[[1.5], [], [2, 3]]");
    scratch.run("pad in.json -o o/x.npy --dtype float16 --mask-out o/mask.npy --lengths-out o/lengths.npy").exits(0);
    scratch.tensor("g/x.npy", "float16", &[3, 2], &[1.5, 0.0, 0.0, 0.0, 2.0, 3.0]);
    scratch.tensor("g/mask.npy", "bool", &[3, 2], &[1.0, 0.0, 0.0, 0.0, 1.0, 1.0]);
    scratch.vector("g/lengths.npy", "int64", &[1.0, 0.0, 2.0]);
    let report = scratch.json("compare o g --standard exact");
    assert_eq!(report.expect("pass pass pass").column("dtype"), "int64 bool float16");
}

#[test]
fn a_refusal_gives_the_place_and_leaves_the_old_file() {
    for (lists, flags, words) in [
        ("[[1], [2, \"3\"]]", "", "[1][1]"),
        ("[[1], [], [null]]", "", "[2][0]"),
        ("[[1], [[2]]]", "", "[1][0]"),
        ("[[1], [128]]", "--dtype int8", "128"),
        ("[[0.25], []]", "--dtype int32", "0.25"),
        ("[[1], []]", "--dtype uint8 --pad-value -1", "-1"),
        ("[[1], []]", "--mask-out in.json/mask.npy", "mask.npy"),
    ] {
        let scratch = Scratch::new();
        let report =
            scratch.write("in.json", lists).write("out.npy", "old").json(&format!("pad in.json -o out.npy {flags}"));
        assert_eq!(report.says(words)["verdict"], "error");
        assert_eq!(scratch.read("out.npy"), "old");
        assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2);
    }
}
