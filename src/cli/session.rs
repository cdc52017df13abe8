//! The flags that every command has, and the edges of the process: threads, the clock and standard output.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use std::time::Instant;

use clap::ValueEnum;
use serde::Serialize;

use super::progress;
use crate::diagnostic::{Error, Reason, Result, Verdict};
use crate::files;
use crate::report::terminal::Look;
use crate::report::{self, text};
use crate::suite::{Judged, Report};

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct CommonArgs {
    /// Let a warning fail the run
    #[arg(long, global = true)]
    strict: bool,
    /// Print only failures and the last line
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Use this many threads [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// When to use colour; `auto` honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
}

/// The formats of a command whose results are not comparisons.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum PlainFormat {
    Text,
    Json,
}

pub(super) struct Session {
    pub strict: bool,
    common: CommonArgs,
    started: Instant,
}

impl Session {
    pub(super) fn new(common: CommonArgs) -> Self {
        Self { strict: common.strict, common, started: Instant::now() }
    }

    fn look_for(&self, stream: &impl IsTerminal) -> Look {
        let is_wanted = || std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && stream.is_terminal();
        let color = match self.common.color {
            clap::ColorChoice::Auto => {
                is_wanted() && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
            }
            choice => choice == clap::ColorChoice::Always,
        };
        Look { color, quiet: self.common.quiet }
    }

    /// Runs `work` with the threads that were asked for, under a progress bar if it takes long.
    pub(super) fn in_parallel<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let jobs = self.common.jobs.map_or(0, usize::from);
        rayon::ThreadPoolBuilder::new()
            .num_threads(jobs)
            .use_current_thread()
            .stack_size(8 << 20)
            .build_global()
            .map_err(|cause| {
                Error::new(Reason::LimitExceeded, format!("the threads could not be started: {cause}"))
                    .with_fix("pass a smaller --jobs")
            })?;
        if self.common.quiet || !io::stderr().is_terminal() { work() } else { progress::watch(work) }
    }

    /// Stamps a command's result, or the fault that stopped it, with the time taken.
    pub(super) fn conclude<Output: Judged>(&self, command: &str, result: Result<Report<Output>>) -> Report<Output> {
        let mut report = result.unwrap_or_else(|error| Report::stopped(command, self.strict, error));
        report.elapsed_ms = self.started.elapsed().as_millis() as u64;
        report
    }

    /// A closed pipe keeps the verdict. Any other failure to print must not look like success.
    pub(super) fn print(&self, verdict: Verdict, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Verdict {
        let mut out = BufWriter::new(io::stdout().lock());
        match write(&mut out).and_then(|()| out.flush()) {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                let error = files::write_error("the standard output".as_ref(), cause);
                self.complain(&<Report>::stopped("", false, error))
            }
            _ => verdict,
        }
    }

    /// A run with no result at all reports its faults on standard error.
    pub(super) fn complain<Output>(&self, report: &Report<Output>) -> Verdict {
        let _ = io::stderr().write_all(text::faults(report, self.look_for(&io::stderr())).as_bytes());
        report.verdict
    }

    pub(super) fn print_text<Output>(
        &self,
        report: &Report<Output>,
        render: impl FnOnce(&Report<Output>, Look) -> String,
    ) -> Verdict {
        if report.outputs.is_empty() && report.verdict == Verdict::Error {
            return self.complain(report);
        }
        self.print(report.verdict, |out| out.write_all(render(report, self.look_for(&io::stdout())).as_bytes()))
    }

    pub(super) fn print_plain<Output: Serialize>(
        &self,
        format: PlainFormat,
        report: &Report<Output>,
        render: impl FnOnce(&Report<Output>, Look) -> String,
    ) -> Verdict {
        match format {
            PlainFormat::Text => self.print_text(report, render),
            PlainFormat::Json => self.print(report.verdict, |out| report::json(report, out)),
        }
    }
}
