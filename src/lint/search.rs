//! From the paths that were named to the files to check.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::diagnostic::{Diagnostic, Error, Reason};
use crate::files;
use crate::words::natural_order;

/// Each file once, in the order of `paths`, and what kept a folder from being searched.
pub(super) fn specs_in(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<Diagnostic>) {
    let (mut specs, mut faults) = (Vec::new(), Vec::new());
    for path in paths {
        if path.is_dir() {
            search(path, &mut specs, &mut faults);
        } else {
            specs.push(path.clone());
        }
    }
    let mut seen = HashSet::new();
    specs.retain(|path| seen.insert(path.clone()));
    (specs, faults.into_iter().map(Diagnostic::from).collect())
}

fn search(folder: &Path, specs: &mut Vec<PathBuf>, faults: &mut Vec<Error>) {
    let before = (specs.len(), faults.len());
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !files::is_hidden(entry.path());
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if !entry.file_type().is_dir() && is_spec(entry.path()) => specs.push(entry.into_path()),
            Ok(_) => {}
            Err(fault) => {
                let path = fault.path().unwrap_or(folder);
                // A link to a folder above it leads only to files that are found anyway.
                if let Some(cause) = fault.io_error().filter(|_| fault.depth() == 0 || !files::hides_nothing(path)) {
                    faults.push(files::read_error(path, cause));
                }
            }
        }
    }
    specs[before.0..].sort_by(|left, right| natural_order(&left.to_string_lossy(), &right.to_string_lossy()));
    if (specs.len(), faults.len()) == before {
        let fault = Error::in_file(Reason::NothingToCompare, folder, "holds no spec");
        faults.push(fault.with_fix("name a folder with `.yaml` or `.yml` files, or the files themselves"));
    }
}

fn is_spec(path: &Path) -> bool {
    files::is_yaml(path) && files::stem(path) != "case"
}
