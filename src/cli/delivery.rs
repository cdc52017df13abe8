//! Gets the result of a comparison to standard output and to each report file.

use std::path::{Path, PathBuf};

use super::session::Session;
use crate::diagnostic::{Error, Reason, Result, Verdict};
use crate::files::Staged;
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
        let claim = |path: &PathBuf| refuse_to_replace(path, inputs).and_then(|()| write_report(path, &unfinished));
        let claims: Vec<(&PathBuf, Result<()>)> = self.reports.iter().map(|path| (path, claim(path))).collect();

        let mut report = session.conclude(command, session.in_parallel(work));
        for error in claims.iter().filter_map(|(_, claim)| claim.clone().err()) {
            report.add_diagnostic(error.into());
        }
        for (path, _) in claims.iter().filter(|(_, claim)| claim.is_ok()) {
            write_report(path, &report).unwrap_or_else(|error| report.add_diagnostic(error.into()));
        }
        let verdict = match self.format {
            Format::Text => session.print_text(&report, report::text::comparison),
            format => session.print(report.verdict, |out| format.write(&report, Look::default(), out)),
        };
        // The process is about to end, and freeing thousands of results one by one would only delay that.
        std::mem::forget(report);
        verdict
    }
}

fn write_report(path: &Path, report: &Report) -> Result<()> {
    let format = Format::of_file(path)?;
    Staged::write(path, |out| format.write(report, Look::default(), out))?.commit()
}
