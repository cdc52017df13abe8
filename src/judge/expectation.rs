//! The first step: what the output's values are held against, and how far they may be off.

use super::align::{ShapeDifference, align, align_third_party};
use super::bound::BoundPair;
use super::formula;
use super::{Conclusion, Details, Operands, Task, defaults, narrowing};
use crate::causes;
use crate::compare::{Pair, Standard, Test};
use crate::context::Context;
use crate::diagnostic::{Error, Flag, Reason, Result, SettingsPlace, Warning, WarningCode, by_front_end};
use crate::tensor::Tensor;
use crate::tolerance::AppliedTolerance;

pub(super) struct Expectation<'a> {
    pub tolerance: AppliedTolerance,
    /// The output, laid over its golden.
    aligned: Pair<'a>,
    /// Under `derived`, the output laid over the formula's result and its allowances.
    pub derived: Option<BoundPair<'a>>,
    /// The standard with the limits that a third party's errors set, or with what samples of the reference have shown.
    calibrated: Option<Box<dyn Standard>>,
}

impl<'a> Expectation<'a> {
    pub(super) fn pair(&self) -> &Pair<'a> {
        self.derived.as_ref().map_or(&self.aligned, |derived| &derived.pair)
    }

    pub(super) fn standard(&self) -> &dyn Standard {
        self.calibrated.as_deref().unwrap_or(&*self.tolerance.standard)
    }
}

/// The inner error is the conclusion for an output whose dtype or shape is wrong.
pub(super) fn expect<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    task: &Task<'a>,
    details: &mut Details,
) -> Result<Result<Expectation<'a>, Conclusion>> {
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
            return Ok(Err(Conclusion::NotPassed(Reason::SpecMismatch, violation.clone())));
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
            if task.depth.is_full() {
                details.diagnosis.causes = causes::explain_shapes(context, actual, golden, &*tolerance.standard);
            }
            let is_case = task.rules.is_some_and(|(rules, _)| rules.is_case());
            return Ok(Err(match shape_violation.filter(|_| is_case) {
                Some(violation) => Conclusion::NotPassed(Reason::SpecMismatch, violation),
                None => shape_mismatch(difference, task, details),
            }));
        }
    };
    if let Some(violation) = shape_violation.or(dtype_violation) {
        return Ok(Err(Conclusion::NotPassed(Reason::SpecMismatch, violation)));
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
        return Ok(Err(Conclusion::NotPassed(Reason::DtypeMismatch, violation)));
    }
    let calibrated = tolerance.standard.calibrated(&pair)?;
    if calibrated.is_some() {
        pair.third_party = None;
    }
    let calibrated = calibrated.or_else(|| tolerance.standard.assessed(&derived.as_ref()?.assessment));
    let expectation = Expectation { tolerance, aligned: pair, derived, calibrated };
    Ok(unfit_dtypes(expectation.pair(), expectation.standard().criterion().test)?.map_or(Ok(expectation), Err))
}

/// Some tests have no meaning between two different dtypes.
fn unfit_dtypes(pair: &Pair, test: Test) -> Result<Option<Conclusion>> {
    let (actual, golden) = (pair.actual.dtype, pair.golden.dtype);
    if test == Test::Identical && actual != golden && !(actual.is_integer() && golden.is_integer()) {
        let message =
            format!("{actual} cannot equal a {golden} golden bit for bit; save both alike, or choose another standard");
        return Ok(Some(Conclusion::NotPassed(Reason::DtypeMismatch, message)));
    }
    if golden.is_complex() && !test.takes_complex() {
        let message = format!("steps between {actual} values cannot be counted to a {golden} golden");
        return Err(
            Error::new(Reason::BadTolerance, message).with_fix("save a real golden, or choose another standard")
        );
    }
    Ok(None)
}

fn third_party<'a>(operands: &Operands<'a>, task: &Task, tolerance: &AppliedTolerance) -> Result<Option<Tensor<'a>>> {
    match (&operands.third_party, tolerance.standard.needs_third_party()) {
        (Some(tensor), true) => tensor.clone().map(Some),
        (Some(_), false) => Ok(None),
        (None, false) if !task.requires_third_party => Ok(None),
        (None, _) => Err(third_party_missing(task.name, task.settings_place)),
    }
}

pub(crate) fn third_party_missing(name: &str, place: SettingsPlace) -> Error {
    let fix = match place {
        SettingsPlace::Flags => {
            let other = by_front_end(", or --third-party for cross_check", "");
            format!("pass {} with a tensor of that name{other}, or choose another standard", Flag::BASELINE)
        }
        _ => "choose another standard; in a check, put it in third_party/".to_owned(),
    };
    Error::new(Reason::ThirdPartyMissing, format!("`{name}` has no third party's result")).with_fix(fix)
}

fn shape_mismatch(ShapeDifference { fact, advice }: ShapeDifference, task: &Task, details: &Details) -> Conclusion {
    // A flag that gets past the difference would hide a cause that was found.
    let advice = advice.filter(|_| details.diagnosis.causes.is_empty());
    let advice = advice
        .and_then(|(key, effect)| Some(format!("{} would {effect}", task.settings_place.switch(key, task.name)?)));
    Conclusion::NotPassed(Reason::ShapeMismatch, advice.map_or(fact.clone(), |advice| format!("{fact}; {advice}")))
}
