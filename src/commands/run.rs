//! `run`: calls a kernel on each case, judges what it gives, and shrinks a failure.

use std::path::{Path, PathBuf};

use super::generate::{GeneratedCase, make_all};
use super::suite::{CaseRequest, CaseSource, JudgeOptions, Kernels};
use crate::context::Context;
use crate::diagnostic::Result;
use crate::files::FileId;
use crate::kernel::Kernel;
use crate::results::{Report, conclude, drop_repeated_faults};
use crate::search::{Findings, Search};
use crate::tolerance::TolerancePolicy;

pub(crate) const DEFAULT_KEEP: &str = "specchk-failures";

#[derive(clap::Args)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject), pyo3(from_item_all))]
pub(crate) struct RunRequest {
    /// Specs or folders of specs, a PyTorch reference as FILE.py:FUNCTION, or a KernelBench problem
    #[arg(value_name = "SPEC|DIR", required_unless_present = "root")]
    pub paths: Vec<PathBuf>,
    /// Run the cases in this folder, as `gen` or an earlier `run` wrote them
    #[arg(long = "cases", value_name = "GOLDEN_ROOT", conflicts_with_all = ["count", "golden_command"])]
    pub root: Option<PathBuf>,
    /// With --cases, the folder of the specs, or one spec [default: specs]
    #[arg(long, value_name = "DIR", conflicts_with = "paths")]
    specs: Option<PathBuf>,
    /// An input that the kernel may leave in any state
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub may_overwrite: Vec<String>,
    /// Launch each case this many times, and compare the bits
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: u32,
    /// Run this many cases at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    parallel: u16,
    /// Do not look for the smallest failing case
    #[arg(long)]
    no_shrink: bool,
    /// Save the smallest failing case of each bug here
    #[arg(long, value_name = "DIR", default_value = DEFAULT_KEEP)]
    pub keep: Option<PathBuf>,
    /// Run only share I of N, counted from 1; `merge` joins the reports
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    #[command(flatten)]
    pub cases: CaseRequest,
}

impl RunRequest {
    /// The files and folders that it reads.
    pub(crate) fn inputs(&self) -> Vec<&Path> {
        self.paths.iter().chain(&self.root).chain(&self.specs).map(PathBuf::as_path).collect()
    }

    /// Its specs, with the saved cases if it names any.
    pub(crate) fn source(&self) -> CaseSource<'_> {
        let saved = |root| CaseSource::Saved { root, specs: self.specs.as_deref().unwrap_or(Path::new("specs")) };
        self.root.as_deref().map_or(CaseSource::Specs(&self.paths), saved)
    }

    fn kernels<'a>(&'a self, shares_memory: bool, golden: Option<&'a dyn Kernel>) -> Kernels<'a> {
        Kernels { shares_memory, golden, may_overwrite: &self.may_overwrite }
    }

    /// The cases that [`Self::run`] would try.
    pub(crate) fn list(
        &self,
        context: &Context,
        settings: &JudgeOptions,
        (shares_memory, golden): (bool, Option<&dyn Kernel>),
    ) -> Result<Report<GeneratedCase>> {
        let (source, kernels) = ((self.source(), self.shard.as_deref()), self.kernels(shares_memory, golden));
        self.cases
            .with_suite(context, source, (settings, kernels), |suite| make_all(suite, golden, None, settings.strict))
    }

    /// `repeat_with` is the end of a command that would run a kept case on the same kernel.
    pub(crate) fn run(
        &self,
        context: &Context,
        (source, settings): (CaseSource, &JudgeOptions),
        (kernel, golden): (&dyn Kernel, Option<&dyn Kernel>),
        repeat_with: Option<String>,
    ) -> Result<Report> {
        // The kept cases are as small as they get, and shrinking would write over them.
        let are_kept =
            self.root.as_ref().zip(self.keep.as_ref()).is_some_and(|(root, keep)| FileId::of(keep) == FileId::of(root));
        let search = Search {
            kernel,
            golden,
            repeat: self.repeat.into(),
            parallel: self.parallel.into(),
            top: settings.top,
            shrinks: !self.no_shrink && !are_kept,
            keep: self.keep.clone(),
            repeat_with,
        };
        let kernels = self.kernels(kernel.shares_memory(), golden);
        self.cases.with_suite(context, (source, self.shard.as_deref()), (settings, kernels), |suite| {
            // A mistake in a tolerance would spoil every case, so it ends the run before the first launch.
            TolerancePolicy::new(None, &settings.tolerance).error().map_or(Ok(()), Err)?;
            let Findings { results: (outputs, mut diagnostics), mut shrunk, coverage } = search.run(suite)?;
            let (names, is_shard) = (suite.operators.iter().map(|operator| operator.outputs()), suite.shard.is_some());
            diagnostics.extend(settings.unused_standard(
                &outputs,
                names.clone().flat_map(|names| names.all()),
                is_shard,
            ));
            if !is_shard && !outputs.is_empty() {
                diagnostics
                    .extend(TolerancePolicy::unused_in_all(names.map(|names| names.policy), &settings.tolerance));
            }
            drop_repeated_faults(&mut diagnostics);
            let report = conclude("run", (outputs, diagnostics), suite.shard.clone(), settings.strict);
            shrunk.iter_mut().for_each(|case| case.settle_precision(&report.outputs));
            Ok(Report { shrunk: Some(shrunk), coverage: Some(coverage).filter(|all| !all.is_empty()), ..report })
        })
    }
}
