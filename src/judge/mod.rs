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
mod narrowing;
mod outcome;
mod outcomes;
mod rules;
#[cfg(test)]
mod tests;
mod values;

use crate::context::Context;
use crate::diagnostic::{Result, SettingsPlace};
use crate::dtype::Dtype;
use crate::spec::OutputId;
use crate::tensor::{Notation, Tensor};
use crate::tolerance::{AppliedTolerance, Reach, TolerancePolicy};
pub(crate) use align::Alignment;
use claims::NamedClaim;
pub(crate) use expectation::third_party_missing;
pub(crate) use formula::{FormulaTask, golden_from_formula};
pub(crate) use outcome::{Conclusion, Details, OperandInfo, Outcome};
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
    /// All of those, with this many of the worst elements.
    Full { top: usize },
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
        self.rules.is_some_and(|(rules, _)| rules.strictness == Strictness::GeneratedCase)
    }

    fn tolerance(&self, dtype: Dtype) -> Result<AppliedTolerance> {
        let derived_is_default = self.formula.is_some_and(|formula| formula.is_default);
        let reach = Reach { flags_apply_to_integers: self.flags_apply_to_integers, derived_is_default };
        self.policy.resolve([self.name, self.tolerance_name], dtype, reach)
    }
}

pub(crate) fn judge<'a>(context: &'a Context, operands: &Operands<'a>, task: &Task<'a>) -> Outcome {
    let mut details = Details::default();
    let conclusion = conclude(context, operands, task, &mut details).unwrap_or_else(Conclusion::Error);
    let sides = [&operands.actual.tensor, &operands.golden.tensor].map(OperandInfo::of);
    Outcome { details, sides, ..Outcome::new(task.name, conclusion) }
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
    if task.depth != Depth::VerdictOnly {
        explanation::explain((operands, task), (&expectation, scan), &mut conclusion, details);
    }
    Ok(conclusion)
}
