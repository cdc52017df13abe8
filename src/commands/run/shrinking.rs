//! After a failure: finds the smallest case that still fails, and keeps it.

use std::path::Path;

use super::RunOptions;
use super::trial::{Trial, failure_of, try_case};
use crate::cases::{Case, Design, Observation, separating_pattern, shrink};
use crate::commands::generate::{Generator, OwnedFolder, ReadyCase, save_case};
use crate::commands::kernel::{Ending, Launch};
use crate::commands::workers::unless_fatal;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, Verdict};
use crate::files;
use crate::formats::write_npy;
use crate::results::{OutputReport, ShrunkCase};
use crate::words::{DisplayEscaped, shell_word};

/// How many smaller cases are tried for one operator. A few more then test the pattern.
const MAX_TRIALS: usize = 96;
/// Each of these may cost a whole timeout.
const MAX_TRIALS_AFTER_TIMEOUT: usize = 6;
const NAME: &str = "shrunk";

/// A case of the run, and the reports on it.
pub(super) type Tried<'r> = (&'r Design, &'r [OutputReport]);

/// `None` if nothing failed, or if the case that did cannot be made again.
pub(super) fn shrink_operator<'a>(
    context: &Context,
    generator: &'a Generator<'a>,
    (tried, has_stored_values): (&[Tried], bool),
    options: &RunOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<ShrunkCase>> {
    let failing = tried.iter().filter(|(_, outputs)| failure_of(outputs).is_some());
    // An empty input has its own causes, and cannot be made smaller.
    let rank = |(design, _): &&Tried| {
        (design.expected_error.is_some(), design.elements() == 0, !design.has_ordinary_values(), design.elements())
    };
    let (Ok(maker), Some(&(start, first_outputs))) = (&generator.maker, failing.min_by_key(rank)) else {
        return Ok(None);
    };
    let reason = failure_of(first_outputs);
    let max_trials = if reason == Some(Reason::TimedOut) { MAX_TRIALS_AFTER_TIMEOUT } else { MAX_TRIALS };
    context.items.add_total(max_trials as u64);

    let ready = |mut case: Case| {
        case.design.title = case.design.describe();
        unless_fatal(generator.ready(case, NAME)).map(Result::ok)
    };
    let mut launches = 0;
    let mut launch = |case: Case| -> Result<(bool, Option<(ReadyCase<'a>, Trial)>)> {
        let Some(case) = ready(case)? else { return Ok((false, None)) };
        let trial = try_case(context, &case, options)?;
        launches += trial.launches;
        context.items.add_done(1);
        let failure = failure_of(&trial.results.0);
        Ok((failure.is_some(), (failure == reason).then_some((case, trial))))
    };
    let legal =
        tried.iter().filter(|(design, outputs)| design.expected_error.is_none() && outputs.iter().all(was_judged));
    let passing: Vec<&Design> =
        legal.clone().filter(|(_, outputs)| failure_of(outputs).is_none()).map(|(design, _)| *design).collect();
    let mut observations: Vec<_> =
        legal.map(|(design, outputs)| Observation::new(maker, design, failure_of(outputs).is_some())).collect();
    let (mut smallest, mut passing_neighbour, mut depends_on_values) = (None, None, false);
    if start.expected_error.is_none() {
        let shrunk = shrink(maker, (start.clone(), &passing), max_trials, &mut launch)?;
        observations.extend(shrunk.observations);
        depends_on_values = shrunk.depends_on_values;
        (smallest, passing_neighbour) = (shrunk.evidence, shrunk.passing_neighbour.as_ref().map(Design::describe));
    }
    if smallest.is_none()
        && let Ok(case) = maker.make(start)
    {
        smallest = launch(case)?.1;
    }
    let (case, outputs, launch) = match smallest {
        Some((case, trial)) => (case, trial.results.0, Some(trial.launch)),
        // The failure comes and goes. The first case is then kept, with what was seen of it.
        None if !has_stored_values
            && let Ok(case) = maker.make(start)
            && let Some(case) = ready(case)? =>
        {
            (case, first_outputs.to_vec(), None)
        }
        None => return Ok(None),
    };

    let name = format!("{}/{NAME}", generator.name);
    let kept = options.keep.and_then(|root| {
        // The verdict is settled, so a folder that cannot be written must not change it.
        let not_kept = |error: Error| diagnostics.push(Diagnostic { severity: Severity::Warning, ..error.into() });
        keep(context, root, &name, (&case, launch.as_ref()), maker.seed).map_err(not_kept).ok().and(Some(root))
    });
    Ok(Some(ShrunkCase {
        op: generator.name.to_owned(),
        title: case.design.describe(),
        call: case.call.summary(),
        reason,
        pattern: separating_pattern(&observations, !depends_on_values),
        passing_neighbour,
        launches,
        folder: kept.map(|root| root.join(&name).display_escaped()),
        repeat_command: kept.zip(options.repeat_with.as_ref()).map(|(root, rest)| {
            let words =
                [root.display_escaped(), generator.path.display_escaped(), name.clone()].map(|word| shell_word(&word));
            format!("specchk run --cases {} --specs {} --filter {} {rest}", words[0], words[1], words[2])
        }),
        outputs,
        case: name,
    }))
}

fn was_judged(output: &OutputReport) -> bool {
    matches!(output.verdict, Verdict::Pass | Verdict::Fail)
}

/// The kernel's outputs go to `.outputs/OP/shrunk`, where no search for cases looks.
fn keep(
    context: &Context,
    root: &Path,
    name: &str,
    (case, launch): (&ReadyCase, Option<&Launch>),
    seed: u64,
) -> Result<()> {
    save_case(context, case, &root.join(name), seed)?;
    let folder = root.join(".outputs").join(name);
    let mut outputs = OwnedFolder::new(&folder);
    if let Some(Ending::Outputs(listing)) = launch.map(|launch| &launch.ending) {
        for entry in &listing.entries {
            let stem = if entry.member().is_some() { files::stem(&entry.path) } else { entry.name.stem().to_owned() };
            if let Some(tensor) = entry.tensor_in_memory() {
                let tensor = tensor.to_seekable(context)?;
                outputs.stage(stem + ".npy", |out| write_npy(&tensor, out))?;
            } else {
                let (mut source, name) =
                    (files::open(&entry.path)?.0, format!("{stem}.{}", files::extension(&entry.path)));
                outputs.stage(name, |out| std::io::copy(&mut source, out).map(drop))?;
            }
        }
    }
    outputs.commit()
}
