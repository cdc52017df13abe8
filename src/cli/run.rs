use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::delivery::ReportArgs;
use super::flags::{DEFAULT_MEMORY, ToleranceArgs};
use super::generate::{CaseArgs, DEFAULT_TIMEOUT};
use super::invocation::Invocation;
use crate::commands::check::CheckOptions;
use crate::commands::generate::{generate, load_specs};
use crate::commands::kernel::{Program, Protocol};
use crate::commands::run::{RunOptions, list_stored, run_specs, run_stored};
use crate::diagnostic::{Error, Result, Verdict};
use crate::report;
use crate::results::Report;
use crate::words::{DisplayEscaped, shell_word};

const DEFAULT_KEEP: &str = "specchk-failures";

#[derive(clap::Args)]
#[command(after_help = "\
The program is started once for each case. It reads $SPECCHK_DIR/inputs/NAME.npy or NAME.bin, and writes
$SPECCHK_DIR/outputs/NAME.npy or NAME.bin. $SPECCHK_SHAPE_x, $SPECCHK_DTYPE_x and $SPECCHK_ATTR_axis describe the case.

Examples:
  specchk run specs/softmax.yaml -- ./my_kernel
  specchk run specs/ --count 200 --report report.html -- python kernels.py
  specchk run --cases specchk-failures --specs specs/ -- ./my_kernel")]
pub(super) struct Args {
    /// Specs, or folders to search for them
    #[arg(value_name = "SPEC|DIR", required_unless_present = "root")]
    paths: Vec<PathBuf>,
    /// The kernel's program and its arguments
    #[arg(value_name = "PROGRAM", last = true)]
    program: Vec<OsString>,
    /// Run the cases in this folder, as `gen` or an earlier `run` wrote them
    #[arg(long = "cases", value_name = "GOLDEN_ROOT", conflicts_with_all = ["paths", "count", "golden_command"])]
    root: Option<PathBuf>,
    /// With --cases, the folder of the specs, or one spec [default: specs]
    #[arg(long, value_name = "DIR", conflicts_with = "paths")]
    specs: Option<PathBuf>,
    /// Launch each case this many times, and compare the bits
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Run this many cases at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    parallel: u16,
    /// Do not look for the smallest failing case
    #[arg(long)]
    no_shrink: bool,
    /// Save the smallest failing case of each operator here
    #[arg(long, value_name = "DIR", default_value = DEFAULT_KEEP)]
    keep: PathBuf,
    /// Run only share I of N, counted from 1; `merge` joins the reports
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// Where the program finds its files
    #[arg(long, value_enum, default_value = "specchk", ignore_case = true)]
    protocol: Protocol,
    #[command(flatten)]
    cases: CaseArgs,
    #[command(flatten)]
    tolerance: ToleranceArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        if self.cases.list {
            return self.list(invocation);
        }
        let inputs: Vec<&Path> = self.paths.iter().chain(&self.root).chain(&self.specs).map(PathBuf::as_path).collect();
        self.reports.deliver_from(invocation, "run", &inputs, || invocation.case_by_case(|| self.launch(invocation)))
    }

    fn specs(&self) -> &Path {
        self.specs.as_deref().unwrap_or(Path::new("specs"))
    }

    fn check_options(&self, strict: bool) -> Result<CheckOptions> {
        Ok(CheckOptions {
            shard: self.shard.as_deref().map(str::parse).transpose()?,
            top: self.tolerance.top as usize,
            ..self.cases.check_options(self.tolerance.read()?, strict)?
        })
    }

    fn list(&self, invocation: &Invocation) -> Verdict {
        let format = self.reports.as_plain();
        let result = invocation.case_by_case(|| {
            format.ok_or_else(|| {
                Error::usage("--list prints text or JSON, and no report")
                    .with_fix("leave out --report, and any other --format")
            })?;
            let (program, options) = (self.cases.golden_program()?, self.check_options(invocation.strict)?);
            let options = (self.cases.options(program.as_ref()), &options);
            match &self.root {
                Some(root) => list_stored(&invocation.context, (root, self.specs()), options),
                None => generate(&invocation.context, &self.paths, None, options),
            }
        });
        invocation.print_plain(
            format.unwrap_or_default(),
            &invocation.conclude("gen", result),
            report::text::generate::text,
        )
    }

    fn launch(&self, invocation: &Invocation) -> Result<Report> {
        if self.program.is_empty() {
            return Err(Error::usage("no program is named")
                .with_fix("put it after two dashes, as in `specchk run spec.yaml -- ./my_kernel`"));
        }
        let kernel = Program { command: self.program.clone(), protocol: self.protocol, timeout: self.cases.timeout()? };
        let golden_program = self.cases.golden_program()?;
        let options = RunOptions {
            kernel: &kernel,
            cases: self.cases.options(golden_program.as_ref()),
            check: self.check_options(invocation.strict)?,
            repeat: self.repeat.into(),
            parallel: self.parallel.into(),
            shrinks: !self.no_shrink,
            keep: Some(&self.keep),
            repeat_with: Some(self.repeat_with()),
        };
        match &self.root {
            Some(root) => run_stored(&invocation.context, root, self.specs(), &options),
            None => run_specs(&invocation.context, load_specs(&self.paths), &options),
        }
    }

    /// The flags without which a kept case might get another verdict, and the program.
    fn repeat_with(&self) -> String {
        let settings = [
            ("--repeat", self.repeat.to_string(), "1"),
            ("--timeout", self.cases.timeout.clone(), DEFAULT_TIMEOUT),
            ("--memory", self.cases.memory.text().to_owned(), DEFAULT_MEMORY),
            ("--protocol", if self.protocol == Protocol::AscendSample { "ascend-sample" } else { "" }.to_owned(), ""),
        ];
        let changed = settings
            .into_iter()
            .filter(|(_, value, default)| value != default)
            .flat_map(|(flag, value, _)| [flag.to_owned(), value]);
        let keeps_elsewhere = (self.keep != Path::new(DEFAULT_KEEP)).then(|| "--no-shrink".to_owned());
        let program = self.program.iter().map(|word| word.display_escaped());
        let words =
            changed.chain(keeps_elsewhere).chain(self.tolerance.words()).chain(["--".to_owned()]).chain(program);
        words.map(|word| shell_word(&word)).collect::<Vec<_>>().join(" ")
    }
}
