//! Where the caller says that tensors are: at a path, or in memory.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Entry, Listing};
use crate::diagnostic::Result;

/// A tensor file, a container or a folder. It converts from any path, as in `"mask.npy".into()`.
#[derive(Clone)]
pub struct Origin {
    /// The path, or the words by which messages call tensors in memory.
    label: PathBuf,
    in_memory: Option<Box<Listing>>,
}

impl<P: AsRef<Path>> From<P> for Origin {
    fn from(path: P) -> Self {
        Self { label: path.as_ref().to_owned(), in_memory: None }
    }
}

impl Origin {
    #[cfg(feature = "python")]
    pub(crate) fn in_memory(label: &str, listing: Listing) -> Self {
        Self { label: label.into(), in_memory: Some(Box::new(listing)) }
    }

    pub(crate) fn label(&self) -> &Path {
        &self.label
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.in_memory.is_none().then_some(&self.label)
    }

    pub(crate) fn list(self) -> Result<Listing> {
        self.in_memory.map_or_else(|| Listing::of(&self.label), |listing| Ok(*listing))
    }

    /// Fails unless there is just one tensor.
    pub(crate) fn only(self) -> Result<Entry> {
        let label = self.label().to_owned();
        self.list()?.into_only(&label)
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label().fmt(f)
    }
}
