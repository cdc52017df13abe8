//! `specchk lint`, through the binary.

mod formats;
mod rules;
mod snapshots;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

fn run(folder: &Path, args: &[&str]) -> Output {
    let output = Command::new(env!("CARGO_BIN_EXE_specchk")).current_dir(folder).args(args).output().unwrap();
    assert!(matches!(output.status.code(), Some(0..=2)), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

fn json(folder: &Path, args: &[&str]) -> Value {
    serde_json::from_slice(&run(folder, args).stdout).unwrap()
}

fn our_spec(name: &str) -> String {
    fs::read_to_string(format!("{}/specs/{name}.yaml", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn folder_with<N: AsRef<Path>>(files: impl IntoIterator<Item = (N, String)>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}
