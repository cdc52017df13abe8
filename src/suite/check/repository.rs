//! The layout of an operator repository: `specs/OP.yaml`, `golden/OP/CASE/` and `OUT_ROOT/OP/CASE/`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::case_file::CaseFile;
use super::{CaseResults, CheckOptions, children, conclude, reject_all, run_cases, select};
use crate::diagnose::Warning;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict, nearest};
use crate::files;
use crate::spec::{Binding, Spec};
use crate::suite::conform::Rules;
use crate::suite::job::{Context, Job};
use crate::suite::pairing::{Slot, pair_by_name, passed_over, sort_slots};
use crate::suite::plan::unidentified;
use crate::suite::policy::Policy;
use crate::suite::{OutputReport, Report};
use crate::tensor::{Entry, Listing, NameHints};
use crate::words::series;

#[derive(Default)]
struct Case {
    operator: String,
    golden: Option<PathBuf>,
    output: Option<PathBuf>,
}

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
                .with_fix("move it into a folder OP/CASE/")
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
    let flat = found.files.into_iter().filter(|file| matches!(files::extension(file).as_str(), "yaml" | "yml"));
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
            Err(Error::in_file(Reason::BadSpec, first, format!("and {} are specs of one operator", second.display()))
                .with_fix("remove one"))
        }
        [] => {
            let mut names: Vec<&String> = found.keys().collect();
            names.sort();
            let near = nearest(operator, names).map(|near| format!("; there is one for `{near}`")).unwrap_or_default();
            let wanted = folder.join(format!("{operator}.yaml"));
            Err(Error::new(Reason::NoSpec, format!("the operator `{operator}` has no spec{near}"))
                .with_fix(format!("add {}, or pass --specs DIR", wanted.display())))
        }
    }
}

fn run_case(case: &Case, operator: Result<&(&Spec, Policy), &Error>, options: &CheckOptions) -> CaseResults {
    let list = |folder: Option<&Path>| folder.map(Listing::of_folder).unwrap_or_default();
    let (golden, actual) = (list(case.golden.as_deref()), list(case.output.as_deref()));
    let has_third_party = actual.aside.iter().any(|name| name == "third_party");
    let third_party =
        list(case.output.as_ref().filter(|_| has_third_party).map(|folder| folder.join("third_party")).as_deref());
    let problems = [&golden, &actual, &third_party].into_iter().flat_map(|listing| listing.problems.clone());
    let mut diagnostics: Vec<Diagnostic> = problems.map(Diagnostic::from).collect();

    diagnostics.extend(passed_over(&actual, &golden));

    let spec = operator.ok().map(|(spec, _)| *spec);
    let mut slots = pair_by_name(actual.entries, golden.entries, third_party.entries, spec);
    let names = |slots: &[Slot]| slots.iter().map(|slot| slot.name.clone()).collect::<Vec<_>>();
    let results = match (&case.golden, operator) {
        (None, _) => {
            let folder = case.output.as_deref().unwrap_or(Path::new(""));
            let error = Error::in_file(Reason::NoGolden, folder, "is a case with no golden")
                .with_fix("add its goldens, or remove it");
            Err((names(&slots), error))
        }
        (_, Err(error)) => Err((names(&slots), error.clone())),
        (Some(folder), Ok((spec, policy))) => {
            add_declared_outputs(&mut slots, spec, policy);
            let names = names(&slots);
            judge_case(slots, (folder, &golden.aside), (spec, policy), options).map_err(|error| (names, error))
        }
    };
    let (outputs, found) = results.unwrap_or_else(|(names, error)| reject_all(names.iter().map(String::as_str), error));
    diagnostics.extend(found);
    (outputs, diagnostics)
}

/// Every output that is not optional needs a golden, so each gets a slot even if neither side has it.
fn add_declared_outputs(slots: &mut Vec<Slot>, spec: &Spec, policy: &Policy) {
    // A tensor in a subfolder does not stand in for the output itself.
    let declared = |slot: &Slot| {
        let name = policy.identify(&slot.name).filter(|name| slot.name.starts_with(name))?;
        Some(spec.output_named(&name)?.name.as_str())
    };
    let present: Vec<&str> = slots.iter().filter_map(declared).collect();
    let absent = spec.outputs().iter().filter(|output| !output.optional && !present.contains(&output.name.as_str()));
    slots.extend(absent.map(|output| Slot { name: output.name.clone(), ..Slot::default() }));
    sort_slots(slots, Some(spec));
}

/// A list with some of its members owes the rest.
fn add_list_members(slots: &mut Vec<Slot>, spec: &Spec, policy: &Policy, binding: &Binding) {
    for list in spec.outputs().iter().filter(|output| output.is_list) {
        let member = |slot: &Slot| {
            spec.output_and_member(&policy.identify(&slot.name)?).filter(|(output, _)| output.name == list.name)?.1
        };
        let present: HashSet<usize> = slots.iter().filter_map(member).collect();
        let absent = (0..binding.least_members(list)).filter(|member| !present.is_empty() && !present.contains(member));
        slots.extend(absent.map(|member| Slot { name: format!("{}_{member}", list.name), ..Slot::default() }));
        sort_slots(slots, Some(spec));
    }
}

fn judge_case(
    mut slots: Vec<Slot>,
    (folder, aside): (&Path, &[String]),
    (spec, policy): (&Spec, &Policy),
    options: &CheckOptions,
) -> Result<CaseResults> {
    let own_names = slots.iter().flat_map(|slot| [slot.name.as_str(), NameHints::of(&slot.name).base]);
    let case =
        CaseFile::load(folder, aside, spec, &policy.output_names().into_iter().chain(own_names).collect::<Vec<_>>())?;
    let is_region_file = |entry: &Entry| {
        let mut files = case.outputs.iter().flat_map(|(.., layout)| layout.mask.iter().chain(&layout.lengths_file));
        files.any(|file| *file == entry.path)
    };
    slots.retain(|slot| !(slot.actual.is_empty() && slot.golden.first().is_some_and(is_region_file)));

    let in_case = |finding: Diagnostic| {
        let message = format!("{}: {}", folder.display(), finding.message);
        Diagnostic { message, ..finding }
    };
    let binding = spec.bind(&case.inputs).map_err(|error| match error.reason() {
        Reason::BadUsage => Error::caused_by(Reason::BadCase, in_case(error.into())),
        _ => error,
    })?;
    let mut diagnostics: Vec<Diagnostic> = binding.diagnostics.iter().cloned().map(in_case).collect();
    if let Some(at) = diagnostics.iter().position(Diagnostic::is_error) {
        return Err(Error::caused_by(Reason::BadCase, diagnostics.swap_remove(at)));
    }
    add_list_members(&mut slots, spec, policy, &binding);
    let rules = Rules { binding, inputs: &case.inputs, is_case: true };
    let context = Context { policy, rules: Some(&rules), top: options.top, expects_third_party: false };
    let jobs = slots.into_par_iter().map(|slot| {
        let declared_name = policy.identify(&slot.name);
        let declared =
            declared_name.as_deref().and_then(|name| spec.output_named(name)).map(|output| output.name.as_str());
        let said = [Some(slot.name.as_str()), Some(NameHints::of(&slot.name).base), declared].into_iter().flatten();
        let said = said.filter_map(|name| case.outputs.iter().find(|(known, ..)| known == name)).next();
        let (_, hints, layout) = said.cloned().unwrap_or_default();
        let warnings = unidentified(&slot.name, policy).into_iter().collect();
        Job { slot, declared_name, hints, layout, flags_reach_integers: false, warnings }.run(context)
    });
    let (mut outputs, faults): (Vec<OutputReport>, Vec<_>) = jobs.unzip();
    if outputs.is_empty() {
        return Err(Error::in_file(Reason::NoGolden, folder, "holds no golden").with_fix("add one, or remove the case"));
    }
    diagnostics.extend(faults.into_iter().flatten());
    case.xfail.into_iter().for_each(|reason| expect_failure(&mut outputs, &reason));
    Ok((outputs, diagnostics))
}

fn expect_failure(outputs: &mut [OutputReport], reason: &str) {
    let has_passed = outputs.iter().all(|output| output.verdict <= Verdict::Pass);
    if let Some(first) = outputs.iter_mut().find(|output| has_passed && output.verdict == Verdict::Pass) {
        first
            .warnings
            .push(Warning::new("unexpected_pass", format!("the case is marked xfail ({reason}), and it passed")));
    }
    for output in outputs.iter_mut().filter(|output| output.verdict == Verdict::Fail) {
        output.message = format!("XFAIL ({reason}): {}", output.message);
        (output.verdict, output.reason, output.marker) =
            (Verdict::Skip, Some(Reason::Marker), Some("XFAIL".to_owned()));
        output.warnings.clear();
    }
}
