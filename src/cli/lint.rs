use std::path::PathBuf;

use super::invocation::Invocation;
use crate::diagnostic::{Error, Result, Verdict};
use crate::lint::{LintedSpec, Profile, lint};
use crate::report::{self, github, sarif, validator};
use crate::results::Report;
use crate::words::counted;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk lint specs --strict
  specchk lint specs/matmul.yaml --stage 3 --stage 4
  specchk lint specs --format sarif > specs.sarif")]
pub(super) struct Args {
    /// Specs, or folders to search for .yaml and .yml files
    #[arg(value_name = "SPEC|DIR", required = true)]
    paths: Vec<PathBuf>,
    /// Run only this stage, from 1 to 12; may be repeated
    #[arg(long = "stage", value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(1..=12))]
    stages: Vec<u8>,
    /// How much a spec must contain
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    profile: Profile,
    /// What to print; `validator` is the Python validator's JSON, for one spec
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Github,
    Validator,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let report = invocation.conclude("lint", invocation.in_parallel(|| self.check(invocation.strict)));
        match (self.format, &report.outputs[..]) {
            (Format::Text, _) => invocation.print_text(&report, report::text::lint::text),
            (Format::Json, _) => invocation.print(report.verdict, |out| report::json(&report, out)),
            (Format::Sarif, _) => invocation.print(report.verdict, |out| sarif::write(&report, out)),
            (Format::Github, _) => {
                invocation.print(report.verdict, |out| out.write_all(github::diagnostics(&report).as_bytes()))
            }
            (Format::Validator, [spec]) if report.verdict != Verdict::Error => {
                invocation.print(report.verdict, |out| validator::write(spec, out))
            }
            // That layout has no place for such an error, so the Python validator too leaves standard output empty.
            (Format::Validator, _) => invocation.print_errors(&report),
        }
    }

    fn check(&self, strict: bool) -> Result<Report<LintedSpec>> {
        let (specs, diagnostics) = lint(
            &self.paths,
            &self.stages,
            if self.format == Format::Validator { Profile::Cann } else { self.profile },
        );
        if self.format == Format::Validator && specs.len() > 1 {
            let message = format!("--format validator describes one spec, not {}", counted(specs.len() as u64, "spec"));
            return Err(Error::usage(message).with_fix("name one file, or use --format json"));
        }
        Ok(Report::new("lint", strict, specs, diagnostics))
    }
}
