//! Drives each parser, and what consumes its result, with arbitrary bytes. Any answer will do but a panic or a hang.
//!
//! `tests/fuzz` calls these under libFuzzer, and the tests below with seeded mutations of valid files.

use std::io::{Write, sink};
use std::path::Path;

use crate::commands::check::check_repository;
use crate::commands::merge::merge;
use crate::commands::suite::JudgeOptions;
use crate::context::Context;
use crate::discover::{Listing, header_of};
use crate::formula::{Argument, Dialect, Formula, Limits, Settings};
use crate::report::Format;
use crate::report::text::TextStyle;
use crate::report::text::shape;
use crate::results::Report;
use crate::rounding::{RoundingModel, Sample};
use crate::tensor::{Tensor, element_count};
use crate::{CompareOptions, Dtype, Inputs, Ragged, Spec, Tolerance, compare_files};

fn with_file(name: &str, bytes: &[u8], read: impl FnOnce(&Path)) {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().expect("a temporary folder"));
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| std::fs::write(&path, bytes))
        .expect("a writable temporary folder");
    read(&path);
}

fn render(report: &Report) {
    for format in <Format as clap::ValueEnum>::value_variants() {
        format.write(report, TextStyle::default(), &mut sink()).expect("every result can be rendered");
    }
}

/// Compares the file with itself, and with a golden that it is unlikely to match.
fn tensor_file(name: &str, bytes: &[u8]) {
    with_file(name, bytes, |path| {
        let options = CompareOptions::default();
        let report = compare_files(path, path, None, &options);
        assert!(report.outputs.iter().all(|output| output.mismatches == 0), "a tensor differs from itself");
        with_file("golden.json", b"[[1,2,3,4],[5,6,7,8.5],[9,0,1,2]]", |golden| {
            render(&compare_files(path, golden, None, &options))
        });
    });
}

/// A `.npy` file.
pub fn npy(bytes: &[u8]) {
    tensor_file("out.npy", bytes);
}

/// An `.npz` archive.
pub fn npz(bytes: &[u8]) {
    tensor_file("out.npz", bytes);
}

/// A `.safetensors` file.
pub fn safetensors(bytes: &[u8]) {
    tensor_file("out.safetensors", bytes);
}

/// A PyTorch file.
pub fn pt(bytes: &[u8]) {
    // A view may rightly repeat a few stored values billions of times.
    let mut elements = 0u64;
    with_file("out.pt", bytes, |path| {
        let entries = Listing::of(path).map(|listing| listing.entries).unwrap_or_default();
        let shapes = entries.iter().filter_map(|entry| header_of(entry).ok()?.0);
        elements = shapes.map(|shape| element_count(&shape).saturating_add(256)).fold(0, u64::saturating_add);
    });
    if elements <= 1 << 20 {
        tensor_file("out.pt", bytes);
    }
}

/// The pickle of a PyTorch file, in an archive that is sound, since few mutations would get past its checksum.
pub fn pickle(bytes: &[u8]) {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let values: Vec<u8> = (0..192).collect();
    let storages = (0..8).map(|key| (format!("out/data/{key}"), &values[..]));
    for (name, content) in std::iter::once(("out/data.pkl".to_owned(), bytes)).chain(storages) {
        archive.start_file(name, options).expect("the names are distinct");
        archive.write_all(content).expect("memory can be written");
    }
    pt(archive.finish().expect("memory can be written").get_ref());
}

/// An ONNX tensor, beside a file that it may name for its values.
pub fn pb(bytes: &[u8]) {
    with_file("values.bin", &[1; 64], |_| tensor_file("out.pb", bytes));
}

/// Rows of numbers.
pub fn text(bytes: &[u8]) {
    tensor_file("out.txt", bytes);
}

/// The index of a sharded container, beside its shards.
pub fn shards(bytes: &[u8]) {
    let header = br#"{"w":{"dtype":"I8","shape":[2],"data_offsets":[0,2]}}"#;
    let shard = [&(header.len() as u64).to_le_bytes()[..], header, &[1, 2]].concat();
    with_file("1.safetensors", &shard, |_| tensor_file("out.safetensors.index.json", bytes));
}

/// Nested JSON lists.
pub fn ragged(bytes: &[u8]) {
    let lists = Ragged::from_json(&String::from_utf8_lossy(bytes));
    // Padding may rightly take time in proportion to a shape far larger than the text.
    if lists
        .as_ref()
        .is_ok_and(|lists| lists.shape().iter().fold(1u64, |all, size| all.saturating_mul(size + 1)) > 1 << 16)
    {
        return;
    }
    if let Ok((lists, padded)) = lists.and_then(|lists| lists.pad(0.0).map(|padded| (lists, padded))) {
        assert_eq!(lists.mask().expect("what can be padded has a mask").shape(), padded.shape());
    }
    tensor_file("out.json", bytes);
}

fn evaluate(spec: &Spec, inputs: &Inputs) {
    let report = spec.shapes(inputs).map(|shapes| Report::new("shape", false, shapes.outputs, shapes.diagnostics));
    shape::text(&report.unwrap_or_else(|error| Report::stopped("shape", false, error)), TextStyle::default());
}

/// A whole spec, for its shapes, its tolerances and the linter.
pub fn spec(bytes: &[u8]) {
    with_file("spec.yaml", bytes, |path| match Spec::load(path) {
        Err(error) => render(&Report::stopped("compare", false, error)),
        Ok(spec) => {
            evaluate(&spec, &Inputs::default());
            let (specs, diagnostics) = crate::lint::lint(&[path.to_owned()], &[], Default::default());
            crate::report::text::lint::text(&Report::new("lint", false, specs, diagnostics), TextStyle::default());
            with_file("y.json", b"[[1.5]]", |y| render(&compare_files(y, y, Some(&spec), &CompareOptions::default())));
        }
    });
}

/// The text of a rule, over symbolic and concrete inputs.
pub fn rule(bytes: &[u8]) {
    let rule = serde_json::to_string(&String::from_utf8_lossy(bytes)).expect("any text is JSON");
    let text = format!(
        "inputs: [{{name: x, shape: [...b, M, K], rank_range: [2, 4]}}, {{name: w, shape: [K, N], dtype_set: [int8]}}]\n\
         attributes: [{{name: axis, type: int64, default: -1}}, {{name: k, type: int64}}]\n\
         outputs: [{{name: y, shape_rule: {rule}, dtype_rule: {rule}}}]"
    );
    if let Ok(spec) = Spec::parse("rule", &text) {
        evaluate(&spec, &Inputs::default());
        evaluate(&spec, &Inputs::default().shape("x", [2, 3, 4]).shape("w", [4, 0]).attr("k", "3"));
    }
}

/// The text of a formula, run with and without random rounding.
pub fn formula(bytes: &[u8]) {
    let Ok(formula) = Formula::parse(&String::from_utf8_lossy(bytes), Dialect::Formula) else { return };
    let floats = ndarray::Array::from_shape_fn((3, 4), |(row, column)| row as f32 - 0.75 * column as f32);
    let indices = ndarray::array![2i64, 0, -1, 2];
    let (x, i) = (Tensor::from_array("x", floats.view()), Tensor::from_array("i", indices.view()));
    let arguments = [("x".to_owned(), Argument::Tensor(x)), ("i".to_owned(), Argument::Tensor(i))];
    let limits = Limits { memory: 1 << 22, steps: 2000, operations: 1 << 20 };
    for sample in [None, Some(Sample::first(RoundingModel::for_output(Dtype::Float16)))] {
        let _ = formula.value(&Context::default(), &arguments, &Settings { limits, sample, ..Settings::default() });
    }
}

/// A `case.yaml`, in a repository of one case with an output that is a little off.
pub fn case(bytes: &[u8]) {
    const SPEC: &str = "inputs: [{name: x, shape: [...b, N]}, {name: w, role: tensor_list, optional: true}]\n\
        attributes: [{name: axis, type: int64, default: -1}, {name: sizes, type: 'list[int64]'}]\n\
        outputs: [{name: y, shape_rule: y.shape = x.shape, dtype_rule: y.dtype = x.dtype}]";
    with_file("golden/op/c/case.yaml", bytes, |path| {
        let root = path.ancestors().nth(4).expect("the case lies four levels down");
        with_file("specs/op.yaml", SPEC.as_bytes(), |_| ());
        with_file("golden/op/c/y.json", b"[[1,2,3],[4,5,6]]", |_| ());
        with_file("out/op/c/y.json", b"[[1,2,3],[4,5,0]]", |_| ());
        let settings = JudgeOptions { top: 2, ..JudgeOptions::new(Tolerance::default().preset("torch"), false) };
        let [out, golden, specs] = ["out", "golden", "specs"].map(|folder| root.join(folder));
        let report = check_repository(&Context::default(), [&out, &golden, &specs], &Default::default(), &settings);
        render(&report.expect("an invalid case does not stop a run"));
    });
}

/// A saved report, merged and rendered again.
pub fn report(bytes: &[u8]) {
    with_file("report.json", bytes, |path| render(&merge(&[path.to_owned()], false)));
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: &[&str] =
        &["0", "-1", "9", "18446744073709551615", "1e999", "[", "]", "(", "{", ",", ":", "\"", "\n", "null", "*", "形"];

    /// Runs the target on each seed, and then on this many mutations of them.
    fn survives(target: fn(&[u8]), seeds: &[Vec<u8>], rounds: usize) {
        let mut random = fastrand::Rng::with_seed(11);
        seeds.iter().for_each(|seed| target(seed));
        for _ in 0..rounds {
            let mut bytes = seeds[random.usize(..seeds.len())].clone();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..=bytes.len());
                let end = bytes.len().min(start + random.usize(..4));
                match random.u8(..8) {
                    0 => bytes.truncate(start),
                    1..=4 => bytes[start..end]
                        .iter_mut()
                        .for_each(|byte| *byte = [0, 0xff, b'7', random.u8(..)][random.usize(..4)]),
                    _ => drop(bytes.splice(start..end, TOKENS[random.usize(..TOKENS.len())].bytes())),
                }
            }
            target(&bytes);
        }
    }

    fn files(folder: &str, extension: &str) -> Vec<Vec<u8>> {
        let found = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
            .sort_by(|a, b| a.path().cmp(b.path()));
        let paths = found
            .into_iter()
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| crate::files::extension(path) == extension);
        paths.map(|path| std::fs::read(path).unwrap()).filter(|bytes| bytes.len() < 16 << 10).collect()
    }

    #[test]
    fn tensor_files_survive_damage() {
        survives(npy, &files("tests/fixtures", "npy"), 1000);
        survives(npz, &files("tests/fixtures", "npz"), 400);
        survives(safetensors, &files("tests/fixtures", "safetensors"), 400);
        survives(ragged, &[b"[[1,2,3,4],[5,NaN],[]]".to_vec(), b"[[[true],[]],[[false,true]]]".to_vec()], 1000);
    }

    #[test]
    fn files_of_other_frameworks_survive_damage() {
        survives(pt, &files("tests/fixtures", "pt"), 300);
        survives(pickle, &files("tests/fixtures", "pkl"), 1000);
        survives(pb, &files("tests/fixtures", "pb"), 1500);
        survives(text, &["txt", "csv", "tsv"].map(|extension| files("tests/fixtures", extension)).concat(), 1000);
        survives(shards, &[br#"{"weight_map": {"w": "1.safetensors"}}"#.to_vec()], 300);
    }

    #[test]
    fn specs_and_rules_survive_damage() {
        survives(spec, &files("specs", "yaml"), 200);
        let rules = [
            "s = list(x.shape); s[axis] = (s[axis] + k - 1) // k\ny.shape = s + [len(s)]",
            "y = np.broadcast_shapes(x.shape[:-2], (1,)) + tuple(d * 2 for d in w.shape if d % 3 != 1)",
        ];
        survives(rule, &rules.map(|rule| rule.as_bytes().to_vec()), 1000);
    }

    #[test]
    fn formulas_survive_damage() {
        let seeds = include_str!("../tests/fuzz/formulas.txt").lines().map(|line| line.as_bytes().to_vec());
        survives(formula, &seeds.collect::<Vec<_>>(), 4000);
    }

    #[test]
    fn case_files_survive_damage() {
        survives(case, &[include_bytes!("../tests/fuzz/case.yaml").to_vec()], 500);
    }

    #[test]
    fn saved_reports_survive_damage() {
        let sample = |folder: &str| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("layer_norm/rows_fp16");
        let mut saved =
            compare_files(sample("tests/samples/faulty"), sample("golden"), None, &CompareOptions::default());
        saved.command = "check".to_owned();
        survives(report, &[serde_json::to_vec(&saved).unwrap()], 1000);
    }
}
