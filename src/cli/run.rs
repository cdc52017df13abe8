use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::delivery::ReportArgs;
use super::flags::{DEFAULT_MEMORY, ToleranceArgs};
use super::generate::{DEFAULT_TIMEOUT, ProgramArgs};
use super::invocation::Invocation;
use super::reference_process;
use crate::commands::run::{DEFAULT_KEEP, RunRequest};
use crate::commands::suite::CaseSource;
use crate::context::Context;
use crate::diagnostic::{Error, Result, Verdict};
use crate::kernel::{Kernel, Program, Protocol, Worker};
use crate::report;
use crate::results::Report;
use crate::words::{DisplayEscaped, shell_word};

#[derive(clap::Args)]
#[command(after_help = "\
With --python, one Python process serves every case. Otherwise the program is started once for each case. It reads $SPECCHK_DIR/inputs/NAME.npy or NAME.bin, and writes
$SPECCHK_DIR/outputs/NAME.npy or NAME.bin. $SPECCHK_SHAPE_x, $SPECCHK_DTYPE_x and $SPECCHK_ATTR_axis describe the case.

Examples:
  specchk run specs/softmax.yaml -- ./my_kernel
  specchk run softmax.yaml --python kernels.py:softmax
  specchk run ref.py:rms_norm --python kernels.py:rms_norm --report report.html
  specchk run problem.py --python solution.py
  specchk run --cases specchk-failures --specs specs/ -- ./my_kernel")]
pub(crate) struct Args {
    /// The kernel: a Python function or module, or a file with a KernelBench solution
    #[arg(long, value_name = "FILE:FUNCTION", conflicts_with_all = ["program", "protocol"])]
    python: Option<String>,
    /// With --python: a device of torch, or `numpy` [default: cuda if there is one and the kernel imports torch]
    #[arg(long, value_name = "DEVICE", requires = "python")]
    device: Option<String>,
    /// Where the program finds its files
    #[arg(long, value_enum, default_value = "specchk", ignore_case = true)]
    protocol: Protocol,
    #[command(flatten)]
    pub request: RunRequest,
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
            if self.python_reference()?.is_some() {
                return Err(Error::usage(
                    "--list needs a spec, since a PyTorch reference's cases depend on its kernel",
                )
                .with_fix("leave out --list; a report lists every case that ran"));
            }
            let (golden, settings) =
                (self.cases.golden_program()?, self.tolerance.settings(&self.cases.memory, invocation.strict)?);
            self.request.list(&invocation.context, &settings, (self.python.is_some(), golden.as_deref()))
        });
        invocation.print_plain(
            format.unwrap_or_default(),
            &invocation.conclude("gen", result),
            report::text::generate::text,
        )
    }

    /// The first argument, if it is Python code and no spec.
    pub(crate) fn python_reference(&self) -> Result<Option<&Path>> {
        let is_python = |path: &&PathBuf| {
            let text = path.to_string_lossy();
            text.rsplit_once(".py").is_some_and(|(_, rest)| rest.is_empty() || rest.starts_with(':')) && !path.is_dir()
        };
        let usage = |message: &str, fix: &str| Err(Error::usage(message).with_fix(fix));
        match (self.request.paths.iter().find(is_python), self.request.paths.len()) {
            (None, 1..) if self.request.root.is_some() => {
                usage("--cases takes its specs from --specs", "put --specs before the spec")
            }
            (None, _) => Ok(None),
            (Some(_), 2..) => usage("a PyTorch reference must be the only one", "run specchk once for each"),
            (Some(_), _) if self.python.is_none() => {
                usage("a PyTorch reference needs a Python kernel", "name it with --python FILE:FUNCTION")
            }
            (Some(_), _) if self.cases.golden_program()?.is_some() => {
                usage("a PyTorch reference makes the goldens itself", "leave out --golden-command")
            }
            (Some(path), _) => Ok(Some(path)),
        }
    }

    fn launch(&self, invocation: &Invocation) -> Result<Report> {
        match self.python_reference()? {
            Some(_) => self.cases.timeout().and_then(|_| reference_process::run(&invocation.context)),
            None => self.run_here(&invocation.context, self.request.source(), (invocation.strict, None)),
        }
    }

    /// `interpreter` is that of this process, if it is Python.
    pub(crate) fn run_here(
        &self,
        context: &Context,
        source: CaseSource,
        (strict, interpreter): (bool, Option<OsString>),
    ) -> Result<Report> {
        let (timeout, guards) = (self.cases.timeout()?, self.request.cases.guards_memory());
        let kernel: Box<dyn Kernel> = match self.python.clone() {
            Some(target) => Box::new(Worker { target, device: self.device.clone(), interpreter, timeout, guards }),
            None if self.program.is_empty() => {
                return Err(Error::usage("no program is named").with_fix(
                    "put it after two dashes, as in `specchk run spec.yaml -- ./my_kernel`, or pass --python FILE:FUNCTION",
                ));
            }
            None => Box::new(Program { command: self.program.clone(), protocol: self.protocol, timeout }),
        };
        let (golden, settings) = (self.cases.golden_program()?, self.tolerance.settings(&self.cases.memory, strict)?);
        self.request.run(context, (source, &settings), (&*kernel, golden.as_deref()), Some(self.repeat_with()))
    }

    /// The flags without which a kept case might get another verdict, and the program.
    fn repeat_with(&self) -> String {
        let settings = [
            ("--repeat", self.request.repeat.to_string(), "1"),
            ("--timeout", self.cases.timeout.clone(), DEFAULT_TIMEOUT),
            ("--memory", self.cases.memory.text().to_owned(), DEFAULT_MEMORY),
            ("--protocol", if self.protocol == Protocol::AscendSample { "ascend-sample" } else { "" }.to_owned(), ""),
            ("--may-overwrite", self.request.may_overwrite.join(","), ""),
            ("--skip", if self.request.cases.guards_memory() { "" } else { "memory" }.to_owned(), ""),
            ("--device", self.device.clone().unwrap_or_default(), ""),
            ("--python", self.python.clone().unwrap_or_default(), ""),
        ];
        let changed = settings
            .into_iter()
            .filter(|(_, value, default)| value != default)
            .flat_map(|(flag, value, _)| [flag.to_owned(), value]);
        let keeps_elsewhere =
            (self.request.keep.as_deref() != Some(Path::new(DEFAULT_KEEP))).then(|| "--no-shrink".to_owned());
        let program = self.program.iter().map(|word| word.display_escaped());
        let words = changed
            .chain(keeps_elsewhere)
            .chain(self.tolerance.words())
            .chain(self.python.is_none().then(|| "--".to_owned()))
            .chain(program);
        words.map(|word| shell_word(&word)).collect::<Vec<_>>().join(" ")
    }
}
