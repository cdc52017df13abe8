//! Judges with a formula or a PyTorch function: as the golden, as the source of the `derived` bound, and as a check on another tolerance.

use super::bound::BoundPair;
use super::{Operand, Operands, Task};
use crate::causes::{self, Cause};
use crate::compare::{self, Criterion, Pair, Test};
use crate::context::Context;
use crate::diagnostic::{Error, Flag, Reason, Result, Warning, WarningCode};
use crate::dtype::Dtype;
use crate::formula::Computed;
use crate::reference::{Reference, check_against_rule};
use crate::rounding::RoundingModel;
use crate::spec::OutputId;
use crate::tensor::Tensor;
use crate::tolerance::AppliedTolerance;
use crate::words::{DisplayEscaped, bracketed, counted, short, with_commas};

/// The formula that an output comes from.
#[derive(Clone, Copy)]
pub(crate) struct FormulaTask<'a> {
    /// An error here counts only if the formula is needed for the verdict.
    pub reference: &'a Result<Reference>,
    pub output: OutputId,
    /// The golden is the formula's result of this run, and not a file.
    pub makes_golden: bool,
    /// `derived` applies if nothing names a tolerance.
    pub is_default: bool,
    /// The inputs that are written numbers, whose dtype nothing states.
    pub untyped_inputs: &'a [String],
}

impl<'a> FormulaTask<'a> {
    fn reference(self) -> Result<&'a Reference> {
        self.reference.as_ref().map_err(Error::clone)
    }

    /// The standard's model, or else the default one for an output of this dtype.
    fn model(self, tolerance: &AppliedTolerance, dtype: Dtype) -> RoundingModel {
        let accumulator = self.reference.as_ref().ok().and_then(|reference| reference.accumulator);
        tolerance.standard.rounding_model().unwrap_or(RoundingModel::for_output(dtype)).with_accumulator(accumulator)
    }

    fn computed(self, context: &Context, task: &Task) -> Result<Computed> {
        let computed = self.reference()?.output(context, self.output)?;
        task.rules.map_or(Ok(()), |(rules, id)| check_against_rule(&rules.binding, id, task.name, &computed))?;
        Ok(computed)
    }
}

pub(super) fn is_derived(tolerance: &AppliedTolerance) -> bool {
    tolerance.standard.rounding_model().is_some()
}

/// The golden for an output of this dtype.
pub(crate) fn golden_from_formula(
    context: &Context,
    formula: FormulaTask,
    task: &Task,
    dtype: Dtype,
) -> Result<Operand<'static>> {
    let (tolerance, computed) = (task.tolerance(dtype).ok(), formula.computed(context, task)?);
    let needs_equal_types = tolerance.is_some_and(|tolerance| tolerance.standard.criterion().test == Test::Identical);
    let rounded = needs_equal_types.then(|| computed.to_tensor_of(Computed::LABEL, dtype).ok()).flatten();
    Ok(rounded.unwrap_or_else(|| computed.tensor().clone()).into())
}

/// Under `derived`: the pair to judge, or `None` under any other standard.
pub(super) fn derived_pair<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    (task, tolerance): (&Task<'a>, &AppliedTolerance),
    warnings: &mut Vec<Warning>,
) -> Result<Option<BoundPair<'a>>> {
    if !is_derived(tolerance) {
        return Ok(None);
    }
    let formula = task.formula.ok_or_else(|| {
        Error::new(
            Reason::BadTolerance,
            format!("`derived` needs the formula and the input tensors of `{}`", task.name),
        )
        .with_fix(format!(
            "pass {} or a spec that has one, and {}; in a check, put the tensors in the case's inputs/",
            Flag::FORMULA,
            Flag::INPUT.keyed("NAME", "FILE")
        ))
    })?;
    let (computed, model) = (formula.computed(context, task)?, formula.model(tolerance, operands.actual.tensor.dtype));
    let source = (formula.reference()?, formula.output);
    let pair = BoundPair::new(context, (operands, task), source, model)?.ok_or_else(|| {
        let (label, shape) =
            (operands.golden.tensor.label().display_escaped(), bracketed(&operands.golden.tensor.shape));
        Error::new(
            Reason::BadGolden,
            format!("{label} is {shape}, but the {} gives {}", source.0.noun(), bracketed(computed.shape())),
        )
        .with_fix("check the inputs and the attributes, or leave out the golden")
    })?;
    if !formula.makes_golden {
        let as_output =
            Operands { mask: operands.mask.clone(), ..Operands::new(operands.golden.clone(), operands.golden.clone()) };
        // A golden may be as inexact as the output, or as its own dtype.
        let own = operands.golden.tensor.dtype;
        let output = if own.gap(1.0) > model.output.gap(1.0) { own } else { model.output };
        let record = BoundPair::new(context, (&as_output, task), source, RoundingModel { output, ..model })
            .ok()
            .flatten()
            .map(|golden| golden.scan())
            .transpose()?;
        warnings.extend(record.filter(|record| record.mismatches > 0).map(|record| {
            let (label, count) =
                (operands.golden.tensor.label().display_escaped(), counted(record.mismatches, "element"));
            Warning::new(
                WarningCode::GoldenDisagrees,
                format!("{label} is beyond rounding from the {0} in {count}; the {0} was used", source.0.noun()),
            )
        }));
    }
    Ok(Some(pair))
}

/// Doubts a pass that only a spec's loose tolerance allowed.
pub(super) fn beyond_rounding<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    task: &Task<'a>,
    tolerance: &AppliedTolerance,
) -> Option<Warning> {
    let formula =
        task.formula.filter(|formula| formula.makes_golden && tolerance.is_from_spec && !is_derived(tolerance))?;
    let model = formula.model(tolerance, operands.actual.tensor.dtype);
    let bound =
        BoundPair::new(context, (operands, task), (formula.reference().ok()?, formula.output), model).ok()??;
    let (record, derived) = (bound.scan().ok()?, Flag::STANDARD.with("derived"));
    let message = if record.mismatches > 0 {
        let (count, all, times) =
            (with_commas(record.mismatches), counted(record.compared, "element"), short(record.max_scaled_error));
        format!(
            "{count} of {all} are off by more than rounding explains, up to {times} times; `{derived}` would fail them"
        )
    } else {
        format!("{}; `{derived}` would fail that", bound.assessment.violation?)
    };
    Some(Warning::new(WarningCode::BeyondRounding, message))
}

/// Whether an output that fails a fixed tolerance would pass `derived`. A demand for exact values is not waived so.
pub(super) fn is_only_rounding<'a>(context: &'a Context, operands: &Operands<'a>, task: &Task<'a>) -> Result<bool> {
    let dtype = operands.actual.tensor.dtype;
    let (Some(formula), tolerance) = (task.formula, task.tolerance(dtype)?) else { return Ok(false) };
    if is_derived(&tolerance) || dtype.is_integer() || matches!(tolerance.name, "exact" | "binary_equal") {
        return Ok(false);
    }
    let source = (formula.reference()?, formula.output);
    let Some(bound) = BoundPair::new(context, (operands, task), source, formula.model(&tolerance, dtype))? else {
        return Ok(false);
    };
    Ok(bound.scan()?.mismatches == 0 && bound.assessment.violation.is_none())
}

/// The error that rounding explains in each element of the output, or `None` with no formula for it.
pub(super) fn allowances(
    context: &Context,
    actual: &Tensor,
    task: &Task,
    tolerance: &AppliedTolerance,
) -> Result<Option<Vec<f64>>> {
    let Some(formula) = task.formula.filter(|formula| formula.reference.is_ok()) else { return Ok(None) };
    if formula.computed(context, task)?.shape() != actual.shape {
        return Ok(None);
    }
    let model = formula.model(tolerance, actual.dtype);
    let bound = formula.reference()?.bound(context, formula.output, (model, false), &actual.to_seekable(context)?)?;
    bound.allowance.floats_at(0, actual.len() as usize).map(Some)
}

/// Fails if a golden that the formula once made is about to decide the verdict, and the formula now gives another.
pub(super) fn refuse_stale_golden<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    task: &Task<'a>,
    tolerance: &AppliedTolerance,
) -> Result<()> {
    let is_saved = |formula: &FormulaTask| formula.is_default && !formula.makes_golden && !is_derived(tolerance);
    let Some(formula) = task.formula.filter(is_saved) else { return Ok(()) };
    let (golden, computed) = (&operands.golden.tensor, formula.computed(context, task)?);
    // A golden is saved in float64, or rounded to the output's dtype. Its last digits may differ between machines.
    let now = computed.to_tensor_of(Computed::LABEL, golden.dtype).ok().filter(|now| now.shape == golden.shape);
    let scale = computed.typical_magnitude();
    let test = if golden.dtype.is_integer() { Test::within(0.0, 0.0) } else { Test::within(1e-9 * scale, 1e-9) };
    let record = now.map(|now| compare::scan(&Pair::new(context, golden.clone(), now), Criterion::new(test)));
    if record.transpose()?.is_some_and(|record| record.mismatches == 0) {
        return Ok(());
    }
    Err(Error::in_file(Reason::BadGolden, golden.label(), "is not what the formula gives for the case's inputs")
        .with_fix("run `specchk gen` again; to keep this golden, write `goldens: program` in the case's case.yaml"))
}

/// Puts the causes that the formula proves before those that were guessed from the two tensors.
pub(super) fn prove_causes<'a>(
    pair: &Pair<'a>,
    operands: &Operands<'a>,
    (task, tolerance): (&Task<'a>, &AppliedTolerance),
    (mismatches, guessed): (u64, &mut Vec<Cause>),
) {
    let Some((formula, Ok(reference))) = task.formula.map(|formula| (formula, formula.reference)) else { return };
    let fit = |reference: &Reference, model| {
        let bound = BoundPair::new(pair.context, (operands, task), (reference, formula.output), model).ok()??;
        Some(causes::Fit { record: bound.scan().ok()?, assessment: bound.assessment })
    };
    let failure = causes::Failure {
        pair,
        tolerance,
        mismatches,
        reference,
        output: formula.output,
        model: formula.model(tolerance, operands.actual.tensor.dtype),
        has_own_golden: !formula.makes_golden && !is_derived(tolerance),
        fit: &fit,
    };
    causes::prove(&failure, guessed);
}
