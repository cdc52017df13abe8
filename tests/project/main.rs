//! Tests of the project itself: its manual, and the shape of its source.

mod architecture;
mod manual;

use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files_under(folder: &str, extension: &str) -> Vec<PathBuf> {
    let found = walkdir::WalkDir::new(Path::new(ROOT).join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    found.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}
