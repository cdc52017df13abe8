//! `show`: what a file or a folder holds.

use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict, Warning, WarningCode};
use crate::discover::{
    DtypeSource, Entry, Listing, UntypedTensor, UserHint, doubtful_e4m3_warning, refuse_another_shape,
};
use crate::dtype::{Dtype, Scalar};
use crate::formats::Role;
use crate::results::{HasVerdict, Report};
use crate::tensor::summarize;
use crate::words::{DisplayEscaped, natural_order};

/// One tensor. The figures are over its finite values, and over the moduli of complex ones.
#[derive(Serialize)]
pub(crate) struct ShownTensor {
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
    #[serde(skip)]
    warnings: Vec<(WarningCode, Warning)>,
}

impl HasVerdict for ShownTensor {
    fn verdict(&self) -> Verdict {
        self.verdict
    }
}

pub(crate) fn show(
    context: &Context,
    paths: &[PathBuf],
    dtype: Option<Dtype>,
    shape: Option<&[u64]>,
    strict: bool,
) -> Report<ShownTensor> {
    let (mut entries, mut diagnostics) = (Vec::new(), Vec::<Diagnostic>::new());
    for path in paths {
        let mut listing = match Listing::of(path) {
            Ok(listing) => listing,
            Err(error) => {
                diagnostics.push(error.into());
                continue;
            }
        };
        listing.admit(|entry| matches!(entry.role, Role::Extra | Role::OnnxInput | Role::OnnxOutput));
        if listing.entries.is_empty() && listing.errors.is_empty() {
            let error = Error::in_file(Reason::NothingToCompare, path, "holds no tensor and no marker");
            listing.errors.push(error.with_fix(
                "tensors are .npy, .npz, .pt, .safetensors, .bin or .json files; name a text or .pb file itself",
            ));
        }
        listing.entries.sort_by(|left, right| {
            natural_order(left.name.as_str(), right.name.as_str()).then(left.path.cmp(&right.path))
        });
        entries.extend(listing.entries);
        diagnostics.extend(listing.errors.into_iter().map(Diagnostic::from));
    }
    let is_specific = entries.len() == 1;
    let dtype = dtype.map(|value| UserHint { value, source: "--dtype", is_specific });
    let shape = shape.map(|shape| UserHint { value: shape.to_vec(), source: "--shape", is_specific });
    let results = entries.par_iter().map(|entry| {
        let mut shown = ShownTensor::blank(entry);
        let error = shown.fill(context, entry, dtype.as_ref(), shape.as_ref()).err();
        shown.reason = shown.reason.or(error.as_ref().map(Error::reason));
        let mut error = error.map(Diagnostic::from);
        if let Some(error) = &mut error {
            entry.point_at_file(error);
        }
        (shown, error)
    });
    let (outputs, errors): (Vec<ShownTensor>, Vec<_>) = results.unzip();
    let warnings = outputs.iter().flat_map(|shown| &shown.warnings);
    diagnostics.extend(warnings.map(|(code, warning)| Diagnostic::warning(*code, &warning.message)));
    diagnostics.extend(errors.into_iter().flatten());
    Report::new("show", strict, outputs, diagnostics)
}

impl ShownTensor {
    fn blank(entry: &Entry) -> Self {
        Self {
            name: entry.name.as_str().to_owned(),
            file: entry.path.display_escaped(),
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
            warnings: Vec::new(),
        }
    }

    fn fill(
        &mut self,
        context: &Context,
        entry: &Entry,
        dtype: Option<&UserHint<Dtype>>,
        shape: Option<&UserHint<Vec<u64>>>,
    ) -> Result<()> {
        self.marker = entry.marker()?;
        if self.marker.is_some() {
            (self.verdict, self.reason) = (Verdict::Skip, Some(Reason::Marker));
            return Ok(());
        }
        let stored = entry.open()?;
        self.warnings.extend(stored.trailing_bytes_warning().map(|warning| (WarningCode::TrailingBytes, warning)));
        refuse_another_shape(&stored, shape)?;
        let typed = UntypedTensor::new(entry, stored, dtype, shape).alone()?;
        let (tensor, summary) = (&typed.tensor, summarize(context, &typed.tensor)?);
        (self.dtype, self.dtype_source) = (Some(tensor.dtype), typed.dtype_source.map(DtypeSource::describe));
        (self.shape, self.ragged) = (Some(tensor.shape.clone()), tensor.is_ragged());
        (self.min, self.max) = summary.range.unzip();
        (self.mean, self.nan, self.inf) = (summary.mean().map(Scalar::Float), summary.nan, summary.infinite);
        let doubt = doubtful_e4m3_warning(tensor.dtype, typed.dtype_source, summary.nan, tensor.label());
        self.warnings.extend(doubt.map(|warning| (WarningCode::DtypeInName, warning)));
        self.verdict = Verdict::Pass;
        Ok(())
    }
}
