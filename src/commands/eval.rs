//! `eval`: runs a formula, and saves its results as goldens.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result, Verdict};
use crate::discover::refuse_to_replace;
use crate::dtype::{Dtype, Scalar};
use crate::files::{self, StagedFile};
use crate::formats::write_npy;
use crate::pairing::FormulaOptions;
use crate::reference::check_against_rule;
use crate::results::{HasVerdict, Report};
use crate::spec::{Inputs, Spec};
use crate::tensor::Tensor;
use crate::words::{DisplayEscaped, counted};

#[derive(Default)]
pub(crate) struct EvalOptions {
    pub formula: FormulaOptions,
    pub inputs: Inputs,
    /// Which outputs to give. With no spec, these may be any of the formula's variables.
    pub outputs: Vec<String>,
    pub rounds: bool,
}

/// One result of the formula.
#[derive(Serialize)]
pub(crate) struct EvaluatedOutput {
    pub name: String,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    pub file: Option<String>,
    /// The first few elements, for a result that goes to no file.
    #[serde(skip)]
    pub preview: Vec<Scalar>,
}

impl HasVerdict for EvaluatedOutput {
    fn verdict(&self) -> Verdict {
        Verdict::Pass
    }
}

/// The results by name, and warnings about the inputs.
pub(crate) type Results = (Vec<(String, Tensor<'static>)>, Vec<Diagnostic>);

pub(crate) fn evaluate(context: &Context, spec: Option<&Spec>, options: &EvalOptions) -> Result<Results> {
    let call = options.formula.call(&options.inputs, spec)?;
    let inputs = call.inputs.others_absent();
    let binding = spec.map(|spec| spec.usable_outputs().and_then(|_| spec.bind(&inputs))).transpose()?;
    let diagnostics = binding.as_ref().map_or(Vec::new(), |binding| binding.diagnostics.clone());
    if let Some(error) = diagnostics.iter().find(|found| found.is_error()) {
        return Err(Error::caused_by(Reason::BadUsage, error.clone()));
    }
    let code = match (options.formula.code(spec), spec) {
        (Some(code), _) => code?,
        (None, Some(spec)) => {
            spec.required_formula(&format!("add `formula:` with numpy code, or pass {}", Flag::FORMULA))?
        }
        (None, None) => {
            return Err(
                Error::usage("there is no formula to run").with_fix(format!("name a spec, or pass {}", Flag::FORMULA))
            );
        }
    };
    let limits = options.formula.limits;
    let reference = match spec.zip(binding.as_ref()) {
        Some(bound) => call.tensors.reference(bound, code, &inputs, limits)?,
        None => call.tensors.bare_reference(code, &inputs, options.outputs.iter().map(String::as_str), limits)?,
    };
    let selected = options
        .outputs
        .iter()
        .map(|name| reference.id_of(name).map(|id| id.index).ok_or_else(|| reference.unknown_output(name)));
    let selected = selected.collect::<Result<Vec<_>>>()?;
    let mut results = Vec::new();
    for id in reference
        .present_outputs(context, spec)?
        .into_iter()
        .filter(|id| selected.is_empty() || selected.contains(&id.index))
    {
        let (name, computed) = (reference.name_of(id), reference.output(context, id)?);
        binding.iter().try_for_each(|binding| check_against_rule(binding, id, &name, &computed))?;
        let dtype = match binding.as_ref().map(|binding| binding.allowed_dtypes(id)).as_deref() {
            _ if !options.rounds => computed.tensor().dtype,
            Some(&[only]) => only,
            _ => computed.dtype,
        };
        let tensor = computed.to_tensor_of(&name, dtype).map_err(|value| {
            let message = format!("`{name}` holds {value}, which {dtype} cannot");
            reference
                .refusal(message, format!("cast or clip it in the formula, or leave out {}", Flag::named("round").on()))
        })?;
        results.push((name, tensor));
    }
    Ok((results, diagnostics))
}

/// `destination` is a `.npy` file for one result, or else a folder. No file is replaced until all have been written.
pub(crate) fn save(
    (results, diagnostics): Results,
    destination: Option<&Path>,
    read: &[&Path],
    strict: bool,
) -> Result<Report<EvaluatedOutput>> {
    const PREVIEW: u64 = 8;
    let (mut staged, mut outputs) = (Vec::new(), Vec::new());
    for (name, tensor) in &results {
        let path = destination.map(|destination| path_for(destination, name, results.len())).transpose()?;
        if let Some(path) = &path {
            refuse_to_replace(path, read)?;
            staged.push(StagedFile::write(path, |out| write_npy(tensor, out))?);
        }
        let preview = tensor.values_at(0, if path.is_some() { 0 } else { tensor.len().min(PREVIEW) as usize })?;
        let file = path.map(|path| path.display_escaped());
        outputs.push(EvaluatedOutput {
            name: name.clone(),
            dtype: tensor.dtype,
            shape: tensor.shape.clone(),
            file,
            preview,
        });
    }
    let report = Report::new("eval", strict, outputs, diagnostics);
    staged.into_iter().try_for_each(StagedFile::commit)?;
    Ok(report)
}

fn path_for(destination: &Path, name: &str, count: usize) -> Result<PathBuf> {
    let shown = destination.display_escaped();
    match files::extension(destination).as_str() {
        "npy" if !destination.is_dir() && count == 1 => Ok(destination.to_owned()),
        "npy" if !destination.is_dir() => {
            Err(Error::usage(format!("{shown} is one file, and the formula has {}", counted(count as u64, "output")))
                .with_fix(format!("name a folder, or choose one with {}", Flag::OUTPUT.with("NAME"))))
        }
        _ if crate::formats::has_tensor_extension(destination) && !destination.is_dir() => {
            Err(Error::usage(format!("{shown} names a format that is not written"))
                .with_fix("end it in .npy, or name a folder"))
        }
        _ => Ok(destination.join(files::plain_name(name, "an output")?.to_owned() + ".npy")),
    }
}
