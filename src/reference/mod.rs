//! A formula or a function with the arguments of one call: the source of goldens that need no file.

mod bound;
#[cfg(test)]
mod tests;
mod tiling;
mod variants;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result, did_you_mean};
use crate::dtype::Dtype;
use crate::formula::{
    Argument, Arguments, Computed, ErrorKind, Evaluation, FormulaError, Limits, Output, PartialSum, Settings, Variant,
};
use crate::rounding::{Precision, Sample};
use crate::spec::{Binding, Conformance, OutputId, PlacedFormula, Spec};
use crate::words::{bracketed, member_name};
use tiling::{TILE_MEMORY, Tiling};
pub(crate) use variants::{Alternative, Leeway};

/// A reference that the front end runs, such as a PyTorch function. It reports its steps as a formula does.
pub(crate) trait Function: Send + Sync + std::fmt::Debug {
    /// `arguments` has other values for the call's tensors. Without it, they are the user's.
    fn evaluate(
        &self,
        context: &Context,
        arguments: Option<&Arguments<'static>>,
        settings: &Settings,
    ) -> Result<Evaluation, FormulaError>;

    /// The names of its results, once it has run.
    fn result_names(&self) -> Vec<String>;
}

#[derive(Clone)]
enum Code {
    Formula(Arc<PlacedFormula>),
    Function(Arc<dyn Function>),
}

/// A clone shares what has been worked out.
#[derive(Clone)]
pub(crate) struct Reference {
    code: Code,
    pub arguments: Arguments<'static>,
    pub limits: Limits,
    /// The spec's `accumulator_dtype`.
    pub accumulator: Option<Precision>,
    /// The optional outputs on which the spec's `semantic_cases` decide, and whether this call has each.
    pub decided: Vec<(usize, bool)>,
    pub leeway: Leeway,
    /// The name of each output, and whether it is a list. An [`OutputId`] counts these.
    outputs: Vec<(String, bool)>,
    /// The output that the formula's last expression is, if it ends in one.
    result: Option<String>,
    /// Set if this stands for a mistake that a kernel may have made, and not for the user's call.
    is_changed: bool,
    partial_sum: Option<PartialSum>,
    variant: Option<Variant>,
    known: Arc<Known>,
}

#[derive(Default)]
struct Known {
    exact: Mutex<Option<Result<Arc<Exact>>>>,
    samples: Mutex<Vec<(Sample, Arc<Evaluation>)>>,
    alternatives: Mutex<Vec<(Alternative, Option<Arc<Evaluation>>)>>,
    bad_inputs: OnceLock<Vec<f64>>,
}

/// The true values, and how the call was cut to get them.
struct Exact {
    evaluation: Arc<Evaluation>,
    tiling: Tiling,
}

impl Reference {
    fn new(code: Code, arguments: Arguments<'static>, limits: Limits) -> Self {
        Self {
            code,
            arguments,
            limits,
            accumulator: None,
            decided: Vec::new(),
            outputs: Vec::new(),
            result: None,
            is_changed: false,
            partial_sum: None,
            variant: None,
            known: Arc::default(),
            leeway: Leeway::default(),
        }
    }

    /// The outputs are the spec's. An optional input with no argument is absent.
    pub(crate) fn of_spec(
        spec: &Spec,
        code: Arc<PlacedFormula>,
        mut arguments: Arguments<'static>,
        limits: Limits,
    ) -> Result<Self> {
        for input in
            spec.declared.inputs.iter().filter(|input| !has_argument(&arguments, input.name())).collect::<Vec<_>>()
        {
            if !input.is_optional() && code.formula.reads(input.name()) {
                let name = input.name();
                return Err(Error::usage(format!("the formula needs the values of the input `{name}`")).with_fix(
                    format!("pass {}; in a check, put the file in the case's inputs/", Flag::INPUT.keyed(name, "FILE")),
                ));
            }
            arguments.push((input.name().to_owned(), Argument::Literal(crate::rule::Literal::None)));
        }
        let outputs: Vec<_> = spec.outputs().iter().map(|output| (output.name.clone(), output.is_list)).collect();
        let result = outputs
            .first()
            .map(|(name, _)| name.clone())
            .filter(|name| outputs.len() == 1 && !code.formula.assigns(name));
        if result.is_none() && code.formula.ends_in_computation() {
            let message = "the value of the formula's last line is no output, so it would be lost".to_owned();
            return Err(code.refusal(Reason::BadFormula, message, "assign it to an output, or remove that line"));
        }
        let accumulator = Dtype::from_name(spec.dtype_policy().accumulator_dtype.text()).and_then(Precision::of);
        Ok(Self { accumulator, outputs, result, ..Self::new(Code::Formula(code), arguments, limits) })
    }

    /// With no spec, the first output is the formula's result. The others are those of `wanted` that it assigns.
    pub(crate) fn of_formula<'n>(
        code: Arc<PlacedFormula>,
        arguments: Arguments<'static>,
        wanted: impl IntoIterator<Item = &'n str>,
        limits: Limits,
    ) -> Result<Self> {
        let formula = &code.formula;
        let is_output = |name: &str| formula.assigns(name) && !has_argument(&arguments, name);
        let Some(result) = formula.result_name().filter(|name| formula.ends_in_expression() || is_output(name)) else {
            let message = "the formula has no result, since an input is never an output".to_owned();
            return Err(code.refusal(Reason::BadFormula, message, "end it with `y = ...`, or with an expression"));
        };
        let mut outputs = vec![(result.to_owned(), false)];
        for name in wanted.into_iter().filter(|name| is_output(name)) {
            outputs.extend(outputs.iter().all(|(known, _)| known != name).then(|| (name.to_owned(), false)));
        }
        let result = Some(result.to_owned());
        Ok(Self { outputs, result, ..Self::new(Code::Formula(code), arguments, limits) })
    }

    /// It runs the function, to learn what its results are.
    pub(crate) fn of_function(
        context: &Context,
        function: Arc<dyn Function>,
        arguments: Arguments<'static>,
        limits: Limits,
    ) -> Result<Self, FormulaError> {
        let mut reference = Self::new(Code::Function(function.clone()), arguments, limits);
        reference.evaluate_once(context)?;
        Ok(Self { outputs: function.result_names().into_iter().map(|name| (name, false)).collect(), ..reference })
    }

    /// The same code on other arguments, or with terms left out of its sums.
    pub(crate) fn changed(&self, arguments: Arguments<'static>, partial_sum: Option<PartialSum>) -> Self {
        let (outputs, result) = (self.outputs.clone(), self.result.clone());
        let plain = Self::new(self.code.clone(), arguments, self.limits);
        Self { accumulator: self.accumulator, outputs, result, is_changed: true, partial_sum, ..plain }
    }

    pub(crate) fn formula(&self) -> Option<&PlacedFormula> {
        if let Code::Formula(code) = &self.code { Some(code) } else { None }
    }

    /// What messages call it.
    pub(crate) fn noun(&self) -> &'static str {
        if self.formula().is_some() { "formula" } else { "reference" }
    }

    pub(crate) fn reads(&self, name: &str) -> bool {
        self.formula().is_none_or(|code| code.formula.reads(name))
    }

    /// Gives an error its place in the formula.
    pub(crate) fn error(&self, error: FormulaError) -> Error {
        match self.formula() {
            Some(code) => code.error(error),
            None => error.into(),
        }
    }

    /// An error about the whole of it.
    pub(crate) fn refusal(&self, message: String, fix: String) -> Error {
        self.error(FormulaError::new(ErrorKind::Invalid, message, fix))
    }

    pub(crate) fn output_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.outputs.iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn id_of(&self, name: &str) -> Option<OutputId> {
        Some(OutputId { index: self.output_names().position(|own| own == name)?, member: None })
    }

    pub(crate) fn name_of(&self, id: OutputId) -> String {
        let name = &self.outputs[id.index].0;
        id.member.map_or(name.clone(), |member| member_name(name, member))
    }

    /// Without `arguments`, it runs on its own.
    fn run(
        &self,
        context: &Context,
        arguments: Option<&Arguments<'static>>,
        limits: Limits,
        sample: Option<Sample>,
    ) -> Result<Evaluation, FormulaError> {
        let settings =
            Settings { limits, sample, partial_sum: self.partial_sum.clone(), seed: None, variant: self.variant };
        let outputs: Vec<(&str, bool)> = self.outputs.iter().map(|(name, is_list)| (name.as_str(), *is_list)).collect();
        match &self.code {
            Code::Formula(code) => {
                let arguments = arguments.unwrap_or(&self.arguments);
                code.formula.evaluate(context, arguments, (&outputs, self.result.as_deref()), &settings)
            }
            Code::Function(function) => {
                function.evaluate(context, arguments.or(self.is_changed.then_some(&self.arguments)), &settings)
            }
        }
    }

    fn run_exactly(&self, context: &Context) -> Result<Arc<Exact>, FormulaError> {
        let whole = |limits| self.run(context, None, limits, None);
        let (evaluation, tiling) = match whole(self.limits.within(TILE_MEMORY)) {
            Err(error) if error.needs_memory() && self.limits.memory > TILE_MEMORY => match Tiling::find(context, self)
            {
                Some(tiling) => (tiling.evaluate(context, self)?, tiling),
                None => (whole(self.limits)?, Tiling::default()),
            },
            evaluation => (evaluation?, Tiling::default()),
        };
        Ok(Arc::new(Exact { evaluation: Arc::new(evaluation), tiling }))
    }

    fn exact(&self, context: &Context) -> Result<Arc<Exact>> {
        // The lock is not held while the formula runs, since a thread that waits in rayon may take up other work.
        let kept = || self.known.exact.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kept().clone();
        let result = known.unwrap_or_else(|| self.run_exactly(context).map_err(|error| self.error(error)));
        kept().insert(result).clone()
    }

    /// The true values. They are worked out once.
    pub(crate) fn evaluate(&self, context: &Context) -> Result<Arc<Evaluation>> {
        self.exact(context).map(|exact| exact.evaluation.clone())
    }

    /// As [`Self::evaluate`], for a caller that must know what kind of failure there was.
    pub(crate) fn evaluate_once(&mut self, context: &Context) -> Result<Arc<Evaluation>, FormulaError> {
        let exact = self.run_exactly(context)?;
        self.known = Arc::new(Known { exact: Mutex::new(Some(Ok(exact.clone()))), ..Known::default() });
        Ok(exact.evaluation.clone())
    }

    pub(crate) fn output(&self, context: &Context, id: OutputId) -> Result<Computed> {
        output_in(&*self.evaluate(context)?, id).cloned().ok_or_else(|| {
            let (name, variable) = (self.name_of(id), &self.outputs[id.index].0);
            self.refusal(format!("the formula gives no `{name}`"), format!("assign `{variable}` in it"))
        })
    }

    /// Every tensor that the formula gives. Only an output that the spec calls optional may be missing.
    pub(crate) fn present_outputs(&self, context: &Context, spec: Option<&Spec>) -> Result<Vec<OutputId>> {
        let is_optional =
            |index: usize| spec.and_then(|spec| spec.outputs().get(index)).is_some_and(|output| output.optional);
        if self.outputs.iter().enumerate().all(|(index, (_, is_list))| !is_list && !is_optional(index)) {
            return Ok((0..self.outputs.len()).map(|index| OutputId { index, member: None }).collect());
        }
        let evaluation = self.evaluate(context)?;
        let members = |(index, output): (usize, &Output)| match output {
            _ if self.decided.contains(&(index, false)) => Vec::new(),
            Output::Absent if is_optional(index) && !self.decided.contains(&(index, true)) => Vec::new(),
            Output::Absent | Output::One(_) => vec![OutputId { index, member: None }],
            Output::List(members) => {
                (0..members.len()).map(|member| OutputId { index, member: Some(member) }).collect()
            }
        };
        Ok(evaluation.outputs.iter().enumerate().flat_map(members).collect())
    }

    /// The error for a name that is none of the outputs.
    pub(crate) fn unknown_output(&self, name: &str) -> Error {
        Error::usage(format!("the {} has no output `{name}`", self.noun()))
            .with_fix(did_you_mean(name, self.output_names()))
    }
}

fn has_argument(arguments: &Arguments, name: &str) -> bool {
    arguments.iter().any(|(own, _)| own == name)
}

pub(crate) fn output_in(evaluation: &Evaluation, id: OutputId) -> Option<&Computed> {
    match (evaluation.outputs.get(id.index)?, id.member) {
        (Output::One(computed), None | Some(0)) => Some(computed),
        (Output::List(members), member) => members.get(member.unwrap_or(0)),
        (Output::Absent | Output::One(_), _) => None,
    }
}

/// Fails if the spec's shape rule and its formula disagree, or if the rule cannot be evaluated.
pub(crate) fn check_against_rule(binding: &Binding, id: OutputId, name: &str, computed: &Computed) -> Result<()> {
    match binding.check_shape(id, computed.shape()) {
        Conformance::Fits | Conformance::Undecided(_) => Ok(()),
        Conformance::BadRule(error) => Err(Error::caused_by(Reason::BadSpec, error)),
        Conformance::Differs(difference) => {
            let message = format!(
                "the formula gives `{name}` the shape {}, but {}",
                bracketed(computed.shape()),
                difference.message
            );
            Err(Error::caused_by(Reason::BadSpec, Diagnostic { message, ..difference })
                .with_fix("correct the shape rule or the formula"))
        }
    }
}
