//! Finds the cases under a root, and their specs.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::cases::Selection;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result};
use crate::discover::{Listing, folders_and_files, is_misplaced_case_file};
use crate::pairing::out_of_place;
use crate::results::ShardStamp;
use crate::spec::{NamedSpec, SpecFiles};

pub(crate) struct SavedCases {
    /// Each case's `OP/CASE`, its operator and its folder.
    pub folders: Vec<(String, (String, PathBuf))>,
    pub shard: Option<ShardStamp>,
}

impl SavedCases {
    /// The cases of one operator that has no spec.
    #[cfg(feature = "python")]
    pub(crate) fn of_operator(root: &Path, operator: &str, selection: &Selection) -> Result<(Self, Vec<Diagnostic>)> {
        let (folders, diagnostics) = case_folders(root)?;
        let own = folders.into_iter().filter(|(name, ..)| name == operator);
        let mut cases: Vec<_> =
            own.map(|(operator, name, folder)| (format!("{operator}/{name}"), (operator, folder))).collect();
        let shard = selection.apply(&mut cases, &root.join(operator), |_| Some(None))?;
        Ok((Self { folders: cases, shard }, diagnostics))
    }

    /// An operator whose spec cannot be used gets an error, in place of that spec.
    pub(crate) fn find(
        root: &Path,
        specs: &Path,
        selection: &Selection,
    ) -> Result<(Self, Vec<NamedSpec>, Vec<Diagnostic>)> {
        let (folders, mut diagnostics) = case_folders(root)?;
        let named =
            folders.into_iter().map(|(operator, name, folder)| (format!("{operator}/{name}"), (operator, folder)));
        let mut cases: Vec<_> = named.collect();
        let files = SpecFiles::find(specs, cases.iter().map(|(_, (operator, _))| operator.as_str()))?;
        let shard = selection.apply(&mut cases, root, |(operator, _)| Some(files.path(operator)))?;
        let mut specs = Vec::new();
        for of_one in cases.chunk_by(|left, right| left.1.0 == right.1.0) {
            let name = of_one[0].1.0.clone();
            match files.load(&name) {
                Ok(spec) => specs.push(NamedSpec { path: files.path(&name).unwrap_or(root).to_owned(), name, spec }),
                Err(error) => diagnostics.push(error.into()),
            }
        }
        Ok((Self { folders: cases, shard }, specs, diagnostics))
    }
}

/// Each `OP/CASE` folder, and what could not be searched or would go unchecked.
type FoundCases = (Vec<(String, String, PathBuf)>, Vec<Diagnostic>);

pub(crate) fn case_folders(root: &Path) -> Result<FoundCases> {
    let (operators, at_top) = folders_and_files(root)?;
    let is_stray = |file: &PathBuf| Listing::is_result(file) || is_misplaced_case_file(file);
    let mut strays: Vec<PathBuf> = at_top.into_iter().map(|file| file.path).filter(is_stray).collect();
    let listed: Vec<_> =
        operators.into_par_iter().map(|operator| (operator.name, folders_and_files(&operator.path))).collect();
    let (mut folders, mut errors) = (Vec::new(), Vec::new());
    for (operator, found) in listed {
        let (cases, files) = found.map_err(|error| errors.push(error)).unwrap_or_default();
        folders.extend(cases.into_iter().map(|case| (operator.clone(), case.name, case.path)));
        strays.extend(files.iter().map(|file| file.path.clone()).filter(|file| is_misplaced_case_file(file)));
        let stray = files.into_iter().map(|file| file.path).filter(|file| Listing::would_include(file)).min();
        errors.extend(stray.map(|file| {
            Error::in_file(Reason::BadCase, &file, "lies in no case, so it would go unchecked").with_fix(format!(
                "move it into a folder OP/CASE/; to check one operator, name the roots and pass {}",
                Flag::FILTER.with("OP")
            ))
        }));
    }
    Ok((folders, errors.into_iter().map(Diagnostic::from).chain(out_of_place(&strays)).collect()))
}
