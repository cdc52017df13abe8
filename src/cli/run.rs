use std::ffi::OsString;
use std::path::Path;

use super::delivery::ReportArgs;
use super::flags::{DEFAULT_MEMORY, ToleranceArgs};
use super::generate::{DEFAULT_TIMEOUT, ProgramArgs};
use super::invocation::Invocation;
use crate::commands::run::{DEFAULT_KEEP, RunRequest};
use crate::diagnostic::{Error, Result, Verdict};
use crate::kernel::{Program, Protocol};
use crate::report;
use crate::results::Report;
use crate::words::{DisplayEscaped, shell_word};

#[derive(clap::Args)]
#[command(after_help = "\
The program is started once for each case. It reads $SPECCHK_DIR/inputs/NAME.npy or NAME.bin, and writes
$SPECCHK_DIR/outputs/NAME.npy or NAME.bin. $SPECCHK_SHAPE_x, $SPECCHK_DTYPE_x and $SPECCHK_ATTR_axis describe the case.

Examples:
  specchk run specs/softmax.yaml -- ./my_kernel
  specchk run specs/ --count 200 --report report.html -- python kernels.py
  specchk run --cases specchk-failures --specs specs/ -- ./my_kernel")]
pub(super) struct Args {
    /// Where the program finds its files
    #[arg(long, value_enum, default_value = "specchk", ignore_case = true)]
    protocol: Protocol,
    #[command(flatten)]
    request: RunRequest,
    /// The kernel's program and its arguments
    #[arg(value_name = "PROGRAM", last = true, help_heading = None)]
    program: Vec<OsString>,
    #[command(flatten)]
    cases: ProgramArgs,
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
        self.reports.deliver_from(invocation, "run", &self.request.inputs(), || {
            invocation.case_by_case(|| self.launch(invocation))
        })
    }

    fn list(&self, invocation: &Invocation) -> Verdict {
        let format = self.reports.as_plain();
        let result = invocation.case_by_case(|| {
            format.ok_or_else(|| {
                Error::usage("--list prints text or JSON, and no report")
                    .with_fix("leave out --report, and any other --format")
            })?;
            let (golden, settings) =
                (self.cases.golden_program()?, self.tolerance.settings(&self.cases.memory, invocation.strict)?);
            self.request.list(&invocation.context, &settings, golden.as_deref())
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
        let (golden, settings) =
            (self.cases.golden_program()?, self.tolerance.settings(&self.cases.memory, invocation.strict)?);
        self.request.run(&invocation.context, &settings, (&kernel, golden.as_deref()), Some(self.repeat_with()))
    }

    /// The flags without which a kept case might get another verdict, and the program.
    fn repeat_with(&self) -> String {
        let settings = [
            ("--repeat", self.request.repeat.to_string(), "1"),
            ("--timeout", self.cases.timeout.clone(), DEFAULT_TIMEOUT),
            ("--memory", self.cases.memory.text().to_owned(), DEFAULT_MEMORY),
            ("--protocol", if self.protocol == Protocol::AscendSample { "ascend-sample" } else { "" }.to_owned(), ""),
        ];
        let changed = settings
            .into_iter()
            .filter(|(_, value, default)| value != default)
            .flat_map(|(flag, value, _)| [flag.to_owned(), value]);
        let keeps_elsewhere =
            (self.request.keep.as_deref() != Some(Path::new(DEFAULT_KEEP))).then(|| "--no-shrink".to_owned());
        let program = self.program.iter().map(|word| word.display_escaped());
        let words =
            changed.chain(keeps_elsewhere).chain(self.tolerance.words()).chain(["--".to_owned()]).chain(program);
        words.map(|word| shell_word(&word)).collect::<Vec<_>>().join(" ")
    }
}
