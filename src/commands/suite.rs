//! What `gen`, `run` and `check` share: the way from a request to its cases.

use std::path::{Path, PathBuf};

use super::compare::DEFAULT_TOP;
use crate::cases::saved::SavedCases;
use crate::cases::{Design, Selection, Suite};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Result, Severity, did_you_mean};
use crate::formula::Limits;
use crate::kernel::Kernel;
#[cfg(feature = "python")]
use crate::operator::function::{FunctionOperator, Subject};
use crate::operator::{GoldenSource, Operator, SpecOperator};
use crate::pairing::unused_standard;
use crate::results::OutputReport;
use crate::spec::load_specs;
use crate::tolerance::Tolerance;

// Which cases to make.
#[derive(clap::Args)]
#[command(next_help_heading = "Cases")]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject), pyo3(from_item_all))]
pub(crate) struct CaseRequest {
    /// How many cases to make, beside those that the spec declares; the sweep gets the first 60 [default: up to 235]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    count: Option<u32>,
    /// Leave out this probe, such as non_finite or long_axes
    #[arg(long, value_name = "PROBE", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Another seed gives other sizes and values
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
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
pub(crate) enum CaseSource<'a> {
    /// They are designed for these specs.
    Specs(&'a [PathBuf]),
    Saved {
        root: &'a Path,
        specs: &'a Path,
    },
    /// They are designed for a PyTorch function, or were saved under this root.
    #[cfg(feature = "python")]
    Function(&'a dyn Subject, Option<&'a Path>),
}

/// The kernels that the cases are for.
#[derive(Clone, Copy, Default)]
pub(super) struct Kernels<'a> {
    pub shares_memory: bool,
    /// It makes the goldens, in place of each spec's formula.
    pub golden: Option<&'a dyn Kernel>,
    /// The inputs that the kernel may leave in any state.
    pub may_overwrite: &'a [String],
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
    pub(crate) fn guards_memory(&self) -> bool {
        !self.skip.iter().any(|name| name == "memory")
    }

    /// Plans the cases, and lends them to `work`.
    pub(super) fn with_suite<T>(
        &self,
        context: &Context,
        (source, shard): (CaseSource, Option<&str>),
        (settings, Kernels { shares_memory, golden, may_overwrite }): (&JudgeOptions, Kernels),
        work: impl FnOnce(&Suite) -> Result<T>,
    ) -> Result<T> {
        let selection = settings.selection(
            &self.filters,
            shard,
            format!("{} {:?} {may_overwrite:?}", self.seed, golden.map(Kernel::name)),
        )?;
        let (count, origin) = (self.count.map(|count| count as usize), (self.seed, settings.limits));
        let design = Design { count, skip: &self.skip, shares_memory, has_other_goldens: golden.is_some() };
        let plan = |operators, saved: Option<SavedCases>, diagnostics| {
            let suite = Suite::new(context, operators, origin, diagnostics);
            work(&match saved {
                Some(saved) => suite.saved(saved),
                None => suite.designed(&design, &selection)?,
            })
        };
        let (saved, (specs, diagnostics)) = match source {
            CaseSource::Specs(paths) => (None, load_specs(paths)),
            CaseSource::Saved { root, specs } => {
                SavedCases::find(root, specs, &selection).map(|(saved, specs, found)| (Some(saved), (specs, found)))?
            }
            #[cfg(feature = "python")]
            CaseSource::Function(subject, root) => {
                let operator = FunctionOperator::new(context, subject, &settings.tolerance, origin)?;
                let saved = root.map(|root| SavedCases::of_operator(root, operator.name(), &selection)).transpose()?;
                let (saved, diagnostics) = saved.unzip();
                return plan(vec![&operator], saved, diagnostics.unwrap_or_default());
            }
        };
        let inputs = || specs.iter().flat_map(|own| own.spec.input_names());
        if let Some(name) = may_overwrite.iter().find(|name| !specs.is_empty() && inputs().all(|input| input != *name))
        {
            let message = format!("`{name}` may be overwritten, but no input is called that");
            return Err(Error::usage(message).with_fix(did_you_mean(name, inputs())));
        }
        let goldens = if golden.is_some() { GoldenSource::Program } else { GoldenSource::Formula };
        let operator = |spec| SpecOperator::new(context, spec, &settings.tolerance, goldens, settings.limits);
        let operators: Vec<_> = specs.iter().map(|spec| operator(spec).with_writable(may_overwrite)).collect();
        plan(operators.iter().map(|operator| operator as &dyn Operator).collect(), saved, diagnostics)
    }
}
