//! `run`: calls a kernel on each case, judges what it gives, and shrinks a failure.

use std::path::{Path, PathBuf};

use super::generate::{GeneratedCase, make_all};
use super::suite::{CaseRequest, CaseSource, JudgeOptions};
use crate::causes::Cause;
use crate::context::Context;
use crate::diagnostic::Result;
use crate::files::FileId;
use crate::kernel::Kernel;
use crate::results::{OutputReport, Report, conclude, drop_repeated_faults};
use crate::search::Search;
use crate::tolerance::TolerancePolicy;

pub(crate) const DEFAULT_KEEP: &str = "specchk-failures";

#[derive(clap::Args)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject), pyo3(from_item_all))]
pub(crate) struct RunRequest {
    /// Specs, or folders to search for them
    #[arg(value_name = "SPEC|DIR", required_unless_present = "root")]
    paths: Vec<PathBuf>,
    /// Run the cases in this folder, as `gen` or an earlier `run` wrote them
    #[arg(long = "cases", value_name = "GOLDEN_ROOT", conflicts_with_all = ["paths", "count", "golden_command"])]
    root: Option<PathBuf>,
    /// With --cases, the folder of the specs, or one spec [default: specs]
    #[arg(long, value_name = "DIR", conflicts_with = "paths")]
    specs: Option<PathBuf>,
    /// Launch each case this many times, and compare the bits
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: u32,
    /// Run this many cases at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    parallel: u16,
    /// Do not look for the smallest failing case
    #[arg(long)]
    no_shrink: bool,
    /// Save the smallest failing case of each operator here
    #[arg(long, value_name = "DIR", default_value = DEFAULT_KEEP)]
    pub keep: Option<PathBuf>,
    /// Run only share I of N, counted from 1; `merge` joins the reports
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    #[command(flatten)]
    cases: CaseRequest,
}

impl RunRequest {
    /// The files and folders that it reads.
    pub(crate) fn inputs(&self) -> Vec<&Path> {
        self.paths.iter().chain(&self.root).chain(&self.specs).map(PathBuf::as_path).collect()
    }

    fn source(&self) -> (CaseSource<'_>, Option<&str>) {
        let saved = |root| CaseSource::Saved { root, specs: self.specs.as_deref().unwrap_or(Path::new("specs")) };
        (self.root.as_deref().map_or(CaseSource::Specs(&self.paths), saved), self.shard.as_deref())
    }

    /// The cases that [`Self::run`] would try.
    pub(crate) fn list(
        &self,
        context: &Context,
        settings: &JudgeOptions,
        golden: Option<&dyn Kernel>,
    ) -> Result<Report<GeneratedCase>> {
        self.cases.with_suite(context, self.source(), (settings, golden), |suite| {
            make_all(suite, golden, None, settings.strict)
        })
    }

    /// `repeat_with` is the end of a command that would run a kept case on the same kernel.
    pub(crate) fn run(
        &self,
        context: &Context,
        settings: &JudgeOptions,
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
        self.cases.with_suite(context, self.source(), (settings, golden), |suite| {
            // A mistake in a tolerance would spoil every case, so it ends the run before the first launch.
            TolerancePolicy::new(None, &settings.tolerance).error().map_or(Ok(()), Err)?;
            let ((outputs, mut diagnostics), mut shrunk) = search.run(suite)?;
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
            // One small case says less about precision than all the others together.
            for output in shrunk.iter_mut().flat_map(|case| &mut case.outputs) {
                let agrees =
                    |own: &OutputReport| own.dtype == output.dtype && own.causes.iter().any(Cause::is_about_precision);
                let is_confirmed = output.standard.as_deref() != Some("derived") || report.outputs.iter().any(agrees);
                output.causes.retain(|cause| is_confirmed || !cause.is_about_precision());
            }
            Ok(Report { shrunk: Some(shrunk), ..report })
        })
    }
}
