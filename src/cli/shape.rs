use std::path::PathBuf;

use super::flags::InputArgs;
use super::invocation::{Invocation, PlainFormat};
use crate::diagnostic::{Result, Verdict};
use crate::report;
use crate::results::Report;
use crate::spec::{OutputShape, Spec};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk shape specs/matmul.yaml
  specchk shape specs/matmul.yaml --input a=8,128,64 --input b=32,64 --attr transpose_b=true
  specchk shape specs/conv2d.yaml --input x=x.npy --format json")]
pub(super) struct Args {
    /// The specs to evaluate
    #[arg(value_name = "SPEC", required = true)]
    specs: Vec<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: PlainFormat,
    #[command(flatten)]
    inputs: InputArgs,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        invocation.print_plain(
            self.format,
            &invocation.conclude("shape", self.evaluate(invocation.strict)),
            report::text::shape::text,
        )
    }

    fn evaluate(&self, strict: bool) -> Result<Report<OutputShape>> {
        let (given, tensors) = self.inputs.read()?;
        let (inputs, mut outputs, mut diagnostics) = (tensors.describe_in(&given)?, Vec::new(), Vec::new());
        for path in &self.specs {
            match Spec::load(path).and_then(|spec| spec.shapes(&inputs)) {
                Ok(shapes) => {
                    outputs.extend(shapes.outputs);
                    diagnostics.extend(shapes.diagnostics);
                }
                Err(error) => diagnostics.push(error.into()),
            }
        }
        Ok(Report::new("shape", strict, outputs, diagnostics))
    }
}
