use std::path::PathBuf;

use super::flags;
use super::invocation::{Invocation, PlainFormat};
use crate::commands::show::show;
use crate::diagnostic::Verdict;
use crate::report;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk show out.npy
  specchk show golden/ weights.safetensors
  specchk show y.bin --dtype bfloat16 --shape 4x128")]
pub(super) struct Args {
    /// Tensor files, containers or folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The dtype of files that do not state one
    #[arg(long, value_parser = flags::Completions::dtypes(), hide_possible_values = true)]
    dtype: Option<String>,
    /// The shape of raw files
    #[arg(long)]
    shape: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: PlainFormat,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        let result = invocation.in_parallel(|| {
            let dtype = self.dtype.as_deref().map(str::parse).transpose()?;
            let shape = self.shape.as_deref().map(flags::shape).transpose()?;
            Ok(show(&invocation.context, &self.paths, dtype, shape.as_deref(), invocation.strict))
        });
        invocation.print_plain(self.format, &invocation.conclude("show", result), report::text::show::text)
    }
}
