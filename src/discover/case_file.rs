//! Recognises a `case.yaml` that has another name or lies in the wrong place.

use std::path::Path;

use crate::diagnostic::nearest;
use crate::yaml::Document;

/// The keys at the top of a `case.yaml` that hold settings.
pub(crate) const CASE_KEYS: &[&str] = &["inputs", "attrs", "outputs", "xfail"];

/// Whether a file that is not read as `case.yaml` has about that name, and has settings in it.
pub(crate) fn is_misplaced_case_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_near = name.starts_with('c')
        && !name.starts_with("cases.")
        && nearest(name.trim_end_matches(".txt"), ["case.yaml", "case.yml"]).is_some();
    is_near && Document::load(path).is_ok_and(|document| CASE_KEYS.iter().any(|key| document.root.get(key).is_some()))
}
