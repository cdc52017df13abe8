//! One case of a repository: its folders, the outputs that its spec demands, and its `case.yaml`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::case_file::CaseFile;
use super::lists::{add_list_members, declared_as};
use super::{CaseResults, CheckOptions, reject_all};
use crate::diagnose::Warning;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict};
use crate::spec::Spec;
use crate::suite::OutputReport;
use crate::suite::conform::Rules;
use crate::suite::job::{Context, Job};
use crate::suite::pairing::{Slot, pair_by_name, passed_over, sort_slots};
use crate::suite::plan::unidentified;
use crate::suite::policy::Policy;
use crate::tensor::{Entry, Listing, NameHints};
use crate::words::Spelled;

#[derive(Default)]
pub(super) struct Case {
    pub operator: String,
    pub golden: Option<PathBuf>,
    pub output: Option<PathBuf>,
}

pub(super) fn run_case(case: &Case, operator: Result<&(&Spec, Policy), &Error>, options: &CheckOptions) -> CaseResults {
    let list = |folder: Option<&Path>| folder.map(Listing::of_folder).unwrap_or_default();
    let (golden, actual) = (list(case.golden.as_deref()), list(case.output.as_deref()));
    let has_third_party = actual.aside.iter().any(|name| name == "third_party");
    let third_party =
        list(case.output.as_ref().filter(|_| has_third_party).map(|folder| folder.join("third_party")).as_deref());
    let problems = [&golden, &actual, &third_party].into_iter().flat_map(|listing| listing.problems.clone());
    let mut diagnostics: Vec<Diagnostic> = problems.map(Diagnostic::from).collect();

    diagnostics.extend(passed_over(&actual, &golden, &[]));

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
    let declared = |slot: &Slot| Some(declared_as(slot, spec, policy)?.0.name.as_str());
    let present: Vec<&str> = slots.iter().filter_map(declared).collect();
    let absent = spec.outputs().iter().filter(|output| !output.optional && !present.contains(&output.name.as_str()));
    slots.extend(absent.map(|output| Slot { name: output.name.clone(), ..Slot::default() }));
    sort_slots(slots, Some(spec));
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
        let message = format!("{}: {}", folder.spelled(), finding.message);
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
    add_list_members(&mut slots, spec, policy, &binding)?;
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
