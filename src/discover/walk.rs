//! The one way in which folders are searched: links are followed, and hidden files and tools' caches are left out.

use std::fs;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Error, Result};
use crate::files::{self, FileId};
use crate::words::DisplayEscaped;

pub(crate) struct Child {
    /// Its path below the folder that was searched, with `/` between the parts.
    pub name: String,
    pub path: PathBuf,
    pub kind: ChildKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ChildKind {
    File,
    Folder,
    /// It may have been a file or a folder, so whoever finds one must not assume that it held nothing.
    BrokenLink,
}

/// What a folder holds, one level deep and in no order.
pub(crate) fn children(folder: &Path) -> Result<Vec<Child>> {
    let unreadable = |cause| files::read_error(folder, &cause);
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let (name, path) = (entry.file_name().display_escaped(), entry.path());
        if name.starts_with('.') || matches!(name.as_str(), "__MACOSX" | "__pycache__") {
            continue;
        }
        let mut file_type = entry.file_type();
        if file_type.as_ref().is_ok_and(fs::FileType::is_symlink) {
            file_type = path.metadata().map(|target| target.file_type());
        }
        let kind = match file_type {
            Ok(file_type) if file_type.is_dir() => ChildKind::Folder,
            Ok(_) => ChildKind::File,
            Err(_) if files::is_safe_to_skip(&path) => continue,
            Err(_) => ChildKind::BrokenLink,
        };
        found.push(Child { name, path, kind });
    }
    Ok(found)
}

impl Child {
    /// The last part of its name.
    pub(crate) fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// What comes before that, with its last `/`.
    pub(super) fn folder(&self) -> &str {
        &self.name[..self.name.len() - self.file_name().len()]
    }

    /// Why a broken link cannot be followed.
    pub(crate) fn link_error(&self) -> Error {
        let cause = self.path.metadata().err().unwrap_or_else(|| std::io::ErrorKind::NotFound.into());
        files::read_error(&self.path, &cause)
    }
}

/// What a search of a whole tree found.
#[derive(Default)]
pub(crate) struct Tree {
    /// Everything but the folders that were entered.
    pub leaves: Vec<Child>,
    /// Folders that could not be read.
    pub errors: Vec<Error>,
    /// Links to a folder that contains them.
    pub loops: Vec<PathBuf>,
}

/// Searches every folder below `root` that `should_enter` accepts.
pub(crate) fn walk(root: &Path, should_enter: &dyn Fn(&Child) -> bool) -> Tree {
    let mut tree = Tree::default();
    let mut pending = vec![(String::new(), root.to_owned())];
    while let Some((prefix, folder)) = pending.pop() {
        for child in children(&folder).map_err(|error| tree.errors.push(error)).unwrap_or_default() {
            let child = Child { name: format!("{prefix}{}", child.name), ..child };
            if child.kind != ChildKind::Folder || !should_enter(&child) {
                tree.leaves.push(child);
            } else if is_loop(&child.path, root) {
                tree.loops.push(child.path);
            } else {
                pending.push((child.name + "/", child.path));
            }
        }
    }
    tree
}

fn is_loop(folder: &Path, root: &Path) -> bool {
    let mut above = folder.ancestors().skip(1).take_while(|above| above.starts_with(root));
    let target = FileId::of(folder);
    above.any(|above| FileId::of(above) == target)
}

/// The folders in a folder, and its files. A link to nothing may have been a case, so it counts as a folder, and fails
/// when it is read.
pub(crate) fn folders_and_files(folder: &Path) -> Result<(Vec<Child>, Vec<Child>)> {
    Ok(children(folder)?.into_iter().partition(|child| child.kind != ChildKind::File))
}
