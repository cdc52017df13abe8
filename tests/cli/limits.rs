//! Each documented limit, from just within it where that is cheap, and from past it.

use std::fs::File;

use crate::support::{Scratch, npy_bytes};

const SPEC: &str = "outputs:\n  - name: y\n    shape_rule: y.shape = (2,)\n";

fn nested(levels: usize) -> String {
    format!("{}1{}", "[".repeat(levels), "]".repeat(levels))
}

#[test]
fn a_spec_or_case_file_is_bounded_in_size_depth_and_nodes() {
    let filled = |start: &str, size: usize| format!("{start}#{}", "-".repeat(size - start.len() - 1));
    let aliases = |levels: usize| {
        let level = |at: usize| format!("n{at}: &n{at} [{}]\n", vec![format!("*n{}", at - 1); 10].join(", "));
        "n0: &n0 1\n".to_owned() + &(1..=levels).map(level).collect::<String>()
    };
    for start in [SPEC, "attrs: {}\n"] {
        for (text, outcome) in [
            (filled(start, 4 << 20), "pass"),
            (filled(start, (4 << 20) + 1), "limit_exceeded"),
            (format!("{start}note: {}", nested(63)), "pass"),
            (format!("{start}note: {}", nested(65)), "limit_exceeded"),
            (format!("{start}{}", aliases(5)), "pass"),
            (format!("{start}{}", aliases(6)), "limit_exceeded"),
        ] {
            let scratch = Scratch::new();
            scratch.vector("out/op/c/y.npy", "int8", &[1.0, 2.0]).vector("golden/op/c/y.npy", "int8", &[1.0, 2.0]);
            scratch.write("specs/op.yaml", SPEC);
            scratch.write(if start == SPEC { "specs/op.yaml" } else { "golden/op/c/case.yaml" }, text);
            scratch.json("check out").expect(outcome);
        }
    }
}

#[test]
fn a_rule_past_a_limit_fails() {
    let bracketed = |levels| format!("{}2{}", "(".repeat(levels), ")".repeat(levels));
    let loops = |count| format!("sum([sum([1 for j in range({count})]) for i in range({count})])");
    let sum = |terms: usize| format!("sum([{}])", "1,".repeat(terms));
    for (within, past) in [
        (format!("2{}", " ".repeat(60_000)), format!("2{}", " ".repeat(66_000))),
        (sum(1900), sum(2100)),
        (bracketed(90), bracketed(110)),
        (loops(100), loops(1100)),
        ("2 ** 30".to_owned(), "2 ** 300".to_owned()),
    ] {
        let shape = |size: &str| Scratch::new().write("s.yaml", SPEC.replace('2', size)).json("shape s.yaml");
        shape(&within).expect("pass");
        let report = shape(&past);
        assert_eq!(report["verdict"], "fail");
        assert!(matches!(report.faults("error")[..], [id] if id.ends_with("dsl_eval_error")), "{}", *report);
    }
}

#[test]
fn too_many_combinations_of_ranks_ask_for_inputs() {
    let inputs = ["a", "b", "c", "d"].map(|name| format!("  - {{name: {name}, rank_range: [0, 8]}}\n")).concat();
    let rule = "tuple([n + 1 for n in a.shape] + [n + 1 for n in b.shape] + [n + 1 for n in c.shape + d.shape])";
    let scratch = Scratch::new();
    let report =
        scratch.write("s.yaml", format!("inputs:\n{inputs}{}", SPEC.replace("(2,)", rule))).json("shape s.yaml");
    report.expect("pass").has(serde_json::json!({"shape": null, "by_rank": null})).says("--input");
    assert_eq!(report.faults("info").len(), 1);
}

#[test]
fn a_tensor_has_at_most_64_axes() {
    for (rank, outcome) in [(64, "pass"), (65, "limit_exceeded")] {
        let scratch = Scratch::new();
        scratch.write("t.npy", npy_bytes("|i1", &vec![1; rank], &[1])).write("t.json", nested(rank));
        scratch.expect_each("show", &[("t.npy", outcome), ("t.json", outcome)]);
    }
}

#[test]
fn headers_are_bounded() {
    let scratch = Scratch::new();
    for (length, outcome) in [(65_536, "pass"), (65_537, "limit_exceeded")] {
        let fields = "{'descr': '|i1', 'fortran_order': False, 'shape': (1,), }";
        let header = format!("{fields}{}\n", " ".repeat(length - fields.len() - 1));
        scratch.write(
            "t.npy",
            [b"\x93NUMPY\x02\x00", &(length as u32).to_le_bytes()[..], header.as_bytes(), &[1]].concat(),
        );
        scratch.json("show t.npy").expect(outcome);
    }
    scratch.write("t.safetensors", [&100_000_001u64.to_le_bytes()[..], b"{"].concat());
    File::options().write(true).open(scratch.path("t.safetensors")).unwrap().set_len(100_000_100).unwrap();
    scratch.json("show t.safetensors").stopped_by("limit_exceeded");
}

#[test]
fn ragged_lists_are_bounded_in_size_and_once_padded() {
    let scratch = Scratch::new();
    scratch.write("big.json", "[1");
    File::options().write(true).open(scratch.path("big.json")).unwrap().set_len((1 << 30) + 1).unwrap();
    scratch.json("pad big.json").stopped_by("limit_exceeded");
    scratch.write("wide.json", format!("[[{}1]{}]", "1,".repeat(65_535), ",[]".repeat(65_536)));
    scratch.json("pad wide.json -o out.npy").stopped_by("limit_exceeded");
    assert!(!scratch.path("out.npy").exists());
}
