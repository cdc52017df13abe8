//! `gen`: designs the cases of each spec, and saves their inputs and goldens.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::suite::{CaseRequest, CaseSource, JudgeOptions, Kernels};
use crate::cases::saved::save_case;
use crate::cases::{Prepared, Suite};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict};
use crate::kernel::{Kernel, Runner};
use crate::results::{CallSummary, HasVerdict, Report, drop_repeated_faults};
use crate::search::{in_turn, unless_fatal};
use crate::words::DisplayEscaped;

#[derive(clap::Args)]
pub(crate) struct GenerateRequest {
    /// Specs, or folders to search for them
    #[arg(value_name = "SPEC|DIR", required = true)]
    paths: Vec<PathBuf>,
    /// Write each case to GOLDEN_ROOT/OP/CASE/
    #[arg(short = 'o', long = "save", value_name = "GOLDEN_ROOT", required_unless_present = "list")]
    root: Option<PathBuf>,
    #[command(flatten)]
    cases: CaseRequest,
}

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
    fn of(name: &str, made: Result<Prepared>, folder: Option<&Path>) -> (Self, Option<Diagnostic>) {
        let ready = made.as_ref().ok();
        let entry = Self {
            case: name.to_owned(),
            verdict: if made.is_ok() { Verdict::Pass } else { Verdict::Error },
            reason: made.as_ref().err().map(Error::reason),
            title: ready.and_then(|case| case.expected.title.clone()),
            call: ready.map(|case| case.call.summary()).unwrap_or_default(),
            raises_error: ready.and_then(|case| case.expected.error.clone()),
            folder: ready.and(folder).map(DisplayEscaped::display_escaped),
        };
        (entry, made.err().map(Diagnostic::from))
    }
}

impl GenerateRequest {
    pub(crate) fn generate(
        &self,
        context: &Context,
        settings: &JudgeOptions,
        golden: Option<&dyn Kernel>,
        only_lists: bool,
    ) -> Result<Report<GeneratedCase>> {
        let (source, root) = ((CaseSource::Specs(&self.paths), None), self.root.as_deref().filter(|_| !only_lists));
        self.cases.with_suite(context, source, (settings, Kernels { golden, ..Kernels::default() }), |suite| {
            make_all(suite, golden, root, settings.strict)
        })
    }
}

/// Without a root, the cases are only listed.
pub(super) fn make_all(
    suite: &Suite,
    golden: Option<&dyn Kernel>,
    root: Option<&Path>,
    strict: bool,
) -> Result<Report<GeneratedCase>> {
    // A golden program may need the machine's only device.
    let workers = if golden.is_some() { 1 } else { rayon::current_num_threads() };
    let new_runner = || golden.map(|golden| Runner::new(suite.context, golden));
    let made = in_turn(suite.context, &suite.cases, (&mut new_runner(), workers, &new_runner), |runner, planned| {
        let (mut found, folder) = (Vec::new(), root.map(|root| root.join(&planned.name)));
        let Some(prepared) = suite.prepare(planned, &mut found).map(Result::ok).transpose() else {
            return Ok((None, found));
        };
        let made = prepared.and_then(|mut case| {
            runner.iter_mut().try_for_each(|runner| runner.make_goldens(&case.call, &mut case.expected))?;
            folder.iter().try_for_each(|folder| save_case(suite.context, &case, folder)).and(Ok(case))
        });
        let (entry, error) = GeneratedCase::of(&planned.name, unless_fatal(made)?, folder.as_deref());
        found.extend(error);
        Ok((Some(entry), found))
    })?;
    let (entries, found): (Vec<_>, Vec<_>) = made.into_iter().unzip();
    let mut diagnostics = [suite.diagnostics.clone(), found.concat()].concat();
    drop_repeated_faults(&mut diagnostics);
    Ok(Report::new("gen", strict, entries.into_iter().flatten().collect(), diagnostics))
}
