//! The index of a safetensors container that is split among several files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::diagnostic::{Error, Result};
use crate::files;

const MAX_INDEX_MIB: u64 = 100;

#[derive(Deserialize)]
struct Index {
    /// The shard of each tensor.
    weight_map: BTreeMap<String, String>,
}

pub(crate) fn is_index(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().to_ascii_lowercase().ends_with(b"safetensors.index.json"))
}

/// Each shard, and the tensors that it must hold.
pub(crate) fn read_index(path: &Path) -> Result<BTreeMap<PathBuf, Vec<String>>> {
    let text = files::read_text(path, MAX_INDEX_MIB)?;
    super::foreign::refuse_lfs_pointer(path, text.as_bytes())?;
    let malformed = |cause: &dyn std::fmt::Display| {
        Error::unreadable(path, format!("is no index of shards: {cause}"))
            .with_fix("save it again; its `weight_map` gives the file of each tensor")
    };
    let index: Index = serde_json::from_str(&text).map_err(|cause| malformed(&cause))?;
    if index.weight_map.is_empty() {
        return Err(malformed(&"it lists no tensor"));
    }
    let mut shards = BTreeMap::<_, Vec<_>>::new();
    for (tensor, shard) in index.weight_map {
        shards.entry(files::named_by(path, &shard)?).or_default().push(tensor);
    }
    Ok(shards)
}
