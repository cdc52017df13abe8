//! The flags that every command has, and the edges of the process: threads, the clock and standard output.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::time::Instant;

use clap::ValueEnum;
use serde::Serialize;

use super::process;
use super::progress::{self, Display};
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result, Verdict};
use crate::files;
use crate::report::text::TextStyle;
use crate::report::{self, text};
use crate::results::{HasVerdict, Report};
use crate::tensor::install_sigbus_handler;

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct CommonArgs {
    /// Let a warning fail the run
    #[arg(long, global = true)]
    pub strict: bool,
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
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum PlainFormat {
    #[default]
    Text,
    Json,
}

pub(super) struct Invocation {
    pub strict: bool,
    pub context: Context,
    common: CommonArgs,
    started: Instant,
}

impl Invocation {
    pub(super) fn new(common: CommonArgs) -> Self {
        let context = if install_sigbus_handler() { Context::mapping_files() } else { Context::default() };
        Self { strict: common.strict, context, common, started: Instant::now() }
    }

    fn style_for(&self, stream: &impl anstream::stream::RawStream) -> TextStyle {
        let color = match self.common.color {
            clap::ColorChoice::Auto => anstream::AutoStream::choice(stream) != anstream::ColorChoice::Never,
            choice => choice == clap::ColorChoice::Always,
        };
        TextStyle { color, quiet: self.common.quiet }
    }

    /// Runs `work` with the threads that were asked for, under a progress bar if it takes long.
    pub(super) fn in_parallel<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.start_threads()?;
        let shows_bar = !self.common.quiet && io::stderr().is_terminal();
        if shows_bar { progress::with_progress(&self.context, Display::Bar, work) } else { work() }
    }

    /// The same for work that starts programs. A signal then cancels it, so that it can clean up after them.
    pub(super) fn case_by_case<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.start_threads()?;
        self.context.cancel_on(process::catch_interrupts());
        let display = if io::stderr().is_terminal() { Display::BarOfCases } else { Display::Lines };
        if self.common.quiet { work() } else { progress::with_progress(&self.context, display, work) }
    }

    fn start_threads(&self) -> Result<()> {
        let jobs = self.common.jobs.map_or(0, usize::from);
        rayon::ThreadPoolBuilder::new()
            .num_threads(jobs)
            .use_current_thread()
            .stack_size(8 << 20)
            .build_global()
            .map_err(|cause| {
                Error::new(Reason::LimitExceeded, format!("the threads could not be started: {cause}"))
                    .with_fix("pass a smaller --jobs")
            })
    }

    /// Stamps a command's result, or the error that stopped it, with the time taken.
    pub(super) fn conclude<Output: HasVerdict>(&self, command: &str, result: Result<Report<Output>>) -> Report<Output> {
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
                self.print_errors(&<Report>::stopped("", false, error))
            }
            _ => verdict,
        }
    }

    /// A run with no result at all reports its errors on standard error.
    pub(super) fn print_errors<Output>(&self, report: &Report<Output>) -> Verdict {
        let _ = io::stderr().write_all(text::diagnostics_only(report, self.style_for(&io::stderr())).as_bytes());
        report.verdict
    }

    pub(super) fn print_text<Output>(
        &self,
        report: &Report<Output>,
        render: impl FnOnce(&Report<Output>, TextStyle) -> String,
    ) -> Verdict {
        if report.outputs.is_empty() && report.verdict == Verdict::Error {
            return self.print_errors(report);
        }
        self.print(report.verdict, |out| out.write_all(render(report, self.style_for(&io::stdout())).as_bytes()))
    }

    pub(super) fn print_plain<Output: Serialize>(
        &self,
        format: PlainFormat,
        report: &Report<Output>,
        render: impl FnOnce(&Report<Output>, TextStyle) -> String,
    ) -> Verdict {
        match format {
            PlainFormat::Text => self.print_text(report, render),
            PlainFormat::Json => self.print(report.verdict, |out| report::json(report, out)),
        }
    }
}
