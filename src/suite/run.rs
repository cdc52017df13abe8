//! `compare`: two files, containers or folders, or two arrays in memory.

use std::path::Path;

use ndarray::{ArrayView, Dimension};
use rayon::prelude::*;

use super::align::{Layout, align};
use super::conform::Rules;
use super::infer::{Hints, Told};
use super::job::{Context, Job, describe, judge_pair};
use super::options::DEFAULT_TOP;
use super::pairing::{Selection, Slot, pair_by_name};
use super::tolerance::Policy;
use super::{CompareOptions, OutputReport, Report, Tolerance};
use crate::diagnose::Warning;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict, did_you_mean, nearest};
use crate::progress;
use crate::spec::Spec;
use crate::tensor::{Element, Entry, Listing, NameHints, Tensor};

/// Compares a kernel's outputs with their goldens. Each side is a tensor file, a container or a folder.
///
/// A fault is part of the report, whose verdict is then [`Verdict::Error`].
///
/// ```
/// use specchk::{CompareOptions, Spec, Verdict, compare_files};
///
/// let spec = Spec::load("specs/matmul.yaml")?;
/// let (out, golden) = ("tests/samples/faulty/matmul/batched_fp16", "golden/matmul/batched_fp16");
/// let report = compare_files(out, golden, Some(&spec), &CompareOptions::default());
/// assert_eq!(report.verdict, Verdict::Fail);
/// assert_eq!(report.outputs[0].causes[0].kind, "tail");
/// # Ok::<(), specchk::Error>(())
/// ```
pub fn compare_files(
    output: impl AsRef<Path>,
    golden: impl AsRef<Path>,
    spec: Option<&Spec>,
    options: &CompareOptions,
) -> Report {
    run(output.as_ref(), golden.as_ref(), spec, options)
        .unwrap_or_else(|error| Report::stopped("compare", options.strict, error))
}

/// Compares two arrays in memory.
///
/// ```
/// use ndarray::array;
/// use specchk::{Tolerance, Verdict, compare_arrays};
///
/// let (out, golden) = (array![1.0f32, 2.5], array![1.0f64, 2.0]);
/// let result = compare_arrays(out.view(), golden.view(), &Tolerance::default().param("rtol", 0.1))?;
/// assert_eq!((result.verdict, result.mismatches), (Verdict::Fail, 1));
/// assert_eq!(result.worst[0].index, [1]);
/// # Ok::<(), specchk::Error>(())
/// ```
pub fn compare_arrays<A: Element, G: Element>(
    output: ArrayView<A, impl Dimension>,
    golden: ArrayView<G, impl Dimension>,
    tolerance: &Tolerance,
) -> Result<OutputReport> {
    compare_tensors(&Tensor::from_array("the output", output), &Tensor::from_array("the golden", golden), tolerance)
}

pub(crate) fn compare_tensors(actual: &Tensor, golden: &Tensor, tolerance: &Tolerance) -> Result<OutputReport> {
    let mut report = OutputReport::new("output");
    describe(&mut report, actual, golden);
    let resolved = Policy::new(None, tolerance).resolve("output", actual.dtype, true)?;
    resolved.describe(&mut report);
    if resolved.standard.criterion().bands.is_some() {
        return Err(
            Error::new(Reason::ThirdPartyMissing, "two arrays have no third party").with_fix("use `compare_files`")
        );
    }
    match align(actual, golden, &Layout::default())? {
        Ok(pair) => judge_pair(&pair, &resolved, DEFAULT_TOP, &mut report)?,
        Err(difference) => {
            report.reject(Reason::ShapeMismatch, difference);
            report.causes = crate::diagnose::explain_shapes(actual, golden, &*resolved.standard);
        }
    }
    Ok(report)
}

fn run(output: &Path, golden: &Path, spec: Option<&Spec>, options: &CompareOptions) -> Result<Report> {
    let (actual, golden) = rayon::join(|| Listing::of(output), || Listing::of(golden));
    let (actual, golden) = (actual?, golden?);
    let third_party = options.third_party.as_deref().map(Listing::of).transpose()?.unwrap_or_default();
    let problems = [&actual, &golden, &third_party].into_iter().flat_map(|listing| listing.problems.clone());
    let mut diagnostics: Vec<Diagnostic> = problems.map(Diagnostic::from).collect();
    if actual.entries.is_empty() {
        let error = Error::in_file(Reason::NothingToCompare, output, "holds no tensor and no marker");
        diagnostics.push(error.with_fix("check that the kernel ran and wrote its outputs there").into());
        return Ok(Report::new("compare", options.strict, Vec::new(), diagnostics));
    }

    let policy = Policy::new(spec, &options.tolerance);
    let rules = bind(spec, options, &mut diagnostics)?;
    let jobs = match (actual.single(), golden.single()) {
        (Some(actual), Some(golden)) => vec![single_job(actual, golden, &third_party, &policy, options)?],
        _ => named_jobs([actual, golden, third_party], &policy, options, &mut diagnostics)?,
    };

    let expects_third_party = options.third_party.is_some();
    let context = Context { policy: &policy, rules: rules.as_ref(), top: options.top, expects_third_party };

    progress::ITEMS.begin(jobs.len() as u64);
    let results = jobs.into_par_iter().map(|job| job.run(context)).inspect(|_| progress::ITEMS.finish(1));
    let (outputs, faults): (Vec<OutputReport>, Vec<_>) = results.unzip();
    diagnostics.extend(faults.into_iter().flatten().chain(policy.fault().map(Diagnostic::from)));
    diagnostics.extend(idle_options(&outputs, options));
    Ok(Report::new("compare", options.strict, outputs, diagnostics))
}

fn bind<'a>(
    spec: Option<&'a Spec>,
    options: &'a CompareOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Rules<'a>>> {
    let (inputs, is_bare) = (&options.inputs, options.inputs.is_empty());
    // A file of tolerances alone has no outputs to declare.
    let has_rules = |spec: &Spec| !is_bare || spec.document().root.get("outputs").is_some();
    let bind = |spec: &'a Spec| spec.usable_outputs().and_then(|_| spec.bind(inputs));
    let binding = match spec.filter(|spec| has_rules(spec)).map(bind) {
        Some(Ok(binding)) => binding,
        None if is_bare => return Ok(None),
        None => {
            return Err(Error::usage("inputs and attributes mean nothing without a spec").with_fix("pass --tol SPEC"));
        }
        Some(Err(error)) if is_bare => {
            diagnostics.push(Diagnostic { severity: crate::Severity::Warning, ..error.into() });
            return Ok(None);
        }
        Some(Err(error)) => return Err(error),
    };
    if !is_bare {
        diagnostics.extend(binding.diagnostics.iter().cloned());
    }
    Ok(Some(Rules { binding, inputs, is_case: false }))
}

/// Two files of one tensor each, whatever their names.
fn single_job(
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

fn named_jobs(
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

/// Warns of a run that checked less than its command line suggests.
fn idle_options(outputs: &[OutputReport], options: &CompareOptions) -> impl Iterator<Item = Diagnostic> {
    let all_passed = outputs.iter().all(|output| output.verdict <= Verdict::Pass);
    let only_skips = outputs.iter().all(|output| output.verdict == Verdict::Skip);
    let crossed = outputs.iter().any(|output| output.standard.as_deref() == Some("cross_check"));
    let unused_third_party = options.third_party.is_some() && !crossed;
    [
        (only_skips, "nothing_compared", "every output was skipped", "check that the markers are meant"),
        (unused_third_party, "unused_flag", "--third-party was not used", "pass --standard cross_check"),
    ]
    .into_iter()
    .filter(move |(applies, ..)| *applies && all_passed)
    .map(|(_, rule_id, message, fix)| Diagnostic::warning(rule_id, message).with_fix(fix.to_owned()))
}
