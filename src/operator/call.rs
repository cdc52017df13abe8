//! A call: a case with its tensors. This and the [`OutputSignature`] are all that a kernel is told.

use serde_json::json;

use super::Case;
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Dtype;
use crate::files::plain_name;
use crate::formula::{Argument, Arguments};
use crate::results::CallSummary;
use crate::tensor::Tensor;
use crate::words::member_name;

pub(crate) struct Call {
    pub operator: String,
    /// What the kernel and the report call the case. It differs from the case's own name after shrinking.
    pub name: String,
    pub case: Case,
    /// In the order of the case's inputs.
    pub inputs: Arguments<'static>,
}

/// The outputs that a kernel should give, without their values.
#[derive(Default)]
pub(crate) struct OutputSignature {
    /// A list is here as its members.
    pub tensors: Vec<OutputTensor>,
    /// The length of each list, where it is known.
    pub counts: Vec<(String, usize)>,
}

/// What depends on the inputs' values is `None`, since that is for the kernel to find out.
pub(crate) struct OutputTensor {
    pub name: String,
    pub shape: Option<Vec<u64>>,
    pub dtype: Option<Dtype>,
}

impl Call {
    /// `OP/CASE`.
    pub(crate) fn full_name(&self) -> String {
        format!("{}/{}", self.operator, self.name)
    }

    /// Each tensor under its own name. The members of a list `xs` are `xs_0`, `xs_1` and so on.
    pub(crate) fn tensors(&self) -> impl Iterator<Item = (String, &Tensor<'static>)> {
        self.inputs.iter().flat_map(|(name, argument)| {
            let name_of = move |number| match argument {
                Argument::List(_) => member_name(name, number),
                _ => name.clone(),
            };
            argument.tensors().iter().enumerate().map(move |(number, tensor)| (name_of(number), tensor))
        })
    }

    /// Fails if a name could not be a file's or a variable's.
    pub(crate) fn check_names(&self, outputs: &OutputSignature) -> Result<()> {
        let mut names: Vec<String> = self.tensors().map(|(name, _)| name).collect();
        names.sort();
        if let Some(twins) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            let message = format!("an input and a member of a list are both called `{}`", twins[0]);
            return Err(Error::new(Reason::BadSpec, message).with_fix("rename the input"));
        }
        let inputs = names.iter().map(|name| (name, "an input"));
        let attributes = self.case.attributes.iter().map(|own| (&own.name, "an attribute"));
        let outputs = outputs.tensors.iter().map(|own| &own.name).chain(outputs.counts.iter().map(|(name, _)| name));
        let mut all = inputs.chain(attributes).chain(outputs.map(|name| (name, "an output")));
        all.try_for_each(|(name, what)| plain_name(name, what).map(drop))
    }

    pub(crate) fn summary(&self) -> CallSummary {
        let describe =
            |(name, tensor): (String, &Tensor)| (name, json!({"shape": tensor.shape, "dtype": tensor.dtype}));
        CallSummary {
            inputs: self.tensors().map(describe).collect(),
            attrs: self.case.attributes.iter().map(|own| (own.name.clone(), own.value.to_json())).collect(),
        }
    }
}
