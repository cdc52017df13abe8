//! What `gen`, `run` and `check` share: the way from a request to its cases.

use std::path::{Path, PathBuf};

use super::compare::DEFAULT_TOP;
use crate::cases::saved::SavedCases;
use crate::cases::{Selection, Suite};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::formula::Limits;
use crate::kernel::Kernel;
use crate::operator::{GoldenSource, Operator, SpecOperator};
use crate::pairing::unused_standard;
use crate::results::OutputReport;
use crate::spec::load_specs;
use crate::tolerance::Tolerance;

/// Which cases to make.
#[derive(clap::Args)]
#[command(next_help_heading = "Cases")]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject), pyo3(from_item_all))]
pub(crate) struct CaseRequest {
    /// How many cases the sweep has, beside those that the spec declares
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    count: u32,
    /// Another seed gives other sizes and values
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Take only the cases whose OP/CASE matches this glob
    #[arg(long = "filter", value_name = "GLOB")]
    filters: Vec<String>,
}

/// How cases are judged.
pub(crate) struct JudgeOptions {
    pub tolerance: Tolerance,
    /// How many of the worst elements a failure lists.
    pub top: usize,
    pub limits: Limits,
    pub strict: bool,
}

/// Where the cases come from.
pub(super) enum CaseSource<'a> {
    /// They are designed for these specs.
    Specs(&'a [PathBuf]),
    Saved {
        root: &'a Path,
        specs: &'a Path,
    },
}

impl JudgeOptions {
    pub(crate) fn new(tolerance: Tolerance, strict: bool) -> Self {
        Self { tolerance, top: DEFAULT_TOP, limits: Limits::default(), strict }
    }

    /// `more` is what else the shards of this command must agree on.
    pub(super) fn selection(&self, filters: &[String], shard: Option<&str>, more: String) -> Result<Selection> {
        let tolerance = &self.tolerance;
        let params = tolerance.params.iter().chain(&tolerance.output_standards).flat_map(|(name, value)| [name, value]);
        let settings =
            tolerance.standard.iter().chain(&tolerance.preset).chain(params).cloned().chain([more]).collect();
        Ok(Selection { filters: filters.to_vec(), shard: shard.map(str::parse).transpose()?, settings })
    }

    /// A `--standard NAME=STANDARD` that names none of the outputs. A shard sees only some of them, so it only warns.
    pub(super) fn unused_standard<'a>(
        &self,
        outputs: &'a [OutputReport],
        declared: impl Iterator<Item = &'a str> + Clone,
        is_shard: bool,
    ) -> Option<Diagnostic> {
        let error =
            unused_standard(&self.tolerance, outputs.iter().map(|output| output.name.as_str()).chain(declared))?;
        Some(Diagnostic { severity: if is_shard { Severity::Warning } else { Severity::Error }, ..error.into() })
    }
}

impl CaseRequest {
    /// Plans the cases, and lends them to `work`. `golden` makes the goldens, in place of each spec's formula.
    pub(super) fn with_suite<T>(
        &self,
        context: &Context,
        (source, shard): (CaseSource, Option<&str>),
        (settings, golden): (&JudgeOptions, Option<&dyn Kernel>),
        work: impl FnOnce(&Suite) -> Result<T>,
    ) -> Result<T> {
        let selection =
            settings.selection(&self.filters, shard, format!("{} {:?}", self.seed, golden.map(Kernel::name)))?;
        let (saved, (specs, diagnostics)) = match source {
            CaseSource::Specs(paths) => (None, load_specs(paths)),
            CaseSource::Saved { root, specs } => {
                SavedCases::find(root, specs, &selection).map(|(saved, specs, found)| (Some(saved), (specs, found)))?
            }
        };
        let goldens = if golden.is_some() { GoldenSource::Program } else { GoldenSource::Formula };
        let operators: Vec<_> = specs
            .iter()
            .map(|spec| SpecOperator::new(context, spec, &settings.tolerance, goldens, settings.limits))
            .collect();
        let operators = operators.iter().map(|operator| operator as &dyn Operator).collect();
        let suite = Suite::new(context, operators, (self.seed, settings.limits), diagnostics);
        work(&match saved {
            Some(saved) => suite.saved(saved),
            None => suite.designed(self.count as usize, &selection)?,
        })
    }
}
