//! Judges with a formula: as the golden, as the source of the `derived` bound, and as a check on another tolerance.

use super::align::align;
use super::{Operand, Operands, Task};
use crate::causes::{self, Cause};
use crate::compare::{self, Criterion, LinearBound, Pair, Record, Test};
use crate::context::Context;
use crate::diagnostic::{Error, Flag, Reason, Result, Warning, WarningCode};
use crate::dtype::{Dtype, Scalar};
use crate::formula::{Computed, RoundingModel};
use crate::reference::{Reference, check_against_rule};
use crate::spec::OutputId;
use crate::tensor::{Tensor, unravel};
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
        tolerance
            .standard
            .rounding_model(accumulator)
            .unwrap_or(RoundingModel::for_output(dtype).with_accumulator(accumulator))
    }

    fn computed(self, context: &Context, task: &Task, rounding: Option<RoundingModel>) -> Result<Computed> {
        let computed = self.reference()?.output(context, self.output, rounding)?;
        task.rules.map_or(Ok(()), |(rules, id)| check_against_rule(&rules.binding, id, task.name, &computed))?;
        Ok(computed)
    }
}

const GOLDEN_LABEL: &str = "the formula's result";

pub(super) fn is_derived(tolerance: &AppliedTolerance) -> bool {
    tolerance.standard.rounding_model(None).is_some()
}

/// The golden for an output of this dtype. It is evaluated once, with the errors that judging will ask for.
pub(crate) fn golden_from_formula(
    context: &Context,
    formula: FormulaTask,
    task: &Task,
    dtype: Dtype,
) -> Result<Operand<'static>> {
    let tolerance = task.tolerance(dtype).ok();
    let needs_errors = |tolerance: &&AppliedTolerance| is_derived(tolerance) || tolerance.is_from_spec;
    let model = tolerance.as_ref().filter(needs_errors).map(|tolerance| formula.model(tolerance, dtype));
    // Another standard can do without the errors, if only they are past a limit.
    let computed =
        formula.computed(context, task, model).or_else(|error| match tolerance.as_ref().is_some_and(is_derived) {
            false if error.reason() == Reason::LimitExceeded => formula.computed(context, task, None),
            _ => Err(error),
        })?;
    let needs_equal_types = tolerance.is_some_and(|tolerance| tolerance.standard.criterion().test == Test::Identical);
    let rounded = needs_equal_types.then(|| computed.to_tensor_of(GOLDEN_LABEL, dtype).ok()).flatten();
    Ok(rounded.unwrap_or_else(|| computed.to_tensor(GOLDEN_LABEL)).into())
}

/// An output laid over the formula's result, with the allowance of each element.
pub(super) struct BoundPair<'a> {
    pub pair: Pair<'a>,
    first_unbounded: Option<u64>,
}

impl<'a> BoundPair<'a> {
    /// `None` if the shapes differ.
    fn new(
        context: &'a Context,
        operands: &Operands<'a>,
        computed: &Computed,
        task: &Task<'a>,
    ) -> Result<Option<Self>> {
        let actual = &operands.actual.tensor;
        let read_output = || {
            let is_aligned = actual.len() == computed.len() as u64 && !actual.is_ragged();
            is_aligned.then(|| actual.to_seekable(context)?.values_at(0, computed.len())).transpose()
        };
        let bound = computed.bound(GOLDEN_LABEL, actual.dtype, read_output)?;
        let beside = |tensor: Tensor<'a>| align(context, &operands.with_golden(tensor), task.alignment).map(Result::ok);
        let Some((pair, allowance)) = beside(bound.golden)?.zip(beside(bound.allowance)?) else { return Ok(None) };
        Ok(Some(Self {
            pair: Pair { allowance: Some(allowance.golden), name: task.name, ..pair },
            first_unbounded: bound.first_unbounded,
        }))
    }

    fn scan(&self) -> Result<Record> {
        compare::scan(&self.pair, Criterion::new(Test::PerElement(LinearBound::default())))
    }

    /// A pass proves nothing of an element whose error has no bound.
    pub(super) fn require_bounded(&self) -> Result<()> {
        let Some(position) = self.first_unbounded else { return Ok(()) };
        let index = bracketed(unravel(position, &self.pair.golden.shape));
        Err(Error::new(Reason::Unbounded, format!("rounding could move {index} of `{}` by any amount, so it cannot be judged", self.pair.name))
            .with_fix("the formula probably divides by a value, or takes its logarithm, where that may round to 0; use other inputs or another standard"))
    }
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
    let computed = formula.computed(context, task, Some(formula.model(tolerance, operands.actual.tensor.dtype)))?;
    let pair = BoundPair::new(context, operands, &computed, task)?.ok_or_else(|| {
        let (label, shape) =
            (operands.golden.tensor.label().display_escaped(), bracketed(&operands.golden.tensor.shape));
        Error::new(
            Reason::BadGolden,
            format!("{label} is {shape}, but the formula gives {}", bracketed(&computed.shape)),
        )
        .with_fix("check the inputs and the attributes, or leave out the golden")
    })?;
    if !formula.makes_golden {
        let as_output =
            Operands { mask: operands.mask.clone(), ..Operands::new(operands.golden.clone(), operands.golden.clone()) };
        let record = BoundPair::new(context, &as_output, &computed, task)
            .ok()
            .flatten()
            .map(|golden| golden.scan())
            .transpose()?;
        warnings.extend(record.filter(|record| record.mismatches > 0).map(|record| {
            let (label, count) =
                (operands.golden.tensor.label().display_escaped(), counted(record.mismatches, "element"));
            Warning::new(
                WarningCode::GoldenDisagrees,
                format!("{label} is beyond rounding from the formula in {count}; the formula was used"),
            )
        }));
    }
    Ok(Some(pair))
}

/// What the derived bound says of an output that another standard has judged. `None` if it cannot be worked out.
fn second_opinion<'a>(
    context: &'a Context,
    operands: &Operands<'a>,
    task: &Task<'a>,
    model: RoundingModel,
) -> Option<Record> {
    let computed = task.formula?.reference().ok()?.output(context, task.formula?.output, Some(model)).ok()?;
    BoundPair::new(context, operands, &computed, task).ok()?.filter(|pair| pair.first_unbounded.is_none())?.scan().ok()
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
    let record = second_opinion(context, operands, task, formula.model(tolerance, operands.actual.tensor.dtype))?;
    (record.mismatches > 0).then(|| {
        let (count, all, times) =
            (with_commas(record.mismatches), counted(record.compared, "element"), short(record.max_scaled_error));
        let message = format!(
            "{count} of {all} are off by more than rounding explains, up to {times} times; `{}` would fail them",
            Flag::STANDARD.with("derived")
        );
        Warning::new(WarningCode::BeyondRounding, message)
    })
}

/// The error that rounding explains in each element of the output, or `None` with no formula for it.
pub(super) fn allowances(
    context: &Context,
    actual: &Tensor,
    task: &Task,
    tolerance: &AppliedTolerance,
) -> Result<Option<Vec<Scalar>>> {
    let Some(formula) = task.formula.filter(|formula| formula.reference.is_ok()) else { return Ok(None) };
    let computed = formula.computed(context, task, Some(formula.model(tolerance, actual.dtype)))?;
    let read = || computed.bound(GOLDEN_LABEL, actual.dtype, || Ok(None))?.allowance.values_at(0, computed.len());
    (computed.shape == actual.shape).then(read).transpose()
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
    let (golden, computed) = (&operands.golden.tensor, formula.computed(context, task, None)?);
    // A golden is saved in float64, or rounded to the output's dtype. Its last digits may differ between machines.
    let now = computed.to_tensor_of(GOLDEN_LABEL, golden.dtype).ok().filter(|now| now.shape == golden.shape);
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
    let fit = |computed: &Computed| {
        BoundPair::new(pair.context, operands, computed, task)
            .ok()?
            .filter(|pair| pair.first_unbounded.is_none())?
            .scan()
            .ok()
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
