//! Writes a case in the layout that `check` reads.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use super::OwnedFolder;
use crate::cases::Prepared;
use crate::compare::Test;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::discover::{Entry, Listing};
use crate::formats::write_npy;
use crate::formula::Argument;
use crate::operator::{Case, Conditions, Expected, GoldenSource, Poison};
use crate::pairing::Declared;
use crate::rule::Literal;
use crate::tensor::Tensor;
use crate::tolerance::Reach;
use crate::words::{bracketed, comma_list};
use crate::yaml::write as yaml;

pub(crate) fn save_case(context: &Context, case: &Prepared, folder: &Path) -> Result<()> {
    let mut files = OwnedFolder::new(folder);
    files.stage("case.yaml".to_owned(), |out| out.write_all(case_yaml(case).as_bytes()))?;
    for (name, tensor) in case.call.tensors() {
        files.stage(format!("inputs/{name}.npy"), |out| write_npy(tensor, out))?;
    }
    for entry in &case.expected.golden.entries {
        let tensor = golden(context, &case.expected, entry)?;
        files.stage(format!("{}.npy", entry.name.as_str()), |out| write_npy(&tensor, out))?;
    }
    // A case that someone else wrote may have no file of the same name, and must not be mixed with this one.
    if !folder.join("case.yaml").exists() && !Listing::of_folder(folder).entries.is_empty() {
        let error =
            Error::in_file(Reason::NotGenerated, folder, "holds a case that specchk did not write, so it was kept");
        return Err(error.with_fix("give that folder another name, or remove it"));
    }
    files.commit()
}

/// In float64, unless the output's standard needs a golden of the output's own dtype.
fn golden(context: &Context, expected: &Expected, entry: &Entry) -> Result<Tensor<'static>> {
    if let Some(tensor) = entry.tensor_in_memory() {
        return Ok(tensor.clone());
    }
    let (names, name) = (expected.names, entry.name.as_str());
    if let Some((reference, id)) = expected.usable_reference().and_then(|own| Some((own, own.id_of(name)?)))
        && names.spec.is_none()
    {
        return Ok(reference.output(context, id)?.tensor().clone());
    }
    let declared = names.identify(&entry.name);
    let (Some(reference), Some(declared @ Declared { id: Some(id), .. })) = (expected.usable_reference(), &declared)
    else {
        return Err(Error::new(Reason::NoGolden, format!("the formula gives no `{name}`")));
    };
    let computed = reference.output(context, *id)?;
    let needs_equal_types = |dtype: &_| {
        let reach = Reach { flags_apply_to_integers: false, derived_is_default: true };
        let tolerance = names.policy.resolve([name, names.tolerance_name(declared)], *dtype, reach);
        tolerance.is_ok_and(|tolerance| tolerance.standard.criterion().test == Test::Identical)
    };
    let dtype = expected.outputs.tensors.iter().find(|output| output.name == name).and_then(|output| output.dtype);
    let rounded = dtype.filter(needs_equal_types).and_then(|dtype| computed.to_tensor_of(name, dtype).ok());
    Ok(rounded.unwrap_or_else(|| computed.tensor().clone()))
}

fn case_yaml(Prepared { call, expected }: &Prepared) -> String {
    let goldens = if expected.source == GoldenSource::Formula { "formula" } else { "program" };
    let describe = |tensor: &Tensor| format!("{{shape: {}, dtype: {}}}", bracketed(&tensor.shape), tensor.dtype);
    let inputs = call.inputs.iter().map(|(name, argument)| match argument {
        Argument::List(members) => (name, bracketed(members.iter().map(describe))),
        single => (name, comma_list(single.tensors().iter().map(describe))),
    });
    let attributes = call.case.attributes.iter().map(|own| (&own.name, literal_yaml(&own.value)));
    let expect = match (&call.case.expected_error, &call.case.machine_check) {
        (Some(kind), _) if kind.is_empty() => Some("{raises_error: true}".to_owned()),
        (Some(kind), _) => Some(format!("{{raises_error: {}}}", yaml::string(kind))),
        (None, check) => check.as_ref().map(yaml::node),
    };
    let lines = [
        "# specchk may write this case again, unless you change one of its files.".to_owned(),
        format!("generated: {{by: specchk, seed: {}, goldens: {goldens}}}", call.case.seed),
        format!("title: {}", yaml::string(expected.title.as_deref().unwrap_or_default())),
        yaml::section("inputs", inputs),
        yaml::section("attrs", attributes),
    ];
    let Case { name, seed, sizes, attributes, conditions, .. } = &call.case;
    let recipe = call.template.as_ref().map(|_| {
        let choices: BTreeMap<_, _> = attributes.iter().map(|own| (&own.name, own.value.to_text())).collect();
        let sizes: BTreeMap<_, _> = sizes.iter().cloned().collect();
        format!("call: {}", json!({"name": name, "seed": seed.to_string(), "sizes": sizes, "choices": choices}))
    });
    // The poison alone is worth saving only with a failure.
    let is_plain = Conditions { around: Poison::default(), fresh: Poison::default(), ..conditions.clone() }
        == Conditions::default();
    let conditions = (!is_plain || call.name != *name && *conditions != Conditions::default())
        .then(|| format!("conditions: {}", json!(conditions)));
    let optional = [expect.map(|expect| format!("expect: {expect}")), recipe, conditions];
    lines.into_iter().chain(optional.into_iter().flatten()).map(|line| line + "\n").collect()
}

fn literal_yaml(value: &Literal) -> String {
    match value {
        Literal::Float(number) => yaml::float(*number),
        Literal::Text(text) => yaml::string(text),
        Literal::List(items) => bracketed(items.iter().map(literal_yaml)),
        other => other.to_json().to_string(),
    }
}
