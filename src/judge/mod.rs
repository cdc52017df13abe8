//! Judges one output: tensors go in, and an outcome comes out. Files and arrays all come through here.
//!
//! Nothing here opens a file or keeps state between calls.

mod align;
pub(crate) mod claims;
mod defaults;
mod formula;
mod invariants;
mod narrowing;
mod outcome;
mod outcomes;
mod rules;
#[cfg(test)]
mod tests;
mod values;

use crate::causes;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result, SettingsPlace, Warning, WarningCode};
use crate::dtype::Dtype;
use crate::spec::OutputId;
use crate::tensor::{Notation, Tensor};
use crate::tolerance::{AppliedTolerance, Reach, TolerancePolicy};
pub(crate) use align::Alignment;
use align::{ShapeDifference, align, align_third_party};
use claims::NamedClaim;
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

/// Checks the dtype, the shapes and then the values. What it learns on the way stays in `details`, even after an error.
fn conclude<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    task: &Task<'a>,
    details: &mut Details,
) -> Result<Conclusion> {
    let (actual, golden) = (&operands.actual.tensor, &operands.golden.tensor);
    let dtype_violation = match task.rules {
        Some((rules, output)) => rules.check_dtype(output, &operands.actual, &mut details.warnings)?,
        None => None,
    };
    let tolerance = task.tolerance(actual.dtype);
    let dtype_violation =
        dtype_violation.or_else(|| narrowing::beside_formula(context, task, tolerance.as_ref().ok(), actual.dtype));
    let tolerance = match (tolerance, &dtype_violation) {
        // A wrong dtype is the likely reason why no tolerance applies.
        (Err(_), Some(violation)) if task.policy.error().is_none() => {
            return Ok(Conclusion::Rejected(Reason::SpecMismatch, violation.clone()));
        }
        (tolerance, _) => defaults::for_golden(tolerance?, operands),
    };
    details.tolerance = Some((&tolerance).into());
    let third_party = third_party(operands, task, &tolerance)?;
    let shape_violation = match task.rules {
        Some((rules, output)) => rules.check_shapes(output, operands, task.alignment, &mut details.warnings)?,
        None => None,
    };

    let mut pair = match align(context, operands, task.alignment)? {
        Ok(pair) => pair,
        Err(difference) => {
            if task.depth != Depth::VerdictOnly {
                details.diagnosis.causes = causes::explain_shapes(context, actual, golden, &*tolerance.standard);
            }
            let is_case = task.rules.is_some_and(|(rules, _)| rules.is_case());
            return Ok(match shape_violation.filter(|_| is_case) {
                Some(violation) => Conclusion::Rejected(Reason::SpecMismatch, violation),
                None => shape_mismatch(difference, task, details),
            });
        }
    };
    if let Some(violation) = shape_violation.or(dtype_violation) {
        return Ok(Conclusion::Rejected(Reason::SpecMismatch, violation));
    }
    pair.name = task.name;
    details.warnings.extend(task.alignment.ambiguous_mask(operands)?);
    pair.third_party =
        third_party.map(|theirs| align_third_party(theirs, &pair, golden, task.alignment)).transpose()?;
    if task.alignment.has_unused_padding(operands) {
        let message = "the padding was not checked, since nothing marks out a region of a dense output";
        details.warnings.push(Warning::new(WarningCode::UnusedFlag, message));
    }
    let derived = formula::derived_pair(context, operands, (task, &tolerance), &mut details.warnings)?;
    formula::refuse_stale_golden(context, operands, task, &tolerance)?;
    if tolerance.name == "baseline"
        && let Some(violation) = narrowing::beside_baseline(&pair, task)?
    {
        return Ok(Conclusion::Rejected(Reason::DtypeMismatch, violation));
    }
    let calibrated = tolerance.standard.calibrated(&pair)?;
    if calibrated.is_some() {
        pair.third_party = None;
    }
    let pair = derived.as_ref().map_or(&pair, |derived| &derived.pair);
    let standard = calibrated.as_deref().unwrap_or(&*tolerance.standard);
    let (mut conclusion, comparison) = values::judge_values(pair, (&tolerance, standard), task.depth, details)?;
    if matches!(conclusion, Conclusion::Pass(_))
        && let Some(failure) = defaults::wrong_whole_numbers(context, operands, (task, &tolerance), details)?
    {
        return Ok(failure);
    }
    if matches!(conclusion, Conclusion::Pass(_))
        && details.statistics.masked == 0
        && let Some(message) = invariants::broken_claim(context, operands, task, &tolerance)?
    {
        return Ok(Conclusion::Rejected(Reason::InvariantViolated, message));
    }
    match (&mut conclusion, task.depth) {
        (Conclusion::Pass(_), _) if let Some(derived) = &derived => {
            derived.require_bounded()?;
            match comparison.and_then(|comparison| defaults::inconclusive(task.name, actual.dtype, &comparison)) {
                Some(error) if task.is_generated_case() => {
                    return Ok(Conclusion::Inconclusive(error.diagnostic().message.clone()));
                }
                Some(error) => return Err(error),
                None => {}
            }
        }
        (Conclusion::Pass(_), Depth::Full { .. }) => {
            details.warnings.extend(formula::beyond_rounding(context, operands, task, &tolerance))
        }
        (Conclusion::Rejected(Reason::ToleranceExceeded | Reason::NonfiniteMismatch, message), Depth::Full { .. }) => {
            formula::prove_causes(
                pair,
                operands,
                (task, &tolerance),
                (details.statistics.mismatches, &mut details.diagnosis.causes),
            );
            message.extend(shape_advice(operands, task, details));
        }
        _ => {}
    }
    match (&conclusion, details.statistics.compared) {
        (Conclusion::Pass(_), 0) => require_stated_emptiness(operands, details)?,
        (Conclusion::Pass(_), all) if details.statistics.nonfinite_counts.golden_nan == all => {
            require_stated_nan(golden, task, &tolerance)?;
        }
        _ => {}
    }
    Ok(conclusion)
}

/// Two broken computations agree on NaN, so a golden of nothing else counts only where someone has asked for that.
/// A generated case may be about NaN, and is one of many.
fn require_stated_nan(golden: &Tensor, task: &Task, tolerance: &AppliedTolerance) -> Result<()> {
    if task.is_generated_case() || tolerance.name == "binary_equal" || tolerance.params.contains_key("equal_nan") {
        return Ok(());
    }
    Err(Error::in_file(Reason::NothingCompared, golden.label(), "is NaN throughout, so no number was compared").with_fix(
        "check the inputs and the golden; if NaN is the right result, pass `--param equal_nan=true`, or say so in the spec's tolerance",
    ))
}

/// Most causes lie along an axis, which raw files without a shape do not have.
fn shape_advice(operands: &Operands, task: &Task, details: &Details) -> Option<String> {
    let is_flat = !operands.actual.has_stated_shape && !operands.golden.has_stated_shape;
    let setting = task.settings_place.value("shape", task.name, "SHAPE")?;
    (is_flat
        && details.statistics.mismatches >= 8
        && details.diagnosis.causes.iter().all(|cause| cause.lacks_a_place()))
    .then(|| format!("; with {setting}, the diagnosis can look along each axis"))
}

fn third_party<'a>(operands: &Operands<'a>, task: &Task, tolerance: &AppliedTolerance) -> Result<Option<Tensor<'a>>> {
    match (&operands.third_party, tolerance.standard.needs_third_party()) {
        (Some(tensor), true) => tensor.clone().map(Some),
        (Some(_), false) => Ok(None),
        (None, false) if !task.requires_third_party => Ok(None),
        (None, _) => Err(third_party_missing(task.name)),
    }
}

pub(crate) fn third_party_missing(name: &str) -> Error {
    Error::new(Reason::ThirdPartyMissing, format!("`{name}` has no third party's result"))
        .with_fix("pass --baseline with a tensor of that name, or --third-party for cross_check, or choose another standard; in a check, put it in third_party/")
}

fn shape_mismatch(ShapeDifference { fact, advice }: ShapeDifference, task: &Task, details: &Details) -> Conclusion {
    // A flag that gets past the difference would hide a cause that was found.
    let advice = advice.filter(|_| details.diagnosis.causes.is_empty());
    let advice = advice
        .and_then(|(key, effect)| Some(format!("{} would {effect}", task.settings_place.switch(key, task.name)?)));
    Conclusion::Rejected(Reason::ShapeMismatch, advice.map_or(fact.clone(), |advice| format!("{fact}; {advice}")))
}

/// A comparison of no element passes only if a side has a shape that says so.
fn require_stated_emptiness(operands: &Operands, details: &mut Details) -> Result<()> {
    let is_masked = details.statistics.masked > 0;
    if [&operands.actual, &operands.golden].iter().any(|side| side.tensor.len() == 0 && side.has_stated_shape) {
        if is_masked {
            let message = "the golden is empty, so the whole output counts as padding";
            details.warnings.push(Warning::new(WarningCode::NothingCompared, message));
        }
        return Ok(());
    }
    let (predicate, fix) = if is_masked {
        ("has no element in its valid region", "check the golden, the mask and the lengths")
    } else {
        (
            "is empty, and so is its golden",
            "if that is right, give its shape, or end its name with it, as in `y_shape_0x4`",
        )
    };
    Err(Error::in_file(Reason::NothingCompared, operands.actual.tensor.label(), predicate).with_fix(fix))
}
