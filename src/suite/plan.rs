//! Turns the files and the options of `compare` into a job for each output.

use super::CompareOptions;
use super::align::Layout;
use super::infer::{Hints, Told};
use super::job::Job;
use super::pairing::{Selection, Slot, pair_by_name};
use super::policy::Policy;
use crate::diagnose::Warning;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, did_you_mean, nearest};
use crate::tensor::{Entry, Listing, NameHints};

/// Two files of one tensor each, whatever their names.
pub(super) fn single_job(
    actual: &Entry,
    golden: &Entry,
    third_party: &Listing,
    policy: &Policy,
    options: &CompareOptions,
) -> Result<Job> {
    let own_names = [actual, golden].map(|entry| [Some(&entry.name), entry.name_by_file.as_ref()]);
    let own_names = own_names.into_iter().flatten().flatten().map(String::as_str);
    let known = policy.output_names();
    let declared_name = match &options.outputs[..] {
        [] if policy.spec_has_one_output() => {
            own_names.clone().find_map(|name| policy.identify(name)).or(known.first().map(|&only| only.to_owned()))
        }
        [] => own_names.clone().find_map(|name| policy.identify(name)),
        [name] if policy.identify(name).is_some() => Some(name.clone()),
        // Without declared outputs any name will do, unless it looks like one in `per_output` mistyped.
        [name] if !policy.spec_has_outputs() && !name.contains(['*', '?']) && nearest(name, &known).is_none() => {
            Some(name.clone())
        }
        patterns => {
            let selection = Selection::new("--output", patterns);
            let candidates = if known.is_empty() { vec![actual.name.as_str()] } else { known.clone() };
            selection.check(candidates.iter().copied())?;
            let mut chosen = candidates.into_iter().filter(|name| selection.includes(name));
            let (first, None) = (chosen.next(), chosen.next()) else {
                return Err(
                    Error::usage("--output names several outputs, and there is one pair").with_fix("name just one")
                );
            };
            first.map(str::to_owned)
        }
    };
    let mut warnings = Vec::new();
    if declared_name.is_none() && !known.is_empty() {
        let message = format!("neither file's name says which of the spec's outputs this is ({})", known.join(", "));
        if policy.has_per_output() {
            return Err(Error::new(Reason::BadTolerance, message)
                .with_fix("pass --output NAME, since the tolerance turns on it"));
        }
        warnings.push(Warning::new(
            "output_unidentified",
            format!("{message}, so no rule was applied; pass --output NAME"),
        ));
    }
    let name = declared_name.clone().unwrap_or_else(|| actual.name.clone());
    check_named_hints(&[(&name, declared_name.clone())], options)?;
    let is_theirs = |entry: &&Entry| third_party.single().is_some() || entry.name == name || entry.name == actual.name;
    let third_party = third_party.entries.iter().filter(is_theirs).cloned().collect();
    let slot = Slot { name, actual: vec![actual.clone()], golden: vec![golden.clone()], third_party };
    Ok(Job { flags_reach_integers: true, warnings, ..job_for(slot, declared_name, true, options) })
}

pub(super) fn named_jobs(
    listings: [Listing; 3],
    policy: &Policy,
    options: &CompareOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Job>> {
    let [actual, golden, third_party] = listings.map(|listing| match (&options.outputs[..], listing.single()) {
        // A lone file set against a container or a folder is the output that was asked for.
        ([name], Some(entry)) if !name.contains(['*', '?', '[', '{']) => vec![entry.renamed(name)],
        _ => listing.entries,
    });
    let mut slots = pair_by_name(actual, golden, third_party, policy.spec());
    let selection = Selection::new("--output", &options.outputs);
    selection.check(slots.iter().map(|slot| slot.name.as_str()))?;
    check_named_hints(
        &slots.iter().map(|slot| (slot.name.as_str(), policy.identify(&slot.name))).collect::<Vec<_>>(),
        options,
    )?;
    if options.outputs.is_empty() {
        diagnostics.extend(
            policy.unmatched_names(slots.iter().map(|slot| slot.name.as_str())).into_iter().map(Diagnostic::from),
        );
    }
    slots.retain(|slot| selection.includes(&slot.name));
    let is_alone = slots.len() == 1;
    let jobs = slots.into_iter().map(|slot| {
        let (declared_name, flags_reach_integers) = (policy.identify(&slot.name), options.outputs.contains(&slot.name));
        let warnings = unidentified(&slot.name, policy).into_iter().collect();
        Job { flags_reach_integers, warnings, ..job_for(slot, declared_name, is_alone, options) }
    });
    Ok(jobs.collect())
}

pub(super) fn unidentified(name: &str, policy: &Policy) -> Option<Warning> {
    (policy.spec_has_outputs() && policy.identify(name).is_none()).then(|| {
        let fix = did_you_mean(name, policy.output_names());
        Warning::new("output_unidentified", format!("the spec has no such output, so no rule was applied; {fix}"))
    })
}

fn job_for(slot: Slot, declared_name: Option<String>, is_alone: bool, options: &CompareOptions) -> Job {
    let mut job = Job { slot, declared_name, ..Job::default() };
    job.hints = Hints {
        dtype: told(&job, &options.dtypes, "--dtype", is_alone),
        golden_dtype: told(&job, &options.golden_dtypes, "--golden-dtype", is_alone),
        shape: told(&job, &options.shapes, "--shape", is_alone),
        may_be_larger: options.prefix,
    };
    let CompareOptions { flatten, prefix, padding, .. } = *options;
    job.layout = Layout {
        flatten,
        prefix,
        padding,
        lengths: options.lengths.clone(),
        mask: options.mask.clone(),
        lengths_file: None,
    };
    job
}

/// `declared` is the name under which the spec knows the tensor.
fn answers_to(tensor: &str, declared: Option<&str>, name: &str) -> bool {
    name == tensor || name == NameHints::of(tensor).base || declared == Some(name)
}

/// What was said last of this output by name, or else of all outputs.
fn told<T: Clone>(job: &Job, said: &[(Option<String>, T)], source: &'static str, is_alone: bool) -> Option<Told<T>> {
    let by_name = said.iter().rfind(|(name, _)| {
        name.as_deref().is_some_and(|name| answers_to(&job.slot.name, job.declared_name.as_deref(), name))
    });
    let (name, value) = by_name.or_else(|| said.iter().rfind(|(name, _)| name.is_none()))?;
    Some(Told { value: value.clone(), source, is_specific: is_alone || name.is_some() })
}

fn check_named_hints(outputs: &[(&str, Option<String>)], options: &CompareOptions) -> Result<()> {
    let dtype_names = options.dtypes.iter().chain(&options.golden_dtypes).map(|(name, _)| name);
    let mut names = dtype_names.chain(options.shapes.iter().map(|(name, _)| name)).flatten();
    let unknown =
        names.find(|name| !outputs.iter().any(|(tensor, declared)| answers_to(tensor, declared.as_deref(), name)));
    unknown.map_or(Ok(()), |name| {
        Err(Error::usage(format!("a dtype or a shape is given for `{name}`, and there is no such output"))
            .with_fix(did_you_mean(name, outputs.iter().map(|(tensor, _)| tensor))))
    })
}
