//! `compare`: two files, containers or folders.

use std::path::Path;

use rayon::prelude::*;

use super::conform::Rules;
use super::job::Context;
use super::pairing::passed_over;
use super::plan::{named_jobs, single_job};
use super::policy::Policy;
use super::{CompareOptions, OutputReport, Report};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict};
use crate::progress;
use crate::spec::Spec;
use crate::tensor::Listing;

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
/// assert_eq!(report.verdict, Verdict::Fail, "{report}");
/// assert_eq!(report.outputs[0].causes[0].kind, "tail");
/// assert!(report.to_string().contains("cause: [:, :, 64:] is all 0"));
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

fn run(output: &Path, golden: &Path, spec: Option<&Spec>, options: &CompareOptions) -> Result<Report> {
    let (actual, golden) = rayon::join(|| Listing::of(output), || Listing::of(golden));
    let (actual, golden) = (actual?, golden?);
    let third_party = options.third_party.as_deref().map(Listing::of).transpose()?.unwrap_or_default();
    let problems = [&actual, &golden, &third_party].into_iter().flat_map(|listing| listing.problems.clone());
    let mut diagnostics: Vec<Diagnostic> = problems.map(Diagnostic::from).collect();
    if actual.entries.is_empty() {
        let error = Error::in_file(Reason::NothingToCompare, output, "holds no tensor and no marker");
        let error = error.with_fix("check that the kernel ran and wrote its outputs there");
        diagnostics.extend(actual.problems.is_empty().then(|| error.into()));
        return Ok(Report::new("compare", options.strict, Vec::new(), diagnostics));
    }

    diagnostics.extend(passed_over(&actual, &golden, &options.outputs));

    let has_case_file = golden.aside.iter().any(|name| name.starts_with("case."));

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
    if has_case_file && outputs.iter().any(|output| output.verdict > Verdict::Pass) {
        let unread = Diagnostic::new(Severity::Info, "case_file_unread", "the golden's case.yaml was not applied");
        diagnostics.push(unread.with_fix("only `specchk check` reads it; give its settings as flags here".to_owned()));
    }
    Ok(Report::new("compare", options.strict, outputs, diagnostics))
}

fn bind<'a>(
    spec: Option<&'a Spec>,
    options: &'a CompareOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Rules<'a>>> {
    let (inputs, is_bare) = (&options.inputs, options.inputs.is_empty());
    // A file of tolerances alone has no outputs to declare.
    let has_rules = |spec: &Spec| !is_bare || spec.means_to_declare_outputs();
    let bind = |spec: &'a Spec| spec.usable_outputs().and_then(|_| spec.bind(inputs));
    let binding = match spec.filter(|spec| has_rules(spec)).map(bind) {
        Some(Ok(binding)) => binding,
        None if is_bare => return Ok(None),
        None => {
            return Err(Error::usage("inputs and attributes mean nothing without a spec").with_fix("pass --tol SPEC"));
        }
        Some(Err(error)) if is_bare => {
            diagnostics.push(Diagnostic { severity: Severity::Warning, ..error.into() });
            return Ok(None);
        }
        Some(Err(error)) => return Err(error),
    };
    if !is_bare {
        diagnostics.extend(binding.diagnostics.iter().cloned());
    }
    Ok(Some(Rules { binding, inputs, is_case: false }))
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
