//! The cases of `run --cases`, which lie in folders.

use std::path::{Path, PathBuf};

use crate::cases::claims::NamedClaim;
use crate::cases::{Design, PlannedInput, Values};
use crate::commands::check::{CheckOptions, OpenCase, SpecFiles, case_folders, load_case_file, select};
use crate::commands::generate::{Generator, NamedSpec, ReadyCase};
use crate::commands::kernel::KernelCall;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::discover::Listing;
use crate::formula::{Argument, Arguments};
use crate::results::ShardStamp;
use crate::rule::Literal;

pub(super) struct StoredSuite {
    /// Each case's `OP/CASE`, its operator and its folder.
    pub cases: Vec<(String, (String, PathBuf))>,
    pub specs: Vec<NamedSpec>,
    pub shard: Option<ShardStamp>,
}

/// An operator whose spec cannot be used gets an error, in place of its cases.
pub(super) fn find(
    root: &Path,
    specs: &Path,
    options: &CheckOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<StoredSuite> {
    let (folders, found) = case_folders(root)?;
    diagnostics.extend(found);
    let named = folders.into_iter().map(|(operator, name, folder)| (format!("{operator}/{name}"), (operator, folder)));
    let mut cases: Vec<_> = named.collect();
    let files = SpecFiles::find(specs, cases.iter().map(|(_, (operator, _))| operator.as_str()))?;
    let shard = select(&mut cases, root, options, |(operator, _)| Some(files.path(operator)))?;
    let mut specs = Vec::new();
    for of_one in cases.chunk_by(|left, right| left.1.0 == right.1.0) {
        let name = of_one[0].1.0.clone();
        match files.load(&name) {
            Ok(spec) => specs.push(NamedSpec { path: files.path(&name).unwrap_or(root).to_owned(), name, spec }),
            Err(error) => diagnostics.push(error.into()),
        }
    }
    Ok(StoredSuite { cases, specs, shard })
}

pub(super) fn open<'a>(
    context: &Context,
    generator: &'a Generator<'a>,
    (name, folder): (&str, &Path),
    options: &CheckOptions,
) -> Result<ReadyCase<'a>> {
    let (spec, golden) = (generator.operator.spec, Listing::of_folder(folder));
    let file = load_case_file(&generator.operator, folder, &golden, &Listing::default())?;
    let mut open = OpenCase::stored(&generator.operator, folder, (file, golden), options.limits);
    open.claims = NamedClaim::all(spec, open.file.claim.as_ref());
    let in_case = |error: Error| Error::caused_by(Reason::BadCase, error.into());
    let mut inputs = open.file.tensors.open(&open.file.inputs, Some(spec)).map_err(in_case)?;
    for tensor in inputs.iter_mut().flat_map(|(_, argument)| argument.tensors_mut()) {
        *tensor = tensor.to_seekable(context)?;
    }
    let is_needed = |input: &&crate::spec::Declaration| {
        open.file.inputs.shapes_of(input.name()).next().is_some()
            || !input.is_optional() && open.file.expected_error.is_none()
    };
    if let Some(input) =
        spec.declared.inputs.iter().filter(is_needed).find(|input| inputs.iter().all(|(name, _)| name != input.name()))
    {
        return Err(Error::in_file(Reason::BadCase, folder, format!("has no values for the input `{}`", input.name()))
            .with_fix(format!(
                "save them there as inputs/{}.npy, or make the cases with `specchk gen`",
                input.name()
            )));
    }
    inputs.sort_by_key(|(name, _)| spec.input_names().position(|own| own == name));
    let attributes = spec.attribute_values(&open.file.inputs).map_err(in_case)?;
    let design = design_of(&open, name, &inputs, &attributes);
    let call = KernelCall::new(context, name, &open, (inputs, attributes))?;
    Ok(ReadyCase { open, call, design })
}

/// A design of the same shapes and attributes, from which shrinking can start. Its values are new ones.
fn design_of(open: &OpenCase, name: &str, inputs: &Arguments, attributes: &[(String, Literal)]) -> Design {
    let planned = inputs.iter().filter_map(|(name, argument)| {
        let shapes = argument.tensors().iter().map(|tensor| tensor.shape.clone()).collect();
        let (dtype, is_list) = (argument.tensors().first()?.dtype, matches!(argument, Argument::List(_)));
        Some(PlannedInput { name: name.clone(), dtype, shapes, is_list })
    });
    let inputs: Vec<PlannedInput> = planned.collect();
    let index_bound = inputs.iter().flat_map(|input| input.shapes.concat()).min().unwrap_or(1);
    Design {
        name: name.rsplit('/').next().unwrap_or(name).to_owned(),
        inputs,
        attributes: attributes.to_vec(),
        values: Values { index_bound, ..Values::default() },
        expected_error: open.file.expected_error.clone(),
        ..Design::default()
    }
}
