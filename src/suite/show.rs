//! `show`: what a file or a folder holds.

use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use super::infer::{Draft, Told, refuse_another_shape};
use super::{Judged, Report};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict};
use crate::dtype::{Dtype, Scalar};
use crate::tensor::{Entry, Listing, summarize};
use crate::words::{Spelled, natural_order};

/// One tensor. The figures are over its finite values, and over the moduli of complex ones.
#[derive(Serialize)]
pub(crate) struct Shown {
    pub name: String,
    pub file: String,
    pub member: Option<String>,
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    pub marker: Option<String>,
    pub dtype: Option<Dtype>,
    pub dtype_source: Option<&'static str>,
    pub shape: Option<Vec<u64>>,
    pub ragged: bool,
    pub min: Option<Scalar>,
    pub max: Option<Scalar>,
    pub mean: Option<Scalar>,
    pub nan: u64,
    pub inf: u64,
}

impl Judged for Shown {
    fn verdict(&self) -> Verdict {
        self.verdict
    }
}

pub(crate) fn show(paths: &[PathBuf], dtype: Option<Dtype>, shape: Option<&[u64]>, strict: bool) -> Report<Shown> {
    let (mut entries, mut diagnostics) = (Vec::new(), Vec::<Diagnostic>::new());
    for path in paths {
        let mut listing = match Listing::of(path) {
            Ok(listing) => listing,
            Err(error) => {
                diagnostics.push(error.into());
                continue;
            }
        };
        if listing.entries.is_empty() && listing.problems.is_empty() {
            let error = Error::in_file(Reason::NothingToCompare, path, "holds no tensor and no marker");
            listing.problems.push(error.with_fix("tensors are .npy, .npz, .safetensors, .bin, .raw or .json files"));
        }
        listing.entries.sort_by(|left, right| natural_order(&left.name, &right.name).then(left.path.cmp(&right.path)));
        entries.extend(listing.entries);
        diagnostics.extend(listing.problems.into_iter().map(Diagnostic::from));
    }
    let is_specific = entries.len() == 1;
    let dtype = dtype.map(|value| Told { value, source: "--dtype", is_specific });
    let shape = shape.map(|shape| Told { value: shape.to_vec(), source: "--shape", is_specific });
    let results = entries.par_iter().map(|entry| {
        let mut shown = Shown::blank(entry);
        let fault = shown.fill(entry, dtype.as_ref(), shape.as_ref()).err();
        shown.reason = shown.reason.or(fault.as_ref().map(Error::reason));
        let mut fault = fault.map(Diagnostic::from);
        fault.iter_mut().for_each(|fault| entry.locate(fault));
        (shown, fault)
    });
    let (outputs, faults): (Vec<_>, Vec<_>) = results.unzip();
    diagnostics.extend(faults.into_iter().flatten());
    Report::new("show", strict, outputs, diagnostics)
}

impl Shown {
    fn blank(entry: &Entry) -> Self {
        Self {
            name: entry.name.clone(),
            file: entry.path.spelled(),
            member: entry.member().map(str::to_owned),
            verdict: Verdict::Error,
            reason: None,
            marker: None,
            dtype: None,
            dtype_source: None,
            shape: None,
            ragged: false,
            min: None,
            max: None,
            mean: None,
            nan: 0,
            inf: 0,
        }
    }

    fn fill(&mut self, entry: &Entry, dtype: Option<&Told<Dtype>>, shape: Option<&Told<Vec<u64>>>) -> Result<()> {
        self.marker = entry.marker()?;
        if self.marker.is_some() {
            (self.verdict, self.reason) = (Verdict::Skip, Some(Reason::Marker));
            return Ok(());
        }
        let stored = entry.open()?;
        refuse_another_shape(&stored, shape)?;
        let typed = Draft::new(entry, stored, dtype, shape).alone()?;
        let (tensor, summary) = (&typed.tensor, summarize(&typed.tensor)?);
        (self.dtype, self.dtype_source) = (Some(tensor.dtype), typed.dtype_source);
        (self.shape, self.ragged) = (Some(tensor.shape.clone()), tensor.is_ragged());
        (self.min, self.max) = summary.range.unzip();
        (self.mean, self.nan, self.inf) = (summary.mean().map(Scalar::Float), summary.nan, summary.infinite);
        self.verdict = Verdict::Pass;
        Ok(())
    }
}
