//! The operator that a PyTorch function describes. Its inputs come from one example, or from a function of sizes.

mod example;
mod linked_axes;
mod recent;
mod signature;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::call::OutputTensor;
use super::{
    Call, Case, CaseInput, EXAMPLE, Effects, Expected, GoldenSource, Integers, Layout, Operator, OutputSignature,
    OwnInputs, Rejection, Script, Signature, random_stream,
};
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::discover::{Entry, Listing};
use crate::formula::{Argument, Arguments, ErrorKind, Limits};
use crate::pairing::SpecNames;
use crate::reference::{Function, Leeway, Reference};
use crate::rule::Literal;
use crate::tensor::Tensor;
use crate::tolerance::{Tolerance, TolerancePolicy};
use example::Example;
use recent::Recent;

/// A case may have one element in its inputs for this many operations of the reference.
const OPERATIONS_PER_ELEMENT: u64 = 8;
/// A run on more elements is not kept. Its key would be a copy of its inputs.
const MAX_KEPT_RUN: u64 = 1 << 16;

/// The user's reference and inputs. Python holds them, and does what needs torch.
pub(crate) trait Subject: Sync {
    fn describe(&self) -> Description;

    /// The arguments for these sizes. `choices` has a place in each list. An example ignores all of that.
    fn make(&self, sizes: &[u64], choices: &[usize], seed: u64, max_elements: u64) -> Result<Made, Rejection>;

    /// The reference on this call. It draws its upstream gradients from the seed, or makes each one constant.
    fn reference(&self, call: &Call, seed: u64, is_constant: bool) -> Result<Arc<dyn Observed>>;

    /// What the reference does with each input of integers.
    fn integer_uses(&self, call: &Call) -> Result<Vec<(String, Integers)>>;

    /// See [`Operator::script`].
    fn script(&self, call: &Call, outputs: &OutputSignature, failed: &str) -> Option<Script>;
}

/// A reference whose results are all that a call does: what it returns, what it writes, and its gradients.
pub(crate) trait Observed: Function {
    /// Once it has run: what it did, and the upstream gradient of each result.
    fn effects(&self) -> (Effects, Vec<(String, Tensor<'static>)>);
}

#[derive(Clone)]
pub(crate) struct Description {
    pub name: String,
    pub path: PathBuf,
    /// The parameters of the function that makes the inputs, with their defaults.
    pub sizes: Vec<(String, u64)>,
    /// See [`Signature::stated_sizes`].
    pub stated_sizes: Vec<u64>,
    /// See [`Signature::constants`].
    pub constants: Vec<String>,
    pub choices: Vec<(String, Vec<Literal>)>,
    /// There is no such function.
    pub is_example: bool,
    pub may_overwrite: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Made {
    pub template: Arc<[u8]>,
    pub tensors: Vec<MadeTensor>,
}

#[derive(Clone)]
pub(crate) struct MadeTensor {
    pub name: String,
    /// In row-major order, whatever its strides were.
    pub tensor: Tensor<'static>,
    pub strides: Option<Vec<u64>>,
}

impl Made {
    fn elements(&self) -> u64 {
        self.tensors.iter().map(|own| own.tensor.len()).sum()
    }

    fn arguments(&self) -> Arguments<'static> {
        self.tensors.iter().map(|own| (own.name.clone(), Argument::Tensor(own.tensor.clone()))).collect()
    }

    fn inputs(&self) -> Vec<CaseInput> {
        let input = |MadeTensor { name, tensor, strides }: &MadeTensor| CaseInput {
            name: name.clone(),
            dtype: tensor.dtype,
            shapes: vec![tensor.shape.clone()],
            is_list: false,
            strides: strides.clone(),
        };
        self.tensors.iter().map(input).collect()
    }
}

pub(crate) struct FunctionOperator<'a> {
    context: &'a Context,
    subject: &'a dyn Subject,
    description: Description,
    policy: TolerancePolicy<'a>,
    limits: Limits,
    signature: Signature,
    example: Option<Example>,
    /// See [`Case::arguments`].
    arguments: Vec<usize>,
    /// By what they depend on. Designing one case asks for its inputs several times.
    made: Recent<String, Made>,
    /// By the same, and by the bytes of the call.
    runs: Recent<RunKey, Run>,
}

type RunKey = (String, Vec<Vec<u8>>);

/// The function has run on a call.
#[derive(Clone)]
struct Run {
    reference: Reference,
    effects: Effects,
    upstream: Vec<(String, Tensor<'static>)>,
}

impl<'a> FunctionOperator<'a> {
    /// Fails if the example cannot be made, or if the reference cannot be used on it.
    pub(crate) fn new(
        context: &'a Context,
        subject: &'a dyn Subject,
        tolerance: &'a Tolerance,
        (seed, limits): (u64, Limits),
    ) -> Result<Self> {
        let (description, policy) = (subject.describe(), TolerancePolicy::new(None, tolerance));
        let mut operator = Self {
            context,
            subject,
            description,
            policy,
            limits,
            signature: Signature::default(),
            example: None,
            arguments: Vec::new(),
            made: Recent::new(),
            runs: Recent::new(),
        };
        operator.read_signature(seed).map_err(|rejection| rejection.error().clone())?;
        Ok(operator)
    }

    fn make(&self, case: &Case, limits: Limits) -> Result<Made, Rejection> {
        let sizes: Vec<u64> = case.sizes.iter().map(|&(_, size)| size).collect();
        let place = |(name, values): &(String, Vec<Literal>)| {
            values.iter().position(|value| Some(value.to_text()) == case.attribute(name).map(Literal::to_text))
        };
        let choices: Vec<usize> = self.description.choices.iter().map(|own| place(own).unwrap_or(0)).collect();
        let seed = random_stream(case.seed, &[&case.name, "inputs"]).u64(..1 << 63);
        // An experiment may ask for wider floats than the example has.
        let dtypes = self.example.as_ref().map(|example| example.dtypes_in(case));
        let key = format!("{sizes:?} {choices:?} {seed} {dtypes:?}");
        let max_elements = (limits.operations / OPERATIONS_PER_ELEMENT).min(limits.memory / 16);
        if let Some(made) = self.made.get(&key).filter(|made| made.elements() <= max_elements) {
            return Ok(made);
        }
        let made = match self.example.as_ref().zip(dtypes) {
            Some((example, dtypes)) => example.make((&sizes, &dtypes), (seed, case.name == EXAMPLE), max_elements)?,
            None => self.subject.make(&sizes, &choices, seed, max_elements)?,
        };
        self.made.put(key, made.clone(), made.elements());
        Ok(made)
    }

    fn run(&self, call: &Call, limits: Limits) -> Result<Run, Rejection> {
        let seed = random_stream(call.case.seed, &[&call.case.name, "upstream"]).u64(..1 << 63);
        // An experiment lays the values of an expanded gradient out one by one.
        let is_constant = matches!(call.case.conditions.upstream, Some(Layout::Constant | Layout::Contiguous));
        let key = run_key(call, &format!("{seed} {is_constant} {limits:?}"));
        if let Some(run) = key.as_ref().and_then(|key| self.runs.get(key)) {
            return Ok(run);
        }
        let function = self.subject.reference(call, seed, is_constant).map_err(Rejection::Fatal)?;
        let mut reference = Reference::of_function(self.context, function.clone(), call.inputs.clone(), limits)
            .map_err(|error| match (error.kind, error.into()) {
                (ErrorKind::External, error) => Rejection::Fatal(error),
                (kind, error) => Rejection::Formula(kind, error),
            })?;
        let (effects, upstream) = function.effects();
        reference
            .arguments
            .extend(upstream.iter().map(|(name, own)| (format!("grad_{name}"), Argument::Tensor(own.clone()))));
        (reference.limits, reference.leeway) = (self.limits, Leeway { is_on: true, is_extreme: false });
        let results = reference.evaluate(self.context).map_err(Rejection::Fatal)?;
        let (run, elements) =
            (Run { reference, effects, upstream }, results.results().map(|own| own.len() as u64).sum());
        if let Some(key) = key.filter(|_| elements <= MAX_KEPT_RUN) {
            self.runs.put(key, run.clone(), elements);
        }
        Ok(run)
    }
}

/// All that a run depends on: the `settings`, and the call's tensors and other arguments.
fn run_key(call: &Call, settings: &str) -> Option<RunKey> {
    (call.case.elements() <= MAX_KEPT_RUN).then_some(())?;
    let kinds = Vec::from_iter(call.tensors().map(|(_, own)| (own.dtype, &own.shape)));
    let bytes = call.tensors().map(|(_, own)| own.bytes_at(0, own.len() as usize).ok());
    let bytes = bytes.chain([call.template.as_deref().map(<[u8]>::to_vec)]).collect::<Option<_>>()?;
    Some((format!("{kinds:?} {settings}"), bytes))
}

fn illegal(message: &str) -> Rejection {
    Rejection::Illegal(Error::new(Reason::NotGenerated, message).with_fix("give `inputs` as a function of the sizes"))
}

impl Operator for FunctionOperator<'_> {
    fn name(&self) -> &str {
        &self.description.name
    }

    fn path(&self) -> &Path {
        &self.description.path
    }

    fn outputs(&self) -> SpecNames<'_> {
        SpecNames { spec: None, policy: &self.policy }
    }

    fn signature(&self) -> Result<&Signature> {
        Ok(&self.signature)
    }

    fn complete(&self, case: Case, limits: Limits) -> Result<Case, Rejection> {
        Ok(Case { inputs: self.make(&case, limits)?.inputs(), arguments: self.arguments.clone(), ..case })
    }

    fn own_inputs(&self, case: &Case, limits: Limits) -> Result<Option<OwnInputs>, Rejection> {
        self.make(case, limits).map(|made| Some((made.arguments(), made.template)))
    }

    fn expect(&self, call: &mut Call, limits: Limits) -> Result<Expected<'_>, Rejection> {
        let Run { reference, effects, upstream } = self.run(call, limits)?;
        call.upstream = upstream;
        let conditions = &call.case.conditions;
        if effects.written.iter().any(|name| conditions.layouts.get(name).is_some_and(|layout| layout.overlaps())) {
            return Err(illegal("an input that is written cannot be expanded"));
        }
        let has_upstream_layout = |layout: Layout| call.upstream.iter().any(|own| layout.place(&own.1.shape).is_some());
        if !conditions.upstream.is_none_or(has_upstream_layout) {
            return Err(illegal("no upstream gradient can have that layout"));
        }
        let evaluation = reference.evaluate(self.context).map_err(Rejection::Fatal)?;
        let tensors = reference.output_names().zip(evaluation.results()).map(|(name, computed)| OutputTensor {
            name: name.to_owned(),
            shape: Some(computed.shape().to_vec()),
            dtype: Some(computed.dtype),
        });
        let outputs =
            OutputSignature { tensors: tensors.collect(), effects: Some(effects), ..OutputSignature::default() };
        let golden = Listing::of_entries(reference.output_names().map(Entry::computed).collect());
        let expected = Expected {
            outputs,
            may_refuse: !self.signature.is_example(&call.case),
            reference: Some(Ok(reference)),
            ..Expected::new(self.outputs(), call.full_name().into(), golden, GoldenSource::Formula)
        };
        Ok(expected.under(conditions))
    }

    fn script(&self, call: &Call, outputs: &OutputSignature, failed: &str) -> Option<Script> {
        self.subject.script(call, outputs, failed)
    }
}
