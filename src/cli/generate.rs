use std::ffi::OsString;
use std::time::Duration;

use super::flags::MemoryArgs;
use super::invocation::{Invocation, PlainFormat};
use crate::commands::generate::GenerateRequest;
use crate::commands::suite::JudgeOptions;
use crate::diagnostic::{Error, Result, Verdict};
use crate::kernel::{Kernel, Program, Protocol};
use crate::report;
use crate::tolerance::Tolerance;

pub(super) const DEFAULT_TIMEOUT: &str = "60";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk gen specs/ -o golden/
  specchk gen specs/matmul.yaml --count 200 --seed 7 -o golden/
  specchk gen specs/matmul.yaml --list")]
pub(super) struct Args {
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: PlainFormat,
    #[command(flatten)]
    request: GenerateRequest,
    #[command(flatten)]
    cases: ProgramArgs,
}

// The flags of `gen` and `run` that only the command line has.
#[derive(clap::Args)]
#[command(next_help_heading = "Cases")]
pub(super) struct ProgramArgs {
    /// Only list the cases
    #[arg(long)]
    pub list: bool,
    /// A program that makes the goldens, by the protocol of `run`, in place of the formula
    #[arg(long, value_name = "COMMAND")]
    golden_command: Option<String>,
    /// Stop a program that runs for longer than this on one case
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_TIMEOUT, allow_hyphen_values = true)]
    pub timeout: String,
    #[command(flatten)]
    pub memory: MemoryArgs,
}

impl ProgramArgs {
    pub(super) fn timeout(&self) -> Result<Duration> {
        let seconds = self.timeout.trim().trim_end_matches('s').parse().ok().filter(|&seconds: &f64| seconds > 0.0);
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
            Error::usage(format!("`{}` is not a time", self.timeout))
                .with_fix("give seconds above 0, as in --timeout 2.5")
        })
    }

    pub(super) fn golden_program(&self) -> Result<Option<Box<dyn Kernel>>> {
        let timeout = self.timeout()?;
        let Some(text) = &self.golden_command else { return Ok(None) };
        let words = shlex::split(text).filter(|words| !words.is_empty()).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a command"))
                .with_fix("give a program and its arguments, as in --golden-command 'python golden.py'")
        })?;
        Ok(Some(Box::new(Program {
            command: words.into_iter().map(OsString::from).collect(),
            protocol: Protocol::Specchk,
            timeout,
        })))
    }
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let result = invocation.case_by_case(|| {
            let golden = self.cases.golden_program()?;
            let settings = JudgeOptions {
                limits: self.cases.memory.read()?,
                ..JudgeOptions::new(Tolerance::default(), invocation.strict)
            };
            self.request.generate(&invocation.context, &settings, golden.as_deref(), self.cases.list)
        });
        invocation.print_plain(self.format, &invocation.conclude("gen", result), report::text::generate::text)
    }
}
