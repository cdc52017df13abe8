//! `gen`: designs the cases of each spec, and saves their inputs and goldens.

mod golden_program;
mod owned_folder;
mod save;
mod suite;

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::check::CheckOptions;
use super::workers::{in_turn, unless_fatal};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict};
use crate::results::{CallSummary, HasVerdict, Report};
use crate::words::DisplayEscaped;
pub(super) use owned_folder::OwnedFolder;
pub(super) use save::save_case;
pub(crate) use suite::{CaseOptions, NamedSpec, load_specs};
pub(super) use suite::{Generator, ReadyCase, Recipe, drop_repeated_faults, plan};

/// One case that was made, or could not be.
#[derive(Serialize)]
pub(crate) struct GeneratedCase {
    /// `OP/CASE`.
    pub case: String,
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    pub title: Option<String>,
    #[serde(flatten)]
    pub call: CallSummary,
    /// The error type with which a kernel must reject it.
    pub raises_error: Option<String>,
    /// Where it was saved.
    pub folder: Option<String>,
}

impl HasVerdict for GeneratedCase {
    fn verdict(&self) -> Verdict {
        self.verdict
    }
}

impl GeneratedCase {
    /// The entry for a case, and the error if it could not be made.
    pub(super) fn of(name: &str, made: Result<ReadyCase>, folder: Option<&Path>) -> (Self, Option<Diagnostic>) {
        let ready = made.as_ref().ok();
        let entry = Self {
            case: name.to_owned(),
            verdict: if made.is_ok() { Verdict::Pass } else { Verdict::Error },
            reason: made.as_ref().err().map(Error::reason),
            title: ready.and_then(|case| case.open.file.title.clone()),
            call: ready.map(|case| case.call.summary()).unwrap_or_default(),
            raises_error: ready.and_then(|case| case.open.file.expected_error.clone()),
            folder: ready.and(folder).map(DisplayEscaped::display_escaped),
        };
        (entry, made.err().map(Diagnostic::from))
    }
}

/// Without a root, the cases are only listed.
pub(crate) fn generate(
    context: &Context,
    paths: &[PathBuf],
    root: Option<&Path>,
    (cases, options): (CaseOptions, &CheckOptions),
) -> Result<Report<GeneratedCase>> {
    let (specs, mut diagnostics) = load_specs(paths);
    let generators: Vec<_> = specs.iter().map(|spec| Generator::new(context, spec, cases, options)).collect();
    let (planned, _) = plan(&generators, options, &mut diagnostics)?;
    // A golden program may need the machine's only device.
    let workers = if cases.golden_program.is_some() { 1 } else { rayon::current_num_threads() };
    let made = in_turn(context, &planned, workers, |(name, (generator, recipe))| {
        let (mut found, folder) = (Vec::new(), root.map(|root| root.join(name)));
        let made = generator.make(*recipe, &mut found).and_then(|case| {
            folder.iter().try_for_each(|folder| save_case(context, &case, folder, cases.seed)).and(Ok(case))
        });
        let (entry, error) = GeneratedCase::of(name, unless_fatal(made)?, folder.as_deref());
        found.extend(error);
        Ok((entry, found))
    })?;
    let (entries, found): (Vec<_>, Vec<_>) = made.into_iter().unzip();
    diagnostics.extend(found.into_iter().flatten());
    drop_repeated_faults(&mut diagnostics);
    Ok(Report::new("gen", options.strict, entries, diagnostics))
}
