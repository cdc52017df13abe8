//! Keeps a run from writing over what it reads.

use std::path::Path;

use crate::diagnostic::{Error, Reason, Result};
use crate::tensor::{Listing, seems_data};

pub(crate) fn refuse_to_replace(path: &Path, inputs: &[&Path]) -> Result<()> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    let is_input = |input: &&Path| {
        // In a folder of tensors, a JSON file may be one of them.
        let is_tensor_inside =
            |input: &Path| target.starts_with(input) && (Listing::would_include(&target) || seems_data(&target));
        input.canonicalize().is_ok_and(|input| input == target || is_tensor_inside(&input))
    };
    if !inputs.iter().any(is_input) {
        return Ok(());
    }
    Err(Error::in_file(Reason::BadUsage, path, "is an input of this run, and would be overwritten")
        .with_fix("write to another file"))
}
