//! Trial runs of a spec's rules, on as much of the spec as can be read and within one budget of steps.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::rule_text::RuleText;

use super::yaml::Document;
use super::{Binding, Inputs, Output, Spec, input};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity};
use crate::rule::{Answer, Code, Dim, Dtypes, Finding, Literal, Presence, Tensor};
use crate::words::grouped;

/// Each run has a limit of its own, but a spec can ask for cases times outputs of them.
const MOST_STEPS: usize = 30_000_000;
/// What it costs to put one name in scope, in steps.
const STEPS_PER_NAME: usize = 8;

pub(crate) struct Probe {
    spec: Spec,
    steps: AtomicUsize,
}

/// One call, ready for any output's rules.
pub(crate) struct Trial<'a> {
    probe: &'a Probe,
    binding: Binding<'a>,
    is_case: bool,
}

/// How a shape breaks its input's declaration.
pub(crate) enum Misfit {
    Rank(Diagnostic),
    Size(Diagnostic),
}

impl Probe {
    pub(crate) fn new(document: Document) -> Result<Self> {
        let mut spec = Spec::with_inputs(input::read_all(&document, true), document);
        spec.inputs.forgive().and(spec.attributes.forgive()).and(spec.outputs.forgive())?;
        Ok(Self { spec, steps: AtomicUsize::new(0) })
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    fn has_steps(&self) -> bool {
        self.steps.load(Ordering::Relaxed) <= MOST_STEPS
    }

    /// Fails if some trial may have gone unanswered for want of steps.
    pub(crate) fn within_budget(&self) -> Result<()> {
        if self.has_steps() {
            return Ok(());
        }
        let source = self.spec.source();
        let message =
            format!("the rules of {} are past the limit of {} steps in all", source.name, grouped(MOST_STEPS as u64));
        Err(Error::new(Reason::LimitExceeded, message)
            .at(source, Default::default())
            .with_fix("simplify the rules, or list fewer cases and combinations"))
    }

    /// What is wrong with the inputs' symbolic shapes.
    pub(crate) fn malformed_shapes(&self) -> impl Iterator<Item = &Diagnostic> {
        self.spec.inputs.entries.iter().flat_map(|input| &input.faults)
    }

    /// An input's declared shape and ranks, unless the shape is missing or malformed.
    pub(crate) fn declared_shape(&self, name: &str) -> Option<(&[Dim], RangeInclusive<usize>)> {
        let input = &self.spec.inputs.entries[self.spec.inputs.position(name)?];
        input.pattern.as_ref().map(|_| (&input.shared[..], input.ranks.clone()))
    }

    pub(crate) fn misfit(&self, name: &str, shape: &[u64]) -> Option<Misfit> {
        let input = &self.spec.inputs.entries[self.spec.inputs.position(name)?];
        let finding = input.mismatch(shape.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?)?;
        Some(if input.ranks.contains(&shape.len()) { Misfit::Size(finding) } else { Misfit::Rank(finding) })
    }

    /// Each attribute whose default is of another type, with a value that would do.
    pub(crate) fn mistyped_defaults(&self) -> impl Iterator<Item = (&str, String)> {
        let mistyped = self.spec.attributes.entries.iter().filter(|attribute| !attribute.default_fits_type());
        mistyped.map(|attribute| (attribute.name.as_str(), attribute.example()))
    }

    /// The attributes that a parsed rule mentions, each with all its values if they are few.
    pub(crate) fn switches(&self, output: &Output, of_dtype: bool) -> Vec<(&str, Option<Vec<String>>)> {
        let text = if of_dtype { &output.dtype_rule } else { &output.shape_rule };
        let Some(Ok(rule)) = text.as_ref().map(RuleText::rule).filter(|_| self.has_steps()) else { return Vec::new() };
        let mentioned = self.spec.attributes.entries.iter().filter(|attribute| rule.mentions(&attribute.name));
        let switches: Vec<_> = mentioned.map(|attribute| (attribute.name.as_str(), attribute.few_values())).collect();
        let values: usize = switches.iter().map(|(_, values)| values.as_ref().map_or(0, Vec::len)).sum();
        self.steps.fetch_add(self.spec.attributes.entries.len() + values, Ordering::Relaxed);
        switches
    }

    /// A call with these shapes and attributes. `None` once the steps are spent.
    pub(crate) fn case(&self, given: &Inputs) -> Option<Result<Trial<'_>>> {
        self.has_steps().then(|| {
            let mut binding = self.spec.bind(given)?;
            let scope = &mut binding.scope;
            scope.meter = Some(&self.steps);
            let names = 1 + scope.inputs.len() + scope.attributes.len();
            scope.charge(names * (STEPS_PER_NAME + binding.diagnostics.len()));
            Ok(Trial { probe: self, binding, is_case: true })
        })
    }

    /// A call on the declared shapes, in which one symbol is one size across inputs.
    pub(crate) fn symbolic(&self, given: &Inputs) -> Option<Trial<'_>> {
        let mut trial = self.case(given)?.ok()?;
        for (tensor, input) in trial.binding.scope.inputs.iter_mut().zip(&self.spec.inputs.entries) {
            tensor.declared = &input.shared;
        }
        Some(Trial { is_case: false, ..trial })
    }

    /// A call with the dtypes of one combination. The format puts even its undeclared names in scope.
    pub(crate) fn combination<'a>(&'a self, row: &[(&'a str, &'a str)], given: &Inputs) -> Option<Trial<'a>> {
        let mut trial = self.case(&given.clone().others_absent())?.ok()?;
        let scope = &mut trial.binding.scope;
        scope.charge(row.len() * STEPS_PER_NAME);
        for &(name, dtype) in row {
            match self.spec.inputs.position(name).map(|position| &mut scope.inputs[position]) {
                Some(tensor) => (tensor.dtypes, tensor.presence) = (vec![dtype], Presence::Present),
                None => scope.inputs.push(Tensor { name, dtypes: vec![dtype], ..Tensor::default() }),
            }
        }
        Some(trial)
    }
}

impl<'a> Trial<'a> {
    /// The attributes that break their constraints, by name.
    pub(crate) fn breaches(&self) -> impl Iterator<Item = (&'a str, &Diagnostic)> {
        let attributes = &self.probe.spec.attributes.entries;
        self.binding.diagnostics.iter().filter_map(move |finding| {
            let path = finding.field_path.as_deref()?;
            let attribute = attributes.iter().find(|attribute| attribute.entry.owns(path))?;
            Some((attribute.name.as_str(), finding))
        })
    }

    /// The output's shape if the rule gives just one, and the rule's errors and warnings.
    pub(crate) fn shape(&self, output: &Output) -> (Option<Vec<Dim>>, Vec<Diagnostic>) {
        let Some(text) = output.shape_rule.as_ref().filter(|_| self.probe.has_steps()) else {
            return (None, Vec::new());
        };
        let outcome = match text.rule() {
            Ok(rule) => rule.shape(&self.binding.scope, output.question(None, self.is_case)),
            Err(fault) => return (None, vec![self.report(text, output, fault)]),
        };
        let telling = |finding: &&Finding| finding.severity != Severity::Info && !self.lacks_a_value(text, finding);
        let findings = outcome.findings.iter().filter(telling).map(|finding| self.report(text, output, finding));
        (if let Answer::Shape(dims) = outcome.answer { Some(dims) } else { None }, findings.collect())
    }

    /// The bounds of a `data_dependent` output that cannot be worked out.
    pub(crate) fn faulty_bounds(&self, output: &Output) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        if let Some(bounds) = output.bounds.as_ref().filter(|_| self.probe.has_steps()) {
            bounds.evaluate(&output.entry, &self.binding.scope, &mut warnings);
        }
        warnings
    }

    /// The output's dtype, or `None` if this call does not settle it.
    pub(crate) fn dtype(&self, output: &Output) -> Result<Option<&'static str>, Box<Diagnostic>> {
        let Some(text) = output.dtype_rule.as_ref().filter(|_| self.probe.has_steps()) else { return Ok(None) };
        match self.binding.dtypes_by_rule(output, None, false) {
            Dtypes::OneOf(names) => Ok(names.first().copied()),
            Dtypes::Failed(fault) if !self.lacks_a_value(text, &fault) => Err(self.report(text, output, &fault).into()),
            Dtypes::Failed(_) | Dtypes::Undecided => Ok(None),
        }
    }

    /// A required input that the dtype rule mentions and this call gives no dtype.
    pub(crate) fn input_without_dtype(&self, output: &Output) -> Option<&'a str> {
        let rule = output.dtype_rule.as_ref()?.rule().ok().filter(|_| self.probe.has_steps())?;
        self.binding.scope.charge(self.binding.scope.inputs.len());
        let mut present = self.binding.scope.inputs.iter().filter(|input| input.presence == Presence::Present);
        present.find(|input| input.dtypes.is_empty() && rule.mentions(input.name)).map(|input| input.name)
    }

    /// An attribute without a default is `None` here, which says nothing about a real call.
    fn lacks_a_value(&self, text: &RuleText, finding: &Finding) -> bool {
        let is_unset = |name: &str, value: &Literal| {
            matches!(value, Literal::None | Literal::Unset(_)) && text.rule().is_ok_and(|rule| rule.mentions(name))
        };
        finding.code == Code::Eval && self.binding.scope.attributes.iter().any(|(name, value)| is_unset(name, value))
    }

    fn report(&self, text: &RuleText, output: &Output, finding: &Finding) -> Diagnostic {
        let scope = &self.binding.scope;
        scope.charge(text.text().len() + (scope.inputs.len() + scope.attributes.len()) * STEPS_PER_NAME);
        text.report(&output.entry, finding)
    }
}
