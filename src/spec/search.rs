//! From the paths that were named to the specs in them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Spec;
use crate::diagnostic::{Diagnostic, Error, InfoCode, Reason, Severity};
use crate::discover::{ChildKind, walk};
use crate::files;
use crate::words::{DisplayEscaped, natural_order};
use crate::yaml::Document;

/// A YAML file with none of these at its top is no spec.
const SPEC_KEYS: &str = "schema_version op inputs attributes outputs formula math_semantics shape_constraints dtype_policy \
                         numerical_tolerance tolerance boundary_conditions extreme_inputs";

/// Each file once, in the order of `paths`. The diagnostics say what kept a folder from being searched, and which YAML
/// files in it are no specs.
pub(crate) fn specs_in(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<Diagnostic>) {
    let (mut specs, mut diagnostics) = (Vec::new(), Vec::new());
    for path in paths {
        if path.is_dir() {
            search(path, &mut specs, &mut diagnostics);
        } else {
            specs.push(path.clone());
        }
    }
    let mut seen = HashSet::new();
    specs.retain(|path| seen.insert(path.clone()));
    (specs, diagnostics)
}

fn search(folder: &Path, specs: &mut Vec<PathBuf>, diagnostics: &mut Vec<Diagnostic>) {
    // A link to a folder above it leads only to files that are found anyway, so loops are no error.
    let tree = walk(folder, &|_| true);
    let (mut errors, mut found) = (tree.errors, Vec::new());
    for child in tree.leaves {
        if child.kind == ChildKind::BrokenLink {
            errors.push(child.link_error());
        } else if files::is_yaml(&child.path) && files::stem(&child.path) != "case" {
            found.push(child.path);
        }
    }
    found.sort_by(|left, right| natural_order(&left.to_string_lossy(), &right.to_string_lossy()));
    for other in found.extract_if(.., |path| is_other_yaml(path)) {
        let message = format!("{} has none of a spec's sections, so it was passed over", other.display_escaped());
        diagnostics.push(Diagnostic {
            file: Some(other.display_escaped()),
            ..Diagnostic::new(Severity::Info, InfoCode::NotASpec, message)
        });
    }
    if found.is_empty() && errors.is_empty() {
        let error = Error::in_file(Reason::NothingToCompare, folder, "holds no spec");
        errors.push(error.with_fix("name a folder with `.yaml` or `.yml` files, or the files themselves"));
    }
    specs.extend(found);
    diagnostics.extend(errors.into_iter().map(Diagnostic::from));
}

fn is_other_yaml(path: &Path) -> bool {
    let Ok(text) = files::read_text(path, crate::yaml::MAX_MIB) else { return false };
    // Parsing each spec twice would be slow, and a line that starts with one of its keys is enough.
    let is_key = |word: &str| SPEC_KEYS.split_whitespace().any(|key| key == word);
    let has_key = |document: Document| document.root_field().entries().any(|(key, _)| is_key(key.text()));
    files::stem(path) != "spec"
        && !text.lines().any(|line| line.split_once(':').is_some_and(|(word, _)| is_key(word)))
        && Document::parse("", &text).is_ok_and(|document| !has_key(document))
}

/// The operator that a spec's file is for: the file's own name, or for a `spec.yaml` its `op.name`, or else its folder's.
pub(crate) fn operator_name(path: &Path) -> String {
    let written = || Spec::load(path).ok()?.op().name.written().map(str::to_owned);
    let folder = || path.canonicalize().ok().and_then(|path| Some(path.parent()?.file_name()?.display_escaped()));
    match files::stem(path) {
        stem if stem == "spec" => written().or_else(folder).unwrap_or(stem),
        stem => stem,
    }
}

pub(crate) struct NamedSpec {
    pub name: String,
    pub path: PathBuf,
    pub spec: Spec,
}

/// The specs in these files and folders, and why others could not be used.
pub(crate) fn load_specs(paths: &[PathBuf]) -> (Vec<NamedSpec>, Vec<Diagnostic>) {
    let (files, mut diagnostics) = specs_in(paths);
    let mut specs: Vec<NamedSpec> = Vec::new();
    for path in files {
        let name = operator_name(&path);
        let loaded = Spec::load(&path).and_then(|spec| match specs.iter().find(|known| known.name == name) {
            Some(twin) => {
                let predicate = format!("and {} are both specs of `{name}`", twin.path.display_escaped());
                Err(Error::in_file(Reason::BadSpec, &path, predicate).with_fix("rename one, or name only one"))
            }
            None => files::plain_name(&name, &format!("the operator of {}", path.display_escaped())).and(Ok(spec)),
        });
        match loaded {
            Ok(spec) => specs.push(NamedSpec { name, path, spec }),
            Err(error) => diagnostics.push(error.into()),
        }
    }
    (specs, diagnostics)
}
