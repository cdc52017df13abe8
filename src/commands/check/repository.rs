//! The layout of an operator repository: `specs/OP.yaml`, `golden/OP/CASE/` and `OUT_ROOT/OP/CASE/`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::run_cases;
use crate::cases::Selection;
use crate::cases::saved::{case_folders, read_case};
use crate::commands::suite::JudgeOptions;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Finding, Reason, Result};
use crate::discover::Listing;
use crate::judge::{Depth, Outcomes};
use crate::kernel::read_error_file;
use crate::operator::{Answer, GoldenSource};
use crate::pairing::{Ledger, SpecNames};
use crate::results::{Report, conclude};
use crate::spec::{Spec, SpecFiles};
use crate::tolerance::TolerancePolicy;

/// The folders of one case of a repository.
#[derive(Default)]
struct CaseFolders {
    operator: String,
    golden: Option<PathBuf>,
    output: Option<PathBuf>,
}

pub(crate) fn check_repository(
    context: &Context,
    [output_root, golden_root, specs]: [&Path; 3],
    selection: &Selection,
    settings: &JudgeOptions,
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
        return Ok(conclude("check", (Vec::new(), diagnostics), None, settings.strict));
    }
    let spec_files = SpecFiles::find(specs, cases.iter().map(|(_, case)| case.operator.as_str()))?;
    if selection.filters.is_empty() {
        let tested = cases.iter().filter(|(_, case)| case.golden.is_some());
        diagnostics.extend(spec_files.untested(tested.map(|(_, case)| case.operator.as_str())));
    }
    let spec_of = |case: &CaseFolders| spec_files.path(&case.operator);
    let shard = selection.apply(&mut cases, golden_root, |case| case.golden.is_some().then(|| spec_of(case)))?;
    // A shard with no case has had no reason to create its folder.
    missing_outputs.filter(|_| !cases.is_empty()).map_or(Ok(()), Err)?;

    let mut operators: Vec<&str> = cases.iter().map(|(_, case)| case.operator.as_str()).collect();
    operators.dedup();
    let loaded: Vec<(&str, Result<Spec>)> =
        operators.into_par_iter().map(|name| (name, spec_files.load(name))).collect();
    let with_policy = |spec| (spec, TolerancePolicy::new(Some(spec), &settings.tolerance));
    let policies: HashMap<_, _> = loaded.iter().map(|(name, spec)| (*name, spec.as_ref().map(with_policy))).collect();
    diagnostics.extend(TolerancePolicy::new(None, &settings.tolerance).error().map(Diagnostic::from));

    let (outputs, found) =
        run_cases(context, &cases, |case| check_case(context, case, &policies[case.operator.as_str()], settings));
    let declared =
        loaded.iter().flat_map(|(_, spec)| spec.iter().flat_map(Spec::outputs)).map(|output| output.name.as_str());
    diagnostics.extend(found.into_iter().chain(settings.unused_standard(&outputs, declared, shard.is_some())));
    if shard.is_none() {
        diagnostics.extend(TolerancePolicy::unused_in_all(
            policies.values().flatten().map(|(_, policy)| policy),
            &settings.tolerance,
        ));
    }
    Ok(conclude("check", (outputs, diagnostics), shard, settings.strict))
}

fn check_case(
    context: &Context,
    case: &CaseFolders,
    operator: &Result<(&Spec, TolerancePolicy), &Error>,
    settings: &JudgeOptions,
) -> Outcomes {
    let list = |folder: &Option<PathBuf>| folder.as_deref().map(Listing::of_folder).unwrap_or_default();
    let (golden, actual) = (list(&case.golden), list(&case.output));
    let operator = operator.as_ref().map(|(spec, policy)| (*spec, SpecNames { spec: Some(spec), policy }));
    let (folder, (spec, names)) = match (&case.golden, operator) {
        (Some(folder), Ok(operator)) => (folder, operator),
        (Some(_), Err(&error)) => return Ledger::of_case(actual, golden, None).reject(error.clone()),
        (None, _) => {
            let folder = case.output.as_deref().unwrap_or(Path::new(""));
            let error = Error::in_file(Reason::NoGolden, folder, "is a case with no golden")
                .with_fix("add its goldens, or remove it");
            return Ledger::of_case(actual, golden, operator.ok().map(|(_, names)| names)).reject(error);
        }
    };
    let mut expected = match read_case((spec, names), folder, (&golden, &actual), settings.limits) {
        Ok((expected, _)) => expected,
        Err(error) => return Ledger::of_case(actual, golden, Some(names)).owing(names).reject(error),
    };
    // An invariant needs every value in memory, and a case that someone saved may be of any size.
    if expected.source == GoldenSource::Author {
        expected.claims.clear();
    }
    let answer = match case.output.as_deref().map(read_error_file) {
        Some(Some(given)) => Answer::Rejected(given),
        None if expected.error.is_some() => Answer::Failed(Finding::NeverRun),
        _ => Answer::Outputs(actual),
    };
    expected.judge(context, &answer, Depth::Full { top: settings.top }, false)
}
