//! A scratch folder, writers of tensor files, and ways to run the binary.

use std::fs;
use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use half::{bf16, f16};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_specchk");
pub const VALUES: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
pub const ONE_PERCENT_OFF: [f64; 4] = [1.01, 2.02, 3.03, 4.04];
pub const NAN: f64 = f64::NAN;
pub const INF: f64 = f64::INFINITY;

pub static SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
    let schema = serde_json::from_str(include_str!("../../docs/report.schema.json")).unwrap();
    jsonschema::draft202012::new(&schema).unwrap()
});

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The harness hides what `eprintln!` says in a test that passes, but not this.
#[expect(clippy::explicit_write)]
pub fn announce_skip(why: &str) {
    let thread = std::thread::current();
    writeln!(std::io::stderr(), "SKIPPED {}: {why}", thread.name().unwrap_or("a test")).unwrap();
}

pub fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// `count` copies of `rest`, with `first` in place of the first few.
pub fn led_by(first: &[f64], rest: f64, count: usize) -> Vec<f64> {
    first.iter().copied().chain(std::iter::repeat(rest)).take(count).collect()
}

/// The `descr` that `np.save` writes, and the data. Complex values are given as real, imaginary, real and so on.
pub fn encode(dtype: &str, values: &[f64]) -> (&'static str, Vec<u8>) {
    fn each<const N: usize>(values: &[f64], bytes: impl Fn(f64) -> [u8; N]) -> Vec<u8> {
        values.iter().flat_map(|&value| bytes(value)).collect()
    }
    // For values that it holds exactly, an 8-bit float is some of the bits of a float16.
    let e4m3 = |value: f64| {
        let bits = f16::from_f64(value / 256.0).to_bits();
        [(bits >> 8 & 0x80 | bits >> 7 & 0x7f) as u8]
    };
    match dtype {
        "bool" => ("|b1", each(values, |value| [value as u8])),
        "int4" => ("<V1", each(values, |value| [value as i8 as u8 & 15])),
        "int8" => ("|i1", each(values, |value| [value as i8 as u8])),
        "uint8" => ("|u1", each(values, |value| [value as u8])),
        "uint16" => ("<u2", each(values, |value| (value as u16).to_le_bytes())),
        "int32" => ("<i4", each(values, |value| (value as i32).to_le_bytes())),
        "int64" => ("<i8", each(values, |value| (value as i64).to_le_bytes())),
        "float8_e4m3fn" => ("<V1", each(values, e4m3)),
        "float8_e5m2" => ("<f1", each(values, |value| [f16::from_f64(value).to_le_bytes()[1]])),
        "float16" => ("<f2", each(values, |value| f16::from_f64(value).to_le_bytes())),
        "bfloat16" => ("<V2", each(values, |value| bf16::from_f64(value).to_le_bytes())),
        "float32" => ("<f4", each(values, |value| (value as f32).to_le_bytes())),
        "float64" => ("<f8", each(values, f64::to_le_bytes)),
        "complex32" => ("<c4", encode("float16", values).1),
        "complex64" => ("<c8", encode("float32", values).1),
        "complex128" => ("<c16", encode("float64", values).1),
        _ => panic!("no writer for {dtype}"),
    }
}

pub fn npy_with_header(header: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{header:<0$}\n", (header.len() + 11).next_multiple_of(64) - 11);
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn npy_bytes(descr: &str, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let sizes: String = shape.iter().map(|size| format!("{size},")).collect();
    npy_with_header(&format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({sizes}), }}"), data)
}

pub fn npy(dtype: &str, shape: &[usize], values: &[f64]) -> Vec<u8> {
    let (descr, data) = encode(dtype, values);
    npy_bytes(descr, shape, &data)
}

/// A zip archive of one member, `y.npy`. Its fields can be changed to make the archive lie.
pub struct Archive {
    stored: Vec<u8>,
    deflated: bool,
    pub length: u32,
    pub crc32: u32,
}

impl Archive {
    pub fn of(content: &[u8], deflated: bool) -> Self {
        let mut stored = Vec::new();
        if deflated {
            let mut encoder = flate2::write::DeflateEncoder::new(&mut stored, flate2::Compression::fast());
            encoder.write_all(content).and_then(|()| encoder.try_finish()).unwrap();
        } else {
            stored.extend(content);
        }
        Self { stored, deflated, length: content.len() as u32, crc32: crc32fast::hash(content) }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        let method = if self.deflated { 8 } else { 0 };
        let sizes = words(&[self.crc32, self.stored.len() as u32, self.length]);
        let common = [&[20, 0, 0, 0, method, 0, 0, 0, 33, 0][..], &sizes, &[5, 0, 0, 0]].concat();
        let member = [b"PK\x03\x04", &common[..], b"y.npy", &self.stored].concat();
        let directory = [b"PK\x01\x02\x14\x00", &common[..], &[0; 14], b"y.npy"].concat();
        let place = words(&[directory.len() as u32, member.len() as u32]);
        [&member[..], &directory, b"PK\x05\x06\0\0\0\0\x01\0\x01\0", &place, &[0, 0]].concat()
    }
}

/// A temporary folder in which commands run.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn tensor(&self, name: impl AsRef<Path>, dtype: &str, shape: &[usize], values: &[f64]) -> &Self {
        self.write(name, npy(dtype, shape, values))
    }

    pub fn vector(&self, name: impl AsRef<Path>, dtype: &str, values: &[f64]) -> &Self {
        let parts = if dtype.starts_with("complex") { 2 } else { 1 };
        self.tensor(name, dtype, &[values.len() / parts], values)
    }

    pub fn raw(&self, name: &str, dtype: &str, values: &[f64]) -> &Self {
        self.write(name, encode(dtype, values).1)
    }

    /// Copies a folder of the repository.
    pub fn copy(&self, folder: &str, to: &str) -> &Self {
        fn copy(scratch: &Scratch, from: &Path, to: &Path) {
            if from.is_file() {
                scratch.write(to, fs::read(from).unwrap());
                return;
            }
            for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
                copy(scratch, &entry.path(), &to.join(entry.file_name()));
            }
        }
        copy(self, &in_repository(folder), Path::new(to));
        self
    }

    /// The project's own specs and goldens, with right outputs under `out`.
    pub fn with_samples() -> Self {
        let scratch = Self::new();
        scratch.copy("specs", "specs").copy("golden", "golden").copy("tests/samples/good", "out");
        scratch
    }

    pub fn remove(&self, name: &str) -> &Self {
        let path = self.path(name);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        self
    }

    /// Which is to say that the tests run as root.
    #[cfg(unix)]
    pub fn is_owned_by_root(&self) -> bool {
        std::os::unix::fs::MetadataExt::uid(&self.0.path().metadata().unwrap()) == 0
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The arguments are the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(line.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Report {
        self.run(&format!("{line} --format json")).report()
    }

    /// A report that was written to a file.
    #[track_caller]
    pub fn saved(&self, name: &str) -> Report {
        Report::parse(name, &self.read(name))
    }

    /// Runs each line, and holds its report to the outcomes beside it.
    #[track_caller]
    pub fn expect_each(&self, prefix: &str, rows: &[(&str, &str)]) {
        for (line, outcomes) in rows {
            self.json(&format!("{prefix} {line}")).expect(outcomes);
        }
    }
}

#[derive(Debug)]
pub struct Run {
    line: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::ended(format!("{command:?}"), command.output().unwrap())
    }

    pub fn ended(line: String, output: std::process::Output) -> Self {
        let code = output.status.code().unwrap_or_else(|| panic!("{line} was killed: {output:?}"));
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { line, code, stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// The JSON on standard output, whose verdict must agree with the exit code.
    #[track_caller]
    pub fn report(self) -> Report {
        let report = Report::parse(&self.line, &self.stdout);
        let code = ["pass", "fail", "error"].iter().position(|verdict| report["verdict"] == *verdict).unwrap();
        assert_eq!((self.code, self.stderr.as_str()), (code as i32, ""), "{self:#?}");
        report
    }
}

/// A JSON report that fits the published schema.
pub struct Report {
    origin: String,
    json: Value,
}

impl Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

impl Report {
    #[track_caller]
    fn parse(origin: &str, text: &str) -> Self {
        let json: Value = serde_json::from_str(text).unwrap_or_else(|cause| panic!("{origin}: {cause} in `{text}`"));
        let faults: Vec<_> = SCHEMA.iter_errors(&json).map(|at| format!("{}: {at}", at.instance_path())).collect();
        assert!(faults.is_empty(), "{origin} breaks the schema: {faults:#?}");
        let report = Self { origin: origin.to_owned(), json };
        if ["compare", "check", "run", "gen", "shape", "show"].contains(&text_of(&report["command"])) {
            for verdict in ["pass", "fail", "skip", "error"] {
                let count = report.outputs().iter().filter(|output| output["verdict"] == verdict).count();
                assert_eq!(report["summary"][verdict], count, "{origin}");
                assert!(count == 0 || verdict != "fail" || report["verdict"] != "pass", "{origin}: {text}");
                assert!(count == 0 || verdict != "error" || report["verdict"] == "error", "{origin}: {text}");
            }
        }
        report
    }

    pub fn outputs(&self) -> &[Value] {
        self["outputs"].as_array().unwrap()
    }

    #[track_caller]
    pub fn only(&self) -> &Value {
        assert_eq!(self.outputs().len(), 1, "{}: {}", self.origin, self.json);
        &self.outputs()[0]
    }

    /// One field of every output, with spaces between.
    pub fn column(&self, field: &str) -> String {
        self.outputs().iter().map(|output| text_of(&output[field])).collect::<Vec<_>>().join(" ")
    }

    /// A word for each output: `pass`, `skip` or its reason. A run that was stopped has its faults' ids instead.
    pub fn outcomes(&self) -> String {
        let words = self.outputs().iter().map(|output| match text_of(&output["verdict"]) {
            "fail" | "error" if output["reason"].is_string() => text_of(&output["reason"]),
            verdict => verdict,
        });
        let words: Vec<&str> = words.collect();
        if words.is_empty() { self.faults("error") } else { words }.join(" ")
    }

    pub fn faults(&self, severity: &str) -> Vec<&str> {
        let found = self["diagnostics"].as_array().unwrap().iter().filter(|found| found["severity"] == severity);
        found.map(|found| text_of(&found["rule_id"])).collect()
    }

    /// Of the outputs and of the run.
    pub fn warnings(&self) -> Vec<&str> {
        let warnings = self.outputs().iter().flat_map(|output| output["warnings"].as_array().into_iter().flatten());
        warnings.map(|warning| text_of(&warning["code"])).chain(self.faults("warning")).collect()
    }

    /// Holds it to these outcomes, and to the verdict that the worst of them calls for.
    #[track_caller]
    pub fn expect(&self, outcomes: &str) -> &Self {
        const FAILURES: &str = "fail marker no_output shape_mismatch spec_mismatch dtype_mismatch nonfinite_mismatch \
            tolerance_exceeded padding_violated dsl_eval_error accepted_invalid_input wrong_error rejected_valid_input \
            crashed unreadable_output timed_out invariant_violated nondeterministic";
        let weight = |word| match word {
            "pass" | "skip" => 0,
            _ if FAILURES.split(' ').any(|failure| failure == word) => 1,
            _ => 2,
        };
        let verdict = ["pass", "fail", "error"][outcomes.split(' ').map(weight).max().unwrap()];
        let found = (self.outcomes(), text_of(&self["verdict"]));
        assert_eq!(found, (outcomes.to_owned(), verdict), "{}: {}", self.origin, self.json);
        self
    }

    /// The run is an error, and one of its faults has this id.
    #[track_caller]
    pub fn stopped_by(&self, rule: &str) -> &Self {
        let is_stopped = self["verdict"] == "error" && self.faults("error").contains(&rule);
        assert!(is_stopped, "{}: no {rule} in {}", self.origin, self.json);
        self
    }

    /// Some message or suggested fix holds these words.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        let mut items = self.outputs().iter().chain(self["diagnostics"].as_array().unwrap());
        let is_said =
            items.any(|item| ["message", "suggested_fix"].iter().any(|key| text_of(&item[key]).contains(words)));
        assert!(is_said, "{}: no `{words}` in {}", self.origin, self.json);
        self
    }

    #[track_caller]
    pub fn warns(&self, code: &str) -> &Self {
        assert!(self.warnings().contains(&code), "{}: no {code} in {}", self.origin, self.json);
        self
    }

    /// The only output has these fields.
    #[track_caller]
    pub fn has(&self, fields: Value) -> &Self {
        for (name, value) in fields.as_object().unwrap() {
            assert_eq!(as_floats(&self.only()[name]), as_floats(value), "{name} of {}: {}", self.origin, self.json);
        }
        self
    }

    /// Without the one field in which two runs on the same files differ.
    pub fn timeless(&self) -> Value {
        let mut json = self.json.clone();
        json.as_object_mut().unwrap().remove("elapsed_ms").unwrap();
        json
    }
}

/// So that 1 equals 1.0.
fn as_floats(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(as_floats).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), as_floats(field))).collect(),
        other => other.clone(),
    }
}

pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Compares two vectors, each given with its dtype.
#[track_caller]
pub fn compare(flags: &str, (dtype, actual): (&str, &[f64]), (golden_dtype, golden): (&str, &[f64])) -> Report {
    let scratch = Scratch::new();
    scratch.vector("a.npy", dtype, actual).vector("g.npy", golden_dtype, golden);
    scratch.json(&format!("compare a.npy g.npy --dtype {dtype} --golden-dtype {golden_dtype} {flags}"))
}

/// The folders `o` and `g`, each with a `scale`, and the output's is a little off.
pub fn slightly_off() -> Scratch {
    let scratch = Scratch::new();
    scratch.tensor("o/scale.npy", "float32", &[2, 2], &ONE_PERCENT_OFF).tensor(
        "g/scale.npy",
        "float32",
        &[2, 2],
        &VALUES,
    );
    scratch
}

/// One case of an operator with this output, whose tensors of these names are right.
pub fn repository(output: &str, names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let spec =
        format!("inputs: [{{name: x, shape: [R, C]}}]\noutputs: [{output}]\ntolerance: {{float32: {{rtol: 0}}}}");
    scratch.write("specs/op.yaml", spec).write("golden/op/c/case.yaml", "inputs: {x: {shape: [2, 2], dtype: float32}}");
    for (root, name) in ["out", "golden"].into_iter().flat_map(|root| names.iter().map(move |name| (root, name))) {
        scratch.tensor(format!("{root}/op/c/{name}.npy"), "float32", &[2, 2], &VALUES);
    }
    scratch
}
