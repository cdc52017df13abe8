//! Cases in folders: `ROOT/OP/CASE/` with `case.yaml`, `inputs/` and the goldens.

mod case_file;
mod folders;
mod function_case;
mod owned_folder;
mod write;

use std::path::Path;

use super::{Planned, Prepared, Suite};
use crate::diagnostic::{Error, Reason, Result};
use crate::discover::Listing;
use crate::formula::{Argument, Limits};
use crate::operator::{Call, Case, CaseInput, Setting, Values};
pub(crate) use case_file::read_case;
pub(crate) use folders::{SavedCases, case_folders};
pub(crate) use owned_folder::OwnedFolder;
pub(crate) use write::save_case;

/// Reads a case with the values of its inputs, so that a kernel can be called on it.
pub(super) fn prepare<'a>(
    suite: &Suite<'a>,
    planned: &Planned<'a>,
    folder: &Path,
    (seed, limits): (u64, Limits),
) -> Result<Prepared<'a>> {
    let (names, in_case) = (planned.operator.outputs(), |error: Error| Error::caused_by(Reason::BadCase, error.into()));
    let (context, maker) = (suite.context, suite.maker(planned.operator));
    let Some(spec) = names.spec else { return function_case::prepare(&maker?.unhurried(), folder) };
    let (expected, tensors) =
        read_case((spec, names), folder, (&Listing::of_folder(folder), &Listing::default()), limits)?;
    let mut inputs = tensors.open(&expected.inputs, Some(spec)).map_err(in_case)?;
    for tensor in inputs.iter_mut().flat_map(|(_, argument)| argument.tensors_mut()) {
        *tensor = tensor.to_seekable(context)?;
    }
    let mut needed = spec.declared.inputs.iter().filter(|input| {
        expected.inputs.shapes_of(input.name()).next().is_some() || !input.is_optional() && expected.error.is_none()
    });
    if let Some(name) =
        needed.find(|input| inputs.iter().all(|(name, _)| name != input.name())).map(|input| input.name())
    {
        return Err(Error::in_file(Reason::BadCase, folder, format!("has no values for the input `{name}`"))
            .with_fix(format!("save them there as inputs/{name}.npy, or make the cases with `specchk gen`")));
    }
    inputs.sort_by_key(|(name, _)| spec.input_names().position(|own| own == name));

    // Shrinking starts from a case of the same shapes and attributes. Its values are new ones.
    let described = inputs.iter().filter_map(|(name, argument)| {
        let shapes = argument.tensors().iter().map(|tensor| tensor.shape.clone()).collect();
        let (dtype, is_list) = (argument.tensors().first()?.dtype, matches!(argument, Argument::List(_)));
        Some(CaseInput { name: name.clone(), dtype, shapes, is_list, strides: None })
    });
    let name = planned.name.rsplit('/').next().unwrap_or_default().to_owned();
    let mut case = Case {
        name,
        seed,
        inputs: described.collect(),
        expected_error: expected.error.clone(),
        conditions: expected.conditions.clone(),
        ..Case::default()
    };
    case.values = Values { index_bound: case.shapes().flatten().min().copied().unwrap_or(1), ..Values::default() };
    for attribute in spec.attributes()? {
        let value = attribute.value_among(&expected.inputs).map_err(in_case)?;
        case.attributes.push(Setting { name: attribute.name.clone(), is_default: value == attribute.default, value });
    }
    let earlier = maker.and_then(|maker| maker.earlier_call(&case).map_err(|rejection| rejection.error().clone()));
    let earlier = if case.conditions.earlier.is_some() { earlier? } else { None };
    let call = Call { earlier, ..Call::new(planned.operator.name(), case, inputs) };
    let mut expected = expected.with_output_signature(context)?;
    expected.outputs.may_overwrite =
        planned.operator.signature().map(|own| own.overwritable_inputs()).unwrap_or_default();
    Ok(Prepared { call, expected })
}
