//! The layout of an operator repository: `specs/OP.yaml`, `golden/OP/CASE/` and `OUT_ROOT/OP/CASE/`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::case::{Case, run_case};
use super::{CheckOptions, children, conclude, run_cases, select};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, nearest};
use crate::files;
use crate::spec::Spec;
use crate::suite::Report;
use crate::suite::policy::Policy;
use crate::tensor::Listing;
use crate::words::{Spelled, series};

pub(crate) fn check_repository(
    output_root: &Path,
    golden_root: &Path,
    specs: &Path,
    options: &CheckOptions,
) -> Result<Report> {
    let mut diagnostics = Vec::new();
    let (goldens, outputs) = rayon::join(|| case_folders(golden_root), || case_folders(output_root));
    let mut cases: HashMap<String, Case> = HashMap::new();
    let missing_outputs = outputs.as_ref().err().cloned();
    for (is_golden, (folders, problems)) in [(true, goldens?), (false, outputs.unwrap_or_default())] {
        diagnostics.extend(problems.into_iter().map(Diagnostic::from));
        for (operator, name, folder) in folders {
            let case = cases.entry(format!("{operator}/{name}")).or_default();
            case.operator = operator;
            *if is_golden { &mut case.golden } else { &mut case.output } = Some(folder);
        }
    }
    let mut cases: Vec<(String, Case)> = cases.into_iter().collect();
    if cases.is_empty() && !diagnostics.is_empty() {
        return Ok(conclude((Vec::new(), diagnostics), None, options.strict));
    }
    let spec_files = spec_files(specs)?;
    if options.filters.is_empty() {
        diagnostics.extend(specs_without_cases(&spec_files, &cases));
    }
    let spec_of = |case: &Case| spec_files.get(&case.operator).and_then(|files| files.first()).map(PathBuf::as_path);
    let shard = select(&mut cases, golden_root, options, |case| case.golden.is_some().then(|| spec_of(case)))?;
    // A shard with no case has had no reason to create its folder.
    missing_outputs.filter(|_| !cases.is_empty()).map_or(Ok(()), Err)?;

    let mut operators: Vec<&str> = cases.iter().map(|(_, case)| case.operator.as_str()).collect();
    operators.dedup();
    let loaded: Vec<(&str, Result<Spec>)> =
        operators.into_par_iter().map(|name| (name, load_spec(name, specs, &spec_files))).collect();
    let policies = loaded
        .iter()
        .map(|(name, spec)| (*name, spec.as_ref().map(|spec| (spec, Policy::new(Some(spec), &options.tolerance)))));
    let policies: HashMap<_, _> = policies.collect();
    diagnostics.extend(Policy::new(None, &options.tolerance).fault().map(Diagnostic::from));

    let (outputs, found) = run_cases(&cases, |case| {
        run_case(case, policies[case.operator.as_str()].as_ref().map_err(|&error| error), options)
    });
    diagnostics.extend(found);
    Ok(conclude((outputs, diagnostics), shard, options.strict))
}

/// Each `OP/CASE` folder, and what could not be searched or would go unchecked.
type CaseFolders = (Vec<(String, String, PathBuf)>, Vec<Error>);

fn case_folders(root: &Path) -> Result<CaseFolders> {
    let operators = children(root)?.folders;
    let listed: Vec<_> = operators.into_par_iter().map(|(operator, folder)| (operator, children(&folder))).collect();
    let (mut folders, mut problems) = (Vec::new(), Vec::new());
    for (operator, found) in listed {
        let found = found.map_err(|error| problems.push(error)).unwrap_or_default();
        folders.extend(found.folders.into_iter().map(|(name, folder)| (operator.clone(), name, folder)));
        let stray = found.files.into_iter().filter(|file| Listing::would_include(file)).min();
        problems.extend(stray.map(|file| {
            Error::in_file(Reason::BadCase, &file, "lies in no case, so it would go unchecked")
                .with_fix("move it into a folder OP/CASE/; to check one operator, name the roots and pass --filter OP")
        }));
    }
    Ok((folders, problems))
}

/// The files that could be each operator's spec.
fn spec_files(folder: &Path) -> Result<HashMap<String, Vec<PathBuf>>> {
    let found = match children(folder) {
        Err(_) if !folder.exists() => Default::default(),
        found => found?,
    };
    let flat = found.files.into_iter().filter(|file| files::is_yaml(file));
    let nested = found
        .folders
        .into_iter()
        .flat_map(|(name, folder)| ["spec.yaml", "spec.yml"].map(|file| (name.clone(), folder.join(file))));
    let mut by_operator: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for (name, file) in flat.map(|file| (files::stem(&file), file)).chain(nested.filter(|(_, file)| file.exists())) {
        by_operator.entry(name).or_default().push(file);
    }
    by_operator.values_mut().for_each(|files| files.sort());
    Ok(by_operator)
}

fn specs_without_cases(specs: &HashMap<String, Vec<PathBuf>>, cases: &[(String, Case)]) -> Option<Diagnostic> {
    let mut idle: BTreeSet<&str> = specs.keys().map(String::as_str).collect();
    for (_, case) in cases.iter().filter(|(_, case)| case.golden.is_some()) {
        idle.remove(case.operator.as_str());
    }
    let message = format!("there is a spec but no golden for {}", series(&idle, "and"));
    (!idle.is_empty()).then(|| Diagnostic::new(Severity::Info, "no_cases", message))
}

fn load_spec(operator: &str, folder: &Path, found: &HashMap<String, Vec<PathBuf>>) -> Result<Spec> {
    match found.get(operator).map_or(&[][..], Vec::as_slice) {
        [file] => Spec::load(file).and_then(|spec| spec.usable_outputs().map(drop).and(Ok(spec))),
        [first, second, ..] => {
            Err(Error::in_file(Reason::BadSpec, first, format!("and {} are specs of one operator", second.spelled()))
                .with_fix("remove one"))
        }
        [] => {
            let mut names: Vec<&String> = found.keys().collect();
            names.sort();
            let near = nearest(operator, names).map(|near| format!("; there is one for `{near}`")).unwrap_or_default();
            let wanted = folder.join(format!("{operator}.yaml"));
            Err(Error::new(Reason::NoSpec, format!("the operator `{operator}` has no spec{near}"))
                .with_fix(format!("add {}, or pass --specs DIR", wanted.spelled())))
        }
    }
}
