//! Shapes whose sizes, and whose number of leading axes, may be unknown.

use std::fmt;
use std::sync::Arc;

use super::size::Size;
use crate::words::comma_list;

/// The `...b` of a declared shape.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Prefix {
    /// The position of the input that it belongs to, or of the first of those that share it.
    pub owner: usize,
    pub name: Arc<str>,
    /// How many axes it may stand for.
    pub min_axes: usize,
    pub max_axes: usize,
}

/// A run of axes of unknown length: one prefix, or the broadcast of several.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fold(Arc<Vec<Prefix>>);

impl Fold {
    pub(crate) fn new(prefixes: impl IntoIterator<Item = Prefix>) -> Self {
        let mut prefixes: Vec<Prefix> = prefixes.into_iter().collect();
        prefixes.sort();
        prefixes.dedup();
        Self(Arc::new(prefixes))
    }

    pub(crate) fn prefixes(&self) -> &[Prefix] {
        &self.0
    }

    pub(super) fn broadcast(&self, other: &Self) -> Self {
        Self::new(self.0.iter().chain(other.prefixes()).cloned())
    }

    /// The minimum and the maximum number of axes that it stands for.
    pub(super) fn ranks(&self) -> (usize, usize) {
        self.0
            .iter()
            .fold((0, 0), |(min_axes, max_axes), prefix| (min_axes.max(prefix.min_axes), max_axes.max(prefix.max_axes)))
    }
}

impl fmt::Display for Fold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: Vec<&str> = self.0.iter().map(|prefix| &*prefix.name).collect();
        names.dedup();
        match names[..] {
            [only] => f.write_str(only),
            _ => write!(f, "broadcast({})", comma_list(names)),
        }
    }
}

/// One element of a shape.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Dim {
    Size(Size),
    Fold(Fold),
}

impl Dim {
    pub(crate) fn as_constant(&self) -> Option<u64> {
        match self {
            Self::Size(size) => size.as_constant()?.try_into().ok(),
            Self::Fold(_) => None,
        }
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => size.fmt(f),
            Self::Fold(fold) => write!(f, "...{fold}"),
        }
    }
}

/// False only if no values of the symbols turn `dims`, which holds at most one fold, into `shape`.
pub(crate) fn may_match(dims: &[Dim], shape: &[u64]) -> bool {
    let fold = dims.iter().enumerate().find_map(|(position, dim)| match dim {
        Dim::Fold(fold) => Some((position, fold.ranks())),
        Dim::Size(_) => None,
    });
    let (before, (min_axes, max_axes)) = fold.unwrap_or((dims.len(), (0, 0)));
    let explicit = dims.len() - usize::from(fold.is_some());
    if !(explicit + min_axes..=explicit + max_axes).contains(&shape.len()) {
        return false;
    }
    let leading = dims[..before].iter().zip(shape);
    let trailing = dims[before..].iter().skip(1).rev().zip(shape.iter().rev());
    let mut seen: Vec<(&Size, u64)> = Vec::new();
    leading.chain(trailing).all(|(dim, &actual)| {
        let Dim::Size(size) = dim else { return true };
        if size.as_constant().is_none() {
            seen.push((size, actual));
        }
        size.may_equal(actual) && seen.iter().all(|&(earlier, value)| earlier != size || value == actual)
    })
}
