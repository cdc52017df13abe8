//! Drives each parser, and what consumes its result, with arbitrary bytes. Any answer will do but a panic or a hang.
//!
//! `tests/fuzz` calls these under libFuzzer, and the tests below with seeded mutations of valid files.

use std::io::sink;
use std::path::Path;

use crate::report::terminal::Look;
use crate::report::{Format, shape};
use crate::suite::Report;
use crate::suite::check::{CheckOptions, check_repository, merge};
use crate::{CompareOptions, Inputs, Ragged, Spec, Tolerance, compare_files};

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
        format.write(report, Look::default(), &mut sink()).expect("every result can be rendered");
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
    shape::text(&report.unwrap_or_else(|error| Report::stopped("shape", false, error)), Look::default());
}

/// A whole spec, for its shapes, its tolerances and the linter.
pub fn spec(bytes: &[u8]) {
    with_file("spec.yaml", bytes, |path| match Spec::load(path) {
        Err(error) => render(&Report::stopped("compare", false, error)),
        Ok(spec) => {
            evaluate(&spec, &Inputs::default());
            let (specs, diagnostics) = crate::lint::lint(&[path.to_owned()], &[]);
            crate::report::lint::text(&Report::new("lint", false, specs, diagnostics), Look::default());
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
        let options = CheckOptions {
            tolerance: Tolerance::default().preset("torch"),
            tolerance_file: None,
            filters: Vec::new(),
            shard: None,
            top: 2,
            strict: false,
        };
        let report = check_repository(&root.join("out"), &root.join("golden"), &root.join("specs"), &options);
        render(&report.expect("a faulty case does not stop a run"));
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
    fn specs_and_rules_survive_damage() {
        survives(spec, &files("specs", "yaml"), 200);
        let rules = [
            "s = list(x.shape); s[axis] = (s[axis] + k - 1) // k\ny.shape = s + [len(s)]",
            "y = np.broadcast_shapes(x.shape[:-2], (1,)) + tuple(d * 2 for d in w.shape if d % 3 != 1)",
        ];
        survives(rule, &rules.map(|rule| rule.as_bytes().to_vec()), 1000);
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
