//! What `torch.save` writes (see tests/scripts/make_framework_fixtures.py), and archives made to lie.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::formats::{EXACTLY, with_fixtures};
use crate::support::{Scratch, encode, in_repository};

const BASE: [f64; 6] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];

fn archive(pickle: &[u8], storage: &[u8], method: zip::CompressionMethod) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [("y/data.pkl", pickle), ("y/data/0", storage)] {
        archive.start_file(name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn stored(pickle: &[u8], storage: &[u8]) -> Vec<u8> {
    archive(pickle, storage, zip::CompressionMethod::Stored)
}

/// The pickle of a bare float32 view of storage 0.
fn view(offset: i32, shape: &[i32], strides: &[i32]) -> Vec<u8> {
    let int = |number: &i32| [&b"J"[..], &number.to_le_bytes()].concat();
    let tuple = |numbers: &[i32]| [b"(".to_vec(), numbers.iter().flat_map(int).collect(), b"t".to_vec()].concat();
    let start =
        b"\x80\x02ctorch._utils\n_rebuild_tensor\n((\x8c\x07storagectorch\nFloatStorage\n\x8c\x010\x8c\x03cpuK\0tQ";
    [&start[..], &int(&offset), &tuple(shape), &tuple(strides), b"tR."].concat()
}

#[test]
fn every_tensor_has_the_values_that_torch_gives_it() {
    let scratch = with_fixtures();
    for (name, count) in [
        ("dtypes", 21),
        ("float4", 5),
        ("views", 15),
        ("nested", 13),
        ("nested_protocol_5", 13),
        ("big_endian", 2),
        ("bare", 1),
        ("no_checksums", 1),
    ] {
        for pair in [format!("torch/{name}.pt torch/{name}.npz"), format!("torch/{name}.npz torch/{name}.pt")] {
            let report = scratch.json(&format!("compare {pair} {EXACTLY}"));
            report.expect(&vec!["pass"; count].join(" "));
            assert_eq!(report.warnings(), [""; 0], "{name}");
        }
    }
    let report = scratch.json("show torch/dtypes.pt");
    assert_eq!(report.column("dtype"), report.column("name").replace("e8m0fnu", "e8m0"));
    scratch.json("show torch/ttk_float8_e5m2.pt").has(json!({"dtype": "float8_e5m2", "shape": [2, 3], "mean": 2.5}));
}

#[test]
fn a_trace_keeps_the_stored_order() {
    let report = with_fixtures().json("compare torch/nested.pt torch/nested_protocol_5.pt --trace");
    let order = "z layers.0 layers.1.1 layers.1.2 model.0.weight model.0.bias by_number.7 by_number.1.a top.0 top.1 \
        pair.0 loss history";
    assert_eq!(report.column("name"), order);
}

#[test]
fn a_bare_tensor_goes_by_its_file_and_the_content_tells_the_format() {
    let (scratch, bare) = (Scratch::new(), std::fs::read(in_repository("tests/fixtures/torch/bare.pt")).unwrap());
    for name in ["o/a.pt", "o/b.PTH", "o/c.bin", "o/model.ckpt"] {
        scratch.write(name, &bare);
    }
    for name in ["a", "b", "c"] {
        scratch.tensor(format!("g/{name}.npy"), "float32", &[2, 3], &BASE);
    }
    assert_eq!(scratch.json("compare o g --strict").expect("pass pass pass").column("name"), "a b c");
    scratch.json("compare o/model.ckpt g/a.npy").expect("pass").has(json!({"member": null}));
    scratch.json("compare o/a.pt --formula x --input x=o/b.PTH").expect("pass");
}

#[test]
fn a_number_in_a_golden_is_owed_and_one_in_an_output_is_compared_if_it_has_a_golden() {
    let scratch = with_fixtures();
    scratch.tensor("g/y.npy", "float32", &[2, 3], &BASE).tensor("other.npy", "float32", &[], &[0.5]);
    for pair in ["torch/with_loss.pt g", "torch/with_loss.pt g/y.npy"] {
        scratch.json(&format!("compare {pair}")).expect("pass").warns("passed_over").says("with_loss.pt[loss]");
    }
    scratch.expect_each("compare g torch/with_loss.pt", &[("", "no_output pass"), ("--output y", "pass")]);
    assert!(scratch.json("compare torch/with_loss.pt g --output y").expect("pass").warnings().is_empty());
    scratch.json("compare torch/with_attribute.pt torch/bare.pt").warns("passed_over").says("[y.scale]");
    scratch.tensor("g/loss.npy", "float32", &[], &[0.5]);
    scratch.expect_each(
        "compare",
        &[
            ("torch/with_loss.pt g", "tolerance_exceeded pass"),
            ("g torch/with_loss.pt", "tolerance_exceeded pass"),
            ("torch/with_loss.pt other.npy --output loss", "tolerance_exceeded"),
            ("torch/loss.pt other.npy", "tolerance_exceeded"),
        ],
    );
}

#[test]
fn a_tensor_that_cannot_be_read_is_an_error_under_its_own_name() {
    let report = with_fixtures().json("show torch/refused.pt");
    assert_eq!(
        report.column("name"),
        "array bits fine meta module namespace nested quantized scalar set sparse storage"
    );
    report.expect(&format!("unreadable unreadable pass{}", " unreadable".repeat(9)));
    for words in [
        "[array] is a numpy array",
        "`bits2x4`",
        "[meta] is a meta",
        "linear.Linear`",
        "`argparse.Namespace`",
        "[nested] is a nested",
        "[quantized] is a quantized",
        "[scalar] is a numpy scalar",
        "[set] is an object",
        "[sparse] is a sparse",
        "[storage] is a storage",
    ] {
        report.says(words);
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let scratch = with_fixtures();
    // Each list holds the one before it twice.
    let doubling = [&b"\x80\x02K\x01q\0"[..], &b"h\0\x86q\0".repeat(60), b"."].concat();
    scratch.write("torch/doubling.pt", stored(&doubling, &[]));
    scratch.write("torch/code.pt", stored(b"\x80\x02cos\nmkdir\n\x8c\x03ran\x85R.", &[]));
    scratch.write("torch/past.pt", stored(&view(1, &[2, 3], &[3, 1]), &[0; 24]));
    scratch.write("torch/backwards.pt", stored(&view(5, &[6], &[-1]), &[0; 24]));
    scratch.write("torch/unfinished.pt", stored(b"\x80\x02]", &[]));
    for (name, reason, words) in [
        ("legacy", "unreadable", "legacy format"),
        ("skipped_data", "unreadable", "skip_data"),
        ("huge_expansion", "limit_exceeded", "2^32"),
        ("circle", "limit_exceeded", "holds itself"),
        ("doubling", "limit_exceeded", "64 MiB"),
        ("code", "nothing_to_compare", "no tensor"),
        ("past", "unreadable", "needs 28 bytes"),
        ("backwards", "unreadable", "damaged"),
        ("unfinished", "unreadable", "cut off"),
    ] {
        scratch.json(&format!("show torch/{name}.pt")).expect(reason).says(words);
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn large_views_keep_every_element_in_its_place_and_are_checked_for_damage() {
    let storage = encode("float32", &(0..1_500_000).map(f64::from).collect::<Vec<_>>()).1;
    let scratch = Scratch::new();
    for (offset, [rows, columns], strides) in [
        (7, [1200, 1000], [1000, 1]),
        (1, [1500, 500], [1000, 2]),
        (0, [333, 1500], [3, 1000]),
        (5, [3000, 400], [1, 1]),
    ] {
        let at = |position: i32| offset + position / columns * strides[0] + position % columns * strides[1];
        let values: Vec<f64> = (0..rows * columns).map(|position| at(position).into()).collect();
        scratch.tensor("g.npy", "float32", &[rows as usize, columns as usize], &values);
        let pickle = view(offset, &[rows, columns], &strides);
        let mut file = stored(&pickle, &storage);
        scratch.write("y.pt", &file).json("compare y.pt g.npy --standard exact").expect("pass");
        // The byte lies inside the first view, and outside the last.
        file[3_000_000] ^= 1;
        scratch.write("y.pt", &file).json("compare y.pt g.npy --rtol 1").expect("unreadable").says("checksum");
    }
    scratch
        .write("y.pt", archive(&view(5, &[3000, 400], &[1, 1]), &storage[..80_000], zip::CompressionMethod::Deflated));
    scratch.json("compare y.pt g.npy --standard exact").expect("pass");
}
