//! `new`: the specs that are built into the program, for a user to start from.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Error, Reason, Result, did_you_mean};
use crate::files;

macro_rules! specs {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("builtin_specs/", $name, ".yaml")))),*] };
}

/// Each name and its text, whose first line says what the operator does.
const SPECS: &[(&str, &str)] = specs! {
    "rms_norm" "add_rms_norm" "layer_norm" "group_norm" "rope" "swiglu" "geglu" "gelu" "softmax" "log_softmax"
    "cross_entropy" "attention" "causal_attention" "grouped_attention" "paged_attention" "quantize_int8" "quantize_fp8"
    "matmul" "int8_matmul" "int4_matmul" "top_k_routing" "cumsum" "linear_scan" "embedding"
};

/// Each name, with what its operator does.
pub(crate) fn list() -> impl Iterator<Item = (&'static str, &'static str)> {
    SPECS.iter().map(|(name, text)| (*name, text.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])))
}

/// Writes `NAME.yaml` in the working folder, unless there is one.
pub(crate) fn write(name: &str) -> Result<PathBuf> {
    let name = name.strip_suffix(".yaml").unwrap_or(name);
    let (_, text) = SPECS.iter().find(|(own, _)| *own == name).ok_or_else(|| {
        let names = SPECS.iter().map(|(own, _)| *own);
        Error::usage(format!("no built-in spec is called `{name}`"))
            .with_fix(format!("{}; `specchk new` lists them", did_you_mean(name, names)))
    })?;
    let path = PathBuf::from(format!("{name}.yaml"));
    // The file gets its name only once it is whole, and never in place of another.
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let written = builder.tempfile_in(Path::new(".")).and_then(|mut draft| {
        draft.write_all(text.as_bytes())?;
        draft.persist_noclobber(&path).map_err(|failure| failure.error)
    });
    match written {
        Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => {
            Err(Error::in_file(Reason::Unwritable, &path, "exists, so it was kept")
                .with_fix("rename it, or run this in another folder"))
        }
        written => written.map(|_| path.clone()).map_err(|cause| files::write_error(&path, cause)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_is_built_in() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/commands/builtin_specs");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), super::SPECS.len());
    }
}
