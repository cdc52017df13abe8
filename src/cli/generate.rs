use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::flags::MemoryArgs;
use super::invocation::{Invocation, PlainFormat};
use crate::commands::check::CheckOptions;
use crate::commands::generate::{CaseOptions, generate};
use crate::commands::kernel::{Kernel, Program, Protocol};
use crate::diagnostic::{Error, Result, Verdict};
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
    /// Specs, or folders to search for them
    #[arg(value_name = "SPEC|DIR", required = true)]
    paths: Vec<PathBuf>,
    /// Write each case to GOLDEN_ROOT/OP/CASE/
    #[arg(short = 'o', long = "save", value_name = "GOLDEN_ROOT", required_unless_present = "list")]
    root: Option<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: PlainFormat,
    #[command(flatten)]
    cases: CaseArgs,
}

/// The flags that `gen` and `run` share.
#[derive(clap::Args)]
#[command(next_help_heading = "Cases")]
pub(super) struct CaseArgs {
    /// How many cases the sweep has, beside those that the spec declares
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    count: u32,
    /// Another seed gives other sizes and values
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Take only the cases whose OP/CASE matches this glob
    #[arg(long = "filter", value_name = "GLOB")]
    filters: Vec<String>,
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

impl CaseArgs {
    pub(super) fn timeout(&self) -> Result<Duration> {
        let seconds = self.timeout.trim().trim_end_matches('s').parse().ok().filter(|&seconds: &f64| seconds > 0.0);
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
            Error::usage(format!("`{}` is not a time", self.timeout))
                .with_fix("give seconds above 0, as in --timeout 2.5")
        })
    }

    pub(super) fn golden_program(&self) -> Result<Option<Program>> {
        let timeout = self.timeout()?;
        let Some(text) = &self.golden_command else { return Ok(None) };
        let words = shlex::split(text).filter(|words| !words.is_empty()).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a command"))
                .with_fix("give a program and its arguments, as in --golden-command 'python golden.py'")
        })?;
        Ok(Some(Program {
            command: words.into_iter().map(OsString::from).collect(),
            protocol: Protocol::Specchk,
            timeout,
        }))
    }

    pub(super) fn options<'a>(&self, golden_program: Option<&'a Program>) -> CaseOptions<'a> {
        let golden_program = golden_program.map(|program| program as &dyn Kernel);
        CaseOptions { count: self.count as usize, seed: self.seed, golden_program }
    }

    pub(super) fn check_options(&self, tolerance: Tolerance, strict: bool) -> Result<CheckOptions> {
        Ok(CheckOptions {
            filters: self.filters.clone(),
            limits: self.memory.read()?,
            case_settings: format!("{} {:?}", self.seed, self.golden_command),
            ..CheckOptions::new(tolerance, strict)
        })
    }
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let result = invocation.case_by_case(|| {
            let (program, options) =
                (self.cases.golden_program()?, self.cases.check_options(Tolerance::default(), invocation.strict)?);
            let root = self.root.as_deref().filter(|_| !self.cases.list);
            generate(&invocation.context, &self.paths, root, (self.cases.options(program.as_ref()), &options))
        });
        invocation.print_plain(self.format, &invocation.conclude("gen", result), report::text::generate::text)
    }
}
