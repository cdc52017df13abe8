//! Runs a spec's rules on many trial calls, within one budget of steps.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::rule_text::RuleText;
use super::{Binding, Inputs, Output, RuleKind, Spec};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity};
use crate::rule::{DiagnosticKind, Dim, DtypeAnswer, Literal, Presence, RuleDiagnostic, ScopeInput, ShapeAnswer};
use crate::words::with_commas;

/// Each run has a limit of its own, but a spec can ask for one run for each case and output.
const MAX_TOTAL_STEPS: usize = 30_000_000;
/// What it costs to put one name in scope, in steps.
const STEPS_PER_NAME: usize = 8;

pub(crate) struct RuleRunner<'s> {
    spec: &'s Spec,
    steps: AtomicUsize,
}

/// One call, ready for any output's rules.
pub(crate) struct TrialCall<'a> {
    runner: &'a RuleRunner<'a>,
    binding: Binding<'a>,
    /// False for a call on the declared shapes, where a shape that cannot be printed is an error.
    is_check: bool,
}

/// How a shape breaks its input's declaration.
pub(crate) enum ShapeMismatch {
    Rank(Diagnostic),
    Size(Diagnostic),
}

/// An attribute that a rule mentions.
pub(crate) struct AttributeChoices<'a> {
    pub name: &'a str,
    /// Every legal value as YAML, if there are few enough to try them all.
    pub values: Option<Vec<String>>,
}

impl<'s> RuleRunner<'s> {
    pub(crate) fn new(spec: &'s Spec) -> Self {
        Self { spec, steps: AtomicUsize::new(0) }
    }

    fn has_steps(&self) -> bool {
        self.steps.load(Ordering::Relaxed) <= MAX_TOTAL_STEPS
    }

    /// Fails if the steps ran out, so that some calls may not have been evaluated.
    pub(crate) fn within_budget(&self) -> Result<()> {
        if self.has_steps() {
            return Ok(());
        }
        let source = self.spec.source();
        let message = format!(
            "the rules of {} are past the limit of {} steps in all",
            source.name,
            with_commas(MAX_TOTAL_STEPS as u64)
        );
        Err(Error::new(Reason::LimitExceeded, message)
            .at(source, Default::default())
            .with_fix("simplify the rules, or list fewer cases and combinations"))
    }

    /// What is wrong with the inputs' symbolic shapes.
    pub(crate) fn shape_errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.spec.inputs.entries.iter().flat_map(|input| &input.shape_errors)
    }

    /// An input's declared shape and ranks, unless the shape is missing or malformed.
    pub(crate) fn declared_shape(&self, name: &str) -> Option<(&[Dim], RangeInclusive<usize>)> {
        let input = self.spec.inputs.get(name)?;
        input.symbolic.as_ref().map(|_| (&input.shared_dims[..], input.ranks.clone()))
    }

    pub(crate) fn check_input_shape(&self, name: &str, shape: &[u64]) -> Option<ShapeMismatch> {
        let input = self.spec.inputs.get(name)?;
        let diagnostic = input.shape_error(shape.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?)?;
        Some(if input.ranks.contains(&shape.len()) {
            ShapeMismatch::Size(diagnostic)
        } else {
            ShapeMismatch::Rank(diagnostic)
        })
    }

    /// Each attribute whose default is of another type, with an example of a valid value.
    pub(crate) fn defaults_of_wrong_type(&self) -> impl Iterator<Item = (&str, String)> {
        let wrong_type = self.spec.attributes.entries.iter().filter(|attribute| !attribute.default_fits_type());
        wrong_type.map(|attribute| (attribute.name.as_str(), attribute.example()))
    }

    /// The attributes that the output's shape rule or dtype rule mentions.
    pub(crate) fn attribute_choices(&self, output: &Output, kind: RuleKind) -> Vec<AttributeChoices<'s>> {
        let text = if kind == RuleKind::Dtype { &output.dtype_rule } else { &output.shape_rule };
        let Some(Ok(rule)) = text.as_ref().map(RuleText::rule).filter(|_| self.has_steps()) else { return Vec::new() };
        let mentioned = self.spec.attributes.entries.iter().filter(|attribute| rule.mentions(&attribute.name));
        let choices: Vec<_> = mentioned
            .map(|attribute| AttributeChoices { name: &attribute.name, values: attribute.few_values() })
            .collect();
        let values: usize = choices.iter().map(|choice| choice.values.as_ref().map_or(0, Vec::len)).sum();
        self.steps.fetch_add(self.spec.attributes.entries.len() + values, Ordering::Relaxed);
        choices
    }

    /// A call with these shapes and attributes. `None` once the steps are spent.
    pub(crate) fn call(&self, given: &Inputs) -> Option<Result<TrialCall<'_>>> {
        self.has_steps().then(|| {
            let mut binding = self.spec.bind(given)?;
            let scope = &mut binding.scope;
            scope.step_counter = Some(&self.steps);
            let names = 1 + scope.inputs.len() + scope.attributes.len();
            scope.count_steps(names * (STEPS_PER_NAME + binding.diagnostics.len()));
            Ok(TrialCall { runner: self, binding, is_check: true })
        })
    }

    /// A call on the declared shapes, in which one symbol is one size across inputs.
    pub(crate) fn symbolic_call(&self, given: &Inputs) -> Option<TrialCall<'_>> {
        let mut trial = self.call(given)?.ok()?;
        for (tensor, input) in trial.binding.scope.inputs.iter_mut().zip(&self.spec.inputs.entries) {
            tensor.declared = &input.shared_dims;
        }
        Some(TrialCall { is_check: false, ..trial })
    }

    /// A call with the dtypes of one combination. The format puts even its undeclared names in scope.
    pub(crate) fn call_with_dtypes<'a>(&'a self, row: &[(&'a str, &'a str)], given: &Inputs) -> Option<TrialCall<'a>> {
        let mut trial = self.call(&given.clone().others_absent())?.ok()?;
        let scope = &mut trial.binding.scope;
        scope.count_steps(row.len() * STEPS_PER_NAME);
        for &(name, dtype) in row {
            match self.spec.inputs.position(name).map(|position| &mut scope.inputs[position]) {
                Some(tensor) => (tensor.dtypes, tensor.presence) = (vec![dtype], Presence::Present),
                None => scope.inputs.push(ScopeInput { name, dtypes: vec![dtype], ..ScopeInput::default() }),
            }
        }
        Some(trial)
    }
}

impl<'a> TrialCall<'a> {
    /// The attributes that break their constraints, by name.
    pub(crate) fn constraint_errors(&self) -> impl Iterator<Item = (&'a str, &Diagnostic)> {
        self.binding.invalid_attributes.iter().map(|&(name, position)| (name, &self.binding.diagnostics[position]))
    }

    /// The output's shape if the rule gives just one, and the rule's errors and warnings.
    pub(crate) fn shape(&self, output: &Output) -> (Option<Vec<Dim>>, Vec<Diagnostic>) {
        let Some(text) = output.shape_rule.as_ref().filter(|_| self.runner.has_steps()) else {
            return (None, Vec::new());
        };
        let outcome = match text.rule() {
            Ok(rule) => rule.shape(&self.binding.scope, output.query(None, self.is_check)),
            Err(error) => return (None, vec![self.report(text, output, error)]),
        };
        let is_relevant = |diagnostic: &&RuleDiagnostic| {
            diagnostic.severity != Severity::Info && !self.is_due_to_unset_attribute(text, diagnostic)
        };
        let diagnostics =
            outcome.diagnostics.iter().filter(is_relevant).map(|diagnostic| self.report(text, output, diagnostic));
        (if let ShapeAnswer::Shape(dims) = outcome.answer { Some(dims) } else { None }, diagnostics.collect())
    }

    /// The bounds of a `data_dependent` output that cannot be worked out.
    pub(crate) fn bound_warnings(&self, output: &Output) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        if let Some(bounds) = output.bounds.as_ref().filter(|_| self.runner.has_steps()) {
            bounds.evaluate(&output.declaration, &self.binding.scope, &mut warnings);
        }
        warnings
    }

    /// The output's dtype, or `None` if this call does not settle it.
    pub(crate) fn dtype(&self, output: &Output) -> Result<Option<&'static str>, Box<Diagnostic>> {
        let Some(text) = output.dtype_rule.as_ref().filter(|_| self.runner.has_steps()) else { return Ok(None) };
        match self.binding.dtypes_by_rule(output, None, false) {
            DtypeAnswer::OneOf(names) => Ok(names.first().copied()),
            DtypeAnswer::Failed(error) if !self.is_due_to_unset_attribute(text, &error) => {
                Err(self.report(text, output, &error).into())
            }
            DtypeAnswer::Failed(_) | DtypeAnswer::Undecided => Ok(None),
        }
    }

    /// A required input that the dtype rule mentions and this call gives no dtype.
    pub(crate) fn input_without_dtype(&self, output: &Output) -> Option<&'a str> {
        let rule = output.dtype_rule.as_ref()?.rule().ok().filter(|_| self.runner.has_steps())?;
        self.binding.scope.count_steps(self.binding.scope.inputs.len());
        let mut present = self.binding.scope.inputs.iter().filter(|input| input.presence == Presence::Present);
        present.find(|input| input.dtypes.is_empty() && rule.mentions(input.name)).map(|input| input.name)
    }

    /// An attribute without a default is `None` here. An error that this causes says nothing about a real call.
    fn is_due_to_unset_attribute(&self, text: &RuleText, diagnostic: &RuleDiagnostic) -> bool {
        let is_unset =
            |name: &str, value: &Literal| value.is_none() && text.rule().is_ok_and(|rule| rule.mentions(name));
        diagnostic.kind == DiagnosticKind::Eval
            && self.binding.scope.attributes.iter().any(|(name, value)| is_unset(name, value))
    }

    fn report(&self, text: &RuleText, output: &Output, diagnostic: &RuleDiagnostic) -> Diagnostic {
        let scope = &self.binding.scope;
        scope.count_steps(text.text().len() + (scope.inputs.len() + scope.attributes.len()) * STEPS_PER_NAME);
        text.report(&output.declaration, diagnostic)
    }
}
