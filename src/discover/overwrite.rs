//! Keeps a run from writing over what it reads.

use std::path::Path;

use super::{Listing, walk};
use crate::diagnostic::{Error, Reason, Result};
use crate::files::{self, FileId};
use crate::formats::{self, looks_like_data};

/// Compares the identities of files, so that no link can hide an input. `inputs` are files or folders.
pub(crate) fn refuse_to_replace(path: &Path, inputs: &[&Path]) -> Result<()> {
    let (Some(identity), Ok(target)) = (FileId::of(path), path.canonicalize()) else { return Ok(()) };
    let is_target = |file: &Path| FileId::of(file).as_ref() == Some(&identity);
    // An earlier report is none of these, so the usual run searches no folder twice.
    let may_be_read = Listing::would_include(&target) || looks_like_data(&target) || files::is_yaml(&target);
    let holds_target = |folder: &Path| walk(folder, &|_| true).leaves.iter().any(|child| is_target(&child.path));
    if inputs.iter().any(|input| is_target(input) || may_be_read && holds_target(input)) {
        return Err(Error::in_file(Reason::BadUsage, path, "is an input of this run, and would be overwritten")
            .with_fix("write to another file"));
    }
    Ok(())
}

/// A `case.yaml` may name a file anywhere as its lengths or its mask, so a report replaces no tensor at all.
pub(crate) fn refuse_to_replace_tensor(path: &Path) -> Result<()> {
    if !path.is_file() || !Listing::would_include(path) || formats::open(path).is_err() {
        return Ok(());
    }
    Err(Error::in_file(Reason::BadUsage, path, "holds a tensor, which a report would overwrite")
        .with_fix("write to another file"))
}
