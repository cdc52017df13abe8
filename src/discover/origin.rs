//! Where the caller says that tensors are: at a path, or in memory.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Entry, Listing};
use crate::diagnostic::Result;

#[derive(Clone)]
pub(crate) enum Origin {
    Path(PathBuf),
    /// With the words that messages call them by.
    #[cfg(feature = "python")]
    Memory(&'static str, Box<Listing>),
}

impl Origin {
    pub(crate) fn of_path(path: &Path) -> Self {
        Self::Path(path.to_owned())
    }

    pub(crate) fn label(&self) -> &Path {
        match self {
            Self::Path(path) => path,
            #[cfg(feature = "python")]
            Self::Memory(label, _) => label.as_ref(),
        }
    }

    pub(crate) fn list(self) -> Result<Listing> {
        match self {
            Self::Path(path) => Listing::of(&path),
            #[cfg(feature = "python")]
            Self::Memory(_, listing) => Ok(*listing),
        }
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
