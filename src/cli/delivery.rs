//! Gets the result of a comparison to standard output and to each report file.

use std::path::{Path, PathBuf};

use super::session::Session;
use crate::diagnostic::{Error, Reason, Result, Verdict};
use crate::files::{self, Staged};
use crate::report::terminal::Look;
use crate::report::{self, Format};
use crate::suite::{Report, refuse_to_replace};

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
    /// Runs a comparison and delivers it everywhere that was asked. `inputs` are files that no report may replace.
    pub(super) fn deliver(
        &self,
        session: &Session,
        command: &str,
        inputs: &[&Path],
        work: impl FnOnce() -> Result<Report>,
    ) -> Verdict {
        // Until the run ends each file says so, or a run that is killed would leave an earlier pass standing.
        let unfinished = Error::new(Reason::Incomplete, "the run that was to write this report did not finish")
            .with_fix("run it again");
        let unfinished = <Report>::stopped(command, session.strict, unfinished);
        let claim = |path: &Path| {
            refuse_to_replace(path, inputs)?;
            // A file with no report's extension is not ours to empty.
            Format::of_file(path)?;
            write_report(path, &unfinished).inspect_err(|_| files::empty(path))
        };
        let claims: Vec<Result<&PathBuf>> = self.reports.iter().map(|path| claim(path).map(|()| path)).collect();

        let mut report = session.conclude(command, session.in_parallel(work));
        let mut paths: Vec<&PathBuf> = claims
            .into_iter()
            .filter_map(|claim| claim.map_err(|error| report.add_diagnostic(error.into())).ok())
            .collect();
        write_reports(&mut paths, &mut report);
        let verdict = match self.format {
            Format::Text => session.print_text(&report, report::text::comparison),
            format => session.print(report.verdict, |out| format.write(&report, Look::default(), out)),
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

/// A file that cannot be written is dropped from `paths`, and is a fault that all the others must then show.
fn write_reports(paths: &mut Vec<&PathBuf>, report: &mut Report) {
    while let Some((at, error)) =
        paths.iter().enumerate().find_map(|(at, path)| Some((at, write_report(path, report).err()?)))
    {
        paths.remove(at);
        report.add_diagnostic(error.into());
    }
}

fn write_report(path: &Path, report: &Report) -> Result<()> {
    let format = Format::of_file(path)?;
    Staged::write(path, |out| format.write(report, Look::default(), out))?.commit()
}
