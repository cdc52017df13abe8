//! Stages 11 and 12: the invariants and the cases' expectations, against what the formula computes.

use super::{Checker, Group, rules};
use crate::cases::Prepared;
use crate::context::Context;
use crate::dtype::Scalar;
use crate::formula::{Argument, Arguments, Computed};
use crate::judge::claims::{Claim, ClaimTolerance, Subject, number, output_of};
use crate::operator::Rejection;
use crate::reference::output_in;
use crate::spec::{Invariant, InvariantKind, OutputId, Spec};
use crate::tensor::Tensor;
use crate::tolerance::{Reach, Tolerance, TolerancePolicy};
use crate::yaml::quoted;

rules! {
    InvariantRun;
    Error Ge("invariant_exec.elementwise_ge_violated") "The formula gives an element below an invariant's `value`."
    Error Le("invariant_exec.elementwise_le_violated") "The formula gives an element above an invariant's `value`."
    Error Eq("invariant_exec.elementwise_eq_violated") "The formula gives an element that is not an invariant's `value`."
    Error Range("invariant_exec.range_in_violated") "The formula gives an element outside an invariant's `range`."
    Error Set("invariant_exec.produces_in_set_violated") "The formula gives an element outside an invariant's `set`."
    Error Reduce("invariant_exec.reduce_equals_violated")
        "Reducing the formula's result along an invariant's `axis` does not give its `value`."
    Error Swap("invariant_exec.equals_under_swap_violated") "The formula's result changes when an invariant's two inputs are exchanged."
    Error Identity("invariant_exec.equals_input_when_other_is_zero_violated")
        "With an invariant's `zero_input` all zero, the formula's result is not its `identity_input`."
    Error Zero("invariant_exec.equals_when_input_is_zero_violated")
        "With one data input all zero, the formula's result is not an invariant's `value`."
    Info NotChecked("invariant_exec.kind_not_executable")
        "An invariant was not checked: its kind cannot be run, its value is not a number, or no trial fits it."
}

rules! {
    ExpectationRun;
    Warning False("extreme_check.expectation_false") "What a case's `machine_check` expects is not what the formula gives."
    Warning BreaksNothing("extreme_check.error_case_is_legal")
        "A case expects an error, and breaks no declaration, constraint or shape rule, and the formula accepts it."
    Info TooLarge("extreme_check.case_too_large") "A case is too large for `lint` to run, so it was not checked."
}

pub(in crate::lint) const INVARIANTS: Group = Group { check: check_invariants, rules: &[InvariantRun::ENTRIES] };
pub(in crate::lint) const EXPECTATIONS: Group = Group { check: check_expectations, rules: &[ExpectationRun::ENTRIES] };

/// The formula runs in float64, so this covers its own rounding many times over.
const SLACK: f64 = 1e-9;

/// One trial of one claim.
struct Check<'c> {
    context: &'c Context,
    case: &'c Prepared<'c>,
    output: OutputId,
    /// How far a value of this size may be off.
    slack: &'c dyn Fn(f64) -> f64,
}

impl Check<'_> {
    fn result(
        &self,
        change: impl FnOnce(&mut Arguments<'static>) -> Option<()>,
    ) -> Option<(Computed, Arguments<'static>)> {
        let reference = self.case.expected.usable_reference()?;
        let mut arguments = reference.arguments.clone();
        change(&mut arguments)?;
        let evaluation = reference.changed(arguments.clone(), None).evaluate(self.context).ok()?;
        Some((output_in(&evaluation, self.output).filter(|computed| computed.len() > 0)?.clone(), arguments))
    }

    fn violation(&self, claim: &Claim, computed: &Computed, arguments: &Arguments<'static>) -> Option<String> {
        let values = computed.iter().collect::<Vec<_>>();
        claim.violation(&Subject {
            values: &values,
            shape: computed.shape(),
            slack: &|at| (self.slack)(values[at].to_f64().abs()),
            tolerance: Default::default(),
            arguments,
        })
    }

    /// `None` if this trial does not fit the invariant, and else how it breaks it, if it does.
    fn invariant(&self, invariant: &Invariant) -> Option<Option<String>> {
        let position = |arguments: &Arguments, name: &str| {
            arguments.iter().position(|(own, argument)| own == name && !argument.tensors().is_empty())
        };
        let zero = |arguments: &mut Arguments<'static>, name: &str| {
            let at = position(arguments, name)?;
            let Argument::Tensor(tensor) = &mut arguments[at].1 else { return None };
            *tensor = Tensor::from_bytes(
                name,
                tensor.dtype,
                tensor.shape.clone(),
                vec![0; tensor.len() as usize * tensor.dtype.width()],
            );
            Some(())
        };
        let reference = self.case.expected.usable_reference()?;
        let plain = reference.output(self.context, self.output).ok().filter(|computed| computed.len() > 0)?;
        match invariant.kind? {
            InvariantKind::EqualsUnderSwap => {
                let (swapped, _) = self.result(|arguments| {
                    let (first, second) = (
                        position(arguments, invariant.swap.item(0)?.text())?,
                        position(arguments, invariant.swap.item(1)?.text())?,
                    );
                    (arguments[first].1, arguments[second].1) =
                        (arguments[second].1.clone(), arguments[first].1.clone());
                    Some(())
                })?;
                let differ = |(left, right): &(Scalar, Scalar)| {
                    let is_near =
                        crate::compare::Distance::between(*left, *right).value <= (self.slack)(left.to_f64().abs());
                    !(left.same_value(*right) || is_near && left.is_finite())
                };
                let first = plain.iter().zip(swapped.iter()).find(differ);
                Some(
                    first
                        .map(|(left, right)| format!("an element goes from {} to {}", left.short(), right.short()))
                        .or((plain.shape() != swapped.shape()).then(|| "the shape changes".to_owned())),
                )
            }
            InvariantKind::EqualsInputWhenOtherIsZero => {
                let (result, arguments) = self.result(|arguments| zero(arguments, invariant.zero_input.text()))?;
                let identity = vec![arguments[position(&arguments, invariant.identity_input.text())?].clone()];
                (identity[0].1.tensors()[0].shape == result.shape())
                    .then(|| self.violation(&Claim::EqualsInput, &result, &identity))
            }
            InvariantKind::EqualsWhenInputIsZero => {
                let (value, named) = (
                    number(&invariant.field.get("value"))?,
                    invariant.zero_input.written().or(invariant.field.get("input").written()),
                );
                let has_floats = self.case.call.case.inputs.iter().any(|input| !input.dtype.is_integer());
                let is_data = |input: &&crate::operator::CaseInput| {
                    named.map_or(!has_floats || !input.dtype.is_integer(), |name| name == input.name)
                };
                let check = |input: &crate::operator::CaseInput| {
                    let (result, arguments) = self.result(|arguments| zero(arguments, &input.name))?;
                    let violation = self.violation(&Claim::Within(value, value), &result, &arguments);
                    Some(violation.map(|violation| format!("with {} all zero, {violation}", quoted(&input.name))))
                };
                self.case.call.case.inputs.iter().filter(is_data).filter_map(check).reduce(Option::or)
            }
            _ => Some(self.violation(&Claim::of_invariant(invariant)?, &plain, &reference.arguments)),
        }
    }
}

/// The spec's tolerance for an output, as a function of a value's size.
fn inherited_slack(spec: &Spec, case: &Prepared, output: OutputId) -> impl Fn(f64) -> f64 + use<> {
    let flags = Tolerance::default();
    let dtype =
        spec.bind(&case.expected.inputs).ok().and_then(|binding| binding.allowed_dtypes(output).first().copied());
    let reach = Reach { flags_apply_to_integers: false, derived_is_default: false };
    let tolerance = dtype.and_then(|dtype| {
        TolerancePolicy::new(Some(spec), &flags).resolve([&spec.outputs()[output.index].name; 2], dtype, reach).ok()
    });
    let bound = tolerance.map(|tolerance| tolerance.standard.criterion().test.approximate_bound()).unwrap_or_default();
    move |size| bound.at(size).max(1e-5 * (1.0 + size))
}

fn check_invariants(spec: &Spec, checker: &mut Checker<'_>) {
    const MAX_INVARIANTS: usize = 100;
    let Some(trials) = checker.trials_or_skip() else { return };
    let mut has_checked = false;
    for invariant in spec.math_semantics().invariants().take(MAX_INVARIANTS) {
        let rule = match invariant.kind {
            Some(InvariantKind::ElementwiseGe) => Some(InvariantRun::Ge),
            Some(InvariantKind::ElementwiseLe) => Some(InvariantRun::Le),
            Some(InvariantKind::ElementwiseEq) => Some(InvariantRun::Eq),
            Some(InvariantKind::RangeIn) => Some(InvariantRun::Range),
            Some(InvariantKind::ProducesInSet) => Some(InvariantRun::Set),
            Some(InvariantKind::ReduceEquals) => Some(InvariantRun::Reduce),
            Some(InvariantKind::EqualsUnderSwap) => Some(InvariantRun::Swap),
            Some(InvariantKind::EqualsInputWhenOtherIsZero) => Some(InvariantRun::Identity),
            Some(InvariantKind::EqualsWhenInputIsZero) => Some(InvariantRun::Zero),
            // Other stages check shapes and intermediates, and report an unknown kind.
            None | Some(InvariantKind::ShapeEqualsMacro | InvariantKind::NoLeakIntermediates) => continue,
            Some(_) => None,
        };
        let run = |case: &Prepared| {
            let output = OutputId { index: output_of(spec, &invariant).filter(|_| rule.is_some())?, member: None };
            let (inherited, own) = match ClaimTolerance::of(&invariant) {
                ClaimTolerance::Inherited => (Some(inherited_slack(spec, case, output)), Default::default()),
                ClaimTolerance::Own(bound) => (None, bound),
            };
            // A narrow cast inside the formula rounds, so even a claim without a tolerance gets a little.
            let slack = |size: f64| {
                inherited.as_ref().map_or(1e3 * SLACK * size + SLACK + own.at(size), |inherited| inherited(size))
            };
            let violation =
                Check { context: trials.maker.context, case, output, slack: &slack }.invariant(&invariant)?;
            Some(violation.map(|violation| format!("for {}, {violation}", case.call.case)))
        };
        let results: Vec<Option<String>> = trials.sweep.iter().filter_map(run).collect();
        has_checked |= !results.is_empty();
        let name = invariant.name.quoted();
        match rule.zip(results.iter().flatten().next()) {
            Some((rule, violation)) => checker.report(
                rule,
                &invariant.kind_field,
                format!("the formula breaks {name}: {violation}"),
                "correct the formula or the invariant",
            ),
            None if results.is_empty() && !trials.sweep.is_empty() => {
                checker.report(
                    InvariantRun::NotChecked,
                    &invariant.kind_field,
                    format!("{name} was not checked"),
                    "to have it checked, use a kind with a number for its value",
                );
            }
            None => {}
        }
    }
    checker.skip_reason = (!has_checked).then_some("there is no invariant that can be run");
}

fn check_expectations(spec: &Spec, checker: &mut Checker<'_>) {
    let Some(trials) = checker.trials_or_skip() else { return };
    let mut has_checked = false;
    for (entry, made) in &trials.declared {
        let (title, field) = (entry.title.quoted(), &entry.expectation.kind_field);
        let case = match made {
            Some(Ok(case)) => case,
            Some(Err(rejection)) if !rejection.is_past_limit() => {
                has_checked |= entry.expects_error() && !matches!(rejection, Rejection::Fatal(_));
                continue;
            }
            _ => {
                checker.report(
                    ExpectationRun::TooLarge,
                    &entry.title,
                    format!("the case {title} is too large to run here"),
                    "`specchk gen` makes it, and checks it too",
                );
                continue;
            }
        };
        has_checked = true;
        // No declaration can state these, and a call with two sizes for one symbol does break one.
        let is_unstatable =
            matches!(entry.expectation.error_type.text(), "null_input" | "out_of_memory" | "internal_error");
        let breaks_more = || {
            spec.bind(&case.expected.inputs).is_ok_and(|binding| !binding.diagnostics.is_empty())
                || !trials.maker.signature.has_dtypes_of(&case.call.case)
        };
        if entry.expects_error() && !is_unstatable && !breaks_more() {
            let message =
                format!("the case {title} expects an error, but nothing in the spec forbids {}", case.call.case);
            checker.report(
                ExpectationRun::BreaksNothing,
                field,
                message,
                "state the constraint that it breaks, or correct the case",
            );
        }
        // The shape rules have been held against an empty result already.
        if let Some(violation) = case
            .expected
            .false_expectation(trials.maker.context)
            .filter(|_| case.expected.own_claim() != Some(&Claim::Empty))
        {
            checker.report(
                ExpectationRun::False,
                field,
                format!("the formula does not give what {title} expects: {violation}"),
                "correct the case or the formula",
            );
        }
    }
    checker.skip_reason =
        (!has_checked || !super::running::has_run(trials)).then_some("there is no case that can be run");
}
