use std::path::{Path, PathBuf};

use super::flags::{FormulaArgs, InputArgs};
use super::invocation::{Invocation, PlainFormat};
use crate::commands::eval::{EvalOptions, evaluate, save};
use crate::diagnostic::Verdict;
use crate::report;
use crate::spec::Spec;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk eval specs/softmax.yaml --input x=x.npy --attr axis=0 -o golden/
  specchk eval specs/matmul.yaml --inputs inputs/ -o golden/ --round
  specchk eval --formula 'a @ b' --input a=a.npy --input b=b.npy -o c.npy")]
pub(super) struct Args {
    /// The spec whose formula to run
    spec: Option<PathBuf>,
    /// Save the results in this folder, or the only one as this .npy file
    #[arg(short = 'o', long = "save", value_name = "DIR|FILE")]
    destination: Option<PathBuf>,
    /// Give only this output; with no spec, any variable of the formula
    #[arg(long = "output", value_name = "NAME")]
    outputs: Vec<String>,
    /// Save each result in the output's own dtype, and not as float64
    #[arg(long)]
    round: bool,
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: PlainFormat,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    formula: FormulaArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let result = invocation.in_parallel(|| {
            let (inputs, tensors) = self.inputs.read()?;
            let options = EvalOptions {
                formula: self.formula.read(tensors)?,
                inputs,
                outputs: self.outputs.clone(),
                rounds: self.round,
            };
            let spec = self.spec.as_ref().map(Spec::load).transpose()?;
            let read: Vec<&Path> =
                self.inputs.paths().chain(self.formula.paths()).chain(self.spec.as_deref()).collect();
            save(
                evaluate(&invocation.context, spec.as_ref(), &options)?,
                self.destination.as_deref(),
                &read,
                invocation.strict,
            )
        });
        invocation.print_plain(self.format, &invocation.conclude("eval", result), report::text::eval::text)
    }
}
