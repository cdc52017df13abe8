//! Gets the result of a comparison to standard output and to each report file.

use std::path::{Path, PathBuf};

use super::invocation::{Invocation, PlainFormat};
use crate::diagnostic::{Error, Reason, Result, Verdict};
use crate::discover::{refuse_to_replace, refuse_to_replace_tensor};
use crate::files;
use crate::report::text::TextStyle;
use crate::report::{self, Format};
use crate::results::Report;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub(super) struct ReportArgs {
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
    /// Also write the result to FILE, by its extension: .json, .xml (JUnit), .md or .html
    #[arg(long = "report", value_name = "FILE")]
    reports: Vec<PathBuf>,
}

impl ReportArgs {
    /// `None` if a report was asked for, in a file or in a format that only comparisons have.
    pub(super) fn as_plain(&self) -> Option<PlainFormat> {
        match self.format {
            Format::Text if self.reports.is_empty() => Some(PlainFormat::Text),
            Format::Json if self.reports.is_empty() => Some(PlainFormat::Json),
            _ => None,
        }
    }

    /// Runs a comparison and delivers it everywhere that was asked. `inputs` are files that no report may replace.
    pub(super) fn deliver(
        &self,
        invocation: &Invocation,
        command: &str,
        inputs: &[&Path],
        work: impl FnOnce() -> Result<Report>,
    ) -> Verdict {
        self.deliver_from(invocation, command, inputs, || invocation.in_parallel(work))
    }

    /// The same, for work that starts its own threads.
    pub(super) fn deliver_from(
        &self,
        invocation: &Invocation,
        command: &str,
        inputs: &[&Path],
        work: impl FnOnce() -> Result<Report>,
    ) -> Verdict {
        // Until the run ends each file says so, or a run that is killed would leave an earlier pass standing.
        let unfinished = Error::new(Reason::Incomplete, "the run that was to write this report did not finish")
            .with_fix("run it again");
        let unfinished = <Report>::stopped(command, invocation.strict, unfinished);
        let claim = |path: &Path| {
            refuse_to_replace(path, inputs)?;
            refuse_to_replace_tensor(path)?;
            // A file with no report's extension is not ours to empty.
            Format::of_file(path)?;
            report::write_file(path, &unfinished).inspect_err(|_| files::empty(path))
        };
        let claims: Vec<Result<&PathBuf>> = self.reports.iter().map(|path| claim(path).map(|()| path)).collect();

        let misuse =
            claims.iter().filter_map(|claim| claim.as_ref().err()).find(|error| error.reason() == Reason::BadUsage);
        let mut report = invocation.conclude(command, misuse.cloned().map_or_else(work, Err));
        let mut paths: Vec<&PathBuf> = claims
            .into_iter()
            .filter_map(|claim| claim.map_err(|error| report.add_diagnostic(error.into())).ok())
            .collect();
        write_reports(&mut paths, &mut report);
        let verdict = match self.format {
            Format::Text => invocation.print_text(&report, report::text::results),
            format => invocation.print(report.verdict, |out| format.write(&report, TextStyle::default(), out)),
        };
        if verdict != report.verdict {
            report.add_diagnostic(Error::new(Reason::Unwritable, "the standard output could not be written").into());
            write_reports(&mut paths, &mut report);
        }
        // The process is about to end, and freeing thousands of results one by one would only delay that.
        std::mem::forget(report);
        verdict
    }
}

/// A file that cannot be written is dropped from `paths`, and is an error that all the others must then show.
fn write_reports(paths: &mut Vec<&PathBuf>, report: &mut Report) {
    while let Some((at, error)) =
        paths.iter().enumerate().find_map(|(at, path)| Some((at, report::write_file(path, report).err()?)))
    {
        paths.remove(at);
        report.add_diagnostic(error.into());
    }
}
