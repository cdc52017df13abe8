//! Several arrays in one `.npy`, safetensors in shards, and what lies beside tensors without being one.

use crate::formats::with_fixtures;
use crate::support::{Scratch, VALUES, npy, repository};

#[test]
fn each_array_of_a_npy_is_compared() {
    let scratch = with_fixtures();
    let report = scratch.json("compare parts/several.npy parts/several.npz --strict");
    assert_eq!(report.expect("pass pass pass").column("name"), "arr_0 arr_1 arr_2");

    let long = npy("float32", &[2000], &[1.0; 2000]);
    let with_last = |value| [long.clone(), long.clone(), npy("int8", &[], &[value])].concat();
    scratch.write("o/all.npy", with_last(1.0)).write("g/all.npy", with_last(2.0));
    scratch.json("compare o g").expect("pass pass tolerance_exceeded");
    for kept in [1, 6, 40, 200] {
        scratch.write("o/all.npy", [&long, &long[..kept]].concat());
        scratch.json("compare o g").expect("pass unreadable no_output");
    }
}

#[test]
fn an_index_names_one_container() {
    const INDEX: &str = "model.safetensors.index.json";
    let scratch = Scratch::new();
    scratch.copy("tests/fixtures/parts/sharded", "o").copy("tests/fixtures/parts/sharded", "g");
    let pairs = [format!("o/{INDEX} g/{INDEX}"), format!("o/{INDEX} g"), "o g".to_owned()];
    for pair in &pairs {
        assert_eq!(scratch.json(&format!("compare {pair} --strict")).expect("pass pass pass").column("name"), "b v w");
    }
    let index = scratch.read(&format!("o/{INDEX}"));
    for (damaged, words) in [
        (index.replace("model-2", "model-3"), "model-3.safetensors, which does not exist"),
        (index.replace("\"v\"", "\"u\""), "lists `u`"),
        (index.replace("model-2", "../g/model-2"), "no file inside its folder"),
        (index.replace("weight_map", "weights"), "weight_map"),
    ] {
        scratch.write(format!("o/{INDEX}"), &damaged).write(format!("g/{INDEX}"), &damaged);
        for pair in &pairs {
            scratch.json(&format!("compare {pair}")).stopped_by("unreadable").says(words);
        }
    }
}

#[test]
fn a_compiled_kernel_or_an_empty_list_is_no_result() {
    let program = [&b"\x7fELF\x02\x01\x01"[..], &[0; 57]].concat();
    let scratch = repository("{name: y}", &["y"]);
    for folder in ["out", "out/op/c", "golden/op/c", "dump/c"] {
        scratch.write(format!("{folder}/kernel.bin"), &program);
    }
    scratch.write("out/empty.json", "[]").write("dump/c/empty.json", "[]");
    scratch.raw("dump/c/golden_0_float32.bin", "float32", &VALUES).raw(
        "dump/c/output_0_float32.bin",
        "float32",
        &VALUES,
    );
    scratch.expect_each("check --strict", &[("out", "pass"), ("dump --layout ttk", "pass")]);
}
