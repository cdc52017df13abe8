//! One case against the kernel: its launches, and the verdict on them.

use super::RunOptions;
use crate::commands::check::{CheckOptions, judge_error, rejected_legal_case};
use crate::commands::generate::ReadyCase;
use crate::commands::kernel::{Ending, Launch};
use crate::commands::ledger::Results;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Reason, Result, Verdict, Warning, WarningCode};
use crate::judge::Conclusion;
use crate::results::OutputReport;
use crate::words::DisplayEscaped;
use crate::yaml::Node;

pub(super) struct Trial {
    pub results: Results,
    /// The launch that `results` speak of.
    pub launch: Launch,
    pub launches: u64,
}

/// Why the first output that failed did so.
pub(super) fn failure_of(outputs: &[OutputReport]) -> Option<Reason> {
    outputs.iter().find(|output| output.verdict == Verdict::Fail)?.reason
}

/// Every launch is judged, and the first that does not pass decides.
pub(super) fn try_case(context: &Context, case: &ReadyCase, options: &RunOptions) -> Result<Trial> {
    let promise = case.open.operator.spec.root().at("determinism.bitwise_reproducible").node.and_then(Node::as_bool);
    let launches =
        options.repeat.max(if promise == Some(true) && case.open.file.expected_error.is_none() { 2 } else { 1 });
    let check = &CheckOptions { hashes_outputs: launches > 1, ..options.check.clone() };
    let mut first = launch_once(context, case, options, check)?;
    let has_passed = |trial: &Trial| trial.results.0.iter().all(|output| output.verdict <= Verdict::Pass);
    while first.launches < launches && has_passed(&first) {
        let later = Trial { launches: first.launches + 1, ..launch_once(context, case, options, check)? };
        if !has_passed(&later) {
            first = later;
            let failed = first.results.0.iter_mut().filter(|output| output.verdict > Verdict::Pass);
            failed.for_each(|output| {
                output.message += &format!(" (in launch {}; the earlier ones passed)", first.launches)
            });
            break;
        }
        first.launches = later.launches;
        for (output, again) in first.results.0.iter_mut().zip(&later.results.0) {
            if output.verdict == Verdict::Pass && output.hash.is_some() && output.hash != again.hash {
                mark_nondeterministic(output, later.launches, promise);
            }
        }
    }
    Ok(first)
}

/// `promise` is what the spec says under `bitwise_reproducible`.
fn mark_nondeterministic(output: &mut OutputReport, launch: u64, promise: Option<bool>) {
    let fact = format!("launch {launch} gave other bits than launch 1");
    if promise != Some(false) {
        output.message = match promise {
            Some(_) => format!("{fact}, and the spec says `bitwise_reproducible: true`"),
            None => {
                format!("{fact}; if that is intended, add `determinism: {{bitwise_reproducible: false}}` to the spec")
            }
        };
        (output.verdict, output.reason) = (Verdict::Fail, Some(Reason::Nondeterministic));
    } else {
        output.warnings.push(Warning::new(WarningCode::Nondeterministic, fact));
    }
    // It is said once.
    output.hash = None;
}

fn launch_once(
    context: &Context,
    ReadyCase { open, call, .. }: &ReadyCase,
    options: &RunOptions,
    check: &CheckOptions,
) -> Result<Trial> {
    let launch = options.kernel.launch(context, call)?;
    let (mut outputs, mut diagnostics) = match (&launch.ending, &open.file.expected_error) {
        (Ending::Failed(reason, fact), _) => open.conclude_whole(Conclusion::Rejected(*reason, fact.clone())),
        (Ending::Rejected(given), Some(expected)) => open.conclude_whole(judge_error(expected, Some(given))),
        (Ending::Outputs(_), Some(expected)) => open.conclude_whole(judge_error(expected, None)),
        (Ending::Rejected(given), None) => open.conclude_whole(rejected_legal_case(given)),
        (Ending::Outputs(listing), None) => open.judge(context, listing.clone(), check),
    };
    context.check_cancelled()?;
    if let Some(scratch) = &launch.scratch {
        blame_the_kernel(&scratch.path().display_escaped(), &mut outputs, &mut diagnostics);
    }
    for output in &mut outputs {
        output.case = Some(format!("{}/{}", call.operator, call.case));
        output.stderr.clone_from(&launch.stderr);
        // The scratch folder is about to go, so its path would only make two reports differ.
        (output.file, output.member) = (None, None);
        if output.reason == Some(Reason::NoOutput) {
            output.message = format!("the kernel reported no error, and gave no `{}`", output.name);
        }
    }
    Ok(Trial { results: (outputs, diagnostics), launch, launches: 1 })
}

/// A file in the scratch folder is the kernel's own work, so one that cannot be read is a failure, and can be shrunk.
/// The folder is about to go, so messages call it by its variable.
fn blame_the_kernel(scratch: &str, outputs: &mut [OutputReport], diagnostics: &mut Vec<Diagnostic>) {
    let by_variable = |text: &mut String| *text = text.replace(scratch, "$SPECCHK_DIR");
    for output in outputs {
        let is_its_file = |found: &Diagnostic| {
            found.reason == Some(Reason::Unreadable)
                && found.message == output.message
                && found.file.as_ref().is_some_and(|file| file.starts_with(scratch))
        };
        if let Some(position) = diagnostics.iter().position(is_its_file) {
            diagnostics.remove(position);
            (output.verdict, output.reason) = (Verdict::Fail, Some(Reason::UnreadableOutput));
        }
        output
            .warnings
            .iter_mut()
            .map(|warning| &mut warning.message)
            .chain([&mut output.message])
            .for_each(by_variable);
    }
    diagnostics.iter_mut().flat_map(|found| found.file.iter_mut().chain([&mut found.message])).for_each(by_variable);
}
