//! `pad`: ragged lists as a dense array, with its lengths and its mask.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::diagnostic::{Error, Result, Verdict};
use crate::discover::refuse_to_replace;
use crate::dtype::{Dtype, Scalar};
use crate::files::{self, StagedFile};
use crate::formats::{write_json, write_npy};
use crate::results::HasVerdict;
use crate::tensor::{Ragged, Tensor};
use crate::words::DisplayEscaped;

pub(crate) struct PadOptions<'a> {
    pub value: Scalar,
    pub dtype: Option<Dtype>,
    pub padded_file: Option<&'a Path>,
    pub lengths_file: Option<&'a Path>,
    pub mask_file: Option<&'a Path>,
    /// Whether the result holds the values of an array that goes to no file.
    pub keeps_values: bool,
}

/// An array that was made, with the file that holds it or else its values.
#[derive(Serialize)]
pub(crate) struct PaddedArray {
    name: &'static str,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    pub file: Option<String>,
    values: Option<Box<RawValue>>,
}

impl HasVerdict for PaddedArray {
    fn verdict(&self) -> Verdict {
        Verdict::Pass
    }
}

/// The padded array, and all that was made. No file is replaced until every one has been written.
pub(crate) fn pad(input: &Path, options: &PadOptions) -> Result<(Tensor<'static>, Vec<PaddedArray>)> {
    let lists = Ragged::load(input)?;
    let padded = lists.to_tensor(options.dtype.unwrap_or_else(|| lists.dtype(options.value)), options.value)?;
    let lengths = options.lengths_file.map(|_| lists.lengths()).transpose()?;
    let mut arrays = vec![("padded", padded.clone(), options.padded_file)];
    if let Some(lengths) = &lengths {
        arrays.push(("lengths", Tensor::from_array("", lengths.view()), options.lengths_file));
    }
    if options.mask_file.is_some() {
        arrays.push(("mask", lists.mask_tensor()?, options.mask_file));
    }

    let (mut staged, mut made) = (Vec::<StagedFile>::new(), Vec::new());
    for (name, tensor, path) in arrays {
        if let Some(path) = path {
            refuse_to_replace(path, &[input])?;
            let file = stage(&tensor, path)?;
            if staged.iter().any(|other| other.has_destination_of(&file)) {
                let message = format!("{} is named for two arrays", path.display_escaped());
                return Err(Error::usage(message).with_fix("give each its own file"));
            }
            staged.push(file);
        }
        let values = (path.is_none() && options.keeps_values).then(|| as_json(&tensor));
        let values = values.transpose().map_err(|cause| files::write_error("the report".as_ref(), cause))?;
        let file = path.map(|path| path.display_escaped());
        made.push(PaddedArray { name, dtype: tensor.dtype, shape: tensor.shape, file, values });
    }
    staged.into_iter().try_for_each(StagedFile::commit)?;
    Ok((padded, made))
}

/// The tensor as a line of JSON, in Python's spelling.
pub(crate) fn write_line(tensor: &Tensor, out: &mut dyn Write) -> io::Result<()> {
    write_json(tensor, false, out).and_then(|()| out.write_all(b"\n"))
}

fn stage(tensor: &Tensor, path: &Path) -> Result<StagedFile> {
    match files::extension(path).as_str() {
        "npy" => StagedFile::write(path, |out| write_npy(tensor, out)),
        "json" => StagedFile::write(path, |out| write_line(tensor, out)),
        _ => Err(Error::usage(format!("the extension of {} names no format to write", path.display_escaped()))
            .with_fix("end it in .npy or .json")),
    }
}

fn as_json(tensor: &Tensor) -> io::Result<Box<RawValue>> {
    if tensor.len() > 1 << 26 {
        return Err(io::Error::other("a report holds at most 2^26 values, so pass -o FILE"));
    }
    let mut text = Vec::new();
    write_json(tensor, true, &mut text)?;
    Ok(serde_json::from_slice(&text)?)
}
