//! The layout of an operator repository: `specs/OP.yaml`, `golden/OP/CASE/` and `OUT_ROOT/OP/CASE/`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::SpecFiles;
use super::case::{CaseFolders, Operator, check_case};
use super::case_file::is_misplaced_case_file;
use super::{CheckOptions, conclude, folders_and_files, run_cases, select, unused_standard_in};
use crate::commands::ledger::out_of_place;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::discover::Listing;

use crate::results::Report;
use crate::spec::Spec;
use crate::tolerance::TolerancePolicy;

pub(crate) fn check_repository(
    context: &Context,
    output_root: &Path,
    golden_root: &Path,
    specs: &Path,
    options: &CheckOptions,
) -> Result<Report> {
    let mut diagnostics = Vec::new();
    let (goldens, outputs) = rayon::join(|| case_folders(golden_root), || case_folders(output_root));
    // Keyed by the real names, since two that are not UTF-8 may print alike.
    let mut cases: HashMap<PathBuf, (String, CaseFolders)> = HashMap::new();
    let missing_outputs = outputs.as_ref().err().cloned();
    for (root, is_golden, (folders, found)) in
        [(golden_root, true, goldens?), (output_root, false, outputs.unwrap_or_default())]
    {
        diagnostics.extend(found);
        for (operator, name, folder) in folders {
            let (title, case) = cases.entry(folder.strip_prefix(root).unwrap_or(&folder).to_owned()).or_default();
            *title = format!("{operator}/{name}");
            case.operator = operator;
            *if is_golden { &mut case.golden } else { &mut case.output } = Some(folder);
        }
    }
    let mut cases: Vec<(String, CaseFolders)> = cases.into_values().collect();
    if cases.is_empty() && diagnostics.iter().any(Diagnostic::is_error) {
        return Ok(conclude("check", (Vec::new(), diagnostics), None, options.strict));
    }
    let spec_files = SpecFiles::find(specs, cases.iter().map(|(_, case)| case.operator.as_str()))?;
    if options.filters.is_empty() {
        let tested = cases.iter().filter(|(_, case)| case.golden.is_some());
        diagnostics.extend(spec_files.untested(tested.map(|(_, case)| case.operator.as_str())));
    }
    let spec_of = |case: &CaseFolders| spec_files.path(&case.operator);
    let shard = select(&mut cases, golden_root, options, |case| case.golden.is_some().then(|| spec_of(case)))?;
    // A shard with no case has had no reason to create its folder.
    missing_outputs.filter(|_| !cases.is_empty()).map_or(Ok(()), Err)?;

    let mut operators: Vec<&str> = cases.iter().map(|(_, case)| case.operator.as_str()).collect();
    operators.dedup();
    let loaded: Vec<(&str, Result<Spec>)> =
        operators.into_par_iter().map(|name| (name, spec_files.load(name))).collect();
    let policies = loaded.iter().map(|(name, spec)| {
        (
            *name,
            spec.as_ref().map(|spec| Operator { spec, policy: TolerancePolicy::new(Some(spec), &options.tolerance) }),
        )
    });
    let policies: HashMap<_, _> = policies.collect();
    diagnostics.extend(TolerancePolicy::new(None, &options.tolerance).error().map(Diagnostic::from));

    let (outputs, found) = run_cases(context, &cases, |case| {
        check_case(context, case, policies[case.operator.as_str()].as_ref().map_err(|&error| error), options)
    });
    let declared =
        loaded.iter().flat_map(|(_, spec)| spec.iter().flat_map(Spec::outputs)).map(|output| output.name.as_str());
    diagnostics.extend(found.into_iter().chain(unused_standard_in(&outputs, declared, options)));
    if shard.is_none() {
        diagnostics.extend(TolerancePolicy::unused_in_all(
            policies.values().flatten().map(|operator| &operator.policy),
            &options.tolerance,
        ));
    }
    Ok(conclude("check", (outputs, diagnostics), shard, options.strict))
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
            Error::in_file(Reason::BadCase, &file, "lies in no case, so it would go unchecked")
                .with_fix("move it into a folder OP/CASE/; to check one operator, name the roots and pass --filter OP")
        }));
    }
    Ok((folders, errors.into_iter().map(Diagnostic::from).chain(out_of_place(&strays)).collect()))
}
