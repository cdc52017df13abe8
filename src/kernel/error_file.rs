//! The file in which a program says that it has rejected its arguments.

use std::path::Path;

use crate::files;

/// What it wrote in the folder of its outputs, or `None` if it wrote no such file.
pub(crate) fn read_error_file(outputs: &Path) -> Option<String> {
    let path = outputs.join("error");
    path.symlink_metadata().ok()?;
    // A file that cannot be read names no error type.
    Some(files::read_text(&path, 1).unwrap_or_default().trim().to_owned())
}
