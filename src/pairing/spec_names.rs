//! Says which of a spec's outputs a tensor is.

use std::collections::{BTreeSet, HashSet};

use crate::diagnostic::{Error, MAX_SUGGESTIONS, Warning, WarningCode, did_you_mean};
use crate::discover::TensorName;
use crate::spec::{OutputId, Spec};
use crate::tolerance::{Tolerance, TolerancePolicy, bad_tolerance};

/// The output that a tensor was found to be.
#[derive(Clone)]
pub(crate) struct Declared {
    /// The spelling by which it was recognised, such as `ys_0`.
    pub name: String,
    /// `None` in a file of tolerances alone, which declares no outputs.
    pub id: Option<OutputId>,
}

/// The outputs of a spec, or the names under `per_output` in a file of tolerances alone.
#[derive(Clone, Copy)]
pub(crate) struct SpecNames<'a> {
    pub spec: Option<&'a Spec>,
    pub policy: &'a TolerancePolicy<'a>,
}

impl<'a> SpecNames<'a> {
    pub(crate) fn declares_outputs(self) -> bool {
        self.spec.is_some_and(|spec| !spec.outputs().is_empty())
    }

    pub(crate) fn all(self) -> Vec<&'a str> {
        match self.spec.filter(|_| self.declares_outputs()) {
            Some(spec) => spec.outputs().iter().map(|output| output.name.as_str()).collect(),
            None => self.policy.per_output_names().collect(),
        }
    }

    pub(crate) fn identify(self, tensor: &TensorName) -> Option<Declared> {
        let spec = self.spec?;
        tensor.spellings().into_iter().find_map(|name| {
            let id = spec.output_id(name);
            let is_known = id.is_some() || self.policy.has_per_output(name);
            is_known.then(|| Declared { name: name.to_owned(), id })
        })
    }

    /// The name under which `per_output` would list this output.
    pub(crate) fn tolerance_name<'n>(self, declared: &'n Declared) -> &'n str
    where
        'a: 'n,
    {
        self.spec.zip(declared.id).map_or(&declared.name, |(spec, id)| &spec.outputs()[id.index].name)
    }

    pub(crate) fn unidentified_warning(self, tensor: &TensorName, suggests: bool) -> Option<Warning> {
        self.declares_outputs().then(|| {
            let fix = if suggests { did_you_mean(tensor.as_str(), self.all()) } else { "rename it".to_owned() };
            Warning::new(
                WarningCode::OutputUnidentified,
                format!("the spec has no such output, so no rule was applied; {fix}"),
            )
        })
    }

    /// In a file of tolerances alone, only the tensors can show that a name in `per_output` is mistyped.
    pub(crate) fn unused_tolerances<'n>(self, tensors: impl Iterator<Item = &'n TensorName> + Clone) -> Vec<Error> {
        if self.declares_outputs() {
            return Vec::new();
        }
        let used: HashSet<String> = tensors.clone().filter_map(|tensor| Some(self.identify(tensor)?.name)).collect();
        let error = |(number, name): (usize, &str)| {
            let candidates = tensors.clone().map(TensorName::as_str);
            let fix = if number < MAX_SUGGESTIONS {
                did_you_mean(name, candidates)
            } else {
                "rename or remove it".to_owned()
            };
            bad_tolerance(format!("`per_output` names `{name}`, which is none of the outputs"), fix)
        };
        self.policy.per_output_names().filter(|name| !used.contains(*name)).enumerate().map(error).collect()
    }
}

/// The error for a `--standard NAME=STANDARD` whose name is none of these. It would leave a looser standard in force.
pub(crate) fn unused_standard<'n>(flags: &Tolerance, outputs: impl Iterator<Item = &'n str> + Clone) -> Option<Error> {
    let (name, _) = flags.output_standards.iter().find(|(name, _)| outputs.clone().all(|output| output != name))?;
    let error = Error::usage(format!("a standard is given for `{name}`, and there is no such output"));
    Some(error.with_fix(did_you_mean(name, outputs.collect::<BTreeSet<_>>())))
}
