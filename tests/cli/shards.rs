//! `--shard` and `merge`.

use crate::support::{Scratch, repository};

fn run_shards(scratch: &Scratch, flags: &str, folder: &str, count: usize) -> String {
    let files = (1..=count).rev().map(|index| {
        let file = format!("{folder}/{index}.json");
        let printed = scratch.json(&format!("check out {flags} --shard {index}/{count} --report {file}"));
        assert_eq!(*scratch.saved(&file), *printed);
        file
    });
    files.collect::<Vec<_>>().join(" ")
}

#[test]
fn merged_shards_are_the_unsharded_report() {
    let scratch = Scratch::with_samples();
    let check = |verdict: &str, counts: &[usize]| {
        let whole = scratch.json("check out");
        assert_eq!(whole["verdict"], verdict);
        for &count in counts {
            let files = run_shards(&scratch, "", "shards", count);
            assert_eq!(scratch.json(&format!("merge {files}")).timeless(), whole.timeless(), "{count} shards");
        }
    };
    // So many that some are empty.
    check("pass", &[1, 20]);
    scratch.copy("tests/samples/faulty", "out").remove("out/add/outer_bf16");
    check("fail", &[3]);
    scratch.remove("specs/top_k.yaml").write("out/softmax/rows_fp16/y.npy", "").vector(
        "out/add/new/c.npy",
        "int8",
        &[1.0],
    );
    check("error", &[4]);
}

#[test]
fn an_empty_shard_passes() {
    let scratch = Scratch::with_samples();
    let shards = [1, 2].map(|index| scratch.json(&format!("check out --filter add/outer_bf16 --shard {index}/2")));
    assert_eq!(shards.each_ref().map(|shard| &shard["verdict"]), ["pass"; 2]);
    assert_eq!(shards[0].outputs().len() + shards[1].outputs().len(), 1);
}

#[test]
fn shards_that_all_compared_nothing_do_not_merge_to_a_pass() {
    let scratch = Scratch::with_samples();
    scratch.remove("out/add/outer_bf16/c.npy").write("out/add/outer_bf16/c.status", "DYN_OFF");
    let files = run_shards(&scratch, "--filter add/outer_bf16", "s", 2);
    scratch.json(&format!("merge {files}")).stopped_by("nothing_compared");
}

#[test]
fn merge_wants_each_shard_of_one_run_exactly_once() {
    let scratch = Scratch::with_samples();
    run_shards(&scratch, "", "s", 2);
    run_shards(&scratch, "", "thirds", 3);
    run_shards(&scratch, "--atol 9", "loose", 2);
    scratch.run("check out --report whole.json").exits(0);
    scratch.run("compare out/add golden/add --report compare.json");
    run_shards(scratch.remove("golden/add").remove("out/add"), "", "fewer", 2);
    let text = scratch.read("s/2.json");
    scratch.write("cut.json", &text[..text.len() / 2]).write("edited.json", text.replacen("\"pass\"", "\"fail\"", 1));
    scratch.run("merge s/1.json s/2.json").exits(0);
    for (others, rule, words) in [
        ("", "bad_shards", "shard 2 of 2"),
        ("s/1.json s/2.json", "bad_shards", "both shard 1"),
        ("thirds/2.json", "bad_shards", "different runs"),
        ("loose/2.json", "bad_shards", "different runs"),
        ("fewer/2.json", "bad_shards", "different runs"),
        ("whole.json", "bad_shards", "whole.json"),
        ("compare.json", "unreadable", "`compare`"),
        ("cut.json", "unreadable", "cut.json"),
        ("edited.json", "unreadable", "does not agree"),
        ("absent.json", "unreadable", "absent.json"),
    ] {
        scratch.json(&format!("merge s/1.json {others}")).stopped_by(rule).says(words);
    }
}

#[test]
fn a_shard_is_counted_from_one() {
    let rows = ["0/2", "3/2", "1/0", "2"].map(|shard| (shard, "bad_usage"));
    Scratch::with_samples().expect_each("check out --shard", &rows);
}

#[test]
fn shards_judged_under_different_specs_do_not_merge() {
    let scratch = repository("{name: y}", &["y"]);
    scratch.run("check out --shard 1/2 --report 1.json").exits(0);
    scratch.write("specs/op.yaml", scratch.read("specs/op.yaml").replace("rtol: 0", "rtol: 1"));
    scratch.run("check out --shard 2/2 --report 2.json").exits(0);
    scratch.json("merge 1.json 2.json").stopped_by("bad_shards");
}
