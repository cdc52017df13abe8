//! `check`: every case of an operator repository, or of an ops-test-kit dump.

mod repository;
mod ttk;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::compare::load_tolerances;
use super::suite::JudgeOptions;
use crate::context::Context;
use crate::diagnostic::{Error, Result};
use crate::files;
use crate::judge::Outcomes;
use crate::results::{Report, Results};
use crate::yaml;
pub(crate) use repository::check_repository;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FolderLayout {
    /// specs/OP.yaml, golden/OP/CASE/ and OUT_ROOT/OP/CASE/
    Repo,
    /// The dump folder of CANN's ops-test-kit
    Ttk,
}

#[derive(clap::Args)]
pub(crate) struct CheckRequest {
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
}

impl CheckRequest {
    fn golden_root(&self) -> &Path {
        self.golden_root.as_deref().unwrap_or(Path::new("golden"))
    }

    /// The files and folders that it reads.
    pub(crate) fn inputs(&self) -> Vec<&Path> {
        [&self.out_root, self.golden_root()]
            .into_iter()
            .chain(self.tol.as_deref())
            .chain(self.specs.as_deref())
            .collect()
    }

    pub(crate) fn check(&self, context: &Context, settings: &JudgeOptions) -> Result<Report> {
        let tolerances = self.tol.as_ref().and_then(|file| files::read_text(file, yaml::MAX_MIB).ok());
        let selection = settings.selection(&self.filters, self.shard.as_deref(), tolerances.unwrap_or_default())?;
        match self.layout {
            FolderLayout::Repo if self.tol.is_some() => {
                Err(Error::usage("in a repository each operator's own spec gives its tolerances")
                    .with_fix("pass --specs DIR in place of --tol, or add --layout ttk"))
            }
            FolderLayout::Repo => {
                let specs = self.specs.as_deref().unwrap_or(Path::new("specs"));
                check_repository(context, [&self.out_root, self.golden_root(), specs], &selection, settings)
            }
            FolderLayout::Ttk if self.golden_root.is_some() || self.specs.is_some() => {
                Err(Error::usage("a dump folder holds its own goldens, and has no folder of specs")
                    .with_fix("pass just the folder, and --tol SPEC if needed"))
            }
            FolderLayout::Ttk => {
                let spec = load_tolerances(self.tol.as_deref())?;
                ttk::check_dump(context, (&self.out_root, spec.as_ref()), &selection, settings)
            }
        }
    }
}

fn run_cases<Case: Sync>(
    context: &Context,
    cases: &[(String, Case)],
    run: impl Fn(&Case) -> Outcomes + Sync,
) -> Results {
    context.items.add_total(cases.len() as u64);
    let results = cases.par_iter().map(|(name, case)| {
        let results = run(case).into_reports(Some(name));
        context.items.add_done(1);
        results
    });
    let (outputs, diagnostics): (Vec<_>, Vec<_>) = results.unzip();
    (outputs.into_iter().flatten().collect(), diagnostics.into_iter().flatten().collect())
}
