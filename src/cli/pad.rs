use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::value::RawValue;

use super::session::{PlainFormat, Session, refuse_to_replace};
use crate::diagnostic::{Error, Result, Verdict};
use crate::dtype::{Dtype, Scalar};
use crate::files::{self, Staged};
use crate::report::pad::write_lists;
use crate::report::terminal::{Look, Page};
use crate::suite::{Judged, Report};
use crate::tensor::{Ragged, Tensor, write_npy};
use crate::words::bracketed;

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
    #[arg(long)]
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

/// An array that was made, with the file that holds it or else its values.
#[derive(Serialize)]
struct Made {
    name: &'static str,
    dtype: Dtype,
    shape: Vec<u64>,
    file: Option<String>,
    values: Option<Box<RawValue>>,
}

impl Judged for Made {
    fn verdict(&self) -> Verdict {
        Verdict::Pass
    }
}

impl Args {
    pub(super) fn run(&self, session: &Session) -> Verdict {
        match self.pad() {
            Ok((padded, _)) if self.output.is_none() && self.format == PlainFormat::Text => {
                session.print(Verdict::Pass, |out| write_lists(&padded, false, out).and_then(|()| out.write_all(b"\n")))
            }
            result => {
                let report = result.map(|(_, made)| Report::new("pad", session.strict, made, Vec::new()));
                session.print_plain(self.format, &session.conclude("pad", report), describe)
            }
        }
    }

    /// No file is replaced until every one has been written.
    fn pad(&self) -> Result<(Tensor<'static>, Vec<Made>)> {
        let (lists, pad_value) = (Ragged::load(&self.input)?, self.pad_value.parse::<Scalar>()?);
        let dtype = self.dtype.as_deref().map_or(Ok(lists.dtype(pad_value)), str::parse)?;
        let padded = lists.to_tensor(dtype, pad_value)?;
        let lengths = self.lengths_out.as_ref().map(|_| lists.lengths()).transpose()?;
        let mut arrays = vec![("padded", padded.clone(), self.output.as_ref())];
        arrays.extend(
            lengths
                .as_ref()
                .map(|lengths| ("lengths", Tensor::from_array("", lengths.view()), self.lengths_out.as_ref())),
        );
        arrays.extend(self.mask_out.is_some().then_some(("mask", lists.mask_tensor()?, self.mask_out.as_ref())));

        let (mut staged, mut made) = (Vec::<Staged>::new(), Vec::new());
        for (name, tensor, path) in arrays {
            if let Some(path) = path {
                refuse_to_replace(path, &[&self.input])?;
                let file = stage(&tensor, path)?;
                if staged.iter().any(|other| other.has_destination_of(&file)) {
                    return Err(Error::usage(format!("{} is named for two arrays", path.display()))
                        .with_fix("give each its own file"));
                }
                staged.push(file);
            }
            let values = (path.is_none() && self.format == PlainFormat::Json).then(|| as_json(&tensor));
            let values = values.transpose().map_err(|cause| files::write_error("the report".as_ref(), cause))?;
            made.push(Made {
                name,
                dtype: tensor.dtype,
                shape: tensor.shape,
                file: path.map(|path| path.display().to_string()),
                values,
            });
        }
        staged.into_iter().try_for_each(Staged::commit)?;
        Ok((padded, made))
    }
}

fn stage(tensor: &Tensor, path: &Path) -> Result<Staged> {
    match files::extension(path).as_str() {
        "npy" => Staged::write(path, |out| write_npy(tensor, out)),
        "json" => Staged::write(path, |out| write_lists(tensor, false, out).and_then(|()| out.write_all(b"\n"))),
        _ => Err(Error::usage(format!("the extension of {} names no format to write", path.display()))
            .with_fix("end it in .npy or .json")),
    }
}

fn as_json(tensor: &Tensor) -> io::Result<Box<RawValue>> {
    if tensor.len() > 1 << 26 {
        return Err(io::Error::other("a report holds at most 2^26 values, so pass -o FILE"));
    }
    let mut text = Vec::new();
    write_lists(tensor, true, &mut text)?;
    Ok(serde_json::from_slice(&text)?)
}

fn describe(report: &Report<Made>, look: Look) -> String {
    let mut page = Page::new(look);
    for made in report.outputs.iter().filter(|_| !look.quiet) {
        page.line(&format!(
            "wrote {}{} to {}",
            made.dtype,
            bracketed(&made.shape),
            made.file.as_deref().unwrap_or_default()
        ));
    }
    page.finish()
}
