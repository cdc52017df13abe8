use std::path::{Path, PathBuf};

use super::delivery::ReportArgs;
use super::flags::{self, Completions, FormulaArgs, InputArgs, ToleranceArgs};
use super::invocation::Invocation;
use crate::commands::compare::{CompareOptions, compare, load_tolerances};
use crate::diagnostic::{Error, Result, Verdict};
use crate::discover::{Origin, read_lengths};
use crate::tensor::parse_shape;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk compare out.npy golden.npy --tol specs/matmul.yaml
  specchk compare c.npy --formula 'a @ b' --input a=a.npy --input b=b.npy
  specchk compare out.npy golden.npy --baseline eager.npy
  specchk compare out/ golden/ --preset cann --report report.html
  specchk compare y.bin golden.npy --dtype bfloat16 --rtol 0.02 --atol 1e-3
  specchk compare padded.npy golden.npy --lengths 5,3,8 --padding 0")]
pub(super) struct Args {
    /// The kernel's output: a tensor file, a container such as .npz, .pt or .safetensors, or a folder
    out: PathBuf,
    /// What it should be, in any of the same forms [default: the formula's result]
    golden: Option<PathBuf>,
    /// The spec, for its tolerances and shape rules, or a file of tolerances alone
    #[arg(long, visible_alias = "spec", value_name = "SPEC")]
    tol: Option<PathBuf>,
    /// Compare only outputs that match this glob; for a single pair, say which of the spec's outputs it is
    #[arg(long = "output", value_name = "NAME")]
    outputs: Vec<String>,
    /// Another implementation's results, for the cross_check standard
    #[arg(long, value_name = "PATH")]
    third_party: Option<PathBuf>,
    /// Another implementation's results, which the kernel must be about as accurate as
    #[arg(long, value_name = "PATH", conflicts_with = "third_party")]
    baseline: Option<PathBuf>,
    /// For dumps of a whole model: keep the stored order, and name the first layer that diverges
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    tolerance: ToleranceArgs,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    region: RegionArgs,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    formula: FormulaArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Files that do not state their type")]
struct FileArgs {
    /// The output's dtype; it also retypes integers of the same width
    #[arg(long = "dtype", value_name = "[OUTPUT=]DTYPE")]
    #[arg(value_parser = Completions::dtypes(), hide_possible_values = true)]
    dtypes: Vec<String>,
    /// The golden's dtype
    #[arg(long = "golden-dtype", value_name = "[OUTPUT=]DTYPE")]
    #[arg(value_parser = Completions::dtypes(), hide_possible_values = true)]
    golden_dtypes: Vec<String>,
    /// The shape of raw files
    #[arg(long = "shape", value_name = "[OUTPUT=]SHAPE")]
    shapes: Vec<String>,
    /// Ask only for equal element counts, not equal shapes
    #[arg(long)]
    flatten: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Valid region")]
struct RegionArgs {
    /// For each index of axis 0, compare only this many indices of axis 1
    #[arg(long, value_name = "FILE|N,N,...")]
    lengths: Option<PathBuf>,
    /// Compare only where this tensor, broadcast to the shape, is true
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// Compare a smaller golden with the start of each axis of the output
    #[arg(long)]
    prefix: bool,
    /// What the output must hold outside the region
    #[arg(long, value_name = "ignore|finite|NUMBER", default_value = "ignore", allow_hyphen_values = true)]
    padding: String,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let optional =
            [&self.golden, &self.tol, &self.third_party, &self.baseline, &self.region.lengths, &self.region.mask]
                .into_iter()
                .flatten();
        let inputs: Vec<&Path> = [&self.out]
            .into_iter()
            .chain(optional)
            .map(PathBuf::as_path)
            .chain(self.inputs.paths())
            .chain(self.formula.paths())
            .collect();
        self.reports.deliver(invocation, "compare", &inputs, || {
            let (options, spec) = (self.options(invocation.strict)?, load_tolerances(self.tol.as_deref())?);
            compare(
                &invocation.context,
                (Origin::from(&self.out), self.golden.as_ref().map(Origin::from)),
                spec.as_ref(),
                &options,
            )
        })
    }

    fn options(&self, strict: bool) -> Result<CompareOptions> {
        let (files, region) = (&self.files, &self.region);
        let ((inputs, tensors), tolerance) = (self.inputs.read()?, self.tolerance.read()?);
        Ok(CompareOptions {
            tolerance: if self.baseline.is_some() { tolerance.or_baseline() } else { tolerance },
            inputs,
            formula: self.formula.read(tensors)?,
            trace: self.trace,
            third_party: self.third_party.as_ref().or(self.baseline.as_ref()).map(Origin::from),
            outputs: self.outputs.clone(),
            dtypes: per_output(&files.dtypes, str::parse)?,
            golden_dtypes: per_output(&files.golden_dtypes, str::parse)?,
            shapes: per_output(&files.shapes, flags::shape)?,
            flatten: files.flatten,
            lengths: region.lengths.as_deref().map(lengths).transpose()?,
            mask: region.mask.as_ref().map(Origin::from),
            prefix: region.prefix,
            padding: region.padding.parse()?,
            top: self.tolerance.top as usize,
            strict,
            lengths_file: region.lengths.clone(),
            ..CompareOptions::default()
        })
    }
}

/// Reads flags of the form `[OUTPUT=]VALUE`.
fn per_output<T>(flags: &[String], parse: impl Fn(&str) -> Result<T>) -> Result<Vec<(Option<String>, T)>> {
    let read = |flag: &String| match flag.rsplit_once('=') {
        Some((name, value)) => Ok((Some(name.to_owned()), parse(value)?)),
        None => Ok((None, parse(flag)?)),
    };
    flags.iter().map(read).collect()
}

fn lengths(flag: &Path) -> Result<Vec<u64>> {
    let text = flag.to_string_lossy();
    match parse_shape(&text) {
        Some(lengths) => Ok(lengths),
        None if text.contains(',') && !flag.exists() => Err(Error::usage(format!("`{text}` is not a list of lengths"))
            .with_fix("write whole numbers, 0 or more, as in 5,3,8")),
        None => read_lengths(flag),
    }
}
