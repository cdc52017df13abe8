//! What `run` and `gen` call: a program, or a function in this process.

mod process;
mod program;

use serde_json::json;
use tempfile::TempDir;

use super::check::OpenCase;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::discover::Listing;
use crate::dtype::Dtype;
use crate::files::plain_name;
use crate::formula::{Argument, Arguments};
use crate::results::CallSummary;
use crate::rule::Literal;
use crate::spec::{Binding, OutputId, ShapeRuleKind};
use crate::tensor::Tensor;
use crate::words::member_name;
pub(crate) use program::{Program, Protocol};

pub(crate) trait Kernel: Sync {
    /// An error means that no case can run, so it ends the whole run.
    fn launch(&self, context: &Context, call: &KernelCall) -> Result<Launch>;
}

/// All that a kernel is told of one case. It holds no golden.
pub(crate) struct KernelCall {
    pub operator: String,
    pub case: String,
    /// An absent input is not here.
    pub inputs: Arguments<'static>,
    pub attributes: Vec<(String, Literal)>,
    /// A list is here as its members.
    pub outputs: Vec<ExpectedOutput>,
    /// The length of each list among the outputs, where it is known.
    pub output_counts: Vec<(String, usize)>,
}

pub(crate) struct ExpectedOutput {
    pub name: String,
    pub shape: Option<Vec<u64>>,
    pub dtype: Option<Dtype>,
}

/// What became of one call.
pub(crate) struct Launch {
    pub ending: Ending,
    /// The end of what the kernel said, if it failed.
    pub stderr: Option<String>,
    /// The folder of the outputs, which lasts as long as this does.
    pub scratch: Option<TempDir>,
}

pub(crate) enum Ending {
    Outputs(Listing),
    /// It refused its arguments, with this error type.
    Rejected(String),
    /// It crashed or timed out.
    Failed(Reason, String),
}

/// Each tensor under its own name. The members of a list `xs` are `xs_0`, `xs_1` and so on.
pub(crate) fn named_tensors<'a>(inputs: &'a Arguments<'static>) -> Vec<(String, &'a Tensor<'static>)> {
    let members = |(name, argument): &'a (String, Argument<'static>)| {
        let name_of = move |number| match argument {
            Argument::List(_) => member_name(name, number),
            _ => name.clone(),
        };
        argument.tensors().iter().enumerate().map(move |(number, tensor)| (name_of(number), tensor))
    };
    inputs.iter().flat_map(members).collect()
}

impl KernelCall {
    /// `name` is `OP/CASE`. Fails if a name from the spec could not be a file's or a variable's.
    pub(super) fn new(
        context: &Context,
        name: &str,
        case: &OpenCase,
        (inputs, attributes): (Arguments<'static>, Vec<(String, Literal)>),
    ) -> Result<Self> {
        let (operator, own_name) = name.split_once('/').unwrap_or((name, ""));
        let (operator, own_name) = (operator.to_owned(), own_name.to_owned());
        let mut call =
            Self { operator, case: own_name, inputs, attributes, outputs: Vec::new(), output_counts: Vec::new() };
        // Arguments that must be rejected have no outputs to speak of.
        let binding = case.file.expected_error.is_none().then(|| case.bind()).transpose()?;
        for index in 0..case.operator.spec.outputs().len() {
            call.add_output(context, case, binding.as_ref(), index)?;
        }
        let mut names: Vec<String> = named_tensors(&call.inputs).into_iter().map(|(name, _)| name).collect();
        names.sort();
        if let Some(twins) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            let message = format!("an input and a member of a list are both called `{}`", twins[0]);
            return Err(Error::new(Reason::BadSpec, message).with_fix("rename the input"));
        }
        names.iter().try_for_each(|name| plain_name(name, "an input").map(drop))?;
        call.attributes.iter().try_for_each(|(name, _)| plain_name(name, "an attribute").map(drop))?;
        Ok(call)
    }

    fn add_output(
        &mut self,
        context: &Context,
        case: &OpenCase,
        binding: Option<&Binding>,
        index: usize,
    ) -> Result<()> {
        let (spec, reference) = (case.operator.spec, case.reference.as_ref().and_then(|found| found.as_ref().ok()));
        let output = &spec.outputs()[index];
        plain_name(&output.name, "an output")?;
        // Whatever depends on the values is for the kernel to find out.
        let is_secret = output.shape_rule_kind == Some(ShapeRuleKind::DataDependent);
        let present = reference.and_then(|reference| reference.present_outputs(context, Some(spec)).ok());
        let count = match present {
            Some(present) => Some(present.iter().filter(|id| id.index == index).count()),
            None if output.is_list => {
                let counts = binding.and_then(|binding| binding.member_counts(index, |_| 0).ok());
                counts.filter(|counts| counts.start() == counts.end()).map(|counts| *counts.start() as usize)
            }
            None => Some(1),
        };
        self.output_counts.extend(count.filter(|_| output.is_list).map(|count| (output.name.clone(), count)));
        for member in 0..count.unwrap_or(0) {
            let id = OutputId { index, member: output.is_list.then_some(member) };
            let from_formula = || Some(reference.filter(|_| !is_secret)?.output(context, id, None).ok()?.shape);
            self.outputs.push(ExpectedOutput {
                name: if output.is_list { member_name(&output.name, member) } else { output.name.clone() },
                shape: binding.and_then(|binding| binding.concrete_shape(id)).or_else(from_formula),
                dtype: binding.and_then(|binding| case.output_dtype(context, binding, id)),
            });
        }
        Ok(())
    }

    pub(crate) fn summary(&self) -> CallSummary {
        let describe =
            |(name, tensor): (String, &Tensor)| (name, json!({"shape": tensor.shape, "dtype": tensor.dtype}));
        CallSummary {
            inputs: named_tensors(&self.inputs).into_iter().map(describe).collect(),
            attrs: self.attributes.iter().map(|(name, value)| (name.clone(), value.to_json())).collect(),
        }
    }

    /// The length of each list, among the inputs and the outputs.
    fn counts(&self) -> impl Iterator<Item = (&str, usize)> {
        let lists = self.inputs.iter().filter(|(_, argument)| matches!(argument, Argument::List(_)));
        let outputs = self.output_counts.iter().map(|(name, count)| (name.as_str(), *count));
        outputs.chain(lists.map(|(name, argument)| (name.as_str(), argument.tensors().len())))
    }
}
