//! Finds the spec of each operator under `--specs`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Spec, operator_name, specs_in};
use crate::diagnostic::{Diagnostic, Error, InfoCode, Reason, Result, Severity, by_front_end, nearest};
use crate::discover::folders_and_files;
use crate::files;
use crate::words::{DisplayEscaped, series};

pub(crate) struct SpecFiles {
    root: PathBuf,
    /// The files that could be each operator's spec.
    by_operator: HashMap<String, Vec<PathBuf>>,
}

impl SpecFiles {
    /// `OP.yaml` and `OP/spec.yaml` come first. Only if one of `wanted` is neither, the whole tree is searched for it,
    /// which means reading every spec. `root` may also be one spec's file.
    pub(crate) fn find<'n>(root: &Path, wanted: impl Iterator<Item = &'n str>) -> Result<Self> {
        let (folders, files) = match folders_and_files(root) {
            Err(_) if !root.is_dir() => Default::default(),
            found => found?,
        };
        let flat = files.into_iter().map(|file| file.path).filter(|file| files::is_yaml(file));
        let nested = folders
            .iter()
            .flat_map(|folder| ["spec.yaml", "spec.yml"].map(|file| (folder.name.clone(), folder.path.join(file))));
        let mut found: Vec<(String, PathBuf)> =
            flat.map(|file| (files::stem(&file), file)).chain(nested.filter(|(_, file)| file.exists())).collect();

        let mut missing: HashSet<&str> = wanted.collect();
        for (name, _) in &found {
            missing.remove(name.as_str());
        }
        if !missing.is_empty() && root.exists() {
            let named = specs_in(&[root.to_owned()]).0.into_iter().map(|path| (operator_name(&path), path));
            let deeper: Vec<_> = named.filter(|(name, _)| missing.contains(name.as_str())).collect();
            found.retain(|(name, path)| name != "spec" || deeper.iter().all(|(_, other)| other != path));
            found.extend(deeper);
        }
        let mut by_operator: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for (name, file) in found {
            by_operator.entry(name).or_default().push(file);
        }
        by_operator.values_mut().for_each(|files| files.sort());
        Ok(Self { root: root.to_owned(), by_operator })
    }

    pub(crate) fn path(&self, operator: &str) -> Option<&Path> {
        self.by_operator.get(operator)?.first().map(PathBuf::as_path)
    }

    /// Names the specs that none of these operators uses.
    pub(crate) fn untested<'n>(&self, tested: impl Iterator<Item = &'n str>) -> Option<Diagnostic> {
        let used: HashSet<&Path> = tested.filter_map(|operator| self.path(operator)).collect();
        let unused = self.by_operator.iter().filter(|(_, files)| !used.contains(files[0].as_path()));
        let untested: BTreeSet<&String> = unused.map(|(name, _)| name).collect();
        let message = format!("there is a spec but no golden for {}", series(&untested, "and"));
        (!untested.is_empty()).then(|| Diagnostic::new(Severity::Info, InfoCode::NoCases, message))
    }

    pub(crate) fn load(&self, operator: &str) -> Result<Spec> {
        match self.by_operator.get(operator).map_or(&[][..], Vec::as_slice) {
            [file] => Spec::load(file).and_then(|spec| spec.usable_outputs().map(drop).and(Ok(spec))),
            [first, second, ..] => {
                let predicate = format!("and {} are specs of one operator", second.display_escaped());
                Err(Error::in_file(Reason::BadSpec, first, predicate).with_fix("remove one"))
            }
            [] => {
                let names: BTreeSet<&String> = self.by_operator.keys().collect();
                let near = nearest(operator, names).map(|near| format!("; there is one for `{near}`"));
                let message = format!("the operator `{operator}` has no spec{}", near.unwrap_or_default());
                let wanted = self.root.join(format!("{operator}.yaml"));
                Err(Error::new(Reason::NoSpec, message).with_fix(match self.root.is_file() {
                    true => {
                        by_front_end("pass its own spec, or the folder of all specs, to --specs", "pass its own spec")
                            .to_owned()
                    }
                    false => format!("add {}{}", wanted.display_escaped(), by_front_end(", or pass --specs DIR", "")),
                }))
            }
        }
    }
}
