//! Judges one output: tensors go in, and an outcome comes out. Files and arrays all come through here.
//!
//! Nothing here opens a file or keeps state between calls.

mod align;
mod bound;
pub(crate) mod claims;
mod defaults;
mod expectation;
mod explanation;
mod formula;
mod invariants;
mod leeway;
mod narrowing;
mod outcome;
mod outcomes;
mod rules;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeSet;

use crate::context::Context;
use crate::diagnostic::{Reason, Result, SettingsPlace};
use crate::dtype::Dtype;
use crate::reference::Reference;
use crate::spec::OutputId;
use crate::tensor::{Notation, Tensor};
use crate::tolerance::{AppliedTolerance, Reach, TolerancePolicy};
pub(crate) use align::Alignment;
use claims::NamedClaim;
pub(crate) use expectation::third_party_missing;
pub(crate) use formula::{FormulaTask, golden_from_formula};
use leeway::Answers;
pub(crate) use outcome::{Conclusion, Details, OperandInfo, Outcome, Statistics};
pub(crate) use outcomes::Outcomes;
pub(crate) use rules::{SpecRules, Strictness};

/// An output or a golden.
#[derive(Clone)]
pub(crate) struct Operand<'a> {
    pub tensor: Tensor<'a>,
    /// False for raw data that is flat because nothing gave it a shape.
    pub has_stated_shape: bool,
    pub notation: Notation,
}

impl<'a> From<Tensor<'a>> for Operand<'a> {
    fn from(tensor: Tensor<'a>) -> Self {
        Self { tensor, has_stated_shape: true, notation: Notation::default() }
    }
}

pub(crate) struct Operands<'a> {
    pub actual: Operand<'a>,
    pub golden: Operand<'a>,
    /// An error here counts only if the standard needs a third party.
    pub third_party: Option<Result<Tensor<'a>>>,
    /// True, once broadcast, where elements are to be compared.
    pub mask: Option<Tensor<'a>>,
}

impl<'a> Operands<'a> {
    pub(crate) fn new(actual: impl Into<Operand<'a>>, golden: impl Into<Operand<'a>>) -> Self {
        Self { actual: actual.into(), golden: golden.into(), third_party: None, mask: None }
    }

    /// The same output and region, beside another tensor of the golden's shape.
    fn with_golden(&self, golden: Tensor<'a>) -> Self {
        Self { mask: self.mask.clone(), ..Self::new(self.actual.clone(), golden) }
    }
}

/// How much to find out beyond the verdict.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// No worst elements, causes or warnings about values.
    VerdictOnly,
    /// The same for a kernel that is known to fail, so that a gross error needs few samples of rounding.
    Hasty,
    /// All of those, with this many of the worst elements.
    Full { top: usize },
}

impl Depth {
    fn is_full(self) -> bool {
        matches!(self, Self::Full { .. })
    }
}

/// What an output is judged by.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    /// The name that messages give the output.
    pub name: &'a str,
    /// The name under which `per_output` would list it.
    pub tolerance_name: &'a str,
    pub policy: &'a TolerancePolicy<'a>,
    pub flags_apply_to_integers: bool,
    pub rules: Option<(&'a SpecRules<'a>, OutputId)>,
    pub formula: Option<FormulaTask<'a>>,
    /// What the output must satisfy beside its tolerance, wherever its golden does.
    pub claims: &'a [NamedClaim],
    pub alignment: &'a Alignment,
    /// A third party's results were named, so this output must have one whatever its standard.
    pub requires_third_party: bool,
    pub depth: Depth,
    pub settings_place: SettingsPlace,
}

impl<'a> Task<'a> {
    /// For an output that no spec describes.
    pub(crate) fn new(name: &'a str, policy: &'a TolerancePolicy<'a>, alignment: &'a Alignment, depth: Depth) -> Self {
        Self {
            name,
            tolerance_name: name,
            policy,
            flags_apply_to_integers: true,
            rules: None,
            formula: None,
            claims: &[],
            alignment,
            requires_third_party: false,
            depth,
            settings_place: SettingsPlace::Nowhere,
        }
    }

    fn is_generated_case(&self) -> bool {
        self.rules.is_some_and(|(rules, _)| rules.strictness == Strictness::GeneratedCase) || self.lenient().is_some()
    }

    /// The reference, if a correct kernel may differ from it in places.
    fn lenient(&self) -> Option<(&'a Reference, OutputId)> {
        let formula = self.formula?;
        Some((formula.reference.as_ref().ok().filter(|reference| reference.leeway.is_on)?, formula.output))
    }

    fn tolerance(&self, dtype: Dtype) -> Result<AppliedTolerance> {
        let derived_is_default = self.formula.is_some_and(|formula| formula.is_default);
        let reach = Reach { flags_apply_to_integers: self.flags_apply_to_integers, derived_is_default };
        self.policy.resolve([self.name, self.tolerance_name], dtype, reach)
    }
}

pub(crate) fn judge<'a>(context: &'a Context, operands: &Operands<'a>, task: &Task<'a>) -> Outcome {
    let mut details = Details::default();
    let conclusion = match task.lenient() {
        Some(source) => conclude_leniently(context, operands, (task, source), &mut details),
        None => conclude(context, operands, task, &mut details),
    };
    let conclusion = conclusion.unwrap_or_else(Conclusion::Error);
    let sides = [&operands.actual.tensor, &operands.golden.tensor].map(OperandInfo::of);
    Outcome { details, sides, ..Outcome::new(task.name, conclusion) }
}

/// Judges the output without the elements that [`leeway`] excuses. The costlier excuses are sought only after a failure.
fn conclude_leniently<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    (task, source): (&Task<'a>, (&Reference, OutputId)),
    details: &mut Details,
) -> Result<Conclusion> {
    let depth = if task.depth.is_full() { Depth::VerdictOnly } else { task.depth };
    let (given, quick) = (&operands.actual.tensor, Task { depth, ..*task });
    let mut conclude_without = |excused: Option<Tensor<'a>>, task: &Task<'a>| {
        let actual = Operand { tensor: excused.unwrap_or(given.clone()), ..operands.actual.clone() };
        let (golden, third_party, mask) =
            (operands.golden.clone(), operands.third_party.clone(), operands.mask.clone());
        *details = Details::default();
        conclude(context, &Operands { actual, golden, third_party, mask }, task, details)
    };
    let is_wrong = |conclusion: &Conclusion| {
        matches!(conclusion, Conclusion::NotPassed(Reason::ToleranceExceeded | Reason::NonfiniteMismatch, _))
    };
    // Special values and gradients so often need an excuse that drawing all the samples first would be wasted.
    let is_gradient = source.0.gradient_of(source.1).is_some();
    let needs_no_excuse = !(source.0.leeway.is_extreme || is_gradient) || given.dtype.is_integer();
    let first = needs_no_excuse.then(|| conclude_without(None, &quick)).transpose()?;
    let answers = first.as_ref().is_none_or(is_wrong).then(|| Answers::new(context, source, given)).flatten();
    let Some(answers) = answers else {
        return first.filter(|_| !task.depth.is_full()).map_or_else(|| conclude_without(None, task), Ok);
    };
    let without =
        |excused: &BTreeSet<usize>| (!excused.is_empty()).then(|| answers.excusing(given, excused)).transpose();
    let few_steps = given.dtype.gap(4.0).filter(|_| !given.dtype.is_integer()).unwrap_or(0.0);
    let mut excused = BTreeSet::from_iter(answers.beside_non_finite(few_steps));
    if answers.has_noise_for_zero() {
        excused.extend(answers.cancelled());
    }
    let mut conclusion = match first.filter(|_| excused.is_empty()) {
        Some(first) => first,
        None => conclude_without(without(&excused)?, &quick)?,
    };
    let known = excused.len();
    if is_wrong(&conclusion) {
        excused.extend([answers.at_kinks(), answers.cancelled(), answers.like_the_reference()].concat());
        excused.extend(answers.beside_non_finite(0.0));
    }
    if excused.len() > known || task.depth.is_full() {
        conclusion = conclude_without(without(&excused)?, task)?;
    }
    if is_wrong(&conclusion) && source.0.leeway.is_extreme {
        let actual = without(&excused)?.unwrap_or(given.clone());
        if formula::is_only_rounding(context, &Operands::new(actual, operands.golden.clone()), task)? {
            return Ok(Conclusion::Inconclusive("the tolerance is tighter than rounding on this case".to_owned()));
        }
    }
    Ok(conclusion)
}

/// What it learns on the way stays in `details`, even after an error.
fn conclude<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    task: &Task<'a>,
    details: &mut Details,
) -> Result<Conclusion> {
    let expectation = match expectation::expect(context, operands, task, details)? {
        Ok(expectation) => expectation,
        Err(rejected) => return Ok(rejected),
    };
    let scan = values::scan(&expectation, task.depth, details)?;
    let mut conclusion = values::decide((operands, task), (&expectation, &scan.comparison), details)?;
    if task.depth.is_full() {
        explanation::explain((operands, task), (&expectation, scan), &mut conclusion, details);
    }
    Ok(conclusion)
}
