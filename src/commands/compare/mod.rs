//! `compare`: an output against its golden or its formula. Each side is a file, a container or a folder.

mod arrays;
mod options;
mod plan;
mod trace;

use std::collections::HashSet;
use std::path::Path;

use crate::context::Context;
use crate::diagnostic::{
    Diagnostic, Error, Flag, InfoCode, Reason, Result, Severity, Verdict, WarningCode, by_front_end,
};
use crate::discover::{Entry, Listing, Origin};
use crate::files::FileId;
use crate::formats::Role;
use crate::judge::{Depth, SpecRules, Strictness};
use crate::pairing::{CallInputs, FormulaSource, Globs, JobSettings, SpecNames, unpaired_extras};
use crate::reference::Reference;
use crate::results::{OutputReport, Report};
use crate::spec::{Inputs, Spec};
use crate::tolerance::TolerancePolicy;
pub use arrays::compare_arrays;
#[cfg(test)]
pub(crate) use arrays::compare_tensors;
pub use options::CompareOptions;
pub(crate) use options::{DEFAULT_TOP, load_tolerances};
use plan::{judge_by_name, judge_single_pair};

/// Compares a kernel's outputs with their goldens. Each side is a tensor file, a container or a folder.
///
/// An error is part of the report, whose verdict is then [`Verdict::Error`].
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
    compare(&Context::default(), (output.into(), Some(golden.into())), spec, options)
        .unwrap_or_else(|error| Report::stopped("compare", options.strict, error))
}

/// Without a golden, the formula makes it.
pub(crate) fn compare(
    context: &Context,
    (output, golden): (Origin, Option<Origin>),
    spec: Option<&Spec>,
    options: &CompareOptions,
) -> Result<Report> {
    let label = output.label().to_owned();
    let (actual, golden) = rayon::join(|| output.list(), || golden.map(Origin::list).transpose());
    let (mut actual, mut golden) = (actual?, golden?);
    golden.iter_mut().for_each(|golden| actual.admit_pairs(golden));
    let third_party = options.third_party.clone().map(Origin::list).transpose()?;
    // A formula's outputs may yet call for what is optional.
    if actual.entries.is_empty() && (golden.is_some() || actual.optional.is_empty()) {
        let error = Error::in_file(Reason::NothingToCompare, &label, "holds no tensor and no marker");
        let error =
            actual.errors.is_empty().then(|| error.with_fix("check that the kernel ran and wrote its outputs there"));
        let errors =
            [Some(actual), golden, third_party].into_iter().flatten().flat_map(|listing| listing.errors).chain(error);
        return Ok(Report::new("compare", options.strict, Vec::new(), errors.map(Diagnostic::from).collect()));
    }
    compare_listings(context, (actual, golden, third_party), spec, options)
}

fn compare_listings(
    context: &Context,
    (mut actual, mut golden, third_party): (Listing, Option<Listing>, Option<Listing>),
    spec: Option<&Spec>,
    options: &CompareOptions,
) -> Result<Report> {
    for side in std::iter::once(&mut actual).chain(&mut golden) {
        side.admit(|entry| entry.role == Role::Extra && options.outputs.iter().any(|name| name == entry.name.as_str()));
    }
    let has_case_file = golden.as_ref().is_some_and(|golden| !golden.case_files.is_empty());
    let policy = TolerancePolicy::new(spec, &options.tolerance);
    let names = SpecNames { spec, policy: &policy };
    let mut diagnostics = Vec::new();
    // A file of tolerances alone declares no operator.
    let operator = spec.filter(|spec| spec.means_to_declare_outputs());
    let mut call = options.formula.call(&options.inputs, operator)?;
    if golden.is_none() {
        call.inputs = call.inputs.others_absent();
    }
    let rules = match operator.is_none() && options.formula.is_given() {
        true => None,
        false => bind(spec, &call.inputs, &mut diagnostics)?,
    };
    let reference = reference(context, &actual, (operator, rules.as_ref()), &call, options);
    let makes_golden = golden.is_none();
    let golden = match (golden, &reference) {
        (Some(golden), _) => golden,
        (None, Some(reference)) => {
            computed_goldens(context, reference.as_ref().map_err(Error::clone)?, operator, &actual)?
        }
        (None, None) => return Err(no_golden(operator)),
    };
    let input_names = call.tensors.named.iter().map(|(name, _)| name);
    let untyped_inputs: Vec<_> =
        input_names.filter(|name| call.inputs.dtypes_of(name).next().is_none()).cloned().collect();
    let overwritten =
        reference.iter().flatten().find_map(|reference| overwritten_input(reference, &call, &actual, options));
    let settings = JobSettings {
        untyped_inputs: &untyped_inputs,
        rules: rules.as_ref(),
        requires_third_party: third_party.is_some(),
        formula: reference.as_ref().map(|reference| FormulaSource { reference, is_default: makes_golden }),
        ..JobSettings::new(context, names, Depth::Full { top: options.top })
    };
    let stored_order = options.trace.then(|| trace::StoredOrder::of(&golden));
    let (has_third_party, third_party) = (third_party.is_some(), third_party.unwrap_or_default());
    let outcomes = match (actual.single(), golden.single()) {
        (Some(ours), Some(theirs)) => {
            diagnostics.extend(unpaired_extras(&actual, &Globs::new(Flag::OUTPUT, &options.outputs)));
            judge_single_pair(ours, theirs, third_party, settings, options)?
        }
        _ => judge_by_name([actual, golden, third_party], settings, options)?,
    };
    let (mut outputs, found) = outcomes.into_reports(None);
    diagnostics.extend(found.into_iter().chain(policy.error().map(Diagnostic::from)));
    let formula_decides = makes_golden || outputs.iter().any(|output| output.standard.as_deref() == Some("derived"));
    diagnostics.extend(overwritten.filter(|_| formula_decides).map(Diagnostic::from));
    diagnostics.extend(unused_option_warnings(&outputs, has_third_party).chain(policy.unused_flags()));
    if has_case_file && outputs.iter().any(|output| output.verdict > Verdict::Pass) {
        let unread =
            Diagnostic::new(Severity::Info, InfoCode::CaseFileUnread, "the golden's case.yaml was not applied");
        diagnostics.push(unread.with_fix("only `specchk check` reads it; give its settings as flags here".to_owned()));
    }
    if options.formula.is_given() && outputs.iter().all(|output| output.verdict != Verdict::Error) {
        diagnostics.extend(reference.as_ref().and_then(|reference| unused_formula(context, reference, &outputs)));
    }
    let first_divergence = stored_order.map(|order| {
        order.sort(&mut outputs);
        trace::first_divergence(&outputs)
    });
    Ok(Report { first_divergence, ..Report::new("compare", options.strict, outputs, diagnostics) })
}

fn reference(
    context: &Context,
    actual: &Listing,
    (operator, rules): (Option<&Spec>, Option<&SpecRules>),
    call: &CallInputs,
    options: &CompareOptions,
) -> Option<Result<Reference>> {
    if let Some(function) = options.formula.function.clone() {
        let arguments = call.tensors.open(&call.inputs, None);
        return Some(arguments.and_then(|own| {
            let reference = Reference::of_function(context, function, own, options.formula.limits);
            reference.map_err(Error::from)
        }));
    }
    let (code, limits) = (options.formula.code(operator)?, options.formula.limits);
    Some(code.and_then(|code| match operator.zip(rules) {
        Some((spec, rules)) => call.tensors.reference((spec, &rules.binding), code, &call.inputs, limits),
        None => {
            let files = actual
                .entries
                .iter()
                .filter(|_| actual.single().is_none())
                .flat_map(Entry::names)
                .map(|name| name.base());
            call.tensors.bare_reference(
                code,
                &call.inputs,
                files.chain(options.outputs.iter().map(String::as_str)),
                limits,
            )
        }
    }))
}

/// A kernel that has overwritten an input would be checked against the formula of its own result.
fn overwritten_input(
    reference: &Reference,
    call: &CallInputs,
    actual: &Listing,
    options: &CompareOptions,
) -> Option<Error> {
    let place = |entry: &Entry| Some((FileId::of(entry.file()?)?, entry.member().map(str::to_owned)));
    let selection = Globs::new(Flag::OUTPUT, &options.outputs);
    let selected =
        actual.entries.iter().filter(|entry| actual.single().is_some() || selection.includes(entry.name.as_str()));
    let outputs: HashSet<_> = selected.filter_map(place).collect();
    let (name, _) = call.tensors.named.iter().find(|(name, entry)| {
        let is_shared =
            options.inputs_in_outputs.contains(name) || place(entry).is_some_and(|own| outputs.contains(&own));
        is_shared && reference.reads(name)
    })?;
    let message = format!("the input `{name}` lies where an output does, so the kernel may have overwritten it");
    Some(Error::new(Reason::SameFile, message).with_fix("copy the input before the kernel runs, and give that copy"))
}

/// Stands in for the goldens. Their values are worked out when each output's dtype and standard are known.
fn computed_goldens(
    context: &Context,
    reference: &Reference,
    operator: Option<&Spec>,
    actual: &Listing,
) -> Result<Listing> {
    // Of a formula's variables, a lone output is the last. A function's results are all owed.
    if actual.single().is_some() && (reference.formula().is_some() || reference.output_names().count() == 1) {
        return Ok(Listing::of_one(Entry::computed("")));
    }
    let present = reference.present_outputs(context, operator)?;
    Ok(Listing::of_entries(present.into_iter().map(|id| Entry::computed(&reference.name_of(id))).collect()))
}

fn no_golden(operator: Option<&Spec>) -> Error {
    let fix = format!("name a GOLDEN, or pass {} and its inputs", Flag::FORMULA);
    let missing = operator.and_then(|spec| spec.required_formula(&fix).err());
    missing.unwrap_or_else(|| Error::usage("there is no golden, and no formula to make one").with_fix(fix))
}

/// Beside a golden, a formula that cannot run changes no verdict. The user should still learn of it.
fn unused_formula(context: &Context, reference: &Result<Reference>, outputs: &[OutputReport]) -> Option<Diagnostic> {
    let was_wanted = outputs.iter().any(|output| output.verdict == Verdict::Fail && output.compared > 0);
    let error = match reference {
        Ok(reference) => was_wanted.then(|| reference.evaluate(context).err())??,
        Err(error) => error.clone(),
    };
    let found = error.diagnostic();
    let message = format!("the reference could not help with the diagnosis: {}", found.message);
    Some(Diagnostic { severity: Severity::Info, message, ..found.clone() })
}

fn bind<'a>(
    spec: Option<&'a Spec>,
    inputs: &'a Inputs,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<SpecRules<'a>>> {
    let has_no_inputs = inputs.is_empty();
    let has_rules = |spec: &Spec| !has_no_inputs || spec.means_to_declare_outputs();
    let bind = |spec: &'a Spec| spec.usable_outputs().and_then(|_| spec.bind(inputs));
    let binding = match spec.filter(|spec| has_rules(spec)).map(bind) {
        Some(Ok(binding)) => binding,
        None if has_no_inputs => return Ok(None),
        None => {
            return Err(Error::usage("inputs and attributes mean nothing without a spec or a formula")
                .with_fix(format!("pass {} or {}", Flag::SPEC.with("SPEC"), Flag::FORMULA)));
        }
        Some(Err(error)) if has_no_inputs => {
            diagnostics.push(Diagnostic { severity: Severity::Warning, ..error.into() });
            return Ok(None);
        }
        Some(Err(error)) => return Err(error),
    };
    if !has_no_inputs {
        diagnostics.extend(binding.diagnostics.iter().cloned());
    }
    Ok(Some(SpecRules { binding, inputs, strictness: Strictness::CommandLine }))
}

/// Warns of a run that checked less than its command line suggests.
fn unused_option_warnings(outputs: &[OutputReport], has_third_party: bool) -> impl Iterator<Item = Diagnostic> {
    let all_passed = outputs.iter().all(|output| output.verdict <= Verdict::Pass);
    let only_skips = outputs.iter().all(|output| output.verdict == Verdict::Skip);
    let crossed = outputs.iter().any(|output| matches!(output.standard.as_deref(), Some("cross_check" | "baseline")));
    [
        (only_skips, WarningCode::NothingCompared, "every output was skipped", "check that the markers are meant"),
        (
            has_third_party && !crossed,
            WarningCode::UnusedFlag,
            "the third party's results were not used",
            by_front_end(
                "pass --standard baseline or --standard cross_check",
                "pass standard=\"baseline\" or standard=\"cross_check\"",
            ),
        ),
    ]
    .into_iter()
    .filter(move |(applies, ..)| *applies && all_passed)
    .map(|(_, code, message, fix)| Diagnostic::warning(code, message).with_fix(fix.to_owned()))
}
