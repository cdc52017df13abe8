//! Gets the result of a comparison to standard output and to each report file.

use std::ffi::OsString;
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
        let claim = |path: &Path| claim(path, command, invocation.strict, inputs);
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

/// Until the run ends each file says so, or a run that is killed would leave an earlier pass standing.
fn claim(path: &Path, command: &str, strict: bool, inputs: &[&Path]) -> Result<()> {
    refuse_to_replace(path, inputs)?;
    refuse_to_replace_tensor(path)?;
    // A file with no report's extension is not ours to empty.
    Format::of_file(path)?;
    let unfinished =
        Error::new(Reason::Incomplete, "the run that was to write this report did not finish").with_fix("run it again");
    report::write_file(path, &<Report>::stopped(command, strict, unfinished)).inspect_err(|_| files::empty(path))
}

/// Claims the reports of a command line that cannot be parsed. Any other word on it may name an input.
pub(super) fn claim_despite_bad_flags(mut cli: clap::Command, words: &[OsString]) {
    cli.build();
    let Some(command) = words.iter().find_map(|word| cli.find_subcommand(word)) else { return };
    if command.get_arguments().all(|flag| flag.get_long() != Some("report")) {
        return;
    }
    let (mut reports, mut inputs, mut words) = (Vec::new(), Vec::new(), words.iter());
    while let Some(word) = words.next() {
        match word.to_str().unwrap_or_default() {
            "--" => inputs.extend(words.by_ref().map(Path::new)),
            "--report" => reports.extend(words.next().map(Path::new)),
            text if let Some(path) = text.strip_prefix("--report=") => reports.push(Path::new(path)),
            text => inputs.extend([Path::new(word), Path::new(text.rsplit('=').next().unwrap_or(text))]),
        }
    }
    // The usage message is the error that matters.
    reports.into_iter().for_each(|path| drop(claim(path, command.get_name(), false, &inputs)));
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
