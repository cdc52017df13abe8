//! Causes that the formula proves. Each tries small changes to the formula's arguments or settings, and reports one only
//! if the changed formula gives the whole output within its derived bound.

mod inputs;
mod partial_reduction;
mod precision;

use std::cell::Cell;

use super::cause::Cause;
use super::kinds::{golden_nonfinite, low_precision, rounding_noise, unwritten};
use super::survey::unit_hash;
use crate::compare::{Pair, Record};
use crate::dtype::Scalar;
use crate::formula::{Arguments, Computed, PartialSum};
use crate::reference::{Reference, output_in};
use crate::rounding::{Assessment, RoundingModel};
use crate::spec::OutputId;
use crate::tolerance::AppliedTolerance;

/// The kind of each cause, and its entry in the manual. `low_precision` and `rounding_noise` have theirs among the
/// causes that need no formula.
pub(crate) const MANUAL: &[(&str, &str)] =
    &[partial_reduction::MANUAL, inputs::CHANGED_MANUAL, inputs::MISREAD_MANUAL, precision::WRONG_GOLDEN_MANUAL];

/// The operations that all the trials for one output may take together, which is about a second's work.
const BUDGET: u64 = 1 << 29;
/// What starting one trial costs, in operations.
const TRIAL_OVERHEAD: u64 = 1 << 20;
const SAMPLES: u64 = 256;

/// An output that failed, and the formula that it should have followed.
pub(crate) struct Failure<'a> {
    pub pair: &'a Pair<'a>,
    pub tolerance: &'a AppliedTolerance,
    pub mismatches: u64,
    pub reference: &'a Reference,
    pub output: OutputId,
    pub model: RoundingModel,
    /// The verdict came from a golden that the formula did not make, and that may be wrong itself.
    pub has_own_golden: bool,
    /// Judges the output by a reference under `derived`.
    pub fit: &'a dyn Fn(&Reference, RoundingModel) -> Option<Fit>,
}

pub(crate) struct Fit {
    pub record: Record,
    pub assessment: Assessment,
}

impl Fit {
    fn passes(&self) -> bool {
        self.record.mismatches == 0 && self.assessment.violation.is_none() && !self.assessment.proves_nothing()
    }
}

struct Trials<'a> {
    failure: &'a Failure<'a>,
    /// The lengths of the formula's sums.
    sum_lengths: Vec<usize>,
    /// Positions with the output's value, and its distance from the unchanged formula.
    samples: Vec<(usize, Scalar, f64)>,
    cost: u64,
    spent: Cell<u64>,
}

fn distance(left: Scalar, right: Scalar) -> f64 {
    match left.is_finite() && right.is_finite() {
        true => crate::compare::Distance::between(left, right).value,
        false => {
            if left.is_finite() == right.is_finite() {
                0.0
            } else {
                1e100
            }
        }
    }
}

impl Trials<'_> {
    fn has_budget(&self) -> bool {
        // Even the largest output gets a few trials.
        self.spent.get() < BUDGET.max(3 * self.cost)
    }

    /// Whether the formula, so changed, gives the output. It is sampled only if its values come near.
    fn reproduces(&self, arguments: Arguments<'static>, partial_sum: Option<PartialSum>) -> bool {
        let Failure { pair, reference, output, model, .. } = self.failure;
        let is_nearer = |changed: Computed| {
            let miss = |&(at, actual, _): &(usize, Scalar, f64)| distance(actual, changed.get(at));
            changed.len() as u64 == self.failure.pair.actual.len()
                && self.samples.iter().map(miss).sum::<f64>()
                    <= self.samples.iter().map(|sample| sample.2).sum::<f64>() / 2.0
        };
        if !self.has_budget() {
            return false;
        }
        self.spent.set(self.spent.get().saturating_add(self.cost));
        let changed = reference.changed(arguments, partial_sum);
        changed.output(pair.context, *output).is_ok_and(is_nearer)
            && (self.failure.fit)(&changed, *model).is_some_and(|fit| fit.passes())
    }
}

/// Adds what the formula proves to the causes that were `guessed`, and drops the guesses that it disproves.
pub(crate) fn prove(failure: &Failure, guessed: &mut Vec<Cause>) {
    let Some((trials, fit)) = start(failure) else { return };
    let cause = |kind: &str, message| Cause::new(kind, failure.mismatches, message);
    if fit.passes() {
        let is_about_golden = |cause: &Cause| cause.kind == golden_nonfinite::DEFINITION.kind;
        guessed.retain(is_about_golden);
        guessed.extend(precision::within_rounding(failure, &fit.record));
        return;
    }
    // The reference can show whether less precision explains the errors, so no guess about that stays.
    guessed.retain(|cause| ![rounding_noise::DEFINITION.kind, low_precision::DEFINITION.kind].contains(&&*cause.kind));
    // Any formula gives a constant for some change, so that would prove nothing.
    if guessed.iter().any(|cause| cause.kind == unwritten::DEFINITION.kind) {
        return;
    }
    let proved = (inputs::unchanged(&trials).map(|message| cause("input_changed", message)))
        .or_else(|| partial_reduction::prove(&trials).map(|message| cause(partial_reduction::MANUAL.0, message)))
        .or_else(|| inputs::prove(&trials).map(|(kind, message)| cause(kind, message)));
    // A tensor core that cuts its operands also shrinks all results, which looks like a wrong scale.
    let has_structure = guessed.iter().any(|cause| cause.kind != "scale");
    if let Some(proved) = proved.or_else(|| (!has_structure).then(|| precision::prove(&trials, &fit))?) {
        guessed.retain(|_| proved.kind != low_precision::DEFINITION.kind);
        guessed.insert(0, proved);
    }
}

/// The trials, and how the output fits the unchanged formula.
fn start<'a>(failure: &'a Failure<'a>) -> Option<(Trials<'a>, Fit)> {
    let Failure { pair, reference, output, model, .. } = failure;
    let evaluation = reference.evaluate(pair.context).ok()?;
    let computed = output_in(&evaluation, *output)?;
    let (fit, actual) = ((failure.fit)(reference, *model)?, pair.actual.to_seekable(pair.context).ok()?);
    let spread = (0..SAMPLES).map(|number| (unit_hash(number) * actual.len() as f64) as u64);
    let positions = spread.chain(fit.record.worst.sorted().into_iter().map(|element| element.position));
    let sample = |position: u64| {
        let value = *actual.values_at(position, 1).ok()?.first()?;
        Some((position as usize, value, distance(value, computed.get(position as usize))))
    };
    let samples = positions.filter(|_| actual.len() == computed.len() as u64).filter_map(sample).collect();
    // Python takes longer over each operation.
    let pace = if reference.formula().is_some() { 1 } else { 3 };
    let (sum_lengths, cost) = (evaluation.sum_lengths.clone(), pace * evaluation.operations + TRIAL_OVERHEAD);
    Some((Trials { failure, sum_lengths, samples, cost, spent: Cell::new(0) }, fit))
}
