//! A call: a case with its tensors. This and the [`OutputSignature`] are all that a kernel is told.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::Case;
use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Dtype;
use crate::files::plain_name;
use crate::formula::{Argument, Arguments};
use crate::results::CallSummary;
use crate::tensor::Tensor;
use crate::words::member_name;

#[derive(Clone)]
pub(crate) struct Call {
    pub operator: String,
    /// What the kernel and the report call the case. It differs from the case's own name after shrinking.
    pub name: String,
    pub case: Case,
    /// In the order of the case's inputs.
    pub inputs: Arguments<'static>,
    /// The arguments of a PyTorch function without their tensors. Only Python can read it.
    pub template: Option<Arc<[u8]>>,
    /// The gradient of each result that has one, for the backward pass.
    pub upstream: Vec<(String, Tensor<'static>)>,
    /// The call that the case's conditions ask for before this one.
    pub earlier: Option<Box<(Call, OutputSignature)>>,
}

/// What a PyTorch function does on one call, which the kernel must do too. Each list has names.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub(crate) struct Effects {
    /// How its results are nested, as in `(tensor, None)`.
    pub structure: String,
    /// The inputs that it changes.
    pub written: Vec<String>,
    /// The results that lie in new memory, so that no later call changes them.
    pub lasting: Vec<String>,
    /// The parameters of a module whose gradients are compared, if the kernel has them too.
    pub parameters: Vec<String>,
}

/// The outputs that a kernel should give, without their values.
#[derive(Clone, Default)]
pub(crate) struct OutputSignature {
    /// A list is here as its members.
    pub tensors: Vec<OutputTensor>,
    /// The length of each list, where it is known.
    pub counts: Vec<(String, usize)>,
    pub effects: Option<Effects>,
    /// Under a spec: each of its inputs, and each of its outputs with whether it is a list.
    pub declared: (Vec<String>, Vec<(String, bool)>),
    /// The inputs that the kernel may leave in any state.
    pub may_overwrite: Vec<String>,
}

/// What depends on the inputs' values is `None`, since that is for the kernel to find out.
#[derive(Clone)]
pub(crate) struct OutputTensor {
    pub name: String,
    pub shape: Option<Vec<u64>>,
    pub dtype: Option<Dtype>,
}

impl Call {
    pub(crate) fn new(operator: &str, case: Case, inputs: Arguments<'static>) -> Self {
        let (operator, name) = (operator.to_owned(), case.name.clone());
        Self { operator, name, case, inputs, template: None, upstream: Vec::new(), earlier: None }
    }

    /// The first size of the largest input. A tiled call repeats every tensor that starts with this size.
    pub(crate) fn tiled_rows(&self) -> Option<u64> {
        self.tensors().max_by_key(|(_, tensor)| tensor.len())?.1.shape.first().copied()
    }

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

    /// Two draws of one case differ in that if `inputs` draws its sizes too. Their tensors must then not be mixed.
    pub(crate) fn has_shapes_of(&self, other: &Self) -> bool {
        self.tensors().map(|own| &own.1.shape).eq(other.tensors().map(|own| &own.1.shape))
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
            sizes: self.case.sizes.iter().map(|(name, size)| (name.clone(), json!(size))).collect(),
            inputs: self.tensors().map(describe).collect(),
            attrs: self.case.attributes.iter().map(|own| (own.name.clone(), own.value.to_json())).collect(),
        }
    }
}
