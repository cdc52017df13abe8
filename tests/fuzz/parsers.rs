//! One binary for every parser, since linking many takes longer than fuzzing one. `SPECCHK_FUZZ` names the target.

#![no_main]

use std::sync::LazyLock;

use specchk::fuzzing;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("SPECCHK_FUZZ").as_deref() {
    Ok("npy") => fuzzing::npy,
    Ok("npz") => fuzzing::npz,
    Ok("safetensors") => fuzzing::safetensors,
    Ok("pt") => fuzzing::pt,
    Ok("pickle") => fuzzing::pickle,
    Ok("pb") => fuzzing::pb,
    Ok("text") => fuzzing::text,
    Ok("shards") => fuzzing::shards,
    Ok("ragged") => fuzzing::ragged,
    Ok("spec") => fuzzing::spec,
    Ok("rule") => fuzzing::rule,
    Ok("formula") => fuzzing::formula,
    Ok("case") => fuzzing::case,
    Ok("report") => fuzzing::report,
    _ => panic!("set SPECCHK_FUZZ to one of the targets in tests/fuzz/run"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
