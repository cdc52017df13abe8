//! Reads a saved case of a PyTorch function. The function makes the other arguments again, and gives the goldens.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::cases::{Maker, Prepared};
use crate::diagnostic::{Error, Reason, Result};
use crate::discover::{DeclaredType, Entry, TypeHints, infer_alone};
use crate::operator::{Case, Conditions, Rejection};
use crate::yaml::Document;

/// What `case.yaml` has under `call`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedCall {
    name: String,
    seed: String,
    sizes: BTreeMap<String, u64>,
    choices: BTreeMap<String, String>,
}

pub(super) fn prepare<'a>(maker: &Maker<'a>, folder: &Path) -> Result<Prepared<'a>> {
    let (path, signature) = (folder.join("case.yaml"), maker.signature);
    let bad = |problem: String| {
        Error::in_file(Reason::BadCase, &path, problem)
            .with_fix("use the reference and the inputs that it was saved with")
    };
    let document = Document::load(&path)?;
    let field = |key| document.root.get(key).map_or(serde_json::json!({}), |node| node.to_json());
    let recipe: SavedCall =
        serde_json::from_value(field("call")).map_err(|cause| bad(format!("has no usable `call`: {cause}")))?;
    let conditions: Conditions = serde_json::from_value(field("conditions"))
        .map_err(|cause| bad(format!("has no usable `conditions`: {cause}")))?;
    let seed = recipe.seed.parse().map_err(|_| bad("has no usable seed".to_owned()))?;
    let mut case = Case { name: recipe.name, seed, conditions, ..Case::default() };
    for name in signature.symbols.iter().map(|symbol| &symbol.name) {
        let size = recipe.sizes.get(name).filter(|&&size| (1..=1 << 40).contains(&size));
        case.sizes.push((name.clone(), *size.ok_or_else(|| bad(format!("gives no size `{name}`")))?));
    }
    for attribute in &signature.attributes {
        let value = attribute.listed.iter().find(|value| recipe.choices.get(&attribute.name) == Some(&value.to_text()));
        case.set(
            attribute,
            value.ok_or_else(|| bad(format!("gives none of the choices of `{}`", attribute.name)))?.clone(),
        );
    }
    let unusable = |rejection: Rejection| match rejection {
        Rejection::Fatal(error) => error,
        other => bad(format!("cannot be made again: {}", other.error().diagnostic().message)),
    };
    let mut call = maker.call(case).map_err(unusable)?;
    for (name, tensor) in
        call.inputs.iter_mut().flat_map(|(name, own)| own.tensors_mut().iter_mut().map(|own| (&*name, own)))
    {
        let entry = Entry::only(&folder.join("inputs").join(format!("{name}.npy")))?;
        let declared = || Ok(DeclaredType { dtypes: vec![tensor.dtype], shape: Some(tensor.shape.clone()) });
        let saved = infer_alone(&entry, entry.open()?, &TypeHints::default(), declared, None)?.tensor;
        if (saved.dtype, &saved.shape) != (tensor.dtype, &tensor.shape) {
            return Err(bad(format!("has another shape or dtype for `{name}` than the inputs now give")));
        }
        *tensor = saved.to_seekable(maker.context)?;
    }
    maker.expect(call).map_err(unusable)
}
