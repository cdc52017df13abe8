use std::path::PathBuf;

use super::flags::Completions;
use super::invocation::{Invocation, PlainFormat};
use crate::commands::pad::{PadOptions, PaddedArray, pad, write_line};
use crate::diagnostic::{Result, Verdict};
use crate::report;
use crate::results::Report;
use crate::tensor::Tensor;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  specchk pad batch.json
  specchk pad batch.json -o padded.npy --dtype float16 --mask-out mask.npy --lengths-out lengths.npy
  specchk pad tokens.json --pad-value -1")]
pub(super) struct Args {
    /// Nested JSON lists whose lengths may differ
    #[arg(value_name = "IN.json")]
    input: PathBuf,
    /// Write the padded array to this .npy or .json file, instead of printing it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The value that fills the gaps
    #[arg(long, value_name = "V", default_value = "0", allow_hyphen_values = true)]
    pad_value: String,
    /// Convert to this dtype [default: bool, int64 or float64, as the values need]
    #[arg(long, value_parser = Completions::dtypes(), hide_possible_values = true)]
    dtype: Option<String>,
    /// Write the length of each row of axis 0, as int64
    #[arg(long, value_name = "FILE")]
    lengths_out: Option<PathBuf>,
    /// Write a bool array that is true at real values
    #[arg(long, value_name = "FILE")]
    mask_out: Option<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: PlainFormat,
}

impl Args {
    pub(super) fn run(&self, invocation: &Invocation) -> Verdict {
        match self.pad() {
            Ok((padded, _)) if self.output.is_none() && self.format == PlainFormat::Text => {
                invocation.print(Verdict::Pass, |out| write_line(&padded, out))
            }
            result => {
                let report = result.map(|(_, made)| Report::new("pad", invocation.strict, made, Vec::new()));
                invocation.print_plain(self.format, &invocation.conclude("pad", report), report::text::pad::text)
            }
        }
    }

    fn pad(&self) -> Result<(Tensor<'static>, Vec<PaddedArray>)> {
        let options = PadOptions {
            value: self.pad_value.parse()?,
            dtype: self.dtype.as_deref().map(str::parse).transpose()?,
            padded_file: self.output.as_deref(),
            lengths_file: self.lengths_out.as_deref(),
            mask_file: self.mask_out.as_deref(),
            keeps_values: self.format == PlainFormat::Json,
        };
        pad(&self.input, &options)
    }
}
