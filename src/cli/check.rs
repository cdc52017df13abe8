use std::path::{Path, PathBuf};

use super::delivery::ReportArgs;
use super::flags::{self, MemoryArgs, ToleranceArgs};
use super::invocation::Invocation;
use crate::commands::check::{CheckOptions, check_dump, check_repository};
use crate::diagnostic::{Error, Result, Verdict};
use crate::results::Report;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FolderLayout {
    /// specs/OP.yaml, golden/OP/CASE/ and OUT_ROOT/OP/CASE/
    Repo,
    /// The dump folder of CANN's ops-test-kit
    Ttk,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk check out/
  specchk check out/ golden/ --filter 'matmul/*' --report junit.xml --report report.html
  specchk check out/ --shard 2/8 --report shard-2.json
  specchk check dump/ --layout ttk")]
pub(super) struct Args {
    /// The kernels' outputs, as OP/CASE/OUTPUT.npy, or a dump folder
    out_root: PathBuf,
    /// The goldens, in the same layout [default: golden]
    golden_root: Option<PathBuf>,
    /// The folder that holds OP.yaml or a spec.yaml for each operator [default: specs]
    #[arg(long, value_name = "DIR")]
    specs: Option<PathBuf>,
    /// Check only the cases whose OP/CASE matches this glob
    #[arg(long = "filter", value_name = "GLOB")]
    filters: Vec<String>,
    /// Check only share I of N, counted from 1; `merge` joins the reports
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// How the files are laid out
    #[arg(long, value_enum, default_value = "repo", ignore_case = true)]
    layout: FolderLayout,
    /// With --layout ttk, a spec or a file of tolerances
    #[arg(long, value_name = "SPEC")]
    tol: Option<PathBuf>,
    #[command(flatten)]
    tolerance: ToleranceArgs,
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let golden_root = self.golden_root.as_deref().unwrap_or(Path::new("golden"));
        let inputs: Vec<&Path> =
            [&self.out_root, golden_root].into_iter().chain(self.tol.as_deref()).chain(self.specs.as_deref()).collect();
        self.reports.deliver(invocation, "check", &inputs, || self.check(golden_root, invocation))
    }

    fn check(&self, golden_root: &Path, invocation: &Invocation) -> Result<Report> {
        let options = CheckOptions {
            tolerance_file: self.tol.clone(),
            filters: self.filters.clone(),
            shard: self.shard.as_deref().map(str::parse).transpose()?,
            top: self.tolerance.top as usize,
            limits: self.memory.read()?,
            ..CheckOptions::new(self.tolerance.read()?, invocation.strict)
        };
        match self.layout {
            FolderLayout::Repo if self.tol.is_some() => {
                Err(Error::usage("in a repository each operator's own spec gives its tolerances")
                    .with_fix("pass --specs DIR in place of --tol, or add --layout ttk"))
            }
            FolderLayout::Repo => check_repository(
                &invocation.context,
                &self.out_root,
                golden_root,
                self.specs.as_deref().unwrap_or(Path::new("specs")),
                &options,
            ),
            FolderLayout::Ttk if self.golden_root.is_some() || self.specs.is_some() => {
                Err(Error::usage("a dump folder holds its own goldens, and has no folder of specs")
                    .with_fix("pass just the folder, and --tol SPEC if needed"))
            }
            FolderLayout::Ttk => {
                check_dump(&invocation.context, &self.out_root, flags::spec(self.tol.as_deref())?.as_ref(), &options)
            }
        }
    }
}
