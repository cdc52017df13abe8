//! A formula with the arguments of one call: the source of goldens that need no file.

use std::sync::{Arc, Mutex, PoisonError};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result, did_you_mean};
use crate::dtype::Dtype;
use crate::formula::{
    Argument, Arguments, Computed, Evaluation, FormulaError, Limits, Output, Precision, RoundingModel, Settings,
};
use crate::spec::{Binding, Conformance, OutputId, PlacedFormula, Spec};
use crate::words::{bracketed, member_name};

pub(crate) struct Reference {
    pub code: Arc<PlacedFormula>,
    pub arguments: Arguments<'static>,
    pub limits: Limits,
    /// The spec's `accumulator_dtype`.
    pub accumulator: Option<Precision>,
    /// The optional outputs on which the spec's `semantic_cases` decide, and whether this call has each.
    pub decided: Vec<(usize, bool)>,
    /// The name of each output, and whether it is a list. An [`OutputId`] counts these.
    outputs: Vec<(String, bool)>,
    /// The output that the formula's last expression is, if it ends in one.
    result: Option<String>,
    /// The last evaluation. All the outputs of a call usually ask for the same one.
    latest: Mutex<Option<Latest>>,
}

impl Reference {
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
        Ok(Self {
            code,
            arguments,
            limits,
            accumulator,
            decided: Vec::new(),
            outputs,
            result,
            latest: Mutex::new(None),
        })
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
        Ok(Self {
            code,
            arguments,
            limits,
            accumulator: None,
            decided: Vec::new(),
            outputs,
            result,
            latest: Mutex::new(None),
        })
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

    /// Runs the formula on other arguments, or with other settings.
    pub(crate) fn run(
        &self,
        context: &Context,
        arguments: &Arguments,
        settings: &Settings,
    ) -> Result<Evaluation, FormulaError> {
        let outputs: Vec<(&str, bool)> = self.outputs.iter().map(|(name, is_list)| (name.as_str(), *is_list)).collect();
        self.code.formula.evaluate(context, arguments, (&outputs, self.result.as_deref()), settings)
    }

    pub(crate) fn settings(&self, rounding: Option<RoundingModel>) -> Settings {
        Settings { limits: self.limits, rounding, ..Settings::default() }
    }

    /// Without a model, the result may still hold errors that an earlier call asked for.
    pub(crate) fn evaluate(&self, context: &Context, rounding: Option<RoundingModel>) -> Result<Arc<Evaluation>> {
        // The lock is not held while the formula runs, since a thread that waits in rayon may take up other work.
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            latest().take().filter(|(model, result)| *model == rounding || rounding.is_none() && result.is_ok());
        let (model, result) = known.unwrap_or_else(|| {
            let result = self.run(context, &self.arguments, &self.settings(rounding));
            (rounding, result.map(Arc::new).map_err(|error| self.code.error(error)))
        });
        *latest() = Some((model, result.clone()));
        result
    }

    /// As [`Self::evaluate`] without errors, for a caller that must know what kind of failure there was.
    pub(crate) fn evaluate_once(&mut self, context: &Context) -> Result<Arc<Evaluation>, FormulaError> {
        let evaluation = Arc::new(self.run(context, &self.arguments, &self.settings(None))?);
        self.latest = Mutex::new(Some((None, Ok(evaluation.clone()))));
        Ok(evaluation)
    }

    pub(crate) fn output(&self, context: &Context, id: OutputId, rounding: Option<RoundingModel>) -> Result<Computed> {
        output_in(&*self.evaluate(context, rounding)?, id).cloned().ok_or_else(|| {
            let name = self.name_of(id);
            self.code.refusal(
                Reason::BadFormula,
                format!("the formula gives no `{name}`"),
                format!("assign `{}` in it", self.outputs[id.index].0),
            )
        })
    }

    /// Every tensor that the formula gives. Only an output that the spec calls optional may be missing.
    pub(crate) fn present_outputs(&self, context: &Context, spec: Option<&Spec>) -> Result<Vec<OutputId>> {
        let is_optional =
            |index: usize| spec.and_then(|spec| spec.outputs().get(index)).is_some_and(|output| output.optional);
        if self.outputs.iter().enumerate().all(|(index, (_, is_list))| !is_list && !is_optional(index)) {
            return Ok((0..self.outputs.len()).map(|index| OutputId { index, member: None }).collect());
        }
        let evaluation = self.evaluate(context, None)?;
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
        Error::usage(format!("the formula has no output `{name}`")).with_fix(did_you_mean(name, self.output_names()))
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
    match binding.check_shape(id, &computed.shape) {
        Conformance::Fits | Conformance::Undecided(_) => Ok(()),
        Conformance::BadRule(error) => Err(Error::caused_by(Reason::BadSpec, error)),
        Conformance::Differs(difference) => {
            let message = format!(
                "the formula gives `{name}` the shape {}, but {}",
                bracketed(&computed.shape),
                difference.message
            );
            Err(Error::caused_by(Reason::BadSpec, Diagnostic { message, ..difference })
                .with_fix("correct the shape rule or the formula"))
        }
    }
}

/// An evaluation, and the model that it was made with.
type Latest = (Option<RoundingModel>, Result<Arc<Evaluation>>);
